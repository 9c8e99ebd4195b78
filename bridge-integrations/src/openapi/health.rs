//! The request that tells whether the product is up. A description does not say which that is.

use url::Url;

use super::operation::Operation;
use super::server::Server;
use super::text::literal_path;

const LIKELY: [&str; 9] =
    ["health", "healthz", "healthcheck", "ready", "readyz", "live", "ping", "status", "version"];

/// The path that is likeliest to answer 2xx without a credential.
pub(super) fn path(
    operations: &[(String, Operation)],
    server: &Server,
    from: Option<&Url>,
) -> Option<String> {
    let plain = || operations.iter().map(|(_, operation)| operation).filter(|one| is_plain(one));
    let likely = || LIKELY.iter().flat_map(|word| plain().filter(move |one| ends_in(one, word)));
    let whole = |operation: &Operation| format!("{}{}", server.base, operation.path);
    let description = from.filter(|url| {
        url.query().is_none() && server.origin == Some(url.origin().ascii_serialization())
    });
    (likely().find(|one| one.is_open()).map(whole))
        .or_else(|| description.map(|url| url.path().to_owned()))
        // Descriptions often claim that everything needs a credential, when this does not.
        .or_else(|| likely().next().map(whole))
        .or_else(|| plain().find(|one| one.is_open()).map(whole))
}

/// Whether it is a `GET` that needs no argument.
fn is_plain(operation: &Operation) -> bool {
    operation.method == "get"
        && operation.path.starts_with('/')
        && literal_path(operation.path).is_ok()
        && operation.own_server().is_none()
        && operation.parameters().is_ok_and(|all| all.iter().all(|one| one["required"] != true))
}

fn ends_in(operation: &Operation, word: &str) -> bool {
    let last = operation.path.trim_end_matches('/').rsplit('/').next();
    last.is_some_and(|last| last.trim_start_matches('_').eq_ignore_ascii_case(word))
}
