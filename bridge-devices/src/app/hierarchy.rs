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
    pub(super) is_disabled: bool,
    /// Whether a box or a switch is on.
    pub(super) checked: Option<bool>,
    /// How many characters it holds.
    pub(crate) length: usize,
    /// An XPath to it, made of nothing but its position.
    pub(crate) path: String,
}

impl Node {
    /// Whether it is that element, in another reading of the screen.
    pub(super) fn is_same(&self, other: &Self) -> bool {
        (&self.path, &self.role, &self.id) == (&other.path, &other.role, &other.id)
    }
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
    // On iOS, `value` is the state of a switch or of a selected control.
    let is_switch = matches!(class, "XCUIElementTypeSwitch" | "XCUIElementTypeToggle");
    let is_state =
        class.starts_with("XCUIElementType") && role != "StaticText" && matches!(held, "0" | "1");
    let checked = (get("checkable") == Some("true")).then(|| get("checked") == Some("true"));
    let text = if is_password {
        ""
    } else if !is_field && (held.is_empty() || is_state) {
        get("label").unwrap_or_default()
    } else {
        held
    };
    let id = first(&["resource-id", "id", "name"]).unwrap_or_default();
    let short_id = id.rsplit('/').next().filter(|_| is_field || get("clickable") == Some("true"));
    let names = ["content-desc", "label", "hint", "placeholderValue"].map(get).into_iter();
    // A field keeps its name when it is typed in.
    let rest = if is_field { [short_id, Some(text)] } else { [Some(text), short_id] };
    let names = names.chain(rest).flatten().filter(|name| !name.is_empty());
    let position = |one: roxmltree::Node<'_, '_>| {
        one.prev_siblings().filter(roxmltree::Node::is_element).count()
    };
    // On iOS the source comes in a wrapper, and XPath runs without it. Other drivers keep theirs.
    let is_ios = class.starts_with("XCUIElementType");
    let is_wrapper = |one: &roxmltree::Node<'_, '_>| is_ios && one.has_tag_name("AppiumAUT");
    let steps = element.ancestors().filter(|one| one.is_element() && !is_wrapper(one));
    let mut steps: Vec<_> = steps.map(position).collect();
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
        is_disabled: get("enabled") == Some("false"),
        checked: checked.or(is_switch.then_some(held == "1")),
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

#[cfg(test)]
mod tests {
    use super::*;

    const IOS: &str = r#"<AppiumAUT><XCUIElementTypeApplication x="0" y="0" width="390" height="844">
      <XCUIElementTypeButton label="Inbox" value="1" x="0" y="0" width="90" height="40"/>
      <XCUIElementTypeSwitch label="Dark mode" value="0" x="0" y="50" width="90" height="40"/>
      <XCUIElementTypeTextField label="Name" value="Kim" x="0" y="100" width="90" height="40"/>
    </XCUIElementTypeApplication></AppiumAUT>"#;

    #[test]
    fn on_ios_a_path_starts_inside_the_wrapper() {
        let nodes = read(IOS).unwrap();
        assert_eq!(find(&nodes, &Spot::Named("dark".into()), false).unwrap().path, "/*[1]/*[2]");
    }

    #[test]
    fn elsewhere_a_path_starts_at_the_wrapper() {
        let app = r#"<AppiumAUT><Button text="Go" x="0" y="0" width="9" height="9"/></AppiumAUT>"#;
        assert_eq!(read(app).unwrap().last().unwrap().path, "/*[1]/*[1]");
    }

    #[test]
    fn on_ios_a_control_reads_as_its_label_and_a_field_as_its_value() {
        let nodes = read(IOS).unwrap();
        let read = Vec::from_iter(nodes[1..].iter().map(|node| (&*node.text, node.checked)));
        assert_eq!(read, [("Inbox", None), ("Dark mode", Some(false)), ("Kim", None)]);
    }
}
