//! Reads, observes, plans and writes, once.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use super::memory::Memory;
use super::planning::{self, Plan};
use super::platform::{Error, Platform, Source};
use super::{losses, rest};
use crate::api::names::Names;
use crate::api::refusal::Refusal;
use crate::api::status::Waiting;
use crate::engine::contract::Engine;
use crate::plan::secrets::named;
use crate::plan::step::{Milestone, Step, Write};
use crate::plan::volume_edits::{self, Trial};
use crate::stored::roster::{LauncherReport, Roster};
use crate::stored::secrets::SecretData;
use crate::support::memo::Memo;
use crate::view::observation::{Access, Answers};
use crate::view::snapshot::{Installation, Objects, Operation, Resource, Snapshot};

#[derive(Debug)]
pub enum Outcome {
    /// The resource no longer exists.
    Gone,
    /// A write was tried, so another pass is due at once. `milestone` is set if the step was taken or begun.
    Acted { key: String, milestone: Option<Milestone>, result: Result<(), Error> },
    /// There is nothing to do until something changes or time passes.
    Idle {
        waiting: Option<Waiting>,
        has_scheduled_work: bool,
        status_changed: bool,
        refusals: Vec<Refusal>,
        /// For how long only a watch or a launcher can have news.
        rest: Option<Duration>,
    },
}

pub async fn run<E: Engine, P: Platform<E>>(platform: &P, memory: &mut Memory<P::Call>) -> Result<Outcome, Error> {
    // The cache may only show that nothing is to be written. Every write is planned from live reads.
    if !memory.reads_live {
        let Some(look) = look(platform, memory, Source::Cache).await? else { return Ok(Outcome::Gone) };
        if !look.plan.has_a_write(&look.resource) {
            return Ok(idle(memory, look.plan, look.now, false, look.rest));
        }
    }
    let Some(look) = look(platform, memory, Source::Live).await? else { return Ok(Outcome::Gone) };
    let status_changed = look.plan.has_news_for(&look.resource);
    let Look { now, resource, access, mut plan, rest } = look;
    memory.reads_live = plan.step.is_some() || plan.has_news_for_requests();
    let reported = if status_changed { report(platform, &resource, &mut plan).await } else { Ok(()) };
    let requests_changed = plan.has_news_for_requests();
    let reported = match reported {
        Err(Error::Outdated) => reported,
        _ => report_requests(platform, &plan).await.and(reported),
    };
    if reported == Err(Error::Outdated) {
        return Err(Error::Outdated);
    }
    // A status that cannot be written for another reason must not stop the healing.
    let Some(step) = plan.step.take() else {
        return reported.map(|()| idle(memory, plan, now, status_changed || requests_changed, rest));
    };
    Ok(act(platform, memory, &resource, &access, step).await)
}

struct Look<E: Engine> {
    now: Timestamp,
    resource: Resource,
    access: Access,
    plan: Plan<E>,
    rest: Option<Duration>,
}

async fn look<E: Engine, P: Platform<E>>(
    platform: &P,
    memory: &mut Memory<P::Call>,
    source: Source,
) -> Result<Option<Look<E>>, Error> {
    let Some((resource, mut objects)) = platform.read(source).await? else { return Ok(None) };
    let names = Names::new::<E>(&resource.name, &resource.namespace);
    let memo = platform.memo().clone();
    let referenced = named::referenced::<E>(&memo, &resource, objects.record(&names));
    objects.user_secrets = platform.read_secrets(source, &referenced).await?;
    for Trial { key, claim, size } in volume_edits::to_try::<E>(&memo, &names, &resource, &objects) {
        objects.expansions.insert(key, platform.try_expansion(&claim, &size).await);
    }
    objects.stranded = losses::stranded(platform, &objects).await;
    if source == Source::Live {
        memory.note_generation(resource.generation);
    }
    // Before the database is asked, so that what it says is no older than any result.
    memory.collect(|call| platform.reply(call), platform.now());
    if source == Source::Live {
        memory.keep_to(objects.record(&names));
    }
    let installation = platform.installation().clone();
    let launchers = match objects.bundle(&names) {
        Some(bundle) => ask_launchers(platform, &objects, bundle).await,
        None => BTreeMap::new(),
    };
    objects.record_copy = losses::record_copy(platform, &names, &objects, &launchers).await;
    objects.own_volumes = losses::own_volumes(platform, &names, &objects, &launchers).await;
    let access = access(&memo, &names, &installation, &resource, &objects, &launchers);
    let answers = Answers { facts: platform.observe(&access).await, launchers };
    let snapshot = Snapshot {
        now: platform.now(),
        installation,
        resource,
        objects,
        failures: memory.failures.clone(),
        calls: memory.calls.iter().map(|(call, _)| call.clone()).collect(),
        remembers_from: memory.since.unwrap_or(platform.now()),
        memo,
    };
    let plan = planning::plan(&snapshot, &answers);
    let rest = platform.has_lookouts().then(|| rest::length(&snapshot, &answers, &plan)).flatten();
    Ok(Some(Look { now: snapshot.now, resource: snapshot.resource, access, plan, rest }))
}

