//! Keys, as `device.press` names them.

use std::fmt;
use std::str::FromStr;

use crate::base::{excerpt, suggest};

/// A key, and the modifiers that are held with it.
///
/// ```
/// use bridge_core::device::{Key, Keystroke};
///
/// let select_all: Keystroke = "Control+A".parse().unwrap();
/// assert_eq!((select_all.modifiers, select_all.key), (vec![Key::Control], Key::Character('a')));
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Keystroke {
    /// The keys that are held, in the order in which they go down.
    pub modifiers: Vec<Key>,
    /// The key that is pressed.
    pub key: Key,
}

/// A key. It is displayed as a page's `KeyboardEvent.key` names it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each key is documented by its name")]
pub enum Key {
    /// The key that types this.
    Character(char),
    /// `F1` to `F12`.
    Function(u8),
    Enter,
    Tab,
    Escape,
    Backspace,
    Delete,
    ArrowLeft,
    ArrowUp,
    ArrowRight,
    ArrowDown,
    Home,
    End,
    PageUp,
    PageDown,
    Shift,
    Control,
    Alt,
    Meta,
}

const NAMES: [(&str, Key); 21] = [
    ("Enter", Key::Enter),
    ("Tab", Key::Tab),
    ("Escape", Key::Escape),
    ("Esc", Key::Escape),
    ("Space", Key::Character(' ')),
    ("Backspace", Key::Backspace),
    ("Delete", Key::Delete),
    ("ArrowLeft", Key::ArrowLeft),
    ("ArrowUp", Key::ArrowUp),
    ("ArrowRight", Key::ArrowRight),
    ("ArrowDown", Key::ArrowDown),
    ("Home", Key::Home),
    ("End", Key::End),
    ("PageUp", Key::PageUp),
    ("PageDown", Key::PageDown),
    ("Shift", Key::Shift),
    ("Control", Key::Control),
    ("Ctrl", Key::Control),
    ("Alt", Key::Alt),
    ("Meta", Key::Meta),
    ("Cmd", Key::Meta),
];

impl From<Key> for Keystroke {
    fn from(key: Key) -> Self {
        Self { modifiers: Vec::new(), key }
    }
}

impl FromStr for Keystroke {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // The last character is never a separator, so that `Control++` names the plus key.
        let last = text.char_indices().next_back().map_or(0, |(index, _)| index);
        let (held, key) = text.split_at(text[..last].rfind('+').map_or(0, |index| index + 1));
        let modifier = |name: &str| match name.parse()? {
            key @ (Key::Shift | Key::Control | Key::Alt | Key::Meta) => Ok(key),
            _ => Err(format!("`{}` cannot be held; Shift, Control, Alt and Meta can", name.trim())),
        };
        let modifiers = held.split_terminator('+').map(modifier).collect::<Result<Vec<_>, _>>()?;
        let key = match key.parse()? {
            Key::Character(letter) if modifiers.contains(&Key::Shift) => {
                Key::Character(letter.to_ascii_uppercase())
            }
            // `Control+A` is how people write the shortcut without Shift.
            Key::Character(letter) if !modifiers.is_empty() => {
                Key::Character(letter.to_ascii_lowercase())
            }
            key => key,
        };
        Ok(Self { modifiers, key })
    }
}

impl FromStr for Key {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let name = if name == " " { name } else { name.trim() };
        let character = name.parse().ok().filter(|one: &char| !one.is_control());
        let number = name.strip_prefix(['F', 'f']).and_then(|number| number.parse().ok());
        let named = NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        (character.map(Self::Character))
            .or(number.filter(|number| (1..=12).contains(number)).map(Self::Function))
            .or(named.map(|(_, key)| *key))
            .ok_or_else(|| {
                let hint = suggest(name, NAMES.map(|(known, _)| known));
                format!("there is no key `{}`; {hint}", excerpt(name))
            })
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Character(character) => write!(f, "{character}"),
            Self::Function(number) => write!(f, "F{number}"),
            named => write!(f, "{named:?}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_read_as_people_write_them() {
        for (text, modifiers, key) in [
            ("escape", &[][..], Key::Escape),
            ("+", &[], Key::Character('+')),
            ("Ž", &[], Key::Character('Ž')),
            ("Control++", &[Key::Control], Key::Character('+')),
            ("ctrl + shift + k", &[Key::Control, Key::Shift], Key::Character('K')),
            ("Alt+F4", &[Key::Alt], Key::Function(4)),
        ] {
            assert_eq!(text.parse(), Ok(Keystroke { modifiers: modifiers.to_vec(), key }));
        }
    }

    #[test]
    fn what_is_no_key_is_refused_with_the_nearest() {
        let why = |text: &str| text.parse::<Keystroke>().unwrap_err();
        assert_eq!(why("Escpe"), "there is no key `Escpe`; did you mean `Escape`?");
        assert!(why("Tab+A").contains("`Tab` cannot be held"));
        for text in ["", "F13", "Control+", "\n"] {
            assert!(why(text).contains("there is no key"), "{text:?}");
        }
    }
}
