//! Bodies and structured parameters, as published descriptions have them.

use bridge_core::{Value, json};

use super::{one, sent};

const FORM: &str = "application/x-www-form-urlencoded";

fn taking(method: &str, body: &Value) -> String {
    one(method, json!({ "requestBody": body }), &json!({}))
}

fn in_json(schema: &Value) -> Value {
    json!({ "content": { "application/json": { "schema": schema } } })
}

fn decoded(text: &Value) -> String {
    text.as_str().unwrap().replace("%5B", "[").replace("%5D", "]").replace("%2C", ",")
}

#[tokio::test]
async fn each_field_of_a_form_has_its_own_encoding() {
    let encoding = json!({
        "address": { "style": "deepObject" }, "ids": { "explode": false }, "at": { "explode": true },
    });
    let args = json!({ "address": { "lines": ["a", "b"], "zip": null }, "ids": [1, 2],
                       "at": { "x": 1 }, "tags": ["p", "q"] });
    let fixed = json!({ "properties": { "address": {}, "ids": {}, "at": {}, "tags": {} } });
    for (schema, args) in [(fixed, args.clone()), (json!({}), json!({ "body": args }))] {
        let body = json!({ "content": { FORM: { "schema": schema, "encoding": encoding } } });
        let request = sent(&taking("post", &body), "it", args).await.unwrap();
        let expected =
            "address[lines][0]=a&address[lines][1]=b&address[zip]=&ids=1,2&x=1&tags=p&tags=q";
        assert_eq!(decoded(&request["body"]), expected);
    }
}

#[tokio::test]
async fn a_read_with_an_empty_form_has_no_body_and_brackets_in_its_query() {
    let deep = |name, schema| json!({ "name": name, "in": "query", "style": "deepObject", "schema": schema });
    let range = json!({ "anyOf": [{ "type": "object" }, { "type": "integer" }] });
    let empty = json!({ "type": "object", "properties": {}, "additionalProperties": false });
    let operation = json!({
        "parameters": [deep("created", range), deep("expand", json!({ "type": "array" }))],
        "requestBody": { "content": { FORM: { "schema": empty } } },
    });
    let args = json!({ "created": { "gt": 5 }, "expand": ["a"] });
    let request = sent(&one("get", operation, &json!({})), "it", args).await.unwrap();
    assert_eq!(decoded(&request["line"]), "GET /things?created[gt]=5&expand[0]=a");
    assert!(request["headers"]["content-type"].is_null());
}

#[tokio::test]
async fn a_patch_is_sent_under_the_type_that_fits_its_shape() {
    let object = json!({ "schema": { "type": "object" } });
    let (list, merge) = ("application/json-patch+json", "application/merge-patch+json");
    let both = taking("patch", &json!({ "content": { list: object, merge: object } }));
    let request = sent(&both, "it", json!({ "body": { "a": 1 } })).await.unwrap();
    assert_eq!(request["headers"]["content-type"], merge);

    let only_list = taking("patch", &json!({ "content": { list: object } }));
    assert!(sent(&only_list, "it", json!({ "body": { "a": 1 } })).await.is_err());
    let request = sent(&only_list, "it", json!({ "body": [{ "op": "test" }] })).await.unwrap();
    assert_eq!(request["headers"]["content-type"], list);
}

#[tokio::test]
async fn an_optional_body_is_left_out_or_sent_whole() {
    let schema = json!({ "required": ["why"], "properties": { "why": {}, "when": {} } });
    let description = taking("post", &in_json(&schema));
    assert_eq!(sent(&description, "it", json!({})).await.unwrap()["body"], "");
    assert!(sent(&description, "it", json!({ "when": 1 })).await.is_err());
    assert_eq!(
        sent(&description, "it", json!({ "why": 1 })).await.unwrap()["body"],
        r#"{"why":1}"#
    );
}

#[tokio::test]
async fn a_write_with_no_described_body_may_send_any() {
    let description = one("post", json!({}), &json!({}));
    assert_eq!(sent(&description, "it", json!({})).await.unwrap()["body"], "");
    assert_eq!(sent(&description, "it", json!({ "body": [1] })).await.unwrap()["body"], "[1]");
}

