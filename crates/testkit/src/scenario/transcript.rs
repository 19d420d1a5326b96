//! What a scenario prints.

use std::collections::BTreeMap;

use rackwright_core::api::KeyspaceRepair;
use rackwright_core::engine::model::Model;
use rackwright_core::internal::{
    ClusterStatus, Condition, ConditionStatus, JobStatus, LastAction, MEMBER_PAIR, Objects, Operation, WorkState,
};
use rackwright_core::stored::{Credentials, PEER};
use rackwright_simulator::simulation::Simulation;
use rackwright_simulator::state::Entry;
use rackwright_simulator::world::World;

const GENERATED_LENGTH: usize = 32;

/// The steps and warnings since the last call.
pub fn journal<M: Model>(simulation: &mut Simulation<M>) -> Vec<String> {
    let line = |entry: Entry| match entry {
        Entry::Step(step) if step.action == "Command" => Some(format!("  {}", step.message)),
        Entry::Step(step) if !step.is_news() => None,
        Entry::Step(step) if step.members.is_empty() => Some(format!("{}: {}", step.action, step.message)),
        Entry::Step(step) => Some(format!("{} {}", step.action, step.members.join(" "))),
        Entry::Warning(event) => Some(format!("! {}: {}", event.reason, event.message.replace('\n', " | "))),
    };
    let mut lines: Vec<String> = std::mem::take(&mut simulation.state().journal).into_iter().filter_map(line).collect();
    // A command is safe to repeat, and is repeated when the operator dies before it has noted it.
    lines.dedup_by(|later, earlier| later == earlier && later.starts_with(' '));
    lines
}

/// Where things stand: by the database's truth, then by status.
pub fn summary<M: Model>(simulation: &mut Simulation<M>) -> Vec<String> {
    let truth = simulation.world().database.truth();
    let members =
        truth.members.iter().map(|name| if truth.up.contains(name) { name.clone() } else { format!("({name})") });
    let database = format!("{} [{}]", if truth.serving { "serving" } else { "not serving" }, join(members));
    let Some(status) = simulation.status().filter(|_| simulation.operator_runs) else {
        let resource = if simulation.world().resource.is_some() { "" } else { "; no resource" };
        return vec![format!("= {database}{resource}")];
    };
    let flags = ["Ready", "Upgrading", "Error", "Paused"].into_iter().filter(|kind| status.is(kind)).map(str::to_owned);
    let facts = [format!("{:?}", status.phase), status.ready_of_desired.clone()]
        .into_iter()
        .chain(status.current_version.clone());
    let mut lines = vec![format!("= {database}; {}", join(facts.chain(flags)))];
    lines.extend(status.waiting.map(|waiting| format!("  waiting for {}: {}", waiting.check, waiting.message)));
    lines
}

/// A line for each operation, by name.
pub fn operations(objects: &Objects) -> BTreeMap<String, String> {
    let line = |name: &str, operation: &Operation| {
        let status = operation.status.clone().unwrap_or_default();
        let members = join(status.members.iter().map(|member| {
            let answer = member.message.as_ref().filter(|_| member.state == WorkState::Done);
            format!("{}:{:?}{}", member.name, member.state, answer.map(|text| format!("({text})")).unwrap_or_default())
        }));
        format!("* {name} {:?} [{members}] {}", status.phase, status.message.unwrap_or_default()).trim_end().to_owned()
    };
    objects.operations.iter().map(|(name, operation)| (name.clone(), line(name, operation))).collect()
}

/// A line for each backup, by name.
pub fn backups(objects: &Objects) -> impl Iterator<Item = (String, String)> {
    objects.backups.iter().map(|(name, request)| {
        let status = request.status.clone().unwrap_or_default();
        let line = format!("* {name} {:?} {}", status.phase, status.message.unwrap_or_default());
        (format!("backup/{name}"), line.trim_end().to_owned())
    })
}

