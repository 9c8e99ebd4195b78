//! Where a job's actor sits: its device, its relay and its voice, as settled when it is defined.

use std::sync::Arc;

use super::Uploads;
use crate::base::{Ceiling, Refusals, excerpt, suggest};
use crate::data::{
    Args, Command, Extra, Operation, ScreenPart, Signature, is_basic_command, is_command,
    signatures,
};
use crate::define::{Job, Project};
use crate::ports::{Medium, Offer, RELAY, Scheme, Wanted};

#[derive(Clone, Default)]
pub(crate) struct DevicePlan {
    pub(crate) device: Option<DeviceRequest>,
    pub(crate) relay: Option<DeviceRequest>,
    /// Whether the device was refused, so that what it would have had is not known.
    pub(crate) unknown: bool,
    pub(crate) uploads: Uploads,
}

#[derive(Clone)]
pub(crate) struct DeviceRequest {
    pub(crate) scheme: Arc<dyn Scheme>,
    pub(crate) wanted: Wanted,
    pub(crate) offer: Offer,
    /// The scheme's own commands.
    commands: Arc<[Signature]>,
}

impl DevicePlan {
    pub(super) fn settle(project: &Project, job: &Job, refusals: &mut Refusals) -> Self {
        let mut book = |key: &str, uri: &str, queries: &[String]| {
            let wanted = Wanted::parse(uri, project.address());
            if wanted.as_ref().is_some_and(|one| project.is_unreadable("devices", &one.scheme)) {
                return None;
            }
            refusals
                .keep(book(project, job, wanted, queries).map_err(|why| job.refuse(&[key], why)))
        };
        let device =
            job.device_uri.as_ref().map(|uri| book("device_uri", uri, &job.device_queries));
        let relay = job.relay.then(|| book("relay", &format!("{RELAY}:"), &[]));
        let unknown = matches!(device, Some(None)) || matches!(relay, Some(None));
        let uploads = Uploads::of(job, project.folder());
        let device_plan =
            Self { device: device.flatten(), relay: relay.flatten(), unknown, uploads };
        let problems =
            matrix_problems(job).into_iter().chain(device_plan.voice_problems(project, job));
        let problems = problems.chain(device_plan.setting_problems(job));
        refusals.extend(problems.map(|(key, problem)| job.refuse(&[key], problem)));
        device_plan
    }

    pub(crate) fn has_screen(&self) -> bool {
        self.unknown || self.device.as_ref().is_some_and(|device| device.offer.screen)
    }

    pub(crate) fn is_exclusive(&self) -> bool {
        self.device.as_ref().is_some_and(|device| device.offer.exclusive)
    }

    /// The commands that its screen has.
    pub(crate) fn commands(&self) -> Vec<Signature> {
        let (extras, own) = match &self.device {
            Some(device) if device.offer.screen => (device.offer.extras, &*device.commands),
            _ if self.unknown => (&Extra::ALL[..], &[][..]),
            _ => return Vec::new(),
        };
        let extras = extras.iter().map(|extra| extra.signature(self.uploads.named()));
        signatures().into_iter().chain(extras).chain(own.iter().cloned()).collect()
    }

    /// Reads a call that fits its signature, if the project permits its address or its file.
    pub(crate) fn admit(&self, tool: &str, args: &Args) -> Result<Operation, String> {
        if self.device.iter().flat_map(|one| &*one.commands).any(|own| own.name == tool) {
            return Ok(Operation::Custom { tool: tool.to_owned(), args: args.clone() });
        }
        let operation = Operation::read(tool, args)?;
        match (&operation, &self.device) {
            (Operation::Basic(Command::Open(url)), Some(device)) => {
                device.scheme.permit_open(&device.wanted, url)?
            }
            (Operation::Upload { file, .. }, _) => self.uploads.permit(&file.name)?,
            _ => {}
        }
        Ok(operation)
    }

    /// Whether a check can read this part. One that is never reported would pass on emptiness.
    pub(crate) fn reports(&self, part: ScreenPart) -> bool {
        let Some(DeviceRequest { offer, .. }) = &self.device else { return self.unknown };
        match part {
            ScreenPart::Address | ScreenPart::Status => offer.address,
            ScreenPart::Errors => offer.problems,
            ScreenPart::Fields | ScreenPart::Elements => offer.screen,
        }
    }

