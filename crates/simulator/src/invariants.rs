//! The promises, checked against what really holds in the world and not against what the operator believes.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};

use jiff::Timestamp;
use rackwright_core::Database;
use rackwright_core::api::names::VolumeRole;
use rackwright_core::api::{ActionState, names};
use rackwright_core::engine::model::{Model, Truth};
use rackwright_core::engine::quorum::majority;
use rackwright_core::internal::{
    ClusterStatus, IF_LOST, Kind, OperationSpec, OperationWrite, Record, WorkState, Write,
};
use rackwright_core::stored::{MemberState, PEER, Seat, SlotAction};

use crate::calls::Arrival;
use crate::outsiders;
use crate::world::{DEADLINE, World};

#[derive(Clone, Default)]
pub struct Invariants {
    /// Something has changed since the operator looked. No operator could tell that from a change just after its step.
    pub overtaken: bool,
    /// The members that the operator took down, and that are not back.
    taken_down: BTreeSet<String>,
    /// The spec has asked for a rack's members to restart together.
    by_rack: bool,
    /// The members that the budget let a drain take down, and whose pods are not ready again.
    evicted: BTreeSet<String>,
    /// The budget goes with the resource, and is not back yet.
    unguarded: bool,
    /// A command has landed after a move was called off, when the operator no longer looks at the old cluster.
    is_after_farewell: bool,
    members: BTreeSet<String>,
    /// The UIDs of the unlocks that have excused a step.
    unlocks: BTreeSet<String>,
    /// The UID of each operation that has cost a member its claim, with that member.
    replaced: BTreeSet<(String, String)>,
    /// The UID of each task, with the members that have been sent a job while it existed.
    worked_on: BTreeSet<(String, String)>,
    /// Since when the operator could have known of each member that it is down.
    away_since: BTreeMap<String, Timestamp>,
}

/// The operations of this type that a user has created.
pub(crate) fn requests<'a, M: Model>(
    world: &'a World<M>,
    kind: &'a str,
) -> impl Iterator<Item = (&'a String, &'a OperationSpec)> {
    world.requests.iter().filter(move |(_, spec)| spec.kind.eq_ignore_ascii_case(kind))
}

fn covers(spec: &OperationSpec, seat: &Seat) -> bool {
    spec.group.as_ref().is_none_or(|group| *group == seat.group)
        && spec.rack.as_ref().is_none_or(|rack| *rack == seat.rack)
        && spec.members.as_ref().map_or(spec.group.is_some() || spec.rack.is_some(), |it| it.contains(&seat.name))
}

pub(crate) fn ensure(holds: bool, violation: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(violation()) }
}

fn is_stranded<M: Model>(world: &World<M>, claim: &str) -> bool {
    world.objects.claims.get(claim).is_some_and(|claim| world.faults.stranded.contains(&claim.meta.uid))
}

fn has_seat<M: Model>(world: &World<M>, claim: &str) -> bool {
    names::pod_of_claim(claim).is_some_and(|pod| world.roster.seat(pod).is_some())
}

/// A joiner that is gone with its Node and with the record is not waited for, unless it alone has a write.
fn is_forgotten<M: Model>(world: &World<M>, truth: &Truth, name: &str) -> bool {
    world.roster.seat(name).is_none() && is_stranded(world, &names::claim(name)) && !truth.sole_holders.contains(name)
}

/// No step waits for a member that a shrink is to remove. The checks of the quorum and of the copies count it still.
fn may_be_surplus<M: Model>(world: &World<M>, name: &str) -> bool {
    let Some(spec) = world.resource.as_ref().map(|resource| &resource.spec) else { return false };
    let (replicas, racks) =
        (spec["replicas"].as_u64().unwrap_or(u64::MAX), spec["racks"].as_array().map_or(1, Vec::len));
    let is_high = |(_, ordinal): (&str, u32)| u64::from(ordinal) >= replicas / racks.max(1) as u64;
    world.roster.seats.len() as u64 > replicas && names::split_pod(name).is_some_and(is_high)
}

/// Its pod is not ready, and it has returned since the operator looked, or with a quorum of which nothing tells yet.
fn has_returned_unheard<M: Model>(world: &World<M>, name: &str, arrival: Arrival) -> bool {
    let pods = &world.objects.pods;
    (arrival == Arrival::Late && !pods[name].ready) || (world.faults.mute && pods.values().all(|pod| !pod.ready))
}

