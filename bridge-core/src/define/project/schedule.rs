//! When a job on the roster is due.

use std::time::Duration;

use jiff::civil::{DateTime, Time, Weekday};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan as _};
use serde::Deserialize;

use crate::base::{excerpt, later};

/// When a job on the roster is due.
///
/// ```
/// use bridge_core::project::Schedule;
///
/// let mornings = Schedule::cron("0 9 * * MON-FRI")?.time_zone("Europe/Prague")?;
/// let next = mornings.next_after("2026-03-27T12:00:00Z".parse().unwrap());
/// assert_eq!(next.unwrap().to_string(), "2026-03-30T07:00:00Z");
/// # Ok::<(), String>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Schedule {
    rhythm: Rhythm,
    zone: TimeZone,
    hours: Option<Hours>,
}

#[derive(Debug, Clone)]
enum Rhythm {
    Every(Duration),
    Cron(Box<croner::Cron>),
}

impl Schedule {
    /// At once, and then at this interval.
    ///
    /// # Errors
    /// If the interval is zero.
    pub fn every(interval: Duration) -> Result<Self, String> {
        if interval < Duration::from_millis(1) {
            return Err("the interval must be at least 1 ms".to_owned());
        }
        Ok(Self { rhythm: Rhythm::Every(interval), zone: TimeZone::UTC, hours: None })
    }

    /// At the wall-clock times of a cron line: five fields, or six with seconds first. A time that
    /// daylight saving skips is due an hour later, and one that it repeats is due once.
    ///
    /// # Errors
    /// If the line cannot be read, or is never due.
    pub fn cron(line: &str) -> Result<Self, String> {
        let refuse = |why: &str| {
            format!("`{}` is not a cron line such as \"0 9 * * MON-FRI\": {why}", excerpt(line))
        };
        let crontab = Box::new(line.parse().map_err(|error| refuse(&format!("{error}")))?);
        let schedule = Self { rhythm: Rhythm::Cron(crontab), zone: TimeZone::UTC, hours: None };
        let due = schedule.next_after(Timestamp::UNIX_EPOCH);
        due.map(|_| schedule).ok_or_else(|| refuse("that day never comes"))
    }

    /// Reads wall-clock times in this IANA time zone. The default is UTC.
    ///
    /// # Errors
    /// If the system does not know the zone.
    pub fn time_zone(self, name: &str) -> Result<Self, String> {
        let unknown = |_| format!("`{}` is not a time zone such as Europe/Prague", excerpt(name));
        Ok(Self { zone: TimeZone::get(name.trim()).map_err(unknown)?, ..self })
    }

    /// Starts runs within these hours only.
    pub fn within(self, hours: Hours) -> Self {
        Self { hours: Some(hours), ..self }
    }

    /// When it is next due, given when it last was.
    pub fn next_after(&self, last: Timestamp) -> Option<Timestamp> {
        let crontab = match &self.rhythm {
            Rhythm::Every(interval) => return self.opening(later(last, *interval)),
            Rhythm::Cron(crontab) => crontab,
        };
        let mut wall = self.zone.to_datetime(last).with().subsec_nanosecond(0).build().ok()?;
        // A line and hours that have not met in so many tries never will.
        for _ in 0..5000 {
            wall = crontab.find_next_occurrence(&wall, false).ok()?;
            let due = self.zone.to_timestamp(wall).ok()?;
            match self.opening(due)? {
                _ if due <= last => {}
                opening if opening == due => return Some(due),
                opening => wall = wall.max(self.zone.to_datetime(opening) - 1.second()),
            }
        }
        None
    }

    /// Its interval, unless it has a cron line.
    pub fn interval(&self) -> Option<Duration> {
        if let Rhythm::Every(interval) = self.rhythm { Some(interval) } else { None }
    }

    /// Its cron line, unless it has an interval.
    pub fn cron_line(&self) -> Option<&str> {
        if let Rhythm::Cron(crontab) = &self.rhythm { Some(crontab.as_str()) } else { None }
    }

