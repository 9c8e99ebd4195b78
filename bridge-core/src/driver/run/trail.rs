//! The one way from a step to the record, the checks and a finding. It scrubs each step once.

use std::sync::Arc;

use serde_json::Value;

use super::report::ActorReport;
use super::stop::Stop;
use super::writer::Writer;
use crate::base::{Clock, StoreError};
use crate::data::{
    Closing, Deed, Entry, Evidence, Flag, HttpRequest, Judged, Opening, Sealed, Step, Summary,
    Usage,
};
use crate::driver::Services;
use crate::ports::Scope;

pub(super) struct Trail {
    scope: Scope,
    clock: Clock,
    writer: Writer,
    /// Entries wait here until something reads them, because a secret may be split over replies.
    unscrubbed: Vec<Entry>,
    observed: Observed,
    /// What the current step of a script has shown, if it has checks.
    of_step: Option<Observed>,
    report: ActorReport,
    turn: u32,
    latencies_ms: Vec<u64>,
    usage: Usage,
}

/// What the product showed, for checks.
#[derive(Default)]
pub(super) struct Observed {
    /// As it came. It decides whether a check holds, and is never quoted.
    received: Evidence,
    scrubbed: Evidence,
}

impl Observed {
    fn for_checks(checks: &[Sealed], has_given: bool) -> Self {
        let evidence = || Evidence::for_checks(checks).with_given(has_given);
        Self { received: evidence(), scrubbed: evidence() }
    }

    pub(super) fn judge(&self, sealed: &Sealed) -> Judged {
        sealed.judge(&self.received).worded_as(sealed.judge(&self.scrubbed))
    }

    /// Judges what the oracle answered, as it came and scrubbed.
    pub(super) fn judge_stored(&self, sealed: &Sealed, [found, scrubbed]: &[Value; 2]) -> Judged {
        let worded = sealed.judge_stored(scrubbed, &self.scrubbed);
        sealed.judge_stored(found, &self.received).worded_as(worded)
    }

    pub(super) fn evidence(&self) -> &Evidence {
        &self.scrubbed
    }
}

impl Trail {
    pub(super) fn new(services: Arc<Services>, scope: Scope, mut opening: Opening) -> Self {
        opening.scrub(&scope.scrubber());
        let (unscrubbed, observed, report, latencies_ms, usage) = Default::default();
        let (clock, writer) = (services.clock, Writer::new(services, scope.clone(), opening));
        Self {
            scope,
            clock,
            writer,
            unscrubbed,
            observed,
            of_step: None,
            report,
            turn: 0,
            latencies_ms,
            usage,
        }
    }

    /// Adds a step of this turn.
    pub(super) fn emit(&mut self, deed: Deed) {
        self.emit_answer(self.turn, deed, None);
    }

    /// Adds a step of any turn, with the request that led to it.
    pub(super) fn emit_answer(&mut self, turn: u32, deed: Deed, request: Option<HttpRequest>) {
        let step =
            Step { request: request.map(Box::new), ..Step::new(turn, self.clock.now(), deed) };
        if let Deed::Returned { result, .. } = &step.deed {
            self.scope.scrubber().add_tokens_in(&result.body);
        }
        for observed in std::iter::once(&mut self.observed).chain(&mut self.of_step) {
            observed.received.observe(&step);
        }
        self.push(Entry::Step(step));
    }

    pub(super) fn push(&mut self, entry: Entry) {
        self.unscrubbed.push(entry);
    }

    /// Scrubs what has been added, and passes it to all who read it.
    fn book(&mut self) {
        let scrubber = self.scope.scrubber();
        let replies = self.unscrubbed.iter_mut().filter_map(|entry| match entry {
            Entry::Step(Step { deed: Deed::Replied { reply, .. }, .. }) => Some(&mut reply.text),
            _ => None,
        });
        if let replies @ [_, _, ..] = &mut replies.collect::<Vec<_>>()[..] {
            scrubber.parts(replies);
        }
        for mut entry in self.unscrubbed.drain(..) {
            entry.scrub(&scrubber);
            if let Entry::Step(step) = &entry {
                for observed in std::iter::once(&mut self.observed).chain(&mut self.of_step) {
                    observed.scrubbed.observe(step);
                }
                self.report.observe(step);
            }
            self.writer.push(entry);
        }
    }

