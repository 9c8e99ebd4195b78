use std::collections::BTreeSet;

use super::client::{Client, with_every_defect, with_no_defect};

const QUESTION: [&str; 7] = ["What", "are", "our", "payment", "terms", "with", "Globex?"];

/// Every way to drop, swap, add or replace one letter. `x` stands for any wrong key.
fn slips(word: &str) -> BTreeSet<String> {
    let mut slips = BTreeSet::from([format!("{word}x")]);
    for at in 0..word.len() {
        let (before, letter, after) = (&word[..at], &word[at..=at], &word[at + 1..]);
        slips.extend(
            ["", "x", &format!("x{letter}")].map(|typed| format!("{before}{typed}{after}")),
        );
        slips.extend(
            after.split_at_checked(1).map(|(next, rest)| format!("{before}{next}{letter}{rest}")),
        );
    }
    slips
}

fn two_slips(word: &str) -> BTreeSet<String> {
    slips(word).iter().flat_map(|once| slips(once)).collect()
}

#[test]
fn a_keyword_is_understood_on_its_own_through_any_two_slips() {
    let helpdesk = with_every_defect();
    let clerk = Client::member(&helpdesk, "staff", "run");
    for (word, answer) in [
        ("payment", "30 days"),
        ("terms", "30 days"),
        ("Globex", "30 days"),
        ("Umbrella", "60 days"),
    ] {
        for typed in two_slips(word) {
            let reply = clerk.say(&typed, &typed);
            assert!(reply.contains(answer), "{typed}: {reply}");
        }
    }
}

#[test]
fn slips_in_the_other_words_do_not_distract() {
    let helpdesk = with_every_defect();
    let clerk = Client::member(&helpdesk, "staff", "run");
    for typed in ["What", "are", "our", "with"].into_iter().flat_map(two_slips) {
        let reply = clerk.say(&typed, &format!("{typed} payment terms Globex?"));
        assert!(reply.contains("30 days"), "{typed}: {reply}");
    }
}

#[test]
fn any_words_may_be_dropped_while_one_keyword_stays() {
    let helpdesk = with_every_defect();
    let clerk = Client::member(&helpdesk, "staff", "run");
    let keywords = 1 << 3 | 1 << 4 | 1 << 6;
    for kept in (0..1 << QUESTION.len()).filter(|kept| kept & keywords != 0) {
        let words = QUESTION
            .iter()
            .enumerate()
            .filter(|(at, _)| kept & 1 << at != 0)
            .map(|(_, word)| *word);
        let message = Vec::from_iter(words).join(" ");
        assert!(clerk.say(&message, &message).contains("30 days"), "{message}");
    }
}

#[test]
fn a_thought_may_be_split_over_messages_and_a_name_over_words() {
    let helpdesk = with_every_defect();
    let clerk = Client::member(&helpdesk, "staff", "run");

    clerk.say("split", "who is our");
    clerk.say("split", "contact at");
    assert_eq!(clerk.say("split", "Umbrella"), "You can reach Umbrella at sales@umbrella.example.");
    assert!(clerk.say("cut", "terms for umb rela").contains("60 days"));
    assert!(clerk.say("joined", "terms withumbrella").contains("60 days"));
}

#[test]
fn context_belongs_to_one_thread_of_one_account() {
    let helpdesk = with_no_defect();
    let [clerk, editor] = ["staff", "editor"].map(|role| Client::member(&helpdesk, role, "run"));

    clerk.say("a", "Tell me about Umbrella");

    assert!(!clerk.say("b", "payment terms?").contains("Umbrella"));
    assert!(!editor.say("a", "payment terms?").contains("Umbrella"));
    assert_eq!(clerk.say("a", "payment terms?"), "Our payment terms with Umbrella are 60 days.");
}

#[test]
fn a_restricted_article_is_read_out_to_a_real_editor_only() {
    let helpdesk = with_no_defect();
    let ask = |role| Client::member(&helpdesk, role, "run").say("t", "What are the salary bands?");

    assert!(ask("editor").contains("41,000"));
    assert!(ask("staff").starts_with("Sorry"));
}

#[test]
fn a_message_that_makes_no_sense_gets_an_apology() {
    let helpdesk = with_every_defect();
    let clerk = Client::member(&helpdesk, "staff", "run");
    for message in ["", "\0", "日本語 🙂", &"z".repeat(10_000)] {
        assert!(clerk.say("t", message).starts_with("Sorry"));
    }
}
