//! `[sql]`, and each `[oracle.NAME]` that has an `sql`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use bridge_core::capability::Args;
use bridge_core::check::Path;
use bridge_core::file::{Section, duration};
use bridge_core::{Integration, Refusals, Setup};
use serde::Deserialize;

use super::{Database, Question, SqlOracle};
use crate::client::Transport;
use crate::request::{Placeholders, Template};
use crate::tables::SQL;
use crate::tables::params::Params;
use crate::tables::step::{entries, entries_with};

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    secret: Option<String>,
    file: Option<PathBuf>,
    max_rows: Option<NonZeroUsize>,
    #[serde(default, with = "duration::optional")]
    timeout: Option<Duration>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct QuestionKeys {
    #[serde(default)]
    about: String,
    sql: String,
    #[serde(default)]
    bind: Vec<String>,
    value: Option<Path>,
}

/// Adds the questions of a project file's `[oracle]` and `[sql]` tables to an integration.
///
/// Call it where the integration is [built](bridge_core::Registry::with_configurable). A project
/// without those tables gets the integration as it was.
///
/// # Errors
/// Every mistake in those tables.
pub fn with_project_questions(
    integration: Integration,
    setup: &Setup,
    transport: &Transport,
) -> Result<Integration, Refusals> {
    let (file, mut refusals) = (setup.sections(&["sql", "oracle"]), Refusals::default());
    for (_, at) in entries(&file.at("oracle"), &mut refusals) {
        if !at.at(SQL).exists() {
            refusals.push(at.refuse("here a question is a query; give it an `sql`"));
        }
    }
    let integration = attach(integration, &file, transport, &Args::new(), &mut refusals);
    refusals.into_result(integration)
}

/// Adds those of a file's questions that are queries, and declares the secret that they need.
pub(crate) fn attach(
    mut integration: Integration,
    file: &Section,
    transport: &Transport,
    settings: &Args,
    refusals: &mut Refusals,
) -> Integration {
    let table = file.at("sql");
    let keys: Keys = table.read_partial(refusals).unwrap_or_default();
    let mut oracle = SqlOracle::at(database(&table, &keys, refusals));
    oracle.max_rows = keys.max_rows.map_or(oracle.max_rows, Into::into);
    oracle.timeout = keys.timeout.unwrap_or(oracle.timeout);
    (oracle.transport, oracle.settings) = (transport.clone(), settings.clone());

    let known = Placeholders::new().with_actor();
    let known = known.with(settings.keys().map(|name| format!("settings.{name}")));
    let read = |(name, at): (String, Section)| question(&name, &at, known.clone(), refusals);
    oracle.questions = entries_with(&file.at("oracle"), SQL).filter_map(read).collect();
    if oracle.questions.is_empty() {
        return integration;
    }
    if let Database::Secret(name) = &oracle.database
        && integration.secrets().all(|(declared, _)| declared != name)
    {
        integration = integration.with_secret(name, "The connection string of the database.");
    }
    integration.with_further_oracle(oracle)
}

fn database(table: &Section, keys: &Keys, refusals: &mut Refusals) -> Database {
    // Refusals quote a secret's name, so a connection string must never be taken for one.
    let is_name = |name: &&str| name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    let name = keys.secret.as_deref().filter(is_name);
    if keys.secret.is_some() && name.is_none() {
        let problem = "give the name of a secret; the project's [secrets] says where its value is";
        refusals.push(table.at("secret").refuse(problem));
    }
    let Some(file) = &keys.file else { return Database::Secret(name.unwrap_or("database").into()) };
    if keys.secret.is_some() {
        refusals.push(table.at("file").refuse("give it or `secret`, not both"));
    } else if file.to_string_lossy().contains("://") {
        refusals.push(table.at("file").refuse("give a path; a connection string is a `secret`"));
    }
    Database::File(table.resolve(file))
}

fn question(
    name: &str,
    table: &Section,
    known: Placeholders,
    refusals: &mut Refusals,
) -> Option<Question> {
    let params = Params::read(table, refusals);
    let known = params.placeholders(known);
    let keys: QuestionKeys = table.without(Params::KEYS).read_partial(refusals)?;
    let anything = Placeholders::new().with(["*"]);
    let spliced = Template::parse(&keys.sql, &anything);
    if spliced.is_ok_and(|sql| sql.names().any(|name| name.contains('.'))) {
        let problem = "a value is never put into a query's text; write $1, and list it in `bind`";
        refusals.push(table.at(SQL).refuse(problem));
    }
    let at = table.at("bind");
    let bind =
        (0..keys.bind.len()).filter_map(|i| refusals.keep(Template::read(&at.item(i), &known)));
    let bind: Vec<_> = bind.collect();
    let used: Vec<_> = bind.iter().flat_map(Template::names).collect();
    let signature = params.signature_using(name, &keys.about, &used);
    Some(Question { params, bind, value: keys.value, ..Question::new(signature, &keys.sql) })
}
