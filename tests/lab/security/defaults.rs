//! A cluster of each engine whose manifest has only the required fields and what the lab's disk needs, and then users.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use rackwright_e2e::capture::Capture;
use rackwright_e2e::cassandra::Ring;
use rackwright_e2e::run;
use rackwright_e2e::search::manifest::DISK_THRESHOLDS;
use rackwright_e2e::search::{Elasticsearch, OpenSearch, Search};
use rackwright_e2e::wait::{REACTION, eventually};
use rackwright_e2e::zookeeper::Ensemble;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::ports;
use super::tenants::Deed::{self, Admin, Read, Write};
use super::tenants::{Pair, Tenanted};

/// What the user `app` is given on each part, by the deeds that this allows.
const ACCESS: [(&str, &[Deed]); 4] =
    [("foreign", &[]), ("shared", &[Read]), ("own", &[Read, Write]), ("managed", &[Read, Write, Admin])];
const PASSWORDS: [&str; 3] = ["the first 'one' $\\#:", "the second password", "the third password"];
const CANARY: &str = "this crosses the network in the clear";
const BETWEEN_LOGINS: Duration = Duration::from_millis(200);

#[tokio::test]
async fn zookeeper() -> Result<()> {
    is_closed::<Ensemble>("zk-defaults", 3).await
}

#[tokio::test]
async fn cassandra() -> Result<()> {
    is_closed::<Ring>("cass-defaults", 2).await
}

#[tokio::test]
async fn opensearch() -> Result<()> {
    is_closed::<Search<OpenSearch>>("os-defaults", 2).await
}

#[tokio::test]
async fn elasticsearch() -> Result<()> {
    is_closed::<Search<Elasticsearch>>("es-defaults", 2).await
}

async fn is_closed<D: Tenanted>(label: &str, replicas: usize) -> Result<()> {
    run::test(label, async |namespace| {
        let (capture, mut manifest) = (Capture::of_port(D::CLIENT_PORT).await?, D::manifest(json!({}))?);
        let usual = manifest["spec"].take();
        manifest["spec"] = json!({"version": usual["version"], "replicas": replicas, "storage": {"size": "1Gi"}});
        if let Some(enabled) = usual["config"].get(DISK_THRESHOLDS) {
            manifest["spec"]["config"] = json!({DISK_THRESHOLDS: enabled});
        }
        let database = D::apply(namespace, &manifest).await?;
        let names = Vec::from_iter((0..replicas).map(|at| D::THREE[0].replace("-a-0", &format!("-default-{at}"))));
        let members = &Vec::from_iter(names.iter().map(String::as_str));
        tokio::select! {
            settled = Box::pin(database.settles(members)) => settled?,
            got_in = Box::pin(try_the_stock_login(&database, members[0])) => got_in?,
        }
        for (part, _) in ACCESS {
            database.make(part).await?;
        }

        let administrator = database.cluster().secret("connection").await?;
        for stranger in [None, Some((&*administrator["username"], "wrong")), Some(("nobody", "anything"))] {
            assert_eq!(deeds(&database, members[0], stranger, "own").await?, [], "as {stranger:?}");
        }
        let pods = database.cluster().incarnations().await?;
        let user = declare_users(&database, members).await?;
        for password in &PASSWORDS[1..] {
            Box::pin(change_password_under_load(&database, members, password)).await?;
        }
        remove_a_user(&database, members).await?;
        assert_eq!(database.cluster().incarnations().await?, pods, "a user cost a restart");

        ports::takes_plaintext(
            ports::address(database.cluster(), members[0]).await?,
            D::CLIENT_PORT,
            CANARY.as_bytes(),
        )
        .await?;
        ensure!(capture.shows(CANARY)?, "the capture misses what is sent");
        for secret in [administrator, user] {
            let basic = json!(ByteString(format!("{}:{}", secret["username"], secret["password"]).into()));
            for spelling in [&secret["password"], basic.as_str().context("it is text")?] {
                ensure!(!capture.shows(spelling)?, "the password of {} is in the capture", secret["username"]);
            }
        }
        Ok(())
    })
    .await
}

