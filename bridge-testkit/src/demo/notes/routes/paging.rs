//! Lists that come in numbered pages.

use axum::Json;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::demo::problem::Problem;
use crate::demo::routes::Reply;

const DEFAULT_SIZE: usize = 20;
const LARGEST_SIZE: usize = 100;

#[derive(Deserialize)]
pub(super) struct Page {
    page: Option<usize>,
    per_page: Option<usize>,
}

impl Page {
    pub(super) fn of(&self, items: impl Iterator<Item: Serialize>) -> Reply {
        self.shifted(items, 0)
    }

    /// Every page after the first starts `shift` items late.
    pub(super) fn shifted(&self, items: impl Iterator<Item: Serialize>, shift: usize) -> Reply {
        let size = size("per_page", self.per_page)?;
        let start = match self.page.unwrap_or(1) {
            0 => return Err(Problem::invalid("`page` starts at 1")),
            1 => 0,
            page => (page - 1).saturating_mul(size).saturating_add(shift),
        };
        let items = Vec::from_iter(items);
        let page = Vec::from_iter(items.iter().skip(start).take(size));
        Ok(Json(json!({ "items": page, "total": items.len() })))
    }
}

/// How many items a page has, when `parameter` asked for so many.
pub(super) fn size(parameter: &str, asked: Option<usize>) -> Result<usize, Problem> {
    match asked.unwrap_or(DEFAULT_SIZE) {
        size @ 1..=LARGEST_SIZE => Ok(size),
        _ => Err(Problem::invalid(format!("`{parameter}` must be from 1 to {LARGEST_SIZE}"))),
    }
}
