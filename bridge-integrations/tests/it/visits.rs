//! An actor's requests: cookies, and redirects to other origins.

use bridge_core::capability::{Identity, Site, Visit};
use bridge_core::file::Section;
use bridge_core::{Secret, json};
use bridge_integrations::client::{Client, Transport};
use bridge_testkit::Result;

use crate::support::{Stub, answer};

fn visit(site: &Site, actor: &str) -> Visit {
    site.visit(Identity::new("shop", actor, None), Some(Secret::new("s3cret+/")))
}

fn shop() -> Stub {
    Stub::start(|seen| match seen.line.as_str() {
        "GET /enter" => answer(
            303,
            &["location: /", "set-cookie: seat=14", "set-cookie: till=2; Path=/pay"],
            "",
        ),
        "GET /leave" => answer(200, &["set-cookie: seat=14; Max-Age=0"], ""),
        _ => answer(200, &[], seen.header("cookie").unwrap_or_default()),
    })
}

async fn cookies_at(visit: &Visit, path: &str) -> Result<String> {
    let call = Client::new().get(visit.address()).path(path).visit(visit);
    Ok(call.fetch().await?.text().into_owned())
}

#[tokio::test]
async fn cookies_follow_redirects_paths_and_expiry() -> Result {
    let ann = visit(&Site::new(&shop().address), "ann");
    assert_eq!(cookies_at(&ann, "/enter").await?, "seat=14");
    assert_eq!(cookies_at(&ann, "/pay/now").await?, "till=2; seat=14");
    cookies_at(&ann, "/leave").await?;
    assert_eq!(cookies_at(&ann, "/").await?, "");
    Ok(())
}

#[tokio::test]
async fn cookies_belong_to_one_actor_in_one_run() -> Result {
    let site = Site::new(&shop().address);
    cookies_at(&visit(&site, "ann"), "/enter").await?;
    assert_eq!(cookies_at(&visit(&site, "ann"), "/").await?, "seat=14");
    assert_eq!(cookies_at(&visit(&site, "bob"), "/").await?, "");
    assert_eq!(cookies_at(&visit(&Site::new(site.address()), "ann"), "/").await?, "");
    let as_administrator = Client::new().get(site.address()).scope(site.scope());
    assert_eq!(as_administrator.fetch().await?.text(), "");
    Ok(())
}

#[tokio::test]
async fn a_cookie_that_the_product_sets_replaces_the_given_one_of_its_name() -> Result {
    let ann = visit(&Site::new(&shop().address), "ann");
    let call = Client::new().get(ann.address()).path("enter").header("cookie", "seat=1; lang=cs");
    assert_eq!(call.visit(&ann).fetch().await?.text(), "lang=cs; seat=14");
    Ok(())
}

/// A product that redirects everything to a listed origin, that origin, and a client.
fn redirecting(status: u16) -> (Site, Stub, Client) {
    let storage = Stub::always(answer(200, &[], "file"));
    let location = format!("location: {}/file", storage.address);
    let product = Stub::always(answer(status, &[&location, "set-cookie: seat=14"], ""));
    let transport = Transport::default().with_origin(&storage.address).unwrap();
    (Site::new(&product.address), storage, Client::with_transport(transport))
}

#[tokio::test]
async fn a_listed_origin_gets_the_request_without_credentials() -> Result {
    let (site, storage, client) = redirecting(302);
    let call = client.get(site.address()).visit(&visit(&site, "ann")).header("accept", "text/csv");
    let call = call.bearer(&Secret::new("s3cret")).header("x-key", "s3cret").query("key", "s3cret");
    assert_eq!(call.fetch().await?.text(), "file");
    let seen = &storage.seen()[0];
    let mut names = Vec::from_iter(seen.headers.iter().map(|(name, _)| name));
    names.sort();
    assert_eq!(names, ["accept", "accept-encoding", "host", "user-agent"]);
    assert_eq!((seen.line.as_str(), seen.header("accept")), ("GET /file", Some("text/csv")));
    Ok(())
}

#[tokio::test]
async fn a_body_goes_to_a_listed_origin_only_if_it_can_hold_no_credential() -> Result {
    let (site, storage, client) = redirecting(307);
    let (ann, call) = (visit(&site, "ann"), client.post(site.address()));
    assert!(call.clone().json(&json!("an administrator's")).fetch().await.is_err());
    assert!(call.clone().visit(&ann).form([("token", "s3cret+/")]).fetch().await.is_err());
    assert!(storage.seen().is_empty());
    call.visit(&ann).json(&json!(1)).fetch().await?;
    assert_eq!(storage.seen()[0].body, "1");
    Ok(())
}

#[test]
fn an_origin_is_a_scheme_a_host_and_a_port() -> Result {
    let read = |origin| {
        Section::parse("bridge.toml", format!("origins = ['{origin}']"))
            .map(|table| Transport::read(&table))
    };
    assert!(read("https://Files.example:443/")?.is_ok());
    for origin in ["files.example", "https://files.example/a", "https://*.example", "https://a@b"] {
        assert!(read(origin)?.is_err(), "{origin}");
    }
    Ok(())
}
