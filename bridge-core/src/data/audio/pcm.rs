use std::fmt;
use std::time::Duration;

use bytes::Bytes;

/// Anything quieter is silence: -40 dB of full scale.
const VOICED: f64 = 328.0;
const MULAW_BIAS: i32 = 0x84;

/// One channel of 16-bit sound. Cheap to clone and to cut.
///
/// ```
/// use bridge_core::voice::Audio;
///
/// let audio = Audio::from_samples([0, 1000, -1000, 0], 8000)?;
/// assert_eq!(Audio::from_wav(audio.to_wav().into())?, audio);
/// # Ok::<(), String>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Audio {
    pcm: Bytes,
    rate: u32,
}

impl Audio {
    /// Little-endian samples, so many to the second.
    ///
    /// # Errors
    /// If the bytes are no whole samples, or the rate is not from 4 to 192 kHz.
    pub fn from_pcm(pcm: impl Into<Bytes>, rate: u32) -> Result<Self, String> {
        match pcm.into() {
            _ if !(4000..=192_000).contains(&rate) => Err(format!("{rate} Hz is no sample rate")),
            pcm if pcm.len() % 2 == 1 => Err(format!("{} bytes are no 16-bit samples", pcm.len())),
            pcm => Ok(Self { pcm, rate }),
        }
    }

    /// Samples, so many to the second.
    ///
    /// # Errors
    /// As [`from_pcm`](Self::from_pcm).
    pub fn from_samples(samples: impl IntoIterator<Item = i16>, rate: u32) -> Result<Self, String> {
        Self::from_pcm(Bytes::from_iter(samples.into_iter().flat_map(i16::to_le_bytes)), rate)
    }

    /// G.711 μ-law, as telephones use.
    ///
    /// # Errors
    /// As [`from_pcm`](Self::from_pcm).
    pub fn from_mulaw(bytes: &[u8], rate: u32) -> Result<Self, String> {
        Self::from_samples(bytes.iter().copied().map(expand), rate)
    }

    /// Its little-endian samples.
    pub fn pcm(&self) -> &Bytes {
        &self.pcm
    }

    /// Its samples.
    pub fn samples(&self) -> impl ExactSizeIterator<Item = i16> {
        self.pcm.as_chunks().0.iter().copied().map(i16::from_le_bytes)
    }

    /// Its samples as G.711 μ-law.
    pub fn to_mulaw(&self) -> Vec<u8> {
        self.samples().map(compress).collect()
    }

    /// Its samples in a second.
    pub fn rate(&self) -> u32 {
        self.rate
    }

    /// How long it plays.
    pub fn duration(&self) -> Duration {
        Duration::from_secs(self.pcm.len() as u64 / 2) / self.rate
    }

    /// Its pieces of this length, and the rest.
    pub fn chunks(&self, length: Duration) -> impl Iterator<Item = Self> {
        let (size, whole) = (self.bytes_in(length).max(2), self.pcm.len());
        let piece =
            move |start: usize| self.with_pcm(self.pcm.slice(start..whole.min(start + size)));
        (0..whole).step_by(size).map(piece)
    }

    /// Silence at its rate.
    #[must_use]
    pub fn silence(&self, length: Duration) -> Self {
        self.with_pcm(vec![0; self.bytes_in(length)].into())
    }

    /// Its root mean square.
    pub(crate) fn level(&self) -> f64 {
        let energy: f64 = self.samples().map(|sample| f64::from(sample).powi(2)).sum();
        (energy / self.samples().len().max(1) as f64).sqrt()
    }

    pub(crate) fn is_voiced(&self) -> bool {
        self.level() >= VOICED
    }

    pub(crate) fn bytes_in(&self, length: Duration) -> usize {
        2 * (length.as_secs_f64() * f64::from(self.rate)) as usize
    }

    pub(crate) fn with_pcm(&self, pcm: Bytes) -> Self {
        Self { pcm, rate: self.rate }
    }

    pub(crate) fn map(&self, change: impl FnMut(i16) -> i16) -> Self {
        self.with_pcm(self.samples().map(change).flat_map(i16::to_le_bytes).collect())
    }
}

pub(super) fn compress(sample: i16) -> u8 {
    let magnitude = (i32::from(sample).abs() + MULAW_BIAS).min(0x7FFF);
    let segment = magnitude.ilog2() - 7;
    let sign = if sample < 0 { 0x80 } else { 0 };
    !(sign | (segment as u8) << 4 | (magnitude >> (segment + 3)) as u8 & 0x0F)
}

pub(super) fn expand(code: u8) -> i16 {
    let (code, negative) = (i32::from(!code), code < 0x80);
    let magnitude = (((code & 0x0F) * 8 + MULAW_BIAS) << (code >> 4 & 7)) - MULAW_BIAS;
    (if negative { -magnitude } else { magnitude }) as i16
}

impl fmt::Debug for Audio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Audio({:?} at {} Hz)", self.duration(), self.rate)
    }
}
