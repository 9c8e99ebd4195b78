//! Tools that take Rust types.

use bridge_core::capability::{
    Args, Identity, Param, Signature, Site, ToolResult, Tools, TypedTools,
};
use bridge_core::{Value, json};

#[derive(serde::Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
struct Order {
    /// How many.
    count: u8,
}

fn args(value: Value) -> Args {
    serde_json::from_value(value).unwrap()
}

#[tokio::test]
async fn a_tool_gets_its_arguments_as_a_type_and_refuses_those_that_are_not_one() {
    let signature = Signature::new("double", "").param("count", Param::Integer);
    let tools = TypedTools::new().with_signature(signature.clone(), async |_, order: Order| {
        Ok(ToolResult::ok(order.count * 2))
    });
    let visit = Site::new("http://shop.invalid").visit(Identity::default(), None);
    let [two, too_many] = [2, 300].map(|count| args(json!({ "count": count })));
    assert_eq!(tools.call(&visit, "double", &two).await.unwrap().body, 4);

    assert!(tools.validate(&signature, &too_many).unwrap_err().contains("expected u8"));
    let unchecked = tools.call(&visit, "double", &too_many).await.unwrap();
    assert!(unchecked.body.to_string().contains("nothing was sent"));
}

#[cfg(feature = "schemars")]
#[test]
fn a_schema_is_derived_from_the_type() {
    let tools = TypedTools::new()
        .with_tool("order", "", async |_, order: Order| Ok(ToolResult::ok(order.count)));
    let catalog = tools.catalog();
    let schema = &catalog.fixed().unwrap()[0].schema;
    assert_eq!(schema["required"], json!(["count"]));
    assert_eq!(schema["properties"]["count"]["description"], "How many.");
}
