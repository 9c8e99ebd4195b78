//! Two people in one test, with ordinary assertions.

use bridge_core::{Actor, Project, Secret, json};
use bridge_integrations::manifest;
use bridge_testkit::demo::{Helpdesk, NOTES_MANIFEST};
use bridge_testkit::{Bench, Result};
use serde::{Deserialize, Serialize};

#[derive(Serialize)]
struct NewNote {
    title: &'static str,
}

#[derive(Deserialize)]
struct Note {
    id: u64,
}

fn notes(product: &Helpdesk) -> Result<Project> {
    let staff = Actor::new().role("staff").permit(["*"]);
    Ok(Project::new("acme", manifest::parse(NOTES_MANIFEST)?, product.address())
        .with_secret("admin_token", Secret::new(product.admin_token()))
        .with_actor("ann", staff.clone())
        .with_actor("bob", staff))
}

#[tokio::test]
async fn a_note_is_private_until_it_is_shared() -> Result {
    let product = Helpdesk::builder().defects([]).start()?;
    let bench = Bench::new(notes(&product)?).await?;
    let [ann, bob] = bench.sessions(["ann", "bob"]).await?; // gated, recorded, and given back on drop
    let note: Note = ann.call("create_note", NewNote { title: "Plan" }).await?.json()?;
    bob.call("read_note", json!({ "id": note.id })).await?.assert_status(404);
    ann.call("share", json!({ "id": note.id, "user": bob.login() })).await?;
    bob.call("read_note", json!({ "id": note.id })).await?.assert_status(200);
    Ok(())
}
