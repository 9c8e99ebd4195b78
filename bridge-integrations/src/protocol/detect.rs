//! Finding out which protocol a running assistant speaks.

use std::time::Duration;

use bridge_core::{Fault, Secret, Value, excerpt, json};

use crate::client::{Call, Client, Method, Response, StatusCode, Url, check_address};

const HELLO: &str = "Hello";
const TIMEOUT: Duration = Duration::from_secs(60);
/// Where an assistant is looked for under a URL that does not name its route.
const USUAL_PATHS: [&str; 4] = ["", "/api/chat", "/chat/completions", "/responses"];

/// How to talk to an assistant.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Detected {
    /// The project's `address`.
    pub address: String,
    /// The conversation's `protocol`.
    pub protocol: &'static str,
    /// The conversation's other keys.
    pub keys: Vec<(&'static str, String)>,
}

/// Finds the protocol at a URL: A2A, Chainlit and LangGraph by what they publish, and the AI SDK,
/// AG-UI, Responses and Chat Completions by how they answer "Hello". `token` is a bearer token.
///
/// # Errors
/// If nothing answers there, or nothing in a known protocol. It lists what was tried.
pub async fn detect(url: &str, token: Option<&Secret>) -> Result<Detected, Fault> {
    check_address(url).map_err(Fault::ours)?;
    let url =
        Url::parse(url).map_err(|error| Fault::ours(format!("the URL is not valid: {error}")))?;
    let mut probe = Probe { client: Client::new(), token, tried: Vec::new(), wants_token: false };
    if let Some(found) = probe.published(url.as_str().trim_end_matches('/')).await? {
        return Ok(found);
    }
    let versioned =
        ["/v1/chat/completions", "/v1/responses"].into_iter().filter(|_| url.path() == "/");
    for path in USUAL_PATHS.into_iter().chain(versioned) {
        let mut url = url.clone();
        if !path.is_empty() {
            url.set_path(&format!("{}{path}", url.path().trim_end_matches('/')));
        }
        if let Some(found) = probe.converse(&url).await? {
            return Ok(found);
        }
    }
    let problem = match probe.wants_token {
        true => "the assistant wants a credential, or another one",
        false => "no known protocol answers there",
    };
    Err(Fault::ours(format!("{problem}:\n  {}", probe.tried.join("\n  "))))
}

struct Probe<'a> {
    client: Client,
    token: Option<&'a Secret>,
    tried: Vec<String>,
    wants_token: bool,
}

