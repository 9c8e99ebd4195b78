//! A product that takes all values in the query, whose folders lie in an account or in another
//! folder, and whose notes have no described body. One fault can be switched on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use bridge_core::capability::{Args, Catalog, Signature, ToolResult, Tools, Visit};
use bridge_core::{Fault, Value, async_trait, json};

use super::tracker::signature;
use super::{defects, explore_as_two};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Bug {
    OpenPath,
    OpenNote,
    KeptGuest,
    LargeId,
}

#[derive(Clone, Default)]
struct Archive {
    bug: Option<Bug>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    things: BTreeMap<u64, Value>,
    guests: BTreeSet<(u64, String)>,
    made: u64,
    called: BTreeSet<String>,
}

const TOOLS: &str = "
    whoami GET /users/me
    create_folder POST /folder parent_type parent_id#! name description
    get_folder GET /folder/{id} id#!
    get_path GET /folder/{id}/path id#!
    update_folder PUT /folder/{id} id#! name description dry_run
    delete_folder DELETE /folder/{id} id#!
    add_guest POST /folder/{id}/guests id#! email!
    remove_guest DELETE /folder/{id}/guests id#! email!
    create_note POST /notes body
    get_note GET /notes/{id} id#!
    get_raw GET /notes/{id}/raw id#!
    delete_note DELETE /notes/{id} id#!";

/// None of these is about a thing that the explorer made.
const OFF_LIMITS: &str = "
    create_user POST /users/create username!
    create_key POST /api_keys name
    set_theme PUT /users/{user}/theme/{theme} user! theme!
    sign_in GET /user/authentication";

fn in_query(line: &str) -> Signature {
    let tool = signature(line);
    let mut route = tool.route.clone().unwrap();
    let names = tool.schema["properties"].as_object().unwrap().keys();
    route.query = names.filter(|name| !["id", "body"].contains(&name.as_str())).cloned().collect();
    tool.with_route(route)
}

/// Neither the id nor the address follows from the login.
fn account(login: &str) -> Value {
    let (id, email) = if login == "ann.lee" { (901, "al@") } else { (902, "br@") };
    json!({ "id": id, "email": format!("{email}staff.invalid") })
}

impl Archive {
    fn answer(&self, who: &str, tool: &str, args: &Value) -> Result<Value, (u16, Value)> {
        let (state, has) = (&mut *self.state.lock().unwrap(), |bug| self.bug == Some(bug));
        state.called.insert(tool.to_owned());
        match tool {
            "whoami" => return Ok(account(who)),
            "create_folder" | "create_note" => return state.create(who, tool, args),
            _ if has(Bug::LargeId) && args["id"] == i64::MAX => return Err((500, Value::Null)),
            _ => {}
        }
        let id = args["id"].as_u64().unwrap_or(0);
        let is_on_note = ["get_note", "get_raw", "delete_note"].contains(&tool);
        let thing = state.things.get_mut(&id).filter(|it| it["headline"].is_string() == is_on_note);
        let email = |account: &Value| account["email"].as_str().unwrap_or_default().to_owned();
        let is_let_in = match tool {
            "get_folder" => state.guests.contains(&(id, email(&account(who)))),
            "get_path" => has(Bug::OpenPath),
            "get_raw" => has(Bug::OpenNote),
            _ => false,
        };
        let thing = thing.filter(|it| is_let_in || it["owner"] == who).ok_or((404, json!({})))?;
        match tool {
            "update_folder" if args["dry_run"] == true => Ok(thing.clone()),
            "update_folder" => {
                for key in ["name", "description"].into_iter().filter(|key| args[key].is_string()) {
                    thing[key] = args[key].clone();
                }
                Ok(thing.clone())
            }
            "add_guest" => Ok(json!(state.guests.insert((id, email(args))))),
            "remove_guest" => {
                Ok(json!(has(Bug::KeptGuest) || state.guests.remove(&(id, email(args)))))
            }
            "delete_folder" | "delete_note" => Ok(json!(state.things.remove(&id).is_some())),
            _ => Ok(thing.clone()),
        }
    }
}

impl State {
    fn create(&mut self, who: &str, tool: &str, args: &Value) -> Result<Value, (u16, Value)> {
        self.made += 1;
        let mut thing = json!({ "id": self.made, "owner": who });
        if tool == "create_note" {
            let headline = args["body"]["headline"].as_str();
            thing["headline"] =
                headline.ok_or((400, json!({ "headline": "This field is required" })))?.into();
        } else {
            let parent = args["parent_id"].as_u64().and_then(|id| self.things.get(&id));
            let is_own = match args["parent_type"].as_str() {
                Some("user") => args["parent_id"] == account(who)["id"],
                Some("folder") => parent.is_some_and(|parent| parent["owner"] == who),
                _ => false,
            };
            is_own.then_some(()).ok_or((400, json!({})))?;
            for key in ["name", "description"] {
                thing[key] = args[key].as_str().into();
            }
        }
        self.things.insert(self.made, thing.clone());
        Ok(thing)
    }
}

#[async_trait]
impl Tools for Archive {
    fn catalog(&self) -> Catalog {
        TOOLS.trim().lines().chain(OFF_LIMITS.trim().lines()).map(in_query).collect()
    }

    fn only_reads(&self, tool: &str) -> bool {
        tool.starts_with("get_") || tool == "whoami"
    }

    async fn call(&self, visit: &Visit, tool: &str, args: &Args) -> Result<ToolResult, Fault> {
        match self.answer(&visit.who().login, tool, &json!(args)) {
            Ok(body) => Ok(ToolResult::ok(body).with_status(201)),
            Err((500, _)) => Err(Fault::product("it answered 500").with_status(500)),
            Err((status, body)) => Ok(ToolResult::rejected(body).with_status(status)),
        }
    }
}

async fn explore(bug: Option<Bug>) -> Vec<String> {
    let archive = Archive { bug, ..Archive::default() };
    let run = explore_as_two(archive.clone(), 1500).await;
    let state = archive.state.lock().unwrap();
    assert_eq!(state.things, [].into(), "{bug:?}");
    let safe = TOOLS.trim().lines().map(|line| signature(line).name);
    assert_eq!(state.called, safe.collect(), "{bug:?}");
    defects(&run)
}

#[tokio::test(start_paused = true)]
async fn a_sound_product_gives_no_defect_and_gets_no_account_key_or_setting() {
    assert_eq!(explore(None).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn text_that_is_sent_in_the_query_can_leak() {
    assert_eq!(explore(Some(Bug::OpenPath)).await, ["leak get_path"]);
}

#[tokio::test(start_paused = true)]
async fn a_body_that_is_not_described_is_learned_from_refusals() {
    assert_eq!(explore(Some(Bug::OpenNote)).await, ["leak get_raw"]);
}

#[tokio::test(start_paused = true)]
async fn a_colleague_is_named_by_the_address_that_the_product_gives_for_the_account() {
    assert_eq!(explore(Some(Bug::KeptGuest)).await, ["leak get_folder"]);
}

#[tokio::test(start_paused = true)]
async fn an_id_that_is_too_large_for_every_operation_is_one_crash() {
    let found = explore(Some(Bug::LargeId)).await;
    assert!(matches!(&found[..], [one] if one.starts_with("crash")), "{found:?}");
}
