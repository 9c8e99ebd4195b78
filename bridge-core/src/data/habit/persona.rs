//! Ready personas.

use std::time::Duration;

use serde::Deserialize;

use super::Habits;

/// A kind of user, with the habits that go with it. A project file says `like = "hasty"`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Persona {
    /// Types on a phone: typos, fragments and little patience.
    Hasty,
    /// Does not know who does what, and asks the wrong specialist.
    Newcomer,
    /// Gives nothing away until asked.
    Guarded,
    /// Asks for one thing, then another.
    Indecisive,
    /// Types well, and takes time over it.
    Careful,
}

impl Persona {
    /// What a briefing says of it.
    pub fn description(self) -> &'static str {
        match self {
            Self::Hasty => "You type on a phone between meetings, and want the answer at once.",
            Self::Newcomer => "You started this week, and do not know the jargon or who does what.",
            Self::Guarded => "You answer exactly what you are asked, and volunteer nothing.",
            Self::Indecisive => "You are not sure what you need until you see an answer.",
            Self::Careful => "You read everything twice, and write in whole sentences.",
        }
    }

    /// Its habits.
    pub fn habits(self) -> Habits {
        let none = Habits::default();
        match self {
            Self::Hasty => none.typos(0.12).fragments(0.4).patience(5),
            Self::Newcomer => none.typos(0.04).wrong_specialist(0.3).patience(8),
            Self::Guarded => none.withholds(1.0),
            Self::Indecisive => none.changes_mind(0.7).fragments(0.1),
            Self::Careful => none.pause(Duration::from_secs(4)),
        }
    }
}
