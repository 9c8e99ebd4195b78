//! Sound, and turn-taking by ear, on a paused clock.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bridge_core::agent::Profile;
use bridge_core::capability::{Channel, Conversation, Medium, Reply, Site, Visit};
use bridge_core::check::{Timing, any_reply, timing};
use bridge_core::record::Deed;
use bridge_core::voice::{Audio, Call, Ear, Listener, Mouth, Speaker, Turns};
use bridge_core::{Bridge, Fault, Habits, Job, Outcome, Record, SAY, Script, async_trait};
use bridge_testkit::fake::Product;
use tokio::time::{Instant, sleep};

const RATE: u32 = 16_000;

fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

fn tone(hertz: f64, length_ms: u32) -> Audio {
    let level =
        |index| 8000.0 * (std::f64::consts::TAU * hertz * f64::from(index) / f64::from(RATE)).sin();
    Audio::from_samples((0..RATE / 1000 * length_ms).map(|index| level(index) as i16), RATE)
        .unwrap()
}

fn power(samples: impl Iterator<Item = f64>) -> f64 {
    samples.map(|sample| sample * sample).sum()
}

struct Mute;

#[async_trait]
impl Mouth for Mute {
    async fn write(&mut self, _: &str) -> Result<(), Fault> {
        Ok(())
    }

    async fn sound(&mut self, _: &Audio) -> Result<(), Fault> {
        Ok(())
    }
}

/// Says 100 ms, has the product answer, and gives the turn and how long it took.
async fn turn<F: Future<Output = ()> + Send + 'static>(
    over: Option<Audio>,
    product: impl FnOnce(Ear) -> F,
) -> (Reply, Duration) {
    let ear = Ear::new(Site::new("").scope());
    let mut call = Call::new(Mute, ear.clone(), Turns::after(None));
    call.speak("", &tone(440.0, 100), over.as_ref()).await.unwrap();
    let (start, _product) = (Instant::now(), tokio::spawn(product(ear)));
    let reply = call.receive().await.unwrap().unwrap();
    assert_eq!(call.receive().await, Ok(None));
    (reply, start.elapsed())
}

#[tokio::test(start_paused = true)]
async fn d2_audio_in_bursts_after_its_text_stays_in_its_turn() {
    let (reply, _) = turn(None, async |ear| {
        ear.text("Thirty days.");
        for _ in 0..3 {
            sleep(ms(1900)).await;
            ear.audio(&tone(440.0, 1000));
        }
    })
    .await;
    assert_eq!((reply.text.as_str(), reply.first_audio_ms), ("Thirty days.", Some(1900)));
    assert_eq!(reply.audio.unwrap().duration(), ms(3000));
}

#[tokio::test(start_paused = true)]
async fn d3_silent_frames_for_ever_end_the_turn_and_are_not_kept() {
    let (reply, took) = turn(None, async |ear| {
        for frame in 0.. {
            ear.audio(&tone(if (25..75).contains(&frame) { 440.0 } else { 0.0 }, 20));
            sleep(ms(20)).await;
        }
    })
    .await;
    assert_eq!((took, reply.first_audio_ms), (ms(2500), Some(500)));
    assert_eq!(reply.audio.unwrap().duration(), ms(1200));
}

#[tokio::test(start_paused = true)]
async fn the_time_to_stop_runs_from_cutting_in_to_the_products_pause() {
    for (stops_after, expected) in [(900, 300), (60_000, 4400)] {
        let (reply, _) = turn(Some(tone(440.0, 500)), async move |ear| {
            ear.audio(&tone(440.0, 5000));
            sleep(ms(stops_after)).await;
            ear.clear();
            sleep(ms(600)).await;
            ear.audio(&tone(440.0, 300));
        })
        .await;
        assert_eq!(reply.stop_ms, Some(expected));
    }
}

#[test]
fn mulaw_has_the_standards_values_and_every_code_survives() {
    let decoded = Audio::from_mulaw(&[0xFF, 0x80, 0x00, 0xEF], 8000).unwrap();
    assert_eq!(Vec::from_iter(decoded.samples()), [0, 32124, -32124, 132]);
    let codes = Vec::from_iter((0..=255).filter(|code| *code != 0x7F));
    assert_eq!(Audio::from_mulaw(&codes, 8000).unwrap().to_mulaw(), codes);
}

#[test]
fn a_streamed_wav_is_read_whatever_length_it_states() {
    let audio = tone(440.0, 10);
    for stated in [0, u32::MAX, 0x7FFF_F000] {
        let mut file = audio.to_wav();
        file[40..44].copy_from_slice(&u32::to_le_bytes(stated));
        assert_eq!(Audio::from_wav(file.into()), Ok(audio.clone()));
    }
    assert_eq!(Audio::from_wav("OggS".into()), Err("it is not a WAV file".to_owned()));
}

/// Speaks a tone at the pitch that the text names, answers after 300 ms, and hears "thirty days".
#[derive(Clone, Default)]
struct Phone(Arc<Mutex<Option<Ear>>>);

#[async_trait]
impl Speaker for Phone {
    fn profile(&self) -> Profile {
        Profile::new("tones")
    }

