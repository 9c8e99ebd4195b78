//! A finding as Markdown, in which the product's text stays text.

use std::fmt::Write as _;

use super::Finding;
use crate::base::printable;

/// The most runs that the Markdown of a finding names.
const MOST_NAMED: usize = 10;

impl Finding {
    /// A section of Markdown, in which the product's text stays text.
    pub fn to_markdown(&self) -> String {
        let Self { id, diagnosis, status, first_seen, last_seen, out_of, runs, .. } = self;
        let mut text = format!("## {}\n\n", markdown(&self.title));
        for (label, value) in [("Expected", &self.expected), ("Got", &self.got)] {
            if let Some(value) = value {
                _ = writeln!(text, "**{label}:** {}\n", markdown(value));
            }
        }
        if !self.curl.is_empty() {
            // An indented block has no fence that the product's text could close.
            text.push_str("To repeat it:\n\n");
            for line in self.curl.iter().flat_map(|command| command.lines()) {
                _ = writeln!(text, "    {}", printable(line));
            }
            text.push('\n');
        }
        let named: Vec<String> =
            runs.iter().take(MOST_NAMED).map(|run| format!("`{run}`")).collect();
        _ = writeln!(text, "- Finding: {diagnosis} `{id}` in {}", markdown(&self.place()));
        _ = writeln!(text, "- Status: {status}");
        _ = writeln!(
            text,
            "- Seen in {} of {out_of} runs, from {first_seen:.0} to {last_seen:.0}",
            runs.len()
        );
        _ = writeln!(text, "- Latest runs: {}", named.join(", "));
        let notes = self.note.iter().map(|note| format!("Note: {note}"));
        for line in self.evidence.iter().cloned().chain(notes) {
            _ = writeln!(text, "- {}", markdown(&line));
        }
        text
    }

    /// Its job's name, or how many jobs show it.
    pub fn place(&self) -> String {
        match self.jobs.len() {
            0 | 1 => self.job.clone(),
            count => format!("{count} jobs"),
        }
    }
}

/// Text on one line that Markdown shows as it is: no markup, link, mention or table cell comes of it.
///
/// ```
/// assert_eq!(bridge_core::review::markdown("a|b <i>\n@c"), "a\\|b \\<i\\> \\@\u{2060}c");
/// ```
pub fn markdown(text: &str) -> String {
    let mut escaped = String::new();
    for (index, c) in printable(text.trim()).char_indices() {
        let starts_block = index == 0 && matches!(c, '-' | '+' | '=');
        if starts_block || "\\`*_[]<>|#&~!@$".contains(c) {
            escaped.push('\\');
        }
        escaped.push(if c.is_whitespace() { ' ' } else { c });
        // Forges look for mentions after the escapes are gone.
        escaped.extend((c == '@').then_some('\u{2060}'));
    }
    escaped
}
