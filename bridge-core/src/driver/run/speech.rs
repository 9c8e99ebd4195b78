//! Speaking an actor's messages, and listening to the product's.

use tokio::time::Instant;

use super::context::Context;
use super::stop::Stop;
use crate::base::Fault;
use crate::data::{Audio, Blob, Flag, HabitState, Message, Reply};
use crate::define::Utterance;
use crate::ports::Medium;

/// What an actor says over the product.
const INTERJECTION: &str = "Wait, hold on a moment.";

/// A message's sound.
pub(super) struct Speech {
    pub(super) audio: Audio,
    /// What is said over the answer.
    pub(super) interjection: Option<Audio>,
    pub(super) recording: Option<Blob>,
}

/// The message as the product is to hear it, if it is spoken and the product takes audio.
pub(super) async fn voice(
    cx: &mut Context,
    habits: &mut HabitState,
    message: &Utterance,
) -> Result<Option<Speech>, Stop> {
    let plan = &cx.order.plan;
    if !plan.job().voice && message.audio.is_none() {
        return Ok(None);
    } else if plan.device_plan().medium(plan.project()) == Some(Medium::Text) {
        let unheard = "the agent gave only audio, and the product takes text; add [speech.listen]";
        return if message.text.is_empty() { Err(Stop::errored(unheard)) } else { Ok(None) };
    }
    let audio = habits.transmit(match &message.audio {
        Some(audio) => audio.clone(),
        None => Box::pin(speak(cx, &message.text)).await?,
    });
    let mut interjection = None;
    if habits.interrupts() {
        interjection = Some(habits.transmit(Box::pin(speak(cx, INTERJECTION)).await?));
    }
    let recording = Box::pin(store(cx, "said.wav", &message.text, &audio)).await?;
    Ok(Some(Speech { audio, interjection, recording }))
}

/// The words of a message that an agent spoke in its own voice.
pub(super) async fn words_of(cx: &mut Context, text: &str, audio: &Audio) -> Result<Message, Stop> {
    let text = match text.trim() {
        "" => Box::pin(transcribe(cx, audio)).await?.unwrap_or_default(),
        text => text.to_owned(),
    };
    Ok(Message { text, meant: None })
}

/// The product's own words stand. What we heard stands in only where it wrote none.
pub(super) async fn listen(cx: &mut Context, reply: &mut Reply) -> Result<(), Stop> {
    let Some(audio) = reply.audio.clone() else { return Ok(()) };
    reply.heard = transcribe(cx, &audio).await?;
    let words = format!("{} {}", reply.text, reply.heard.as_deref().unwrap_or_default());
    reply.recording = store(cx, "reply.wav", &words, &audio).await?;
    match &reply.heard {
        _ if !reply.text.trim().is_empty() => {}
        Some(heard) => {
            reply.text.clone_from(heard);
            cx.trail.doubt(Flag::ByEar);
        }
        None if !cx.trail.reads_replies() => {}
        None => {
            return Err(Stop::errored(
                "the product only spoke, and nothing here listens; add [speech.listen]",
            ));
        }
    }
    Ok(())
}

async fn speak(cx: &mut Context, text: &str) -> Result<Audio, Stop> {
    let speaker = cx.order.plan.project().equipment().speaker.clone();
    let speaker = speaker
        .ok_or_else(|| Stop::errored("speaking: the project has no voice; add [speech.speak]"))?;
    as_agent_time(cx, "speaking", speaker.speak(text)).await
}

async fn transcribe(cx: &mut Context, audio: &Audio) -> Result<Option<String>, Stop> {
    let Some(listener) = cx.order.plan.project().equipment().listener.clone() else {
        return Ok(None);
    };
    let heard = as_agent_time(cx, "listening", listener.transcribe(audio)).await?;
    Ok(Some(heard.trim().to_owned()))
}

async fn as_agent_time<T>(
    cx: &mut Context,
    activity: &'static str,
    work: impl Future<Output = Result<T, Fault>>,
) -> Result<T, Stop> {
    let started = Instant::now();
    let done = cx.deadline.run(activity, cx.deadline.silence, work).await;
    cx.agent_time += started.elapsed();
    done
}

/// Sound cannot be scrubbed, so it is not stored if its words hold a secret.
async fn store(
    cx: &mut Context,
    name: &str,
    words: &str,
    audio: &Audio,
) -> Result<Option<Blob>, Stop> {
    if cx.site.scope().scrub(words) != words {
        return Ok(None);
    }
    cx.store_blob(name, "audio/wav", audio.to_wav().into()).await.map(Some)
}
