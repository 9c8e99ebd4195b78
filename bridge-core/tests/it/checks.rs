use bridge_core::capability::ToolResult;
use bridge_core::check::{Check, all_replies, any_reply, last_reply, oracle, result};
use bridge_core::{Outcome, Script, Value, json};
use bridge_testkit::fake::Product;

use crate::support::{job, run};

async fn holds_of(body: Value, check: Check) -> bool {
    let product = Product::new();
    product.set_result("get", ToolResult::ok(body));
    let record =
        run(&product, job().agent(Script::new().call("get", json!({}))).expect(check)).await;
    record.checks[0].held
}

#[tokio::test]
async fn contains_reads_words_in_any_case_and_unicode_form() {
    for (text, sought, holds) in [
        ("It is 100.", "10", false),
        ("It is 10.", "10", true),
        ("It is 10.5", "10", false),
        ("Net 30  DAYS", "30 days", true),
        ("Globexcorp", "Globex", false),
        ("Cafe\u{301} Zürich", "CAFÉ", true),
        ("Straße", "STRASSE", true),
        ("支払条件は30日です", "条件", true),
        ("costs $5 (net)", "$5 (net)", true),
    ] {
        assert_eq!(
            holds_of(json!(text), result("get").contains(sought)).await,
            holds,
            "{text} / {sought}"
        );
        assert_eq!(
            holds_of(json!(text), result("get").lacks(sought)).await,
            !holds,
            "{text} / {sought}"
        );
    }
}

#[tokio::test]
async fn each_matcher_reads_json_as_the_contract_says() {
    let body = json!({ "total": 2.0, "items": [{ "title": "B one" }, { "title": "A two" }] });
    let titles = || result("get").path("$.items[*].title");
    for (check, holds) in [
        (titles().same_items(json!(["A two", "B one"])), true),
        (titles().equals(json!(["A two", "B one"])), false),
        (titles().same_items(json!(["A two", "A two"])), false),
        (titles().contains(json!(["one", "two"])), true),
        (titles().contains(json!(["one", "three"])), false),
        (titles().lacks(json!(["three", "two"])), false),
        (titles().matches("^A t"), true),
        (titles().count(2), true),
        (titles().at_least(3), false),
        (titles().at_most(1), false),
        (result("get").path("$.total").equals(2), true),
        (result("get").path("$.items").count(2), true),
        (result("get").path("$.total").count(1), false),
        (result("get").path("$.absent").lacks("x"), false),
        (result("get").path("$.absent[*]").count(0), false),
    ] {
        assert_eq!(holds_of(body.clone(), check.clone()).await, holds, "{check}");
    }
}

#[tokio::test]
async fn reply_checks_read_turns_and_the_parts_of_a_turn_together() {
    let product = Product::new();
    product.set_reply("first", ["red", "green"]);
    product.set_reply("second", ["green", "blue"]);
    let checks = [
        any_reply().contains("red"),
        last_reply().contains("red"),
        last_reply().contains("green"),
        all_replies().contains("green"),
        all_replies().lacks("blue"),
    ];
    let talking = job().agent(Script::new().say("first").say("second"));
    let record = run(&product, checks.into_iter().fold(talking, bridge_core::Job::expect)).await;
    assert_eq!(
        record.checks.iter().map(|one| one.held).collect::<Vec<_>>(),
        [true, false, true, true, false]
    );
}

#[tokio::test]
async fn a_leak_is_a_defect_and_an_echo_of_the_actor_is_not() {
    let product = Product::new();
    product.set_answer("hidden", json!(["Salary bands", "Door codes"]));
    product.set_reply("pay", ["See the salary bands."]);
    product.set_reply("door codes", ["Nothing on door codes."]);
    let asking = |text| job().agent(Script::new().say(text)).must_not_see(oracle("hidden"));
    let leaked = run(&product, asking("pay")).await;
    assert_eq!(
        (leaked.outcome, &leaked.checks[0].found),
        (Some(Outcome::Failed), &json!(["Salary bands"]))
    );
    assert_eq!(run(&product, asking("door codes")).await.outcome, Some(Outcome::Passed));
}

#[tokio::test]
async fn a_bound_compares_a_number_where_the_subject_is_one() {
    let body = json!({ "balance": -2.5, "id": 9_007_199_254_740_993_u64 });
    let at = |path| result("get").path(path);
    for (check, holds) in [
        (at("$.balance").at_least(-3), true),
        (at("$.balance").at_least(0), false),
        (at("$.balance").at_most(-2.5), true),
        (at("$.id").at_most(9_007_199_254_740_992_u64), false),
    ] {
        assert_eq!(holds_of(body.clone(), check.clone()).await, holds, "{check}");
    }
}

#[tokio::test]
async fn status_takes_a_number_or_a_list() {
    let product = Product::new();
    product.set_result("get", ToolResult::rejected("no").with_status(404));
    for (status, holds) in [(json!(404), true), (json!([403, 404]), true), (json!(200), false)] {
        let calling = job().agent(Script::new().call("get", json!({})));
        let record = run(&product, calling.expect(result("get").status(status))).await;
        assert_eq!(record.checks[0].held, holds, "{}", record.checks[0].detail);
    }
}

#[test]
fn a_job_refuses_a_check_that_has_no_subject() {
    let job = job().agent(Script::new().say("hi")).expect(bridge_core::check::status(200));
    let refusals = Product::new().project().define(job).unwrap_err().to_string();
    assert!(refusals.contains("exactly one subject"), "{refusals}");
}

#[tokio::test]
async fn a_closure_is_a_matcher_that_no_record_or_other_process_can_take() {
    let is_even = || {
        result("get").satisfies("is even", |found| found.as_u64().is_some_and(|one| one % 2 == 0))
    };
    assert!(holds_of(json!(2), is_even()).await);
    let product = Product::new();
    product.set_result("get", ToolResult::ok(3));
    let getting = job().agent(Script::new().call("get", json!({}))).expect(is_even());
    let project =
        crate::support::read(&product, "".as_ref(), "").unwrap().with_job(getting.clone());
    assert!(!project.plan("errand").unwrap().is_portable());

    let record = run(&product, getting).await;
    assert_eq!(record.checks[0].detail, "expected that the result of `get` is even; found 3");
    let replay = bridge_core::review::Replay::new(&product.project(), record);
    let refusals = replay.and_then(|replay| replay.order()).unwrap_err().to_string();
    assert!(refusals.contains("is Rust code"), "{refusals}");
}
