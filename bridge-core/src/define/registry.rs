//! The integrations, agents, devices and the like that a project file can name.

use std::cell::{OnceCell, RefCell};
use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;

use crate::base::{Refusals, suggest};
use crate::define::Section;
use crate::ports::{Agent, Camera, Evaluator, Integration, Listener, Procedure, Scheme, Speaker};

type Build = dyn Fn(&Setup) -> Result<Integration, Refusals> + Send + Sync;
type ReadManifest = dyn Fn(&Section, &Setup) -> Result<Integration, Refusals> + Send + Sync;
type BuildProcedure =
    dyn Fn(&Section, &Section) -> Result<Arc<dyn Procedure>, Refusals> + Send + Sync;
type Providers<T> =
    IndexMap<String, Arc<dyn Fn(&Section) -> Result<Arc<T>, Refusals> + Send + Sync>>;

/// Integrations by name and version, devices by scheme, and the rest by provider.
///
/// A project says `integration = "gitea"` for the version registered last, or `"gitea@1.0.0"`.
#[derive(Clone, Default)]
#[must_use]
pub struct Registry {
    integrations: Vec<Entry>,
    manifests: Option<Arc<ReadManifest>>,
    procedures: IndexMap<String, Arc<BuildProcedure>>,
    agents: Providers<dyn Agent>,
    evaluators: Providers<dyn Evaluator>,
    devices: Providers<dyn Scheme>,
    speakers: Providers<dyn Speaker>,
    listeners: Providers<dyn Listener>,
    camera: Option<Arc<dyn Camera>>,
}

#[derive(Clone)]
struct Entry {
    name: String,
    version: String,
    example: String,
    build: Arc<Build>,
}

/// The parts of a project file that configure its integration.
#[derive(Debug)]
pub struct Setup {
    project: Section,
    claimed: RefCell<Vec<String>>,
    manifest: OnceCell<Section>,
}

impl Setup {
    /// The setup that a project file gives.
    pub fn new(project: Section) -> Self {
        Self { project, claimed: RefCell::default(), manifest: OnceCell::new() }
    }

    /// A top-level table of the project file, such as `settings`. A table that neither Bridge nor
    /// the integration asks for is refused as unknown.
    pub fn section(&self, name: &str) -> Section {
        self.claimed.borrow_mut().push(name.to_owned());
        self.project.at(name)
    }

    /// The project file with only these top-level tables, each asked for as by
    /// [`section`](Self::section).
    pub fn sections(&self, names: &[&str]) -> Section {
        self.claimed.borrow_mut().extend(names.iter().map(|&name| name.to_owned()));
        self.project.only(names)
    }

    /// The names under the project's `[secrets]`.
    pub fn secrets(&self) -> Vec<String> {
        self.project.at("secrets").keys()
    }

    pub(crate) fn manifest(&self) -> Option<Section> {
        self.manifest.get().cloned()
    }

    pub(crate) fn unclaimed(self) -> Section {
        self.project.without(self.claimed.into_inner())
    }
}

impl Registry {
    /// An empty registry.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an integration that takes no settings.
    pub fn with_integration(self, integration: Integration) -> Self {
        let (name, version) = (integration.name().to_owned(), integration.version().to_owned());
        self.with_configurable(&name, &version, "", move |_| Ok(integration.clone()))
    }

    /// Adds an integration that is built from a project's settings, without network I/O.
    ///
    /// `example` is the TOML that a project would add for it. Listings show it, and use it to
    /// learn what the integration can do.
    pub fn with_configurable(
        mut self,
        name: &str,
        version: &str,
        example: &str,
        build: impl Fn(&Setup) -> Result<Integration, Refusals> + Send + Sync + 'static,
    ) -> Self {
        let [name, version, example] = [name, version, example].map(str::to_owned);
        self.integrations.push(Entry { name, version, example, build: Arc::new(build) });
        self
    }

