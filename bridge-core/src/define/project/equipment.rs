//! What a project can put in front of its actors: devices, a camera, a voice and ears.

use std::sync::Arc;

use indexmap::IndexMap;

use super::Project;
use crate::base::SecretRef;
use crate::ports::{Camera, Lessor, Listener, Scheme, Speaker};

#[derive(Clone, Default)]
pub(crate) struct Equipment {
    pub(crate) schemes: IndexMap<String, Arc<dyn Scheme>>,
    pub(crate) camera: Option<Arc<dyn Camera>>,
    pub(crate) speaker: Option<Arc<dyn Speaker>>,
    pub(crate) listener: Option<Arc<dyn Listener>>,
    pub(crate) without_video: bool,
}

impl Equipment {
    pub(super) fn secrets(&self) -> impl Iterator<Item = SecretRef> {
        let speaker = self.speaker.iter().map(|one| one.profile());
        let speech = speaker.chain(self.listener.iter().map(|one| one.profile()));
        let of_devices = self.schemes.values().flat_map(|scheme| scheme.secrets());
        speech.flat_map(|profile| profile.secrets).chain(of_devices)
    }
}

impl Project {
    /// Has this serve the device URIs of a scheme.
    pub fn with_device(self, scheme: &str, devices: impl Scheme) -> Self {
        let scheme = scheme.to_ascii_lowercase();
        self.change(|parts| drop(parts.equipment.schemes.insert(scheme, Arc::new(devices))))
    }

    /// Has this record the runs that have a screen or a voice.
    pub fn with_camera(self, camera: impl Camera) -> Self {
        self.change(|parts| parts.equipment.camera = Some(Arc::new(camera)))
    }

    /// Whether what the camera records is kept, as it is by default.
    pub fn with_video(self, kept: bool) -> Self {
        self.adjust(|parts| parts.equipment.without_video = !kept)
    }

    /// Whether what the camera records is kept.
    pub fn has_video(&self) -> bool {
        !self.equipment().without_video
    }

    /// Gives its actors a voice.
    pub fn with_speaker(self, speaker: impl Speaker) -> Self {
        self.change(|parts| parts.equipment.speaker = Some(Arc::new(speaker)))
    }

    /// Lets its actors understand speech.
    pub fn with_listener(self, listener: impl Listener) -> Self {
        self.change(|parts| parts.equipment.listener = Some(Arc::new(listener)))
    }

    pub(crate) fn equipment(&self) -> &Equipment {
        &self.0.equipment
    }

    /// Who takes back a kind of lease.
    pub(crate) fn lessor(&self, kind: &str) -> Option<Arc<dyn Lessor>> {
        let Equipment { schemes, camera, .. } = self.equipment();
        let of_devices = schemes.values().flat_map(|scheme| scheme.lessors());
        let mut others = of_devices.chain(camera.iter().flat_map(|camera| camera.lessors()));
        self.integration().lessor(kind).or_else(|| others.find(|lessor| lessor.kind() == kind))
    }
}
