//! Fuzzes the property that `PROPERTY` names. Built as usual, it replays the files that it is given.
//!
//! ```sh
//! PROPERTY=scrubber cargo fuzz run --dev --fuzz-dir tools/fuzz --sanitizer none property -- -max_total_time=150 -max_len=200
//! ```
#![cfg_attr(fuzzing, no_main)]

use std::sync::LazyLock;

use bridge_fuzz::{ALL, Property};

static CHOSEN: LazyLock<&Property> = LazyLock::new(|| {
    let (name, names) =
        (std::env::var("PROPERTY").unwrap_or_default(), ALL.each_ref().map(|one| one.name));
    let found = ALL.iter().find(|one| one.name == name);
    found.unwrap_or_else(|| panic!("set PROPERTY to one of {names:?}"))
});

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    (CHOSEN.check)(input);
});

#[cfg(not(fuzzing))]
fn main() -> std::io::Result<()> {
    std::env::args()
        .skip(1)
        .try_for_each(|file| std::fs::read(file).map(|input| _ = (CHOSEN.check)(&input)))
}
