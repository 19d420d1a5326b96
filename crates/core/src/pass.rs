//! One pass over one cluster: read, observe, plan, write. The controller and the simulator share it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use crate::Engine;
use crate::api::{ClusterStatus, Quantity, Waiting};
use crate::memo::Memo;
use crate::names::Names;
use crate::observation::{Access, Answers};
use crate::plan::{Plan, plan, secrets, volumes};
use crate::roster::{LauncherReport, Roster};
use crate::secrets::SecretData;
use crate::snapshot::{Expansion, Failure, Installation, Objects, Operation, Resource, Sent, Snapshot};
use crate::step::{Event, Milestone, OperationWrite, Step, Write, command_id};
use crate::verdict::Refusal;

const FIRST_RETRY: SignedDuration = SignedDuration::from_millis(500);
const LONGEST_RETRY: SignedDuration = SignedDuration::from_secs(30);
/// A running command that no rule has asked after for this long is forgotten.
const UNWANTED_AFTER: SignedDuration = SignedDuration::from_hours(1);

/// The world around one cluster: Kubernetes, the pods and the clock.
pub trait Platform<E: Engine>: Sync {
    fn now(&self) -> Timestamp;
    fn installation(&self) -> &Installation;
    fn memo(&self) -> &Arc<Memo>;
    /// The resource and its objects, or `None` if the resource is gone.
    fn read(&self, source: Source) -> impl Future<Output = Result<Option<(Resource, Objects)>, Error>> + Send;
    /// Those of these Secrets that exist.
    fn read_secrets(
        &self,
        source: Source,
        names: &BTreeSet<String>,
    ) -> impl Future<Output = Result<BTreeMap<String, SecretData>, Error>> + Send;

    /// Asks whether a claim could grow to this size, and changes nothing.
    fn try_expansion(&self, claim: &str, size: &Quantity) -> impl Future<Output = Expansion> + Send;

    fn ask_launcher(&self, address: &str, bundle: &SecretData) -> impl Future<Output = Option<LauncherReport>> + Send;
    fn observe(&self, access: &Access) -> impl Future<Output = E::Facts> + Send;
    fn write(
        &self,
        resource: &Resource,
        access: &Access,
        write: &Write<E::Command>,
    ) -> impl Future<Output = Result<(), Error>> + Send;
    /// Replaces the status, if the resource has not changed since it was read.
    fn write_status(
        &self,
        resource: &Resource,
        status: &ClusterStatus,
    ) -> impl Future<Output = Result<(), Error>> + Send;
    fn write_operation(&self, write: &OperationWrite) -> impl Future<Output = Result<(), Error>> + Send;

    fn publish(&self, resource: &Resource, event: Event) -> impl Future<Output = ()> + Send;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The watches' copy, which may be of any age.
    Cache,
    Live,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A precondition failed. The next pass plans from what is there now.
    #[error("the object changed since it was read")]
    Outdated,
    /// A command has been sent and has not ended. Writing it again asks how it stands.
    #[error("it is still running")]
    Running,
    #[error("{0}")]
    Failed(String),
}

/// What the operator keeps between a cluster's passes. Losing it costs time and nothing else.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    pub failures: BTreeMap<String, Failure>,
    pub commands: BTreeMap<String, Sent>,
    /// The next pass does not begin with the caches, as when they may not show the last pass's writes yet.
    pub reads_live: bool,
    /// The generation that `failures` are about. An edit may be their cure, so it ends their backoff.
    generation: i64,
    /// When the first pass began.
    since: Option<Timestamp>,
}

#[derive(Debug)]
pub enum Outcome {
    /// The resource no longer exists.
    Gone,
    /// A write was tried, so another pass is due at once. `milestone` is set if the step was taken or begun.
    Acted { key: String, milestone: Option<Milestone>, result: Result<(), Error> },
    /// There is nothing to do until something changes or time passes.
    Idle { waiting: Option<Waiting>, status_changed: bool, refusals: Vec<Refusal> },
}

