//! Keys as DevTools events.

use bridge_core::device::{Key, Keystroke};
use bridge_core::{Fault, Value, json};

use crate::page::key_codes;

/// The modifiers go down, the key goes down and up, and the modifiers go up.
pub(super) fn key_events(keystroke: &Keystroke) -> Result<Vec<Value>, Fault> {
    let keys = Vec::from_iter(keystroke.modifiers.iter().chain([&keystroke.key]));
    let (mut events, mut held) = (Vec::new(), 0);
    for key in &keys {
        held |= modifier_bit(**key);
        events.push(event("keyDown", **key, held)?);
    }
    for key in keys.iter().rev() {
        held &= !modifier_bit(**key);
        events.push(event("keyUp", **key, held)?);
    }
    Ok(events)
}

fn modifier_bit(key: Key) -> u8 {
    match key {
        Key::Alt => 1,
        Key::Control => 2,
        Key::Meta => 4,
        Key::Shift => 8,
        _ => 0,
    }
}

fn event(kind: &str, key: Key, held: u8) -> Result<Value, Fault> {
    let code = match key {
        Key::Character(' ') => "Space".to_owned(),
        Key::Character(digit @ '0'..='9') => format!("Digit{digit}"),
        Key::Character(letter) if letter.is_ascii_alphabetic() => {
            format!("Key{}", letter.to_ascii_uppercase())
        }
        Key::Character(_) => String::new(),
        _ if modifier_bit(key) != 0 => format!("{key}Left"),
        _ => key.to_string(),
    };
    let is_shortcut = held & !modifier_bit(Key::Shift) != 0;
    let text = match key {
        _ if is_shortcut || kind == "keyUp" => String::new(),
        Key::Character(character) => character.to_string(),
        Key::Enter => "\r".to_owned(),
        _ => String::new(),
    };
    Ok(json!({
        "type": kind, "key": key.to_string(), "code": code, "text": text, "modifiers": held,
        "windowsVirtualKeyCode": key_codes(key)?.0,
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shortcut_types_nothing_and_lets_go_of_its_modifier() {
        let events = key_events(&"Control+A".parse().unwrap()).unwrap();
        let brief = events.iter().map(|it| json!([it["type"], it["code"], it["modifiers"]]));
        let expected = json!([
            ["keyDown", "ControlLeft", 2],
            ["keyDown", "KeyA", 2],
            ["keyUp", "KeyA", 2],
            ["keyUp", "ControlLeft", 0]
        ]);
        assert_eq!(Value::from_iter(brief), expected);
        assert!(events.iter().all(|event| event["text"] == ""));
    }
}
