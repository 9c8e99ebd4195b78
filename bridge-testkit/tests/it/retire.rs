//! Retiring the accounts that a project made, and no others.

use bridge_core::capability::{Actors as _, Identity, Site};
use bridge_core::{Actor, Job, Project, Script};
use bridge_testkit::{Call, Result};

use crate::world::World;

#[tokio::test]
async fn only_the_accounts_that_the_project_made_are_retired() -> Result {
    let world = World::new();
    world.process()?.run().await?;
    let job = |actor| Job::new(actor, "Look around").agent(Script::new().report("Fine."));
    let other = Project::new("other", world.product.integration(), "fake://product");
    world.observer.run(&other.with_actor("clerk", Actor::new()).define(job("clerk"))?).await?;
    let (project, found) = (world.product.project(), Identity::new("fake", "ann", None));
    world.product.create(&Site::new(""), &found).await?;
    let project = project.with_actor("ann", Actor::new());
    world.observer.run(&project.define(job("ann"))?).await?;

    let retired = world.observer.retire(&project).await?;
    assert_eq!(retired.iter().map(|one| &one.actor).collect::<Vec<_>>(), ["clerk"]);
    assert_eq!(
        world.product.accounts(),
        [found.login, Identity::new("other", "clerk", None).login]
    );
    assert_eq!(world.observer.retire(&project).await?, []);
    Ok(())
}

#[tokio::test]
async fn an_account_made_just_before_a_crash_is_retired() -> Result {
    let world = World::new();
    world.killed_at(Call::CreateAccount.after()).await?;
    assert_eq!(world.product.accounts().len(), 1);
    world.observer.retire(&world.product.project()).await?;
    assert_eq!(world.product.accounts(), [""; 0]);
    Ok(())
}

#[tokio::test]
async fn an_account_at_work_or_out_of_reach_is_kept_for_next_time() -> Result {
    let (world, mut problems) = (World::new(), Vec::new());
    let (process, project) = (world.process()?, world.product.project());
    world.product.hang(Call::Tool);
    let running = process.bridge.start(&process.plan).await?;
    world.product.wait_for(Call::Tool).await;
    problems.push(world.observer.retire(&project).await?.remove(0).problem.is_some());
    world.product.resume();
    running.await;
    for down in [true, false] {
        world.product.set_down(down);
        problems.push(world.observer.retire(&project).await?.remove(0).problem.is_some());
    }
    assert_eq!(problems, [true, true, false]);
    assert_eq!(world.product.accounts(), [""; 0]);
    Ok(())
}
