//! The notes' pages, which only read. They are rendered here, for the account in the cookie `token`.

use std::sync::Arc;

use axum::Router;
use axum::extract::{FromRequestParts, Path, Query, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;

use super::lists::Search;
use crate::demo::accounts::Account;
use crate::demo::defect::Defect;
use crate::demo::desk::{Data, Desk};
use crate::demo::notes::note::{Access, Note};
use crate::demo::routes::Shared;

const LAYOUT: &str = include_str!("../web/layout.html");
/// The most links in one list.
const LONGEST_LIST: usize = 20;

pub(super) fn routes() -> Router<Arc<Desk>> {
    Router::new()
        .route("/notes", get(home))
        .route("/notes/{id}", get(note))
        .route("/folders/{id}", get(folder))
        .route("/board", get(board))
        .route("/trash", get(trash))
        .route("/search", get(search))
}

/// The account that is signed in. Anyone else is sent to the sign-in form.
struct Visitor(Account);

impl FromRequestParts<Arc<Desk>> for Visitor {
    type Rejection = Redirect;

    async fn from_request_parts(parts: &mut Parts, desk: &Arc<Desk>) -> Result<Self, Redirect> {
        let cookies = parts.headers.get(header::COOKIE).and_then(|value| value.to_str().ok());
        let mut cookies = cookies.unwrap_or_default().split(';');
        let token = cookies.find_map(|cookie| cookie.trim().strip_prefix("token="));
        let account = token.and_then(|token| desk.data().accounts.holder(token).cloned());
        account.map(Self).ok_or_else(|| Redirect::to("/"))
    }
}

async fn home(State(desk): Shared, Visitor(account): Visitor) -> Response {
    let Data { notes, defects, .. } = &*desk.data();
    let folders = notes.folders(&account).map(|folder| link("folders", folder.id, &folder.name));
    let unfiltered = defects.contains(&Defect::RecentNotesLeak);
    let recent = notes.live().filter(|note| unfiltered || note.access(&account).is_some());
    let sections = [
        list("Folders", folders),
        list("My notes", notes.owned(&account).map(note_link)),
        list("Shared with me", notes.shared_with(&account, defects).map(note_link)),
        list("Recently added", recent.map(note_link)),
    ];
    page("Notes", &sections.concat())
}

async fn note(State(desk): Shared, Visitor(account): Visitor, Path(id): Path<u64>) -> Response {
    let Data { notes, defects, .. } = &mut *desk.data();
    let Ok(note) = notes.note(id, &account, Access::Read) else { return not_found() };
    let comments = note.comments.values().rev();
    let comments = comments.map(|comment| escape(&format!("{}: {}", comment.author, comment.text)));
    let guard = if defects.contains(&Defect::NoteScriptError) { "" } else { "?" };
    let main = format!(
        "<p>By {}, version {}</p><p>{}</p>{}\
         <script>document.querySelector('main li'){guard}.classList.add('newest');</script>",
        escape(&note.owner),
        note.content.version,
        escape(&note.content.body),
        list("Comments", comments),
    );
    page(&note.content.title, &main)
}

async fn folder(State(desk): Shared, Visitor(account): Visitor, Path(id): Path<u64>) -> Response {
    let Data { notes, defects, .. } = &*desk.data();
    let Ok(folder) = notes.folder(id, &account) else { return not_found() };
    let contents = list("In this folder", notes.in_folder(id, defects).map(note_link));
    page(&folder.name, &format!("<p>{}</p>{contents}", escape(&folder.description)))
}

async fn board(State(desk): Shared, _: Visitor) -> Response {
    page("Notice board", &list("For everybody", desk.data().notes.board().map(note_link)))
}

async fn trash(State(desk): Shared, Visitor(account): Visitor) -> Response {
    let notes = &desk.data().notes;
    let titles = notes.trash(&account).map(|note| escape(&note.content.title));
    page("Trash", &list("Deleted notes", titles))
}

async fn search(
    State(desk): Shared,
    Visitor(account): Visitor,
    Query(Search { q }): Query<Search>,
) -> Response {
    let Data { notes, defects, .. } = &mut *desk.data();
    let hits = notes.search(&q, &account, defects).map(|hit| link("notes", hit.id, &hit.title));
    page("Search", &list(&format!("Results for “{q}”"), hits))
}

fn not_found() -> Response {
    let page = page("Not found", "<p>This does not exist, or it is not shared with you.</p>");
    (StatusCode::NOT_FOUND, page).into_response()
}

fn page(title: &str, main: &str) -> Response {
    let title = escape(title);
    Html(format!("{LAYOUT}<main><h1>{title}</h1>{main}</main>")).into_response()
}

/// A heading in plain text over items in HTML.
fn list(heading: &str, items: impl Iterator<Item = String>) -> String {
    let items = String::from_iter(items.take(LONGEST_LIST).map(|item| format!("<li>{item}</li>")));
    let items = if items.is_empty() { "<p>None.</p>".into() } else { format!("<ul>{items}</ul>") };
    format!("<h2>{}</h2>{items}", escape(heading))
}

fn note_link(note: &Note) -> String {
    link("notes", note.id, &note.content.title)
}

fn link(collection: &str, id: u64, text: &str) -> String {
    format!("<a href=\"/{collection}/{id}\">{}</a>", escape(text))
}

/// For text between tags. No attribute holds a user's text.
fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}
