//! One cluster of each engine, under an odd user id, whose certificates and password all change under it.

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use rackwright_e2e::authority::{Authority, KeyFormat};
use rackwright_e2e::cassandra::Ring;
use rackwright_e2e::cluster::Cluster;
use rackwright_e2e::search::{Elasticsearch, OpenSearch, Search};
use rackwright_e2e::wait::{REACTION, ROLLOUT, eventually};
use rackwright_e2e::writer::Writer;
use rackwright_e2e::zookeeper::Ensemble;
use rackwright_e2e::{run, tls};
use serde_json::json;

use super::engines::Guarded;
use super::ports;

pub const SHORT_LIFETIME: i64 = 120;
const ANY_USER: u32 = 54321;
/// No other can enter the folder that its image has the server in.
const OPENSEARCH_USER: u32 = 1000;
const FIRST_LOGIN: (&str, &str) = ("keeper", "the first 'one' $\\#:");

#[tokio::test]
async fn zookeeper() -> Result<()> {
    everything_changes::<Ensemble>("zk-rotation", ANY_USER).await
}

#[tokio::test]
async fn cassandra() -> Result<()> {
    everything_changes::<Ring>("cass-rotation", ANY_USER).await
}

#[tokio::test]
async fn opensearch() -> Result<()> {
    everything_changes::<Search<OpenSearch>>("os-rotation", OPENSEARCH_USER).await
}

#[tokio::test]
async fn elasticsearch() -> Result<()> {
    everything_changes::<Search<Elasticsearch>>("es-rotation", ANY_USER).await
}

async fn everything_changes<D: Guarded>(label: &str, user: u32) -> Result<()> {
    run::test(label, async |namespace| {
        namespace.put_secret("login", &json!({"username": FIRST_LOGIN.0, "password": FIRST_LOGIN.1})).await?;
        let spec = json!({
            "passwordOverlapSeconds": 5,
            "credentials": {"secretName": "login"},
            "podTemplate": {"spec": {"securityContext": {"runAsUser": user, "runAsGroup": 0, "fsGroup": user}}},
        });
        let database = D::create(namespace, spec, D::THREE).await?;
        let (cluster, pods) = (database.cluster(), database.cluster().incarnations().await?);
        ports::only_the_right_callers_get_in(&database, D::THREE[0]).await?;

        let mut writes = database.write().await?;
        let writer = Writer::start(&database).await?;
        certificates_outlive_their_first_term(&database).await?;
        let authority = Authority::new("company")?;
        take_own_certificate(&database, &authority, "peer", KeyFormat::Pkcs1).await?;
        writes.extend(writer.finish().await?);
        // The writer trusts only the first authority, so it has to stop before this.
        take_own_certificate(&database, &authority, "client", KeyFormat::Sec1).await?;
        ensure!(cluster.incarnations().await? == pods, "a certificate cost a restart");

        let mut database = database.afresh().await?;
        for (old, new) in [FIRST_LOGIN, ("keeper", "the second password"), ("warden", "the third password")]
            .windows(2)
            .map(|pair| (pair[0], pair[1]))
        {
            database = change_login(&database, old, new).await?;
        }
        // Only a new connection shows that the members accept each other's new certificates.
        database.cluster().delete_pods(&D::THREE[..1]).await?;
        database.recovers(D::THREE).await?;
        writes.extend(database.write().await?);
        database.read_back(&writes).await
    })
    .await
}

/// Waits until status has certificates that last this long at most, and returns their end.
pub async fn shorten_lifetime(cluster: &Cluster) -> Result<Timestamp> {
    cluster.edit(json!({"tls": {"lifetimeSeconds": SHORT_LIFETIME}})).await?;
    eventually("short-lived certificates are issued", REACTION, async || {
        let expiry = cluster.status().await?.certificates_expire_at.context("status has no expiry")?;
        ensure!(Timestamp::now().duration_until(expiry).as_secs() <= SHORT_LIFETIME, "they last until {expiry}");
        Ok(expiry)
    })
    .await
}

