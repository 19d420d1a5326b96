//! How one planning pass grows with a cluster's members. `cargo xtask bench planning` runs it.

use std::hint::black_box;
use std::time::{Duration, Instant};

use rackwright_core::engine::Engine;
use rackwright_core::engine::model::Model;
use rackwright_core::internal::{Answers, Snapshot, plan};
use rackwright_simulator::large::Large;
use serde_json::json;

/// Far more than a round of the largest rack takes.
const MOST_PASSES: usize = 10_000;

fn main() -> Result<(), String> {
    compare::<rackwright_cassandra::Ring>("Cassandra")?;
    compare::<rackwright_search::Nodes<rackwright_search::OpenSearch>>("OpenSearch")
}

fn compare<M: Model>(name: &str) -> Result<(), String> {
    let (small, large) = (slowest::<M>(name, 100)?, slowest::<M>(name, 1000)?);
    let ratio = large.div_duration_f64(small);
    let verdict = if ratio <= 15.0 && large < Duration::from_millis(10) { "holds" } else { "MISSED" };
    println!(
        "| One planning pass of {name}, 1,000 against 100 members | at most 15 times the time, and under 10 ms \
         | {ratio:.1} times: {large:.1?} against {small:.2?} | {verdict} |"
    );
    Ok(())
}

/// With and without data, since Cassandra's racks go whole only while no new keyspace awaits its first repair.
fn slowest<M: Model>(name: &str, members: u32) -> Result<Duration, String> {
    let racks = json!([{"name": "a"}, {"name": "b"}, {"name": "c"}]);
    let spec = json!({"version": M::UPGRADE[1], "replicas": members, "storage": {"size": "1Gi"}, "racks": racks});
    let mut slowest = Duration::ZERO;
    for data in [&[], M::DATA] {
        let settled = Large::<M>::new(spec.clone(), data)?;
        for strategy in ["Member", "Rack"] {
            let (mut cluster, mut edited) = (settled.clone(), spec.clone());
            let at_rest = median(&cluster.inputs(), 101);
            (edited["jvmOptions"], edited["rollout"]) = (json!(["-Dedited=1"]), json!({"strategy": strategy}));
            cluster.edit(edited);
            let (in_rollout, round) = slowest_of_a_round(&mut cluster)?;
            println!(
                "{name}, {members}, {data:?}: {at_rest:.2?} at rest, {in_rollout:.2?} by {strategy}, {round} at once"
            );
            slowest = slowest.max(at_rest).max(in_rollout);
        }
    }
    Ok(slowest)
}

/// Of all passes until the second round restarts a member. Gives the size of the first, too.
fn slowest_of_a_round<M: Model>(cluster: &mut Large<M>) -> Result<(Duration, usize), String> {
    let (mut slowest, mut round) = (Duration::ZERO, None);
    for _ in 0..MOST_PASSES {
        let inputs = cluster.inputs();
        // Only a pass that may be the slowest is timed with care.
        if median(&inputs, 1) > slowest && median(&inputs, 3) > slowest {
            slowest = slowest.max(median(&inputs, 101));
        }
        match (cluster.pass(), round) {
            (Some(step), None) if step.action == "Restarted" => round = Some(step.members.len()),
            (Some(step), Some(round)) if step.action == "Restart" => return Ok((slowest, round)),
            _ => {}
        }
    }
    Err("no second round begins".to_owned())
}

fn median<E: Engine>((snapshot, answers): &(Snapshot, Answers<E>), passes: usize) -> Duration {
    let time = |_| {
        let start = Instant::now();
        drop(black_box(plan(snapshot, answers)));
        start.elapsed()
    };
    let mut times = Vec::from_iter((0..passes).map(time));
    times.sort();
    times[passes / 2]
}
