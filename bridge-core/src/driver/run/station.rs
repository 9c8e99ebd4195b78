//! The devices and the film of one run: reserved, opened, looked at and put away.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::time::{Instant, timeout};

use super::episode::{End, Episode};
use super::{Run, Stop};
use crate::base::{Secret, Verdict, catch_panic};
use crate::data::{Blob, Deed, View};
use crate::define::DeviceRequest;
use crate::ports::{Device, Wanted};

/// How long a last look, and telling a provider the verdict, may each keep leases from going back.
const LAST_WORDS: Duration = Duration::from_secs(3);
const DEVELOPING: Duration = Duration::from_secs(60);
/// What a step names when it is the device as a whole that failed.
pub(super) const DEVICE: &str = "device";

#[derive(Default)]
pub(super) struct Station {
    pub(super) device: Option<Arc<dyn Device>>,
    pub(super) relay: Option<Arc<dyn Device>>,
    /// Whether something may have changed since the last look.
    pub(super) unseen: bool,
    blobs_kept: u32,
}

impl Station {
    /// The device that has the conversation, if one has.
    pub(super) fn talker(&self) -> Option<Arc<dyn Device>> {
        self.relay.iter().chain(&self.device).find(|one| one.conversation().is_some()).cloned()
    }
}

impl Run {
    fn wanted(&self, booking: &DeviceRequest) -> Wanted {
        Wanted { query: self.order.device_query.clone(), ..booking.wanted.clone() }
    }

    /// Waits for a device that another run may have. That is our own time.
    pub(super) async fn reserve_device(&mut self) -> Result<(), Stop> {
        let Some(booking) = self.order.plan.device_plan().device.clone() else { return Ok(()) };
        let (wanted, started) = (self.wanted(&booking), Instant::now());
        self.watch.begin("reserving a device");
        let reserved = self.watch.wait_on(booking.scheme.reserve(&wanted, self.site.scope())).await;
        self.watch.extend(started.elapsed());
        reserved.map_err(|cut| self.watch.stop(cut))
    }

    /// Stores bytes in the run's album.
    pub(super) async fn keep(
        &mut self,
        name: &str,
        kind: &str,
        bytes: Bytes,
    ) -> Result<Blob, Stop> {
        self.station.blobs_kept += 1;
        let album = self.services.album(self.site.scope().handle());
        let blob = album.blob(&format!("{:04}-{name}", self.station.blobs_kept), kind);
        let unkept = |why| Stop::errored(format!("the run's {name} could not be stored: {why}"));
        match timeout(DEVELOPING, album.blobs().put(&blob.key, bytes)).await {
            Ok(stored) => stored.map(|()| blob).map_err(|error| unkept(error.to_string())),
            Err(_) => Err(unkept("there was no answer within a minute".to_owned())),
        }
    }

    async fn record_view(&mut self, view: &View) -> Result<(), Stop> {
        let mut screenshot = None;
        if let Some(picture) = &view.picture {
            self.site.scope().film().iter().for_each(|film| film.show(picture.clone()));
            screenshot = Some(self.keep("screen.jpg", "image/jpeg", picture.jpeg.clone()).await?);
        }
        self.station.unseen = false;
        let view = Box::new(View { picture: None, ..view.clone() });
        self.trail.step(self.progress.turns, Deed::Showed { view, screenshot });
        Ok(())
    }

    /// Takes the last picture, tells the providers the verdict, and ends the film.
    pub(super) async fn put_away(&mut self) {
        let (verdict, reason) = match &self.closing {
            Some(closing) => (closing.outcome.verdict(), self.site.scope().scrub(&closing.reason)),
            None => (Verdict::Failed, "it was interrupted".to_owned()),
        };
        for device in [self.station.device.take(), self.station.relay.take()].into_iter().flatten()
        {
            if let Some(screen) = device.screen().filter(|_| self.station.unseen)
                && let Ok(Ok(Ok(view))) = timeout(LAST_WORDS, catch_panic(screen.look())).await
            {
                _ = self.record_view(&view).await;
            }
            _ = timeout(LAST_WORDS, catch_panic(device.conclude(verdict, &reason))).await;
        }
        let Some(film) = self.site.scope().replace_film(None) else { return };
        let problem = match timeout(DEVELOPING, catch_panic(film.finish())).await {
            Ok(Ok(Ok(()))) => return,
            Ok(Ok(Err(fault))) => fault.to_string(),
            Ok(Err(panic)) => format!("the camera {panic}"),
            Err(_) => "it was not finished within a minute".to_owned(),
        };
        self.trail
            .step(self.progress.turns, Deed::Filmed { recording: None, problem: Some(problem) });
    }
}

impl Episode<'_> {
    /// Starts the film, the relay and the device, and has a first look.
    pub(super) async fn sit_down(&mut self) -> Result<(), End> {
        let plan = self.run.order.plan.clone();
        let (device_plan, visit) = (plan.device_plan(), self.visit.clone());
        if device_plan.has_screen() || plan.job().voice {
            self.start_film().await;
        }
        let mut invitation = None;
        if let Some(booking) = &device_plan.relay {
            let relay = self.open_device(booking, None).await?;
            invitation = relay.invitation().inspect(|url| visit.scope().conceal(url));
            self.run.station.relay = Some(relay);
        }
        if let Some(booking) = &device_plan.device {
            self.run.station.device = Some(self.open_device(booking, invitation).await?);
        }
        self.look().await
    }

    async fn open_device(
        &mut self,
        booking: &DeviceRequest,
        relay: Option<Secret>,
    ) -> Result<Arc<dyn Device>, End> {
        let (wanted, visit) = (Wanted { relay, ..self.run.wanted(booking) }, self.visit.clone());
        self.run.trail.flush().await?;
        let device = self.wait(DEVICE, booking.scheme.open(&wanted, &visit)).await?;
        self.record(Deed::Leased { device: device.description() });
        Ok(device.into())
    }

    async fn start_film(&mut self) {
        let (plan, scope) = (self.run.order.plan.clone(), self.visit.scope().clone());
        let equipment = plan.project().equipment();
        let Some(camera) = &equipment.camera else { return };
        let album = (!equipment.without_video).then(|| self.run.services.album(scope.handle()));
        let (recording, problem) = match camera.start(&scope, album).await {
            Ok(film) => {
                scope.replace_film(film.clone());
                (film.and_then(|film| film.recording()), None)
            }
            Err(fault) => (None, Some(fault.to_string())),
        };
        if recording.is_some() || problem.is_some() {
            self.record(Deed::Filmed { recording, problem });
        }
    }

    /// The device turn: what is on the screen goes on the record, and to the agent.
    pub(super) async fn look(&mut self) -> Result<(), End> {
        let device = self.run.station.device.clone();
        let Some(screen) = device.as_ref().and_then(|device| device.screen()) else {
            return Ok(());
        };
        let view = self.wait(DEVICE, screen.look()).await?;
        self.run.record_view(&view).await?;
        self.evidence.showed(&view.text);
        self.view = Some(view);
        Ok(())
    }
}
