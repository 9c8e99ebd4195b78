//! The connection: the format, the settings, and transactions.

use std::path::Path;
use std::time::Duration;

use bridge_core::store::StoreError;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, MAIN_DB, OpenFlags};
use url::Url;

use super::owner::{Owner, OwnerId};
use super::{Error, Folder};

/// The layout in `schema.sql` and what its rows may hold, kept as SQLite's `user_version`.
///
/// Format 1 has the same tables. It is raised at the first write, since a release that knows only
/// format 1 would ignore a marker's recipe, and take new kinds of step for damage.
const FORMAT: u32 = 2;
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"Brdg");

/// What a commit must survive.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Survives {
    Kill,
    PowerCut,
}

/// One owner's access to a store.
pub(super) struct Database {
    folder: Folder,
    /// Absent while the disk refuses writes. Each use then connects anew.
    writer: Option<Writer>,
    /// Claimed at the first write. It comes last so that it is dropped after the connection.
    owner: Option<Owner>,
}

struct Writer {
    connection: Connection,
    survives: Survives,
    format: u32,
}

/// A write transaction in progress.
pub(super) struct Transaction<'a> {
    pub(super) sql: &'a Connection,
    pub(super) owner: OwnerId,
}

impl Database {
    pub(super) fn create_or_open(folder: Folder) -> Result<Self, Error> {
        if !folder.has_database()? {
            folder.create(lay_out)?;
        }
        let writer = Some(Writer::connect(&folder)?);
        Ok(Self { writer, owner: Some(Owner::claim(&folder)?), folder })
    }

    pub(super) fn open(folder: Folder) -> Result<Self, Error> {
        if !folder.has_database()? {
            return Err(Error::Missing);
        }
        let mut database = Self { folder, writer: None, owner: None };
        database.read(|_| Ok(()))?;
        Ok(database)
    }

    pub(super) fn folder(&self) -> &Folder {
        &self.folder
    }

    /// Lends a connection outside any transaction.
    pub(super) fn read<T>(
        &mut self,
        read: impl FnOnce(&Connection) -> Result<T, Error>,
    ) -> Result<T, Error> {
        match get_or_try(&mut self.writer, || Writer::connect(&self.folder)) {
            Ok(writer) => read(&writer.connection),
            Err(error) if error.may_be_readable() => read(&connect_to_read(&self.folder)?),
            Err(error) => Err(error),
        }
    }

    /// Commits all that `write` does, or nothing.
    pub(super) fn write(
        &mut self,
        survives: Survives,
        write: impl FnOnce(&Transaction<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let writer = get_or_try(&mut self.writer, || Writer::connect(&self.folder))?;
        let owner = get_or_try(&mut self.owner, || Owner::claim(&self.folder))?.id();
        writer.make_commits_survive(survives)?;
        let sql = &writer.connection;
        let execute = |statement| sql.prepare_cached(statement)?.execute([]).map(drop);

        execute("BEGIN IMMEDIATE")?;
        let written = raise_format(sql, writer.format)
            .and_then(|()| write(&Transaction { sql, owner }))
            .and_then(|()| Ok(execute("COMMIT")?));
        if written.is_ok() {
            writer.format = FORMAT;
        }
        if !sql.is_autocommit() && execute("ROLLBACK").is_err() {
            self.writer = None;
        }
        written
    }
}

impl Writer {
    fn connect(folder: &Folder) -> Result<Self, Error> {
        let connection = connect(folder.database(), OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        if connection.is_readonly(MAIN_DB)? {
            return Err(Error::ReadOnly);
        }
        let format = check_format(&connection)?;
        connection.set_prepared_statement_cache_capacity(48);
        connection.execute_batch(
            "PRAGMA synchronous = NORMAL;
             PRAGMA fullfsync = ON;
             PRAGMA secure_delete = FAST;
             PRAGMA cache_size = -16384;
             PRAGMA journal_size_limit = 16777216;",
        )?;
        Ok(Self { connection, survives: Survives::Kill, format })
    }

    fn make_commits_survive(&mut self, survives: Survives) -> Result<(), Error> {
        if self.survives != survives {
            self.connection.execute_batch(match survives {
                Survives::Kill => "PRAGMA synchronous = NORMAL",
                Survives::PowerCut => "PRAGMA synchronous = FULL",
            })?;
            self.survives = survives;
        }
        Ok(())
    }
}

fn get_or_try<T>(
    slot: &mut Option<T>,
    make: impl FnOnce() -> Result<T, Error>,
) -> Result<&mut T, Error> {
    match slot {
        Some(value) => Ok(value),
        None => Ok(slot.insert(make()?)),
    }
}

fn connect(path: impl AsRef<Path>, flags: OpenFlags) -> Result<Connection, Error> {
    let mut connection =
        Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_handler(Some(wait_for_lock))?;
    Ok(connection)
}

/// Waits about 20 s in all. SQLite's own pauses grow to 100 ms, which lets a busy process starve
/// the others.
fn wait_for_lock(attempts: i32) -> bool {
    std::thread::sleep(Duration::from_micros(250) * attempts.clamp(1, 20).unsigned_abs());
    attempts < 4000
}

/// Connects without creating or changing a file.
fn connect_to_read(folder: &Folder) -> Result<Connection, Error> {
    let uri = Url::from_file_path(folder.database()).map_err(|()| Error::Missing)?;
    let attempt = |parameters: &str, settings: &str| {
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        let connection = connect(format!("{uri}?{parameters}"), flags)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        connection.execute_batch(settings)?;
        check_format(&connection).map(|_| connection)
    };
    if !folder.has_log() {
        return attempt("immutable=1", "");
    }
    // Readers share an index of the log. Without one no writer is at work, and SQLite can be made
    // to build its own in memory.
    let unlocked = if cfg!(windows) { "vfs=win32-none" } else { "vfs=unix-none" };
    attempt("readonly_shm=1", "").or_else(|error| match error.may_be_readable() {
        true => attempt(unlocked, "PRAGMA locking_mode = EXCLUSIVE"),
        false => Err(error),
    })
}

fn raise_format(connection: &Connection, last_seen: u32) -> Result<(), Error> {
    if last_seen < FORMAT && check_format(connection)? < FORMAT {
        connection.pragma_update(None, "user_version", FORMAT)?;
    }
    Ok(())
}

fn check_format(connection: &Connection) -> Result<u32, Error> {
    let header = |field| connection.pragma_query_value(None, field, |row| row.get::<_, i32>(0));
    if header("application_id")? != APPLICATION_ID {
        return Err(Error::Foreign);
    }
    match u32::try_from(header("user_version")?) {
        Ok(found @ 1..=FORMAT) => Ok(found),
        Ok(found) if found > FORMAT => Err(StoreError::Newer { found, known: FORMAT }.into()),
        _ => Err(Error::Damaged("it has no format version".into())),
    }
}

/// Fills a new file that nobody else can see yet, and that its creator syncs.
fn lay_out(path: &Path) -> Result<(), Error> {
    let schema = include_str!("schema.sql");
    Ok(connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?.execute_batch(&format!(
        "PRAGMA synchronous = OFF;
         PRAGMA journal_mode = MEMORY;
         PRAGMA auto_vacuum = INCREMENTAL;
         BEGIN;
         PRAGMA application_id = {APPLICATION_ID};
         PRAGMA user_version = {FORMAT};
         {schema}
         COMMIT;
         PRAGMA journal_mode = WAL;"
    ))?)
}
