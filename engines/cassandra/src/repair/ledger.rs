//! What the record knows of each keyspace's copies. Cassandra does not know which replicas have their rows: one that was
//! just added simply answers with nothing.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use rackwright_core::stored::{Finished, MemberState, NoteChange, NoteFamily};
use rackwright_core::view::{Cluster, Member};
use serde::{Deserialize, Serialize};

use super::segment::{Coordinators, Goal, Segment, Span};
use super::settings::{self, ALL_TABLES, Class};
use super::sweep::Sweep;
use crate::command::Request;
use crate::definitions::Definition;
use crate::keyspaces::{AUTH, Replication};
use crate::spec::{datacenter_in, datacenter_of, joined_in};
use crate::{Cassandra, Command, copies, identity};

const LEDGERS: NoteFamily<String, Ledger> = NoteFamily::new("repair/");

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ledger {
    pub replication: Replication,
    #[serde(skip_serializing_if = "Option::is_none")]
    definition: Option<Definition>,
    found_at: Timestamp,
    pub copies: Copies,
    /// The ids of the members that have streamed each range from one replica, which may have missed writes.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub refilled: BTreeSet<u32>,
    /// The ids of the leavers that were down when last seen. Whoever takes their ranges over streams in that way too.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub dead: BTreeSet<u32>,
    /// The id of the member whose volume is to go, once the other replicas have all that it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handed_over: Option<u32>,
    /// How many members the ring had at the last look, during such a handover.
    #[serde(skip_serializing_if = "Option::is_none")]
    ring_size: Option<usize>,
    /// It moves on with each segment, and with whatever outdates one.
    turn: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    width: Option<u32>,
    /// For any goal but a cycle.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub urgent: Option<Sweep>,
    /// By the bound of their class.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    cycles: BTreeMap<u32, Cycle>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Copies {
    /// All of it has been repaired under its present replication.
    Real,
    /// It may have had fewer copies while nobody looked.
    Unverified,
    /// It is known to have been given more.
    Unfilled,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Cycle {
    /// When the last complete sweep began.
    #[serde(skip_serializing_if = "Option::is_none")]
    repaired_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sweep: Option<Sweep>,
}

/// The users' keyspaces and the roles, each as noted and brought up to what this pass sees. So no check depends on
/// whether the record has heard of a change yet.
pub fn all(cluster: &Cluster<Cassandra>) -> BTreeMap<String, Ledger> {
    let names: Vec<String> = match &cluster.facts.keyspaces {
        Some(keyspaces) => keyspaces.that_matter().map(|(name, _)| name.to_owned()).collect(),
        None => LEDGERS.all(&cluster.roster.notes).map(|(name, _)| name).collect(),
    };
    current(cluster, names).collect()
}

pub fn of(cluster: &Cluster<Cassandra>, keyspace: &str) -> Option<Ledger> {
    current(cluster, vec![keyspace.to_owned()]).next().map(|(_, ledger)| ledger)
}

fn current(cluster: &Cluster<Cassandra>, names: Vec<String>) -> impl Iterator<Item = (String, Ledger)> {
    let (attempt, restreaming) = (last_segment(cluster), Vec::from_iter(restreaming(cluster)));
    names.into_iter().filter_map(move |name| {
        let replication = cluster.facts.keyspaces.as_ref().and_then(|keyspaces| keyspaces.0.get(&name));
        let noted = LEDGERS.of(&name).get(&cluster.roster.notes);
        let mut ledger = noted.or_else(|| Some(Ledger::found(cluster, &name, replication?)))?;
        if let Some(segment) =
            attempt.as_ref().filter(|it| it.command.keyspace == name && it.command.turn == ledger.turn)
        {
            ledger.count(segment);
        }
        if let Some(replication) = replication {
            ledger.follow_schema(cluster, &name, replication);
        }
        ledger.follow_members(cluster, &restreaming);
        Some((name, ledger))
    })
}

pub fn notes(cluster: &Cluster<Cassandra>) -> Vec<NoteChange> {
    let ledgers = all(cluster);
    let dropped = LEDGERS.all(&cluster.roster.notes).filter(|(name, _)| !ledgers.contains_key(name));
    let dropped = dropped.map(|(name, _)| LEDGERS.of(name).unset());
    ledgers.iter().map(|(name, ledger)| LEDGERS.of(name).set(ledger)).chain(dropped).collect()
}

/// Has all of the keyspace repaired, beginning now.
pub fn doubt(cluster: &Cluster<Cassandra>, keyspace: &str) -> Option<NoteChange> {
    let mut ledger = of(cluster, keyspace)?;
    ledger.doubt(Copies::Unfilled);
    Some(LEDGERS.of(keyspace).set(&ledger))
}

pub fn is_noted(cluster: &Cluster<Cassandra>, keyspace: &str) -> bool {
    LEDGERS.of(keyspace).get(&cluster.roster.notes).is_some()
}

pub fn last_segment(cluster: &Cluster<Cassandra>) -> Option<Finished<Segment>> {
    segment_in(cluster.last_attempt()?)
}

pub fn segment_in(Finished { command, began_at, ended_at, error }: Finished<Command>) -> Option<Finished<Segment>> {
    let Request::Repair(command) = command.request else { return None };
    Some(Finished { command, began_at, ended_at, error })
}

/// The members whose ranges are being streamed from the other replicas, or are about to be.
pub fn restreaming<'c, 'a>(cluster: &'c Cluster<'a, Cassandra>) -> impl Iterator<Item = &'c Member<'a>> {
    let replacements = identity::replacements(&cluster.roster);
    cluster.members.iter().filter(move |member| match member.state {
        MemberState::Leaving => {
            member.is_down() && member.view.listed == Some(true) && !cluster.facts.nodes.contains_key(member.name)
        }
        _ => copies::owns_ranges(member) && member.id.is_some_and(|id| replacements.contains(&id)),
    })
}

impl Ledger {
    /// The operator alters the roles' keyspace itself, and repairs each copy as it adds it.
    fn found(cluster: &Cluster<Cassandra>, name: &str, replication: &Replication) -> Self {
        let (definition, now) = (cluster.facts.definitions.of(name).cloned(), cluster.now());
        Self {
            replication: replication.clone(),
            found_at: Timestamp::from_second(now.as_second()).unwrap_or(now),
            copies: if name == AUTH { Copies::Real } else { Copies::Unverified },
            refilled: BTreeSet::new(),
            dead: BTreeSet::new(),
            handed_over: None,
            ring_size: None,
            // No segment of an earlier keyspace of this name has such a turn.
            turn: definition.as_ref().map_or(now.as_microsecond(), |definition| definition.written_at),
            definition,
            width: None,
            urgent: None,
            cycles: BTreeMap::new(),
        }
    }

    fn follow_schema(&mut self, cluster: &Cluster<Cassandra>, name: &str, replication: &Replication) {
        let definition = cluster.facts.definitions.of(name);
        let is_accounted_for = |new: &Definition| self.definition.as_ref().is_some_and(|old| new.follows(old, cluster));
        if name != AUTH && (*replication != self.replication || !definition.is_none_or(is_accounted_for)) {
            self.doubt(if replication.adds_to(&self.replication) { Copies::Unfilled } else { Copies::Unverified });
        }
        self.replication = replication.clone();
        if let Some(definition) = definition {
            self.definition = Some(definition.clone());
            let classes = self.classes();
            self.cycles.retain(|below, _| classes.iter().any(|class| class.below == *below));
        }
    }

    fn doubt(&mut self, copies: Copies) {
        (self.copies, self.handed_over, self.urgent) = (self.copies.max(copies), None, None);
        self.cycles.entry(ALL_TABLES).and_modify(|cycle| cycle.sweep = None);
        self.next_turn();
    }

    fn follow_members(&mut self, cluster: &Cluster<Cassandra>, restreaming: &[&Member]) {
        if !self.is_repairable(cluster) {
            (self.copies, self.handed_over, self.urgent) = (Copies::Real, None, None);
            (self.refilled, self.dead) = Default::default();
            return;
        }
        for member in restreaming {
            let Some(id) = member.id.filter(|_| self.replication.may_be_in(datacenter_of(cluster, member))) else {
                continue;
            };
            let marked = if member.state == MemberState::Leaving { &mut self.dead } else { &mut self.refilled };
            if marked.insert(id) | self.urgent.take().is_some() {
                self.next_turn();
            }
        }
        let member = |id: u32| cluster.permitted().find(|member| member.id == Some(id));
        self.dead.retain(|id| !member(*id).is_some_and(Member::is_up));
        // It lasts through the member's time down, since the refill asks for it too.
        let going = cluster.losing_volume().and_then(|member| member.id);
        self.handed_over.take_if(|id| going != Some(*id) && member(*id).is_none_or(Member::is_up));
        self.urgent.take_if(|sweep| matches!(sweep.goal, Goal::Handover(id) if going != Some(id)));
        if going.is_some() {
            self.follow_removals(cluster);
        } else if self.handed_over.is_none() {
            self.ring_size = None;
        }
    }

    /// A leaver may stream its rows to the very member that has handed its own over, which then begins again.
    fn follow_removals(&mut self, cluster: &Cluster<Cassandra>) {
        let size = cluster.permitted().filter(|member| !member.is_unlisted_leaver()).count();
        if self.ring_size.replace(size).is_some_and(|before| size < before) {
            self.handed_over = None;
            self.urgent.take_if(|sweep| matches!(sweep.goal, Goal::Handover(_)));
            self.next_turn();
        }
    }

    /// The ids of the members whose ranges are yet to be repaired.
    pub fn restreamed(&self) -> impl Iterator<Item = u32> {
        self.refilled.union(&self.dead).copied()
    }

    /// A single copy has all the rows that there are, and so has each copy of no table.
    pub fn is_repairable(&self, cluster: &Cluster<Cassandra>) -> bool {
        self.definition.as_ref().is_none_or(|it| it.tables > 0) && copies::has_several(cluster, &self.replication)
    }

    fn next_turn(&mut self) {
        self.turn = self.turn.wrapping_add(1);
    }

    fn count(&mut self, segment: &Finished<Segment>) {
        self.next_turn();
        let Segment { goal, begins_sweep, span, .. } = &segment.command;
        let place = match goal {
            Goal::Cycle(below) => &mut self.cycles.entry(*below).or_default().sweep,
            _ => &mut self.urgent,
        };
        if *begins_sweep {
            *place = Some(Sweep::begun_by(segment));
        }
        let Some(sweep) = place.as_mut().filter(|sweep| sweep.goal == *goal) else { return };
        self.width = Some(sweep.advance(segment, self.width.unwrap_or(span.width())));
        if let Some(sweep) = place.take_if(|sweep| sweep.is_complete()) {
            self.conclude(&sweep);
        }
    }

    fn conclude(&mut self, sweep: &Sweep) {
        let repaired = Cycle { repaired_at: Some(sweep.started_at), sweep: None };
        match sweep.goal {
            Goal::Fill => {
                (self.copies, self.refilled, self.dead) = (Copies::Real, BTreeSet::new(), BTreeSet::new());
                self.cycles.insert(ALL_TABLES, repaired);
            }
            Goal::Cycle(below) => {
                self.copies = if below == ALL_TABLES { Copies::Real } else { self.copies };
                self.cycles.insert(below, repaired);
            }
            Goal::Refill(id) | Goal::Removal(id) => {
                self.refilled.remove(&id);
                self.dead.remove(&id);
            }
            Goal::Handover(id) => self.handed_over = Some(id),
            Goal::Operation { .. } | Goal::Roles => {}
        }
    }

    pub fn classes(&self) -> Vec<Class> {
        settings::classes(self.definition.as_ref().map_or(&BTreeSet::new(), |definition| &definition.graces))
    }

    /// When the last complete sweep over the class with this bound began.
    pub fn repaired_at(&self, below: u32) -> Option<Timestamp> {
        self.cycles.range(below..).filter_map(|(_, cycle)| cycle.repaired_at).max()
    }

    /// The same, or else when the operator found the keyspace.
    pub fn waits_since(&self, below: u32) -> Timestamp {
        self.repaired_at(below).unwrap_or(self.found_at)
    }

    pub fn cycle(&self, below: u32) -> Option<&Sweep> {
        self.cycles.get(&below)?.sweep.as_ref()
    }

    pub fn sweeps(&self) -> impl Iterator<Item = &Sweep> + Clone {
        self.urgent.iter().chain(self.cycles.values().rev().filter_map(|cycle| cycle.sweep.as_ref()))
    }

    /// The next segment of this sweep, or the first of a new one.
    pub fn command(
        &self,
        cluster: &Cluster<Cassandra>,
        name: &str,
        goal: Goal,
        sweep: Option<&Sweep>,
        member: &str,
    ) -> Command {
        let width = self.width.unwrap_or_else(|| goal.first_width(cluster));
        let segment = Segment {
            keyspace: name.to_owned(),
            turn: self.turn,
            begins_sweep: sweep.is_none(),
            lanes: sweep.map_or_else(|| goal.lanes(cluster), |sweep| sweep.lanes),
            span: sweep.map_or(Span::ALL, Sweep::rest).take(width),
            coordinators: self.coordinators(cluster, &goal, member),
            // Nothing waits for a cycle. Taking turns can leave snapshots behind.
            in_turns: matches!(goal, Goal::Cycle(_)) && cluster.permitted().all(Member::is_tidied),
            goal,
        };
        Command::to(member, Request::Repair(segment))
    }

    /// Each coordinator has its replicas validate on their own, so a member that has every range takes them all.
    fn coordinators(&self, cluster: &Cluster<Cassandra>, goal: &Goal, asked: &str) -> Coordinators {
        let has_every_range = |member: &Member| match &self.replication {
            Replication::Simple(copies) => cluster.permitted().nth(*copies).is_none(),
            by_datacenter => {
                let datacenter = datacenter_of(cluster, member);
                joined_in(cluster, datacenter).nth(by_datacenter.copies_in(datacenter)).is_none()
            }
        };
        if goal.is_of_member() || cluster.member(asked).is_some_and(has_every_range) {
            return Coordinators::Asked;
        }
        let holding =
            cluster.racks.iter().filter(|rack| self.replication.may_be_in(datacenter_in(&rack.plan().settings.own)));
        Coordinators::Replicas(holding.map(|rack| rack.group.to_owned()).collect())
    }
}