fn stops_every_server(record: &Record) -> bool {
    record.stopped || record.rescue.as_ref().is_some_and(|rescue| !rescue.parts.is_empty() && !rescue.is_cast())
}

/// A cluster is founded from a backup only once every member has its share.
fn is_checked_first<M: Model>(world: &World<M>, record: &Record) -> bool {
    let founds = !record.founders.is_empty() && world.record().is_some_and(|stored| stored.founders.is_empty());
    let Some(restore) = record.restore.as_ref().filter(|_| founds) else { return true };
    restore.source.as_ref().is_some_and(|source| {
        let stamp = |name: &String| world.disks.get(&names::claim(name))?.stamp.as_ref();
        source.shares.parts.keys().all(|name| stamp(name).is_some_and(|stamp| stamp.errands.contains(&source.fetch)))
    })
}

fn is_task(spec: &OperationSpec) -> bool {
    !["Restart", "Replace", "Unlock", "Recover", "TakeOver"].iter().any(|shared| spec.kind.eq_ignore_ascii_case(shared))
}

impl Invariants {
    pub fn hash_in<M: Model>(&self, world: &World<M>, hasher: &mut impl Hasher) {
        let Self {
            overtaken,
            taken_down,
            by_rack,
            evicted,
            unguarded,
            is_after_farewell,
            members,
            unlocks,
            replaced,
            worked_on,
            away_since,
        } = self;
        (overtaken, taken_down, by_rack, evicted, unguarded, members, unlocks, replaced, worked_on).hash(hasher);
        is_after_farewell.hash(hasher);
        away_since.iter().for_each(|(name, since)| (name, world.age(*since)).hash(hasher));
    }

    pub fn before_pass<M: Model>(&mut self, world: &World<M>) {
        let is_well = |name: &String| world.objects.pods.get(name).is_some_and(|pod| pod.ready);
        let awaited = world.database.truth().awaited;
        self.away_since.retain(|name, _| awaited.contains(name) || (!is_well(name) && self.members.contains(name)));
        for name in awaited {
            self.away_since.entry(name).or_insert(world.now);
        }
    }

    pub fn after_sending<M: Model>(&mut self, world: &World<M>, runs_job: Option<&str>) {
        let tasks = world.objects.operations.values().filter(|operation| is_task(&operation.spec));
        self.worked_on.extend(tasks.filter_map(|task| Some((task.meta.uid.clone(), runs_job?.to_owned()))));
    }

    pub fn of_operation<M: Model>(&self, world: &World<M>, write: &OperationWrite) -> Result<(), String> {
        let (name, operation) = (&write.name, world.objects.operations.get(&write.name));
        let ended = operation.is_some_and(|operation| operation.has_ended());
        ensure(ended == write.status.is_none(), || {
            format!("operation {name} changes after its end, or goes before it")
        })?;
        let mut done = write.status.iter().flat_map(|status| &status.members).filter(|it| it.state == WorkState::Done);
        let unsent = done.find(|member| !self.worked_on.contains(&(write.seen.uid.clone(), member.name.clone())));
        let unsent = unsent.filter(|_| operation.is_some_and(|operation| is_task(&operation.spec)));
        unsent
            .map_or(Ok(()), |member| Err(format!("operation {name} is done on {} with no job of its own", member.name)))
    }

    /// What only a member that is down has is lost with it, so it gets the deadline to come back.
    fn before_giving_up<M: Model>(&self, world: &World<M>, name: &str) -> Result<(), String> {
        let stamp = world.disks.get(&names::claim(name)).and_then(|disk| disk.stamp.as_ref());
        let has_data = world.roster.seat(name).zip(stamp).is_some_and(|(seat, stamp)| seat.volume == stamp.volume);
        let spec = world.resource.as_ref().map(|resource| &resource.spec["rollout"]["progressDeadlineSeconds"]);
        let deadline = spec.and_then(|seconds| seconds.as_i64()).unwrap_or(DEADLINE.as_secs());
        let seconds = self.away_since.get(name).map_or(0, |since| world.now.duration_since(*since).as_secs());
        ensure(!has_data || seconds >= deadline || self.overtaken, || {
            format!("{name} is given up as dead, and has not been down for the deadline")
        })
    }

