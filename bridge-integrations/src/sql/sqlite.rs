//! One query on a SQLite file, on a blocking thread and a connection of its own.

use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use bridge_core::{Fault, excerpt};
use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::{Value as Sql, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, Statement};
use serde_json::{Map, Value};

use super::Query;
use super::rows::{Rows, mismatch, not_a_query};

/// How many of SQLite's instructions run between two looks at whether anyone still waits.
const STRIDE: i32 = 1000;
/// The longest wait for a writer's lock. It cannot be interrupted, and a runtime's end awaits it.
const LOCK_WAIT: Duration = Duration::from_secs(5);

/// Dropping the future stops the statement.
pub(super) async fn rows(file: PathBuf, query: Query) -> Result<Value, Fault> {
    let waiting = Arc::new(());
    let waiter = Arc::downgrade(&waiting);
    let work = tokio::task::spawn_blocking(move || {
        let abandoned = move || waiter.strong_count() == 0;
        let connection = open(&file, query.timeout, abandoned).map_err(|error| {
            Fault::ours(format!("{} cannot be opened: {error}", file.display()))
        })?;
        read(&connection, query)
    });
    work.await.map_err(|error| Fault::ours(format!("the query was lost: {error}")))?
}

fn open(
    file: &Path,
    timeout: Duration,
    abandoned: impl FnMut() -> bool + Send + 'static,
) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut connection = Connection::open_with_flags(file, flags)?;
    connection.busy_timeout(timeout.min(LOCK_WAIT))?;
    connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    connection.set_limit(
        Limit::SQLITE_LIMIT_LENGTH,
        i32::try_from(bridge_core::Ceiling::REPLY.get()).unwrap_or(i32::MAX),
    )?;
    // Otherwise a misspelt "column" is read as a string, and the answer is quietly wrong.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    connection.progress_handler(STRIDE, Some(abandoned))?;
    // SQLite counts these as read-only, though they reach other files or take locks.
    connection.authorizer(Some(|context: AuthContext<'_>| match context.action {
        AuthAction::Attach { .. } | AuthAction::Transaction { .. } => Authorization::Deny,
        _ => Authorization::Allow,
    }))?;
    Ok(connection)
}

fn read(connection: &Connection, query: Query) -> Result<Value, Fault> {
    let mut statement = connection.prepare(&query.sql).map_err(fault)?;
    if !statement.readonly() {
        return Err(not_a_query());
    }
    let columns: Vec<(String, String)> = (statement.columns())
        .map(|column| (column.name().into(), column.decl_type().unwrap_or("").to_uppercase()))
        .collect();
    let mut rows = Rows::new(columns.iter().map(|(name, _)| name.as_str()), query.max_rows)?;
    bind(&mut statement, &query.params)?;
    let mut found = statement.raw_query();
    while let Some(row) = found.next().map_err(fault)? {
        let mut object = Map::new();
        for (index, (name, declared)) in columns.iter().enumerate() {
            let value = row.get_ref(index).map_err(fault)?;
            let length = match value {
                ValueRef::Text(bytes) | ValueRef::Blob(bytes) => bytes.len(),
                _ => size_of::<i64>(),
            };
            rows.weigh(name.len() + length)?;
            object.insert(name.clone(), cell(value, declared));
        }
        rows.push(object.into())?;
    }
    Ok(rows.into_value())
}

/// Binds `$2` to the second value, as PostgreSQL does. SQLite would go by order of appearance.
fn bind(statement: &mut Statement<'_>, values: &[Value]) -> Result<(), Fault> {
    let places = statement.parameter_count();
    if places != values.len() {
        return Err(mismatch(places, values.len()));
    }
    for place in 1..=places {
        let name = statement.parameter_name(place);
        let number = name.map_or(Some(place), |name| name.strip_prefix(['$', '?'])?.parse().ok());
        let value = number.and_then(|number| values.get(number.checked_sub(1)?));
        let value = value.ok_or_else(|| Fault::ours("name the parameters $1, $2 and so on"))?;
        statement.raw_bind_parameter(place, param(value)).map_err(fault)?;
    }
    Ok(())
}

fn param(value: &Value) -> Sql {
    match value {
        Value::Null => Sql::Null,
        Value::Bool(truth) => Sql::Integer((*truth).into()),
        Value::Number(number) => (number.as_i64().map(Sql::Integer))
            .or_else(|| number.as_f64().map(Sql::Real))
            .unwrap_or(Sql::Null),
        Value::String(text) => Sql::Text(text.clone()),
        nested => Sql::Text(nested.to_string()),
    }
}

/// SQLite has no booleans and no JSON, so the type that the column declares decides.
fn cell(value: ValueRef<'_>, declared: &str) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(bit @ (0 | 1)) if declared.starts_with("BOOL") => (bit == 1).into(),
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) if number.is_finite() => number.into(),
        ValueRef::Real(number) => if number > 0.0 { "Infinity" } else { "-Infinity" }.into(),
        ValueRef::Text(bytes) => (declared.starts_with("JSON"))
            .then(|| serde_json::from_slice(bytes).ok())
            .flatten()
            .unwrap_or_else(|| String::from_utf8_lossy(bytes).into()),
        ValueRef::Blob(bytes) => {
            let mut hex = String::from("\\x");
            bytes.iter().for_each(|byte| _ = write!(hex, "{byte:02x}"));
            hex.into()
        }
    }
}

fn fault(error: rusqlite::Error) -> Fault {
    match error.sqlite_error_code() {
        Some(ErrorCode::AuthorizationForStatementDenied | ErrorCode::ReadOnly) => not_a_query(),
        _ => Fault::ours(format!("SQLite says: {}", excerpt(&error.to_string()))),
    }
}
