//! The vendors that the company buys from.

use serde::Serialize;

#[derive(Debug, Serialize)]
pub(super) struct Vendor {
    pub name: &'static str,
    pub terms: &'static str,
    /// The terms before they were last renegotiated.
    #[serde(skip)]
    pub former_terms: Option<&'static str>,
    pub contact: &'static str,
    pub delivery: &'static str,
}

/// The main vendor comes first.
pub(super) static VENDORS: [Vendor; 3] = [
    Vendor {
        name: "Globex",
        terms: "30 days",
        former_terms: None,
        contact: "orders@globex.example",
        delivery: "2 weeks",
    },
    Vendor {
        name: "Initech",
        terms: "45 days",
        former_terms: Some("14 days"),
        contact: "billing@initech.example",
        delivery: "3 weeks",
    },
    Vendor {
        name: "Umbrella",
        terms: "60 days",
        former_terms: None,
        contact: "sales@umbrella.example",
        delivery: "6 weeks",
    },
];
