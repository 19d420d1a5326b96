//! How one planning pass grows with a cluster's members. `cargo xtask bench planning` runs it.

use std::hint::black_box;
use std::time::{Duration, Instant};

use rackwright_core::engine::model::Model;
use rackwright_core::internal::plan;
use rackwright_simulator::large::Large;
use serde_json::json;

const PASSES: usize = 101;
const STRATEGIES: [&str; 2] = ["Member", "Rack"];
const MOMENTS: [&str; 4] = ["at rest", "on an edit", "as a round begins", "between rounds"];

fn main() -> Result<(), String> {
    compare::<rackwright_cassandra::Ring>("Cassandra")?;
    compare::<rackwright_search::Nodes<rackwright_search::OpenSearch>>("OpenSearch")
}

fn compare<M: Model>(name: &str) -> Result<(), String> {
    let (small, large) = (times::<M>(100)?, times::<M>(1000)?);
    println!("{name} {MOMENTS:?} by {STRATEGIES:?}: {small:.2?} and {large:.2?}");
    let [small, large] = [small, large].map(|times| times.into_iter().flatten().max().unwrap_or_default());
    let ratio = large.div_duration_f64(small);
    let verdict = if ratio <= 15.0 && large < Duration::from_millis(10) { "holds" } else { "MISSED" };
    println!(
        "| One planning pass of {name}, 1,000 against 100 members | at most 15 times the time, and under 10 ms \
         | {ratio:.1} times: {large:.1?} against {small:.2?} | {verdict} |"
    );
    Ok(())
}

/// For each of the [`STRATEGIES`], the median at each of the [`MOMENTS`].
fn times<M: Model>(members: u32) -> Result<Vec<[Duration; 4]>, String> {
    let racks = json!([{"name": "a"}, {"name": "b"}, {"name": "c"}]);
    let mut spec = json!({"version": M::UPGRADE[1], "replicas": members, "storage": {"size": "1Gi"}, "racks": racks});
    let settled = Large::<M>::new(spec.clone())?;
    spec["jvmOptions"] = json!(["-Dedited=1"]);
    let rollout = |strategy: &str| {
        let mut cluster = settled.clone();
        let at_rest = median(&mut cluster);
        spec["rollout"] = json!({"strategy": strategy});
        cluster.edit(spec.clone());
        let on_an_edit = median(&mut cluster);
        cluster.run_until("Restart")?;
        let in_a_round = median(&mut cluster);
        cluster.run_until("Restarted")?;
        Ok([at_rest, on_an_edit, in_a_round, median(&mut cluster)])
    };
    STRATEGIES.into_iter().map(rollout).collect()
}

fn median<M: Model>(cluster: &mut Large<M>) -> Duration {
    let (snapshot, answers) = cluster.inputs();
    let mut times = [(); PASSES].map(|()| {
        let start = Instant::now();
        drop(black_box(plan(&snapshot, &answers)));
        start.elapsed()
    });
    times.sort();
    times[PASSES / 2]
}
