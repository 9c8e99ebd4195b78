//! The demo product, as a client sees it over HTTP.

mod accounts;
mod assistant;
mod client;
mod defects;
mod models;
mod notes;
mod server;