    /// Returns once everything added so far is recorded.
    pub(super) async fn flush(&mut self) -> Result<(), Stop> {
        self.book();
        self.writer.flush().await
    }

    /// As [`flush`](Self::flush), even in a run that is cancelled.
    pub(super) async fn flush_fully(&mut self) -> Result<(), Stop> {
        self.book();
        self.writer.flush_fully().await
    }

    /// Writes what is left, and the closing entry with the run's totals.
    pub(super) async fn close(&mut self, closing: Closing) -> Summary {
        self.book();
        let (turns, latencies_ms, usage) = (self.turn, self.latencies_ms.clone(), self.usage);
        let mut closing = Closing { turns, latencies_ms, usage, ..closing };
        closing.scrub(&self.scope.scrubber());
        self.writer.close(closing).await
    }

    pub(super) async fn open(&mut self) -> Result<(), StoreError> {
        self.writer.open().await
    }

    pub(super) fn writer(&self) -> &Writer {
        &self.writer
    }

    /// From now on, keeps what these checks will read.
    pub(super) fn observe_for(&mut self, checks: &[Sealed], has_given: bool) {
        self.observed = Observed::for_checks(checks, has_given);
    }

    /// From now on, also keeps what these checks on one step will read.
    pub(super) fn observe_step(&mut self, checks: &[Sealed]) {
        self.book();
        let Observed { received, scrubbed } = &mut self.observed;
        received.expect_answers(checks);
        scrubbed.expect_answers(checks);
        self.of_step = (!checks.is_empty()).then(|| Observed {
            received: received.for_step(checks),
            scrubbed: scrubbed.for_step(checks),
        });
    }

    pub(super) fn observed_in_step(&mut self) -> &Observed {
        self.book();
        self.of_step.get_or_insert_default()
    }

    /// What these deeds alone show, for one of several calls that an actor made at once.
    pub(super) fn observed_in(&self, check: &Sealed, deeds: [Deed; 2]) -> Observed {
        let mut observed = Observed::for_checks(std::slice::from_ref(check), false);
        for deed in deeds {
            let mut step = Step::new(self.turn, self.clock.now(), deed);
            observed.received.observe(&step);
            step.scrub(&self.scope.scrubber());
            observed.scrubbed.observe(&step);
        }
        observed
    }

    pub(super) fn observed(&mut self) -> &Observed {
        self.book();
        &self.observed
    }

    /// Whether a check depends on the product's words.
    pub(super) fn reads_replies(&self) -> bool {
        std::iter::once(&self.observed)
            .chain(&self.of_step)
            .any(|observed| observed.received.reads_replies())
    }

    /// Whether a check is about a 429, which must then not be waited out.
    pub(super) fn expects_rate_limit(&self) -> bool {
        self.observed.received.expects_rate_limit()
    }

    pub(super) fn report(&mut self) -> &ActorReport {
        self.book();
        &self.report
    }

    pub(super) fn doubt(&mut self, flag: Flag) {
        self.report.doubt(flag);
    }

    pub(super) fn turn(&self) -> u32 {
        self.turn
    }

    pub(super) fn start_turn(&mut self, usage: Usage) {
        self.turn += 1;
        self.usage += usage;
    }

    /// Notes the time to a tool's result.
    pub(super) fn timed_call(&mut self, ms: u64) {
        self.latencies_ms.push(ms);
    }

    /// Notes the time to the first part of a reply, which no step holds.
    pub(super) fn timed_reply(&mut self, ms: u64) {
        self.latencies_ms.push(ms);
        for observed in std::iter::once(&mut self.observed).chain(&mut self.of_step) {
            observed.received.answered(ms);
            observed.scrubbed.answered(ms);
        }
    }
}