pub fn show<M: Model>(simulation: &mut Simulation<M>, what: &str) -> Result<Vec<String>, String> {
    let status = simulation.status().unwrap_or_default();
    let world = simulation.world();
    let objects = &world.objects;
    Ok(match what {
        "objects" => vec![
            format!(
                "statefulsets: {}",
                join(objects.stateful_sets.iter().map(|(name, set)| format!("{name}={}", set.replicas)))
            ),
            format!("claims: {}", join(objects.claims.keys().cloned())),
            format!("services: {}", join(objects.services.keys().cloned())),
            format!("kept: {}", join(objects.config_maps.keys().chain(objects.secrets.keys()).cloned())),
        ],
        "finalizers" => vec![format!(
            "finalizers: {}",
            join(world.resource.iter().flat_map(|resource| resource.finalizers.clone()))
        )],
        "spec" => world.resource.iter().map(|resource| resource.spec.to_string()).collect(),
        "ids" => vec![join(world.roster.seats.iter().map(|seat| format!("{}={}", seat.name, seat.id)))],
        "database" => world.database.truth().details,
        "outsiders" => {
            let (truth, seen) =
                (world.database.truth(), status.outsiders.iter().map(|it| format!("{} {:?}", it.name, it.state)));
            vec![format!(
                "outsiders: {}; in status: {}; changed there: {}",
                join(truth.outsiders.into_iter()),
                join(seen),
                join(truth.traces.into_iter())
            )]
        }
        "operations" => vec![
            format!("operations: {}", join(objects.operations.keys().cloned())),
            format!(
                "in the record: {}",
                join(
                    objects
                        .record(&world.names)
                        .into_iter()
                        .flat_map(|record| record.operations.values())
                        .map(|entry| entry.name.clone())
                )
            ),
        ],
        "backups" => {
            let folders = world.store.folders.values();
            let held =
                folders.map(|folder| format!("{} backups in {} chunks", folder.manifests.len(), folder.chunks.len()));
            let age = |time| world.now.duration_since(time).as_hours();
            let summary = status.backup.unwrap_or_default();
            vec![
                format!("requests: {}", objects.backups.len()),
                format!("store: {}", join(held)),
                format!(
                    "hours since the last: {:?}, until the next: {:?}",
                    summary.last_success_time.map(age),
                    summary.next_time.map(|it| -age(it))
                ),
            ]
        }
        "backup-conditions" => {
            conditions(&status).into_iter().filter(|it| it.starts_with("Backup") || it.contains("Restor")).collect()
        }
        "volumes" => {
            let sets =
                objects.stateful_sets.iter().map(|(name, set)| (name, set.claim_templates.first().map(|it| &it.size)));
            let claims = objects.claims.iter().map(|(name, claim)| (name, claim.capacity.as_ref()));
            vec![join(sets.chain(claims).filter_map(|(name, size)| Some(format!("{name}={}", size?))))]
        }
        "classes" => vec![join(
            objects.claims.iter().filter_map(|(name, claim)| Some(format!("{name}={}", claim.class.as_ref()?))),
        )],
        "services" => vec![format!("services: {}", join(objects.services.keys().cloned()))],
        "common" => {
            let claims = objects.claims.values().map(|it| &it.meta).chain(objects.pods.values().map(|it| &it.meta));
            let kept =
                objects.secrets.values().map(|it| &it.meta).chain(objects.config_maps.values().map(|it| &it.meta));
            let marks = std::collections::BTreeSet::from_iter(
                claims.chain(kept).map(|meta| meta.common.as_deref().unwrap_or("none")),
            );
            marks.into_iter().map(str::to_owned).collect()
        }
        "jobs" => {
            let job = |job: &JobStatus| {
                format!("{}: {}{}", job.id, job.description, job.stopping.as_ref().map_or("", |_| ", stopping"))
            };
            let running =
                world.database.jobs().map(|jobs| join(jobs.running().map(|(_, command, _)| command.to_string())));
            vec![
                format!("in status: {}", join(status.jobs.iter().map(job))),
                format!("on the servers: {}", running.unwrap_or_default()),
            ]
        }
        "advice" => vec![status.waiting.and_then(|waiting| waiting.advice).unwrap_or("no advice".to_owned())],
        "logins" => logins(world),
        "policies" => vec![format!("policies: {}", join(objects.policies.keys().cloned()))],
        "repair" => repair(world, &status),
        "certificates" => certificates(world, &status),
        "racks" => racks(&status),
        "reports" => reports(&status),
        "conditions" => conditions(&status),
        _ => return Err(format!("there is nothing to show called {what:?}")),
    })
}

