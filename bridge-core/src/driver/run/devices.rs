//! The devices and the video of one run: reserved, opened, operated, looked at and closed.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt as _;
use serde_json::json;
use tokio::time::{Instant, timeout};

use super::context::{Context, UPLOAD_TIMEOUT};
use super::deadline::Interruption;
use super::stop::{End, Stop};
use crate::base::{
    Blame, Fault, FaultKind, REDACTED, Secret, Verdict, catch_panic, millis, suggest,
};
use crate::data::{Args, Command, Deed, Operation, Own, Spot, ToolResult, View};
use crate::define::{Admitted, DeviceCall, DeviceRequest};
use crate::ports::{Device, Visit, Wanted};

/// How long a last look, and telling a provider the verdict, may each keep leases from going back.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(3);
/// What a step names when it is the device as a whole that failed.
const DEVICE: &str = "device";

#[derive(Default)]
pub(super) struct Devices {
    device: Option<Arc<dyn Device>>,
    relay: Option<Arc<dyn Device>>,
    /// Whether something may have changed since the last look.
    is_stale: bool,
    /// The screen, until the agent has seen it.
    view: Option<View>,
    /// The names of the fields at the last look.
    fields: Vec<String>,
}

/// The field that a command types into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    Plain,
    Password,
}

impl Devices {
    /// Waits for a device that another run may have. That is our own time.
    pub(super) async fn reserve(cx: &mut Context) -> Result<(), Stop> {
        let request = cx.order.plan.device_plan().device.clone();
        let Some(request) = request.filter(|_| !cx.order.without_device) else { return Ok(()) };
        let (wanted, started) = (wanted(cx, &request), Instant::now());
        cx.deadline.begin("reserving a device");
        let reserved =
            cx.deadline.wait_unlimited(request.scheme.reserve(&wanted, cx.site.scope())).await;
        cx.deadline.extend(started.elapsed());
        reserved
    }

    /// Starts the video, the relay and the device, and has a first look.
    pub(super) async fn open(&mut self, cx: &mut Context, visit: &Visit) -> Result<(), End> {
        if cx.order.without_device {
            return Ok(());
        }
        let plan = cx.order.plan.clone();
        let (devices, mut invitation) = (plan.device_plan(), None);
        if devices.has_screen() || plan.job().voice {
            start_video(cx).await;
        }
        if let Some(request) = &devices.relay {
            let relay = self.relay.insert(open(cx, visit, request, None).await?);
            invitation = relay.invitation().inspect(|url| visit.scope().conceal(url));
        }
        if let Some(request) = &devices.device {
            self.device = Some(open(cx, visit, request, invitation).await?);
        }
        self.look(cx, visit).await
    }

    /// The device that has the conversation, if one has.
    pub(super) fn with_conversation(&self) -> Option<Arc<dyn Device>> {
        self.relay.iter().chain(&self.device).find(|one| one.conversation().is_some()).cloned()
    }

    pub(super) fn has_screen(&self) -> bool {
        self.device.as_deref().and_then(Device::screen).is_some()
    }

    pub(super) fn is_stale(&self) -> bool {
        self.is_stale
    }

    pub(super) fn mark_stale_if(&mut self, may_change: bool) {
        self.is_stale |= may_change;
    }

    pub(super) fn view(&self) -> Option<&View> {
        self.view.as_ref()
    }

    pub(super) fn take_view(&mut self) -> Option<View> {
        self.view.take()
    }

    /// What is on the screen goes on the record, and to the agent.
    pub(super) async fn look(&mut self, cx: &mut Context, visit: &Visit) -> Result<(), End> {
        let Some(screen) = self.device.as_deref().and_then(Device::screen) else { return Ok(()) };
        let view = cx.answer_to(DEVICE, visit, screen.look()).await?;
        record_view(cx, &view).await?;
        let fields = view.elements.iter().filter(|element| element.editable);
        self.fields = fields.map(|field| field.name.clone()).collect();
        (self.is_stale, self.view) = (false, Some(view));
        Ok(())
    }

    /// The field that a command types into, if it does and there is one. A password is concealed.
    pub(super) async fn inspect_field(
        &self,
        cx: &mut Context,
        visit: &Visit,
        call: &DeviceCall,
    ) -> Result<Option<Field>, End> {
        let screen = self.device.as_deref().and_then(Device::screen);
        let (Some(screen), Operation::Basic(Command::Type { text, into, .. })) =
            (screen, &call.operation)
        else {
            return Ok(None);
        };
        let takes_password =
            cx.answer_to(&call.tool, visit, screen.takes_password(into.as_ref())).await?;
        if takes_password == Some(true) {
            visit.scope().conceal(&Secret::new(text));
        }
        Ok(takes_password.map(|it_does| if it_does { Field::Password } else { Field::Plain }))
    }

