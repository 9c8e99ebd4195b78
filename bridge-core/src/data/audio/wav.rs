//! WAV files as speech engines stream them. Their stated lengths are often wrong, which the WAV
//! crates do not forgive.

use bytes::{Buf as _, Bytes};

use super::Audio;

const PCM: u16 = 1;
const EXTENSIBLE: u16 = 0xFFFE;

impl Audio {
    /// Reads a WAV file of 16-bit samples. Several channels become one.
    ///
    /// # Errors
    /// If it is anything else.
    pub fn from_wav(mut file: Bytes) -> Result<Self, String> {
        if !file.starts_with(b"RIFF") || file.get(8..12) != Some(b"WAVE") {
            return Err("it is not a WAV file".to_owned());
        }
        file.advance(12);
        let mut format = None;
        while file.len() >= 8 {
            let (name, stated) = (file.get_u32().to_be_bytes(), file.get_u32_le() as usize);
            let streamed = &name == b"data" && stated == 0;
            let length = if streamed { file.len() } else { stated.min(file.len()) };
            let mut chunk = file.split_to(length);
            file.advance((length % 2).min(file.len()));
            match (&name, format) {
                (b"fmt ", _) if length >= 16 => {
                    let (kind, channels) = (chunk.get_u16_le(), usize::from(chunk.get_u16_le()));
                    let (rate, bits) = (chunk.get_u32_le(), (&chunk[6..]).get_u16_le());
                    if !matches!(kind, PCM | EXTENSIBLE) || bits != 16 || channels == 0 {
                        return Err(format!("it has {bits} bits in format {kind}, not 16-bit PCM"));
                    }
                    format = Some((channels, rate));
                }
                (b"data", Some((channels, rate))) => {
                    let mix = |frame: &[[u8; 2]]| {
                        let samples = frame.iter().map(|one| i64::from(i16::from_le_bytes(*one)));
                        (samples.sum::<i64>() / channels as i64) as i16
                    };
                    return Self::from_samples(
                        chunk.as_chunks().0.chunks_exact(channels).map(mix),
                        rate,
                    );
                }
                _ => {}
            }
        }
        Err("it is a WAV file without sound".to_owned())
    }

    /// It as a WAV file.
    pub fn to_wav(&self) -> Vec<u8> {
        let length = u32::try_from(self.pcm().len()).unwrap_or(u32::MAX);
        let parts: [&[u8]; 11] = [
            b"RIFF",
            &length.saturating_add(36).to_le_bytes(),
            b"WAVEfmt ",
            &16u32.to_le_bytes(),
            &[1, 0, 1, 0], // PCM, one channel
            &self.rate().to_le_bytes(),
            &(self.rate() * 2).to_le_bytes(),
            &[2, 0, 16, 0], // two bytes a frame, 16 bits a sample
            b"data",
            &length.to_le_bytes(),
            self.pcm(),
        ];
        parts.concat()
    }
}
