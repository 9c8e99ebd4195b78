//! The `bridge` command as a library.
