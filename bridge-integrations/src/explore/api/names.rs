//! A route for a tool that has none, or whose route says no more than its name.

use std::collections::BTreeSet;

use bridge_core::capability::{Route, Signature};

use super::Verb;
use crate::explore::json::type_of;
use crate::explore::words::{IDENTIFIER, INVITING, PERSON, Vocabulary, words};

const CREATING: Vocabulary = Vocabulary("create add new make open post insert upload");
const READING: Vocabulary = Vocabulary("get read show view fetch info describe retrieve");
const VERBS: [(Vocabulary, Verb); 5] = [
    (CREATING, Verb::Post),
    (READING, Verb::Get),
    (Vocabulary("list search find query lookup"), Verb::Get),
    (Vocabulary("update edit change modify patch"), Verb::Patch),
    (Vocabulary("delete remove destroy"), Verb::Delete),
];

/// How a product names its operations.
pub(super) struct Naming {
    /// Whether its paths name procedures, such as `/notes.delete`, and take ids as arguments.
    has_procedures: bool,
    /// The things that some procedure creates.
    nouns: Vec<String>,
    /// The paths that an id follows. `/todo_lists` is then no call to list todos.
    collections: BTreeSet<String>,
}

impl Naming {
    pub(super) fn of(tools: &[Signature]) -> Self {
        let routes = || tools.iter().filter_map(|tool| tool.route.as_ref());
        let with_ids = routes().filter(|route| route.path.contains('{')).count();
        let collections = routes().filter_map(|route| route.path.split_once("/{"));
        let mut naming = Self {
            has_procedures: with_ids * 6 < routes().count(),
            nouns: Vec::new(),
            collections: collections.map(|(before, _)| before.to_owned()).collect(),
        };
        let names = tools.iter().filter_map(|tool| naming.name(tool));
        let nouns = names.filter_map(|name| {
            let (verb, _) = verb_in(&name).filter(|(_, verb)| *verb == Verb::Post)?;
            name.iter().rfind(|word| *word != verb && *word != "new").cloned()
        });
        naming.nouns = nouns.filter(|noun| !PERSON.has(noun)).collect();
        naming
    }

    /// The words that say what a tool does, unless its method and path say it.
    fn name(&self, tool: &Signature) -> Option<Vec<String>> {
        let Some(route) = &tool.route else { return Some(words(&tool.name)) };
        let is_version = |segment: &str| segment.contains(|letter: char| letter.is_ascii_digit());
        let segments = route.path.rsplit('/').filter(|segment| !segment.is_empty());
        let mut segments = segments.take_while(|segment| *segment != "api" && !is_version(segment));
        let mut name = words(segments.next().filter(|_| !route.path.contains('{'))?);
        if !self.has_procedures {
            let is_collection = self.collections.contains(route.path.trim_end_matches('/'));
            let is_procedure = method(route) == Verb::Post && name.len() > 1 && !is_collection;
            return (is_procedure && verb_in(&name).is_some()).then_some(name);
        }
        if name.len() == 1 {
            name.splice(..0, segments.next().map(words).unwrap_or_default());
        }
        let implied = match method(route) {
            _ if verb_in(&name).is_some() => None,
            Verb::Post => (name.len() == 1).then_some("create"),
            Verb::Get => Some("get"),
            Verb::Put | Verb::Patch => Some("update"),
            Verb::Delete => Some("delete"),
        };
        name.splice(..0, implied.map(String::from));
        Some(name)
    }

    pub(super) fn route(&self, tool: &Signature) -> (Verb, String) {
        let (name, Some(route)) = (self.name(tool), &tool.route) else {
            return self.route_by_name(tool, &words(&tool.name));
        };
        match (name.map(|name| self.route_by_name(tool, &name)), method(route)) {
            (Some(named), Verb::Post) => named,
            (Some((_, path)), verb) => (verb, path),
            // `{id}:archive` and `{id}.csv` lie below the thing.
            (None, verb) => {
                let path = route.path.replace(".json", "").replace("}:", "}/");
                (verb, path.replace("}.{", "}{").replace("}.", "}/"))
            }
        }
    }

