//! The example engine, as an operator of its own beside the lab's, installed as its guide says.

use anyhow::{Context, Result};
use rackwright_e2e::database::Database;
use rackwright_e2e::etcd::{Client, Etcd, NEW_VERSION, OLD_VERSION};
use rackwright_e2e::namespace::Namespace;
use rackwright_e2e::writer::Writer;
use rackwright_e2e::{command, lab, plugin, run};
use serde_json::json;
use tokio::process::Command;

const FIVE: &[&str] = &["kv-etcd-a-0", "kv-etcd-a-1", "kv-etcd-b-0", "kv-etcd-b-1", "kv-etcd-c-0"];

#[tokio::test]
async fn a_cluster_keeps_every_write_through_its_life() -> Result<()> {
    run::test("etcd", async |namespace| {
        install(namespace).await?;
        let spec = json!({"version": OLD_VERSION, "allowSharedHosts": true});
        let etcd = Etcd::create(namespace, spec, Etcd::THREE).await?;
        let stranger = Client::new(&etcd.cluster, None).await?.call("kv/put", &json!({"key": "AAAA"})).await;
        assert!(stranger.is_err_and(|error| error.to_string().contains("user name is empty")));
        let mut writes = etcd.write().await?;
        let writer = Writer::start(&etcd).await?;

        let grown = etcd.change(json!({"replicas": 5}), FIVE).await?;
        assert_eq!(grown.joins, [[FIVE[1]], [FIVE[3]]]);
        etcd.cluster.await_commands("add", &["kv-etcd-a-1 as a learner", "kv-etcd-b-1 as a learner"]).await?;

        let leader = etcd.leader().await?;
        let upgraded = etcd.change(json!({"version": NEW_VERSION, "config": {"snapshot-count": 100}}), FIVE).await?;
        assert_eq!((upgraded.outages.len(), upgraded.outages.last()), (5, Some(&leader)), "{:?}", upgraded.outages);
        upgraded.ensure_upgrade_reported(OLD_VERSION, NEW_VERSION)?;

        let claims = etcd.cluster.claim_uids(&FIVE[..1]).await?;
        let replace = async {
            plugin::run(namespace, &format!("replace kv {} --yes", FIVE[0])).await?.assert(0, &[]);
            etcd.recovers(FIVE).await
        };
        etcd.watch(replace).await?;
        assert_ne!(etcd.cluster.claim_uids(&FIVE[..1]).await?, claims);
        etcd.read_back(&writes).await.context("a member that was filled from a snapshot must take logins")?;

        let shrunk = etcd.change(json!({"replicas": 3, "storage": {"size": "2Gi"}}), Etcd::THREE).await?;
        assert_eq!((shrunk.departures, shrunk.outages), (vec![vec![FIVE[3].into()], vec![FIVE[1].into()]], vec![]));
        let size = ["get", "pvc", "data-kv-etcd-c-0", "--output=jsonpath={.status.capacity.storage}"];
        assert_eq!(namespace.kubectl(&size).await?, "2Gi");
        plugin::run(namespace, "status kv").await?.assert(0, &["EtcdCluster", "3/3 ready", "leader"]);
        writes.extend(writer.finish().await?);
        println!("{} writes", writes.len());

        etcd.cluster.delete().await?;
        let again = Etcd::create(namespace, json!({"storage": {"size": "2Gi"}}), Etcd::THREE).await?;
        again.read_back(&writes).await?;
        again.cluster.delete().await
    })
    .await
}

/// With rights in this namespace alone.
async fn install(namespace: &Namespace) -> Result<()> {
    let print = async |what| command::run(Command::new(lab::setting("ETCD_OPERATOR")?).arg(what), "").await;
    let apply = ["apply", "--server-side", "--filename=-"];
    command::run(namespace.lab.kubectl(&namespace.name).args(apply), &print("crds").await?).await?;
    let image = lab::setting("ETCD_OPERATOR_IMAGE")?;
    let (repository, tag) = image.split_once(':').context("the image has no tag")?;
    let mut helm = Command::new("helm");
    helm.args(["install", "etcd-operator", &format!("{}/helm/rackwright", lab::setting("RACKWRIGHT_DEPLOY")?)]);
    helm.args(["--kubeconfig", &lab::setting("RACKWRIGHT_LAB_KUBECONFIG")?, "--namespace", &namespace.name]);
    helm.args(["--wait", "--values=-", "--set=replicas=1,imageRepositories.etcd=lab.local/etcd"]);
    helm.arg(format!("--set=image.repository={repository},image.tag={tag},namespaces={{{}}}", namespace.name));
    command::run(&mut helm, &print("rbac").await?).await.map(drop)
}
