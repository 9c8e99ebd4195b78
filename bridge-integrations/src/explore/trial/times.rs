//! Dates and times that make sense together.

use super::values::Filler;
use crate::explore::api::{Field, Place};
use crate::explore::words::Vocabulary;

const TIME: Vocabulary = Vocabulary(
    "at on date day time datetime deadline due since until before after start end begin checkin \
     checkout expire expiry",
);
const ENDING: Vocabulary =
    Vocabulary("end until to out checkout finish stop due deadline expire expiry before max");

/// Whether a field takes a date or a time.
pub(crate) fn takes_time(field: &Field) -> bool {
    let format = field.element()["format"].as_str();
    matches!(format, Some("date" | "date-time"))
        || (format.is_none() && field.kind() == "string" && TIME.has_last(&field.words))
}

impl Filler<'_, '_> {
    /// The forms that the field might take. An end comes after its start, and each step has a day of
    /// its own, so that two bookings do not clash. A filter spans all days.
    pub(super) fn times(&self, field: &Field) -> Vec<String> {
        let is_end = ENDING.has_any(&field.words);
        let (year, month, day) = match (field.place, is_end) {
            (Place::Query, false) => (2001, 1, 1),
            (Place::Query, true) => (2037, 12, 1),
            _ => (2031 + self.day / 312, 1 + self.day / 26 % 12, 1 + self.day % 26),
        };
        let date = |later: u32| format!("{year}-{month:02}-{:02}", day + later);
        let clock = format!("{}:00:00", 10 + u32::from(is_end));
        let (date, time) = (date(is_end.into()), format!("{}T{clock}", date(0)));
        let is_date = Vocabulary("on date day").has_last(&field.words);
        match field.element()["format"].as_str() {
            Some("date") => vec![date],
            Some("date-time") => vec![format!("{time}Z"), time, date],
            _ if is_date => vec![date, format!("{time}Z")],
            _ => vec![format!("{time}Z"), date, time, clock[..5].to_owned()],
        }
    }
}
