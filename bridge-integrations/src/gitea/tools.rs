//! What an actor can do with issues and files. A result is Gitea's own response body.

use bridge_core::capability::{Args, Catalog, Param, Signature, ToolResult, Tools, Visit};
use bridge_core::{Fault, Value, async_trait, excerpt, json};

use super::Gitea;
use super::api::{file_names, with_file};
use crate::client::Method;

const STATES: [&str; 3] = ["open", "closed", "all"];

#[async_trait]
impl Tools for Gitea {
    fn catalog(&self) -> Catalog {
        Catalog::from([
            Signature::new(
                "search_issues",
                "Search the issues. `state` is open, closed or all (the default). Pages start at 1.",
            )
            .param("q", Param::String)
            .optional("state", Param::String)
            .optional("page", Param::Integer)
            .typed("q"),
            Signature::new("read_issue", "Read an issue.").param("number", Param::Integer),
            Signature::new("read_comments", "Read the comments on an issue.")
                .param("number", Param::Integer),
            Signature::new("create_issue", "Open an issue.")
                .param("title", Param::String)
                .optional("body", Param::String)
                .typed("title")
                .typed("body"),
            Signature::new("comment_on_issue", "Add a comment to an issue.")
                .param("number", Param::Integer)
                .param("body", Param::String)
                .typed("body"),
            Signature::new("list_files", "List a folder of the repository, or the top one.")
                .optional("path", Param::String),
            Signature::new("read_file", "Read a file on the default branch.")
                .param("path", Param::String),
        ])
    }

    fn validate(&self, tool: &Signature, args: &Args) -> Result<(), String> {
        tool.check(args)?;
        state(args)?;
        file_names(text(args, "path")).map(drop)
    }

    fn only_reads(&self, tool: &str) -> bool {
        ["search_", "read_", "list_"].iter().any(|verb| tool.starts_with(verb))
    }

    async fn call(&self, visit: &Visit, tool: &str, args: &Args) -> Result<ToolResult, Fault> {
        let get = || self.actor_in_repo(visit, Method::GET);
        let post = || self.actor_in_repo(visit, Method::POST);
        let (number, body) = (integer(args, "number").unwrap_or(0), text(args, "body"));
        let call = match tool {
            "search_issues" => get()?
                .path("issues")
                .query("type", "issues")
                .query("q", text(args, "q"))
                .query("state", state(args).map_err(Fault::ours)?)
                .query("page", integer(args, "page").unwrap_or(1)),
            "read_issue" => get()?.path("issues").segment(number),
            "read_comments" => get()?.path("issues").segment(number).path("comments"),
            "create_issue" => {
                post()?.path("issues").json(&json!({ "title": text(args, "title"), "body": body }))
            }
            "comment_on_issue" => {
                let comments = post()?.path("issues").segment(number).path("comments");
                comments.json(&json!({ "body": body }))
            }
            "list_files" => with_file(get()?.path("contents"), text(args, "path"))?,
            "read_file" => with_file(get()?.path("raw"), text(args, "path"))?,
            _ => return Err(Fault::ours(format!("Gitea has no tool `{}`", excerpt(tool)))),
        };
        call.fetch().await?.tool_result()
    }
}

/// A string argument, or nothing.
pub(super) fn text<'a>(args: &'a Args, name: &str) -> &'a str {
    args.get(name).and_then(Value::as_str).unwrap_or_default()
}

/// An integer argument, which a model may write as `3.0`.
pub(super) fn integer(args: &Args, name: &str) -> Option<i64> {
    let value = args.get(name)?;
    value.as_i64().or_else(|| value.as_f64().map(|number| number as i64))
}

/// The `state` argument. Gitea would take one that it does not know for `open`.
pub(super) fn state(args: &Args) -> Result<&str, String> {
    match text(args, "state") {
        "" => Ok("all"),
        state if STATES.contains(&state) => Ok(state),
        state => Err(format!("`state` is open, closed or all, not `{}`", excerpt(state))),
    }
}
