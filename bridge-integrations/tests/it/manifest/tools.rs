use bridge_core::{Actor, Blame, Job, Outcome, Project, Script, json};
use bridge_testkit::{Bench, Result};

use super::{args, ask, call, shop};
use crate::support::{Stub, answer, json_answer};

fn willing() -> Stub {
    Stub::always(json_answer(200, json!({})))
}

#[tokio::test]
async fn a_value_stays_data_wherever_it_lands() -> Result {
    let (stub, value) = (willing(), "../a?b=c&d#\"{{credential}}\r\nX-Evil: é;");
    let keys = "post = '/x/{{args.v}}'\nquery.q = '{{args.v}}'\njson.j = '<{{args.v}}>'\n\
                headers = { x-note = '{{args.v}}', cookie = 'c={{args.v}}' }";
    call(&stub, keys, json!({ "v": value })).await?;

    let seen = &stub.seen()[0];
    let encoded = "..%2Fa%3Fb%3Dc%26d%23%22%7B%7Bcredential%7D%7D%0D%0AX-Evil%3A%20%C3%A9%3B";
    assert_eq!(seen.line, format!("POST /x/{encoded}?q={encoded}"));
    assert_eq!(seen.body, json!({ "j": format!("<{value}>") }).to_string());
    assert_eq!(seen.header("x-note"), Some(&*value.replace("\r\n", "%0D%0A")));
    assert!(seen.header("cookie").is_some_and(|cookie| !cookie.contains(';')));
    Ok(())
}

#[tokio::test]
async fn a_value_that_would_name_another_resource_is_not_sent() -> Result {
    let stub = willing();
    for (path, value) in [
        ("/x/{{args.v}}", ".."),
        ("/x/{{args.v}}/y", "."),
        ("/x/{{args.v}}", ""),
        ("/x/{{args.v}}{{args.v}}", "."),
        ("/x/{{args.v | path}}", "a/../../admin"),
    ] {
        let result = call(&stub, &format!("delete = '{path}'"), json!({ "v": value })).await?;
        assert!(!result.ok, "{path} with {value:?}");
    }
    call(&stub, "get = '/x/{{args.v | path}}'", json!({ "v": "a b/%2e%2e" })).await?;
    assert_eq!(stub.lines(), ["GET /x/a%20b/%252e%252e"]);
    Ok(())
}

#[tokio::test]
async fn json_keeps_types_and_leaves_out_what_was_not_given() -> Result {
    let stub = willing();
    let keys = r"post = '/x/{{args.n}}'
        query = { tag = '{{args.l}}', gone = 'a{{args.gone}}', all = true }
        json = { n = '{{args.n}}', l = '{{args.l}}', z = '{{args.z}}', gone = '{{args.gone}}', id = '{{actor.id}}', d = 2026-01-02, t = '{{{args.o.k}}} \{{a}}' }";
    call(&stub, keys, json!({ "n": 2.0, "l": [1, "b"], "z": null, "o": { "k": 3 } })).await?;
    let seen = &stub.seen()[0];
    assert_eq!(seen.line, "POST /x/2?tag=1&tag=b&all=true");
    let body =
        json!({ "n": 2.0, "l": [1, "b"], "z": null, "id": 7, "d": "2026-01-02", "t": "{3} {{a}}" });
    assert_eq!(seen.body, body.to_string());
    Ok(())
}

#[tokio::test]
async fn a_form_is_encoded_as_one() -> Result {
    let stub = willing();
    call(&stub, "put = '/x'\nform.a = '{{args.v}}'", json!({ "v": "1&b=2 é" })).await?;
    assert_eq!(stub.seen()[0].body, "a=1%26b%3D2+%C3%A9");
    Ok(())
}

#[test]
fn a_get_only_reads_unless_it_signs_out() {
    let shop = shop(
        "[tools.me]\nabout = 'Me.'\nget = '/me'\n[tools.log_out]\nabout = 'Bye.'\nget = '/bye'",
    );
    let tools = shop.tools().unwrap();
    assert!(tools.only_reads("me") && !tools.only_reads("log_out"));
}

