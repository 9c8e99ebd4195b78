//! An integration with fault points.

// A default that is not forwarded would change what is wrapped.
#![deny(clippy::missing_trait_methods)]

use std::sync::Arc;

use async_trait::async_trait;
use bridge_core::capability::{
    Actors, Args, Artifact, CallReporting, Catalog, Channel, Conversation, Credentials, Health,
    Identity, Issued, Medium, Oracle, Publish, Reply, Retire, Signature, Site, Target, ToolResult,
    Tools, Visit,
};
use bridge_core::lease::{Lease, Revocation};
use bridge_core::voice::Audio;
use bridge_core::{Fault, Integration, Project, Value};

use super::{Faults, Faulty};
use crate::Call;

impl Faults {
    /// The same project, with its [integration](Self::integration) wrapped.
    pub fn project(&self, project: Project) -> Project {
        let integration = self.integration(project.integration());
        project.with_integration(integration)
    }

    /// The same integration, with a fault point before and after each call to a capability.
    pub fn integration(&self, sound: &Integration) -> Integration {
        let mut faulty = sound.clone().with_target(self.wrap(Arc::clone(sound.target())));
        if let Some(actors) = sound.actors() {
            faulty = faulty.with_actors(self.wrap(Arc::clone(actors)));
        }
        if let Some(retire) = sound.retire() {
            faulty = faulty.with_retire(self.wrap(Arc::clone(retire)));
        }
        if let Some(credentials) = sound.credentials() {
            faulty = faulty.with_credentials(self.wrap(Arc::clone(credentials)));
        }
        if let Some(tools) = sound.tools() {
            faulty = faulty.with_tools(self.wrap(Arc::clone(tools)));
        }
        if let Some(oracle) = sound.oracle() {
            faulty = faulty.with_oracle(self.wrap(Arc::clone(oracle)));
        }
        if let Some(publish) = sound.publish() {
            faulty = faulty.with_publish(self.wrap(Arc::clone(publish)));
        }
        let mut main = sound.conversation(None);
        for (name, about) in sound.specialists() {
            let Some(specialist) = sound.conversation(Some(name)) else { continue };
            // A specialist that only stands in for the main conversation must not become it.
            main.take_if(|main| Arc::ptr_eq(main, specialist));
            faulty = faulty.with_specialist(name, about, self.wrap(Arc::clone(specialist)));
        }
        match main {
            Some(main) => faulty.with_conversation(self.wrap(Arc::clone(main))),
            None => faulty,
        }
    }
}

#[async_trait]
impl Target for Faulty<Arc<dyn Target>> {
    async fn health(&self, site: &Site) -> Result<Health, Fault> {
        self.faults.around(Call::Health, self.inner.health(site)).await
    }

    fn check_address(&self, address: &str) -> Result<(), String> {
        self.inner.check_address(address)
    }
}

#[async_trait]
impl Actors for Faulty<Arc<dyn Actors>> {
    fn roles(&self) -> Vec<String> {
        self.inner.roles()
    }

    async fn find(&self, site: &Site, who: &Identity) -> Result<Option<Value>, Fault> {
        self.faults.around(Call::FindAccount, self.inner.find(site, who)).await
    }

    async fn create(&self, site: &Site, who: &Identity) -> Result<Value, Fault> {
        self.faults.around(Call::CreateAccount, self.inner.create(site, who)).await
    }

    async fn align(&self, site: &Site, who: &Identity) -> Result<(), Fault> {
        self.faults.around(Call::AlignAccount, self.inner.align(site, who)).await
    }
}

#[async_trait]
impl Retire for Faulty<Arc<dyn Retire>> {
    async fn retire(&self, site: &Site, who: &Identity) -> Result<(), Fault> {
        self.faults.around(Call::RetireAccount, self.inner.retire(site, who)).await
    }
}

#[async_trait]
impl Credentials for Faulty<Arc<dyn Credentials>> {
    fn revocation(&self) -> Revocation {
        self.inner.revocation()
    }

    fn recipe(&self) -> Option<String> {
        self.inner.recipe()
    }

    async fn issue(&self, site: &Site, lease: &Lease) -> Result<Issued, Fault> {
        self.faults.around(Call::Issue, self.inner.issue(site, lease)).await
    }

