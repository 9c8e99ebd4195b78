//! What must hold for any input of each parser that Bridge has written itself.

// Two of the parsers are private, and depend on nothing else in their crate.
#[path = "../../../bridge-integrations/src/client/framing.rs"]
mod framing;
#[path = "../../../bridge-integrations/src/socketio/packet.rs"]
mod packet;

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bridge_core::capability::Site;
use bridge_core::device::Wanted;
use bridge_core::file::Section;
use bridge_core::{Actor, Handle, Job, Project, REDACTED, Script, Scrubber, Secret, json};
use bridge_integrations::request::{Placeholders, Template, Values};
use bytes::Bytes;

/// One parser's property.
pub struct Property {
    pub name: &'static str,
    /// Panics if it does not hold. Says whether the input got far enough to put it to the test.
    pub check: fn(&[u8]) -> bool,
    /// What the seeded test makes inputs of, separated by `¦`.
    pub pieces: &'static str,
}

pub static ALL: [Property; 6] = [
    Property {
        name: "socketio",
        check: socketio,
        pieces: r#"42¦451-¦43¦40¦0¦/a,¦7¦["e"]¦["e",{"n":1}]¦{}¦-¦é"#,
    },
    Property {
        name: "placeholders",
        check: placeholders,
        pieces: r"{{¦}}¦{{a}}¦{{ b | path }}¦{¦}¦\¦a¦|¦ ¦日",
    },
    Property { name: "handles", check: handles, pieces: "7k2m¦OiLq¦-¦ ¦U¦é¦0A" },
    Property {
        name: "devices",
        check: devices,
        pieces: "browser:¦browser:/¦adb:¦http:¦appium:¦//¦shop.example¦/¦@¦?key=agent:a¦{{relay}}¦\\¦:80¦ ¦\t¦é",
    },
    Property {
        name: "scrubber",
        check: scrubber,
        pieces: "\0¦s3cr¦et¦%¦%25¦\\¦&¦amp;¦\"¦+¦ ¦/¦é¦🙂¦…¦\n",
    },
    Property {
        name: "streams",
        check: streams,
        pieces: "data: ¦event:x¦\n¦\r¦\r\n¦\n\n¦:¦日本¦\u{feff}¦a",
    },
];

/// A frame that is read is written in a form that reads as the same kind of packet.
fn socketio(input: &[u8]) -> bool {
    let Some(read) = packet::decode(&String::from_utf8_lossy(input)) else { return false };
    let again = packet::decode(&packet::encode(&read));
    match (&read, again.expect("what is written can be read")) {
        (packet::Packet::Message(first), packet::Packet::Message(second)) => {
            assert_eq!(
                (first.kind, &first.namespace, first.id),
                (second.kind, &second.namespace, second.id)
            );
        }
        (first, second) => {
            assert_eq!(std::mem::discriminant(first), std::mem::discriminant(&second))
        }
    }
    true
}

/// A value lands once for each placeholder, and is never read for placeholders itself.
fn placeholders(input: &[u8]) -> bool {
    const VALUE: &str = "\u{e000}{{b}}\u{e000}";
    let text = String::from_utf8_lossy(input).replace('\u{e000}', "");
    let Ok(template) = Template::parse(&text, &Placeholders::new().with(["a", "b"])) else {
        return false;
    };
    let values = Values::new("", Site::new("").scope()).with("a", VALUE).with("b", "b");
    let Some(filled) = template.text(&values) else { return false };
    assert_eq!(filled.matches(VALUE).count(), template.names().filter(|name| *name == "a").count());
    assert!(text.contains("{{") || filled == text);
    template.names().next().is_some()
}

/// A handle has one spelling, which reads as itself in either case.
fn handles(input: &[u8]) -> bool {
    let Ok(handle) = String::from_utf8_lossy(input).parse::<Handle>() else { return false };
    assert!(handle.as_str().len() == 8 && !handle.as_str().contains(['O', 'I', 'L', 'U']));
    assert_eq!(handle.as_str().to_lowercase().parse(), Ok(handle));
    true
}

