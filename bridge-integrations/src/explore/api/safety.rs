//! Which operations are never called, because they could touch what the exploration did not make.

use super::{Api, Operation, Verb};
use crate::explore::words::{ACCEPTING, ACCOUNT, INVITING, Vocabulary, is_plural, words};

const CREDENTIALS: Vocabulary = Vocabulary(
    "password passwd token login logout signin signout signup register auth oauth otp totp mfa 2fa \
     credential deactivate suspend ban impersonate",
);
const SWEEPING: Vocabulary = Vocabulary(
    "bulk batch all purge reset clear wipe flush empty prune cleanup truncate shutdown restart \
     reload import",
);
const SETTINGS: Vocabulary = Vocabulary("setting preference config configuration option");
const MOVING: Vocabulary = Vocabulary("transfer rename");
const ENDLESS: Vocabulary = Vocabulary("stream sse websocket ws poll");
/// A `POST` that only computes an answer.
const COMPUTING: Vocabulary = Vocabulary(
    "search query find get fetch lookup preview render markdown markup validate check export \
     statistic",
);

/// Why an operation must not be called.
pub(super) fn exclusion(api: &Api, operation: &Operation) -> Option<&'static str> {
    if operation.reads() {
        let name = words(operation.name());
        let is_list = api.kinds.iter().any(|kind| {
            kind.collection == operation.path && kind.read.is_some() && is_plural(&operation.path)
        });
        return match &operation.tail {
            tail if ENDLESS.has_last(tail) && !is_list => Some("its answer may never end"),
            tail if Vocabulary("logout signout").has_any(tail) => {
                Some("it could lock an account out")
            }
            tail if Vocabulary("login signin authenticate authentication").has_last(tail) => {
                Some("it could make a credential that nobody gives back")
            }
            _ if Vocabulary("purge reset wipe flush shutdown").has_any(&name)
                || Vocabulary("delete destroy").has_last(&operation.words) =>
            {
                Some("it could change what the exploration did not make")
            }
            _ => None,
        };
    }
    let is_on_own_thing = operation.slots.iter().any(|slot| !slot.kinds.is_empty());
    let is_purge = api
        .kinds
        .iter()
        .filter_map(|kind| kind.purge)
        .any(|op| api.operations[op].name() == operation.name());
    // It is called only with an invitation that the staff have sent.
    let is_acceptance = INVITING.has_any(&operation.words) && ACCEPTING.has_any(&operation.tail);
    if is_on_own_thing || is_purge || (is_acceptance && !operation.fields.is_empty()) {
        let moves = operation.makes.is_none() && MOVING.has_any(&operation.tail);
        return moves.then_some("it would put a thing out of reach of its undo");
    }
    let mut subject = operation.words.clone();
    subject.pop_if(|last| Vocabulary("new create add").has(last));
    let is_key = ["apikey", "accesskey"].iter().any(|key| subject.concat().ends_with(key));
    let is_login = ACCOUNT.has_last(&subject) && !makes_business_account(operation);
    if is_key || CREDENTIALS.has_any(&subject) || is_login {
        return Some("it could lock an account out");
    }
    if SWEEPING.has_any(&operation.words) && !Vocabulary("get fetch").has_last(&operation.tail) {
        return Some("it is a bulk operation");
    }
    let names_own_thing = !is_about_settings(operation)
        && operation.fields.iter().any(|field| field.required && !api.referred(field).is_empty());
    let is_safe = operation.makes.is_some()
        || is_between_colleagues(operation)
        || (operation.verb == Verb::Post
            && (COMPUTING.has_any(&operation.tail) || names_own_thing));
    (!is_safe).then_some("it could change what the exploration did not make")
}

/// Such as following a colleague, which concerns the two accounts only.
fn is_between_colleagues(operation: &Operation) -> bool {
    let before = operation.words.iter().rev().nth(1);
    operation.item().is_some_and(|slot| slot.is_person && slot.noun.starts_with("follow"))
        && before.is_some_and(|word| ACCOUNT.has(word))
}

/// Whether it is part of the settings of an account or of the whole product.
pub(super) fn is_about_settings(operation: &Operation) -> bool {
    operation.slots.is_empty() && SETTINGS.has_any(&operation.words)
}

/// Whether it makes an account of a bank or a customer, as which nobody signs in.
pub(super) fn makes_business_account(operation: &Operation) -> bool {
    let has_field =
        |names: Vocabulary| operation.all_fields().iter().any(|it| names.has_any(&it.words));
    operation.verb == Verb::Post
        && operation.slots.is_empty()
        && Vocabulary("account").has_last(&operation.words)
        && has_field(Vocabulary("currency balance iban industry"))
        && !has_field(CREDENTIALS)
        && !has_field(Vocabulary("username email"))
}

/// Whether it only computes an answer, unless the product keeps that, as it does a saved search.
pub(super) fn computes(operation: &Operation) -> bool {
    COMPUTING.has_last(&operation.words)
}

/// Whether a `POST` to this collection might do anything else than add one thing to it.
pub(super) fn is_no_collection(operation: &Operation) -> bool {
    let last = &operation.words[operation.words.len().saturating_sub(1)..];
    [ACCOUNT, CREDENTIALS, SWEEPING, COMPUTING, SETTINGS].iter().any(|words| words.has_any(last))
        && (operation.slots.is_empty() || ACCOUNT.has_any(last))
        && last != ["check"]
        && last != ["query"]
}
