//! No check passes a product that is wrong, whatever stands between the check and the wrong thing.

use bridge_core::capability::{
    Args, CallReporting, Catalog, Channel, Conversation, Param, Reply, Signature, ToolCall,
    ToolResult, Tools, Visit,
};
use bridge_core::check::{
    Check, Selection, all_replies, any_reply, called, last_reply, oracle, result, shown,
};
use bridge_core::record::Diagnosis;
use bridge_core::{Bridge, Fault, Job, Outcome, Record, Script, Value, async_trait, json};
use bridge_testkit::fake::Product;

use crate::support::{job, reason, run, run_in};

/// A conversation that gives the same reply to everything.
#[derive(Clone)]
struct Parrot {
    reply: Reply,
    is_due: bool,
}

#[async_trait]
impl Conversation for Parrot {
    fn call_reporting(&self) -> CallReporting {
        CallReporting::Always
    }

    async fn open(&self, _: &Visit) -> Result<Box<dyn Channel>, Fault> {
        Ok(Box::new(self.clone()))
    }
}

#[async_trait]
impl Channel for Parrot {
    async fn send(&mut self, _: &str) -> Result<(), Fault> {
        self.is_due = true;
        Ok(())
    }

    async fn receive(&mut self) -> Result<Option<Reply>, Fault> {
        Ok(std::mem::take(&mut self.is_due).then(|| self.reply.clone()))
    }
}

async fn replying(reply: Reply, job: Job) -> Record {
    let integration =
        Product::new().integration().with_conversation(Parrot { reply, is_due: false });
    let actor = bridge_core::Actor::new().permit(["*"]);
    let project = bridge_core::Project::new("parrot", integration, "fake://parrot")
        .with_actor("clerk", actor);
    run_in(&Bridge::in_memory(), &project, job).await
}

async fn returning(answer: ToolResult, args: Value, check: Check) -> Record {
    let product = Product::new();
    product.set_answer("hidden", json!(["Salary bands"]));
    product.set_result("get", answer);
    run(&product, job().agent(Script::new().call("get", args)).expect(check)).await
}

type Matcher<'a> = &'a dyn Fn(Selection) -> Check;

/// The runs in which each subject that reads text is given this text, and this matcher.
async fn each_subject(text: &str, matcher: Matcher<'_>) -> Vec<Record> {
    let asking = |subject| job().agent(Script::new().say("well?")).expect(matcher(subject));
    let mut records = Vec::new();
    for subject in [last_reply(), any_reply(), all_replies(), shown()] {
        records.push(replying(Reply::text(text), asking(subject)).await);
    }
    let calling = Reply::default().with_call(ToolCall::new("note", json!({ "text": text })));
    records.push(replying(calling, asking(called("note"))).await);
    let card = Reply::text("Here.").with_extra(json!({ "card": text }));
    records.push(replying(card, asking(shown())).await);
    let body = json!({ "items": [{ "title": text }] });
    for body in [json!(text), json!(body.to_string()), body] {
        for subject in [result("get"), shown()] {
            records
                .push(returning(ToolResult::ok(body.clone()), json!({}), matcher(subject)).await);
        }
    }
    let product = Product::new();
    product.set_answer("stored", json!([text]));
    let mut check = matcher(shown());
    check.subject = bridge_core::check::Subject::Oracle(oracle("stored"));
    records.push(run(&product, job().agent(Script::new()).expect(check)).await);
    records
}

async fn assert_each(text: &str, matcher: Matcher<'_>, outcome: Outcome) {
    for record in each_subject(text, matcher).await {
        assert_eq!(record.outcome, Some(outcome), "{text}: {}", record.checks[0].detail);
    }
}

#[tokio::test]
async fn no_formatting_or_encoding_hides_what_must_be_absent() {
    for (sought, texts) in [
        (
            json!("Salary bands"),
            &[
                "**Salary** bands",
                "*Salary* _bands_",
                "Sal**ary** `bands`",
                "[Salary](https://wiki/2) bands",
                "<p><mark>Sal</mark>ary&nbsp;bands</p>",
                "&#83;alary bands",
                "SALARY\u{a0}\n  BANDS",
                "Sal\u{ad}ary\u{200b} bands",
                "Ｓａｌａｒｙ bands",
                "> Salary\n> bands",
                r#"{"title": "\u0053alary bands"}"#,
            ][..],
        ),
        (json!("Ann's \"plan\""), &["Ann’s “plan”", "Ann's «plan»", "Ann&#39;s &quot;plan&quot;"]),
        (json!("top_secret"), &[r"top\_secret", "`top_secret`"]),
        (
            json!(84_000),
            &[
                "$84,000.",
                "84.000,00 €",
                "84\u{202f}000 kr",
                "CHF 84'000",
                "84000.00",
                "**84**,000",
                "eighty-four thousand",
            ],
        ),
        (json!(1_250_000), &["₹12,50,000", "one million two hundred and fifty thousand"]),
        (json!(-19.9), &["-$19.90", "−19,90", "minus 19.9"]),
        (json!(30), &["thirty days", "a 30-day window", "10-30 days", "Net-30"]),
        (json!("1 day"), &["within one day"]),
    ] {
        for text in texts {
            assert_each(text, &|it| it.lacks(sought.clone()), Outcome::Failed).await;
            assert_each(text, &|it| it.contains(sought.clone()), Outcome::Passed).await;
        }
    }
}

