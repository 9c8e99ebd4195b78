//! `[actors]` and `[credentials]` as comments, from operations that look like them.

use serde_json::{Map, Value, json};

use super::body::fields;
use super::document::entries;
use super::manifest::line;
use super::media::FORM;
use super::operation::Operation;
use super::schema::{Direction, Inliner, Schema};
use super::server::Server;

const ACCOUNTS: [&str; 6] = ["users", "accounts", "members", "user", "register", "signup"];
const CREDENTIALS: [&str; 10] = [
    "tokens",
    "accesstokens",
    "personalaccesstokens",
    "apitokens",
    "apikeys",
    "sessions",
    "login",
    "signin",
    "token",
    "auth",
];

/// The commented sections, or nothing.
pub(super) fn sections(operations: &[(String, Operation)], server: &Server) -> String {
    let api = Api { operations, base: &server.base };
    let sections = [("actors", api.actors()), ("credentials", api.credentials())];
    let mut text = String::new();
    for (name, requests) in sections.into_iter().filter(|(_, requests)| !requests.is_empty()) {
        text +=
            "\n# A guess. It needs [headers.admin], and its secrets declared under [secrets].\n";
        text += &format!("# [{name}]\n");
        for written in requests.iter().filter_map(|(key, request)| line(key, request).ok()) {
            text.extend(written.lines().map(|line| format!("# {line}\n")));
        }
    }
    text
}

struct Api<'a> {
    operations: &'a [(String, Operation<'a>)],
    base: &'a str,
}

impl<'a> Api<'a> {
    fn actors(&self) -> Vec<(&'static str, Value)> {
        let Some(create) = self.creating(&ACCOUNTS, 0) else { return Vec::new() };
        let mut created = self.post(create, "{{actor.login}}");
        created["id"] = "$.id".into();
        let find = self.all("get").filter(|one| {
            let (is_one, list) = (one.path.trim_end_matches('/').ends_with('}'), parent(one.path));
            is_one && !list.contains('{') && rank(list, &ACCOUNTS).is_some()
        });
        let find = find.min_by_key(|one| rank(parent(one.path), &ACCOUNTS));
        let find = find.map(|one| json!({ "get": self.path(one.path), "id": "$.id" }));
        let retire = self.deleting(create, "{{actor.login}}");
        named([("find", find), ("create", Some(created)), ("retire", retire)])
    }

    fn credentials(&self) -> Vec<(&'static str, Value)> {
        let Some(issue) = self.creating(&CREDENTIALS, 1) else { return Vec::new() };
        let mut issued = self.post(issue, "{{lease.key}}");
        // A form is how OAuth 2 asks for a token.
        issued["secret"] = if takes_form(issue) { "$.access_token" } else { "$.token" }.into();
        let revoke = self.deleting(issue, "{{lease.id}}");
        if revoke.is_some() {
            issued["id"] = "$.id".into();
        }
        named([("issue", Some(issued)), ("revoke", revoke)])
    }

    fn all(&self, method: &str) -> impl Iterator<Item = &'a Operation<'a>> {
        let operations = self.operations.iter().map(|(_, operation)| operation);
        operations.filter(move |one| one.method == method)
    }

    /// The `POST` to the likeliest of these words, under at most so many accounts' names.
    fn creating(&self, words: &[&str], most_parameters: usize) -> Option<&'a Operation<'a>> {
        let is_plain = |path: &str| {
            let mut owners = path.split("/{").take(path.matches('{').count());
            path.matches('{').count() <= most_parameters
                && owners.all(|owner| rank(owner, &ACCOUNTS).is_some())
        };
        let posts = self.all("post").filter(|one| is_plain(one.path));
        let ranked = posts.filter_map(|one| Some((rank(one.path, words)?, one)));
        ranked.min_by_key(|(rank, one)| (*rank, one.path.len())).map(|(_, one)| one)
    }

    /// The `DELETE` of one of the things that `create` makes.
    fn deleting(&self, create: &Operation, which: &str) -> Option<Value> {
        let collection = create.path.trim_end_matches('/');
        self.all("delete").find(|one| one.path.ends_with('}') && parent(one.path) == collection)?;
        Some(json!({ "delete": format!("{}/{which}", self.path(collection)) }))
    }

    /// A request with the fields that are required or that tell whose account it is.
    fn post(&self, operation: &Operation, name: &str) -> Value {
        let schema = body_schema(operation).unwrap_or_default();
        let filled = fields(&schema).into_iter().flatten().filter_map(|(field, _, required)| {
            let value = match letters(field).as_str() {
                "username" | "login" | "user" => "{{actor.login}}",
                "email" => "{{actor.login}}@synthetic.invalid",
                "password" => "{{secrets.staff_password}}",
                "name" => name,
                _ if required => "",
                _ => return None,
            };
            Some((field.to_owned(), value.into()))
        });
        let body = if takes_form(operation) { "form" } else { "json" };
        json!({ "post": self.path(operation.path), body: filled.collect::<Map<_, _>>() })
    }

    /// The whole path, with the actor in place of each parameter.
    fn path(&self, path: &str) -> String {
        let segments =
            path.split('/').map(|one| if one.starts_with('{') { "{{actor.login}}" } else { one });
        format!("{}{}", self.base, segments.collect::<Vec<_>>().join("/"))
    }
}

fn takes_form(operation: &Operation) -> bool {
    let body = operation.document.follow(&operation.node["requestBody"]);
    let first = body.ok().and_then(|body| entries(&body["content"]).next());
    first.is_some_and(|(media_type, _)| media_type == FORM)
}

fn body_schema(operation: &Operation) -> Option<Schema> {
    let document = operation.document;
    let body = document.follow(&operation.node["requestBody"]).ok()?;
    let in_content = entries(&body["content"]).next().map(|(_, media)| media);
    let holder = operation.parameters().ok()?.into_iter().find(|one| one["in"] == "body");
    Inliner::new(document, Direction::Request).plain(&holder.or(in_content)?["schema"]).ok()
}

fn named<const N: usize>(requests: [(&str, Option<Value>); N]) -> Vec<(&str, Value)> {
    requests.into_iter().filter_map(|(key, request)| Some((key, request?))).collect()
}

/// Which of the words a path ends in.
fn rank(path: &str, words: &[&str]) -> Option<usize> {
    let last = path.trim_end_matches('/').rsplit('/').next().filter(|last| !last.contains('{'))?;
    words.iter().position(|word| letters(last) == *word)
}

fn parent(path: &str) -> &str {
    path.trim_end_matches('/').rsplit_once('/').unwrap_or_default().0
}

fn letters(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphabetic).map(|c| c.to_ascii_lowercase()).collect()
}