impl Probe<'_> {
    fn request(&self, method: Method, url: &str) -> Call {
        let call = self.client.request(method, url).timeout(TIMEOUT);
        match self.token {
            Some(token) => call.bearer(token),
            None => call,
        }
    }

    /// The JSON of a successful answer, or null.
    async fn look(&self, call: Call) -> Result<Value, Fault> {
        let response = call.send().await?;
        if !response.status().is_success() || !response.media_type().ends_with("json") {
            return Ok(Value::Null);
        }
        Ok(response.read().await?.value())
    }

    async fn published(&self, address: &str) -> Result<Option<Detected>, Fault> {
        let get = |path| self.look(self.request(Method::GET, address).path(path));
        let found = |protocol, keys| Some(Detected { address: address.to_owned(), protocol, keys });
        for card in ["/.well-known/agent-card.json", "/.well-known/agent.json"] {
            if get(card).await?.get("capabilities").is_some() {
                return Ok(found("a2a", Vec::new()));
            }
        }
        if get("/auth/config").await?.get("requireLogin").is_some() {
            return Ok(found("chainlit", Vec::new()));
        }
        // A lax server may take any `POST` for a message, so this one follows a `GET`.
        if get("/ok").await?["ok"] != true {
            return Ok(None);
        }
        let search = self.request(Method::POST, address).path("/assistants/search");
        let listed = self.look(search.json(&json!({ "limit": 100 }))).await?;
        // The newest comes first, so the last is the first of `langgraph.json`.
        let graph = listed.as_array().and_then(|all| all.last()?["graph_id"].as_str());
        Ok(graph.and_then(|graph| found("langgraph", vec![("assistant", graph.to_owned())])))
    }

    async fn converse(&mut self, url: &Url) -> Result<Option<Detected>, Fault> {
        let path = url.path();
        let mut model = None;
        if let Some(base) =
            path.strip_suffix("/responses").or(path.strip_suffix("/chat/completions"))
        {
            let models = self.request(Method::GET, url.as_str()).at(&format!("{base}/models"));
            model = self.look(models).await?["data"][0]["id"].as_str().map(str::to_owned);
        }
        let mut failure = None;
        for body in greetings(model.as_deref()) {
            let call = self
                .request(Method::POST, url.as_str())
                .header("accept", "text/event-stream, application/json");
            let response = call.json(&body).send().await?;
            let (name, status) = (response.name().to_owned(), response.status());
            let first = first_event(response).await?;
            if let Some(protocol) = protocol_of(&first).filter(|_| status.is_success()) {
                let route =
                    url.query().map_or_else(|| path.to_owned(), |query| format!("{path}?{query}"));
                let keys = [("path", route)].into_iter().chain(model.map(|model| ("model", model)));
                let address = url.origin().ascii_serialization();
                return Ok(Some(Detected { address, protocol, keys: keys.collect() }));
            }
            self.wants_token |= matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
            let said = first.as_str().map_or_else(|| excerpt(&first.to_string()), excerpt);
            failure.get_or_insert(format!("{name} answered {status}: {said}"));
            // Only a body that was turned down is worth saying in another form.
            if !matches!(status.as_u16(), 400 | 422 | 500) {
                break;
            }
        }
        self.tried.extend(failure);
        Ok(None)
    }
}

/// The first suits every server that ignores unknown keys, so that a lax one never gets a body it
/// cannot read. The others are for strict servers.
fn greetings(model: Option<&str>) -> [Value; 4] {
    let (id, parts) =
        (uuid::Uuid::new_v4().to_string(), json!([{ "type": "text", "text": HELLO }]));
    let plain = json!([{ "role": "user", "content": HELLO }]);
    let mut bodies = [
        json!({
            "id": id,
            "trigger": "submit-message",
            "threadId": id,
            "runId": id,
            "state": {},
            "tools": [],
            "context": [],
            "forwardedProps": {},
            "messages": [{ "id": id, "role": "user", "content": HELLO, "parts": parts }],
            "input": plain,
            "stream": true,
        }),
        json!({ "id": id, "trigger": "submit-message", "messages": [{ "id": id, "role": "user", "parts": parts }] }),
        json!({ "input": plain, "stream": true }),
        json!({ "messages": plain }),
    ];
    if let Some(model) = model {
        for body in &mut bodies {
            body["model"] = model.into();
        }
    }
    bodies
}

/// The first event of a stream, or the whole of any other answer.
async fn first_event(response: Response) -> Result<Value, Fault> {
    if response.media_type() != "text/event-stream" {
        return Ok(response.read().await?.value());
    }
    let data = response.events().next().await?.map(|event| event.data);
    Ok(super::calls::decoded(&data.into()))
}

fn protocol_of(first: &Value) -> Option<&'static str> {
    let kind = first["type"].as_str().unwrap_or_default();
    if first["object"] == "response" || kind.starts_with("response.") {
        Some("responses")
    } else if first["choices"].is_array() {
        Some("openai")
    } else if kind.starts_with("RUN_") {
        Some("ag-ui")
    } else {
        let opens =
            ["start", "start-step", "text-start", "tool-input-start", "tool-input-available"];
        (opens.contains(&kind) || kind.starts_with("data-") || first["errorText"].is_string())
            .then_some("ai-sdk")
    }
}
