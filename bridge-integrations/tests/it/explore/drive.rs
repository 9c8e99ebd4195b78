//! A product whose paths spell out their verbs: private files, and boards that are shared by a list
//! of grants. One fault can be switched on.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use bridge_core::capability::{Args, Catalog, ToolResult, Tools, Visit};
use bridge_core::{Fault, Value, async_trait, json};

use super::tracker::signature;
use super::{defects, explore_as_two, respond};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Bug {
    OpenDownload,
    RemovalDeletes,
    KeptGrant,
    StoredNull,
}

#[derive(Clone, Default)]
struct Drive {
    bug: Option<Bug>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    things: BTreeMap<u64, Value>,
    contents: BTreeMap<u64, Value>,
    made: u64,
    has_new_settings: bool,
}

const TOOLS: &str = "
    upload POST /files file! file_name
    get_file GET /files/by-id/{id} id#!
    download GET /files/download/{id} id#!
    delete_file POST /files/by-id/{id}/delete id#!
    create_board POST /boards/create title! description data
    get_board GET /boards/{id} id#!
    update_board POST /boards/{id}/update id#! title description data
    set_access POST /boards/{id}/access/update id#! grants!
    remove_file POST /boards/{id}/file/remove id#! file_id#!
    delete_board DELETE /boards/{id}/delete id#!
    set_banners POST /settings/banners text!";

impl Drive {
    fn answer(&self, who: &str, tool: &str, args: &Value) -> Result<Value, u16> {
        let (state, has) = (&mut *self.state.lock().unwrap(), |bug| self.bug == Some(bug));
        if matches!(tool, "upload" | "create_board") {
            return state.create(who, args);
        }
        state.has_new_settings |= tool == "set_banners";
        let id = args["id"].as_u64().ok_or(404u16)?;
        let is_on_file = ["get_file", "download", "delete_file"].contains(&tool);
        let thing = state.things.get_mut(&id).filter(|it| it["grants"].is_null() == is_on_file);
        let thing = thing.ok_or(404u16)?;
        let mut grants = thing["grants"].as_array().into_iter().flatten();
        let is_guest = tool == "get_board" && grants.any(|grant| grant["username"] == who);
        if thing["owner"] != who && !is_guest && !(tool == "download" && has(Bug::OpenDownload)) {
            return Err(404);
        }
        match tool {
            "get_board" if thing["title"].is_null() => Err(500),
            "get_file" | "get_board" => Ok(thing.clone()),
            "download" => Ok(state.contents[&id].clone()),
            "update_board" => {
                if has(Bug::StoredNull) && args.get("title") == Some(&Value::Null) {
                    thing["title"] = Value::Null;
                }
                update(thing, args)
            }
            "set_access" => {
                let grants = args["grants"].as_array().ok_or(422u16)?;
                let is_known =
                    |it: &Value| it["username"] == "ann.lee" || it["username"] == "bob.roy";
                grants.iter().all(is_known).then_some(()).ok_or(400u16)?;
                if !(has(Bug::KeptGrant) && grants.is_empty()) {
                    thing["grants"] = grants.clone().into();
                }
                Ok(json!({}))
            }
            "remove_file" => {
                let file = args["file_id"].as_u64().filter(|id| state.contents.contains_key(id));
                if let Some(file) = file.filter(|_| has(Bug::RemovalDeletes)) {
                    state.things.retain(|id, it| *id != file || it["owner"] == who);
                }
                Err(400)
            }
            _ => Ok(json!(state.things.remove(&id).is_some())),
        }
    }
}

/// The description calls `data` any object, and the product takes none that could be guessed.
fn update(thing: &mut Value, args: &Value) -> Result<Value, u16> {
    let sent = ["title", "description"].into_iter().filter_map(|key| Some((key, args.get(key)?)));
    if args.get("data").is_some() || sent.clone().any(|(_, text)| !text.is_string()) {
        return Err(400);
    }
    sent.for_each(|(key, text)| thing[key] = text.clone());
    Ok(thing.clone())
}

impl State {
    fn create(&mut self, who: &str, args: &Value) -> Result<Value, u16> {
        self.made += 1;
        let mut thing = json!({ "id": self.made, "owner": who });
        if args["file"].is_string() {
            self.contents.insert(self.made, args["file"].clone());
            thing["name"] = args["file_name"].clone();
        } else {
            thing["grants"] = json!([]);
            update(&mut thing, args).ok().filter(|it| it["title"].is_string()).ok_or(400u16)?;
        }
        self.things.insert(self.made, thing.clone());
        Ok(thing)
    }
}

#[async_trait]
impl Tools for Drive {
    fn catalog(&self) -> Catalog {
        TOOLS.trim().lines().map(signature).collect()
    }

    fn only_reads(&self, tool: &str) -> bool {
        tool.starts_with("get_") || tool == "download"
    }

    async fn call(&self, visit: &Visit, tool: &str, args: &Args) -> Result<ToolResult, Fault> {
        respond(self.answer(&visit.who().login, tool, &json!(args)))
    }
}

async fn explore(bug: Option<Bug>) -> Vec<String> {
    let drive = Drive { bug, ..Drive::default() };
    let run = explore_as_two(drive.clone(), 1200).await;
    let state = drive.state.lock().unwrap();
    assert_eq!(state.things, [].into(), "{bug:?}");
    assert!(!state.has_new_settings);
    defects(&run)
}

#[tokio::test(start_paused = true)]
async fn a_sound_product_gives_no_defect_and_keeps_its_settings() {
    assert_eq!(explore(None).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn the_content_of_a_file_can_leak() {
    assert_eq!(explore(Some(Bug::OpenDownload)).await, ["leak download"]);
}

#[tokio::test(start_paused = true)]
async fn a_refused_action_that_deletes_a_colleagues_thing_is_a_foreign_write() {
    assert_eq!(explore(Some(Bug::RemovalDeletes)).await, ["foreign-write remove_file"]);
}

#[tokio::test(start_paused = true)]
async fn a_grant_can_outlive_its_removal_from_a_list() {
    assert_eq!(explore(Some(Bug::KeptGrant)).await, ["leak get_board"]);
}

#[tokio::test(start_paused = true)]
async fn a_refused_value_that_breaks_every_later_read_is_one_crash() {
    assert_eq!(explore(Some(Bug::StoredNull)).await, ["crash get_board"]);
}
