//! An app's elements, from the XML that Android's and iOS's automation give.

use bridge_core::device::Spot;
use bridge_core::{Fault, excerpt};

use super::Point;

#[derive(Debug, Clone)]
pub(crate) struct Node {
    pub(super) role: String,
    /// What it says or is called, the most telling first.
    pub(super) names: Vec<String>,
    /// What is written on it.
    pub(super) text: String,
    id: String,
    pub(crate) middle: Point,
    pub(super) is_field: bool,
    pub(super) is_password: bool,
    pub(super) is_focused: bool,
    /// How many characters it holds.
    pub(crate) length: usize,
    /// An XPath to it, made of nothing but its position.
    pub(crate) path: String,
}

pub(super) fn read(xml: &str) -> Result<Vec<Node>, Fault> {
    let unreadable = |error| {
        Fault::ours(format!("the screen's elements cannot be read ({error}): {}", excerpt(xml)))
    };
    let document = roxmltree::Document::parse(xml).map_err(unreadable)?;
    Ok(document.descendants().filter(roxmltree::Node::is_element).filter_map(node).collect())
}

fn node(element: roxmltree::Node<'_, '_>) -> Option<Node> {
    let get = |name| element.attribute(name).map(str::trim).filter(|value| !value.is_empty());
    let first = |names: &[&'static str]| names.iter().find_map(|name| get(*name));
    let number = |names: &[&'static str]| first(names)?.parse::<f64>().ok();
    let (left, top, width, height) = match get("bounds") {
        Some(bounds) => {
            let edges: Vec<f64> =
                bounds.split(['[', ']', ',']).filter_map(|edge| edge.parse().ok()).collect();
            let [left, top, right, bottom] = edges.try_into().ok()?;
            (left, top, right - left, bottom - top)
        }
        None => (
            number(&["x", "left"])?,
            number(&["y", "top"])?,
            number(&["width"])?,
            number(&["height"])?,
        ),
    };
    if width <= 0.0 || height <= 0.0 || first(&["visible", "displayed"]) == Some("false") {
        return None;
    }
    let class = get("class").unwrap_or(element.tag_name().name());
    let role = class.rsplit('.').next().unwrap_or(class).trim_start_matches("XCUIElementType");
    let is_password = get("password") == Some("true") || role.contains("Secure");
    let is_field = ["EditText", "Field", "AutoComplete"].iter().any(|kind| role.contains(kind))
        || class == "XCUIElementTypeTextView";
    let held =
        first(&["text", "value"]).or_else(|| element.text().map(str::trim)).unwrap_or_default();
    let text = if is_password {
        ""
    } else if held.is_empty() && !is_field {
        get("label").unwrap_or_default()
    } else {
        held
    };
    let id = first(&["resource-id", "id", "name"]).unwrap_or_default();
    let short_id = id.rsplit('/').next().filter(|_| is_field || get("clickable") == Some("true"));
    let names = ["content-desc", "label", "hint", "placeholderValue"].map(get).into_iter();
    let names = names.chain([Some(text), short_id]).flatten().filter(|name| !name.is_empty());
    let position = |one: roxmltree::Node<'_, '_>| {
        one.prev_siblings().filter(roxmltree::Node::is_element).count()
    };
    let mut steps: Vec<_> =
        element.ancestors().filter(roxmltree::Node::is_element).map(position).collect();
    steps.reverse();
    Some(Node {
        role: role.to_owned(),
        names: names.map(str::to_owned).collect(),
        text: text.to_owned(),
        id: id.to_owned(),
        middle: (left + width / 2.0, top + height / 2.0),
        is_field,
        is_password,
        is_focused: get("focused") == Some("true"),
        length: held.chars().count(),
        path: steps.iter().map(|position| format!("/*[{position}]")).collect(),
    })
}

/// The element that fits best: an exact name before a part of one, and the innermost of equals.
pub(super) fn find<'a>(nodes: &'a [Node], spot: &Spot, field: bool) -> Option<&'a Node> {
    let misfit = |node: &Node| match spot {
        Spot::Selector(id) => (node.id == *id || node.id.ends_with(&format!("/{id}"))).then_some(0),
        Spot::Named(wanted) => {
            let (wanted, names) =
                (wanted.trim().to_lowercase(), node.names.iter().map(|name| name.to_lowercase()));
            names.filter(|name| name.contains(&wanted)).map(|name| name.len() - wanted.len()).min()
        }
        Spot::Point(..) => None,
    };
    let fitting = nodes
        .iter()
        .filter(|node| node.is_field || !field)
        .filter_map(|node| Some((misfit(node)?, node)));
    fitting
        .min_by_key(|(misfit, node)| (*misfit, !node.role.contains("Button")))
        .map(|(_, node)| node)
}