/// From before the server listens. Returns only if the login has worked.
async fn try_the_stock_login<D: Tenanted>(database: &D, member: &str) -> Result<()> {
    while !database.obeys(member, "cassandra", "cassandra").await.unwrap_or(false) {
        sleep(BETWEEN_LOGINS).await;
    }
    Err(anyhow::anyhow!("the stock login has worked"))
}

fn login(secret: &BTreeMap<String, String>) -> Pair<'_> {
    Some((&secret["username"], &secret["password"]))
}

async fn deeds<D: Tenanted>(database: &D, member: &str, login: Pair<'_>, part: &str) -> Result<Vec<Deed>> {
    let mut done = Vec::new();
    for deed in [Read, Write, Admin] {
        let can = Box::pin(database.can(member, login, deed, part)).await;
        done.extend(can.with_context(|| format!("{deed:?} of {part} on {member}"))?.then_some(deed));
    }
    Ok(done)
}

fn app<D: Tenanted>() -> Value {
    let grant = |(part, deeds): &(&str, &[Deed])| {
        Some(json!({"resource": D::resource(part), "level": format!("{:?}", deeds.last()?)}))
    };
    json!({"name": "app", "secretName": "app", "access": Value::from_iter(ACCESS.iter().filter_map(grant))})
}

/// Returns the Secret of `app`.
async fn declare_users<D: Tenanted>(database: &D, members: &[&str]) -> Result<BTreeMap<String, String>> {
    let cluster = database.cluster();
    cluster.namespace.put_secret("app", &json!({"password": PASSWORDS[0]})).await?;
    let reader = json!({"name": "reader", "access": [{"resource": D::resource("own"), "level": "Read"}]});
    cluster.edit(json!({"users": [app::<D>(), reader], "passwordOverlapSeconds": 20})).await?;

    let secret = eventually("the user has its Secret", REACTION, async || cluster.secret("user-app").await).await?;
    assert!(secret.keys().eq(cluster.secret("connection").await?.keys()));
    for member in members {
        for (part, allowed) in ACCESS {
            assert_eq!(deeds(database, member, login(&secret), part).await?, allowed, "with {part} on {member}");
        }
        assert_eq!(deeds(database, member, Some(("app", "wrong")), "own").await?, []);
    }
    Ok(secret)
}

/// The clients' copy of the Secret is one round of logins old.
async fn change_password_under_load<D: Tenanted>(database: &D, members: &[&str], password: &str) -> Result<()> {
    let cluster = database.cluster();
    let old = cluster.secret("user-app").await?;
    let keep_logging_in = async {
        let mut mounted = old.clone();
        loop {
            let latest = cluster.secret("user-app").await?;
            for (secret, member) in
                [&latest, &mounted].into_iter().flat_map(|it| members.iter().map(move |member| (it, member)))
            {
                ensure!(
                    database.can(member, login(secret), Write, "own").await?,
                    "{member} refuses {}",
                    secret["username"]
                );
            }
            mounted = latest;
            sleep(BETWEEN_LOGINS).await;
        }
    };
    let change = async {
        cluster.namespace.put_secret("app", &json!({ "password": password })).await?;
        eventually("only the new password works", 2 * REACTION, async || {
            ensure!(cluster.secret("user-app").await?["password"] == password, "the Secret has the old one");
            for member in members {
                ensure!(!database.can(member, login(&old), Read, "own").await?, "{member} takes the old one");
            }
            Ok(())
        })
        .await
    };
    tokio::select! {
        outcome = Box::pin(keep_logging_in) => outcome,
        outcome = Box::pin(change) => outcome,
    }
}

async fn remove_a_user<D: Tenanted>(database: &D, members: &[&str]) -> Result<()> {
    let cluster = database.cluster();
    let secret = cluster.secret("user-reader").await?;
    assert_eq!(deeds(database, members[0], login(&secret), "own").await?, [Read]);
    cluster.edit(json!({"users": [app::<D>()]})).await?;
    eventually("the user and its Secret are gone", REACTION, async || {
        for member in members {
            ensure!(!database.can(member, login(&secret), Read, "own").await?, "{member} takes it");
        }
        let name = format!("{}-user-reader", cluster.prefix);
        ensure!(cluster.namespace.api::<Secret>().get_opt(&name).await?.is_none(), "the Secret is there");
        Ok(())
    })
    .await?;
    database.settles(members).await
}
