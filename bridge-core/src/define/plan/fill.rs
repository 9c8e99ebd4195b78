//! Fills placeholders such as `{{row.*}}` and `{{saved.*}}` into a job. What is filled in stays data:
//! it is never read for placeholders again, and is escaped inside a regular expression or a JSONPath.

use std::cell::RefCell;

use serde_json::{Map, Value};

use super::Grant;
use crate::base::template::{self, Piece, Placeholder};
use crate::base::{excerpt, fold, suggest};
use crate::data::{
    Action, Args, Artifact, Check, Fact, Matcher, Operand, Question, Subject, UndoCall,
};
use crate::define::Job;

/// The values that placeholders take in one run.
#[derive(Clone, Default)]
pub(crate) struct Bindings {
    pub(crate) row: Option<Map<String, Value>>,
    pub(crate) after: Option<Map<String, Value>>,
    pub(crate) run: Map<String, Value>,
    pub(crate) actors: Map<String, Value>,
    pub(crate) saved: Map<String, Value>,
}

/// The values for one run, or the means to find out which a job asks for.
pub(crate) struct Filler<'a> {
    row: Option<&'a Map<String, Value>>,
    after: Option<&'a Map<String, Value>>,
    bindings: Option<&'a Bindings>,
    verbatim: bool,
    /// Each placeholder that had no value, as its source, its name and why.
    missing: RefCell<Vec<Missing>>,
}

/// A placeholder that had no value.
#[derive(PartialEq)]
pub(crate) struct Missing {
    pub(crate) source: String,
    pub(crate) name: String,
    pub(crate) problem: String,
}

impl Missing {
    pub(crate) const SOURCES: [&str; 5] = ["row", "after", "saved", "run", "actors"];

    /// Whether a run gives such placeholders a value. Any other is text.
    pub(crate) fn is_filled_later(&self) -> bool {
        Self::SOURCES.contains(&self.source.as_str()) && !self.name.is_empty()
    }
}

impl std::fmt::Display for Missing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let dot = if self.name.is_empty() { "" } else { "." };
        write!(f, "{{{{{}{dot}{}}}}}", self.source, self.name)
    }
}

/// The texts of a job that take placeholders.
pub(crate) struct Filled {
    pub(crate) errand: String,
    pub(crate) facts: Vec<Fact>,
    pub(crate) false_starts: Vec<String>,
}

impl<'a> Filler<'a> {
    pub(crate) fn new(
        job: &Job,
        row: Option<&'a Map<String, Value>>,
        after: Option<&'a Map<String, Value>>,
    ) -> Self {
        Self { row, after, bindings: None, verbatim: job.verbatim, missing: RefCell::default() }
    }

    pub(crate) fn bound(job: &Job, bindings: &'a Bindings) -> Self {
        Self {
            bindings: Some(bindings),
            ..Self::new(job, bindings.row.as_ref(), bindings.after.as_ref())
        }
    }

    /// The placeholders that had no value.
    pub(crate) fn missing(self) -> Vec<Missing> {
        self.unresolved().into_iter().filter(Missing::is_filled_later).collect()
    }

    /// Those, and any text that only looks like a placeholder.
    pub(crate) fn unresolved(self) -> Vec<Missing> {
        self.missing.into_inner()
    }

    pub(crate) fn job(&self, job: &Job) -> Filled {
        let fact = |fact: &Fact| Fact { text: self.text(&fact.text), asked: fact.asked.clone() };
        Filled {
            errand: self.text(&job.errand),
            facts: job.facts.iter().map(fact).collect(),
            false_starts: job.false_starts.iter().map(|text| self.text(text)).collect(),
        }
    }

    /// An undo as far as it can be filled in, and whether that is all the way.
    pub(crate) fn undo(self, undo: &UndoCall, grant: &Grant) -> (UndoCall, bool) {
        let schema = grant.tool(&undo.call).map_or(&Value::Null, |tool| &tool.schema);
        let args = self.args(&undo.args, schema);
        (UndoCall { call: undo.call.clone(), args }, self.missing().is_empty())
    }

    pub(crate) fn action(&self, action: &Action, grant: &Grant) -> Action {
        match action {
            Action::Say { text, to } => {
                Action::Say { text: self.text(text), to: to.as_deref().map(|to| self.text(to)) }
            }
            Action::Call { tool, args } => {
                let schema = grant.tool(tool).map_or(&Value::Null, |tool| &tool.schema);
                Action::Call { tool: tool.clone(), args: self.args(args, schema) }
            }
            Action::Artifact(Artifact { title, body }) => {
                Action::Artifact(Artifact::new(self.text(title), self.text(body)))
            }
            Action::Finding(text) => Action::Finding(self.text(text)),
            Action::Report(text) => Action::Report(self.text(text)),
            Action::SetRole(role) => Action::SetRole(self.text(role)),
            Action::Note(text) => Action::Note(self.text(text)),
            Action::Finish { claim, reason } => Action::finish(*claim, self.text(reason)),
            other => other.clone(),
        }
    }

