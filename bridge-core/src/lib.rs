//! The core of Bridge.
