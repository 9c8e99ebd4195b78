//! A script as the agent.

use std::iter::Peekable;

use async_trait::async_trait;

use super::{Agent, Player};
use crate::base::Fault;
use crate::data::{Action, Briefing, Move, Observation, Profile, Script};

#[async_trait]
impl Agent for Script {
    fn profile(&self) -> Profile {
        Profile::new("script")
    }

    fn script(&self) -> Option<&Script> {
        Some(self)
    }

    async fn start(&self, _briefing: &Briefing) -> Result<Box<dyn Player>, Fault> {
        Ok(Box::new(Reading(self.actions().to_vec().into_iter().peekable())))
    }
}

struct Reading(Peekable<std::vec::IntoIter<Action>>);

#[async_trait]
impl Player for Reading {
    async fn next(&mut self, _seen: Observation) -> Result<Move, Fault> {
        // Findings and reports ride along with the action before them, and so cost no turn.
        let mut actions: Vec<Action> = Vec::new();
        while let Some(action) = self.0.next_if(|next| {
            !(next.reaches_product() && actions.iter().any(Action::reaches_product))
        }) {
            actions.push(action);
        }
        if self.0.peek().is_none() {
            actions.push(Action::End);
        }
        Ok(Move::new(actions))
    }
}
