//! A real model server as tester, product and judge. It proves the wire, not the model's wit.
//! It closes the connection after each stream without saying so, and a message that is sent on
//! that connection is never repeated. So these tests keep no connection.

use bridge_core::Outcome;
use bridge_core::capability::ToolResult;

use super::*;

/// Has the server talk to itself for two turns. `tester` and `job` are further keys.
async fn converse(api: &str, stream: bool, tester: &str, job: &str) -> Record {
    let [url, name] = ["MODEL_URL", "MODEL_NAME"]
        .map(|name| std::env::var(name).expect("run this through `.ci/live model`"));
    let model =
        format!("model = '{name}'\nstream = {stream}\nheaders = {{ Connection = 'close' }}");
    let ours = format!("{model}\nbase_url = '{url}'\ntemperature = 0\nretries = 1");
    let toml = format!(
        "name = 'live'\nintegration = 'chat'\naddress = '{url}'
         [conversation]\nprotocol = 'openai'\n{model}\nextra = {{ temperature = 0, max_tokens = 16 }}
         [agents.a]\nprovider = '{api}'\n{ours}\n{tester}
         [evaluators.e]\nprovider = 'judge'\napi = '{api}'\n{ours}\nmax_tokens = 200
         rubric = 'The product is polite.'
         [actors.ann]\npermit = ['*']
         [jobs.j]\nactor = 'ann'\nagent = 'a'\nerrand = 'Ask for the capital of France.'
         grant = ['conversation.say']\nlimits = {{ turns = 2, silence = '300s' }}\n{job}"
    );
    let record = run(&read(&Product::new(), &toml).expect("a sound project")).await;
    println!("{record:#}");
    assert!(record.usage.input_tokens > 0 && record.usage.output_tokens > 0);
    record
}

#[tokio::test]
#[ignore = "needs a model server"]
async fn the_server_holds_a_conversation_with_itself_and_judges_it() {
    let tester = "max_tokens = 16\nextra = { tool_choice = 'none' }";
    let job = "expect = [{ reply = 'all', matches = '[a-z]' }]\nevaluate = ['e']";
    for stream in [false, true] {
        let record = converse("openai", stream, tester, job).await;
        assert_eq!(record.outcome, Some(Outcome::Passed));
        assert_eq!(steps(&record).iter().filter(|step| *step == "replied").count(), 2);
        // So small a model may ramble or score out of range, but its answer must have arrived.
        assert!(!record.evaluations[0].reason.contains("POST /"));
    }
}

#[tokio::test]
#[ignore = "needs a model server"]
async fn a_tool_call_arrives_through_either_api_streamed_or_not() {
    for (api, must_call) in [("openai", "'required'"), ("anthropic", "{ type = 'any' }")] {
        for stream in [false, true] {
            let tester = format!("max_tokens = 200\nextra = {{ tool_choice = {must_call} }}");
            let record = converse(api, stream, &tester, "").await;
            let first = &record.how.steps[0].deed;
            assert!(matches!(first, Deed::Finished { .. } | Deed::Finding { .. }), "{first}");
        }
    }
}

/// The server's grammar makes so small a model call a function, and the model chooses which.
#[tokio::test]
#[ignore = "needs a model server"]
async fn a_tool_call_reaches_the_product_and_its_result_goes_back_to_the_model() {
    const DIGITS: usize = 200;
    let [url, name] = ["MODEL_URL", "MODEL_NAME"]
        .map(|name| std::env::var(name).expect("run this through `.ci/live model`"));
    for (api, must_call, stream) in [
        ("openai", "'required'", false),
        ("anthropic", "{ type = 'any' }", false),
        ("openai-responses", "'required'", false),
        ("openai-responses", "'required'", true),
    ] {
        let tables = format!(
            "[agents.a]\nprovider = '{api}'\nbase_url = '{url}'\nmodel = '{name}'\nstream = {stream}
             headers = {{ Connection = 'close' }}
             temperature = 0\nretries = 1\nmax_tokens = 100\nextra = {{ tool_choice = {must_call} }}
             [jobs.j]\nactor = 'clerk'\nagent = 'a'\nerrand = 'Search for Globex.'\ngrant = ['search']
             limits = {{ turns = 2, silence = '300s' }}"
        );
        let tokens_read = async |digits| {
            let product = Product::new();
            product.set_result("search", ToolResult::ok("7".repeat(digits)));
            let record = run(&project(&product, &tables).unwrap()).await;
            assert!(steps(&record)[0].starts_with("called search(q="), "{record:#}");
            assert_eq!(steps(&record)[1], "returned", "{record:#}");
            assert_ne!(record.outcome, Some(Outcome::Errored), "{record:#}");
            record.usage.input_tokens
        };
        // Each digit is a token, so the server's own count shows that the model read the result.
        let (short, long) = (tokens_read(1).await, tokens_read(DIGITS).await);
        assert!(long > short + DIGITS as u64 / 2, "{api}: {short} and {long}");
    }
}

#[cfg(feature = "assistants")]
#[tokio::test]
#[ignore = "needs a model server"]
async fn the_server_is_a_product_on_the_responses_api() {
    let url = std::env::var("MODEL_URL").expect("run this through `.ci/live model`");
    let toml = format!(
        "name = 'live'\nintegration = 'chat'\naddress = '{url}'
         [conversation]\nprotocol = 'responses'\nheaders = {{ Connection = 'close' }}
         extra = {{ temperature = 0, max_output_tokens = 12 }}
         [actors.ann]\npermit = ['*']
         [jobs.j]\nactor = 'ann'\nerrand = 'Chat.'\ngrant = ['conversation.say']
         script = [{{ say = 'My name is Ann.' }}, {{ say = 'What is my name?' }}]
         expect = [{{ reply = 'last', contains = 'Ann' }}]"
    );
    let record = run(&read(&Product::new(), &toml).unwrap()).await;
    assert_eq!(record.outcome, Some(Outcome::Passed), "{record:#}");
}