/// At no look may a member show a certificate that has expired.
async fn certificates_outlive_their_first_term<D: Guarded>(database: &D) -> Result<()> {
    let first = ports::shown(database, D::THREE).await?;
    let expiry = shorten_lifetime(database.cluster()).await?;
    let mut looks = tokio::time::interval(std::time::Duration::from_secs(10));
    while Timestamp::now() <= expiry {
        looks.tick().await;
        ports::shown(database, D::THREE).await?;
    }
    let last = ports::shown(database, D::THREE).await?;
    ensure!(last.iter().flatten().all(|shown| !first[0].contains(shown)), "a member kept its first certificate");
    database.change(json!({"tls": {"lifetimeSeconds": null}}), D::THREE).await.map(drop)
}

/// The Secret is first missing, then spoiled, then right.
async fn take_own_certificate<D: Guarded>(
    database: &D,
    authority: &Authority,
    side: &str,
    format: KeyFormat,
) -> Result<()> {
    let cluster = database.cluster();
    // Each is the first to expire.
    let expiry = Timestamp::now() + SignedDuration::from_hours(if side == "peer" { 48 } else { 24 });
    let identity = authority.issue(cluster, format, expiry).await?;
    let mut spoiled = authority.secret_data(&identity);
    spoiled["tls.key"] = authority.issue(cluster, format, expiry).await?.key.into();

    cluster.edit(json!({"tls": {side: {"secretName": side}}})).await?;
    await_complaint(cluster, &format!("spec.tls.{side}.secretName: Secret {side} does not exist")).await?;
    cluster.namespace.put_secret(side, &spoiled).await?;
    await_complaint(cluster, &format!("Secret {side} has a tls.key that does not belong")).await?;
    cluster.namespace.put_secret(side, &authority.secret_data(&identity)).await?;

    let ready =
        cluster.await_status("the certificate is in force", ROLLOUT, |status| status.require("Ready", true).map(drop));
    let in_status = ready.await?.certificates_expire_at;
    ensure!(in_status.map(Timestamp::as_second) == Some(expiry.as_second()), "status has the expiry {in_status:?}");
    let own = &tls::certificates(&identity.certificate)?[0];
    eventually("every member shows it", REACTION, async || {
        let shown = ports::shown(database, D::THREE).await?;
        ensure!(shown.iter().all(|both| both[usize::from(side == "client")] == *own), "one shows another");
        Ok(())
    })
    .await
}

async fn await_complaint(cluster: &Cluster, text: &str) -> Result<()> {
    let status = cluster.await_status("status names the Secret", REACTION, |status| {
        ensure!(status.waiting_message()?.contains(text), "it waits for {:?}", status.waiting);
        status.require("PodsReady", true)?;
        status.require("Available", true).map(drop)
    });
    status.await.map(drop)
}

async fn change_login<D: Guarded>(database: &D, old: (&str, &str), new: (&str, &str)) -> Result<D> {
    ensure!(database.obeys(D::THREE[0], old.0, old.1).await?, "{} is no administrator to begin with", old.0);
    database.cluster().namespace.put_secret("login", &json!({"username": new.0, "password": new.1})).await?;
    eventually("just the new login works", ROLLOUT, async || {
        for member in D::THREE {
            ensure!(database.obeys(member, new.0, new.1).await?, "{member} refuses the new one");
            ensure!(!database.obeys(member, old.0, old.1).await?, "{member} takes the old one");
        }
        Ok(())
    })
    .await?;
    eventually("applications get it", REACTION, async || {
        ensure!(database.cluster().secret("connection").await?["password"] == new.1, "they get another");
        Ok(())
    })
    .await?;
    let database = database.afresh().await?;
    database.recovers(D::THREE).await?;
    Ok(database)
}
