//! `spec.maintenanceWindows`. The doc comments are what `kubectl explain` prints.

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Deserialize;

use super::refusal::Refusal;
use super::schedule::{self, Schedule};

/// In a large fleet, a cluster that waits is looked at only every few minutes.
const SHORTEST: SignedDuration = SignedDuration::from_mins(5);
const LONGEST: SignedDuration = SignedDuration::from_hours(366 * 24);

/// A time in which restarts may begin.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MaintenanceWindow {
    /// When it opens: a cron line of five fields, as in a CronJob.
    #[schemars(length(max = 256))]
    pub schedule: String,
    /// Such as Europe/Berlin. Default: UTC.
    #[schemars(length(max = 64))]
    pub time_zone: Option<String>,
    /// How long it stays open, such as `4h` or `90m`.
    #[schemars(length(max = 64))]
    pub duration: String,
}

impl MaintenanceWindow {
    /// When it opened if it is open, and else when it opens next.
    fn opening(&self, at: usize, now: Timestamp) -> Result<Timestamp, Refusal> {
        let (field, Self { schedule, time_zone, duration }) = (format!("spec.maintenanceWindows[{at}]"), self);
        let length = schedule::duration(duration).filter(|length| (SHORTEST..=LONGEST).contains(length));
        let message = || format!("{duration:?} is no duration from 5m to 366d, such as 4h or 90m");
        let length = length.ok_or_else(|| Refusal::new(format!("{field}.duration"), message()))?;
        let opening = Schedule::parse(&field, schedule, time_zone.as_deref())?.next_after(now - length);
        opening.ok_or_else(|| Refusal::new(format!("{field}.schedule"), format!("{schedule:?} never comes")))
    }
}

pub(crate) fn check(windows: &[MaintenanceWindow]) -> impl Iterator<Item = Refusal> {
    windows.iter().enumerate().filter_map(|(at, window)| window.opening(at, Timestamp::UNIX_EPOCH).err())
}

/// `None` while one is open, and when there are none.
pub(crate) fn closed_until(windows: &[MaintenanceWindow], now: Timestamp) -> Option<Timestamp> {
    let openings = windows.iter().enumerate().filter_map(|(at, window)| window.opening(at, now).ok());
    openings.min().filter(|first| *first > now)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn window(schedule: &str, zone: &str, duration: &str) -> MaintenanceWindow {
        MaintenanceWindow { schedule: schedule.into(), time_zone: Some(zone.into()), duration: duration.into() }
    }

    #[test]
    fn a_window_is_open_from_its_start_up_to_its_end_by_the_local_clock() {
        // Berlin's clocks go forward on Sunday, 28 March 2027.
        let windows = [window("0 22 * * sat", "europe/berlin", "4h"), window(" 0 12 1 * * ", "UTC", "1h30m")];
        for (now, until) in [
            ("2027-03-27T20:59:59.5Z", Some("2027-03-27T21:00:00Z")),
            ("2027-03-27T21:00:00Z", None),
            ("2027-03-28T00:59:59Z", None),
            ("2027-03-28T01:00:00Z", Some("2027-04-01T12:00:00Z")),
            ("2027-04-01T13:30:00.25Z", Some("2027-04-03T20:00:00Z")),
        ] {
            assert_eq!(closed_until(&windows, now.parse().unwrap()), until.map(|it| it.parse().unwrap()), "{now}");
        }
        assert_eq!(closed_until(&[], Timestamp::UNIX_EPOCH), None);
    }

    #[test]
    fn what_a_cron_job_takes_is_taken_and_the_rest_is_refused_by_field() {
        let refused = |it: MaintenanceWindow| check(&[it]).next().map(|refusal| refusal.field);
        for line in ["@weekly", "*/15 1-3 ? * MON-FRI", "5/20 0 29 2 *", "0\t2  * * 0"] {
            assert_eq!(refused(window(line, "UTC", "5m")), None, "{line}");
        }
        for (it, field) in [
            (window("0 0 2 * * *", "UTC", "1h"), "schedule"),
            (window("0 2 * *", "UTC", "1h"), "schedule"),
            (window("0 2 30 2 *", "UTC", "1h"), "schedule"),
            (window("TZ=UTC 0 2 * * *", "UTC", "1h"), "schedule"),
            (window("0 2 * * *", "Berlin", "1h"), "timeZone"),
            (window("0 2 * * *", "UTC", "4"), "duration"),
            (window("0 2 * * *", "UTC", "-4h"), "duration"),
            (window("0 2 * * *", "UTC", "7000000d"), "duration"),
        ] {
            assert_eq!(refused(it.clone()), Some(format!("spec.maintenanceWindows[0].{field}")), "{it:?}");
        }
    }
}
