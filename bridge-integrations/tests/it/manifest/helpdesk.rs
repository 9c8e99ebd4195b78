//! The shipped manifests against the demo product.

use bridge_core::file::Section;
use bridge_core::{Outcome, Project, Secret};
use bridge_testkit::demo::{self, Helpdesk};
use bridge_testkit::{Bench, Result, conformance};

const SAMPLE: &str = include_str!("../../../../examples/projects/helpdesk.toml");
const SAMPLE_PROJECT: &str = include_str!("../../../../examples/projects/bridge.toml");

fn project(helpdesk: &Helpdesk, manifest: &str, project: &str) -> Result<Project> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("helpdesk.toml"), manifest)?;
    let file = Section::parse(folder.path().join("bridge.toml"), project)?;
    Ok(Project::read(&file, &bridge_integrations::registry())?
        .with_address(helpdesk.address())
        .with_secret("admin_token", Secret::new(helpdesk.admin_token())))
}

#[tokio::test]
async fn the_sample_project_passes_and_leaves_nothing_behind() -> Result {
    let helpdesk = Helpdesk::builder().defects([]).start()?;
    let before = helpdesk.accounts().len();
    let bench = Bench::new(project(&helpdesk, SAMPLE, SAMPLE_PROJECT)?).await?;
    for job in ["search-vendor", "open-ticket", "write-guide", "ask-terms"] {
        bench.run_named(job).await?.assert_passed();
    }
    assert!(helpdesk.live_tokens().is_empty());
    assert_eq!(helpdesk.accounts().len(), before + 3);
    bench.bridge().retire(bench.project()).await?;
    assert_eq!(helpdesk.accounts().len(), before);
    Ok(())
}

#[tokio::test]
async fn a_wrong_admin_secret_is_not_the_products_fault() -> Result {
    let helpdesk = Helpdesk::builder().start()?;
    let project = project(&helpdesk, SAMPLE, SAMPLE_PROJECT)?;
    let bench = Bench::new(project.with_secret("admin_token", Secret::new("not-the-one"))).await?;
    bench.run_named("search-vendor").await?.assert_outcome(Outcome::Errored).assert_reason("401");
    Ok(())
}

#[tokio::test]
async fn a_revoke_that_misses_the_token_is_found_out() -> Result {
    let helpdesk = Helpdesk::builder().start()?;
    let manifest = SAMPLE.replace("tokens/{{lease.key}}", "tokens/not-{{lease.key}}");
    let report = conformance::integration(&project(&helpdesk, &manifest, SAMPLE_PROJECT)?).await;
    assert!(report.to_string().contains("the token still works after revoke"), "{report}");
    Ok(())
}

#[tokio::test]
async fn the_demos_manifest_conforms() -> Result {
    let helpdesk = Helpdesk::builder().defects([]).start()?;
    let project = project(&helpdesk, demo::MANIFEST, demo::PROJECT)?;
    conformance::integration(&project).await.assert_conforms();
    Ok(())
}
