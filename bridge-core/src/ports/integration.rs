//! What a product is and how to work with it. No address and no secret.

use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;

use super::AccountLessor;
use crate::ports::{
    Actors, CombinedOracle, Conversation, CredentialLessor, Credentials, Lessor, Oracle, Publish,
    Retire, Target, Tools,
};

/// A product's declaration: its capabilities, and the names of the secrets they need.
///
/// What is not declared is absent. One type usually implements several capabilities, and is
/// passed once for each:
///
/// ```
/// use bridge_core::capability::{Health, Site, Target};
/// use bridge_core::{Fault, Integration, async_trait};
///
/// struct Shop;
///
/// #[async_trait]
/// impl Target for Shop {
///     async fn health(&self, _site: &Site) -> Result<Health, Fault> {
///         Ok(Health::up("always open"))
///     }
/// }
///
/// let shop = Integration::new("shop", "1.0.0", Shop).with_guide("Prices include tax.");
/// assert_eq!(shop.capabilities(), ["target"]);
/// ```
#[derive(Clone)]
#[must_use]
pub struct Integration {
    name: String,
    version: String,
    about: String,
    guide: String,
    secrets: IndexMap<String, String>,
    needs_credential: bool,
    target: Arc<dyn Target>,
    actors: Option<Arc<dyn Actors>>,
    retire: Option<Arc<dyn Retire>>,
    credentials: Option<Arc<dyn Credentials>>,
    tools: Option<Arc<dyn Tools>>,
    conversation: Option<Arc<dyn Conversation>>,
    specialists: IndexMap<String, Specialist>,
    oracle: Option<Arc<dyn Oracle>>,
    publish: Option<Arc<dyn Publish>>,
    lessors: Vec<Arc<dyn Lessor>>,
}

#[derive(Clone)]
struct Specialist {
    about: String,
    conversation: Arc<dyn Conversation>,
}

impl Integration {
    /// An integration that can only tell whether its product is up.
    pub fn new(name: impl Into<String>, version: impl Into<String>, target: impl Target) -> Self {
        Self {
            name: name.into(),
            version: version.into(),
            about: String::new(),
            guide: String::new(),
            secrets: IndexMap::new(),
            needs_credential: false,
            target: Arc::new(target),
            actors: None,
            retire: None,
            credentials: None,
            tools: None,
            conversation: None,
            specialists: IndexMap::new(),
            oracle: None,
            publish: None,
            lessors: Vec::new(),
        }
    }

    /// Says in a sentence what the product is.
    pub fn with_about(self, about: impl Into<String>) -> Self {
        Self { about: about.into(), ..self }
    }

    /// Says how to work with the product. It goes into every briefing.
    pub fn with_guide(self, guide: impl Into<String>) -> Self {
        Self { guide: guide.into(), ..self }
    }

    /// Names a secret that a project must supply.
    pub fn with_secret(mut self, name: impl Into<String>, about: impl Into<String>) -> Self {
        self.secrets.insert(name.into(), about.into());
        self
    }

    /// States that actors cannot work without a credential. If the product issues none, an actor
    /// without a static one is then refused when its job is defined.
    pub fn needing_credential(self) -> Self {
        Self { needs_credential: true, ..self }
    }

    /// Replaces its target, as a wrapper does.
    pub fn with_target(self, target: impl Target) -> Self {
        Self { target: Arc::new(target), ..self }
    }

    /// Declares accounts.
    pub fn with_actors(self, actors: impl Actors) -> Self {
        Self { actors: Some(Arc::new(actors)), ..self }
    }

    /// Declares that accounts can be retired.
    pub fn with_retire(self, retire: impl Retire) -> Self {
        Self { retire: Some(Arc::new(retire)), ..self }
    }

    /// Declares a credential per run.
    pub fn with_credentials(self, credentials: impl Credentials) -> Self {
        Self { credentials: Some(Arc::new(credentials)), ..self }
    }

    /// Declares tools.
    pub fn with_tools(self, tools: impl Tools) -> Self {
        Self { tools: Some(Arc::new(tools)), ..self }
    }

    /// Declares the conversation that a message goes to unless it names a specialist.
    pub fn with_conversation(self, conversation: impl Conversation) -> Self {
        Self { conversation: Some(Arc::new(conversation)), ..self }
    }

    /// Declares a further conversation by name, such as "billing". Without a main conversation,
    /// the first specialist stands in for it.
    pub fn with_specialist(
        mut self,
        name: impl Into<String>,
        about: impl Into<String>,
        conversation: impl Conversation,
    ) -> Self {
        let specialist = Specialist { about: about.into(), conversation: Arc::new(conversation) };
        self.specialists.insert(name.into(), specialist);
        self
    }

