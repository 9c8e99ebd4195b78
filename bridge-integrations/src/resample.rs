//! Speech at another sample rate.

use bridge_core::Fault;
use bridge_core::voice::Audio;
use rubato::audioadapter_buffers::owned::InterleavedOwned;
use rubato::{Async, FixedAsync, Resampler as _, SincInterpolationParameters, WindowFunction};

pub(crate) fn resample(audio: &Audio, rate: u32) -> Result<Audio, Fault> {
    if audio.rate() == rate {
        return Ok(audio.clone());
    }
    let convert = || -> Result<Audio, Box<dyn std::error::Error>> {
        let (ratio, length) = (f64::from(rate) / f64::from(audio.rate()), audio.samples().len());
        let filter = SincInterpolationParameters::new(64, WindowFunction::BlackmanHarris2);
        let mut resampler =
            Async::<f32>::new_sinc(ratio, 1.0, &filter, 1024, 1, FixedAsync::Input)?;
        let input =
            InterleavedOwned::new_from(audio.samples().map(f32::from).collect(), 1, length)?;
        let output = resampler.process_all(&input, length, None)?.take_data();
        let samples = output.into_iter().take((length as f64 * ratio).round() as usize);
        Ok(Audio::from_samples(samples.map(|sample| sample as i16), rate)?)
    };
    convert()
        .map_err(|error| Fault::ours(format!("the speech cannot be brought to {rate} Hz: {error}")))
}
