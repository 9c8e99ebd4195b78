//! The files of a store, and how they come to be.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use bridge_core::os::{create_private_file, create_private_folder};

use super::Error;

pub(super) const DATABASE: &str = "bridge.db";

#[derive(Debug, Clone)]
pub(super) struct Folder(PathBuf);

impl Folder {
    /// The path is made absolute, because the host may change its working directory later.
    pub(super) fn new(path: &Path) -> Result<Self, Error> {
        Ok(Self(std::path::absolute(path)?))
    }

    pub(super) fn path(&self) -> &Path {
        &self.0
    }

    pub(super) fn database(&self) -> PathBuf {
        self.0.join(DATABASE)
    }

    pub(super) fn owners(&self) -> PathBuf {
        self.0.join("owners")
    }

    pub(super) fn has_database(&self) -> Result<bool, Error> {
        Ok(self.database().try_exists()?)
    }

    /// Whether the write-ahead log may hold commits that the database lacks.
    pub(super) fn has_log(&self) -> bool {
        fs::metadata(self.0.join(format!("{DATABASE}-wal"))).is_ok_and(|log| log.len() > 0)
    }

    /// Creates the database, unless another process gets there first.
    ///
    /// `fill` works on a draft that is then renamed, so nobody ever sees half a database.
    pub(super) fn create(&self, fill: fn(&Path) -> Result<(), Error>) -> Result<(), Error> {
        create_private_folder(&self.0)?;
        // In a folder that has other uses, `*` would hide the user's own files from git.
        if fs::read_dir(&self.0)?.next().is_none() {
            fs::write(self.0.join(".gitignore"), "*\n")?;
        }
        create_private_folder(&self.owners())?;
        let turn = File::create(self.owners().join("creator"))?;
        turn.lock()?;
        let created = self.create_alone(fill);
        // Closing is not enough while a child that another thread has forked shares the lock.
        turn.unlock()?;
        created
    }

    fn create_alone(&self, fill: fn(&Path) -> Result<(), Error>) -> Result<(), Error> {
        if self.has_database()? {
            return Ok(());
        }
        if self.has_log() {
            return Err(Error::Damaged(format!("{DATABASE} is gone, but its log is there")));
        }
        let draft = self.0.join(format!("{DATABASE}.new"));
        let file = create_private_file(&draft)?;
        fill(&draft)?;
        file.sync_all()?;
        // Closing any descriptor of a file drops the locks that SQLite holds on it in this process.
        drop(file);
        fs::rename(draft, self.database())?;
        for folder in self.0.ancestors().take(2) {
            // Not every system can sync a folder.
            let _ = File::open(folder).and_then(|folder| folder.sync_all());
        }
        Ok(())
    }
}
