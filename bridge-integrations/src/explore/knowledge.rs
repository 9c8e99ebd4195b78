//! What answers have taught about the product. It is kept for the next exploration.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::api::{Field, Operation, Place, Verb};
use super::trail::Exchange;
use super::trial::{names_person, visibility};
use super::words::words;
use super::{json, refusal};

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
    /// The fields that have been seen to take a sentence, each after the path of its kind.
    pub texts: BTreeSet<String>,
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
    /// Optional fields that were refused with every value that was tried.
    pub rejected: BTreeSet<String>,
    /// Which of a field's candidate values to take.
    pub choice: BTreeMap<String, usize>,
    /// The fields whose guess the product has been seen to need.
    pub confirmed: BTreeSet<String>,
    /// Values that a refusal offered.
    pub offered: BTreeMap<String, Vec<String>>,
    /// Regular expressions that a refusal quoted.
    pub patterns: BTreeMap<String, String>,
    /// Fields that a refusal asked for and the description lacks.
    pub undeclared: BTreeSet<String>,
    /// The type of each such field that is not text.
    pub types: BTreeMap<String, String>,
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
                before.is_empty() && after.starts_with('@') && !after.contains([' ', '/']);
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
    /// A field for which the recipe holds a guess that may not be needed, and the recipe without it.
    ///
    /// Several guesses are made at once, so a recipe that works may hold idle ones. They would cost
    /// a thing its marker, or give a list an order that does not exist.
    pub(super) fn without_a_guess(&self) -> Option<(String, Self)> {
        let included = self.include.keys().filter(|at| !self.asked.contains(*at));
        let guess = self.choice.keys().chain(included).find(|at| !self.confirmed.contains(*at))?;
        let mut plainer = self.clone();
        if plainer.choice.remove(guess).is_none() {
            plainer.include.remove(guess);
        }
        Some((guess.clone(), plainer))
    }

    /// Changes the recipe after a refusal: the fields that it names, or else some at random.
    ///
    /// A refusal's words only steer the next guess. They never decide a finding.
    pub(super) fn revise(
        &mut self,
        operation: &Operation,
        refusal: &Exchange,
        random: &mut fastrand::Rng,
    ) {
        let message = refusal::message(refusal.body());
        let (said, undeclared) = (words(&message), self.undeclared_fields());
        let fields = operation.all_fields().into_iter().chain(&undeclared);
        let fields: Vec<_> = fields.filter(|field| field.place != Place::Path).collect();
        let is_quoted = |field: &Field| {
            let sent = refusal.args.pointer(&field.pointer).and_then(Value::as_str);
            sent.is_some_and(|sent| sent.len() > 8 && message.contains(sent))
        };
        let is_named = |field: &&Field| {
            said.windows(field.words.len().max(1)).any(|run| run == field.words)
                || said.contains(&field.words.concat())
                || is_quoted(field)
        };
        let named: Vec<_> = fields.iter().copied().filter(is_named).collect();
        let is_sent = |field: &Field| refusal.args.pointer(&field.pointer).is_some();
        let is_marked = |field: &Field| refusal.wrote.iter().any(|(_, at)| *at == field.pointer);
        // The next try has new text anyway.
        let is_taken = ["already exists", "already been taken", "already in use"]
            .iter()
            .any(|phrase| message.contains(phrase))
            && named.iter().any(|field| is_marked(field));
        if is_taken || self.reject_guesswork(&fields, &named, refusal) {
            return;
        }
        self.note_undeclared(operation, refusal.body(), &message);
        let has_learned = self.undeclared.len() > undeclared.len();
        let is_asking = has_learned || named.iter().any(|field| !is_sent(field));
        if !is_asking && random.bool() {
            // An earlier guess may be what is wrong.
            self.include.retain(|pointer, _| self.asked.contains(pointer));
        }
        // "One of these must be set" lists fields, and not values.
        let lists_fields = |offered: &[String]| {
            offered.iter().filter(|it| fields.iter().any(|field| field.name == **it)).count() > 1
        };
        let offered = refusal::offered(&message).filter(|offered| !lists_fields(offered));
        for field in &named {
            // As in "no folder with the name X", where X is in another field.
            let is_named_in_passing =
                is_marked(field) && !is_quoted(field) && named.iter().any(|other| is_quoted(other));
            if is_named_in_passing {
                continue;
            }
            if !is_sent(field) {
                self.include.insert(field.pointer.clone(), true);
                self.asked.insert(field.pointer.clone());
            } else if let Some(pattern) = refusal::pattern(&message).filter(|_| named.len() == 1) {
                self.patterns.insert(field.pointer.clone(), pattern);
            } else if let Some(kind) = ["integer", "number", "boolean", "array"]
                .into_iter()
                .find(|kind| said.iter().any(|word| word == kind))
                .filter(|kind| self.undeclared.contains(&field.pointer) && field.kind() != *kind)
            {
                self.types.insert(field.pointer.clone(), kind.into());
            } else if let Some(offered) = offered.clone().filter(|_| field.choices().is_empty()) {
                self.offered.insert(field.pointer.clone(), offered);
            } else if named.len() == 1 || random.bool() {
                self.vary(field, random);
            }
        }
        if refusal.status() == Some(428) {
            let conditions = fields.iter().filter(|field| field.words == ["if", "match"]);
            self.include.extend(conditions.map(|field| (field.pointer.clone(), true)));
        } else if (named.is_empty() && !has_learned) || (!is_asking && random.u8(..4) == 0) {
            let (mut sent, unsent): (Vec<&Field>, _) =
                fields.iter().partition(|field| is_sent(field));
            // A marker is given up only where the product says nothing of what is wrong.
            sent.retain(|field| named.is_empty() || !is_marked(field));
            if let Some(field) = random.choice(sent) {
                self.vary(field, random);
            }
            let few = unsent.len().max(3);
            for field in unsent
                .into_iter()
                .filter(|field| field.place != Place::Header && (few == 3 || !names_person(field)))
                .filter(|field| !self.rejected.iter().any(|at| json::is_within(&field.pointer, at)))
            {
                // What looks like a reference is the likeliest to be needed though not marked so.
                if random.usize(..few) < if field.kind() == "string" { 2 } else { 1 } {
                    self.include.insert(field.pointer.clone(), true);
                }
            }
        }
    }

    /// Gives up an optional object whose content was a guess, if the refusal names it or nothing, and
    /// an optional field that refusals keep naming.
    fn reject_guesswork(
        &mut self,
        fields: &[&Field],
        named: &[&Field],
        refusal: &Exchange,
    ) -> bool {
        let is_guess = |field: &&&Field| {
            let is_named = named.iter().any(|other| other.pointer == field.pointer);
            let is_object = field.kind() == "object" || field.is_open();
            let has_varied = self.choice.get(&field.pointer).is_some_and(|choice| *choice >= 3);
            // Such an object may be where all of the thing's text goes.
            let has_other_text =
                refusal.wrote.iter().any(|(_, at)| !json::is_within(at, &field.pointer));
            !field.required
                && !self.asked.contains(&field.pointer)
                && refusal.args.pointer(&field.pointer).is_some()
                && visibility(field).is_none()
                && if is_object {
                    has_other_text && (is_named || named.is_empty())
                } else {
                    is_named && has_varied
                }
        };
        // A conflict or a missing parent says nothing of the values.
        let is_about_values = !matches!(refusal.status(), Some(404 | 409));
        let Some(field) = fields.iter().find(is_guess).filter(|_| is_about_values) else {
            return false;
        };
        self.include.retain(|pointer, _| !json::is_within(pointer, &field.pointer));
        self.rejected.insert(field.pointer.clone())
    }

    fn vary(&mut self, field: &Field, random: &mut fastrand::Rng) {
        if !field.required && !self.asked.contains(&field.pointer) && random.u8(..3) == 0 {
            self.include.insert(field.pointer.clone(), false);
        }
        *self.choice.entry(field.pointer.clone()).or_default() += 1;
    }

    /// Notes the fields that a refusal asks for and the description lacks.
    fn note_undeclared(&mut self, operation: &Operation, body: &Value, message: &str) {
        let fields = operation.all_fields();
        let open = fields.iter().find(|field| field.is_open());
        // Beside described fields, only what is plainly missing is worth a try.
        let is_plain = message.contains("required") || message.to_lowercase().contains("missing");
        if open.is_none() && !(is_plain && operation.verb != Verb::Delete) {
            return;
        }
        for name in refusal::missing(body, message) {
            let is_described =
                fields.iter().any(|field| field.words.concat() == words(&name).concat());
            if self.undeclared.len() < MOST_LEARNED && !is_described {
                self.undeclared.insert(json::child(open.map_or("", |open| &open.pointer), &name));
            }
        }
    }

    /// The fields that refusals have asked for and the description lacks.
    pub(super) fn undeclared_fields(&self) -> Vec<Field> {
        let field = |at: &String| {
            let (name, within) = (json::field(at), json::parent(at));
            let kind = self.types.get(at).map_or("string", String::as_str);
            let field = Field::new(&name, within, Place::Body, &json!({ "type": kind }));
            Field { required: true, ..field }
        };
        self.undeclared.iter().map(field).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_guess_is_questioned_once_and_what_a_refusal_asked_for_is_kept() {
        let mut recipe = Recipe {
            include: ["/sort", "/folder"].map(|at| (at.to_owned(), true)).into(),
            asked: ["/folder".to_owned()].into(),
            choice: [("/name".to_owned(), 1)].into(),
            ..Recipe::default()
        };
        let (guess, plainer) = recipe.without_a_guess().unwrap();
        assert_eq!((&*guess, plainer.choice.len(), plainer.include.len()), ("/name", 0, 2));
        recipe.confirmed.insert(guess);
        let (guess, plainer) = recipe.without_a_guess().unwrap();
        assert_eq!((&*guess, plainer.choice.len(), plainer.include.len()), ("/sort", 1, 1));
        assert!(plainer.without_a_guess().is_none());
    }
}