    /// Declares an oracle.
    pub fn with_oracle(self, oracle: impl Oracle) -> Self {
        Self { oracle: Some(Arc::new(oracle)), ..self }
    }

    /// Adds an oracle's questions to those it has, in place of any of the same name.
    pub fn with_further_oracle(mut self, oracle: impl Oracle) -> Self {
        match self.oracle.take() {
            Some(earlier) => self.with_oracle(CombinedOracle { earlier, later: Arc::new(oracle) }),
            None => self.with_oracle(oracle),
        }
    }

    /// Declares a place where artifacts land.
    pub fn with_publish(self, publish: impl Publish) -> Self {
        Self { publish: Some(Arc::new(publish)), ..self }
    }

    /// Tells the sweep how to give back a kind of [lease](crate::capability::Scope::lease) that
    /// this integration takes out.
    pub fn with_lessor(mut self, lessor: Arc<dyn Lessor>) -> Self {
        self.lessors.push(lessor);
        self
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its version.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// What the product is.
    pub fn about(&self) -> &str {
        &self.about
    }

    /// How to work with the product.
    pub fn guide(&self) -> &str {
        &self.guide
    }

    /// The name and purpose of each secret it needs.
    pub fn secrets(&self) -> impl Iterator<Item = (&str, &str)> {
        self.secrets.iter().map(|(name, about)| (name.as_str(), about.as_str()))
    }

    /// The names of the capabilities it has.
    pub fn capabilities(&self) -> Vec<&'static str> {
        let all = [
            ("target", true),
            ("actors", self.actors.is_some()),
            ("credentials", self.credentials.is_some()),
            ("tools", self.tools.is_some()),
            ("conversation", self.conversation(None).is_some()),
            ("oracle", self.oracle.is_some()),
            ("publish", self.publish.is_some()),
        ];
        all.into_iter().filter_map(|(name, present)| present.then_some(name)).collect()
    }

    /// Its target.
    pub fn target(&self) -> &Arc<dyn Target> {
        &self.target
    }

    /// Its accounts.
    pub fn actors(&self) -> Option<&Arc<dyn Actors>> {
        self.actors.as_ref()
    }

    /// Its way of retiring accounts.
    pub fn retire(&self) -> Option<&Arc<dyn Retire>> {
        self.retire.as_ref()
    }

    /// Its credentials.
    pub fn credentials(&self) -> Option<&Arc<dyn Credentials>> {
        self.credentials.as_ref()
    }

    /// Its tools.
    pub fn tools(&self) -> Option<&Arc<dyn Tools>> {
        self.tools.as_ref()
    }

    /// A specialist's conversation, or the main one.
    pub fn conversation(&self, specialist: Option<&str>) -> Option<&Arc<dyn Conversation>> {
        match specialist {
            Some(name) => Some(&self.specialists.get(name)?.conversation),
            None => (self.conversation.as_ref())
                .or_else(|| Some(&self.specialists.first()?.1.conversation)),
        }
    }

    /// The name and purpose of each specialist.
    pub fn specialists(&self) -> impl Iterator<Item = (&str, &str)> {
        self.specialists.iter().map(|(name, one)| (name.as_str(), one.about.as_str()))
    }

    /// Its oracle.
    pub fn oracle(&self) -> Option<&Arc<dyn Oracle>> {
        self.oracle.as_ref()
    }

    /// Where its artifacts land.
    pub fn publish(&self) -> Option<&Arc<dyn Publish>> {
        self.publish.as_ref()
    }

    /// Who takes back a kind of lease.
    pub fn lessor(&self, kind: &str) -> Option<Arc<dyn Lessor>> {
        let credentials = self.credentials.clone().map(CredentialLessor::shared);
        let accounts = self.actors.clone().zip(self.retire.clone());
        let accounts =
            accounts.map(|(actors, retire)| Arc::new(AccountLessor { actors, retire }) as _);
        credentials
            .into_iter()
            .chain(accounts)
            .chain(self.lessors.iter().cloned())
            .find(|one| one.kind() == kind)
    }

    /// The specialist that a message without an addressee goes to, if there is no main conversation.
    pub(crate) fn default_specialist(&self) -> Option<&str> {
        self.specialists().next().filter(|_| self.conversation.is_none()).map(|(name, _)| name)
    }

    pub(crate) fn needs_static_credential(&self) -> bool {
        self.needs_credential && self.credentials.is_none()
    }
}

impl fmt::Debug for Integration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Integration")
            .field("name", &self.name)
            .field("version", &self.version)
            .field("capabilities", &self.capabilities())
            .finish()
    }
}
