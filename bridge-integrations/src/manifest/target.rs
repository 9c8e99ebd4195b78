//! `[target]`: whether the product is up.

use std::sync::Arc;

use bridge_core::capability::{self, Health, Site};
use bridge_core::file::Section;
use bridge_core::{Fault, Refusals, async_trait};

use crate::client::check_address;
use crate::tables::admin::Admin;
use crate::tables::step::{Step, no_keys_but};

pub(super) struct Target {
    admin: Arc<Admin>,
    /// Missing only in a manifest that is refused, whose other sections must still be read.
    health: Option<Step>,
}

impl Target {
    pub(super) fn read(table: &Section, admin: &Arc<Admin>, refusals: &mut Refusals) -> Self {
        no_keys_but(table, &["health"], refusals);
        let health = Step::read(&table.at("health"), &admin.placeholders(), refusals);
        Self { admin: Arc::clone(admin), health }
    }
}

#[async_trait]
impl capability::Target for Target {
    async fn health(&self, site: &Site) -> Result<Health, Fault> {
        let health = self.health.as_ref().ok_or_else(|| Fault::ours("the manifest was refused"))?;
        let values = self.admin.values(site)?;
        let answer = self.admin.fetch(site, &health.request, &values).await?.success()?;
        Ok(Health::up(format!("{} answered {}", answer.name(), answer.status())))
    }

    fn check_address(&self, address: &str) -> Result<(), String> {
        check_address(address)
    }
}
