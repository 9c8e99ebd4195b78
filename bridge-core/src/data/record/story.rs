//! A record as a story: who, under which conditions, told what, did what, found what.

use std::fmt::{self, Display, Formatter};

use serde_json::Value;

use super::{Basis, Deed, Occurrence, Record, Step};
use crate::base::{counted, excerpt, printable};
use crate::data::{Args, Claim, Judged};

/// The story of the run, safe for a terminal. `{:#}` leaves out the briefing and cuts long results.
impl Display for Record {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let outcome = self.outcome.map_or("open", |outcome| outcome.name());
        writeln!(f, "{}  {}  {outcome}", self.handle, printable(&self.job))?;
        let brief = f.alternate();
        part(f, "Who", std::iter::once(self).chain(&self.parts).flat_map(Self::who_lines))?;
        part(f, "Conditions", self.condition_lines())?;
        part(f, "Errand", self.errand_lines())?;
        part(f, "Briefing", (!brief).then(|| self.briefing.clone()))?;
        let step = |(actor, step): (&str, &Step)| {
            let mut told = step.deed.to_string();
            // A finding gives its requests itself.
            if let Some(request) =
                step.request.as_ref().filter(|_| !brief && self.finding.is_none())
            {
                told = format!("{told}\n{}", request.curl(actor));
            }
            let actor = if self.parts.is_empty() { String::new() } else { format!("{actor}  ") };
            format!(
                "{:>3}  {actor}{}",
                step.turn,
                if brief { excerpt(&told) } else { told.replace('\n', "\n     ") }
            )
        };
        part(f, "Steps", self.steps_of_all().into_iter().map(step))?;
        part(f, "Outcome", self.outcome_lines())?;
        for finding in self.findings() {
            part(f, "Finding", finding_lines(finding))?;
        }
        Ok(())
    }
}

fn part(
    f: &mut Formatter<'_>,
    title: &str,
    items: impl IntoIterator<Item = String>,
) -> fmt::Result {
    let mut items = items.into_iter().filter(|item| !item.is_empty()).peekable();
    if items.peek().is_some() {
        writeln!(f, "\n{title}")?;
    }
    // Every line is indented, so that the product's text cannot pose as a heading.
    items.try_for_each(|item| printable(&item).lines().try_for_each(|line| writeln!(f, "  {line}")))
}

impl Record {
    fn who_lines(&self) -> Vec<String> {
        let who = &self.who;
        let mut first = who.actor.clone();
        if let Some(identity) = &who.identity {
            first.extend(identity.role.iter().map(|role| format!(", in the role {role}")));
            first.extend((!identity.id.is_null()).then(|| format!(", as {}", identity.login)));
        }
        first.extend((!who.agent.is_empty()).then(|| format!(", played by {}", who.agent)));
        let grant = if who.grant.is_empty() { "nothing".to_owned() } else { who.grant.join(", ") };
        let mut lines = vec![first, format!("granted: {grant}")];
        lines.extend(who.credential.iter().map(|reference| format!("credential: {reference}")));
        let brought = &who.brought.tools;
        lines.extend(
            (!brought.is_empty()).then(|| format!("the agent brought: {}", brought.join(", "))),
        );
        lines.extend(who.skills.iter().map(|skill| {
            let version = skill.version.as_deref().unwrap_or("unversioned");
            format!("skill: {} {version} ({:.12})", skill.name, skill.sha256)
        }));
        let habits = who.habits.as_object().filter(|habits| !habits.is_empty());
        lines.extend(habits.map(|habits| format!("habits: {}", arguments(habits))));
        lines
    }

