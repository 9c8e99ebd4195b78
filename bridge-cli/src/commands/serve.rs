//! `serve`, and the chores of a deployment: `reindex` and `import`.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use bridge_core::os::Signals;
use bridge_integrations::client::Transport;
use bridge_integrations::index::Index;
use bridge_integrations::process::room_for_runs;

use crate::ad_hoc;
use crate::context::{Context, listen};
use crate::failure::{ERRORED, Exit, Failure, INTERRUPTED, LEASE_HELD};
use crate::log;
use crate::output::{print_json, tell};
use crate::service::{Builder, Service, connections};
use crate::settings::Settings;

const PORT: u16 = 9013;
const MOST_CONNECTIONS: usize = 1024;

#[derive(Default, clap::Args)]
pub(crate) struct Serve {
    /// Where to listen [default: 127.0.0.1:9013]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
}

impl Serve {
    pub(crate) async fn run(self, context: &Context) -> Exit {
        let (settings, projects) = (&context.settings, context.projects()?);
        let mut signals = Signals::listen().map_err(Failure::refused)?;
        let bridge = context.open_bridge().await?;
        let mut builder = Service::builder(bridge.clone())
            .token(settings.secret_token.clone())
            .warnings(|message| log::warn(message));
        builder = projects
            .into_iter()
            .fold(builder, Builder::project)
            .device_uris(settings.device_uris.clone());
        if let Some(url) = &settings.engine_url {
            builder = builder.engine(url, context.equip(ad_hoc::project(&context.registry)?));
        }
        builder = context.fleet().await?.into_iter().fold(builder, Builder::fleet);
        builder = index(settings)?.into_iter().fold(builder, Builder::index);
        builder = settings.queue.into_iter().fold(builder, Builder::queue);
        builder = settings.roster.into_iter().fold(builder, Builder::roster);
        builder = settings.sweep_every.into_iter().fold(builder, Builder::sweep_every);
        builder = settings.drain.into_iter().fold(builder, Builder::drain);
        // Clients get up to a quarter of the files. A run takes two.
        let room = room_for_runs();
        let clients = (room / 2).min(MOST_CONNECTIONS);
        let service = builder
            .parallelism(settings.parallelism.unwrap_or(128).min(room - clients / 2))
            .build();

        let (listener, address) =
            listen(self.listen.or(settings.listen).unwrap_or((Ipv4Addr::LOCALHOST, PORT).into()))
                .await?;
        crate::output::print(format_args!("Bridge is at http://{address}"));
        // It answers to the end, so that callers can still read how their runs went.
        tokio::spawn(connections::serve(listener, service.router(), clients));
        let (stop, stopped) = tokio::sync::oneshot::channel();
        let impatience = async {
            log::tell(format!("{}: draining, and giving back what is held.", signals.next().await));
            _ = stop.send(());
            while signals.next().await == "SIGHUP" {}
        };
        tokio::select! {
            () = service.work(async { _ = stopped.await }) => {}
            () = impatience => {
                log::tell("Leaving at once. The next sweep gives back what is still held.");
                log::flush();
                std::process::exit(INTERRUPTED.into());
            }
        }
        let held = Vec::from_iter(
            bridge.leases().await?.into_iter().filter(|lease| lease.problem.is_some()),
        );
        held.iter()
            .for_each(|lease| log::warn(format_args!("still held: {} {}", lease.kind, lease.key)));
        log::tell("Stopped. Every run that was accepted has its outcome.");
        Ok(if held.is_empty() { 0 } else { LEASE_HELD })
    }
}

fn index(settings: &Settings) -> Result<Option<Index>, Failure> {
    let Some(url) = &settings.index_url else { return Ok(None) };
    let mut index = Index::new(url, settings.index_name.as_deref().unwrap_or("bridge-runs"));
    if let Some(pem) = &settings.index_ca {
        let transport = Transport::default().with_ca(pem.expose().as_bytes());
        let refuse = |why| Failure::refused(format!("`elasticsearch.ca`: {why}"));
        index = index.with_transport(transport.map_err(refuse)?);
    }
    Ok(Some(
        settings.index_authorization.clone().into_iter().fold(index, Index::with_authorization),
    ))
}

#[derive(clap::Args)]
pub(crate) struct Reindex {}

impl Reindex {
    pub(crate) async fn run(self, context: &Context) -> Exit {
        let mut index = index(&context.settings)?
            .ok_or_else(|| Failure::refused("there is no index; set BRIDGE_ELASTICSEARCH_URL"))?;
        match index.rebuild(&context.stored_bridge().await?).await {
            Ok(runs) => tell(format_args!("Runs in the index: {runs}.")),
            Err(fault) => {
                Failure::refused(fault).report();
                return Ok(ERRORED);
            }
        }
        Ok(0)
    }
}

#[derive(clap::Args)]
pub(crate) struct Import {
    /// What `bridge export` wrote [default: standard input]
    file: Option<PathBuf>,
}

impl Import {
    pub(crate) async fn run(self, context: &Context) -> Exit {
        let input: Box<dyn std::io::Read> = match self.file.filter(|file| file.as_os_str() != "-") {
            Some(file) => Box::new(std::fs::File::open(&file).map_err(|error| {
                Failure::refused(format!("cannot read {}: {error}", file.display()))
            })?),
            None => Box::new(std::io::stdin()),
        };
        let moved = context.open_bridge().await?.import(std::io::BufReader::new(input)).await?;
        if context.json {
            print_json(&moved);
        }
        tell(format_args!("Runs added: {}. Already here: {}.", moved.runs, moved.left_out));
        Ok(0)
    }
}
