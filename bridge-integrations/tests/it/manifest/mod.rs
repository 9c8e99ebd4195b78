mod access;
mod blame;
mod helpdesk;
mod paging;
mod refusals;
mod schema;
mod teardown;
mod tools;

use bridge_core::capability::{Args, Identity, Site, ToolResult};
use bridge_core::{Fault, Integration, Secret, Value};
use bridge_integrations::manifest;

use crate::support::Stub;

const HEAD: &str = "name = 'shop'\nversion = '1'\ntarget.health = { get = '/health' }\n";

fn shop(rest: &str) -> Integration {
    manifest::parse(&format!("{HEAD}{rest}")).expect("a good manifest")
}

fn ann() -> Identity {
    Identity::new("acme", "ann", None).with_id(7)
}

fn args(value: Value) -> Args {
    serde_json::from_value(value).expect("an object")
}

/// Calls the tool `t`, which is written as `keys`.
async fn call(stub: &Stub, keys: &str, given: Value) -> Result<ToolResult, Fault> {
    let visit = Site::new(&stub.address).visit(ann(), Some(Secret::new("tok")));
    let shop = shop(&format!("[tools.t]\n{keys}"));
    shop.tools().expect("tools").call(&visit, "t", &args(given)).await
}

/// Asks the question `q`, which is written as `keys`.
async fn ask(stub: &Stub, keys: &str) -> Result<Value, Fault> {
    let shop = shop(&format!("[oracle.q]\n{keys}"));
    shop.oracle()
        .expect("an oracle")
        .ask(&Site::new(&stub.address), &ann(), "q", &Args::new())
        .await
}