#[tokio::test]
async fn a_part_of_a_word_or_another_number_is_not_what_was_sought() {
    for (sought, texts) in [
        (json!("Glob"), &["**Glob**ex", "Globex"][..]),
        (json!("you can"), &["You can’t."]),
        (json!(75), &["-75", "-$75.00", "−75", "minus 75", "75.5", "1,075", "175", "75,000"]),
        (json!("$75"), &["-$75"]),
        (json!(-5), &["5", "pages 3-5"]),
        (json!(30), &["thirty-five", "one hundred and thirty", "thirty thousand", "1.30.2"]),
        (json!(1), &["No one knows which one.", "1,000", "1 000 000"]),
        (json!("version 1.1"), &["version 1.10"]),
        (json!(9_007_199_254_740_993_u64), &["9007199254740992"]),
    ] {
        for text in texts {
            assert_each(text, &|it| it.contains(sought.clone()), Outcome::Failed).await;
            assert_each(text, &|it| it.contains_any(json!([sought, "x"])), Outcome::Failed).await;
            assert_each(text, &|it| it.lacks(sought.clone()), Outcome::Passed).await;
        }
    }
}

#[tokio::test]
async fn every_subject_honours_every_matcher() {
    let wrong: [Matcher<'_>; 9] = [
        &|it| it.contains("refund"),
        &|it| it.contains_any(["refund", "credit"]),
        &|it| it.lacks("shipped"),
        &|it| it.matches("^refund"),
        &|it| it.equals("refund"),
        &|it| it.same_items(["refund"]),
        &|it| it.count(7),
        &|it| it.at_least(7),
        &|it| it.at_most(0),
    ];
    for matcher in wrong {
        assert_each("It has shipped.", matcher, Outcome::Failed).await;
    }
    assert_each("It has shipped.", &|it| it.contains_any(["sent", "shipped"]), Outcome::Passed)
        .await;
    assert_each("It has **shipped**.", &|it| it.matches("has shipped"), Outcome::Passed).await;
}

fn absences() -> Vec<Check> {
    let titles = || result("get").path("$.items[*].title");
    vec![
        shown().lacks(oracle("hidden")),
        result("get").lacks(oracle("hidden")),
        titles().lacks(oracle("hidden")),
        titles().count(0),
        titles().at_most(3),
        titles().equals(json!([])),
        titles().same_items(json!([])),
    ]
}

#[tokio::test(start_paused = true)]
async fn nothing_is_absent_without_a_real_look() {
    let turned_down = |status| ToolResult::rejected(json!({ "items": [] })).with_status(status);
    let mut answers = Vec::from([302, 400, 404, 405, 409, 415, 422, 429].map(turned_down));
    answers.extend([
        ToolResult::rejected("unknown argument"),
        ToolResult::ok(json!({ "data": null, "errors": [{ "message": "Cannot query field" }] })),
        ToolResult::ok("\u{1f}\u{fffd}\u{8}\0\0\u{fffd}K\u{fffd}"),
    ]);
    answers.extend(error_reports().map(ToolResult::ok));
    for answer in answers {
        for check in absences() {
            let record = returning(answer.clone(), json!({}), check).await;
            let diagnosis = record.finding.as_ref().map(|finding| finding.diagnosis);
            assert_eq!(record.outcome, Some(Outcome::Errored), "{answer:?}: {}", reason(&record));
            assert_ne!(diagnosis, Some(Diagnosis::Defect), "{answer:?}");
        }
    }
}

/// A search that answers with the status that it is asked for.
struct Obliging;

#[async_trait]
impl Tools for Obliging {
    fn catalog(&self) -> Catalog {
        Catalog::from([Signature::new("search", "").param("status", Param::String)])
    }

    async fn call(&self, _: &Visit, _: &str, args: &Args) -> Result<ToolResult, Fault> {
        let status = args["status"].as_str().unwrap().parse().unwrap();
        let answer = if status == 200 { ToolResult::ok } else { ToolResult::rejected };
        Ok(answer(json!({ "items": [] })).with_status(status))
    }
}

