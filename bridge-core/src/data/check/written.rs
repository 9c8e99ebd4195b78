//! A check as a file writes it.

use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::{Check, Matcher, Operand, Question, Subject, Timing, Which};
use crate::data::{Args, ScreenPart};

/// What is said of a check with two subjects, or with none outside a script's step.
pub(crate) const ONE_SUBJECT: &str = "a check has exactly one subject: `reply`, `result`, `called`, `screen`, `shown`, \
     `timing` or `oracle`";

macro_rules! keys {
    ($($(#[$serde:meta])* $key:ident: $type:ty,)*) => {
        #[derive(Default, Serialize, Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a check such as { reply = \"any\", contains = \"hi\" }")]
        pub(super) struct Keys {
            $($(#[$serde])* #[serde(default, skip_serializing_if = "Option::is_none")] $key: Option<$type>,)*
        }
    };
}

keys! {
    name: String,
    reply: Which,
    result: String,
    called: String,
    oracle: String,
    args: Args,
    shown: Everything,
    screen: OfScreen,
    timing: Timing,
    path: String,
    #[serde(deserialize_with = "given")] contains: Operand,
    #[serde(deserialize_with = "given")] contains_any: Operand,
    #[serde(deserialize_with = "given")] lacks: Operand,
    #[serde(deserialize_with = "given")] matches: Operand,
    #[serde(deserialize_with = "given")] equals: Operand,
    #[serde(deserialize_with = "given")] same_items: Operand,
    #[serde(deserialize_with = "given")] count: Operand,
    #[serde(deserialize_with = "given")] at_least: Operand,
    #[serde(deserialize_with = "given")] at_most: Operand,
    #[serde(deserialize_with = "given")] status: Operand,
    #[serde(deserialize_with = "given")] satisfies: Operand,
    #[serde(with = "crate::base::duration::optional")] within: Duration,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Everything {
    All,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum OfScreen {
    Text,
    Address,
    Status,
    Fields,
    Elements,
    Errors,
}

impl From<OfScreen> for Subject {
    fn from(written: OfScreen) -> Self {
        Self::ScreenPart(match written {
            OfScreen::Text => return Self::Screen,
            OfScreen::Address => ScreenPart::Address,
            OfScreen::Status => ScreenPart::Status,
            OfScreen::Fields => ScreenPart::Fields,
            OfScreen::Elements => ScreenPart::Elements,
            OfScreen::Errors => ScreenPart::Errors,
        })
    }
}

impl From<ScreenPart> for OfScreen {
    fn from(part: ScreenPart) -> Self {
        match part {
            ScreenPart::Address => Self::Address,
            ScreenPart::Status => Self::Status,
            ScreenPart::Fields => Self::Fields,
            ScreenPart::Elements => Self::Elements,
            ScreenPart::Errors => Self::Errors,
        }
    }
}

/// A key that is there has a value, even if that is null.
fn given<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Operand>, D::Error> {
    Operand::deserialize(deserializer).map(Some)
}

impl Keys {
    fn matchers(&mut self) -> [(Matcher, &mut Option<Operand>); 11] {
        [
            (Matcher::Contains, &mut self.contains),
            (Matcher::ContainsAny, &mut self.contains_any),
            (Matcher::Lacks, &mut self.lacks),
            (Matcher::Matches, &mut self.matches),
            (Matcher::Equals, &mut self.equals),
            (Matcher::SameItems, &mut self.same_items),
            (Matcher::Count, &mut self.count),
            (Matcher::AtLeast, &mut self.at_least),
            (Matcher::AtMost, &mut self.at_most),
            (Matcher::Satisfies, &mut self.satisfies),
            (Matcher::Status, &mut self.status),
        ]
    }
}

fn only<T>(choices: impl IntoIterator<Item = Option<T>>) -> Option<T> {
    let mut given = choices.into_iter().flatten();
    given.next().filter(|_| given.next().is_none())
}

impl TryFrom<Keys> for Check {
    type Error = &'static str;

    fn try_from(mut keys: Keys) -> Result<Self, Self::Error> {
        let matchers = keys.matchers().map(|(matcher, key)| Some((matcher, key.take()?)));
        let (matcher, operand) = only(matchers).ok_or(
            "a check has exactly one matcher: `contains`, `contains_any`, `lacks`, `matches`, \
             `equals`, `same_items`, `count`, `at_least`, `at_most` or `status`",
        )?;
        let ask =
            |oracle| Question { oracle, args: keys.args.take().unwrap_or_default(), path: None };
        let subjects = [
            keys.reply.map(Subject::Reply),
            keys.result.map(Subject::Result),
            keys.called.map(Subject::Called),
            keys.oracle.map(ask).map(Subject::Oracle),
            keys.shown.map(|Everything::All| Subject::Shown),
            keys.screen.map(Subject::from),
            keys.timing.map(Subject::Timing),
        ];
        let mut subjects = subjects.into_iter().flatten();
        let subject = subjects.next().unwrap_or(Subject::Step);
        if subjects.next().is_some() {
            return Err(ONE_SUBJECT);
        }
        if keys.args.is_some() {
            return Err("`args` goes with `oracle`");
        }
        Ok(Self {
            name: keys.name,
            subject,
            path: keys.path,
            matcher,
            operand,
            within: keys.within,
            pattern: Default::default(),
            predicate: Default::default(),
        })
    }
}

impl From<Check> for Keys {
    fn from(check: Check) -> Self {
        let mut keys =
            Self { name: check.name, path: check.path, within: check.within, ..Self::default() };
        match check.subject {
            Subject::Called(tool) => keys.called = Some(tool),
            Subject::Step => {}
            Subject::Reply(which) => keys.reply = Some(which),
            Subject::Result(tool) => keys.result = Some(tool),
            Subject::Shown => keys.shown = Some(Everything::All),
            Subject::Screen => keys.screen = Some(OfScreen::Text),
            Subject::ScreenPart(part) => keys.screen = Some(part.into()),
            Subject::Timing(of) => keys.timing = Some(of),
            Subject::Oracle(Question { oracle, args, .. }) => {
                (keys.oracle, keys.args) =
                    (Some(oracle), Some(args).filter(|args| !args.is_empty()));
            }
        }
        if let Some((_, key)) = keys.matchers().into_iter().find(|(one, _)| *one == check.matcher) {
            *key = Some(check.operand);
        }
        keys
    }
}

impl Serialize for Operand {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Value(value) => value.serialize(serializer),
            Self::Oracle(question) => question.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Operand {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        if !value["oracle"].is_string() {
            return Ok(Self::Value(value));
        }
        Question::deserialize(value).map(Self::Oracle).map_err(serde::de::Error::custom)
    }
}
