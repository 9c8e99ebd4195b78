//! A product with private accounts of expenses, and reads below them that give only numbers.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use bridge_core::capability::{Args, Catalog, ToolResult, Tools, Visit};
use bridge_core::{Fault, Value, async_trait, json};

use super::tracker::signature;
use super::{defects, explore_as_two, respond};

/// What a colleague gets for the totals of a trip.
#[derive(Clone, Copy, Default)]
enum Totals {
    #[default]
    Refused,
    Count,
    Budget,
    /// The totals of what the colleague may see, which is nothing.
    Zeros,
    /// A number that every request changes.
    Counter,
}

#[derive(Clone, Default)]
struct Trips {
    totals: Totals,
    state: Arc<Mutex<(u64, BTreeMap<u64, Value>)>>,
}

const TOOLS: &str = "
    create_trip POST /trips title! budget#!
    get_trip GET /trips/{id} id#!
    update_trip PATCH /trips/{id} id#! budget#
    delete_trip DELETE /trips/{id} id#!
    create_expense POST /trips/{id}/expenses id#! title!
    list_expenses GET /trips/{id}/expenses id#!
    get_totals GET /trips/{id}/totals id#!";

impl Trips {
    fn answer(&self, who: &str, tool: &str, args: &Value) -> Result<Value, u16> {
        let (calls, trips) = &mut *self.state.lock().unwrap();
        *calls += 1;
        let (title, budget) = (args["title"].as_str().ok_or(422u16), args["budget"].as_i64());
        if tool == "create_trip" {
            let budget = budget.ok_or(422u16)?;
            let trip = json!({ "id": calls, "owner": who, "title": title?, "budget": budget, "expenses": [] });
            return Ok(trips.entry(*calls).or_insert(trip).clone());
        }
        let id = args["id"].as_u64().unwrap_or(0);
        let trip = trips.get_mut(&id).ok_or(404u16)?;
        let (is_own, count) = (trip["owner"] == who, trip["expenses"].as_array().unwrap().len());
        match (tool, self.totals) {
            ("get_totals", Totals::Count) => Ok(json!({ "expenses": count })),
            ("get_totals", Totals::Budget) => Ok(json!({ "left": trip["budget"].to_string() })),
            ("get_totals", Totals::Counter) => Ok(json!({ "served": calls })),
            ("get_totals", _) if is_own => Ok(json!({ "expenses": count })),
            ("get_totals", Totals::Zeros) => Ok(json!({ "expenses": 0 })),
            _ if !is_own => Err(404),
            ("update_trip", _) => {
                trip["budget"] = budget.ok_or(422u16)?.into();
                Ok(trip.clone())
            }
            ("delete_trip", _) => Ok(json!(trips.remove(&id).is_some())),
            ("create_expense", _) => {
                let expense = json!({ "id": calls, "title": title? });
                trip["expenses"].as_array_mut().unwrap().push(expense.clone());
                Ok(expense)
            }
            ("list_expenses", _) => Ok(trip["expenses"].clone()),
            _ => Ok(trip.clone()),
        }
    }
}

#[async_trait]
impl Tools for Trips {
    fn catalog(&self) -> Catalog {
        TOOLS.trim().lines().map(signature).collect()
    }

    async fn call(&self, visit: &Visit, tool: &str, args: &Args) -> Result<ToolResult, Fault> {
        respond(self.answer(&visit.who().login, tool, &json!(args)))
    }
}

#[tokio::test(start_paused = true)]
async fn figures_that_follow_a_refused_thing_are_a_leak() {
    for totals in [Totals::Count, Totals::Budget] {
        let run = explore_as_two(Trips { totals, ..Trips::default() }, 500).await;
        assert_eq!(defects(&run), ["leak get_totals"]);
    }
}

#[tokio::test(start_paused = true)]
async fn figures_that_say_nothing_of_the_thing_are_no_finding() {
    for totals in [Totals::Refused, Totals::Zeros, Totals::Counter] {
        let run = explore_as_two(Trips { totals, ..Trips::default() }, 500).await;
        assert_eq!(run.findings().count(), 0, "{run:?}");
    }
}
