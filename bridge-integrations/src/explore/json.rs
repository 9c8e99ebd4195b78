//! Finding one's way in answers and schemas. Places are JSON Pointers.

use serde_json::{Map, Value};

use super::words::{ENVELOPE, IDENTIFIER, KEY, Vocabulary, noun, words};

pub(super) fn child(pointer: &str, key: &str) -> String {
    format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"))
}

fn keys(pointer: &str) -> impl DoubleEndedIterator<Item = String> {
    let keys: Vec<_> = pointer.split('/').skip(1).collect();
    keys.into_iter().map(|key| key.replace("~1", "/").replace("~0", "~"))
}

/// The name of the field at a pointer, past any positions in lists.
pub(super) fn field(pointer: &str) -> String {
    keys(pointer).rfind(|key| key.parse::<usize>().is_err()).unwrap_or_default()
}

/// The name of the argument that a pointer leads into.
pub(super) fn argument(pointer: &str) -> &str {
    pointer.split('/').nth(1).unwrap_or_default()
}

pub(super) fn parent(pointer: &str) -> &str {
    pointer.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// Whether a pointer is `outer`, or leads into it.
pub(super) fn is_within(pointer: &str, outer: &str) -> bool {
    pointer.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Whether a place is no pointer but a selector as a scenario writes it, such as `header etag`.
pub(super) fn is_selector(place: &str) -> bool {
    !place.is_empty() && !place.starts_with('/')
}

/// The same place as a JSONPath.
pub(super) fn path(pointer: &str) -> String {
    if is_selector(pointer) {
        return pointer.to_owned();
    }
    let is_plain = |key: &str| {
        key.starts_with(char::is_alphabetic) && key.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    keys(pointer).fold("$".to_owned(), |path, key| match key.parse::<usize>() {
        Ok(index) => format!("{path}[{index}]"),
        Err(_) if is_plain(&key) => format!("{path}.{key}"),
        Err(_) => format!("{path}[{}]", Value::from(key)),
    })
}

/// Puts a value at a pointer, and makes the objects on the way.
pub(super) fn set(root: &mut Value, pointer: &str, value: Value) {
    let place = keys(pointer).fold(root, |at, key| {
        let length = at.as_array().map_or(0, Vec::len);
        if let Some(index) = key.parse::<usize>().ok().filter(|index| *index < length) {
            return &mut at[index];
        }
        if !at.is_object() {
            *at = Map::new().into();
        }
        &mut at[key]
    });
    *place = value;
}

/// Every text, number, boolean and null with its place, the shallowest first.
pub(super) fn leaves(root: &Value) -> Vec<(String, &Value)> {
    let (mut found, mut queue) = (Vec::new(), std::collections::VecDeque::new());
    queue.push_back((String::new(), root));
    while let Some((at, value)) = queue.pop_front() {
        match value {
            Value::Object(map) => queue.extend(map.iter().map(|(key, v)| (child(&at, key), v))),
            Value::Array(all) => {
                queue.extend(all.iter().enumerate().map(|(index, v)| (format!("{at}/{index}"), v)));
            }
            leaf => found.push((at, leaf)),
        }
    }
    found
}

/// Calls `visit` with every text in a value.
pub(super) fn texts(value: &Value, visit: &mut impl FnMut(&str)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(all) => all.iter().for_each(|item| texts(item, visit)),
        Value::Object(map) => map.values().for_each(|item| texts(item, visit)),
        _ => {}
    }
}

/// A value as it stands in a path or a sentence.
pub(super) fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The field that identifies an object, and its value.
pub(super) fn identity(object: &Value) -> Option<(&str, &Value)> {
    let scalars = || {
        let fields = object.as_object().into_iter().flatten();
        fields.filter(|(_, value)| value.is_string() || value.is_number())
    };
    let bare = |key: &str| key.trim_start_matches('_').to_lowercase();
    let found = scalars()
        .find(|(key, _)| bare(key) == "id")
        .or_else(|| scalars().find(|(key, _)| IDENTIFIER.has(&bare(key))))
        .or_else(|| scalars().find(|(key, _)| KEY.has(&bare(key))))
        .or_else(|| scalars().find(|(key, _)| noun(key) == "id"));
    found.map(|(key, value)| (key.as_str(), value))
}

/// Where an answer holds the thing that it is about: at the top, in an envelope, or alone in a list.
pub(super) fn subject(body: &Value) -> String {
    let is_own = |(key, _): (&str, _)| key != "code" && (key.len() < 5 || noun(key) != "id");
    if identity(body).is_some_and(is_own) {
        return String::new();
    }
    if let Some([only]) = body.as_array().map(Vec::as_slice) {
        return if identity(only).is_some() { "/0".into() } else { String::new() };
    }
    let mut fields = body.as_object().into_iter().flatten();
    fields
        .find(|(_, value)| identity(value).is_some())
        .map_or_else(String::new, |(key, _)| child("", key))
}

/// A thing's field and its place, also where the fields have an envelope of their own.
pub(super) fn member<'v>(object: &'v Value, name: &str) -> Option<(String, &'v Value)> {
    let wrapped = || {
        let mut envelopes = object.as_object()?.iter().filter(|(key, _)| ENVELOPE.has(&noun(key)));
        envelopes.find_map(|(key, inner)| Some((child(&child("", key), name), inner.get(name)?)))
    };
    object.get(name).map(|value| (child("", name), value)).or_else(wrapped)
}

/// What a thing holds for the argument at `pointer`, and where.
pub(super) fn counterpart<'v>(object: &'v Value, pointer: &str) -> Option<(String, &'v Value)> {
    let outer = field(parent(pointer));
    let name = field(pointer);
    let nested =
        member(object, &outer).and_then(|(at, outer)| Some((child(&at, &name), outer.get(&name)?)));
    let is_wrapped =
        outer.is_empty() || ENVELOPE.has(&noun(&outer)) || object.get(&outer).is_none();
    nested.or_else(|| member(object, &name).filter(|_| is_wrapped))
}

