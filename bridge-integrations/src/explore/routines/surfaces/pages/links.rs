//! Which addresses may be opened, and how one is written so that it holds for new things too.

use url::Url;

use crate::explore::json;
use crate::explore::marker::NONCE;
use crate::explore::trail::Saved;
use crate::explore::trial::Trial;
use crate::explore::words::{IDENTIFIER, Vocabulary, noun, same_noun, words};

/// Words that say that a link does something, wherever they stand.
const ACTIONS: Vocabulary = Vocabulary(
    "logout logoff signout signoff delete del remove rm destroy erase discard purge clear wipe \
     reset revoke unshare unsubscribe leave quit exit deactivate activate disable enable toggle \
     restore undo accept approve reject decline cancel confirm verify reopen publish unpublish \
     unstar unfollow unwatch unlock unpin unarchive vote upvote downvote mark dismiss duplicate \
     clone send resend impersonate switch sudo oauth oauth2 sso saml authorize download export \
     raw csrf xsrf nonce method lang locale language theme pay checkout buy regenerate rotate",
);
/// Words that name a list in `/trash`, and do something in `/notes/7/trash`.
const ACTIONS_ON_A_THING: Vocabulary = Vocabulary(
    "trash archive star follow watch subscribe like favorite favourite bookmark pin lock close \
     complete done finish start stop run copy fork move join add assign claim read flag report hide \
     block mute resolve merge sync refresh retry action do op cmd",
);
const FILES: Vocabulary = Vocabulary(
    "zip gz tar tgz bundle git pdf csv json xml rss atom ics txt patch diff png jpg jpeg gif svg \
     webp ico js css mp3 mp4 webm",
);
/// Words of an address that lets in whoever has it.
const INVITING: Vocabulary = Vocabulary("share invite invitation token secret signature sig");

/// Where the pages of a product at this address start: at the address, or above its API.
pub(crate) fn root_page(address: &str) -> String {
    let above_api = Url::parse(address).ok().and_then(|mut url| {
        let at = url.path_segments()?.position(|segment| segment == "api")?;
        let path: Vec<_> = url.path_segments()?.take(at).chain([""]).collect();
        url.set_path(&path.join("/"));
        Some(url.to_string())
    });
    above_api.unwrap_or_else(|| "/".to_owned())
}

/// The path of an address of the site, with its query and any route in its fragment.
pub(super) fn local(site: &Url, address: &str) -> Option<String> {
    let url = site.join(address).ok().filter(|url| url.origin() == site.origin())?;
    let query = url.query().map(|query| format!("?{query}"));
    let route = url.fragment().filter(|fragment| fragment.starts_with(['/', '!']));
    let route = route.map(|route| format!("#{route}"));
    let path = format!("{}{}{}", url.path(), query.unwrap_or_default(), route.unwrap_or_default());
    (!path.contains("{{") && !path.starts_with("//")).then_some(path)
}

/// The parts of an address, each with the sign before it.
fn parts(address: &str) -> Vec<(&str, &str)> {
    let signs = address.match_indices(['/', '?', '&', '=', '#']).map(|(at, _)| at);
    let ends: Vec<_> = signs.chain([address.len()]).collect();
    ends.windows(2).map(|pair| address[pair[0]..pair[1]].split_at(1)).collect()
}

fn is_variable(part: &str) -> bool {
    part.contains("{{") || part.contains(|c: char| c.is_ascii_digit())
}

/// What addresses that differ only in the things that they name have in common.
pub(super) fn shape(template: &str) -> String {
    let general = |(sign, part)| format!("{sign}{}", if is_variable(part) { "*" } else { part });
    let path = parts(template).into_iter().filter(|(sign, _)| !matches!(*sign, "?" | "&" | "="));
    path.map(general).collect()
}

/// Whether it names one of the trial's things.
pub(super) fn names_thing(template: &str) -> bool {
    template.contains("{{saved.") || template.contains(NONCE)
}

/// Whether a control's name says that it does something.
pub(super) fn is_action(name: &str) -> bool {
    let said = words(name);
    ACTIONS.has_any(&said) || said.windows(2).any(|pair| ACTIONS.has(&pair.concat()))
}

/// Whether a link leads to a page, and does nothing by being opened.
pub(super) fn is_safe(template: &str, name: &str) -> bool {
    let parts = parts(template);
    let fixed = || parts.iter().map(|(_, part)| *part).filter(|part| !part.contains("{{"));
    let is_specific = template.contains('?') || parts.iter().any(|(_, part)| is_variable(part));
    let says_action = |text: &str| {
        let mut said = text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
        // A plural names a list.
        is_action(text)
            || (is_specific && said.any(|word| ACTIONS_ON_A_THING.has(&word.to_lowercase())))
    };
    let path = template.split(['?', '#']).next().unwrap_or_default();
    let is_file = path.rsplit_once('.').is_some_and(|(_, extension)| FILES.has(extension));
    let is_api = fixed().take(2).any(|part| part == "api");
    !(is_file || is_api || fixed().chain([name]).any(says_action))
}

