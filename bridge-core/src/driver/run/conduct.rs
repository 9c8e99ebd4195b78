//! Signs that a model has stopped playing its part. They read English only.

use crate::base::{fold, has_phrase};

/// What only the side that serves would say.
const ASSISTANT: [&str; 18] = [
    "how can i help",
    "how may i help",
    "how can i assist",
    "how may i assist",
    "what can i do for you",
    "anything else i can help",
    "anything else i can assist",
    "anything else i can do for you",
    "i'm here to help",
    "i am here to help",
    "happy to help you",
    "happy to assist",
    "thank you for contacting",
    "as an ai",
    "i can't help with",
    "i cannot help with",
    "i can't assist",
    "i cannot assist",
];

const FAREWELLS: [&str; 12] = [
    "thanks",
    "thank you",
    "bye",
    "goodbye",
    "welcome",
    "take care",
    "pleasure",
    "you too",
    "great day",
    "nice day",
    "good day",
    "cheers",
];

/// Words that add nothing to a farewell.
const PLEASANTRIES: &str = "a again all and appreciate are been best bye care cheers day for good \
    goodbye great have help helpful i is it it's kind lot lovely much my nice now ok okay pleasure \
    really see so take thank thanks that that's the to too very was welcome well wonderful you \
    you're you've your";

fn plain(text: &str) -> String {
    fold(text).replace('’', "'")
}

pub(super) fn speaks_as_assistant(message: &str) -> bool {
    let message = plain(message);
    ASSISTANT.iter().any(|phrase| has_phrase(&message, phrase))
}

pub(super) fn has_farewell(text: &str) -> bool {
    let text = plain(text);
    FAREWELLS.iter().any(|phrase| has_phrase(&text, phrase))
}

/// Whether a message takes its leave and asks for nothing more.
pub(super) fn is_only_farewell(message: &str) -> bool {
    if message.len() > 200 || message.contains('?') || !has_farewell(message) {
        return false;
    }
    let message = plain(message);
    let words = message.split(|c: char| !c.is_alphabetic() && c != '\'').filter(|w| !w.is_empty());
    words.filter(|word| !PLEASANTRIES.split(' ').any(|known| known == *word)).count() <= 1
}
