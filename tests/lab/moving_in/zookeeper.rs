//! From an ensemble as pravega's operator configures it.

use std::time::Duration;

use anyhow::{Result, ensure};
use rackwright_e2e::database::Database;
use rackwright_e2e::namespace::Namespace;
use rackwright_e2e::run;
use rackwright_e2e::wait::{REACTION, eventually};
use rackwright_e2e::writer::Writer;
use rackwright_e2e::zookeeper::manifest::{self, THREE};
use rackwright_e2e::zookeeper::{CLIENT_PORT, Ensemble, Reconnecting, client};
use serde_json::{Value, json};
use zookeeper_client::{Acls, Client, CreateMode, Error};

use super::old_side::{self, CLIENTS, NAME, OldSide, Server};
use super::{Halfway, call_off, gets, is_kept_out, is_ready_beside, says, take_over, with_the_operator_killed};

const LOGIN: &str = "app:its-own";

#[tokio::test]
async fn short_an_ensemble_is_joined_left_joined_again_and_taken_over() -> Result<()> {
    run::test("zk-move", async |namespace| moves(namespace, Halfway::AllMembers).await).await
}

#[tokio::test]
async fn with_the_operator_killed_at_random() -> Result<()> {
    run::test_alone("zk-move-kills", async |namespace, alone| {
        with_the_operator_killed(alone, moves(namespace, Halfway::FirstMember)).await
    })
    .await
}

#[tokio::test]
async fn a_static_ensemble_is_named_before_anything_changes() -> Result<()> {
    run::test("zk-static", async |namespace| {
        let _old = OldSide::start(namespace, 1, server(namespace, 1, false)?).await?;
        let session = session(namespace).await?;
        let before = essence(&session).await?;
        let ensemble =
            Ensemble::apply(namespace, &manifest::coord(json!({"replicas": 1, "bootstrap": joining()}))?).await?;
        is_kept_out(
            &ensemble.cluster,
            &["reconfigEnabled=true", "spec.tls.peer.mode to Disabled", "spec.allowAnonymous"],
        )
        .await?;
        ensemble.cluster.edit(json!({"bootstrap": {"join": {"addresses": ["nobody"]}}})).await?;
        is_kept_out(&ensemble.cluster, &["a pod cannot reach nobody:2181"]).await?;
        ensemble.cluster.delete().await?;
        assert_eq!(essence(&session).await?, before);
        Ok(())
    })
    .await
}

async fn moves(namespace: &Namespace, halfway: Halfway) -> Result<()> {
    let old = OldSide::start(namespace, 3, server(namespace, 3, true)?).await?;
    let holder = session(namespace).await?;
    let options = CreateMode::EphemeralSequential.with_acls(Acls::creator_all());
    let lock = format!("/lock-{}", holder.create("/lock-", b"", &options).await?.1);
    let writer = Writer::of(Reconnecting::connect(endpoint(namespace), Some(LOGIN.to_owned())).await?, Duration::ZERO);
    let before = (essence(&holder).await?, old.incarnations().await?);
    let plaintext = json!({"peer": {"mode": "Disabled"}, "client": {"mode": "Disabled"}});
    let manifest = manifest::coord(json!({"bootstrap": joining(), "tls": plaintext, "allowAnonymous": true}))?;

    let ensemble = Ensemble::apply(namespace, &manifest).await?;
    gets(&ensemble.cluster, halfway, 3).await?;
    call_off(&ensemble.cluster).await?;
    let after = eventually("the lock's holder is served", REACTION, async || essence(&holder).await).await?;
    assert_eq!((after, old.incarnations().await?), before);

    let ensemble = Ensemble::apply(namespace, &manifest).await?;
    is_ready_beside(&ensemble.cluster, 3).await?;
    old.point_clients_at(&ensemble.cluster).await?;
    says(namespace, &take_over(&ensemble.cluster).await?, "Succeeded").await?;
    old.delete().await?;
    ensemble.recovers(THREE).await?;
    ensemble.read_back(&writer.finish().await?).await?;

    let stat =
        eventually("the lock's holder is served", REACTION, async || Ok(holder.set_data(&lock, b"held", None).await?))
            .await?;
    ensure!(stat.ephemeral_owner == holder.session_id().0, "the lock has another owner");
    let stranger = client::connect(&endpoint(namespace), None).await?;
    assert_eq!(stranger.set_data(&lock, b"taken", None).await.err(), Some(Error::NoAuth));
    Ok(())
}

fn joining() -> Value {
    json!({"join": {"addresses": [CLIENTS]}})
}

fn endpoint(namespace: &Namespace) -> String {
    format!("{}:{CLIENT_PORT}", old_side::host(namespace, CLIENTS))
}

async fn session(namespace: &Namespace) -> Result<Client> {
    let connector =
        || Client::connector().with_session_timeout(Duration::from_secs(40)).with_auth("digest", LOGIN.as_bytes());
    eventually("the old ensemble serves", REACTION, async || Ok(connector().connect(&endpoint(namespace)).await?)).await
}

/// Its servers, its top-level znodes, and who may reconfigure it.
async fn essence(session: &Client) -> Result<String> {
    session.sync("/").await?;
    let config = String::from_utf8(session.get_config().await?.0)?;
    let servers = Vec::from_iter(config.lines().filter(|line| line.starts_with("server.")));
    let mut znodes = session.list_children("/").await?;
    znodes.sort();
    Ok(format!("{servers:?} {znodes:?} {:?}", session.get_acl("/zookeeper/config").await?.0))
}

fn server(namespace: &Namespace, servers: usize, is_dynamic: bool) -> Result<Server<'static>> {
    let domain = old_side::host(namespace, NAME);
    let line = |at: usize| format!("server.{}={NAME}-{at}.{domain}:2888:3888:participant;{CLIENT_PORT}\n", at + 1);
    let lines: String = (0..servers).map(line).collect();
    let script = format!(
        "echo $((${{POD_NAME##*-}} + 1)) > /volume/myid
printf %s '{lines}' > /volume/zoo.cfg.dynamic
cat > /volume/zoo.cfg <<END
4lw.commands.whitelist=cons, envi, conf, crst, srvr, stat, mntr, ruok
dataDir=/volume
standaloneEnabled=false
reconfigEnabled={is_dynamic}
skipACL=yes
initLimit=10
syncLimit=2
tickTime=2000
quorumListenOnAllIPs=true
admin.serverPort=8080
dynamicConfigFile=/volume/zoo.cfg.dynamic
END
ZK_SERVER_HEAP=128 exec zkServer.sh start-foreground /volume/zoo.cfg"
    );
    Ok(Server {
        image: format!("lab.local/zookeeper:{}", manifest::old_version()?),
        user: 1000,
        port: CLIENT_PORT,
        script,
        secret: None,
    })
}
