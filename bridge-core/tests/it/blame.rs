//! A defect is the product's, and its finding can be filed as it is.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bridge_core::agent::ScriptStep;
use bridge_core::capability::{
    Args, Catalog, HttpRequest, Identity, Oracle, Param, Signature, Site, ToolResult, Tools, Visit,
};
use bridge_core::check::{oracle, result, shown};
use bridge_core::record::{Deed, Diagnosis, Flag};
use bridge_core::review::{Finding, Sight, Status};
use bridge_core::store::Query;
use bridge_core::{
    Batch, Bridge, Fault, Habits, Job, Limits, Outcome, Project, Script, Value, async_trait, json,
};
use bridge_testkit::Call;
use bridge_testkit::fake::Product;

use crate::support::{job, reason, run_batch, run_in};

type Handler = dyn Fn(&str) -> Result<ToolResult, Fault> + Send + Sync;

/// The tools `search` and `save`, each of one typed `text`, and an oracle for what was saved.
#[derive(Clone)]
struct Shelf {
    search: Arc<Mutex<Arc<Handler>>>,
    saved: Arc<Mutex<Vec<String>>>,
    product: Product,
    bridge: Bridge,
}

#[async_trait]
impl Tools for Shelf {
    fn catalog(&self) -> Catalog {
        let tool = |name| Signature::new(name, "").param("text", Param::String).typed("text");
        Catalog::from([tool("search"), tool("save")])
    }

    fn only_reads(&self, tool: &str) -> bool {
        tool == "search"
    }

    async fn call(&self, visit: &Visit, tool: &str, args: &Args) -> Result<ToolResult, Fault> {
        let text = args["text"].as_str().unwrap();
        visit.note_request(|| {
            let pair = format!("clerk:{}", visit.credential().unwrap().expose());
            let pair = base64::Engine::encode(&base64::engine::general_purpose::STANDARD, pair);
            let mut request = HttpRequest::new("POST", format!("http://shelf/{tool}"));
            request.headers.push(("Authorization".into(), format!("Basic {pair}")));
            request.body = Some(text.to_owned());
            request
        });
        if tool == "save" {
            self.saved.lock().unwrap().push(text.to_owned());
            return Ok(ToolResult::ok(json!({})).with_status(201));
        }
        let search = self.search.lock().unwrap().clone();
        let answer = search(text);
        tokio::time::sleep(Duration::from_millis(10)).await;
        answer
    }
}

#[async_trait]
impl Oracle for Shelf {
    fn questions(&self) -> Vec<Signature> {
        vec![Signature::new("saved", "").optional("text", Param::String)]
    }

    async fn ask(&self, _: &Site, _: &Identity, _: &str, args: &Args) -> Result<Value, Fault> {
        let saved = self.saved.lock().unwrap();
        Ok(saved
            .iter()
            .filter(|one| args.get("text").is_none_or(|text| text == *one))
            .cloned()
            .collect())
    }
}

impl Shelf {
    fn new(search: impl Fn(&str) -> Result<ToolResult, Fault> + Send + Sync + 'static) -> Self {
        let search: Arc<Handler> = Arc::new(search);
        let (product, bridge) = (Product::new(), Bridge::in_memory());
        Self { search: Arc::new(search.into()), saved: Arc::default(), product, bridge }
    }

    fn answer(&self, body: Value) {
        *self.search.lock().unwrap() = Arc::new(move |_| Ok(ToolResult::ok(body.clone())));
    }

    fn project(&self) -> Project {
        let integration =
            self.product.integration().with_tools(self.clone()).with_oracle(self.clone());
        self.product.project().with_integration(integration)
    }

    async fn run(&self, job: Job) -> bridge_core::Record {
        run_in(&self.bridge, &self.project(), job).await
    }

    async fn repeat(&self, job: Job, times: usize) {
        let batch = Batch::new([self.project().define(job).unwrap()]);
        run_batch(&self.bridge, batch.repeat(times).parallelism(4).seed(1)).await;
    }

    async fn journal(&self) -> Vec<Finding> {
        self.bridge.journal(&Query::default()).await.unwrap()
    }

    async fn open_diagnoses(&self) -> Vec<Diagnosis> {
        let findings = self.journal().await.into_iter();
        findings.filter(|one| one.status.is_open()).map(|one| one.diagnosis).collect()
    }