    fn condition_lines(&self) -> Vec<String> {
        let conditions = &self.conditions;
        let mut lines = vec![
            format!("{} at {}, for {}", conditions.integration, conditions.address, self.project),
            format!("started {:.0}, with the seed {}", self.opened_at, self.seed),
        ];
        lines.extend(
            conditions.health.iter().map(|health| {
                format!("{}: {}", if health.up { "up" } else { "down" }, health.detail)
            }),
        );
        lines.extend(self.labels.iter().map(|(name, value)| format!("label: {name}={value}")));
        lines.extend(self.how.session.iter().map(|id| format!("the product's session: {id}")));
        lines.extend(self.how.agent_session.iter().map(|id| format!("the agent's session: {id}")));
        lines.extend(conditions.device_uri.iter().map(|uri| {
            format!("device: {uri} {}", conditions.device_query.as_deref().unwrap_or_default())
        }));
        lines
    }

    fn errand_lines(&self) -> Vec<String> {
        let errand = &self.errand;
        let mut lines = vec![errand.text.clone()];
        lines.extend(errand.row.iter().map(|row| format!("row: {}", arguments(row))));
        lines.extend(errand.after.map(|run| format!("after the run {run}")));
        lines.extend(self.part_of.map(|run| format!("a part of the run {run}")));
        lines.extend(errand.replay_of.map(|run| format!("a replay of the run {run}")));
        lines.extend(errand.given.iter().map(|given| format!("given, {}", judged(given))));
        lines.extend(
            errand.fair.map(|fair| if fair { "a fair test" } else { "not a fair test" }.to_owned()),
        );
        lines
    }

    fn outcome_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if let (Some(outcome), Some(reason)) = (self.outcome, &self.reason) {
            lines.push(format!("{outcome}: {reason}"));
        }
        lines.extend(self.basis.map(|basis| format!("on the basis of {basis}")));
        let ending = self.how.ending.iter().filter(|ending| self.reason.as_ref() != Some(ending));
        lines.extend(ending.map(|why| format!("after {}, {why}", counted(self.how.turns, "turn"))));
        lines.extend(self.checks.iter().map(judged));
        lines.extend(self.flags.iter().map(|flag| format!("doubt: {flag}")));
        lines.extend(self.evaluations.iter().map(|one| match one.score {
            Some(score) => format!("evaluation {}: {score:.2}, {}", one.name, one.reason),
            None => format!("evaluation {}: error, {}", one.name, one.reason),
        }));
        lines.extend(self.score.map(|score| format!("score: {score:.2}")));
        let (tokens, cost) = (self.usage.total_tokens(), self.usage.cost);
        let cost = cost.map(|cost| format!(", costing {cost:.4}")).unwrap_or_default();
        lines.extend((tokens > 0).then(|| format!("{}{cost}", counted(tokens, "token"))));
        lines.extend(self.how.screenshot.iter().map(|blob| format!("last screen: {}", blob.key)));
        lines.extend(self.how.recording.iter().map(|blob| format!("recording: {}", blob.key)));
        let of_parts = self.parts.iter().flat_map(|part| &part.leases);
        let of_parts = of_parts.filter(|lease| self.leases.iter().all(|own| own.key != lease.key));
        lines.extend(self.leases.iter().chain(of_parts).map(ToString::to_string));
        lines
    }
}

fn finding_lines(finding: &Occurrence) -> Vec<String> {
    let Occurrence { key, diagnosis, title, .. } = finding;
    let mut lines = vec![format!("finding {key}: {diagnosis}"), title.clone()];
    lines.extend(finding.expected.iter().map(|text| format!("expected: {text}")));
    lines.extend(finding.got.iter().map(|text| format!("got: {text}")));
    lines.extend(finding.witness.map(|run| format!("shown by the run {run}")));
    lines.extend(finding.curl.iter().cloned());
    lines
}

fn judged(check: &Judged) -> String {
    let verdict = match check.held {
        true => "held",
        false if check.is_inconclusive() => "inconclusive",
        false => "did not hold",
    };
    format!("{verdict}: {}", check.detail)
}

fn arguments(args: &Args) -> String {
    args.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(", ")
}

