//! A parsed TOML file that still knows where everything was written.

use std::ops::Range;
use std::path::{Path, PathBuf};

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::base::{Location, Refusal, excerpt};

pub(super) type Node<'a> = Spanned<DeValue<'a>>;

pub(super) struct Source {
    pub(super) file: PathBuf,
    tree: Tree,
}

self_cell::self_cell!(
    struct Tree {
        owner: String,
        #[covariant]
        dependent: Node,
    }
);

impl Source {
    pub(super) fn parse(file: PathBuf, text: String) -> Result<Self, Refusal> {
        let tree = Tree::try_new(text, |text| match DeTable::parse(text) {
            Ok(table) => Ok(Spanned::new(0..0, DeValue::Table(table.into_inner()))),
            Err(error) => {
                // A line that does not parse may be a pasted secret, so it is never quoted.
                let offset = error.span().map_or(0, |span| span.start);
                let location = Location { text: None, ..locate(&file, text, offset) };
                let message = format!("this is not valid TOML: {}", error.message());
                Err(Refusal { location: Some(location), ..Refusal::new(message) })
            }
        })?;
        Ok(Self { file, tree })
    }

    pub(super) fn text(&self) -> &str {
        self.tree.borrow_owner()
    }

    pub(super) fn root(&self) -> &Node<'_> {
        self.tree.borrow_dependent()
    }

    pub(super) fn locate(&self, offset: usize) -> Location {
        locate(&self.file, self.text(), offset)
    }
}

fn locate(file: &Path, text: &str, offset: usize) -> Location {
    let before = &text[..text.floor_char_boundary(offset)];
    let start = before.rfind('\n').map_or(0, |newline| newline + 1);
    let line = text[start..].lines().next().unwrap_or_default();
    let header = before.lines().rev().find(|line| line.trim_start().starts_with('['));
    let risky = may_hold_secret(line) || header.is_some_and(may_hold_secret);
    Location {
        file: file.to_owned(),
        line: before.matches('\n').count() + 1,
        column: before[start..].chars().count() + 1,
        text: (!risky && line.len() <= 200).then(|| line.to_owned()),
    }
}

fn may_hold_secret(line: &str) -> bool {
    const SIGNS: [&str; 10] =
        ["secret", "token", "key", "pass", "credential", "auth", "header", "cookie", "env", "://"];
    let line = line.to_lowercase();
    SIGNS.iter().any(|sign| line.contains(sign))
}

/// Takes out of the tree the innermost key or item that `span` belongs to, and returns the path
/// to it. `None` means that the span belongs to `node` itself.
pub(super) fn remove_at(node: &mut Node<'_>, span: &Range<usize>) -> Option<Vec<String>> {
    let under = |name: String, mut path: Vec<String>| {
        path.insert(0, name);
        path
    };
    match node.get_mut() {
        DeValue::Table(table) => {
            let inner = table.iter_mut().find_map(|(key, child)| {
                remove_at(child, span).map(|path| under(excerpt(key.get_ref()), path))
            });
            inner.or_else(|| {
                let (key, _) =
                    table.iter().find(|(k, v)| k.span() == *span || v.span() == *span)?;
                let name = key.get_ref().to_string();
                table.remove(name.as_str());
                Some(vec![excerpt(&name)])
            })
        }
        DeValue::Array(items) => {
            let inner = items.iter_mut().find_map(|item| remove_at(item, span));
            inner.or_else(|| {
                items.iter().any(|item| item.span() == *span).then_some(())?;
                *items = items.iter().filter(|item| item.span() != *span).cloned().collect();
                Some(Vec::new())
            })
        }
        _ => None,
    }
}
