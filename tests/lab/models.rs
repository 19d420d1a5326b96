//! The models are honest: through a life cycle, the operator takes the steps that the simulator foretold.

use anyhow::{Result, ensure};
use k8s_openapi::api::core::v1::Event;
use kube::api::ListParams;
use rackwright_e2e::cassandra::{self, Ring};
use rackwright_e2e::database::Database;
use rackwright_e2e::namespace::Namespace;
use rackwright_e2e::search::{self, OpenSearch, Search};
use rackwright_e2e::wait::{REACTION, eventually};
use rackwright_e2e::zookeeper::{self, Ensemble};
use rackwright_e2e::{plugin, run};
use regex_lite::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

/// Events that only confirm an earlier step. A plan leaves them out.
const CONFIRMATIONS: [&str; 4] = ["Accept", "Joined", "Left", "Restarted"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
struct Step {
    action: String,
    message: String,
}

#[tokio::test]
async fn zookeeper_takes_the_simulated_steps() -> Result<()> {
    run::test("zk-model", async |namespace| life_cycle::<Ensemble>(namespace, zookeeper::manifest::A1).await).await
}

#[tokio::test]
async fn cassandra_takes_the_simulated_steps() -> Result<()> {
    run::test("cass-model", async |namespace| life_cycle::<Ring>(namespace, cassandra::manifest::A1).await).await
}

#[tokio::test]
async fn opensearch_takes_the_simulated_steps() -> Result<()> {
    run::test("os-model", async |namespace| life_cycle::<Search<OpenSearch>>(namespace, search::manifest::A1).await)
        .await
}

async fn life_cycle<D: Database>(namespace: &Namespace, fourth: &str) -> Result<()> {
    let four = [D::THREE, &[fourth]].concat();
    let mut foretold = Vec::new();
    for (spec, members) in [
        (json!({"allowSharedHosts": true}), D::THREE),
        (json!({"allowSharedHosts": true, "replicas": 4}), &four[..]),
        (json!({"allowSharedHosts": true}), D::THREE),
        (json!({"allowSharedHosts": true, "heap": "336Mi"}), D::THREE),
    ] {
        let manifest = D::manifest(spec)?;
        let steps = simulated(namespace, &manifest).await?;
        assert!(!steps.is_empty(), "the edit does nothing");
        foretold.extend(steps);
        D::apply(namespace, &manifest).await?.settles(members).await?;
        eventually("the steps are the simulated ones", REACTION, async || {
            let taken = taken(namespace).await?;
            ensure!(comparable(&taken) == comparable(&foretold), "taken: {taken:#?}\nsimulated: {foretold:#?}");
            Ok(())
        })
        .await?;
    }
    Ok(())
}

async fn simulated(namespace: &Namespace, manifest: &Value) -> Result<Vec<Step>> {
    let printed = plugin::feed(namespace, "plan -f - -o json", &manifest.to_string()).await?;
    Ok(Vec::deserialize(&serde_json::from_str::<Value>(&printed.out)?["steps"])?)
}

async fn taken(namespace: &Namespace) -> Result<Vec<Step>> {
    let ours = ListParams::default().fields("type=Normal,reportingComponent=rackwright.io/operator");
    let events = namespace.api::<Event>().list(&ours).await?.items;
    let steps = events.into_iter().filter_map(|event| Some(Step { action: event.action?, message: event.message? }));
    let mut steps: Vec<Step> = steps.filter(|step| !CONFIRMATIONS.contains(&step.action.as_str())).collect();
    // A command is sent until the database shows its effect.
    steps.dedup_by(|later, earlier| later == earlier && later.action == "Command");
    Ok(steps)
}

/// The steps in any order, and their order with two things left open: who restarts when, since the leader goes last
/// and no model can know the election's outcome; and when a claim goes, which is whenever its pod has.
fn comparable(steps: &[Step]) -> (Vec<Step>, Vec<String>) {
    let mut sorted = steps.to_vec();
    sorted.sort();
    let member = Regex::new(r"\S+-[abc]-\d").expect("a constant");
    let in_order = steps.iter().filter(|step| step.action != "DeleteClaim").map(|step| match step.action.as_str() {
        "Restart" => member.replace(&step.message, "a member").into_owned(),
        _ => step.message.clone(),
    });
    (sorted, in_order.collect())
}