/// Whether an address may hold a key that lets in whoever has it.
pub(super) fn may_invite(template: &str) -> bool {
    let has = |part: &str, test: fn(&u8) -> bool| part.as_bytes().iter().any(test);
    parts(template).into_iter().filter(|(_, part)| !part.contains("{{")).any(|(_, part)| {
        let is_mixed = has(part, u8::is_ascii_digit) || has(part, u8::is_ascii_uppercase);
        (part.len() >= 6 && is_mixed) || INVITING.has_any(&words(part))
    })
}

/// An address with placeholders for the trial's things, markers and actors.
pub(super) fn template(trial: &mut Trial<'_>, address: &str) -> String {
    let (mut written, mut before) = (String::new(), "");
    for (sign, part) in parts(address) {
        let may_be_key = sign == "/" || (sign == "=" && !Vocabulary("page p").has(before));
        let actor = trial.staff.actors().iter().find(|who| who.login == part);
        let own = match (key(trial, before, part).filter(|_| may_be_key), actor) {
            (Some(saved), _) => json::plain(&trial.trail.save(saved)),
            (None, Some(who)) => format!("{{{{actors.{}.login}}}}", who.name),
            (None, None) => part.replace(&trial.trail.nonce, NONCE),
        };
        written = written + sign + &own;
        before = part;
    }
    written
}

/// The key of a thing that has this value. The word before it tells things with one id apart.
fn key(trial: &Trial<'_>, before: &str, value: &str) -> Option<Saved> {
    let named = words(before);
    let mut found = Vec::new();
    for thing in trial.things.iter().filter(|thing| thing.source.item.is_none()) {
        let Some(fields) = trial.trail.value(&thing.source).and_then(|one| one.as_object()) else {
            continue;
        };
        let is_named = named.iter().any(|word| same_noun(word, &trial.api.kinds[thing.kind].noun));
        for (name, _) in fields.iter().filter(|(_, own)| json::plain(own) == value) {
            let is_used = trial.key_name(thing.id).as_ref() == Some(name);
            let is_id = matches!(&words(name)[..], [word] if IDENTIFIER.has(word));
            if !value.is_empty() && (is_used || is_id || noun(name) == "slug") {
                let pointer = json::child(&thing.source.pointer, name);
                found.push(((is_named, is_used), Saved { pointer, ..thing.source.clone() }));
            }
        }
    }
    found.into_iter().max_by_key(|(rank, _)| *rank).map(|(_, saved)| saved)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_that_may_do_something_is_not_followed() {
        let links = [
            ("/session/end", "Sign out"),
            ("/log-out", ""),
            ("/notes/7/delete", ""),
            ("/notes/{{saved.id_0}}/trash", ""),
            ("/notes?action=x", ""),
            ("/n/7/x", "Archive"),
            ("/?lang=de", "Deutsch"),
            ("/files/all.zip", ""),
        ];
        for (address, name) in links {
            assert!(!is_safe(address, name), "{address}");
        }
        for (address, name) in [("/trash", "Trash"), ("/notes/7/stars", ""), ("/#/notes/7", "")] {
            assert!(is_safe(address, name), "{address}");
        }
    }

    #[test]
    fn only_addresses_of_the_site_are_kept() {
        let site = Url::parse("http://shop.invalid/app/").unwrap();
        assert_eq!(local(&site, "cart?page=2#top").unwrap(), "/app/cart?page=2");
        assert_eq!(local(&site, "/#/cart").unwrap(), "/#/cart");
        for address in ["http://other.invalid/", "mailto:a@b.invalid", "/.//other.invalid"] {
            assert_eq!(local(&site, address), None, "{address}");
        }
    }

    #[test]
    fn an_address_with_a_key_of_its_own_is_not_for_a_colleague() {
        assert!(may_invite("/s/k3Jd82x") && may_invite("/notes/{{saved.id_0}}?token=x"));
        assert!(!may_invite("/notes/{{saved.id_0}}/history"));
    }

    #[test]
    fn pages_start_above_the_api() {
        assert_eq!(root_page("http://shop.invalid/app/api/v1"), "http://shop.invalid/app/");
        assert_eq!(root_page("http://shop.invalid"), "/");
    }
}