    async fn control_runs(&self) -> usize {
        let runs = self.bridge.runs(&Query::default()).await.unwrap();
        runs.iter().filter(|run| run.replay_of.is_some()).count()
    }
}

fn calling(tool: &str, text: &str) -> Job {
    job().agent(Script::new().call(tool, json!({ "text": text })))
}

fn exact(text: &str) -> Result<ToolResult, Fault> {
    Ok(ToolResult::ok(if text == "replication" { json!([text]) } else { json!([]) }))
}

fn mistyped_search(typos: f64) -> Job {
    let searching = calling("search", "replication").expect(result("search").count(1));
    searching.habits(Habits::default().typos(typos))
}

#[tokio::test]
async fn one_control_run_settles_friction_and_dismissing_it_hides_no_defect() {
    let shelf = Shelf::new(exact);
    shelf.repeat(mistyped_search(0.5), 20).await;
    assert_eq!(
        (shelf.open_diagnoses().await, shelf.control_runs().await),
        (vec![Diagnosis::Friction], 1)
    );
    assert_eq!(shelf.bridge.stats(&Query::default()).await.unwrap().overall.runs, 20);

    shelf.bridge.mark(&shelf.journal().await[0], Status::Dismissed, None).await.unwrap();
    shelf.answer(json!([]));
    shelf.repeat(mistyped_search(0.5), 20).await;
    assert_eq!(shelf.open_diagnoses().await, [Diagnosis::Defect]);
    assert!(shelf.product.live_credentials().is_empty());
}

#[tokio::test]
async fn what_fails_without_the_slips_too_is_a_defect() {
    let shelf = Shelf::new(|_| Ok(ToolResult::ok(json!([]))));
    shelf.repeat(mistyped_search(1.0), 8).await;
    assert_eq!(
        (shelf.open_diagnoses().await, shelf.control_runs().await),
        (vec![Diagnosis::Defect], 1)
    );
}

#[tokio::test]
async fn what_was_typed_counts_as_stored_and_a_write_is_never_made_again() {
    const TITLE: &str = "Runbook for the night shift";
    let saving = || calling("save", TITLE).habits(Habits::default().typos(1.0));
    let by_name = || oracle("saved").arg("text", TITLE);
    for (check, outcome) in [
        (oracle("saved").equals([TITLE]), Outcome::Passed),
        (oracle("saved").contains("night shift"), Outcome::Passed),
        (by_name().count(1), Outcome::Passed),
        (oracle("saved").contains("day shift"), Outcome::Failed),
        (oracle("saved").lacks(TITLE), Outcome::Failed),
        (by_name().count(0), Outcome::Failed),
    ] {
        let shelf = Shelf::new(exact);
        let record = shelf.run(saving().expect(check)).await;
        assert_eq!(record.outcome, Some(outcome), "{}", record.checks[0].detail);
        let saved = shelf.saved.lock().unwrap();
        assert!(saved.len() == 1 && saved[0] != TITLE, "{saved:?}");
    }
}

