//! How a description's keys are sent, and the accounts that it suggests.

use bridge_core::json;
use bridge_integrations::manifest;

use super::{all, sent};

#[tokio::test]
async fn a_key_is_sent_in_its_documented_form_or_with_a_warning() {
    for (prose, header, warnings) in [
        ("Send `Token token=<KEY>`.", "Token token=a:b", 0),
        ("The API's header is\nAuthorization: Bot YOUR_TOKEN", "Bot a:b", 0),
        ("Tokens must be prepended with \"token\" and a space.", "Token a:b", 0),
        ("Your key, from `the settings`.", "Bearer a:b", 1),
    ] {
        let key = json!({ "type": "apiKey", "in": "header", "name": "Authorization", "description": prose });
        let description = json!({
            "swagger": "2.0", "securityDefinitions": { "key": key }, "security": [{ "key": [] }],
            "paths": { "/a": { "get": {} } },
        });
        let description = description.to_string();
        let request = sent(&description, "get_a", json!({})).await.unwrap();
        assert_eq!(request["headers"]["authorization"], header);
        assert_eq!(all(&description).warnings.len(), warnings);
    }
}

#[test]
fn an_operation_that_needs_two_keys_is_pointed_out() {
    let key = |name| json!({ "type": "apiKey", "in": "header", "name": name });
    let description = json!({
        "swagger": "2.0", "securityDefinitions": { "a": key("X-A"), "b": key("X-B") },
        "paths": { "/both": { "get": { "security": [{ "a": [], "b": [] }] } } },
    });
    assert!(all(&description.to_string()).warnings[0].contains("GET /both"));
}

#[test]
fn accounts_and_tokens_are_proposed_in_comments_that_load_once_uncommented() {
    let schema = json!({ "properties": { "username": {}, "password": {}, "bio": {} } });
    let create = json!({ "parameters": [{ "in": "body", "name": "b", "schema": schema }] });
    let description = json!({ "swagger": "2.0", "paths": {
        "/admin/users": { "post": create }, "/users/{name}": { "get": {} },
        "/users/{name}/tokens": { "post": {} }, "/users/{name}/tokens/{id}": { "delete": {} },
    } });
    let text = all(&description.to_string()).manifest;
    assert!(manifest::parse(&text).unwrap().actors().is_none());
    assert!(
        text.contains(r#"# revoke = { delete = "/users/{{actor.login}}/tokens/{{lease.id}}" }"#)
    );

    let keys = ["[actors]", "find =", "create =", "[credentials]", "issue =", "revoke ="];
    let text = keys.iter().fold(text, |text, key| text.replace(&format!("# {key}"), key));
    let integration = manifest::parse(&format!("{text}[secrets]\nstaff_password = 'For staff.'"));
    let integration = integration.unwrap();
    assert!(integration.actors().is_some() && integration.credentials().is_some());
}
