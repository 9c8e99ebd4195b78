//! `garbled`: text that comes back damaged.

use unicode_normalization::UnicodeNormalization as _;

use super::writes::{ReadBack, read_backs};
use super::{Evidence, Expectation, Suspicion};
use crate::explore::json;

pub(super) fn garbled(evidence: Evidence<'_>) -> Vec<Suspicion> {
    let mut found = Vec::new();
    for back in read_backs(evidence).filter(|back| back.write.is_accepted()) {
        match in_view(evidence, back) {
            Some(suspicion) => found.push(suspicion),
            None => found.extend(elsewhere(evidence, back)),
        }
    }
    found
}

fn in_view(evidence: Evidence<'_>, back: ReadBack<'_>) -> Option<Suspicion> {
    let (within, object) = back.object(evidence)?;
    let is_whole = evidence.api.operations[back.view.step.op].item().is_some();
    back.texts(evidence).find_map(|(marker, at, field)| {
        let sent = back.write.args.pointer(at)?.as_str()?;
        let (place, held) = json::counterpart(object, at).filter(|(_, held)| held.is_string())?;
        let (_, held) = evidence.trail.locate(held, marker)?;
        // A list may show an excerpt, but the answer to the write would not.
        let is_echoed =
            evidence.trail.locate(back.write.body(), marker).is_some_and(|(_, echo)| echo == held);
        let is_excerpt = !(is_whole || (is_echoed && held.len() < sent.len() && sent.len() < 200));
        let how = damage(sent, held).filter(|how| !is_excerpt || *how != CUT)?;
        let title = format!(
            "`{}` gives {}'s `{field}` back {how}",
            back.write.tool,
            evidence.one(back.thing)
        );
        // A check of text reads through escapes, as a person does, and ignores letter case.
        let expectation = if how == CUT || !held.contains(char::is_uppercase) {
            Expectation::TextAt(within.clone() + &place, sent.to_owned())
        } else {
            Expectation::ValueAt(within.clone() + &place, sent.into())
        };
        let mut suspicion = Suspicion::new(back.view, title).blaming(back.write);
        suspicion.causes.push(format!("{} {how}", evidence.noun(back.thing)));
        Some(suspicion.expects(back.view, expectation))
    })
}

/// A list or an export may shorten text and escape it, but not put it into a wrong encoding.
fn elsewhere(evidence: Evidence<'_>, back: ReadBack<'_>) -> Vec<Suspicion> {
    let reads = evidence.reads_after(back.write).filter(|read| read.id() != back.view.id());
    let found = reads.filter(|read| read.is_accepted()).filter_map(|read| {
        back.texts(evidence).find_map(|(marker, at, field)| {
            let sent = back.write.args.pointer(at)?.as_str()?;
            let (_, held) = evidence.trail.locate(read.body(), marker)?;
            let word = misencoded(sent, held, &evidence.text(marker))?;
            let one = evidence.one(back.thing);
            let title =
                format!("`{}` gives {one}'s `{field}` back with characters changed", read.tool);
            let suspicion = Suspicion::new(read, title).needs(back.write).needs(back.view);
            Some(suspicion.expects(read, Expectation::Contains(word.to_owned())))
        })
    });
    found.collect()
}

/// The first word after a marker that has come back in a wrong encoding.
fn misencoded<'t>(sent: &'t str, held: &str, marker: &str) -> Option<&'t str> {
    let is_binary = held
        .contains(|letter: char| letter.is_control() && letter < ' ' && !letter.is_whitespace());
    let (sent, held) = (sent.split_once(marker)?.1, held.split_once(marker)?.1);
    let mut pairs = sent.split(' ').zip(held.split(' ')).filter(|(sent, _)| !sent.is_ascii());
    let (word, now) = pairs.find(|(word, now)| word != now).filter(|_| !is_binary)?;
    now.contains(['\u{fffd}', '?', 'Ã', 'Å', 'ð']).then_some(word)
}

const CUT: &str = "cut short";

/// How text was damaged. Trimming, letter case, Unicode form, a slug, a wrapping and a cut that
/// shows itself are no damage.
fn damage(sent: &str, held: &str) -> Option<&'static str> {
    let normal = |text: &str| {
        text.nfkc()
            .collect::<String>()
            .to_lowercase()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    };
    let (sent, held) = (normal(sent), normal(held));
    let is_slug = !held.contains(' ') && !sent.starts_with(&held);
    let is_markup = held.starts_with('<') && held.ends_with('>');
    if held.contains(&sent) || is_slug || is_markup || held.ends_with("...") || !sent.contains(' ')
    {
        return None;
    }
    let letters = |text: &str| {
        text.chars()
            .filter(|letter| letter.is_alphanumeric() || !letter.is_ascii())
            .collect::<String>()
    };
    match () {
        // One line of several, or signs that a name may not have, are dropped on purpose.
        () if sent.starts_with(&held) => {
            (!sent.ends_with("second line") && letters(&sent) != letters(&held)).then_some(CUT)
        }
        () if held.contains("&amp;") || held.contains("&#") || held.contains("&quot;") => {
            Some("with HTML escapes in it")
        }
        () if letters(&sent) == letters(&held) && held.len() < sent.len() => None,
        () if held.matches(['_', '-']).count() > sent.matches(['_', '-']).count()
            && held.chars().all(|letter| sent.contains(letter) || "_-".contains(letter)) =>
        {
            None
        }
        () => Some("with characters changed"),
    }
}

#[cfg(test)]
mod tests {
    use super::{damage, misencoded};

    #[test]
    fn tidying_text_is_no_damage() {
        for held in [
            "CAFÉ O'BRIEN",
            " café  o'brien ",
            "cafe\u{301} o'brien",
            "cafe-o-brien",
            "Café O_Brien",
            "<p>café o&#39;brien</p>",
            "café o…",
        ] {
            assert_eq!(damage("Café O'Brien", held), None, "{held}");
        }
    }

    #[test]
    fn an_excerpt_or_an_escape_is_no_wrong_encoding() {
        let found = |held| misencoded("m1 old café 🚀", held, "m1");
        assert_eq!(found("7,m1 old cafÃ© x"), Some("café"));
        assert_eq!(found("m1 old café ?"), Some("🚀"));
        for held in ["m1 old caf…", "m1 old caf&eacute; x", "m1 old cafe", "<b>m1</b> old café 🚀"]
        {
            assert_eq!(found(held), None, "{held}");
        }
    }

    #[test]
    fn mojibake_escapes_and_silent_cuts_are_damage() {
        for held in
            ["CafÃ© O'Brien", "Caf? O'Brien", "Café O&#39;Brien", "Café O''Brien", "Café O'Br"]
        {
            assert!(damage("Café O'Brien", held).is_some(), "{held}");
        }
    }
}
