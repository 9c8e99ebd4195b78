//! An integration in Rust: the demo helpdesk's health, and its word on vendors.

use bridge_core::capability::{Args, Health, Identity, Oracle, Param, Signature, Site, Target};
use bridge_core::{Fault, Integration, Value, async_trait};
use bridge_integrations::client::Client;

#[derive(Clone, Default)]
struct Vendors(Client);

#[async_trait]
impl Target for Vendors {
    async fn health(&self, site: &Site) -> Result<Health, Fault> {
        self.0.get(site.address()).path("/health").fetch().await?.success()?;
        Ok(Health::up("/health answers"))
    }
}

#[async_trait]
impl Oracle for Vendors {
    fn questions(&self) -> Vec<Signature> {
        vec![Signature::new("vendor", "What we have agreed with it.").param("name", Param::String)]
    }

    async fn ask(&self, site: &Site, _: &Identity, _: &str, args: &Args) -> Result<Value, Fault> {
        let name = args["name"].as_str().unwrap_or_default();
        let call = self.0.get(site.address()).path("/admin/vendors").segment(name);
        call.bearer(site.secret("admin_token")?).fetch().await?.success()?.json()
    }
}

/// The integration.
pub fn vendors() -> Integration {
    let vendors = Vendors::default();
    Integration::new("vendors", "1.0.0", vendors.clone())
        .with_secret("admin_token", "An administrator's API token.")
        .with_oracle(vendors)
}
