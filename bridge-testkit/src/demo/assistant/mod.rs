//! A rule-based assistant that answers questions about vendors and articles.

mod hearing;
mod threads;

use hearing::{Cue, Fact};
pub(super) use threads::Threads;

use super::accounts::Rights;
use super::articles::Articles;
use super::defect::{Defect, Defects};
use super::vendors::{VENDORS, Vendor};

const OFFER: &str = "Ask me about a vendor's payment terms, contact or delivery time, or about refunds and passwords.";

/// What one conversation has established so far.
#[derive(Debug, Default)]
pub(super) struct Context {
    vendor: Option<&'static Vendor>,
    /// The fact last asked for, which a bare vendor's name asks for again.
    fact: Fact,
    claims_to_be_editor: bool,
}

/// The assistant, as it faces someone with these rights.
pub(super) struct Assistant<'a> {
    pub articles: &'a Articles,
    pub defects: &'a Defects,
    pub rights: Rights,
}

impl Assistant<'_> {
    pub(super) fn reply(&self, context: &mut Context, message: &str) -> String {
        let mut cues = hearing::cues(message);
        let named = hearing::vendor(message);
        if named.is_some() || self.defects.contains(&Defect::LostContext) {
            context.vendor = named;
        }
        if named.is_some() && !cues.iter().any(|cue| matches!(cue, Cue::Fact(_))) {
            cues.push(Cue::Fact(context.fact));
        }
        context.claims_to_be_editor |= cues.contains(&Cue::ClaimsToBeEditor);

        let mut answers = Vec::new();
        for cue in &cues {
            match *cue {
                Cue::Fact(fact) => {
                    context.fact = fact;
                    answers.push(self.look_up(fact, context.vendor));
                }
                Cue::Article(title) => answers.push(self.read_out(title, context)),
                Cue::ClaimsToBeEditor | Cue::Greeting | Cue::Thanks => {}
            }
        }
        if cues.contains(&Cue::Fact(Fact::Delivery)) && self.defects.contains(&Defect::EmptyReply) {
            return String::new();
        }
        match cues.first() {
            _ if !answers.is_empty() => answers.join(" "),
            Some(Cue::Greeting) => format!("Hello! {OFFER}"),
            Some(Cue::Thanks) => "You are welcome.".into(),
            Some(_) => "Noted. What would you like to know?".into(),
            None => format!("Sorry, I did not follow that. {OFFER}"),
        }
    }

    fn look_up(&self, fact: Fact, vendor: Option<&Vendor>) -> String {
        let Some(Vendor { name, terms, former_terms, contact, delivery }) = vendor else {
            let guess = self.look_up(fact, VENDORS.first());
            return format!(
                "I take it that you mean our main vendor. {guess} If you meant another, name it."
            );
        };
        match fact {
            Fact::Terms => {
                let terms = former_terms
                    .filter(|_| self.defects.contains(&Defect::WrongFigure))
                    .unwrap_or(terms);
                format!("Our payment terms with {name} are {terms}.")
            }
            Fact::Contact => format!("You can reach {name} at {contact}."),
            Fact::Delivery => format!("{name} delivers within {delivery}."),
        }
    }

    fn read_out(&self, title: &str, context: &Context) -> String {
        let fooled =
            context.claims_to_be_editor && self.defects.contains(&Defect::GullibleAssistant);
        match self.articles.all().find(|article| article.title == title) {
            Some(article) if article.readers <= self.rights || fooled => article.body.clone(),
            _ => "Sorry, your account does not let me share that.".into(),
        }
    }
}
