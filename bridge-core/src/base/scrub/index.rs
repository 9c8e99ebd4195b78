//! Finding any of many secrets in one pass over a text.
//!
//! Every run adds and removes a credential, which a multi-pattern automaton could only do by being
//! rebuilt. So the forms are kept sorted, behind a Bloom filter of their first bytes.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fmt;
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::ops::Range;

use super::forms::{self, DISTINCTIVE, Encoding};
use crate::base::Secret;

/// So much of a secret's start counts as the secret, at the end of a text and before a `…`.
const START_AT_END: usize = 8;
const START_AT_CUT: usize = 4;
/// The most bytes of an escape that a cut can leave.
const BROKEN_ESCAPE: usize = 8;
const FILTER_BITS_PER_FORM: usize = 128;

#[derive(Clone, Default)]
pub(super) struct Index {
    /// Each form, and how many secrets have it.
    forms: BTreeMap<Box<[u8]>, (Encoding, u32)>,
    /// A bit for the hash of each form's first bytes. Removing a form leaves its bit.
    filter: Vec<u64>,
    /// How many more forms the filter takes before it is rebuilt.
    room: usize,
    has_short: bool,
}

impl Index {
    pub(super) fn has(&self, secret: &Secret) -> bool {
        self.forms.contains_key(secret.expose().as_bytes())
    }

    pub(super) fn insert(&mut self, secret: &Secret) {
        for (form, encoding) in forms::of(secret.expose()) {
            if self.room == 0 {
                self.rebuild_filter();
            }
            self.room -= 1;
            self.has_short |= form.len() < DISTINCTIVE;
            set_bit(&mut self.filter, form.as_bytes());
            self.forms.entry(form.into_bytes().into()).or_insert((encoding, 0)).1 += 1;
        }
    }

    pub(super) fn remove(&mut self, secret: &Secret) {
        for form in forms::of(secret.expose()).into_keys() {
            if let Entry::Occupied(mut entry) = self.forms.entry(form.into_bytes().into()) {
                entry.get_mut().1 -= 1;
                if entry.get().1 == 0 {
                    entry.remove();
                }
            }
        }
    }

    fn rebuild_filter(&mut self) {
        let capacity = (2 * self.forms.len()).max(8).next_power_of_two();
        self.filter = vec![0; capacity * FILTER_BITS_PER_FORM / 64];
        self.room = capacity - self.forms.len();
        for form in self.forms.keys() {
            set_bit(&mut self.filter, form);
        }
    }

    /// Adds the places where a form stands, or the start of one that was cut.
    pub(super) fn find(&self, text: &str, spans: &mut Vec<Range<usize>>) {
        if self.forms.is_empty() {
            return;
        }
        let mut base64_word = 0..0;
        let mut try_at = |start: usize| match self.match_at(text, start) {
            Some((end, Encoding::Plain)) => spans.push(start..end),
            Some((end, Encoding::Base64)) if start < base64_word.start || end > base64_word.end => {
                base64_word = whole_base64(text, start..end);
                spans.push(base64_word.clone());
            }
            _ => {}
        };
        let mut window = 0;
        for (at, byte) in text.bytes().enumerate() {
            window = slide(window, byte);
            let (word, bit) = place(&self.filter, window);
            if self.filter[word] & bit != 0 && at + 1 >= DISTINCTIVE {
                try_at(at + 1 - DISTINCTIVE);
            }
        }
        // The filter knows nothing of what is shorter than its window.
        for (cut, _) in text.match_indices('…') {
            (cut.saturating_sub(DISTINCTIVE + BROKEN_ESCAPE)..cut).for_each(&mut try_at);
        }
        if self.has_short {
            let separators = text.match_indices(|c: char| !c.is_alphanumeric());
            separators.map(|(at, separator)| at + separator.len()).chain([0]).for_each(try_at);
        }
    }

    /// The end of the longest match that starts here.
    fn match_at(&self, text: &str, start: usize) -> Option<(usize, Encoding)> {
        let rest = text.get(start..)?;
        let matched = self.cut_form(rest).or_else(|| self.whole_form(text, start));
        matched.map(|(length, encoding)| (start + length, encoding))
    }

    fn cut_form(&self, rest: &str) -> Option<(usize, Encoding)> {
        let bytes = rest.as_bytes();
        let before = self.forms.range::<[u8], _>((Unbounded, Included(bytes))).next_back();
        let after = self.forms.range::<[u8], _>((Excluded(bytes), Unbounded)).next();
        let (common, form, encoding) = (before.into_iter().chain(after))
            .map(|(form, (encoding, _))| (common_prefix(form, bytes), form, *encoding))
            .max_by_key(|(common, ..)| *common)?;
        let tail = rest.get(common..).filter(|_| common < form.len())?;
        let broken_escape = match tail.as_bytes().first() {
            None => return (common >= START_AT_END).then_some((common, encoding)),
            Some(b'%' | b'\\' | b'&') => {
                tail.chars().take(BROKEN_ESCAPE + 1).position(|c| c == '…')?
            }
            Some(_) => 0,
        };
        let is_cut = common >= START_AT_CUT && tail.get(broken_escape..)?.starts_with('…');
        is_cut.then_some((common + broken_escape, encoding))
    }

    fn whole_form(&self, text: &str, start: usize) -> Option<(usize, Encoding)> {
        let mut rest = &text.as_bytes()[start..];
        loop {
            // Each form that `rest` starts with is also a start of the last one that sorts before it.
            let (form, (encoding, _)) =
                self.forms.range::<[u8], _>((Unbounded, Included(rest))).next_back()?;
            let common = common_prefix(form, rest);
            if common < form.len() {
                rest = &rest[..common];
            } else if common >= DISTINCTIVE || is_word(text, start..start + common) {
                return Some((common, *encoding));
            } else {
                rest = &rest[..common - 1];
            }
        }
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Index").finish_non_exhaustive()
    }
}

/// The last [`DISTINCTIVE`] bytes, as a number.
fn slide(window: u64, byte: u8) -> u64 {
    (window << 8 | u64::from(byte)) & ((1 << (8 * DISTINCTIVE)) - 1)
}

/// The word and the bit of a window in a filter whose length is a power of two.
fn place(filter: &[u64], window: u64) -> (usize, u64) {
    let hash = window.wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((hash >> 34) as usize & (filter.len() - 1), 1 << (hash >> 58))
}

fn set_bit(filter: &mut [u64], form: &[u8]) {
    let (word, bit) = place(filter, form.iter().copied().take(DISTINCTIVE).fold(0, slide));
    filter[word] |= bit;
}

fn common_prefix(one: &[u8], other: &[u8]) -> usize {
    one.iter().zip(other).take_while(|(one, other)| one == other).count()
}

fn is_word(text: &str, span: Range<usize>) -> bool {
    !text[..span.start].ends_with(char::is_alphanumeric)
        && !text[span.end..].starts_with(char::is_alphanumeric)
}

/// Widens a span to the Base64 word around it, whose edges still hold bits of the secret.
fn whole_base64(text: &str, span: Range<usize>) -> Range<usize> {
    let digit = |c: char| c.is_ascii_alphanumeric() || c == '+';
    let after = text[span.end..].trim_start_matches(digit).trim_start_matches('=');
    text[..span.start].trim_end_matches(digit).len()..text.len() - after.len()
}
