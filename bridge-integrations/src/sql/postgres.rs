//! One query on PostgreSQL, in a read-only transaction on a connection of its own.

use std::error::Error;
use std::fmt;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;

use bridge_core::capability::Scope;
use bridge_core::{Fault, Secret, excerpt};
use bytes::BytesMut;
use futures::TryStreamExt as _;
use serde_json::Value;
use tokio_postgres::types::{Format, IsNull, Kind, ToSql, Type, to_sql_checked};
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::Query;
use super::rows::{Rows, mismatch};
use crate::client::Transport;

/// Reads a connection string, as a URL or as `key=value` pairs.
fn config(text: &str) -> Result<Config, Fault> {
    // The driver knows neither mode, and rustls verifies the chain and the name in every mode.
    let text = ["sslmode=verify-full", "sslmode=verify-ca"]
        .iter()
        .fold(text.to_owned(), |text, mode| text.replace(mode, "sslmode=require"));
    // The driver's own message could quote a piece of the password.
    let mut config: Config = text.parse().map_err(|_| {
        Fault::ours(
            "the connection string cannot be read, or has an option that is not supported; \
             write it like postgres://USER:PASSWORD@HOST/DATABASE?sslmode=require",
        )
    })?;
    if config.get_application_name().is_none() {
        config.application_name("bridge");
    }
    Ok(config)
}

/// Nothing is spawned, so dropping the future closes the connection.
pub(super) async fn rows(
    connection_string: &str,
    transport: &Transport,
    scope: &Scope,
    query: Query,
) -> Result<Value, Fault> {
    let config = config(connection_string)?;
    // The scrubber knows the string only as a whole.
    if let Some(password) = config.get_password() {
        scope.conceal(&Secret::new(String::from_utf8_lossy(password)));
    }
    let mut tls = Arc::unwrap_or_clone(transport.tls()?);
    tls.alpn_protocols = vec![b"postgresql".to_vec()];
    let (client, mut connection) = (config.connect(MakeRustlsConnect::new(tls)).await)
        .map_err(|error| fault(error).context("cannot connect"))?;
    // Awaiting the connection itself would log the server's notices, which are content.
    let traffic = async move {
        while let Some(Ok(_notice)) = poll_fn(|cx| connection.poll_message(cx)).await {}
    };
    tokio::join!(read(client, query), traffic).0
}

/// The transaction is never committed: it ends with the connection, when `client` is dropped.
async fn read(client: Client, query: Query) -> Result<Value, Fault> {
    let Query { sql, params, timeout, max_rows } = query;
    let millis = timeout.as_millis().clamp(1, i32::MAX as u128);
    let begin = format!(
        "BEGIN READ ONLY; SET LOCAL statement_timeout = {millis}; SET LOCAL TIME ZONE 'UTC'"
    );
    client.batch_execute(&begin).await.map_err(fault)?;
    // Prepared alone first, so that the server vouches that it is one whole statement.
    let alone = client.prepare(&sql).await.map_err(fault)?;
    if alone.params().len() != params.len() {
        return Err(mismatch(alone.params().len(), params.len()));
    }
    let mut rows = Rows::new(alone.columns().iter().map(|column| column.name()), max_rows)?;
    // The server knows every type, an extension's too, so it is the one to write the JSON.
    let as_json = format!(
        "WITH bridge_rows AS (\n{sql}\n) \
         SELECT left(to_json(bridge_rows.*)::text, {}) FROM bridge_rows LIMIT {}",
        bridge_core::Ceiling::REPLY.get().min(1 << 30) + 1,
        max_rows.saturating_add(1).min(i64::MAX as usize),
    );
    let params = params.into_iter().map(Param);
    let mut found = pin!(client.query_raw(&as_json, params).await.map_err(fault)?);
    while let Some(row) = found.try_next().await.map_err(fault)? {
        let json: &str = row.try_get(0).map_err(fault)?;
        rows.weigh(json.len())?;
        let unreadable = |error| Fault::ours(format!("a row cannot be read as JSON: {error}"));
        rows.push(serde_json::from_str(json).map_err(unreadable)?)?;
    }
    Ok(rows.into_value())
}

/// A value bound as text, which the server reads as whatever type stands in its place.
struct Param(Value);

impl ToSql for Param {
    fn to_sql(
        &self,
        kind: &Type,
        out: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        let text = match &self.0 {
            Value::Null => return Ok(IsNull::Yes),
            value if matches!(*kind, Type::JSON | Type::JSONB) => value.to_string(),
            Value::Array(items) if matches!(kind.kind(), Kind::Array(_)) => array(items),
            value => plain(value),
        };
        out.extend_from_slice(text.as_bytes());
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}

// The driver logs its parameters.
impl fmt::Debug for Param {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Param(..)")
    }
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn array(items: &[Value]) -> String {
    let items = items.iter().map(|item| match item {
        Value::Null => "NULL".to_owned(),
        Value::Array(inner) => array(inner),
        item => format!("\"{}\"", plain(item).replace('\\', "\\\\").replace('"', "\\\"")),
    });
    format!("{{{}}}", items.collect::<Vec<_>>().join(","))
}

fn fault(error: tokio_postgres::Error) -> Fault {
    Fault::ours(match (error.as_db_error(), error.source()) {
        (Some(said), _) => {
            format!("PostgreSQL says: {} ({})", excerpt(said.message()), said.code().code())
        }
        (None, Some(cause)) if cause.to_string().contains("certificate") => {
            format!("{error}: {cause}; set `ca` under [transport], or use sslmode=disable")
        }
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    })
}