async fn ask_launchers<E: Engine, P: Platform<E>>(
    platform: &P,
    objects: &Objects,
    bundle: &SecretData,
) -> BTreeMap<String, LauncherReport> {
    let mut questions = Vec::new();
    for (name, pod) in objects.pods.iter().filter(|(_, pod)| pod.running && !pod.meta.terminating) {
        let Some(address) = &pod.address else { continue };
        questions.push(async move {
            let report = platform.ask_launcher(address, bundle).await?;
            (report.pod_uid == pod.meta.uid).then(|| (name.clone(), report))
        });
    }
    futures::future::join_all(questions).await.into_iter().flatten().collect()
}

fn access(
    memo: &Memo,
    names: &Names,
    installation: &Installation,
    resource: &Resource,
    objects: &Objects,
    launchers: &BTreeMap<String, LauncherReport>,
) -> Access {
    let Some(record) = objects.record(names).or(objects.record_copy.as_ref()) else { return Access::default() };
    let running = launchers.iter().filter(|(_, report)| report.running);
    let relays = launchers.keys().filter(|_| record.outside.as_ref().is_some_and(|outside| outside.is_open()));
    Access {
        roster: Roster::shared(memo, record, names, &installation.cluster_domain),
        addresses: running.filter_map(|(name, _)| Some((name.clone(), objects.pods[name].address.clone()?))).collect(),
        receipts: record.jobs.values().filter_map(|job| Some((job.member.clone(), job.receipt.clone()?))).collect(),
        secrets: objects.bundle(names).cloned().unwrap_or_default(),
        at_rest: resource.is_ready() && record.jobs.is_empty() && objects.operations.values().all(Operation::has_ended),
        disrupting: record.slot.is_some(),
        relays: relays.filter_map(|name| objects.pods[name].address.clone()).collect(),
    }
}

fn idle<E: Engine, Handle>(
    memory: &mut Memory<Handle>,
    plan: Plan<E>,
    now: Timestamp,
    status_changed: bool,
    rest: Option<Duration>,
) -> Outcome {
    memory.rest(&plan.pending);
    // No watch tells of a task's end either, so the database is asked as often as for the cluster's own waits.
    let for_operation = plan.operation_wait.map(|wait| Waiting {
        check: wait.check.name.to_owned(),
        member: wait.member,
        message: wait.message,
        advice: None,
        until: None,
        since: now,
    });
    let (waiting, has_scheduled_work) = (plan.status.waiting.or(for_operation), plan.has_scheduled_work);
    Outcome::Idle { waiting, has_scheduled_work, status_changed, refusals: plan.refusals, rest }
}

async fn report<E: Engine, P: Platform<E>>(platform: &P, resource: &Resource, plan: &mut Plan<E>) -> Result<(), Error> {
    platform.write_status(resource, &plan.status).await?;
    for event in std::mem::take(&mut plan.events) {
        platform.publish(resource, event).await;
    }
    Ok(())
}

/// One that cannot be written holds up no other.
async fn report_requests<E: Engine, P: Platform<E>>(platform: &P, plan: &Plan<E>) -> Result<(), Error> {
    let mut result = Ok(());
    for write in &plan.operations {
        result = result.and(platform.write_operation(write).await);
    }
    for write in &plan.backups {
        result = result.and(platform.write_backup(write).await);
    }
    result
}

async fn act<E: Engine, P: Platform<E>>(
    platform: &P,
    memory: &mut Memory<P::Call>,
    resource: &Resource,
    access: &Access,
    step: Step<E::Command>,
) -> Outcome {
    let key = step.write.key();
    let written = platform.write(resource, access, &step.write).await;
    let result = memory.note(&step.write, written, |call| platform.reply(call), platform.now());
    let milestone = step.milestone.filter(|_| result.is_ok());
    let reason = if let Write::Perform { command, .. } = &step.write { E::REPORTS.reason(command) } else { None };
    for event in milestone.iter().flat_map(|milestone| milestone.events(reason)).collect::<Vec<_>>() {
        platform.publish(resource, event).await;
    }
    Outcome::Acted { key, milestone, result }
}