/// What was done, in a sentence. It may hold the product's text as it came.
impl Display for Deed {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Said { text, meant, to, astray, .. } => {
                let to = to.as_ref().map(|to| format!(" to {to}")).unwrap_or_default();
                write!(f, "said{to}{}: {text}", if *astray { ", by mistake" } else { "" })?;
                let meant = meant.as_ref().filter(|meant| !meant.is_empty());
                meant.into_iter().try_for_each(|meant| write!(f, "  (meant: {meant})"))
            }
            Self::Replied { reply, after_ms } => {
                write!(f, "the product replied in {after_ms} ms: {}", reply.text)?;
                match &reply.heard {
                    Some(heard) if *heard == reply.text => f.write_str("  (as we heard it)")?,
                    Some(heard) => write!(f, "  (we heard: {heard})")?,
                    None => {}
                }
                reply
                    .first_audio_ms
                    .iter()
                    .try_for_each(|ms| write!(f, "\nits voice began after {ms} ms"))?;
                reply
                    .stop_ms
                    .iter()
                    .try_for_each(|ms| write!(f, "\ntalked over, it went on for {ms} ms"))?;
                reply.calls.iter().try_for_each(|call| write!(f, "\n{call}"))?;
                reply.extras.iter().try_for_each(|extra| write!(f, "\nand showed {extra}"))
            }
            Self::Called { tool, args, meant } => {
                write!(f, "called {tool}({})", arguments(args))?;
                meant.iter().try_for_each(|meant| write!(f, "  (meant: {})", arguments(meant)))
            }
            Self::Returned { tool, result, after_ms } => {
                let status = result.status.map(|status| format!(" {status}")).unwrap_or_default();
                let verb = if result.ok { "returned" } else { "was turned down with" };
                write!(f, "{tool} {verb}{status} in {after_ms} ms: ")?;
                match &result.body {
                    Value::String(text) => f.write_str(text),
                    other => other.fmt(f),
                }
            }
            Self::Approved { approved: true } => f.write_str("approved it"),
            Self::Approved { approved: false } => f.write_str("denied it"),
            Self::RoleChanged { role } => write!(f, "was given the role {role}"),
            Self::Placed { worker } => write!(f, "taken by the worker {worker}"),
            Self::Leased { device } => write!(f, "got the device: {device}"),
            Self::Showed { view, .. } => {
                write!(f, "the screen showed {} {}", view.location, excerpt(&view.text))?;
                view.notices.iter().try_for_each(|notice| write!(f, "\n{notice}"))
            }
            Self::Filmed { problem: Some(problem), .. } => {
                write!(f, "the camera failed: {problem}")
            }
            Self::Filmed { .. } => f.write_str("the camera started"),
            Self::Submitted { artifact } => {
                write!(f, "handed in \"{}\": {}", artifact.title, artifact.body)
            }
            Self::Published { reference } => write!(f, "the product published it as {reference}"),
            Self::Refused { action, reason } => write!(f, "the gate refused {action}: {reason}"),
            Self::Finding { text } => write!(f, "complained: {text}"),
            Self::Report { text } => write!(f, "reported: {text}"),
            Self::Note { text } => write!(f, "noted: {text}"),
            Self::Thought { text } => write!(f, "thought: {text}"),
            Self::Finished { claim: Claim::Succeeded, reason } => {
                write!(f, "claimed success: {reason}")
            }
            Self::Finished { claim: Claim::Failed, reason } => {
                write!(f, "claimed failure: {reason}")
            }
            Self::Finished { claim: Claim::GaveUp, reason } => write!(f, "gave up: {reason}"),
            Self::Watchdog { quiet_ms } => {
                write!(f, "the product had been quiet for {quiet_ms} ms")
            }
            Self::Throttled { pause_ms } => {
                write!(f, "the product answered 429, so the call waited {pause_ms} ms")
            }
            Self::Broke { message, .. } => write!(f, "it broke off: {message}"),
        }
    }
}

impl Display for Basis {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Oracle => "the oracle",
            Self::FixedCheck => "a fixed check",
            Self::Judge => "a judge",
            Self::TesterClaim => "the tester's claim",
        })
    }
}