    async fn revoke(&self, site: &Site, lease: &Lease) -> Result<(), Fault> {
        let revoked = self.faults.around(Call::Revoke, self.inner.revoke(site, lease)).await;
        // Nobody can hear a crashed process, and an error would only keep it retrying.
        if self.faults.has_crashed() { Ok(()) } else { revoked }
    }
}

#[async_trait]
impl Tools for Faulty<Arc<dyn Tools>> {
    fn catalog(&self) -> Catalog {
        self.inner.catalog()
    }

    async fn list(&self, visit: &Visit) -> Result<Vec<Signature>, Fault> {
        self.faults.around(Call::ListTools, self.inner.list(visit)).await
    }

    async fn survey(&self, site: &Site, visit: &Visit) -> Result<Vec<Signature>, Fault> {
        self.faults.around(Call::ListTools, self.inner.survey(site, visit)).await
    }

    fn validate(&self, tool: &Signature, args: &Args) -> Result<(), String> {
        self.inner.validate(tool, args)
    }

    fn only_reads(&self, tool: &str) -> bool {
        self.inner.only_reads(tool)
    }

    async fn call(&self, visit: &Visit, tool: &str, args: &Args) -> Result<ToolResult, Fault> {
        self.faults.around(Call::Tool, self.inner.call(visit, tool, args)).await
    }
}

#[async_trait]
impl Conversation for Faulty<Arc<dyn Conversation>> {
    fn greets(&self) -> bool {
        self.inner.greets()
    }

    fn medium(&self) -> Medium {
        self.inner.medium()
    }

    fn stays_connected(&self) -> bool {
        self.inner.stays_connected()
    }

    fn call_reporting(&self) -> CallReporting {
        self.inner.call_reporting()
    }

    fn asks_approval(&self) -> bool {
        self.inner.asks_approval()
    }

    async fn open(&self, visit: &Visit) -> Result<Box<dyn Channel>, Fault> {
        let channel = self.faults.around(Call::Connect, self.inner.open(visit)).await?;
        Ok(Box::new(self.faults.wrap(channel)))
    }
}

#[async_trait]
impl Channel for Faulty<Box<dyn Channel>> {
    async fn send(&mut self, text: &str) -> Result<(), Fault> {
        self.faults.around(Call::Send, self.inner.send(text)).await
    }

    async fn speak(
        &mut self,
        text: &str,
        speech: &Audio,
        over: Option<&Audio>,
    ) -> Result<(), Fault> {
        self.faults.around(Call::Send, self.inner.speak(text, speech, over)).await
    }

    fn awaits_approval(&self) -> bool {
        self.inner.awaits_approval()
    }

    async fn approve(&mut self, approved: bool) -> Result<(), Fault> {
        self.faults.around(Call::Send, self.inner.approve(approved)).await
    }

    async fn receive(&mut self) -> Result<Option<Reply>, Fault> {
        self.faults.around(Call::Receive, self.inner.receive()).await
    }

    fn late(&mut self) -> Vec<Reply> {
        self.inner.late()
    }

    fn first_part(&self) -> Option<tokio::time::Instant> {
        self.inner.first_part()
    }

    fn awaited(&self) -> Option<String> {
        self.inner.awaited()
    }

    async fn close(&mut self) {
        let closing = async {
            self.inner.close().await;
            Ok::<_, Fault>(())
        };
        _ = self.faults.around(Call::HangUp, closing).await;
    }
}

#[async_trait]
impl Oracle for Faulty<Arc<dyn Oracle>> {
    fn questions(&self) -> Vec<Signature> {
        self.inner.questions()
    }

    async fn ask(
        &self,
        site: &Site,
        who: &Identity,
        question: &str,
        args: &Args,
    ) -> Result<Value, Fault> {
        self.faults.around(Call::Ask, self.inner.ask(site, who, question, args)).await
    }
}

#[async_trait]
impl Publish for Faulty<Arc<dyn Publish>> {
    async fn publish(&self, visit: &Visit, artifact: &Artifact) -> Result<String, Fault> {
        self.faults.around(Call::Publish, self.inner.publish(visit, artifact)).await
    }
}
