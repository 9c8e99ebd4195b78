//! Where a request puts its arguments.

use std::collections::BTreeSet;

use bridge_core::capability::{Args, Route};

use super::Request;
use super::template::{Part, plain};

impl Request {
    /// The operation behind it. Its path has the project's settings filled in.
    pub(super) fn route(&self, settings: &Args) -> Route {
        let setting = |name: &str| plain(settings.get(name.strip_prefix("settings.")?)?);
        let (mut path, mut in_query) = (String::new(), Vec::new());
        for part in self.path.parts() {
            match part {
                Part::Text(text) => path += text,
                Part::Variable(variable) if path.contains('?') => {
                    in_query.push(variable.name.as_str())
                }
                Part::Variable(variable) => match setting(&variable.name) {
                    Some(value) => path += &value,
                    None => path.extend(["{", variable.name.trim_start_matches("args."), "}"]),
                },
            }
        }
        path.truncate(path.find('?').unwrap_or(path.len()));
        let mut route = Route::new(self.method().as_str(), path);
        route.query = arguments(in_query.into_iter().chain(self.query.names()));
        route.headers = arguments(self.headers().names());
        route
    }

    /// The arguments that only its body has.
    pub(crate) fn body_arguments(&self) -> Vec<String> {
        let elsewhere = arguments(self.names_outside_body());
        let mut in_body = arguments(self.names());
        in_body.retain(|name| !elsewhere.contains(name));
        in_body
    }
}

/// The arguments among these placeholders, once each.
fn arguments<'a>(placeholders: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let fields = placeholders.into_iter().filter_map(|name| name.strip_prefix("args."));
    let mut seen = BTreeSet::new();
    let names = fields.filter_map(|field| field.split('.').next());
    names.filter(|name| seen.insert(*name)).map(str::to_owned).collect()
}
