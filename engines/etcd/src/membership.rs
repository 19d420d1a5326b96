//! Who etcd's members are, and how one is let in or out.
//!
//! etcd must be told of a member before it starts. So an empty volume is added as a learner, a note in the roster then
//! lets its launcher start it, and it gets its vote once it has caught up.

use rackwright_core::api::checks::LEADER_ELECTED;
use rackwright_core::engine::{Admission, Chore, Upkeep, quorum};
use rackwright_core::stored::{MemberState, Note, NoteFamily, PASSWORD, Roster, Seat, Stamp, USERNAME};
use rackwright_core::view::{Cluster, Liveness, Member, MemberView, Observation, Progress, Wait};
use serde::{Deserialize, Serialize};

use crate::api::{Change, Command, Entry, Facts};
use crate::{Etcd, PEER_PORT};

/// The digest of the administrator that etcd has.
const LOGIN: Note<String> = Note::new("login");
/// Every other note, by pod.
const IDENTITY: NoteFamily<String, Identity> = NoteFamily::new("");

/// The identity that a volume was given, and the members that it must list when it first starts.
#[derive(Serialize, Deserialize)]
pub struct Identity {
    volume: String,
    pub id: String,
    pub peers: Vec<String>,
}

pub fn peer_url(host: &str) -> String {
    format!("https://{host}:{PEER_PORT}")
}

pub fn pod_of(url: &str) -> &str {
    url.trim_start_matches("https://").split('.').next().unwrap_or_default()
}

/// A founder has none.
pub fn identity(roster: &Roster, seat: &Seat) -> Option<Identity> {
    IDENTITY.of(&seat.name).get(&roster.notes).filter(|identity| identity.volume == seat.volume)
}

fn entry_at<'a>(members: &'a [Entry], seat: &Seat) -> Option<&'a Entry> {
    members.iter().find(|entry| entry.urls[0] == peer_url(&seat.host))
}

/// Whether the entry at a seat's address is its present volume's.
fn is_own(roster: &Roster, seat: &Seat, entry: &Entry) -> bool {
    identity(roster, seat).map_or(!seat.state.is_entering(), |identity| identity.id == entry.id)
}

fn strangers<'a>(members: &'a [Entry], roster: &Roster) -> impl Iterator<Item = &'a Entry> {
    members.iter().filter(|entry| roster.seats.iter().all(|seat| entry.urls[0] != peer_url(&seat.host)))
}

pub fn interpret(facts: &Facts, roster: &Roster) -> Observation {
    let Some((leader, members)) = &facts.leader else { return Observation::default() };
    // A leader has a majority, so if fewer answer, some of the silent ones are up.
    let voters = members.iter().filter(|entry| !entry.is_learner).count();
    let silent = if facts.in_sync.len() >= quorum::majority(voters) { Liveness::Down } else { Liveness::Unknown };
    let view = |seat: &Seat| {
        let entry = entry_at(members, seat).filter(|entry| is_own(roster, seat, entry));
        let status = facts.in_sync.get(&seat.name).filter(|it| entry.is_some_and(|own| own.id == it.header.member_id));
        let (votes, leads) = (entry.is_some_and(|entry| !entry.is_learner), seat.name == *leader);
        let rank = if votes { "follower" } else { "learner" };
        MemberView {
            listed: Some(votes),
            liveness: status.map_or(silent, |_| if votes { Liveness::Up } else { Liveness::CatchingUp }),
            role: status.map(|_| if leads { "leader" } else { rank }),
            leader: leads,
            version: status.map(|status| status.version),
        }
    };
    let strangers = strangers(members, roster).map(|entry| entry.urls[0].clone()).collect();
    let members = roster.seats.iter().map(view).collect();
    Observation { serving: Some(true), members, strangers, ..Observation::default() }
}