    pub fn before_write<M: Model>(
        &mut self,
        world: &World<M>,
        write: &Write<<M::Engine as Database>::Command>,
        arrival: Arrival,
    ) -> Result<(), String> {
        if let Write::Delete { kind: Kind::PersistentVolumeClaim, name, .. } = write
            && world.objects.claims[name].meta.terminating
        {
            return Ok(());
        }
        let Some(resource) = &world.resource else {
            return ensure(self.overtaken, || format!("{} with no resource", write.key()));
        };
        let (truth, spec) = (world.database.truth(), &resource.spec);
        let retention = &spec["storage"]["retention"];
        let erasing =
            resource.deleting && retention["whenDeleted"] == "Delete" && !outsiders::can_be_left(world, &truth);
        ensure(resource.deleting || (spec["paused"] != true && !resource.paused_by_annotation), || {
            format!("{} while paused", write.key())
        })?;
        if !erasing && !self.overtaken {
            self.keeps_deleted_claims(world, write)?;
        }
        self.is_after_farewell |= matches!(write, Write::Perform { .. }) && outsiders::are_left(world);
        outsiders::before_write(world, &truth, write, self.overtaken || self.is_after_farewell)?;
        match write {
            Write::Apply { object, .. } if object.kind == Kind::PodDisruptionBudget => {
                self.unguarded = false;
                Ok(())
            }
            Write::Apply { object, .. } if object.name == world.names.connection_secret() => ensure(
                world.store.unloaded.is_empty() || world.record().is_none_or(|it| it.founders.is_empty()),
                || "clients are let in to half of a restore".to_owned(),
            ),
            _ if erasing => Ok(()),
            Write::Store { record, .. } => {
                ensure(is_checked_first(world, record) || self.overtaken, || {
                    "a server may start before the backup is checked".to_owned()
                })?;
                let stored = world.record().and_then(|stored| stored.slot.as_ref());
                let begins = record.slot.as_ref().filter(|slot| slot.begun && stored.is_some_and(|it| !it.begun));
                let is_guarded = world.objects.budgets.is_empty() || !world.eviction_allowed(None);
                ensure(
                    begins.is_none_or(|slot| slot.action == SlotAction::Join) || is_guarded || self.overtaken,
                    || "a step that cannot be called off begins while the budget allows an eviction".to_owned(),
                )
            }
            Write::Delete { kind: Kind::Pod, .. } if world.record().is_some_and(stops_every_server) => Ok(()),
            Write::Delete { kind: Kind::Pod, name, .. } if truth.members.contains(name) && truth.up.contains(name) => {
                if has_returned_unheard(world, name, arrival) {
                    Ok(())
                } else {
                    self.before_taking_down(world, &truth, name)
                }
            }
            // It is on condition, and its step is judged by that.
            Write::Request { .. } if arrival == Arrival::Late => Ok(()),
            Write::Request { spec, .. } => {
                let may_refill = resource.spec["storage"]["allowRefill"] == true;
                let is_back = |name: &&String| !may_refill && !is_stranded(world, &names::claim(name));
                let intact = spec.members.iter().flatten().find(is_back).filter(|_| !self.overtaken);
                intact.map_or(Ok(()), |name| Err(format!("{name} is replaced unasked, and its volume is not gone")))
            }
            Write::Delete { kind: Kind::PersistentVolumeClaim, name, .. }
                if world.objects.claims[name].capacity.is_none() =>
            {
                Ok(())
            }
            // It goes as the data's claim would, which spends no request on it.
            Write::Delete { kind: Kind::PersistentVolumeClaim, name, uid, .. }
                if let Some((VolumeRole::Log, pod)) = VolumeRole::split_claim(name) =>
            {
                let name = names::claim(pod);
                let is_needless = world.objects.claims.get(&name).is_none_or(|claim| claim.meta.terminating);
                let of_data =
                    Write::Delete { kind: Kind::PersistentVolumeClaim, name, uid: uid.clone(), version: None };
                if is_needless { Ok(()) } else { self.clone().before_write(world, &of_data, arrival) }
            }
            Write::Delete { kind: Kind::PersistentVolumeClaim, name, .. }
                if is_stranded(world, name)
                    && (requests(world, "Recover").next().is_some() || !has_seat(world, name)) =>
            {
                Ok(())
            }
            Write::Delete { kind: Kind::PersistentVolumeClaim, name, .. } => {
                let used = world.disks.get(name).and_then(|disk| disk.stamp.as_ref()).is_some_and(|stamp| stamp.used);
                let member = names::pod_of_claim(name).is_some_and(|pod| truth.members.contains(pod));
                if let Some(pod) = names::pod_of_claim(name)
                    && self.was_asked_to_replace(world, pod)
                {
                    let others = truth.voters.iter().filter(|voter| *voter != pod && truth.up.contains(*voter)).count();
                    let keeps_quorum = truth.voters.is_empty() || others >= majority(truth.voters.len());
                    let is_needed = truth.irreplaceable.contains(pod) || truth.sole_holders.contains(pod);
                    let refills = truth.serving && keeps_quorum && !is_needed;
                    return ensure(refills || self.overtaken, || {
                        format!("claim {name} is deleted, and the others cannot refill it")
                    });
                }
                // A replacement that was called off late starts again, with the new claim if that is still empty.
                let again = !used && self.replaced.iter().any(|(_, pod)| names::claim(pod) == *name);
                ensure(!member || again, || format!("claim {name} of a member is deleted"))?;
                ensure(!used || retention["whenScaled"] != "Retain", || {
                    format!("claim {name} is deleted against Retain")
                })
            }
            Write::GrowClaim { name, size, .. } if world.objects.claims[name].requested.as_ref() != Some(size) => {
                let rack = |claim: &str| Some(names::split_pod(VolumeRole::split_claim(claim)?.1)?.0.to_owned());
                let mut growing = world.objects.claims.iter().filter(|(_, claim)| {
                    claim.requested.as_ref() == Some(size)
                        && !claim.meta.terminating
                        && claim.capacity.is_some()
                        && claim.capacity != claim.requested
                        && claim.resize_pending_since.is_none()
                });
                ensure(growing.all(|(other, _)| rack(other) == rack(name)), || {
                    format!("{name} grows together with another rack")
                })
            }
            Write::Delete { kind: Kind::StatefulSet, name, .. } => keeps_members(world, &truth, name, 0),
            Write::Delete { kind: Kind::Secret, name, .. } if name.starts_with(&world.names.user_secret("")) => Ok(()),
            // It has outlived the cluster that was erased.
            Write::Delete { kind: Kind::ConfigMap, .. }
                if retention["whenDeleted"] == "Delete"
                    && world.objects.claims.is_empty()
                    && world.objects.secrets.is_empty() =>
            {
                Ok(())
            }
            Write::Delete { kind: Kind::Secret | Kind::ConfigMap, name, .. } => Err(format!("{name} is deleted")),
            Write::Apply { object, .. } if object.kind == Kind::StatefulSet => {
                // A stop's request can land after the record that asked for it is lost.
                let stopped = world.last_record().is_some_and(|record| record.stopped)
                    || (spec["stopped"] == true && self.overtaken);
                let replicas = object.body["spec"]["replicas"].as_u64().unwrap_or(0);
                // A late request may leave a stopped rack stopped for a moment longer.
                let has_no_pods = world.objects.stateful_sets.get(&object.name).is_none_or(|set| set.replicas == 0)
                    && !world.objects.pods.iter().any(|(name, pod)| {
                        !pod.meta.terminating && names::split_pod(name).is_some_and(|(rack, _)| rack == object.name)
                    });
                if stopped || (replicas == 0 && has_no_pods) {
                    Ok(())
                } else {
                    keeps_members(world, &truth, &object.name, replicas)
                }
            }
            _ => Ok(()),
        }
    }

