//! Calls that are sent at the same moment.

use futures::future::join_all;

use super::episode::Episode;
use super::scenario::Ready;
use super::stop::End;
use crate::base::Fault;
use crate::data::Answer;

/// Puts every intent on record first, so that nothing but the network stands between the calls.
pub(super) async fn send(
    episodes: &mut [Episode<'_>],
    steps: &[Ready<'_>],
) -> Vec<Result<Answer, End>> {
    let mut calls = Vec::new();
    for step in steps {
        match episodes[step.actor].commit_alone(step.action.clone(), step.step.unchecked).await {
            Ok(call) => calls.push(call),
            // If one call cannot be sent, none is.
            Err(instead) => return vec![instead; steps.len()],
        }
    }
    let silence = episodes[0].cx.deadline.silence;
    let sending = async {
        Ok::<_, Fault>(join_all(calls.iter().map(|call| call.send_within(silence))).await)
    };
    match episodes[0]
        .cx
        .deadline
        .run("waiting for the product", std::time::Duration::MAX, sending)
        .await
    {
        Ok(results) => {
            let answered = steps.iter().zip(calls).zip(results);
            answered
                .map(|((step, call), result)| {
                    episodes[step.actor].record_result(&call, result).map(Answer::Result)
                })
                .collect()
        }
        Err(stop) => steps.iter().map(|_| Err(stop.clone().into())).collect(),
    }
}
