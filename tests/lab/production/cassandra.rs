//! Cassandra's JVM, its first start, and a driver that goes by the members' own Services.

use std::fs;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use rackwright_e2e::cassandra::Ring;
use rackwright_e2e::cassandra::manifest::{A0, C0, THREE};
use rackwright_e2e::database::Database;
use rackwright_e2e::faults::{disk, process};
use rackwright_e2e::wait::ROLLOUT;
use rackwright_e2e::{lab, run};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

#[tokio::test]
async fn a_founder_heals_from_failed_starts_and_runs_as_the_stock_one_does() -> Result<()> {
    run::test("cass-stock", async |namespace| {
        // A compressor's library cannot be unpacked, which stops the server after it has made a commit log.
        let unwritable = json!([{"name": "rackwright-tmp", "mountPath": "/tmp", "readOnly": true}]);
        let spec = json!({
            "replicas": 1,
            "config": {"num_tokens": 4, "authenticator": "PasswordAuthenticator", "commitlog_compression": [{"class_name": "LZ4Compressor"}]},
            "podTemplate": {"spec": {"containers": [{"name": "cassandra", "volumeMounts": unwritable}]}},
        });
        let ring = Ring::apply(namespace, &Ring::manifest(spec)?).await?;
        ring.cluster.await_status("it fails", Ring::CHANGE, |status| status.require("ServerFailing", true).map(drop)).await?;
        let commit_log = disk::directory(&ring.cluster, A0).await?.join("current/commitlog");
        fs::create_dir_all(&commit_log)?;
        fs::write(commit_log.join("CommitLog-7-1.log"), "")?;
        Command::new("chown").args(["--recursive", "999:999"]).arg(commit_log).status().await?;
        ring.cluster.edit(json!({"podTemplate": null})).await?;
        ring.settles(&[A0]).await?;

        let session = ring.session().await?;
        ring.fill(&[("dc1", 1)]).await?;
        session.query_unpaged("CREATE TABLE shop.tries (id int PRIMARY KEY) WITH memtable = 'trie'", ()).await?;
        let pid = process::named(&ring.cluster, A0, "java").await?.pop().context("there is no server")?;
        for (file, text) in [("maps", "libjemalloc"), ("environ", "MALLOC_ARENA_MAX=4"), ("cmdline", "MaxDirectMemorySize=160m"), ("status", "Umask:\t0002")] {
            assert!(fs::read_to_string(format!("/proc/{pid}/{file}"))?.contains(text), "{text}");
        }
        let is_low = fs::read_to_string("/proc/sys/vm/max_map_count")?.trim().parse::<u64>()? < 1_048_575;
        ring.cluster.status().await?.require("MapCountLow", is_low).map(drop)
    })
    .await
}

#[tokio::test]
async fn the_python_driver_works_through_member_services_alone() -> Result<()> {
    run::test("cass-python", async |namespace| {
        let ring = Ring::create(namespace, json!({"memberServices": {}}), THREE).await?;
        ring.write().await?;
        let get = [&["get", "service", "-ojsonpath={.items[*].spec.clusterIP}"], THREE].concat();
        let mut services = Vec::from_iter(namespace.kubectl(&get).await?.split(' ').map(str::to_owned));
        services.sort();

        let secret = tempfile::tempdir()?;
        ring.cluster
            .secret("connection")
            .await?
            .iter()
            .try_for_each(|(key, value)| fs::write(secret.path().join(key), value))?;
        let mut python = Command::new("/usr/bin/python3");
        python.args(["-B", "-c", include_str!("driver.py")]).arg(secret.path()).arg(&services[0]);
        python.env("PYTHONPATH", format!("{}/examples/clients", lab::setting("RACKWRIGHT_DEPLOY")?));
        let mut driver = python.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
        let mut said = BufReader::new(driver.stdout.take().context("no output")?).lines();
        ensure!(said.next_line().await?.is_some(), "the driver has ended");

        // A new pod has a new address, and its Service keeps the one that it had.
        ring.cluster.delete_pods(&[C0]).await?;
        ring.recovers(THREE).await?;
        drop(driver.stdin.take());
        let last = tokio::time::timeout(ROLLOUT, said.next_line()).await.context("the driver never uses every host")?;
        let outcome: Value = serde_json::from_str(&last?.context("the driver has ended")?)?;
        ensure!(outcome["written"].as_u64() > Some(20), "{outcome}");
        assert_eq!(
            [&outcome["lost"], &outcome["used"], &outcome["known"]],
            [&json!([]), &json!(services), &json!(services)]
        );
        Ok(())
    })
    .await
}
