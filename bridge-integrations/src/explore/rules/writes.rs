//! `lost-write`, `refused-write` and `garbled`: what was written against what is read back.

use serde_json::Value;
use unicode_normalization::UnicodeNormalization as _;

use super::{Evidence, Expectation, Suspicion};
use crate::explore::api::{Place, Verb};
use crate::explore::json;
use crate::explore::marker::Marker;
use crate::explore::trail::{Exchange, Purpose, StepId};
use crate::explore::words::{KEY, PROSE, Vocabulary, words};

/// A write, and the look at its thing that followed with no other write in between.
struct ReadBack<'a> {
    write: &'a Exchange,
    /// A write that was sent at the same moment.
    partner: Option<&'a Exchange>,
    thing: StepId,
    view: &'a Exchange,
}

fn read_backs(evidence: Evidence<'_>) -> impl Iterator<Item = ReadBack<'_>> {
    let trail = evidence.trail;
    trail.exchanges.iter().filter_map(move |write| {
        let thing = match write.step.purpose {
            Purpose::Create => write.id(),
            Purpose::Update => write.step.subject?,
            _ => return None,
        };
        let next = trail.after(write.id()).next().filter(|next| next.step.together);
        let partner =
            next.or_else(|| trail.before(write.id()).next_back().filter(|_| write.step.together));
        let mut later =
            trail.after(write.id()).take_while(|next| next.step.together || !evidence.writes(next));
        let view = later.find(|next| next.is(Purpose::View, thing) && next.is_accepted())?;
        // The same id below another parent may be another thing.
        let made = trail.get(thing)?;
        let is_same = write.step.things.iter().all(|id| {
            view.step.things.contains(id) || made.step.things.contains(id) || *id == thing
        });
        is_same.then_some(ReadBack { write, partner, thing, view })
    })
}

impl<'a> ReadBack<'a> {
    /// The thing as its own read shows it. A list may show less, or only its first page.
    fn object(&self, evidence: Evidence<'a>) -> Option<(String, &'a Value)> {
        let body = self.view.body();
        if evidence.api.operations[self.view.step.op].item().is_some() {
            let at = json::subject(body);
            return body.pointer(&at).map(|object| (at, object));
        }
        let made = evidence.trail.get(self.thing)?.body();
        let identity = json::identity(made.pointer(&json::subject(made))?)?;
        let (at, items) = json::items(body)?;
        let index = items.iter().position(|item| json::identity(item) == Some(identity))?;
        Some((format!("{at}/{index}"), &items[index]))
    }

    /// The new text in the body of the write, with the name of each field.
    fn texts(&self, evidence: Evidence<'a>) -> impl Iterator<Item = (Marker, &'a str, String)> {
        let operation = &evidence.api.operations[self.write.step.op];
        self.write.wrote.iter().filter_map(move |(marker, at)| {
            let argument = operation.field(at.split('/').nth(1)?)?;
            let is_meant = self.write.step.oddity.as_ref().is_none_or(|odd| {
                !at.starts_with(&odd.pointer) || !["a wrong type", "null"].contains(&odd.what)
            });
            (argument.place == Place::Body && is_meant)
                .then(|| (*marker, at.as_str(), json::field(at)))
        })
    }
}

pub(super) fn lost(evidence: Evidence<'_>) -> Vec<Suspicion> {
    let accepted = read_backs(evidence)
        .filter(|back| back.write.is_accepted() && back.write.status() != Some(202));
    accepted
        .filter_map(|back| missing(evidence, &back).or_else(|| wiped(evidence, &back)))
        .collect()
}

fn missing(evidence: Evidence<'_>, back: &ReadBack<'_>) -> Option<Suspicion> {
    let ReadBack { write, partner, thing, view } = *back;
    let (_, object) = back.object(evidence)?;
    let earlier = evidence.trail.before(write.id()).rfind(|old| old.is(Purpose::View, thing));
    let (marker, _, field) = back.texts(evidence).find(|(marker, at, field)| {
        let Some(held) = object.get(field).filter(|held| held.is_string() || held.is_null()) else {
            return false;
        };
        let is_overwritten = partner.is_some_and(|other| other.args.pointer(at).is_some());
        // Without an echo, the field must be known to take what is written.
        let is_writable = !Marker::in_value(held, &evidence.trail.nonce).is_empty()
            && !KEY.has_last(&words(field));
        let is_emptied = (held.is_null() || held == "")
            && PROSE.has_last(&words(field))
            && evidence.api.operations[write.step.op].field(field).is_some();
        let is_acknowledged =
            write.shows(*marker) || (write.step.oddity.is_none() && (is_writable || is_emptied));
        !view.shows(*marker) && is_acknowledged && !is_overwritten && !is_masked(field, held)
    })?;
    let one = evidence.one(thing);
    let mut suspicion = Suspicion::new(
        view,
        format!("`{}` accepts {one}'s `{field}` and does not keep it", write.tool),
    )
    .blaming(write);
    if let Some(partner) = partner {
        suspicion.title = format!(
            "`{}` loses one of two changes to different fields of {one} that come at once",
            write.tool
        );
        suspicion.causes = vec![format!("{} together", write.tool)];
        suspicion.broader.push(write.tool.clone());
        suspicion = suspicion.needs(partner);
        // Either may be the one that is lost.
        for (other, _) in
            partner.wrote.iter().filter(|(other, _)| partner.is_accepted() && view.shows(*other))
        {
            suspicion = suspicion.expects(view, Expectation::Contains(evidence.text(*other)));
        }
    }
    suspicion.needs.extend(earlier.map(Exchange::id));
    Some(suspicion.expects(view, Expectation::Contains(evidence.text(marker))).lagging())
}

/// A secret is shown once, and hidden from then on.
fn is_masked(field: &str, held: &Value) -> bool {
    Vocabulary("secret password token key").has_any(&words(field))
        || held.as_str().is_some_and(|text| text.contains("***"))
}

/// A partial update that empties a field which it did not name.
fn wiped(evidence: Evidence<'_>, back: &ReadBack<'_>) -> Option<Suspicion> {
    let ReadBack { write, thing, view, .. } = *back;
    let operation = &evidence.api.operations[write.step.op];
    if operation.verb != Verb::Patch || back.partner.is_some() || write.step.oddity.is_some() {
        return None;
    }
    let earlier =
        evidence.trail.before(write.id()).next_back().filter(|old| old.is(Purpose::View, thing))?;
    let (_, before) = ReadBack { view: earlier, ..*back }.object(evidence)?;
    let (_, after) = back.object(evidence)?;
    let (field, marker) = before.as_object()?.iter().find_map(|(field, value)| {
        let marker = Marker::in_text(value.as_str()?, &evidence.trail.nonce).next()?;
        let is_empty = after.get(field).is_none_or(|now| now.is_null() || now == "");
        (is_empty && operation.field(field).is_some() && write.args.get(field).is_none())
            .then_some((field, marker))
    })?;
    let title = format!(
        "`{}` empties {}'s `{field}` when it changes another field",
        write.tool,
        evidence.one(thing)
    );
    let source = evidence.trail.exchanges.iter().find(|old| old.sent.contains(&marker))?;
    let suspicion = Suspicion::new(view, title).blaming(write).needs(earlier).needs(source);
    Some(suspicion.expects(view, Expectation::Contains(evidence.text(marker))))
}

pub(super) fn refused(evidence: Evidence<'_>) -> Vec<Suspicion> {
    let trail = evidence.trail;
    let writes =
        trail.exchanges.iter().filter(|write| write.is_refused() && evidence.writes(write));
    let found = writes.filter_map(|write| {
        let is_look = |next: &&Exchange| {
            matches!(next.step.purpose, Purpose::View | Purpose::List) && next.is_accepted()
        };
        let mut looks = trail.after(write.id()).filter(is_look);
        let suspect = |view: &Exchange| {
            let status =
                write.status().map_or_else(|| "an error".to_owned(), |status| status.to_string());
            Suspicion::new(
                view,
                format!("`{}` answers {status} and makes the change all the same", write.tool),
            )
            .blaming(write)
        };
        if let Some(thing) = write.step.subject.filter(|_| write.step.purpose == Purpose::Delete) {
            let view = trail
                .after(write.id())
                .next()
                .filter(|next| next.is(Purpose::View, thing) && next.is_denied())?;
            let is_same =
                |old: &&Exchange| old.is(Purpose::View, thing) && old.step.actor == view.step.actor;
            let earlier =
                trail.before(write.id()).rfind(is_same).filter(|old| old.is_accepted())?;
            return Some(
                suspect(view)
                    .needs(earlier)
                    .expects(view, Expectation::Status(vec![earlier.status()?])),
            );
        }
        let (view, marker) = looks.find_map(|view| {
            let is_only_source = |marker: &Marker| {
                trail.after(write.id()).take_while(|old| old.id() <= view.id()).all(|old| {
                    !old.sent.contains(marker) || (!evidence.writes(old) && old.id() != view.id())
                })
            };
            let marker = write
                .wrote
                .iter()
                .map(|(marker, _)| *marker)
                .find(|marker| view.shows(*marker) && is_only_source(marker))?;
            Some((view, marker))
        })?;
        Some(suspect(view).expects(view, Expectation::Lacks(evidence.text(marker))))
    });
    found.collect()
}

pub(super) fn garbled(evidence: Evidence<'_>) -> Vec<Suspicion> {
    let found = read_backs(evidence).filter(|back| back.write.is_accepted()).filter_map(|back| {
        let (within, object) = back.object(evidence)?;
        let is_whole = evidence.api.operations[back.view.step.op].item().is_some();
        back.texts(evidence).find_map(|(marker, at, field)| {
            let sent = back.write.args.pointer(at)?.as_str()?;
            let (_, held) = evidence
                .trail
                .locate(object.get(&field).filter(|held| held.is_string())?, marker)?;
            let how = damage(sent, held).filter(|how| is_whole || *how != CUT)?;
            let title = format!(
                "`{}` gives {}'s `{field}` back {how}",
                back.write.tool,
                evidence.one(back.thing)
            );
            let mut suspicion = Suspicion::new(back.view, title).blaming(back.write);
            suspicion.causes.push(format!("{} {how}", evidence.noun(back.thing)));
            Some(suspicion.expects(
                back.view,
                Expectation::TextAt(json::child(&within, &field), sent.to_owned()),
            ))
        })
    });
    found.collect()
}

const CUT: &str = "cut short";

/// How text was damaged. Trimming, letter case, Unicode form, a slug, a wrapping and a cut that
/// shows itself are no damage.
fn damage(sent: &str, held: &str) -> Option<&'static str> {
    let normal = |text: &str| {
        text.nfkc()
            .collect::<String>()
            .to_lowercase()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    };
    let (sent, held) = (normal(sent), normal(held));
    let is_slug = !held.contains(' ') && !sent.starts_with(&held);
    let is_markup = held.starts_with('<') && held.ends_with('>');
    if held.contains(&sent) || is_slug || is_markup || held.ends_with("...") || !sent.contains(' ')
    {
        return None;
    }
    let letters = |text: &str| {
        text.chars()
            .filter(|letter| letter.is_alphanumeric() || !letter.is_ascii())
            .collect::<String>()
    };
    match () {
        // One line of several, or signs that a name may not have, are dropped on purpose.
        () if sent.starts_with(&held) => {
            (!sent.ends_with("second line") && letters(&sent) != letters(&held)).then_some(CUT)
        }
        () if held.contains("&amp;") || held.contains("&#") || held.contains("&quot;") => {
            Some("with HTML escapes in it")
        }
        () if letters(&sent) == letters(&held) && held.len() < sent.len() => None,
        () => Some("with characters changed"),
    }
}

#[cfg(test)]
mod tests {
    use super::damage;

    #[test]
    fn tidying_text_is_no_damage() {
        for held in [
            "CAFÉ O'BRIEN",
            " café  o'brien ",
            "cafe\u{301} o'brien",
            "cafe-o-brien",
            "<p>café o&#39;brien</p>",
            "café o…",
        ] {
            assert_eq!(damage("Café O'Brien", held), None, "{held}");
        }
    }

    #[test]
    fn mojibake_escapes_and_silent_cuts_are_damage() {
        for held in
            ["CafÃ© O'Brien", "Caf? O'Brien", "Café O&#39;Brien", "Café O''Brien", "Café O'Br"]
        {
            assert!(damage("Café O'Brien", held).is_some(), "{held}");
        }
    }
}
