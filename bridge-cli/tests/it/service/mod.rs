//! `bridge serve`, as its callers meet it.

mod api;
mod keeping;
#[cfg(feature = "service")]
mod live_service;
mod page;
mod strain;

use std::process::Command;

use bridge_core::{Value, json};
use bridge_integrations::client::{Answer, Call, Client, Method};

use crate::support::{Office, Process, block_on, eventually};

pub(crate) const TOKEN: &str = "the-token-of-the-service";

pub(crate) struct Server {
    pub(crate) process: Process,
    pub(crate) url: String,
}

impl Office {
    pub(crate) fn service(&self, settings: &[(&str, &str)]) -> Command {
        let mut command = self.command("serve --listen 127.0.0.1:0");
        command.env("BRIDGE_SECRET_TOKEN", TOKEN).envs(settings.iter().copied());
        command
    }

    pub(crate) fn serve(&self, settings: &[(&str, &str)]) -> Server {
        Server::started(self.service(settings))
    }
}

impl Server {
    pub(crate) fn started(command: Command) -> Self {
        let mut process = Process::from(command);
        let url = process.first_line().rsplit(' ').next().unwrap().to_owned();
        Self { process, url }
    }

    pub(crate) fn bare(&self, line: &str) -> Call {
        let (method, path) = line.split_once(' ').unwrap();
        Client::new().request(method.parse::<Method>().unwrap(), format!("{}{path}", self.url))
    }

    pub(crate) fn call(&self, line: &str) -> Call {
        self.bare(line).header("authorization", format!("Bearer {TOKEN}"))
    }

    #[track_caller]
    pub(crate) fn get(&self, path: &str) -> Value {
        answers(self.call(&format!("GET {path}")), 200).value()
    }

    #[track_caller]
    pub(crate) fn send(&self, line: &str, body: Value, status: u16) -> Value {
        answers(self.call(line).json(&body), status).value()
    }

    #[track_caller]
    pub(crate) fn start(&self, request: Value) -> Vec<String> {
        serde_json::from_value(self.send("POST /api/runs", request, 202)["handles"].take()).unwrap()
    }

    pub(crate) fn start_job(&self, job: &str) -> String {
        self.start(json!({ "job": job })).remove(0)
    }

    /// Waits for a run to end, and gives its summary.
    pub(crate) fn ended(&self, run: &str) -> Value {
        let summary = || self.get(&format!("/api/runs/{run}/summary"));
        eventually("the run has ended", || !summary()["outcome"].is_null());
        summary()
    }
}

#[track_caller]
pub(crate) fn answers(call: Call, status: u16) -> Answer {
    let answer = block_on(call.fetch()).unwrap();
    assert_eq!(answer.status(), status, "{}", answer.text());
    answer
}
