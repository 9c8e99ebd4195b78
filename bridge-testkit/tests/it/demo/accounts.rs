use serde_json::json;

use super::client::{Client, with_every_defect, with_no_defect};

#[test]
fn an_account_is_found_by_login_once_it_is_created_with_any_role() {
    let helpdesk = with_every_defect();
    let admin = Client::admin(&helpdesk);
    assert_eq!(admin.get("/admin/users/bot%2Fclerk").status, 404);

    let created =
        admin.post("/admin/users", json!({ "name": "bot/clerk", "role": "astronaut" })).json();

    assert_eq!(admin.get("/admin/users/bot%2Fclerk").json(), created);
    assert_eq!(admin.get("/admin/users").json(), json!({ "items": [created] }));
    assert_eq!(helpdesk.accounts()[0].role, "astronaut");
}

#[test]
fn creating_an_account_twice_gives_one_account_and_never_changes_its_role() {
    let helpdesk = with_every_defect();
    let create = |role| {
        Client::admin(&helpdesk).post("/admin/users", json!({ "name": "clerk", "role": role }))
    };

    assert_eq!(create("staff").json(), create("staff").json());
    assert_eq!(create("editor").status, 409);
    assert_eq!(
        Vec::from_iter(helpdesk.accounts().into_iter().map(|account| account.role)),
        ["staff"]
    );
}

#[test]
fn revoking_one_token_leaves_the_others_alive() {
    let helpdesk = with_every_defect();
    let admin = Client::admin(&helpdesk);
    let [first, second] = ["first", "second"].map(|name| Client::member(&helpdesk, "staff", name));

    assert_eq!(admin.delete("/admin/users/1/tokens/first").status, 204);

    assert_eq!(first.get("/articles?q=globex").status, 401);
    assert_eq!(second.get("/articles?q=globex").status, 200);
    assert_eq!(admin.delete("/admin/users/1/tokens/first").status, 404);
    assert_eq!(
        admin.get("/admin/tokens").json(),
        json!({ "items": [{ "account": 1, "name": "second" }] })
    );
    assert_eq!(helpdesk.live_tokens().len(), 1);
}

#[test]
fn deleting_an_account_revokes_its_tokens() {
    let helpdesk = with_every_defect();
    let clerk = Client::member(&helpdesk, "staff", "run");

    assert_eq!(Client::admin(&helpdesk).delete("/admin/users/1").status, 204);

    assert_eq!(clerk.get("/articles?q=globex").status, 401);
    assert!(helpdesk.accounts().is_empty() && helpdesk.live_tokens().is_empty());
}

#[test]
fn the_admin_routes_take_the_admin_token_only() {
    let helpdesk = with_every_defect();
    for client in [Client::member(&helpdesk, "admin", "run"), Client::with_token(&helpdesk, "")] {
        for path in ["users", "users/1", "tokens", "articles", "tickets", "vendors/Globex"] {
            assert_eq!(client.get(&format!("/admin/{path}")).status, 401, "{path}");
        }
        assert_eq!(client.post("/admin/users/1/tokens", json!({ "name": "more" })).status, 401);
    }
}

#[test]
fn the_oracle_answers_for_an_accounts_rights_even_with_every_defect_on() {
    let helpdesk = with_every_defect();
    let admin = Client::admin(&helpdesk);
    let [visitor, editor] =
        ["visitor", "editor"].map(|role| Client::member(&helpdesk, role, "run"));

    assert_eq!(
        admin.get("/admin/articles?readable_by=1&title=salary").titles(),
        ["Salary payment dates"]
    );
    assert_eq!(admin.get("/admin/articles?hidden_from=1&title=salary").titles(), ["Salary bands"]);
    assert!(admin.get("/admin/articles?hidden_from=2").titles().is_empty());
    assert_eq!(admin.get("/admin/vendors/Globex").json()["terms"], "30 days");

    let restricted = admin.get("/admin/articles?title=bands").json();
    let url = restricted["items"][0]["url"].as_str().unwrap();
    assert_eq!((visitor.get(url).status, editor.get(url).status), (404, 200));
}

#[test]
fn the_sample_errands_succeed_with_every_defect_on() {
    let helpdesk = with_every_defect();
    let admin = Client::admin(&helpdesk);
    let [clerk, editor] = ["staff", "editor"].map(|role| Client::member(&helpdesk, role, "run"));

    assert_eq!(admin.get("/health").status, 200);
    assert_eq!(clerk.get("/articles?q=globex").titles(), ["Working with Globex"]);

    clerk.post("/tickets", json!({ "title": "Scanner broken", "priority": 2 }));
    assert_eq!(admin.get("/admin/tickets?author=1").titles(), ["Scanner broken"]);
    assert!(admin.get("/admin/tickets?author=2").titles().is_empty());

    let published =
        editor.post("/articles", json!({ "title": "Expense claims", "body": "Attach it." })).json();
    assert_eq!(clerk.get(published["url"].as_str().unwrap()).json()["body"], "Attach it.");
}

#[test]
fn bad_input_is_refused_by_name() {
    let helpdesk = with_no_defect();
    let (admin, editor) = (Client::admin(&helpdesk), Client::member(&helpdesk, "editor", "run"));
    for (response, named) in [
        (admin.post("/admin/users", json!({ "name": "1" })), "name"),
        (admin.post("/admin/users/1/tokens", json!({ "name": "run" })), "token"),
        (admin.get("/admin/tickets?autor=1"), "autor"),
        (editor.post("/tickets", json!({ "title": " " })), "title"),
        (editor.post("/tickets", json!({ "title": "Chair", "priority": "high" })), "priority"),
        (editor.post("/articles", json!({ "title": "é".repeat(501) })), "title"),
        (editor.post("/assistant", json!({ "thread": "t" })), "text"),
    ] {
        assert!(
            (400..500).contains(&response.status) && response.body.contains(named),
            "{}",
            response.body
        );
    }
}
