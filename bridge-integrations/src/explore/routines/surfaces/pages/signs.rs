//! What on a page is a crash, and what tells one cause from another.

use bridge_core::device::{ProblemKind, View};

use crate::explore::marker::Marker;

/// Browsers raise these when a request is cut off, as it is by leaving a page.
const CUT_OFF: [&str; 4] = ["Failed to fetch", "AbortError", "NetworkError", "ResizeObserver"];

/// The page's status, if that is a failure. "Not implemented" is an answer that the product chose.
pub(super) fn failure(view: &View) -> Option<u16> {
    view.status.filter(|status| *status >= 500 && *status != 501)
}

/// Each uncaught error, up to the first word that may differ from one time to the next.
pub(super) fn errors(view: &View) -> impl Iterator<Item = String> {
    let uncaught = view.problems.iter().filter(|problem| problem.kind == ProblemKind::Uncaught);
    let own = uncaught.filter(|problem| !CUT_OFF.iter().any(|text| problem.text.contains(text)));
    own.map(|problem| steady(&problem.text)).filter(|words| !words.is_empty())
}

fn steady(text: &str) -> String {
    let varies = |word: &str| word.contains(|c: char| c.is_ascii_digit() || "{…".contains(c));
    text.split(' ').take_while(|word| !varies(word)).collect::<Vec<_>>().join(" ")
}

/// Whether an error may come from a script that could not be reached, such as another host's.
pub(super) fn lacks_script(view: &View, error: &str) -> bool {
    let requests = view.problems.iter().filter(|one| one.kind == ProblemKind::Request);
    let mut unreached = requests.filter(|request| request.status.is_none());
    unreached.any(|request| request.text.contains(".js") || error.starts_with("ReferenceError"))
}

/// The product's own line above a marker. A part that many pages share has the same on each.
pub(super) fn heading(view: &View, marker: Marker, nonce: &str) -> Option<String> {
    let lines: Vec<_> = view.text.lines().map(str::trim).collect();
    let at = lines.iter().position(|line| Marker::in_text(line, nonce).any(|one| one == marker))?;
    let is_own = |line: &&&str| !line.is_empty() && steady(line) == **line && !line.contains("zq");
    lines[..at].iter().rfind(is_own).map(|line| (*line).to_owned())
}
