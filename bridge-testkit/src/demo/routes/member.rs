//! What an account can do with its own token.

use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::auth::Caller;
use super::{Reply, Shared, listing};
use crate::demo::accounts::Account;
use crate::demo::articles::{Draft, Search};
use crate::demo::assistant::Assistant;
use crate::demo::desk::{Data, Desk};
use crate::demo::problem::short;
use crate::demo::tickets::{NewTicket, Ticket};

pub(super) fn routes() -> Router<Arc<Desk>> {
    Router::new()
        .route("/me", get(async |Caller(account): Caller| Json(account)))
        .route("/articles", get(search).post(publish))
        .route("/articles/{id}", get(read))
        .route("/tickets", post(open_ticket))
        .route("/assistant", post(ask))
}

async fn search(
    State(desk): Shared,
    Caller(account): Caller,
    Query(search): Query<Search>,
) -> Reply {
    let data = desk.data();
    let hits = data.articles.search(&search, account.rights(), &data.defects)?;
    Ok(listing(Vec::from_iter(
        hits.iter().map(|hit| json!({ "id": hit.id, "title": hit.title, "url": hit.url })),
    )))
}

async fn read(State(desk): Shared, Caller(account): Caller, Path(id): Path<u64>) -> Reply {
    Ok(Json(json!(desk.data().articles.read(id, account.rights())?)))
}

async fn publish(
    State(desk): Shared,
    Caller(account): Caller,
    Json(draft): Json<Draft>,
) -> Reply<(StatusCode, Json<Value>)> {
    let Data { articles, defects, .. } = &mut *desk.data();
    Ok((StatusCode::CREATED, Json(json!(articles.publish(draft, &account, defects)?))))
}

async fn open_ticket(
    State(desk): Shared,
    Caller(account): Caller,
    Json(ticket): Json<NewTicket>,
) -> Reply<(StatusCode, Json<Ticket>)> {
    let Data { tickets, defects, .. } = &mut *desk.data();
    Ok((StatusCode::CREATED, Json(tickets.open(ticket, account.id, defects)?)))
}

#[derive(Deserialize)]
struct Question {
    #[serde(default)]
    thread: String,
    text: String,
}

async fn ask(
    State(desk): Shared,
    Caller(account): Caller,
    Json(question): Json<Question>,
) -> Reply {
    Ok(Json(json!({ "text": reply(&desk, &account, question.thread, &question.text)? })))
}

pub(super) fn reply(desk: &Desk, account: &Account, thread: String, text: &str) -> Reply<String> {
    short("thread", &thread)?;
    let Data { articles, defects, threads, .. } = &mut *desk.data();
    let assistant = Assistant { articles, defects, rights: account.rights() };
    Ok(assistant.reply(threads.context(account.id, thread), text))
}
