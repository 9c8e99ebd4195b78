//! The command line and the environment of a server that is started here.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use bridge_core::file::Section;
use bridge_core::{Fault, Refusals, excerpt};

use super::server::Side;
use crate::request::{Placeholders, Template, Values, literal};
use crate::tables::step::entries;
use bridge_core::os;

/// A program as a file writes it.
pub(super) struct Program {
    command: Vec<Template>,
    /// Where the file is: a program's path starts there.
    home: PathBuf,
    folder: PathBuf,
    inherit: Vec<String>,
    env: Variables,
    actor_env: Variables,
    admin_env: Variables,
}

type Variables = Vec<(String, Template)>;

/// A program with its values filled in. It holds secrets, so it has no `Debug`.
#[derive(Clone, PartialEq)]
pub(super) struct Launch {
    program: PathBuf,
    args: Vec<String>,
    folder: PathBuf,
    env: BTreeMap<String, OsString>,
}

impl Program {
    pub(super) const KEYS: [&str; 6] =
        ["command", "folder", "inherit", "env", "actor_env", "admin_env"];

    /// Reads its keys. A command line is there for all to see, so it may use only `public` values.
    pub(super) fn read(
        table: &Section,
        [public, actor, admin]: [Placeholders; 3],
        refusals: &mut Refusals,
    ) -> Self {
        let at = table.at("command");
        let words = refusals.keep(at.read::<Vec<String>>());
        if words.as_ref().is_some_and(Vec::is_empty) {
            refusals.push(at.refuse("give a program and its arguments, as [\"npx\", \"server\"]"));
        }
        let words = 0..words.map_or(0, |words| words.len());
        let command = words.filter_map(|i| refusals.keep(Template::read(&at.item(i), &public)));
        let command = command.collect();
        let home = table.resolve(".");
        let home = std::path::absolute(&home).unwrap_or(home);
        let folder = refusals.keep(table.at("folder").optional::<PathBuf>()).flatten();
        Self {
            command,
            folder: home.join(folder.unwrap_or_default()),
            home,
            inherit: refusals.keep(table.at("inherit").optional()).flatten().unwrap_or_default(),
            env: variables(&table.at("env"), &public, refusals),
            actor_env: variables(&table.at("actor_env"), &actor, refusals),
            admin_env: variables(&table.at("admin_env"), &admin, refusals),
        }
    }

    pub(super) fn needs_credential(&self) -> bool {
        self.actor_env.iter().flat_map(|(_, value)| value.names()).any(|name| name == "credential")
    }

    pub(super) fn knows_admin(&self) -> bool {
        !self.admin_env.is_empty()
    }

    /// A variable whose placeholder has no value is left out.
    pub(super) fn launch(&self, side: Side, values: &Values) -> Result<Launch, Fault> {
        let words: Option<Vec<_>> = self.command.iter().map(|word| word.text(values)).collect();
        let Some([name, args @ ..]) = words.as_deref() else {
            return Err(Fault::ours("a placeholder in `command` has no value"));
        };
        let program = os::find_program(name, &self.home).ok_or_else(|| {
            Fault::ours(format!(
                "the program `{}` is not found; install it, or give its path in `command`",
                excerpt(name)
            ))
        })?;
        let own = match side {
            Side::Actor => &self.actor_env,
            Side::Admin => &self.admin_env,
        };
        let inherited =
            self.inherit.iter().filter_map(|name| Some((name.clone(), std::env::var_os(name)?)));
        let written = (self.env.iter().chain(own))
            .filter_map(|(name, value)| Some((name.clone(), value.text(values)?.into())));
        let env = inherited.chain(written).collect();
        Ok(Launch { program, args: args.to_vec(), folder: self.folder.clone(), env })
    }
}

impl Launch {
    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args).current_dir(&self.folder).env_clear().envs(&self.env);
        command
    }

    /// The program's file name, for messages.
    pub(super) fn name(&self) -> String {
        excerpt(&self.program.file_name().unwrap_or_default().to_string_lossy())
    }
}

fn variables(table: &Section, known: &Placeholders, refusals: &mut Refusals) -> Variables {
    let read = |name: &str, at: &Section| -> Result<Template, Refusals> {
        let value = Template::read(at, known)?;
        if name.is_empty() || name.contains(['=', '\0']) {
            Err(at.refuse("this cannot be the name of a variable").into())
        } else if literal::is_secret_header(name, &value) {
            Err(at.refuse(literal::REFUSAL).into())
        } else {
            Ok(value)
        }
    };
    let entries = entries(table, refusals).into_iter();
    entries.filter_map(|(name, at)| refusals.keep(read(&name, &at)).map(|it| (name, it))).collect()
}
