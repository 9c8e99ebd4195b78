//! The fake product with one flaw.

use async_trait::async_trait;
use bridge_core::capability::*;
use bridge_core::lease::{Lease, Revocation};
use bridge_core::{Fault, Integration, Project, Secret, Value};
use bridge_testkit::{Call, fake};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flaw {
    Down,
    FindsAnyone,
    FindsNobody,
    ChangesIds,
    RetiresOnce,
    SharesToken,
    EmptyToken,
    DeadToken,
    RefusesTemp,
    DeadTokenOfTemp,
    NoId,
    TokenAsId,
    RevokesNothing,
    RevokesOnlyWithSecret,
    RevokesAll,
    RevokesOnce,
    DoubledTool,
    MistypedParameter,
    RejectsCalls,
    Mute,
    Endless,
    NoGreeting,
    NoReference,
}

#[derive(Clone)]
pub(super) struct Flawed(Flaw, fake::Product);

impl Flawed {
    pub(super) fn project(flaw: Flaw) -> Project {
        let flawed = Self(flaw, fake::Product::new());
        let integration = Integration::new("flawed", "1.0.0", flawed.clone())
            .with_actors(flawed.clone())
            .with_retire(flawed.clone())
            .with_credentials(flawed.clone())
            .with_tools(flawed.clone())
            .with_conversation(flawed.clone())
            .with_publish(flawed.clone());
        flawed.1.project().with_integration(integration)
    }
}

#[async_trait]
impl Target for Flawed {
    async fn health(&self, _: &Site) -> Result<Health, Fault> {
        Ok(if self.0 == Flaw::Down { Health::down("closed for lunch") } else { Health::up("open") })
    }
}

#[async_trait]
impl Actors for Flawed {
    async fn find(&self, site: &Site, who: &Identity) -> Result<Option<Value>, Fault> {
        let found = self.1.find(site, who).await?;
        Ok(match self.0 {
            Flaw::FindsAnyone => Some(1.into()),
            Flaw::FindsNobody => None,
            Flaw::ChangesIds => found.map(|_| self.1.count(Call::FindAccount).into()),
            _ => found,
        })
    }

    async fn create(&self, site: &Site, who: &Identity) -> Result<Value, Fault> {
        self.1.create(site, who).await
    }
}

#[async_trait]
impl Retire for Flawed {
    async fn retire(&self, site: &Site, who: &Identity) -> Result<(), Fault> {
        if self.0 == Flaw::RetiresOnce && !self.1.accounts().contains(&who.login) {
            return Err(Fault::product("404"));
        }
        self.1.retire(site, who).await
    }
}

#[async_trait]
impl Credentials for Flawed {
    fn revocation(&self) -> Revocation {
        match self.0 {
            Flaw::NoId | Flaw::TokenAsId => Revocation::ById,
            _ => Revocation::ByKey,
        }
    }

    async fn issue(&self, site: &Site, lease: &Lease) -> Result<Issued, Fault> {
        let is_temp = lease.who.name == "temp";
        if self.0 == Flaw::RefusesTemp && is_temp {
            return Err(Fault::product("wrong password").without_effect());
        }
        let secret = self.1.issue(site, lease).await?.secret;
        Ok(match self.0 {
            Flaw::DeadTokenOfTemp if is_temp => Issued::new(Secret::new("not a token")),
            Flaw::SharesToken => Issued::new(self.1.issued_secrets().remove(0)),
            Flaw::EmptyToken => Issued::new(Secret::new("")),
            Flaw::DeadToken => Issued::new(Secret::new(format!("not {}", secret.expose()))),
            Flaw::TokenAsId => Issued::new(secret.clone()).with_id(secret.expose()),
            _ => Issued::new(secret),
        })
    }

    async fn revoke(&self, site: &Site, lease: &Lease) -> Result<(), Fault> {
        let live = self.1.live_credentials();
        let keys = match self.0 {
            Flaw::RevokesNothing => Vec::new(),
            Flaw::RevokesOnlyWithSecret if lease.secret.is_none() => Vec::new(),
            Flaw::RevokesAll => live,
            Flaw::RevokesOnce if !live.contains(&lease.key) => return Err(Fault::product("404")),
            _ => vec![lease.key.clone()],
        };
        for key in keys {
            self.1.revoke(site, &Lease::new(key, lease.who.clone())).await?;
        }
        Ok(())
    }
}

#[async_trait]
impl Tools for Flawed {
    fn catalog(&self) -> Catalog {
        let search = Signature::new("search", "Searches.").param("q", Param::String);
        match self.0 {
            Flaw::DoubledTool => [search.clone(), search].into(),
            Flaw::MistypedParameter => [search.typed("query")].into(),
            _ => [search].into(),
        }
    }

    async fn call(&self, visit: &Visit, tool: &str, args: &Args) -> Result<ToolResult, Fault> {
        let result = self.1.call(visit, tool, args).await?;
        Ok(if self.0 == Flaw::RejectsCalls { ToolResult::rejected("no") } else { result })
    }
}

#[async_trait]
impl Conversation for Flawed {
    fn greets(&self) -> bool {
        self.0 == Flaw::NoGreeting
    }

    async fn open(&self, visit: &Visit) -> Result<Box<dyn Channel>, Fault> {
        match self.0 {
            Flaw::Mute | Flaw::Endless => Ok(Box::new(self.clone())),
            _ => self.1.open(visit).await,
        }
    }
}

#[async_trait]
impl Channel for Flawed {
    async fn send(&mut self, _: &str) -> Result<(), Fault> {
        Ok(())
    }

    async fn receive(&mut self) -> Result<Option<Reply>, Fault> {
        Ok((self.0 == Flaw::Endless).then(|| Reply::text("and another thing")))
    }
}

#[async_trait]
impl Publish for Flawed {
    async fn publish(&self, visit: &Visit, artifact: &Artifact) -> Result<String, Fault> {
        let reference = self.1.publish(visit, artifact).await?;
        Ok(if self.0 == Flaw::NoReference { String::new() } else { reference })
    }
}
