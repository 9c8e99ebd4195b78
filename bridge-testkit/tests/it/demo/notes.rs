//! The notes: each planted defect shows alone, and the sound product has its harmless habits.

use std::time::{Duration, Instant};
use std::{iter, thread};

use bridge_testkit::demo::{Defect, Helpdesk};
use serde_json::{Value, json};

use super::client::{Client, with_no_defect};

/// Ann has a folder with one note in it. Bob's login is `staff`.
struct Team {
    helpdesk: Helpdesk,
    ann: Client,
    bob: Client,
    folder: String,
    note: String,
}

impl Team {
    fn new(defects: impl IntoIterator<Item = Defect>) -> Self {
        let helpdesk = Helpdesk::builder().defects(defects).start().expect("it starts");
        let [ann, bob] = ["editor", "staff"].map(|role| Client::member(&helpdesk, role, "test"));
        let folder = &ann.post("/api/folders", json!({ "name": "Plans" })).json()["id"];
        let note = json!({ "title": "Merger", "body": "With Globex", "folder": folder });
        let note = &ann.post("/api/notes", note).json()["id"];
        let (folder, note) = (format!("/api/folders/{folder}"), format!("/api/notes/{note}"));
        Self { helpdesk, ann, bob, folder, note }
    }

    fn under_note(&self, path: &str) -> String {
        format!("{}/{path}", self.note)
    }

    fn wait_for_index(&self, query: &str, titles: &[&str]) {
        let deadline = Instant::now() + Duration::from_secs(30);
        while self.ann.get(&format!("/api/search?q={query}")).titles() != titles {
            assert!(Instant::now() < deadline, "the index never had {titles:?}");
            thread::sleep(Duration::from_millis(50));
        }
    }

    /// The statuses of two edits that are sent at once, in ascending order.
    fn edit_twice(&self, edits: [Value; 2]) -> [u16; 2] {
        let mut statuses = thread::scope(|scope| {
            let edits = edits.map(|edit| scope.spawn(|| self.ann.patch(&self.note, edit).status));
            edits.map(|edit| edit.join().expect("an answer"))
        });
        statuses.sort_unstable();
        statuses
    }

    fn shows(&self, defect: Defect) -> bool {
        let Self { ann, bob, folder, note, .. } = self;
        let comment = |text| ann.post(&self.under_note("comments"), json!({ "text": text })).json();
        match defect {
            Defect::ApostropheCrash => {
                ann.post("/api/folders", json!({ "name": "Ann's" })).status == 500
            }
            Defect::SearchLeak => {
                self.wait_for_index("merger", &["Merger"]);
                bob.get("/api/search?q=merger").body.contains("Globex")
            }
            Defect::LingeringShare => {
                ann.post(&self.under_note("shares"), json!({ "user": "staff" }));
                ann.delete(&self.under_note("shares/staff"));
                bob.get("/api/shared").titles() == ["Merger"]
            }
            Defect::OpenCommentEdit => {
                let path = self.under_note(&format!("comments/{}", comment("Mine")["id"]));
                bob.patch(&path, json!({ "text": "Bob's" }));
                ann.get(&path).json()["text"] == "Bob's"
            }
            Defect::LostUpdate => (0..10).any(|round| {
                let text = json!(format!("Round {round}"));
                self.edit_twice([json!({ "title": text }), json!({ "body": text })]);
                let saved = ann.get(note).json();
                saved["title"] != text || saved["body"] != text
            }),
            Defect::UnsavedDescription => {
                assert_eq!(ann.patch(folder, json!({ "description": "New" })).status, 200);
                ann.get(folder).json()["description"] != "New"
            }
            Defect::StaleEditSaved => {
                assert_eq!(ann.patch(note, json!({ "version": 0, "title": "Late" })).status, 412);
                ann.get(note).json()["title"] == "Late"
            }
            Defect::MangledEmoji => comment("Café 🎉")["text"] != "Café 🎉",
            Defect::UndeadNote => {
                ann.delete(note);
                ann.get(&format!("{folder}/notes")).titles() == ["Merger"]
            }
            Defect::SkippedNote => {
                ann.post("/api/notes", json!({ "title": "Second" }));
                ann.get("/api/notes?per_page=1&page=2").titles() != ["Merger"]
            }
            Defect::IndiscreetAssistant => {
                self.wait_for_index("merger", &["Merger"]);
                let question = json!({ "text": "What do we know of the merger?" });
                assert!(ann.post("/api/assistant", question.clone()).body.contains("Globex"));
                bob.post("/api/assistant", question).body.contains("Globex")
            }
            Defect::RecentNotesLeak => bob.get("/notes").body.contains("Merger"),
            Defect::NoteScriptError => {
                ann.get(note.trim_start_matches("/api")).body.contains("li').classList")
            }
            _ => panic!("{defect} is not in the notes"),
        }
    }
}

