//! What a tool tells about itself: its route and what it answers with.

use bridge_core::json;
use bridge_integrations::manifest;

use super::{SHOP, all, load, one, sent_unchecked, signature};

const HEAD: &str = "name = 'a'\nversion = '1'\ntarget.health = { get = '/' }\n";

#[test]
fn a_route_says_where_each_argument_goes() {
    let route = signature(&load(&all(SHOP)), "listOrders").route.unwrap();
    assert_eq!((&*route.method, &*route.path), ("GET", "/v2/orders"));
    assert_eq!(route.query, ["q", "tag", "ids", "state", "by_day"]);
    assert_eq!(route.headers, ["X-Trace"]);

    let written = "settings.org = { default = 'acme' }\n\
        tools.t.put = '/{{settings.org}}/{{actor.login}}/{{args.file | path}}?v={{args.v}}'";
    let integration = manifest::parse(&format!("{HEAD}{written}")).unwrap();
    let route = signature(&integration, "t").route.unwrap();
    assert_eq!((&*route.path, route.query), ("/acme/{actor.login}/{file}", vec!["v".to_owned()]));
}

#[test]
fn an_answer_keeps_its_structure_and_the_names_of_its_things() {
    let named = |name: &str| json!({ "$ref": format!("#/components/schemas/{name}") });
    let schemas = json!({
        "Note": { "type": "object", "description": "Long.", "properties": {
            "owner": named("User"), "parent": named("Note"), "pin": { "writeOnly": true } } },
        "User": { "properties": { "id": { "type": "integer", "readOnly": true } } },
    });
    let answer = |schema| json!({ "content": { "application/json": { "schema": schema } } });
    let list = answer(json!({ "type": "array", "items": named("Note") }));
    let responses = json!({ "404": answer(named("User")), "200": list });
    let import = all(&one("get", json!({ "responses": responses }), &schemas));
    assert!(import.manifest.contains(r#"returns = ["Note"]"#), "{}", import.manifest);

    let owner = json!({ "title": "User", "properties": { "id": { "type": "integer" } } });
    let properties = json!({ "owner": owner, "parent": { "title": "Note", "type": "object" } });
    let note = json!({ "title": "Note", "type": "object", "properties": properties });
    let returns = signature(&load(&import), "it").returns;
    assert_eq!(returns, Some(json!({ "type": "array", "items": note })));
}

#[test]
fn a_misspelt_schema_or_styled_field_is_refused() {
    for (tool, expected) in [
        ("returns = 'Noet'", "did you mean `Note`?"),
        ("returns = 7", "give a JSON Schema"),
        ("styles.tags = 'commas'", "neither `query` nor `form`"),
    ] {
        let text = format!("{HEAD}schemas.Note = {{}}\n[tools.t]\nget = '/'\n{tool}");
        let refusals = manifest::parse(&text).unwrap_err().to_string();
        assert!(refusals.contains(expected), "{refusals}");
    }
}

#[tokio::test]
async fn arguments_that_the_schema_refuses_are_sent_as_they_are() {
    let shop = load(&all(SHOP));
    let args = json!({ "id": 1, "gift_note": [2], "colour": "red" });
    let request = sent_unchecked(&shop, "orders_update", args).await;
    assert_eq!(request["line"], "PATCH /v2/orders/1");
    assert_eq!(request["body"], r#"{"gift note":[2],"colour":"red"}"#);

    let request = sent_unchecked(&shop, "listOrders", json!({ "state": 7, "colour": "red" })).await;
    assert_eq!(request["line"], "GET /v2/orders?state=7&colour=red");
}

#[tokio::test]
async fn an_unknown_argument_replaces_no_field_and_an_open_schema_adds_none() {
    let tools = "tools.fixed = { post = '/', json = { by = 'us' }, query = { as = 'us' } }\n\
                 tools.open = { post = '/', json = { by = 'us' }, schema = {} }";
    let integration = manifest::parse(&format!("{HEAD}{tools}")).unwrap();
    for (tool, args) in [("fixed", json!({ "by": "me" })), ("open", json!({ "admin": true }))] {
        assert_eq!(sent_unchecked(&integration, tool, args).await["body"], r#"{"by":"us"}"#);
    }
}
