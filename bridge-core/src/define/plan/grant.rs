//! From a job's patterns to the exact names that a run may use.

use std::collections::BTreeSet;
use std::sync::Arc;

use wildmatch::WildMatch;

use super::DevicePlan;
use crate::base::{PUBLISH, SAY, excerpt, suggest};
use crate::data::{Args, Extra, Signature, is_basic_command, is_command};
use crate::define::{Actor, Job};
use crate::ports::Integration;

/// Names that mean something else to an agent, and so cannot be a product's tool.
const RESERVED: [&str; 7] = [SAY, PUBLISH, "finish", "finding", "artifact", "report", "note"];

/// Exactly what a run may do. It can be narrowed, and never widened.
#[derive(Debug, Clone, Default)]
pub(crate) struct Grant {
    names: BTreeSet<String>,
    tools: Arc<[Signature]>,
}

impl Grant {
    /// Expands a job's patterns over what the product offers, and lists what is wrong with each, by its
    /// index. With `tools` unknown, only what is wrong whatever they are is listed.
    pub(crate) fn resolve(
        job: &Job,
        actors: &[(&str, &Actor)],
        (integration, device_plan): (&Integration, &DevicePlan),
        tools: Option<&[Signature]>,
    ) -> (Self, Vec<(usize, String)>) {
        let own = [
            (
                SAY,
                integration.conversation(None).is_some() || device_plan.conversation().is_some(),
                "a conversation",
            ),
            (PUBLISH, integration.publish().is_some(), "a place to publish"),
        ];
        let commands = device_plan.commands();
        let all_tools: Vec<&Signature> =
            tools.unwrap_or_default().iter().chain(&commands).collect();
        let offered = own.iter().filter(|(_, present, _)| *present).map(|(name, ..)| *name);
        let offered: Vec<&str> = offered.chain(all_tools.iter().map(|t| t.name.as_str())).collect();
        let (mut names, mut problems) = (BTreeSet::new(), Vec::new());
        for (index, pattern) in job.patterns().iter().enumerate() {
            let mut refuse = |problem: String| problems.push((index, problem));
            let (matcher, shown) = (WildMatch::new(pattern), excerpt(pattern));
            let mut found: Vec<&str> =
                offered.iter().copied().filter(|n| matcher.matches(n)).collect();
            if found.is_empty() {
                match own.iter().find(|(name, ..)| matcher.matches(name) && pattern != "*") {
                    Some((.., what)) => refuse(format!(
                        "`{shown}` needs {what}, which the integration `{}` does not have",
                        integration.name()
                    )),
                    None if is_command(pattern) && !device_plan.has_screen() => {
                        refuse(format!("`{shown}` needs a `device_uri` with a screen"));
                    }
                    None if job.grant_within_permit && pattern == "*" => {}
                    None if Extra::named(pattern).is_some() => {
                        refuse(format!("the job's device cannot do `{shown}`"));
                    }
                    None if tools.is_some() || is_command(pattern) => {
                        refuse(format!("unknown tool `{shown}`; {}", suggest(pattern, &offered)));
                    }
                    None if pattern.contains('*') => {}
                    None => found.push(pattern),
                }
            }
            if job.grant_within_permit && pattern.contains('*') {
                found.retain(|name| actors.iter().all(|(_, actor)| actor.permits(name)));
            }
            // A pattern that was written for the six commands must not outgrow a permit.
            let is_optional =
                |name: &str| name != pattern && is_command(name) && !is_basic_command(name);
            found.retain(|name| {
                !is_optional(name) || actors.iter().all(|(_, one)| one.permits(name))
            });
            for name in found {
                let is_reserved = RESERVED.contains(&name) || is_command(name);
                if is_reserved && tools.unwrap_or_default().iter().any(|tool| tool.name == name) {
                    refuse(format!("the product's tool `{name}` has a name that Bridge reserves"));
                }
                for (actor, _) in actors.iter().filter(|(_, actor)| !actor.permits(name)) {
                    refuse(format!("`{name}` is not in the permit of the actor `{actor}`"));
                }
                names.insert(name.to_owned());
            }
        }
        let tools =
            all_tools.into_iter().filter(|tool| names.contains(&tool.name)).cloned().collect();
        (Self { names, tools }, problems)
    }

    /// Takes away the tools that the product no longer lists.
    pub(crate) fn narrowed(&self, listed: &[Signature]) -> Self {
        let listed =
            listed.iter().filter(|tool| self.tool(&tool.name).is_some() && !is_command(&tool.name));
        let commands = self.tools.iter().filter(|tool| is_command(&tool.name));
        let tools: Arc<[Signature]> = listed.chain(commands).cloned().collect();
        let stays =
            |name: &&String| self.tool(name).is_none() || tools.iter().any(|t| t.name == **name);
        Self { names: self.names.iter().filter(stays).cloned().collect(), tools }
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &String> {
        self.names.iter()
    }

    pub(crate) fn tool(&self, name: &str) -> Option<&Signature> {
        self.tools.iter().find(|tool| tool.name == name)
    }

    /// The values that a call gives for its tool's password parameters.
    pub(crate) fn passwords<'a>(&self, tool: &str, args: &'a Args) -> Vec<&'a str> {
        self.tool(tool).map(|tool| tool.passwords(args)).unwrap_or_default()
    }

    pub(crate) fn tools(&self) -> &Arc<[Signature]> {
        &self.tools
    }
}
