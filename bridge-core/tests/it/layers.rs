//! Each layer of the crate imports only from those below it.

use std::fs;
use std::path::{Path, PathBuf};

const LAYERS: [&str; 6] = ["base", "data", "ports", "define", "driver", "ops"];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

/// The paths in a source that leave its layer upwards, or go through the public facade.
fn upward_paths(source: &str, allowed: &[&str], depth: usize) -> Vec<String> {
    let code = source.lines().filter(|line| !line.trim_start().starts_with("//"));
    let above_the_layer = "super::".repeat(depth);
    let is_upward = |line: &&str| {
        let is_allowed =
            |path: &str| allowed.iter().any(|one| path.starts_with(&format!("{one}::")));
        let leaves = depth > 1 && line.contains(&above_the_layer);
        leaves || !line.split("crate::").skip(1).all(is_allowed)
    };
    code.filter(is_upward).map(str::to_owned).collect()
}

#[test]
fn no_layer_imports_from_one_above_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut files = 0;
    for (index, layer) in LAYERS.iter().enumerate() {
        for file in sources(&root.join(layer)) {
            let modules = file.strip_prefix(&root).unwrap().iter().filter(|part| *part != "mod.rs");
            let source = fs::read_to_string(&file).unwrap();
            let upward = upward_paths(&source, &LAYERS[..=index], modules.count());
            assert_eq!(upward, [""; 0], "in {}", file.display());
            files += 1;
        }
    }
    assert_eq!(
        files + ["lib.rs", "facade.rs"].len(),
        sources(&root).len(),
        "a file is in no layer"
    );
}

#[test]
fn an_upward_import_is_seen_however_it_is_written() {
    for line in [
        "use crate::ops::Bridge;",
        "use crate::{Bridge};",
        "crate::Plan::new()",
        "use super::super::ops;",
    ] {
        assert_eq!(upward_paths(line, &["base", "data"], 2), [line]);
    }
    assert!(upward_paths("use crate::base::Fault;\n/// [crate::Bridge]", &["base"], 2).is_empty());
}
