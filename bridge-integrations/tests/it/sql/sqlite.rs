//! Questions to a SQLite file.

use std::time::Duration;

use bridge_core::{Outcome, json};
use bridge_integrations::sql::SqlOracle;
use bridge_testkit::conformance;

use super::Database;
use crate::support::{Stub, json_answer};
use crate::trial::{Trial, assert_ends, assert_has};

fn vendors() -> (Trial, Database) {
    let trial = Trial::new();
    let file = trial.folder().join("app.db");
    let schema = "CREATE TABLE vendors (name TEXT, days INTEGER, active BOOLEAN, tags JSON);
        INSERT INTO vendors VALUES ('Globex', 30, 1, '[\"eu\"]'), ('O''Neil', 45, 0, NULL);";
    rusqlite::Connection::open(&file).and_then(|db| db.execute_batch(schema)).expect("a database");
    let text = format!("sqlite:{}", file.display());
    (trial.with("url", &text), Database(text))
}

#[tokio::test]
async fn rows_are_objects_with_the_types_that_columns_declare() {
    let (_trial, db) = vendors();
    let rows = db.ask("SELECT *, x'0aff' AS raw FROM vendors LIMIT 1;", &[]).await;
    let row =
        json!({ "name": "Globex", "days": 30, "active": true, "tags": ["eu"], "raw": "\\x0aff" });
    assert_eq!(rows, Ok(json!([row])));
}

#[tokio::test]
async fn values_stay_data_and_are_bound_by_number() {
    let (_trial, db) = vendors();
    let sql = "SELECT days FROM vendors WHERE days > $2 AND name = $1";
    assert_eq!(db.ask(sql, &[json!("O'Neil"), json!(40)]).await, Ok(json!([{ "days": 45 }])));
    assert_eq!(db.ask(sql, &[json!("' OR ''='"), json!(0)]).await, Ok(json!([])));
    assert_has(db.ask(sql, &[json!("Globex")]).await.expect_err("too few"), &["`bind` gives 1"]);
}

#[tokio::test]
async fn nothing_can_be_written() {
    let (trial, db) = vendors();
    let copy = trial.folder().join("copy.db");
    for sql in [
        "DELETE FROM vendors RETURNING name",
        "SELECT 1; DELETE FROM vendors",
        "PRAGMA journal_mode = WAL",
        &format!("VACUUM INTO '{}'", copy.display()),
        &format!("ATTACH '{}' AS other", copy.display()),
    ] {
        assert!(db.ask(sql, &[]).await.is_err(), "{sql}");
    }
    assert_eq!(db.ask("SELECT count(*) AS n FROM vendors", &[]).await, Ok(json!([{ "n": 2 }])));
    assert!(Database(format!("sqlite:{}", copy.display())).ask("SELECT 1", &[]).await.is_err());
    assert!(!copy.exists());
}

#[tokio::test]
async fn too_many_rows_and_too_much_time_are_errors() {
    let (_trial, db) = vendors();
    let at_most = |rows| SqlOracle::new("db").with_max_rows(rows);
    assert!(db.ask_through(at_most(2), "SELECT * FROM vendors", &[]).await.is_ok());
    let many = db.ask_through(at_most(1), "SELECT * FROM vendors", &[]).await;
    assert_has(many.expect_err("too many"), &["`max_rows`"]);

    let endless =
        "WITH RECURSIVE n(i) AS (VALUES(1) UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n";
    let hasty = SqlOracle::new("db").with_timeout(Duration::from_millis(50));
    assert_has(db.ask_through(hasty, endless, &[]).await.expect_err("too slow"), &["`timeout`"]);
}

const TERMS: &str = r#"
    [oracle.terms]
    sql = "SELECT days FROM vendors WHERE name = $1"
    bind = ["{{args.vendor}}"]
    value = "$[0].days"
"#;

fn job(checks: &str) -> String {
    let script = "script = [{ finding = 'None.' }]";
    format!("[actors.ann]\n[jobs.j]\nactor = 'ann'\nerrand = 'Look'\n{script}\nexpect = [{checks}]")
}

#[tokio::test]
async fn a_manifest_mixes_queries_with_requests() {
    let stub = Stub::always(json_answer(200, json!("open")));
    let head = "name = 'm'\nversion = '1'\ntarget.health.get = '/'\noracle.state.get = '/state'";
    let trial = vendors().0.with("m.toml", &format!("{head}\n{TERMS}"));
    let project = |secrets: &str, vendor: &str| {
        let checks = format!(
            "{{ oracle = 'state', equals = 'open' }}, \
             {{ oracle = 'terms', args = {{ vendor = '{vendor}' }}, equals = 30 }}"
        );
        format!("integration = 'm.toml'\naddress = '{}'\n{secrets}\n{}", stub.address, job(&checks))
    };
    let secret = "secrets.database.file = 'url'";
    assert_ends(&trial.run(&project(secret, "Globex")).await, Outcome::Passed, "");
    assert_ends(&trial.run(&project(secret, "Acme")).await, Outcome::Errored, "matches nothing");
    conformance::integration(&trial.project(&project(secret, "Globex"))).await.assert_conforms();
    let unset = trial.project(&project("", "Globex")).plan("j");
    assert_has(unset.expect_err("a refusal"), &["the secret `database` is needed"]);
}

#[cfg(feature = "mcp")]
#[test]
fn an_mcp_project_may_ask_a_database() {
    let project =
        vendors().0.project(&format!("integration = 'mcp'\nsql.file = 'app.db'\n{TERMS}"));
    assert_eq!(project.integration().oracle().expect("an oracle").questions()[0].name, "terms");
}

#[cfg(feature = "chat")]
#[tokio::test]
async fn a_chat_reply_is_checked_against_the_database() {
    let (trial, _) = vendors();
    for (reply, outcome) in [("In 30 days.", Outcome::Passed), ("In 45 days.", Outcome::Failed)] {
        let stub = Stub::always(json_answer(200, json!({ "text": reply })));
        let project = format!(
            r#"integration = "chat"
            address = "{}"
            conversation = {{ protocol = "http", post = "/", json.text = "{{{{message}}}}", reply = "$.text" }}
            sql.file = "app.db"
            actors.ann.permit = ["conversation.say"]
            {TERMS}
            [jobs.j]
            actor = "ann"
            errand = "Ask"
            grant = ["conversation.say"]
            script = [{{ say = "Terms?" }}]
            expect = [{{ reply = "last", contains = {{ oracle = "terms", args.vendor = "Globex" }} }}]"#,
            stub.address
        );
        assert_ends(&trial.run(&project).await, outcome, "");
    }
}
