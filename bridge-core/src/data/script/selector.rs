//! What a step's `save` takes from an answer.

use std::str::FromStr;

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use crate::base::excerpt;
use crate::data::{Path, narrow};

/// One value of an answer, as [`ScriptStep::save`](super::ScriptStep::save) names it.
///
/// | Written | Selects |
/// |---|---|
/// | `$.id` | what this JSONPath finds in the body |
/// | `header etag` | the value of a response header |
/// | `link next` | the URL with this relation in the `Link` header |
///
/// Of a URL, `| query NAME` takes one parameter and `| segment` the last segment of the path.
///
/// ```
/// use bridge_core::{agent::Selector, json};
///
/// let headers = [("Link".to_owned(), r#"</notes?after=a%2Fb>; rel="next""#.to_owned())];
/// let cursor: Selector = "link next | query after".parse()?;
/// assert_eq!(cursor.select(&json!([]), &headers), Some(json!("a/b")));
/// # Ok::<(), String>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Selector {
    source: Source,
    part: Option<Part>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Source {
    Body(String),
    Header(String),
    Link(String),
}

/// A part of a URL.
#[derive(Debug, Clone, PartialEq, Eq)]
enum Part {
    Query(String),
    Segment,
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // A JSONPath may have `|` in a filter or a quoted name, but then ends with a bracket.
        let (source, part) = match text.rsplit_once('|') {
            Some((source, part)) if part.trim().starts_with("query ") || !part.contains(']') => {
                (source, Some(part))
            }
            _ => (text, None),
        };
        let part = part.map(|part| match part.split_whitespace().collect::<Vec<_>>()[..] {
            ["query", name] => Ok(Part::Query(name.into())),
            ["segment"] => Ok(Part::Segment),
            _ => Err(format!(
                "`{}` is no part of a URL; write `| query NAME` or `| segment`",
                excerpt(part.trim())
            )),
        });
        let source = match source.split_whitespace().collect::<Vec<_>>()[..] {
            ["header", name] => Source::Header(name.into()),
            ["link", relation] => Source::Link(relation.into()),
            _ => source.parse::<Path>().map(|_| Source::Body(source.trim().into()))?,
        };
        Ok(Self { source, part: part.transpose()? })
    }
}

impl Selector {
    /// The value, unless there is none, or only null or an empty list.
    pub fn select(&self, body: &Value, headers: &[(String, String)]) -> Option<Value> {
        let named = |name: &str| {
            let found = headers.iter().filter(|(one, _)| one.eq_ignore_ascii_case(name));
            found.map(|(_, value)| value.as_str()).collect::<Vec<_>>()
        };
        let whole: Value = match &self.source {
            Source::Body(path) => narrow(body, Some(path.as_str()).filter(|it| *it != "$")).ok()?,
            Source::Header(name) => (*named(name).first()?).into(),
            Source::Link(relation) => {
                named("link").into_iter().find_map(|header| link(header, relation))?.into()
            }
        };
        match &self.part {
            Some(part) => part.of(whole.as_str()?).map(Value::from),
            None => Some(whole).filter(|found| !found.is_null() && *found != json!([])),
        }
    }
}

impl Part {
    fn of(&self, url: &str) -> Option<String> {
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let url = url.split('#').next()?;
        let (path, query) = url.split_once('?').unwrap_or((url, ""));
        match self {
            Self::Segment => path.rsplit('/').find(|segment| !segment.is_empty()).map(decoded),
            Self::Query(name) => {
                let mut pairs = query.split('&').filter_map(|pair| pair.split_once('='));
                let (_, value) = pairs.find(|(key, _)| decoded(key) == *name)?;
                Some(decoded(&value.replace('+', " ")))
            }
        }
    }
}

/// The target of the link with this relation, in a header as RFC 8288 defines it.
fn link<'a>(header: &'a str, relation: &str) -> Option<&'a str> {
    let mut links = header.split('<').filter_map(|link| link.split_once('>'));
    let has_relation = |parameters: &str| {
        let relations = parameters.split(';').filter_map(|one| one.trim().strip_prefix("rel="));
        relations.flat_map(|all| all.split(['"', ' ', ','])).any(|one| one == relation)
    };
    links.find(|(_, parameters)| has_relation(parameters)).map(|(target, _)| target)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_source_and_part_selects_its_value() {
        let body = json!({ "a|b": 7, "none": null, "next": "/n?page%5Bafter%5D=x+y&size=2#top" });
        let headers = [
            ("ETag", "\"3\""),
            ("Location", "https://notes.invalid/notes/a%20b/?new=1"),
            ("Link", "</n?p=1,2>; rel=prev, </n?p=3>; title=\"more\"; rel=\"next last\""),
        ]
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
        for (written, expected) in [
            ("$['a|b']", Some(json!(7))),
            ("$.next | query page[after]", Some(json!("x y"))),
            ("header etag", Some(json!("\"3\""))),
            ("header location | segment", Some(json!("a b"))),
            ("link next|query p", Some(json!("3"))),
            ("link prev | query p", Some(json!("1,2"))),
            ("$.none", None),
            ("header age", None),
            ("link first", None),
            ("$.next | query page", None),
        ] {
            let selector: Selector = written.parse().unwrap();
            assert_eq!(selector.select(&body, &headers), expected, "{written}");
        }
    }

    #[test]
    fn an_unknown_part_is_refused_with_those_that_there_are() {
        assert!("header location | last".parse::<Selector>().unwrap_err().contains("| segment"));
    }
}