    async fn speak(&self, text: &str) -> Result<Audio, Fault> {
        Ok(tone(text.parse().unwrap(), 1000))
    }
}

#[async_trait]
impl Listener for Phone {
    fn profile(&self) -> Profile {
        Profile::new("guesses")
    }

    async fn transcribe(&self, _: &Audio) -> Result<String, Fault> {
        Ok("thirty days".to_owned())
    }
}

#[async_trait]
impl Conversation for Phone {
    fn medium(&self) -> Medium {
        Medium::Audio
    }

    async fn open(&self, visit: &Visit) -> Result<Box<dyn Channel>, Fault> {
        let ear = self.0.lock().unwrap().insert(Ear::new(visit.scope())).clone();
        Ok(Box::new(Call::new(self.clone(), ear, Turns::after(None))))
    }
}

#[async_trait]
impl Mouth for Phone {
    async fn write(&mut self, _: &str) -> Result<(), Fault> {
        Err(Fault::ours("it was written to"))
    }

    async fn sound(&mut self, _: &Audio) -> Result<(), Fault> {
        Ok(())
    }

    async fn finish(&mut self) -> Result<(), Fault> {
        let ear = self.0.lock().unwrap().clone().unwrap();
        tokio::spawn(async move { (sleep(ms(300)).await, ear.audio(&tone(440.0, 500))) });
        Ok(())
    }
}

/// The record, and the sound that was sent.
async fn call(hertz: &str, seed: u64, change: impl FnOnce(Job) -> Job) -> (Record, Audio) {
    let (product, phone, bridge) = (Product::new(), Phone::default(), Bridge::in_memory());
    let project =
        product.project().with_integration(product.integration().with_conversation(phone.clone()));
    let project = project.with_speaker(phone.clone()).with_listener(phone);
    let job = Job::new("clerk", "Call").grant([SAY]).agent(Script::new().say(hertz));
    assert!(project.define(job.clone()).unwrap_err().to_string().contains("needs `voice = true`"));
    let order = bridge_core::Order::from(&project.define(change(job.voice())).unwrap()).seed(seed);
    let record = bridge.record(bridge.run(order).await.unwrap().handle).await.unwrap();
    let sent = bridge.blobs().get(&record.how.steps[0].deed.blob().unwrap().key).await.unwrap();
    (record, Audio::from_wav(sent.unwrap()).unwrap())
}

#[tokio::test(start_paused = true)]
async fn a_script_speaks_and_listens_and_its_timings_can_be_checked() {
    for (most, outcome) in [(300, Outcome::Passed), (299, Outcome::Failed)] {
        let expect = |job: Job| {
            job.expect(any_reply().contains("thirty"))
                .expect(timing(Timing::FirstAudio).at_most(most))
        };
        let (record, sent) = call("440", 1, expect).await;
        assert_eq!((record.outcome, sent), (Some(outcome), tone(440.0, 1000)));
        let Deed::Replied { reply, .. } = &record.how.steps[1].deed else { panic!("{record}") };
        assert!(reply.heard.as_deref() == Some("thirty days") && reply.recording.is_some());
    }
    let (record, _) = call("440", 1, |job| job.expect(timing(Timing::Stop).at_most(9999))).await;
    assert_eq!(record.outcome, Some(Outcome::Failed), "nothing passes on emptiness");
}

#[tokio::test(start_paused = true)]
async fn a_check_that_fails_on_what_we_heard_is_no_defect_and_one_on_time_is() {
    use bridge_core::check::{Timing, any_reply, timing};
    use bridge_core::record::Diagnosis;
    for (check, diagnosis) in [
        (any_reply().contains("something else"), Diagnosis::Unverified),
        (timing(Timing::FirstAudio).at_least(100_000), Diagnosis::Defect),
    ] {
        let (record, _) = call("440", 1, |job| job.expect(check)).await;
        assert_eq!(record.finding.as_ref().unwrap().diagnosis, diagnosis);
    }
}

#[tokio::test(start_paused = true)]
async fn noise_is_seeded_and_at_the_ratio_asked_for() {
    let noisy =
        async |seed| call("440", seed, |job| job.habits(Habits::default().noise(10.0))).await.1;
    let (first, clean) = (noisy(1).await, tone(440.0, 1000));
    assert!(first == noisy(1).await && first != noisy(2).await);
    let noise = first.samples().zip(clean.samples()).map(|(both, clean)| f64::from(both - clean));
    let ratio_db = 10.0 * (power(clean.samples().map(f64::from)) / power(noise)).log10();
    assert!((ratio_db - 10.0).abs() < 0.2, "{ratio_db}");
}

#[tokio::test(start_paused = true)]
async fn a_telephone_passes_speech_and_little_beside_it() {
    for (hertz, least, most) in [("100", 0.0, 0.01), ("1000", 0.9, 1.05), ("7000", 0.0, 0.01)] {
        let (_, sent) = call(hertz, 1, |job| job.habits(Habits::default().telephone())).await;
        let share = power(sent.samples().map(f64::from))
            / power(tone(1000.0, 1000).samples().map(f64::from));
        assert!((least..most).contains(&share), "{hertz} Hz: {share}");
    }
}
