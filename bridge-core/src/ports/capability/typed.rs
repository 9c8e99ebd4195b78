//! Tools that are async functions of typed arguments.

use std::sync::Arc;

use async_trait::async_trait;
use futures::future::BoxFuture;
use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Catalog, Tools, Visit};
use crate::base::{Fault, excerpt};
use crate::data::{Args, Signature, ToolResult};

type Call = BoxFuture<'static, Result<ToolResult, Fault>>;

/// [`Tools`] whose arguments are Rust types.
///
/// With the feature `schemars`, `with_tool` derives each schema from its type.
///
/// ```
/// use bridge_core::capability::{Param, Signature, ToolResult, TypedTools};
///
/// #[derive(serde::Deserialize)]
/// struct Search {
///     q: String,
/// }
///
/// let search = Signature::new("search", "Search the notes.").param("q", Param::String);
/// let tools = TypedTools::new().with_signature(search, async |visit, args: Search| {
///     Ok(ToolResult::ok(format!("nothing about {} at {}", args.q, visit.address())))
/// });
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct TypedTools(IndexMap<String, Tool>);

#[derive(Clone)]
struct Tool {
    signature: Signature,
    check: fn(&Args) -> Result<(), String>,
    #[expect(clippy::type_complexity, reason = "an alias would be used once")]
    start: Arc<dyn Fn(&Visit, &Args) -> Result<Call, String> + Send + Sync>,
}

impl TypedTools {
    /// No tools.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a tool whose schema, with the doc comments of its fields, is derived from `A`.
    #[cfg(feature = "schemars")]
    pub fn with_tool<A, F>(
        self,
        name: &str,
        about: &str,
        call: impl Fn(Visit, A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + schemars::JsonSchema,
        F: Future<Output = Result<ToolResult, Fault>> + Send + 'static,
    {
        // Inline, since passwords are found, and some providers read, without following a `$ref`.
        let settings = schemars::generate::SchemaSettings::default().with(|settings| {
            (settings.inline_subschemas, settings.meta_schema) = (true, None);
        });
        let mut schema = settings.into_generator().into_root_schema_for::<A>();
        let schema = std::mem::take(schema.ensure_object());
        self.with_signature(Signature::new(name, about).with_schema(schema), call)
    }

    /// Adds a tool, or replaces the one of that name. Its arguments must fit both the signature
    /// and `A`.
    pub fn with_signature<A, F>(
        mut self,
        signature: Signature,
        call: impl Fn(Visit, A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned,
        F: Future<Output = Result<ToolResult, Fault>> + Send + 'static,
    {
        let start = move |visit: &Visit, args: &Args| -> Result<Call, String> {
            Ok(Box::pin(call(visit.clone(), parse(args)?)))
        };
        let check = |args: &Args| parse::<A>(args).map(drop);
        self.0.insert(signature.name.clone(), Tool { signature, check, start: Arc::new(start) });
        self
    }

    fn tool(&self, name: &str) -> Result<&Tool, String> {
        self.0.get(name).ok_or_else(|| format!("there is no tool `{}`", excerpt(name)))
    }
}

fn parse<A: DeserializeOwned>(args: &Args) -> Result<A, String> {
    // Whole, since an excerpt could cut a password where the scrubber no longer knows it.
    serde_json::from_value(Value::Object(args.clone()))
        .map_err(|error| format!("the arguments do not fit: {error}"))
}

#[async_trait]
impl Tools for TypedTools {
    fn catalog(&self) -> Catalog {
        self.0.values().map(|tool| tool.signature.clone()).collect()
    }

    fn validate(&self, tool: &Signature, args: &Args) -> Result<(), String> {
        tool.check(args)?;
        (self.tool(&tool.name)?.check)(args)
    }

    async fn call(&self, visit: &Visit, tool: &str, args: &Args) -> Result<ToolResult, Fault> {
        let tool = self.tool(tool).map_err(|why| Fault::ours(why).without_effect())?;
        match (tool.start)(visit, args) {
            Ok(call) => call.await,
            Err(why) => Ok(ToolResult::rejected(format!("nothing was sent: {why}"))),
        }
    }
}

impl std::fmt::Debug for TypedTools {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
