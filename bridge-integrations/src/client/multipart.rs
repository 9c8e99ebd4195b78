//! `multipart/form-data` bodies.

use bytes::Bytes;
use futures::{FutureExt as _, TryStreamExt as _};
use reqwest::multipart::{self, Form};

use super::Call;

/// One field of a [multipart body](Call::multipart).
#[derive(Clone)]
#[must_use]
pub struct Part {
    name: String,
    content: Bytes,
    file_name: Option<String>,
    content_type: Option<String>,
}

impl Part {
    /// A field with this content.
    pub fn new(name: impl Into<String>, content: impl Into<Bytes>) -> Self {
        Self { name: name.into(), content: content.into(), file_name: None, content_type: None }
    }

    /// Makes it a file.
    pub fn with_file_name(self, file_name: impl Into<String>) -> Self {
        Self { file_name: Some(file_name.into()), ..self }
    }

    /// Declares its type.
    pub fn with_content_type(self, content_type: impl Into<String>) -> Self {
        Self { content_type: Some(content_type.into()), ..self }
    }

    fn add_to(self, form: Form) -> reqwest::Result<Form> {
        // As a browser writes them. reqwest's own `name*=` is one that few servers read.
        let escape =
            |name: &str| name.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
        let mut part = multipart::Part::stream(self.content);
        if let Some(file_name) = &self.file_name {
            part = part.file_name(escape(file_name));
        }
        if let Some(content_type) = &self.content_type {
            part = part.mime_str(content_type)?;
        }
        Ok(form.part(escape(&self.name), part))
    }
}

impl Call {
    /// Sets a `multipart/form-data` body.
    pub fn multipart(self, parts: impl IntoIterator<Item = Part>) -> Self {
        let form = Form::new().percent_encode_noop();
        let Ok(form) = parts.into_iter().try_fold(form, |form, part| part.add_to(form)) else {
            return self.fail("a part's content type is not a media type".to_owned());
        };
        let content_type = format!("multipart/form-data; boundary={}", form.boundary());
        // The parts are in memory, so the stream never waits.
        match form.into_stream().try_collect::<Vec<_>>().now_or_never() {
            Some(Ok(chunks)) => self.body(&content_type, chunks.concat()),
            _ => self.fail("the multipart body cannot be written".to_owned()),
        }
    }
}

impl std::fmt::Debug for Part {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Part").field("name", &self.name).finish_non_exhaustive()
    }
}