    pub(super) fn crontab(&self) -> Option<(&croner::Cron, &TimeZone)> {
        if let Rhythm::Cron(crontab) = &self.rhythm { Some((crontab, &self.zone)) } else { None }
    }

    /// The name of its time zone.
    pub fn zone(&self) -> &str {
        self.zone.iana_name().unwrap_or("UTC")
    }

    /// Whether a run may start then.
    pub fn is_open_at(&self, time: Timestamp) -> bool {
        self.opening(time) == Some(time)
    }

    /// When it is next due, as seen at `now`. Times that were missed are not made up for.
    pub(crate) fn due(&self, last: Option<Timestamp>, now: Timestamp) -> Option<Timestamp> {
        match (&self.rhythm, last) {
            (Rhythm::Every(_), None) => self.opening(now),
            (Rhythm::Every(_), Some(last)) => {
                self.opening(self.next_after(last.min(now))?.max(now))
            }
            (Rhythm::Cron(_), last) => self.next_after(last.map_or(now, |last| last.max(now))),
        }
    }

    /// The first moment from `time` on that lies within the hours.
    pub(crate) fn opening(&self, time: Timestamp) -> Option<Timestamp> {
        let wall = self.zone.to_datetime(time);
        let Some(hours) = self.hours.as_ref().filter(|hours| !hours.contain(wall)) else {
            return Some(time);
        };
        let days = wall.date().series(1.day()).take(8).filter(|day| hours.start_on(day.weekday()));
        let starts =
            days.filter_map(|day| self.zone.to_timestamp(day.to_datetime(hours.from)).ok());
        starts.into_iter().find(|start| *start > time)
    }
}

/// Working hours, such as `Mon-Fri 09:00-17:00`, `Sat,Sun 10:00-14:00` or `22:00-06:00`.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Hours {
    days: Vec<Weekday>,
    from: Time,
    to: Time,
}

impl Hours {
    fn start_on(&self, day: Weekday) -> bool {
        self.days.is_empty() || self.days.contains(&day)
    }

    fn contain(&self, wall: DateTime) -> bool {
        let (day, time) = (wall.weekday(), wall.time());
        let started_today = self.start_on(day) && time >= self.from;
        if self.from < self.to {
            started_today && time < self.to
        } else {
            started_today || (self.start_on(day.previous()) && time < self.to)
        }
    }

    fn read(text: &str) -> Option<Self> {
        let text = text.to_lowercase().replace('–', "-").replace(' ', "");
        let (days, times) = text.split_at(text.find(|c: char| c.is_ascii_digit())?);
        let (from, to) = times.split_once('-')?;
        let mut hours = Self { days: Vec::new(), from: time(from)?, to: time(to)? };
        for span in days.split(',').filter(|span| !span.is_empty()) {
            let (first, last) = span.split_once('-').unwrap_or((span, span));
            let (first, last) = (weekday(first)?, weekday(last)?);
            hours.days.extend(first.cycle_forward().take(first.until(last) as usize + 1));
        }
        Some(hours)
    }
}

fn time(text: &str) -> Option<Time> {
    let (hour, minute) = text.split_once(':').unwrap_or((text, "0"));
    match (hour.parse().ok()?, minute.parse().ok()?) {
        (24, 0) => Some(Time::MIN),
        (hour, minute) => Time::new(hour, minute, 0, 0).ok(),
    }
}

fn weekday(text: &str) -> Option<Weekday> {
    let named =
        |day: &Weekday| text.len() >= 3 && format!("{day:?}").to_lowercase().starts_with(text);
    Weekday::Monday.cycle_forward().take(7).find(named)
}

impl std::str::FromStr for Hours {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::read(text)
            .ok_or_else(|| format!("`{}` is not like \"Mon-Fri 09:00-17:00\"", excerpt(text)))
    }
}

impl TryFrom<String> for Hours {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
