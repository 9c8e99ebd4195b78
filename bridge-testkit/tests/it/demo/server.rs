use std::io::ErrorKind;
use std::net::SocketAddr;

use bridge_testkit::demo::Helpdesk;

use super::client::{Client, with_every_defect};

#[test]
fn a_port_is_refused_while_it_is_taken_and_free_once_the_helpdesk_is_dropped() {
    let first = with_every_defect();
    let address: SocketAddr = first.address().trim_start_matches("http://").parse().unwrap();
    let second = Helpdesk::builder().listen(address).admin_token("chosen");
    let _idle = Client::admin(&first).connect();

    let error = second.clone().start().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::AddrInUse);
    assert!(error.to_string().contains(&address.to_string()));

    drop(first);
    let second = second.start().unwrap();
    assert_eq!(Client::with_token(&second, "chosen").get("/admin/users").status, 200);
}

#[tokio::test]
async fn it_starts_and_stops_inside_a_runtime() {
    assert_eq!(Client::admin(&with_every_defect()).get("/health").status, 200);
}

#[test]
fn the_admin_token_is_random_and_stays_out_of_debug_output() {
    let (first, second) = (with_every_defect(), with_every_defect());

    assert_ne!(first.admin_token(), second.admin_token());
    assert!(!format!("{first:?}").contains(first.admin_token()));
    assert!(!format!("{:?}", Helpdesk::builder().admin_token("chosen")).contains("chosen"));
}

#[test]
fn an_admin_token_that_no_header_could_carry_is_refused() {
    for token in ["", "two words", "line\n"] {
        assert_eq!(
            Helpdesk::builder().admin_token(token).start().unwrap_err().kind(),
            ErrorKind::InvalidInput
        );
    }
}

#[test]
fn a_thousand_connections_are_served_while_all_are_open() {
    // Both ends of each connection are in this process.
    rlimit::increase_nofile_limit(4_096).unwrap();
    let helpdesk = with_every_defect();
    let clerk = Client::member(&helpdesk, "staff", "run");

    let connections = Vec::from_iter((0..1_000).map(|_| clerk.connect()));

    // The last goes first, which works only if the server has taken all those before it.
    for connection in connections.into_iter().rev() {
        assert_eq!(
            clerk.send(connection, "GET", "/articles?q=globex", "").titles(),
            ["Working with Globex"]
        );
    }
}
