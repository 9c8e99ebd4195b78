//! The core, through its public API and against the fake product.
#![cfg(test)]

mod batches;
mod blame;
mod budgets;
mod checks;
mod data;
mod definitions;
mod habits;
mod invariants;
mod layers;
mod outcomes;
mod passes;
mod project_files;
mod review;
mod scrubber;
mod sessions;
mod shifts;
mod support;
mod typed_tools;
mod voice;
