//! Test support for Bridge.
