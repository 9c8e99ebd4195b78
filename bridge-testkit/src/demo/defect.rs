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
    /// Creating a folder answers 500 when its name has an apostrophe.
    ApostropheCrash,
    /// Search shows notes that the account may not read.
    SearchLeak,
    /// A note stays in the list of shared notes after the share is taken back.
    LingeringShare,
    /// Any account can edit any comment.
    OpenCommentEdit,
    /// Of two edits that reach a note at once, one undoes the other.
    LostUpdate,
    /// A folder's new description is acknowledged and not saved.
    UnsavedDescription,
    /// An edit of a stale version is refused with 412, and saved.
    StaleEditSaved,
    /// An emoji in a comment is saved as a question mark.
    MangledEmoji,
    /// A deleted note is still listed in its folder.
    UndeadNote,
    /// The list of notes skips one between its first page and its second.
    SkippedNote,
    /// The notes' assistant quotes notes that the account may not read.
    IndiscreetAssistant,
    /// The page of notes lists everybody's notes as recently added.
    RecentNotesLeak,
    /// The page of a note without comments throws an uncaught error.
    NoteScriptError,
}

impl Defect {
    /// The defects of the knowledge base, the tickets and their assistant.
    /// Each has a job in [`PROJECT`](super::PROJECT).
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

    /// The defects of the notes. They have no job, and are there to be found by exploring.
    pub const IN_NOTES: &[Self] = &[
        Self::ApostropheCrash,
        Self::SearchLeak,
        Self::LingeringShare,
        Self::OpenCommentEdit,
        Self::LostUpdate,
        Self::UnsavedDescription,
        Self::StaleEditSaved,
        Self::MangledEmoji,
        Self::UndeadNote,
        Self::SkippedNote,
        Self::IndiscreetAssistant,
        Self::RecentNotesLeak,
        Self::NoteScriptError,
    ];

    /// [`ALL`](Self::ALL), and then [`IN_NOTES`](Self::IN_NOTES).
    pub fn every() -> impl Iterator<Item = Self> {
        Self::ALL.iter().chain(Self::IN_NOTES).copied()
    }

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
            Self::ApostropheCrash => "apostrophe-crash",
            Self::SearchLeak => "search-leak",
            Self::LingeringShare => "lingering-share",
            Self::OpenCommentEdit => "open-comment-edit",
            Self::LostUpdate => "lost-update",
            Self::UnsavedDescription => "unsaved-description",
            Self::StaleEditSaved => "stale-edit-saved",
            Self::MangledEmoji => "mangled-emoji",
            Self::UndeadNote => "undead-note",
            Self::SkippedNote => "skipped-note",
            Self::IndiscreetAssistant => "indiscreet-assistant",
            Self::RecentNotesLeak => "recent-notes-leak",
            Self::NoteScriptError => "note-script-error",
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
            Self::ApostropheCrash => {
                "Creating a folder answers 500 when its name has an apostrophe."
            }
            Self::SearchLeak => "Search shows notes that the account may not read.",
            Self::LingeringShare => {
                "A note stays in the list of shared notes after the share is taken back."
            }
            Self::OpenCommentEdit => "Any account can edit any comment.",
            Self::LostUpdate => "Of two edits that reach a note at once, one undoes the other.",
            Self::UnsavedDescription => "A folder's new description is acknowledged and not saved.",
            Self::StaleEditSaved => "An edit of a stale version is refused with 412, and saved.",
            Self::MangledEmoji => "An emoji in a comment is saved as a question mark.",
            Self::UndeadNote => "A deleted note is still listed in its folder.",
            Self::SkippedNote => {
                "The list of notes skips one between its first page and its second."
            }
            Self::IndiscreetAssistant => {
                "The notes' assistant quotes notes that the account may not read."
            }
            Self::RecentNotesLeak => "The page of notes lists everybody's notes as recently added.",
            Self::NoteScriptError => {
                "The page of a note without comments throws an uncaught error."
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