/// For each running server: its level, whose certificate it shows its peers, and how many authorities it trusts.
fn certificates<M: Model>(world: &World<M>, status: &ClusterStatus) -> Vec<String> {
    let servers = world.servers().map(|(name, revision, bundle)| {
        let shown = bundle.text(PEER.pair.certificate);
        let users = world.user_secrets.iter().find(|(_, secret)| secret.text("tls.crt") == shown);
        let own = if shown == bundle.text(MEMBER_PAIR.certificate) { "issued" } else { "earlier" };
        let trusted = bundle.text(PEER.trusted).unwrap_or_default().matches("BEGIN").count();
        format!("{name}:{:?}:{}:{trusted}", revision.peer_tls, users.map_or(own, |(secret, _)| secret))
    });
    let left = status.certificates_expire_at.map(|expiry| expiry.duration_since(world.now).as_secs_f64() / 86_400.0);
    vec![join(servers), format!("days left: {:.0}", left.unwrap_or(f64::NAN))]
}

/// What the clients' Secrets say, and what the bundle gives the database.
fn logins<M: Model>(world: &World<M>) -> Vec<String> {
    let text = |Credentials { username, password }| {
        format!("{username}:{}", if password.len() == GENERATED_LENGTH { "generated" } else { &password })
    };
    let is_for_clients = |name: &&String| name.contains("-user-") || name.ends_with("-connection");
    let secrets = world.objects.secrets.iter().filter(|(name, _)| is_for_clients(name));
    let secrets =
        secrets.map(|(name, secret)| format!("{name}={}", secret.data.credentials().map(text).unwrap_or_default()));
    let bundle = world.objects.bundle(&world.names).cloned().unwrap_or_default();
    let users = bundle.logins().into_iter().map(|login| login.credentials);
    let taken = bundle.credentials().into_iter().chain(bundle.former_administrator()).chain(users);
    vec![format!("secrets: {}", join(secrets)), format!("bundle: {}", join(taken.map(text)))]
}

fn repair<M: Model>(world: &World<M>, status: &ClusterStatus) -> Vec<String> {
    let line = |keyspace: &KeyspaceRepair| {
        let hours = keyspace.last_repair_time.map(|time| world.now.duration_since(time).as_hours());
        let last = hours.map_or("never repaired".to_owned(), |hours| format!("repaired {hours}h ago"));
        let run = keyspace.percent_done.map(|percent| format!("{percent}% done"));
        let parts = Vec::from_iter([last].into_iter().chain(run).chain(keyspace.failure.clone()));
        format!("{}: {}", keyspace.name, parts.join("; "))
    };
    status.repair.iter().flat_map(|repair| &repair.keyspaces).map(line).collect()
}

fn racks(status: &ClusterStatus) -> Vec<String> {
    let action = |action: &Option<LastAction>| {
        action.as_ref().map_or("-".to_owned(), |action| format!("{} {:?}", action.name, action.state))
    };
    let racks = status.groups.iter().flat_map(|group| group.racks.iter().map(move |rack| (&group.name, rack)));
    let lines = racks.map(|(group, rack)| {
        let members = rack
            .members
            .iter()
            .map(|member| format!("{}:{:?}:{}", member.name, member.state, member.version.as_deref().unwrap_or("-")));
        format!("{group}/{}: {:?}, {} [{}]", rack.name, rack.phase, action(&rack.last_action), join(members))
    });
    [format!("cluster: {:?}, {}", status.phase, action(&status.last_action))].into_iter().chain(lines).collect()
}

fn reports(status: &ClusterStatus) -> Vec<String> {
    let reports = &status.in_progress;
    let upscale = reports.upscale.iter().flat_map(|report| &report.nodes);
    let upgrade = reports.upgrade.iter().flat_map(|report| &report.nodes);
    let downscale = reports.downscale.iter().flat_map(|downscale| &downscale.report.nodes);
    let mut lines: Vec<String> = upscale.map(|node| format!("upscale {} {:?}", node.name, node.status)).collect();
    lines.extend(
        upgrade.map(|node| {
            format!("upgrade {} {:?} {}", node.name, node.status, node.predicate.as_deref().unwrap_or("-"))
        }),
    );
    lines.extend(downscale.map(|node| format!("downscale {} {:?}", node.name, node.shutdown_status)));
    lines
}

fn conditions(status: &ClusterStatus) -> Vec<String> {
    let line = |condition: &Condition| {
        let message = if condition.status == ConditionStatus::True { condition.message.as_str() } else { "" };
        format!("{}={:?} {} {message}", condition.kind, condition.status, condition.reason).trim_end().to_owned()
    };
    status.conditions.iter().map(line).collect()
}

fn join(items: impl Iterator<Item = String>) -> String {
    let items: Vec<String> = items.collect();
    if items.is_empty() { "none".to_owned() } else { items.join(" ") }
}
