//! A conversation protocol of a host's own, which a manifest and a `chat` project then name.
#![cfg(test)]

use bridge_core::capability::{Channel, Conversation, Reply, Visit};
use bridge_core::file::Section;
use bridge_core::{Bridge, Fault, Outcome, Project, Registry, async_trait};
use bridge_integrations::client::Call;
use bridge_integrations::protocol::Protocols;
use bridge_integrations::request::Endpoint;
use bridge_testkit::demo::Helpdesk;

/// Each message is a `GET` with the text as `q`, and the answer's body is the reply.
struct Query {
    endpoint: Endpoint,
    path: String,
}

struct Open {
    call: Call,
    reply: Option<Reply>,
}

#[async_trait]
impl Conversation for Query {
    async fn open(&self, visit: &Visit) -> Result<Box<dyn Channel>, Fault> {
        let headers = self.endpoint.headers().fill(&self.endpoint.values(visit));
        let call = self.endpoint.client().get(visit.address()).path(&self.path);
        Ok(Box::new(Open { call: call.visit(visit).headers(headers), reply: None }))
    }
}

#[async_trait]
impl Channel for Open {
    async fn send(&mut self, text: &str) -> Result<(), Fault> {
        let answer = self.call.clone().query("q", text).fetch().await?.success()?;
        self.reply = Some(Reply::text(answer.text()));
        Ok(())
    }

    async fn receive(&mut self) -> Result<Option<Reply>, Fault> {
        Ok(self.reply.take())
    }
}

fn registry() -> Registry {
    let protocols = Protocols::default().with("query", |table, endpoint| {
        Ok(Query { endpoint: endpoint.clone(), path: table.at("path").read()? })
    });
    bridge_integrations::registry_with(&protocols)
}

#[tokio::test]
async fn a_manifest_and_a_chat_project_name_the_protocol() -> bridge_testkit::Result {
    let (helpdesk, folder) = (Helpdesk::builder().start()?, tempfile::tempdir()?);
    let conversation = "conversation = { protocol = 'query', path = '/health' }";
    let head = "name = 'own'\nversion = '1.0.0'\ntarget.health = { get = '/health' }";
    std::fs::write(folder.path().join("own.toml"), format!("{head}\n{conversation}"))?;
    for integration in ["'own.toml'".to_owned(), format!("'chat'\n{conversation}")] {
        let text = format!(
            "name = 'p'\naddress = '{}'\nintegration = {integration}
             actors.ann.permit = ['conversation.say']
             [jobs.j]\nactor = 'ann'\nerrand = 'Ask.'\ngrant = ['conversation.say']
             script = [{{ say = 'Are you well?' }}]
             expect = [{{ reply = 'last', contains = 'ok' }}]",
            helpdesk.address()
        );
        let file = Section::parse(folder.path().join("bridge.toml"), text)?;
        assert!(Project::read(&file, &bridge_integrations::registry()).is_err());
        let plan = Project::read(&file, &registry())?.plan("j")?;
        assert_eq!(Bridge::in_memory().run(&plan).await?.outcome, Some(Outcome::Passed));
    }
    Ok(())
}
