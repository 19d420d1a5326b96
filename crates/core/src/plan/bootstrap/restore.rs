//! The steps of a restore, each of which is an errand.

use std::collections::BTreeSet;

use super::fit;
use crate::api::backup::RestoreSpec;
use crate::api::checks::{RESTORE_DONE, RESTORE_FITS, RESTORE_INTACT};
use crate::api::database::BackupMethod;
use crate::engine::contract::Engine;
use crate::plan::step::{Milestone, Next, Step};
use crate::plan::{checks, found, upkeep};
use crate::stored::backups::{Restore, RestoreSource};
use crate::stored::errand::{Answer, Duty, Errand};
use crate::stored::life::MemberState;
use crate::stored::manifest::Manifest;
use crate::stored::record::Record;
use crate::support::json;
use crate::view::cluster::Cluster;
use crate::view::verdict::Wait;

/// Until the cluster is founded, each edit begins the restore anew. What has been fetched is kept.
pub(in crate::plan) fn note<E: Engine>(cluster: &Cluster<E>, record: &mut Record) {
    let (wanted, spec) = (cluster.topology.spec.shared.bootstrap.restore.as_ref(), record.accepted().0);
    if record.founders.is_empty() && record.restore.as_ref().map(|it| it.spec) != wanted.map(|_| spec) {
        let since = cluster.now();
        let begun = |it: &RestoreSpec| Restore { store: it.store.clone(), since, source: None, spec, seats: None };
        record.restore = wanted.map(begun).map(Box::new);
        record.assign(None, since);
    }
}

/// Whether the founders may have their permits: no server starts before every file has been checked.
pub(in crate::plan) fn is_fetched<E: Engine>(cluster: &Cluster<E>) -> bool {
    let Some(restore) = &cluster.record.restore else { return true };
    restore.source.as_ref().is_some_and(|source| source.shares.parts.is_empty() || cluster.tally().answer.is_some())
}

pub(in crate::plan) fn next<E: Engine>(cluster: &Cluster<E>) -> Option<Next<E>> {
    let restore = cluster.record.restore.as_deref()?;
    let Some(source) = &restore.source else { return Some(choose(cluster, restore)) };
    if restore.seats.as_ref().is_some_and(|seats| *seats != cluster.seats_mark()) {
        return Some(Err(Wait::new(RESTORE_INTACT, "a member has lost its volume while the backup was being loaded")));
    }
    let (duty, method) = (&cluster.record.errand.as_ref()?.duty, E::INFO.backups?);
    let has_founders =
        cluster.record.founders.is_empty() || cluster.permitted().any(|it| it.state == MemberState::Founding);
    if method == BackupMethod::OneMember && !has_founders {
        return Some(Ok(finish(cluster, source)));
    }
    let tally = cluster.tally();
    let (doing, following) = match duty {
        Duty::Prepare => ("restoring", Some(Duty::Load).filter(|_| method == BackupMethod::EveryMember)),
        Duty::Load => ("loading", None),
        _ => ("fetching and checking", Some(Duty::Prepare)),
    };
    let is_needed = *duty != Duty::Fetch || !source.shares.parts.is_empty();
    if is_needed && tally.answer.is_none() {
        let progress = Wait::new(RESTORE_DONE, format!("{doing} the backup: {}% done", tally.percent));
        return Some(Err(tally.obstacle.unwrap_or(progress)));
    }
    match following {
        Some(duty) => (method != BackupMethod::OneMember && is_settled(cluster))
            .then(|| Ok(begin(cluster, restore, source, duty))),
        None => Some(Ok(finish(cluster, source))),
    }
}

/// The gate asks for this last, since any other wait says more.
pub(in crate::plan) fn awaited<E: Engine>(cluster: &Cluster<E>) -> Option<Wait> {
    cluster.is_restoring().then(|| Wait::new(RESTORE_DONE, "the restore goes on once the cluster has formed"))
}

