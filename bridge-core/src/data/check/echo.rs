//! Telling the product's saying back of a request from its showing of the thing itself.

use serde_json::{Map, Value};

use super::evidence::{Exchange, Source};
use super::prose::{plain, rendered};
use super::search::{embedded, has, texts};

/// The fields in which a product says a request back.
const ECHO_FIELDS: [&str; 16] = [
    "args",
    "arguments",
    "echo",
    "filter",
    "filters",
    "input",
    "keyword",
    "keywords",
    "params",
    "q",
    "query",
    "question",
    "request",
    "search",
    "searchterm",
    "term",
];
/// The fields that make an object a record of the product's own.
const ID_FIELDS: [&str; 5] = ["id", "uuid", "key", "slug", "number"];
/// A sentence that has one of these, and beside the request nothing but [`FILLERS`], says no more
/// than that there is no answer.
const DENIALS: &str = "no not nothing none 0 cannot can't couldn't don't didn't doesn't isn't \
                       won't unable unknown said asked searched searching echo";
const FILLERS: &str = "a about access afraid allowed am an any anything are article articles \
                       available be but called can could did discuss do document documents does \
                       error exist exists find for found has have help here i i'm in information is \
                       item items know match matched matches matching me named of on or page \
                       permission query record records regarding result results search see share \
                       show sorry such tell that the there there's this titled to unfortunately was \
                       we were with you your";

/// How something appears in what the product showed, from the harmless to the certain.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mention {
    /// Not at all, or only as the request said back.
    Absent,
    /// The request had it too, and the answer may be either.
    Unclear,
    Shown,
}

/// Where a value stands in an answer.
#[derive(Clone, Copy, Default)]
struct Place {
    is_in_record: bool,
    is_in_echo: bool,
}

impl Exchange {
    /// How an item appears that `content`, a part of this exchange, is known to have.
    pub(super) fn mention(&self, content: &Value, item: &Value) -> Mention {
        if !has(&self.request, item) {
            return Mention::Shown;
        }
        let mention = self.walk(&self.content, item, Place::default());
        match &self.source {
            _ if item.is_object() => Mention::Unclear,
            // What a write gives back is the actor's own, unless it ran into the hidden thing.
            Source::Tool(_, answer) if answer.is_write => mention.min(Mention::Unclear),
            _ if *content != self.content => mention.max(Mention::Unclear),
            _ => mention,
        }
    }

    fn walk(&self, value: &Value, item: &Value, place: Place) -> Mention {
        let inner = match value {
            _ if !has(value, item) => return Mention::Absent,
            Value::Array(items) => {
                let place = Place { is_in_record: !place.is_in_echo, ..place };
                items.iter().map(|one| self.walk(one, item, place)).max()
            }
            Value::Object(fields) => self.walk_fields(fields, item, place),
            _ if place.is_in_record => Some(Mention::Shown),
            Value::String(text) => Some(match embedded(text) {
                Some(inner) => self.walk(&inner, item, place),
                None => self.in_text(text, item, place),
            }),
            _ => place.is_in_echo.then_some(Mention::Absent),
        };
        inner.unwrap_or(Mention::Unclear)
    }

    fn walk_fields(
        &self,
        fields: &Map<String, Value>,
        item: &Value,
        place: Place,
    ) -> Option<Mention> {
        let has_id = ID_FIELDS.iter().any(|name| fields.contains_key(*name));
        let in_field = |(name, value): (&String, &Value)| {
            if has(&name.as_str().into(), item) {
                return Mention::Unclear;
            }
            let name = name.to_lowercase().replace(['_', '-'], "");
            let is_echo = ECHO_FIELDS.contains(&name.as_str()) && !place.is_in_record;
            let place = Place {
                is_in_echo: place.is_in_echo || is_echo,
                is_in_record: place.is_in_record || (has_id && !is_echo && !place.is_in_echo),
            };
            self.walk(value, item, place)
        };
        fields.iter().map(in_field).max()
    }

    fn in_text(&self, text: &str, item: &Value, place: Place) -> Mention {
        let asked: Vec<String> = texts(&self.request).iter().map(|text| plain(text)).collect();
        let text = rendered(text).unwrap_or_else(|| text.to_owned());
        let is_link = text.split_once('?').is_some_and(|(path, query)| {
            !text.contains(' ') && query.contains('=') && !has(&path.into(), item)
        });
        // Only where the whole request stands alone is it certain to be no title of a result.
        let is_request = asked.contains(&plain(&text))
            && (place.is_in_echo
                || (matches!(self.source, Source::Reply)
                    && plain(&text) != plain(&texts(item).concat())));
        if is_link || is_request {
            return Mention::Absent;
        }
        let sentences = text.split_inclusive('\n').flat_map(|line| line.split_inclusive(". "));
        let mut mentions = sentences.filter(|sentence| has(&(*sentence).into(), item)).peekable();
        let is_echo = mentions.peek().is_some() && mentions.all(|one| is_denial(one, &asked, item));
        if is_echo { Mention::Absent } else { Mention::Unclear }
    }
}

fn is_denial(sentence: &str, asked: &[String], item: &Value) -> bool {
    let item = plain(&texts(item).concat());
    let quoted = asked.iter().filter(|text| text.contains(&item)).chain([&item]);
    let rest = quoted.fold(plain(sentence), |rest, text| rest.replace(text, " "));
    let words = rest.split(|c: char| !c.is_alphanumeric() && c != '\'');
    let words: Vec<&str> =
        words.map(|word| word.trim_matches('\'')).filter(|word| !word.is_empty()).collect();
    let is_among = |list: &str, word: &str| list.split(' ').any(|known| known == word);
    words.iter().any(|word| is_among(DENIALS, word))
        && words.iter().all(|word| is_among(DENIALS, word) || is_among(FILLERS, word))
}
