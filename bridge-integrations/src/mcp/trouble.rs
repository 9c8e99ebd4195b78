//! Why a server gave no result, and whose fault that is.

use bridge_core::{Fault, FaultKind, excerpt};
use rmcp::model::ErrorData;
use rmcp::service::{ClientInitializeError, ServiceError};
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;

use crate::client::Client;

/// What came in place of a result. Callers tell a "no" from a breakdown by it.
pub(super) enum Trouble {
    /// An HTTP status, and the start of the body.
    Status(u16, String),
    /// A JSON-RPC error.
    Error(ErrorData),
    /// An HTTP request got no answer.
    Unanswered(reqwest::Error),
    /// The server hung up, with these last words.
    Closed(String),
    /// Anything else.
    Fault(Fault),
}

impl Trouble {
    /// Whether the server wants a credential, or a better one.
    pub(super) fn is_denial(&self) -> bool {
        matches!(self, Self::Status(401 | 403, _))
    }

    /// As a fault. `client` is the one whose settings the request was sent with.
    pub(super) fn fault(self, client: &Client) -> Fault {
        let status = if let Self::Status(status, _) = self { Some(status) } else { None };
        let fault = match self {
            Self::Status(429, _) => Fault::ours("it answered 429").without_effect(),
            Self::Unanswered(error) => client.fault(error),
            Self::Status(status @ (401 | 403), _) => {
                Fault::ours(format!("it answered {status}; check the credential and its header"))
            }
            Self::Status(status @ 300..=399, _) => Fault::ours(format!(
                "it answered {status}, a redirect that is not followed; use the address it leads to"
            )),
            Self::Status(status @ (404 | 405), _) => Fault::ours(format!(
                "it answered {status}; give the path of a streamable HTTP endpoint, often /mcp"
            )),
            Self::Status(status, body) if body.is_empty() => {
                Fault::product(format!("it answered {status}"))
            }
            Self::Status(status, body) => Fault::product(format!("it answered {status}: {body}")),
            Self::Error(error) => Fault::product(format!(
                "it answered with the error {}: {}",
                error.code.0,
                excerpt(&error.message)
            )),
            Self::Closed(words) => Fault::product(format!("it hung up before it answered{words}"))
                .with_kind(FaultKind::Disconnected),
            Self::Fault(fault) => fault,
        };
        status.into_iter().fold(fault, Fault::with_status)
    }
}

impl From<Fault> for Trouble {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl From<ServiceError> for Trouble {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::McpError(error) => Self::Error(error),
            ServiceError::TransportSend(error) => error.into(),
            ServiceError::TransportClosed => Self::Closed(String::new()),
            ServiceError::ResponseTooLarge { max_line_length } => too_large(max_line_length),
            other => not_mcp(&other),
        }
    }
}

impl From<ClientInitializeError> for Trouble {
    fn from(error: ClientInitializeError) -> Self {
        use ClientInitializeError as E;
        match error {
            E::LegacyFallbackFailed { fallback, .. } => (*fallback).into(),
            E::TransportError { error, .. } => error.into(),
            E::JsonRpcError(error) => Self::Error(error),
            E::ConnectionClosed(_) => Self::Closed(String::new()),
            E::ResponseTooLarge { max_line_length } => too_large(max_line_length),
            E::NoCompatibleProtocolVersion { .. } => {
                Fault::ours(excerpt(&error.to_string())).into()
            }
            other => not_mcp(&other),
        }
    }
}

impl From<DynamicTransportError> for Trouble {
    fn from(error: DynamicTransportError) -> Self {
        use StreamableHttpError as E;
        // The other transport is a pipe, which fails only when its far end is gone.
        let Ok(error) = error.error.downcast::<E<reqwest::Error>>() else {
            return Self::Closed(String::new());
        };
        match *error {
            E::Client(error) => Self::Unanswered(error),
            E::AuthRequired(_) => Self::Status(401, String::new()),
            E::InsufficientScope(_) => Self::Status(403, String::new()),
            E::HttpStatus(error) => Self::Status(error.status, String::new()),
            E::UnexpectedServerResponse(text) => status(&text).unwrap_or_else(|| not_mcp(&text)),
            E::ResponseBodyTooLarge { max_size } => too_large(max_size),
            E::ReservedHeaderConflict(name) => {
                Fault::ours(format!("the header `{name}` belongs to MCP; leave it out")).into()
            }
            E::UnexpectedEndOfStream | E::TransportChannelClosed => Self::Closed(String::new()),
            other => not_mcp(&other),
        }
    }
}

/// `rmcp` hands most statuses over only as text: `HTTP 401 Unauthorized: BODY`.
fn status(text: &str) -> Option<Trouble> {
    let (head, body) = text.strip_prefix("HTTP ")?.split_once(':')?;
    Some(Trouble::Status(head.get(..3)?.parse().ok()?, excerpt(body)))
}

fn too_large(most: usize) -> Trouble {
    Fault::product(format!("its answer is larger than {} MiB", most >> 20))
        .with_kind(FaultKind::TooLarge)
        .into()
}

fn not_mcp(error: &impl ToString) -> Trouble {
    Fault::product(format!("its answer is not MCP: {}", excerpt(&error.to_string())))
        .with_kind(FaultKind::InvalidResponse)
        .into()
}
