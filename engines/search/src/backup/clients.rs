//! What a server needs to reach a store: settings, a plugin, an authority, and keys that can change while it runs.

use std::collections::BTreeMap;
use std::fs;
use std::net::Ipv4Addr;
use std::time::Duration;

use rackwright_core::api::{Cloud, Refusal, StoreSpec};
use rackwright_core::engine::{Setup, Start};
use rackwright_core::stored::{SecretData, StoreRole};
use rackwright_core::view::{Topology, tunnel_entrance};
use rackwright_tunnel::http::Method;
use serde_json::{Value, json};
use tokio::process::Command;

use super::repository;
use crate::client::{self, Client};
use crate::launch::{config_folder, tool_path};
use crate::{HTTP_PORT, Product, Search};

/// In the config folder: a file for each secure setting, which is empty if the Secret has no such key.
const KEYS: &str = "store-keys";
const TRUST_STORE: &str = "store-trust";
/// The JDK's own, which guards nothing secret.
const TRUST_STORE_PASSWORD: &str = "changeit";
/// EKS mounts it. A server reads no file outside its own folders, and Elasticsearch looks for this link.
const WEB_IDENTITY: &str = "/var/run/secrets/eks.amazonaws.com/serviceaccount/token";
const WEB_IDENTITY_LINK: &str = "repository-s3/aws-web-identity-token-file";
const RELOAD_DEADLINE: Duration = Duration::from_secs(60);

/// What its settings begin with, and the type of its repositories.
pub fn kind(cloud: Cloud) -> &'static str {
    match cloud {
        Cloud::S3 => "s3",
        Cloud::Gcs => "gcs",
        Cloud::Azure => "azure",
    }
}

/// Each with its key in the Secret.
fn secure_settings(cloud: Cloud) -> &'static [(&'static str, &'static str)] {
    match cloud {
        Cloud::S3 => &[
            ("access_key", "AWS_ACCESS_KEY_ID"),
            ("secret_key", "AWS_SECRET_ACCESS_KEY"),
            ("session_token", "AWS_SESSION_TOKEN"),
        ],
        Cloud::Gcs => &[("credentials_file", "GOOGLE_SERVICE_ACCOUNT_KEY")],
        Cloud::Azure => &[
            ("account", "AZURE_STORAGE_ACCOUNT_NAME"),
            ("key", "AZURE_STORAGE_ACCOUNT_KEY"),
            ("sas_token", "AZURE_STORAGE_SAS_TOKEN"),
        ],
    }
}

pub fn check<P: Product>(topology: &Topology<Search<P>>) -> Vec<Refusal> {
    let spec = &topology.spec.shared;
    let backup = spec.backup.iter().map(|it| ("spec.backup", &it.store));
    let stores = backup.chain(spec.bootstrap.restore.iter().map(|it| ("spec.bootstrap.restore", &it.store)));
    let of_azure = stores.filter(|(_, store)| store.bucket().is_some_and(|it| it.cloud == Cloud::Azure));
    let refusals = of_azure.filter_map(|(field, store)| match (&store.endpoint, &store.secret_name) {
        (Some(_), _) => Some(Refusal::new(format!("{field}.endpoint"), "the servers reach only Azure's own")),
        (_, None) => {
            Some(Refusal::new(format!("{field}.secretName"), "is needed, for the servers to know the account"))
        }
        _ => None,
    });
    refusals.collect()
}

