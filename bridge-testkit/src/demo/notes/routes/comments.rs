//! Comments. Whoever may read a note may comment on it.

use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::json;

use super::paging;
use crate::demo::defect::{Defect, Defects};
use crate::demo::desk::{Data, Desk};
use crate::demo::notes::note::{Access, Comment, Note};
use crate::demo::problem::{Problem, required};
use crate::demo::routes::{Caller, Reply, Shared};

const MOST_COMMENTS: usize = 100;

pub(super) fn routes() -> Router<Arc<Desk>> {
    Router::new()
        .route("/notes/{id}/comments", get(list).post(create))
        .route("/notes/{id}/comments/{comment}", get(read).patch(edit).delete(delete))
}

#[derive(Deserialize)]
struct Cursor {
    #[serde(default)]
    after: u64,
    limit: Option<usize>,
}

async fn list(
    State(desk): Shared,
    Caller(account): Caller,
    Path(id): Path<u64>,
    Query(Cursor { after, limit }): Query<Cursor>,
) -> Reply {
    let notes = &mut desk.data().notes;
    let comments = notes.note(id, &account, Access::Read)?.comments.values();
    let mut rest = comments.filter(|comment| comment.id > after);
    let items = Vec::from_iter(rest.by_ref().take(paging::size("limit", limit)?));
    let next = rest.next().and(items.last()).map(|last| last.id);
    Ok(Json(json!({ "items": items, "next": next })))
}

#[derive(Deserialize)]
struct Draft {
    text: String,
}

impl Draft {
    fn stored(self, defects: &Defects) -> Reply<String> {
        required("text", &self.text)?;
        let text = self.text.trim();
        if defects.contains(&Defect::MangledEmoji) {
            // As in a database column that holds three bytes for a character.
            return Ok(text.replace(|letter: char| letter.len_utf8() > 3, "?"));
        }
        Ok(text.to_owned())
    }
}

async fn create(
    State(desk): Shared,
    Caller(account): Caller,
    Path(note): Path<u64>,
    Json(draft): Json<Draft>,
) -> Reply<(StatusCode, Json<Comment>)> {
    let Data { notes, defects, .. } = &mut *desk.data();
    let id = notes.next_id();
    let comments = &mut notes.note(note, &account, Access::Read)?.comments;
    if comments.len() >= MOST_COMMENTS {
        return Err(Problem::conflict("the note has too many comments; delete some"));
    }
    let text = draft.stored(defects)?;
    let comment = Comment { id, note, author: account.name, author_id: account.id, text };
    comments.insert(id, comment.clone());
    Ok((StatusCode::CREATED, Json(comment)))
}

async fn read(
    State(desk): Shared,
    Caller(account): Caller,
    Path((note, id)): Path<(u64, u64)>,
) -> Reply {
    Ok(Json(json!(comment(desk.data().notes.note(note, &account, Access::Read)?, id)?)))
}

async fn edit(
    State(desk): Shared,
    Caller(account): Caller,
    Path((note, id)): Path<(u64, u64)>,
    Json(draft): Json<Draft>,
) -> Reply {
    let Data { notes, defects, .. } = &mut *desk.data();
    let comment = if defects.contains(&Defect::OpenCommentEdit) {
        comment(notes.unguarded(note)?, id)?
    } else {
        let comment = comment(notes.note(note, &account, Access::Read)?, id)?;
        if comment.author_id != account.id {
            return Err(Problem::forbidden("only its author may edit a comment"));
        }
        comment
    };
    comment.text = draft.stored(defects)?;
    Ok(Json(json!(comment)))
}

async fn delete(
    State(desk): Shared,
    Caller(account): Caller,
    Path((note, id)): Path<(u64, u64)>,
) -> Reply<StatusCode> {
    let notes = &mut desk.data().notes;
    let note = notes.note(note, &account, Access::Read)?;
    if comment(note, id)?.author_id != account.id && note.owner_id != account.id {
        return Err(Problem::forbidden("only its author or the note's owner may delete a comment"));
    }
    note.comments.remove(&id);
    Ok(StatusCode::NO_CONTENT)
}

fn comment(note: &mut Note, id: u64) -> Reply<&mut Comment> {
    note.comments.get_mut(&id).ok_or_else(|| Problem::not_found("there is no such comment"))
}
