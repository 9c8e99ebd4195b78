//! A voice on the film's time line, in a file, so that a long call costs no memory.

use std::fs::File;
use std::io::{self, Seek as _, SeekFrom, Write as _};
use std::path::Path;
use std::time::Duration;

use bridge_core::voice::Audio;

/// Pieces that are closer than this follow each other without a click.
const SEAMLESS: f64 = 0.15;

pub(super) struct Track {
    pub(super) name: String,
    file: File,
    /// The sample after the last that was written.
    end: u64,
}

impl Track {
    pub(super) fn create(folder: &Path, name: String) -> io::Result<Self> {
        Ok(Self { file: File::create(folder.join(&name))?, name, end: 0 })
    }

    /// What is not written stays silent.
    pub(super) fn write(&mut self, audio: &Audio, at: Duration) -> io::Result<()> {
        let rate = f64::from(audio.rate());
        let start = (at.as_secs_f64() * rate) as u64;
        let start =
            if (start.abs_diff(self.end) as f64) < SEAMLESS * rate { self.end } else { start };
        self.end = start + audio.samples().len() as u64;
        self.file.seek(SeekFrom::Start(start * 2))?;
        self.file.write_all(audio.pcm())
    }
}
