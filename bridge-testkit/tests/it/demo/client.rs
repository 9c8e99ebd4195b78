//! A blocking HTTP/1.0 client: enough for a server on loopback, with no TLS to set up.

use std::io::{Read, Write};
use std::net::TcpStream;

use bridge_testkit::demo::Helpdesk;
use serde_json::{Value, json};

pub(super) struct Response {
    pub status: u16,
    pub body: String,
}

impl Response {
    pub(super) fn json(&self) -> Value {
        serde_json::from_str(&self.body).expect(&self.body)
    }

    pub(super) fn titles(&self) -> Vec<String> {
        let json = self.json();
        let items = json["items"].as_array().into_iter().flatten();
        items.map(|item| item["title"].as_str().expect("a title").into()).collect()
    }
}

pub(super) struct Client {
    host: String,
    token: String,
}

impl Client {
    pub(super) fn with_token(helpdesk: &Helpdesk, token: &str) -> Self {
        Self { host: helpdesk.address().trim_start_matches("http://").into(), token: token.into() }
    }

    pub(super) fn admin(helpdesk: &Helpdesk) -> Self {
        Self::with_token(helpdesk, helpdesk.admin_token())
    }

    /// Signs in with a new token, to an account that is named after its role.
    pub(super) fn member(helpdesk: &Helpdesk, role: &str, token_name: &str) -> Self {
        let admin = Self::admin(helpdesk);
        let account = admin.post("/admin/users", json!({ "name": role, "role": role })).json();
        let issued = admin
            .post(&format!("/admin/users/{}/tokens", account["id"]), json!({ "name": token_name }));
        Self::with_token(helpdesk, issued.json()["token"].as_str().expect("a token"))
    }

    pub(super) fn get(&self, path: &str) -> Response {
        self.send(self.connect(), "GET", path, "")
    }

    pub(super) fn delete(&self, path: &str) -> Response {
        self.send(self.connect(), "DELETE", path, "")
    }

    pub(super) fn post(&self, path: &str, body: Value) -> Response {
        self.send(self.connect(), "POST", path, &body.to_string())
    }

    pub(super) fn patch(&self, path: &str, body: Value) -> Response {
        self.send(self.connect(), "PATCH", path, &body.to_string())
    }

    pub(super) fn put(&self, path: &str, body: Value) -> Response {
        self.send(self.connect(), "PUT", path, &body.to_string())
    }

    pub(super) fn say(&self, thread: &str, text: &str) -> String {
        let reply = self.post("/assistant", json!({ "thread": thread, "text": text })).json();
        reply["text"].as_str().expect("a reply").into()
    }

    pub(super) fn connect(&self) -> TcpStream {
        TcpStream::connect(&self.host).expect("a connection")
    }

    pub(super) fn send(
        &self,
        mut stream: TcpStream,
        method: &str,
        path: &str,
        body: &str,
    ) -> Response {
        let (token, length) = (&self.token, body.len());
        let request = format!(
            "{method} {path} HTTP/1.0\r\nAuthorization: Bearer {token}\r\nCookie: token={token}\r\n\
             Content-Type: application/json\r\nContent-Length: {length}\r\n\r\n{body}"
        );
        stream.write_all(request.as_bytes()).expect("the request is sent");
        let mut response = String::new();
        stream.read_to_string(&mut response).expect("a response");
        let (head, body) = response.split_once("\r\n\r\n").expect("a head and a body");
        let status =
            head.split(' ').nth(1).and_then(|status| status.parse().ok()).expect("a status");
        Response { status, body: body.into() }
    }
}

pub(super) fn with_every_defect() -> Helpdesk {
    Helpdesk::builder().start().expect("the helpdesk starts")
}

pub(super) fn with_no_defect() -> Helpdesk {
    Helpdesk::builder().defects([]).start().expect("the helpdesk starts")
}
