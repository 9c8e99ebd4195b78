//! Encoding one film: feeding ffmpeg and the players, and storing what comes out.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};
use std::time::Duration;

use bridge_core::Bytes;
use bridge_core::blob::Album;
use bridge_core::device::{Picture, Side};
use bridge_core::os::Group;
use bridge_core::voice::Audio;
use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout};

use super::track::Track;
use super::{MEDIA_TYPE, NAME, ivf};
use crate::temp_folder::TempFolder;

/// The least time between two frames, and the most: a still screen must not stop the clock.
const FRAME: (Duration, Duration) = (Duration::from_millis(150), Duration::from_secs(1));
/// A live display drops what it cannot take in this time.
const DISPLAY: Duration = Duration::from_millis(200);
/// The time that a live display gets to play what it still holds.
const PLAY_OUT: Duration = Duration::from_secs(3);
const LIVE: &str = "live.webm";
const READ_FRAMES: &str = "-probesize 32 -analyzeduration 0 -f ivf -i -";

pub(super) type Sound = (Side, Audio, Instant);

pub(super) struct Encoder {
    pub(super) folder: TempFolder,
    pub(super) album: Option<Album>,
    pub(super) ffmpeg: Option<PathBuf>,
    pub(super) ffplay: Option<PathBuf>,
    pub(super) start: Instant,
}

/// A program that is child through its standard input. Dropping it kills it.
struct ChildProcess {
    input: ChildStdin,
    stderr: JoinHandle<String>,
    _group: Group,
}

#[derive(Default)]
struct Outputs {
    ffmpeg: Option<(ChildProcess, JoinHandle<io::Result<()>>)>,
    window: Option<ChildProcess>,
    voices: HashMap<(Side, u32), (Track, Option<ChildProcess>)>,
    last_frame: Option<Duration>,
}