    /// A claim that somebody else has deleted goes with its pod.
    fn keeps_deleted_claims<M: Model>(
        &self,
        world: &World<M>,
        write: &Write<<M::Engine as Database>::Command>,
    ) -> Result<(), String> {
        let ends = |pod: &str| match write {
            Write::Delete { kind: Kind::Pod, name, .. } => name == pod,
            Write::Store { record, .. } => record.stopped && world.record().is_some_and(|stored| !stored.stopped),
            _ => false,
        };
        let loses_data = |seat: &&Seat| {
            let claims = VolumeRole::ALL.map(|role| world.objects.claims.get(&role.claim(&seat.name)));
            claims.iter().flatten().any(|claim| claim.meta.terminating)
                && world.containers.get(&seat.name).is_some_and(|container| container.serving)
                && !requests(world, "Replace").any(|(_, spec)| covers(spec, seat))
        };
        let mut ending = world.roster.seats.iter().filter(|seat| seat.state == MemberState::Joined && ends(&seat.name));
        ending.find(loses_data).map_or(Ok(()), |seat| Err(format!("{} goes, and its deleted claim with it", seat.name)))
    }

    /// Each request is good for one claim of each member that it covers.
    fn was_asked_to_replace<M: Model>(&mut self, world: &World<M>, pod: &str) -> bool {
        let Some(seat) = world.roster.seat(pod) else { return false };
        let is_lost = self.overtaken || is_stranded(world, &names::claim(pod));
        requests(world, "Replace")
            .filter(|(_, spec)| covers(spec, seat) && (is_lost || !spec.parameters.contains_key(IF_LOST)))
            .any(|(uid, _)| self.replaced.insert((uid.clone(), pod.to_owned())))
    }

