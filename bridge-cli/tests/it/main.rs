//! Tests of the `bridge` binary.

mod render;
