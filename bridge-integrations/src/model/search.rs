//! Finding a granted tool, where there are more than a provider takes in one request.

use std::cmp::Reverse;

use bridge_core::capability::Signature;
use bridge_core::{Value, json};

const PAGE: usize = 10;

/// A page of the tools that match the query's words, the best first. No words match every tool.
pub(super) fn search(tools: &[Signature], query: &str, skip: usize) -> Value {
    let query = query.trim().to_lowercase();
    let words =
        Vec::from_iter(query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()));
    let rank = |tool: &Signature| {
        let count = |text: &str| {
            let text = text.to_lowercase();
            words.iter().filter(|word| text.contains(*word)).count()
        };
        (tool.name.to_lowercase() == query, 2 * count(&tool.name) + count(&tool.about))
    };
    let mut found = Vec::from_iter(tools.iter().map(|tool| (rank(tool), tool)));
    found.retain(|((_, score), _)| *score > 0 || words.is_empty());
    found.sort_by_key(|(rank, _)| Reverse(*rank));
    let page = found.iter().skip(skip).take(PAGE).map(|(_, tool)| {
        json!({ "name": tool.name, "description": tool.about, "parameters": tool.schema })
    });
    json!({ "matches": found.len(), "tools": Value::from_iter(page) })
}