    /// A command can take a member down as well, as a drain does.
    pub fn after_command<M: Model>(&mut self, world: &World<M>, before: &Truth, after: &Truth) -> Result<(), String> {
        outsiders::after_command(world, before, after)?;
        before.awaited.difference(&after.members).try_for_each(|name| self.before_giving_up(world, name))?;
        let mut stopped = before.up.difference(&after.up).filter(|name| {
            after.members.contains(*name) && (&before.members, &before.outsiders) == (&after.members, &after.outsiders)
        });
        stopped.try_for_each(|name| self.before_taking_down(world, before, name))
    }

    /// Each unlock excuses one step, and none that deletes a volume.
    fn before_taking_down<M: Model>(&mut self, world: &World<M>, truth: &Truth, name: &str) -> Result<(), String> {
        let keeps_claim = world.objects.claims.get(&names::claim(name)).is_some_and(|claim| !claim.meta.terminating);
        self.is_safe_to_take_down(truth, name).or_else(|violation| {
            ensure(keeps_claim && requests(world, "Unlock").any(|(uid, _)| self.unlocks.insert(uid.clone())), || {
                violation
            })
        })
    }

    fn is_safe_to_take_down(&mut self, truth: &Truth, name: &str) -> Result<(), String> {
        let others = truth.voters.iter().filter(|voter| *voter != name && truth.up.contains(*voter)).count();
        let keeps_quorum = truth.voters.len() <= 1 || others >= majority(truth.voters.len());
        if !self.overtaken {
            ensure(keeps_quorum, || format!("taking {name} down costs the quorum"))?;
            ensure(!truth.irreplaceable.contains(name), || format!("taking {name} down leaves too few live copies"))?;
        }
        ensure(self.evicted.is_empty(), || format!("{name} is taken down after the eviction of {:?}", self.evicted))?;
        self.taken_down.insert(name.to_owned());
        let racks: BTreeSet<&str> = self.taken_down.iter().filter_map(|name| Some(names::split_pod(name)?.0)).collect();
        let disrupted = if self.by_rack { racks.len() } else { self.taken_down.len() };
        ensure(disrupted == 1, || format!("the operator has taken down {:?} together", self.taken_down))
    }

    /// An eviction that the budget allows must not take a second member down.
    pub fn before_eviction(&mut self, truth: &Truth, name: &str) -> Result<(), String> {
        let serves = truth.members.contains(name) && truth.up.contains(name) && !self.unguarded;
        self.evicted.extend(serves.then(|| name.to_owned()));
        let second = serves && !self.taken_down.is_empty();
        ensure(!second, || format!("{name} can be evicted while the operator has taken down {:?}", self.taken_down))
    }

    /// What a status must never claim.
    pub fn of_status<M: Model>(&self, world: &World<M>, status: &ClusterStatus) -> Result<(), String> {
        let actions = status.groups.iter().flat_map(|group| &group.racks).filter_map(|rack| rack.last_action.as_ref());
        let rolling =
            actions.filter(|action| action.state == ActionState::Ongoing && action.name.starts_with("Update"));
        ensure(rolling.count() <= 1, || "two racks are rolling at once".to_owned())?;
        let truth = world.database.truth();
        let members = || truth.members.iter().filter(|name| !is_forgotten(world, &truth, name));
        let all_up =
            truth.serving && members().all(|name| truth.up.contains(name)) && members().eq(&status.members.ready);
        ensure(!status.is("Ready") || all_up || self.overtaken, || {
            format!("status says Ready, and the truth is {truth:?}")
        })
    }

