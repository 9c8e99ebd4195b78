//! A product whose things have no room for a marker, and name an account by its UUID.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use bridge_core::capability::{Args, Catalog, Route, Signature, ToolResult, Tools, Visit};
use bridge_core::{Fault, Value, async_trait, json};

use super::explore_as_two;
use super::tracker::signature;

const ACCOUNT: &str = "8628ada6-1ed8-4696-8788-4ec7063f426b";

#[derive(Clone, Default)]
struct Badges(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    badges: BTreeSet<String>,
    made: u64,
    users: Vec<Value>,
}

#[async_trait]
impl Tools for Badges {
    fn catalog(&self) -> Catalog {
        let properties = json!({
            "code": { "type": "string", "maxLength": 8 },
            "user": { "type": "string", "format": "uuid" },
        });
        let schema =
            json!({ "type": "object", "properties": properties, "required": ["code", "user"] });
        let create = Signature::new("create_badge", "")
            .with_schema(schema.as_object().unwrap().clone())
            .with_route(Route::new("POST", "/badges"));
        let others = ["whoami GET /me", "delete_badge DELETE /badges/{id} id!"].map(signature);
        [create].into_iter().chain(others).collect()
    }

    async fn call(&self, _: &Visit, tool: &str, args: &Args) -> Result<ToolResult, Fault> {
        let (state, args) = (&mut *self.0.lock().unwrap(), json!(args));
        state.users.push(args["user"].clone());
        let is_code = args["code"].as_str().is_some_and(|code| code.len() == 6);
        let body = match tool {
            "whoami" => json!({ "id": ACCOUNT, "email": "desk@staff.invalid" }),
            "create_badge" if is_code && args["user"] == ACCOUNT => {
                state.made += 1;
                let id = format!("b{}", state.made);
                state.badges.insert(id.clone());
                json!({ "id": id, "code": args["code"], "user": ACCOUNT, "floor": 1, "valid": true })
            }
            "delete_badge" if args["id"].as_str().is_some_and(|id| state.badges.remove(id)) => {
                json!({})
            }
            _ => return Ok(ToolResult::rejected("No.").with_status(422)),
        };
        Ok(ToolResult::ok(body).with_status(200))
    }
}

#[tokio::test(start_paused = true)]
async fn a_thing_without_a_marker_is_deleted_and_a_uuid_is_tried_before_a_login() {
    let badges = Badges::default();
    explore_as_two(badges.clone(), 300).await;
    let state = badges.0.lock().unwrap();
    assert!(state.made > 5, "{}", state.made);
    assert_eq!(state.badges, [].into());
    let first = state.users.iter().find(|user| !user.is_null()).unwrap();
    assert_eq!(first.as_str().unwrap().len(), ACCOUNT.len());
}