/// Only a pod can reach the store as the members will, so one that waits for its permit looks.
fn choose<E: Engine>(cluster: &Cluster<E>, restore: &Restore) -> Next<E> {
    checks::unplanned(cluster).map_or(Ok(()), Err)?;
    let (tally, searching) =
        (cluster.tally(), || Wait::new(RESTORE_DONE, format!("looking for the backup in {}", restore.store)));
    if let Some(Answer::Chosen { folder, manifest }) = tally.answer {
        return deal(cluster, restore, folder, manifest);
    }
    let is_there =
        |name: &str| cluster.member(name).is_some_and(|it| it.wanted) && cluster.absence(name, false).is_none();
    if cluster.record.errand.as_ref().is_some_and(|errand| errand.members.iter().all(|name| is_there(name))) {
        return Err(tally.obstacle.unwrap_or_else(searching));
    }
    let (Some(member), Some(spec)) =
        (cluster.members.iter().find(|it| is_there(it.name)), &cluster.topology.spec.shared.bootstrap.restore)
    else {
        return Err(cluster.members.iter().find_map(|member| member.pod_trouble()).unwrap_or_else(searching));
    };
    let errand = Errand {
        id: format!("choose-{}", restore.spec),
        members: [member.name.to_owned()].into(),
        store: restore.store.clone(),
        folder: spec.cluster.clone().unwrap_or(cluster.names.cluster.clone()),
        duty: Duty::Choose { namespace: spec.namespace.clone(), backup: spec.id.clone().filter(|id| id != "latest") },
    };
    Ok(cluster.write(|record| record.assign(Some(errand), cluster.now())))
}

fn deal<E: Engine>(cluster: &Cluster<E>, restore: &Restore, folder: &str, manifest: &Manifest) -> Next<E> {
    let founders = found::founders(cluster);
    let shares = fit::deal(cluster, manifest, &founders).map_err(|it| Wait::new(RESTORE_FITS, it.to_string()))?;
    let fetch = format!("fetch-{}", json::hash(&(folder, &manifest.id, &shares.parts)));
    let source = RestoreSource { folder: folder.to_owned(), backup: manifest.id.clone(), fetch, shares };
    let fetching = if source.shares.parts.is_empty() { "" } else { ": each file is fetched and checked first" };
    let milestone = Milestone {
        members: founders.iter().take(1).map(|founder| founder.name.to_owned()).collect(),
        warning: fit::missing_users(cluster, manifest),
        ..Milestone::new("Restore", format!("restoring backup {} from {}{fetching}", manifest.id, restore.store))
    };
    let errand =
        errand(restore, &source, source.fetch.clone(), source.shares.parts.keys().cloned().collect(), Duty::Fetch);
    let step = cluster.advance(|record| {
        record.restore = Some(Box::new(Restore { source: Some(source), ..restore.clone() }));
        record.assign(Some(errand), cluster.now());
    });
    Ok(step.telling(milestone.after(vec![RESTORE_FITS])))
}

fn errand(restore: &Restore, source: &RestoreSource, id: String, members: BTreeSet<String>, duty: Duty) -> Errand {
    Errand { id, members, store: restore.store.clone(), folder: source.folder.clone(), duty }
}

/// Every member has joined, and the engine has nothing left to do.
fn is_settled<E: Engine>(cluster: &Cluster<E>) -> bool {
    cluster.members.iter().all(|member| member.state == MemberState::Joined && member.is_healthy())
        && checks::unplanned(cluster).is_none()
        && cluster.record.slot.is_none()
        && cluster.record.jobs.is_empty()
        && upkeep::next(cluster).next().is_none()
}

fn begin<E: Engine>(cluster: &Cluster<E>, restore: &Restore, source: &RestoreSource, duty: Duty) -> Step<E::Command> {
    let holders = source.shares.parts.keys().cloned();
    let (id, members, message): (_, BTreeSet<String>, _) = match duty {
        Duty::Load => ("load", holders.collect(), "each member loads its share of the backup"),
        _ if source.shares.parts.is_empty() => {
            ("prepare", cluster.record.founders.keys().take(1).cloned().collect(), "the servers restore the snapshot")
        }
        _ => ("prepare", holders.take(1).collect(), "restoring the schema and the logins"),
    };
    let milestone = Milestone { members: members.iter().take(1).cloned().collect(), ..Milestone::new("Load", message) };
    let step = cluster.advance(|record| {
        record.restore = Some(Box::new(Restore { seats: Some(cluster.seats_mark()), ..restore.clone() }));
        record.assign(Some(errand(restore, source, id.to_owned(), members, duty)), cluster.now());
    });
    step.telling(milestone)
}

fn finish<E: Engine>(cluster: &Cluster<E>, source: &RestoreSource) -> Step<E::Command> {
    let step = cluster.advance(|record| {
        E::BACKUPS.outdated_notes().iter().for_each(|note| record.notes.apply(note));
        (record.restore, record.restored_from) = (None, Some(source.backup.clone()));
        record.assign(None, cluster.now());
    });
    step.telling(Milestone::new("Restored", "the restore is complete, and clients may come"))
}
