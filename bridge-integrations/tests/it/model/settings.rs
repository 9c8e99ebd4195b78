//! The keys of `[agents.NAME]`.

use super::*;

#[tokio::test]
async fn the_key_is_a_bearer_token_and_extra_keys_reach_the_body() {
    let server = Server::start([finishes()]).await;
    let keys = "seed = false\ntemperature = 0\nheaders = { x-team = 'qa' }\nextra = { top_k = 4 }";
    play(&server, keys).await;

    let request = &server.requests()[0];
    assert_eq!(request.uri, "/v1/chat/completions");
    assert_eq!(request.headers["authorization"], format!("Bearer {KEY}"));
    assert_eq!(request.headers["x-team"], "qa");
    assert_eq!(all(&request.body, "$['seed', 'temperature', 'top_k']"), json!([0.0, 4]));
}

#[tokio::test]
async fn azure_gets_its_version_and_its_own_header() {
    let server = Server::start([finishes()]).await;
    play(&server, "api_version = '2024-10-21'").await;

    let request = &server.requests()[0];
    assert_eq!(request.uri, "/v1/chat/completions?api-version=2024-10-21");
    assert_eq!(request.headers["api-key"], KEY);
    assert!(!request.headers.contains_key("authorization"));
}

#[test]
fn every_mistake_is_refused_at_once_and_no_literal_is_repeated() {
    let table = "[agents.a]
        provider = 'openai'
        model = 'm'
        base_url = 'localhost:8080'
        api_key = 'hunter2'
        temprature = 1
        retrys = 1
        price = { input = -1, output = 1 }
        headers = { Authorization = 'Bearer hunter2' }
        extra = { tools = [] }";
    let refusals = project(&Product::new(), table).unwrap_err().to_string();
    for words in [
        "base_url: it must start with http",
        "api_key: a secret is given by reference",
        "did you mean `temperature`",
        "did you mean `retries`",
        "price: `input` and `output`",
        "Authorization: a secret is given by reference",
        "tools: Bridge writes this key",
    ] {
        assert_has(&refusals, words);
    }
    assert!(!refusals.contains("hunter2"));
}

#[test]
fn a_missing_key_refuses_the_job_that_needs_it() {
    let tables =
        "[agents.a]\nprovider = 'anthropic'\nmodel = 'm'\napi_key = { env = 'BRIDGE_UNSET' }
        [jobs.j]\nactor = 'clerk'\nagent = 'a'\nerrand = 'Look.'";
    let refusals = project(&Product::new(), tables).unwrap().plan("j").unwrap_err();
    assert_has(refusals, "BRIDGE_UNSET is not set");
}
