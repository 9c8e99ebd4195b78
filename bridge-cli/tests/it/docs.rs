//! The manual's examples and links.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use crate::support::{Office, repository};

/// The fenced blocks of a page in one language.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let page = std::fs::read_to_string(repository(page)).unwrap();
    let fenced = page.split("```").skip(1).step_by(2);
    fenced
        .filter_map(|block| block.strip_prefix(&format!("{language}\n")))
        .map(Into::into)
        .collect()
}

#[test]
fn the_guide_leads_from_an_api_to_a_checked_run() {
    let office = Office::new(&[]);
    for block in blocks("docs/connect.md", "toml") {
        let name = block.lines().next().unwrap().trim_start_matches("# ");
        office.write(name, &block);
    }
    let commands = blocks("docs/connect.md", "sh").concat();
    let commands: Vec<_> =
        commands.lines().filter_map(|line| line.strip_prefix("bridge ")).collect();
    assert!(commands.len() > 3);
    for command in commands.iter().filter(|command| !command.starts_with("demo")) {
        office.bridge(command.split('#').next().unwrap()).exits(0);
    }
    assert_eq!(office.bridge("runs --json").column("outcome"), ["passed"]);
}

#[test]
fn the_guides_quote_the_examples_that_are_built() {
    let examples = ["integration.rs", "host.rs", "custom.rs", "suite.rs"];
    let examples =
        examples.map(|name| std::fs::read_to_string(repository("examples").join(name)).unwrap());
    for page in ["docs/integrations.md", "docs/library.md", "README.md"] {
        let quoted = blocks(page, "rust");
        assert!(!quoted.is_empty());
        for block in quoted {
            assert!(examples.iter().any(|example| example.contains(&block)), "{page}:\n{block}");
        }
    }
    assert!(examples[3].contains(&blocks("docs/testing.md", "rust")[0]));
}

#[test]
fn the_examples_of_devices_voice_and_engines_are_projects_that_can_be_defined() {
    let demo = bridge_testkit::demo::PROJECT;
    let head = &demo[..demo.find("[actors.").unwrap()];
    for page in ["docs/devices.md", "docs/voice.md", "docs/engine.md"] {
        let office = Office::demo(&[], "");
        let example = blocks(page, "toml").concat();
        assert!(example.contains("[jobs."));
        office.write("bridge.toml", &format!("{head}{example}"));
        office.bridge("check").exits(0);
    }
}

fn pages() -> Vec<String> {
    let docs = std::fs::read_dir(repository("docs")).unwrap();
    let docs = docs.map(|file| format!("docs/{}", file.unwrap().file_name().display()));
    docs.filter(|name| name.ends_with(".md")).chain(["README.md".into()]).collect()
}

#[test]
fn every_toml_example_parses() {
    for page in pages() {
        for block in blocks(&page, "toml") {
            block.parse::<toml::Table>().unwrap_or_else(|error| panic!("{page}: {error}"));
        }
    }
}

fn anchors(page: &str) -> Vec<String> {
    let (mut all, mut heading) = (Vec::new(), None::<String>);
    for event in Parser::new(page) {
        match (event, &mut heading) {
            (Event::Start(Tag::Heading { .. }), _) => heading = Some(String::new()),
            (Event::Text(text) | Event::Code(text), Some(heading)) => *heading += &text,
            (Event::End(TagEnd::Heading(_)), _) => all.extend(heading.take()),
            _ => {}
        }
    }
    let is_dropped = |c: char| !c.is_alphanumeric() && !" -_".contains(c);
    all.iter().map(|text| text.to_lowercase().replace(is_dropped, "").replace(' ', "-")).collect()
}

#[test]
fn every_link_leads_somewhere() {
    let mut broken = Vec::new();
    for page in pages().iter().map(|page| repository(page)) {
        for event in Parser::new(&std::fs::read_to_string(&page).unwrap()) {
            let Event::Start(Tag::Link { dest_url: url, .. } | Tag::Image { dest_url: url, .. }) =
                event
            else {
                continue;
            };
            let (file, anchor) = url.split_once('#').unwrap_or((&url, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor =
                || anchors(&std::fs::read_to_string(&target).unwrap()).contains(&anchor.into());
            if !(url.starts_with("https:")
                || target.exists() && (anchor.is_empty() || has_anchor()))
            {
                broken.push(format!("{}: {url}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

mod live_protocols {
    use super::blocks;
    use crate::support::{Office, setting};

    #[test]
    #[ignore = "needs .ci/live protocols"]
    fn the_guide_leads_from_a_running_assistant_to_a_checked_conversation() {
        let [first, then] = blocks("docs/assistants.md", "sh").try_into().unwrap();
        for (server, path) in [
            ("AI_SDK_URL", "/api/chat"),
            ("PYDANTIC_AI_URL", "/ag-ui"),
            ("RESPONSES_URL", "/v1/responses"),
            ("LANGGRAPH_URL", ""),
        ] {
            let (office, url) = (Office::new(&[]), setting(server) + path);
            let run = |commands: &str| {
                for line in commands.replace("http://127.0.0.1:3000/api/chat", &url).lines() {
                    office.bridge(line.strip_prefix("bridge ").unwrap()).exits(0);
                }
            };
            run(&first);
            let project =
                office.read("bridge.toml") + &blocks("docs/assistants.md", "toml").concat();
            office.write("bridge.toml", &project);
            run(&then);
            let outcomes = office.bridge("runs --json").column("outcome");
            assert_eq!(outcomes.iter().filter(|outcome| *outcome == "passed").count(), 6);

            office.write("bridge.toml", &project.replace(r#"equals = "1042""#, r#"equals = "7""#));
            office.bridge("run order").exits(1);
        }
    }
}
