//! A request's `multipart`: fields of text, and files.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use bridge_core::capability::Args;
use bridge_core::file::Section;
use bridge_core::{Refusals, Value};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::template::plain;
use super::{Payload, Placeholders, Template, Values};
use crate::client::Part;

#[derive(Debug, Clone)]
pub(super) struct Multipart {
    pub(super) fields: Payload,
    files: Vec<File>,
}

#[derive(Debug, Clone)]
struct File {
    field: String,
    content: Template,
    name: Option<Template>,
    media_type: Option<Template>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FileKeys {
    #[serde(rename = "content")]
    _content: IgnoredAny,
    name: Option<IgnoredAny>,
    r#type: Option<IgnoredAny>,
}

impl Multipart {
    /// A field that is a table with `content` is a file.
    pub(super) fn read(table: &Section, known: &Placeholders) -> Result<Self, Refusals> {
        table.read::<Args>()?;
        let mut refusals = Refusals::default();
        let mut names = table.keys();
        names.retain(|name| table.at(name).at("content").exists());
        let files = names.iter().filter_map(|name| refusals.keep(File::read(table, name, known)));
        let files = files.collect();
        let fields = refusals.keep(Payload::read(&table.without(names), known));
        fields.filter(|_| refusals.is_empty()).map(|fields| Self { fields, files }).ok_or(refusals)
    }

    pub(super) fn names(&self) -> Vec<&str> {
        let templates = self
            .files
            .iter()
            .flat_map(|file| [Some(&file.content), file.name.as_ref(), file.media_type.as_ref()]);
        templates.flatten().flat_map(Template::names).chain(self.fields.names()).collect()
    }

    /// The files come last, since some servers read the fields before them only.
    pub(super) fn parts(&self, fields: Vec<(String, String)>, values: &Values) -> Vec<Part> {
        let fields = fields.into_iter().map(|(name, text)| Part::new(name, text));
        fields.chain(self.files.iter().flat_map(|file| file.parts(values))).collect()
    }
}

impl File {
    fn read(table: &Section, field: &str, known: &Placeholders) -> Result<Self, Refusals> {
        let at = table.at(field);
        let keys: FileKeys = at.read()?;
        let template = |key| Template::read(&at.at(key), known);
        Ok(Self {
            field: field.to_owned(),
            content: template("content")?,
            name: keys.name.map(|_| template("name")).transpose()?,
            media_type: keys.r#type.map(|_| template("type")).transpose()?,
        })
    }

    /// One part, or one for each item of a list.
    fn parts(&self, values: &Values) -> Vec<Part> {
        let contents = match self.content.value(values).unwrap_or_default() {
            Value::Array(items) => items,
            one => vec![one],
        };
        contents.iter().filter_map(plain).map(|text| self.part(&text, values)).collect()
    }

    fn part(&self, text: &str, values: &Values) -> Part {
        let (own_type, bytes) = data_url(text).unwrap_or_else(|| ("text/plain", text.into()));
        let extension = match own_type.rsplit('/').next() {
            Some("plain") => "txt",
            Some(subtype) if subtype.chars().all(char::is_alphanumeric) => subtype,
            _ => "bin",
        };
        let given = |template: &Option<Template>| template.as_ref()?.text(values);
        Part::new(&self.field, bytes)
            .with_file_name(given(&self.name).unwrap_or_else(|| format!("file.{extension}")))
            .with_content_type(given(&self.media_type).unwrap_or_else(|| own_type.to_owned()))
    }
}

/// The type and the bytes of `data:TYPE;base64,…`.
fn data_url(text: &str) -> Option<(&str, Vec<u8>)> {
    let (media_type, encoded) = text.strip_prefix("data:")?.split_once(";base64,")?;
    Some((media_type, STANDARD.decode(encoded).ok()?))
}
