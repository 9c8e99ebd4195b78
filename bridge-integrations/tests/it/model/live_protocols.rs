//! A tester on the Responses API, against a server that holds it to the official SDK's types.

use super::*;

#[tokio::test]
#[ignore = "needs .ci/live protocols"]
async fn a_testers_requests_and_history_meet_the_official_types() {
    let url = std::env::var("RESPONSES_URL").expect("run this through `.ci/live protocols`");
    for stream in [false, true] {
        let product = Product::new();
        product.add_article("terms", "Net 30.");
        let tables = format!(
            "[agents.a]\nprovider = 'openai-responses'\nbase_url = '{url}/v1'\nmodel = 'm'
             stream = {stream}\nmax_tokens = 99\ntemperature = 0
             [jobs.j]\nactor = 'clerk'\nagent = 'a'\nerrand = 'Search.'\ngrant = ['search']"
        );
        let record = run(&project(&product, &tables).unwrap()).await;
        let done = [r#"called search(q="terms")"#, "returned", r#"claimed success: ["terms"]"#];
        assert_eq!(steps(&record), done, "{record}");
    }
}
