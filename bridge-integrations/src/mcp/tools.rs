//! The server's tools, under the run's credential.

use std::sync::Arc;

use bridge_core::capability::{self, Args, Catalog, Scope, Signature, Site, ToolResult, Visit};
use bridge_core::{Fault, async_trait, excerpt, json};
use rmcp::model::ErrorCode;

use super::server::{Door, Server};
use super::trouble::Trouble;

pub(super) struct Tools {
    server: Arc<Server>,
    /// A manifest's own `[tools]`, which hide the server's of the same name.
    written: Option<Arc<dyn capability::Tools>>,
}

impl Tools {
    pub(super) fn new(server: &Arc<Server>, written: Option<Arc<dyn capability::Tools>>) -> Self {
        Self { server: Arc::clone(server), written }
    }

    fn written(&self, tool: &str) -> Option<&Arc<dyn capability::Tools>> {
        let has = |tools: &[Signature]| tools.iter().any(|one| one.name == tool);
        self.written.as_ref().filter(|tools| tools.catalog().fixed().is_some_and(has))
    }

    async fn list_through(&self, door: &Door, scope: &Scope) -> Result<Vec<Signature>, Fault> {
        let listed = async { self.server.session(door, scope).await?.list().await };
        let listed = listed.await.map_err(|why| self.server.fault(door, "`tools/list` on", why))?;
        let written = self.written.as_ref().map(|tools| tools.catalog());
        let mut tools = written.as_ref().and_then(Catalog::fixed).unwrap_or_default().to_vec();
        for tool in listed.into_iter().filter(|tool| self.written(&tool.name).is_none()) {
            let typed = self.server.typed.get(&tool.name).into_iter().flatten();
            tools.push(typed.fold(tool, Signature::typed));
        }
        Ok(tools)
    }
}

#[async_trait]
impl capability::Tools for Tools {
    fn catalog(&self) -> Catalog {
        Catalog::Live
    }

    async fn list(&self, visit: &Visit) -> Result<Vec<Signature>, Fault> {
        self.list_through(&self.server.actor_door(visit)?, visit.scope()).await
    }

    async fn survey(&self, site: &Site, visit: &Visit) -> Result<Vec<Signature>, Fault> {
        if visit.credential().is_some() {
            self.list(visit).await
        } else if self.server.knows_admin() {
            let door = self.server.admin_door(site, Some(visit.who())).await?;
            self.list_through(&door, site.scope()).await
        } else {
            self.list(visit).await.map_err(|fault| fault.context("without any credential"))
        }
    }

    fn validate(&self, tool: &Signature, args: &Args) -> Result<(), String> {
        self.written(&tool.name).map_or_else(|| tool.check(args), |own| own.validate(tool, args))
    }

    async fn call(&self, visit: &Visit, tool: &str, args: &Args) -> Result<ToolResult, Fault> {
        match self.written(tool) {
            Some(written) => written.call(visit, tool, args).await,
            None => {
                let door = self.server.actor_door(visit)?;
                call(&self.server, &door, visit.scope(), tool, args.clone()).await
            }
        }
    }
}

/// Calls a tool. A "no" at any layer is a result; only a breakdown is a fault.
pub(super) async fn call(
    server: &Server,
    door: &Door,
    scope: &Scope,
    tool: &str,
    args: Args,
) -> Result<ToolResult, Fault> {
    let session = server.session(door, scope).await;
    let session = session.map_err(|why| server.fault(door, "greeting", why).without_effect())?;
    match session.call(tool, args).await {
        Ok(result) => Ok(result),
        Err(Trouble::Status(status @ 400..=499, body)) => {
            Ok(ToolResult::rejected(body).with_status(status))
        }
        Err(Trouble::Error(error)) if error.code != ErrorCode::INTERNAL_ERROR => {
            Ok(ToolResult::rejected(json!(error)))
        }
        Err(why) => Err(server.fault(door, &format!("`{}` on", excerpt(tool)), why)),
    }
}
