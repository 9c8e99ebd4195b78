//! The `Link` header (RFC 8288), as far as paging needs it.

use crate::client::header::{HeaderMap, LINK};

/// The target of the link whose relation is `next`.
pub(super) fn next(headers: &HeaderMap) -> Option<&str> {
    let lines = headers.get_all(LINK).iter().filter_map(|line| line.to_str().ok());
    // A URL may hold commas and semicolons, but no angle brackets.
    let mut links = lines.flat_map(|line| line.split('<')).filter_map(|link| link.split_once('>'));
    links.find(|(_, parameters)| is_next(parameters)).map(|(target, _)| target)
}

fn is_next(parameters: &str) -> bool {
    let parameters = parameters.split([';', ',']).filter_map(|one| one.split_once('='));
    parameters
        .filter(|(name, _)| name.trim().eq_ignore_ascii_case("rel"))
        .flat_map(|(_, relations)| relations.split([' ', '"']))
        .any(|relation| relation.eq_ignore_ascii_case("next"))
}
