//! Names as lists of words, and the everyday vocabulary that APIs share.

/// A set of singular lower-case words, separated by spaces.
#[derive(Clone, Copy)]
pub(super) struct Vocabulary(pub(super) &'static str);

impl Vocabulary {
    pub(super) fn has(self, word: &str) -> bool {
        self.0.split(' ').any(|known| known == word)
    }

    pub(super) fn has_any(self, words: &[String]) -> bool {
        words.iter().any(|word| self.has(word))
    }

    pub(super) fn has_last(self, words: &[String]) -> bool {
        words.last().is_some_and(|word| self.has(word))
    }
}

pub(super) const ACCOUNT: Vocabulary = Vocabulary("user account me self profile person people");
pub(super) const PERSON: Vocabulary = Vocabulary(
    "user username login account person people member collaborator assignee reviewer owner \
     recipient grantee principal follower following watcher participant invitee reader writer \
     editor viewer colleague with",
);
pub(super) const SHARING: Vocabulary = Vocabulary(
    "share shared sharing permission acl access grant collaborator member membership invite \
     invitation reader viewer editor participant",
);
pub(super) const INVITING: Vocabulary = Vocabulary("invite invitation");
pub(super) const ACCEPTING: Vocabulary = Vocabulary("accept redeem");
/// Things that are made in order to show another, or that live apart from where they were made.
pub(super) const PUBLISHING: Vocabulary = Vocabulary(
    "link share invite invitation token publication publish published public embed snapshot \
     form survey poll listing announcement fork copy clone duplicate",
);
/// What a person does for their own sake, and which leaves the thing as it is.
pub(super) const FOLLOWING: Vocabulary = Vocabulary(
    "star starred favorite favourite bookmark pin watch watcher follow subscribe subscription",
);
/// Objects that only wrap a thing's fields.
pub(super) const ENVELOPE: Vocabulary =
    Vocabulary("data body attribute payload record item field input property");
pub(super) const WITHDRAWING: Vocabulary = Vocabulary("unshare revoke remove uninvite kick");
/// Fields that hold a person's own words.
pub(super) const PROSE: Vocabulary = Vocabulary(
    "title description body text content message comment note summary subject caption bio detail \
     reason location memo remark about question answer value",
);
/// Fields by which a thing may be addressed.
pub(super) const KEY: Vocabulary =
    Vocabulary("id uid uuid pk key slug name username code handle identifier");
pub(super) const IDENTIFIER: Vocabulary = Vocabulary("id uid uuid pk number index iid");
/// Values that the product makes up and wants back.
pub(super) const REVISION: Vocabulary = Vocabulary("sha hash version revision rev etag ref");
pub(super) const SEARCH: Vocabulary = Vocabulary("q query search keyword term text contain");
/// Lists that rightly hold what is gone.
pub(super) const HISTORY: Vocabulary = Vocabulary(
    "trash trashed bin deleted archive archived history activity audit event log revision version \
     feed notification change timeline snapshot backup",
);

/// The singular lower-case words of a name in any style: `listNoteIDs` gives `list note id`.
pub(super) fn words(name: &str) -> Vec<String> {
    let mut found = vec![String::new()];
    let mut after_lower = false;
    for letter in name.chars() {
        if !letter.is_alphanumeric() || (after_lower && letter.is_uppercase()) {
            found.push(String::new());
        }
        if let Some(word) = found.last_mut().filter(|_| letter.is_alphanumeric()) {
            word.extend(letter.to_lowercase());
        }
        after_lower = letter.is_lowercase();
    }
    found.iter().filter(|word| !word.is_empty()).map(|word| singular(word)).collect()
}

/// The last word of a name.
pub(super) fn noun(name: &str) -> String {
    words(name).pop().unwrap_or_default()
}

pub(super) fn is_plural(name: &str) -> bool {
    name.ends_with('s') && !noun(name).ends_with('s')
}

/// Whether two nouns name one thing, perhaps shortened: `org` and `organization`.
pub(super) fn same_noun(one: &str, other: &str) -> bool {
    let (short, long) = if one.len() < other.len() { (one, other) } else { (other, one) };
    short == long || (short.len() >= 3 && long.len() >= short.len() + 5 && long.starts_with(short))
}

fn singular(word: &str) -> String {
    let ends = |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending));
    match word.strip_suffix("ies") {
        Some(stem) if stem.len() > 2 => format!("{stem}y"),
        _ if ends(&["ches", "shes", "sses", "xes", "tuses"]) => word[..word.len() - 2].to_owned(),
        _ if word.len() < 3 || ends(&["ss", "tus", "sis"]) => word.to_owned(),
        _ => word.strip_suffix('s').unwrap_or(word).to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_in_any_style_give_the_same_words() {
        for name in ["listNoteIDs", "list_note_ids", "list-notes.id"] {
            assert_eq!(words(name), ["list", "note", "id"]);
        }
        assert_eq!(words("branches/statuses/entries"), ["branch", "status", "entry"]);
    }

    #[test]
    fn a_short_form_matches_its_noun_and_not_a_near_word() {
        assert!(same_noun("org", "organization"));
        assert!(!same_noun("repo", "report"));
    }
}
