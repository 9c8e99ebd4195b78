//! A service as its client reaches it, for `run --server`.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bridge_core::store::StoreError;
use bridge_core::{Fault, Handle, Secret, Summary, Value, excerpt};
use bridge_integrations::client::{Answer, Call, Client, Method, check_address};
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep};

/// A service that is restarting or full is waited for so long.
const PATIENCE: Duration = Duration::from_secs(120);

pub(crate) struct Remote {
    client: Client,
    url: String,
    token: Secret,
    has_cancelled: AtomicBool,
}

impl Remote {
    pub(crate) fn new(url: &str, token: Option<&Secret>) -> Result<Self, String> {
        check_address(url).map_err(|why| format!("the server's address cannot be used: {why}"))?;
        let token = token.ok_or("set BRIDGE_SECRET_TOKEN to the server's token")?.clone();
        Ok(Self {
            client: Client::new(),
            url: url.to_owned(),
            token,
            has_cancelled: AtomicBool::default(),
        })
    }

    /// The names of its jobs. This is asked only once, so that a wrong address is told at once.
    pub(crate) async fn jobs(&self) -> Result<Vec<Value>, Fault> {
        read(self.call(Method::GET, "jobs").fetch().await?)
    }

    /// Starts them all, or cancels what it has started.
    pub(crate) async fn start_all(&self, requests: &[Value]) -> Result<Vec<Handle>, Fault> {
        let mut runs = Vec::new();
        for request in requests {
            match self.start(request).await {
                Ok(more) => runs.extend(more),
                Err(fault) => {
                    self.cancel(runs.iter()).await;
                    return Err(fault);
                }
            }
        }
        Ok(runs)
    }

    /// Waits for the first of these runs. Once `stop` has ended, it cancels them all.
    pub(crate) async fn next(
        &self,
        runs: &mut VecDeque<Handle>,
        stop: impl Future<Output = ()>,
    ) -> Option<Result<Summary, StoreError>> {
        let run = *runs.front()?;
        let ended = tokio::select! {
         biased;
         () = stop, if !self.has_cancelled.load(Ordering::Relaxed) => {
          self.cancel(runs.iter()).await;
          self.outcome(run).await
         }
         ended = self.outcome(run) => ended,
        };
        runs.drain(..if ended.is_ok() { 1 } else { runs.len() });
        Some(ended.map_err(StoreError::failed))
    }

    pub(crate) async fn summary(&self, run: Handle) -> Result<Summary, Fault> {
        self.insist(self.call(Method::GET, &format!("runs/{run}/summary"))).await
    }

    async fn start(&self, request: &Value) -> Result<Vec<Handle>, Fault> {
        let key = format!("{}{}", Handle::random(), Handle::random());
        let mut answer: Value = self
            .insist(self.call(Method::POST, "runs").header("idempotency-key", key).json(request))
            .await?;
        serde_json::from_value(answer["handles"].take())
            .map_err(|_| Fault::ours("the server gave no handles"))
    }

    async fn outcome(&self, run: Handle) -> Result<Summary, Fault> {
        let mut pause = Duration::from_millis(20);
        loop {
            let summary = self.summary(run).await?;
            if summary.outcome.is_some() {
                return Ok(summary);
            }
            sleep(pause).await;
            pause = Duration::from_secs(1).min(pause * 2);
        }
    }

    /// The last first, so that none starts in the place of one that ends.
    async fn cancel(&self, runs: impl DoubleEndedIterator<Item = &Handle>) {
        self.has_cancelled.store(true, Ordering::Relaxed);
        for run in runs.rev() {
            _ = self.call(Method::POST, &format!("runs/{run}/cancel")).fetch().await;
        }
    }

    fn call(&self, method: Method, path: &str) -> Call {
        self.client
            .request(method, &self.url)
            .path("api")
            .path(path)
            .bearer(&self.token)
            .timeout(Duration::from_secs(60))
    }

    /// Sends a request that is safe to repeat until it is answered.
    async fn insist<T: DeserializeOwned>(&self, call: Call) -> Result<T, Fault> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let answer = call.clone().fetch().await;
            let may_pass = answer
                .as_ref()
                .map_or(true, |answer| matches!(answer.status().as_u16(), 409 | 429 | 502..=504));
            if !may_pass || Instant::now() > deadline {
                return read(answer?);
            }
            sleep(Duration::from_secs(1)).await;
        }
    }
}

fn read<T: DeserializeOwned>(answer: Answer) -> Result<T, Fault> {
    match answer.value()["error"].as_str().filter(|_| !answer.status().is_success()) {
        Some(_) if answer.status() == 401 => {
            Err(Fault::ours("the server answered 401: BRIDGE_SECRET_TOKEN is not its token"))
        }
        Some(error) => {
            Err(Fault::ours(format!("the server answered {}: {}", answer.status(), excerpt(error))))
        }
        None => answer.success()?.json(),
    }
}
