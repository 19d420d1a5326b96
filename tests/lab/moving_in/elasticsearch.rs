//! From a cluster as ECK configures it.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rackwright_e2e::authority::Authority;
use rackwright_e2e::cluster::Cluster;
use rackwright_e2e::database::Database;
use rackwright_e2e::namespace::Namespace;
use rackwright_e2e::run;
use rackwright_e2e::search::api::Api;
use rackwright_e2e::search::documents::{self, INDEX};
use rackwright_e2e::search::manifest::DISK_THRESHOLDS;
use rackwright_e2e::search::{Elasticsearch, HTTP_PORT, Product, Search};
use rackwright_e2e::wait::{ROLLOUT, eventually};
use rackwright_e2e::writer::Writer;
use serde_json::{Value, json};

use super::old_side::{self, CLIENTS, NAME, OldSide, Server};
use super::{Halfway, call_off, gets, is_kept_out, is_ready_beside, says, take_over, with_the_operator_killed};

const ADMINISTRATOR: (&str, &str) = ("elastic", "of-the-old-cluster");
const APPLICATION: (&str, &str) = ("app", "its-own");

#[tokio::test]
async fn a_cluster_is_joined_left_joined_again_and_taken_over() -> Result<()> {
    run::test("es-move", async |namespace| moves(namespace, &Elasticsearch::new_version()?, Halfway::AllMembers).await)
        .await
}

#[tokio::test]
async fn with_the_operator_killed_at_random() -> Result<()> {
    run::test_alone("es-move-kills", async |namespace, alone| {
        with_the_operator_killed(alone, moves(namespace, &Elasticsearch::old_version()?, Halfway::FirstMember)).await
    })
    .await
}

async fn moves(namespace: &Namespace, version: &str, halfway: Halfway) -> Result<()> {
    let host = old_side::host(namespace, CLIENTS);
    let service = Api::at(format!("https://{host}:{HTTP_PORT}"), &put_secrets(namespace, &host).await?)?;
    let (administrator, application) = (service.as_user(Some(ADMINISTRATOR)), service.as_user(Some(APPLICATION)));
    let old = OldSide::start(namespace, 3, server(namespace, version)).await?;
    eventually("the old cluster has formed", ROLLOUT, async || {
        administrator.get("_cluster/health?wait_for_nodes=3&timeout=1s").await
    })
    .await?;
    let mut writes =
        documents::fill(&administrator, INDEX, json!({"number_of_shards": 3, "number_of_replicas": 1})).await?;
    let writer = Writer::of(application.clone(), Duration::ZERO);
    let before = (essence(&administrator).await?, old.incarnations().await?);
    let join = |login: &str| json!({"join": {"addresses": [format!("https://{host}")], "credentialsSecretName": login, "caSecretName": "http"}});

    let cluster = Cluster::apply(
        namespace,
        &Search::<Elasticsearch>::manifest(json!({"version": version, "bootstrap": join("mistaken")}))?,
    )
    .await?;
    is_kept_out(&cluster, &["the outsiders refuse the login"]).await?;
    cluster.edit(json!({"bootstrap": join("elastic-user")})).await?;
    is_kept_out(&cluster, &["TLS between a member and", "elastic must be the members' administrator too"]).await?;
    assert_eq!(essence(&administrator).await?, before.0);
    let manifest = Search::<Elasticsearch>::manifest(json!({
        "version": version,
        "bootstrap": join("elastic-user"),
        "credentials": {"secretName": "administrator"},
        "securityConfig": {"secretName": "file-realm"},
        "tls": {"peer": {"secretName": "transport"}, "client": {"secretName": "http"}},
    }))?;
    namespace.apply(&manifest).await?;
    gets(&cluster, halfway, 3).await?;
    call_off(&cluster).await?;
    assert_eq!((essence(&administrator).await?, old.incarnations().await?), before);

    namespace.apply(&manifest).await?;
    is_ready_beside(&cluster, 3).await?;
    let operation = take_over(&cluster).await?;
    says(namespace, &operation, "old-side-acts").await?;
    old.point_clients_at(&cluster).await?;
    old.delete().await?;
    says(namespace, &operation, "Succeeded").await?;
    eventually(
        "the members go by their racks, and nothing is left of the move",
        Search::<Elasticsearch>::CHANGE,
        async || {
            cluster.status().await?.require("Ready", true)?;
            let nodes = administrator.get("_nodes/settings?flat_settings=true").await?["nodes"].take();
            let each = nodes
                .as_object()
                .context("no nodes")?
                .values()
                .map(|node| &node["settings"]["cluster.routing.allocation.awareness.attributes"]);
            ensure!(Vec::from_iter(each) == ["zone"; 3], "they do not");
            let essence = essence(&administrator).await?;
            ensure!(essence["settings"] == json!({}) && essence["exclusions"] == json!([]), "{essence}");
            Ok(())
        },
    )
    .await?;
    writes.extend(writer.finish().await?);
    documents::read_back(&application, INDEX, &writes).await
}

