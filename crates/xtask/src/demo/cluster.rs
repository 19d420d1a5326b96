//! The demo's cluster, as a user handles it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use crate::lab::Lab;
use crate::process::Run;
use crate::{cargo, watch};

/// Where its backups go.
pub const CLAIM: &str = "demo-backups";
/// The actions of the events that are worth a line.
const STEPS: [&str; 6] = ["Found", "Join", "Restart", "Restore", "Load", "Restored"];

pub struct Cluster<'a> {
    pub lab: &'a Lab,
    pub engine: &'static str,
    pub resource: &'static str,
    /// The names of the events that have been seen.
    pub told: RefCell<BTreeSet<String>>,
}

impl Cluster<'_> {
    /// Also lets the demo start afresh in a lab where it has run before.
    pub fn remove(&self) -> Result<()> {
        if !self.lab.kubectl(&["get", self.resource, "--ignore-not-found"])?.read()?.is_empty() {
            println!("\nDeleting the cluster, with its volumes and its Secrets");
            self.lab.kubectl(&["delete", self.resource, "--cascade=foreground", "--timeout=3m"])?.read()?;
        }
        let its_objects = format!("--selector=rackwright.io/cluster=example,rackwright.io/engine={}", self.engine);
        self.lab
            .kubectl(&["delete", "persistentvolumeclaims,configmaps,secrets", &its_objects, "--timeout=3m"])?
            .read()?;
        Ok(())
    }

    /// Applies the engine's example, with these fields added to its spec.
    pub fn create(&self, mut spec: Value) -> Result<()> {
        spec["backup"] = json!({"claimName": CLAIM});
        let example = format!("deploy/examples/{}.yaml", self.engine);
        println!("\nCreating three members, one in each zone, from {example}");
        let manifest = self.lab.share(&cargo::workspace().join(example))?;
        let script =
            r#"kubectl patch --local --filename "$0" --type=merge "$1" --output=json | kubectl apply --filename -"#;
        let mut apply = self.lab.command("bash")?;
        apply.args(["-o", "pipefail", "-c", script]).arg(&manifest.path).arg(patch(spec));
        apply.read().context("failed to create the cluster")?;
        self.follow_until_ready()
    }

    pub fn edit(&self, spec: Value) -> Result<()> {
        self.lab
            .kubectl(&["patch", self.resource, "--type=merge", &patch(spec)])?
            .read()
            .context("failed to edit the cluster")?;
        self.follow_until_ready()
    }

    /// Runs a command in a member's container.
    pub fn exec(&self, pod: &str, command: &[&str]) -> Result<String> {
        let mut exec = self.lab.kubectl(&["exec", pod, "--container", self.engine, "--"])?;
        exec.args(command).read().with_context(|| format!("`{}` failed", command.join(" ")))
    }

    /// Waits as `kubectl wait --for=condition=Ready` does, and prints the operator's steps on the way.
    fn follow_until_ready(&self) -> Result<()> {
        let started = Instant::now();
        let mut shown = BTreeSet::new();
        for cluster in watch::objects(&mut self.lab.kubectl(&["get", self.resource, "--request-timeout=10m"])?)? {
            let cluster = cluster?;
            let generation = &cluster["metadata"]["generation"];
            let status = &cluster["status"];
            if status["observedGeneration"] != *generation {
                continue;
            }
            let say = |text: &str| println!("  {:>3}s  {text}", started.elapsed().as_secs());
            self.new_steps(&cluster)?.into_iter().filter(|step| shown.insert(step.clone())).for_each(|step| say(&step));
            let [accepted, ready] = ["Accepted", "Ready"].map(|kind| condition(status, kind));
            ensure!(accepted["status"] != "False", "the operator refused the spec: {}", accepted["message"]);
            if ready["status"] == "True" && ready["observedGeneration"] == *generation {
                say(&format!("Ready, with {} members", status["readyReplicas"]));
                return Ok(());
            }
        }
        bail!("the cluster was not ready after {} s", started.elapsed().as_secs())
    }

    /// The messages of its events, oldest first.
    fn new_steps(&self, cluster: &Value) -> Result<Vec<String>> {
        let selector = format!("--field-selector=involvedObject.uid={}", text(&cluster["metadata"]["uid"]));
        let list = ["get", "events", &selector, "--output=json"];
        let events: Value = self.lab.kubectl(&list)?.read()?.parse()?;
        let is_step = |event: &&Value| STEPS.contains(&text(&event["action"]));
        let is_new = |event: &&Value| self.told.borrow_mut().insert(text(&event["metadata"]["name"]).to_owned());
        let steps = events["items"].as_array().into_iter().flatten().filter(is_step).filter(is_new);
        Ok(steps.map(|event| text(&event["message"]).to_owned()).collect())
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn patch(spec: Value) -> String {
    format!("--patch={}", json!({"spec": spec}))
}

fn condition<'a>(status: &'a Value, kind: &str) -> &'a Value {
    let mut conditions = status["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}