fn stores<'a>(start: &Start<'a>) -> impl Iterator<Item = (StoreRole, &'a StoreSpec)> + use<'a> {
    let restore = start.roster.restore.as_ref().map(|restore| (StoreRole::Restore, &restore.store));
    start.settings.store.as_ref().map(|store| (StoreRole::Backup, store)).into_iter().chain(restore)
}

fn buckets<'a>(start: &Start<'a>) -> impl Iterator<Item = (StoreRole, Cloud, &'a StoreSpec)> + use<'a> {
    stores(start).filter_map(|(role, store)| Some((role, store.bucket()?.cloud, store)))
}

fn setting(role: StoreRole, cloud: Cloud, name: &str) -> String {
    format!("{}.client.{}.{name}", kind(cloud), repository::name(role))
}

pub fn settings<P: Product>(start: &Start) -> BTreeMap<String, Value> {
    let mut settings = BTreeMap::new();
    let mut folders = Vec::from_iter(
        stores(start).filter(|(_, it)| it.claim_name.is_some()).map(|(role, _)| json!(role.directory())),
    );
    if !folders.is_empty() {
        let given = start.settings.config.get("path.repo").into_iter();
        folders.extend(given.flat_map(|given| given.as_array().cloned().unwrap_or_else(|| vec![given.clone()])));
        settings.insert("path.repo".to_owned(), json!(folders));
    }
    for (role, cloud, store) in buckets(start) {
        let mut own = json!({"endpoint": store.server()});
        if cloud == Cloud::S3 {
            own["region"] = json!(store.region.as_deref().unwrap_or("${AWS_REGION:us-east-1}"));
            own["path_style_access"] = json!(store.endpoint.as_ref().map(|_| true));
            let names_token = P::DIALECT.has_store_plugins && store.secret_name.is_none() && has_web_identity(start);
            own["identity_token_file"] = json!(names_token.then_some(WEB_IDENTITY_LINK));
        }
        settings.extend(
            own.as_object().into_iter().flatten().map(|(name, value)| (setting(role, cloud, name), value.clone())),
        );
    }
    settings
}

fn has_web_identity(start: &Start) -> bool {
    start.container.read(WEB_IDENTITY).is_some()
}

pub fn plugins<P: Product>(start: &Start) -> Vec<String> {
    buckets(start)
        .filter(|_| P::DIALECT.has_store_plugins)
        .map(|(_, cloud, _)| format!("repository-{}", kind(cloud)))
        .collect()
}

/// By the settings' names.
fn keys(secrets: &SecretData, role: StoreRole, cloud: Cloud) -> impl Iterator<Item = (String, &str)> {
    let keys = role.keys(secrets);
    secure_settings(cloud)
        .iter()
        .map(move |(name, key)| (setting(role, cloud, name), keys.get(key).copied().unwrap_or_default()))
}

fn key_file(setting: &str) -> String {
    format!("{}/{KEYS}/{setting}", config_folder())
}

/// The names and files to give to the keystore's tool.
fn entries<'a>(keys: impl Iterator<Item = (String, &'a str)>) -> Vec<String> {
    keys.filter(|(_, key)| !key.is_empty())
        .flat_map(|(setting, _)| [key_file(&setting), setting].into_iter().rev())
        .collect()
}

pub fn keystore_entries(start: &Start) -> Vec<String> {
    entries(buckets(start).flat_map(|(role, cloud, _)| keys(start.secrets, role, cloud)))
}

