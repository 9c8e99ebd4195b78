//! One actor's browser.

use std::time::Duration;

use bridge_core::device::{Element, View};
use bridge_core::session::Session;
use bridge_core::{Fault, FaultKind};
use serde_json::{Value, json};
use url::Url;

use super::links;
use crate::explore::routines::surfaces::visit::{Move, TYPE, WAIT};
use crate::explore::staff::Staff;
use crate::explore::words::{Vocabulary, words};

/// A page that is not there in this time is passed over.
const TIMEOUT: Duration = Duration::from_secs(20);
/// What a page counts as in a budget of requests.
const REQUESTS_FOR_A_PAGE: usize = 10;

pub(super) struct Tab {
    session: Session,
    /// Where the browser started.
    pub start: Url,
    /// The moves that signed the actor in through a form.
    pub sign_in: Vec<Move>,
    /// Whether its run has ended.
    pub is_lost: bool,
}

impl Tab {
    /// Opens a browser. If that is shown a sign-in form and `may_sign_in`, it fills the form in.
    pub(super) async fn open(
        staff: &Staff<'_>,
        actor: usize,
        may_sign_in: bool,
    ) -> Result<Self, Fault> {
        let session = staff.team.session(&staff.actors()[actor].name).await?.with_timeout(TIMEOUT);
        let view = session.look().await?;
        let start = Url::parse(&view.location).ok().filter(Url::has_host);
        let start = start.ok_or_else(|| Fault::ours("the job's device shows no web page"))?;
        let mut tab = Self { session, start, sign_in: Vec::new(), is_lost: false };
        if may_sign_in && staff.grants(actor, TYPE) {
            tab.sign_in(staff, view).await;
        }
        Ok(tab)
    }

    async fn sign_in(&mut self, staff: &Staff<'_>, mut view: View) -> Option<()> {
        let mut moves = Vec::new();
        if sign_in_fields(&view).is_none() {
            let link = view.elements.iter().find(|one| !one.href.is_empty() && signs_in(one))?;
            moves.push(Move::open(&links::local(&self.start, &link.href)?));
            view = self.take(staff, &moves).await?;
        }
        let (login, password) = sign_in_fields(&view)?;
        let form = [
            json!({ "into": login.name, "own": "login" }),
            json!({ "into": password.name, "own": "password", "enter": true }),
        ];
        let form = form.map(|args| Move { tool: TYPE, args });
        let view = self.take(staff, &form).await?;
        if sign_in_fields(&view).is_none() {
            self.sign_in = moves.into_iter().chain(form).collect();
            self.start = Url::parse(&view.location).ok()?;
        }
        Some(())
    }

    /// Makes moves, and gives the screen after the last. `None` if one could not be made.
    pub(super) async fn take(&mut self, staff: &Staff<'_>, moves: &[Move]) -> Option<View> {
        let mut view = None;
        for Move { tool, args } in moves {
            staff.count(REQUESTS_FOR_A_PAGE);
            if let Some(selector) = args.get("selector") {
                self.finds(selector).await.then_some(())?;
            }
            match self.session.call(tool, args).await {
                Ok(response) => view = response.view.map(|view| *view),
                Err(fault) => {
                    self.is_lost = fault.kind() == FaultKind::Cancelled;
                    return self.error_page(args["url"].as_str()?).await;
                }
            }
        }
        view
    }

    /// Whether the page may have an element. Any other command would wait long for a missing one.
    async fn finds(&self, selector: &Value) -> bool {
        let args = json!({ "selector": selector, "timeout": "200ms" });
        self.session.tools().iter().all(|tool| tool.name != WAIT)
            || self.session.call(WAIT, args).await.is_ok()
    }

    /// A page with an error's status and no content does not load, and is only a failed request.
    async fn error_page(&self, path: &str) -> Option<View> {
        let (seen, mut view) = (self.session.look().await.ok()?, View::default());
        view.location = self.start.join(path).ok()?.into();
        view.status = Some(seen.problems.iter().find(|one| one.text == view.location)?.status?);
        Some(view)
    }

    pub(super) async fn close(self) {
        self.session.close().await;
    }
}

fn signs_in(control: &Element) -> bool {
    Vocabulary("signin login logon").has(&words(&control.name).concat())
}

/// The fields for the login and the password, if the page is there to sign in.
fn sign_in_fields(view: &View) -> Option<(&Element, &Element)> {
    let fields: Vec<_> = view.elements.iter().filter(|element| element.editable).collect();
    let mut passwords = (0..fields.len()).filter(|at| fields[*at].role == "password");
    let at = passwords.next().filter(|_| passwords.next().is_none())?;
    let has_button = view.elements.iter().any(|one| one.role == "button" && signs_in(one));
    Some((fields[at.checked_sub(1)?], fields[at])).filter(|_| has_button)
}