    /// Sets how a manifest is read, for projects whose `integration` is the path of one.
    pub fn with_manifests(
        mut self,
        read: impl Fn(&Section, &Setup) -> Result<Integration, Refusals> + Send + Sync + 'static,
    ) -> Self {
        self.manifests = Some(Arc::new(read));
        self
    }

    /// Adds a provider for `[agents.NAME]` tables. `build` gets the table less its `provider`.
    pub fn with_agent<A: Agent>(
        mut self,
        provider: &str,
        build: impl Fn(&Section) -> Result<A, Refusals> + Send + Sync + 'static,
    ) -> Self {
        self.agents.insert(provider.to_owned(), Arc::new(move |table| Ok(Arc::new(build(table)?))));
        self
    }

    /// Adds a key by which a job names a [`Procedure`], such as `explore = { for = "10m" }`. `build`
    /// gets that key of the job, and the project's table of the same name, which need not exist.
    pub fn with_procedure<P: Procedure>(
        mut self,
        key: &str,
        build: impl Fn(&Section, &Section) -> Result<P, Refusals> + Send + Sync + 'static,
    ) -> Self {
        self.procedures.insert(
            key.to_owned(),
            Arc::new(move |job, project| Ok(Arc::new(build(job, project)?))),
        );
        self
    }

    /// Adds a provider for `[evaluators.NAME]` tables. `build` gets the table less its `provider`.
    pub fn with_evaluator<E: Evaluator>(
        mut self,
        provider: &str,
        build: impl Fn(&Section) -> Result<E, Refusals> + Send + Sync + 'static,
    ) -> Self {
        let provider = provider.to_owned();
        self.evaluators.insert(provider, Arc::new(move |table| Ok(Arc::new(build(table)?))));
        self
    }

    /// Adds a scheme of device URIs. `build` gets the project's `[devices.SCHEME]`, which need not
    /// exist. A table of another name can say `provider = "SCHEME"`, and is a scheme too.
    pub fn with_device<T: Scheme>(
        mut self,
        scheme: &str,
        build: impl Fn(&Section) -> Result<T, Refusals> + Send + Sync + 'static,
    ) -> Self {
        self.devices.insert(scheme.to_owned(), Arc::new(move |table| Ok(Arc::new(build(table)?))));
        self
    }

    /// Adds a provider for `[speech.speak]`.
    pub fn with_speaker<T: Speaker>(
        mut self,
        provider: &str,
        build: impl Fn(&Section) -> Result<T, Refusals> + Send + Sync + 'static,
    ) -> Self {
        self.speakers
            .insert(provider.to_owned(), Arc::new(move |table| Ok(Arc::new(build(table)?))));
        self
    }

    /// Adds a provider for `[speech.listen]`.
    pub fn with_listener<T: Listener>(
        mut self,
        provider: &str,
        build: impl Fn(&Section) -> Result<T, Refusals> + Send + Sync + 'static,
    ) -> Self {
        self.listeners
            .insert(provider.to_owned(), Arc::new(move |table| Ok(Arc::new(build(table)?))));
        self
    }

    /// Sets the camera of every project.
    pub fn with_camera(self, camera: impl Camera) -> Self {
        Self { camera: Some(Arc::new(camera)), ..self }
    }

    /// Adds another registry's devices and camera, where this one has none of its own.
    pub fn or_devices_of(mut self, other: Self) -> Self {
        for (scheme, build) in other.devices {
            self.devices.entry(scheme).or_insert(build);
        }
        Self { camera: self.camera.or(other.camera), ..self }
    }

    /// Every integration, built from its example settings, with those settings.
    pub fn integrations(&self) -> impl Iterator<Item = Result<(Integration, &str), Refusals>> {
        self.integrations.iter().map(|entry| {
            let example = Section::parse(format!("the example of {}", entry.name), &entry.example)?;
            Ok(((entry.build)(&Setup::new(example))?, entry.example.as_str()))
        })
    }

