//! Everything that a running helpdesk holds.

use bridge_core::voice::{Listener, Speaker};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::accounts::Accounts;
use super::articles::Articles;
use super::assistant::Threads;
use super::defect::Defects;
use super::notes::Notes;
use super::tickets::Tickets;

pub(super) type Speech = (Arc<dyn Speaker>, Arc<dyn Listener>);

/// Shared between the routes and the handle.
pub(super) struct Desk {
    pub admin_token: String,
    pub speech: Option<Speech>,
    data: Mutex<Data>,
}

pub(super) struct Data {
    pub defects: Defects,
    pub accounts: Accounts,
    pub articles: Articles,
    pub notes: Notes,
    pub tickets: Tickets,
    pub threads: Threads,
}

impl Desk {
    pub(super) fn new(admin_token: String, defects: Defects, speech: Option<Speech>) -> Self {
        let data = Data {
            defects,
            accounts: Accounts::default(),
            articles: Articles::stocked(),
            notes: Notes::default(),
            tickets: Tickets::default(),
            threads: Threads::default(),
        };
        Self { admin_token, speech, data: Mutex::new(data) }
    }

    pub(super) fn data(&self) -> MutexGuard<'_, Data> {
        self.data.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
