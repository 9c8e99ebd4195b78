//! Who is alive: each owner holds an exclusive lock on a file of its own.
//!
//! The system drops the lock when the process dies, and no child inherits it, because Rust opens
//! files close-on-exec. A probe takes a *shared* lock, so that two probes never take each other for
//! the owner.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use bridge_core::os::create_private_folder;

use super::{Error, Folder};

/// Random, so never used again.
pub(super) type OwnerId = i64;

/// Owns the runs that wait for a worker, and never dies.
pub(super) const NOBODY: OwnerId = 0;

pub(super) struct Owner {
    id: OwnerId,
    path: PathBuf,
    _lock: File,
}

impl Owner {
    pub(super) fn claim(folder: &Folder) -> Result<Self, Error> {
        create_private_folder(&folder.owners())?;
        loop {
            let id = getrandom::u64().map_err(io::Error::from)?.cast_signed();
            let path = lock_path(folder, id);
            let lock = File::create_new(&path)?;
            lock.lock()?;
            // Until it was locked, `forget_the_dead` could take the file for a dead owner's.
            if path.try_exists()? {
                return Ok(Self { id, path, _lock: lock });
            }
        }
    }

    pub(super) fn id(&self) -> OwnerId {
        self.id
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        // A file that stays behind is unlocked, which says the same.
        let _ = fs::remove_file(&self.path);
    }
}

pub(super) fn is_dead(folder: &Folder, owner: OwnerId) -> Result<bool, Error> {
    match probe(&lock_path(folder, owner)) {
        Ok(lock) => Ok(lock.is_some()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(owner != NOBODY),
        Err(error) => Err(error.into()),
    }
}

/// Removes the lock files of dead owners, as far as the disk allows.
pub(super) fn forget_the_dead(folder: &Folder) {
    let files = fs::read_dir(folder.owners()).into_iter().flatten().flatten();
    for path in files.map(|file| file.path()) {
        // The probe's lock outlasts the file, so an owner that is just starting sees it go.
        if path.extension().is_some_and(|extension| extension == "lock")
            && let Ok(Some(_lock)) = probe(&path)
        {
            let _ = fs::remove_file(&path);
        }
    }
}

/// Takes a shared lock, unless an owner holds the file.
fn probe(path: &Path) -> io::Result<Option<File>> {
    let file = File::open(path)?;
    match file.try_lock_shared() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

fn lock_path(folder: &Folder, owner: OwnerId) -> PathBuf {
    folder.owners().join(format!("{owner:016x}.lock"))
}
