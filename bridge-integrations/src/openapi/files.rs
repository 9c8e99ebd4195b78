//! The files that a description refers to. Only those under its own folder are read.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::time::Duration;

use bridge_core::file::read_text;
use bridge_core::{Ceiling, Fault};
use futures::{StreamExt as _, stream};
use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use super::document::parse_tree;
use crate::client::Client;

const FETCH_TIMEOUT: Duration = Duration::from_secs(60);
const MOST_FILES: usize = 20_000;
const FETCHES_AT_ONCE: usize = 8;

/// Each file by its path under the description's folder, or why it is not read.
pub(super) type Files = HashMap<String, Result<Value, String>>;

pub(super) async fn fetch(client: &Client, url: &Url) -> Result<String, Fault> {
    let call = client.get(url).limit(Ceiling::FILE.get()).timeout(FETCH_TIMEOUT);
    Ok(call.fetch().await?.success()?.text().into_owned())
}

/// Reads every file that `root` leads to, and rewrites each `$ref` to start at the description's
/// folder, so that it means the same wherever it stands.
pub(super) async fn gather(client: &Client, root: &mut Value, location: &Url) -> Files {
    let (mut files, mut wanted, mut room) = (Files::new(), BTreeSet::new(), Ceiling::FILE.get());
    rebase(root, location, location, &mut wanted);
    while !wanted.is_empty() {
        let wave = stream::iter(std::mem::take(&mut wanted));
        let read = async |name: String| (read(client, location, &name).await, name);
        let mut wave = wave.map(read).buffered(FETCHES_AT_ONCE);
        while let Some((read, name)) = wave.next().await {
            let size = read.as_ref().map_or(0, |(_, text)| text.len());
            if size > room || files.len() == MOST_FILES {
                return files;
            }
            room -= size;
            let tree = read.and_then(|(url, text)| {
                let mut tree = parse_tree(&text).map_err(|error| error.to_string())?;
                rebase(&mut tree, &url, location, &mut wanted);
                Ok(tree)
            });
            files.insert(name, tree);
        }
        wanted.retain(|name| !files.contains_key(name));
    }
    files
}

async fn read(client: &Client, location: &Url, name: &str) -> Result<(Url, String), String> {
    const OUTSIDE: &str = "it is outside the description's folder";
    let folder = location.join(".").map_err(|error| error.to_string())?;
    let url = folder.join(name).ok().filter(|url| url.as_str().starts_with(folder.as_str()));
    let url = url.ok_or(OUTSIDE)?;
    if url.scheme() != "file" {
        let leads_up = percent_decode_str(name).decode_utf8_lossy().contains("../");
        if leads_up {
            return Err(OUTSIDE.into());
        }
        let text = fetch(client, &url).await.map_err(|fault| fault.to_string())?;
        return Ok((url, text));
    }
    // A link may lead out of the folder too.
    let real = |url: &Url| {
        let path = url.to_file_path().map_err(|()| OUTSIDE.to_owned())?;
        Path::canonicalize(&path).map_err(|error| error.to_string())
    };
    let path = real(&url)?;
    if !path.starts_with(real(&folder)?) {
        return Err(OUTSIDE.into());
    }
    Ok((url, read_text(&path).map_err(|error| error.to_string())?))
}

/// Rewrites the references in a tree that was read `from` a file, and notes the files they name.
fn rebase(node: &mut Value, from: &Url, description: &Url, wanted: &mut BTreeSet<String>) {
    match node {
        Value::Array(items) => {
            for item in items {
                rebase(item, from, description, wanted);
            }
        }
        Value::Object(table) => {
            for (key, value) in table {
                let Some(reference) = value.as_str().filter(|_| key == "$ref") else {
                    rebase(value, from, description, wanted);
                    continue;
                };
                let (file, pointer) = reference.split_once('#').unwrap_or((reference, ""));
                let Ok(url) = from.join(file) else { continue };
                let name = match description.make_relative(&url) {
                    _ if url == *description => String::new(),
                    Some(relative) if !relative.is_empty() => relative,
                    _ => url.into(),
                };
                *value = format!("{name}#{pointer}").into();
                wanted.extend(Some(name).filter(|name| !name.is_empty()));
            }
        }
        _ => {}
    }
}
