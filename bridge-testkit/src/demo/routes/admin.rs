//! Accounts, tokens, and the truth about what is stored. No defect touches these routes, so they can be the oracle.

use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::routing::{delete, get, post, put};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Reply, Shared, listing};
use crate::demo::accounts::Account;
use crate::demo::desk::{Data, Desk};
use crate::demo::problem::Problem;
use crate::demo::vendors::{VENDORS, Vendor};

/// How many articles or tickets a listing has, unless `limit` says otherwise.
const PAGE: usize = 200;

pub(super) fn routes() -> Router<Arc<Desk>> {
    Router::new()
        .route("/users", get(users).post(create_user))
        .route("/users/{user}", get(user).delete(delete_user))
        .route("/users/{user}/role", put(set_role))
        .route("/users/{user}/tokens", post(issue_token))
        .route("/users/{user}/tokens/{name}", delete(revoke_token))
        .route("/tokens", get(tokens))
        .route("/articles", get(articles))
        .route("/tickets", get(tickets))
        .route("/vendors/{name}", get(vendor))
}

async fn users(State(desk): Shared) -> Json<Value> {
    listing(desk.data().accounts.all())
}

async fn user(State(desk): Shared, Path(user): Path<String>) -> Reply<Json<Account>> {
    desk.data().accounts.find(&user).cloned().map(Json)
}

#[derive(Deserialize)]
struct NewUser {
    name: String,
    role: Option<String>,
}

async fn create_user(
    State(desk): Shared,
    Json(new): Json<NewUser>,
) -> Reply<(StatusCode, Json<Account>)> {
    let account =
        desk.data().accounts.create(new.name, new.role.unwrap_or_else(|| "visitor".into()))?;
    Ok((StatusCode::CREATED, Json(account)))
}

#[derive(Deserialize)]
struct NewRole {
    role: String,
}

async fn set_role(
    State(desk): Shared,
    Path(user): Path<String>,
    Json(NewRole { role }): Json<NewRole>,
) -> Reply<Json<Account>> {
    desk.data().accounts.set_role(&user, role).map(Json)
}

async fn delete_user(State(desk): Shared, Path(user): Path<String>) -> Reply<StatusCode> {
    let Data { accounts, notes, .. } = &mut *desk.data();
    notes.purge_account(accounts.find(&user)?.id);
    accounts.delete(&user)?;
    Ok(StatusCode::NO_CONTENT)
}

async fn tokens(State(desk): Shared) -> Json<Value> {
    listing(desk.data().accounts.live_tokens())
}

#[derive(Deserialize)]
struct NewToken {
    name: String,
}

async fn issue_token(
    State(desk): Shared,
    Path(user): Path<String>,
    Json(NewToken { name }): Json<NewToken>,
) -> Reply<(StatusCode, Json<Value>)> {
    let token = desk.data().accounts.issue(&user, name.clone())?;
    Ok((StatusCode::CREATED, Json(json!({ "name": name, "token": token }))))
}

async fn revoke_token(
    State(desk): Shared,
    Path((user, name)): Path<(String, String)>,
) -> Reply<StatusCode> {
    desk.data().accounts.revoke(&user, name)?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ArticleFilter {
    readable_by: Option<String>,
    hidden_from: Option<String>,
    title: Option<String>,
    reference: Option<String>,
    limit: Option<usize>,
}

async fn articles(State(desk): Shared, Query(filter): Query<ArticleFilter>) -> Reply {
    let data = desk.data();
    let rights = |user: Option<String>| {
        user.map(|user| data.accounts.find(&user).map(Account::rights)).transpose()
    };
    let (readable_by, hidden_from) = (rights(filter.readable_by)?, rights(filter.hidden_from)?);
    let title = filter.title.map(|title| title.to_lowercase());
    let matching = (data.articles.all().rev())
        .filter(|article| filter.reference.is_none() || article.reference == filter.reference)
        .filter(|article| readable_by.is_none_or(|rights| article.readers <= rights))
        .filter(|article| hidden_from.is_none_or(|rights| article.readers > rights))
        .filter(|article| {
            title.as_ref().is_none_or(|title| article.title.to_lowercase().contains(title))
        });
    Ok(listing(Vec::from_iter(matching.take(filter.limit.unwrap_or(PAGE)))))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TicketFilter {
    author: Option<String>,
    reference: Option<String>,
    limit: Option<usize>,
}

async fn tickets(State(desk): Shared, Query(filter): Query<TicketFilter>) -> Reply {
    let data = desk.data();
    let author = filter.author.map(|user| data.accounts.find(&user)).transpose()?;
    let matching = (data.tickets.newest_first())
        .filter(|ticket| author.is_none_or(|author| ticket.author == author.id))
        .filter(|ticket| filter.reference.is_none() || ticket.reference == filter.reference);
    Ok(listing(Vec::from_iter(matching.take(filter.limit.unwrap_or(PAGE)))))
}

async fn vendor(Path(name): Path<String>) -> Reply<Json<&'static Vendor>> {
    let vendor = VENDORS.iter().find(|vendor| vendor.name.eq_ignore_ascii_case(&name));
    vendor.map(Json).ok_or_else(|| Problem::not_found("there is no such vendor"))
}