    /// `add_comment(note_id)` gives `POST /notes/{note_id}/comments`.
    fn route_by_name(&self, tool: &Signature, name: &[String]) -> (Verb, String) {
        let (word, verb) = verb_in(name).map_or(("", Verb::Post), |(word, verb)| (word, verb));
        let subject = name.iter().rfind(|other| *other != word && self.nouns.contains(other));
        let creates = CREATING.has(word) && !PERSON.has_any(name);
        let is_bare = !INVITING.has_any(name);
        let is_about_one = READING.has(word) || matches!(verb, Verb::Patch | Verb::Delete);
        let is_required = |param: &str| {
            tool.schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == param))
        };
        let (mut parents, mut own) = (String::new(), None);
        for (param, schema) in tool.schema["properties"].as_object().into_iter().flatten() {
            let is_taken = is_required(param) || (is_about_one && param == "id");
            let mut named = words(param);
            let key = named.pop_if(|last| IDENTIFIER.has(last) || last == "key" || last == "slug");
            let noun = match named.last() {
                _ if !is_taken || matches!(type_of(schema), "array" | "object") => None,
                Some(noun) => self.nouns.iter().find(|known| *known == noun),
                None => {
                    subject.or(self.nouns.first().filter(|_| is_bare)).filter(|_| key.is_some())
                }
            };
            match noun {
                Some(noun) if Some(noun) != subject => parents += &format!("/{noun}s/{{{param}}}"),
                Some(_) if !creates => own = own.or(Some(param)),
                _ => {}
            }
        }
        let collection = subject.map(|noun| format!("/{noun}s")).unwrap_or_default();
        let item = own.map(|param| format!("/{{{param}}}")).unwrap_or_default();
        let rest = name
            .iter()
            .filter(|other| Some(*other) != subject && (*other != word || word == "search"));
        let rest: String = rest.map(|word| format!("/{word}")).collect();
        let shows =
            word.is_empty() && own.is_some() && Vocabulary("export download history").has_any(name);
        (if shows { Verb::Get } else { verb }, format!("{parents}{collection}{item}{rest}"))
    }
}

fn method(route: &Route) -> Verb {
    match route.method.to_ascii_uppercase().as_str() {
        "GET" | "HEAD" => Verb::Get,
        "PUT" => Verb::Put,
        "PATCH" => Verb::Patch,
        "DELETE" => Verb::Delete,
        _ => Verb::Post,
    }
}

/// The verb in a name. A word such as `list` or `post` may also be its noun.
fn verb_in(name: &[String]) -> Option<(&String, Verb)> {
    let verb = |word: &str| VERBS.iter().find(|(verbs, _)| verbs.has(word)).map(|(_, verb)| *verb);
    let is_also_noun = |word: &str| Vocabulary("list post view query change upload").has(word);
    let verbs = name.iter().filter_map(|word| Some((word, verb(word)?)));
    verbs.min_by_key(|(word, _)| is_also_noun(word))
}

#[cfg(test)]
mod tests {
    use bridge_core::capability::Param;

    use super::*;

    /// The routes of tools that are written as `METHOD PATH ARGUMENT…`.
    fn routes(tools: &[&str]) -> Vec<String> {
        let tool = |written: &&str| {
            let parts: Vec<_> = written.split(' ').collect();
            let add = |tool: Signature, name: &&str| tool.param(name, Param::String);
            let mut tool = parts[2..].iter().fold(Signature::new("tool", ""), add);
            tool.route = Some(Route::new(parts[0], parts[1]));
            tool
        };
        let tools: Vec<_> = tools.iter().map(tool).collect();
        let naming = Naming::of(&tools);
        let told = |(verb, path)| format!("{verb:?} {path}");
        tools.iter().map(|tool| told(naming.route(tool))).collect()
    }

    #[test]
    fn procedures_in_any_style_give_the_same_routes() {
        let expected = ["Post /docs", "Get /docs/{id}", "Delete /docs/{id}", "Post /docs/{id}/pin"];
        for style in [
            [
                "POST /v1/docs.create",
                "GET /v1/docs.info id",
                "POST /v1/docs.delete id",
                "POST /v1/docs.pin id",
            ],
            ["POST /createDoc", "POST /getDoc id", "POST /deleteDoc id", "POST /pinDoc id"],
            [
                "POST /api/docs/new",
                "GET /api/docs/get id",
                "POST /api/docs/remove id",
                "POST /api/docs/pin id",
            ],
            ["POST /api/doc", "GET /api/doc id", "DELETE /api/doc id", "POST /api/doc/pin id"],
        ] {
            assert_eq!(routes(&style), expected, "{style:?}");
        }
    }

    #[test]
    fn a_collection_whose_name_holds_a_verb_is_no_procedure() {
        for path in ["/todo_lists", "/blog-posts", "/saved_query/"] {
            let item = format!("GET {}/{{id}} id", path.trim_end_matches('/'));
            assert_eq!(routes(&[&format!("POST {path}"), &item])[0], format!("Post {path}"));
        }
    }

    #[test]
    fn a_suffix_is_a_segment_of_its_own() {
        assert_eq!(
            routes(&["GET /docs/{id}.json id", "POST /docs/{id}:pin id", "GET /docs/{id}.csv id"]),
            ["Get /docs/{id}", "Post /docs/{id}/pin", "Get /docs/{id}/csv"]
        );
    }
}
