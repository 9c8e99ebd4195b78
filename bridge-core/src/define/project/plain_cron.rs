//! A cron line for another scheduler, such as Temporal's, that reads less into one.

use std::collections::BTreeMap;

use croner::{Cron, Weekday};
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::Schedule;

const LEAP_YEAR: i16 = 2028;
/// Ten years of daylight saving.
const TRANSITIONS: usize = 20;

impl Schedule {
    /// Its cron line as lines of seven fields, from seconds to years, that hold only numbers and `*`.
    /// It is due when every field of any one line matches the clock. An interval has no lines.
    ///
    /// ```
    /// use bridge_core::{Timestamp, project::Schedule};
    ///
    /// let second_monday = Schedule::cron("0 9 * * MON#2")?;
    /// assert_eq!(second_monday.plain_cron(Timestamp::now())?, ["0 0 9 8,9,10,11,12,13,14 * 1 *"]);
    /// # Ok::<(), String>(())
    /// ```
    ///
    /// # Errors
    /// If no such lines say the same: it depends on the length of February, or is due at a time after
    /// `now` that daylight saving skips or repeats. A line for every hour is let through.
    pub fn plain_cron(&self, now: Timestamp) -> Result<Vec<String>, String> {
        let Some((cron, zone)) = self.crontab() else { return Ok(Vec::new()) };
        let times = &cron.pattern;
        let seconds = field(0..=59, |second| times.second_match(second).unwrap_or(false));
        let minutes = field(0..=59, |minute| times.minute_match(minute).unwrap_or(false));
        let hours = field(0..=23, |hour| times.hour_match(hour).unwrap_or(false));
        let years =
            field(2000..=2100, |year| times.year_match(year.cast_signed()).unwrap_or(false));
        if hours != "*" {
            check_daylight_saving(cron, zone, now)?;
        }
        if times.month_match(2).unwrap_or(false)
            && (1..=28).any(|day| {
                weekdays(cron, LEAP_YEAR, 2, day) != weekdays(cron, LEAP_YEAR - 1, 2, day)
            })
        {
            return Err(
                "it counts from the end of February, which moves; name days by number".to_owned()
            );
        }
        let line = |((days, weekdays), months): ((String, String), Vec<u32>)| {
            let months = field(1..=12, |month| months.contains(&month));
            format!("{seconds} {minutes} {hours} {days} {months} {weekdays} {years}")
        };
        Ok(months_by_days(cron).into_iter().map(line).collect())
    }
}

/// For each field of days and of weekdays that go together, the months in which they do.
fn months_by_days(cron: &Cron) -> BTreeMap<(String, String), Vec<u32>> {
    let mut months = BTreeMap::<_, Vec<_>>::new();
    for month in (1..=12).filter(|month| cron.pattern.month_match(*month).unwrap_or(false)) {
        let length =
            Date::constant(LEAP_YEAR, month as i8, 1).days_in_month().unsigned_abs().into();
        let mut days = BTreeMap::<_, Vec<_>>::new();
        for day in 1..=length {
            days.entry(weekdays(cron, LEAP_YEAR, month, day)).or_default().push(day);
        }
        for (weekdays, days) in days.into_iter().filter(|(weekdays, _)| !weekdays.is_empty()) {
            let days = field(1..=length, |day| days.contains(&day));
            months.entry((days, weekdays)).or_default().push(month);
        }
    }
    months
}

/// The weekdays on which a date must fall to be due.
fn weekdays(cron: &Cron, year: i16, month: u32, day: u32) -> String {
    field(0..=6, |weekday| {
        let weekday = Weekday::from_days_from_sunday(weekday);
        cron.pattern.day_match(year.into(), month, day, weekday).unwrap_or(false)
    })
}

fn field(range: std::ops::RangeInclusive<u32>, matches: impl Fn(u32) -> bool) -> String {
    if range.clone().all(&matches) {
        return "*".to_owned();
    }
    Vec::from_iter(range.filter(|value| matches(*value)).map(|value| value.to_string())).join(",")
}

fn check_daylight_saving(cron: &Cron, zone: &TimeZone, now: Timestamp) -> Result<(), String> {
    let mut offset = zone.to_offset(now);
    for transition in zone.following(now).take(TRANSITIONS) {
        let [before, after] =
            [offset, transition.offset()].map(|offset| offset.to_datetime(transition.timestamp()));
        let due = cron.find_next_occurrence(&before.min(after), true).ok();
        if let Some(due) = due.filter(|due| *due < before.max(after)) {
            return Err(format!(
                "daylight saving skips or repeats {due}; choose another hour, or the zone UTC"
            ));
        }
        offset = transition.offset();
    }
    Ok(())
}
