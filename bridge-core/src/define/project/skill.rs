//! Know-how for an actor, kept as a Markdown file.

use std::path::Path;

use yaml_rust2::{Yaml, YamlLoader};

use crate::base::{digest, read_text};
use crate::data::SkillStamp;

/// A versioned piece of Markdown that goes into a briefing.
///
/// YAML front matter may give its `name`, its `version` and the `allowed-tools` it asks for. Those
/// must be within the actor's permit, and never widen a grant.
///
/// ```
/// let skill = bridge_core::Skill::parse("triage", "---\nversion: 1.10\n---\nSearch first.")?;
/// assert_eq!(skill.stamp().version.as_deref(), Some("1.10"));
/// # Ok::<(), String>(())
/// ```
#[derive(Debug, Clone)]
pub struct Skill {
    stamp: SkillStamp,
    pub(crate) tools: Vec<String>,
    pub(crate) body: String,
}

impl Skill {
    /// Reads a Markdown file, or the `SKILL.md` of a folder.
    ///
    /// # Errors
    /// If it cannot be read, or as [`parse`](Self::parse).
    pub fn load(path: impl AsRef<Path>) -> Result<Self, String> {
        let path = path.as_ref();
        let file = if path.is_dir() { path.join("SKILL.md") } else { path.to_owned() };
        let folder = file.parent().filter(|_| file.ends_with("SKILL.md"));
        let name = folder.and_then(Path::file_name).or(file.file_stem()).unwrap_or_default();
        let text = read_text(&file).map_err(|error| format!("it cannot be read: {error}"));
        text.and_then(|text| Self::parse(&name.to_string_lossy(), &text))
            .map_err(|problem| format!("the skill {}: {problem}", file.display()))
    }

    /// Reads Markdown. `name` is used unless the front matter has one.
    ///
    /// # Errors
    /// If the front matter is not YAML, or there is no text.
    pub fn parse(name: &str, text: &str) -> Result<Self, String> {
        let lines: Vec<&str> = text.trim().lines().map(str::trim_end).collect();
        let (head, body) = match lines.as_slice() {
            ["---", rest @ ..] => {
                let end = rest.iter().position(|line| *line == "---");
                let end = end.ok_or("its front matter has no closing `---`")?;
                (rest[..end].join("\n"), &rest[end + 1..])
            }
            all => (String::new(), all),
        };
        let head = YamlLoader::load_from_str(&head)
            .map_err(|error| format!("its front matter is not YAML: {error}"))?;
        let head = head.first().unwrap_or(&Yaml::Null);
        let body = body.join("\n").trim().to_owned();
        if body.is_empty() {
            return Err("it has no text".to_owned());
        }
        let stamp = SkillStamp {
            name: scalar(&head["name"]).unwrap_or_else(|| name.to_owned()),
            version: scalar(&head["version"]).or_else(|| scalar(&head["metadata"]["version"])),
            sha256: digest(&[text]),
        };
        let tools = ["allowed-tools", "tools"].iter().flat_map(|key| names(&head[*key])).collect();
        Ok(Self { stamp, tools, body })
    }

    /// Its name, version and hash, as a record keeps them.
    pub fn stamp(&self) -> &SkillStamp {
        &self.stamp
    }
}

fn scalar(yaml: &Yaml) -> Option<String> {
    match yaml {
        Yaml::String(text) | Yaml::Real(text) => Some(text.clone()),
        Yaml::Integer(number) => Some(number.to_string()),
        _ => None,
    }
}

fn names(yaml: &Yaml) -> Vec<String> {
    match yaml {
        Yaml::Array(items) => items.iter().filter_map(scalar).collect(),
        other => {
            let text = scalar(other).unwrap_or_default();
            text.split([',', ' ']).filter(|name| !name.is_empty()).map(str::to_owned).collect()
        }
    }
}
