//! What a model is shown and offered, and what becomes of its answers.

use bridge_core::capability::ToolResult;
use bridge_core::{Actor, Job, Outcome};
use bridge_integrations::model::Model;
use bridge_testkit::Bench;

use super::*;

#[tokio::test]
async fn the_history_is_told_from_the_actors_side() {
    let product = Product::new();
    product.set_reply("terms", ["Net 30.", "Anything else?"]);
    let server = Server::start([says("terms?"), finishes()]).await;
    let record = play_with(&product, &server, "", "grant = ['conversation.say']").await;

    let request = server.last();
    assert_eq!(all(&request, "$.messages[*].role"), json!(["system", "user", "assistant", "user"]));
    assert_eq!(request["messages"][0]["content"], record.briefing);
    assert_eq!(
        all(&request, "$.messages[2:].content"),
        json!(["terms?", "Net 30.\n\nAnything else?"])
    );
    assert_eq!(request["seed"], record.seed % (1 << 31));
    assert_eq!(record.outcome, Some(Outcome::Completed));
}

#[tokio::test]
async fn last_words_are_answered_before_the_episode_ends() {
    let server = Server::start([completion(Some("yes, go ahead"), &[success()])]).await;
    let record = play(&server, "").await;
    assert_eq!(steps(&record), ["said: yes, go ahead", "replied", "claimed success: done"]);
}

