//! What the members said, and what follows from it.

use std::collections::{BTreeMap, BTreeSet};

use rackwright_core::api::{Endpoint, Version};
use rackwright_core::engine::quorum::majority;
use rackwright_core::stored::{MemberState, Outsider, Roster, Seat};
use rackwright_core::view::{Liveness, MemberView, Observation};
use serde::{Deserialize, Serialize};

use crate::membership::Membership;

/// The members are asked a moment apart, in which a busy ensemble commits thousands of transactions.
const TOLERATED_LAG: i64 = 10_000;

/// What the members said.
#[derive(Clone, Debug, Default, Hash)]
pub struct Facts {
    /// By member and by outsider, for those that answered.
    pub(crate) replies: BTreeMap<String, Reply>,
    /// Read only while it is needed, because that takes a session.
    pub(crate) meta_root: Option<MetaRoot>,
    /// The voters whose names lead to their present pods in every cache. Looked up only during a disruptive step.
    pub(crate) resolved: BTreeSet<String>,
    /// Found out only before the first member joins.
    pub(crate) scouting: Scouting,
}

/// What there is to know of an ensemble that is to be joined.
#[derive(Clone, Debug, Default, Hash)]
pub(crate) struct Scouting {
    /// What is wrong whatever the spec says, each with its remedy.
    pub obstacles: Vec<String>,
    pub takes_anonymous_clients: bool,
}

/// Where a session is opened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Door {
    Member(String),
    Outsider(Endpoint),
}

#[derive(Clone, Debug, Hash)]
pub(crate) enum Reply {
    NotServing,
    Serving(Serving),
}

