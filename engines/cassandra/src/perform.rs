//! Carries a command out.

use std::collections::BTreeMap;
use std::time::Duration;

use rackwright_core::view::{Access, Performed};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::command::{Command, Job, Request, Stoppable};
use crate::jolokia::{self, Agent, Operation, STORAGE_SERVICE, exec, read};
use crate::keyspaces::{AUTH, Replication};
use crate::repair::segment::{Goal, Segment, Span};
use crate::repair::sessions;
use crate::{cql, observe, outside, roles, users};

const QUICK: Option<Duration> = Some(Duration::from_secs(30));
const REBUILD_POLL: Duration = Duration::from_secs(5);
/// An operation's status has room for this many on each of a thousand members.
const SNAPSHOTS_LISTED: usize = 20;

pub async fn perform(access: &Access, command: &Command) -> Result<Performed, String> {
    if let Request::Farewell { datacenters, roles } = &command.request {
        return outside::ask::farewell(access, datacenters, roles).await.map(|()| Performed::Done);
    }
    let agent = Agent::of(access, &command.member)?;
    let run =
        async |operation: Operation, arguments: Value| agent.call::<Value>(exec(operation, arguments), None).await;
    let outcome = match &command.request {
        Request::SetRoles { former, lacks_quorum } => {
            let set = cql::set_roles(access, &command.member, former);
            if *lacks_quorum { with_logins_from_one_copy(&agent, set).await } else { set.await }
        }
        Request::Alter { keyspaces } => cql::alter(access, &command.member, keyspaces).await,
        Request::Farewell { .. } => unreachable!("it goes to no member"),
        Request::SetUsers { changed, former } => users::write(access, &command.member, changed, former).await,
        Request::Replicate { copies, outside, .. } if roles::is_guest_without_role(&access.roster) => {
            cql::replicate(&outside::ask::session(access).await?, access, &command.member, copies, outside).await
        }
        Request::Replicate { copies, outside, lacks_quorum } => {
            let replicate = async {
                let session = cql::connect(access, &command.member, &roles::operator(access)?).await?;
                cql::replicate(&session, access, &command.member, copies, outside).await
            };
            if *lacks_quorum { with_logins_from_one_copy(&agent, replicate).await } else { replicate.await }
        }
        Request::Repair(segment) => return sessions::begin(access, &command.member, segment).await,
        Request::RepairRoles { .. } => {
            return sessions::begin(access, &command.member, &Segment::of_member(AUTH, Goal::Roles, Span::ALL)).await;
        }
        Request::CleanUp { keyspaces, .. } => {
            for keyspace in keyspaces {
                clean_up(&agent, keyspace, &[]).await?;
            }
            Ok(())
        }
        Request::Rebuild { keyspace, datacenter, source } => {
            // A node that has not heard of the new replication copies nothing, and reports success.
            let known: String = agent.call(exec(jolokia::REPLICATION_OF, json!([keyspace])), QUICK).await?;
            if Replication::parse(&known).is_none_or(|replication| replication.copies_in(datacenter) == 0) {
                return Err(format!("its replication there is still {known}"));
            }
            run(jolokia::REBUILD, json!([source, keyspace, null, null])).await.map(drop)
        }
        Request::ReloadSeeds { members, .. } => {
            for member in members {
                let reload = exec(jolokia::RELOAD_SEEDS, json!([]));
                let seeds: Option<Value> = Agent::of(access, member)?.call(reload, QUICK).await?;
                seeds.ok_or_else(|| format!("{member} could not read the list; see its log"))?;
            }
            Ok(())
        }
        Request::ResumeBootstrap => run(jolokia::RESUME_BOOTSTRAP, json!([])).await.map(drop),
        Request::Decommission { force } => {
            unless_under_way(run(jolokia::DECOMMISSION, json!([force])).await, "still decommissioning")
        }
        Request::RemoveDead { host_id, .. } => {
            unless_under_way(run(jolokia::REMOVE_NODE, json!([host_id])).await, "already processing a removal")
        }
        Request::Forget { address, .. } => run(jolokia::ASSASSINATE, json!([address])).await.map(drop),
        Request::Drain => run(jolokia::DRAIN, json!([])).await.map(drop),
        Request::Stop(Stoppable::Cleanup) => run(jolokia::STOP_COMPACTION, json!(["CLEANUP"])).await.map(drop),
        Request::Stop(Stoppable::Upgrade) => run(jolokia::STOP_COMPACTION, json!(["UPGRADE_SSTABLES"])).await.map(drop),
        Request::Stop(Stoppable::Repair) => {
            sessions::stop(access).await;
            Ok(())
        }
        Request::Task { job, keyspace, tables, datacenter, .. } => {
            let named = |name: &String| keyspace.as_ref().is_none_or(|keyspace| keyspace == name);
            match job {
                Job::ListSnapshots => return list_snapshots(&agent).await.map(Performed::Told),
                Job::ClearSnapshot { name } => {
                    run(jolokia::CLEAR_SNAPSHOT, json!([name, keyspace.as_slice()])).await.map(drop)
                }
                Job::CleanUp => {
                    // A keyspace that has left the datacenter may have its only data here still.
                    let mut local = observe::keyspaces(access, &command.member).await?.0;
                    local.retain(|name, replication| named(name) && replication.may_be_in(datacenter));
                    for name in local.keys() {
                        clean_up(&agent, name, tables).await?;
                    }
                    Ok(())
                }
                Job::UpgradeSsTables => {
                    let all: Vec<String> = agent.call(read(STORAGE_SERVICE, "Keyspaces"), QUICK).await?;
                    for name in all.iter().filter(|name| named(name)) {
                        // Only the files in an older format, of any age, one at a time.
                        if run(jolokia::UPGRADE_SSTABLES, json!([name, true, i64::MAX, 1, tables])).await? != 0 {
                            return Err(format!("the upgrade of {name} was aborted"));
                        }
                    }
                    Ok(())
                }
                Job::Rebuild { source } => loop {
                    // An earlier one shows no stream as it begins and as it ends.
                    match run(jolokia::REBUILD, json!([source, keyspace, null, null])).await {
                        Err(error) if error.contains("still rebuilding") => sleep(REBUILD_POLL).await,
                        result => break result.map(drop),
                    }
                },
                Job::Snapshot { name, may_exist } => {
                    let entities: Vec<String> = match keyspace {
                        Some(keyspace) if !tables.is_empty() => {
                            tables.iter().map(|table| format!("{keyspace}.{table}")).collect()
                        }
                        _ => keyspace.iter().cloned().collect(),
                    };
                    let taken = run(jolokia::SNAPSHOT, json!([name, {}, entities])).await;
                    if *may_exist { unless_under_way(taken, "already exists") } else { taken.map(drop) }
                }
            }
        }
    };
    outcome.map(|()| Performed::Done)
}

