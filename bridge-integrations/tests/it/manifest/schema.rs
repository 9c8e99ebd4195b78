//! The schema for editors and the loader must accept the same files.

use bridge_core::file::Section;
use bridge_core::{Value, json};
use bridge_integrations::manifest;
use bridge_testkit::Result;

const SCHEMA: &str = include_str!("../../../../schemas/manifest.schema.json");
const EVERY_KEY: &str = include_str!("every-key.toml");

/// The tables whose keys are the user's own, or which may be of any shape.
const FREE: [&str; 7] = ["json", "query", "form", "schema", "state", "default", "absent"];

/// The JSON pointer of every value, outside the free tables.
fn pointers(value: &Value, at: &str, found: &mut Vec<String>) {
    found.push(at.to_owned());
    for (key, inner) in value.as_object().into_iter().flatten() {
        if !FREE.contains(&key.as_str()) {
            pointers(inner, &format!("{at}/{key}"), found);
        }
    }
}

#[test]
fn the_schema_and_the_loader_agree_on_unknown_keys_and_wrong_types() -> Result {
    let schema = jsonschema::validator_for(&serde_json::from_str(SCHEMA)?)?;
    let whole: Value = Section::parse("every-key.toml", EVERY_KEY)?.read()?;
    assert!(manifest::parse(EVERY_KEY)?.conversation(Some("billing")).is_some());
    assert!(schema.is_valid(&whole));

    let mut all = Vec::new();
    pointers(&whole, "", &mut all);
    // A conversation's keys depend on its protocol, so the schema leaves them open.
    all.retain(|at| !at.starts_with("/conversation") && !at.starts_with("/specialists/"));
    for pointer in all.iter().skip(1) {
        let mut stranger = whole.pointer(pointer).and_then(Value::as_object).cloned();
        stranger.iter_mut().for_each(|table| drop(table.insert("stranger".into(), json!([1]))));
        for change in stranger.map(Value::Object).into_iter().chain([json!([[]])]) {
            let mut changed = whole.clone();
            *changed.pointer_mut(pointer).expect("it is there") = change;
            let loaded = manifest::parse(&toml::to_string(&changed)?);
            assert_eq!(schema.is_valid(&changed), loaded.is_ok(), "{pointer}: {loaded:?}");
        }
    }
    Ok(())
}

#[test]
fn the_shipped_manifests_fit_the_schema() -> Result {
    let schema = jsonschema::validator_for(&serde_json::from_str(SCHEMA)?)?;
    for text in [
        bridge_testkit::demo::MANIFEST,
        include_str!("../../../../examples/projects/helpdesk.toml"),
    ] {
        assert!(schema.is_valid(&Section::parse("helpdesk.toml", text)?.read()?));
    }
    Ok(())
}

#[cfg(all(feature = "mcp", feature = "sql-sqlite"))]
#[test]
fn calls_and_queries_fit_the_schema() -> Result {
    let text = "name = 'shop'
        version = '1'
        mcp = { command = ['./server'], actor_env.TOKEN = '{{credential}}', typed.search = ['q'] }
        sql = { file = 'shop.db', max_rows = 5, timeout = '1s' }
        oracle.stock = { call = 'stock', args.sku = '{{args.sku}}', value = '$.count' }
        oracle.price = { sql = 'SELECT price FROM goods WHERE sku = $1', bind = ['{{args.sku}}'] }
        publish = { call = 'write', args.text = '{{artifact.body}}', reference = '$.url' }";
    let schema = jsonschema::validator_for(&serde_json::from_str(SCHEMA)?)?;
    assert!(manifest::parse(text)?.oracle().is_some());
    assert!(schema.is_valid(&Section::parse("shop.toml", text)?.read()?));
    Ok(())
}
