//! The request table.

use bridge_core::capability::Args;
use bridge_core::file::Section;
use bridge_core::{Fault, Refusals, Value};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::multipart::Multipart;
use super::style::Styles;
use super::template::Part;
use super::{Headers, Payload, Placeholders, Template, UrlPath, Values};
use crate::client::{Call, Client, Method};

const METHODS: [(&str, Method); 5] = [
    ("get", Method::GET),
    ("post", Method::POST),
    ("put", Method::PUT),
    ("patch", Method::PATCH),
    ("delete", Method::DELETE),
];

/// A request as a file writes it.
#[derive(Debug, Clone)]
pub struct Request {
    method: Method,
    pub(super) path: UrlPath,
    pub(super) query: Payload,
    styles: Styles,
    body: Option<Body>,
    headers: Headers,
}

#[derive(Debug, Clone)]
enum Body {
    Json(Payload),
    Form(Payload),
    Multipart(Multipart),
    Text(Template),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NoOtherKey {}

impl Request {
    /// The keys of a request. Read the rest of its table through [`Section::without`].
    pub const KEYS: [&str; 10] =
        ["get", "post", "put", "patch", "delete", "query", "json", "form", "body", "headers"];

    /// [`KEYS`](Self::KEYS), and those that came later. The array's length is part of the API.
    pub(crate) fn keys() -> impl Iterator<Item = &'static str> {
        Self::KEYS.into_iter().chain(["multipart", "styles"])
    }

    /// Reads a table's [`KEYS`](Self::KEYS), and leaves its other keys to the caller.
    ///
    /// # Errors
    /// Every bad value, unknown placeholder and literal secret.
    pub fn read(table: &Section, known: &Placeholders) -> Result<Self, Refusals> {
        table.read::<std::collections::BTreeMap<String, IgnoredAny>>()?;
        let mut refusals = Refusals::default();
        let target = refusals.keep(target(table, known));
        let query = refusals.keep(fields(&table.at("query"), known));
        let body = refusals.keep(Body::read(table, known));
        let headers = refusals.keep(Headers::read(&table.at("headers"), known));
        match (target, query, body, headers) {
            (Some((method, path)), Some(query), Some(body), Some(headers)) => {
                Self { method, path, query, styles: Styles::default(), body, headers }.styled(table)
            }
            _ => Err(refusals),
        }
    }

    fn styled(self, table: &Section) -> Result<Self, Refusals> {
        let at = table.at("styles");
        let styles: Styles = at.read()?;
        let in_form = |name| matches!(&self.body, Some(Body::Form(form) | Body::Multipart(Multipart { fields: form, .. })) if form.may_have(name));
        if let Some(name) = styles.names().find(|name| !self.query.may_have(name) && !in_form(name))
        {
            return Err(at.at(name).refuse("neither `query` nor `form` has such a field").into());
        }
        Ok(Self { styles, ..self })
    }

    /// Reads a table that is a request and nothing else.
    ///
    /// # Errors
    /// As [`read`](Self::read), and every other key.
    pub fn read_whole(table: &Section, known: &Placeholders) -> Result<Self, Refusals> {
        let mut refusals = Refusals::default();
        let request = refusals.keep(Self::read(table, known));
        table.without(Self::keys()).read_partial::<NoOtherKey>(&mut refusals);
        request.filter(|_| refusals.is_empty()).ok_or(refusals)
    }

    /// Its method.
    pub fn method(&self) -> &Method {
        &self.method
    }

    /// Its own headers.
    pub fn headers(&self) -> &Headers {
        &self.headers
    }

    /// The names of its placeholders.
    pub fn names(&self) -> Vec<&str> {
        let in_body = match &self.body {
            Some(Body::Json(payload) | Body::Form(payload)) => payload.names(),
            Some(Body::Multipart(multipart)) => multipart.names(),
            Some(Body::Text(text)) => text.names().collect(),
            None => Vec::new(),
        };
        self.names_outside_body().chain(in_body).collect()
    }

    pub(super) fn names_outside_body(&self) -> impl Iterator<Item = &str> {
        self.path.names().chain(self.query.names()).chain(self.headers.names())
    }

    /// The same request with no body.
    #[cfg(feature = "manifest")]
    pub(crate) fn without_body(&self) -> Self {
        Self { body: None, ..self.clone() }
    }

