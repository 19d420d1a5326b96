//! One job's share of a keyspace. It is a share of the tokens, whoever owns them, so no change of the ring outdates it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Bound::Excluded;

use jiff::SignedDuration;
use rackwright_core::view::Cluster;
use serde::{Deserialize, Serialize};

use super::settings::ALL_TABLES;
use crate::Cassandra;

/// The length of a lane, in the unit of a [`Span`].
pub const WHOLE: u32 = 1 << 24;
/// A large ring is cut into lanes that are repaired side by side, or a cycle would take longer with each member.
const MEMBERS_PER_LANE: usize = 12;
const FIRST_SEGMENT_BYTES: u128 = 1 << 30;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Segment {
    pub keyspace: String,
    pub goal: Goal,
    /// The [ledger](super::ledger::Ledger) counts it only while it is still at this turn.
    pub turn: i64,
    pub begins_sweep: bool,
    pub lanes: u32,
    /// The same in each lane.
    pub span: Span,
    pub coordinators: Coordinators,
    /// One replica of each datacenter validates at a time, so that the others make a quorum at full speed.
    pub in_turns: bool,
}

/// Who repairs its ranges.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Coordinators {
    /// The member that is asked.
    Asked,
    /// For each range, one of its replicas in these groups.
    Replicas(BTreeSet<String>),
}

/// Why a keyspace is repaired. A number is a member's id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Goal {
    /// It has been given more copies.
    Fill,
    /// The member has streamed each of its ranges from one replica.
    Refill(u32),
    /// So have those that took over from this dead one.
    Removal(u32),
    /// The member's volume is to go.
    Handover(u32),
    /// Its time has come, for the tables with a `gc_grace_seconds` below this.
    Cycle(u32),
    /// With no tables, it is for all.
    Operation { name: String, tables: Vec<String> },
    /// The roles have one more copy.
    Roles,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span(pub u32, pub u32);

impl Goal {
    /// Whether it is only about the ranges that one member replicates.
    pub fn is_of_member(&self) -> bool {
        !matches!(self, Self::Fill | Self::Removal(_) | Self::Cycle(_))
    }

    pub fn lanes(&self, cluster: &Cluster<Cassandra>) -> u32 {
        if self.is_of_member() { 1 } else { (cluster.members.len() / MEMBERS_PER_LANE).max(1) as u32 }
    }

    /// Before anything is known of the data, the volumes are taken to be full.
    pub fn first_width(&self, cluster: &Cluster<Cassandra>) -> u32 {
        let volume = cluster.topology.racks.iter().map(|rack| rack.size.units()).max().unwrap_or(0);
        let sharers = if self.is_of_member() { 1 } else { cluster.members.len().min(MEMBERS_PER_LANE).div_ceil(3) };
        let segments = (volume.saturating_mul(sharers as u128) / FIRST_SEGMENT_BYTES).clamp(1, WHOLE.into());
        WHOLE.div_ceil(segments as u32)
    }
}

/// A segment should take a minute or two: long beside the work of starting it, and short enough to repeat or give up.
pub fn next_width(width: u32, took: SignedDuration) -> u32 {
    match took.as_secs() {
        ..20 => width.saturating_mul(4).min(WHOLE),
        20..60 => width.saturating_mul(2).min(WHOLE),
        60..240 => width,
        _ => width.div_ceil(2),
    }
}

impl Span {
    pub const ALL: Self = Self(0, WHOLE);

    pub fn width(self) -> u32 {
        self.1.saturating_sub(self.0)
    }

    /// Its beginning, up to this width.
    pub fn take(self, width: u32) -> Self {
        Self(self.0, self.1.min(self.0.saturating_add(width.max(1))))
    }

    /// In each lane, the tokens after the first and up to the second.
    pub fn tokens(self, lanes: u32) -> impl Iterator<Item = (i64, i64)> {
        let token = move |lane: u32, place: u32| {
            let (part, whole) =
                (i128::from(lane) * i128::from(WHOLE) + i128::from(place), i128::from(lanes) * i128::from(WHOLE));
            i64::try_from(i128::from(i64::MIN) + (part << 64) / whole).unwrap_or(i64::MAX)
        };
        (0..lanes).map(move |lane| (token(lane, self.0), token(lane, self.1)))
    }
}

impl Segment {
    /// One that no ledger counts.
    pub fn of_member(keyspace: &str, goal: Goal, span: Span) -> Self {
        let (keyspace, coordinators) = (keyspace.to_owned(), Coordinators::Asked);
        Self { keyspace, goal, turn: 0, begins_sweep: false, lanes: 1, span, coordinators, in_turns: false }
    }

    /// Cassandra takes no range that has one of the ring's tokens inside it.
    pub fn cut<Owner>(&self, ring: &BTreeMap<i64, Owner>) -> Vec<(i64, i64)> {
        let mut ranges = Vec::new();
        for (mut from, to) in self.span.tokens(self.lanes).filter(|(from, to)| from < to) {
            for end in ring.range((Excluded(from), Excluded(to))).map(|(token, _)| *token).chain([to]) {
                ranges.push((from, end));
                from = end;
            }
        }
        ranges
    }

    pub fn describe(&self, member: &str, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let percent = |place: u32| f64::from(place) * 100.0 / f64::from(WHOLE);
        write!(out, "repair {}", self.keyspace)?;
        if self.span != Span::ALL {
            write!(out, " from {:.1}% to {:.1}%", percent(self.span.0), percent(self.span.1))?;
        }
        match &self.goal {
            Goal::Fill => write!(out, ", to fill its new copies"),
            Goal::Refill(_) => write!(out, " on {member}, after its refill"),
            Goal::Removal(_) => write!(out, ", after the removal of a dead member"),
            Goal::Handover(_) => write!(out, " on {member}, before its volume goes"),
            Goal::Cycle(ALL_TABLES) => Ok(()),
            Goal::Cycle(below) => write!(out, ", for the tables with gc_grace_seconds below {below}"),
            Goal::Operation { name, .. } => write!(out, " on {member}, for operation {name}"),
            Goal::Roles => write!(out, " on {member}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn segments_cover_each_token_once_and_cross_none_of_a_ring_that_keeps_changing() {
        for (lanes, width) in [(1, WHOLE), (1, WHOLE / 3), (7, 1_000_003), (83, WHOLE - 1)] {
            let (mut rest, mut ranges) = (Span::ALL, Vec::new());
            while rest.width() > 0 {
                let tokens = (1..50_i64).map(|at| (at + i64::from(rest.0)).wrapping_mul(0x3779_B97F_4A7C_15F1));
                let ring = BTreeMap::from_iter(tokens.chain([0, i64::MAX]).map(|token| (token, ())));
                let span = rest.take(width);
                let cut = Segment { lanes, ..Segment::of_member("", Goal::Fill, span) }.cut(&ring);
                assert!(cut.iter().all(|(from, to)| from < to && ring.keys().all(|it| it <= from || it >= to)));
                ranges.extend(cut);
                rest.0 = span.1;
            }
            ranges.sort();
            assert_eq!((ranges[0].0, ranges[ranges.len() - 1].1), (i64::MIN, i64::MAX));
            assert!(ranges.windows(2).all(|pair| pair[0].1 == pair[1].0));
        }
    }
}
