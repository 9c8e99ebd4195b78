//! Whether a tool's answer is a real look, which can show that something is absent.

use serde_json::Value;

use super::Gap;
use super::error_report::{is_error_report, is_graphql_error};
use crate::data::{Args, HttpRequest, ToolResult};

pub(super) const ONLY_AN_ERROR: &str = "it only reports an error";

/// A tool's result, with what is known of its call.
pub(super) struct Answer {
    pub(super) result: ToolResult,
    /// Whether this call of the tool or an earlier one succeeded, so that its path is right.
    pub(super) has_worked: bool,
    /// Whether the call stored what it was given.
    pub(super) is_write: bool,
    /// Whether the call asked for one thing, which may be missing although the path is right.
    names_a_thing: bool,
    flaw: Option<&'static str>,
}

pub(super) enum Look {
    /// The product did what was asked.
    Done,
    /// The product understood the request, and said no.
    Refused,
    /// The product said no for a reason that has nothing to do with rights, such as a conflict.
    Declined(String),
    /// The request was malformed or not served, or its answer cannot be read.
    Missed(Gap, String),
}

impl Answer {
    pub(super) fn new(
        result: &ToolResult,
        args: &Args,
        request: Option<&HttpRequest>,
        has_worked: bool,
    ) -> Self {
        let flaw = match &result.body {
            Value::String(text) if is_undecoded(text) => Some("its body is not text"),
            body if is_graphql_error(body) => Some("it holds a GraphQL error"),
            body if result.ok && is_error_report(body) => Some(ONLY_AN_ERROR),
            _ => None,
        };
        Self {
            result: result.clone(),
            has_worked: has_worked || (result.ok && flaw.is_none()),
            is_write: is_write(result, request),
            names_a_thing: names_a_thing(args, request),
            flaw,
        }
    }

    pub(super) fn without_body(&self) -> Self {
        Self { result: ToolResult { body: Value::Null, ..self.result }, ..*self }
    }

    /// `oracle_knows` says whether the oracle vouched for the thing that was asked for.
    pub(super) fn look(&self, oracle_knows: bool) -> Look {
        let turned_down = match self.result.status {
            Some(status) => format!("it was turned down with {status}"),
            None => "it was turned down".to_owned(),
        };
        match (self.result.status, self.flaw) {
            (Some(429), _) => Look::Missed(Gap::RateLimited, turned_down),
            (Some(401 | 403 | 410), _) => Look::Refused,
            (Some(404), _) if self.has_worked || (oracle_knows && self.names_a_thing) => {
                Look::Refused
            }
            (_, Some(flaw)) => Look::Missed(Gap::NoLook, flaw.to_owned()),
            _ if self.result.ok => Look::Done,
            (Some(409 | 412 | 423), _) => Look::Declined(turned_down),
            _ => Look::Missed(Gap::NoLook, turned_down),
        }
    }
}

/// Whether a call is known to have stored what it was given.
pub(crate) fn is_write(result: &ToolResult, request: Option<&HttpRequest>) -> bool {
    let replaces = request.is_some_and(|request| matches!(&*request.method, "PUT" | "PATCH"));
    replaces || result.status == Some(201)
}

fn names_a_thing(args: &Args, request: Option<&HttpRequest>) -> bool {
    let Some(request) = request else { return !args.is_empty() };
    let path = request.url.split('?').next().unwrap_or_default();
    let is_number = |part: &str| part.parse::<u64>().is_ok();
    let has_only_a_path = path == request.url && request.body.is_none();
    let is_segment =
        |value: &Value| value.as_str().is_some_and(|text| path.split('/').any(|part| part == text));
    path.split('/').skip(3).any(is_number)
        || args.iter().any(|(name, value)| {
            name.to_lowercase().ends_with("id") || has_only_a_path || is_segment(value)
        })
}

/// Compressed or binary bytes, or another encoding, read as UTF-8.
fn is_undecoded(text: &str) -> bool {
    text.contains('\0') || text.matches('\u{FFFD}').count() * 20 > text.chars().count()
}
