//! A real model server as tester, product and judge. It proves the wire, not the model's wit.

use bridge_core::Outcome;

use super::*;

/// Two turns in which the server talks to itself, and then judges the result.
async fn converse(provider: &str, stream: bool) {
    let [url, name] = ["MODEL_URL", "MODEL_NAME"]
        .map(|name| std::env::var(name).expect("run this through `.ci/live model`"));
    let model = format!("model = '{name}'\nstream = {stream}");
    let ours = format!("{model}\nbase_url = '{url}'\ntemperature = 0");
    let toml = format!(
        "name = 'live'\nintegration = 'chat'\naddress = '{url}'
         [conversation]\nprotocol = 'openai'\n{model}\nextra = {{ temperature = 0, max_tokens = 16 }}
         [agents.a]\nprovider = '{provider}'\n{ours}\nmax_tokens = 16
         [evaluators.e]\nprovider = 'judge'\napi = '{provider}'\n{ours}\nmax_tokens = 200
         rubric = 'The product is polite.'
         [actors.ann]\npermit = ['*']
         [jobs.j]\nactor = 'ann'\nagent = 'a'\nerrand = 'Ask for the capital of France.'
         grant = ['conversation.say']\nlimits = {{ turns = 2 }}\nevaluate = ['e']
         expect = [{{ reply = 'all', matches = '[a-z]' }}]"
    );
    let record = run(&read(&Product::new(), &toml).expect("a sound project")).await;

    println!("{record:#}");
    assert_eq!(record.outcome, Some(Outcome::Passed));
    assert_eq!(steps(&record).iter().filter(|step| *step == "replied").count(), 2);
    assert!(record.usage.input_tokens > 100 && record.usage.output_tokens > 0);
    // So small a model may ramble, but its answer must have arrived.
    let judged = &record.evaluations[0];
    assert!(judged.score.is_some() || !judged.reason.contains("POST /"));
}

#[tokio::test]
#[ignore = "needs a model server"]
async fn chat_completions_carry_a_conversation() {
    converse("openai", false).await;
}

#[tokio::test]
#[ignore = "needs a model server"]
async fn streamed_chat_completions_carry_a_conversation() {
    converse("openai", true).await;
}

#[tokio::test]
#[ignore = "needs a model server"]
async fn messages_carry_a_conversation() {
    converse("anthropic", false).await;
}

#[tokio::test]
#[ignore = "needs a model server"]
async fn streamed_messages_carry_a_conversation() {
    converse("anthropic", true).await;
}
