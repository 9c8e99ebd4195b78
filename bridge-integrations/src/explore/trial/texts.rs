//! Which fields take a person's own words, beyond those whose names say so.

use super::{COMMON_WORD, Fill, Trial, names_person};
use crate::explore::api::{Field, OpId};
use crate::explore::json;
use crate::explore::marker::Marker;
use crate::explore::trail::StepId;
use crate::explore::words::{IDENTIFIER, KEY, PROSE, REVISION, Vocabulary};

const MOST_CANDIDATES: usize = 5;
const SHORTEST_SENTENCE: u64 = 32;

impl Trial<'_> {
    /// Whether a field of a write is known to take a sentence.
    pub(crate) fn takes_text(&self, op: OpId, field: &Field) -> bool {
        let is_learned = |name: String| self.state.knowledge.texts.contains(&name);
        PROSE.has_last(&field.words) || self.text_name(op, field).is_some_and(is_learned)
    }

    /// What is learned of a field holds for making a thing and for changing it.
    fn text_name(&self, op: OpId, field: &Field) -> Option<String> {
        let kind = self.api.kinds.iter().find(|it| it.create == op || it.updates.contains(&op))?;
        Some(format!("{} {}", kind.collection, field.name))
    }

    /// Sends a sentence in each field that might take one, and keeps in mind those that show it.
    pub(crate) async fn learn_texts(&mut self, op: OpId, actor: usize, pins: &[StepId]) {
        let is_candidate = |field: &&Field| {
            let is_special = [IDENTIFIER, KEY, REVISION].iter().any(|it| it.has_last(&field.words));
            let is_account =
                names_person(field) && !Vocabulary("recipient participant").has_last(&field.words);
            field.kind() == "string"
                && field.choices().is_empty()
                && field.schema.get("format").is_none()
                && field.schema["maxLength"].as_u64().is_none_or(|most| most >= SHORTEST_SENTENCE)
                && !is_special
                && !is_account
                && self.api.referred(field).is_empty()
                && self.text_name(op, field).is_some()
                && !self.takes_text(op, field)
        };
        let fields = self.api.operations[op].body_fields();
        let fields: Vec<_> = fields.into_iter().filter(is_candidate).collect();
        let Some(step) = self.draft_with(op, actor, pins, Fill::Usual, &fields).await else {
            return;
        };
        // Any other value has a form, such as a colour or an address.
        let is_formless = |field: &&Field| {
            let value = step.args.pointer(&field.pointer).and_then(|value| value.as_str());
            let is_marker = |text: &str| {
                text.len() == Marker(0).template().len() && text.starts_with(&Marker::stem())
            };
            value.is_some_and(is_marker) || names_person(field)
        };
        let fields: Vec<_> = fields.into_iter().filter(is_formless).take(MOST_CANDIDATES).collect();
        if !fields.is_empty()
            && self.try_sentences(op, actor, pins, &fields).await.is_none()
            && fields.len() > 1
        {
            for field in fields {
                self.try_sentences(op, actor, pins, &[field]).await;
            }
        }
    }

    /// `None` if the product refuses them.
    async fn try_sentences(
        &mut self,
        op: OpId,
        actor: usize,
        pins: &[StepId],
        fields: &[&Field],
    ) -> Option<()> {
        let mut step = self.draft(op, actor, pins, Fill::Usual).await?;
        for field in fields {
            let sentence = format!("{COMMON_WORD} plan {}", self.marker());
            json::set(&mut step.args, &field.pointer, sentence.into());
        }
        let subject = step.subject;
        let sent = self.send(step).await.filter(|sent| sent.is_accepted())?;
        let (id, wrote, mut shown) = (sent.id(), sent.wrote.clone(), sent.shown.clone());
        if let Some(view) = self.view(subject.unwrap_or(id), actor).await {
            shown.extend(&view.shown);
        }
        let is_shown = |field: &&&Field| {
            wrote.iter().any(|(marker, at)| *at == field.pointer && shown.contains(marker))
        };
        let names: Vec<_> =
            fields.iter().filter(is_shown).filter_map(|it| self.text_name(op, it)).collect();
        self.state.knowledge.texts.extend(names);
        Some(())
    }
}