/// A URI is refused in a few words, or names a device with no account in it.
fn devices(input: &[u8]) -> bool {
    const FILE: &str = "name = 'p'\nintegration = 'device'\naddress = 'https://shop.example'";
    static PROJECT: LazyLock<Project> = LazyLock::new(|| {
        let registry = bridge_integrations::registry().or_devices_of(bridge_devices::registry());
        let read = Section::parse("", FILE).and_then(|file| Project::read(&file, &registry));
        read.expect("a project").with_actor("ann", Actor::new())
    });
    let uri = String::from_utf8_lossy(input);
    if let Err(refusals) =
        PROJECT.define(Job::new("ann", "Look").agent(Script::new()).device(&*uri))
    {
        assert!(refusals.iter().all(|refusal| refusal.message.len() < 4000));
        return false;
    }
    let rest = Wanted::parse(&uri, "").expect("a scheme").rest;
    for url in [&*uri, &rest].into_iter().flat_map(bridge_integrations::client::Url::parse) {
        assert!(url.username().is_empty() && url.password().is_none(), "{uri:?}");
    }
    true
}

/// No spelling of a secret survives, wherever it stands and wherever a stream is cut.
fn scrubber(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let Some((secret, around)) = text.split_once('\0') else { return false };
    let mut scrubber = Scrubber::default();
    scrubber.add(&Secret::new(secret));
    scrubber.text(around);
    // A short one is found only as a word, and the marker must not complete one.
    if secret.len() < 6 || secret.contains(['[', ']']) || REDACTED.contains(secret) {
        return false;
    }
    let (percent, escaped) = (
        String::from_iter(secret.bytes().map(|byte| format!("%{byte:02X}"))),
        json!(secret).to_string(),
    );
    let basic = BASE64_STANDARD.encode(format!("{around}:{secret}"));
    for spelling in [secret, &percent, &escaped[1..escaped.len() - 1], &basic] {
        let mut head = format!("{around}{spelling}{around}");
        assert!(!scrubber.text(&head).contains(spelling), "{secret:?} as {spelling:?} in {head:?}");
        let mut tail = head.split_off(head.floor_char_boundary(around.len() + spelling.len() / 2));
        scrubber.parts(&mut [&mut head, &mut tail]);
        assert!(!(head + &tail).contains(spelling), "{secret:?} as {spelling:?}, split");
    }
    true
}

/// Lines and events do not depend on how a body is cut into chunks.
fn streams(input: &[u8]) -> bool {
    let assemble = |size: usize| {
        let (mut splitter, mut lines) = (framing::LineSplitter::default(), Vec::new());
        for chunk in input.chunks(size).flat_map(|chunk| [chunk, &[]]) {
            splitter.feed(Bytes::copy_from_slice(chunk));
            lines.extend(std::iter::from_fn(|| {
                splitter.next(input.len()).expect("within the limit")
            }));
        }
        lines.into_iter().chain(splitter.finish()).collect::<Vec<_>>()
    };
    let lines = assemble(usize::MAX);
    (1..=4).for_each(|size| assert_eq!(assemble(size), lines));
    assert!(!lines.concat().iter().any(|byte| b"\r\n".contains(byte)));

    let (mut draft, mut events) = (framing::EventDraft::default(), Vec::new());
    for line in &lines {
        events.extend(
            draft
                .feed(&String::from_utf8_lossy(line))
                .then(|| draft.finish().expect("an event that has begun")),
        );
        assert!(draft.size() <= 3 * input.len() + 1);
    }
    !events.is_empty()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_secret_that_looks_escaped_in_one_place_is_found_when_it_is_escaped_in_another() {
        assert!(super::scrubber(b"pass%25\"word\0 "));
    }

    #[test]
    fn a_secret_is_found_behind_each_of_jsons_short_escapes() {
        assert!(super::scrubber(b"a\x08\x0c\n\r\t\"\\z\0 "));
    }

    #[test]
    fn a_frame_whose_data_is_a_bare_number_is_refused() {
        assert!(!super::socketio(b"44 45"));
    }

    #[test]
    fn every_property_holds_for_seeded_inputs() {
        for property in &super::ALL {
            let (mut rng, pieces) =
                (fastrand::Rng::with_seed(1), Vec::from_iter(property.pieces.split('¦')));
            let mut input = || {
                String::from_iter((0..rng.usize(1..12)).map(|_| pieces[rng.usize(..pieces.len())]))
            };
            let tested = (0..10_000).filter(|_| (property.check)(input().as_bytes())).count();
            assert!(tested > 100, "{}: only {tested} inputs put it to the test", property.name);
        }
    }
}
