//! What a server lists and answers, in Bridge's own terms.

use bridge_core::capability::{Signature, ToolResult};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents, Tool};
use serde_json::{Value, json};

pub(super) fn signature(tool: Tool) -> Signature {
    let about = tool.description.map(String::from).or(tool.title).unwrap_or_default();
    let mut schema = std::sync::Arc::unwrap_or_clone(tool.input_schema);
    // Servers leave these out for a tool without parameters, and model providers insist on them.
    schema.entry("type").or_insert_with(|| json!("object"));
    schema.entry("properties").or_insert_with(|| json!({}));
    Signature::new(tool.name, about).with_schema(schema)
}

/// The structured content if there is any; otherwise the one block, or a list of the blocks.
pub(super) fn result(answer: CallToolResult) -> ToolResult {
    let body =
        answer.structured_content.filter(|value| !value.is_null()).unwrap_or_else(
            || match <[Value; 1]>::try_from(
                answer.content.into_iter().map(block).collect::<Vec<_>>(),
            ) {
                Ok([only]) => only,
                Err(blocks) => blocks.into(),
            },
        );
    if answer.is_error == Some(true) { ToolResult::rejected(body) } else { ToolResult::ok(body) }
}

fn block(block: ContentBlock) -> Value {
    match block {
        ContentBlock::Text(content) => parsed(content.text),
        ContentBlock::Image(image) => binary("image", Some(&image.mime_type), &image.data),
        ContentBlock::Audio(audio) => binary("audio", Some(&audio.mime_type), &audio.data),
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { text, .. } => parsed(text),
            ResourceContents::BlobResourceContents { uri, mime_type, blob, .. } => {
                let mut described = binary("resource", mime_type.as_deref(), &blob);
                described["uri"] = uri.into();
                described
            }
            other => json!(other),
        },
        other => json!(other),
    }
}

fn parsed(text: String) -> Value {
    serde_json::from_str(&text).unwrap_or(Value::String(text))
}

/// Base64 would fill an agent's context and the record, so it is described instead.
fn binary(kind: &str, media: Option<&str>, base64: &str) -> Value {
    let bytes = base64.trim_end_matches('=').len() * 3 / 4;
    json!({ "type": kind, "mimeType": media, "bytes": bytes })
}
