//! Whatever the product says stays text.

use axum::routing::post;
use bridge_core::json;

use crate::support::{Office, serve};

pub(crate) const HOSTILE: &str =
    "=1+1 </script><img src=x onerror=alert(1)> \u{1b}[2J \0 ]]> | [link](http://x.invalid) Žluť";

/// An office whose one run has failed on that text.
pub(crate) fn after_hostile_reply() -> Office {
    let reply = async || axum::Json(json!({ "text": HOSTILE }));
    let address = serve(axum::Router::new().route("/chat", post(reply)));
    let office = Office::new(&[]);
    office.write("bridge.toml", &format!(
        r#"name = "shop"
        integration = "chat"
        address = "{address}"
        conversation = {{ protocol = "http", post = "/chat", json.text = "{{{{message}}}}", reply = "$.text" }}
        actors."=ann".permit = ["conversation.say"]
        [jobs.ask]
        actor = "=ann"
        errand = "Ask about the plums."
        grant = ["conversation.say"]
        script = [{{ say = "Any plums?" }}]
        expect = [{{ reply = "any", contains = "yes" }}]"#
    ));
    office.bridge("run --junit junit.xml").exits(1);
    office
}

#[test]
fn the_terminal_gets_no_control_character_and_json_gets_the_text_whole() {
    let office = after_hostile_reply();
    let handle = office.bridge("runs --json").column("handle").remove(0);
    for line in ["runs", "journal", &format!("show {handle}")] {
        let shown = office.bridge(line).exits(0).prints("onerror");
        assert!(!shown.out.contains(['\u{1b}', '\0']), "{line}");
    }
    assert_eq!(office.bridge("export --format jsonl").line()["how"]["steps"][1]["text"], HOSTILE);
}

#[test]
fn junit_is_well_formed() {
    let xml = after_hostile_reply().read("junit.xml");
    let xml = roxmltree::Document::parse(&xml).unwrap();
    let failure = xml.descendants().find(|node| node.has_tag_name("failure")).unwrap();
    assert!(failure.attribute("message").unwrap().contains("]]>"));
    assert!(!xml.descendants().any(|node| node.has_tag_name("img")));
}

#[test]
fn no_csv_cell_is_a_formula() {
    let text = after_hostile_reply().bridge("export --format csv").exits(0).out;
    let row = csv::Reader::from_reader(text.as_bytes()).records().next().unwrap().unwrap();
    assert_eq!(&row[3], "'=ann");
    assert!(row.iter().all(|cell| !cell.starts_with('=') && !cell.contains('\0')));
}

#[test]
fn markdown_gains_no_link_and_no_html() {
    use pulldown_cmark::{Event, Options, Parser, Tag};
    let office = after_hostile_reply();
    for line in ["export --format markdown", "journal --markdown"] {
        let text = office.bridge(line).exits(0).prints("onerror").out;
        let is_live = |event: &Event| {
            matches!(event, Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. }))
        };
        assert_eq!(Parser::new_ext(&text, Options::ENABLE_TABLES).find(is_live), None);
    }
}

#[test]
fn the_report_holds_the_text_as_data_alone() {
    let office = after_hostile_reply();
    office.bridge("report --out report.html").exits(0);
    let page = office.read("report.html");
    assert!(page.contains(r"\u003cimg src=x") && !page.contains("<img src=x"));
}

#[test]
fn traces_carry_references_only_and_reach_a_collector() {
    let office = after_hostile_reply();
    let traces = office.bridge("export --format otlp").exits(0);
    let handle = office.bridge("runs --json").column("handle").remove(0);
    assert!(traces.out.contains(&handle));
    assert!(!traces.out.contains("onerror") && !traces.out.contains("plums"));

    let (sender, posted) = std::sync::mpsc::channel();
    let collect = async move |body: String| sender.send(body).map(|()| "{}").unwrap();
    let collector = serve(axum::Router::new().route("/v1/traces", post(collect)));
    office.bridge(&format!("export --format otlp --endpoint {collector}")).exits(0);
    assert_eq!(posted.try_recv().unwrap(), traces.out.trim());
}