#[derive(Clone, Debug, Hash)]
pub(crate) struct Serving {
    pub id: u32,
    pub mode: Mode,
    /// It has finished syncing with its leader.
    pub broadcasting: bool,
    pub zxid: i64,
    pub version: Option<Version>,
    pub membership: Membership,
    /// The voters that follow it, by its own count. ZooKeeper does not name them.
    pub synced_voters: usize,
    pub synced_non_voters: usize,
    /// Its data tree has differed from the leader's.
    pub diverged: bool,
    /// For how long it has served under this leader.
    pub seconds: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Mode {
    Leader,
    Follower,
    Observer,
}

impl Mode {
    fn name(self) -> &'static str {
        match self {
            Self::Leader => "leader",
            Self::Follower => "follower",
            Self::Observer => "observer",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum MetaRoot {
    Missing,
    /// With the last configuration version under which the operator committed a write.
    Present {
        confirmed: Option<i64>,
    },
}

impl Facts {
    pub(crate) fn serving(&self) -> impl Iterator<Item = (&str, &Serving)> {
        self.replies.iter().filter_map(|(name, reply)| match reply {
            Reply::Serving(serving) => Some((name.as_str(), serving)),
            Reply::NotServing => None,
        })
    }

    /// The leader that has a quorum. A deposed one still claims the title for a while, with an older epoch.
    pub(crate) fn leader(&self) -> Option<(&str, &Serving)> {
        let claimants = self.serving().filter(|(_, server)| server.mode == Mode::Leader && server.broadcasting);
        let newest = claimants.max_by_key(|(_, server)| server.zxid);
        newest.filter(|(_, leader)| leader.synced_voters + 1 >= majority(leader.membership.voters().count()))
    }

    /// The leader, if it is ours. An outsider that leads does not know the operator's login, but takes a member's word for it.
    pub(crate) fn door(&self, roster: &Roster) -> Option<Door> {
        let (name, leader) = self.leader()?;
        let Some(outside) = roster.open_outside().filter(|_| roster.seat(name).is_none()) else {
            return Some(Door::Member(name.to_owned()));
        };
        let tally = Tally::of(self, leader);
        let members =
            self.serving().filter(|(_, server)| tally.is_in_sync(server)).filter_map(|(name, _)| roster.seat(name));
        let member =
            members.min_by_key(|seat| seat.state != MemberState::Joined).map(|seat| Door::Member(seat.name.clone()));
        let server = leader.membership.servers.get(&leader.id)?;
        member
            .or_else(|| Some(Door::Outsider(server.at(server.client_port.or(Some(outside.addresses.first()?.port))?))))
    }

    /// The leader is last, since its removal is an election.
    fn outsiders(&self, roster: &Roster, tally: &Tally) -> Vec<(Outsider, Liveness)> {
        let mut servers = Vec::from_iter(tally.leader.membership.outsiders(roster));
        servers.sort_by_key(|(id, _)| *id == tally.leader.id);
        let own = |id: u32| self.serving().map(|(_, server)| server).find(|server| server.id == id);
        servers.into_iter().map(|(id, server)| (server.outsider(id), tally.liveness(id, own(id)))).collect()
    }

    pub(crate) fn interpret(&self, roster: &Roster) -> Observation {
        let leader = self.leader().map(|(_, leader)| leader);
        let tally = leader.map(|leader| Tally::of(self, leader));
        let view = |seat: &Seat| {
            let own = match self.replies.get(&seat.name) {
                Some(Reply::Serving(server)) if server.id == seat.id => Some(server),
                _ => None,
            };
            MemberView {
                listed: leader.map(|leader| leader.membership.servers.contains_key(&seat.id)),
                liveness: tally.as_ref().map_or(Liveness::Unknown, |tally| tally.liveness(seat.id, own)),
                role: own.map(|server| server.mode.name()),
                leader: leader.is_some_and(|leader| leader.id == seat.id),
                version: own.and_then(|server| server.version),
            }
        };
        let listed = leader.iter().flat_map(|leader| &leader.membership.servers);
        let strangers = listed.filter(|(id, server)| {
            roster.seats.iter().all(|seat| seat.id != **id) && !roster.is_outsiders(&server.host)
        });
        Observation {
            serving: if leader.is_some() { Some(true) } else { self.lacks_quorum(roster).then_some(false) },
            members: roster.seats.iter().map(view).collect(),
            strangers: strangers.map(|(id, server)| format!("server.{id} ({})", server.pod())).collect(),
            outsiders: tally.as_ref().map(|tally| self.outsiders(roster, tally)),
            ..Observation::default()
        }
    }

    fn lacks_quorum(&self, roster: &Roster) -> bool {
        let voters = || roster.seats.iter().filter(|seat| seat.voter && seat.state.is_joined());
        let maybe_serving = voters().filter(|seat| !matches!(self.replies.get(&seat.name), Some(Reply::NotServing)));
        let outside = roster.outsiders().iter().filter(|outsider| outsider.voter).count();
        maybe_serving.count() + outside < majority(voters().count() + outside)
    }
}

/// How many members say that they follow, against how many are counted as following.
struct Tally<'a> {
    leader: &'a Serving,
    voters: (usize, usize),
    non_voters: (usize, usize),
}

impl<'a> Tally<'a> {
    fn of(facts: &Facts, leader: &'a Serving) -> Self {
        let mut tally = Self { leader, voters: (0, leader.synced_voters), non_voters: (0, 0) };
        for (_, server) in facts.serving() {
            // With `observerMasterPort`, followers feed observers too.
            tally.non_voters.1 += server.synced_non_voters;
            if server.id != leader.id {
                if tally.votes(server.id) { &mut tally.voters } else { &mut tally.non_voters }.0 += 1;
            }
        }
        tally
    }

    fn votes(&self, id: u32) -> bool {
        self.leader.membership.servers.get(&id).is_some_and(|server| server.voter)
    }

    fn liveness(&self, id: u32, own: Option<&Serving>) -> Liveness {
        let (claimed, counted) = if self.votes(id) { self.voters } else { self.non_voters };
        match own {
            Some(_) if id == self.leader.id => Liveness::Up,
            // One of those that claim to follow is wrong, and the leader does not say which.
            Some(_) if claimed > counted => Liveness::Unknown,
            Some(server) if self.is_in_sync(server) => Liveness::Up,
            Some(_) => Liveness::CatchingUp,
            None if claimed >= counted => Liveness::Down,
            None => Liveness::Unknown,
        }
    }

    fn is_in_sync(&self, server: &Serving) -> bool {
        // Until an epoch's first write, a follower still shows the last zxid of the epoch before.
        let epoch_start = self.leader.zxid & !0xffff_ffff;
        let lag = self.leader.zxid.saturating_sub(server.zxid.max(epoch_start));
        server.broadcasting
            && server.mode != Mode::Leader
            && server.membership == self.leader.membership
            && lag <= TOLERATED_LAG
    }
}
