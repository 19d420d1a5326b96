//! What users add to a cluster: an administrator, users of their own, secure settings and plugins.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};
use rackwright_e2e::database::Database;
use rackwright_e2e::namespace::Namespace;
use rackwright_e2e::search::documents::INDEX;
use rackwright_e2e::search::manifest::A0;
use rackwright_e2e::search::{Elasticsearch, Product, Search};
use rackwright_e2e::wait::{REACTION, ROLLOUT, eventually};
use rackwright_e2e::{lab, run};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use super::access;

/// The lab's image has none of the plugins that bring their own.
const SYSTEM_INDEX: &str = ".plugin-secrets";
const PASSWORD: &str = "only-for-this-test";
/// [`PASSWORD`] under bcrypt.
const HASH: &str = "$2a$10$RackwrightLabTestSalt.o1CcliAoABvA9nvbAzMtg.0ol0EVc6O";

#[tokio::test]
async fn opensearch_takes_a_plugin_secure_settings_and_users() -> Result<()> {
    run::test("os-extensions", async |namespace| {
        let zip = tokio::fs::read(lab::setting("OPENSEARCH_PLUGIN_ZIP")?).await?;
        let (listener, downloads) = (TcpListener::bind((lab::bridge(), 0)).await?, AtomicUsize::new(0));
        let url = format!("http://{}/plugin.zip", listener.local_addr()?);
        let plugin = json!({"url": url, "sha256": format!("{:x}", Sha256::digest(&zip))});
        let files = |users: &[&str]| {
            let entries: String = users.iter().map(|user| format!("{user}: {{hash: '{HASH}'}}\n")).collect();
            json!({
                "internal_users.yml": entries,
                "roles.yml": "onlooker: {cluster_permissions: ['cluster:monitor/*']}\n",
                "roles_mapping.yml": format!("onlooker: {{users: {users:?}}}\n"),
            })
        };
        // The server starts only on secure settings that it knows. These are unused beside PEM files.
        let keys = ["http", "transport"].map(|port| format!("plugins.security.ssl.{port}.truststore_password_secure"));

        let spec = json!({"plugins": [plugin], "config": {"plugins.security.system_indices.indices": [SYSTEM_INDEX]}});
        let test = async {
            let search: Search = create(namespace, spec, &keys[0], files).await?;
            let has_the_plugin = async || {
                let plugins = search.api().await?.about("plugins").await?["plugins"].take();
                let found = plugins.as_array().into_iter().flatten().any(|plugin| plugin["name"] == "lab-sample");
                ensure!(found, "the plugins are {plugins}");
                Ok(())
            };
            has_the_plugin().await?;
            users_come_and_go(&search, files).await?;
            a_typo_keeps_no_user_in(&search, files(&["cy"])).await?;
            apply_secret(namespace, "users", files(&["cy"])).await?;
            a_system_index_is_closed(&search).await?;
            ensure_in_keystore(&search, &keys[0]).await?;

            let before = search.cluster.incarnations().await?;
            apply_secret(namespace, "secure", json!({&keys[0]: "one", &keys[1]: "two"})).await?;
            eventually("the changed Secret restarts the member", ROLLOUT, async || {
                ensure!(search.cluster.incarnations().await? != before, "it has the same pod");
                Ok(())
            })
            .await?;
            search.recovers(&[A0]).await?;
            ensure_in_keystore(&search, &keys[1]).await?;
            has_the_plugin().await
        };
        tokio::select! {
            outcome = test => outcome?,
            outcome = serve(&listener, &zip, &downloads) => outcome?,
        }
        assert_eq!(downloads.into_inner(), 1, "the plugin is not kept on the volume");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn elasticsearch_takes_secure_settings_and_users_and_keeps_them_through_an_upgrade() -> Result<()> {
    run::test("es-extensions", async |namespace| {
        let files = |users: &[&str]| {
            json!({
                "users": users.iter().map(|user| format!("{user}:{HASH}\n")).collect::<String>(),
                "users_roles": format!("onlooker:{}\n", users.join(",")),
                "roles.yml": "onlooker:\n  cluster: [monitor]\n",
            })
        };
        // Unused while the built-in users are off.
        let key = "bootstrap.password";
        let (old, new) = (Elasticsearch::old_version()?, Elasticsearch::new_version()?);
        let search: Search<Elasticsearch> = create(namespace, json!({"version": old}), key, files).await?;
        let writes = search.fill(INDEX, json!({"number_of_replicas": 0})).await?;
        users_come_and_go(&search, files).await?;

        let history = search.change(json!({"version": new}), &Elasticsearch::THREE[..1]).await?;
        history.ensure_upgrade_reported(&old, &new)?;
        ensure_in_keystore(&search, key).await?;
        await_login(&search, "bo", StatusCode::OK).await?;
        search.read_back(&writes).await
    })
    .await
}

/// One node with the administrator `keeper`, the user `al` and one secure setting.
async fn create<P: Product>(
    namespace: &Namespace,
    mut spec: Value,
    secure_key: &str,
    files: impl Fn(&[&str]) -> Value,
) -> Result<Search<P>> {
    apply_secret(namespace, "keeper", json!({"username": "keeper", "password": PASSWORD})).await?;
    apply_secret(namespace, "users", files(&["al"])).await?;
    apply_secret(namespace, "secure", json!({secure_key: "one-for-this-test"})).await?;
    spec["replicas"] = 1.into();
    spec["credentials"] = json!({"secretName": "keeper"});
    spec["securityConfig"] = json!({"secretName": "users"});
    spec["secureSettings"] = json!([{"secretName": "secure"}]);
    let search = Search::<P>::create(namespace, spec, &P::THREE[..1]).await?;
    await_login(&search, "keeper", StatusCode::OK).await?;
    access::only_the_administrator_logs_in(&search, P::THREE[0]).await?;
    Ok(search)
}

/// Replaces the user `al` with `bo`, which must take no restart.
async fn users_come_and_go<P: Product>(search: &Search<P>, files: impl Fn(&[&str]) -> Value) -> Result<()> {
    await_login(search, "al", StatusCode::OK).await?;
    let al = search.api().await?.as_user(Some(("al", PASSWORD)));
    let (status, answer) = al.send(Method::PUT, "forbidden", None).await?;
    assert_eq!(status, StatusCode::FORBIDDEN, "the user has more than its role: {answer}");

    let pods = search.cluster.incarnations().await?;
    apply_secret(&search.cluster.namespace, "users", files(&["bo"])).await?;
    await_login(search, "bo", StatusCode::OK).await?;
    await_login(search, "al", StatusCode::UNAUTHORIZED).await?;
    assert_eq!(search.cluster.incarnations().await?, pods);
    Ok(())
}

async fn a_typo_keeps_no_user_in(search: &Search, mut files: Value) -> Result<()> {
    files["roles.yml"] = "onlooker: {cluster_permisions: ['cluster:monitor/*']}\n".into();
    apply_secret(&search.cluster.namespace, "users", files).await?;
    await_login(search, "bo", StatusCode::UNAUTHORIZED).await?;
    let named = search.cluster.await_status("status names the typo", REACTION, |status| {
        let message = status.waiting_message()?;
        ensure!(["Secret users", "roles.yml", "cluster_permisions"].iter().all(|it| message.contains(it)), "{message}");
        Ok(())
    });
    named.await.map(drop)
}

async fn a_system_index_is_closed(search: &Search) -> Result<()> {
    let api = search.api().await?;
    for (index, expected) in [(".other", StatusCode::CREATED), (SYSTEM_INDEX, StatusCode::FORBIDDEN)] {
        let (status, answer) = api.send(Method::PUT, &format!("{index}/_doc/1"), Some(&json!({"a": 1}))).await?;
        assert_eq!(status, expected, "{index}: {answer}");
    }
    Ok(())
}

async fn await_login<P: Product>(search: &Search<P>, user: &str, expected: StatusCode) -> Result<()> {
    let server = search.server(P::THREE[0]).await?.as_user(Some((user, PASSWORD)));
    // The kubelet can take a minute and a half to refresh a mounted Secret.
    eventually(&format!("{user} gets {expected}"), 2 * REACTION, async || {
        let (status, answer) = server.send(Method::GET, "_cluster/health", None).await?;
        ensure!(status == expected, "{status}: {answer}");
        Ok(())
    })
    .await
}

async fn ensure_in_keystore<P: Product>(search: &Search<P>, key: &str) -> Result<()> {
    let engine = &search.cluster.engine;
    // The tool must look in the folder that the server was started with.
    let folder = r"grep -hszE '^(ES|OPENSEARCH)_PATH_CONF=' /proc/[0-9]*/environ | tr '\0' '\n' | sort -u";
    let script = format!("env $({folder}) /usr/share/{engine}/bin/{engine}-keystore list");
    let command = ["exec", P::THREE[0], "--container", engine, "--", "bash", "-c", &script];
    let keys = search.cluster.namespace.kubectl(&command).await?;
    ensure!(keys.lines().any(|line| line == key), "the keystore has {keys:?}");
    Ok(())
}

async fn apply_secret(namespace: &Namespace, name: &str, data: Value) -> Result<()> {
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data});
    namespace.apply(&secret).await
}

/// Answers every request with the file. Returns only with an error.
async fn serve(listener: &TcpListener, file: &[u8], downloads: &AtomicUsize) -> Result<()> {
    loop {
        let mut stream = BufReader::new(listener.accept().await?.0);
        let mut request = String::new();
        while !request.ends_with("\r\n\r\n") {
            ensure!(stream.read_line(&mut request).await? > 0, "the request broke off: {request:?}");
        }
        downloads.fetch_add(1, Ordering::Relaxed);
        let head = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", file.len());
        stream.write_all(&[head.as_bytes(), file].concat()).await?;
    }
}
