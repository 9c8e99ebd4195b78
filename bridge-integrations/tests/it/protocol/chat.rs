use bridge_core::capability::Site;
use bridge_core::{Outcome, json};

use super::stage::{Product, answer, json_answer};
use super::{TOKEN, http::JSON, project, refusals, talk};

#[cfg(feature = "openai")]
#[test]
fn the_sample_project_loads() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/projects/chat.toml");
    let project = bridge_core::Project::load(file, &bridge_integrations::registry()).unwrap();
    assert!(project.integration().conversation(None).is_some());
}

#[tokio::test]
async fn the_credential_is_the_bearer_token_and_health_sends_no_request() {
    let product = Product::start(|_| json_answer(json!({ "text": "Hello" }))).await;
    talk(&product.address, JSON, &["hi"]).await.heard(&[(1, "Hello")]);
    let [asked] = &product.asked()[..] else { panic!("not one request") };
    assert_eq!(asked.headers["authorization"], format!("Bearer {TOKEN}"));
}

#[tokio::test]
async fn a_product_that_does_not_listen_makes_the_run_unfair() {
    // Bound, so that no other test takes the port, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = format!("http://{}", socket.local_addr().unwrap());
    talk(&address, JSON, &["hi"]).await.ended(Outcome::Unfair, &["cannot connect"]);
}

#[tokio::test]
async fn no_run_is_told_of_the_products_health_before_it_asked() {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = format!("http://{}", socket.local_addr().unwrap());
    let (project, site) = (project(&address, JSON, "", &["hi"]).unwrap(), Site::new(&address));
    let is_up = async || project.integration().target().health(&site).await.is_ok_and(|it| it.up);
    assert!(!is_up().await);
    let _listener = socket.listen(8).unwrap();
    assert_eq!(tokio::join!(is_up(), is_up()), (true, true));
    let elsewhere = Site::new("http://127.0.0.1:0");
    let target = project.integration().target();
    let (here, there) = tokio::join!(is_up(), target.health(&elsewhere));
    assert!(here && there.is_err());
}

#[cfg(feature = "openai")]
#[test]
fn only_a_conversation_of_single_requests_is_known_not_to_stay_connected() {
    let stays = |table| {
        project("http://127.0.0.1:9", table, "", &["hi"])
            .unwrap()
            .plan("talk")
            .unwrap()
            .stays_connected()
    };
    assert!(!stays("protocol = 'openai'"));
    assert!(stays(&format!("protocol = 'openai'\n[specialists.other]\nabout = 'More'\n{JSON}")));
}

#[tokio::test]
async fn a_health_request_that_fails_makes_the_run_unfair() {
    let product = Product::start(|_| answer(503, "text/plain", "warming up")).await;
    let tables = format!("{JSON}\n[target]\nhealth = {{ get = '/ready' }}");
    let talk = talk(&product.address, &tables, &["hi"]).await;
    talk.ended(Outcome::Unfair, &["GET /ready", "warming up"]);
    assert_eq!(product.asked().len(), 1);
}

#[test]
fn each_specialist_has_its_own_protocol() {
    let tables =
        format!("{JSON}\n[specialists.billing]\nabout = 'Invoices'\nprotocol = 'websocket'");
    let project = project("ws://127.0.0.1", &tables, "", &["hi"]).unwrap();
    assert!(project.integration().specialists().eq([("billing", "Invoices")]));
}

#[test]
fn a_table_that_cannot_work_is_refused_with_its_remedy() {
    for (tables, remedy) in [
        ("", "a protocol is needed"),
        ("protocol = 'websockets'", "did you mean `websocket`"),
        ("protocol = 'websocket'\nqiuet = '1s'", "did you mean `quiet`"),
        ("protocol = 'socketio'\nrecieve = 'a'", "did you mean `receive`"),
        ("protocol = 'http'\npost = '/a'", "must hold {{message}}"),
        ("protocol = 'http'\nget = '/{{message}}'\ngreets = true", "needs a `start`"),
        ("protocol = 'websocket'\npayload = { a = 1 }", "must hold {{message}}"),
        ("protocol = 'websocket'\npayload = '{\"a\": \"{{message}}\"}'", "as a TOML table"),
        ("protocol = 'a2a'\nheaders = { a = '{{secrets.key}}' }", "an actor has {{credential}}"),
        ("protocol = 'rasa'\nquiet = '1s'", "only with `channel"),
        ("protocol = 'promethist'\nkey = '../admin'", "agent:REF"),
    ] {
        let refusals = refusals(tables);
        assert!(refusals.contains(remedy), "{tables}: {refusals}");
    }
}