impl Encoder {
    /// Works until the sounds end.
    pub(super) async fn work(
        self,
        mut pictures: watch::Receiver<Option<Picture>>,
        mut sounds: mpsc::Receiver<Sound>,
    ) -> io::Result<()> {
        let (mut outputs, mut ticks) = (Outputs::default(), tokio::time::interval(FRAME.0));
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Skip);
        loop {
            let is_last = tokio::select! {
                _ = ticks.tick() => false,
                sound = sounds.recv() => match sound {
                    Some(sound) => {
                        self.sound(&mut outputs, sound).await?;
                        continue;
                    }
                    None => true,
                },
            };
            let (is_new, picture) = {
                let latest = pictures.borrow_and_update();
                (latest.has_changed(), latest.clone())
            };
            let is_due = is_last
                || outputs.last_frame.is_none_or(|last| self.start.elapsed() - last >= FRAME.1);
            if let Some(picture) = picture.filter(|_| is_new || (is_due && self.ffmpeg.is_some())) {
                self.frame(&mut outputs, &picture).await?;
            }
            if is_last {
                let voices = outputs.voices.values_mut().filter_map(|(_, player)| player.take());
                let players = voices.chain(outputs.window.take()).map(ChildProcess::finish);
                let played = timeout(PLAY_OUT, futures::future::join_all(players));
                return tokio::join!(played, self.finalize(outputs)).1;
            }
        }
    }

    async fn frame(&self, outputs: &mut Outputs, picture: &Picture) -> io::Result<()> {
        // The first picture stands from the start, so that the voices are in time with it.
        let at = outputs.last_frame.map_or(Duration::ZERO, |last| {
            self.start.elapsed().max(last + Duration::from_millis(1))
        });
        let mut bytes = ivf::frame(picture, at);
        if outputs.last_frame.replace(at).is_none() {
            bytes.splice(..0, ivf::header(picture.size));
            outputs.ffmpeg = self
                .ffmpeg
                .as_ref()
                .zip(self.album.clone())
                .map(|(ffmpeg, album)| self.encode(ffmpeg, album, picture.size))
                .transpose()?;
            let show = format!("-autoexit -window_title Bridge -vf setpts=0 {READ_FRAMES}");
            outputs.window = self
                .ffplay
                .as_ref()
                .map(|ffplay| self.spawn(ffplay, &show))
                .transpose()?
                .map(|(child, _)| child);
        }
        feed_live(&mut outputs.window, &bytes).await;
        match (&mut outputs.ffmpeg, &self.album) {
            // If it has died, it says why when the film is finalized.
            (Some((encoder, _)), _) => drop(encoder.input.write_all(&bytes).await),
            (None, Some(album)) => {
                let blob = album.blob(&format!("frames/{:08}.jpg", at.as_millis()), "image/jpeg");
                album
                    .blobs()
                    .put(&blob.key, picture.jpeg.clone())
                    .await
                    .map_err(io::Error::other)?;
            }
            (None, None) => {}
        }
        Ok(())
    }

    async fn sound(&self, outputs: &mut Outputs, (side, audio, at): Sound) -> io::Result<()> {
        let rate = audio.rate();
        let (track, player) = match outputs.voices.entry((side, rate)) {
            Entry::Occupied(voice) => voice.into_mut(),
            Entry::Vacant(voice) => {
                let play = format!(
                    "-nodisp -autoexit -probesize 32 -analyzeduration 0 -f s16le -ar {rate} -i -"
                );
                let player =
                    self.ffplay.as_ref().map(|ffplay| self.spawn(ffplay, &play)).transpose()?;
                voice.insert((
                    Track::create(self.folder.path(), format!("{side:?}-{rate}.raw"))?,
                    player.map(|(child, _)| child),
                ))
            }
        };
        track.write(&audio, at.saturating_duration_since(self.start))?;
        if let Some(player) = player {
            // The pipe holds little, so this takes about as long as the sound plays.
            _ = timeout(audio.duration() + DISPLAY, player.input.write_all(audio.pcm())).await;
        }
        Ok(())
    }

    fn spawn(&self, program: &Path, arguments: &str) -> io::Result<(ChildProcess, ChildStdout)> {
        let mut command = self.folder.command(program);
        command.args(["-loglevel", "error"]).args(arguments.split_whitespace());
        let (group, (input, output, errors)) = Group::spawn(command, self.folder.label())?;
        let mut errors = ChildStderr::from_std(errors)?;
        let stderr = tokio::spawn(async move {
            let mut start = String::new();
            _ = (&mut errors).take(4096).read_to_string(&mut start).await;
            _ = tokio::io::copy(&mut errors, &mut tokio::io::sink()).await;
            start
        });
        Ok((
            ChildProcess { input: ChildStdin::from_std(input)?, stderr, _group: group },
            ChildStdout::from_std(output)?,
        ))
    }

    /// Starts an encoder whose output is stored as it comes, in a form that plays if it is cut off.
    fn encode(
        &self,
        ffmpeg: &Path,
        album: Album,
        (width, height): (u32, u32),
    ) -> io::Result<(ChildProcess, JoinHandle<io::Result<()>>)> {
        let size = format!("{}:{}", width.max(2) & !1, height.max(2) & !1);
        let (child, mut output) = self.spawn(ffmpeg, &format!(
            "-threads 1 {READ_FRAMES} -vf scale={size}:force_original_aspect_ratio=decrease,pad={size},format=yuv420p \
             -fps_mode passthrough -enc_time_base 1:1000 -c:v libvpx -deadline realtime -cpu-used 16 -lag-in-frames 0 \
             -crf 20 -b:v 2M -threads 1 -f webm -live 1 -cluster_time_limit 300 -flush_packets 1 -"
        ))?;
        let mut copy = std::fs::File::create(self.folder.path().join(LIVE))?;
        let store = async move {
            let (key, mut buffer) = (album.blob(NAME, MEDIA_TYPE).key, vec![0; 256 << 10]);
            while let count @ 1.. = output.read(&mut buffer).await? {
                copy.write_all(&buffer[..count])?;
                album
                    .blobs()
                    .append(&key, Bytes::copy_from_slice(&buffer[..count]))
                    .await
                    .map_err(io::Error::other)?;
            }
            Ok(())
        };
        Ok((child, tokio::spawn(store)))
    }

    /// Writes the film again, with the voices and with the index that lets a player seek.
    async fn finalize(&self, outputs: Outputs) -> io::Result<()> {
        let (Some(ffmpeg), Some(album)) = (&self.ffmpeg, &self.album) else { return Ok(()) };
        let (has_picture, voices) = (outputs.ffmpeg.is_some(), outputs.voices.len());
        let mut arguments = String::new();
        for ((_, rate), (track, _)) in &outputs.voices {
            arguments += &format!("-f s16le -ar {rate} -i {} ", track.name);
        }
        if let Some((encoder, stored)) = outputs.ffmpeg {
            let stderr = encoder.finish().await;
            stored.await??;
            self.require(LIVE, &stderr)?;
            arguments += &format!("-i {LIVE} -map {voices}:v -c:v copy ");
        }
        if voices > 0 {
            arguments += &format!(
                "-filter_complex amix=inputs={voices}:normalize=0,aresample=48000[voices] -map [voices] -c:a libopus "
            );
        } else if !has_picture {
            return Ok(());
        }
        let stderr =
            self.spawn(ffmpeg, &format!("-nostdin {arguments} -y {NAME}"))?.0.finish().await;
        self.require(NAME, &stderr)?;
        let stored = album
            .blobs()
            .upload(&album.blob(NAME, MEDIA_TYPE).key, &self.folder.path().join(NAME))
            .await;
        stored.map_err(io::Error::other)
    }

    fn require(&self, name: &str, stderr: &str) -> io::Result<()> {
        match self.folder.path().join(name).metadata() {
            Ok(file) if file.len() > 0 => Ok(()),
            _ => Err(io::Error::other(format!(
                "ffmpeg wrote nothing: {}",
                bridge_core::excerpt(stderr)
            ))),
        }
    }
}

impl ChildProcess {
    /// Closes its input, waits for it to end, and gives its standard error.
    async fn finish(self) -> String {
        let Self { input, stderr, _group } = self;
        drop(input);
        stderr.await.unwrap_or_default()
    }
}

/// A window that has been closed, or has stalled, is shown no more.
async fn feed_live(player: &mut Option<ChildProcess>, bytes: &[u8]) {
    if let Some(child) = player
        && !matches!(timeout(10 * DISPLAY, child.input.write_all(bytes)).await, Ok(Ok(())))
    {
        *player = None;
    }
}
