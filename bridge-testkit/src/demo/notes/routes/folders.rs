//! Folders.

use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::json;

use super::paging::Page;
use super::staff_only;
use crate::demo::accounts::Account;
use crate::demo::defect::Defect;
use crate::demo::desk::{Data, Desk};
use crate::demo::notes::store::{Folder, Notes};
use crate::demo::problem::{Problem, required, short};
use crate::demo::routes::{Caller, Reply, Shared};

pub(super) fn routes() -> Router<Arc<Desk>> {
    Router::new()
        .route("/folders", get(list).post(create))
        .route("/folders/{id}", get(read).patch(edit).delete(delete))
}

#[derive(Deserialize)]
struct Changes {
    name: Option<String>,
    description: Option<String>,
}

impl Changes {
    fn apply(self, mut folder: Folder, notes: &Notes, owner: &Account) -> Reply<Folder> {
        folder.name = self.name.unwrap_or(folder.name).trim().to_owned();
        folder.description = self.description.unwrap_or(folder.description);
        required("name", &folder.name)?;
        short("description", &folder.description)?;
        let name = folder.name.to_lowercase();
        let mut others = notes.folders(owner).filter(|other| other.id != folder.id);
        if others.any(|other| other.name.to_lowercase() == name) {
            return Err(Problem::conflict("you have a folder with this `name`; choose another"));
        }
        Ok(folder)
    }
}

async fn list(State(desk): Shared, Caller(account): Caller, Query(page): Query<Page>) -> Reply {
    page.of(desk.data().notes.folders(&account))
}

async fn create(
    State(desk): Shared,
    Caller(account): Caller,
    Json(changes): Json<Changes>,
) -> Reply<(StatusCode, Json<Folder>)> {
    staff_only(&account)?;
    let Data { notes, defects, .. } = &mut *desk.data();
    let (name, description) = Default::default();
    let blank = Folder { id: notes.next_id(), owner_id: account.id, name, description };
    let folder = changes.apply(blank, notes, &account)?;
    if defects.contains(&Defect::ApostropheCrash) && folder.name.contains('\'') {
        return Err(Problem::internal());
    }
    notes.save_folder(folder.clone())?;
    Ok((StatusCode::CREATED, Json(folder)))
}

async fn read(State(desk): Shared, Caller(account): Caller, Path(id): Path<u64>) -> Reply {
    Ok(Json(json!(desk.data().notes.folder(id, &account)?)))
}

async fn edit(
    State(desk): Shared,
    Caller(account): Caller,
    Path(id): Path<u64>,
    Json(changes): Json<Changes>,
) -> Reply<Json<Folder>> {
    let Data { notes, defects, .. } = &mut *desk.data();
    let before = notes.folder(id, &account)?.clone();
    let after = changes.apply(before.clone(), notes, &account)?;
    let mut saved = after.clone();
    if defects.contains(&Defect::UnsavedDescription) {
        saved.description = before.description;
    }
    notes.save_folder(saved)?;
    Ok(Json(after))
}

async fn delete(
    State(desk): Shared,
    Caller(account): Caller,
    Path(id): Path<u64>,
) -> Reply<StatusCode> {
    let notes = &mut desk.data().notes;
    notes.folder(id, &account)?;
    notes.delete_folder(id);
    Ok(StatusCode::NO_CONTENT)
}
