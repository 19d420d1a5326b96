//! The verbs that only read, on a healthy, a refused, a rolling and a stuck cluster.

use anyhow::{Context, Result, ensure};
use rackwright_e2e::database::Database;
use rackwright_e2e::namespace::Namespace;
use rackwright_e2e::plugin::{self, Printed};
use rackwright_e2e::wait::{REACTION, ROLLOUT};
use rackwright_e2e::zookeeper::manifest::{self, A0, THREE, new_version};
use rackwright_e2e::zookeeper::{Ensemble, client};
use rackwright_e2e::{command, run};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use tokio::time::timeout;

#[tokio::test]
async fn status_plan_and_credentials_tell_the_truth() -> Result<()> {
    run::test("looking", async |namespace| {
        plan(namespace, json!({})).await?.assert_screen(0, &["does not exist", "1. Found"]);
        plugin::run(namespace, "status").await?.assert(0, &["no clusters"]);
        let ensemble = Ensemble::create(namespace, json!({}), THREE).await?;
        healthy(&ensemble).await?;
        credentials(&ensemble).await?;
        flags_and_completions(namespace).await?;
        refused(&ensemble).await?;
        rolling(&ensemble).await?;
        stuck(&ensemble).await
    })
    .await
}

async fn plan(namespace: &Namespace, spec: Value) -> Result<Printed> {
    plugin::feed(namespace, "plan -f -", &manifest::coord(spec)?.to_string()).await
}

