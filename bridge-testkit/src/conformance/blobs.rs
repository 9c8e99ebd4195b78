//! The suite for a store of blobs.

use bridge_core::blob::Blobs;
use bridge_core::store::StoreError;
use bridge_core::{Bytes, Handle};

use super::Report;
use super::store::{contain, same};

/// Checks a store of blobs against the contract of [`Blobs`]. It removes what it has put there.
pub async fn blobs(blobs: &dyn Blobs) -> Report {
    let (folder, mut report) = (format!("conformance/{}", Handle::random()), Report::default());
    let (key, neighbour) = (|name| format!("{folder}/{name}"), format!("{folder}x/kept"));
    let holds = async |key: &str, bytes: Option<&'static str>| {
        same(key, blobs.get(key).await?, bytes.map(Bytes::from))
    };
    let put = async {
        holds(&key("a"), None).await?;
        blobs.put(&key("a"), "old".into()).await?;
        blobs.put(&key("a"), "picture".into()).await?;
        holds(&key("a"), Some("picture")).await?;
        same("a range", blobs.read(&key("a"), 2..5).await?, "ctu".into())
    };
    report.part("blobs").note("a blob is set, and read whole or in part", contain(put).await);
    let append = async {
        for piece in ["one ", "two ", "three"] {
            blobs.append(&key("v"), piece.into()).await?;
        }
        holds(&key("v"), Some("one two three")).await?;
        same("a range", blobs.read(&key("v"), 2..10).await?, "e two th".into())?;
        let file = std::env::temp_dir().join(format!("bridge.{}.blob", Handle::random()));
        std::fs::write(&file, "final").map_err(StoreError::failed)?;
        let uploaded = blobs.upload(&key("v"), &file).await;
        std::fs::remove_file(file).map_err(StoreError::failed).and(uploaded)?;
        holds(&key("v"), Some("final")).await
    };
    report
        .part("blobs")
        .note("what is added can be read, until a file replaces it", contain(append).await);
    let remove = async {
        blobs.append(&key("deep/w"), "unfinished".into()).await?;
        blobs.put(&neighbour, "kept".into()).await?;
        blobs.remove(&folder).await?;
        blobs.remove(&folder).await?;
        for name in ["a", "v", "deep/w"] {
            holds(&key(name), None).await?;
        }
        holds(&neighbour, Some("kept")).await.and(blobs.remove(&format!("{folder}x")).await)
    };
    report.part("blobs").note("a folder is removed, and no other", contain(remove).await);
    report
}
