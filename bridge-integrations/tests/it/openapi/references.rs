//! Descriptions that are split over several files.

use axum::Router;
use axum::routing::get;
use bridge_core::json;
use bridge_integrations::openapi::{Filter, Import, import};

use super::{load, signature};

const FILES: [(&str, &str); 5] = [
    (
        "api/main.yaml",
        "openapi: 3.0.3
paths:
  /orders: { post: { $ref: 'orders/add one.yaml' }, get: { $ref: gone.yaml } }
  /secrets: { get: { $ref: ../outside.yaml } }
components: { schemas: { Count: { type: integer } } }",
    ),
    (
        "api/orders/add one.yaml",
        "operationId: add
requestBody: { content: { application/json: { schema: { $ref: '../shared.yaml#/Order' } } } }",
    ),
    (
        "api/shared.yaml",
        "Order: { properties: { item: { $ref: '#/Item' }, count: { $ref: 'main.yaml#/components/schemas/Count' } } }
Item: { $ref: orders/item.json }",
    ),
    ("api/orders/item.json", r#"{ "type": "boolean" }"#),
    ("outside.yaml", "operationId: outside"),
];

fn assert_whole(import: &Import) {
    assert_eq!(import.tools, ["add"], "{:?}", import.left_out);
    let expected = json!({ "item": { "type": "boolean" }, "count": { "type": "integer" } });
    assert_eq!(signature(&load(import), "add").schema["properties"], expected);
    let [gone, outside] = [0, 1].map(|index| import.left_out[index].to_string());
    assert!(gone.starts_with("GET /orders: `gone.yaml` is not read"), "{gone}");
    assert!(outside.ends_with("it is outside the description's folder"), "{outside}");
}

#[tokio::test]
async fn references_lead_into_files_under_the_folder_and_no_further() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir_all(folder.path().join("api/orders")).unwrap();
    for (name, text) in FILES {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let main = folder.path().join(FILES[0].0);
    assert_whole(&import(main.to_str().unwrap(), &Filter::new()).await.unwrap());
}

#[tokio::test]
async fn references_of_a_fetched_description_are_fetched_from_beside_it() {
    let router = FILES.into_iter().fold(Router::new(), |router, (name, text)| {
        router.route(&format!("/{}", name.replace(' ', "%20")), get(text))
    });
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let main = format!("http://{}/{}", listener.local_addr().unwrap(), FILES[0].0);
    tokio::spawn(async { axum::serve(listener, router).await });
    assert_whole(&import(&main, &Filter::new()).await.unwrap());
}

#[test]
fn a_manifest_of_ones_own_replaces_a_generated_tool_and_keeps_the_rest() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("shop.toml"), super::all(super::SHOP).manifest).unwrap();
    let own = |text: &str| {
        std::fs::write(folder.path().join("own.toml"), text).unwrap();
        bridge_integrations::manifest::load(folder.path().join("own.toml"))
    };
    let shop = own("extends = 'shop.toml'\ntools.batch.put = '/v3/batch'").unwrap();
    let route = |tool| signature(&shop, tool).route.unwrap();
    assert_eq!([route("batch").path, route("listOrders").path], ["/v3/batch", "/v2/orders"]);

    assert!(own("extends = 'own.toml'").unwrap_err().to_string().contains("in a loop"));
    assert!(own("extends = 'gone.toml'").unwrap_err().to_string().contains("own.toml:1"));
}
