//! The same settings and the same blame, for a library that sends its own requests with reqwest.

use std::error::Error as _;
use std::io;
use std::sync::Arc;

use bridge_core::Fault;
use reqwest::redirect::{Attempt, Policy};

use super::{Client, address, connect, failure, pool};

impl Client {
    /// A client for `url`, on one runtime. It follows only redirects that keep the origin and the body.
    pub(crate) fn detached(&self, url: &str) -> Result<reqwest::Client, Fault> {
        let unmade = |error| Fault::ours(format!("no HTTP client can be made: {error}"));
        let follow = |next: Attempt<'_>| {
            let keeps_body = matches!(next.status().as_u16(), 307 | 308);
            let stays = next.previous().iter().all(|url| url.origin() == next.url().origin());
            if keeps_body && stays && next.previous().len() <= 5 {
                next.follow()
            } else {
                next.stop()
            }
        };
        let mut builder = reqwest::Client::builder()
            .tls_backend_preconfigured(Arc::unwrap_or_clone(self.transport().tls()?))
            .user_agent(connect::BRIDGE)
            .redirect(Policy::custom(follow))
            .retry(reqwest::retry::never())
            .connect_timeout(connect::PATIENCE)
            .pool_idle_timeout(pool::IDLE)
            .no_proxy();
        if let Some(proxy) = self.connector.proxy(&address::parse(url).map_err(Fault::ours)?)? {
            let plain = reqwest::Proxy::all(proxy.uri.to_string()).map_err(unmade)?;
            builder = builder.proxy(
                proxy.authorization.into_iter().fold(plain, reqwest::Proxy::custom_http_auth),
            );
        }
        builder.build().map_err(unmade)
    }

    /// Why such a library's request got no answer.
    pub(crate) fn blame(&self, error: &reqwest::Error) -> Fault {
        // The error itself quotes the URL, whose query may hold a secret.
        let unexplained = io::Error::other("no cause given");
        let cause = error.source().unwrap_or(&unexplained);
        match error.url() {
            Some(url) if error.is_connect() => {
                let proxied = self.connector.proxy(url).is_ok_and(|proxy| proxy.is_some());
                failure::unconnected(cause, url, proxied)
            }
            Some(url) => failure::unanswered(cause, url),
            None => failure::cut_short(cause),
        }
    }
}