    pub(super) async fn perform(
        &self,
        cx: &mut Context,
        visit: &Visit,
        call: &Admitted<DeviceCall>,
        meant: Option<Args>,
        field: Option<Field>,
    ) -> Result<ToolResult, End> {
        let screen = self.device.as_deref().and_then(Device::screen);
        let screen =
            screen.ok_or_else(|| Stop::errored("the device offered a screen, and has none"))?;
        let (tool, mut args) = (call.tool.clone(), call.args.clone());
        let own_text = match (&call.operation, field, Own::of(&args).ok().flatten()) {
            (Operation::Basic(Command::Type { into, .. }), None, _) => {
                // It may well have been meant for a password field.
                args.entry("text").and_modify(|text| *text = REDACTED.into());
                let field = into.as_ref().map_or("with the focus".to_owned(), ToString::to_string);
                let sought = if let Some(Spot::Named(name)) = into { name } else { "" };
                let why =
                    format!("the screen has no field {field}; {}", suggest(sought, &self.fields));
                Err(Fault::product(why).with_kind(FaultKind::NotFound))
            }
            (_, Some(field), Some(own)) => own_text(cx, visit, own, field)
                .map(Some)
                .map_err(|why| Fault::product(why).with_kind(FaultKind::Rejected)),
            _ => Ok(None),
        };
        cx.commit(Deed::Called { tool: tool.clone(), args, meant }).await?;
        let sent = Instant::now();
        let done = match own_text {
            Ok(own_text) => {
                cx.answer_to(&tool, visit, call.send(screen, own_text).map(split_miss)).await?
            }
            Err(why) => Err(why),
        };
        let result = match done {
            Ok(()) => ToolResult::ok(json!({ "done": true })),
            // A script cannot try something else, and its next steps would act on the wrong screen.
            Err(fault) if cx.order.plan.is_scripted() => {
                return Err(cx.assign_blame(&tool, Interruption::Fault(fault), None));
            }
            Err(fault) => ToolResult::rejected(fault.to_string()),
        };
        cx.trail.emit(Deed::Returned {
            tool,
            result: result.clone(),
            after_ms: millis(sent.elapsed()),
        });
        Ok(result)
    }

    /// Takes the last picture, and tells the providers the verdict.
    pub(super) async fn close(&mut self, cx: &mut Context, verdict: Verdict, reason: &str) {
        for device in [self.device.take(), self.relay.take()].into_iter().flatten() {
            if let Some(screen) = device.screen().filter(|_| self.is_stale)
                && let Ok(Ok(Ok(view))) = timeout(CLOSE_TIMEOUT, catch_panic(screen.look())).await
            {
                _ = timeout(CLOSE_TIMEOUT, record_view(cx, &view)).await;
            }
            _ = timeout(CLOSE_TIMEOUT, catch_panic(device.conclude(verdict, reason))).await;
        }
    }
}

/// A miss leaves the screen usable, so it becomes the inner error, of which an agent is told.
fn split_miss(done: Result<(), Fault>) -> Result<Result<(), Fault>, Fault> {
    let is_miss = |fault: &Fault| {
        fault.blame() == Blame::Product
            && matches!(fault.kind(), FaultKind::NotFound | FaultKind::Rejected)
    };
    match done {
        Err(fault) if !is_miss(&fault) => Err(fault),
        done => Ok(done),
    }
}

fn wanted(cx: &Context, request: &DeviceRequest) -> Wanted {
    Wanted { query: cx.order.device_query.clone(), ..request.wanted.clone() }
}

async fn open(
    cx: &mut Context,
    visit: &Visit,
    request: &DeviceRequest,
    relay: Option<Secret>,
) -> Result<Arc<dyn Device>, End> {
    let wanted = Wanted { relay, ..wanted(cx, request) };
    cx.trail.flush().await?;
    let device = cx.wait(request.scheme.open(&wanted, visit)).await.map_err(|why| {
        if !why.is_timeout() {
            return cx.assign_blame(DEVICE, why, None);
        }
        let fault = Fault::ours(cx.deadline.explain(&why)).with_kind(FaultKind::Timeout);
        cx.broke(DEVICE, fault.context("the device did not start"), None)
    })?;
    cx.trail.emit(Deed::Leased { device: device.description() });
    Ok(device.into())
}

/// A secret goes only where it is hidden, or an agent could have the product publish it.
fn own_text(cx: &Context, visit: &Visit, own: Own, field: Field) -> Result<String, String> {
    let secret = match own {
        Own::Login => return Ok(visit.who().login.clone()),
        _ if field != Field::Password => return Err("that is not a password field".to_owned()),
        Own::Password => cx.actor().1.password.as_ref().and_then(|password| password.get().ok()),
        Own::Credential => visit.credential(),
    };
    Ok(secret.ok_or("the actor has none")?.expose().to_owned())
}

async fn record_view(cx: &mut Context, view: &View) -> Result<(), Stop> {
    let mut screenshot = None;
    if let Some(picture) = &view.picture {
        if let Some(film) = cx.site.scope().film() {
            film.show(picture.clone());
        }
        screenshot = Some(cx.store_blob("screen.jpg", "image/jpeg", picture.jpeg.clone()).await?);
    }
    cx.trail
        .emit(Deed::Showed { view: Box::new(View { picture: None, ..view.clone() }), screenshot });
    Ok(())
}

async fn start_video(cx: &mut Context) {
    let (equipment, scope) = (cx.order.plan.project().equipment(), cx.site.scope());
    let Some(camera) = &equipment.camera else { return };
    let album = (!equipment.without_video).then(|| cx.services.album(scope.handle()));
    let (recording, problem) = match camera.start(scope, album).await {
        Ok(film) => {
            scope.replace_film(film.clone());
            (film.and_then(|film| film.recording()), None)
        }
        Err(fault) => (None, Some(fault.to_string())),
    };
    if recording.is_some() || problem.is_some() {
        cx.trail.emit(Deed::Filmed { recording, problem });
    }
}

pub(super) async fn finish_video(cx: &mut Context) {
    let Some(film) = cx.site.scope().replace_film(None) else { return };
    let problem = match timeout(UPLOAD_TIMEOUT, catch_panic(film.finish())).await {
        Ok(Ok(Ok(()))) => return,
        Ok(Ok(Err(fault))) => fault.to_string(),
        Ok(Err(panic)) => format!("the camera {panic}"),
        Err(_) => "it was not finished within a minute".to_owned(),
    };
    cx.trail.emit(Deed::Filmed { recording: None, problem: Some(problem) });
}
