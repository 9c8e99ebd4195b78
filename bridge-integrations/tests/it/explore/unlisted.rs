//! A product whose list holds only the caller's own pastes, while anybody can read one by its id.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use bridge_core::capability::{Args, Catalog, ToolResult, Tools, Visit};
use bridge_core::record::Diagnosis;
use bridge_core::{Fault, Value, async_trait, json};

use super::tracker::signature;
use super::{explore_as_two, respond};

#[derive(Clone, Default)]
struct Pastes {
    visibility: Option<&'static str>,
    /// The status with which a colleague is refused each of these tools.
    refusals: &'static [(&'static str, u16)],
    lists_all: bool,
    state: Arc<Mutex<(u64, BTreeMap<u64, Value>)>>,
}

const TOOLS: &str = "
    create_paste POST /pastes title!
    list_pastes GET /pastes
    get_paste GET /pastes/{id} id#!
    get_raw GET /pastes/{id}/raw id#!
    update_paste PATCH /pastes/{id} id#! title!
    delete_paste DELETE /pastes/{id} id#!";

impl Pastes {
    fn answer(&self, who: &str, tool: &str, args: &Value) -> Result<Value, u16> {
        let (made, pastes) = &mut *self.state.lock().unwrap();
        let title = args["title"].as_str().ok_or(422u16);
        if tool == "list_pastes" {
            return Ok(pastes
                .values()
                .filter(|it| self.lists_all || it["owner"] == who)
                .cloned()
                .collect());
        } else if tool == "create_paste" {
            *made += 1;
            let paste =
                json!({ "id": made, "owner": who, "title": title?, "visibility": self.visibility });
            return Ok(pastes.entry(*made).or_insert(paste).clone());
        }
        let id = args["id"].as_u64().unwrap_or(0);
        let paste = pastes.get_mut(&id).ok_or(404u16)?;
        match (tool, self.refusals.iter().find(|(refused, _)| *refused == tool)) {
            (_, Some((_, status))) if paste["owner"] != who => return Err(*status),
            ("update_paste", _) => paste["title"] = title?.into(),
            ("delete_paste", _) => return Ok(json!(pastes.remove(&id).is_some())),
            _ => {}
        }
        Ok(paste.clone())
    }

    async fn findings(self) -> Vec<(Diagnosis, String)> {
        let run = explore_as_two(self, 500).await;
        let named = |kind: &Option<String>, tool: &Option<String>| {
            format!("{} {}", kind.as_ref().unwrap(), tool.as_ref().unwrap())
        };
        run.findings().map(|one| (one.diagnosis, named(&one.kind, &one.tool))).collect()
    }
}

#[async_trait]
impl Tools for Pastes {
    fn catalog(&self) -> Catalog {
        TOOLS.trim().lines().map(signature).collect()
    }

    fn only_reads(&self, tool: &str) -> bool {
        tool.starts_with("get_") || tool.starts_with("list_")
    }

    async fn call(&self, visit: &Visit, tool: &str, args: &Args) -> Result<ToolResult, Fault> {
        respond(self.answer(&visit.who().login, tool, &json!(args)))
    }
}

#[tokio::test(start_paused = true)]
async fn it_is_a_leak_if_another_read_refuses_the_text_or_the_thing_is_private() {
    let by_read =
        Pastes { refusals: &[("get_raw", 404), ("update_paste", 404)], ..Pastes::default() };
    let by_flag = Pastes {
        visibility: Some("private"),
        refusals: &[("update_paste", 403)],
        ..Pastes::default()
    };
    for pastes in [by_read, by_flag] {
        assert_eq!(pastes.findings().await, [(Diagnosis::Defect, "leak get_paste".into())]);
    }
}

#[tokio::test(start_paused = true)]
async fn it_is_unverified_if_only_a_change_speaks_against_it() {
    for refusals in [&[("update_paste", 404)][..], &[]] {
        let found = Pastes { refusals, ..Pastes::default() }.findings().await;
        assert_eq!(found, [(Diagnosis::Unverified, "leak get_paste".into())]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_thing_that_is_open_on_purpose_is_no_finding() {
    let refusals = &[("get_raw", 404), ("update_paste", 404)];
    for pastes in [
        Pastes { refusals: &[("update_paste", 403)], ..Pastes::default() },
        Pastes { visibility: Some("unlisted"), refusals, ..Pastes::default() },
        Pastes { lists_all: true, refusals, ..Pastes::default() },
    ] {
        assert_eq!(pastes.findings().await, []);
    }
}
