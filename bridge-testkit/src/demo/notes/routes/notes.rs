//! One note, from its creation to the trash.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::{delete, get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::staff_only;
use crate::demo::accounts::Account;
use crate::demo::defect::Defect;
use crate::demo::desk::{Data, Desk};
use crate::demo::notes::note::{Access, Changes, Content, Note};
use crate::demo::problem::Problem;
use crate::demo::routes::{Caller, Reply, Shared, listing};

/// Under [`Defect::LostUpdate`], the time between an edit's read and its write, as a busy database would take.
const ROUND_TRIP: Duration = Duration::from_millis(60);

pub(super) fn routes() -> Router<Arc<Desk>> {
    Router::new()
        .route("/notes", post(create))
        .route("/notes/{id}", get(read).patch(edit).delete(move_to_trash))
        .route("/notes/{id}/history", get(history))
        .route("/trash/{id}", delete(purge))
        .route("/trash/{id}/restore", post(restore))
}

#[derive(Deserialize)]
struct NewNote {
    folder: Option<u64>,
    #[serde(flatten)]
    content: Changes,
}

async fn create(
    State(desk): Shared,
    Caller(account): Caller,
    Json(NewNote { folder, content }): Json<NewNote>,
) -> Reply<(StatusCode, Json<Value>)> {
    staff_only(&account)?;
    let notes = &mut desk.data().notes;
    if let Some(folder) = folder {
        notes.folder(folder, &account)?;
    }
    let note = Note {
        content: Content::default().with(content)?,
        id: notes.next_id(),
        folder,
        owner: account.name,
        owner_id: account.id,
        ..Note::default()
    };
    let body = json!(note);
    notes.add(note)?;
    Ok((StatusCode::CREATED, Json(body)))
}

async fn read(State(desk): Shared, Caller(account): Caller, Path(id): Path<u64>) -> Reply {
    Ok(Json(json!(desk.data().notes.note(id, &account, Access::Read)?)))
}

async fn history(State(desk): Shared, Caller(account): Caller, Path(id): Path<u64>) -> Reply {
    Ok(listing(&desk.data().notes.note(id, &account, Access::Read)?.history))
}

#[derive(Deserialize)]
struct Edit {
    /// The version that the editor saw. Without it, the edit applies to any.
    version: Option<u64>,
    #[serde(flatten)]
    changes: Changes,
}

impl Edit {
    fn next_version(self, data: &mut Data, id: u64, account: &Account) -> Reply<Content> {
        let current = &data.notes.note(id, account, Access::Edit)?.content;
        let (version, next) = (current.version, current.with(self.changes)?);
        if self.version.is_none_or(|seen| seen == version) {
            return Ok(next);
        }
        if data.defects.contains(&Defect::StaleEditSaved) {
            data.notes.revise(id, next)?;
        }
        let message = format!("the note is at `version` {version}; read it again");
        Err(Problem::new(StatusCode::PRECONDITION_FAILED, message))
    }
}

async fn edit(
    State(desk): Shared,
    Caller(account): Caller,
    Path(id): Path<u64>,
    Json(edit): Json<Edit>,
) -> Reply {
    let next = {
        let data = &mut *desk.data();
        let next = edit.next_version(data, id, &account)?;
        if !data.defects.contains(&Defect::LostUpdate) {
            return Ok(Json(json!(data.notes.revise(id, next)?)));
        }
        next
    };
    tokio::time::sleep(ROUND_TRIP).await;
    Ok(Json(json!(desk.data().notes.revise(id, next)?)))
}

async fn move_to_trash(
    State(desk): Shared,
    Caller(account): Caller,
    Path(id): Path<u64>,
) -> Reply<StatusCode> {
    let notes = &mut desk.data().notes;
    notes.note(id, &account, Access::Own)?.trashed = true;
    notes.reindex(id);
    Ok(StatusCode::NO_CONTENT)
}

async fn restore(State(desk): Shared, Caller(account): Caller, Path(id): Path<u64>) -> Reply {
    let notes = &mut desk.data().notes;
    notes.trashed(id, &account)?.trashed = false;
    notes.reindex(id);
    Ok(Json(json!(notes.note(id, &account, Access::Own)?)))
}

async fn purge(
    State(desk): Shared,
    Caller(account): Caller,
    Path(id): Path<u64>,
) -> Reply<StatusCode> {
    let notes = &mut desk.data().notes;
    notes.trashed(id, &account)?;
    notes.purge(id);
    Ok(StatusCode::NO_CONTENT)
}