/// The leader's list is as new as a read through the quorum, so a leaver that it lacks has left.
pub fn leave(cluster: &Cluster<Etcd>, member: &Member) -> Progress<Command> {
    let Some(((leader, members), seat)) = cluster.facts.leader.as_ref().zip(cluster.roster.seat(member.name)) else {
        return Progress::Wait(Wait::new(LEADER_ELECTED, "no leader answers"));
    };
    let Some(entry) = entry_at(members, seat) else { return Progress::Done };
    let heir = cluster.members.iter().find(|other| member.view.leader && other.wanted && other.is_up());
    let (pod, change) = match heir.filter(|heir| !heir.view.leader) {
        Some(heir) => (heir.name, Change::Lead { id: cluster.facts.in_sync[heir.name].header.member_id.clone() }),
        None => (member.name, Change::Remove { id: entry.id.clone() }),
    };
    Progress::Do(Command { leader: leader.clone(), pod: pod.to_owned(), change })
}

impl Admission for Etcd {
    fn may_start(&self, seat: &Seat, stamp: &Stamp, roster: &Roster) -> bool {
        stamp.used || seat.state == MemberState::Founding || identity(roster, seat).is_some()
    }
}

impl Upkeep<Etcd> for Etcd {
    fn chores(&self, cluster: &Cluster<Etcd>) -> Vec<Chore<Command>> {
        let (Some((leader, members)), roster) = (&cluster.facts.leader, &cluster.roster) else { return Vec::new() };
        let command = |pod: &str, change| Command { leader: leader.clone(), pod: pod.to_owned(), change };
        let remove = |it: &Entry| Chore::Do(command(pod_of(&it.urls[0]), Change::Remove { id: it.id.clone() }));
        let is_unused = |entry: &&Entry| entry.is_learner && entry.name.is_none();
        let let_in = |seat: &Seat| {
            let Some(entry) = entry_at(members, seat) else {
                return Some(Chore::Do(command(&seat.name, Change::AddLearner { url: peer_url(&seat.host) })));
            };
            let note = IDENTITY.of(&seat.name);
            let is_free = is_unused(&entry) && note.get(&roster.notes).is_none_or(|last| last.id != entry.id);
            if !is_free && !is_own(roster, seat, entry) {
                Some(remove(entry))
            } else if is_unused(&entry) {
                let peers = members.iter().map(|entry| entry.urls[0].clone()).collect();
                Some(Chore::Note(note.set(&Identity { volume: seat.volume.clone(), id: entry.id.clone(), peers })))
            } else {
                let has_caught_up = cluster.member(&seat.name)?.view.liveness == Liveness::CatchingUp;
                has_caught_up.then(|| Chore::Do(command(&seat.name, Change::Promote { id: entry.id.clone() })))
            }
        };
        let login = cluster.secrets().and_then(|bundle| bundle.digest(&[USERNAME, PASSWORD]));
        let login = login.map(|digest| Chore::DoAndNote(command("", Change::RequireLogin), LOGIN.set(&digest)));
        let has_volume = |seat: &Seat| cluster.member(&seat.name).is_some_and(|member| !member.has_lost_volume());
        let entering = || roster.seats.iter().filter(|seat| seat.state.is_entering() && has_volume(seat));
        // etcd adds no learner beside another, or while a voter is down. So a leaver with no vote goes first, and so do
        // those that wait for their turn to refill.
        let in_the_way =
            cluster.members.iter().filter(|member| member.has_lost_volume() || member.is_unlisted_leaver());
        let in_the_way = in_the_way.filter(|_| entering().next().is_some());
        let in_the_way = in_the_way.filter_map(|member| entry_at(members, roster.seat(member.name)?));
        // A request to add a learner can land after its member has gone.
        let removals = in_the_way.chain(strangers(members, roster).filter(is_unused)).map(remove);
        let gone = IDENTITY.all(&roster.notes).filter(|(pod, _)| pod != "login" && roster.seat(pod).is_none());
        let gone = gone.map(|(pod, _)| Chore::Note(IDENTITY.of(pod).unset()));
        login.into_iter().chain(removals).chain(entering().filter_map(let_in)).chain(gone).collect()
    }
}
