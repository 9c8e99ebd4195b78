//! Plain text that fits a regular expression from a description or a refusal.

use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, Hir, HirKind};

/// How often an open repetition is taken, so that two values seldom collide.
const USUAL_REPEATS: u32 = 6;
const MOST_REPEATS: u32 = 64;

/// A text that fits, of letters and digits where the pattern leaves the choice. `word` goes into
/// the first repetition that has room for it.
pub(super) fn fitting(pattern: &str, word: Word<'_>, random: &mut fastrand::Rng) -> Option<String> {
    let parsed = ParserBuilder::new().unicode(false).utf8(false).build().parse(pattern).ok()?;
    let mut writer = Writer { text: String::new(), word: Some(word), random };
    writer.write(&parsed)?;
    Some(writer.text)
}

/// A word of lower-case letters and digits: as it is written, and its length once it is filled in.
#[derive(Clone, Copy)]
pub(super) struct Word<'a>(pub(super) &'a str, pub(super) u32);

struct Writer<'a> {
    text: String,
    word: Option<Word<'a>>,
    random: &'a mut fastrand::Rng,
}

impl Writer<'_> {
    fn write(&mut self, part: &Hir) -> Option<()> {
        match part.kind() {
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Literal(literal) => self.text.push_str(str::from_utf8(&literal.0).ok()?),
            HirKind::Class(class) => {
                let among = |fits: fn(&u8) -> bool| {
                    (b' '..=b'~').filter(|byte| fits(byte) && has(class, *byte)).collect::<Vec<_>>()
                };
                let sets = [among(u8::is_ascii_alphanumeric), among(u8::is_ascii)];
                let byte = sets.into_iter().find_map(|set| self.random.choice(set))?;
                self.text.push(byte.into());
            }
            HirKind::Capture(group) => self.write(&group.sub)?,
            HirKind::Alternation(all) => self.write(all.first()?)?,
            HirKind::Concat(all) => all.iter().try_for_each(|part| self.write(part))?,
            HirKind::Repetition(repeated) => {
                let (least, most) = (repeated.min, repeated.max.unwrap_or(u32::MAX));
                let takes_word = matches!(repeated.sub.kind(), HirKind::Class(class)
                    if (b'a'..=b'z').chain(b'0'..=b'9').all(|byte| has(class, byte)));
                match self.word.take_if(|word| takes_word && (least..=most).contains(&word.1)) {
                    Some(word) => self.text.push_str(word.0),
                    None => {
                        let is_one_letter = matches!(repeated.sub.kind(), HirKind::Class(_));
                        let usual = if is_one_letter { USUAL_REPEATS.min(most) } else { 0 };
                        let count = usual.max(least).min(MOST_REPEATS);
                        (0..count).try_for_each(|_| self.write(&repeated.sub))?;
                    }
                }
            }
        }
        (self.text.len() < 1000).then_some(())
    }
}

fn has(class: &Class, byte: u8) -> bool {
    match class {
        Class::Bytes(class) => class.iter().any(|one| (one.start()..=one.end()).contains(&byte)),
        Class::Unicode(class) => {
            class.iter().any(|one| (one.start()..=one.end()).contains(&char::from(byte)))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_fits_and_holds_the_word_where_there_is_room() {
        for (pattern, has_word) in [
            (r"^[A-Z]{2,5}$", false),
            (r"^[A-Z]{3}-\d{4}$", false),
            (r"^(draft|final)_v\d+$", false),
            (r"^[a-z0-9]{3,8}$", false),
            (r"^[a-z][a-z0-9-]{2,30}$", true),
            (r"^[a-z0-9]+(?:-[a-z0-9]+)*$", true),
        ] {
            let word = Word("zq12345678001", 13);
            let text = fitting(pattern, word, &mut fastrand::Rng::with_seed(1)).unwrap();
            let schema = serde_json::json!({ "pattern": pattern });
            assert!(jsonschema::is_valid(&schema, &text.as_str().into()), "{pattern}: {text}");
            assert_eq!(text.contains(word.0), has_word, "{pattern}: {text}");
        }
    }
}
