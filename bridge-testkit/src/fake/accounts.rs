//! The fake product's accounts and credentials.

use async_trait::async_trait;
use bridge_core::capability::{Actors, Credentials, Identity, Issued, Retire, Site, Visit};
use bridge_core::lease::{Lease, Revocation};
use bridge_core::{Fault, Secret, Value};

use super::product::{Credential, Product};
use crate::Call;

#[async_trait]
impl Actors for Product {
    async fn find(&self, _: &Site, who: &Identity) -> Result<Option<Value>, Fault> {
        self.take(Call::FindAccount, &who.login, Value::Null).await?;
        Ok(self.read(|state| state.accounts.get(&who.login).map(|id| (*id).into())))
    }

    async fn create(&self, _: &Site, who: &Identity) -> Result<Value, Fault> {
        self.take(Call::CreateAccount, &who.login, Value::Null).await?;
        self.change(|state| {
            if state.accounts.contains_key(&who.login) {
                return Err(Fault::product("the login is taken").without_effect());
            }
            state.accounts_made += 1;
            state.accounts.insert(who.login.clone(), state.accounts_made);
            Ok(state.accounts_made.into())
        })
    }

    async fn align(&self, _: &Site, who: &Identity) -> Result<(), Fault> {
        self.take(Call::AlignAccount, &who.login, Value::Null).await
    }
}

#[async_trait]
impl Retire for Product {
    async fn retire(&self, _: &Site, who: &Identity) -> Result<(), Fault> {
        self.take(Call::RetireAccount, &who.login, Value::Null).await?;
        self.change(|state| state.accounts.remove(&who.login));
        Ok(())
    }
}

#[async_trait]
impl Credentials for Product {
    fn revocation(&self) -> Revocation {
        self.read(|state| state.revocation).unwrap_or(Revocation::ByKey)
    }

    async fn issue(&self, _: &Site, lease: &Lease) -> Result<Issued, Fault> {
        self.take(Call::Issue, &lease.key, Value::Null).await?;
        Ok(self.change(|state| {
            let id = state.credentials.len();
            let secret = Secret::new(format!("{:032x}", fastrand::u128(..)));
            let key = lease.key.clone();
            state.credentials.push(Credential { key, secret: secret.clone(), live: true });
            Issued::new(secret).with_id(id)
        }))
    }

    async fn revoke(&self, _: &Site, lease: &Lease) -> Result<(), Fault> {
        self.take(Call::Revoke, &lease.key, Value::Null).await?;
        let revocation = self.revocation();
        self.change(|state| {
            for (id, credential) in state.credentials.iter_mut().enumerate() {
                credential.live &= !match revocation {
                    Revocation::ByKey => lease.key == credential.key,
                    Revocation::ById => lease.id == id,
                    Revocation::BySecret { .. } => credential.is(lease.secret.as_ref()),
                    _ => false,
                };
            }
        });
        Ok(())
    }
}

impl Credential {
    fn is(&self, secret: Option<&Secret>) -> bool {
        secret.is_some_and(|secret| secret.expose() == self.secret.expose())
    }
}

impl Product {
    /// Until it has issued a credential it lets anyone in, as a product without accounts does.
    pub(super) fn admits(&self, visit: &Visit) -> bool {
        let fits = |one: &Credential| one.live && one.is(visit.credential());
        self.read(|state| state.credentials.is_empty() || state.credentials.iter().any(fits))
    }
}
