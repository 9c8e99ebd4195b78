//! Sending a [`Call`]: its redirects, its cookies and its place on the record.

use std::convert::Infallible;
use std::time::Duration;

use bridge_core::capability::{HttpRequest, Visit};
use bridge_core::{Fault, Value, excerpt};
use bytes::Bytes;
use futures::{StreamExt as _, stream};
use http::header::{
    ACCEPT, ACCEPT_LANGUAGE, CONTENT_LENGTH, CONTENT_TYPE, EXPECT, HeaderMap, HeaderName, LOCATION,
    RANGE, TRANSFER_ENCODING, USER_AGENT,
};
use http::{Method, StatusCode};
use reqwest::{Body, Request};
use tokio::time::{Instant, sleep};
use url::{Url, form_urlencoded};

use super::{Answer, Call, Response, address, cookies, failure};

const MOST_REDIRECTS: usize = 5;
const LONGEST_NOTED_BODY: usize = 64 << 10;
/// All that another origin is sent. Any other header may hold a credential.
const PUBLIC_HEADERS: [HeaderName; 5] = [ACCEPT, ACCEPT_LANGUAGE, CONTENT_TYPE, RANGE, USER_AGENT];

impl Call {
    /// Sends it, and reads the whole answer.
    ///
    /// # Errors
    /// As [`send`](Self::send) and [`Response::read`].
    pub async fn fetch(self) -> Result<Answer, Fault> {
        self.send().await?.read().await
    }

    /// Sends it, and waits for the head of the answer. Any status is an answer.
    ///
    /// # Errors
    /// If there is no answer, or it is a redirect to an origin that the transport does not list.
    pub async fn send(mut self) -> Result<Response, Fault> {
        let name = self.name();
        self.follow_redirects(&name).await.map_err(|fault| fault.context(name))
    }

    async fn follow_redirects(&mut self, name: &str) -> Result<Response, Fault> {
        let deadline = self.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let (mut moved, mut is_foreign) = (None, false);
        for _ in 0..=MOST_REDIRECTS {
            let home = self.url.as_ref().map_err(Fault::clone)?;
            let url: &Url = moved.as_deref().unwrap_or(home);
            let response = match self.exchange(name, url, is_foreign, deadline).await {
                Ok(response) => response,
                Err(fault) if moved.is_some() => return Err(fault.context("after a redirect")),
                Err(fault) => return Err(fault),
            };
            let handled = matches!(response.status(), StatusCode::FOUND | StatusCode::SEE_OTHER);
            let Some(next) = redirect(url, &response).filter(|_| self.follow || !handled) else {
                return Ok(response);
            };
            is_foreign = next.origin() != home.origin();
            if handled && !self.method.is_safe() {
                (self.method, self.body, self.follows_write) = (Method::GET, None, true);
                self.headers.remove(CONTENT_TYPE);
            }
            if is_foreign {
                self.check_foreign(&next)
                    .map_err(|fault| fault.with_status(response.status().into()))?;
            }
            moved = Some(Box::new(next));
        }
        Err(failure::invalid(format!("it was redirected more than {MOST_REDIRECTS} times")))
    }

    async fn exchange(
        &self,
        name: &str,
        url: &Url,
        is_foreign: bool,
        deadline: Option<Instant>,
    ) -> Result<Response, Fault> {
        let visit = self.visit.as_ref().filter(|_| !is_foreign);
        let origin = self.client.pool.origin(url).map_err(Fault::without_effect)?;
        let request = self.request(url, is_foreign, deadline);
        let sent = origin.send(&self.client, request, is_foreign).await;
        let (response, probe) =
            sent.map_err(
                |fault| if self.follows_write { failure::after_write(fault) } else { fault },
            )?;
        if let Some(visit) = visit {
            cookies::keep(visit, url, response.headers(), self.public_cookie);
        }
        if let Some(visit) = &self.visit {
            visit.note_response_headers(pairs(response.headers()));
            if response.status() == StatusCode::TOO_MANY_REQUESTS {
                visit.note_throttled();
            }
        }
        Box::pin(Response::new(self, name, response, probe)).await
    }

