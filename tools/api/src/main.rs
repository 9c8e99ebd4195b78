//! Prints the public items in a rustdoc JSON file, a line for each.

use std::collections::BTreeSet;

/// Auto traits that nobody names, or that are not stable.
const UNPROMISED: [&str; 6] =
    ["Freeze", "RefUnwindSafe", "StructuralPartialEq", "Unpin", "UnsafeUnpin", "UnwindSafe"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let file = std::env::args().nth(1).ok_or("usage: bridge-api FILE.json")?;
    let api = public_api::Builder::from_rustdoc_json(file).omit_blanket_impls(true).build()?;
    let is_promised = |line: &String| {
        let is_missing_trait = line.starts_with("impl") && line.contains(" !core::");
        !is_missing_trait && !UNPROMISED.iter().any(|name| line.contains(&format!("::{name} for ")))
    };
    let lines = api.items().map(ToString::to_string).filter(is_promised);
    BTreeSet::from_iter(lines).iter().for_each(|line| println!("{line}"));
    Ok(())
}