#[tokio::test]
async fn text_and_a_call_are_both_acted_on_and_an_empty_message_is_never_sent() {
    let both = completion(Some("hello"), &[("search", json!(r#"{"q":"x"}"#))]);
    let server = Server::start([both, says(" \n"), finishes()]).await;
    let record = play(&server, "").await;

    let done =
        ["said: hello", "replied", r#"called search(q="x")"#, "returned", "claimed success: done"];
    assert_eq!(steps(&record), done);
    let roles = json!(["assistant", "tool", "user", "assistant", "user"]);
    assert_eq!(all(&server.last(), "$.messages[2:].role"), roles);
}

#[tokio::test]
async fn a_model_that_never_says_anything_is_our_error() {
    let record = play(&Server::start([says("")]).await, "").await;
    assert_eq!((record.outcome, record.how.steps.len()), (Some(Outcome::Errored), 0));
}

#[tokio::test]
async fn arguments_are_read_in_every_form_and_broken_ones_go_back_to_the_model() {
    let product = Product::new();
    product.set_result("list", ToolResult::ok("all"));
    let twice = json!(json!(r#"{"n":2}"#).to_string());
    let forms =
        [json!(""), json!("{}\"\""), json!({ "n": 1 }), twice, json!("{\"n\": "), json!("[1]")];
    let server =
        Server::start([completion(None, &forms.map(|form| ("list", form))), finishes()]).await;
    let record = play_with(&product, &server, "", "grant = ['list']").await;

    let mut done = steps(&record);
    done.retain(|step| step != "returned");
    let read = ["called list()", "called list()", "called list(n=1)", "called list(n=2)"];
    assert_eq!(
        done,
        [&read[..], &["refused list", "refused list", "claimed success: done"]].concat()
    );
    let request = server.last();
    assert_has(&request["messages"][7]["content"], "not valid JSON");
    assert_eq!(request["messages"][2]["tool_calls"][4]["function"]["arguments"], "{}");
    let ids = all(&request, "$.messages[2].tool_calls[*].id");
    assert_eq!(ids, all(&request, "$.messages[*].tool_call_id"));
    assert_ne!(ids[0], ids[1]);
}

#[tokio::test]
async fn tools_keep_their_names_where_allowed_and_never_collide() {
    let (product, long) = (Product::new(), "x".repeat(70));
    let names = ["a.b", "a_b", "naïve", &format!("{long}1"), &format!("{long}2")];
    names.iter().for_each(|name| product.set_result(name, ToolResult::ok(1)));
    let offered = ["a_b", "a_b_2", "na_ve", &long[..64], &format!("{}_2", &long[..62])];
    let server =
        Server::start([completion(None, &offered.map(|name| (name, json!("")))), finishes()]).await;
    let record = play_with(&product, &server, "", &format!("grant = {names:?}")).await;

    let functions = all(&server.last(), "$.tools[*].function.name");
    assert_eq!(functions, json!([&offered[..], &["finding", "finish"]].concat()));
    let called =
        Vec::from_iter(steps(&record).into_iter().filter(|step| step.starts_with("called")));
    assert_eq!(called, [1, 0, 2, 3, 4].map(|at| format!("called {}()", names[at])));
}

#[tokio::test]
async fn a_name_that_was_not_offered_is_refused_at_the_gate() {
    let (product, page) = (Product::new(), json!({ "title": "t", "body": "b" }));
    let reach = completion(None, &[("write", page.clone()), ("artifact", page)]);
    let server = Server::start([reach, finishes()]).await;
    let record = play_with(&product, &server, "", "grant = ['search']").await;

    assert_eq!(steps(&record)[..2], ["refused write", "refused artifact"]);
    assert_has(&server.last()["messages"][3]["content"], "`write` is not granted");
    assert!(product.articles().is_empty());
}

#[tokio::test]
async fn the_output_kind_decides_which_function_is_offered() {
    let text = json!({ "text": "slow" });
    for (kind, arguments, step) in [
        ("finding", text.clone(), "complained: slow"),
        ("report", text, "reported: slow"),
        ("artifact", json!({ "title": "T", "body": "B" }), "handed in \"T\": B"),
    ] {
        let server = Server::start([calls(kind, arguments), finishes()]).await;
        let job = format!("grant = ['publish']\noutput_kind = '{kind}'");
        let record = play_with(&Product::new(), &server, "", &job).await;
        assert_eq!(all(&server.last(), "$.tools[*].function.name"), json!([kind, "finish"]));
        assert_eq!(steps(&record)[0], step);
    }
}

#[tokio::test]
async fn text_is_only_a_thought_without_the_right_to_speak() {
    let server = Server::start([says("Let me see."), finishes()]).await;
    let record = play_with(&Product::new(), &server, "", "grant = ['search']").await;
    assert_eq!(steps(&record)[0], "thought: Let me see.");
}

#[tokio::test]
async fn reasoning_is_not_said_to_the_product() {
    let server = Server::start([says("<think>Be vague.</think>\nhi"), finishes()]).await;
    assert_eq!(steps(&play(&server, "").await)[..2], ["thought: Be vague.", "said: hi"]);
}

#[tokio::test]
async fn a_finish_without_a_known_outcome_is_no_claim() {
    let gives_up = calls("finish", json!({ "outcome": "gave_up", "reason": "lost" }));
    let server = Server::start([calls("finish", json!({ "outcome": "great" })), gives_up]).await;
    assert_eq!(steps(&play(&server, "").await), ["refused finish", "gave up: lost"]);
}

#[tokio::test]
async fn a_call_that_ran_out_of_tokens_is_not_made_and_no_answer_at_all_is_an_error() {
    let cut = |message| {
        Canned::json(200, json!({ "choices": [{ "message": message, "finish_reason": "length" }] }))
    };
    let product = Product::new();
    product.set_result("purge", ToolResult::ok("all gone"));
    let call = json!({ "tool_calls": [{ "function": { "name": "purge", "arguments": "" } }] });
    let server = Server::start([cut(call), cut(json!({ "content": "<think>First" }))]).await;
    let record = play_with(&product, &server, "", "grant = ['purge']").await;

    assert_eq!(steps(&record), ["refused purge"]);
    assert_has(record.reason.unwrap(), "raise `max_tokens`");
}

#[tokio::test]
async fn a_huge_result_is_cut_for_the_model() {
    let product = Product::new();
    product.set_result("dump", ToolResult::ok("é".repeat(100_000)));
    let server = Server::start([calls("dump", json!("")), finishes()]).await;
    play_with(&product, &server, "", "grant = ['dump']").await;
    assert_has(&server.last()["messages"][3]["content"], "134464 more bytes are not shown");
}

#[tokio::test]
async fn tokens_are_counted_and_priced() {
    let server = Server::start([says("hi"), finishes()]).await;
    let usage = play(&server, "price = { input = 5000, output = 25000 }").await.usage;
    assert_eq!((usage.input_tokens, usage.output_tokens, usage.cost), (200, 20, Some(1.5)));
}

#[tokio::test]
async fn a_host_builds_a_model_that_asks_a_specialist_and_keeps_a_note() -> bridge_testkit::Result {
    let ask = ("ask_specialist", json!({ "specialist": "billing", "message": "terms?" }));
    let server = Server::start([
        completion(None, &[ask, ("note", json!({ "text": "ask billing" }))]),
        finishes(),
    ])
    .await;
    let product = Product::new();
    product.set_reply("terms", ["Net 30."]);
    let integration =
        product.integration().with_specialist("billing", "Invoices.", product.clone());
    let actor = Actor::new().permit(["*"]).keeping_notes();
    let bench =
        Bench::new(Project::new("p", integration, "fake:").with_actor("clerk", actor)).await?;
    let model = Model::openai(&server.url, "m").with_extra("top_p", 0.5);

    let ran = bench.run(Job::new("clerk", "Ask.").grant(["conversation.say"]).agent(model)).await?;
    assert_eq!(steps(&ran)[..3], ["said to billing: terms?", "replied", "noted: ask billing"]);
    assert_eq!(server.last()["messages"][3]["content"], "Net 30.");
    assert_eq!(server.last()["top_p"], 0.5);
    Ok(())
}