    /// The integration that a project's `integration` key names.
    pub(crate) fn integration(
        &self,
        key: &Section,
        setup: &Setup,
    ) -> Result<Integration, Refusals> {
        let Some(wanted) = key.optional::<String>()? else {
            let known = suggest("", self.integrations.iter().map(|entry| &entry.name));
            return Err(key.refuse(format!("name one, or give a manifest's path; {known}")).into());
        };
        let full = |entry: &Entry| format!("{}@{}", entry.name, entry.version);
        let mut latest_first = self.integrations.iter().rev();
        if let Some(entry) = latest_first.find(|one| one.name == wanted || full(one) == wanted) {
            return (entry.build)(setup);
        }
        let path = key.resolve(&wanted);
        let problem = match &self.manifests {
            Some(read) if path.is_file() => {
                let manifest = Section::load(path)?.extended()?;
                return read(setup.manifest.get_or_init(|| manifest), setup);
            }
            None if path.is_file() => "this program was built without manifests".to_owned(),
            _ if wanted.ends_with(".toml") => format!("there is no file {}", path.display()),
            _ if wanted.contains('@') => suggest(&wanted, self.integrations.iter().map(full)),
            _ => suggest(&wanted, self.integrations.iter().map(|entry| &entry.name)),
        };
        Err(key.refuse(format!("unknown integration `{wanted}`; {problem}")).into())
    }

    /// Every scheme, with the settings that a project's `[devices]` gives it.
    pub(crate) fn schemes(
        &self,
        tables: &Section,
        refusals: &mut Refusals,
    ) -> IndexMap<String, Arc<dyn Scheme>> {
        let own = tables.keys().into_iter().filter(|name| !self.devices.contains_key(name));
        let build = |name: String| {
            let built = match self.devices.get(&name) {
                Some(build) => build(&tables.at(&name)),
                None => provide(&self.devices, &tables.at(&name)),
            };
            Some((name.to_ascii_lowercase(), refusals.keep(built)?))
        };
        self.devices.keys().cloned().chain(own).filter_map(build).collect()
    }

    pub(crate) fn procedure_keys(&self) -> impl Iterator<Item = &String> {
        self.procedures.keys()
    }

    /// The procedure that a job names, if it does.
    pub(crate) fn procedure(
        &self,
        job: &Section,
        project: &Section,
    ) -> Result<Option<Arc<dyn Procedure>>, Refusals> {
        let named = self.procedures.iter().find(|(key, _)| job.at(key).exists());
        named.map(|(key, build)| build(&job.at(key), &project.at(key))).transpose()
    }

    pub(crate) fn camera(&self) -> Option<Arc<dyn Camera>> {
        self.camera.clone()
    }

    pub(crate) fn speaker(&self, table: &Section) -> Result<Arc<dyn Speaker>, Refusals> {
        provide(&self.speakers, table)
    }

    pub(crate) fn listener(&self, table: &Section) -> Result<Arc<dyn Listener>, Refusals> {
        provide(&self.listeners, table)
    }

    pub(crate) fn agent(&self, table: &Section) -> Result<Arc<dyn Agent>, Refusals> {
        provide(&self.agents, table)
    }

    pub(crate) fn evaluator(&self, table: &Section) -> Result<Arc<dyn Evaluator>, Refusals> {
        provide(&self.evaluators, table)
    }
}

fn provide<T: ?Sized>(providers: &Providers<T>, table: &Section) -> Result<Arc<T>, Refusals> {
    let key = table.at("provider");
    let problem = match key.optional::<String>()? {
        Some(name) => match providers.get(&name) {
            Some(build) => return build(&table.without(["provider"])),
            None => format!("unknown provider `{name}`; {}", suggest(&name, providers.keys())),
        },
        None => format!("a provider is needed; {}", suggest("", providers.keys())),
    };
    Err(key.refuse(problem).into())
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let integrations: Vec<_> = self.integrations.iter().map(|entry| &entry.name).collect();
        f.debug_struct("Registry").field("integrations", &integrations).finish_non_exhaustive()
    }
}
