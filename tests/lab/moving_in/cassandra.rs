//! From a datacenter as cass-operator configures it.

use std::time::Duration;

use anyhow::{Result, ensure};
use rackwright_e2e::cassandra::client::{self, Login};
use rackwright_e2e::cassandra::{CQL_PORT, Ring, manifest};
use rackwright_e2e::database::Database;
use rackwright_e2e::namespace::Namespace;
use rackwright_e2e::run;
use rackwright_e2e::wait::{REACTION, eventually};
use rackwright_e2e::writer::{Application, Key, Writer};
use scylla::client::session::Session;
use scylla::statement::Consistency::LocalQuorum;
use serde_json::{Value, json};

use super::old_side::{self, CLIENTS, NAME, OldSide, Server};
use super::{Halfway, call_off, gets, is_kept_out, is_ready_beside, says, take_over, with_the_operator_killed};

const SUPERUSER: (&str, &str) = ("orders-superuser", "of-the-old-ring");
const APPLICATION: (&str, &str) = ("app", "its-own");
const STOCK: (&str, &str) = ("cassandra", "cassandra");
const SYSTEM: [&str; 3] = ["system_auth", "system_distributed", "system_traces"];

#[tokio::test]
async fn a_ring_is_joined_left_joined_again_and_taken_over() -> Result<()> {
    run::test("cass-move", async |namespace| moves(namespace, &manifest::new_version()?, Halfway::AllMembers).await)
        .await
}

#[tokio::test]
async fn with_the_operator_killed_at_random() -> Result<()> {
    run::test_alone("cass-move-kills", async |namespace, alone| {
        with_the_operator_killed(alone, moves(namespace, &manifest::old_version()?, Halfway::FirstMember)).await
    })
    .await
}

#[tokio::test]
async fn a_wrong_password_a_simple_snitch_and_a_clash_are_named_before_anything_changes() -> Result<()> {
    run::test("cass-obstacles", async |namespace| {
        let version = manifest::old_version()?;
        let _old = OldSide::start(namespace, 1, server(namespace, &version, "SimpleSnitch")).await?;
        let session = session(namespace, CLIENTS, "datacenter1", STOCK).await?;
        let before = essence(&session).await?;
        namespace.put_secret("superuser", &json!({"username": STOCK.0, "password": "mistaken"})).await?;
        let datacenters = json!([{"name": "new", "nativeName": "datacenter1", "replicas": 1}]);
        let spec = json!({"replicas": null, "datacenters": datacenters, "bootstrap": joining()});
        let ring = Ring::apply(namespace, &manifest::orders(spec)?).await?;
        is_kept_out(&ring.cluster, &["refuses the password of cassandra"]).await?;
        namespace.put_secret("superuser", &json!({"username": STOCK.0, "password": STOCK.1})).await?;
        let obstacles = [
            "the ring uses SimpleSnitch",
            "has a datacenter datacenter1 already",
            "alter system_auth, system_distributed, system_traces to NetworkTopologyStrategy",
            "the ring is named \"Old Orders\"",
            &format!("the ring runs {version}"),
            "spec.tls.peer.mode to Disabled",
        ];
        is_kept_out(&ring.cluster, &obstacles).await?;
        ring.cluster.delete().await?;
        assert_eq!(essence(&session).await?, before);
        Ok(())
    })
    .await
}

