use bridge_core::json;
use bridge_testkit::Result;

use super::{ask, call};
use crate::support::{Stub, answer, json_answer};

/// The numbers 1 to 3, paged in every style.
fn shelf() -> Stub {
    Stub::start(|seen| match seen.line.trim_start_matches("GET /x") {
        "" | "?page=1" | "?skip=0" => answer(
            200,
            &[r#"link: </x?a=1,2>; rel="prev", </x?page=2>; title="a"; rel="next last""#],
            r#"{ "items": [1, 2], "cursor": "c/2", "url": "?page=2" }"#,
        ),
        "?page=2" | "?skip=2" | "?after=c%2F2" => {
            json_answer(200, json!({ "items": [3], "url": null }))
        }
        "?skip=3" => json_answer(200, json!({ "items": [] })),
        _ => answer(404, &[], ""),
    })
}

#[tokio::test]
async fn every_style_gives_the_whole_list() -> Result {
    for style in [
        "page = 'page'",
        "offset = 'skip'",
        "cursor = 'after', next = '$.cursor'",
        "next = '$.url'",
        "link = true",
    ] {
        let keys = format!("get = '/x'\npages = {{ {style}, items = '$.items', most = 2 }}");
        assert_eq!(call(&shelf(), &keys, json!({})).await?.body, json!([1, 2, 3]), "{style}");
        let filtered = format!("{keys}\nvalue = '$.items[?@ > 2]'");
        assert_eq!(ask(&shelf(), &filtered).await?, json!([3]), "{style}");
    }
    Ok(())
}

#[tokio::test]
async fn a_list_is_never_shortened_in_silence() {
    let keys = |pages: &str| format!("get = '/x'\nvalue = '$.items'\npages = {{ {pages} }}");
    let fault = ask(&shelf(), &keys("link = true, most = 1")).await.unwrap_err();
    assert!(fault.to_string().contains("within 1 pages"), "{fault}");

    let deaf = Stub::always(json_answer(200, json!({ "items": [1] })));
    let fault = ask(&deaf, &keys("page = 'p'")).await.unwrap_err();
    assert!(fault.to_string().contains("the same page came twice"), "{fault}");
}

#[tokio::test]
async fn a_next_page_at_another_origin_is_not_asked_for() {
    let other = shelf();
    let stub =
        Stub::always(answer(200, &[&format!("link: <{}/x>; rel=next", other.address)], "[1]"));
    assert!(ask(&stub, "get = '/x'\npages.link = true").await.is_err());
    assert!(other.seen().is_empty());
}

#[tokio::test]
async fn a_report_of_an_error_is_no_empty_list() {
    let stub = Stub::always(crate::support::json_answer(
        200,
        bridge_core::json!({ "error": "rate limit" }),
    ));
    let fault = super::ask(&stub, "get = '/notes'\nvalue = '$.items[*]'").await.unwrap_err();
    assert!(fault.to_string().contains("nothing but an error"), "{fault}");
}