async fn healthy(ensemble: &Ensemble) -> Result<()> {
    let (namespace, version) = (&ensemble.cluster.namespace, new_version()?);
    let leader = format!("{} leader {version} ready", ensemble.leader().await?);
    plugin::run(namespace, "status coord").await?.assert_screen(0, &["Ready: 3/3 ready", "voters", "rack b", &leader]);
    plugin::run(namespace, "status").await?.assert_screen(0, &[&format!("rwzk/coord 3/3 {version} Ready")]);
    plugin::run(namespace, "status -A").await?.assert(0, &[&format!("{} rwzk/coord", namespace.name)]);
    assert_eq!(plugin::json(namespace, "status zookeeper/coord").await?["status"]["readyReplicas"], 3);
    plugin::run(namespace, "status rwcass/coord").await?.assert(2, &["there is no cluster rwcass/coord"]);

    let before = ensemble.cluster.spec().await?;
    plan(namespace, json!({})).await?.assert_screen(0, &["No member is touched"]);
    let edit = plan(namespace, json!({"heap": "96Mi"})).await?;
    edit.assert_screen(0, &[r#"spec.heap: unset -> "96Mi""#, "3 restarts", &format!("{A0} for UpdateResources")]);
    assert!(!edit.out.contains("Note"), "{}", edit.out);
    plan(namespace, json!({"replicas": 2})).await?.assert_screen(1, &["Refused: spec.replicas"]);
    assert_eq!(ensemble.cluster.spec().await?, before);
    Ok(())
}

async fn credentials(ensemble: &Ensemble) -> Result<()> {
    let namespace = &ensemble.cluster.namespace;
    let printed = plugin::json(namespace, "credentials coord").await?;
    let [uri, username, password] =
        ["uri", "username", "password"].map(|key| printed[key].as_str().unwrap_or_default());
    let session =
        client::connect(&ensemble.route(uri.to_string()).await?, Some(&format!("{username}:{password}"))).await?;
    assert!(client::may_reconfigure(&session).await?);
    plugin::run(namespace, "credentials coord")
        .await?
        .assert(0, &[uri, password, "port-forward service/coord-zk 2181"]);
    Ok(())
}

async fn flags_and_completions(namespace: &Namespace) -> Result<()> {
    plugin::run(namespace, "status coord --context lab --request-timeout 1m").await?.assert(0, &["Ready"]);
    plugin::run(namespace, "status coord --context nowhere").await?.assert(2, &["nowhere"]);
    plugin::run(namespace, "credentials coord --as nobody").await?.assert(2, &["nobody", "forbidden"]);
    for (variables, coloured) in [(&["CLICOLOR_FORCE"][..], true), (&["CLICOLOR_FORCE", "NO_COLOR"], false)] {
        let mut status = plugin::command(namespace, "status coord")?;
        let text = command::run(status.envs(variables.iter().map(|name| (name, "1"))), "").await?;
        assert_eq!(text.contains('\x1b'), coloured, "with {variables:?}");
    }
    for (words, offered) in [
        (&["unl"][..], "unlock"),
        (&["status", "--wa"], "--watch"),
        (&["status", "-o", "j"], "json"),
        (&["status", "-n", &namespace.name, ""], "coord"),
        (&["replace", "-n", &namespace.name, "coord", "coord-zk-a"], A0),
    ] {
        let choices = command::run(Command::new("kubectl").args(["__complete", "rackwright"]).args(words), "").await?;
        assert_eq!(choices, format!("{offered}\n:4\n"), "after {words:?}");
    }
    Ok(())
}

async fn refused(ensemble: &Ensemble) -> Result<()> {
    let cluster = &ensemble.cluster;
    cluster.edit(json!({"replicas": 2})).await?;
    cluster.await_status("it is refused", REACTION, |status| status.require("Accepted", false).map(drop)).await?;
    plugin::run(&cluster.namespace, "status coord").await?.assert_screen(0, &["Refused spec.replicas: cannot go"]);
    // From the live spec this would be a growth.
    plan(&cluster.namespace, json!({})).await?.assert_screen(0, &["has a refused spec", "No member is touched"]);
    cluster.edit(json!({"replicas": 3})).await?;
    ensemble.settles(THREE).await
}

async fn rolling(ensemble: &Ensemble) -> Result<()> {
    let (cluster, namespace) = (&ensemble.cluster, &ensemble.cluster.namespace);
    let mut watch = plugin::command(namespace, "status coord --watch")?.spawn()?;
    let mut lines = BufReader::new(watch.stdout.take().context("no output")?).lines();
    let mut shows = async |phrase: &str| -> Result<()> {
        let read = async {
            while !lines.next_line().await?.context("the watch ended")?.contains(phrase) {}
            Ok(())
        };
        timeout(ROLLOUT, read).await.with_context(|| format!("the watch never showed {phrase:?}"))?
    };
    shows("Ready: 3/3").await?;
    cluster.edit(json!({"config": {"snapCount": 999}, "rollout": {"limit": 1}})).await?;
    shows("restarting coord-zk-").await?;
    shows("rollout-limit").await?;
    plugin::run(namespace, "status coord").await?.assert_screen(0, &["Doing UpdateConfig", "ready, to restart"]);
    plan(namespace, json!({})).await?.assert_screen(0, &["in the middle of UpdateConfig", "snapCount: 999 -> unset"]);
    Ok(())
}

async fn stuck(ensemble: &Ensemble) -> Result<()> {
    let (cluster, namespace) = (&ensemble.cluster, &ensemble.cluster.namespace);
    let rollout = json!({"limit": null, "progressDeadlineSeconds": 10});
    cluster.edit(json!({"image": "lab.local/zookeeper:missing", "rollout": rollout})).await?;
    let stuck = cluster.await_status("the rollout has failed", ROLLOUT, |status| {
        ensure!(status.require("Error", true)?.message.contains("cannot pull"));
        Ok(())
    });
    stuck.await?;
    let phrases = ["Stuck: 2/3 ready", "UpgradeFailed", "Waiting image-pulled", "Try ", "not ready"];
    plugin::run(namespace, "status coord").await?.assert_screen(0, &phrases);
    plugin::run(namespace, "status").await?.assert_screen(0, &["Stuck image-pulled"]);
    plan(namespace, json!({})).await?.assert_screen(0, &["is not healthy (2/3 ready)", "image-pulled"]);
    Ok(())
}
