//! From a job's patterns to the exact names that a run may use.

use std::collections::BTreeSet;
use std::sync::Arc;

use wildmatch::WildMatch;

use crate::capability::Signature;
use crate::{Actor, Integration, excerpt, suggest};

/// The name under which speaking is permitted and granted.
pub const SAY: &str = "conversation.say";
/// The name under which publishing is permitted and granted.
pub const PUBLISH: &str = "publish";

/// Names that mean something else to an agent, and so cannot be a product's tool.
const RESERVED: [&str; 7] = [SAY, PUBLISH, "finish", "finding", "artifact", "report", "note"];

/// Exactly what a run may do. It can be narrowed, and never widened.
#[derive(Debug, Clone, Default)]
pub(crate) struct Grant {
    names: BTreeSet<String>,
    tools: Arc<[Signature]>,
}

impl Grant {
    /// Expands `patterns` over what the product offers, and lists what is wrong with each, by its
    /// index. With `tools` unknown, only what is wrong whatever they are is listed.
    pub(crate) fn resolve(
        patterns: &[String],
        actors: &[(&str, &Actor)],
        integration: &Integration,
        tools: Option<&[Signature]>,
    ) -> (Self, Vec<(usize, String)>) {
        let own = [
            (SAY, integration.conversation(None).is_some(), "a conversation"),
            (PUBLISH, integration.publish().is_some(), "a place to publish"),
        ];
        let all_tools = tools.unwrap_or_default();
        let offered = own.iter().filter(|(_, present, _)| *present).map(|(name, ..)| *name);
        let offered: Vec<&str> = offered.chain(all_tools.iter().map(|t| t.name.as_str())).collect();
        let (mut names, mut problems) = (BTreeSet::new(), Vec::new());
        for (index, pattern) in patterns.iter().enumerate() {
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
                    None if tools.is_some() => {
                        refuse(format!("unknown tool `{shown}`; {}", suggest(pattern, &offered)));
                    }
                    None if pattern.contains('*') => {}
                    None => found.push(pattern),
                }
            }
            for name in found {
                if RESERVED.contains(&name) && all_tools.iter().any(|tool| tool.name == name) {
                    refuse(format!("the product's tool `{name}` has a name that Bridge reserves"));
                }
                for (actor, _) in actors.iter().filter(|(_, actor)| !actor.permits(name)) {
                    refuse(format!("`{name}` is not in the permit of the actor `{actor}`"));
                }
                names.insert(name.to_owned());
            }
        }
        let tools = all_tools.iter().filter(|tool| names.contains(&tool.name)).cloned().collect();
        (Self { names, tools }, problems)
    }

    /// Takes away the tools that the product no longer lists.
    pub(crate) fn narrowed(&self, listed: &[Signature]) -> Self {
        let tools: Arc<[Signature]> =
            listed.iter().filter(|tool| self.tool(&tool.name).is_some()).cloned().collect();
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

    pub(crate) fn tools(&self) -> &Arc<[Signature]> {
        &self.tools
    }
}
