//! Opening a session.

use super::Bridge;
use crate::base::Fault;
use crate::define::{Job, Plan, Project};
use crate::driver::Order;
use crate::ports::Session;

impl Bridge {
    /// Opens a [`Session`] for one of a project's actors. Its permit is its grant.
    ///
    /// # Errors
    /// If the actor is refused, the product is down, or no credential can be had.
    pub async fn session(&self, project: &Project, actor: &str) -> Result<Session, Fault> {
        let plan = project.define(Job::for_session(actor));
        self.session_of(&plan.map_err(|refusals| Fault::ours(refusals.to_string()))?).await
    }

    /// Opens a session under a plan's name, grant, limits and device, in place of its agent. Make
    /// its job with [`Job::for_session`].
    ///
    /// # Errors
    /// As [`session`](Self::session).
    pub async fn session_of(&self, plan: &Plan) -> Result<Session, Fault> {
        let accepted = self.accept(Order::from(plan)).await;
        accepted.map_err(|error| Fault::ours(error.to_string()))?.into_session(|_| {}).await
    }
}
