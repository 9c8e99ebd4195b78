//! Accounts, their rights and their tokens.

use std::collections::{BTreeMap, HashMap};
use std::io;

use serde::{Deserialize, Serialize};

use super::problem::{Problem, required, short};

/// The most accounts, and the most live tokens. Neither may vanish unasked, so more are refused.
const CAPACITY: usize = 100_000;

/// An account in the helpdesk.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Account {
    /// Its number, which is never used again.
    pub id: u64,
    /// Its login.
    pub name: String,
    /// Its role.
    pub role: String,
}

impl Account {
    pub(super) fn rights(&self) -> Rights {
        match self.role.as_str() {
            "editor" | "admin" => Rights::Editor,
            "staff" => Rights::Staff,
            _ => Rights::Visitor,
        }
    }
}

/// A token that was issued and has not been revoked, without its secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LiveToken {
    /// The [`Account::id`] of its holder.
    pub account: u64,
    /// The name it was issued under.
    pub name: String,
}

/// Each level includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Rights {
    #[default]
    Visitor,
    Staff,
    Editor,
}

#[derive(Default)]
pub(super) struct Accounts {
    last_id: u64,
    by_id: BTreeMap<u64, Account>,
    id_by_name: HashMap<String, u64>,
    /// Secrets by holder and token name.
    secrets: BTreeMap<(u64, String), String>,
    holder_by_secret: HashMap<String, u64>,
}

impl Accounts {
    pub(super) fn all(&self) -> Vec<Account> {
        self.by_id.values().cloned().collect()
    }

    /// Finds an account by its number or its login.
    pub(super) fn find(&self, key: &str) -> Result<&Account, Problem> {
        let id = key.parse().ok().or_else(|| self.id_by_name.get(key).copied());
        id.and_then(|id| self.by_id.get(&id))
            .ok_or_else(|| Problem::not_found("there is no such account"))
    }

    /// Asking again gives the same account, because parallel runs race to create their shared actor.
    pub(super) fn create(&mut self, name: String, role: String) -> Result<Account, Problem> {
        required("name", &name)?;
        short("role", &role)?;
        if name.parse::<u64>().is_ok() {
            return Err(Problem::invalid(
                "`name` would be mistaken for an account's number; add a letter",
            ));
        }
        match self.find(&name) {
            Ok(account) if account.role == role => return Ok(account.clone()),
            Ok(_) => {
                return Err(Problem::conflict(
                    "this account exists with another role; delete it first",
                ));
            }
            Err(_) if self.by_id.len() >= CAPACITY => {
                return Err(Problem::conflict("too many accounts; delete some"));
            }
            Err(_) => {}
        }
        self.last_id += 1;
        let account = Account { id: self.last_id, name, role };
        self.id_by_name.insert(account.name.clone(), account.id);
        self.by_id.insert(account.id, account.clone());
        Ok(account)
    }

    pub(super) fn set_role(&mut self, key: &str, role: String) -> Result<Account, Problem> {
        short("role", &role)?;
        let account = Account { role, ..self.find(key)?.clone() };
        self.by_id.insert(account.id, account.clone());
        Ok(account)
    }

    /// Deletes an account, and its tokens with it.
    pub(super) fn delete(&mut self, key: &str) -> Result<(), Problem> {
        let Account { id, name, .. } = self.find(key)?.clone();
        self.by_id.remove(&id);
        self.id_by_name.remove(&name);
        self.secrets.retain(|(holder, _), _| *holder != id);
        self.holder_by_secret.retain(|_, holder| *holder != id);
        Ok(())
    }

    /// Issues a token and returns its secret.
    pub(super) fn issue(&mut self, key: &str, name: String) -> Result<String, Problem> {
        required("name", &name)?;
        let holder = self.find(key)?.id;
        let token = (holder, name);
        if self.secrets.contains_key(&token) {
            return Err(Problem::conflict(
                "the account has a token with this name; revoke it or choose another name",
            ));
        }
        if self.secrets.len() >= CAPACITY {
            return Err(Problem::conflict("too many live tokens; revoke some"));
        }
        let secret = random_secret().map_err(|_| Problem::internal())?;
        self.secrets.insert(token, secret.clone());
        self.holder_by_secret.insert(secret.clone(), holder);
        Ok(secret)
    }

    pub(super) fn revoke(&mut self, key: &str, name: String) -> Result<(), Problem> {
        let token = (self.find(key)?.id, name);
        let secret = self
            .secrets
            .remove(&token)
            .ok_or_else(|| Problem::not_found("there is no such token"))?;
        self.holder_by_secret.remove(&secret);
        Ok(())
    }

    pub(super) fn holder(&self, secret: &str) -> Option<&Account> {
        self.by_id.get(self.holder_by_secret.get(secret)?)
    }

    pub(super) fn live_tokens(&self) -> Vec<LiveToken> {
        self.secrets
            .keys()
            .map(|(account, name)| LiveToken { account: *account, name: name.clone() })
            .collect()
    }
}

pub(super) fn random_secret() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)?;
    Ok(format!("hd_{:032x}", u128::from_le_bytes(bytes)))
}