/// Its nodes, its settings and its voting exclusions.
async fn essence(api: &Api) -> Result<Value> {
    let state = api.get("_cluster/state/nodes,metadata?filter_path=nodes.*.name,metadata.cluster_coordination").await?;
    let exclusions = &state["metadata"]["cluster_coordination"]["voting_config_exclusions"];
    Ok(json!({"nodes": state["nodes"], "settings": api.settings().await?, "exclusions": exclusions}))
}

/// Gives the authority that clients trust.
async fn put_secrets(namespace: &Namespace, host: &str) -> Result<String> {
    let (for_nodes, for_clients) = (Authority::new("transport")?, Authority::new("http")?);
    let (transport, http) =
        (for_nodes.secret_data(&for_nodes.issue_for("node")?), for_clients.secret_data(&for_clients.issue_for(host)?));
    let line = |(name, password): (&str, &str)| {
        anyhow::Ok(format!(
            "{name}:{}\n",
            bcrypt::hash_with_result(password, 4)?.format_for_version(bcrypt::Version::TwoA)
        ))
    };
    let role = format!("writer: {}", json!({"indices": [{"names": [INDEX], "privileges": ["read", "write"]}]}));
    let realm = json!({"users": line(APPLICATION)?, "users_roles": "writer:app\n", "roles.yml": role});
    let mut files = json!({"users": line(APPLICATION)? + &line(ADMINISTRATOR)?, "users_roles": "writer:app\nsuperuser:elastic\n", "roles.yml": role});
    for (side, secret) in [("transport", &transport), ("http", &http)] {
        ["tls.crt", "tls.key", "ca.crt"].iter().for_each(|key| files[format!("{side}-{key}")] = secret[key].clone());
    }
    let secrets = [
        ("old-files", files),
        ("transport", transport),
        ("http", http),
        ("file-realm", realm),
        ("elastic-user", json!({ADMINISTRATOR.0: ADMINISTRATOR.1})),
        ("mistaken", json!({ADMINISTRATOR.0: "mistaken"})),
        ("administrator", json!({"username": ADMINISTRATOR.0, "password": ADMINISTRATOR.1})),
    ];
    for (name, entries) in secrets {
        namespace.put_secret(name, &entries).await?;
    }
    Ok(for_clients.certificate)
}

fn server(namespace: &Namespace, version: &str) -> Server<'static> {
    let seeds = old_side::host(namespace, NAME);
    let script = format!(
        "cp -r /usr/share/elasticsearch/config /volume/; cd /volume/config; cp -L /secret/* .
cat > elasticsearch.yml <<END
cluster.name: logs
node.name: $POD_NAME
node.attr.k8s_node_name: $NODE_NAME
node.store.allow_mmap: false
cluster.routing.allocation.awareness.attributes: k8s_node_name
{DISK_THRESHOLDS}: false
cluster.initial_master_nodes: [{NAME}-0, {NAME}-1, {NAME}-2]
discovery.seed_hosts: [{NAME}-0.{seeds}, {NAME}-1.{seeds}, {NAME}-2.{seeds}]
network.host: 0.0.0.0
network.publish_host: '$POD_IP'
path.data: /volume/data
xpack.security:
  enabled: true
  authc: {{reserved_realm.enabled: false, realms: {{file.file1.order: -100, native.native1.order: -99}}}}
  http.ssl: {{enabled: true, certificate: http-tls.crt, key: http-tls.key, certificate_authorities: http-ca.crt}}
  transport.ssl:
    {{enabled: true, certificate: transport-tls.crt, key: transport-tls.key, certificate_authorities: transport-ca.crt,
      verification_mode: certificate}}
END
ES_PATH_CONF=/volume/config ES_JAVA_OPTS='-Xms320m -Xmx320m' exec elasticsearch"
    );
    Server {
        image: format!("lab.local/elasticsearch:{version}"),
        user: 1000,
        port: HTTP_PORT,
        script,
        secret: Some("old-files"),
    }
}
