//! Parsed TOML that still knows where everything was written.

use std::ops::Range;
use std::path::{Path, PathBuf};

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::base::{Location, Refusal, excerpt};

pub(super) type Node<'a> = Spanned<DeValue<'a>>;

/// One or more files as one tree. Their spans count on from one file to the next.
pub(super) struct Source(Tree);

/// One file of a source.
pub(super) struct File {
    pub(super) path: PathBuf,
    pub(super) text: String,
    start: usize,
}

/// What becomes of an entry that an earlier file has too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Repeat {
    Refused,
    Ignored,
}

self_cell::self_cell!(
    struct Tree {
        owner: Vec<File>,
        #[covariant]
        dependent: Node,
    }
);

impl Source {
    /// Parses at least one file. The entries of their top-level tables are joined.
    pub(super) fn parse(texts: Vec<(PathBuf, String)>, repeat: Repeat) -> Result<Self, Refusal> {
        let mut end = 0;
        let files = texts.into_iter().map(|(path, text)| {
            let start = end;
            end += text.len() + 1;
            File { path, text, start }
        });
        let tree = Tree::try_new(files.collect(), |files| {
            let mut root = DeTable::new();
            for file in files {
                let repeated = join(&mut root, file.parse()?, 1);
                if let Some((name, [first, again])) = repeated.filter(|_| repeat == Repeat::Refused)
                {
                    let Location { file, line, .. } = file_at(files, first).locate(first);
                    let message =
                        format!("`{name}` is also in {}:{line}; keep one", file.display());
                    let location = Some(file_at(files, again).locate(again));
                    return Err(Refusal { location, ..Refusal::new(message) });
                }
            }
            Ok(Spanned::new(0..0, DeValue::Table(root)))
        })?;
        Ok(Self(tree))
    }

    pub(super) fn root(&self) -> &Node<'_> {
        self.0.borrow_dependent()
    }

    pub(super) fn file_at(&self, offset: usize) -> &File {
        file_at(self.0.borrow_owner(), offset)
    }

    /// Whether it has been joined from several files.
    pub(super) fn is_joined(&self) -> bool {
        self.0.borrow_owner().len() > 1
    }

    pub(super) fn locate(&self, offset: usize) -> Location {
        self.file_at(offset).locate(offset)
    }
}

impl File {
    fn parse(&self) -> Result<DeTable<'_>, Refusal> {
        match DeTable::parse(&self.text) {
            Ok(table) if self.start == 0 => Ok(table.into_inner()),
            Ok(table) => Ok(shift_table(table.into_inner(), self.start)),
            Err(error) => {
                // A line that does not parse may be a pasted secret, so it is never quoted.
                let offset = error.span().map_or(0, |span| span.start);
                let location = Location { text: None, ..self.locate(self.start + offset) };
                let message = format!("this is not valid TOML: {}", error.message());
                Err(Refusal { location: Some(location), ..Refusal::new(message) })
            }
        }
    }

    fn locate(&self, offset: usize) -> Location {
        locate(&self.path, &self.text, offset - self.start)
    }
}

fn file_at(files: &[File], offset: usize) -> &File {
    &files[files.partition_point(|file| file.start <= offset) - 1]
}

/// Adds what `table` lacks, looking into so many levels of tables that both have. Gives the first
/// key that both have, with its two offsets.
fn join<'a>(
    table: &mut DeTable<'a>,
    more: DeTable<'a>,
    levels: usize,
) -> Option<(String, [usize; 2])> {
    let mut repeated = None;
    for (key, node) in more {
        let Some(known) = table.get_mut(key.get_ref().as_ref()) else {
            table.insert(key, node);
            continue;
        };
        let (name, offsets) = (excerpt(key.get_ref()), [known.span().start, key.span().start]);
        let found = match (known.get_mut(), node.into_inner()) {
            (DeValue::Table(known), DeValue::Table(more)) if levels > 0 => {
                join(known, more, levels - 1).map(|(inner, at)| (format!("{name}.{inner}"), at))
            }
            _ => Some((name, offsets)),
        };
        repeated = repeated.or(found);
    }
    repeated
}

fn shift_table(table: DeTable<'_>, by: usize) -> DeTable<'_> {
    let shifted =
        table.into_iter().map(|(key, node)| (shift(key, by, |key| key), shift_node(node, by)));
    shifted.collect()
}

fn shift_node(node: Node<'_>, by: usize) -> Node<'_> {
    shift(node, by, |value| match value {
        DeValue::Table(table) => DeValue::Table(shift_table(table, by)),
        DeValue::Array(items) => {
            DeValue::Array(items.into_iter().map(|item| shift_node(item, by)).collect())
        }
        single => single,
    })
}

fn shift<T>(spanned: Spanned<T>, by: usize, inner: impl FnOnce(T) -> T) -> Spanned<T> {
    let span = spanned.span();
    Spanned::new(span.start + by..span.end + by, inner(spanned.into_inner()))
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
