//! The answer that a judge and a remote engine give.

use bridge_core::evaluate::Assessment;
use bridge_core::{Fault, excerpt};
use serde::Deserialize;

#[derive(Deserialize)]
struct Verdict {
    verdict: String,
    score: Option<f64>,
    reason: Option<String>,
}

/// Reads `{"verdict": "pass" or "fail", "score": 0 to 1, "reason": "…"}`.
///
/// The whole text must be that object. Searching prose for one would find a verdict that the
/// product wrote and the judge only quoted.
pub(super) fn read(text: &str) -> Result<Assessment, Fault> {
    let unusable = |why: &str| Fault::ours(format!("the answer {why}: {}", excerpt(text)));
    let answer = serde_json::from_str::<Verdict>(text).ok();
    // Serde would also read a struct from an array.
    let Some(Verdict { verdict, score, reason }) = answer.filter(|_| text.trim().starts_with('{'))
    else {
        return Err(unusable("is not a JSON object with a `verdict`, and a number as any `score`"));
    };
    let passed = match verdict.trim().to_ascii_lowercase().as_str() {
        "pass" | "passed" => true,
        "fail" | "failed" => false,
        _ => return Err(unusable("has a `verdict` that is neither `pass` nor `fail`")),
    };
    let assessment = Assessment::new(passed, reason.as_deref().unwrap_or("no reason was given"));
    let score = score.unwrap_or(assessment.score);
    Ok(assessment.with_score(score))
}
