//! Adapters for Bridge.
