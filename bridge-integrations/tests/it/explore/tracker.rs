//! A product with flat paths: private projects in a workspace that nobody can make, tasks that name
//! their project, and memberships by invitation. One fault can be switched on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use bridge_core::capability::{Args, Catalog, Route, Signature, ToolResult, Tools, Visit};
use bridge_core::{Fault, Value, async_trait, json};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Bug {
    OpenTask,
    OpenTrash,
    KeptMember,
    OpenCreate,
    OpenInvite,
    OpenArchive,
    IgnoredFalse,
    LostField,
    CursorRepeat,
}

#[derive(Clone)]
pub(super) struct Tracker {
    pub(super) bug: Option<Bug>,
    /// Whether it refuses with 200 and `"ok": false`.
    pub(super) is_always_200: bool,
    pub(super) state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) things: BTreeMap<u64, Value>,
    trash: Vec<Value>,
    members: BTreeSet<(u64, String)>,
    editors: BTreeSet<(u64, String)>,
    invitations: BTreeMap<u64, (u64, String)>,
    made: u64,
}

const WORKSPACE: u64 = 9000;
/// Each tool's name, route and arguments. `!` marks a required argument, and `#` a number.
const TOOLS: &str = "
    list_workspaces GET /workspaces
    create_project POST /projects name! workspace_id#! code!
    get_project GET /projects/{id} id#!
    delete_project DELETE /projects/{id} id#!
    archive_project POST /projects/{id}/archive id#!
    invite POST /projects/{id}/invitations id#! username!
    accept POST /invitations/{id}/accept id#!
    remove_member DELETE /projects/{id}/members/{username} id#! username!
    create_task POST /tasks title! project_id#! symptoms done
    list_tasks GET /tasks project_id#! limit# cursor
    get_task GET /tasks/{id} id#!
    update_task PATCH /tasks/{id} id#! title symptoms done
    delete_task DELETE /tasks/{id} id#!
    list_trash GET /trash";

pub(super) fn signature(line: &str) -> Signature {
    let parts: Vec<_> = line.split_whitespace().collect();
    let name = |written: &str| written.trim_end_matches(['!', '#']).to_owned();
    let schema = |written: &str| match written {
        "done" | "dry_run" => json!({ "type": "boolean" }),
        "body" => json!({}),
        "parent_type" => json!({ "enum": ["folder", "user"] }),
        "data" => json!({ "type": "object" }),
        "file!" => {
            json!({ "type": "string", "format": "binary", "description": "Text or base64." })
        }
        "grants!" => {
            let properties =
                json!({ "username": { "type": "string" }, "role": { "enum": ["read"] } });
            json!({ "type": "array", "items": { "type": "object", "properties": properties } })
        }
        _ if written.contains('#') => json!({ "type": "integer" }),
        _ => json!({ "type": "string" }),
    };
    let properties: Args = parts[3..].iter().map(|it| (name(it), schema(it))).collect();
    let required: Vec<_> =
        parts[3..].iter().filter(|it| it.ends_with('!')).map(|it| name(it)).collect();
    let schema = json!({ "type": "object", "properties": properties, "required": required });
    Signature::new(parts[0], "")
        .with_schema(schema.as_object().unwrap().clone())
        .with_route(Route::new(parts[1], parts[2]))
}

