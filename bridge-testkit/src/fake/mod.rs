//! A product and an agent that live in memory, each with a handle that drives and inspects it.

mod accounts;
mod agent;
mod product;
mod work;

pub use agent::Agent;
pub use product::{Product, Received};
