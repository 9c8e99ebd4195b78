//! MCP, against stand-ins and against the "everything" server.

mod http;
#[cfg(target_os = "linux")]
mod live_protocols;
#[cfg(target_os = "linux")]
mod stdio;

use crate::trial::{Trial, assert_has};

/// The actor `ann`, who may do anything, and the job `j`, which makes one call.
fn calling(tool: &str, args: &str) -> String {
    format!(
        "[actors.ann]\npermit = ['*']\ncredential = {{ file = 'token' }}\n\
         [jobs.j]\nactor = 'ann'\nerrand = 'Try it'\ngrant = ['{tool}']\n\
         script = [{{ call = '{tool}', args = {{ {args} }} }}]\n"
    )
}

const TOKEN: &str = "anns-own-token";
const ADMIN: &str = "the-administrators-token";

fn trial() -> Trial {
    Trial::new().with("token", TOKEN).with("admin", ADMIN)
}

#[test]
fn every_mistake_in_the_tables_is_refused_at_once() {
    let refusals = trial().read(
        r#"integration = "mcp"
        secrets.admin = { file = "admin" }
        [mcp]
        command = ["server", "--token={{credential}}"]
        path = "/mcp"
        inheirt = ["PATH"]
        env = { API_KEY = "written-out" }
        actor_env = { A = "{{secrets.admin}}" }
        [oracle.q]
        call = "find"
        args = { a = "{{credential}}" }"#,
    );
    let expected = [
        "mcp.command: the placeholder `credential` has no value here",
        "not both",
        "did you mean `inherit`?",
        "mcp.env.API_KEY: this looks like a secret",
        "mcp.actor_env.A: the placeholder `secrets.admin`",
        "oracle.q.args.a: the placeholder `credential`",
    ];
    assert_has(refusals.expect_err("refusals"), &expected);
}

#[test]
fn only_a_server_that_is_started_here_needs_no_address() {
    let (trial, job) = (trial(), calling("a", ""));
    let plan = |keys: &str| trial.project(&format!("integration = 'mcp'\n{keys}\n{job}")).plan("j");
    assert!(plan("mcp.command = ['server']").is_ok());
    assert_has(plan("").expect_err("a refusal"), &["give the server's URL"]);
}

#[test]
fn a_manifest_without_a_server_cannot_call_a_tool() {
    let manifest = "name = 'm'\nversion = '1'\ntarget.health.get = '/'\npublish.call = 'post'";
    let refusals = bridge_integrations::manifest::parse(manifest).expect_err("a refusal");
    assert_has(refusals, &["publish.call", "add an [mcp] table"]);
}