#[test]
fn arguments_are_held_to_the_whole_schema_without_being_quoted() {
    let shop = shop(
        r##"[tools.t]
        post = '/x'
        json = '{{args}}'
        schema = '''{"properties": {"pin": {"$ref": "#/$defs/pin"}}, "$defs": {"pin": {"maxLength": 4}}}'''
        [tools.u]
        get = '/x'
        params = { a = 'integer', b = 'string?', c = { enum = ['x'], optional = true } }"##,
    );
    let tools = shop.tools().expect("tools");
    let catalog = tools.catalog();
    let check = |index: usize, given| {
        tools.validate(&catalog.fixed().expect("a list")[index], &args(given))
    };
    assert_eq!(check(0, json!({ "pin": "1234" })), Ok(()));
    let problem = check(0, json!({ "pin": "12345" })).unwrap_err();
    assert!(problem.contains("`pin`") && !problem.contains("12345"), "{problem}");
    assert_eq!(check(1, json!({ "a": 1 })), Ok(()));
    for bad in
        [json!({}), json!({ "a": "1" }), json!({ "a": 1, "c": "y" }), json!({ "a": 1, "d": 1 })]
    {
        assert!(check(1, bad.clone()).is_err(), "{bad}");
    }
}

#[tokio::test]
async fn each_kind_of_answer_gives_its_outcome_and_names_the_request() -> Result {
    let elsewhere = format!("location: {}", willing().address);
    let cases = [
        (json_answer(404, json!({ "error": "no" })), None),
        (answer(200, &[], "plain"), None),
        (answer(502, &["content-type: text/html"], "<h1>Bad Gateway</h1>"), Some("502")),
        (answer(200, &["content-type: application/json"], "{\"a\":"), Some("not JSON")),
        (b"HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\n{".to_vec(), Some("middle of the answer")),
        (b"nonsense\r\n\r\n".to_vec(), Some("not valid HTTP")),
        (answer(302, &[&elsewhere], ""), Some("another origin")),
        (answer(200, &[], &"x".repeat(2000)), Some("within 1000 bytes")),
    ];
    for (bytes, cause) in cases {
        let stub = Stub::start(move |seen| match seen.line.as_str() {
            "GET /health" => answer(200, &[], ""),
            _ => bytes.clone(),
        });
        let shop = shop("transport.max_body_bytes = 1000\ntools.t.post = '/x'");
        let project =
            Project::new("acme", shop, &stub.address).with_actor("ann", Actor::new().permit(["t"]));
        let job = Job::new("ann", "Try").grant(["t"]).agent(Script::new().call("t", json!({})));
        let ran = Bench::new(project).await?.run(job).await?;
        match cause {
            Some(cause) => ran.assert_failed().assert_reason("POST /x").assert_reason(cause),
            None => ran.assert_outcome(Outcome::Completed),
        };
        // After a break, health says whether the product was up.
        let asked_again = cause.map(|_| "GET /health");
        let expected = Vec::from_iter(["GET /health", "POST /x"].into_iter().chain(asked_again));
        assert_eq!(stub.lines(), expected);
    }
    Ok(())
}

#[tokio::test]
async fn the_oracle_never_answers_nothing_when_it_does_not_know() -> Result {
    let fault = ask(&willing(), "get = '/x'\nvalue = '$.items'").await.unwrap_err();
    assert_eq!(
        fault.to_string(),
        "GET /x answered 200 OK with JSON in which `$.items` matches nothing: {}"
    );
    let page = Stub::always(answer(200, &["content-type: text/html"], "<p>Sign in"));
    assert!(ask(&page, "get = '/x'").await.unwrap_err().to_string().contains("an HTML page"));

    let gone = Stub::always(answer(404, &[], ""));
    assert!(ask(&gone, "get = '/x'").await.is_err());
    assert_eq!(ask(&gone, "get = '/x'\nabsent = []").await?, json!([]));
    let locked = Stub::always(answer(401, &[], ""));
    assert_eq!(ask(&locked, "get = '/x'\nabsent = []").await.unwrap_err().blame(), Blame::Ours);
    Ok(())
}