    pub(crate) fn check(&self, mut check: Check) -> Check {
        if let Subject::Oracle(question) = &mut check.subject {
            self.question(question);
        }
        check.path = check.path.map(|path| self.path(&path));
        match (&mut check.operand, check.matcher) {
            (Operand::Oracle(question), _) => self.question(question),
            (Operand::Value(Value::String(pattern)), Matcher::Matches) => {
                *pattern = self.replace(pattern, |text| regex::escape(&text));
            }
            (Operand::Value(value), _) => *value = self.value(value, &Value::Null),
        }
        check
    }

    fn question(&self, question: &mut Question) {
        question.args = self.args(&question.args, &Value::Null);
        question.path = question.path.as_deref().map(|path| self.path(path));
    }

    pub(crate) fn path(&self, path: &str) -> String {
        // These escapes mean the same in either kind of quotes, and break the path outside them.
        let escape = |c: char| match c {
            '"' | '\'' | '\\' | '\0'..' ' => format!("\\u{:04X}", u32::from(c)),
            c => c.to_string(),
        };
        self.replace(path, |text| text.chars().map(escape).collect())
    }

    fn args(&self, args: &Args, schema: &Value) -> Args {
        let fill = |(name, value): (&String, _)| {
            (name.clone(), self.value(value, &schema["properties"][name]))
        };
        args.iter().map(fill).collect()
    }

    fn value(&self, value: &Value, schema: &Value) -> Value {
        match value {
            Value::String(text) => match template::parse(text).take(2).collect::<Vec<_>>()[..] {
                [Piece::Placeholder(one)] => {
                    self.look_up(one).map_or_else(|| value.clone(), |found| coerce(found, schema))
                }
                _ => self.text(text).into(),
            },
            Value::Array(items) => {
                items.iter().map(|item| self.value(item, &schema["items"])).collect()
            }
            Value::Object(fields) => self.args(fields, schema).into(),
            other => other.clone(),
        }
    }

    pub(crate) fn text(&self, text: &str) -> String {
        self.replace(text, |text| text)
    }

    fn replace(&self, text: &str, escape: impl Fn(String) -> String) -> String {
        let fill = |piece| match piece {
            Piece::Text(text) | Piece::Unclosed(text) => text.to_owned(),
            Piece::Placeholder(one) => {
                self.look_up(one).map_or_else(|| one.to_string(), |found| escape(plain(found)))
            }
        };
        template::parse(text).map(fill).collect()
    }

    fn look_up(&self, placeholder: Placeholder<'_>) -> Option<Value> {
        let (expression, is_numeric) = match placeholder.name_and_filter() {
            (name, Some("number")) => (name, true),
            _ => (placeholder.expression(), false),
        };
        let (source, name) = expression.split_once('.').unwrap_or((expression, ""));
        let name = name.trim();
        let fields = match source {
            _ if self.verbatim => return None,
            "row" => self.row,
            "after" => self.after,
            "saved" => self.bindings.map(|all| &all.saved),
            "run" => self.bindings.map(|all| &all.run),
            "actors" => self.bindings.map(|all| &all.actors),
            _ => None,
        };
        let problem = match fields.and_then(|fields| find(fields, name)).cloned() {
            Some(found) if !is_numeric => return Some(found),
            Some(found) => match plain(found).trim().parse() {
                Ok(number) => return Some(Value::Number(number)),
                Err(_) => "it is not a number".to_owned(),
            },
            None => suggest(name, fields.into_iter().flat_map(Map::keys)),
        };
        let missing = Missing { source: excerpt(source), name: excerpt(name), problem };
        let mut all = self.missing.borrow_mut();
        if !all.contains(&missing) {
            all.push(missing);
        }
        None
    }
}

/// A field by its name in any letter case, or a part of one, such as `result.items.0`.
fn find<'a>(fields: &'a Map<String, Value>, name: &str) -> Option<&'a Value> {
    let field = |name: &str| {
        let alike =
            || fields.iter().find(|(key, _)| fold(key) == fold(name)).map(|(_, value)| value);
        fields.get(name).or_else(alike)
    };
    field(name).or_else(|| {
        let mut parts = name.split('.');
        let first = field(parts.next()?)?;
        parts.try_fold(first, |value, part| {
            value.get(part).or_else(|| value.get(part.parse::<usize>().ok()?))
        })
    })
}

fn plain(value: Value) -> String {
    match value {
        Value::String(text) => text,
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

/// A cell of a CSV file is always text, so a tool's schema says what it stands for.
fn coerce(value: Value, schema: &Value) -> Value {
    match (schema["type"].as_str(), &value) {
        (Some("string"), _) => plain(value).into(),
        (Some("boolean"), Value::String(text)) => {
            text.trim().to_lowercase().parse().map_or(value, Value::Bool)
        }
        (Some(_), Value::String(text)) => serde_json::from_str(text).unwrap_or(value),
        _ => value,
    }
}
