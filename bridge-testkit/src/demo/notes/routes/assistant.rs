//! An assistant that answers from the search index, by quoting the note that best fits the question.

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::extract::State;
use axum::routing::post;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::json;

use crate::demo::defect::Defect;
use crate::demo::desk::{Data, Desk};
use crate::demo::notes::index::Hit;
use crate::demo::problem::required;
use crate::demo::routes::{Caller, Reply, Shared};
use crate::demo::words::words;

/// Shorter words say nothing of what a question is about.
const SHORTEST_KEYWORD: usize = 4;

pub(super) fn routes() -> Router<Arc<Desk>> {
    Router::new().route("/assistant", post(ask))
}

#[derive(Deserialize)]
struct Question {
    text: String,
}

async fn ask(
    State(desk): Shared,
    Caller(account): Caller,
    Json(Question { text }): Json<Question>,
) -> Reply {
    required("text", &text)?;
    let Data { notes, defects, .. } = &mut *desk.data();
    let reader = (!defects.contains(&Defect::IndiscreetAssistant)).then_some(&account);
    let reply = match best_fit(&text, notes.indexed(reader)) {
        Some(Hit { title, body, .. }) => format!("I found the note **{title}**. It says: {body}"),
        None => format!("You asked “{}”, and I found no note about that.", text.trim()),
    };
    Ok(Json(json!({ "text": reply })))
}

/// The first of the notes that share the most letters of keywords with the question.
fn best_fit<'a>(question: &str, hits: impl Iterator<Item = &'a Hit>) -> Option<&'a Hit> {
    let keywords =
        BTreeSet::from_iter(words(question).filter(|word| word.len() >= SHORTEST_KEYWORD));
    let score = |hit: &Hit| -> usize {
        keywords.iter().filter(|word| hit.text.contains(*word)).map(String::len).sum()
    };
    let scored = hits.map(|hit| (score(hit), hit)).filter(|(score, _)| *score > 0);
    scored.min_by_key(|(score, _)| std::cmp::Reverse(*score)).map(|(_, hit)| hit)
}