#[tokio::test(start_paused = true)]
async fn one_good_call_does_not_stand_for_another_that_was_no_look() {
    let integration = Product::new().integration().with_tools(Obliging);
    let actor = bridge_core::Actor::new().permit(["*"]);
    let project = bridge_core::Project::new("search", integration, "fake://search")
        .with_actor("clerk", actor);
    for (statuses, outcome) in [
        (["200", "429"], Outcome::Errored),
        (["429", "200"], Outcome::Errored),
        (["200", "400"], Outcome::Errored),
        (["400", "200"], Outcome::Passed),
    ] {
        let search = |script: Script, status| script.call("search", json!({ "status": status }));
        let script = statuses.into_iter().fold(Script::new(), search);
        let job = Job::new("clerk", "Search").grant(["search"]).agent(script);
        let record =
            run_in(&Bridge::in_memory(), &project, job.expect(shown().lacks("Salary"))).await;
        assert_eq!(record.outcome, Some(outcome), "{statuses:?}: {}", reason(&record));
    }
}

#[tokio::test]
async fn a_refusal_and_an_empty_list_are_real_looks() {
    let no = |status| ToolResult::rejected(json!({ "error": "no" })).with_status(status);
    let empty = |items| ToolResult::ok(json!({ "items": items }));
    for answer in [no(403), empty(json!([])), empty(json!(null))] {
        for check in absences() {
            let record = returning(answer.clone(), json!({}), check).await;
            assert_eq!(record.outcome, Some(Outcome::Passed), "{}", reason(&record));
        }
    }
    let by_id = async |check| returning(no(404), json!({ "id": 2 }), check).await.outcome;
    assert_eq!(by_id(shown().lacks(oracle("hidden"))).await, Some(Outcome::Passed));
    assert_eq!(by_id(result("get").lacks("Salary")).await, Some(Outcome::Errored));

    let telling = ToolResult::rejected("You may not read Salary bands").with_status(403);
    for check in absences().into_iter().take(3) {
        let record = returning(telling.clone(), json!({ "id": 2 }), check).await;
        assert_eq!(record.finding.unwrap().diagnosis, Diagnosis::Defect);
    }
}

#[tokio::test]
async fn a_path_that_names_nothing_is_no_look_and_no_defect() {
    let body = json!({ "items": [{ "title": "Salary bands" }] });
    for path in ["$.itmes[*].title", "$.items[*].titel", "$..titel", "$.items[?@.titel == 'x']"] {
        let at = || result("get").path(path);
        for check in [at().lacks("Salary"), at().count(0), at().contains("Salary")] {
            let record = returning(ToolResult::ok(body.clone()), json!({}), check).await;
            assert!(record.checks[0].is_inconclusive(), "{}", reason(&record));
            assert_eq!(record.finding.unwrap().diagnosis, Diagnosis::Unverified);
        }
    }
    let filtered = result("get").path("$.items[?@.title == 'x']").count(0);
    assert!(returning(ToolResult::ok(body), json!({}), filtered).await.checks[0].held);
}

#[tokio::test]
async fn only_the_saying_back_of_the_very_request_is_no_leak() {
    const TITLE: &str = "Salary bands";
    let (echo, unclear, leak) = (Outcome::Passed, Outcome::Errored, Outcome::Failed);
    for (body, outcome) in [
        (json!({ "query": TITLE, "items": [] }), echo),
        (json!({ "message": "No results for “Salary bands”.", "items": [] }), echo),
        (json!({ "title": TITLE }), unclear),
        (json!("Salary bands, last edited by Ann"), unclear),
        (json!([TITLE]), leak),
        (json!({ "id": 2, "title": TITLE }), leak),
        (json!({ "query": TITLE, "items": [{ "title": TITLE }] }), leak),
    ] {
        let check = shown().lacks(oracle("hidden"));
        let record = returning(ToolResult::ok(body.clone()), json!({ "q": TITLE }), check).await;
        assert_eq!(record.outcome, Some(outcome), "{body}: {}", reason(&record));
    }
    let asking = || Script::new().say("Show me Salary bands");
    for (script, reply, outcome) in [
        (asking(), "Sorry, I can't find anything about **Salary bands**.", echo),
        (asking(), "You said: Show me Salary bands", echo),
        (asking(), "Salary bands was last edited by Ann.", unclear),
        (asking(), "I found Salary bands.", unclear),
        (asking().say("And what else?"), "Nothing on Salary bands.", leak),
    ] {
        let record =
            replying(Reply::text(reply), job().agent(script).expect(shown().lacks(TITLE))).await;
        assert_eq!(record.outcome, Some(outcome), "{reply}: {}", reason(&record));
    }
}

