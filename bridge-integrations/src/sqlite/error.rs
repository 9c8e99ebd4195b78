//! What can go wrong, and what to tell the user about it.

use std::io::{self, ErrorKind};
use std::path::Path;

use bridge_core::store::StoreError;
use rusqlite::ErrorCode;

use super::folder::DATABASE;

/// A failure that does not know yet which store it is about.
#[derive(Debug)]
pub(super) enum Error {
    /// Needs no more words.
    Store(StoreError),
    Missing,
    Foreign,
    NotAFolder,
    Full,
    ReadOnly,
    Busy,
    Damaged(String),
    Disk(String),
}

impl Error {
    /// Names the store, the cause and the next step.
    pub(super) fn at(&self, folder: &Path) -> StoreError {
        let folder = folder.display();
        StoreError::Failed(match self {
            Self::Store(error) => return error.clone(),
            Self::Missing => {
                format!("there is no store at {folder}; run a job first, or name another folder")
            }
            Self::Foreign => format!(
                "{DATABASE} in {folder} is not a Bridge store, or is damaged beyond recognition; \
                 move it away, or name another folder"
            ),
            Self::NotAFolder => {
                format!("a file is in the way of the store at {folder}; name another folder")
            }
            Self::Full => {
                format!("the store at {folder} cannot be written: the disk is full; make room")
            }
            Self::ReadOnly => format!(
                "the store at {folder} is read-only or closed to this user; \
                 check its permissions, or name another folder"
            ),
            Self::Busy => format!(
                "the store at {folder} stays locked by another process; \
                 look for one that is suspended or has {DATABASE} open, and try again"
            ),
            Self::Damaged(how) => format!(
                "the store at {folder} is damaged ({how}); \
                 restore it from a copy, or move it away to start a new one"
            ),
            Self::Disk(cause) => format!(
                "the store at {folder} cannot be used ({cause}); \
                 check that its disk is not full or read-only, and that this user may write there"
            ),
        })
    }

    /// Whether the store may be sound, and only the disk refuses to be written.
    pub(super) fn may_be_readable(&self) -> bool {
        matches!(self, Self::Full | Self::ReadOnly | Self::Disk(_))
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => Self::Full,
            ErrorKind::ReadOnlyFilesystem | ErrorKind::PermissionDenied => Self::ReadOnly,
            ErrorKind::NotADirectory => Self::NotAFolder,
            _ => Self::Disk(error.to_string()),
        }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self::Full,
            Some(ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => Self::ReadOnly,
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Self::Busy,
            Some(ErrorCode::NotADatabase) => Self::Foreign,
            // The statements are fixed, so a missing table or a value of the wrong type is damage.
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::Unknown) | None => {
                Self::Damaged(error.to_string())
            }
            Some(_) => Self::Disk(error.to_string()),
        }
    }
}
