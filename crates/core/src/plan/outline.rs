//! The members' steps for a cluster that is too large to simulate, where every pass would look at every member.
//!
//! The real rules judge the spec and give the order. Each kind of step is then taken for all its members at once,
//! on pods that are always well, and with no database.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::accept::{self, NoRecord};
use super::{agenda, found, layout, restart, secrets, stop, tidy, volumes};
use crate::api::Quantity;
use crate::cluster::{Cluster, Member, Topologies};
use crate::engine::{Chore, STAGE_NOTE};
use crate::names::{self, Names};
use crate::observation::{Answers, Liveness, MemberView};
use crate::record::Record;
use crate::roster::{LauncherReport, MemberState, Stamp};
use crate::snapshot::{Claim, ConfigMap, Installation, Meta, Objects, Pod, Resource, Snapshot};
use crate::step::Milestone;
use crate::validate::validate;
use crate::verdict::{Refusal, Wait};
use crate::{Engine, json, quorum, report};

/// A healthy cluster, as its last spec left it.
pub struct Outline<E: Engine> {
    snapshot: Snapshot,
    answers: Answers<E>,
    /// By member.
    volumes: BTreeMap<String, Quantity>,
}

/// What an accepted spec leads to.
#[derive(Default)]
pub struct Course {
    pub steps: Vec<Milestone>,
    pub warnings: Vec<String>,
    /// Where the operator would stop short of the spec.
    pub waiting: Option<Wait>,
}

/// The number of a valid spec's members, or of its racks if that is larger.
pub fn size<E: Engine>(resource: &Resource) -> Option<usize> {
    let names = Names::new::<E>(&resource.name, &resource.namespace);
    let topology = validate::<E>(&Default::default(), &names, &resource.spec).ok()?;
    Some(topology.members().max(topology.racks.len()))
}

impl<E: Engine> Outline<E> {
    /// `facts` are what the database would say of no member in particular.
    pub fn new(installation: Installation, facts: E::Facts) -> Self {
        let snapshot = Snapshot {
            now: Timestamp::UNIX_EPOCH,
            installation,
            resource: Resource::default(),
            objects: Objects::default(),
            failures: BTreeMap::new(),
            commands: BTreeMap::new(),
            remembers_from: Timestamp::UNIX_EPOCH,
            memo: Default::default(),
        };
        Self { snapshot, answers: Answers { launchers: BTreeMap::new(), facts }, volumes: BTreeMap::new() }
    }

    /// Takes the cluster to this resource's spec.
    pub fn converge(&mut self, resource: Resource) -> Result<Course, Vec<Refusal>> {
        let names = Names::new::<E>(&resource.name, &resource.namespace);
        self.snapshot.resource = resource;
        let mut record = match accept::intake(&names, &self.snapshot, &self.answers) {
            Ok((record, refusals)) if refusals.is_empty() => record.into_owned(),
            Ok((_, refusals)) | Err(NoRecord::Refused(refusals)) => return Err(refusals),
            Err(NoRecord::Unusable(wait)) => unreachable!("the record is the outline's own: {}", wait.message),
        };
        let mut course = Course::default();
        loop {
            self.realise(&names, &record);
            let topologies = Topologies::of(&self.snapshot.memo, &record, &names).expect("its specs were accepted");
            let mut cluster = Cluster::new(&names, &self.snapshot, &self.answers, &record, &topologies);
            cluster.members.iter_mut().filter(|member| member.state.is_permitted()).for_each(call_healthy);
            let next = layout::update(&cluster).or_else(|| next_phase(&cluster, &mut course, &mut self.volumes));
            match next {
                Some(next) => record = next,
                None => return Ok(conclude(&cluster, course)),
            }
        }
    }

    /// Kubernetes as the record wants it. A pod with no revision counts as made from its rack's template.
    fn realise(&mut self, names: &Names, record: &Record) {
        let permitted =
            || record.members.iter().filter(|(_, member)| member.state.is_permitted()).map(|(name, _)| name);
        let now = self.snapshot.now;
        let pod = Pod {
            meta: Meta::default(),
            address: None,
            revision: None,
            ready: true,
            created: now,
            since: now,
            running: true,
            fault: None,
            nudged_at: None,
        };
        let stamp = Stamp { volume: String::new(), used: true };
        let staged = E::INFO.live_note.and_then(|key| record.notes.get(key)).cloned();
        let report = LauncherReport { pod_uid: String::new(), stamp, running: true, staged, bundle: None };
        let claim = |size: &Quantity| Claim { capacity: Some(size.clone()), ..Claim::default() };
        self.answers.launchers = permitted().map(|name| (name.clone(), report.clone())).collect();
        self.snapshot.objects = Objects {
            config_maps: [(names.record(), ConfigMap { meta: Meta::default(), record: Ok(record.clone()) })].into(),
            pods: permitted().map(|name| (name.clone(), pod.clone())).collect(),
            claims: self.volumes.iter().map(|(name, size)| (names::claim(name), claim(size))).collect(),
            ..Objects::default()
        };
    }
}

fn call_healthy(member: &mut Member) {
    let version = Some(member.revision.version);
    member.view = MemberView { listed: Some(true), liveness: Liveness::Up, version, ..MemberView::default() };
}

