//! `init`: files to start from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bridge_core::json;
use bridge_integrations::openapi::{self, Filter, Import, LeftOut};
use bridge_testkit::demo::{MANIFEST, PROJECT};

use crate::context::Context;
use crate::failure::{Exit, Failure};
use crate::output::{print_json, tell, warn, write_file};

const STARTER: &str = include_str!("starter.toml");

#[derive(clap::Args)]
pub(crate) struct Init {
    /// Write the demo helpdesk's project and manifest
    #[arg(long)]
    demo: bool,
    /// Write a manifest from an OpenAPI 3.x or Swagger 2.0 description
    #[arg(long, value_name = "FILE|URL", conflicts_with = "demo")]
    openapi: Option<String>,
    /// Write a project for the assistant at this URL, which is sent one "Hello"
    #[arg(long, value_name = "URL", conflicts_with_all = ["demo", "openapi"])]
    chat: Option<String>,
    /// The environment variable that holds that assistant's bearer token
    #[arg(long, value_name = "NAME", requires = "chat")]
    credential_env: Option<String>,
    /// Only the operations with this tag; may be repeated
    #[arg(long = "tag", value_name = "TAG", requires = "openapi")]
    tags: Vec<String>,
    /// Only this operation; may be repeated
    #[arg(long = "operation", value_name = "ID", requires = "openapi")]
    operations: Vec<String>,
}

impl Init {
    pub(crate) async fn run(self, context: &Context) -> Exit {
        let project = context.project_file().to_owned();
        let files: Vec<(PathBuf, String)> = match &self.openapi {
            Some(source) => {
                let filter = Filter::new().tags(self.tags).operations(self.operations);
                imported(
                    openapi::import(source, &filter).await.map_err(Failure::refused)?,
                    &project,
                )
            }
            None if let Some(url) = &self.chat => {
                vec![(
                    project,
                    super::init_chat::project(url, self.credential_env.as_deref()).await?,
                )]
            }
            None if self.demo => vec![
                (project.with_file_name("helpdesk.toml"), MANIFEST.to_owned()),
                (project, PROJECT.to_owned()),
            ],
            None => vec![(project, STARTER.to_owned())],
        };
        if let Some((file, _)) = files.iter().find(|(file, _)| file.symlink_metadata().is_ok()) {
            return Err(Failure::exists(file));
        }
        for (file, text) in &files {
            write_file(file, |out| out.write_all(text.as_bytes()))?;
            tell(format_args!("Wrote {}.", file.display()));
            if context.json {
                print_json(&json!({ "wrote": file.to_string_lossy() }));
            }
        }
        let next = if self.openapi.is_some() {
            "set the address and two actors in the project file; then `bridge check --live` and \
             `bridge explore`"
        } else {
            "`bridge check`, and then `bridge run`"
        };
        tell(format_args!("Next: {next}. Keep `.bridge/` out of git."));
        Ok(0)
    }
}

/// Names the first few of what was left out for one reason, and counts the rest.
fn warn_of(left_out: &[LeftOut]) {
    const MOST_NAMED: usize = 5;
    let mut counts = BTreeMap::<&str, usize>::new();
    for one in left_out {
        let count = counts.entry(&one.why).or_default();
        *count += 1;
        if *count <= MOST_NAMED {
            warn(format_args!("left out {one}"));
        }
    }
    for (why, count) in counts.into_iter().filter(|(_, count)| *count > MOST_NAMED) {
        warn(format_args!("left out {} more for this reason: {why}", count - MOST_NAMED));
    }
}

/// The manifest, and a project that permits nothing unless there is a project already.
fn imported(import: Import, project: &Path) -> Vec<(PathBuf, String)> {
    warn_of(&import.left_out);
    for warning in &import.warnings {
        warn(warning);
    }
    let mut name = format!("{}.toml", import.name);
    if project.file_name().is_some_and(|own| *own == *name) {
        name = format!("{}-manifest.toml", import.name);
    }
    let address = import.address.as_deref().unwrap_or("http://127.0.0.1:8080");
    let credential =
        if import.needs_credential { "credential = { env = \"PRODUCT_TOKEN\" }\n" } else { "" };
    let own_token =
        if import.needs_credential { "# credential = { env = \"SECOND_TOKEN\" }\n" } else { "" };
    let tool = json!(import.tools.first());
    let text = format!(
        "name = {}\nintegration = {}\naddress = {}\n\n\
         [actors.user]\n# Name the tools that this actor may use, such as {tool}, or \"*\" for all.\n\
         permit = []\n{credential}\n\
         # `bridge explore` needs a second actor, with another ordinary account.\n\
         # To test sharing, give both actors the `login` and `id` of their accounts.\n\
         # [actors.colleague]\n# permit = [\"*\"]\n{own_token}\n\
         # [jobs.first]\n# actor = \"user\"\n# errand = \"Try the API.\"\n# grant = [{tool}]\n\
         # script = [{{ call = {tool} }}]\n",
        json!(import.name),
        json!(name),
        json!(address),
    );
    let own = project.symlink_metadata().is_err().then(|| (project.to_owned(), text));
    [(project.with_file_name(name), import.manifest)].into_iter().chain(own).collect()
}
