//! The functions that a model is offered, and the actions that its calls stand for.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use bridge_core::agent::{Action, Briefing, Claim};
use bridge_core::capability::{Args, Artifact, Signature};
use bridge_core::{OutputKind, Value, json};

use super::api::{Call, Function};
use super::{arguments, schema, search};

const LONGEST_NAME: usize = 64;

/// What the names offered in one episode mean.
pub(super) struct Toolbox {
    meanings: HashMap<String, Meaning>,
    tools: Arc<[Signature]>,
}

enum Meaning {
    Own(Own),
    /// A granted tool, under its real name.
    Tool(String),
}

/// The functions that are Bridge's, not the product's.
#[derive(Clone, Copy)]
enum Own {
    Finding,
    Artifact,
    Report,
    Note,
    AskSpecialist,
    Approve,
    FindTools,
    UseTool,
    Finish,
}

impl Toolbox {
    /// The functions are at most `most`, and the same for the whole episode: providers bind a
    /// model's reasoning to them.
    pub(super) fn new(briefing: &Briefing, most: usize) -> (Self, Vec<Function<'_>>) {
        let output = match briefing.output_kind {
            OutputKind::Artifact => Own::Artifact,
            OutputKind::Report => Own::Report,
            _ => Own::Finding,
        };
        let asks = briefing.may_speak && !briefing.specialists.is_empty();
        let own = [
            asks.then_some(Own::AskSpecialist),
            briefing.may_approve.then_some(Own::Approve),
            briefing.keeps_notes.then_some(Own::Note),
            Some(output),
            Some(Own::Finish),
        ];
        let mut own = Vec::from_iter(own.into_iter().flatten());
        if own.len() + briefing.tools.len() > most {
            own.splice(..0, [Own::FindTools, Own::UseTool]);
        }
        let (mut meanings, mut functions) = (HashMap::new(), Vec::new());
        // The briefing speaks of these by name, so they choose first.
        for own in own {
            let function = own.function(briefing);
            meanings.insert(function.name.clone(), Meaning::Own(own));
            functions.push(function);
        }
        let (kept, renamed): (Vec<_>, Vec<_>) = briefing.tools.iter().partition(|tool| {
            allowed_name(&tool.name) == tool.name && !meanings.contains_key(&tool.name)
        });
        let own = functions.len();
        for tool in kept.into_iter().chain(renamed) {
            let name = free_name(&tool.name, |name| meanings.contains_key(name));
            meanings.insert(name.clone(), Meaning::Tool(tool.name.clone()));
            if functions.len() < most {
                functions.push(offer(tool, name));
            }
        }
        functions.rotate_left(own);
        (Self { meanings, tools: Arc::clone(&briefing.tools) }, functions)
    }

    /// What a call found, if it is a search for tools.
    pub(super) fn search(&self, call: &Call) -> Option<Value> {
        let Meaning::Own(Own::FindTools) = self.meanings.get(&call.name)? else { return None };
        let args = call.args.as_ref().ok()?;
        let skip = args.get("skip").and_then(|skip| usize::try_from(skip.as_u64()?).ok());
        Some(search::search(&self.tools, query(args), skip.unwrap_or(0)))
    }

    /// A name that was not offered is passed on as it is, for the gate to refuse and record.
    pub(super) fn action(&self, call: &Call) -> Action {
        let meaning = self.meanings.get(&call.name);
        let tool = match meaning {
            Some(Meaning::Tool(tool)) => tool,
            _ => &call.name,
        };
        let action = call.args.as_ref().map_err(String::clone).and_then(|args| match meaning {
            Some(Meaning::Own(own)) => own.action(args),
            _ => Ok(Action::Call { tool: tool.clone(), args: args.clone() }),
        });
        action.unwrap_or_else(|problem| Action::Malformed { tool: tool.clone(), problem })
    }
}

/// The nearest name that matches `[a-zA-Z0-9_-]{1,64}`.
pub(super) fn allowed_name(name: &str) -> String {
    let allowed = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    let name: String = name.chars().map(allowed).take(LONGEST_NAME).collect();
    if name.is_empty() { "_".to_owned() } else { name }
}

fn free_name(real: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let stem = allowed_name(real);
    let (mut name, mut number) = (stem.clone(), 1);
    while is_taken(&name) {
        number += 1;
        let suffix = format!("_{number}");
        name = format!("{stem:.0$}{suffix}", LONGEST_NAME - suffix.len());
    }
    name
}

