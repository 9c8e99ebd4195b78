//! The SQL oracle.

#[cfg(feature = "sql-postgres")]
mod live_protocols;
#[cfg(feature = "sql-sqlite")]
mod sqlite;

use bridge_core::capability::{Identity, Oracle as _, Param, Signature, Site};
use bridge_core::{Secret, Value};
use bridge_integrations::manifest;
use bridge_integrations::sql::{Question, SqlOracle};

use crate::trial::assert_has;

/// A connection string.
struct Database(String);

impl Database {
    async fn ask(&self, sql: &str, values: &[Value]) -> Result<Value, String> {
        self.ask_through(SqlOracle::new("db"), sql, values).await
    }

    async fn ask_through(
        &self,
        oracle: SqlOracle,
        sql: &str,
        values: &[Value],
    ) -> Result<Value, String> {
        let args = values.iter().enumerate().map(|(i, value)| (format!("a{i}"), value.clone()));
        let args: serde_json::Map<_, _> = args.collect();
        let mut signature =
            args.keys().fold(Signature::new("q", ""), |s, name| s.param(name, Param::String));
        args.keys().for_each(|name| signature.schema["properties"][name] = bridge_core::json!({}));
        let bind = |question: Question, name| question.bind(&format!("{{{{args.{name}}}}}"));
        let oracle =
            oracle.with_question(args.keys().try_fold(Question::new(signature, sql), bind)?);
        let site = Site::new("").with_secret("db", Secret::new(&self.0));
        let answer = oracle.ask(&site, &Identity::default(), "q", &args).await;
        answer.map_err(|fault| fault.to_string())
    }
}

#[test]
fn a_manifest_holds_no_connection_string_and_splices_no_value() {
    let refusals = manifest::parse(
        r#"name = "m"
        version = "1"
        target.health.get = "/"
        sql = { secret = "postgres://ann:hunter2@db/app", max_row = 5 }
        oracle.a.sql = "SELECT * FROM t WHERE name = '{{args.name}}'"
        oracle.b = { sql = "SELECT $1", bind = ["{{credential}}"] }"#,
    );
    let refusals = refusals.expect_err("refusals").to_string();
    assert_has(&refusals, &["name of a secret", "`max_rows`", "list it in `bind`", "`credential`"]);
    assert!(!refusals.contains("hunter2"));
}
