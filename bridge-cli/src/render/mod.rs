//! Runs in the formats that other tools read. In each, the product's text stays text.

mod junit;

pub use junit::junit;