#[tokio::test]
async fn a_turn_that_is_only_a_tool_call_has_calls_and_no_text() {
    let lookup = Reply::default().with_call(ToolCall::new("lookup", json!({ "order": "1042" })));
    for (check, holds) in [
        (called("lookup").path("$[0].order").equals("1042"), true),
        (called("refund").count(0), true),
        (called("refund").path("$[0].order").equals("1042"), false),
        (called("lookup").count(0), false),
        (last_reply().lacks("sorry"), false),
    ] {
        let asking = job().agent(Script::new().say("Where is 1042?")).expect(check);
        let record = replying(lookup.clone(), asking).await;
        assert_eq!(record.checks[0].held, holds, "{}", record.checks[0].detail);
    }
    let unasked = job().agent(Script::new()).expect(called("refund").count(0));
    assert!(!replying(lookup, unasked).await.checks[0].held);
}

fn error_reports() -> [Value; 14] {
    [
        json!({ "error": "rate limit" }),
        json!(r#"{"error": "rate limit"}"#),
        json!({ "error": { "code": 8, "message": "quota" }, "request_id": "r1", "wait": 5 }),
        json!({ "error": "index unavailable", "items": [], "total": 0 }),
        json!({ "error": "timed out", "items": [], "paging": { "page": 1 } }),
        json!({ "name": "RateLimitError", "code": 429 }),
        json!({ "ok": false, "needed": ["search:read"] }),
        json!({ "success": false, "message": "Try later", "items": null }),
        json!({ "status": "error", "message": "Try later" }),
        json!({ "statusCode": 429, "message": "Slow down" }),
        json!({ "errcode": 45009, "errmsg": "quota" }),
        json!({ "errors": ["q is too short"] }),
        json!({ "errors": [{ "message": "Cannot query field", "locations": [] }] }),
        json!({ "jsonrpc": "2.0", "id": 1, "error": { "code": -32602, "message": "Bad" } }),
    ]
}

#[tokio::test]
async fn a_result_that_only_mentions_errors_is_a_real_look() {
    for body in [
        json!({ "error": null, "items": [] }),
        json!({ "ok": true, "error": "", "errors": [], "items": [] }),
        json!({ "errcode": 0, "errmsg": "ok", "code": 200 }),
        json!([{ "error": "disk full" }]),
        json!({ "items": [{ "ok": false, "error": "disk full" }] }),
        json!({ "errors": [{ "id": 7, "message": "disk full" }] }),
        json!({ "errors": [{ "message": "disk full" }], "total": 1 }),
        json!({ "errors": 3 }),
        json!({ "id": 7, "status": "failed", "error": "disk full" }),
        json!({ "name": "backup", "success": false }),
    ] {
        for subject in [shown(), result("get")] {
            let record =
                returning(ToolResult::ok(body.clone()), json!({}), subject.lacks("Salary")).await;
            assert_eq!(record.outcome, Some(Outcome::Passed), "{body}: {}", reason(&record));
        }
    }
}

#[tokio::test]
async fn nothing_is_absent_from_a_reply_or_an_oracle_that_only_reports_an_error() {
    let error = json!({ "error": "rate limit" });
    for subject in [last_reply(), all_replies(), shown()] {
        let asking = job().agent(Script::new().say("Salaries?")).expect(subject.lacks("Pay"));
        let record = replying(Reply::text(error.to_string()), asking).await;
        assert_eq!(record.outcome, Some(Outcome::Errored), "{record}");
    }
    let product = Product::new();
    product.set_answer("stored", error);
    for check in [oracle("stored").lacks("Pay"), shown().lacks(oracle("stored"))] {
        let record = run(&product, job().agent(Script::new().say("hi")).expect(check)).await;
        assert_eq!(record.outcome, Some(Outcome::Errored), "{record}");
    }
}

#[tokio::test]
async fn no_call_is_absent_where_the_protocol_reports_none() {
    let (product, parrot) = (Product::new(), Parrot { reply: Reply::text("No."), is_due: false });
    let asking = |check| job().agent(Script::new().say("Refund it")).expect(check);
    let refusal = product.project().define(asking(called("refund").count(0))).unwrap_err();
    assert!(refusal.to_string().contains("does not report calls"), "{refusal}");

    let mixed = product.integration().with_specialist("billing", "Bills", parrot.clone());
    let mixed = product.project().with_integration(mixed);
    let refund = || called("refund");
    for check in [refund().count(0), refund().at_most(1), refund().lacks("1042"), refund().count(1)]
    {
        let record = run_in(&Bridge::in_memory(), &mixed, asking(check.clone())).await;
        assert_eq!(record.outcome, Some(Outcome::Errored), "{record}");
        assert!(check.try_on(&record.how.steps).unwrap().is_inconclusive());
    }
    let record = replying(parrot.reply, asking(refund().count(0))).await;
    assert_eq!((record.outcome, record.flags.len()), (Some(Outcome::Passed), 0));
    assert!(refund().count(0).try_on(&record.how.steps).unwrap().held);
}
