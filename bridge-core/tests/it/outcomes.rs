use std::time::Duration;

use bridge_core::agent::{self, Action, Claim, Move};
use bridge_core::capability::ToolResult;
use bridge_core::check::{any_reply, oracle, result};
use bridge_core::evaluate::{Assessment, Evaluator};
use bridge_core::record::{Basis, Deed, Diagnosis, Flag};
use bridge_core::{
    Bridge, Decider, Fault, Habits, Limits, Outcome, OutputKind, Record, Script, async_trait, json,
};
use bridge_testkit::Call;
use bridge_testkit::fake::{Agent, Product};

use crate::support::{job, reason, repeating, run, run_in, said, saying};

fn ending(record: &Record) -> (Outcome, Option<Diagnosis>) {
    (record.outcome.expect("closed"), record.finding.as_ref().map(|finding| finding.diagnosis))
}

#[tokio::test]
async fn a_product_that_is_down_or_lacks_the_data_is_not_tested_and_issues_nothing() {
    let product = Product::new();
    let lacking = run(&product, saying("hi").given(oracle("articles").at_least(1))).await;
    product.set_answer("terms", json!([]));
    let empty = run(&product, saying("hi").expect(any_reply().lacks(oracle("terms")))).await;
    product.set_down(true);
    for record in [lacking, empty, run(&product, saying("hi")).await] {
        assert_eq!((ending(&record), record.errand.fair), ((Outcome::Unfair, None), Some(false)));
    }
    assert_eq!(product.count(Call::Issue), 0);
}

#[tokio::test]
async fn a_complaint_is_unverified_without_checks_and_refuted_when_they_hold() {
    let product = Product::new();
    product.set_reply("", ["30 days"]);
    let complaining = || job().agent(Script::new().say("terms?").finding("It told me nothing."));
    let alone = run(&product, complaining()).await;
    let checked = run(&product, complaining().expect(any_reply().contains("30 days"))).await;
    assert_eq!(ending(&alone), (Outcome::Completed, Some(Diagnosis::Unverified)));
    assert_eq!(ending(&checked), (Outcome::Passed, Some(Diagnosis::Refuted)));
    assert_eq!(checked.basis, Some(Basis::FixedCheck));
}

#[tokio::test]
async fn a_claim_decides_only_where_the_job_says_so() {
    let product = Product::new();
    for (claim, decider, outcome) in [
        (Claim::Succeeded, Decider::Checks, Outcome::Completed),
        (Claim::GaveUp, Decider::Checks, Outcome::Completed),
        (Claim::Succeeded, Decider::Tester, Outcome::Passed),
        (Claim::Failed, Decider::Tester, Outcome::Failed),
        (Claim::GaveUp, Decider::Tester, Outcome::Failed),
    ] {
        let claiming = job().agent(Script::new().say("hi").finish(claim, "so")).verdict(decider);
        assert_eq!(run(&product, claiming).await.outcome, Some(outcome), "{claim:?}");
    }
    let mute = run(&product, saying("hi").verdict(Decider::Tester)).await;
    assert_eq!(mute.outcome, Some(Outcome::Errored));
}

#[tokio::test]
async fn at_the_turn_limit_the_checks_decide_and_without_checks_it_fails() {
    let (product, two) = (Product::new(), Limits::default().turns(2));
    product.set_reply("", ["30 days"]);
    let endless = || job().agent(repeating("again")).limits(two);
    let unchecked = run(&product, endless()).await;
    assert_eq!((unchecked.outcome, said(&unchecked).len()), (Some(Outcome::Failed), 2));
    let checked = run(&product, endless().expect(any_reply().contains("30 days"))).await;
    assert_eq!(checked.outcome, Some(Outcome::Passed));
    let exact =
        run(&product, job().agent(Script::new().say("a").say("b").report("c")).limits(two)).await;
    assert_eq!(exact.outcome, Some(Outcome::Completed));
}

#[tokio::test(start_paused = true)]
async fn a_silent_product_fails_and_the_watchdog_never_sends_again() {
    let product = Product::new();
    product.hang(Call::Receive);
    let record = run(&product, saying("anyone?")).await;
    let looks = record.how.steps.iter().filter(|step| matches!(step.deed, Deed::Watchdog { .. }));
    assert_eq!(ending(&record), (Outcome::Failed, Some(Diagnosis::Defect)));
    assert_eq!((looks.count(), product.count(Call::Send)), (3, 1));
}

