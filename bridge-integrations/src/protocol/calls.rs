//! The product's own tool calls, whose JSON most protocols carry inside strings.

use bridge_core::capability::ToolCall;
use bridge_core::{Value, json};

/// A call that was made. No arguments, however they are written, are an empty object.
pub(super) fn call(id: &Value, tool: &Value, args: &Value) -> ToolCall {
    let args = if args.is_null() || args == "" { json!({}) } else { decoded(args) };
    ToolCall::new(tool.as_str().unwrap_or_default(), args).with_id(id.as_str().unwrap_or_default())
}

/// The JSON that a string holds, or else the value itself.
pub(super) fn decoded(value: &Value) -> Value {
    value.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_else(|| value.clone())
}
