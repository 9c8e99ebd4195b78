//! Artifacts as wiki pages.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bridge_core::capability::{Artifact, Publish, Visit};
use bridge_core::{Fault, async_trait, json};
use serde::Deserialize;

use super::Gitea;
use crate::client::{Answer, Method, StatusCode};

/// How many pages of one title a run can publish.
const MOST_NAMESAKES: usize = 50;

#[derive(Deserialize)]
struct Page {
    html_url: String,
}

#[async_trait]
impl Publish for Gitea {
    async fn publish(&self, visit: &Visit, artifact: &Artifact) -> Result<String, Fault> {
        let (title, run) = (&artifact.title, visit.scope().handle());
        let content = BASE64_STANDARD.encode(&artifact.body);
        // A page that is there may be a person's, so it is never replaced.
        let titles = (0..MOST_NAMESAKES).map(|taken| match taken {
            0 => title.clone(),
            1 => format!("{title} ({run})"),
            _ => format!("{title} ({run} {taken})"),
        });
        for title in titles {
            let page = json!({ "title": title, "content_base64": content });
            let call = self.actor_in_repo(visit, Method::POST)?.path("wiki/new").json(&page);
            match call.fetch().await? {
                answer if is_taken(&answer) => {}
                answer if answer.status() == StatusCode::FORBIDDEN => {
                    let refusal = answer.invalid("a refusal (publishing takes the role `write`)");
                    return Err(refusal.without_effect());
                }
                answer => return Ok(answer.success()?.json::<Page>()?.html_url),
            }
        }
        Err(Fault::ours(format!("this run has {MOST_NAMESAKES} pages of that title already")))
    }
}

/// Gitea has no status of its own for this.
fn is_taken(answer: &Answer) -> bool {
    answer.status() == StatusCode::BAD_REQUEST && answer.text().contains("already exists")
}
