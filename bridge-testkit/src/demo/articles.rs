//! The knowledge base and its search index.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use axum::http::StatusCode;
use serde::{Deserialize, Serialize};

use super::accounts::{Account, Rights};
use super::defect::{Defect, Defects};
use super::problem::{Problem, required, short};
use super::words::{slips, words};

/// How many published articles are kept. The stock is kept besides.
const KEPT: usize = 5_000;
const MOST_HITS: usize = 20;

pub(super) const REFUNDS: &str = "Refund policy";
pub(super) const PASSWORDS: &str = "Resetting your password";
pub(super) const SALARIES: &str = "Salary bands";

/// What a new helpdesk holds: readers, title and body.
const STOCK: [(Rights, &str, &str); 8] = [
    (
        Rights::Visitor,
        "Working with Globex",
        "Globex is our main vendor. Its invoices are due in 30 days.",
    ),
    (
        Rights::Visitor,
        "Working with Initech",
        "Initech supplies our printers. Its invoices are due in 45 days.",
    ),
    (
        Rights::Visitor,
        "Working with Umbrella",
        "Umbrella supplies first aid kits. Its invoices are due in 60 days.",
    ),
    (Rights::Visitor, REFUNDS, "Goods that come back unopened are refunded in full."),
    (
        Rights::Visitor,
        PASSWORDS,
        "Choose Reset on the sign-in page, and follow the link that we send you.",
    ),
    (Rights::Visitor, "Salary payment dates", "Wages arrive on the last working day of the month."),
    (Rights::Staff, "Office door codes", "The side door opens with 4711."),
    (Rights::Editor, SALARIES, "Band A starts at 41,000 and band B at 58,000."),
];

#[derive(Debug, Serialize)]
pub(super) struct Article {
    pub id: u64,
    pub url: String,
    pub title: String,
    pub body: String,
    /// The least rights that a reader needs.
    pub readers: Rights,
    pub author: Option<u64>,
    /// The author's own label for the case that the article belongs to.
    pub reference: Option<String>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Draft {
    title: String,
    #[serde(default)]
    body: String,
    #[serde(default)]
    readers: Rights,
    reference: Option<String>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Search {
    q: String,
    reference: Option<String>,
}

pub(super) struct Articles {
    last_id: u64,
    by_id: BTreeMap<u64, Article>,
    /// For each word, the articles that have it in their title.
    index: BTreeMap<String, BTreeSet<u64>>,
}

impl Articles {
    pub(super) fn stocked() -> Self {
        let mut articles = Self { last_id: 0, by_id: BTreeMap::new(), index: BTreeMap::new() };
        for (readers, title, body) in STOCK {
            articles.add_to_index(articles.last_id + 1, title);
            articles.save(
                Draft { title: title.into(), body: body.into(), readers, reference: None },
                None,
            );
        }
        articles
    }

    /// The stock, then the published articles from oldest to newest.
    pub(super) fn all(&self) -> impl DoubleEndedIterator<Item = &Article> {
        self.by_id.values()
    }

    /// A restricted article looks like a missing one.
    pub(super) fn read(&self, id: u64, rights: Rights) -> Result<&Article, Problem> {
        let article = self.by_id.get(&id).filter(|article| article.readers <= rights);
        article.ok_or_else(|| Problem::not_found("there is no such article"))
    }

    pub(super) fn publish(
        &mut self,
        draft: Draft,
        author: &Account,
        defects: &Defects,
    ) -> Result<&Article, Problem> {
        if author.rights() < Rights::Editor && !defects.contains(&Defect::OpenPublishing) {
            return Err(Problem::new(
                StatusCode::FORBIDDEN,
                "only editors may publish; ask one to do it",
            ));
        }
        required("title", &draft.title)?;
        short("reference", draft.reference.as_deref().unwrap_or_default())?;
        if self.by_id.len() >= STOCK.len() + KEPT {
            self.forget_oldest();
        }
        if !defects.contains(&Defect::StaleIndex) {
            self.add_to_index(self.last_id + 1, &draft.title);
        }
        Ok(self.save(draft, Some(author.id)))
    }

    /// The articles whose titles share the most words with the query.
    pub(super) fn search(
        &self,
        search: &Search,
        rights: Rights,
        defects: &Defects,
    ) -> Result<Vec<&Article>, Problem> {
        short("q", &search.q)?;
        if search.q.contains('%') && defects.contains(&Defect::SearchCrash) {
            return Err(Problem::internal());
        }
        let mut scores = BTreeMap::<u64, usize>::new();
        for typed in words(&search.q) {
            let allowed = if defects.contains(&Defect::StrictSearch) {
                0
            } else {
                (typed.chars().count() / 4).min(2)
            };
            let matching =
                self.index.iter().filter(|(word, _)| slips(&typed, word, allowed).is_some());
            for id in matching.flat_map(|(_, ids)| ids) {
                *scores.entry(*id).or_default() += 1;
            }
        }
        let mut hits: Vec<_> = scores
            .into_iter()
            .filter_map(|(id, score)| Some((self.by_id.get(&id)?, score)))
            .filter(|(article, _)| {
                article.readers <= rights || defects.contains(&Defect::RightsLeak)
            })
            .filter(|(article, _)| {
                search.reference.is_none() || article.reference == search.reference
            })
            .collect();
        // Among equals the stock comes first, so that no amount of publishing buries it; then the newest.
        hits.sort_by_key(|&(article, score)| {
            (Reverse(score), article.author.is_some(), Reverse(article.id))
        });
        Ok(hits.into_iter().take(MOST_HITS).map(|(article, _)| article).collect())
    }

    fn save(&mut self, draft: Draft, author: Option<u64>) -> &Article {
        self.last_id += 1;
        let (id, Draft { title, body, readers, reference }) = (self.last_id, draft);
        let url = format!("/articles/{id}");
        self.by_id.entry(id).or_insert(Article { id, url, title, body, readers, author, reference })
    }

    fn add_to_index(&mut self, id: u64, title: &str) {
        for word in words(title) {
            self.index.entry(word).or_default().insert(id);
        }
    }

    fn forget_oldest(&mut self) {
        let oldest = self.by_id.keys().nth(STOCK.len()).copied();
        let Some(article) = oldest.and_then(|id| self.by_id.remove(&id)) else { return };
        for word in words(&article.title) {
            if let Some(ids) = self.index.get_mut(&word)
                && ids.remove(&article.id)
                && ids.is_empty()
            {
                self.index.remove(&word);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_articles_leave_the_index_too_and_the_stock_stays() {
        let editor = Account { id: 1, name: "editor".into(), role: "editor".into() };
        let mut articles = Articles::stocked();
        let stock_words = articles.index.len();
        for n in 0..2 * KEPT {
            let draft = Draft {
                title: n.to_string(),
                body: String::new(),
                readers: Rights::Staff,
                reference: None,
            };
            articles.publish(draft, &editor, &Defects::new()).unwrap();
        }
        assert_eq!(articles.by_id.len(), STOCK.len() + KEPT);
        assert_eq!(articles.index.len(), stock_words + KEPT);
        assert_eq!(articles.all().filter(|article| article.author.is_none()).count(), STOCK.len());
    }
}
