//! A product whose paths join words, and whose references are bare nouns: a meal's `plan` is a
//! `dietplan`, and a portion's `planmeal` is a `meal`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use bridge_core::capability::{Args, Catalog, ToolResult, Tools, Visit};
use bridge_core::{Fault, Value, async_trait, json};

use super::tracker::signature;
use super::{defects, explore_as_two, respond};

#[derive(Clone, Default)]
struct Diets {
    lists_all_portions: bool,
    /// The status for a reference to something that does not exist, if it is not 400.
    unknown_reference: Option<u16>,
    state: Arc<Mutex<(u64, BTreeMap<u64, Value>)>>,
}

const TOOLS: &str = "
    create_dietplan POST /dietplan title!
    get_dietplan GET /dietplan/{id} id#!
    delete_dietplan DELETE /dietplan/{id} id#!
    create_meal POST /meal plan#! title!
    get_meal GET /meal/{id} id#!
    delete_meal DELETE /meal/{id} id#!
    create_portion POST /portion planmeal#! title!
    list_portion GET /portion
    get_portion GET /portion/{id} id#!
    delete_portion DELETE /portion/{id} id#!";

impl Diets {
    fn answer(&self, who: &str, tool: &str, args: &Value) -> Result<Value, u16> {
        let (made, things) = &mut *self.state.lock().unwrap();
        let (verb, kind) = tool.split_once('_').unwrap();
        let own = |id: &Value, kind: &str| {
            let thing = things.get(&id.as_u64()?)?;
            (thing["kind"] == kind && thing["owner"] == who).then(|| thing.clone())
        };
        match verb {
            "create" => {
                let title = args["title"].as_str().ok_or(400u16)?;
                let reference = [("meal", "plan", "dietplan"), ("portion", "planmeal", "meal")];
                if let Some((_, field, outer)) = reference.iter().find(|it| it.0 == kind) {
                    let id = args[field].as_i64().ok_or(400u16)?;
                    let exists = things.contains_key(&id.unsigned_abs());
                    let unknown = self
                        .unknown_reference
                        .filter(|_| kind == "meal" && !exists && id < i64::MAX);
                    own(&args[field], outer).ok_or(unknown.unwrap_or(400))?;
                }
                *made += 1;
                let id = 100 + *made;
                let thing = json!({ "id": id, "kind": kind, "owner": who, "title": title });
                Ok(things.entry(id).or_insert(thing).clone())
            }
            "list" => {
                let all = things.values().filter(|it| it["kind"] == kind);
                Ok(all
                    .filter(|it| self.lists_all_portions || it["owner"] == who)
                    .cloned()
                    .collect())
            }
            "get" => own(&args["id"], kind).ok_or(404),
            _ => {
                own(&args["id"], kind).ok_or(404u16)?;
                Ok(json!(things.remove(&args["id"].as_u64().unwrap()).is_some()))
            }
        }
    }
}

#[async_trait]
impl Tools for Diets {
    fn catalog(&self) -> Catalog {
        TOOLS.trim().lines().map(signature).collect()
    }

    async fn call(&self, visit: &Visit, tool: &str, args: &Args) -> Result<ToolResult, Fault> {
        respond(self.answer(&visit.who().login, tool, &json!(args)))
    }
}

#[tokio::test(start_paused = true)]
async fn a_reference_is_followed_to_a_kind_whose_name_it_shortens_or_lengthens() {
    let leaky = Diets { lists_all_portions: true, ..Diets::default() };
    assert_eq!(defects(&explore_as_two(leaky, 600).await), ["leak list_portion"]);
    assert_eq!(explore_as_two(Diets::default(), 600).await.findings().count(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_crash_on_every_id_that_nothing_has_is_one_finding() {
    let fragile = Diets { unknown_reference: Some(500), ..Diets::default() };
    assert_eq!(defects(&explore_as_two(fragile, 1500).await), ["crash create_meal"]);
}