fn authorities<'a>(start: &Start<'a>) -> impl Iterator<Item = (String, &'a str)> + use<'a> {
    let secrets = start.secrets;
    let all = buckets(start).filter_map(move |(role, ..)| role.authority(secrets));
    let each =
        all.flat_map(|pem| pem.split_inclusive("-----END CERTIFICATE-----")).filter(|it| it.contains("-----BEGIN"));
    each.enumerate().map(|(at, pem)| (format!("{}/{TRUST_STORE}-{at}.pem", config_folder()), pem))
}

pub fn files(start: &Start) -> BTreeMap<String, String> {
    let keys = buckets(start).flat_map(|(role, cloud, _)| keys(start.secrets, role, cloud));
    let files = keys.map(|(setting, key)| (key_file(&setting), key)).chain(authorities(start));
    files.map(|(path, text)| (path, text.to_owned())).collect()
}

/// The clients have no setting for an authority, so it goes into a copy of the JDK's.
pub fn setup<P: Product>(start: &Start) -> Vec<Setup> {
    let (jdk, trust_store) = (format!("{}/jdk", P::DIALECT.home), format!("{}/{TRUST_STORE}", config_folder()));
    let import = |(file, _): (String, _)| {
        let options = ["-importcert", "-noprompt", "-keystore", &trust_store, "-storepass", TRUST_STORE_PASSWORD];
        let arguments = options.into_iter().chain(["-alias", &file, "-file", &file]).map(str::to_owned).collect();
        Setup::Run { program: format!("{jdk}/bin/keytool"), arguments }
    };
    let copy = |_| Setup::CopyMissing { from: format!("{jdk}/lib/security/cacerts"), to: trust_store.clone() };
    let link =
        || Setup::Link { target: WEB_IDENTITY.to_owned(), path: format!("{}/{WEB_IDENTITY_LINK}", config_folder()) };
    let is_linked = buckets(start).any(|(_, cloud, _)| cloud == Cloud::S3) && has_web_identity(start);
    authorities(start).take(1).map(copy).chain(authorities(start).map(import)).chain(is_linked.then(link)).collect()
}

pub fn jvm_options(start: &Start) -> Vec<String> {
    let options = [
        format!("-Djavax.net.ssl.trustStore={}/{TRUST_STORE}", config_folder()),
        format!("-Djavax.net.ssl.trustStorePassword={TRUST_STORE_PASSWORD}"),
    ];
    authorities(start).next().map(|_| options.into()).unwrap_or_default()
}

/// Brings the keystore up to the files, and has the server read it. A running snapshot keeps its old keys.
pub async fn reload<P: Product>(secrets: &SecretData) -> Result<(), String> {
    let clients = [StoreRole::Backup, StoreRole::Restore]
        .map(|role| [Cloud::S3, Cloud::Gcs, Cloud::Azure].map(|cloud| (role, cloud)));
    let all = clients.into_iter().flatten().flat_map(|(role, cloud)| keys(secrets, role, cloud));
    let own = Vec::from_iter(all.filter(|(setting, _)| fs::exists(key_file(setting)).unwrap_or_default()));
    if own.is_empty() {
        return Ok(());
    }
    let present = keystore::<P>(&["list"], Vec::new()).await?;
    let gone = own.iter().filter(|(setting, key)| key.is_empty() && present.lines().any(|line| line == setting));
    let (gone, given) = (Vec::from_iter(gone.map(|(setting, _)| setting.clone())), entries(own.iter().cloned()));
    for (command, arguments) in [(&["remove"][..], gone), (&["add-file", "--force"], given)] {
        if !arguments.is_empty() {
            keystore::<P>(command, arguments).await?;
        }
    }
    let server =
        Client::new::<P>(secrets, RELOAD_DEADLINE)?.at((Ipv4Addr::LOCALHOST, tunnel_entrance(HTTP_PORT)).into());
    let reply = server.send(Method::POST, server.url("_nodes/_local/reload_secure_settings"), None, &[]).await?;
    let reply: Value = client::parse(&reply)?;
    let failure = reply["nodes"].as_object().into_iter().flatten().find_map(|(_, node)| node.get("reload_exception"));
    failure.map_or(Ok(()), |failure| Err(format!("the server does not take the store's keys: {}", failure["reason"])))
}

async fn keystore<P: Product>(command: &[&str], arguments: Vec<String>) -> Result<String, String> {
    let mut tool = Command::new(tool_path::<P>("keystore"));
    tool.args(command).args(arguments).env(format!("{}_PATH_CONF", P::DIALECT.variables), config_folder());
    let output =
        tool.kill_on_drop(true).output().await.map_err(|error| format!("cannot run the keystore's tool: {error}"))?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(format!("the keystore's tool has failed: {}", String::from_utf8_lossy(&output.stderr))),
    }
}

#[cfg(test)]
mod tests;