async fn moves(namespace: &Namespace, version: &str, halfway: Halfway) -> Result<()> {
    let old = start_old_ring(namespace, version).await?;
    let administrator = session(namespace, CLIENTS, "dc1", SUPERUSER).await?;
    let before = (essence(&administrator).await?, old.incarnations().await?);
    let at_old = async || session(namespace, CLIENTS, "dc1", APPLICATION).await;
    let at_new = async || session(namespace, "orders-cass-dc2", "dc2", APPLICATION).await;
    let old_writer = Writer::of(Local(at_old().await?), Duration::ZERO);
    let manifest = manifest::orders(json!({
        "version": version,
        "clusterName": "Old Orders",
        "replicas": null,
        "racks": manifest::racks(2),
        "datacenters": [{"name": "dc2", "replicas": 2}],
        "bootstrap": joining(),
        "tls": {"peer": {"mode": "Disabled"}, "client": {"mode": "Disabled"}},
    }))?;

    let ring = Ring::apply(namespace, &manifest).await?;
    gets(&ring.cluster, halfway, 2).await?;
    let early = if let Halfway::AllMembers = halfway { at_new().await? } else { at_old().await? };
    let mut writes = client::write_many(&early, 20, LocalQuorum).await?;
    drop(early);
    call_off(&ring.cluster).await?;
    assert_eq!((essence(&administrator).await?, old.incarnations().await?), before);
    client::read_back(&at_old().await?, &writes, LocalQuorum).await?;

    let ring = Ring::apply(namespace, &manifest).await?;
    is_ready_beside(&ring.cluster, 2).await?;
    ensure!(
        client::replication(&administrator, "system_auth").await?["dc1"] == "2",
        "the old side's logins have other copies"
    );
    let operation = take_over(&ring.cluster).await?;
    says(namespace, &operation, "no client may have read or written through dc1").await?;
    let new_writer = Writer::of(Local(at_new().await?), Duration::ZERO);
    writes.extend(old_writer.finish().await?);
    says(namespace, &operation, "old-side-acts").await?;
    old.delete().await?;
    says(namespace, &operation, "Succeeded").await?;
    is_ready_beside(&ring.cluster, 0).await?;
    writes.extend(new_writer.finish().await?);
    client::read_back(&at_new().await?, &writes, LocalQuorum).await?;

    let (administrator, own) = (session(namespace, "orders-cass-dc2", "dc2", SUPERUSER).await?, ring.session().await?);
    eventually("no keyspace lists the old datacenter", REACTION, async || {
        let essence = essence(&administrator).await?;
        ensure!(!essence.contains("dc1"), "{essence}");
        Ok(())
    })
    .await?;
    client::read_back(&own, &writes, LocalQuorum).await
}

/// Its second node streams the roles as it joins.
async fn start_old_ring<'a>(namespace: &'a Namespace, version: &str) -> Result<OldSide<'a>> {
    let old = OldSide::start(namespace, 1, server(namespace, version, "GossipingPropertyFileSnitch")).await?;
    let stock = session(namespace, CLIENTS, "dc1", STOCK).await?;
    client::create_table(&stock, &[("dc1", 2)]).await?;
    let statements = [
        format!(
            "CREATE ROLE '{}' WITH PASSWORD = '{}' AND LOGIN = true AND SUPERUSER = true",
            SUPERUSER.0, SUPERUSER.1
        ),
        format!("CREATE ROLE '{}' WITH PASSWORD = '{}' AND LOGIN = true", APPLICATION.0, APPLICATION.1),
        format!("GRANT ALL ON KEYSPACE {} TO '{}'", client::KEYSPACE, APPLICATION.0),
    ];
    let alterations = SYSTEM.iter().rev().map(|name| {
        format!("ALTER KEYSPACE {name} WITH replication = {{'class': 'NetworkTopologyStrategy', 'dc1': 2}}")
    });
    for statement in statements.into_iter().chain(alterations) {
        stock.query_unpaged(statement, ()).await?;
    }
    old.scale(2).await?;
    namespace.put_secret("superuser", &json!({"username": SUPERUSER.0, "password": SUPERUSER.1})).await?;
    Ok(old)
}

fn joining() -> Value {
    json!({"join": {"addresses": [CLIENTS], "credentialsSecretName": "superuser"}})
}