    fn setting_problems(&self, job: &Job) -> Vec<(&'static str, String)> {
        let files = job.files.iter().filter_map(|name| self.uploads.permit(name).err());
        let mut problems = Vec::from_iter(files.map(|why| ("files", why)));
        let signs_in = self.unknown || self.device.as_ref().is_some_and(|one| one.offer.sign_in);
        if !signs_in && job.sign_in.as_ref().is_some_and(|how| *how != false) {
            problems.push((
                "sign_in",
                "it needs a `device_uri` that signs in, such as browser:/".into(),
            ));
        }
        problems
    }

    /// What the conversation takes, if a device has one.
    pub(crate) fn conversation(&self) -> Option<Medium> {
        let own = self.relay.iter().chain(&self.device).find_map(|one| one.offer.conversation);
        own.or(self.unknown.then_some(Medium::Either))
    }

    /// What the main conversation takes, whoever has it.
    pub(crate) fn medium(&self, project: &Project) -> Option<Medium> {
        self.conversation().or_else(|| Some(project.integration().conversation(None)?.medium()))
    }

    fn voice_problems(&self, project: &Project, job: &Job) -> Vec<(&'static str, String)> {
        let is_spoken_to = job.grant.iter().any(|name| name == crate::base::SAY);
        let problem = match (job.voice, self.medium(project)) {
            (true, None | Some(Medium::Text)) => "its conversation takes no audio",
            (false, Some(Medium::Audio)) if is_spoken_to => {
                "its conversation takes only audio, so it needs `voice = true`"
            }
            _ => "",
        };
        let equipment = project.equipment();
        let speaker = equipment.speaker.iter().map(|one| one.profile());
        let profiles = speaker.chain(equipment.listener.iter().map(|one| one.profile()));
        let unset = profiles.filter(|_| job.voice).flat_map(|profile| profile.problems("speech"));
        let own = (!problem.is_empty()).then(|| problem.to_owned());
        own.into_iter().chain(unset).map(|problem| ("voice", problem)).collect()
    }
}

fn book(
    project: &Project,
    job: &Job,
    wanted: Option<Wanted>,
    queries: &[String],
) -> Result<DeviceRequest, String> {
    let schemes = &project.equipment().schemes;
    let mut wanted =
        wanted.ok_or("write it as SCHEME:REST, such as browser:https://shop.example")?;
    let Some(scheme) = schemes.get(&wanted.scheme) else {
        let hint = suggest(&wanted.scheme, schemes.keys());
        return Err(format!("unknown device scheme `{}`; {hint}", excerpt(&wanted.scheme)));
    };
    // URL parsers find an account in many spellings, such as `http:\\user@host`.
    if wanted.rest.split('?').next().is_some_and(|start| start.contains('@')) {
        return Err("it is stored with every run, so it cannot hold a user or a password; write an `@` in a path as %40".into());
    } else if wanted.rest.contains("{{relay}}") && !job.relay {
        return Err("`{{relay}}` needs the job to have `relay = true`".into());
    }
    // With a relay, the voice goes through that and not through the device.
    wanted.voice = job.voice && (!job.relay || wanted.scheme == RELAY);
    wanted.sign_in.clone_from(&job.sign_in);
    let offer =
        |query: Option<&String>| scheme.offer(&Wanted { query: query.cloned(), ..wanted.clone() });
    // Every device of the matrix must be able to take the job's steps.
    let offers = queries.iter().map(|query| offer(Some(query))).collect::<Result<Vec<_>, _>>()?;
    let least = offers.into_iter().min_by_key(|offer| offer.extras.len());
    let (offer, commands) = (least.map_or_else(|| offer(None), Ok)?, scheme.commands());
    let is_taken = |name: &str| Extra::named(name).is_some() || is_basic_command(name);
    if let Some(own) = commands.iter().find(|own| !is_command(&own.name) || is_taken(&own.name)) {
        return Err(format!("its command `{}` needs a name of its own under `device.`", own.name));
    }
    Ok(DeviceRequest { offer, commands: commands.into(), scheme: Arc::clone(scheme), wanted })
}

fn matrix_problems(job: &Job) -> Option<(&'static str, String)> {
    let key = if job.device_queries.is_empty() { "device_count" } else { "device_queries" };
    match job.devices() {
        0 => Some(("device_count", "it must be above zero".to_owned())),
        many if many > Ceiling::MATRIX.get() => Some((
            key,
            format!("that is {many} runs, and a matrix has at most {}", Ceiling::MATRIX),
        )),
        many if job.device_uri.is_none() && (many > 1 || !job.device_queries.is_empty()) => {
            Some((key, "it needs a `device_uri`".to_owned()))
        }
        _ => None,
    }
}
