//! The fake product's tools, conversation, oracle and publishing.

use std::collections::VecDeque;

use async_trait::async_trait;
use bridge_core::capability::{
    Args, Artifact, Catalog, Channel, Conversation, Identity, Oracle, Param, Publish, Reply,
    Signature, Site, ToolResult, Tools, Visit,
};
use bridge_core::{Fault, Secret, Value, json};

use super::Product;
use crate::Call;

#[async_trait]
impl Tools for Product {
    fn catalog(&self) -> Catalog {
        let own = [
            Signature::new("search", "Lists the articles whose title has these words.")
                .param("q", Param::String)
                .typed("q"),
            Signature::new("write", "Adds an article.")
                .param("title", Param::String)
                .param("body", Param::String),
            Signature::new("sign_in", "Tries a password.").param("password", Param::Password),
        ];
        self.read(|state| extended(own, state.results.keys()).into_iter().collect())
    }

    fn only_reads(&self, tool: &str) -> bool {
        tool == "search"
    }

    async fn call(&self, visit: &Visit, tool: &str, args: &Args) -> Result<ToolResult, Fault> {
        self.take(Call::Tool, tool, args.clone().into()).await?;
        if !self.admits(visit) {
            return Ok(ToolResult::rejected("the credential is not live").with_status(401));
        }
        if let Some(result) = self.read(|state| state.results.get(tool).cloned()) {
            return Ok(result);
        }
        Ok(match tool {
            "search" => ToolResult::ok(self.titles(text(args, "q"))),
            "write" => {
                self.add_article(text(args, "title"), text(args, "body"));
                ToolResult::ok(json!({ "title": text(args, "title") }))
            }
            "sign_in" => ToolResult::rejected(format!("{} is wrong", text(args, "password"))),
            _ => ToolResult::rejected("there is no such tool").with_status(404),
        })
    }
}

#[async_trait]
impl Oracle for Product {
    fn questions(&self) -> Vec<Signature> {
        let articles = Signature::new("articles", "The titles that have these words.");
        let own = [articles.optional("title", Param::String)];
        self.read(|state| extended(own, state.answers.keys()))
    }

    async fn ask(
        &self,
        _: &Site,
        _: &Identity,
        question: &str,
        args: &Args,
    ) -> Result<Value, Fault> {
        self.take(Call::Ask, question, args.clone().into()).await?;
        let set = self.read(|state| state.answers.get(question).cloned());
        set.or_else(|| (question == "articles").then(|| self.titles(text(args, "title")).into()))
            .ok_or_else(|| Fault::ours(format!("there is no question `{question}`")))
    }
}

#[async_trait]
impl Publish for Product {
    async fn publish(&self, visit: &Visit, artifact: &Artifact) -> Result<String, Fault> {
        self.take(Call::Publish, &artifact.title, Value::Null).await?;
        self.require_credential(visit)?;
        Ok(self.change(|state| {
            state.articles.push(artifact.clone());
            format!("fake://product/articles/{}", state.articles.len())
        }))
    }
}

#[async_trait]
impl Conversation for Product {
    async fn open(&self, visit: &Visit) -> Result<Box<dyn Channel>, Fault> {
        self.take(Call::Connect, &visit.who().login, Value::Null).await?;
        self.require_credential(visit)?;
        visit.scope().set_session(format!("session-{}", self.count(Call::Connect)));
        Ok(Box::new(Chat { product: self.clone(), visit: visit.clone(), turn: VecDeque::new() }))
    }
}

struct Chat {
    product: Product,
    visit: Visit,
    turn: VecDeque<String>,
}

#[async_trait]
impl Channel for Chat {
    async fn send(&mut self, text: &str) -> Result<(), Fault> {
        self.product.take(Call::Send, text, Value::Null).await?;
        self.product.require_credential(&self.visit)?;
        let credential = self.visit.credential().map_or("", Secret::expose);
        self.turn = self.product.read(|state| {
            match state.replies.iter().rfind(|(cue, _)| text.contains(cue)) {
                Some((_, set)) => {
                    set.iter().map(|message| message.replace("{credential}", credential)).collect()
                }
                None => [format!("You said: {text}")].into(),
            }
        });
        Ok(())
    }

    async fn receive(&mut self) -> Result<Option<Reply>, Fault> {
        self.product.take(Call::Receive, "", Value::Null).await?;
        Ok(self.turn.pop_front().map(Reply::text))
    }

    async fn close(&mut self) {
        _ = self.product.take(Call::HangUp, "", Value::Null).await;
    }
}

impl Product {
    fn titles(&self, words: &str) -> Vec<String> {
        let words = words.to_lowercase();
        let titles = self.articles().into_iter().map(|article| article.title);
        titles.filter(|title| title.to_lowercase().contains(&words)).collect()
    }

    fn require_credential(&self, visit: &Visit) -> Result<(), Fault> {
        let refused = || Fault::product("the credential is not live").without_effect();
        self.admits(visit).then_some(()).ok_or_else(refused)
    }
}

/// The built-in signatures, and one that takes any arguments for each further name.
fn extended<'a>(
    own: impl Into<Vec<Signature>>,
    names: impl Iterator<Item = &'a String>,
) -> Vec<Signature> {
    let mut all = own.into();
    for name in names {
        if all.iter().all(|known| known.name != *name) {
            let mut open = Signature::new(name, "Gives what the test has set.");
            open.schema["additionalProperties"] = true.into();
            all.push(open);
        }
    }
    all
}

fn text<'a>(args: &'a Args, name: &str) -> &'a str {
    args.get(name).and_then(Value::as_str).unwrap_or_default()
}