async fn session(
    namespace: &Namespace,
    service: &str,
    datacenter: &str,
    (username, password): (&str, &str),
) -> Result<Session> {
    let (endpoint, login) = (
        format!("{}:{CQL_PORT}", old_side::host(namespace, service)),
        Login { username: username.into(), password: password.into() },
    );
    eventually(&format!("{username} logs in at {service}"), REACTION, async || {
        client::connect_in(datacenter, &endpoint, &login).await
    })
    .await
}

/// Its keyspaces, its roles with their passwords, and how many nodes it has.
async fn essence(session: &Session) -> Result<String> {
    let mut rows = Vec::new();
    for what in [
        "keyspace_name, replication FROM system_schema.keyspaces",
        "* FROM system_auth.roles",
        "data_center FROM system.peers_v2",
    ] {
        let result = session.query_unpaged(format!("SELECT JSON {what}"), ()).await?.into_rows_result()?;
        rows.extend(result.rows::<(String,)>()?.collect::<Result<Vec<_>, _>>()?);
    }
    Ok(format!("{rows:#?}"))
}

/// A client that is pinned to one datacenter, as each must be during a move.
struct Local(Session);

impl Application for Local {
    const INTERVAL: Duration = Session::INTERVAL;
    const LONGEST_PAUSE: Duration = Session::LONGEST_PAUSE;

    async fn write(&mut self) -> Result<Key> {
        client::write(&self.0, LocalQuorum).await
    }

    async fn finds(&mut self, key: Key) -> Result<bool> {
        client::exists(&self.0, key, LocalQuorum).await
    }
}

fn server(namespace: &Namespace, version: &str, snitch: &str) -> Server<'static> {
    let packages = "java.io java.lang java.lang.ref java.lang.reflect java.math java.nio java.util java.util.concurrent \
                    java.util.concurrent.atomic jdk.internal.loader jdk.internal.misc jdk.internal.ref jdk.internal.reflect \
                    jdk.internal.util sun.nio.ch";
    let opens =
        Vec::from_iter(packages.split(' ').map(|package| format!("--add-opens=java.base/{package}=ALL-UNNAMED")))
            .join(" ");
    let (first, delays) = (format!("{NAME}-0.{}", old_side::host(namespace, NAME)), manifest::SHORT_DELAYS.join(" "));
    let script = format!(
        "seed={first}; if [ $POD_NAME = {NAME}-0 ]; then seed=$POD_IP; fi
mkdir -p /volume/conf; cd /volume/conf
printf 'dc=dc1\\nrack=default\\n' > cassandra-rackdc.properties
echo '<configuration><appender name=\"out\" class=\"ch.qos.logback.core.ConsoleAppender\"><encoder><pattern>%d %m%n</pattern></encoder></appender><root level=\"INFO\"><appender-ref ref=\"out\"/></root></configuration>' > logback.xml
cat > cassandra.yaml <<END
cluster_name: Old Orders
num_tokens: 4
partitioner: org.apache.cassandra.dht.Murmur3Partitioner
endpoint_snitch: {snitch}
authenticator: org.apache.cassandra.auth.PasswordAuthenticator
authorizer: org.apache.cassandra.auth.CassandraAuthorizer
role_manager: org.apache.cassandra.auth.CassandraRoleManager
commitlog_sync: periodic
commitlog_sync_period: 10000ms
listen_address: '$POD_IP'
rpc_address: 0.0.0.0
broadcast_rpc_address: '$POD_IP'
seed_provider: [{{class_name: org.apache.cassandra.locator.SimpleSeedProvider, parameters: [{{seeds: '$seed'}}]}}]
END
exec java -Xmx320m -javaagent:$(echo /opt/cassandra/lib/jamm-*) {opens} {delays} -Djdk.attach.allowAttachSelf=true \
  -Dcassandra-foreground=yes -Dcassandra.storagedir=/volume -cp '/volume/conf:/opt/cassandra/lib/*' \
  org.apache.cassandra.service.CassandraDaemon"
    );
    Server { image: format!("lab.local/cassandra:{version}"), user: 999, port: CQL_PORT, script, secret: None }
}
