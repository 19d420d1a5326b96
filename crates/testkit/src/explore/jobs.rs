//! What one run explores. `cargo xtask explore` widens a test's bounds through the environment.

use std::ops::RangeInclusive;
use std::str::FromStr;
use std::{env, fmt};

use super::cases::{self, Bounds, Case, Order};
use super::disturbance::Origin;
use super::random;

const HISTORIES_IN_A_TEST: u64 = 400;

pub enum Job {
    Search(Case, Bounds),
    Walk { origin: Origin, histories: u64, seed: u64 },
}

pub struct Settings {
    pub replay: Option<String>,
    wide: bool,
    /// Text that a job's name must have.
    only: Option<String>,
    /// They take the place of each case's own.
    bounds: Option<Bounds>,
    histories: u64,
    seed: u64,
}

fn variable<T: FromStr<Err: fmt::Debug>>(name: &str) -> Option<T> {
    Some(env::var(format!("RACKWRIGHT_EXPLORE_{name}")).ok()?.parse().expect(name))
}

impl Settings {
    pub fn from_env() -> Self {
        let order = if variable("ONE_ORDER") == Some(true) { Order::OperatorFirst } else { Order::Every };
        Self {
            replay: variable("REPLAY"),
            wide: variable("WIDE") == Some(true),
            only: variable("ONLY"),
            bounds: variable("FAULTS").map(|faults| Bounds { order, faults }),
            histories: variable("HISTORIES").unwrap_or(HISTORIES_IN_A_TEST),
            seed: variable("SEED").unwrap_or(0),
        }
    }

    pub fn is_whole(&self) -> bool {
        self.wide && self.only.is_none() && self.bounds.is_none()
    }

    pub fn jobs(&self, has_clients: bool, has_backups: bool, joins: bool) -> Vec<Job> {
        let mut searches: Vec<_> = match self.bounds {
            Some(bounds) => cases::all().into_iter().map(|case| (case, bounds)).collect(),
            None if self.wide => cases::wide(),
            None => cases::quick(),
        };
        searches.retain(|(case, _)| (has_clients || !case.needs_clients()) && (has_backups || !case.needs_backups()));
        searches.retain(|(case, _)| joins || !case.needs_outsiders());
        let jobs = searches.into_iter().map(|(case, bounds)| Job::Search(case, bounds)).chain(self.walks());
        jobs.filter(|job| self.only.as_ref().is_none_or(|text| job.to_string().contains(text))).collect()
    }

    /// Small clusters get a quarter as many histories besides, and so does the `Rack` strategy. The largest go first,
    /// so that no long job is left to the end.
    fn walks(&self) -> Vec<Job> {
        let share = |sizes: RangeInclusive<u32>, by_rack: bool, histories: u64| {
            let each = histories.div_ceil(Origin::all(sizes.clone(), by_rack).count() as u64);
            Origin::all(sizes, by_rack).map(move |origin| (origin, each))
        };
        let shares: Vec<_> = share(random::WITH_ROUNDS, true, self.histories / 4)
            .chain(share(random::SMALL, false, self.histories / 4))
            .chain(share(random::LARGE, false, self.histories))
            .collect();
        let seeds = self.seed * shares.len() as u64..;
        let seeded = shares.into_iter().rev().filter(|(_, histories)| *histories > 0).zip(seeds);
        seeded.map(|((origin, histories), seed)| Job::Walk { origin, histories, seed }).collect()
    }
}

impl fmt::Display for Job {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Search(case, bounds) => write!(formatter, "{case}; {bounds}"),
            Self::Walk { origin, .. } => {
                let size = if random::SMALL.contains(&origin.members) { "small" } else { "large" };
                write!(formatter, "{origin}; {size} random histories")
            }
        }
    }
}
