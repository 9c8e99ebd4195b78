//! The camera: WebM through ffmpeg, and a live window through ffplay.

mod encoder;
mod ivf;
mod track;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, Once};

use bridge_core::blob::{Album, Blob};
use bridge_core::capability::Scope;
use bridge_core::device::{Camera, Film, Picture, Side};
use bridge_core::lease::Lessor;
use bridge_core::voice::Audio;
use bridge_core::{Fault, async_trait};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::Instant;

use crate::lock;
use crate::temp_folder::{TempFolder, TempFolderCleanup, find_program};
use encoder::{Encoder, Sound};

const KIND: &str = "camera";
const NAME: &str = "video.webm";
const MEDIA_TYPE: &str = "video/webm";
/// Sound beyond this many pieces is left off the film, so that a stalled disk costs no memory.
const MOST_SOUNDS: usize = 8192;

/// Records runs as WebM. Without ffmpeg it keeps their frames as JPEG files, and says so once.
#[derive(Debug)]
#[must_use]
pub struct Ffmpeg {
    program: Option<PathBuf>,
    display: bool,
    warn: fn(&str),
    warned: [Once; 2],
}

impl Default for Ffmpeg {
    fn default() -> Self {
        let warn = |message: &str| tracing::warn!("{message}");
        Self { program: None, display: false, warn, warned: [Once::new(), Once::new()] }
    }
}

impl Ffmpeg {
    /// A camera that uses the `ffmpeg` on the `PATH`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses this program.
    pub fn with_program(self, program: impl Into<PathBuf>) -> Self {
        Self { program: Some(program.into()), ..self }
    }

    /// Whether runs are also shown and played on this machine, through `ffplay`.
    pub fn with_display(self, display: bool) -> Self {
        Self { display, ..self }
    }

    /// Says through this that a program is missing, and not through `tracing`.
    pub fn with_warning(self, warn: fn(&str)) -> Self {
        Self { warn, ..self }
    }
}

#[async_trait]
impl Camera for Ffmpeg {
    fn lessors(&self) -> Vec<Arc<dyn Lessor>> {
        vec![Arc::new(TempFolderCleanup(KIND))]
    }

    async fn start(
        &self,
        scope: &Scope,
        album: Option<Album>,
    ) -> Result<Option<Arc<dyn Film>>, Fault> {
        let ffmpeg = find_program(self.program.as_deref(), &["ffmpeg"]);
        let ffplay = self.display.then(|| find_program(None, &["ffplay"])).flatten();
        if album.is_some() && ffmpeg.is_none() {
            self.warned[0].call_once(|| {
                (self.warn)("there is no ffmpeg, so runs keep their frames and get no video")
            });
        }
        if self.display && ffplay.is_none() {
            self.warned[1].call_once(|| (self.warn)("there is no ffplay, so nothing is displayed"));
        }
        if album.is_none() && ffplay.is_none() {
            return Ok(None);
        }
        let lease = scope.lease(Arc::new(TempFolderCleanup(KIND))).await?;
        let folder = TempFolder::create(&lease)?;
        scope.confirm(&lease, folder.id()).await?;

        let recording =
            album.as_ref().filter(|_| ffmpeg.is_some()).map(|album| album.blob(NAME, MEDIA_TYPE));
        let encoder = Encoder { folder, album, ffmpeg, ffplay, start: Instant::now() };
        let (pictures, latest) = watch::channel(None);
        let ((sounds, queued), (report, stored)) = (mpsc::channel(MOST_SOUNDS), oneshot::channel());
        // On a runtime of its own, so that the film is finished even if the run's has gone.
        let work = move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            _ = report
                .send(runtime.and_then(|runtime| runtime.block_on(encoder.work(latest, queued))));
        };
        let thread = std::thread::Builder::new().name("bridge-camera".to_owned()).spawn(work);
        thread.map_err(|error| Fault::ours(format!("it has no thread: {error}")))?;
        Ok(Some(Arc::new(Recording {
            recording,
            pictures,
            running: Mutex::new(Some((sounds, stored))),
        })))
    }
}

struct Recording {
    recording: Option<Blob>,
    pictures: watch::Sender<Option<Picture>>,
    running: Mutex<Option<(mpsc::Sender<Sound>, Stored)>>,
}

/// Tells when the film is stored.
type Stored = oneshot::Receiver<std::io::Result<()>>;

#[async_trait]
impl Film for Recording {
    fn recording(&self) -> Option<Blob> {
        self.recording.clone()
    }

    fn show(&self, picture: Picture) {
        self.pictures.send_if_modified(|latest| latest.replace(picture.clone()) != Some(picture));
    }

    fn play(&self, side: Side, audio: Audio, at: Instant) {
        if let Some((sounds, _)) = &*lock(&self.running) {
            _ = sounds.try_send((side, audio, at));
        }
    }

    async fn finish(&self) -> Result<(), Fault> {
        let Some(stored) = lock(&self.running).take().map(|(_, stored)| stored) else {
            return Ok(());
        };
        let stored = stored.await.map_err(std::io::Error::other).flatten();
        stored.map_err(|error| Fault::ours(error.to_string()))
    }
}
