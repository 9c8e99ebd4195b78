//! The suites for tools, conversations, the oracle and publishing.

use std::collections::HashSet;

use bridge_core::capability::{Args, Channel, Conversation, Identity, Signature, Visit};
use bridge_core::check::{Operand, Question, Subject};
use bridge_core::{Fault, Job, PUBLISH, SAY, Value, excerpt};

use super::report::{Part, ensure};
use super::suite::Trial;
use super::witness::made_up;

/// A generated manifest can have hundreds of tools.
const MOST_CALLED: usize = 10;
const MOST_PARTS: usize = 1000;

impl Trial<'_> {
    pub(super) async fn check_tools(&self, mut part: Part<'_>) {
        const LISTED: &str = "the tools are listed and well formed";
        let Some(tools) = self.project().integration().tools() else { return };
        let anyone = self.staff.first().cloned().unwrap_or_default();
        // A run's first listing is before any credential is issued too.
        let issues = self.project().integration().credentials().is_some();
        let standing = self.probe.static_credential(&anyone.name).filter(|_| !issues);
        let visit = self.probe.site().visit(anyone, standing);
        let listing = self.probe.ask(async {
            let listed = tools.survey(self.probe.site(), &visit).await?;
            well_formed(&listed, "tool").map(|()| listed)
        });
        let Some(listed) = part.note(LISTED, listing.await) else { return };

        let is_asked = |name: &str| self.suite.calls.iter().any(|(tool, _)| tool == name);
        let harmless = listed.iter().filter(|tool| {
            let permitted = self.staff.iter().any(|who| self.permits(who, &tool.name));
            permitted && tools.only_reads(&tool.name) && made_up(tool).is_empty()
        });
        let harmless = harmless.filter(|tool| !is_asked(&tool.name)).take(MOST_CALLED);
        let harmless: Vec<_> = harmless.map(|tool| (tool.name.clone(), Args::new())).collect();
        let mut called = HashSet::new();
        for (name, args) in self.suite.calls.iter().chain(&harmless) {
            let signature = listed.iter().find(|tool| tool.name == *name);
            called.extend(signature.map(|tool| &tool.name));
            let call = |visit| async move {
                let unknown = || Fault::ours(format!("there is no tool `{name}`"));
                tools.validate(signature.ok_or_else(unknown)?, args).map_err(Fault::ours)?;
                let result = tools.call(&visit, name, args).await?;
                let body = excerpt(&result.body.to_string());
                ensure(result.ok || !is_asked(name), format!("`{name}` is turned down: {body}"))
            };
            self.try_as_permitted(&mut part, &format!("`{name}` answers"), name, call).await;
        }
        if called.len() < listed.len() {
            let rule = format!("trying {} of {} tools", listed.len() - called.len(), listed.len());
            part.skip(&rule, "they may change the product, need arguments or are not permitted");
        }
    }

    pub(super) async fn check_conversations(&self, mut part: Part<'_>) {
        let integration = self.project().integration();
        let specialists = integration.specialists().map(|(name, _)| Some(name));
        for name in std::iter::once(None).chain(specialists) {
            let Some(conversation) = integration.conversation(name) else { return };
            let speaker = name.map_or_else(|| "the product".to_owned(), |name| format!("`{name}`"));
            let rule = format!("{speaker} answers two messages, and each turn ends");
            match &self.suite.message {
                Some(message) => {
                    let talk =
                        |visit| async move { converse(&**conversation, &visit, message, 2).await };
                    self.try_as_permitted(&mut part, &rule, SAY, talk).await;
                }
                None => part.skip(&rule, "a message may change the product"),
            }
        }
    }

    pub(super) async fn check_oracle(&self, mut part: Part<'_>) {
        let Some(oracle) = self.project().integration().oracle() else { return };
        let questions = oracle.questions();
        part.note("the questions are well formed", well_formed(&questions, "question"));
        for question in &questions {
            let rule = format!("`{}` is answered", question.name);
            match self.sample(question) {
                Some((who, args)) => {
                    let asking = oracle.ask(self.probe.site(), who, &question.name, &args);
                    part.note(&rule, self.probe.ask(asking).await);
                }
                None if self.staff.is_empty() => part.skip(&rule, "no actor has an account"),
                None => part.skip(&rule, "it needs arguments, and no job asks it beforehand"),
            }
        }
        for (name, _) in &self.suite.questions {
            if questions.iter().all(|question| question.name != *name) {
                let unknown = ensure(false, format!("there is no question `{name}`"));
                part.note(&format!("`{name}` is answered"), unknown);
            }
        }
    }

    /// Who asks a question, and with what: as the suite was told, as a job does, or with nothing.
    fn sample(&self, question: &Signature) -> Option<(&Identity, Args)> {
        let anyone = self.staff.first()?;
        let told = self.suite.questions.iter().find(|(name, _)| *name == question.name);
        let of_a_job = self.project().jobs().find_map(|job| {
            let who = self.staff.iter().find(|who| job.actors().contains(&who.name))?;
            let is_fixed = |args: &Args| !Value::from(args.clone()).to_string().contains("{{");
            let fits = |asked: &&Question| asked.oracle == question.name && is_fixed(&asked.args);
            Some((who, asked_beforehand(job).find(fits)?.args.clone()))
        });
        let bare = || made_up(question).is_empty().then(|| (anyone, Args::new()));
        told.map(|(_, args)| (anyone, args.clone())).or(of_a_job).or_else(bare)
    }

    pub(super) async fn check_publish(&self, mut part: Part<'_>) {
        const RULE: &str = "an artifact is published, and has a reference";
        let Some(publish) = self.project().integration().publish() else { return };
        let Some(artifact) = &self.suite.artifact else {
            return part.skip(RULE, "publishing changes the product");
        };
        let publishing = |visit| async move {
            let reference = publish.publish(&visit, artifact).await?;
            ensure(!reference.trim().is_empty(), "publishing gives no reference")
        };
        self.try_as_permitted(&mut part, RULE, PUBLISH, publishing).await;
    }
}

