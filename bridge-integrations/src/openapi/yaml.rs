//! YAML as a JSON tree.
//!
//! It is built from the parser's events, because the parser's own loader sets no limit on what
//! aliases expand to.

use std::collections::HashMap;

use bridge_core::excerpt;
use serde_json::{Map, Value};
use yaml_rust2::Yaml;
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

/// As deep as JSON is read.
const MOST_DEPTH: usize = 128;
/// About how many bytes of memory the copies made for anchors and aliases may take.
const MOST_COPIED: usize = 128 << 20;

/// The first document of a YAML text.
pub(super) fn parse(text: &str) -> Result<Value, String> {
    let mut parser = Parser::new_from_str(text);
    let mut tree = Tree::default();
    loop {
        let (event, at) = parser.next_token().map_err(|error| excerpt(&error.to_string()))?;
        if let Some(root) = tree.take(event).map_err(|why| format!("line {}: {why}", at.line()))? {
            return Ok(root);
        }
    }
}

#[derive(Clone)]
struct Node {
    value: Value,
    size: usize,
    depth: usize,
}

impl Node {
    fn new(value: Value) -> Self {
        Self { size: size_of::<Value>() + value.as_str().map_or(0, str::len), depth: 0, value }
    }
}

/// A list or table whose end has not been read.
struct Open {
    node: Node,
    anchor: usize,
    key: Option<String>,
}

#[derive(Default)]
struct Tree {
    open: Vec<Open>,
    anchors: HashMap<usize, Node>,
    copied: usize,
}

impl Tree {
    /// Takes one event, and gives the root once it is whole.
    fn take(&mut self, event: Event) -> Result<Option<Value>, &'static str> {
        let (node, anchor) = match event {
            Event::SequenceStart(anchor, _) => return self.start(Value::Array(Vec::new()), anchor),
            Event::MappingStart(anchor, _) => return self.start(Map::new().into(), anchor),
            Event::SequenceEnd | Event::MappingEnd => {
                let Open { node, anchor, .. } = self.open.pop().ok_or("nothing ends here")?;
                (node, anchor)
            }
            Event::Scalar(text, style, anchor, tag) => {
                let is_text =
                    style != TScalarStyle::Plain || tag.is_some_and(|t| t.suffix == "str");
                (Node::new(if is_text { text.into() } else { plain(text) }), anchor)
            }
            Event::Alias(anchor) => {
                let node = self.anchors.get(&anchor).ok_or("an alias refers to itself")?;
                (copy(node, &mut self.copied)?, 0)
            }
            Event::StreamEnd => return Ok(Some(Value::Null)),
            _ => return Ok(None),
        };
        if anchor != 0 {
            self.anchors.insert(anchor, copy(&node, &mut self.copied)?);
        }
        self.check_depth(node.depth)?;
        match self.open.last_mut() {
            Some(parent) => parent.add(node),
            None => return Ok(Some(node.value)),
        }
        Ok(None)
    }

    fn start(&mut self, empty: Value, anchor: usize) -> Result<Option<Value>, &'static str> {
        self.open.push(Open { node: Node::new(empty), anchor, key: None });
        self.check_depth(0).map(|()| None)
    }

    fn check_depth(&self, below: usize) -> Result<(), &'static str> {
        if self.open.len() + below > MOST_DEPTH { Err("it is nested too deeply") } else { Ok(()) }
    }
}

impl Open {
    fn add(&mut self, child: Node) {
        self.node.size += child.size;
        self.node.depth = self.node.depth.max(child.depth + 1);
        match (&mut self.node.value, self.key.take(), child.value) {
            (Value::Array(items), _, item) => items.push(item),
            (Value::Object(table), Some(key), other) if key == "<<" => merge(table, other),
            (Value::Object(table), Some(key), value) => drop(table.insert(key, value)),
            (_, _, Value::String(key)) => self.key = Some(key),
            // Such as the status code in `200: …`.
            (_, _, key) => self.key = Some(key.to_string()),
        }
    }
}

fn copy(node: &Node, copied: &mut usize) -> Result<Node, &'static str> {
    *copied += node.size;
    if *copied > MOST_COPIED { Err("its aliases expand to too much") } else { Ok(node.clone()) }
}

/// The merge key: what the table says itself wins.
fn merge(table: &mut Map<String, Value>, other: Value) {
    match other {
        Value::Array(others) => others.into_iter().for_each(|other| merge(table, other)),
        Value::Object(other) => {
            for (key, value) in other {
                table.entry(key).or_insert(value);
            }
        }
        _ => {}
    }
}

fn plain(text: String) -> Value {
    match Yaml::from_str(&text) {
        Yaml::Null => Value::Null,
        Yaml::Boolean(truth) => truth.into(),
        Yaml::Integer(number) => number.into(),
        other => other.as_f64().filter(|n| n.is_finite()).map_or_else(|| text.into(), Value::from),
    }
}
