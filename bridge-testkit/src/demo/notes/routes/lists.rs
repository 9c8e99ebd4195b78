//! Lists of notes.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, Query, State};
use axum::routing::get;
use serde::Deserialize;

use super::paging::Page;
use crate::demo::defect::Defect;
use crate::demo::desk::{Data, Desk};
use crate::demo::problem::required;
use crate::demo::routes::{Caller, Reply, Shared};

pub(super) fn routes() -> Router<Arc<Desk>> {
    Router::new()
        .route("/notes", get(owned))
        .route("/folders/{id}/notes", get(in_folder))
        .route("/shared", get(shared))
        .route("/board", get(board))
        .route("/trash", get(trash))
        .route("/search", get(search))
}

async fn owned(State(desk): Shared, Caller(account): Caller, Query(page): Query<Page>) -> Reply {
    let Data { notes, defects, .. } = &*desk.data();
    page.shifted(notes.owned(&account), defects.contains(&Defect::SkippedNote).into())
}

async fn in_folder(
    State(desk): Shared,
    Caller(account): Caller,
    Path(id): Path<u64>,
    Query(page): Query<Page>,
) -> Reply {
    let Data { notes, defects, .. } = &*desk.data();
    notes.folder(id, &account)?;
    page.of(notes.in_folder(id, defects))
}

async fn shared(State(desk): Shared, Caller(account): Caller, Query(page): Query<Page>) -> Reply {
    let Data { notes, defects, .. } = &*desk.data();
    page.of(notes.shared_with(&account, defects))
}

async fn board(State(desk): Shared, _: Caller, Query(page): Query<Page>) -> Reply {
    page.of(desk.data().notes.board())
}

async fn trash(State(desk): Shared, Caller(account): Caller, Query(page): Query<Page>) -> Reply {
    page.of(desk.data().notes.trash(&account))
}

#[derive(Deserialize)]
pub(super) struct Search {
    #[serde(default)]
    pub q: String,
}

async fn search(
    State(desk): Shared,
    Caller(account): Caller,
    Query(Search { q }): Query<Search>,
    Query(page): Query<Page>,
) -> Reply {
    required("q", &q)?;
    let Data { notes, defects, .. } = &mut *desk.data();
    let mut found = page.of(notes.search(&q, &account, defects))?;
    found["query"] = q.into();
    Ok(found)
}
