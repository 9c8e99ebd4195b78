//! The start of every request: where it goes, and with whose rights.

use bridge_core::capability::{Site, Visit};
use bridge_core::{Fault, excerpt};

use super::Gitea;
use crate::client::{Answer, Call, Method, StatusCode};

pub(super) const ADMIN_USER: &str = "admin_user";
pub(super) const ADMIN_PASSWORD: &str = "admin_password";

impl Gitea {
    /// A request under `/api/v1`, as the administrator.
    pub(super) fn admin(&self, site: &Site, method: Method) -> Result<Call, Fault> {
        let (user, password) = (site.secret(ADMIN_USER)?, site.secret(ADMIN_PASSWORD)?);
        let call = self.client.request(method, site.address()).path("api/v1");
        Ok(call.scope(site.scope()).basic(user.expose(), password, site.scope()))
    }

    /// A request under the repository, as the administrator.
    pub(super) fn admin_in_repo(&self, site: &Site, method: Method) -> Result<Call, Fault> {
        Ok(self.enter_repo(self.admin(site, method)?))
    }

    /// A request under the repository, with the run's token.
    pub(super) fn actor_in_repo(&self, visit: &Visit, method: Method) -> Result<Call, Fault> {
        let token = visit.credential().ok_or_else(|| Fault::ours("the actor has no token"))?;
        let call = self.client.request(method, visit.address()).path("api/v1");
        Ok(self.enter_repo(call).visit(visit).bearer(token))
    }

    fn enter_repo(&self, call: Call) -> Call {
        call.path("repos").segment(&self.owner).segment(&self.repo)
    }
}

/// A successful answer, or `None` for a 404.
pub(super) async fn found(call: Call) -> Result<Option<Answer>, Fault> {
    match call.fetch().await? {
        answer if answer.status() == StatusCode::NOT_FOUND => Ok(None),
        answer => answer.success().map(Some),
    }
}

/// The names in a file's path, none of which leads out of the repository.
pub(super) fn file_names(path: &str) -> Result<Vec<&str>, String> {
    let names: Vec<_> = path.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
    if names.contains(&"..") {
        return Err(format!("the path `{}` has `..`; start from the top folder", excerpt(path)));
    }
    Ok(names)
}

/// Adds a file's path to a request.
pub(super) fn with_file(call: Call, path: &str) -> Result<Call, Fault> {
    Ok(file_names(path).map_err(Fault::ours)?.into_iter().fold(call, Call::segment))
}
