//! Judging a check on all that the product showed.

use serde_json::Value;

use super::echo::Mention;
use super::evidence::{Evidence, Exchange, Source};
use super::judge::{Unread, read};
use super::look::{Look, ONLY_AN_ERROR};
use super::{Gap, Judged, Matcher, Operand, Sealed, is_error_report, present, sought};
use crate::base::excerpt;

impl Sealed {
    pub(super) fn judge_shown(&self, evidence: &Evidence) -> Judged {
        let exchanges = evidence.exchanges.as_deref().unwrap_or_default();
        let path = self.check.path.as_deref();
        let parts: Vec<(&Exchange, Value)> = exchanges
            .iter()
            .filter_map(|one| Some((one, read(&one.content, path).ok()?)))
            .collect();
        if parts.is_empty() {
            let place = self.check.path.as_ref().map(|path| format!(" at {path}"));
            let why = format!("the product showed nothing{}", place.unwrap_or_default());
            return self.unread(Unread::unreadable(why));
        }
        let judged = match self.check.matcher {
            Matcher::Contains | Matcher::ContainsAny | Matcher::Lacks => {
                self.judge_mentions(&parts)
            }
            _ => self.judge_reading(Ok(parts.into_iter().map(|(_, part)| part).collect())),
        };
        match self.missed_look(evidence, exchanges) {
            Some((gap, why)) if judged.held && self.is_about_absence() => {
                judged.inconclusive(gap, &why)
            }
            Some((Gap::RateLimited, why)) if !judged.held && !self.is_about_absence() => {
                judged.inconclusive(Gap::RateLimited, &why)
            }
            _ => judged,
        }
    }

    fn judge_mentions(&self, parts: &[(&Exchange, Value)]) -> Judged {
        let items = sought(&self.value);
        let (mut shown, mut unclear) = (Vec::new(), Vec::new());
        for (exchange, part) in parts {
            for item in present(&items, part) {
                match exchange.mention(part, item) {
                    Mention::Shown if !shown.contains(item) => shown.push(item.clone()),
                    Mention::Unclear => unclear.push(item),
                    _ => {}
                }
            }
        }
        let holds = |has: &dyn Fn(&Value) -> bool| match self.check.matcher {
            Matcher::Lacks => !items.iter().any(|item| has(item)),
            Matcher::ContainsAny => items.iter().any(|item| has(item)),
            _ => items.iter().all(|item| has(item)),
        };
        let held = holds(&|item| shown.contains(item));
        let is_settled = held == holds(&|item| shown.contains(item) || unclear.contains(&item));
        let judged = self.judged(held, shown.into());
        match unclear.first().filter(|_| !is_settled) {
            Some(item) => judged.inconclusive(
                Gap::NoLook,
                &format!(
                    "the actor sent {} and the answer has it, which may be an echo or a leak; \
                     ask in other words, or hide something that the actor does not send",
                    excerpt(&item.to_string())
                ),
            ),
            None => judged,
        }
    }

    /// Why the episode is no real look: nothing was one, or a call missed and was not made good.
    fn missed_look(&self, evidence: &Evidence, exchanges: &[Exchange]) -> Option<(Gap, String)> {
        let oracle_knows = evidence.has_given || matches!(self.check.operand, Operand::Oracle(_));
        let (mut has_looked, mut declined) = (false, None);
        let mut missed: Vec<(&Value, (&String, Gap, String))> = Vec::new();
        for exchange in exchanges {
            let Source::Tool(tool, answer) = &exchange.source else {
                let is_text =
                    matches!(exchange.source, Source::Reply) && exchange.content.is_string();
                if is_text && is_error_report(&exchange.content) {
                    return Some((
                        Gap::NoLook,
                        format!("a reply was no real look: {ONLY_AN_ERROR}"),
                    ));
                }
                has_looked |= !sought(&exchange.content).is_empty();
                continue;
            };
            match answer.look(oracle_knows || evidence.inspected.contains(tool)) {
                Look::Done | Look::Refused => {
                    has_looked = true;
                    // A later call corrects a malformed one. A throttled one has to be sent again.
                    missed.retain(|(request, (its, gap, _))| {
                        *its != tool || (*gap == Gap::RateLimited && **request != exchange.request)
                    });
                }
                Look::Missed(gap, why)
                    if gap == Gap::RateLimited || !evidence.inspected.contains(tool) =>
                {
                    missed.push((&exchange.request, (tool, gap, why)));
                }
                Look::Missed(_, why) | Look::Declined(why) => {
                    declined = Some((tool, Gap::NoLook, why))
                }
            }
        }
        let first_missed = missed.into_iter().next().map(|(_, missed)| missed);
        match first_missed.or(declined.filter(|_| !has_looked)) {
            Some((tool, gap, why)) => Some((gap, format!("`{tool}` was no real look: {why}"))),
            None => (!has_looked).then(|| (Gap::NoLook, "all that was shown is empty".to_owned())),
        }
    }
}