    fn request(&self, url: &Url, is_foreign: bool, deadline: Option<Instant>) -> Request {
        let mut request = Request::new(self.method.clone(), address::without_account(url));
        let headers = request.headers_mut();
        for (name, value) in &self.headers {
            let is_framing = [CONTENT_LENGTH, EXPECT, TRANSFER_ENCODING].contains(name);
            if !is_framing && (!is_foreign || PUBLIC_HEADERS.contains(name)) {
                headers.append(name, value.clone());
            }
        }
        if let Some(visit) = self.visit.as_ref().filter(|_| !is_foreign) {
            cookies::add(visit, url, headers);
            self.note(visit, &request);
        }
        // Some servers answer 411 without a length.
        if self.body.is_some() || matches!(self.method, Method::POST | Method::PUT | Method::PATCH)
        {
            let length = self.body.as_ref().map_or(0, |body| body.len());
            request.headers_mut().insert(CONTENT_LENGTH, length.into());
        }
        *request.body_mut() = self.body.clone().map(body);
        *request.timeout_mut() = deadline.map(|end| end.saturating_duration_since(Instant::now()));
        request
    }

    fn note(&self, visit: &Visit, request: &Request) {
        visit.note_request(|| {
            let mut noted = HttpRequest::new(self.method.as_str(), request.url().as_str());
            let is_trace = |name: &str| matches!(name, "traceparent" | "x-bridge-run");
            noted.headers = pairs(request.headers()).filter(|(name, _)| !is_trace(name)).collect();
            let body = self.body.as_ref().filter(|body| body.len() <= LONGEST_NOTED_BODY);
            noted.body = body.and_then(|body| str::from_utf8(body).ok()).map(str::to_owned);
            noted
        });
    }

    /// Whether the request may go on to another origin.
    fn check_foreign(&self, next: &Url) -> Result<(), Fault> {
        let origin = excerpt(&next.origin().ascii_serialization());
        let moved =
            format!("it was redirected to another origin, {origin}, and nothing was sent there");
        if !self.client.transport.lists(next) {
            let advice = "if the product has moved, change the address; to follow it without \
                          credentials, add it to `origins` under [transport]";
            Err(failure::invalid(format!("{moved}; {advice}")))
        } else if self.body_may_hold_secret() {
            Err(Fault::ours(format!("{moved}, since the body may hold a credential")))
        } else {
            Ok(())
        }
    }

    /// An actor's request can hold no secret but the actor's credential.
    fn body_may_hold_secret(&self) -> bool {
        let Some(body) = &self.body else { return false };
        let Some(visit) = &self.visit else { return true };
        let Some(secret) = visit.credential().map(|secret| secret.expose()) else { return false };
        let in_form: String = form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        let in_json = Value::from(secret).to_string();
        let body = String::from_utf8_lossy(body);
        [secret, &in_form, in_json.trim_matches('"')].iter().any(|form| body.contains(form))
    }
}

/// A large body pauses after its start. A server may refuse it and close, and hyper does not read
/// that answer once a write has failed.
fn body(mut bytes: Bytes) -> Body {
    if bytes.len() < 1 << 20 {
        return bytes.into();
    }
    let start = bytes.split_to(16 << 10);
    let rest = async {
        sleep(Duration::from_millis(50)).await;
        bytes
    };
    Body::wrap_stream(stream::iter([start]).chain(stream::once(rest)).map(Ok::<_, Infallible>))
}

fn redirect(url: &Url, response: &Response) -> Option<Url> {
    let moved = matches!(response.status().as_u16(), 301..=303 | 307 | 308);
    let location = response.headers().get(LOCATION).filter(|_| moved)?;
    url.join(&String::from_utf8_lossy(location.as_bytes())).ok()
}

fn pairs(headers: &HeaderMap) -> impl Iterator<Item = (String, String)> {
    let text = |value: &http::HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
    headers.iter().map(move |(name, value)| (name.as_str().to_owned(), text(value)))
}
