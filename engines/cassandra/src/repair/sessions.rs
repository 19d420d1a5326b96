//! Cuts a segment by the present ring, gives each range to one of its replicas, and follows the repairs that they begin.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::future::{join_all, try_join_all};
use rackwright_core::view::{Access, Performed};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::segment::{Coordinators, Goal, Segment};
use super::settings::ALL_TABLES;
use crate::facts::Repair;
use crate::jolokia::{self, Agent, STORAGE_SERVICE, exec, read};
use crate::{definitions, observe};

const SEND: Option<Duration> = Some(Duration::from_secs(30));
const ASK: Option<Duration> = Some(Duration::from_secs(5));
const NOTHING_TO_REPAIR: i64 = 0;
/// A repair has no status until it has begun, and would be taken for one that the node has forgotten.
const START: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(250);
const GENERATION: &str = "CurrentGenerationNumber";

/// One coordinator's repair. Its numbers begin again with each generation, which is each start.
#[derive(Serialize, Deserialize)]
struct Session {
    member: String,
    generation: i64,
    number: i64,
}

pub async fn begin(access: &Access, member: &str, segment: &Segment) -> Result<Performed, String> {
    let tables = match &segment.goal {
        Goal::Cycle(below) if *below != ALL_TABLES => {
            Some(definitions::tables_below(access, member, &segment.keyspace, *below).await?)
        }
        Goal::Operation { tables, .. } if !tables.is_empty() => Some(tables.clone()),
        _ => None,
    };
    // Cassandra takes an empty list for all.
    if tables.as_ref().is_some_and(Vec::is_empty) {
        return Ok(Performed::Done);
    }
    let shares = share_out(access, member, segment).await?;
    let begun =
        shares.iter().map(|(coordinator, ranges)| send(access, coordinator, segment, ranges, tables.as_deref()));
    let sessions: Vec<Session> =
        try_join_all(begun).await?.into_iter().filter(|it| it.number != NOTHING_TO_REPAIR).collect();
    let asked_at = Instant::now();
    loop {
        let states = join_all(sessions.iter().map(|session| ask(access, session))).await;
        let has_begun = !states.iter().any(|state| matches!(state, Some(Repair::Forgotten)));
        match together(states) {
            Some(Repair::Ended(result)) => return result.map(|()| Performed::Done),
            _ if has_begun || asked_at.elapsed() > START => {
                return Ok(Performed::Begun(json!(sessions).to_string()));
            }
            _ => sleep(POLL).await,
        }
    }
}

/// Under either strategy, the next token in a datacenter that has copies belongs to a replica.
async fn share_out<'a>(
    access: &'a Access,
    member: &'a str,
    segment: &Segment,
) -> Result<BTreeMap<&'a str, Vec<String>>, String> {
    let ring: BTreeMap<String, String> =
        Agent::of(access, member)?.call(read(STORAGE_SERVICE, "TokenToEndpointMap"), SEND).await?;
    let seats = access.roster.seats.iter();
    let seats: BTreeMap<String, _> =
        seats.filter_map(|it| Some((observe::canonical(access.addresses.get(&it.name)?), it))).collect();
    let place = |(token, address): (String, String)| Some((token.parse().ok()?, observe::canonical(&address)));
    let ring: BTreeMap<i64, String> =
        ring.into_iter().map(place).collect::<Option<_>>().ok_or("a token is no number")?;
    let outside = BTreeSet::from_iter(access.roster.outsiders().iter().map(|outsider| &outsider.address.host));
    let coordinator = |token: i64| {
        let Coordinators::Replicas(groups) = &segment.coordinators else { return Ok(member) };
        for (_, address) in
            ring.range(token..).chain(ring.range(..token)).filter(|(_, address)| !outside.contains(address))
        {
            let seat = seats.get(address).ok_or_else(|| format!("no member runs at {address}"))?;
            if groups.contains(&seat.group) {
                return Ok(seat.name.as_str());
            }
        }
        Err("no member has a copy".to_owned())
    };
    let mut shares: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for (from, to) in segment.cut(&ring) {
        shares.entry(coordinator(to)?).or_default().push(format!("{from}:{to}"));
    }
    Ok(shares)
}

