//! `rackwright plan` at each stated limit, and just past it.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::host;

const REFUSAL_SECONDS: f64 = 1.0;
const PLAN_SECONDS: f64 = 10.0;
const PLAN_MIB: f64 = 256.0;
const MIB: usize = 1 << 20;
const ALL: &str = "all of them";

struct Engine {
    kind: &'static str,
    versions: [&'static str; 2],
    /// The field that lists its groups.
    groups: Option<&'static str>,
    members: usize,
}

const ENGINES: [Engine; 4] = [
    Engine { kind: "ZooKeeperCluster", versions: ["3.8.6", "3.9.5"], groups: None, members: 254 },
    Engine { kind: "CassandraCluster", versions: ["4.1.10", "5.0.6"], groups: Some("datacenters"), members: 1000 },
    Engine { kind: "OpenSearchCluster", versions: ["2.19.1", "3.4.0"], groups: Some("nodePools"), members: 1000 },
    Engine { kind: "ElasticsearchCluster", versions: ["8.19.4", "9.1.0"], groups: Some("nodePools"), members: 1000 },
];

#[derive(Clone, Copy)]
struct Shape {
    groups: usize,
    racks: usize,
    members: usize,
    keys: usize,
    /// The file is filled up to this size: as far as the record has room with a pod annotation, then with a comment.
    bytes: usize,
}

const SMALL: Shape = Shape { groups: 1, racks: 3, members: 3, keys: 0, bytes: 0 };

/// Each plan is an upgrade of a running cluster, which restarts every member.
pub fn run(rackwright: &Path) -> Result<Vec<String>> {
    host::install(&[("time", "time")])?;
    eprintln!("{:<22}{:<24}{:>8}{:>10}{:>12}", "Kind", "At the limit of", "Plan", "Memory", "Refusal");
    let (mut each, mut together) = (Worst::default(), Worst::default());
    for engine in &ENGINES {
        for (name, at, past) in limits(engine) {
            let (seconds, mib) = plan(rackwright, engine, at, at, "\"Restart\"")?;
            let refusal = past.map(|past| plan(rackwright, engine, at, past, "over the limit")).transpose()?;
            let refused_in = refusal.map_or(String::new(), |(seconds, _)| format!("{seconds:.2} s"));
            eprintln!("{:<22}{name:<24}{seconds:>6.2} s{mib:>6.0} MiB{refused_in:>12}", engine.kind);
            let worst = if name == ALL { &mut together } else { &mut each };
            (worst.seconds, worst.mib) = (worst.seconds.max(seconds), worst.mib.max(mib));
            worst.refusal_seconds = worst.refusal_seconds.max(refusal.map_or(0.0, |(seconds, _)| seconds));
        }
    }
    Ok(vec![each.row("each limit"), together.row("all limits together")])
}

#[derive(Default)]
struct Worst {
    seconds: f64,
    mib: f64,
    refusal_seconds: f64,
}

impl Worst {
    fn row(&self, at: &str) -> String {
        let Self { seconds, mib, refusal_seconds } = *self;
        let holds = seconds <= PLAN_SECONDS && mib <= PLAN_MIB && refusal_seconds <= REFUSAL_SECONDS;
        format!(
            "| `rackwright plan` at {at}; its refusal one past | {PLAN_SECONDS} s and {PLAN_MIB} MiB; {REFUSAL_SECONDS} s \
             | {seconds:.1} s and {mib:.0} MiB; {refusal_seconds:.2} s | {} |",
            if holds { "holds" } else { "MISSED" }
        )
    }
}

fn limits(engine: &Engine) -> Vec<(&'static str, Shape, Option<Shape>)> {
    let pair = |name, shape: &dyn Fn(usize) -> Shape, limit| (name, shape(limit), Some(shape(limit + 1)));
    let groups = if engine.groups.is_some() { 16 } else { 1 };
    let all = Shape { groups, racks: 16, members: engine.members, keys: 256, bytes: MIB };
    let mut limits = vec![
        pair("racks", &|racks| Shape { racks, members: racks, ..SMALL }, 16),
        pair("members", &|members| Shape { members, ..SMALL }, engine.members),
        pair("config keys", &|keys| Shape { keys, ..SMALL }, 256),
        pair("manifest size", &|bytes| Shape { bytes, ..SMALL }, MIB),
        (ALL, all, Some(Shape { members: engine.members + 1, ..all })),
    ];
    let grouped = pair("groups", &|groups| Shape { groups, racks: 1, members: groups, ..SMALL }, 16);
    limits.splice(..0, engine.groups.map(|_| grouped));
    limits
}

fn manifest(engine: &Engine, shape: Shape, version: &str) -> String {
    let racks: Value = (0..shape.racks).map(|at| json!({"name": format!("r{at}")})).collect();
    let config: Value = (0..shape.keys).map(|at| (format!("setting_{at}"), json!("a value of some length"))).collect();
    let mut spec = json!({"version": version, "storage": {"size": "1Gi"}, "racks": racks, "config": config});
    let share = |at| shape.members / shape.groups + usize::from(at < shape.members % shape.groups);
    match engine.groups {
        Some(field) => {
            spec[field] = (0..shape.groups).map(|at| json!({"name": format!("g{at}"), "replicas": share(at)})).collect()
        }
        None => spec["replicas"] = json!(shape.members),
    }
    // The record holds the old spec and the new one, beside 640 bytes for each member.
    let room = shape.bytes.saturating_sub(640 * (shape.members + 1)) / 2;
    let filler = "x".repeat(room.saturating_sub(spec.to_string().len() + 1024));
    spec["podTemplate"] = json!({"metadata": {"annotations": {"filler": filler}}});
    let resource =
        json!({"apiVersion": "rackwright.io/v1alpha1", "kind": engine.kind, "metadata": {"name": "big"}, "spec": spec});
    let mut text = format!("{resource}\n#");
    text += &"x".repeat(shape.bytes.saturating_sub(text.len()));
    text
}

/// The seconds that it took, and its peak resident memory in MiB.
fn plan(rackwright: &Path, engine: &Engine, old: Shape, new: Shape, expected: &str) -> Result<(f64, f64)> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("old.yaml"), manifest(engine, old, engine.versions[0]))?;
    fs::write(folder.path().join("new.yaml"), manifest(engine, new, engine.versions[1]))?;
    let mut timed = Command::new("/usr/bin/time");
    timed.current_dir(&folder).args(["--quiet", "--format=%e %M", "--output=cost"]).arg(rackwright);
    let output = timed.args(["plan", "--from=old.yaml", "new.yaml", "--output=json"]).output()?;
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(printed.contains(expected), "the plan for a {} lacks {expected}: {printed:.2000}", engine.kind);
    let cost = fs::read_to_string(folder.path().join("cost"))?;
    let (seconds, kib) = cost.trim().split_once(' ').context("time gave no figures")?;
    Ok((seconds.parse()?, kib.parse::<f64>()? / 1024.0))
}
