//! One slip in one word. It works on graphemes, so it is safe in any script.

use fastrand::Rng;
use unicode_normalization::UnicodeNormalization as _;
use unicode_normalization::char::is_combining_mark;
use unicode_segmentation::UnicodeSegmentation as _;

const KEYBOARD: [&str; 4] = ["1234567890", "qwertyuiop", "asdfghjkl", "zxcvbnm"];

/// Spellings that sound alike, for a name that was heard and never seen.
const SOUNDS: [(&str, &str); 12] = [
    ("ph", "f"),
    ("ck", "k"),
    ("ch", "k"),
    ("x", "cks"),
    ("ee", "ea"),
    ("ll", "l"),
    ("y", "i"),
    ("z", "s"),
    ("b", "p"),
    ("d", "t"),
    ("m", "n"),
    ("e", "a"),
];

/// A word whose letters are open to a slip. Punctuation and emoji stay as they are.
struct Word<'a> {
    text: &'a str,
    graphemes: Vec<&'a str>,
    letters: Vec<usize>,
}

/// The word with one slip, or `None` if it has no letter or digit.
pub(super) fn mistype(text: &str, rng: &mut Rng) -> Option<String> {
    let graphemes: Vec<&str> = text.graphemes(true).collect();
    let is_letter = |index: &usize| graphemes[*index].starts_with(char::is_alphanumeric);
    let letters = (0..graphemes.len()).filter(is_letter).collect();
    let word = Word { text, graphemes, letters };
    let at = rng.choice(word.letters.iter().copied())?;
    let mut slips =
        [Word::neighbour, Word::swap, Word::omit, Word::double, Word::unaccent, Word::mishear];
    rng.shuffle(&mut slips);
    slips.iter().find_map(|slip| slip(&word, at, rng).filter(|typed| typed != text))
}

impl Word<'_> {
    fn with(&self, at: usize, length: usize, new: &str) -> String {
        [&self.graphemes[..at].concat(), new, &self.graphemes[at + length..].concat()].concat()
    }

    fn neighbour(&self, at: usize, rng: &mut Rng) -> Option<String> {
        let letter = self.graphemes[at];
        let key = letter.to_lowercase();
        let (row, column) = KEYBOARD.iter().find_map(|row| Some((row, row.find(&key)?)))?;
        let sides = [column.checked_sub(1), Some(column + 1)];
        let beside: Vec<&str> =
            sides.into_iter().flatten().filter_map(|n| row.get(n..=n)).collect();
        let hit = rng.choice(beside)?;
        Some(self.with(at, 1, &if key == letter { hit.to_owned() } else { hit.to_uppercase() }))
    }

    fn swap(&self, at: usize, _: &mut Rng) -> Option<String> {
        let swapped = || [self.graphemes[at + 1], self.graphemes[at]].concat();
        self.letters.contains(&(at + 1)).then(|| self.with(at, 2, &swapped()))
    }

    fn omit(&self, at: usize, _: &mut Rng) -> Option<String> {
        (self.letters.len() > 2).then(|| self.with(at, 1, ""))
    }

    fn double(&self, at: usize, _: &mut Rng) -> Option<String> {
        Some(self.with(at, 0, self.graphemes[at]))
    }

    fn unaccent(&self, _: usize, _: &mut Rng) -> Option<String> {
        // Only Latin letters: in other scripts a combining mark is a vowel, not an accent.
        let plain = |grapheme: &&str| -> String {
            let bare: String = grapheme.nfd().filter(|c| !is_combining_mark(*c)).collect();
            if bare.chars().all(|c| c.is_ascii_alphabetic()) { bare } else { (*grapheme).into() }
        };
        Some(self.graphemes.iter().map(plain).collect())
    }

    fn mishear(&self, _: usize, rng: &mut Rng) -> Option<String> {
        if !self.text.is_ascii() || !self.text.starts_with(char::is_uppercase) {
            return None;
        }
        let heard: Vec<_> = SOUNDS.iter().filter(|(sound, _)| self.text.contains(sound)).collect();
        rng.choice(heard).map(|(sound, spelling)| self.text.replacen(sound, spelling, 1))
    }
}
