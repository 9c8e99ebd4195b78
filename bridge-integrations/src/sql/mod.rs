//! An oracle that reads the product's own database: SQLite (`sql-sqlite`) or PostgreSQL
//! (`sql-postgres`).
//!
//! Each question is one statement with bound parameters, on a connection that cannot write. Its
//! answer is a list of rows, each an object by column name.
//!
//! ```
//! use bridge_core::Integration;
//! use bridge_core::capability::{Param, Signature};
//! use bridge_integrations::sql::{Question, SqlOracle};
//!
//! fn with_truth(desk: Integration) -> Result<Integration, String> {
//!     let terms = Signature::new("terms", "A vendor's terms.").param("vendor", Param::String);
//!     let terms = Question::new(terms, "SELECT terms FROM vendors WHERE name = $1")
//!         .bind("{{args.vendor}}")?
//!         .value("$[0].terms")?;
//!     let oracle = SqlOracle::new("database").with_question(terms);
//!     Ok(desk.with_secret("database", "A connection string.").with_oracle(oracle))
//! }
//! ```

#[cfg(feature = "sql-postgres")]
mod postgres;
mod question;
mod read;
mod rows;
#[cfg(feature = "sql-sqlite")]
mod sqlite;

use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use bridge_core::capability::{Args, Identity, Oracle, Signature, Site};
use bridge_core::file::duration;
use bridge_core::{Fault, Value};

pub use question::Question;
pub(crate) use read::attach;
pub use read::with_project_questions;

use crate::client::Transport;
use crate::request::Values;
use crate::tables::params::asked;

/// Questions that a database answers.
#[derive(Debug, Clone)]
#[must_use]
pub struct SqlOracle {
    database: Database,
    questions: Vec<Question>,
    max_rows: usize,
    timeout: Duration,
    transport: Transport,
    settings: Args,
}

#[derive(Debug, Clone)]
enum Database {
    /// The name of the secret that holds a connection string.
    Secret(String),
    File(PathBuf),
}

/// A statement that is ready to run.
struct Query {
    sql: String,
    params: Vec<Value>,
    timeout: Duration,
    max_rows: usize,
}

impl SqlOracle {
    /// An oracle whose connection string is the project's secret of this name: `sqlite:PATH`, a
    /// `postgres://` URL, or PostgreSQL's `key=value` pairs.
    ///
    /// [Declare](bridge_core::Integration::with_secret) that secret.
    pub fn new(secret: impl Into<String>) -> Self {
        Self::at(Database::Secret(secret.into()))
    }

    /// An oracle on a SQLite file.
    #[cfg(feature = "sql-sqlite")]
    pub fn sqlite(file: impl Into<PathBuf>) -> Self {
        Self::at(Database::File(file.into()))
    }

    fn at(database: Database) -> Self {
        Self {
            database,
            questions: Vec::new(),
            max_rows: 1000,
            timeout: Duration::from_secs(10),
            transport: Transport::default(),
            settings: Args::new(),
        }
    }

    /// Adds a question.
    pub fn with_question(mut self, question: Question) -> Self {
        self.questions.push(question);
        self
    }

    /// Sets the most rows of one answer: 1,000 by default. More is an error, not a shorter list.
    pub fn with_max_rows(self, max_rows: usize) -> Self {
        Self { max_rows, ..self }
    }

    /// Sets how long one question may take: 10 seconds by default.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Sets the certificates that a PostgreSQL server is checked against.
    pub fn with_transport(self, transport: Transport) -> Self {
        Self { transport, ..self }
    }

    async fn rows(&self, site: &Site, query: Query) -> Result<Value, Fault> {
        let text = match &self.database {
            Database::File(file) => return on_sqlite(file.clone(), query).await,
            Database::Secret(name) => site.secret(name)?.expose(),
        };
        match text.strip_prefix("sqlite:") {
            Some(path) => on_sqlite(path.strip_prefix("//").unwrap_or(path).into(), query).await,
            #[cfg(feature = "sql-postgres")]
            None => postgres::rows(text, &self.transport, site.scope(), query).await,
            #[cfg(not(feature = "sql-postgres"))]
            None => Err(Fault::ours(
                "the connection string does not start with `sqlite:`, and this program was built \
                 without the feature `sql-postgres`",
            )),
        }
    }
}

#[cfg(feature = "sql-sqlite")]
use sqlite::rows as on_sqlite;

#[cfg(not(feature = "sql-sqlite"))]
async fn on_sqlite(_: PathBuf, _: Query) -> Result<Value, Fault> {
    Err(Fault::ours("this program was built without the feature `sql-sqlite`"))
}

#[async_trait]
impl Oracle for SqlOracle {
    fn questions(&self) -> Vec<Signature> {
        self.questions.iter().map(|question| question.signature.clone()).collect()
    }

    async fn ask(
        &self,
        site: &Site,
        who: &Identity,
        question: &str,
        args: &Args,
    ) -> Result<Value, Fault> {
        let question =
            asked(&self.questions, (question, args), |one| (&one.signature, &one.params))?;
        let values = Values::new(site.address(), site.scope())
            .with_actor(who)
            .with("settings", self.settings.clone())
            .with("args", args.clone());
        let (sql, params) = (question.sql.clone(), question.bound(&values)?);
        let query = Query { sql, params, timeout: self.timeout, max_rows: self.max_rows };
        let late = |_| {
            let time = duration::show(self.timeout);
            Fault::ours(format!("the query took more than {time}; narrow it or raise `timeout`"))
        };
        question.answer(
            tokio::time::timeout(self.timeout, self.rows(site, query)).await.map_err(late)??,
        )
    }
}
