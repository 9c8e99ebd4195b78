//! Where folders and notes are kept, and the look-ups that the API and the pages share.

use std::collections::BTreeMap;

use serde::Serialize;

use super::index::{Hit, Index};
use super::note::{Access, Content, Note, Visibility};
use crate::demo::accounts::Account;
use crate::demo::defect::{Defect, Defects};
use crate::demo::problem::Problem;

/// The most folders, and the most notes.
const CAPACITY: usize = 5_000;

/// Only its owner sees a folder, whoever may read the notes in it.
#[derive(Clone, Serialize)]
pub(super) struct Folder {
    pub id: u64,
    #[serde(skip)]
    pub owner_id: u64,
    pub name: String,
    pub description: String,
}

#[derive(Default)]
pub(in crate::demo) struct Notes {
    last_id: u64,
    folders: BTreeMap<u64, Folder>,
    notes: BTreeMap<u64, Note>,
    index: Index,
}

impl Notes {
    /// Folders, notes and comments share one sequence.
    pub(super) fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    pub(super) fn folders(&self, owner: &Account) -> impl Iterator<Item = &Folder> {
        self.folders.values().rev().filter(|folder| folder.owner_id == owner.id)
    }

    pub(super) fn folder(&self, id: u64, owner: &Account) -> Result<&Folder, Problem> {
        let folder = self.folders.get(&id).filter(|folder| folder.owner_id == owner.id);
        folder.ok_or_else(|| Problem::not_found("there is no such folder"))
    }

    pub(super) fn save_folder(&mut self, folder: Folder) -> Result<(), Problem> {
        if self.folders.len() >= CAPACITY && !self.folders.contains_key(&folder.id) {
            return Err(Problem::conflict("too many folders; delete some"));
        }
        self.folders.insert(folder.id, folder);
        Ok(())
    }

    /// Deletes a folder, and moves its notes to the trash.
    pub(super) fn delete_folder(&mut self, id: u64) {
        self.folders.remove(&id);
        for note in self.notes.values_mut().filter(|note| note.folder == Some(id)) {
            (note.folder, note.trashed) = (None, true);
            self.index.schedule(note.id);
        }
    }

    /// Adds a note. At capacity, the oldest note in any trash makes room.
    pub(super) fn add(&mut self, note: Note) -> Result<(), Problem> {
        if self.notes.len() >= CAPACITY {
            let oldest = self.notes.values().find(|note| note.trashed).map(|note| note.id);
            self.purge(oldest.ok_or_else(|| Problem::conflict("too many notes; delete some"))?);
        }
        self.reindex(note.id);
        self.notes.insert(note.id, note);
        Ok(())
    }

    pub(super) fn purge(&mut self, id: u64) {
        self.notes.remove(&id);
        self.reindex(id);
    }

    /// Deletes all that a deleted account owned.
    pub(in crate::demo) fn purge_account(&mut self, account: u64) {
        self.folders.retain(|_, folder| folder.owner_id != account);
        for (id, _) in self.notes.extract_if(.., |_, note| note.owner_id == account) {
            self.index.schedule(id);
        }
        for note in self.notes.values_mut() {
            note.shares.remove(&account);
        }
    }

    /// A note that is not in the trash, whoever asks.
    pub(super) fn unguarded(&mut self, id: u64) -> Result<&mut Note, Problem> {
        self.notes.get_mut(&id).filter(|note| !note.trashed).ok_or_else(no_such_note)
    }

    /// A note that is not in the trash. To someone who may not read it, it does not exist.
    pub(super) fn note(
        &mut self,
        id: u64,
        account: &Account,
        needed: Access,
    ) -> Result<&mut Note, Problem> {
        let note = self.unguarded(id)?;
        if note.access(account).ok_or_else(no_such_note)? < needed {
            return Err(Problem::forbidden("you may not do this to the note; ask its owner"));
        }
        Ok(note)
    }

    pub(super) fn trashed(&mut self, id: u64, owner: &Account) -> Result<&mut Note, Problem> {
        let note = self.notes.get_mut(&id).filter(|note| note.trashed && note.owner_id == owner.id);
        note.ok_or_else(|| Problem::not_found("there is no such note in your trash"))
    }

    pub(super) fn revise(&mut self, id: u64, content: Content) -> Result<&Note, Problem> {
        self.reindex(id);
        let note = self.unguarded(id)?;
        note.revise(content);
        Ok(note)
    }

    pub(super) fn reindex(&mut self, id: u64) {
        self.index.catch_up(&self.notes);
        self.index.schedule(id);
    }

    /// Every note outside the trash. This and the lists below have the newest first.
    pub(super) fn live(&self) -> impl Iterator<Item = &Note> {
        self.notes.values().rev().filter(|note| !note.trashed)
    }

    pub(super) fn owned(&self, owner: &Account) -> impl Iterator<Item = &Note> {
        self.live().filter(|note| note.owner_id == owner.id)
    }

    pub(super) fn in_folder(&self, id: u64, defects: &Defects) -> impl Iterator<Item = &Note> {
        let with_trash = defects.contains(&Defect::UndeadNote);
        let notes = self.notes.values().rev().filter(move |note| note.folder == Some(id));
        notes.filter(move |note| with_trash || !note.trashed)
    }

    pub(super) fn shared_with(
        &self,
        account: &Account,
        defects: &Defects,
    ) -> impl Iterator<Item = &Note> {
        let lingers = defects.contains(&Defect::LingeringShare);
        self.live().filter(move |note| {
            note.shares.get(&account.id).is_some_and(|share| lingers || share.is_some())
        })
    }

    pub(super) fn board(&self) -> impl Iterator<Item = &Note> {
        self.live().filter(|note| note.visibility == Visibility::Public)
    }

    pub(super) fn trash(&self, owner: &Account) -> impl Iterator<Item = &Note> {
        self.notes.values().rev().filter(|note| note.trashed && note.owner_id == owner.id)
    }

    /// What the index holds for a reader, or for anyone. The text lags; the rights do not.
    pub(super) fn indexed(&mut self, reader: Option<&Account>) -> impl Iterator<Item = &Hit> {
        self.index.catch_up(&self.notes);
        let notes = &self.notes;
        self.index.newest_first().filter(move |hit| {
            let note = notes.get(&hit.id);
            note.is_some_and(|note| reader.is_none_or(|reader| note.access(reader).is_some()))
        })
    }

    /// The notes that have every word of the query.
    pub(super) fn search(
        &mut self,
        query: &str,
        account: &Account,
        defects: &Defects,
    ) -> impl Iterator<Item = &Hit> {
        let reader = (!defects.contains(&Defect::SearchLeak)).then_some(account);
        let query = query.to_lowercase();
        self.indexed(reader)
            .filter(move |hit| query.split_whitespace().all(|word| hit.text.contains(word)))
    }
}

fn no_such_note() -> Problem {
    Problem::not_found("there is no such note")
}
