//! Reading text that was typed in a hurry.

/// The words of a text, in lower case.
pub(super) fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
}

/// How many slips (a letter dropped, added, replaced or swapped) turn `meant` into `typed`, if at most `allowed` do.
pub(super) fn slips(typed: &str, meant: &str, allowed: usize) -> Option<usize> {
    // Two cheap lower bounds rule out nearly every pair before the quadratic comparison.
    let close = typed.chars().count().abs_diff(meant.chars().count()) <= allowed
        && meant.chars().filter(|&letter| !typed.contains(letter)).count() <= allowed;
    close.then(|| strsim::damerau_levenshtein(typed, meant)).filter(|&slips| slips <= allowed)
}