/// The record after the next kind of step, in the agenda's order.
fn next_phase<E: Engine>(
    cluster: &Cluster<E>,
    course: &mut Course,
    sizes: &mut BTreeMap<String, Quantity>,
) -> Option<Record> {
    let mut record = cluster.record.clone();
    let (joiners, leavers, due) = (agenda::joiners(cluster), agenda::leavers(cluster), agenda::restarts(cluster));
    let digest = secrets_digest(cluster);
    if cluster.controls.stopped != record.stopped {
        course.steps.extend(stop::next(cluster).into_iter().filter_map(|wish| wish.ok()?.milestone));
        record.stopped = cluster.controls.stopped;
    } else if record.stopped || course.waiting.is_some() {
        return None;
    } else if record.notes.get(secrets::SECRETS_NOTE) != digest.as_ref() {
        record.notes.remove(secrets::SECRETS_NOTE);
        record.notes.extend(digest.map(|digest| (secrets::SECRETS_NOTE.to_owned(), digest)));
    } else if cluster.members.iter().any(|member| member.state == MemberState::Left) {
        course.steps.extend(tidy::next(cluster).into_iter().filter_map(|wish| wish.ok()?.milestone));
        record.members.retain(|_, member| member.state != MemberState::Left);
        sizes.retain(|name, _| record.members.contains_key(name));
    } else if !joiners.is_empty() {
        sizes.extend(joiners.iter().map(|it| (it.name.to_owned(), cluster.rack_of(it).target.plan.size.clone())));
        course.steps.extend(join(cluster, &joiners, &mut record));
    } else if !leavers.is_empty() {
        for Member { name, .. } in leavers {
            course.steps.push(Milestone::on("Remove", name, format!("{name} is leaving")));
            record.member_mut(name).state = MemberState::Left;
        }
    } else if cluster.racks.iter().any(|rack| rack.dropped) {
        for rack in cluster.racks.iter().filter(|rack| rack.dropped) {
            course.steps.push(tidy::rack_removal::<E>(rack));
            record.racks.remove(rack.id);
        }
    } else if !due.is_empty() {
        course.waiting = due.into_iter().try_for_each(|member| roll(cluster, member, &mut record, course)).err();
    } else if volumes::turn(cluster).is_some() {
        course
            .steps
            .extend(cluster.racks.iter().flat_map(|rack| volumes::asks(cluster, rack)).filter_map(|it| it.milestone));
        sizes.extend(
            cluster.members.iter().map(|it| (it.name.to_owned(), cluster.rack_of(it).target.plan.size.clone())),
        );
    } else {
        for chore in E::chores(cluster) {
            let (Chore::Remember { key, value } | Chore::DoAndRemember { key, value, .. }) = chore else { continue };
            if key == STAGE_NOTE {
                record.restarted.clear();
            }
            record.notes.insert(key, value);
        }
    }
    (record != *cluster.record || volumes::turn(cluster).is_some()).then_some(record)
}

fn join<E: Engine>(cluster: &Cluster<E>, joiners: &[&Member], record: &mut Record) -> Vec<Milestone> {
    let founders = if cluster.has_formed() { Vec::new() } else { found::founders(cluster) };
    let founders: Vec<String> = founders.iter().map(|founder| founder.name.to_owned()).collect();
    let mut steps = Vec::from_iter((!founders.is_empty()).then(|| found::milestone(founders.clone())));
    for Member { name, .. } in joiners {
        record.permit(name, MemberState::Joined, name, u32::MAX);
        if !founders.iter().any(|founder| founder == name) {
            steps.push(Milestone::on("Join", name, format!("{name} may join")));
        }
    }
    steps
}

fn roll<E: Engine>(
    cluster: &Cluster<E>,
    member: &Member,
    record: &mut Record,
    course: &mut Course,
) -> Result<(), Wait> {
    let within_limit = restart::within_limit_after(cluster, &[member], &record.restarted);
    let passed = within_limit.and(quorum::survives_restart(cluster, member)).verdict()?;
    course.steps.push(restart::milestone(member.name, agenda::restart_cause(cluster, member)).after(passed));
    let rack = cluster.rack_of(member);
    record.rack_mut(rack.id).template = rack.target.source.clone();
    record.restarted.insert(member.name.to_owned());
    Ok(())
}

/// With no Secret to read, another name stands for other content.
fn secrets_digest<E: Engine>(cluster: &Cluster<E>) -> Option<String> {
    let spec = &cluster.topology.spec;
    let administrator = spec.shared.credentials.iter().filter(|_| E::INFO.restarts_for_administrator);
    let own = E::secrets(spec).into_iter().filter(|secret| secret.restarts).map(|secret| secret.name);
    let names: Vec<String> = own.chain(administrator.map(|named| named.secret_name.clone())).collect();
    (!names.is_empty()).then(|| json::hash(&names))
}

fn conclude<E: Engine>(cluster: &Cluster<E>, course: Course) -> Course {
    let warnings = E::advisories(cluster).into_iter().filter_map(|advisory| advisory.warning).collect();
    if cluster.controls.paused && !course.steps.is_empty() {
        return Course { steps: Vec::new(), warnings, waiting: Some(report::paused()) };
    }
    Course { warnings, ..course }
}