#[tokio::test]
async fn what_is_read_only_in_one_part_is_not_required_by_another() {
    let id = json!({ "allOf": [{ "$ref": "#/components/schemas/Id" }] });
    let parts = json!([{ "properties": { "id": id, "name": {} } }, { "required": ["id", "name"] }]);
    let operation = json!({ "requestBody": in_json(&json!({ "allOf": parts })) });
    let description = one("put", operation, &json!({ "Id": { "readOnly": true } }));
    assert!(sent(&description, "it", json!({ "name": "a" })).await.is_ok());
    assert!(sent(&description, "it", json!({ "name": "a", "id": 1 })).await.is_err());
}

#[tokio::test]
async fn a_tool_accepts_all_that_its_description_does() {
    let text = json!({ "type": "string" });
    for (schema, value) in [
        (json!({ "nullable": true, "allOf": [text] }), json!(null)),
        (json!({ "nullable": true, "type": "string", "enum": ["a"] }), json!(null)),
        (json!({ "type": "string", "format": "int-or-string" }), json!(80)),
        (json!({ "type": "array", "prefixItems": [{}], "items": text }), json!([1, "a"])),
    ] {
        let body = in_json(&json!({ "required": ["a", "b"], "properties": { "a": schema } }));
        let args = json!({ "a": value, "b": 1 });
        let request = sent(&taking("put", &body), "it", args.clone()).await;
        assert_eq!(request.unwrap()["body"], args.to_string());
    }
}

#[tokio::test]
async fn multipart_is_chosen_for_a_file_that_the_other_types_cannot_carry() {
    let (json, multipart) = ("application/json", "multipart/form-data");
    for (other, format, required, expected) in [
        (FORM, "binary", false, multipart),
        (FORM, "uri", true, multipart),
        (FORM, "date", true, FORM),
        (json, "binary", true, multipart),
        (json, "binary", false, json),
        (json, "uri", true, json),
    ] {
        let properties = json!({ "file": { "type": "string", "format": format } });
        let required = Vec::from_iter(required.then_some("file"));
        let media = json!({ "schema": { "properties": properties, "required": required } });
        let body = json!({ "content": { other: media, multipart: media } });
        let request = sent(&taking("post", &body), "it", json!({ "file": "x" })).await.unwrap();
        let sent_as = request["headers"]["content-type"].as_str().unwrap();
        assert!(sent_as.starts_with(expected), "{body}: {sent_as}");
        assert_eq!(request["body"].to_string().contains("filename"), expected == multipart);
    }
}

#[tokio::test]
async fn a_multipart_body_has_its_fields_and_a_part_for_each_file() {
    let file = json!({ "type": "string", "format": "binary" });
    let properties =
        json!({ "scan": file, "more": { "type": "array", "items": file }, "label": {} });
    let body =
        json!({ "content": { "multipart/form-data": { "schema": { "properties": properties } } } });
    let args = json!({ "label": "Lunch", "scan": "data:image/png;base64,UE5H", "scan_name": "a.png",
                       "more": ["one", "two"] });
    let request = sent(&taking("post", &body), "it", args).await.unwrap();
    let boundary = request["headers"]["content-type"].as_str().unwrap();
    let boundary =
        format!("--{}", boundary.strip_prefix("multipart/form-data; boundary=").unwrap());
    let text = request["body"].as_str().unwrap().replace("\r\n", " ");
    let text = text.replace("Content-Disposition: form-data; ", "").replace('"', "");
    let expected = [
        "",
        "name=label  Lunch",
        "name=scan; filename=a.png Content-Type: image/png  PNG",
        "name=more; filename=file.txt Content-Type: text/plain  one",
        "name=more; filename=file.txt Content-Type: text/plain  two",
        "--",
    ];
    assert_eq!(text.split(&boundary).map(str::trim).collect::<Vec<_>>(), expected);
}
