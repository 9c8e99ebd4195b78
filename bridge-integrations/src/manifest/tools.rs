//! `[tools.NAME]`: what an actor may do.

use std::collections::{HashMap, HashSet};

use bridge_core::capability::{self, Args, Catalog, Signature, ToolResult, Visit};
use bridge_core::check::Path;
use bridge_core::file::Section;
use bridge_core::{Fault, Refusals, Value, async_trait, excerpt};
use serde::Deserialize;

use super::returns::Schemas;
use crate::request::{Endpoint, Request};
use crate::tables::pages::{Pages, Walk};
use crate::tables::params::{Params, check_typed};
use crate::tables::step::{Step, entries};

pub(super) struct Tools {
    endpoint: Endpoint,
    catalog: Catalog,
    tools: HashMap<String, Tool>,
}

struct Tool {
    request: Request,
    params: Params,
    /// The names of its parameters, if it takes no others.
    declared: Option<HashSet<String>>,
    pages: Option<Pages>,
    optional_body: Option<OptionalBody>,
}

/// What a tool is when it is given none of the arguments of its body.
struct OptionalBody {
    arguments: Vec<String>,
    request: Request,
    params: Params,
}

impl Tool {
    /// The request that these arguments make, and what they must fit.
    fn form_for(&self, args: &Args) -> (&Request, &Params) {
        match &self.optional_body {
            Some(body) if !body.arguments.iter().any(|name| args.contains_key(name)) => {
                (&body.request, &body.params)
            }
            _ => (&self.request, &self.params),
        }
    }

    /// The arguments that validation refuses by name, so that only an `unchecked` step has any.
    fn unknown(&self, args: &Args) -> Args {
        let Some(declared) = &self.declared else { return Args::new() };
        let unknown = args.iter().filter(|(name, _)| !declared.contains(*name));
        unknown.map(|(name, value)| (name.clone(), value.clone())).collect()
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    #[serde(default)]
    about: String,
    #[serde(default)]
    typed: Vec<String>,
    pages: Option<Pages>,
    returns: Option<Value>,
    #[serde(default)]
    optional_body: bool,
}

impl Tools {
    pub(super) fn read(
        table: &Section,
        schemas: &Schemas,
        endpoint: &Endpoint,
        refusals: &mut Refusals,
    ) -> Self {
        let (mut signatures, mut tools) = (Vec::new(), HashMap::new());
        for (name, at) in entries(table, refusals) {
            let params = Params::read(&at, refusals);
            let known = params.placeholders(endpoint.placeholders());
            let step = Step::<Keys>::read(&at.without(Params::KEYS), &known, refusals);
            let Some(Step { request, keys }) = step else { continue };

            let signature = params.signature(&name, &keys.about, &request);
            let mut signature = keys.typed.into_iter().fold(signature, Signature::typed);
            check_typed(&signature, &at.at("typed"), refusals);
            signature.route = Some(endpoint.route(&request));
            signature.returns = keys.returns.and_then(|returns| {
                refusals.keep(schemas.resolve(returns).map_err(|why| at.at("returns").refuse(why)))
            });
            let optional_body = keys.optional_body.then(|| {
                let arguments = request.body_arguments();
                let params = Params::without(&signature, &arguments);
                OptionalBody { arguments, request: request.without_body(), params }
            });
            let declared = Params::closed_names(&signature).filter(|_| !request.uses("args"));
            signatures.push(signature);
            tools
                .insert(name, Tool { request, params, declared, pages: keys.pages, optional_body });
        }
        Self { endpoint: endpoint.clone(), catalog: signatures.into_iter().collect(), tools }
    }

    fn tool(&self, name: &str) -> Result<&Tool, String> {
        self.tools.get(name).ok_or_else(|| format!("there is no tool `{}`", excerpt(name)))
    }
}

#[async_trait]
impl capability::Tools for Tools {
    fn catalog(&self) -> Catalog {
        self.catalog.clone()
    }

    fn validate(&self, tool: &Signature, args: &Args) -> Result<(), String> {
        self.tool(&tool.name)?.form_for(args).1.validate(tool, args)
    }

    fn only_reads(&self, tool: &str) -> bool {
        // Some products sign out by a `GET`.
        let letters = tool.to_lowercase().replace(['_', '-', '.'], "");
        let signs_out = ["logout", "signout"].iter().any(|word| letters.contains(word));
        !signs_out && self.tool(tool).is_ok_and(|tool| tool.request.method().is_safe())
    }

    async fn call(&self, visit: &Visit, tool: &str, args: &Args) -> Result<ToolResult, Fault> {
        let tool = self.tool(tool).map_err(|why| Fault::ours(why).without_effect())?;
        let values = self.endpoint.values(visit).with("args", args.clone());
        let (client, headers) = (self.endpoint.client(), self.endpoint.headers());
        let call =
            match tool.form_for(args).0.call_with(client, headers, &values, tool.unknown(args)) {
                Ok(call) => call,
                // The actor chose a value that cannot stand in a path, and may choose another.
                Err(fault) => {
                    return Ok(ToolResult::rejected(format!("nothing was sent: {fault}")));
                }
            };
        let Some(pages) = &tool.pages else { return call.fetch().await?.tool_result() };
        let (items, budget) =
            (pages.items.clone(), self.endpoint.client().transport().body_limit());
        let items = items.unwrap_or_else(Path::root);
        match pages.walk(&items, budget, |place| place.apply(call.clone()).fetch()).await? {
            Walk::Whole(all) => Ok(ToolResult::ok(all).with_status(200)),
            Walk::Refused(answer) => answer.tool_result(),
        }
    }
}