type Answer = Result<Value, (u16, &'static str)>;
const NOT_FOUND: (u16, &str) = (404, "not found");

impl Tracker {
    fn answer(&self, who: &str, tool: &str, args: &Value) -> Answer {
        let (state, has) = (&mut *self.state.lock().unwrap(), |bug| self.bug == Some(bug));
        let on_task = tool.ends_with("_task") && tool != "create_task";
        let id = args["id"].as_u64().unwrap_or(0);
        let task = state.things.get(&id).filter(|it| on_task && it["project_id"].is_u64());
        let project = if on_task {
            task.ok_or(NOT_FOUND)?["project_id"].as_u64()
        } else {
            args["project_id"].as_u64()
        };
        let project = project.unwrap_or(id);
        let owner = state.things.get(&project).and_then(|it| it["owner"].as_str());
        let is_owner = owner == Some(who);
        let is_member = state.members.contains(&(project, who.to_owned()));
        let is_let_in = match tool {
            "list_workspaces" | "create_project" | "list_trash" | "accept" => true,
            _ if owner.is_none() => false,
            "get_task" if has(Bug::OpenTask) => true,
            // Whoever has edited a task may go on reading it.
            "get_task" if state.editors.contains(&(id, who.to_owned())) => true,
            "create_task" if has(Bug::OpenCreate) => true,
            "archive_project" if has(Bug::OpenArchive) => true,
            "invite" if has(Bug::OpenInvite) => true,
            "get_project" | "get_task" | "list_tasks" | "update_task" => is_owner || is_member,
            _ => is_owner,
        };
        is_let_in.then_some(()).ok_or(NOT_FOUND)?;
        let person = args["username"].as_str().unwrap_or_default().to_owned();
        state.made += 1;
        match tool {
            "list_workspaces" => Ok(json!([{ "id": WORKSPACE, "name": "Head office" }])),
            "create_project" => state.create_project(who, args),
            "get_project" | "get_task" => Ok(state.things[&id].clone()),
            "archive_project" => {
                state.things.get_mut(&id).unwrap()["archived"] = true.into();
                Ok(json!({}))
            }
            "invite" if has(Bug::OpenInvite) && !is_owner => {
                Ok(json!(state.members.insert((id, person))))
            }
            "invite" => {
                state.invitations.insert(state.made, (id, person));
                Ok(json!({ "id": state.made }))
            }
            "accept" => {
                let invitation = state.invitations.remove(&id).filter(|(_, to)| to == who);
                Ok(json!(state.members.insert(invitation.ok_or(NOT_FOUND)?)))
            }
            "remove_member" => {
                Ok(json!(has(Bug::KeptMember) || state.members.remove(&(id, person))))
            }
            "create_task" => {
                let new = json!({ "id": state.made, "project_id": project, "symptoms": null, "done": false });
                let task = merged(new, args)
                    .ok()
                    .filter(|it| it["title"].is_string())
                    .ok_or((422, "title is required"))?;
                state.things.insert(state.made, task.clone());
                Ok(task)
            }
            "update_task" => {
                let (old, mut args) = (state.things[&id].clone(), args.clone());
                if has(Bug::IgnoredFalse) && args["done"] == false {
                    args["done"] = old["done"].clone();
                }
                let answer = merged(old.clone(), &args)?;
                state.things.insert(id, answer.clone());
                state.editors.insert((id, who.to_owned()));
                if has(Bug::LostField) {
                    state.things.get_mut(&id).unwrap()["symptoms"] = old["symptoms"].clone();
                }
                Ok(answer)
            }
            "list_tasks" => Ok(state.page(project, args, has(Bug::CursorRepeat))),
            "list_trash" => {
                let shown =
                    state.trash.iter().rev().filter(|it| has(Bug::OpenTrash) || it["owner"] == who);
                Ok(shown.take(5).cloned().collect())
            }
            _ => {
                state.trash.extend(state.things.remove(&id).filter(|_| !on_task));
                state.things.retain(|_, thing| thing["project_id"] != id);
                Ok(json!({}))
            }
        }
    }
}

fn merged(mut task: Value, args: &Value) -> Answer {
    for field in ["title", "symptoms", "done"] {
        match args.get(field) {
            Some(Value::String(text)) if field != "done" => task[field] = text.trim().into(),
            Some(Value::Bool(flag)) if field == "done" => task[field] = (*flag).into(),
            Some(_) => return Err((422, "wrong type")),
            None => {}
        }
    }
    Ok(task)
}

impl State {
    /// The description says nothing of `tier`, nor of the form of `code`.
    fn create_project(&mut self, who: &str, args: &Value) -> Answer {
        let is_code =
            |code: &str| code.len() == 3 && code.bytes().all(|it| it.is_ascii_uppercase());
        match () {
            () if !args["name"].is_string() => Err((422, "name is required")),
            () if args["workspace_id"] != WORKSPACE => Err((422, "unknown workspace_id")),
            () if !args["code"].as_str().is_some_and(is_code) => {
                Err((422, "code must match ^[A-Z]{3}$"))
            }
            () if args["tier"].is_null() => Err((422, "Missing parameter 'tier'")),
            () if args["tier"] != "gold" => Err((422, "tier must be one of: gold")),
            () => {
                let project = json!({ "id": self.made, "owner": who, "name": args["name"], "archived": false });
                self.things.insert(self.made, project.clone());
                Ok(project)
            }
        }
    }

    fn page(&self, project: u64, args: &Value, repeats: bool) -> Value {
        let after: u64 = args["cursor"].as_str().and_then(|it| it.parse().ok()).unwrap_or(0);
        let rest = self
            .things
            .iter()
            .filter(|(id, it)| it["project_id"] == project && **id + u64::from(repeats) > after);
        let size = args["limit"].as_u64().unwrap_or(20).min(50) as usize;
        let (rest, items): (Vec<_>, Vec<_>) =
            (rest.clone().skip(size).collect(), rest.take(size).map(|(_, it)| it).collect());
        let next = items
            .last()
            .filter(|_| !rest.is_empty())
            .map(|last| format!("/tasks?cursor={}", last["id"]));
        json!({ "results": items, "next": next })
    }
}

#[async_trait]
impl Tools for Tracker {
    fn catalog(&self) -> Catalog {
        TOOLS.trim().lines().map(signature).collect()
    }

    fn only_reads(&self, tool: &str) -> bool {
        tool.starts_with("get_") || tool.starts_with("list_")
    }

    async fn call(&self, visit: &Visit, tool: &str, args: &Args) -> Result<ToolResult, Fault> {
        Ok(match self.answer(&visit.who().login, tool, &json!(args)) {
            Ok(body) => ToolResult::ok(body).with_status(200),
            Err((_, error)) if self.is_always_200 => {
                ToolResult::ok(json!({ "ok": false, "error": error })).with_status(200)
            }
            Err((status, error)) => {
                ToolResult::rejected(json!({ "error": error })).with_status(status)
            }
        })
    }
}
