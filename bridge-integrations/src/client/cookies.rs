//! Each actor's cookies, for the length of a run.

use std::collections::BTreeMap;
use std::sync::Mutex;

use bridge_core::Secret;
use bridge_core::capability::Visit;
use cookie_store::{Cookie, CookieStore};
use http::header::{COOKIE, HeaderMap, HeaderValue, SET_COOKIE};
use url::Url;

use super::lock;

/// A browser's limits for one site.
const MOST_COOKIES: usize = 180;
const LONGEST_LINE: usize = 8192;
/// A shorter cookie is a preference, and concealing it would blot ordinary words out of the record.
const SHORTEST_SECRET: usize = 16;

/// By the actor's name.
#[derive(Default)]
struct Jars(Mutex<BTreeMap<String, CookieStore>>);

/// Adds the actor's cookies to a request. They replace any of the same name that it has.
pub(super) fn add(visit: &Visit, url: &Url, headers: &mut HeaderMap) {
    let jars = visit.scope().state::<Jars>();
    let jars = lock(&jars.0);
    let mut kept = jars.get(&visit.who().name).map(|jar| jar.matches(url)).unwrap_or_default();
    if kept.is_empty() {
        return;
    }
    kept.sort_by_key(|cookie| (std::cmp::Reverse(cookie.path.len()), cookie.name()));
    let given = headers.get_all(COOKIE).iter().filter_map(|line| line.to_str().ok());
    let given = given.flat_map(|line| line.split(';')).map(str::trim);
    let given =
        given.filter(|pair| kept.iter().all(|it| pair.split('=').next() != Some(it.name())));
    let kept = kept.iter().map(|cookie| format!("{}={}", cookie.name(), cookie.value()));
    let pairs: Vec<_> = given.map(str::to_owned).chain(kept).collect();
    if let Ok(mut value) = HeaderValue::try_from(pairs.join("; ")) {
        value.set_sensitive(true);
        headers.insert(COOKIE, value);
    }
}

/// Keeps the cookies that a response sets, and conceals them, except for the one named `public`.
pub(super) fn keep(visit: &Visit, url: &Url, headers: &HeaderMap, public: Option<&str>) {
    for line in headers.get_all(SET_COOKIE).iter().filter(|line| line.len() <= LONGEST_LINE) {
        let line = String::from_utf8_lossy(line.as_bytes()).into_owned();
        let Ok(cookie) = Cookie::parse(line, url) else { continue };
        let value = cookie.value_trimmed();
        let is_secret = value.len() >= SHORTEST_SECRET && value != visit.who().login;
        if is_secret && public != Some(cookie.name()) {
            visit.scope().conceal(&Secret::new(value));
        }
        let jars = visit.scope().state::<Jars>();
        let mut jars = lock(&jars.0);
        let jar = jars.entry(visit.who().name.clone()).or_default();
        let is_known = jar.iter_any().any(|known| known.name() == cookie.name());
        if is_known || jar.iter_unexpired().count() < MOST_COOKIES {
            // As in a browser, a cookie for another domain is ignored.
            _ = jar.insert(cookie, url);
        }
    }
}
