//! What stays the same in a fault's message whenever its cause is the same.

use crate::base::fold;

/// How many words tell a cause. A message may be cut after that.
const MAX_WORDS: usize = 20;
/// The fields of an error that differ each time, by the end of their names.
const VARYING_FIELDS: [&str; 8] =
    ["id", "request", "trace", "time", "timestamp", "date", "ref", "reference"];
const CALENDAR: &str =
    "mon tue wed thu fri sat sun jan feb mar apr may jun jul aug sep oct nov dec am pm";

/// A message without its ids, times and addresses, and without the values that the actor `sent`.
pub(super) fn signature(message: &str, sent: &[String]) -> String {
    let message = fold(message);
    let mut all = words(&message);
    // Only a whole value is the actor's: one of its words may as well be the product's own.
    for value in sent.iter().map(|text| fold(text)) {
        let value = words(&value);
        while !value.is_empty()
            && let Some(at) = all.windows(value.len()).position(|part| *part == value)
        {
            all.drain(at..at + value.len());
        }
    }
    let is_varying_field = |word: &str| {
        VARYING_FIELDS.iter().any(|field| word.ends_with(field))
            && message.contains(&format!("{word}\":"))
    };
    let previous = std::iter::once("").chain(all.iter().copied());
    let kept = all
        .iter()
        .zip(previous)
        .filter(|(word, before)| !varies(word) && !is_varying_field(before));
    kept.map(|(word, _)| *word).take(MAX_WORDS).collect::<Vec<_>>().join(" ")
}

fn words(text: &str) -> Vec<&str> {
    let is_part = |c: char| c.is_alphanumeric() || "/-_.@%=+".contains(c);
    let words = text.split(|c| !is_part(c)).map(|word| word.trim_matches('.'));
    words.filter(|word| !word.is_empty()).collect()
}

fn varies(word: &str) -> bool {
    word.contains(|c: char| c.is_numeric() || "/@%=".contains(c))
        || CALENDAR.split(' ').any(|known| known == word)
        || (word.len() >= 6 && word.chars().all(|c| c.is_ascii_hexdigit()))
}

#[cfg(test)]
mod tests {
    use super::signature;

    #[test]
    fn one_cause_has_one_signature_and_another_cause_another() {
        let of = |path: &str, error: &str, id: &str, time: &str| {
            let body = format!(r#"{{"error":"{error}","requestId":"{id}","at":"{time}"}}"#);
            signature(&format!("GET /users/{path} answered 500: {body}"), &[path.to_owned()])
        };
        let first = of("ann", "no row for ann", "xKqPz", "Mon, 3 May 2027 10:00:01 GMT");
        assert_eq!(first, of("bob", "no row for Bob", "7f-3a", "Tue, 1 Jun 2027 23:59:59 GMT"));
        assert_ne!(first, of("ann", "disk full", "xKqPz", "Mon, 3 May 2027 10:00:01 GMT"));
    }
}
