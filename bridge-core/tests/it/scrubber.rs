//! The spellings in which a secret is found.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bridge_core::{Scrubber, Secret, excerpt};

fn knowing(secrets: &[&str]) -> Scrubber {
    let mut scrubber = Scrubber::default();
    for secret in secrets {
        scrubber.add(&Secret::new(secret));
    }
    scrubber
}

#[track_caller]
fn assert_removed(secret: &str, spelling: &str) {
    let text = format!("a « {spelling} » z");
    assert_eq!(knowing(&[secret]).text(&text), "a « [redacted] » z", "{secret:?} in {text:?}");
}

/// Escapes all punctuation, and now and then a letter, in one of the ways that products do.
fn escape(text: &str, random: &mut fastrand::Rng) -> String {
    let way = random.u8(..4);
    let spell = |c: char| match way {
        _ if c.is_ascii_alphanumeric() && random.u8(..8) > 0 => c.to_string(),
        0 => c.to_string().bytes().map(|byte| format!("%{byte:02x}")).collect(),
        1 => c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04X}")).collect(),
        2 => format!("&#{:03};", u32::from(c)),
        _ => format!("&#x{:X};", u32::from(c)),
    };
    text.chars().map(spell).collect()
}

#[test]
fn a_secret_is_found_under_any_four_layers_of_escapes() {
    let alphabet = Vec::from_iter("abcXYZ019+/=&%\\\"'<> é😀\n".chars());
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let inner = String::from_iter((0..10).map(|_| alphabet[random.usize(..alphabet.len())]));
        let secret = format!("k{inner}k");
        let spelling = (0..seed % 5).fold(secret.clone(), |text, _| escape(&text, &mut random));
        assert_removed(&secret, &spelling);
    }
}

#[test]
fn a_secret_that_looks_escaped_is_found_when_only_the_rest_of_it_is() {
    assert_removed("pass%41\"word", "pass%41\\\"word");
    assert_removed("Tr0ub'4dor&3x", "Tr0ub&apos;4dor&amp;3x");
}

#[test]
fn base64_is_found_wrapped_and_around_a_short_or_an_escaped_password() {
    let key = "q8Zk+3Lm/Xw9RtYv2Bn7Hc5Jd1Fg0Ps4=";
    let mut wrapped = BASE64_STANDARD.encode("x".repeat(45) + key);
    wrapped.insert_str(76, "\r\n");
    assert_removed(key, &wrapped);
    assert_removed("x7Q2", &BASE64_STANDARD.encode("root:x7Q2"));
    assert_removed("p@ss word", &BASE64_STANDARD.encode("id:p%40ss%20word"));
}

#[test]
fn what_a_credential_wraps_is_found_bare() {
    assert_removed("Bearer tok-1234", "tok-1234");
    assert_removed("Basic cm9vdDpodW50ZXIy", "hunter2");
    assert_removed("sid=\"0123456789abcdef\"; Path=/", "0123456789abcdef");
    assert_removed("s%3Aabc.signature", "s:abc.signature");
    assert_removed("first-line-of-the-key\nsecond-line-of-the-key", "second-line-of-the-key");
}

#[test]
fn a_quote_keeps_at_most_three_characters_of_a_secret_that_it_cuts() {
    let secret = "QZJ/XKW/VQZJ\nXKWV";
    for spelling in [secret, "QZJ%2FXKW%2FVQZJ%0AXKWV"] {
        for padding in 270..297 {
            let quote = excerpt(&format!("{}{spelling} and more", ".".repeat(padding)));
            let clean = knowing(&[secret]).text(&quote).into_owned();
            assert!(!clean.contains("QZJ/") && !clean.contains('X'), "{clean}");
        }
    }
}

#[test]
fn each_of_many_secrets_with_one_start_is_found_and_no_other() {
    let tokens = Vec::from_iter((0..2000).map(|n| format!("eyJhbGciOiJI.{n:04}.signed")));
    let known = Vec::from_iter(tokens.iter().step_by(2).map(String::as_str));
    let clean = knowing(&known).text(&tokens.join(" ")).into_owned();
    for (n, word) in clean.split(' ').enumerate() {
        assert_eq!(word, if n % 2 == 0 { "[redacted]" } else { &tokens[n] });
    }
}

#[test]
fn a_short_secret_is_found_only_as_a_word_and_within_a_longer_one() {
    let scrubber = knowing(&["pin", "pin-and-needle"]);
    assert_eq!(
        scrubber.text("pin spin pins pin-and-needle pin-an (pin)"),
        "[redacted] spin pins [redacted] [redacted]-an ([redacted])"
    );
}
