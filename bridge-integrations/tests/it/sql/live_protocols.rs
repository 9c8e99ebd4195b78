//! Questions to a real PostgreSQL, as its superuser: only the connection stands in the way.

use std::time::Duration;

use bridge_core::json;
use bridge_integrations::sql::SqlOracle;

use super::Database;
use crate::trial::assert_has;

fn postgres() -> Database {
    Database(std::env::var("POSTGRES_URL").expect("POSTGRES_URL; run .ci/live protocols"))
}

#[tokio::test]
#[ignore = "needs .ci/live protocols"]
async fn values_of_every_type_go_in_and_come_out() {
    let sql = "SELECT $1::text AS text, $2::int + 1 AS int, $3::text[] AS list, $4::jsonb AS json,
        $5::timestamptz AS time, $6::bool AS bool, $7::uuid AS none, 1.50::numeric AS exact -- end";
    let (text, list) = (json!("'; DROP TABLE t; --"), json!(["a,\"b\\", null]));
    let time = json!("2026-01-02T03:04:05+01:00");
    let values =
        [text.clone(), json!(41), list.clone(), json!({ "a": 1 }), time, json!(true), json!(null)];
    let row = json!({
        "text": text, "int": 42, "list": list, "json": { "a": 1 },
        "time": "2026-01-02T02:04:05+00:00", "bool": true, "none": null, "exact": 1.5,
    });
    assert_eq!(postgres().ask(sql, &values).await, Ok(json!([row])));
}

#[tokio::test]
#[ignore = "needs .ci/live protocols"]
async fn nothing_can_be_written() {
    let db = postgres();
    let (client, connection) =
        tokio_postgres::connect(&db.0, tokio_postgres::NoTls).await.expect("a connection");
    tokio::spawn(connection);
    let schema =
        "DROP TABLE IF EXISTS kept; CREATE TABLE kept (id serial); INSERT INTO kept DEFAULT VALUES";
    client.batch_execute(schema).await.expect("a table");

    for sql in ["DELETE FROM kept RETURNING id", "SELECT nextval('kept_id_seq')"] {
        assert_has(db.ask(sql, &[]).await.expect_err(sql), &["read-only transaction"]);
    }
    for sql in ["TRUNCATE kept", "COMMIT; DELETE FROM kept", "SELECT 1) SELECT 1 --"] {
        assert!(db.ask(sql, &[]).await.is_err(), "{sql}");
    }
    assert_eq!(db.ask("SELECT id FROM kept ORDER BY id", &[]).await, Ok(json!([{ "id": 1 }])));
}

#[tokio::test]
#[ignore = "needs .ci/live protocols"]
async fn rows_size_and_time_are_bounded() {
    let (db, rows) = (postgres(), "SELECT generate_series(1, $1::int) AS n");
    assert!(db.ask(rows, &[json!(1000)]).await.is_ok());
    assert_has(db.ask(rows, &[json!(1001)]).await.expect_err("too many"), &["`max_rows`"]);
    let large = db.ask("SELECT repeat('x', 17000000)", &[]).await;
    assert_has(large.map(drop).expect_err("too large"), &["16 MiB"]);
    let hasty = SqlOracle::new("db").with_timeout(Duration::from_millis(300));
    let slow = db.ask_through(hasty, "SELECT pg_sleep(600)", &[]).await;
    assert_has(slow.expect_err("too slow"), &["timeout"]);
}

#[tokio::test]
#[ignore = "needs .ci/live protocols"]
async fn a_connection_that_fails_is_explained_without_its_password() {
    let url = postgres().0;
    let (_, place) = url.split_once('@').expect("a user");
    let wrong = Database(format!("postgres://postgres:hunter2@{place}")).ask("SELECT 1", &[]).await;
    let wrong = wrong.expect_err("a wrong password");
    assert_has(&wrong, &["password authentication failed"]);
    assert!(!wrong.contains("hunter2"));
    let plain = Database(format!("{url}?sslmode=verify-full")).ask("SELECT 1", &[]).await;
    assert_has(plain.expect_err("no TLS"), &["TLS"]);
}
