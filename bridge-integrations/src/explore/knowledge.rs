//! What answers have taught about the product. It is kept for the next exploration.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::api::{Field, Operation, Place};
use super::json::{self, leaves, plain};
use super::trail::Exchange;
use super::trial::names_person;
use super::words::{Vocabulary, words};

/// The most fields, values or spellings that are kept of one sort, so that it stays small.
const MOST_LEARNED: usize = 12;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Knowledge {
    pub explorations: u64,
    pub tools: BTreeMap<String, Experience>,
    /// For the path of a thing, the field of the thing that goes into it.
    pub keys: BTreeMap<String, String>,
    /// How answers spell an account, with `{}` for the login.
    pub spellings: BTreeSet<String>,
    /// How often each case has been tried, by a hash of its name, so that the rarest goes first.
    tried: BTreeMap<u32, u32>,
    /// The key of the finding that each cause belongs to.
    pub causes: BTreeMap<String, String>,
}

/// What is known of one tool.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Experience {
    pub recipe: Recipe,
    /// Whether the recipe has ever been accepted.
    pub works: bool,
    /// Plain calls that were turned down since the last that was accepted.
    pub failures: u32,
    /// The actors whose last plain call was forbidden.
    pub forbidden: BTreeSet<String>,
}

/// How to fill in a tool's arguments, where that differs from the first guess. Keys are pointers.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Recipe {
    /// Optional fields to send, or to leave out.
    pub include: BTreeMap<String, bool>,
    /// Optional fields that a refusal asked for by name.
    pub asked: BTreeSet<String>,
    /// Which of a field's candidate values to take.
    pub choice: BTreeMap<String, usize>,
    /// Values that a refusal offered.
    pub offered: BTreeMap<String, Vec<String>>,
    /// Fields that a refusal asked for and the description lacks.
    pub undeclared: BTreeSet<String>,
}

impl Knowledge {
    pub(super) fn of(&mut self, tool: &str) -> &mut Experience {
        self.tools.entry(tool.to_owned()).or_default()
    }

    pub(super) fn works(&self, tool: &str) -> bool {
        self.tools.get(tool).is_some_and(|known| known.works)
    }

    pub(super) fn failures(&self, tool: &str) -> u32 {
        self.tools.get(tool).map_or(0, |known| known.failures)
    }

    pub(super) fn forbids(&self, tool: &str, actor: &str) -> bool {
        self.tools.get(tool).is_some_and(|known| known.forbidden.contains(actor))
    }

    pub(super) fn tried(&self, case: &[&str]) -> u32 {
        self.tried.get(&hash(case)).copied().unwrap_or(0)
    }

    pub(super) fn count(&mut self, case: &[&str]) {
        *self.tried.entry(hash(case)).or_default() += 1;
    }

    /// Notes forms such as `user:LOGIN` and `LOGIN@example.invalid`.
    pub(super) fn note_spellings(&mut self, body: &Value, login: &str) {
        json::texts(body, &mut |text| {
            let Some((before, after)) = text.split_once(login) else { return };
            let is_prefixed =
                after.is_empty() && before.ends_with(':') && !before.contains(['/', ' ']);
            let is_address =
                before.is_empty() && after.starts_with('@') && after.ends_with(".invalid");
            if (is_prefixed || is_address) && self.spellings.len() < MOST_LEARNED {
                self.spellings.insert(format!("{before}{{}}{after}"));
            }
        });
    }
}