    /// After every write and every tick.
    pub fn always<M: Model>(&mut self, world: &World<M>) -> Result<(), String> {
        let truth = world.database.truth();
        ensure(truth.foundings <= 1, || "a second cluster was founded".to_owned())?;
        ensure(truth.lost_writes == 0, || format!("{} acknowledged writes are lost", truth.lost_writes))?;
        world.store.check()?;
        let moving =
            world.roster.seats.iter().filter(|seat| matches!(seat.state, MemberState::Joining | MemberState::Leaving));
        ensure(moving.count() <= 1, || "two members are joining or leaving at once".to_owned())?;
        let ids: BTreeSet<u32> = world.roster.seats.iter().map(|seat| seat.id).collect();
        ensure(ids.len() == world.roster.seats.len(), || "two members share an id".to_owned())?;
        // A database may forget a member that holds nothing while it is down. It has not left before it is told to.
        let stays = |name: &&String| {
            world
                .roster
                .seat(name)
                .is_some_and(|seat| matches!(seat.state, MemberState::Joined | MemberState::Replacing))
        };
        let members = truth.members.iter().chain(self.members.iter().filter(stays)).cloned().collect();
        if !self.members.is_empty() && !truth.members.is_empty() && self.members != members {
            let changed: Vec<&String> = self.members.symmetric_difference(&members).collect();
            ensure(changed.len() == 1, || format!("{changed:?} joined or left at once"))?;
            let versions =
                truth.up.iter().filter_map(|name| Some(world.objects.pods.get(name)?.revision.as_ref()?.version));
            ensure(versions.collect::<BTreeSet<_>>().len() <= 1, || {
                format!("{changed:?} joined or left on mixed versions")
            })?;
        }
        // A restored record may have forgotten the restart of a member that is to leave.
        let has_slot =
            |name: &String| world.record().and_then(|record| record.slot.as_ref()).is_some_and(|it| it.has(name));
        self.taken_down.retain(|name| {
            truth.members.contains(name) && !truth.up.contains(name) && (has_slot(name) || !may_be_surplus(world, name))
        });
        self.evicted.retain(|name| {
            truth.members.contains(name) && !world.database.is_ready(name) && !may_be_surplus(world, name)
        });
        self.members = if truth.members.is_empty() { truth.members } else { members };
        self.by_rack |= world.resource.as_ref().is_some_and(|resource| resource.spec["rollout"]["strategy"] == "Rack");
        self.unguarded |= world.resource.as_ref().is_none_or(|resource| resource.deleting);
        peers_understand_each_other(world)
    }
}

fn peers_understand_each_other<M: Model>(world: &World<M>) -> Result<(), String> {
    let stances = world.servers().map(|(_, revision, bundle)| {
        (
            revision.peer_tls,
            bundle.text(PEER.authority).unwrap_or_default(),
            bundle.text(PEER.trusted).unwrap_or_default(),
        )
    });
    let stances: BTreeSet<_> = stances.collect();
    stances.iter().flat_map(|one| stances.iter().map(move |other| (one, other))).try_for_each(
        |((level, authority, _), (other, _, trusted))| {
            ensure(level.understands(*other), || format!("peers run on both {level:?} and {other:?}"))?;
            ensure(trusted.contains(authority), || "a member shows a certificate that a peer does not trust".to_owned())
        },
    )
}

fn keeps_members<M: Model>(world: &World<M>, truth: &Truth, set: &str, replicas: u64) -> Result<(), String> {
    let cut = |member: &&String| {
        names::split_pod(member).is_some_and(|(own, ordinal)| own == set && u64::from(ordinal) >= replicas)
    };
    // A joiner that has lost its data along with the record has left no trace, and has nothing to lose.
    let has_left_a_trace = |member: &&String| {
        let stamp = world.disks.get(&names::claim(member)).and_then(|disk| disk.stamp.as_ref());
        world.roster.seat(member).is_some()
            || (stamp.is_some_and(|stamp| stamp.used) && !is_forgotten(world, truth, member))
    };
    truth
        .members
        .difference(&truth.released)
        .filter(has_left_a_trace)
        .find(cut)
        .map_or(Ok(()), |member| Err(format!("{set} shrinks over its member {member}")))
}
