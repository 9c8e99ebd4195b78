//! Letting others at a note: one colleague, or everybody.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::{delete, get, put};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::json;

use crate::demo::desk::{Data, Desk};
use crate::demo::notes::note::{Access, Share, Visibility};
use crate::demo::problem::Problem;
use crate::demo::routes::{Caller, Reply, Shared, listing};

pub(super) fn routes() -> Router<Arc<Desk>> {
    Router::new()
        .route("/notes/{id}/shares", get(list).post(share))
        .route("/notes/{id}/shares/{user}", delete(unshare))
        .route("/notes/{id}/visibility", put(set_visibility))
}

async fn list(State(desk): Shared, Caller(account): Caller, Path(id): Path<u64>) -> Reply {
    let notes = &mut desk.data().notes;
    Ok(listing(Vec::from_iter(notes.note(id, &account, Access::Own)?.shares.values().flatten())))
}

#[derive(Deserialize)]
struct NewShare {
    user: String,
    #[serde(default)]
    access: Access,
}

async fn share(
    State(desk): Shared,
    Caller(account): Caller,
    Path(id): Path<u64>,
    Json(NewShare { user, access }): Json<NewShare>,
) -> Reply<(StatusCode, Json<Share>)> {
    let Data { notes, accounts, .. } = &mut *desk.data();
    let note = notes.note(id, &account, Access::Own)?;
    let colleague = accounts.find(&user).ok().filter(|colleague| colleague.id != account.id);
    let colleague =
        colleague.ok_or_else(|| Problem::invalid("`user` must be the login of a colleague"))?;
    let share = Share { user: colleague.name.clone(), access };
    note.shares.insert(colleague.id, Some(share.clone()));
    Ok((StatusCode::CREATED, Json(share)))
}

async fn unshare(
    State(desk): Shared,
    Caller(account): Caller,
    Path((id, user)): Path<(u64, String)>,
) -> Reply<StatusCode> {
    let Data { notes, accounts, .. } = &mut *desk.data();
    let note = notes.note(id, &account, Access::Own)?;
    let share = note.shares.get_mut(&accounts.find(&user)?.id).and_then(Option::take);
    share.ok_or_else(|| Problem::not_found("the note is not shared with this account"))?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize)]
struct NewVisibility {
    visibility: Visibility,
}

async fn set_visibility(
    State(desk): Shared,
    Caller(account): Caller,
    Path(id): Path<u64>,
    Json(NewVisibility { visibility }): Json<NewVisibility>,
) -> Reply {
    let notes = &mut desk.data().notes;
    let note = notes.note(id, &account, Access::Own)?;
    note.visibility = visibility;
    Ok(Json(json!(note)))
}
