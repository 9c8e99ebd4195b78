//! Choosing and running the suites that an integration's capabilities call for.

use bridge_core::capability::{Args, Artifact, Identity, Visit};
use bridge_core::lease::Return;
use bridge_core::{Bridge, Fault, Probe, Project, Secret, Value};

use super::report::{Part, Report, ensure};

/// The suites for a project's integration, and what they may do in its product.
///
/// By itself it makes the actors' accounts, issues and revokes credentials, asks the oracle, and
/// calls tools that [only read](bridge_core::capability::Tools::only_reads). Whatever else it does
/// must be asked for. It acts only as an actor whose permit allows the action.
///
/// ```
/// use bridge_core::{Bridge, json};
/// use bridge_testkit::conformance::Suite;
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() {
/// # let project = bridge_testkit::fake::Product::new().project();
/// let suite = Suite::new(&Bridge::in_memory(), &project)
///     .call("search", json!({ "q": "terms" }))
///     .say("hello")
///     .publish("A test", "From the conformance suite.")
///     .retire();
/// suite.run().await.assert_conforms();
/// # }
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Suite {
    pub(super) bridge: Bridge,
    pub(super) project: Project,
    pub(super) calls: Vec<(String, Args)>,
    pub(super) questions: Vec<(String, Args)>,
    pub(super) message: Option<String>,
    pub(super) artifact: Option<Artifact>,
    pub(super) retires: bool,
}

impl Suite {
    /// What it leases is in this bridge's ledger, so a sweep covers a suite that is killed.
    pub fn new(bridge: &Bridge, project: &Project) -> Self {
        Self {
            bridge: bridge.clone(),
            project: project.clone(),
            calls: Vec::new(),
            questions: Vec::new(),
            message: None,
            artifact: None,
            retires: false,
        }
    }

    /// Lets it call this tool, several times. The product must accept the call.
    pub fn call(mut self, tool: impl Into<String>, args: Value) -> Self {
        self.calls.push((tool.into(), args.as_object().cloned().unwrap_or_default()));
        self
    }

    /// Gives it arguments for a question that the project's jobs do not ask.
    pub fn ask(mut self, question: impl Into<String>, args: Value) -> Self {
        self.questions.push((question.into(), args.as_object().cloned().unwrap_or_default()));
        self
    }

    /// Lets it say this, several times, in every conversation.
    pub fn say(self, message: impl Into<String>) -> Self {
        Self { message: Some(message.into()), ..self }
    }

    /// Lets it publish this, once.
    pub fn publish(self, title: impl Into<String>, body: impl Into<String>) -> Self {
        Self { artifact: Some(Artifact::new(title, body)), ..self }
    }

    /// Lets it make one more account and retire it.
    pub fn retire(self) -> Self {
        Self { retires: true, ..self }
    }

    /// Runs it. A fault, a panic or a minute's silence in the integration breaks a rule.
    pub async fn run(&self) -> Report {
        let (mut report, probe) = (Report::default(), self.bridge.probe(&self.project));
        if self.check_target(&probe, report.part("target")).await {
            let staff = self.check_actors(&probe, report.part("actors")).await;
            let trial = Trial { suite: self, probe: &probe, staff };
            trial.check_credentials(report.part("credentials")).await;
            trial.check_tools(report.part("tools")).await;
            trial.check_conversations(report.part("conversation")).await;
            trial.check_oracle(report.part("oracle")).await;
            trial.check_publish(report.part("publish")).await;
        } else {
            for name in self.project.integration().capabilities().into_iter().skip(1) {
                report.part(name).skip("every rule", "the product was not reached");
            }
        }
        let returns = probe.finish().await;
        if !returns.is_empty() {
            report.part("leases").note("all that was leased goes back", none_held(&returns));
        }
        report
    }
}

/// A suite at work on a product that is up.
pub(super) struct Trial<'a> {
    pub(super) suite: &'a Suite,
    pub(super) probe: &'a Probe,
    /// The actors that the product knows.
    pub(super) staff: Vec<Identity>,
}

impl Trial<'_> {
    pub(super) fn project(&self) -> &Project {
        &self.suite.project
    }

    pub(super) fn permits(&self, who: &Identity, name: &str) -> bool {
        self.project().actor(&who.name).is_some_and(|actor| actor.permits(name))
    }

    /// The credential that a run of this actor would have.
    pub(super) async fn credential(&self, who: &Identity) -> Result<Option<Secret>, Fault> {
        Ok(match self.probe.issue(who).await? {
            Some(lease) => lease.secret,
            None => self.probe.static_credential(&who.name),
        })
    }

    /// Does something in a scope of its own, so that no login or connection of another is reused.
    pub(super) async fn visit<T, F: Future<Output = Result<T, Fault>>>(
        &self,
        who: &Identity,
        credential: Option<&Secret>,
        work: impl FnOnce(Visit) -> F,
    ) -> Result<T, Fault> {
        let probe = self.suite.bridge.probe(self.project());
        credential.iter().for_each(|secret| probe.site().scope().conceal(secret));
        let visit = probe.site().visit(who.clone(), credential.cloned());
        let done = probe.ask(work(visit)).await;
        let returned = none_held(&probe.finish().await);
        done.and_then(|value| returned.map(|()| value))
    }

    /// Tries a rule as the first actor who is permitted `needs`.
    pub(super) async fn try_as_permitted<F: Future<Output = Result<(), Fault>>>(
        &self,
        part: &mut Part<'_>,
        rule: &str,
        needs: &str,
        work: impl FnOnce(Visit) -> F,
    ) {
        let Some(who) = self.staff.iter().find(|who| self.permits(who, needs)) else {
            return part.skip(rule, format!("no actor with an account is permitted `{needs}`"));
        };
        let tried = match self.credential(who).await {
            Ok(credential) => self.visit(who, credential.as_ref(), work).await,
            Err(fault) => Err(fault.context("no credential was issued")),
        };
        part.note(rule, tried);
    }
}

fn none_held(returns: &[Return]) -> Result<(), Fault> {
    let held: Vec<_> = returns.iter().filter(|one| one.is_held()).map(Return::to_string).collect();
    ensure(held.is_empty(), held.join("; "))
}
