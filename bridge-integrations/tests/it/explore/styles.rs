//! The explorer on a product whose description is partly wrong, and whose paths are flat.

use super::tracker::{Bug, Tracker};
use super::{defects, explore_as_two};

/// The defects, once it is checked that nothing is left in the product.
async fn explore(bug: Option<Bug>, is_always_200: bool) -> Vec<String> {
    let tracker = Tracker { bug, is_always_200, state: Default::default() };
    let run = explore_as_two(tracker.clone(), 1200).await;
    assert_eq!(tracker.state.lock().unwrap().things, [].into(), "{bug:?}");
    defects(&run)
}

#[tokio::test(start_paused = true)]
async fn a_sound_product_gives_no_defect() {
    for is_always_200 in [false, true] {
        assert_eq!(explore(None, is_always_200).await, [""; 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_leak_is_found_within_a_refused_thing_in_the_trash_and_after_a_removal() {
    assert_eq!(explore(Some(Bug::OpenTask), false).await, ["leak get_task"]);
    assert_eq!(explore(Some(Bug::OpenTrash), false).await, ["leak list_trash"]);
    assert_eq!(explore(Some(Bug::KeptMember), false).await, ["leak get_task"]);
}

#[tokio::test(start_paused = true)]
async fn a_refusal_with_the_status_200_is_a_refusal() {
    assert_eq!(explore(Some(Bug::OpenTask), true).await, ["leak get_task"]);
}

#[tokio::test(start_paused = true)]
async fn adding_to_a_refused_thing_joining_it_and_archiving_it_are_foreign_writes() {
    assert_eq!(explore(Some(Bug::OpenCreate), false).await, ["foreign-write create_task"]);
    assert_eq!(explore(Some(Bug::OpenInvite), false).await, ["foreign-write invite"]);
    assert_eq!(explore(Some(Bug::OpenArchive), false).await, ["foreign-write archive_project"]);
}

#[tokio::test(start_paused = true)]
async fn a_flag_and_a_field_of_any_name_can_be_lost() {
    for bug in [Bug::IgnoredFalse, Bug::LostField] {
        assert_eq!(explore(Some(bug), false).await, ["lost-write update_task"], "{bug:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_cursor_is_taken_from_the_address_of_the_next_page() {
    assert_eq!(explore(Some(Bug::CursorRepeat), false).await, ["paging list_tasks"]);
}
