//! The guides, followed as a newcomer would.

use std::fs;

use anyhow::{Result, ensure};
use rackwright_e2e::cassandra::Ring;
use rackwright_e2e::database::Database;
use rackwright_e2e::manual::{INCIDENTS, Reader, block};
use rackwright_e2e::namespace::Namespace;
use rackwright_e2e::run;
use rackwright_e2e::search::{Elasticsearch, OpenSearch, Product, Search};
use rackwright_e2e::store::Bucket;
use rackwright_e2e::wait::{REACTION, eventually};
use rackwright_e2e::zookeeper::manifest::{new_version, old_version};
use serde_json::{Value, json};

const START: &str = include_str!("../../docs/start.md");
const CONNECTING: &str = include_str!("../../docs/connecting.md");
const PRODUCTION: &str = include_str!("../../docs/production.md");
const SCALING: &str = include_str!("../../docs/scaling.md");
const UPGRADING: &str = include_str!("../../docs/upgrading.md");
const REPLICATION: &str = include_str!("../../docs/replication.md");
const BACKUPS: &str = include_str!("../../docs/backups.md");
const UNINSTALLING: &str = include_str!("../../docs/uninstalling.md");

/// The client under a heading, with a user's Secret in a folder.
async fn client(reader: &Reader, namespace: &Namespace, secret: &str, heading: &str, language: &str) -> Result<String> {
    eventually("the user has a Secret", REACTION, async || namespace.secret(secret).await).await?;
    reader.shell(&block(CONNECTING, "Try a client with no pod", "sh")?.replace("coord-zk-user-orders", secret)).await?;
    Ok(block(CONNECTING, heading, language)?.replace("/etc/database", "database"))
}

fn with_a_user() -> Value {
    json!({"users": [{"name": "orders", "access": [{"resource": "orders", "level": "Write"}]}]})
}

#[tokio::test]
async fn an_ensemble_is_created_used_upgraded_scaled_backed_up_deleted_and_restored() -> Result<()> {
    run::test("guides", async |namespace| {
        let (reader, bucket) = (Reader::new(namespace).await?, Bucket::create().await?);
        let follow = async |page, heading| reader.shell(block(page, heading, "sh")?).await;
        let about =
            async |path: &str| namespace.kubectl(&["get", "rwzk/coord", "-o", &format!("jsonpath={path}")]).await;
        reader.shell(&block(START, "Create a cluster", "sh")?.replace(&new_version()?, &old_version()?)).await?;

        fs::write(reader.folder.path().join("pod.yaml"), block(CONNECTING, "Connect an application", "yaml")?)?;
        reader.shell("kubectl apply --dry-run=server --namespace=default -f pod.yaml").await?;
        let greet = client(&reader, namespace, "coord-zk-user-orders", "ZooKeeper", "python").await?;
        assert_eq!(reader.python(&greet).await?, "hello\n");

        follow(UPGRADING, "Change the database's version").await?;
        assert_eq!(about("{.status.currentVersion}").await?, new_version()?);
        for (heading, members) in [("Add members", "5"), ("Remove members", "3")] {
            follow(SCALING, heading).await?;
            assert_eq!(about("{.status.readyReplicas}").await?, members);
        }
        assert!(follow(INCIDENTS, "Handle an incident").await?.contains("leader"));
        assert!(follow(PRODUCTION, "Go to production").await?.contains("Accepted"));

        fs::write(reader.folder.path().join("keys.env"), bucket.keys_as_variables())?;
        let in_the_lab = |heading, indent: usize| {
            let store = format!("s3://backups/databases\n{:indent$}endpoint: {}", "", bucket.endpoint());
            block(BACKUPS, heading, "sh").map(|script| script.replace("s3://acme-backups/databases", &store))
        };
        reader.shell(&in_the_lab("Back up", 4)?).await?;
        assert!(follow(UNINSTALLING, "Delete a cluster").await?.contains("data-coord-zk-default-0"));
        reader.shell(&in_the_lab("Restore", 6)?).await?;
        let greet = client(&reader, namespace, "coord-copy-zk-user-orders", "ZooKeeper", "python").await?;
        assert_eq!(reader.python(&greet.replace("b\"hello\"", "b\"lost\"")).await?, "hello\n");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn cassandra_takes_the_client_and_the_change_of_replication() -> Result<()> {
    run::test("cass-guides", async |namespace| {
        let (reader, ring) =
            (Reader::new(namespace).await?, Ring::create(namespace, with_a_user(), Ring::THREE).await?);
        let session = ring.session().await?;
        for statement in block(CONNECTING, "Cassandra", "sql")?.lines() {
            session.query_unpaged(statement, ()).await?;
        }
        let secret = format!("{}-user-orders", ring.cluster.prefix);
        let greet = client(&reader, namespace, &secret, "Cassandra", "python").await?;
        eventually("the user has its access", REACTION, async || {
            ensure!(reader.python(&greet).await? == "hello\n");
            Ok(())
        })
        .await?;

        let writes = ring.fill(&[("dc1", 1)]).await?;
        session.query_unpaged(block(REPLICATION, "Cassandra", "sql")?, ()).await?;
        let look = block(REPLICATION, "Cassandra", "sh")?.replace("main", &ring.cluster.name);
        eventually("the condition names the keyspace", REACTION, async || {
            ensure!(reader.shell(&look).await?.contains("shop"));
            Ok(())
        })
        .await?;
        ring.await_real_copies().await?;
        for member in Ring::THREE {
            ring.read_back_on(member, &writes).await?;
        }
        Ok(())
    })
    .await
}

async fn search_takes_the_client<P: Product>(label: &str) -> Result<()> {
    run::test(label, async |namespace| {
        let search = Search::<P>::create(namespace, with_a_user(), P::THREE).await?;
        let (reader, secret) = (Reader::new(namespace).await?, format!("{}-user-orders", search.cluster.prefix));
        let greet = client(&reader, namespace, &secret, "OpenSearch and Elasticsearch", "sh").await?;
        assert!(reader.shell(&greet).await?.contains(r#""_source":{"greeting": "hello"}"#));
        Ok(())
    })
    .await
}

#[tokio::test]
async fn opensearch_takes_the_client() -> Result<()> {
    search_takes_the_client::<OpenSearch>("os-guides").await
}

#[tokio::test]
async fn elasticsearch_takes_the_client() -> Result<()> {
    search_takes_the_client::<Elasticsearch>("es-guides").await
}
