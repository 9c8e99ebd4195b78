//! The text frames of Socket.IO 5 over Engine.IO 4, as pure functions.

use std::fmt::Write as _;

use serde_json::Value;

/// What one text frame says.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Packet {
    Open(Value),
    Close,
    Ping(String),
    Pong(String),
    Message(Message),
    /// An upgrade or a no-op, which mean nothing on a connection that began as a WebSocket.
    Idle,
}

/// A Socket.IO packet.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Message {
    pub(super) kind: Kind,
    pub(super) namespace: String,
    /// How many binary frames follow. Only events and acknowledgements have any.
    pub(super) attachments: usize,
    pub(super) id: Option<u64>,
    /// Null when there is none.
    pub(super) data: Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Connect,
    Disconnect,
    Event,
    Ack,
    ConnectError,
}

pub(super) fn encode(packet: &Packet) -> String {
    let message = match packet {
        Packet::Open(terms) => return format!("0{terms}"),
        Packet::Close => return "1".to_owned(),
        Packet::Ping(probe) => return format!("2{probe}"),
        Packet::Pong(probe) => return format!("3{probe}"),
        Packet::Idle => return "6".to_owned(),
        Packet::Message(message) => message,
    };
    let mut text = match (message.kind, message.attachments) {
        (Kind::Connect, _) => "40".to_owned(),
        (Kind::Disconnect, _) => "41".to_owned(),
        (Kind::Event, 0) => "42".to_owned(),
        (Kind::Ack, 0) => "43".to_owned(),
        (Kind::ConnectError, _) => "44".to_owned(),
        (Kind::Event, count) => format!("45{count}-"),
        (Kind::Ack, count) => format!("46{count}-"),
    };
    // Writing to a string cannot fail.
    if message.namespace != "/" {
        let _ = write!(text, "{},", message.namespace);
    }
    if let Some(id) = message.id {
        let _ = write!(text, "{id}");
    }
    if !message.data.is_null() {
        let _ = write!(text, "{}", message.data);
    }
    text
}

/// `None` if the text is not a packet.
pub(super) fn decode(text: &str) -> Option<Packet> {
    let (kind, rest) = text.split_at_checked(1)?;
    Some(match kind {
        "0" => Packet::Open(serde_json::from_str(rest).ok()?),
        "1" => Packet::Close,
        "2" => Packet::Ping(rest.to_owned()),
        "3" => Packet::Pong(rest.to_owned()),
        "4" => Packet::Message(decode_message(rest)?),
        "5" | "6" => Packet::Idle,
        _ => return None,
    })
}

fn decode_message(text: &str) -> Option<Message> {
    let (digit, rest) = text.split_at_checked(1)?;
    let kind = match digit {
        "0" => Kind::Connect,
        "1" => Kind::Disconnect,
        "2" | "5" => Kind::Event,
        "3" | "6" => Kind::Ack,
        "4" => Kind::ConnectError,
        _ => return None,
    };
    let (attachments, rest) = match digit {
        "5" | "6" => rest.split_once('-').and_then(|(n, rest)| Some((n.parse().ok()?, rest)))?,
        _ => (0, rest),
    };
    let (namespace, rest) = if rest.starts_with('/') {
        rest.split_once(',').unwrap_or((rest, ""))
    } else {
        ("/", rest)
    };
    let (id, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    let id = if id.is_empty() { None } else { Some(id.parse().ok()?) };
    let data = if rest.is_empty() { Value::Null } else { serde_json::from_str(rest).ok()? };
    let well_formed = match kind {
        Kind::Event => data.as_array().is_some_and(|items| !items.is_empty()),
        Kind::Ack => data.is_array() && id.is_some(),
        // A bare number could not be told from an id.
        _ => !data.is_number(),
    };
    well_formed.then(|| Message { kind, namespace: namespace.to_owned(), attachments, id, data })
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use serde_json::json;

    use super::*;

    /// Rich in the characters that mean something to the codec.
    fn text(rng: &mut Rng) -> String {
        let letters: Vec<char> = "0123456444-,/[]{}\":\\ aé日🙂\n".chars().collect();
        (0..rng.usize(..12)).map(|_| letters[rng.usize(..letters.len())]).collect()
    }

    fn value(rng: &mut Rng, depth: u8) -> Value {
        match rng.u8(..if depth == 0 { 4 } else { 6 }) {
            0 => Value::Null,
            1 => rng.bool().into(),
            2 => rng.i64(..).into(),
            3 => text(rng).into(),
            4 => (0..rng.usize(..4)).map(|_| value(rng, depth - 1)).collect(),
            _ => (0..rng.usize(..4)).map(|_| (text(rng), value(rng, depth - 1))).collect(),
        }
    }

    fn packet(rng: &mut Rng) -> Packet {
        let (count, id) = (rng.usize(..3), rng.u64(..));
        let (kind, attachments, id, data) = match rng.u8(..10) {
            0 => return Packet::Open(json!({ "sid": text(rng) })),
            1 => return Packet::Close,
            2 => return Packet::Ping(text(rng)),
            3 => return Packet::Pong(text(rng)),
            4 => (Kind::Connect, 0, None, json!({ "token": value(rng, 2) })),
            5 => (Kind::Disconnect, 0, None, Value::Null),
            6 => (Kind::ConnectError, 0, None, json!({ "message": text(rng) })),
            7 => (Kind::Ack, count, Some(id), json!([value(rng, 2)])),
            _ => (Kind::Event, count, rng.bool().then_some(id), json!([text(rng), value(rng, 3)])),
        };
        let namespace = format!("/{}", text(rng).replace(',', ""));
        Packet::Message(Message { kind, namespace, attachments, id, data })
    }

    #[test]
    fn every_packet_survives_a_round_trip() {
        let mut rng = Rng::with_seed(1);
        for _ in 0..5000 {
            let packet = packet(&mut rng);
            assert_eq!(decode(&encode(&packet)), Some(packet));
        }
    }

    #[test]
    fn a_damaged_frame_is_refused_or_read_as_a_packet_that_encodes_again() {
        let mut rng = Rng::with_seed(2);
        let mut refused = 0;
        for _ in 0..5000 {
            let mut frame = encode(&packet(&mut rng));
            let at = frame.floor_char_boundary(rng.usize(..=frame.len()));
            if rng.bool() {
                frame.truncate(at)
            } else {
                frame.insert_str(at, &text(&mut rng))
            }
            match decode(&frame) {
                Some(packet) => assert!(decode(&encode(&packet)).is_some(), "{frame}"),
                None => refused += 1,
            }
        }
        assert!(refused > 1000, "only {refused} were refused");
    }

    #[test]
    fn a_binary_event_has_its_count_namespace_and_id_in_that_order() {
        let data = json!(["clip", { "_placeholder": true, "num": 0 }]);
        let namespace = "/voice".to_owned();
        let message = Message { kind: Kind::Event, namespace, attachments: 1, id: Some(12), data };
        assert_eq!(
            encode(&Packet::Message(message)),
            r#"451-/voice,12["clip",{"_placeholder":true,"num":0}]"#
        );
    }

    #[test]
    fn malformed_frames_are_refused() {
        let huge_id = "4299999999999999999999[\"a\"]";
        for frame in ["", "é", "4", "47", "42", "42[]", "42{}", "43[]", "45[\"a\"]", huge_id] {
            assert_eq!(decode(frame), None, "{frame}");
        }
    }
}
