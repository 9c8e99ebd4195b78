//! A path that spells out its verb, such as `POST /notes/{id}/delete`, as the plain one that it means.

use super::Verb;
use crate::explore::words::{IDENTIFIER, Vocabulary, is_plural, noun, words};

/// Segments that say what the method could have said.
const VERBS: [(Vocabulary, Verb); 3] = [
    (Vocabulary("delete destroy"), Verb::Delete),
    (Vocabulary("update edit"), Verb::Put),
    (Vocabulary("get view show detail list"), Verb::Get),
];
/// Segments that come before an id, and say what is done with that thing.
const ACTIONS: Vocabulary =
    Vocabulary("download export preview clone copy duplicate archive restore history");

pub(super) type Route = (Verb, String);

/// Gives each route its plain form, unless another route has that already.
pub(super) fn simplify(routes: &mut [Route]) {
    let written = routes.to_vec();
    for (_, path) in routes.iter_mut() {
        *path = join(&without_key_names(&segments(path), &written));
    }
    for at in 0..routes.len() {
        let is_free = |(verb, path): &Route| {
            !routes
                .iter()
                .any(|(other, taken)| other == verb && is_same(&segments(path), &segments(taken)))
        };
        if let Some(plain) = without_verb(routes[at].0, &segments(&routes[at].1)).filter(is_free) {
            routes[at] = plain;
        }
    }
}

fn segments(path: &str) -> Vec<&str> {
    path.split('/').filter(|segment| !segment.is_empty()).collect()
}

fn join(segments: &[&str]) -> String {
    format!("/{}", segments.join("/"))
}

fn is_param(segment: &str) -> bool {
    segment.starts_with('{')
}

/// Whether two paths differ only in the names of their arguments.
fn is_same(one: &[&str], other: &[&str]) -> bool {
    one.len() == other.len()
        && one.iter().zip(other).all(|(a, b)| a == b || (is_param(a) && is_param(b)))
}

/// `/notes/by-id/{id}` gives `/notes/{id}`, and `/notes/export/{id}` gives `/notes/{id}/export`.
fn without_key_names<'p>(segments: &[&'p str], routes: &[Route]) -> Vec<&'p str> {
    let mut kept = segments.to_vec();
    for (at, window) in segments.windows(3).enumerate().rev() {
        let &[things, word, param] = window else { continue };
        if is_param(things) || is_param(word) || !is_param(param) {
            continue;
        }
        let mut named = words(param);
        named.pop_if(|last| IDENTIFIER.has(last));
        let is_their_id = is_plural(things) && named.iter().all(|name| *name == noun(things));
        // What is posted to such a path has ids of its own.
        let is_collection =
            || routes.iter().any(|(_, path)| is_same(&self::segments(path), &segments[..at + 2]));
        // Such as `/notes/slug/{slug}`, where a note has no other path.
        let is_only_key = || {
            let has = |prefix: &[&str], wanted: fn(Verb) -> bool| {
                routes.iter().any(|(verb, path)| {
                    wanted(*verb)
                        && self::segments(path)
                            .get(..prefix.len())
                            .is_some_and(|start| is_same(start, prefix))
                })
            };
            param.trim_matches(['{', '}']) == word
                && is_plural(things)
                && has(&segments[..at + 3], |verb| verb == Verb::Delete)
                && !has(&[&segments[..=at], &[param]].concat(), |_| true)
        };
        if is_only_key() {
            kept.remove(at + 1);
            continue;
        }
        let is_last = at + 3 == segments.len();
        let mut word = words(word);
        word.retain(|part| part != "by");
        match &word[..] {
            [key] if Vocabulary("id uid uuid").has(key) => _ = kept.remove(at + 1),
            [action] if ACTIONS.has(action) && is_their_id && is_last && !is_collection() => {
                kept.swap(at + 1, at + 2);
            }
            _ => {}
        }
    }
    kept
}

/// For a verb at the end of a path, or before the id at its end.
fn without_verb(method: Verb, segments: &[&str]) -> Option<Route> {
    let at = segments.iter().rposition(|segment| !is_param(segment))?;
    let (before, after) = (&segments[..at], &segments[at + 1..]);
    let [word] = &words(segments[at])[..] else { return None };
    let (_, verb) = VERBS.iter().find(|(spellings, _)| spellings.has(word))?;
    let is_on_one = match after {
        [] => before.iter().any(|segment| is_param(segment)),
        [_] => before.last().is_some_and(|things| !is_param(things)),
        _ => false,
    };
    let is_list =
        word == "list" && after.is_empty() && before.last().is_some_and(|it| is_plural(it));
    let verb = match (verb, method) {
        // A plural, such as `views`, names a collection.
        _ if is_plural(segments[at]) => None,
        (Verb::Get, Verb::Get) => (is_list || (is_on_one && word != "list")).then_some(Verb::Get),
        (Verb::Put, Verb::Patch) => is_on_one.then_some(Verb::Patch),
        (Verb::Put, Verb::Post | Verb::Put) | (Verb::Delete, _) => is_on_one.then_some(*verb),
        _ => None,
    };
    Some((verb?, join(&[before, after].concat())))
}

#[cfg(test)]
mod tests {
    use super::Verb::{Delete, Get, Patch, Post, Put};
    use super::*;

    fn simplified(routes: &[(Verb, &str)]) -> Vec<Route> {
        let mut routes: Vec<_> =
            routes.iter().map(|(verb, path)| (*verb, (*path).into())).collect();
        simplify(&mut routes);
        routes
    }

    #[test]
    fn a_verb_or_the_name_of_a_key_is_no_part_of_a_path() {
        for (written, verb, path) in [
            ((Delete, "/notes/{id}/delete"), Delete, "/notes/{id}"),
            ((Post, "/notes/{id}/delete/"), Delete, "/notes/{id}"),
            ((Get, "/notes/delete/{id}"), Delete, "/notes/{id}"),
            ((Post, "/notes/id/{id}/update"), Put, "/notes/{id}"),
            ((Patch, "/notes/edit/{slug}"), Patch, "/notes/{slug}"),
            ((Post, "/notes/{id}/text/update"), Put, "/notes/{id}/text"),
            ((Get, "/notes/by-id/{id}/tags"), Get, "/notes/{id}/tags"),
            ((Delete, "/notes/slug/{slug}/delete"), Delete, "/notes/{slug}"),
            ((Get, "/notes/get/{id}"), Get, "/notes/{id}"),
            ((Get, "/notes/list"), Get, "/notes"),
            ((Get, "/notes/export/{note_id}"), Get, "/notes/{note_id}/export"),
        ] {
            assert_eq!(simplified(&[written]), [(verb, path.into())], "{written:?}");
        }
    }

    #[test]
    fn a_word_that_means_more_stays() {
        for routes in [
            &[(Post, "/notes/delete"), (Post, "/settings/update"), (Get, "/notes/{id}/edit")][..],
            &[(Post, "/notes/{id}/delete"), (Delete, "/notes/{key}")],
            &[(Get, "/notes/tag/{tag}"), (Get, "/files/{id}"), (Delete, "/files/tag/{tag}")],
            &[(Get, "/notes/export/{id}"), (Post, "/notes/export")],
            &[(Get, "/notes/export/{job_id}"), (Get, "/notes/{id}/views")],
            &[(Post, "/notes/{id}/view"), (Get, "/boards/{id}/list"), (Get, "/api/list/{id}")],
        ] {
            let same: Vec<_> = routes.iter().map(|(verb, path)| (*verb, (*path).into())).collect();
            assert_eq!(simplified(routes), same);
        }
    }
}