async fn send(
    access: &Access,
    member: &str,
    segment: &Segment,
    ranges: &[String],
    tables: Option<&[String]>,
) -> Result<Session, String> {
    let mut options = json!({
        "ranges": ranges.join(","),
        "incremental": "false",
        "parallelism": if segment.in_turns { "dc_parallel" } else { "parallel" },
        "repairPaxos": "true",
        // The node then passes over the ranges that are not its own. Otherwise one of those is an error.
        "ignoreUnreplicatedKeyspaces": segment.goal.is_of_member().to_string(),
    });
    if let Some(tables) = tables {
        options["columnFamilies"] = tables.join(",").into();
    }
    let requests = [read(STORAGE_SERVICE, GENERATION), exec(jolokia::REPAIR, json!([segment.keyspace, options]))];
    let replies = Agent::of(access, member)?.send(&requests, SEND).await?;
    Ok(Session { member: member.to_owned(), generation: replies[0].value()?, number: replies[1].value()? })
}

/// `None` while a coordinator does not answer.
pub async fn state(access: &Access, receipt: &str) -> Option<Repair> {
    let Ok(sessions) = serde_json::from_str::<Vec<Session>>(receipt) else { return Some(Repair::Forgotten) };
    together(join_all(sessions.iter().map(|session| ask(access, session))).await)
}

async fn ask(access: &Access, Session { member, generation, number }: &Session) -> Option<Repair> {
    let Ok(agent) = Agent::of(access, member) else { return Some(Repair::Forgotten) };
    let requests = [exec(jolokia::REPAIR_STATUS, json!([number])), read(STORAGE_SERVICE, GENERATION)];
    let replies = agent.send(&requests, ASK).await.ok()?;
    let (status, present): (Option<Vec<String>>, i64) = (replies[0].value().ok()?, replies[1].value().ok()?);
    Some(match status.as_deref().filter(|_| present == *generation) {
        None => Repair::Forgotten,
        Some([state, ..]) if state == "COMPLETED" => Repair::Ended(Ok(())),
        Some([state, causes @ ..]) if state == "FAILED" => {
            Repair::Ended(Err(format!("the repair failed on {member}: {}", causes.join("; "))))
        }
        Some(_) => Repair::Running,
    })
}

/// A segment is repaired only if each of its repairs says so.
fn together(states: Vec<Option<Repair>>) -> Option<Repair> {
    let weight = |state: &Option<Repair>| match state {
        Some(Repair::Ended(Ok(()))) => 0,
        Some(Repair::Forgotten) => 1,
        None => 2,
        Some(Repair::Ended(Err(_))) => 3,
        Some(Repair::Running) => 4,
    };
    states.into_iter().max_by_key(weight).unwrap_or(Some(Repair::Ended(Ok(()))))
}

/// Goes to every member, since a replica can be stuck in a session whose coordinator has ended it. Whether it worked is
/// observed.
pub async fn stop(access: &Access) {
    let requests = [exec(jolokia::STOP_REPAIRS, json!([])), exec(jolokia::STOP_COMPACTION, json!(["VALIDATION"]))];
    let agents: Vec<Agent> = access.addresses.keys().filter_map(|member| Agent::of(access, member).ok()).collect();
    join_all(agents.iter().map(|agent| agent.send(&requests, SEND))).await;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_repair_that_is_lost_silent_or_failed_keeps_a_segment_from_counting() {
        let done = || Some(Repair::Ended(Ok(())));
        for other in [None, Some(Repair::Forgotten), Some(Repair::Running), Some(Repair::Ended(Err("no".to_owned())))] {
            assert_eq!(together(vec![done(), other.clone(), done()]), other);
        }
        assert_eq!(together(vec![done(), done()]), done());
    }
}
