//! Which of the media types that an operation offers its tool sends.

use serde_json::Value;

use super::text::is_header_name;

pub(super) const JSON: &str = "application/json";
pub(super) const FORM: &str = "application/x-www-form-urlencoded";
pub(super) const MULTIPART: &str = "multipart/form-data";

/// The encodings that a manifest has, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Encoding {
    Json,
    MergePatch,
    OtherJson,
    /// A list of changes, whatever schema the description gives it.
    JsonPatch,
    Form,
    Multipart,
    Text,
}

/// One way to send a body.
pub(super) struct Media<'a> {
    pub(super) encoding: Encoding,
    /// Its type, without parameters.
    pub(super) name: &'a str,
    /// What has its `schema` and, for a form, its `encoding`.
    pub(super) node: &'a Value,
}

impl<'a> Media<'a> {
    /// None if a tool cannot send this type.
    pub(super) fn new(media_type: &'a str, node: &'a Value) -> Option<Self> {
        let name = media_type.split(';').next()?.trim();
        let (kind, subtype) = name.split_once('/')?;
        let encoding = match (kind, subtype) {
            ("*" | "application", "*" | "*+json") => return Self::new(JSON, node),
            _ if !is_header_name(kind) || !is_header_name(subtype) => return None,
            _ if name == JSON => Encoding::Json,
            _ if name == FORM => Encoding::Form,
            _ if name == MULTIPART => Encoding::Multipart,
            (_, "merge-patch+json") => Encoding::MergePatch,
            (_, "json-patch+json") => Encoding::JsonPatch,
            _ if subtype == "json" || subtype.ends_with("+json") => Encoding::OtherJson,
            ("text", _) | (_, "xml" | "yaml" | "x-yaml" | "x-ndjson") => Encoding::Text,
            _ => return None,
        };
        Some(Self { encoding, name, node })
    }
}
