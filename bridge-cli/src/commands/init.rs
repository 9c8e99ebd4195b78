//! `init`: files to start from.

use std::path::PathBuf;

use bridge_core::json;
use bridge_testkit::demo::{MANIFEST, PROJECT};

use crate::context::Context;
use crate::failure::{Exit, Failure};
use crate::output::{print_json, tell, write_file};

const STARTER: &str = include_str!("starter.toml");

#[derive(clap::Args)]
pub(crate) struct Init {
    /// Write the demo helpdesk's project and manifest
    #[arg(long)]
    demo: bool,
}

impl Init {
    pub(crate) async fn run(self, context: &Context) -> Exit {
        let project = context.project_file().to_owned();
        let files: Vec<(PathBuf, String)> = if self.demo {
            vec![
                (project.with_file_name("helpdesk.toml"), MANIFEST.to_owned()),
                (project, PROJECT.to_owned()),
            ]
        } else {
            vec![(project, STARTER.to_owned())]
        };
        if let Some((file, _)) = files.iter().find(|(file, _)| file.symlink_metadata().is_ok()) {
            return Err(Failure::refused(format!(
                "{} exists already, and is left as it is",
                file.display()
            )));
        }
        for (file, text) in &files {
            write_file(file, |out| out.write_all(text.as_bytes()))?;
            tell(format_args!("Wrote {}.", file.display()));
            if context.json {
                print_json(&json!({ "wrote": file.to_string_lossy() }));
            }
        }
        tell("Next: `bridge check`, and then `bridge run`. Keep `.bridge/` out of git.");
        Ok(0)
    }
}
