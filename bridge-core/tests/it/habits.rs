use std::time::Duration;

use bridge_core::habit::Fact;
use bridge_core::record::Deed;
use bridge_core::{Batch, Bridge, Habits, Job, Limits, Order, Record, Script, Secret, json};
use bridge_testkit::fake::Product;

use crate::support::{job, run, run_batch, said, saying};

const QUESTION: &str = "What are our payment terms with Globex for the new warehouse?";

async fn seeded(product: &Product, job: Job, seed: u64) -> Record {
    let (bridge, plan) = (Bridge::in_memory(), product.project().define(job).expect("a plan"));
    let run = bridge.run(Order::from(&plan).seed(seed)).await.expect("a run");
    bridge.record(run.handle).await.expect("a record")
}

fn many(text: &str, times: u32, habits: Habits) -> Job {
    let script = (0..times).fold(Script::new(), |script, _| script.say(text));
    job().agent(script).habits(habits).limits(Limits::default().turns(times))
}

#[tokio::test]
async fn the_same_seed_types_the_same_and_another_does_not() {
    let (product, sloppy) = (Product::new(), Habits::default().typos(0.3).fragments(0.5));
    let typed = async |seed| said(&seeded(&product, many(QUESTION, 5, sloppy), seed).await);
    assert_eq!(typed(1).await, typed(1).await);
    assert_ne!(typed(1).await, typed(2).await);
}

#[tokio::test]
async fn the_measured_rates_are_those_asked_for() {
    let product = Product::new();
    for share in [0.0, 0.1, 0.5, 1.0] {
        let typed =
            said(&seeded(&product, many(QUESTION, 400, Habits::default().typos(share)), 7).await);
        let words = typed.iter().flat_map(|text| text.split(' ').zip(QUESTION.split(' ')));
        let measured = words.filter(|(typed, meant)| typed != meant).count() as f64 / 4400.0;
        assert!((measured - share).abs() < 0.02, "typos: {measured} for {share}");

        let record =
            seeded(&product, many(QUESTION, 400, Habits::default().fragments(share)), 7).await;
        let measured =
            1.0 - said(&record).iter().filter(|text| *text == QUESTION).count() as f64 / 400.0;
        assert!((measured - share).abs() < 0.06, "fragments: {measured} for {share}");
    }
}

#[tokio::test]
async fn typos_are_safe_in_any_script_and_the_record_keeps_what_was_meant() {
    let meant = "Žluťoučký e\u{301}te\u{301} 日本語 हिन्दी مرحبا I 👨‍👩‍👧 ?";
    let record = seeded(&Product::new(), many(meant, 200, Habits::default().typos(1.0)), 3).await;
    for step in &record.how.steps {
        let Deed::Said { text, meant: kept, .. } = &step.deed else { continue };
        assert_eq!(kept.as_deref(), Some(meant));
        assert!(text.ends_with(" 👨‍👩‍👧 ?") && !text.contains(" \u{301}"), "{text}");
        assert!(
            text.split(' ').zip(meant.split(' ')).take(6).all(|(typed, meant)| typed != meant),
            "{text}"
        );
    }
}

#[tokio::test]
async fn habits_change_only_typed_parameters_and_never_a_secret() {
    let product = Product::new();
    let project = product.project().with_secret("pin", Secret::new("swordfish-42"));
    let script = (Script::new().call("search", json!({ "q": "globex" })))
        .call("sign_in", json!({ "password": "opensesame" }))
        .say("my pin is swordfish-42");
    let sloppy = job().agent(script).habits(Habits::default().typos(1.0));
    crate::support::run_in(&Bridge::in_memory(), &project, sloppy).await;
    let received = product.received();
    let args = |tool: &str| received.iter().find(|one| one.subject == tool).unwrap().args.clone();
    assert_ne!(args("search")["q"], "globex");
    assert_eq!(args("sign_in")["password"], "opensesame");
    assert!(received.iter().any(|one| one.subject == "my pin is swordfish-42"));
}

#[tokio::test]
async fn a_fact_is_volunteered_unless_it_is_held_back_until_asked() {
    let product = Product::new();
    product.set_reply("refund", ["What is your order number?"]);
    let asking = |text| saying(text).fact(Fact::new("It is order 4471.", ["order number"]));
    let guarded = Habits::default().withholds(1.0);
    assert_eq!(said(&run(&product, asking("A refund.")).await), ["A refund. It is order 4471."]);
    assert_eq!(said(&run(&product, asking("Hello.").habits(guarded)).await), ["Hello."]);
    let asked = run(&product, asking("A refund.").habits(guarded)).await;
    assert_eq!(said(&asked), ["A refund.", "It is order 4471."]);
    assert!(!asked.briefing.contains("4471"));
}

#[tokio::test]
async fn an_actor_who_changes_its_mind_ends_on_what_it_meant() {
    let fickle =
        saying("Globex?").false_start("Initech?").habits(Habits::default().changes_mind(1.0));
    assert_eq!(said(&run(&Product::new(), fickle).await), ["Initech?", "Sorry, I meant: Globex?"]);
}

#[tokio::test]
async fn a_message_goes_to_the_wrong_specialist_as_often_as_asked() {
    let (desk, billing, bridge) = (Product::new(), Product::new(), Bridge::in_memory());
    let integration = bridge_core::Integration::new("two", "1", desk.clone())
        .with_conversation(desk.clone())
        .with_specialist("billing", "Invoices.", billing.clone());
    let project = bridge_core::Project::new("p", integration, "x");
    let project = project.with_actor("clerk", bridge_core::Actor::new().permit(["*"]));
    let lost = job()
        .agent(Script::new().say_to("billing", "Hi"))
        .habits(Habits::default().wrong_specialist(0.25));
    run_batch(&bridge, Batch::new([project.define(lost).unwrap()]).repeat(200).seed(1)).await;
    let astray = desk.count(bridge_testkit::Call::Send);
    assert!((35..65).contains(&astray), "{astray}");
    assert_eq!(billing.count(bridge_testkit::Call::Send), 200 - astray);
}

#[tokio::test(start_paused = true)]
async fn pauses_take_their_time_and_do_not_count_against_the_time_limit() {
    let started = tokio::time::Instant::now();
    let slow = many("hi", 41, Habits::default().pause(Duration::from_secs(60)));
    let record = seeded(&Product::new(), slow, 1).await;
    assert_eq!(record.outcome, Some(bridge_core::Outcome::Completed));
    assert!((35..45).contains(&(started.elapsed().as_secs() / 60)));
}
