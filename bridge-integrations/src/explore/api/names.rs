//! A route for a tool that has none, or whose route says no more than its name.

use bridge_core::capability::Signature;

use super::Verb;
use crate::explore::words::{IDENTIFIER, PERSON, Vocabulary, words};

const CREATING: Vocabulary = Vocabulary("create add new make open post insert");
const VERBS: [(Vocabulary, Verb); 4] = [
    (CREATING, Verb::Post),
    (Vocabulary("get read show view fetch info list search find describe retrieve"), Verb::Get),
    (Vocabulary("update edit change modify patch"), Verb::Patch),
    (Vocabulary("delete remove destroy"), Verb::Delete),
];

/// The things that some tool creates, by its name.
pub(super) fn nouns(tools: &[Signature]) -> Vec<String> {
    let names = tools.iter().map(|tool| words(&tool.name)).filter(|name| CREATING.has_any(name));
    let nouns = names.filter_map(|name| name.into_iter().rfind(|word| !CREATING.has(word)));
    nouns.filter(|noun| !PERSON.has(noun)).collect()
}

pub(super) fn route(tool: &Signature, nouns: &[String]) -> (Verb, String) {
    let Some(route) = &tool.route else { return from_name(tool, &words(&tool.name), nouns) };
    let verb = match route.method.to_ascii_uppercase().as_str() {
        "GET" | "HEAD" => Verb::Get,
        "PUT" => Verb::Put,
        "PATCH" => Verb::Patch,
        "DELETE" => Verb::Delete,
        _ => Verb::Post,
    };
    // A remote procedure, such as `POST /notes.delete`.
    let last = words(route.path.rsplit('/').next().unwrap_or_default());
    if verb == Verb::Post && !route.path.contains('{') && last.len() > 1 && verb_in(&last).is_some()
    {
        return from_name(tool, &last, nouns);
    }
    (verb, route.path.clone())
}

fn verb_in(name: &[String]) -> Option<(&String, Verb)> {
    name.iter().find_map(|word| {
        VERBS.iter().find(|(verbs, _)| verbs.has(word)).map(|(_, verb)| (word, *verb))
    })
}

/// `add_comment(note_id)` gives `POST /notes/{note_id}/comments`.
fn from_name(tool: &Signature, name: &[String], nouns: &[String]) -> (Verb, String) {
    let (word, verb) = verb_in(name).map_or(("", Verb::Post), |(word, verb)| (word, verb));
    let subject = name.iter().rfind(|word| nouns.contains(word));
    let (mut parents, mut own) = (String::new(), None);
    for param in tool.schema["required"].as_array().into_iter().flatten().filter_map(|p| p.as_str())
    {
        let mut named = words(param);
        let is_id = named.pop_if(|last| IDENTIFIER.has(last) || last == "key" || last == "slug");
        let noun = match named.last() {
            Some(noun) => nouns.iter().find(|known| *known == noun),
            None => subject.or(nouns.first()).filter(|_| is_id.is_some()),
        };
        match noun {
            Some(noun) if Some(noun) != subject => parents += &format!("/{noun}s/{{{param}}}"),
            Some(_) if !CREATING.has(word) => own = Some(param),
            _ => {}
        }
    }
    let collection = subject.map(|noun| format!("/{noun}s")).unwrap_or_default();
    let item = own.map(|param| format!("/{{{param}}}")).unwrap_or_default();
    let rest =
        name.iter().filter(|other| Some(*other) != subject && (*other != word || word == "search"));
    let rest: String = rest.map(|word| format!("/{word}")).collect();
    (verb, format!("{parents}{collection}{item}{rest}"))
}
