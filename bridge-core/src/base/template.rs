//! The syntax of `{{placeholders}}`, which jobs and manifests share.
//!
//! ```
//! use bridge_core::template::{Piece, parse};
//!
//! let pieces: Vec<Piece> = parse("/files/{{ args.name | path }}").collect();
//! let [Piece::Text("/files/"), Piece::Placeholder(found)] = pieces[..] else { panic!() };
//! assert_eq!(found.name_and_filter(), ("args.name", Some("path")));
//! ```

/// A part of a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Piece<'a> {
    /// Plain text, never empty.
    Text(&'a str),
    /// `{{`, a letter, and all up to the next `}}`.
    Placeholder(Placeholder<'a>),
    /// Text that starts as a placeholder and is not closed before the next one.
    Unclosed(&'a str),
}

/// One placeholder. It displays as it was written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Placeholder<'a>(&'a str);

impl<'a> Placeholder<'a> {
    /// What stands between the braces.
    pub fn expression(self) -> &'a str {
        self.0[2..self.0.len() - 2].trim()
    }

    /// What stands before and after its last `|`.
    pub fn name_and_filter(self) -> (&'a str, Option<&'a str>) {
        match self.expression().rsplit_once('|') {
            Some((name, filter)) => (name.trim(), Some(filter.trim())),
            None => (self.expression(), None),
        }
    }
}

impl std::fmt::Display for Placeholder<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0)
    }
}

/// Splits a text into its pieces. Other braces, such as those of JSON, are text.
pub fn parse(mut rest: &str) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let (piece, length) = match opening(rest) {
            None if rest.is_empty() => return None,
            None => (Piece::Text(rest), rest.len()),
            Some(0) => {
                let next = opening(&rest[2..]).map_or(rest.len(), |at| at + 2);
                match rest[..next].find("}}") {
                    Some(end) => (Piece::Placeholder(Placeholder(&rest[..end + 2])), end + 2),
                    None => (Piece::Unclosed(&rest[..next]), next),
                }
            }
            Some(start) => (Piece::Text(&rest[..start]), start),
        };
        rest = &rest[length..];
        Some(piece)
    })
}

fn opening(text: &str) -> Option<usize> {
    let opens = |after: &str| after.trim_start().starts_with(char::is_alphabetic);
    text.match_indices('{')
        .map(|(at, _)| at)
        .find(|at| text[*at..].strip_prefix("{{").is_some_and(opens))
}