pub async fn run<E: Engine, P: Platform<E>>(platform: &P, memory: &mut Memory) -> Result<Outcome, Error> {
    // The cache may only show that nothing is to be written. Every write is planned from live reads.
    if !memory.reads_live {
        let Some(look) = look(platform, memory, Source::Cache).await? else { return Ok(Outcome::Gone) };
        if look.plan.step.is_none() && look.plan.operations.is_empty() && !look.has_news() {
            return Ok(idle(memory, look.plan, look.now, false));
        }
    }
    let Some(look) = look(platform, memory, Source::Live).await? else { return Ok(Outcome::Gone) };
    let status_changed = look.has_news();
    let Look { now, resource, access, mut plan } = look;
    memory.reads_live = plan.step.is_some() || !plan.operations.is_empty();
    let reported = if status_changed { report(platform, &resource, &mut plan).await } else { Ok(()) };
    let operations_changed = !plan.operations.is_empty();
    let reported = match reported {
        Err(Error::Outdated) => reported,
        _ => report_operations(platform, &plan).await.and(reported),
    };
    if reported == Err(Error::Outdated) {
        return Err(Error::Outdated);
    }
    // A status that cannot be written for another reason must not stop the healing.
    let Some(step) = plan.step.take() else {
        return reported.map(|()| idle(memory, plan, now, status_changed || operations_changed));
    };
    Ok(act(platform, memory, &resource, &access, step).await)
}

struct Look<E: Engine> {
    now: Timestamp,
    resource: Resource,
    access: Access,
    plan: Plan<E>,
}

impl<E: Engine> Look<E> {
    fn has_news(&self) -> bool {
        self.resource.status.as_ref() != Some(&self.plan.status)
    }
}

async fn look<E: Engine, P: Platform<E>>(
    platform: &P,
    memory: &mut Memory,
    source: Source,
) -> Result<Option<Look<E>>, Error> {
    let Some((resource, mut objects)) = platform.read(source).await? else { return Ok(None) };
    let names = Names::new::<E>(&resource.name, &resource.namespace);
    let memo = platform.memo().clone();
    let referenced = secrets::referenced::<E>(&memo, &resource, objects.record(&names));
    objects.user_secrets = platform.read_secrets(source, &referenced).await?;
    for (claim, rack) in volumes::to_try::<E>(&memo, &names, &resource, &objects) {
        objects.expansions.insert(rack.id, platform.try_expansion(&claim, &rack.size).await);
    }
    let remembers_from = *memory.since.get_or_insert(platform.now());
    if std::mem::replace(&mut memory.generation, resource.generation) != resource.generation {
        memory.failures.clear();
    }
    let installation = platform.installation().clone();
    let launchers = match objects.bundle(&names) {
        Some(bundle) => ask_launchers(platform, &objects, bundle).await,
        None => BTreeMap::new(),
    };
    let access = access(&names, &installation, &resource, &objects, &launchers);
    let answers = Answers { facts: platform.observe(&access).await, launchers };
    let snapshot = Snapshot {
        now: platform.now(),
        installation,
        resource,
        objects,
        failures: memory.failures.clone(),
        commands: memory.commands.clone(),
        remembers_from,
        memo,
    };
    let plan = plan(&snapshot, &answers);
    Ok(Some(Look { now: snapshot.now, resource: snapshot.resource, access, plan }))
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
    names: &Names,
    installation: &Installation,
    resource: &Resource,
    objects: &Objects,
    launchers: &BTreeMap<String, LauncherReport>,
) -> Access {
    let Some(record) = objects.record(names) else { return Access::default() };
    let running = launchers.iter().filter(|(_, report)| report.running);
    Access {
        roster: Roster::of(record, names, &installation.cluster_domain),
        addresses: running.filter_map(|(name, _)| Some((name.clone(), objects.pods[name].address.clone()?))).collect(),
        secrets: objects.bundle(names).cloned().unwrap_or_default(),
        at_rest: resource.is_ready() && objects.operations.values().all(Operation::has_ended),
        disrupting: record.slot.is_some(),
    }
}