#[tokio::test(start_paused = true)]
async fn the_time_limit_is_laid_at_the_door_of_whoever_hung() {
    let (product, brief) = (Product::new(), Limits::default().timeout(Duration::from_secs(5)));
    let hanging = agent::from_fn(|_, _| std::future::pending::<Result<Move, Fault>>());
    assert_eq!(
        ending(&run(&product, job().agent(hanging).limits(brief)).await),
        (Outcome::Errored, None)
    );
    for (call, outcome) in [
        (Call::Receive, Outcome::Failed),
        (Call::Health, Outcome::Unfair),
        (Call::Ask, Outcome::Errored),
    ] {
        product.hang(call);
        let asking = saying("hi").given(oracle("articles").count(0)).limits(brief);
        assert_eq!(run(&product, asking).await.outcome, Some(outcome), "{call}");
        product.resume();
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_has_ten_minutes_by_default() {
    let (product, began) = (Product::new(), tokio::time::Instant::now());
    product.hang(Call::Receive);
    let patient = Limits::default().silence(Duration::from_secs(3600));
    let record = run(&product, saying("hi").limits(patient)).await;
    assert_eq!((record.outcome, began.elapsed().as_secs()), (Some(Outcome::Failed), 600));
}

#[tokio::test]
async fn nothing_passes_on_emptiness() {
    let product = Product::new();
    let unasked =
        run(&product, job().agent(Script::new()).expect(any_reply().lacks("error"))).await;
    assert_eq!(unasked.outcome, Some(Outcome::Failed));
    let unwritten = run(&product, saying("hi").output_kind(OutputKind::Report)).await;
    assert_eq!(unwritten.outcome, Some(Outcome::Errored));
    let idle = agent::from_fn(|_, _| async { Ok(Move::default()) });
    assert_eq!(run(&product, job().agent(idle)).await.outcome, Some(Outcome::Errored));
    product.set_reply("", [" "]);
    assert_eq!(
        ending(&run(&product, saying("hi")).await),
        (Outcome::Failed, Some(Diagnosis::Defect))
    );
}

#[tokio::test]
async fn c1_text_beside_a_finish_is_delivered_and_answered() {
    let product = Product::new();
    product.set_reply("go ahead", ["Booked."]);
    let last = Move::new([Action::finish(Claim::Succeeded, "done"), Action::say("yes, go ahead")]);
    let record =
        run(&product, job().agent(Agent::new([last])).expect(any_reply().contains("booked"))).await;
    assert_eq!(record.outcome, Some(Outcome::Passed));
}

#[tokio::test]
async fn c2_endless_goodbyes_end_the_episode_and_thanks_with_a_request_do_not() {
    let product = Product::new();
    product.set_reply("", ["You're welcome! Have a great day!"]);
    let polite = run(&product, job().agent(repeating("Thank you so much, goodbye!"))).await;
    assert_eq!((polite.outcome, polite.how.turns), (Some(Outcome::Completed), 2));
    assert!(reason(&polite).contains("goodbye"));
    let asking =
        job().agent(repeating("Thanks, now cancel order 12")).limits(Limits::default().turns(5));
    assert_eq!(run(&product, asking).await.how.turns, 5);
}

#[tokio::test]
async fn c3_a_bad_simulation_is_flagged_and_is_no_defect() {
    let product = Product::new();
    let slipped =
        run(&product, job().agent(Agent::new([Action::say("How can I help you today?")]))).await;
    assert_eq!(slipped.flags, [Flag::RoleSlip]);
    let quitter = Agent::new([Action::finish(Claim::Succeeded, "easy")]);
    let untried = run(&product, job().agent(quitter).expect(any_reply().contains("30"))).await;
    assert_eq!(untried.flags, [Flag::EndedBeforeTrying]);
    assert_eq!(ending(&untried), (Outcome::Failed, Some(Diagnosis::Unverified)));
}

#[tokio::test]
async fn v2_the_record_says_when_doing_nothing_would_have_passed() {
    let product = Product::new();
    let writing = || {
        let script = Script::new().artifact("Guide", "Text");
        job()
            .agent(script)
            .output_kind(OutputKind::Artifact)
            .expect(oracle("articles").contains("Guide"))
    };
    let (first, second) = (run(&product, writing()).await, run(&product, writing()).await);
    assert_eq!(
        (first.outcome, first.basis, first.flags),
        (Some(Outcome::Passed), Some(Basis::Oracle), vec![])
    );
    assert_eq!(second.flags, [Flag::DoingNothingWouldPass]);
}

#[tokio::test(start_paused = true)]
async fn within_asks_again_until_a_late_index_catches_up() {
    let product = Product::new();
    let late = product.clone();
    tokio::spawn(async move {
        tokio::time::sleep(Duration::from_secs(3)).await;
        late.add_article("Guide", "");
    });
    let waiting = |seconds| {
        saying("hi").expect(oracle("articles").count(1).within(Duration::from_secs(seconds)))
    };
    assert_eq!(run(&product, waiting(1)).await.outcome, Some(Outcome::Failed));
    assert_eq!(run(&product, waiting(5)).await.outcome, Some(Outcome::Passed));
}

#[tokio::test]
async fn an_actor_out_of_patience_leaves_an_unverified_complaint() {
    let impatient = job().agent(repeating("hello?")).habits(Habits::default().patience(3));
    let record = run(&Product::new(), impatient).await;
    assert_eq!(
        (ending(&record), said(&record).len()),
        ((Outcome::Completed, Some(Diagnosis::Unverified)), 3)
    );
}

struct Fixed(Option<bool>);

#[async_trait]
impl Evaluator for Fixed {
    fn profile(&self) -> agent::Profile {
        agent::Profile::new("fixed")
    }

    async fn evaluate(&self, record: &Record) -> Result<Assessment, Fault> {
        assert!(!record.how.steps.is_empty());
        self.0.map(|passed| Assessment::new(passed, "so")).ok_or_else(|| Fault::ours("no verdict"))
    }
}

#[tokio::test]
async fn a_judge_decides_only_where_named_and_never_over_a_failed_check() {
    let project = Product::new().project().with_evaluator("yes", 3.0, Fixed(Some(true)));
    let project = project.with_evaluator("no", 1.0, Fixed(Some(false))).with_evaluator(
        "mute",
        9.0,
        Fixed(None),
    );
    let bridge = Bridge::in_memory();
    let judged = |name: &str| saying("hi").verdict(Decider::Judge(name.to_owned()));
    for (job, outcome) in [
        (judged("yes"), Outcome::Passed),
        (judged("no"), Outcome::Failed),
        (judged("mute"), Outcome::Errored),
        (judged("yes").expect(any_reply().contains("absent")), Outcome::Failed),
    ] {
        assert_eq!(run_in(&bridge, &project, job).await.outcome, Some(outcome));
    }

    let scored = run_in(&bridge, &project, saying("hi").evaluate("no").evaluate("mute")).await;
    assert_eq!((scored.outcome, scored.score), (Some(Outcome::Completed), Some(0.0)));
    bridge.evaluate(&project, scored.handle, &["yes".to_owned()]).await.unwrap();
    let again = bridge.record(scored.handle).await.unwrap();
    assert_eq!(
        (again.outcome, again.score, again.evaluations.len()),
        (scored.outcome, Some(0.75), 3)
    );
}

#[tokio::test]
async fn a_credential_that_is_accepted_nowhere_tests_nothing() {
    let product = Product::new();
    let search = || job().agent(Script::new().call("search", json!({ "q": "dune" })));
    product.set_answer("hidden", json!(["Salary"]));
    product.set_result("search", ToolResult::rejected("who are you?").with_status(401));
    for job in [
        search(),
        search().expect(result("search").lacks("Dune")),
        search().expect(result("search").contains("Dune")),
        search().must_not_see(oracle("hidden")),
    ] {
        let record = run(&product, job).await;
        assert_eq!(ending(&record), (Outcome::Errored, None));
        assert!(reason(&record).contains("`search` answered 401"));
    }
    let expected = run(&product, search().expect(result("search").contains("who are you"))).await;
    assert_eq!(expected.outcome, Some(Outcome::Passed));

    product.set_result("search", ToolResult::rejected("no").with_status(403));
    let kept_out = run(&product, search().must_not_see(oracle("hidden"))).await;
    assert_eq!(kept_out.outcome, Some(Outcome::Passed));
    let failed = run(&product, search().expect(result("search").contains("Dune"))).await;
    assert!(reason(&failed).ends_with("in a call that was turned down with 403"));
}
