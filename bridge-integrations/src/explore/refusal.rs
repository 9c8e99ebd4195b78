//! What a refusal's words say about the next try. They never decide a finding.

use serde_json::Value;

use super::json::{self, leaves, plain};
use super::words::Vocabulary;

const MOST_OFFERED: usize = 12;

/// The words of a refusal, with the keys under which it lists complaints.
pub(super) fn message(body: &Value) -> String {
    let envelope = Vocabulary(
        "message error detail url code status type title name description location input",
    );
    let mut parts = Vec::new();
    for (pointer, value) in leaves(body).into_iter().take(40) {
        let key = json::field(&pointer);
        let Some(text) = value.as_str().filter(|text| !text.starts_with("http")) else { continue };
        if pointer.contains("/input") {
            continue;
        }
        if !envelope.has(&key) || pointer.ends_with("/0") {
            parts.push(key);
        }
        parts.push(text.chars().take(400).collect());
    }
    parts.join("\n")
}

/// The values after "one of" and the like.
pub(super) fn offered(message: &str) -> Option<Vec<String>> {
    let leads = ["one of", "should be '", "allowed values", "valid values", "must be in"];
    let (_, rest) = leads.iter().find_map(|lead| message.split_once(lead))?;
    let values = rest.lines().next()?.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c));
    let values =
        values.filter(|word| !word.is_empty() && !Vocabulary("or and are the following").has(word));
    let values: Vec<_> = values.take(MOST_OFFERED).map(str::to_owned).collect();
    (!values.is_empty()).then_some(values)
}

/// The regular expression that a text quotes, or one for the form of which it gives an example.
pub(super) fn pattern(text: &str) -> Option<String> {
    let anchored = || text.get(text.find('^')?..=text.rfind('$')?);
    let quoted = text.rsplit_once("Pattern: ").map(|(_, pattern)| pattern).or_else(anchored);
    quoted.map(str::to_owned).or_else(|| {
        if text.contains("YYYY-MM-DD") && !text.contains("hh") {
            return Some("203[1-6]-0[1-9]-1[0-9]".into());
        }
        let leads = ["look like ", "e.g. ", "such as ", "for example "];
        let (_, rest) = leads.iter().find_map(|lead| text.split_once(lead))?;
        let example = rest.split_whitespace().next()?.trim_matches(|c: char| !c.is_alphanumeric());
        // A word stands for itself, and a code for all of its form.
        let is_code = example.contains(char::is_numeric) && example.contains(char::is_uppercase);
        let form = example.chars().map(|letter| match letter {
            'A'..='Z' => "[A-Z]".to_owned(),
            '0'..='9' => "[0-9]".to_owned(),
            other => regex_syntax::escape(&other.to_string()),
        });
        (is_code && !example.contains(':')).then(|| form.collect())
    })
}

/// The first list or object in JSON that a text quotes.
pub(super) fn json_example(text: &str) -> Option<&str> {
    text.match_indices(['[', '{']).find_map(|(start, _)| {
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>();
        values.next()?.ok()?;
        Some(&text[start..start + values.byte_offset()])
    })
}

/// The fields that it says are missing, as in `{"title": ["required"]}`,
/// `{"loc": ["body", "title"]}` and "`title` is required".
pub(super) fn missing(body: &Value, message: &str) -> Vec<String> {
    let filler = Vocabulary(
        "is are a an the this field property parameter param argument key attribute body error \
         errors message messages detail be must required missing msg type code status value input \
         url header",
    );
    let tokens = message.split(|c: char| !c.is_alphanumeric() && c != '_');
    let tokens: Vec<_> = tokens.filter(|token| !token.is_empty()).collect();
    let is_name =
        |token: &str| !filler.has(&token.to_lowercase()) && token.starts_with(char::is_alphabetic);
    let mut names = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let before = || tokens[..at].iter().rev().take(3).find(|token| is_name(token));
        let after = || tokens[at..].iter().take(4).find(|token| is_name(token));
        let name = match token.to_lowercase().as_str() {
            "must" if tokens.get(at + 1).is_some_and(|it| matches!(*it, "have" | "include")) => {
                tokens[at + 2..].iter().take(2).find(|token| is_name(token))
            }
            // "A valid number is required" names a type.
            "required" if at >= 3 && tokens[at - 3] == "valid" => None,
            "required" | "must" => before(),
            "missing" => after().or_else(before),
            _ => None,
        };
        names.extend(name.map(|name| (*name).to_owned()));
    }
    for (pointer, value) in leaves(body) {
        match json::field(&pointer) {
            key if matches!(key.as_str(), "loc" | "field" | "param" | "path") => {
                names.push(plain(value));
            }
            key if pointer.ends_with("/0") || plain(value).contains("is required") => {
                names.push(key);
            }
            _ => {}
        }
    }
    names.retain(|name| is_name(name));
    names.dedup();
    names
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_missing_field_is_named_in_any_common_style() {
        for body in [
            json!({ "unit": ["This field is required."] }),
            json!({ "detail": [{ "loc": ["body", "unit"], "msg": "Field required" }] }),
            json!({ "error": { "message": "Missing required parameter 'unit'" } }),
            json!({ "unit": "This field is required" }),
            json!({ "error": "unit is missing" }),
            json!({ "error": "An item must have a unit" }),
        ] {
            assert_eq!(missing(&body, &message(&body)).last().unwrap(), "unit", "{body}");
        }
    }

    #[test]
    fn a_type_that_is_required_is_no_field() {
        let body = json!({ "amount": ["A valid number is required."] });
        assert_eq!(missing(&body, &message(&body)), ["amount"]);
    }

    #[test]
    fn an_example_in_json_is_cut_out_of_prose() {
        let about = r#"A JSON list [of types], e.g. ["user", "item"]. It may be empty."#;
        assert_eq!(json_example(about), Some(r#"["user", "item"]"#));
        assert_eq!(json_example("A JSON object {with keys}"), None);
    }

    #[test]
    fn a_pattern_is_quoted_or_shown_by_example() {
        assert_eq!(pattern("key must match '^[A-Z]+$'.").unwrap(), "^[A-Z]+$");
        assert_eq!(pattern("it must look like A-12.").unwrap(), r"[A-Z]\-[0-9][0-9]");
        assert_eq!(pattern("costs $5, or 2^3, such as lunch"), None);
    }
}
