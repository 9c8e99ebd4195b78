//! The conversation protocols, through the `chat` integration and the driver.

mod a2a;
mod assistants;
mod blame;
mod chat;
mod http;
mod live_protocols;
mod presets;
mod realtime;
mod sockets;
mod stage;

use bridge_core::file::Section;
use bridge_core::record::Deed;
use bridge_core::{Bridge, Outcome, Project, Record, Refusals, Value, json};

const TOKEN: &str = "open-sesame";
const APPROVE: &str = "{ approve = true }";
const DENY: &str = "{ approve = false }";

/// A project in which an actor with a credential says these things. `tables` goes on from
/// `[conversation]`, and `job` adds keys to the job. What stands in braces is a whole step.
fn project(address: &str, tables: &str, job: &str, said: &[&str]) -> Result<Project, Refusals> {
    let folder = tempfile::tempdir().expect("a folder");
    std::fs::write(folder.path().join("token"), TOKEN).expect("the token's file");
    let step = |text: &&str| match text.starts_with("{ ") {
        true => (*text).to_owned(),
        false => format!("{{ say = {} }}", json!(text)),
    };
    let script: Vec<_> = said.iter().map(step).collect();
    let script = script.join(", ");
    let text = format!(
        "name = 'test'\nintegration = 'chat'\naddress = '{address}'\n\
         [actors.ann]\npermit = ['conversation.say']\ncredential = {{ file = 'token' }}\n\
         [jobs.talk]\nactor = 'ann'\nerrand = 'Talk.'\ngrant = ['conversation.say']\n\
         script = [{script}]\n{job}\n\
         [conversation]\n{tables}"
    );
    let file = Section::parse(folder.path().join("bridge.toml"), text)?;
    Project::read(&file, &bridge_integrations::registry())
}

fn refusals(tables: &str) -> String {
    project("http://127.0.0.1", tables, "", &["hi"]).expect_err("a refusal").to_string()
}

async fn talk(address: &str, tables: &str, said: &[&str]) -> Talk {
    talk_with(address, tables, "limits = { silence = '30s' }", said).await
}

/// For a product that is expected to leave the run waiting.
async fn talk_impatiently(address: &str, tables: &str, said: &[&str]) -> Talk {
    talk_with(address, tables, "limits = { silence = '3s' }", said).await
}

async fn talk_with(address: &str, tables: &str, job: &str, said: &[&str]) -> Talk {
    let plan = project(address, tables, job, said).and_then(|project| project.plan("talk"));
    let bridge = Bridge::in_memory();
    let run = bridge.run(&plan.expect("a plan")).await.expect("a run");
    Talk(bridge.record(run.handle).await.expect("its record"))
}

struct Talk(Record);

impl Talk {
    /// Asserts that it went well, with these messages from the product under these turns.
    #[track_caller]
    fn heard(&self, expected: &[(u32, &str)]) -> &Self {
        assert_eq!(self.0.outcome, Some(Outcome::Completed), "{}", self.0);
        assert_eq!(self.replies(), expected, "{}", self.0);
        self
    }

    /// Asserts the outcome, and that the reason has each of these parts.
    #[track_caller]
    fn ended(&self, outcome: Outcome, parts: &[&str]) -> &Self {
        let reason = self.0.reason.as_deref().unwrap_or_default();
        assert_eq!(self.0.outcome, Some(outcome), "{reason}");
        assert!(parts.iter().all(|part| reason.contains(part)), "{parts:?} in: {reason}");
        self
    }

    fn replies(&self) -> Vec<(u32, &str)> {
        let replies = self.0.how.steps.iter().filter_map(|step| match &step.deed {
            Deed::Replied { reply, .. } => Some((step.turn, reply.text.as_str())),
            _ => None,
        });
        replies.collect()
    }

    fn extras(&self) -> Value {
        let extras = self.0.how.steps.iter().flat_map(|step| match &step.deed {
            Deed::Replied { reply, .. } => reply.extras.clone(),
            _ => Vec::new(),
        });
        extras.collect()
    }

    /// Each of the product's own calls, after its turn.
    fn calls(&self) -> Vec<String> {
        let calls = self.0.how.steps.iter().flat_map(|step| match &step.deed {
            Deed::Replied { reply, .. } => {
                reply.calls.iter().map(|call| format!("{} {call}", step.turn)).collect()
            }
            _ => Vec::new(),
        });
        calls.collect()
    }

    fn session(&self) -> &str {
        self.0.how.session.as_deref().expect("a session id")
    }
}
