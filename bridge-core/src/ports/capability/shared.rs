//! An `Arc` of a capability is that capability, so one value can be declared several times over.

// A default that is not forwarded would change the capability.
#![deny(clippy::missing_trait_methods)]

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use super::{
    Actors, CallReporting, Catalog, Channel, Conversation, Credentials, Issued, Medium, Oracle,
    Publish, Retire, Site, Target, Tools, Visit,
};
use crate::base::Fault;
use crate::data::{Args, Artifact, Health, Identity, Lease, Revocation, Signature, ToolResult};

macro_rules! forward {
    ($name:ident {
        $(fn $plain:ident($($p:ident: $p_type:ty),*) -> $p_out:ty;)*
        => $(async fn $method:ident($($a:ident: &$a_type:ty),*) -> $a_out:ty;)*
    }) => {
        #[async_trait]
        impl<T: $name + ?Sized> $name for Arc<T> {
            $(fn $plain(&self, $($p: $p_type),*) -> $p_out {
                T::$plain(self, $($p),*)
            })*
            $(async fn $method(&self, $($a: &$a_type),*) -> Result<$a_out, Fault> {
                T::$method(self, $($a),*).await
            })*
        }
    };
}

forward!(Target {
    fn check_address(address: &str) -> Result<(), String>;
    =>
    async fn health(site: &Site) -> Health;
});
forward!(Actors {
    fn roles() -> Vec<String>;
    =>
    async fn find(site: &Site, who: &Identity) -> Option<Value>;
    async fn create(site: &Site, who: &Identity) -> Value;
    async fn align(site: &Site, who: &Identity) -> ();
});
forward!(Retire { => async fn retire(site: &Site, who: &Identity) -> (); });
forward!(Credentials {
    fn revocation() -> Revocation;
    fn recipe() -> Option<String>;
    =>
    async fn issue(site: &Site, lease: &Lease) -> Issued;
    async fn revoke(site: &Site, lease: &Lease) -> ();
});
forward!(Tools {
    fn catalog() -> Catalog;
    fn only_reads(tool: &str) -> bool;
    fn validate(tool: &Signature, args: &Args) -> Result<(), String>;
    =>
    async fn list(visit: &Visit) -> Vec<Signature>;
    async fn survey(site: &Site, visit: &Visit) -> Vec<Signature>;
    async fn call(visit: &Visit, tool: &str, args: &Args) -> ToolResult;
});
forward!(Conversation {
    fn greets() -> bool;
    fn medium() -> Medium;
    fn stays_connected() -> bool;
    fn asks_approval() -> bool;
    fn call_reporting() -> CallReporting;
    =>
    async fn open(visit: &Visit) -> Box<dyn Channel>;
});
forward!(Oracle {
    fn questions() -> Vec<Signature>;
    =>
    async fn ask(site: &Site, who: &Identity, question: &str, args: &Args) -> Value;
});
forward!(Publish { => async fn publish(visit: &Visit, artifact: &Artifact) -> String; });
