//! Files that name other files: a project's `include` and a manifest's `extends`.

use std::io;
use std::path::{Path, PathBuf};

use wildmatch::WildMatch;

use super::Section;
use super::source::Repeat;
use crate::base::{Refusals, read_text};

/// A longer chain of `extends` than this is a loop.
const MOST_BASES: usize = 8;

/// What a reader of the main file alone must find there.
const OWN_KEYS: [&str; 3] = ["format", "name", "include"];

impl Section {
    /// This file laid over the one that its `extends` names, if it names one.
    ///
    /// An entry of a top-level table, such as `[tools.search]`, replaces its namesake whole. A
    /// refusal points into the file that has the mistake, and a path starts at that file's folder.
    ///
    /// # Errors
    /// If that file cannot be read, or is not TOML.
    pub fn extended(&self) -> Result<Self, Refusals> {
        let mut bases: Vec<Self> = Vec::new();
        while let Some(key) = Some(bases.last().unwrap_or(self))
            .filter(|file| file.names_files("extends"))
            .map(|file| file.at("extends"))
        {
            if bases.len() == MOST_BASES {
                return Err(key.refuse("these files extend each other in a loop").into());
            }
            bases.push(key.load_named(key.resolve(key.read::<PathBuf>()?))?);
        }
        if bases.is_empty() { Ok(self.clone()) } else { self.joined(&bases, Repeat::Ignored) }
    }

    /// This file with those that its `include` lists. No entry may stand in two of them.
    pub(crate) fn with_included(&self) -> Result<Self, Refusals> {
        if !self.names_files("include") {
            return Ok(self.clone());
        }
        let (list, mut refusals) = (self.at("include"), Refusals::default());
        let (mut seen, mut files) = (vec![self.file().canonicalize().ok()], Vec::new());
        for (index, pattern) in list.read::<Vec<PathBuf>>()?.into_iter().enumerate() {
            let key = list.item(index);
            let paths = matching(&key.resolve(pattern)).map_err(|why| key.refuse(why));
            for path in refusals.keep(paths).into_iter().flatten() {
                let real = path.canonicalize().ok();
                if real.is_none() || !seen.contains(&real) {
                    seen.push(real);
                    files.extend(refusals.keep(key.load_named(path)));
                }
            }
        }
        for key in files.iter().flat_map(|file| OWN_KEYS.map(|key| file.at(key))) {
            refusals
                .extend(key.exists().then(|| key.refuse("it belongs in the project's main file")));
        }
        refusals.into_result(())?;
        self.joined(&files, Repeat::Refused)
    }

    fn load_named(&self, path: PathBuf) -> Result<Self, Refusals> {
        let unreadable = |error| self.refuse(format!("cannot read {}: {error}", path.display()));
        let text = read_text(&path).map_err(unreadable)?;
        Self::parse(path, text)
    }
}

/// The files whose names match the last part of a path, in order. `*` passes over hidden ones.
fn matching(pattern: &Path) -> Result<Vec<PathBuf>, String> {
    let name = pattern.file_name().unwrap_or_default().to_string_lossy();
    if !name.contains('*') {
        return Ok(vec![pattern.to_owned()]);
    }
    let (wanted, folder) = (WildMatch::new(&name), pattern.with_file_name("."));
    let names = folder
        .read_dir()
        .and_then(|all| all.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>());
    let mut names = names.map_err(|error| format!("cannot list {}: {error}", pattern.display()))?;
    names.retain(|name| {
        name.to_str().is_some_and(|name| !name.starts_with('.') && wanted.matches(name))
    });
    names.sort();
    if names.is_empty() {
        return Err(format!("no file matches {}", pattern.display()));
    }
    Ok(names.into_iter().map(|name| pattern.with_file_name(name)).collect())
}
