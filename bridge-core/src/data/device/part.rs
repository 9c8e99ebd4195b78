//! What checks read of a screen, beside its text.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Element, ProblemKind, View};

/// What a check reads of a screen, beside its text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ScreenPart {
    /// The page's URL.
    Address,
    /// The HTTP status with which the page came.
    Status,
    /// What each field holds, by its name. A box is `true` or `false`.
    Fields,
    /// The state of each element, by its name.
    Elements,
    /// The list of console errors and uncaught errors since the run began.
    Errors,
}

/// What checks need of the screens that a run has seen.
#[derive(Debug, Clone, Default)]
pub(crate) struct ScreenHistory {
    last: Option<View>,
    errors: Vec<String>,
}

impl ScreenHistory {
    pub(crate) fn add(&mut self, view: &View) {
        let errors = view.problems.iter().filter(|problem| problem.kind != ProblemKind::Request);
        self.errors.extend(errors.map(|problem| problem.text.clone()));
        self.last = Some(View { picture: None, text: String::new(), ..view.clone() });
    }

    /// The part, or why there is nothing to read.
    pub(crate) fn read(&self, part: ScreenPart) -> Result<Value, String> {
        let view = self.last.as_ref().ok_or("no screen was shown")?;
        let found = match part {
            ScreenPart::Address => (!view.location.is_empty()).then(|| json!(view.location)),
            ScreenPart::Status => view.status.map(Value::from),
            ScreenPart::Fields => by_name(view, |element| match element.checked {
                Some(checked) => Some(checked.into()),
                None => (element.editable && element.role != "password")
                    .then(|| element.value.as_str().into()),
            }),
            ScreenPart::Elements => by_name(view, |element| {
                let Element { role, value, checked, expanded, selected, focused, .. } = element;
                Some(json!({
                    "role": role, "value": value, "enabled": !element.disabled, "checked": checked,
                    "expanded": expanded, "selected": selected, "focused": focused,
                }))
            }),
            ScreenPart::Errors => Some(json!(self.errors)),
        };
        found.ok_or_else(|| "the screen has none".to_owned())
    }
}

/// Of elements with one name, that in an open dialog is first, and the next is `NAME (2)`.
fn by_name(view: &View, read: impl Fn(&Element) -> Option<Value>) -> Option<Value> {
    let mut elements = Vec::from_iter(&view.elements);
    elements.sort_by_key(|element| element.behind_dialog);
    let mut named = Map::new();
    for element in elements {
        let Some(value) = read(element) else { continue };
        let numbered = (2..).map(|number| format!("{} ({number})", element.name));
        let mut names = std::iter::once(element.name.clone()).chain(numbered);
        named.insert(names.find(|name| !named.contains_key(name))?, value);
    }
    (!named.is_empty()).then(|| named.into())
}

impl fmt::Display for ScreenPart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Address => "the screen's address",
            Self::Status => "the page's status",
            Self::Fields => "the screen's table of fields",
            Self::Elements => "the screen's table of elements",
            Self::Errors => "the page's list of errors",
        })
    }
}
