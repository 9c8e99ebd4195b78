//! The faults that screens share.

use bridge_core::device::{Command, Operation, Screen};
use bridge_core::{Blame, Fault, FaultKind};

/// The device is lost, which never counts against the product.
pub(crate) fn disconnected(message: impl Into<String>) -> Fault {
    Fault::ours(message).with_kind(FaultKind::Disconnected)
}

pub(crate) fn not_found(message: impl Into<String>) -> Fault {
    Fault::product(message).with_kind(FaultKind::NotFound)
}

/// The element is there, and the step cannot be done with it.
pub(crate) fn rejected(message: impl Into<String>) -> Fault {
    Fault::product(message).with_kind(FaultKind::Rejected)
}

pub(crate) fn unsupported() -> Fault {
    Fault::ours("this screen does not offer that command")
}

/// Whether the screen can still be used, and the agent may try something else.
pub(crate) fn is_miss(fault: &Fault) -> bool {
    fault.blame() == Blame::Product
        && matches!(fault.kind(), FaultKind::NotFound | FaultKind::Rejected)
}

/// [`Screen::perform`] for a screen that has [`Screen::operate`].
pub(crate) async fn perform(
    screen: &impl Screen,
    command: &Command,
) -> Result<Result<(), String>, Fault> {
    match screen.operate(&Operation::Basic(command.clone())).await {
        Err(fault) if is_miss(&fault) => Ok(Err(fault.to_string())),
        done => done.map(Ok),
    }
}