/// The questions that must have an answer before the episode. Others may have none until after.
fn asked_beforehand(job: &Job) -> impl Iterator<Item = &Question> {
    let (given, expect) = job.checks();
    let subjects = given.iter().filter_map(|check| match &check.subject {
        Subject::Oracle(question) => Some(question),
        _ => None,
    });
    let operands = given.iter().chain(expect).filter_map(|check| match &check.operand {
        Operand::Oracle(question) => Some(question),
        _ => None,
    });
    subjects.chain(operands)
}

fn well_formed(signatures: &[Signature], kind: &str) -> Result<(), Fault> {
    let mut names = HashSet::new();
    signatures.iter().try_for_each(|Signature { name, schema, typed, .. }| {
        let name_is = |wrong: &str| format!("the {kind} `{}` {wrong}", excerpt(name));
        ensure(!name.trim().is_empty(), format!("a {kind} has no name"))?;
        ensure(names.insert(name), name_is("is there twice"))?;
        ensure(schema["type"] == "object", name_is("has a schema that is not of an object"))?;
        let known = |param: &String| schema["properties"].get(param).is_some();
        ensure(typed.iter().all(known), name_is("lists a `typed` parameter that it does not take"))
    })
}

/// Holds a conversation as the driver does.
pub(super) async fn converse(
    conversation: &dyn Conversation,
    visit: &Visit,
    message: &str,
    turns: usize,
) -> Result<(), Fault> {
    let mut channel = conversation.open(visit).await?;
    if conversation.greets() {
        ensure(hear_turn(&mut *channel).await?, "the product is said to greet, and does not")?;
    }
    for turn in 1..=turns {
        channel.late();
        channel.send(message).await?;
        ensure(hear_turn(&mut *channel).await?, format!("message {turn} gets no reply"))?;
    }
    channel.close().await;
    Ok(())
}

/// Says whether the turn had anything in it.
async fn hear_turn(channel: &mut dyn Channel) -> Result<bool, Fault> {
    let mut heard = false;
    for _ in 0..MOST_PARTS {
        let Some(reply) = channel.receive().await? else { return Ok(heard) };
        heard |= !reply.is_empty();
    }
    Err(Fault::product(format!("a turn has not ended after {MOST_PARTS} messages")))
}