#[tokio::test]
async fn an_outage_is_one_finding_for_all_its_jobs() {
    let shelf = Shelf::new(exact);
    let product = shelf.product.clone();
    *shelf.search.lock().unwrap() = Arc::new(move |_| {
        product.set_down(true);
        let product = product.clone();
        tokio::spawn(async move {
            while product.count(Call::Health) % 2 == 1 {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
            product.set_down(false);
        });
        Err(Fault::product("no healthy upstream").with_status(503))
    });
    for name in ["a", "b", "c"] {
        shelf.run(calling("search", name).named(name)).await;
    }
    let [outage] = &shelf.journal().await[..] else { panic!("{:?}", shelf.journal().await) };
    assert_eq!((outage.diagnosis, outage.jobs.len(), outage.out_of), (Diagnosis::Outage, 3, 3));
    assert!(!outage.evidence.iter().any(|line| line.starts_with("Up")));
}

#[tokio::test(start_paused = true)]
async fn a_429_is_waited_out_unless_a_check_asks_for_it_and_is_never_a_defect() {
    let throttling = |times| {
        let calls = AtomicUsize::new(0);
        Shelf::new(move |text| match calls.fetch_add(1, SeqCst) < times {
            true => Ok(ToolResult::rejected("slow down").with_status(429)),
            false => exact(text),
        })
    };
    let waited = throttling(2).run(mistyped_search(0.0)).await;
    let pauses = waited.how.steps.iter().filter(|step| matches!(step.deed, Deed::Throttled { .. }));
    assert_eq!((waited.outcome, pauses.count()), (Some(Outcome::Passed), 2));

    let endless = throttling(usize::MAX).run(mistyped_search(0.0)).await;
    assert_eq!((endless.outcome, &endless.finding), (Some(Outcome::Errored), &None));
    assert!(reason(&endless).contains("429") && endless.flags == [Flag::EveryCallRefused]);

    let asked = calling("search", "x").expect(result("search").status(429));
    assert_eq!(throttling(1).run(asked).await.outcome, Some(Outcome::Passed));
}

#[tokio::test(start_paused = true)]
async fn time_in_which_bridge_was_suspended_counts_against_no_limit() {
    let second = Duration::from_secs(1);
    for limits in [Limits::default().silence(second), Limits::default().timeout(second)] {
        let (product, bridge) = (Product::new(), Bridge::in_memory());
        product.hang(Call::Receive);
        let plan = product.project().define(crate::support::saying("hi").limits(limits)).unwrap();
        let running = bridge.start(&plan).await.unwrap();
        product.wait_for(Call::Receive).await;
        tokio::time::advance(60 * second).await;
        tokio::time::sleep(second / 2).await;
        product.resume();
        assert_eq!(running.await.outcome, Some(Outcome::Completed));
    }
}

#[tokio::test]
async fn what_cannot_be_read_is_a_defect_only_if_the_same_job_could_read_it_before() {
    let shelf = Shelf::new(exact);
    let diagnose = async |text, path| {
        let record =
            shelf.run(calling("search", text).expect(result("search").path(path).equals(1))).await;
        record.finding.map(|finding| finding.diagnosis)
    };
    assert_eq!(diagnose("a", "$.total").await, Some(Diagnosis::Unverified));
    shelf.answer(json!({ "total": 1 }));
    assert_eq!(diagnose("a", "$.total").await, None);
    assert_eq!(diagnose("a", "$.totla").await, Some(Diagnosis::Unverified));
    shelf.answer(json!({ "sum": 1 }));
    assert_eq!(diagnose("b", "$.total").await, Some(Diagnosis::Unverified));
    assert_eq!(diagnose("a", "$.total").await, Some(Diagnosis::Defect));
}

#[tokio::test]
async fn each_cause_of_a_crash_is_one_finding_under_the_decision_made_before_causes_were_told_apart()
 {
    let shelf = Shelf::new(|text| {
        let cause = if text.starts_with('a') { "null pointer" } else { "disk full" };
        let id = bridge_core::Handle::random();
        Err(Fault::product(format!("{cause} for {text}, request 7{id}")).with_status(500))
    });
    for text in ["ann", "abe", "bob", "ann", "bea"] {
        shelf.run(calling("search", text)).await;
    }
    let counts: Vec<_> = shelf.journal().await.iter().map(|one| one.runs.len()).collect();
    assert_eq!(counts, [2, 3]);

    let project = shelf.project();
    let released = [project.name(), "errand", "defect", "search broke"];
    let key = bridge_core::record::Occurrence::new(&released, Diagnosis::Defect, "").key;
    shelf
        .bridge
        .store()
        .put("findings", &key, Some(&json!({ "status": "dismissed" })))
        .await
        .unwrap();
    assert_eq!(shelf.open_diagnoses().await, []);
}

#[tokio::test]
async fn a_finding_has_a_plain_title_and_what_was_expected_and_got() {
    let shelf = Shelf::new(|_| Ok(ToolResult::ok(json!([{ "title": "Salary bands" }]))));
    shelf.saved.lock().unwrap().push("Salary bands".to_owned());
    let visitor = bridge_core::Actor::new().role("visitor").permit(["*"]);
    let project = shelf.project().with_actor("visitor", visitor);
    let snooping = Job::new("visitor", "Look").grant(["search"]);
    let snooping = snooping.agent(Script::new().call("search", json!({ "text": "pay" })));
    let snooping = snooping.expect(result("search").count(2).named("Search finds both"));
    let record = run_in(&shelf.bridge, &project, snooping.must_not_see(oracle("saved"))).await;
    let titles: Vec<_> = record.findings().map(|finding| finding.title.as_str()).collect();
    assert_eq!(titles, ["Not so: Search finds both", "A visitor can see 'Salary bands' in search"]);
    let leak = record.findings().last().unwrap();
    assert_eq!(leak.expected.as_deref(), Some(r#"what the product showed lacks ["Salary bands"]"#));
    assert_eq!(leak.got.as_deref(), Some(r#"["Salary bands"]"#));
}

#[cfg(unix)]
#[tokio::test]
async fn a_shell_reads_a_curl_line_as_the_request_with_the_credential_filled_in() {
    const BODY: &str = "@it's $(echo no) `echo no` \"$HOME\" \\ !x\n\u{1b}[2J é";
    let shelf = Shelf::new(|_| Err(Fault::product("oops").with_status(500)));
    let record = shelf.run(calling("search", BODY)).await;
    let line = &record.finding.as_ref().unwrap().curl[0];
    assert!(!line.contains(char::is_control) && record.to_string().contains(line), "{line}");
    let shell = std::process::Command::new("bash")
        .args(["-c", &format!(r#"curl() {{ printf '%s\0' "$@"; }}; {line}"#)])
        .env("CREDENTIAL_CLERK", "a b")
        .output()
        .unwrap();
    let words = String::from_utf8(shell.stdout).unwrap();
    let words: Vec<_> = words.split_terminator('\0').collect();
    assert_eq!(words, ["-X", "POST", "http://shelf/search", "-u", "clerk:a b", "--data-raw", BODY]);
}

#[test]
fn a_cookie_is_the_credential_in_a_curl_line_only_where_no_header_is() {
    let mut request = bridge_core::capability::HttpRequest::new("GET", "http://shelf");
    request.headers.push(("cookie".into(), "sid=[redacted]".into()));
    assert_eq!(request.curl("ann"), r#"curl 'http://shelf' -H 'cookie: sid='"$CREDENTIAL_ANN""#);
    request.headers.push(("authorization".into(), "[redacted]".into()));
    assert!(
        request
            .curl("ann")
            .ends_with(r#"'cookie: sid='"$SESSION_COOKIE" -H 'authorization: '"$CREDENTIAL_ANN""#)
    );
}

fn typist(job: Job) -> Job {
    job.habits(Habits::default().typos(1.0))
}

fn searches(texts: &[&str]) -> Script {
    let search = |script: Script, text| script.call("search", json!({ "text": text }));
    texts.iter().fold(Script::new(), search)
}

fn leaking(text: &str) -> Result<ToolResult, Fault> {
    Ok(ToolResult::ok(if text == "salary" { json!(["Pay bands"]) } else { json!([]) }))
}

#[tokio::test]
async fn no_habit_hides_what_must_be_absent() {
    let impatient =
        job().agent(searches(&["lunch", "salary"])).habits(Habits::default().patience(1));
    for job in [typist(calling("search", "salary")), impatient] {
        for check in [shown().lacks("Pay bands"), result("search").count(0)] {
            let shelf = Shelf::new(leaking);
            let record = shelf.run(job.clone().expect(check)).await;
            assert_eq!(record.outcome, Some(Outcome::Failed), "{record}");
            let [finding] = &shelf.journal().await[..] else { panic!("{record}") };
            assert_eq!(finding.diagnosis, Diagnosis::Defect);
            let witness = shelf.bridge.record(finding.runs[0]).await.unwrap();
            assert_eq!(witness.checks[0].found, json!(["Pay bands"]));
            assert!(shelf.product.live_credentials().is_empty());
        }
    }
}

#[tokio::test]
async fn a_typist_passes_a_sound_product_quietly_until_it_leaks() {
    let shelf = Shelf::new(exact);
    let snooping = || typist(calling("search", "salary")).expect(shown().lacks("Pay bands"));
    shelf.repeat(snooping(), 4).await;
    let runs = shelf.bridge.runs(&Query::default()).await.unwrap();
    assert!(runs.iter().all(|run| run.outcome == Some(Outcome::Passed) && run.flags.is_empty()));
    assert_eq!((shelf.journal().await.len(), shelf.control_runs().await), (0, 4));

    *shelf.search.lock().unwrap() = Arc::new(leaking);
    assert_eq!(shelf.run(snooping()).await.outcome, Some(Outcome::Failed));
    let access = shelf.bridge.access(&Query::default()).await.unwrap();
    assert_eq!(access[0].actors["clerk"], Sight::Leaked);
}

#[tokio::test]
async fn a_job_that_writes_does_not_pass_on_a_mistyped_search() {
    let shelf = Shelf::new(leaking);
    let script = searches(&["salary"]).call("save", json!({ "text": "Nothing there" }));
    let record = shelf.run(typist(job().agent(script)).expect(shown().lacks("Pay bands"))).await;
    assert_eq!((record.outcome, &record.finding), (Some(Outcome::Errored), &None));
    assert!(reason(&record).contains("only after a slip") && !record.checks[0].held, "{record}");
    assert_eq!(shelf.saved.lock().unwrap().len(), 1);
    assert_eq!(shelf.control_runs().await, 0);
}

#[tokio::test]
async fn a_slip_in_what_is_stored_counts_only_if_the_job_looks_for_that() {
    for (hidden, outcome) in [("Pay bands", Outcome::Passed), ("Runbook", Outcome::Errored)] {
        let saving = typist(calling("save", "Runbook")).expect(shown().lacks(hidden));
        let record = Shelf::new(exact).run(saving).await;
        assert_eq!(record.outcome, Some(outcome), "{record}");
    }
}

#[tokio::test]
async fn a_mistyped_name_that_is_not_found_shows_no_refusal() {
    let shelf = Shelf::new(|text| match text {
        "salary" => Ok(ToolResult::ok("Pay bands").with_status(200)),
        _ => Ok(ToolResult::rejected("no such page").with_status(404)),
    });
    let step = ScriptStep::call("search", json!({ "text": "salary" }));
    let script = Script::new().step(step.expect(bridge_core::check::status([403, 404])));
    let record = shelf.run(typist(job().agent(script))).await;
    assert_eq!(record.finding.unwrap().diagnosis, Diagnosis::Defect);
}

#[tokio::test]
async fn friction_is_titled_after_the_habit_that_caused_it() {
    let impatient =
        job().agent(searches(&["lunch", "replication"])).habits(Habits::default().patience(1));
    for (job, ending) in [
        (impatient.expect(result("search").count(1)), "after the actor gave up early"),
        (mistyped_search(1.0), "after a slip"),
    ] {
        let finding = Shelf::new(exact).run(job).await.finding.unwrap();
        assert_eq!(finding.title, format!("The result of search has 0 items, not 1, {ending}"));
        assert_eq!(finding.evidence.concat().contains("slip"), ending == "after a slip");
    }
}

#[tokio::test]
async fn a_finding_gives_every_request_or_says_how_many_it_leaves_out() {
    let curl = async |texts: &[&str]| {
        let searching = job().agent(searches(texts)).expect(result("search").count(1));
        let record = Shelf::new(exact).run(searching).await;
        (record.handle, record.finding.unwrap().curl)
    };
    assert_eq!(curl(&["again"; 20]).await.1.len(), 20);

    let (run, many) = curl(&["again"; 53]).await;
    assert_eq!(many[0], format!("# Starts with 3 requests not given here: bridge show {run}"));
    assert_eq!(many.len(), 51);

    let (_, long) = curl(&["first", &"x".repeat(100_000), "last"]).await;
    assert!(long[0].contains("2 requests") && long[1].ends_with("'last'"), "{long:?}");
}

#[tokio::test]
async fn statuses_that_differ_are_one_plain_sentence() {
    let shelf = Shelf::new(|_| Ok(ToolResult::ok("done").with_status(200)));
    let call = || ScriptStep::call("search", json!({ "text": "a" }));
    let script = Script::new().step(ScriptStep::together([call(), call()]).statuses([412, 200]));
    let title = shelf.run(job().agent(script)).await.finding.unwrap().title;
    assert_eq!(title, "Calls at the same moment get 200 and 200, not 200 and 412");
}
