//! What the product answered to a tool call.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What the product answered to a tool call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolResult {
    /// Whether the product did what was asked.
    pub ok: bool,
    /// The HTTP status, where there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// The response body: parsed if it is JSON, and otherwise a string.
    pub body: Value,
}

impl ToolResult {
    /// The product did it.
    pub fn ok(body: impl Into<Value>) -> Self {
        Self { ok: true, status: None, body: body.into() }
    }

    /// The product, working as it should, said no.
    pub fn rejected(body: impl Into<Value>) -> Self {
        Self { ok: false, ..Self::ok(body) }
    }

    /// Adds the HTTP status.
    #[must_use]
    pub fn with_status(self, status: u16) -> Self {
        Self { status: Some(status), ..self }
    }
}