async fn with_logins_from_one_copy(
    agent: &Agent,
    work: impl Future<Output = Result<(), String>>,
) -> Result<(), String> {
    const ONE: &str = "ONE";
    let (bean, attribute) = jolokia::LOGIN_CONSISTENCY;
    let set = async |level: &str| agent.call::<Value>(jolokia::write(bean, attribute, level), QUICK).await;
    let before = set(ONE).await?;
    let outcome = work.await;
    // An earlier attempt may have been cut short.
    set(before.as_str().filter(|level| *level != ONE).unwrap_or("LOCAL_QUORUM")).await?;
    outcome
}

async fn clean_up(agent: &Agent, keyspace: &str, tables: &[String]) -> Result<(), String> {
    let status: i64 = agent.call(exec(jolokia::CLEAN_UP, json!([1, keyspace, tables])), None).await?;
    if status == 0 { Ok(()) } else { Err(format!("the cleanup of {keyspace} was aborted")) }
}

/// A call goes on in Cassandra after the operator that made it has restarted. Its end is observed.
fn unless_under_way(result: Result<Value, String>, complaint: &str) -> Result<(), String> {
    result.map(drop).or_else(|error| if error.contains(complaint) { Ok(()) } else { Err(error) })
}

async fn list_snapshots(agent: &Agent) -> Result<String, String> {
    let mut request = read(STORAGE_SERVICE, "SnapshotDetails");
    // Further down, each lists all its tables.
    request["config"] = json!({"maxDepth": 1});
    let snapshots: BTreeMap<String, Value> = agent.call(request, None).await?;
    let names = Vec::from_iter(snapshots.keys().take(SNAPSHOTS_LISTED).map(String::as_str)).join(", ");
    Ok(match snapshots.len() {
        0 => "no snapshots".to_owned(),
        1..=SNAPSHOTS_LISTED => names,
        all => format!("{names} and {} more", all - SNAPSHOTS_LISTED),
    })
}
