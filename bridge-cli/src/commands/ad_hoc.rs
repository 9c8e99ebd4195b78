//! One run without a project: a tester on an engine, against a device. And `engine`, which serves one.

use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use bridge_core::file::duration;
use bridge_core::os::Signals;
use bridge_core::{Batch, Limits, SecretRef};
use bridge_integrations::engine::Reference;

use crate::ad_hoc::{self, ENGINE_TOKEN};
use crate::context::Context;
use crate::failure::{Exit, Failure};
use crate::output::{cell, print, tell};
use crate::progress::Progress;

#[derive(clap::Args)]
#[command(next_help_heading = "One run without a project")]
pub(crate) struct AdHoc {
    /// The tester on the engine, such as agent:tester
    #[arg(long, requires = "device_uri")]
    key: Option<String>,
    /// What it tests, such as http://HOST?key=agent:support
    #[arg(long, value_name = "URI", requires = "key")]
    device_uri: Option<String>,
    /// The engine's address [default: the device URI's host]
    #[arg(long, value_name = "URL")]
    engine: Option<String>,
    /// Permit what the tester brings of its own; may be repeated
    #[arg(long, value_name = "NAME", requires = "key")]
    permit: Vec<String>,
    /// Hold the conversation aloud
    #[arg(long, requires = "key")]
    voice: bool,
    /// Hold it through the relay
    #[arg(long, requires = "key")]
    relay: bool,
    /// Run on so many devices for each query
    #[arg(long, value_name = "N", requires = "key")]
    device_count: Option<NonZeroUsize>,
    /// Run on a device that fits this; may be repeated
    #[arg(long = "device-query", value_name = "QUERY", requires = "key")]
    device_queries: Vec<String>,
    /// Have at most so many runs going at once
    #[arg(long, value_name = "N", requires = "key")]
    parallelism: Option<NonZeroUsize>,
    /// The most turns [default: 50]
    #[arg(long, value_name = "N", requires = "key")]
    turns: Option<u32>,
    /// The time for the whole run [default: 600s]
    #[arg(long, value_name = "DURATION", requires = "key", value_parser = duration::parse)]
    timeout: Option<Duration>,
}

impl AdHoc {
    pub(crate) fn is_given(&self) -> bool {
        self.key.is_some()
    }

    pub(crate) async fn run(self, context: &Context) -> Exit {
        let limits = self.turns.into_iter().fold(Limits::default(), Limits::turns);
        let errand = ad_hoc::Errand {
            key: self.key.unwrap_or_default(),
            device_uri: self.device_uri.unwrap_or_default(),
            engine: self.engine.or_else(|| context.settings.engine_url.clone()),
            permit: self.permit,
            voice: self.voice,
            relay: self.relay,
            device_count: self.device_count.map_or(1, NonZeroUsize::get),
            device_queries: self.device_queries,
            limits: self.timeout.into_iter().fold(limits, Limits::timeout),
        };
        let project = context.equip(ad_hoc::project(&context.registry)?);
        let batch = Batch::new([errand.plan(&project)?])
            .parallelism(self.parallelism.map_or(1, NonZeroUsize::get));
        let bridge = context.bridge_or_memory().await?;
        super::run::sweep_first(&bridge, &project).await;
        let mut queue = bridge.queue(batch).await;
        let mut progress = Progress::new(Some(queue.total()), context.json);
        while let Some(run) = queue.next().await {
            progress.show(run.as_ref());
            let verdict = run.ok().and_then(|run| run.verdict).filter(|_| !context.json);
            verdict.into_iter().for_each(|verdict| print(format_args!("Verdict: {verdict:?}")));
        }
        Ok(progress.finish(bridge.is_interrupted(), None))
    }
}

#[derive(clap::Args)]
pub(crate) struct Engine {
    /// Where to listen. Beyond this machine, set BRIDGE_ENGINE_TOKEN
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:9014")]
    listen: SocketAddr,
}

impl Engine {
    pub(crate) async fn run(self, context: &Context) -> Exit {
        let (plans, mut engine) = (context.project()?.plans(None::<&str>)?, Reference::new());
        for plan in &plans {
            let key = format!("agent:{}", plan.job().name());
            engine = engine.with_agent(&key, Arc::clone(plan.agent()), plan.job().errand());
            tell(cell(&key));
        }
        match SecretRef::env(ENGINE_TOKEN).get() {
            Ok(token) => engine = engine.with_token(token.clone()),
            Err(_) if self.listen.ip().is_loopback() => {}
            Err(fault) => {
                return Err(Failure::refused(format!(
                    "others could use these agents, and {fault}"
                )));
            }
        }
        let (listener, address) = crate::context::listen(self.listen).await?;
        let mut signals = Signals::listen().map_err(Failure::refused)?;
        print(format_args!("The engine is at http://{address}"));
        tokio::select! {
            never = engine.serve(listener) => match never {},
            _ = signals.next() => Ok(0),
        }
    }
}
