//! The files that a job may upload: those that it names, in the project's folder.

use std::io::Read as _;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::base::{excerpt, suggest};
use crate::data::{Action, Attachment, Extra};
use crate::define::{AgentChoice, Job};

const LARGEST_FILE: u64 = 16 << 20;

#[derive(Clone, Default)]
pub(crate) struct Uploads {
    folder: PathBuf,
    named: Arc<[String]>,
}

impl Uploads {
    pub(crate) fn of(job: &Job, folder: PathBuf) -> Self {
        let script = if let AgentChoice::Own(agent) = &job.agent { agent.script() } else { None };
        let actions = script.into_iter().flat_map(|script| script.actions());
        // What is filled in later may come from the product, so only `files` can vouch for it.
        let written = Self::named_by(actions).filter(|name| job.verbatim || !name.contains("{{"));
        Self { folder, named: job.files.iter().cloned().chain(written).collect() }
    }

    pub(crate) fn named_by<'a>(
        actions: impl Iterator<Item = &'a Action>,
    ) -> impl Iterator<Item = String> {
        actions.filter_map(|action| match action {
            Action::Call { tool, args } if tool == Extra::Upload.tool() => {
                args.get("file")?.as_str().map(str::to_owned)
            }
            _ => None,
        })
    }

    pub(crate) fn named(&self) -> &[String] {
        &self.named
    }

    /// The gate's question. It does no I/O.
    pub(crate) fn permit(&self, name: &str) -> Result<(), String> {
        let is_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if !Path::new(name).components().all(is_inside) {
            return Err(outside(name));
        }
        if !self.named.iter().any(|one| one == name) {
            let hint = suggest(name, self.named.iter());
            return Err(format!("`{}` is not among the job's `files`; {hint}", excerpt(name)));
        }
        Ok(())
    }

    /// Where a permitted file really is. A link must not lead out of the folder either.
    pub(crate) fn locate(&self, name: &str) -> Result<PathBuf, String> {
        let real = |path: &str| Path::new(".").join(&self.folder).join(path).canonicalize();
        let (folder, file) = (real("."), real(name).map_err(|error| unreadable(name, &error))?);
        if !folder.is_ok_and(|folder| file.starts_with(folder)) {
            return Err(outside(name));
        }
        match file.metadata() {
            Ok(about) if about.is_file() && about.len() <= LARGEST_FILE => Ok(file),
            _ => Err(format!("`{}` must be a file of at most 16 MiB", excerpt(name))),
        }
    }

    pub(crate) fn read(&self, name: &str) -> Result<Attachment, String> {
        let mut content = Vec::new();
        std::fs::File::open(self.locate(name)?)
            .and_then(|file| file.take(LARGEST_FILE).read_to_end(&mut content))
            .map_err(|error| unreadable(name, &error))?;
        let bare = Path::new(name).file_name().unwrap_or_default();
        Ok(Attachment::new(bare.to_string_lossy(), content))
    }
}

fn outside(name: &str) -> String {
    format!("`{}` is not a path inside the project's folder", excerpt(name))
}

fn unreadable(name: &str, error: &std::io::Error) -> String {
    format!("`{}` cannot be read: {error}", excerpt(name))
}
