//! Manifests made from API descriptions, judged by the requests that their tools send.

mod answers;
mod bodies;
mod references;
mod signing_in;

#[cfg(feature = "gitea")]
mod live_gitea;

use axum::http::{HeaderMap, Method, Uri};
use axum::routing::get;
use axum::{Json, Router};
use bridge_core::capability::{Identity, Signature, Site};
use bridge_core::{Integration, Secret, Value, json};
use bridge_integrations::manifest;
use bridge_integrations::openapi::{Error, Filter, Import, convert, import};

const SHOP: &str = include_str!("shop.yaml");

fn all(description: &str) -> Import {
    convert(description, &Filter::new()).unwrap()
}

fn load(import: &Import) -> Integration {
    manifest::parse(&import.manifest).unwrap_or_else(|why| panic!("{why}\n{}", import.manifest))
}

fn signature(integration: &Integration, tool: &str) -> Signature {
    let catalog = integration.tools().unwrap().catalog();
    catalog.fixed().unwrap().iter().find(|one| one.name == tool).unwrap().clone()
}

/// A server that has a description at `/spec`, and echoes any other request.
async fn serve(description: &'static str) -> String {
    let echo = async |method: Method, uri: Uri, headers: HeaderMap, body: String| {
        let headers = headers.iter().map(|(name, value)| (name.as_str(), value.to_str().ok()));
        let headers: Value = headers.collect();
        Json(json!({ "line": format!("{method} {uri}"), "headers": headers, "body": body }))
    };
    let router = Router::new().route("/spec", get(description)).fallback(echo);
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, router).await });
    address
}

/// The request that a tool sends, or why its arguments are refused.
async fn sent(description: &str, tool: &str, args: Value) -> Result<Value, String> {
    let integration = load(&all(description));
    let tools = integration.tools().unwrap();
    tools.validate(&signature(&integration, tool), args.as_object().unwrap())?;
    Ok(sent_unchecked(&integration, tool, args).await)
}

async fn sent_unchecked(integration: &Integration, tool: &str, args: Value) -> Value {
    let (tools, args) = (integration.tools().unwrap(), args.as_object().unwrap());
    let visit = Site::new(&serve("").await).visit(Identity::default(), Some(Secret::new("a:b")));
    tools.call(&visit, tool, args).await.unwrap().body
}

/// A description whose one operation is the tool `it`, at `/things`.
fn one(method: &str, mut operation: Value, schemas: &Value) -> String {
    operation["operationId"] = "it".into();
    let paths = json!({ "/things": { method: operation } });
    json!({ "openapi": "3.0.3", "paths": paths, "components": { "schemas": schemas } }).to_string()
}

