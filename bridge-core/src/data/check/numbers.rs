//! One spelling for each number in a text, so that numbers are compared by value.

use crate::base::{CURRENCIES, in_word};

const UNITS: [&str; 20] = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
];
const TENS: [&str; 8] =
    ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"];
const SCALES: [(&str, u64); 4] =
    [("hundred", 100), ("thousand", 1_000), ("million", 1_000_000), ("billion", 1_000_000_000)];
/// Beside these, "one" is a pronoun.
const BEFORE_PRONOUN: [&str; 9] =
    ["another", "any", "each", "every", "no", "that", "the", "this", "which"];
const AFTER_PRONOUN: [&str; 4] = ["another", "moment", "of", "second"];

/// How to read what can be read in two ways: "84.000" and "84 500".
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Notation {
    /// A point is a decimal point, and a space separates two numbers.
    English,
    /// Both separate thousands.
    Continental,
}

impl Notation {
    pub(super) const ALL: [Self; 2] = [Self::English, Self::Continental];
}

/// Lower-case text in which "1,000.00" and "one thousand" have become "1000".
pub(super) fn normalize(text: &str, notation: Notation) -> String {
    let (mut normal, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(next) = rest.chars().next() {
        let number = match next {
            _ if normal.ends_with(in_word) => None,
            '0'..='9' => Some(in_digits(rest, notation)),
            'a'..='z' => in_words(&normal, rest),
            _ => None,
        };
        let Some((digits, length)) = number else {
            normal.push(next);
            rest = &rest[next.len_utf8()..];
            continue;
        };
        move_sign(&mut normal);
        normal.push_str(&digits);
        rest = &rest[length..];
    }
    normal
}

/// Puts the minus of "-$" or "minus " right before the number that is to follow.
fn move_sign(before: &mut String) {
    let bare = before.trim_end_matches(CURRENCIES);
    let unsigned = bare.strip_suffix('-').or_else(|| bare.strip_suffix("negative "));
    let unsigned = unsigned.or_else(|| bare.strip_suffix("minus "));
    if let Some(unsigned) = unsigned.filter(|text| !text.ends_with(in_word)) {
        before.replace_range(unsigned.len()..bare.len(), "");
        before.push('-');
    }
}

/// The number that `text` starts with, and the length of its spelling. What is no number, such as
/// a version or an address, stays as it is.
fn in_digits(text: &str, notation: Notation) -> (String, usize) {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let first = &text[..digits(text)];
    let can_group = first.len() <= 3 && !first.starts_with('0');
    let (mut parts, mut length) = (Vec::new(), first.len());
    while let Some(separator @ (b'.' | b',' | b'\'' | b' ')) = text.as_bytes().get(length).copied()
    {
        let part = &text[length + 1..][..digits(&text[length + 1..])];
        let joins = match separator {
            b' ' | b'\'' => {
                let is_meant = separator == b'\''
                    || notation == Notation::Continental
                    || part.starts_with('0');
                let is_regular = parts.last().is_none_or(|(last, _)| *last == separator);
                can_group && part.len() == 3 && is_meant && is_regular
            }
            _ => !part.is_empty(),
        };
        if !joins {
            break;
        }
        parts.push((separator, part));
        length += 1 + part.len();
    }
    let value = value_of(first, &parts, can_group, notation);
    (value.unwrap_or_else(|| text[..length].to_owned()), length)
}

fn value_of(
    first: &str,
    parts: &[(u8, &str)],
    can_group: bool,
    notation: Notation,
) -> Option<String> {
    let ((mark, last), earlier) = parts.split_last()?;
    let is_fraction = match earlier.last() {
        _ if !matches!(mark, b'.' | b',') => false,
        Some((separator, _)) => separator != mark,
        None => !can_group || last.len() != 3 || (*mark == b'.' && notation == Notation::English),
    };
    let (groups, fraction) = if is_fraction { (earlier, *last) } else { (parts, "") };
    if let Some(((separator, lowest), higher)) = groups.split_last() {
        // In India, the higher groups have two digits.
        let least = if *separator == b',' { 2 } else { 3 };
        let fits =
            |(its, group): &(u8, &str)| its == separator && (least..=3).contains(&group.len());
        (can_group && lowest.len() == 3 && higher.iter().all(fits)).then_some(())?;
    }
    let mut value = first.to_owned();
    value.extend(groups.iter().map(|(_, group)| *group));
    if fraction.bytes().any(|digit| digit != b'0') {
        value.extend([".", fraction]);
    }
    Some(value)
}

/// The number in English words that `text` starts with, and the length of its spelling.
fn in_words(before: &str, text: &str) -> Option<(String, usize)> {
    let (mut total, mut group, mut length, mut at) = (0, 0, 0, 0);
    // What the next word must be smaller than to go on with this number.
    let (mut room, mut last_scale) = (100, u64::MAX);
    loop {
        let word = first_word(&text[at..]);
        let scale = SCALES.iter().find(|(name, _)| *name == word).map(|(_, scale)| *scale);
        match (small_number(word), scale) {
            (Some(value), _) if value < room && (value > 0 || at == 0) => {
                group += value;
                room = if value >= 20 { 10 } else { 0 };
                length = at + word.len();
            }
            (_, Some(100)) if (1..100).contains(&group) => {
                (group, room, length) = (group * 100, 100, at + word.len());
            }
            (_, Some(scale @ 1000..)) if group > 0 && scale < last_scale => {
                total += group * scale;
                (group, room, last_scale, length) = (0, 100, scale, at + word.len());
            }
            _ if word == "a" && at == 0 => (group, room) = (1, 0),
            _ if word == "and" && length > 0 && room == 100 => {}
            _ => break,
        }
        at += word.len();
        if !text[at..].starts_with([' ', '-']) {
            break;
        }
        at += 1;
    }
    let is_pronoun = &text[..length] == "one" && !counts_something(before, &text[length..]);
    (length > 0 && !is_pronoun).then(|| ((total + group).to_string(), length))
}

fn counts_something(before: &str, after: &str) -> bool {
    let previous = before.trim_end().rsplit(|c| !in_word(c)).next().unwrap_or_default();
    let next = after.strip_prefix([' ', '-']).map(first_word).unwrap_or_default();
    !next.is_empty() && !BEFORE_PRONOUN.contains(&previous) && !AFTER_PRONOUN.contains(&next)
}

fn first_word(text: &str) -> &str {
    &text[..text.find(|c| !in_word(c)).unwrap_or(text.len())]
}

fn small_number(word: &str) -> Option<u64> {
    let mut all = UNITS.into_iter().zip(0..).chain(TENS.into_iter().zip((20..).step_by(10)));
    all.find(|(name, _)| *name == word).map(|(_, value)| value)
}
