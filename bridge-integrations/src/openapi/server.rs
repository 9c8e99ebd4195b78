//! Where a description says that its API is.

use serde_json::Value;
use url::Url;

use super::document::{Document, entries, items, scalar};

/// Stands for the unknown origin of a description that was read from a file.
const NOWHERE: &str = "http://nowhere.invalid/";

#[derive(Default)]
pub(super) struct Server {
    /// For the project's `address`.
    pub(super) origin: Option<String>,
    /// What every path starts with: empty, or a path with no slash at its end.
    pub(super) base: String,
}

impl Server {
    /// The first server of a description, which was fetched `from` a URL or read from a file.
    pub(super) fn of(document: &Document, from: Option<&Url>) -> Self {
        let root = &document.root;
        if !document.is_swagger() {
            return Self::named(&document.at(&["servers"])[0], from);
        }
        let base = root["basePath"].as_str().unwrap_or_default().trim_start_matches('/');
        let Some(host) = root["host"].as_str().filter(|host| !host.is_empty()) else {
            return Self::at(&format!("/{base}"), from);
        };
        let offers = |scheme: &str| items(&root["schemes"]).any(|offered| offered == scheme);
        let scheme = match (offers("https"), offers("http"), from) {
            (true, false, _) | (true, true, None) | (false, false, None) => "https",
            (false, true, _) => "http",
            (_, _, Some(from)) => from.scheme(),
        };
        Self::at(&format!("{scheme}://{host}/{base}"), from)
    }

    /// An OpenAPI 3 server object, with its variables at their defaults.
    pub(super) fn named(server: &Value, from: Option<&Url>) -> Self {
        let pieces = server["url"].as_str().unwrap_or("/").split_inclusive('}').take(64);
        let default = |name: &str| {
            let (_, variable) = entries(&server["variables"]).find(|(key, _)| *key == name)?;
            scalar(&variable["default"])
        };
        let fill = |piece: &str| {
            let (text, name) = piece.strip_suffix('}')?.split_once('{')?;
            Some(format!("{text}{}", default(name)?))
        };
        let url: String = pieces.map(|piece| fill(piece).unwrap_or_else(|| piece.into())).collect();
        Self::at(&url, from)
    }

    fn at(url: &str, from: Option<&Url>) -> Self {
        let from = from.cloned().or_else(|| Url::parse(NOWHERE).ok());
        let Some(url) = from.and_then(|from| from.join(url).ok()) else { return Self::default() };
        let known = matches!(url.scheme(), "http" | "https") && !url.as_str().starts_with(NOWHERE);
        let base = Some(url.path().trim_end_matches('/')).filter(|base| base.starts_with('/'));
        Self {
            origin: known.then(|| url.origin().ascii_serialization()),
            base: base.unwrap_or_default().to_owned(),
        }
    }
}
