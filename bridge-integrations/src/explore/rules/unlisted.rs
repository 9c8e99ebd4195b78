//! `leak` by a thing's own read, which lets in somebody whom the rest of the product keeps out.

use super::access::{Sighting, last_grant};
use super::{Evidence, Expectation, Suspicion};
use crate::explore::json;
use crate::explore::trail::{Exchange, Purpose};
use crate::explore::words::{Vocabulary, words};

impl<'a> Sighting<'a> {
    /// A list may hold only the caller's own things, so that it leaves one out proves nothing alone.
    /// It takes a refusal too: of the same text by another read, or of a change to a private thing.
    pub(super) fn despite_list(&self, evidence: Evidence<'a>) -> Option<Suspicion> {
        let (trail, road, thing) = (evidence.trail, self.road, self.thing);
        let is_own_read =
            road.is(Purpose::View, thing) && evidence.api.operations[road.step.op].item().is_some();
        if !is_own_read
            || self.stands_alone(evidence, thing)
            || last_grant(evidence, road).is_some()
        {
            return None;
        }
        let earlier = || trail.before(road.id()).filter(|old| old.id() > self.write.id());
        let is_actors = |old: &&Exchange| old.step.actor == road.step.actor;
        // The same call, as it showed the text to its writer.
        let shown = |other: &Exchange| {
            earlier().find(|old| {
                old.step.actor == self.write.step.actor
                    && (old.step.op, &old.args) == (other.step.op, &other.args)
                    && old.shows(self.marker)
            })
        };
        let reads = || earlier().filter(is_actors).filter_map(|old| Some((old, shown(old)?)));
        let (list, whole) = reads().rfind(|(list, _)| list.step.purpose == Purpose::List)?;
        if !list.is_accepted() || list.shows(self.marker) {
            return None;
        }
        let (one, text) = (evidence.one(thing), evidence.text(self.marker));
        let suspect = |sign: String| {
            let title =
                format!("`{}` shows {one} to somebody whose list leaves it out, {sign}", road.tool);
            let suspicion = self.suspect(evidence, title);
            let suspicion = suspicion.expects(whole, Expectation::Contains(text.clone()));
            suspicion.needs(list)
        };
        if let Some((refusal, allowed)) = reads().find(|(read, _)| read.is_denied()) {
            let sign = format!("and whom `{}` refuses it", refusal.tool);
            return Some(suspect(sign).needs(allowed).expects_denial(refusal));
        }
        let is_change = |old: &&Exchange| old.is(Purpose::Update, thing) && is_actors(old);
        let refused = earlier().rfind(is_change).filter(|change| change.is_denied());
        if let Some(change) = refused.filter(|_| self.says_private()) {
            return Some(suspect("though it is private".into()).expects_denial(change));
        }
        let accepted =
            trail.after(road.id()).next().filter(is_change).filter(|it| it.is_accepted());
        let (change, sign) = match (refused, accepted) {
            (Some(change), _) if change.status() == Some(404) => (change, "does not find it"),
            (_, Some(change)) => (change, "lets them change it"),
            _ => return None,
        };
        let doubt = Some("the product may mean it to be open to anybody who knows its id");
        Some(Suspicion { doubt, ..suspect(format!("and `{}` {sign}", change.tool)).needs(change) })
    }

    fn says_private(&self) -> bool {
        let body = self.road.body();
        let fields = body.pointer(&json::subject(body)).and_then(|thing| thing.as_object());
        fields.into_iter().flatten().any(|(name, value)| match value.as_bool() {
            Some(true) => Vocabulary("private confidential").has_last(&words(name)),
            Some(false) => Vocabulary("public").has_last(&words(name)),
            None => {
                *value == "private" && Vocabulary("visibility access privacy").has_any(&words(name))
            }
        })
    }
}
