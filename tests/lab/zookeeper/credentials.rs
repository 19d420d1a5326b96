//! Logins, from each kind of client.

use std::time::Duration;

use anyhow::{Result, ensure};
use rackwright_e2e::database::Database;
use rackwright_e2e::wait::{REACTION, eventually, throughout};
use rackwright_e2e::zookeeper::manifest::{A0, B0, THREE, old_version};
use rackwright_e2e::zookeeper::{Ensemble, client};
use rackwright_e2e::{command, run};
use serde_json::json;
use tokio::process::Command;

#[tokio::test]
async fn the_given_credentials_are_the_super_user() -> Result<()> {
    run::test("credentials", async |namespace| {
        let secret = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": "keeper"},
            "stringData": {"username": "keeper", "password": "only-for-this-test"},
        });
        namespace.apply(&secret).await?;
        let spec = json!({"replicas": 1, "credentials": {"secretName": "keeper"}});
        let ensemble = Ensemble::create(namespace, spec, &[A0]).await?;

        assert_eq!(ensemble.connection().await?.1, "keeper:only-for-this-test");
        assert!(client::may_reconfigure(&ensemble.session(Some("keeper:only-for-this-test")).await?).await?);
        let guess = async { client::prepare(&ensemble.session(Some("keeper:wrong")).await?).await };
        assert!(client::unless_refused(guess.await)?.is_none(), "a wrong password works");
        let operator = format!("rackwright:{}", ensemble.cluster.secret("bundle").await?["operator-password"]);
        assert!(
            client::may_reconfigure(&ensemble.session(Some(&operator)).await?).await?,
            "the operator has no way in"
        );
        assert_eq!(ensemble.change(json!({"replicas": 2}), &[A0, B0]).await?.joins, [[B0]]);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn kazoo_and_the_java_client_need_the_login_of_a_secret() -> Result<()> {
    run::test("clients", async |namespace| {
        let users = json!([{"name": "app", "access": [{"resource": "/app", "level": "Write"}]}]);
        let spec = json!({"replicas": 1, "version": old_version()?, "users": users});
        let cluster = Ensemble::create(namespace, spec, &[A0]).await?.cluster;
        let (administrator, user) = (cluster.secret("connection").await?, cluster.secret("user-app").await?);
        let [of_administrator, of_user] =
            [&administrator, &user].map(|it| format!("{}:{}", it["username"], it["password"]));

        let kazoo = async |login: &str, path: &str| {
            let input = json!({"uri": user["uri"], "ca": user["ca.crt"], "login": login, "path": path}).to_string();
            command::run(Command::new("/usr/bin/python3").args(["-c", include_str!("kazoo_client.py")]), &input).await
        };
        eventually("the client Service answers", REACTION, async || kazoo(&of_administrator, "/greeting").await)
            .await?;
        for (login, path, done) in [
            (&*of_administrator, "/greeting", "create get list set lock delete"),
            (&of_user, "/app/greeting", "create get list set lock delete"),
            (&of_user, "/greeting", ""),
            ("", "/greeting", ""),
            ("super:wrong", "/greeting", ""),
            ("nobody:anything", "/greeting", ""),
        ] {
            assert_eq!(kazoo(login, path).await?.trim(), done, "at {path} as {:?}", login.split(':').next());
        }

        for (login, may) in
            [(Some(&*of_administrator), true), (Some(&of_user), true), (Some("app:wrong"), false), (None, false)]
        {
            let login = login.map(|login| format!("addauth digest {login}\n")).unwrap_or_default();
            let mut shell = namespace.lab.kubectl(&namespace.name);
            shell.args(["exec", "--stdin", A0, "--", "sh", "-c", "zkCli.sh -server 127.0.0.1 2>&1; true"]);
            let said = command::run(&mut shell, &format!("{login}create -s /app/java\nquit\n")).await?;
            assert!(said.contains("Connecting to") && said.contains("Created /app/java") == may, "{said}");
        }
        Ok(())
    })
    .await
}

#[tokio::test]
async fn the_connection_secret_works_at_every_moment_of_a_change_under_a_canary() -> Result<()> {
    run::test("changeover", async |namespace| {
        let login = |password: &str| json!({"username": "keeper", "password": password});
        namespace.put_secret("keeper", &login("the-first-password")).await?;
        let spec = json!({"credentials": {"secretName": "keeper"}, "rollout": {"limit": 1}});
        let ensemble = Ensemble::create(namespace, spec, THREE).await?;
        let (pods, servers) = (ensemble.cluster.incarnations().await?, ensemble.survey().await?.serving);
        let works_everywhere = async || {
            let (_, credentials) = ensemble.connection().await?;
            for (name, server) in &servers {
                ensure!(
                    client::is_super_user(&ensemble.session_with(server, Some(&credentials)).await?).await?,
                    "on {name}"
                );
            }
            Ok(())
        };
        let change = namespace.put_secret("keeper", &login("the-second-password")).await;
        change.and(throughout("the Secret's login works", Duration::from_secs(30), works_everywhere).await)?;
        assert_eq!(ensemble.connection().await?.1, "keeper:the-second-password");
        assert_eq!(ensemble.cluster.incarnations().await?, pods);
        Ok(())
    })
    .await
}