#[test]
fn every_operation_is_a_tool_or_is_left_out_with_its_reason() {
    let shop = all(SHOP);
    assert_eq!(shop.tools, ["get_ping", "listOrders", "orders_update", "post_finish", "batch"]);
    assert_eq!((&*shop.name, load(&shop).version()), ("corner-shop", "1.5"));
    assert_eq!(shop.address.as_deref(), Some("https://eu.shop.example"));
    assert!(shop.needs_credential && shop.manifest.contains(r#"health = { get = "/v2/ping" }"#));
    let expected = [
        "the parameter `theme` of GET /orders: a tool cannot set a cookie",
        "HEAD /orders/{id}: a manifest has no such method",
        "PUT /orders/{id}/photo: its body is image/png",
        "GET /remote: `common.yaml#/Page` is in another file",
        "POST /remote: it is on another server",
    ];
    assert_eq!(shop.left_out.len(), expected.len(), "{:?}", shop.left_out);
    for (left_out, start) in shop.left_out.iter().zip(expected) {
        assert!(left_out.to_string().starts_with(start), "{left_out}");
    }
}

#[test]
fn a_login_by_a_form_is_proposed_as_one() {
    let schema = json!({ "type": "object", "properties": { "username": { "type": "string" } } });
    let body = json!({ "content": { "application/x-www-form-urlencoded": { "schema": schema } } });
    let description = one("post", json!({ "requestBody": body }), &json!({}));
    let manifest = all(&description.replace("/things", "/login")).manifest;
    let proposed = r#"form = { username = "{{actor.login}}" }, secret = "$.access_token" }"#;
    assert!(manifest.contains(proposed), "{manifest}");
}

#[test]
fn a_filter_chooses_by_tag_or_operation_and_refuses_an_unknown_one() {
    let filter = Filter::new().tags(["orders"]).operations(["finish", "GET /ping"]);
    let tools = convert(SHOP, &filter).unwrap().tools;
    assert_eq!(tools, ["get_ping", "listOrders", "orders_update", "post_finish"]);

    let error = |filter| convert(SHOP, &filter).unwrap_err().to_string();
    assert!(error(Filter::new().tags(["Oders"])).contains("`Orders`"));
    assert!(error(Filter::new().operations(["listOrder"])).contains("`listOrders`"));
    assert!(error(Filter::new().operations(["POST /remote"])).contains("another server"));
}

#[tokio::test]
async fn parameters_land_where_and_as_the_description_says() {
    let args = json!({ "q": "a&b", "tag": ["x", "y"], "ids": "1,2", "state": "no", "by_day": "mon",
                       "X-Trace": "7" });
    let request = sent(SHOP, "listOrders", args).await.unwrap();
    let query = "q=a%26b&tag=x&tag=y&ids=1%2C2&state=no&by%5Bday%5D=mon";
    assert_eq!(request["line"], format!("GET /v2/orders?{query}"));
    assert_eq!([&request["headers"]["x-trace"], &request["headers"]["x-api-key"]], ["7", "a:b"]);

    assert_eq!(sent(SHOP, "listOrders", json!({})).await.unwrap()["line"], "GET /v2/orders");
    assert!(sent(SHOP, "listOrders", json!({ "state": "lost" })).await.is_err());
    assert_eq!(signature(&load(&all(SHOP)), "listOrders").typed, ["q"]);
}

#[tokio::test]
async fn the_properties_of_a_body_are_parameters_beside_their_namesakes() {
    let args = json!({ "id": "a/b", "body_id": 7, "gift_note": null, "parent": { "id": 6 } });
    let request = sent(SHOP, "orders_update", args).await.unwrap();
    assert_eq!(request["line"], "PATCH /v2/orders/a%2Fb");
    assert_eq!(request["body"], r#"{"id":7,"gift note":null,"parent":{"id":6}}"#);
    assert_eq!(request["headers"]["content-type"], "application/merge-patch+json");

    for wrong in [json!({ "id": "a" }), json!({ "id": "a", "body_id": 0 })] {
        assert!(sent(SHOP, "orders_update", wrong).await.is_err());
    }
}

#[tokio::test]
async fn a_form_and_a_list_are_bodies_too() {
    let form = sent(SHOP, "post_finish", json!({ "user": "a b", "password": "c" })).await;
    assert_eq!(form.unwrap()["body"], "user=a+b&password=c");
    assert_eq!(sent(SHOP, "batch", json!({ "body": [1] })).await.unwrap()["body"], "[1]");
    let schema = signature(&load(&all(SHOP)), "post_finish").schema;
    assert_eq!(schema["properties"]["password"]["format"], "password");
}

#[tokio::test]
async fn swagger_2_has_its_own_base_path_forms_and_ways_to_sign_in() {
    let key = |place| json!({ "type": "apiKey", "in": place, "name": "key" });
    for (scheme, pointer, expected) in [
        (json!({ "type": "basic" }), "/headers/authorization", "Basic YTpi"),
        (json!({ "type": "oauth2" }), "/headers/authorization", "Bearer a:b"),
        (key("cookie"), "/headers/cookie", "key=a:b"),
        (key("query"), "/line", "POST /api/notes?key=a%3Ab"),
    ] {
        let field = json!({ "name": "to", "in": "formData", "type": "array" });
        let description = json!({
            "swagger": "2.0", "basePath": "/api", "securityDefinitions": { "s": scheme },
            "paths": { "/notes": { "post": { "security": [{ "s": [] }], "parameters": [field] } } },
        });
        let request = sent(&description.to_string(), "post_notes", json!({ "to": "a,b" })).await;
        let request = request.unwrap();
        assert_eq!(request.pointer(pointer).unwrap(), expected);
        assert_eq!(request["body"], "to=a%2Cb");
    }
}

#[test]
fn text_in_a_description_cannot_add_to_the_manifest() {
    let text = "x\"\n[tools.more]\nget = '/{{credential}}' ''' \\";
    let parameter = json!({ "name": text, "in": "query", "schema": { "enum": [text] } });
    let operation = json!({ "operationId": text, "summary": text, "parameters": [parameter] });
    let description = json!({
        "openapi": "3.1.0", "info": { "title": text, "version": text },
        "paths": { "/a": { "get": operation }, "/{{credential}}": { "get": {} } },
    });
    let import = all(&description.to_string());
    assert_eq!(load(&import).tools().unwrap().catalog().fixed().unwrap().len(), 1);
    assert_eq!(import.left_out.len(), 1);
}

#[test]
fn what_is_no_description_is_refused_with_the_reason() {
    let doubled = |level| format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1);
    let laughs =
        format!("a0: &a0 {}\n{}", "x".repeat(9999), (1..60).map(doubled).collect::<String>());
    for (text, expected) in [
        ("", "no API description"),
        ("<!doctype html>", "web page"),
        (r#"{ "openapi": "#, "cannot be read"),
        ("swagger: '1.2'", "version 1.2"),
        ("openapi: 3.0.0", "none under `paths`"),
        ("openapi: 3.0.0\npaths: { /a: { $ref: '#/paths/~1a' } }", "loop"),
        (&"- ".repeat(5000), "nested too deeply"),
        (&laughs, "aliases expand"),
    ] {
        let error = convert(text, &Filter::new()).unwrap_err().to_string();
        assert!(error.contains(expected), "{expected}: {error}");
    }
}

#[tokio::test]
async fn a_description_is_read_from_a_url_or_a_file() {
    const BARE: &str = "openapi: 3.1.0\npaths: { '/a/{b}': { get: {} } }";
    let address = serve(BARE).await;
    let fetched = import(&format!("{address}/spec"), &Filter::new()).await.unwrap();
    assert_eq!((fetched.address.as_ref(), fetched.needs_credential), (Some(&address), false));
    assert!(load(&fetched).target().health(&Site::new(&address)).await.unwrap().up);

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("api.yaml").display().to_string();
    assert!(matches!(import(&path, &Filter::new()).await, Err(Error::File { .. })));
    std::fs::write(&path, BARE).unwrap();
    let read = import(&path, &Filter::new()).await.unwrap();
    assert_eq!((read.address, read.tools), (None, fetched.tools));
    assert_eq!(read.left_out[0].what, "a health request");
}
