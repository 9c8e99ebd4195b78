//! Telling whether a credential works, without changing the product.

use bridge_core::capability::{Args, Identity, Signature, Visit};
use bridge_core::{Fault, SAY, Secret, Value, json};

use super::suite::Trial;
use super::work::converse;

/// Bounds the requests that the search for a witness makes for one actor.
const MOST_TRIED: usize = 6;

/// Something that an actor can do, and that the product answers differently without a credential.
pub(super) struct Witness {
    pub(super) who: Identity,
    action: Action,
    accepted: Answer,
}

enum Action {
    Call(String, Args),
    ListTools,
    Say(String),
}

/// Whether the product did it, and its status. `None` for a fault.
type Answer = Option<(bool, Option<u16>)>;

impl Trial<'_> {
    /// Finds an action that tells this live credential from a made-up one.
    ///
    /// # Errors
    /// If the product says 401 to the live credential, and accepts it nowhere.
    pub(super) async fn find_witness(
        &self,
        who: &Identity,
        live: &Secret,
    ) -> Result<Option<Witness>, Fault> {
        let made_up = Secret::new("bridge-conformance-not-a-credential");
        let (mut turned_down, mut let_in) = (false, false);
        for action in self.actions(who).into_iter().take(MOST_TRIED) {
            let accepted = self.answer(who, live, &action).await;
            match accepted {
                Some((_, Some(401))) => turned_down = true,
                None | Some((_, Some(403))) => {}
                _ if accepted == self.answer(who, &made_up, &action).await => let_in = true,
                _ => return Ok(Some(Witness { who: who.clone(), action, accepted })),
            }
        }
        if turned_down && !let_in {
            let name = &who.name;
            return Err(Fault::product(format!(
                "the product answers 401 to the token of `{name}`"
            )));
        }
        Ok(None)
    }

    pub(super) async fn works(&self, witness: &Witness, credential: &Secret) -> bool {
        self.answer(&witness.who, credential, &witness.action).await == witness.accepted
    }

    /// The first actor who has something to try a credential with, or else the first of all.
    pub(super) fn best_placed(&self) -> Option<&Identity> {
        self.staff.iter().find(|who| !self.actions(who).is_empty()).or(self.staff.first())
    }

    /// What this actor may do for the suite, the most telling first.
    fn actions(&self, who: &Identity) -> Vec<Action> {
        let (integration, mut actions) = (self.project().integration(), Vec::new());
        if let Some(tools) = integration.tools() {
            let catalog = tools.catalog();
            let all = catalog.fixed().unwrap_or_default().iter();
            let reading = all.filter(|tool| tools.only_reads(&tool.name));
            let mut reading: Vec<_> = reading.map(|it| (it.name.clone(), made_up(it))).collect();
            reading.sort_by_key(|(_, args)| args.len());
            let calls = self.suite.calls.iter().cloned().chain(reading);
            let permitted = calls.filter(|(tool, _)| self.permits(who, tool));
            actions.extend(permitted.map(|(tool, args)| Action::Call(tool, args)));
            actions.extend(catalog.fixed().is_none().then_some(Action::ListTools));
        }
        if integration.conversation(None).is_some() && self.permits(who, SAY) {
            actions.extend(self.suite.message.clone().map(Action::Say));
        }
        actions
    }

    async fn answer(&self, who: &Identity, credential: &Secret, action: &Action) -> Answer {
        let integration = self.project().integration();
        let act = |visit: Visit| async move {
            let done = Some((true, None));
            match (action, integration.tools(), integration.conversation(None)) {
                (Action::Call(tool, args), Some(tools), _) => {
                    let result = tools.call(&visit, tool, args).await?;
                    Ok(Some((result.ok, result.status)))
                }
                (Action::ListTools, Some(tools), _) => tools.list(&visit).await.map(|_| done),
                (Action::Say(message), _, Some(conversation)) => {
                    converse(&**conversation, &visit, message, 1).await.map(|()| done)
                }
                _ => Ok(None),
            }
        };
        self.visit(who, Some(credential), act).await.ok().flatten()
    }
}

/// A value of the right type for each required parameter. "Not found" is as telling as success.
pub(super) fn made_up(signature: &Signature) -> Args {
    let required = signature.schema["required"].as_array().into_iter().flatten();
    let value = |schema: &Value| match (schema["enum"].get(0), schema["type"].as_str()) {
        (Some(first), _) => first.clone(),
        (_, Some("integer" | "number")) => json!(1),
        (_, Some("boolean")) => json!(false),
        (_, Some("array")) => json!([]),
        (_, Some("object")) => json!({}),
        _ => json!("1"),
    };
    let properties = &signature.schema["properties"];
    let names = required.filter_map(Value::as_str);
    names.map(|name| (name.to_owned(), value(&properties[name]))).collect()
}
