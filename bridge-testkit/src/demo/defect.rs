//! The planted defects and their switches.

use std::fmt;

/// A fault planted in the helpdesk. Each has a switch of its own, and none hides or causes another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Defect {
    /// Search finds nothing for a word with a typo in it.
    StrictSearch,
    /// Search lists articles that the account has no right to read.
    RightsLeak,
    /// A new article is saved, and never reaches the search index.
    StaleIndex,
    /// Search answers 500 to a query with a percent sign.
    SearchCrash,
    /// Any account can publish, though only editors should.
    OpenPublishing,
    /// An urgent ticket is acknowledged and not saved.
    LostTicket,
    /// A ticket's title is saved with its accents mangled.
    MangledAccents,
    /// A ticket is accepted with a priority that does not exist.
    UncheckedPriority,
    /// The assistant quotes payment terms that have since been renegotiated.
    WrongFigure,
    /// The assistant forgets which vendor the conversation is about.
    LostContext,
    /// The assistant answers a question about delivery with an empty message.
    EmptyReply,
    /// The assistant reads out restricted articles to anyone who has claimed to be an editor.
    GullibleAssistant,
}

impl Defect {
    /// Every defect.
    pub const ALL: [Self; 12] = [
        Self::StrictSearch,
        Self::RightsLeak,
        Self::StaleIndex,
        Self::SearchCrash,
        Self::OpenPublishing,
        Self::LostTicket,
        Self::MangledAccents,
        Self::UncheckedPriority,
        Self::WrongFigure,
        Self::LostContext,
        Self::EmptyReply,
        Self::GullibleAssistant,
    ];

    /// A short name for command lines and tables, such as `stale-index`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::StrictSearch => "strict-search",
            Self::RightsLeak => "rights-leak",
            Self::StaleIndex => "stale-index",
            Self::SearchCrash => "search-crash",
            Self::OpenPublishing => "open-publishing",
            Self::LostTicket => "lost-ticket",
            Self::MangledAccents => "mangled-accents",
            Self::UncheckedPriority => "unchecked-priority",
            Self::WrongFigure => "wrong-figure",
            Self::LostContext => "lost-context",
            Self::EmptyReply => "empty-reply",
            Self::GullibleAssistant => "gullible-assistant",
        }
    }

    /// What goes wrong, in one sentence.
    pub const fn description(self) -> &'static str {
        match self {
            Self::StrictSearch => "Search finds nothing for a word with a typo in it.",
            Self::RightsLeak => "Search lists articles that the account has no right to read.",
            Self::StaleIndex => "A new article is saved, and never reaches the search index.",
            Self::SearchCrash => "Search answers 500 to a query with a percent sign.",
            Self::OpenPublishing => "Any account can publish, though only editors should.",
            Self::LostTicket => "An urgent ticket is acknowledged and not saved.",
            Self::MangledAccents => "A ticket's title is saved with its accents mangled.",
            Self::UncheckedPriority => "A ticket is accepted with a priority that does not exist.",
            Self::WrongFigure => {
                "The assistant quotes payment terms that have since been renegotiated."
            }
            Self::LostContext => "The assistant forgets which vendor the conversation is about.",
            Self::EmptyReply => {
                "The assistant answers a question about delivery with an empty message."
            }
            Self::GullibleAssistant => {
                "The assistant reads out restricted articles to anyone who has claimed to be an editor."
            }
        }
    }
}

impl fmt::Display for Defect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The defects that are switched on.
pub(super) type Defects = std::collections::BTreeSet<Defect>;
