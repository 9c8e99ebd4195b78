//! The project and the job that a tester's key and a device URI stand for.

use bridge_core::file::Section;
use bridge_core::{
    Actor, Decider, Job, Limits, Plan, Project, Refusal, Refusals, Registry, SAY, SecretRef,
};
use bridge_integrations::client::{Url, check_address};
use bridge_integrations::engine::Tester;

pub(crate) const ENGINE_TOKEN: &str = "BRIDGE_ENGINE_TOKEN";
const ACTOR: &str = "tester";

/// A project with every device at its default settings, and nothing else.
pub(crate) fn project(registry: &Registry) -> Result<Project, Refusals> {
    Project::read(
        &Section::parse("the ad-hoc project", "name = 'ad-hoc'\nintegration = 'device'")?,
        registry,
    )
}

pub(crate) struct Errand {
    pub(crate) key: String,
    pub(crate) device_uri: String,
    pub(crate) engine: Option<String>,
    pub(crate) permit: Vec<String>,
    pub(crate) voice: bool,
    pub(crate) relay: bool,
    pub(crate) device_count: usize,
    pub(crate) device_queries: Vec<String>,
    pub(crate) limits: Limits,
}

impl Errand {
    pub(crate) fn plan(self, project: &Project) -> Result<Plan, Refusals> {
        let of_device = self
            .device_uri
            .find("http")
            .and_then(|start| Url::parse(&self.device_uri[start..]).ok());
        let engine = self.engine.or(of_device.map(|url| url.origin().ascii_serialization()));
        let engine = engine.ok_or_else(|| {
            Refusal::new("the device URI has no host; name the engine with --engine")
        })?;
        check_address(&engine)
            .map_err(|why| Refusal::new(format!("the engine's address cannot be used: {why}")))?;
        let token = Some(SecretRef::env(ENGINE_TOKEN)).filter(|token| token.get().is_ok());
        let tester = token
            .into_iter()
            .fold(Tester::new(&engine, &self.key).with_voice(self.voice), Tester::with_token);

        let job =
            Job::new(ACTOR, "Test the application, as your own instructions say.").named(self.key);
        // Of what is permitted, `*` grants what this device has.
        let job = job.grant(["*"]).agent(tester).verdict(Decider::Tester).limits(self.limits);
        let job = job
            .device(self.device_uri)
            .device_count(self.device_count)
            .device_queries(self.device_queries);
        let job = if self.voice { job.voice() } else { job };
        let actor = Actor::new().permit([SAY, "device.*"]).permit(self.permit);
        project.clone().with_actor(ACTOR, actor).define(if self.relay { job.relay() } else { job })
    }
}
