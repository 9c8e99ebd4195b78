//! A `cargo test` suite that sends staff into a product. It also runs the other examples.

use std::process::Command;

use bridge_core::check::{any_reply, oracle};
use bridge_core::{Actor, Job, Project, Script, Secret, json};
use bridge_integrations::manifest;
use bridge_testkit::demo::{Helpdesk, MANIFEST, PROJECT};
use bridge_testkit::{Bench, Result, conformance};

fn project(integration: bridge_core::Integration, helpdesk: &Helpdesk) -> Project {
    Project::new("acme", integration, helpdesk.address())
        .with_secret("admin_token", Secret::new(helpdesk.admin_token()))
        .with_actor("clerk", Actor::new().role("staff").permit(["conversation.say"]))
}

#[tokio::test]
async fn a_clerk_finds_the_payment_terms() -> Result {
    let helpdesk = Helpdesk::builder().start()?;
    let bench = Bench::new(project(manifest::parse(MANIFEST)?, &helpdesk)).await?;
    let job = Job::new("clerk", "Find our payment terms with Globex")
        .grant(["conversation.say"])
        .agent(Script::new().say("globx terms?"))
        .given(oracle("articles").arg("title", "Globex").at_least(1))
        .expect(any_reply().contains(oracle("terms").arg("vendor", "Globex")));
    bench.run(job).await?.assert_passed(); // a failure prints the handle, the check and the trail
    Ok(())
}

#[tokio::test]
async fn the_integration_conforms() -> Result {
    let helpdesk = Helpdesk::builder().start()?;
    let project = project(bridge_examples::vendors(), &helpdesk);
    conformance::integration(&project).await.assert_conforms();
    Ok(())
}

#[tokio::test]
async fn its_oracle_knows_the_terms() -> Result {
    let helpdesk = Helpdesk::builder().start()?;
    let bench = Bench::new(project(bridge_examples::vendors(), &helpdesk)).await?;
    let terms = oracle("vendor").arg("name", "Globex").path("$.terms").equals(json!("30 days"));
    bench.run(Job::new("clerk", "Audit").agent(Script::new()).expect(terms)).await?.assert_passed();
    Ok(())
}

#[test]
fn the_host_works_through_a_project() -> Result {
    let (helpdesk, folder) = (Helpdesk::builder().start()?, tempfile::tempdir()?);
    let project = PROJECT.replace("http://127.0.0.1:8470", helpdesk.address());
    std::fs::write(folder.path().join("bridge.toml"), project)?;
    std::fs::write(folder.path().join("helpdesk.toml"), MANIFEST)?;
    let mut host = Command::new(env!("CARGO_BIN_EXE_host"));
    host.args(["bridge.toml", ".bridge"]).env("HELPDESK_ADMIN_TOKEN", helpdesk.admin_token());
    let told = String::from_utf8(host.current_dir(&folder).output()?.stdout)?;
    assert!(told.contains("search-with-typo  failed") && told.contains("search-vendor  passed"));
    Ok(())
}

#[test]
fn the_custom_binary_has_the_integration() -> Result {
    let listed = Command::new(env!("CARGO_BIN_EXE_custom")).arg("integrations").output()?;
    assert!(String::from_utf8(listed.stdout)?.contains("vendors@1.0.0"));
    Ok(())
}
