//! The web client's files.

use std::sync::Arc;

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

use crate::demo::desk::Desk;

const FILES: [(&str, &str, &str); 3] = [
    ("/", "text/html", include_str!("../web/index.html")),
    ("/web/app.js", "text/javascript", include_str!("../web/app.js")),
    ("/web/relay.js", "text/javascript", include_str!("../web/relay.js")),
];

pub(super) fn routes() -> Router<Arc<Desk>> {
    let add = |router: Router<_>, (path, kind, text)| {
        router.route(path, get(async move || ([(CONTENT_TYPE, kind)], text)))
    };
    FILES.into_iter().fold(Router::new(), add)
}