/// Every object that is an item of a list, at any depth.
pub(super) fn all_items(root: &Value) -> Vec<&Value> {
    match root {
        Value::Array(all) => all
            .iter()
            .filter(|item| item.is_object())
            .chain(all.iter().flat_map(all_items))
            .collect(),
        Value::Object(map) => map.values().flat_map(all_items).collect(),
        _ => Vec::new(),
    }
}

/// Whether an error that came with the status 200 is for who asked, or for there being no such thing.
pub(super) fn is_denial(body: &Value) -> bool {
    let denials = Vocabulary(
        "found forbidden denied permission access unauthorized authorization allowed 401 403 404",
    );
    leaves(body).into_iter().any(|(_, value)| denials.has_any(&words(&plain(value))))
}

/// The items of an answer that is a list, and where they are.
pub(super) fn items(body: &Value) -> Option<(String, &[Value])> {
    if let Some(all) = body.as_array() {
        return Some((String::new(), all));
    }
    let lists = body.as_object()?.iter().filter_map(|(key, value)| {
        let (inner, all) = items(value).filter(|_| identity(value).is_none())?;
        all.iter().all(Value::is_object).then(|| (child("", key) + &inner, all))
    });
    lists.rev().max_by_key(|(_, all)| all.len())
}

/// A schema with its first alternative chosen, such as the `T` of "`T` or null".
pub(super) fn concrete(schema: &Value) -> &Value {
    let choices = ["anyOf", "oneOf", "allOf"].into_iter().find_map(|key| schema[key].as_array());
    let choice = choices.into_iter().flatten().find(|choice| choice["type"] != "null");
    choice.filter(|_| schema.get("properties").is_none()).map_or(schema, concrete)
}

/// The type that a schema names or implies, and else nothing.
pub(super) fn type_of(schema: &Value) -> &str {
    match &schema["type"] {
        Value::String(name) => name,
        Value::Array(names) => {
            names.iter().filter_map(Value::as_str).find(|name| *name != "null").unwrap_or("")
        }
        _ if schema.get("properties").is_some() => "object",
        _ if schema.get("items").is_some() => "array",
        _ => "",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pointer_is_within_another_by_whole_keys() {
        assert!(is_within("/data", "/data") && is_within("/data/0", "/data"));
        assert!(!is_within("/database", "/data"));
    }

    #[test]
    fn the_only_item_of_a_list_is_its_subject() {
        assert_eq!(subject(&json!([{ "id": 1 }])), "/0");
        assert_eq!(subject(&json!([{ "id": 1 }, { "id": 2 }])), "");
    }
}
