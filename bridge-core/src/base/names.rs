//! The granted names that are not tools.

/// The name under which speaking is permitted and granted.
pub const SAY: &str = "conversation.say";

/// The name under which publishing is permitted and granted.
pub const PUBLISH: &str = "publish";
