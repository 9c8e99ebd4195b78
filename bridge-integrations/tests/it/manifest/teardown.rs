//! A test that panics while its own runtime serves the product.

use std::sync::Arc;

use bridge_core::{Actor, Bridge, Job, Project, Script, json};
use bridge_testkit::Bench;
use tokio::io::{AsyncBufReadExt as _, AsyncWriteExt as _, BufReader};
use tokio::net::TcpListener;
use tokio::sync::watch;

const MANIFEST: &str = "name = 'shop'
    version = '1.0.0'
    target.health.get = '/health'
    credentials.issue = { put = '/t/{{lease.key}}', secret = '$.token' }
    credentials.revoke.delete = '/t/{{lease.key}}'
    tools.wait.get = '/wait'";

/// The request lines that the product has read.
type Seen = Arc<watch::Sender<Vec<String>>>;

async fn serve(seen: Seen) -> Project {
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a port");
    let address = format!("http://{}", listener.local_addr().expect("its address"));
    tokio::spawn(async move {
        let mut waiting = Vec::new();
        while let Ok((mut stream, _)) = listener.accept().await {
            let (mut lines, mut head) = (BufReader::new(&mut stream).lines(), Vec::new());
            while let Some(line) =
                lines.next_line().await.ok().flatten().filter(|it| !it.is_empty())
            {
                head.push(line);
            }
            let line = head.into_iter().next().unwrap_or_default();
            if line.contains("/wait") {
                waiting.push(stream);
            } else {
                let answer =
                    "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{\"token\":\"t0k3n-1234\"}";
                _ = stream.write_all(answer.as_bytes()).await;
            }
            seen.send_modify(|seen| seen.push(line));
        }
    });
    let shop = bridge_integrations::manifest::parse(MANIFEST).expect("a manifest");
    Project::new("acme", shop, &address).with_actor("ann", Actor::new().permit(["wait"]))
}

async fn panic_during_a_run(bench: &Bench, seen: &Seen) {
    let job = Job::new("ann", "Wait").grant(["wait"]).agent(Script::new().call("wait", json!({})));
    let mut seen = seen.subscribe();
    tokio::select! {
        _ = bench.run(job) => {}
        _ = seen.wait_for(|seen| seen.iter().any(|line| line.contains("/wait"))) => panic!("failed"),
    }
}

/// Runs a test that panics, and gives its bridge and whether the product saw a revoke.
fn panicking(test: impl AsyncFnOnce(Bench, &Seen)) -> (Bridge, bool) {
    let (seen, mut bridge) = (Seen::default(), None);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("one");
    let ended = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        runtime.block_on(async {
            let bench = Bench::new(serve(Arc::clone(&seen)).await).await.expect("a bench");
            bridge = Some(bench.bridge().clone());
            test(bench, &seen).await;
        });
    }));
    assert!(ended.is_err(), "the panic was lost");
    let revoked = seen.borrow().iter().any(|line| line.starts_with("DELETE"));
    (bridge.expect("a bridge"), revoked)
}

#[test]
fn a_scope_gives_back_before_the_panic_goes_on() {
    let (bridge, revoked) = panicking(async |bench, seen| {
        bench.scope(async |bench| panic_during_a_run(bench, seen).await).await;
    });
    assert!(revoked && bridge.is_idle());
}

#[test]
fn without_a_scope_the_drop_does_not_wait_for_a_product_that_it_has_stopped() {
    let (bridge, revoked) = panicking(async |bench, seen| panic_during_a_run(&bench, seen).await);
    let store = Arc::clone(bridge.store());
    drop(bridge);
    let markers =
        futures::FutureExt::now_or_never(store.markers()).expect("no wait").expect("the ledger");
    assert!(!revoked);
    assert_eq!(markers[0].problem, None, "the drop waited until the revoke gave up");
}
