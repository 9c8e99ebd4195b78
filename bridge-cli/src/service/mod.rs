//! Bridge as a service: the REST API and the web page as a router, and the work behind them.
//!
//! A host can mount it in its own server:
//!
//! ```no_run
//! # async fn host(bridge: bridge_core::Bridge, project: bridge_core::Project, token: bridge_core::Secret) {
//! use bridge_cli::service::Service;
//!
//! let service = Service::builder(bridge).project(project).token(token).build();
//! let app = axum::Router::new().nest("/bridge/", service.router());
//! // Serve `app`, and beside it:
//! service.work(std::future::pending()).await;
//! # }
//! ```

mod chores;
pub(crate) mod connections;
mod guard;
mod insight;
mod media;
mod overview;
mod problem;
mod runs;
mod saved;
mod start;
mod triage;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::{StatusCode, header};
use axum::middleware;
use axum::response::Html;
use axum::routing::{get, post};
use bridge_core::fleet::Fleet;
use bridge_core::{Bridge, Intake, Project, Secret, Tally};
use bridge_integrations::index::Index;

use crate::render::page;
use problem::Problem;

/// A service. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Service(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    terms: Builder,
    intake: Intake,
    /// The runs that this process has seen close.
    closed: Mutex<Tally>,
    /// When the store was last asked to take a write, and whether it did.
    writable: tokio::sync::Mutex<Option<(tokio::time::Instant, bool)>>,
}

/// What a [`Service`] offers, and to whom.
#[derive(Debug)]
#[must_use]
pub struct Builder {
    bridge: Bridge,
    token: Option<Secret>,
    projects: Vec<Project>,
    /// The engine of ad-hoc runs, and their project.
    ad_hoc: Option<(String, Project)>,
    device_uris: Vec<String>,
    index: Option<tokio::sync::Mutex<Index>>,
    fleet: Option<Arc<dyn Fleet>>,
    queue: usize,
    parallelism: usize,
    roster: bool,
    sweep_every: Duration,
    drain: Duration,
    warn: fn(&str),
}

impl Builder {
    /// The token that every API request must bear. Without one, all are rejected.
    pub fn token(self, token: impl Into<Option<Secret>>) -> Self {
        Self { token: token.into().filter(|token| !token.expose().trim().is_empty()), ..self }
    }

    /// Offers a project's jobs, and its actors for test cases.
    pub fn project(mut self, project: Project) -> Self {
        self.projects.push(project);
        self
    }

    /// Permits ad-hoc runs with testers on this engine, on the devices of `project`.
    pub fn engine(self, url: &str, project: Project) -> Self {
        Self { ad_hoc: Some((url.trim_end_matches('/').to_owned(), project)), ..self }
    }

    /// Permits callers these device URIs, beside those of the projects' jobs and the engine's agents.
    pub fn device_uris(self, device_uris: Vec<String>) -> Self {
        Self { device_uris, ..self }
    }

    /// Keeps this index up to date.
    pub fn index(self, index: Index) -> Self {
        Self { index: Some(index.into()), ..self }
    }

    /// Sends the projects' jobs and rosters to a fleet. Test cases and ad-hoc runs stay in this process.
    pub fn fleet(self, fleet: Arc<dyn Fleet>) -> Self {
        Self { fleet: Some(fleet), ..self }
    }

    /// The most runs that wait or are under way. 10,000 by default.
    pub fn queue(self, queue: usize) -> Self {
        Self { queue, ..self }
    }

    /// The most runs that go at once. 128 by default.
    pub fn parallelism(self, parallelism: usize) -> Self {
        Self { parallelism, ..self }
    }

    /// Whether it works the projects' rosters, as it does by default.
    pub fn roster(self, roster: bool) -> Self {
        Self { roster, ..self }
    }

    /// How often it sweeps. Every 10 s by default.
    pub fn sweep_every(self, sweep_every: Duration) -> Self {
        Self { sweep_every: sweep_every.max(Duration::from_millis(100)), ..self }
    }

    /// How long runs may go on after it is told to stop. 10 s by default.
    pub fn drain(self, drain: Duration) -> Self {
        Self { drain, ..self }
    }

    /// Tells of trouble through this, and not through `tracing`.
    pub fn warnings(self, warn: fn(&str)) -> Self {
        Self { warn, ..self }
    }

    /// The service.
    pub fn build(self) -> Service {
        if self.token.is_none() {
            (self.warn)(
                "the service has no token, so it rejects every API request; set BRIDGE_SECRET_TOKEN",
            );
        }
        let intake = self.bridge.intake(self.queue, self.parallelism);
        let intake = self.fleet.iter().cloned().fold(intake, Intake::with_fleet);
        Service(Arc::new(Shared {
            terms: self,
            intake,
            closed: Mutex::default(),
            writable: Default::default(),
        }))
    }
}

impl Service {
    /// A service that offers nothing, to nobody.
    pub fn builder(bridge: Bridge) -> Builder {
        Builder {
            bridge,
            token: None,
            projects: Vec::new(),
            ad_hoc: None,
            device_uris: Vec::new(),
            index: None,
            fleet: None,
            queue: 10_000,
            parallelism: 128,
            roster: true,
            sweep_every: Duration::from_secs(10),
            drain: Duration::from_secs(10),
            warn: |message| tracing::warn!("{message}"),
        }
    }

    /// Its routes. Only the page, which holds no data, and the two probes need no token.
    pub fn router(&self) -> Router {
        let guarded = Router::new()
            .route("/api/runs", get(runs::list).post(start::start))
            .route("/api/runs/{handle}", get(runs::record))
            .route("/api/runs/{handle}/summary", get(runs::summary))
            .route("/api/runs/{handle}/transcript", get(runs::transcript))
            .route("/api/runs/{handle}/cancel", post(runs::cancel))
            .route("/api/runs/{handle}/screenshot", get(media::screenshot))
            .route("/api/runs/{handle}/recording", get(media::recording))
            .route("/api/runs/{handle}/media/{name}", get(media::named))
            .nest("/api/configurations", saved::routes::<start::Start>())
            .nest("/api/test-cases", saved::routes::<start::TestCase>())
            .route("/api/jobs", get(insight::jobs))
            .route("/api/journal", get(insight::journal))
            .route("/api/journal/{id}/decision", post(triage::decide))
            .route("/api/journal/{id}/regression", get(triage::regression))
            .route("/api/overview", get(overview::figures))
            .route("/api/search", post(overview::search))
            .route("/api/stats", get(insight::stats))
            .route("/api/events", get(insight::events))
            .route(
                "/api/openapi.json",
                get(async || {
                    ([(header::CONTENT_TYPE, "application/json")], include_str!("openapi.json"))
                }),
            )
            .route("/metrics", get(insight::metrics))
            .fallback(async || Problem::new(StatusCode::NOT_FOUND, "there is no such route"))
            .method_not_allowed_fallback(async || {
                Problem::new(StatusCode::METHOD_NOT_ALLOWED, "this route does not take that method")
            })
            // The guard has the limit.
            .layer(DefaultBodyLimit::disable())
            .layer(middleware::from_fn_with_state(self.clone(), guard::guard));
        let page = page::head(page::SERVICE, "'self'") + page::FOOT;
        let open = Router::new()
            .route("/", get(([(header::X_FRAME_OPTIONS, "DENY")], Html(page))))
            .route("/healthz", get("ok"))
            .route("/readyz", get(insight::ready));
        open.merge(guarded).with_state(self.clone())
    }

    fn bridge(&self) -> &Bridge {
        &self.0.terms.bridge
    }
}
