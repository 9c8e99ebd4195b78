//! Text as a reader sees it: without markup, and whatever its quotation marks.

use std::borrow::Cow;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::{Captures, Regex};

use super::numbers::{Notation, normalize};
use crate::base::{fold, has_phrase};

/// The HTML elements that may begin or end within a word.
const INLINE: [&str; 12] =
    ["a", "b", "code", "em", "i", "mark", "small", "span", "strong", "sub", "sup", "u"];

/// A text, ready to be searched.
pub(super) struct Prose {
    /// As it is written, and as it is rendered.
    words: Vec<String>,
    /// The same with each number in one spelling.
    numbers: Vec<String>,
}

/// What is looked for in [`Prose`].
pub(super) struct Phrase {
    words: Option<String>,
    numbers: Vec<String>,
}

impl Prose {
    pub(super) fn new(text: &str) -> Self {
        let mut words = vec![plain(text)];
        words.extend(rendered(text).as_deref().map(plain));
        words.dedup();
        let notations = |text| Notation::ALL.map(|notation| normalize(text, notation));
        let mut numbers: Vec<String> =
            words.iter().map(String::as_str).flat_map(notations).collect();
        numbers.dedup();
        Self { words, numbers }
    }

    pub(super) fn has(&self, phrase: &Phrase) -> bool {
        let is_in = |texts: &[String], phrase| texts.iter().any(|text| has_phrase(text, phrase));
        phrase.words.as_ref().is_some_and(|words| is_in(&self.words, words))
            || phrase.numbers.iter().any(|spelling| is_in(&self.numbers, spelling))
    }
}

impl Phrase {
    pub(super) fn text(text: &str) -> Self {
        let words = plain(text);
        Self { numbers: vec![normalize(&words, Notation::English)], words: Some(words) }
    }

    /// A number in decimal digits. Unlike the text "1.1", the number 1.1 is also in "1.10".
    pub(super) fn number(digits: &str) -> Self {
        let zeros = if digits.contains('.') { 0..=6 } else { 0..=0 };
        let numbers = zeros.map(|count| format!("{digits}{}", "0".repeat(count))).collect();
        Self { words: None, numbers }
    }
}

/// [Folded](fold), with one kind of quotation mark and of hyphen, and nothing invisible.
pub(super) fn plain(text: &str) -> String {
    let even = |c| match c {
        '"' | '‘' | '’' | '‚' | '‛' | '“' | '”' | '„' | '‟' | '«' | '»' | '‹' | '›' | 'ʼ'
        | '「' | '」' => Some('\''),
        '\u{2010}'..='\u{2013}' | '\u{2212}' => Some('-'),
        '\u{AD}' | '\u{200B}' | '\u{200E}' | '\u{200F}' | '\u{2060}' | '\u{FEFF}' => None,
        c => Some(c),
    };
    fold(&text.chars().filter_map(even).collect::<String>())
}

/// What is left of Markdown and HTML once it is shown, if the text may hold any.
pub(super) fn rendered(text: &str) -> Option<String> {
    let may_have_markup = text.contains(['*', '`', '~', '[', '<', '>', '&', '\\'])
        || text.matches('_').nth(1).is_some();
    if !may_have_markup {
        return None;
    }
    // Indented lines would be read as code, in which markup stands.
    let source = without_tags(text).lines().map(str::trim_start).collect::<Vec<_>>().join("\n");
    let mut shown = String::new();
    for event in Parser::new_ext(&source, Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => {
                shown.push_str(&text);
            }
            Event::Start(Tag::Emphasis | Tag::Strong | Tag::Strikethrough | Tag::Link { .. })
            | Event::End(
                TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link,
            ) => {}
            _ => shown.push('\n'),
        }
    }
    Some(shown.trim().to_owned())
}

fn without_tags(text: &str) -> Cow<'_, str> {
    static TAG: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"</?([a-zA-Z][a-zA-Z0-9]*)(?:\s[^<>]*)?/?>").ok());
    let Some(tag) = &*TAG else { return text.into() };
    tag.replace_all(text, |tag: &Captures<'_>| {
        if INLINE.contains(&tag[1].to_ascii_lowercase().as_str()) { "" } else { " " }
    })
}