/// FNV-1a, which unlike the standard hasher is the same in every build.
fn hash(parts: &[&str]) -> u32 {
    let bytes = parts.iter().flat_map(|part| part.bytes().chain([0]));
    bytes.fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

impl Recipe {
    /// Changes the recipe after a refusal: the fields that it names, or else some at random.
    ///
    /// A refusal's words only steer the next guess. They never decide a finding.
    pub(super) fn revise(
        &mut self,
        operation: &Operation,
        refusal: &Exchange,
        random: &mut fastrand::Rng,
    ) {
        let message = message(refusal.body());
        let said = words(&message);
        let fields: Vec<_> =
            operation.all_fields().into_iter().filter(|field| field.place != Place::Path).collect();
        let is_named = |field: &&Field| {
            let joined = field.words.concat();
            said.windows(field.words.len().max(1)).any(|run| run == field.words)
                || said.contains(&joined)
                || {
                    let sent = refusal.args.pointer(&field.pointer).and_then(Value::as_str);
                    sent.is_some_and(|sent| sent.len() > 8 && message.contains(sent))
                }
        };
        let named: Vec<_> = fields.iter().copied().filter(is_named).collect();
        let is_sent = |field: &Field| refusal.args.pointer(&field.pointer).is_some();
        self.note_undeclared(&fields, refusal.body(), &message);
        let is_asking = named.iter().any(|field| !is_sent(field));
        if !is_asking && random.bool() {
            // An earlier guess may be what is wrong.
            self.include.retain(|pointer, _| self.asked.contains(pointer));
        }
        for field in &named {
            if !is_sent(field) {
                self.include.insert(field.pointer.clone(), true);
                self.asked.insert(field.pointer.clone());
            } else if let Some(offered) = offered(&message).filter(|_| field.choices().is_empty()) {
                self.offered.insert(field.pointer.clone(), offered);
            } else if named.len() == 1 || random.bool() {
                self.vary(field, random);
            }
        }
        if refusal.status() == Some(428) {
            let conditions = fields.iter().filter(|field| field.words == ["if", "match"]);
            self.include.extend(conditions.map(|field| (field.pointer.clone(), true)));
        } else if named.is_empty() || (!is_asking && random.u8(..4) == 0) {
            let (sent, unsent): (Vec<&Field>, _) = fields.iter().partition(|field| is_sent(field));
            if let Some(field) = random.choice(sent) {
                self.vary(field, random);
            }
            let few = unsent.len().max(3);
            for field in unsent
                .into_iter()
                .filter(|field| field.place != Place::Header && (few == 3 || !names_person(field)))
            {
                // What looks like a reference is the likeliest to be needed though not marked so.
                if random.usize(..few) < if field.kind() == "string" { 2 } else { 1 } {
                    self.include.insert(field.pointer.clone(), true);
                }
            }
        }
    }

    fn vary(&mut self, field: &Field, random: &mut fastrand::Rng) {
        if !field.required && !self.asked.contains(&field.pointer) && random.u8(..3) == 0 {
            self.include.insert(field.pointer.clone(), false);
        }
        *self.choice.entry(field.pointer.clone()).or_default() += 1;
    }

    /// Takes the names in `{"title": ["required"]}`, `{"loc": ["body", "title"]}` and
    /// "`title` is required".
    fn note_undeclared(&mut self, fields: &[&Field], body: &Value, message: &str) {
        let Some(open) = fields.iter().find(|field| field.is_open()) else { return };
        let filler = Vocabulary(
            "is are a an the field property parameter key attribute body error message detail be \
             must required missing msg type code status value input url",
        );
        let tokens: Vec<_> = message.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        let tokens: Vec<_> = tokens.into_iter().filter(|token| !token.is_empty()).collect();
        let is_name = |token: &&&str| {
            !filler.has(&token.to_lowercase()) && token.starts_with(char::is_alphabetic)
        };
        let mut names = Vec::new();
        for (at, token) in tokens.iter().enumerate() {
            match token.to_lowercase().as_str() {
                "required" | "must" => names.extend(
                    tokens[..at].iter().rev().take(3).find(is_name).map(|name| name.to_string()),
                ),
                "missing" => names
                    .extend(tokens[at..].iter().take(4).find(is_name).map(|name| name.to_string())),
                _ => {}
            }
        }
        for (pointer, value) in leaves(body) {
            match json::field(&pointer) {
                key if matches!(key.as_str(), "loc" | "field" | "param" | "path") => {
                    names.push(plain(value))
                }
                key if pointer.ends_with("/0") => names.push(key),
                _ => {}
            }
        }
        for name in names.iter().filter(|name| is_name(&&name.as_str())) {
            if self.undeclared.len() < MOST_LEARNED
                && fields.iter().all(|field| field.name != *name)
            {
                self.undeclared.insert(json::child(&open.pointer, name));
            }
        }
    }
}

/// The words of a refusal, with the keys under which it lists complaints.
fn message(body: &Value) -> String {
    let envelope = Vocabulary(
        "message error detail url code status type title name description location input",
    );
    let mut parts = Vec::new();
    for (pointer, value) in leaves(body).into_iter().take(40) {
        let key = json::field(&pointer);
        let Some(text) = value.as_str().filter(|text| !text.starts_with("http")) else { continue };
        if pointer.contains("/input") {
            continue;
        }
        if !envelope.has(&key) || pointer.ends_with("/0") {
            parts.push(key);
        }
        parts.push(text.chars().take(400).collect());
    }
    parts.join("\n")
}

/// The values after "one of" and the like.
fn offered(message: &str) -> Option<Vec<String>> {
    let leads = ["one of", "should be '", "allowed values", "valid values", "must be in"];
    let (_, rest) = leads.iter().find_map(|lead| message.split_once(lead))?;
    let values = rest.lines().next()?.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c));
    let values =
        values.filter(|word| !word.is_empty() && !Vocabulary("or and are the following").has(word));
    let values: Vec<_> = values.take(MOST_LEARNED).map(str::to_owned).collect();
    (!values.is_empty()).then_some(values)
}
