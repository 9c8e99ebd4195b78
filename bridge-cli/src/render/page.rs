//! The web page around the views in `web/`. Where they get their data is up to an entry script.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use sha2::{Digest as _, Sha256};

const STYLE: &str = include_str!("web/style.css");

/// Each comes after those that it imports.
const VIEWS: &[&str] = &[
    include_str!("web/dom.js"),
    include_str!("web/format.js"),
    include_str!("web/views.js"),
    include_str!("web/filter.js"),
    include_str!("web/media.js"),
    include_str!("web/findings.js"),
    include_str!("web/access.js"),
    include_str!("web/coverage.js"),
    include_str!("web/charts.js"),
    include_str!("web/runs.js"),
    include_str!("web/timeline.js"),
    include_str!("web/record.js"),
    include_str!("web/overview.js"),
    include_str!("web/app.js"),
];

/// The modules that feed the views from the blocks of a report.
pub(crate) const REPORT: &[&str] = &[include_str!("web/report.js")];

/// The modules that feed the views from the service.
pub(crate) const SERVICE: &[&str] = &[
    include_str!("web/service/api.js"),
    include_str!("web/service/controls.js"),
    include_str!("web/service/triage.js"),
    include_str!("web/service/session.js"),
    include_str!("web/service/main.js"),
];

/// What follows the [`head`] and any data.
pub(crate) const FOOT: &str = "</body>\n</html>\n";

/// The start of a page whose data comes from `source`: [`REPORT`] or [`SERVICE`].
///
/// Its policy lets no other script run, no text become markup, and no request go anywhere but to
/// `connect`, which is `'none'` or `'self'`.
pub(crate) fn head(source: &[&str], connect: &str) -> String {
    let (script, style) = (link(VIEWS.iter().chain(source).copied()), link([STYLE]));
    let hash = |text: &str| BASE64_STANDARD.encode(Sha256::digest(text));
    let policy = format!(
        "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'; connect-src {connect}; \
         img-src blob: data:; media-src blob:; base-uri 'none'; form-action 'none'; \
         require-trusted-types-for 'script'",
        hash(&script),
        hash(&style),
    );
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Bridge</title>
<style>{style}</style>
<script type="module">{script}</script>
</head>
<body>
<div id="app"></div>
<noscript>This page needs JavaScript. Without it, use <code>bridge export --format markdown</code>.</noscript>
"#
    )
}

/// Joins modules into one by leaving out their imports. So an import takes one line, and no two
/// modules may declare the same name.
///
/// Lines end as a browser would have them when it checks the hash, however they were checked out.
fn link<'a>(modules: impl IntoIterator<Item = &'a str>) -> String {
    let lines = modules.into_iter().flat_map(str::lines);
    lines.filter(|line| !line.starts_with("import ")).flat_map(|line| [line, "\n"]).collect()
}
