//! The rules of documents.

use bridge_core::store::Store;
use bridge_core::{Value, json};
use futures::future::try_join_all;

use super::{Tried, same};

pub(super) async fn documents_are_kept_by_shelf_in_byte_order<S: Store>(one: S, other: S) -> Tried {
    for key in ["b", "é", "B", "a", "gone"] {
        one.put("ordered", key, Some(&json!("old"))).await?;
        one.put("ordered", key, Some(&json!(key))).await?;
    }
    one.put("ordered too", "a", Some(&Value::Null)).await?;
    one.put("ordered", "gone", None).await?;
    one.put("ordered", "never there", None).await?;
    let expected = ["B", "a", "b", "é"].map(|key| (key.to_owned(), json!(key)));
    same("the shelf", other.list("ordered").await?.as_slice(), &expected)?;
    same("a document that is null", other.get("ordered too", "a").await?, Some(Value::Null))?;
    same("a deleted document", other.get("ordered", "gone").await?, None)?;
    same("an unknown shelf", other.list("unknown").await?, Vec::new())
}

pub(super) async fn a_swap_needs_the_current_value<S: Store>(one: S, other: S) -> Tried {
    let (old, new) = (json!({ "spent": 0.1 + 0.2 }), json!({ "spent": 1 }));
    same("a swap of what is not there", one.swap("swap", "k", Some(&old), &new).await?, false)?;
    same("a first swap", one.swap("swap", "k", None, &old).await?, true)?;
    same("a second first swap", other.swap("swap", "k", None, &new).await?, false)?;
    same("a swap of another value", other.swap("swap", "k", Some(&new), &new).await?, false)?;
    same("a swap of the value", other.swap("swap", "k", Some(&old), &new).await?, true)?;
    same("the document", one.get("swap", "k").await?, Some(new))
}

pub(super) async fn swaps_at_once_have_one_winner<S: Store>(one: S, other: S) -> Tried {
    let values: Vec<Value> = (0..20).map(Value::from).collect();
    let racers = [&one, &other].into_iter().cycle().zip(&values);
    let won = try_join_all(racers.map(|(store, new)| store.swap("race", "k", None, new))).await?;
    let winners = values.into_iter().zip(won).filter_map(|(value, won)| won.then_some(value));
    same("the winners", winners.collect(), Vec::from_iter(one.get("race", "k").await?))
}