fn offer(tool: &Signature, name: String) -> Function<'_> {
    let description = if name == tool.name {
        Cow::Borrowed(tool.about.as_str())
    } else {
        format!("The product's tool `{}`. {}", tool.name, tool.about).into()
    };
    Function { name, description, parameters: schema::portable(&tool.schema) }
}

fn query(args: &Args) -> &str {
    args.get("query").and_then(Value::as_str).unwrap_or_default()
}

impl Own {
    fn function(self, briefing: &Briefing) -> Function<'static> {
        let text = |about: &str| json!({ "type": "string", "description": about });
        let one_of = |choices: Value| json!({ "type": "string", "enum": choices });
        let (name, about, properties) = match self {
            Self::Finding => (
                "finding",
                "Say how the product let you down. The product does not see it.",
                vec![("text", text("What you tried, what you expected, and what happened."))],
            ),
            Self::Artifact => (
                "artifact",
                "Publish your finished work in the product.",
                vec![("title", text("Its title.")), ("body", text("Its whole text."))],
            ),
            Self::Report => (
                "report",
                "Write up what you did and learned. The product does not see it.",
                vec![("text", text("The report."))],
            ),
            Self::Note => (
                "note",
                "Keep a short note that you will be shown in your later work.",
                vec![("text", text("The note."))],
            ),
            Self::AskSpecialist => (
                "ask_specialist",
                "Send a message to one of the product's specialists, and read the answer.",
                vec![
                    ("specialist", one_of(json!(briefing.specialists))),
                    ("message", text("Your message.")),
                ],
            ),
            Self::Approve => (
                "approve",
                "Approve or deny what the product asks approval for. Until then it takes no message.",
                vec![("approved", json!({ "type": "boolean" }))],
            ),
            Self::FindTools => (
                "find_tools",
                "You have more tools than are listed. Search them all by words, ten at a time.",
                vec![
                    ("query", text("Words of a tool's name or purpose, or nothing to list all.")),
                    ("skip", json!({ "type": "integer", "description": "0 for the first ten." })),
                ],
            ),
            Self::UseTool => (
                "use_tool",
                "Call a tool that `find_tools` has shown you.",
                vec![("name", text("Its name.")), ("arguments", text("Its arguments, as JSON."))],
            ),
            Self::Finish => (
                "finish",
                "End your errand: you got what you came for, the product failed you, or you give up.",
                vec![
                    ("outcome", one_of(json!(["succeeded", "failed", "gave_up"]))),
                    ("reason", text("Why, in a sentence.")),
                ],
            ),
        };
        let required = Vec::from_iter(properties.iter().map(|(name, _)| *name));
        let properties = Value::from_iter(properties);
        let parameters =
            json!({ "type": "object", "properties": properties, "required": required });
        Function { name: name.to_owned(), description: about.into(), parameters }
    }

    fn action(self, args: &Args) -> Result<Action, String> {
        let given = |key: &str| args.get(key).and_then(Value::as_str);
        let text = |key: &str| {
            given(key).map(str::to_owned).ok_or_else(|| format!("`{key}` is needed, as a string"))
        };
        // Models often invent a name for a lone parameter, and what they wrote is worth keeping.
        let only_text = || {
            text("text").or_else(|missing| {
                let texts = Vec::from_iter(args.values().filter_map(Value::as_str));
                if texts.is_empty() { Err(missing) } else { Ok(texts.join("\n")) }
            })
        };
        Ok(match self {
            Self::Finding => Action::Finding(only_text()?),
            Self::Report => Action::Report(only_text()?),
            Self::Note => Action::Note(only_text()?),
            Self::Artifact => Action::Artifact(Artifact::new(text("title")?, text("body")?)),
            Self::AskSpecialist => {
                Action::Say { text: text("message")?, to: Some(text("specialist")?) }
            }
            Self::Approve => {
                let approved = args.get("approved").and_then(Value::as_bool);
                Action::Approve(approved.ok_or("`approved` is needed, as true or false")?)
            }
            Self::FindTools => Action::Think(format!("searched its tools for {:?}", query(args))),
            Self::UseTool => Action::Call {
                tool: text("name")?,
                args: arguments::read(args.get("arguments").cloned().unwrap_or_default())?,
            },
            Self::Finish => {
                let claim = match given("outcome") {
                    Some("succeeded") => Claim::Succeeded,
                    Some("failed") => Claim::Failed,
                    Some("gave_up") => Claim::GaveUp,
                    _ => return Err("`outcome` must be `succeeded`, `failed` or `gave_up`".into()),
                };
                Action::finish(claim, given("reason").unwrap_or("no reason was given"))
            }
        })
    }
}
