//! Prints the public items in a rustdoc JSON file, a line for each.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::Path;

use regex::{Captures, Regex};

/// Auto traits that nobody names, or that are not stable.
const UNPROMISED: [&str; 6] =
    ["Freeze", "RefUnwindSafe", "StructuralPartialEq", "Unpin", "UnsafeUnpin", "UnwindSafe"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let file = std::env::args().nth(1).ok_or("usage: bridge-api FILE.json")?;
    let own = Path::new(&file).file_stem().and_then(OsStr::to_str);
    let api = public_api::Builder::from_rustdoc_json(&file).omit_blanket_impls(true).build()?;
    let is_promised = |line: &String| {
        let is_missing_trait = line.starts_with("impl") && line.contains(" !core::");
        !is_missing_trait && !UNPROMISED.iter().any(|name| line.contains(&format!("::{name} for ")))
    };
    // Other crates' types come with their private modules, which may move at any time.
    let modules = Regex::new(r"\b([a-z_0-9]+)::(?:[a-z_0-9]+::)+")?;
    // So do core's own, whose private layers stand behind the public paths.
    let layer = Regex::new(r"^bridge_core::(base|data|ports|define|driver|ops)::")?;
    let shorten = |path: &Captures<'_>| match &path[1] {
        name if Some(name) == own && !layer.is_match(&path[0]) => path[0].to_owned(),
        name => format!("{name}::"),
    };
    let lines = api.items().map(ToString::to_string).filter(is_promised);
    let lines = lines.map(|line| modules.replace_all(&line, shorten).into_owned());
    BTreeSet::from_iter(lines).iter().for_each(|line| println!("{line}"));
    Ok(())
}
