//! A call that a file writes: `call` names the tool, and `args` gives its arguments.

use bridge_core::capability::{Scope, ToolResult};
use bridge_core::file::Section;
use bridge_core::{Fault, Refusals, Value, excerpt};

use super::server::{Door, Server};
use super::{CALL, tools};
use crate::request::{Payload, Placeholders, Values};

pub(super) struct Call {
    pub(super) tool: String,
    pub(super) args: Payload,
}

impl Call {
    pub(super) const KEYS: [&str; 2] = [CALL, "args"];

    pub(super) fn read(
        table: &Section,
        known: &Placeholders,
        refusals: &mut Refusals,
    ) -> Option<Self> {
        let tool = refusals.keep(table.at(CALL).read());
        let args = refusals.keep(Payload::read(&table.at("args"), known));
        Some(Self { tool: tool?, args: args? })
    }

    pub(super) async fn send(
        &self,
        server: &Server,
        door: &Door,
        scope: &Scope,
        values: &Values,
    ) -> Result<ToolResult, Fault> {
        let Value::Object(args) = self.args.fill(values) else {
            return Err(Fault::ours("`args` must be a table").without_effect());
        };
        tools::call(server, door, scope, &self.tool, args).await
    }

    /// What the tool answered, to open a message with.
    pub(super) fn quote(&self, result: &ToolResult) -> String {
        let status = result.status.map(|status| format!(" {status}")).unwrap_or_default();
        let body = result.body.as_str().map_or_else(|| excerpt(&result.body.to_string()), excerpt);
        let verb = if result.ok { "answered" } else { "refused" };
        format!("the MCP tool `{}` {verb}{status}: {body}", self.tool)
    }
}
