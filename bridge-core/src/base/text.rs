//! Comparing text as a reader would.

use unicode_normalization::UnicodeNormalization as _;
use unicode_normalization::char::is_combining_mark;

/// The signs that may stand between a minus and its number.
pub(crate) const CURRENCIES: [char; 5] = ['$', '£', '€', '¥', '₹'];

/// Text with its letter case, Unicode form and runs of white space evened out.
pub(crate) fn fold(text: &str) -> String {
    let cased = if text.is_ascii() {
        text.to_ascii_lowercase()
    } else {
        // Through upper case, so that `ß` meets `ss` and a final sigma meets the other.
        let letters = text.nfkc().flat_map(char::to_lowercase).flat_map(char::to_uppercase);
        letters.flat_map(char::to_lowercase).nfkc().collect()
    };
    cased.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Whether `text` has `phrase` on word boundaries. Both must be [folded](fold).
pub(crate) fn has_phrase(text: &str, phrase: &str) -> bool {
    let (Some(first), Some(last)) = (phrase.chars().next(), phrase.chars().next_back()) else {
        return false;
    };
    // Most texts have not, which `contains` tells much sooner than `find`.
    if !text.contains(phrase) {
        return false;
    }
    let mut from = 0;
    while let Some(offset) = text[from..].find(phrase) {
        let start = from + offset;
        let (before, after) = (&text[..start], &text[start + phrase.len()..]);
        let is_part = runs_on(first, before.chars().rev())
            || runs_on(last, after.chars())
            || has_other_sign(before, phrase)
            || is_negated(last, after);
        if !is_part {
            return true;
        }
        from = start + first.len_utf8();
    }
    false
}

/// Whether the word or number that has `edge` at its end goes on into `beyond`.
fn runs_on(edge: char, beyond: impl Iterator<Item = char>) -> bool {
    // Emphasis may begin or end within a word.
    let mut beyond = beyond.skip_while(|c| *c == '*' && edge.is_alphabetic());
    match beyond.next() {
        Some('.' | ',') if edge.is_numeric() => beyond.next().is_some_and(char::is_numeric),
        Some(next) => in_word(edge) && in_word(next),
        None => false,
    }
}

/// Whether a phrase that starts with a number gains a minus from the text before it, or has one
/// that is only a hyphen there.
fn has_other_sign(before: &str, phrase: &str) -> bool {
    let is_amount = |text: &str| text.trim_start_matches(CURRENCIES).starts_with(char::is_numeric);
    match phrase.strip_prefix('-') {
        Some(rest) => is_amount(rest) && before.ends_with(in_word),
        None => {
            let before = before.trim_end_matches(CURRENCIES).strip_suffix('-');
            let is_hyphen = |c: char| c.is_alphanumeric() || matches!(c, '-' | '%' | ')');
            is_amount(phrase) && before.is_some_and(|before| !before.ends_with(is_hyphen))
        }
    }
}

/// "can" is not in "can't".
fn is_negated(last: char, after: &str) -> bool {
    last == 'n' && after.strip_prefix("'t").is_some_and(|rest| !rest.starts_with(in_word))
}

pub(crate) fn in_word(c: char) -> bool {
    (c.is_alphanumeric() || is_combining_mark(c)) && !written_without_spaces(c)
}

/// Scripts in which spaces do not mark the edges of a word: Thai, Lao, Burmese, Khmer, Japanese,
/// Chinese, and Korean with its attached particles.
pub(crate) fn written_without_spaces(c: char) -> bool {
    matches!(c,
        '\u{0E00}'..='\u{0EFF}' | '\u{1000}'..='\u{109F}' | '\u{1780}'..='\u{17FF}'
        | '\u{3040}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7AF}'
        | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{3FFFF}')
}

/// A name of at most `most` of `a-z`, `0-9` and `-`, or `fallback` if the text has none of them.
pub(crate) fn slug(text: &str, most: usize, fallback: &str) -> String {
    let plain: String = text.nfkd().filter(|c| !is_combining_mark(*c)).collect();
    let words = plain.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    slug.truncate(most);
    match slug.trim_end_matches('-') {
        "" => fallback.to_owned(),
        slug => slug.to_owned(),
    }
}

/// "1 turn", "2 turns".
pub(crate) fn counted(count: impl Into<u64>, noun: &str) -> String {
    match count.into() {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}

/// Text that is safe on a terminal: control characters, and those that reorder text, are written
/// as escapes. Line breaks and tabs stay.
///
/// ```
/// assert_eq!(bridge_core::printable("\x1b[2Jhi"), r"\u{1b}[2Jhi");
/// ```
pub fn printable(text: &str) -> std::borrow::Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    let shown =
        |c: char| if is_unprintable(c) { c.escape_unicode().to_string() } else { c.to_string() };
    text.replace("\r\n", "\n").chars().map(shown).collect::<String>().into()
}

/// Whether a terminal would act on this character instead of showing it.
pub(crate) fn is_unprintable(c: char) -> bool {
    (c.is_control() && !matches!(c, '\n' | '\t'))
        || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FFFE}' | '\u{FFFF}')
}
