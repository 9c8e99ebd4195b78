//! The files that users write, and those that `init` writes for them.

use bridge_core::file::Section;
use bridge_core::{Project, Value, json};

use crate::support::{Ended, Office, example, repository};

#[test]
fn check_gives_every_refusal_at_its_line() {
    let office = Office::new(&[]);
    office.write("helpdesk.toml", &example("helpdesk.toml"));
    let project = example("bridge.toml")
        .replace("persona = \"New", "persnoa = \"New")
        .replace("actor = \"editor\"", "actor = \"editr\"")
        .replace("grant = [\"open_ticket\"]", "grant = [\"open_ticket\", \"publish\", \"serch\"]");
    office.write("bridge.toml", &project);
    let checked = office.command("check --json").env_remove("HELPDESK_ADMIN_TOKEN").output();
    let checked = Ended::from(checked.unwrap()).exits(2);
    assert_eq!(checked.out, "");
    (checked.tells("bridge.toml:11:1").tells("did you mean `persona`?"))
        .tells("unknown actor `editr`")
        .tells("unknown tool `serch`")
        .tells("`publish` is not in the permit of the actor `clerk`")
        .tells("HELPDESK_ADMIN_TOKEN is not set");
    assert!(!office.path(".bridge").exists());
}

#[test]
fn what_init_writes_runs_and_is_never_overwritten() {
    let office = Office::new(&[]);
    office.bridge("init").exits(0);
    office.write("bridge.toml", &office.read("bridge.toml"));
    office.bridge("run").exits(0);
    office.bridge("init --demo").exits(2).tells("exists already");
    assert!(!office.path("helpdesk.toml").exists());
}

#[test]
fn a_manifest_from_openapi_loads_and_permits_nothing() {
    let office = Office::new(&[]);
    let description = repository("bridge-integrations/tests/it/openapi/shop.yaml");
    let made = office.command("init --json --openapi").arg(description).output().unwrap();
    assert_eq!(Ended::from(made).exits(0).lines().len(), 2);
    office.bridge("check").exits(0);
    let own = office.bridge("integrations --json").lines().pop().unwrap();
    let tool = &own["tools"][0]["name"];
    let job = format!("[jobs.try]\nactor = 'user'\nerrand = 'Try.'\nscript = []\ngrant = [{tool}]");
    office.write("bridge.toml", &(office.read("bridge.toml") + &job));
    office.bridge("check").exits(2).tells("is not in the permit");
}

#[test]
fn the_schema_and_the_loader_agree_on_the_keys_of_a_project() {
    let schema = std::fs::read_to_string(repository("schemas/project.schema.json")).unwrap();
    let schema: Value = serde_json::from_str(&schema).unwrap();
    let validator = jsonschema::validator_for(&schema).unwrap();
    let demo = bridge_testkit::demo::PROJECT.to_owned();
    for text in [example("bridge.toml"), example("chat.toml"), example("gitea.toml"), demo] {
        let project: Value = toml::from_str(&text).unwrap();
        assert_eq!(validator.validate(&project).map_err(|error| error.to_string()), Ok(()));
    }

    // The loader lists the keys that it knows when it meets one that is like none of them.
    let tables = [
        ("[budget]", "/properties/budget"),
        ("[actors.a]", "/$defs/actor"),
        ("[actors.a.habits]", "/$defs/habits"),
        ("[jobs.j]", "/$defs/job"),
        ("[jobs.j.limits]", "/$defs/job/properties/limits"),
        ("[[jobs.j.script]]", "/$defs/step"),
        ("[[jobs.j.expect]]", "/$defs/check"),
    ];
    for (header, pointer) in tables {
        let text = format!("integration = 'chat'\n{header}\n'0' = 0");
        assert!(!validator.is_valid(&json!(toml::from_str::<Value>(&text).unwrap())));
        let file = Section::parse("bridge.toml", text).unwrap();
        let refused = Project::read(&file, &bridge_integrations::registry()).unwrap_err();
        let listed =
            refused.iter().find_map(|one| one.message.split_once("`0`; known: ")).unwrap().1;
        let mut known: Vec<&str> = listed.split('`').skip(1).step_by(2).collect();
        let properties = schema.pointer(pointer).unwrap()["properties"].as_object().unwrap();
        let mut described: Vec<&str> = properties.keys().map(String::as_str).collect();
        known.sort_unstable();
        described.sort_unstable();
        assert_eq!(known, described, "{header}");
    }
}