    /// Whether it has this placeholder anywhere.
    pub fn uses(&self, name: &str) -> bool {
        self.names().contains(&name)
    }

    /// Fills it in. Its own headers replace `shared` ones of the same name.
    ///
    /// # Errors
    /// If the path lacks a value, or is left with a segment that is empty, `.` or `..`.
    pub fn call(&self, client: &Client, shared: &Headers, values: &Values) -> Result<Call, Fault> {
        self.call_with(client, shared, values, Args::new())
    }

    /// As [`call`](Self::call), with fields that the request does not name. They join its body if
    /// that has fields, and otherwise its query. They never replace a field of its own.
    pub(crate) fn call_with(
        &self,
        client: &Client,
        shared: &Headers,
        values: &Values,
        mut extra: Args,
    ) -> Result<Call, Fault> {
        let mut filled = |payload: &Payload| {
            let mut fields = payload.fields(values);
            let extra = std::mem::take(&mut extra).into_iter();
            let is_new = |name: &str| !payload.is_table() || !payload.may_have(name);
            for (name, value) in extra.filter(|(name, _)| is_new(name)) {
                fields.entry(name).or_insert(value);
            }
            fields
        };
        let mut call = client.request(self.method.clone(), self.path.url(values)?);
        call = match &self.body {
            Some(Body::Json(json)) if json.is_table() => call.json(&filled(json)),
            Some(Body::Json(json)) => match json.fill(values) {
                Value::Null => call,
                Value::Object(_) => call.json(&filled(json)),
                json => call.json(&json),
            },
            Some(Body::Form(form)) => call.form(self.styles.pairs(&filled(form))),
            Some(Body::Multipart(body)) => {
                call.multipart(body.parts(self.styles.pairs(&filled(&body.fields)), values))
            }
            Some(Body::Text(text)) => {
                call.body("text/plain; charset=utf-8", text.text(values).unwrap_or_default())
            }
            None => call,
        };
        for (name, value) in self.styles.pairs(&filled(&self.query)) {
            call = call.query(&name, value);
        }
        call = match &values.visit {
            Some(visit) => call.visit(visit),
            None => call.scope(&values.scope),
        };
        Ok(call.headers(shared.fill(values)).headers(self.headers.fill(values)))
    }
}

impl Body {
    fn read(table: &Section, known: &Placeholders) -> Result<Option<Self>, Refusals> {
        let multipart = table.at("multipart");
        let [json, form, text] = ["json", "form", "body"].map(|key| table.at(key));
        Ok(Some(match [&json, &form, &text].map(Section::exists) {
            [false, false, false] if multipart.exists() => {
                Self::Multipart(Multipart::read(&multipart, known)?)
            }
            _ if multipart.exists() => {
                return Err(multipart.refuse("the request has another body").into());
            }
            [false, false, false] => return Ok(None),
            [true, false, false] => Self::Json(Payload::read(&json, known)?),
            [false, true, false] => Self::Form(form_fields(&form, known)?),
            [false, false, true] => Self::Text(Template::read(&text, known)?),
            _ => return Err(table.refuse("give only one of `json`, `form` and `body`").into()),
        }))
    }
}

fn target(table: &Section, known: &Placeholders) -> Result<(Method, UrlPath), Refusals> {
    let mut given = METHODS.into_iter().filter(|(key, _)| table.at(key).exists());
    match (given.next(), given.next()) {
        (Some((key, method)), None) => Ok((method, UrlPath::read(&table.at(key), known)?)),
        _ => Err(table
            .refuse("give exactly one of `get`, `post`, `put`, `patch` and `delete`, with a path")
            .into()),
    }
}

fn fields(table: &Section, known: &Placeholders) -> Result<Payload, Refusals> {
    table.read::<serde_json::Map<String, Value>>()?;
    Payload::read(table, known)
}

/// A form is a table, or one placeholder that stands for a table.
fn form_fields(at: &Section, known: &Placeholders) -> Result<Payload, Refusals> {
    match Template::read(at, known) {
        Ok(whole) if matches!(whole.parts(), [Part::Variable(_)]) => Payload::read(at, known),
        _ => fields(at, known),
    }
}