fn idle<E: Engine>(memory: &mut Memory, plan: Plan<E>, now: Timestamp, status_changed: bool) -> Outcome {
    memory.failures.retain(|key, _| plan.failing.contains(key));
    memory.commands.retain(|_, sent| match sent {
        Sent::Running { ask_at, .. } => *ask_at + UNWANTED_AFTER > now,
        // Hours of work are not done again because the record could not be told of them at once.
        Sent::Succeeded => plan.record_failing,
    });
    // No watch tells of a task's end either, so the database is asked as often as for the cluster's own waits.
    let for_operation = plan.operation_wait.map(|wait| Waiting {
        check: wait.check.to_owned(),
        member: wait.member,
        message: wait.message,
        since: now,
    });
    Outcome::Idle { waiting: plan.status.waiting.or(for_operation), status_changed, refusals: plan.refusals }
}

async fn report<E: Engine, P: Platform<E>>(platform: &P, resource: &Resource, plan: &mut Plan<E>) -> Result<(), Error> {
    platform.write_status(resource, &plan.status).await?;
    for event in std::mem::take(&mut plan.events) {
        platform.publish(resource, event).await;
    }
    Ok(())
}

/// One that cannot be written holds up no other.
async fn report_operations<E: Engine, P: Platform<E>>(platform: &P, plan: &Plan<E>) -> Result<(), Error> {
    let mut result = Ok(());
    for write in &plan.operations {
        result = result.and(platform.write_operation(write).await);
    }
    result
}

async fn act<E: Engine, P: Platform<E>>(
    platform: &P,
    memory: &mut Memory,
    resource: &Resource,
    access: &Access,
    step: Step<E::Command>,
) -> Outcome {
    let key = step.write.key();
    let result = platform.write(resource, access, &step.write).await;
    let was_running = match &step.write {
        Write::Perform(command) => memory.note_command(command_id(command), &result, platform.now()),
        _ => false,
    };
    let milestone = step.milestone.filter(|_| !was_running && matches!(result, Ok(()) | Err(Error::Running)));
    for event in milestone.as_ref().map(Milestone::events).unwrap_or_default() {
        platform.publish(resource, event).await;
    }
    match &result {
        Ok(()) => drop(memory.failures.remove(&key)),
        Err(Error::Failed(message)) => memory.note_failure(&key, message, platform.now()),
        Err(Error::Outdated | Error::Running) => {}
    }
    Outcome::Acted { key, milestone, result }
}

impl Memory {
    /// Says whether the command was running before.
    fn note_command(&mut self, id: String, result: &Result<(), Error>, now: Timestamp) -> bool {
        let running_since = match self.commands.remove(&id) {
            Some(Sent::Running { since, .. }) => Some(since),
            _ => None,
        };
        let since = running_since.unwrap_or(now);
        let ask_at = now + (now.duration_since(since) / 10).clamp(FIRST_RETRY, LONGEST_RETRY);
        match result {
            Ok(()) => self.commands.insert(id, Sent::Succeeded),
            Err(Error::Running) => self.commands.insert(id, Sent::Running { since, ask_at }),
            Err(_) => None,
        };
        running_since.is_some()
    }

    fn note_failure(&mut self, key: &str, message: &str, now: Timestamp) {
        let attempts = self.failures.get(key).map_or(1, |failure| failure.attempts.saturating_add(1));
        let delay = (FIRST_RETRY * (1 << (attempts - 1).min(16))).min(LONGEST_RETRY);
        self.failures.insert(key.to_owned(), Failure { message: message.to_owned(), attempts, retry_at: now + delay });
    }
}