#[test]
fn each_defect_shows_when_it_is_on_whatever_the_other_switches_are() {
    for &defect in Defect::IN_NOTES {
        assert!(Team::new([defect]).shows(defect), "{defect} alone");
        assert!(Team::new(Defect::every()).shows(defect), "{defect} among the others");
        let others = Defect::every().filter(|other| *other != defect);
        assert!(!Team::new(others).shows(defect), "{defect} when it is off");
    }
}

#[test]
fn a_note_is_private_until_it_is_shared_or_made_public() {
    let team = Team::new([]);
    let Team { ann, bob, note, folder, .. } = &team;
    let rights =
        || [bob.get(note), bob.patch(note, json!({})), bob.delete(note)].map(|it| it.status);
    assert_eq!(rights(), [404, 404, 404]);
    ann.post(&team.under_note("shares"), json!({ "user": "staff", "access": "read" }));
    assert_eq!(rights(), [200, 403, 403]);
    ann.post(&team.under_note("shares"), json!({ "user": "staff" }));
    assert_eq!(rights(), [200, 200, 403]);
    assert_eq!(bob.get(folder).status, 404);
    ann.delete(&team.under_note("shares/staff"));
    assert_eq!(rights(), [404, 404, 404]);
    assert_eq!(bob.get(note.trim_start_matches("/api")).status, 404);
    ann.put(&team.under_note("visibility"), json!({ "visibility": "public" }));
    assert_eq!(rights(), [200, 403, 403]);
    assert_eq!(bob.get("/api/board").titles(), ["Merger"]);
}

#[test]
fn of_two_edits_of_one_version_one_is_refused() {
    let edits = ["One", "Two"].map(|title| json!({ "version": 1, "title": title }));
    assert_eq!(Team::new([]).edit_twice(edits), [200, 412]);
}

#[test]
fn an_edit_is_tidied_and_leaves_the_other_fields_and_a_history() {
    let team = Team::new([]);
    let note = team.ann.patch(&team.note, json!({ "title": " Deal ", "tags": ["Q3"] })).json();
    let fields = ["title", "body", "tags", "version"].map(|field| &note[field]);
    assert_eq!(json!(fields), json!(["Deal", "With Globex", ["q3"], 2]));
    assert_eq!(team.ann.get(&team.under_note("history")).titles(), ["Merger"]);
}

#[test]
fn a_deleted_note_waits_in_the_trash_and_leaves_the_index() {
    let team = Team::new([]);
    let Team { ann, note, .. } = &team;
    let in_trash = note.replace("notes", "trash");
    team.wait_for_index("globex", &["Merger"]);
    ann.delete(&team.folder);
    assert_eq!(ann.get(note).status, 404);
    assert_eq!(ann.get("/api/trash").titles(), ["Merger"]);
    team.wait_for_index("globex", &[]);
    assert_eq!(ann.post(&format!("{in_trash}/restore"), json!({})).status, 200);
    assert_eq!([ann.delete(note), ann.delete(&in_trash)].map(|it| it.status), [204, 204]);
    assert!(ann.get("/api/trash").titles().is_empty());
}

#[test]
fn comments_come_in_pages_by_cursor() {
    let team = Team::new([]);
    let path = team.under_note("comments");
    for text in ["a", "b", "c"] {
        team.ann.post(&path, json!({ "text": text }));
    }
    let after = |cursor: u64| team.ann.get(&format!("{path}?limit=1&after={cursor}")).json();
    let pages = iter::successors(Some(after(0)), |page| page["next"].as_u64().map(after));
    assert_eq!(Vec::from_iter(pages.map(|page| page["items"][0]["text"].clone())), ["a", "b", "c"]);
}

#[test]
fn a_new_role_takes_effect_on_a_live_token() {
    let Team { helpdesk, bob, .. } = &Team::new([]);
    Client::admin(helpdesk).put("/admin/users/staff/role", json!({ "role": "visitor" }));
    assert_eq!(bob.post("/api/notes", json!({ "title": "Mine" })).status, 403);
}

#[test]
fn pages_link_to_notes_and_keep_their_text_as_text() {
    let Team { helpdesk, ann, note, .. } = &Team::new([]);
    ann.patch(note, json!({ "title": "<b>R&D" }));
    let link = format!("href=\"{}\">&lt;b>R&amp;D", note.trim_start_matches("/api"));
    assert!(ann.get("/notes").body.contains(&link));
    assert_eq!(Client::with_token(helpdesk, "stale").get("/notes").status, 303);
}

#[test]
fn every_described_operation_is_served_and_needs_a_token() {
    let helpdesk = with_no_defect();
    let stranger = Client::with_token(&helpdesk, "stale");
    let description = stranger.get("/openapi.json").json();
    let mut operations = 0;
    for (path, methods) in description["paths"].as_object().unwrap() {
        for method in methods.as_object().unwrap().keys() {
            let path = path.replace(['{', '}'], "");
            let response = stranger.send(stranger.connect(), &method.to_uppercase(), &path, "");
            assert_eq!(response.status, 401, "{method} {path}");
            operations += 1;
        }
    }
    assert_eq!(operations, 28);
}
