//! What a room and a telephone line do to a voice.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use fastrand::Rng;

use super::Audio;
use super::pcm::{compress, expand};

/// The speech with white noise that is so many decibels below it.
pub(crate) fn noisy(speech: &Audio, ratio_db: f64, rng: &mut Rng) -> Audio {
    // Noise that is even between -1 and 1 has a root mean square of 1/√3.
    let peak = speech.level() / 10f64.powf(ratio_db / 20.0) * 3f64.sqrt();
    speech.map(|sample| (f64::from(sample) + peak * (2.0 * rng.f64() - 1.0)) as i16)
}

/// The speech from 300 to 3,400 Hz, through a telephone's μ-law codec.
pub(crate) fn telephone(speech: &Audio) -> Audio {
    let rate = f64::from(speech.rate());
    let (high, low) =
        (Biquad::new(300.0 / rate, true), Biquad::new((3400.0 / rate).min(0.45), false));
    let mut filters = [high, high, low, low];
    speech.map(|sample| {
        let filtered = filters.iter_mut().fold(f64::from(sample), |x, filter| filter.step(x));
        expand(compress(filtered as i16))
    })
}

/// A second-order Butterworth filter.
#[derive(Clone, Copy)]
struct Biquad {
    forward: [f64; 3],
    back: [f64; 2],
    state: [f64; 2],
}

impl Biquad {
    /// `corner` is a share of the sample rate.
    fn new(corner: f64, passes_high: bool) -> Self {
        let (sin, cos) = (TAU * corner).sin_cos();
        let damping = sin * FRAC_1_SQRT_2;
        let middle = if passes_high { -(1.0 + cos) } else { 1.0 - cos };
        let scaled = |value: f64| value / (1.0 + damping);
        Self {
            forward: [middle.abs() / 2.0, middle, middle.abs() / 2.0].map(scaled),
            back: [-2.0 * cos, 1.0 - damping].map(scaled),
            state: [0.0; 2],
        }
    }

    fn step(&mut self, input: f64) -> f64 {
        let Self { forward, back, state } = *self;
        let output = forward[0] * input + state[0];
        self.state = [
            forward[1] * input - back[0] * output + state[1],
            forward[2] * input - back[1] * output,
        ];
        output
    }
}
