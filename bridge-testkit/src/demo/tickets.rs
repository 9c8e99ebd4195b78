//! Support tickets.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::defect::{Defect, Defects};
use super::problem::{Problem, required, short};

/// How many tickets are kept: enough that a run still finds its own with a thousand others in flight.
const KEPT: usize = 5_000;
const URGENT: i64 = 1;
const NORMAL: i64 = 3;
const PRIORITIES: RangeInclusive<i64> = URGENT..=4;

#[derive(Clone, Debug, Serialize)]
pub(super) struct Ticket {
    pub id: u64,
    pub title: String,
    pub priority: i64,
    pub author: u64,
    /// The author's own label for the case that the ticket belongs to.
    pub reference: Option<String>,
}

#[derive(Debug, Deserialize)]
pub(super) struct NewTicket {
    title: String,
    priority: Option<i64>,
    reference: Option<String>,
}

#[derive(Default)]
pub(super) struct Tickets {
    last_id: u64,
    kept: VecDeque<Ticket>,
}

impl Tickets {
    pub(super) fn newest_first(&self) -> impl Iterator<Item = &Ticket> {
        self.kept.iter().rev()
    }

    /// Returns the acknowledgement, which looks right whatever was saved.
    pub(super) fn open(
        &mut self,
        new: NewTicket,
        author: u64,
        defects: &Defects,
    ) -> Result<Ticket, Problem> {
        let NewTicket { title, priority, reference } = new;
        required("title", &title)?;
        short("reference", reference.as_deref().unwrap_or_default())?;
        let priority = priority.unwrap_or(NORMAL);
        if !PRIORITIES.contains(&priority) && !defects.contains(&Defect::UncheckedPriority) {
            return Err(Problem::invalid(format!(
                "there is no priority {priority}; use 1 (urgent) to 4 (low)"
            )));
        }
        self.last_id += 1;
        let ticket = Ticket { id: self.last_id, title, priority, author, reference };
        if priority != URGENT || !defects.contains(&Defect::LostTicket) {
            self.save(ticket.clone(), defects);
        }
        Ok(ticket)
    }

    fn save(&mut self, mut ticket: Ticket, defects: &Defects) {
        if defects.contains(&Defect::MangledAccents) {
            // UTF-8 read as Latin-1.
            ticket.title = ticket.title.bytes().map(char::from).collect();
        }
        if self.kept.len() == KEPT {
            self.kept.pop_front();
        }
        self.kept.push_back(ticket);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_newest_tickets_are_kept() {
        let mut tickets = Tickets::default();
        for _ in 0..2 * KEPT {
            let new = NewTicket { title: "Scanner broken".into(), priority: None, reference: None };
            tickets.open(new, 1, &Defects::new()).unwrap();
        }
        assert_eq!(tickets.newest_first().count(), KEPT);
        assert_eq!(tickets.newest_first().next().unwrap().id, tickets.last_id);
    }
}
