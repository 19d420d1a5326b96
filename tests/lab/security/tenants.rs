//! What a login can do with one part of each engine's data.

use anyhow::{Context, Result, ensure};
use rackwright_e2e::cassandra::Ring;
use rackwright_e2e::cassandra::client::Login;
use rackwright_e2e::search::{Product, Search};
use rackwright_e2e::zookeeper::{Ensemble, client};
use reqwest::{Method, StatusCode};
use serde_json::json;
use zookeeper_client::{Acls, CreateMode};

use super::engines::Guarded;

/// Each is named after the least level that allows it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Deed {
    Read,
    Write,
    Admin,
}

pub type Pair<'a> = Option<(&'a str, &'a str)>;

pub trait Tenanted: Guarded {
    /// What `access` calls the part of this name.
    fn resource(part: &str) -> String {
        part.to_owned()
    }

    /// As the administrator.
    async fn make(&self, part: &str) -> Result<()>;

    /// In a new session with this member. Any failure but a refusal is an error.
    async fn can(&self, member: &str, login: Pair<'_>, deed: Deed, part: &str) -> Result<bool>;
}

impl Tenanted for Ensemble {
    fn resource(part: &str) -> String {
        format!("/apps/{part}")
    }

    /// Open to all, as most clients leave their znodes.
    async fn make(&self, part: &str) -> Result<()> {
        let session = self.session(Some(&self.connection().await?.1)).await?;
        let options = CreateMode::Persistent.with_acls(Acls::anyone_all());
        Ok(session.mkdir(&format!("{}/data", Self::resource(part)), &options).await?)
    }

    async fn can(&self, member: &str, login: Pair<'_>, deed: Deed, part: &str) -> Result<bool> {
        let (survey, path) = (self.survey().await?, format!("{}/data", Self::resource(part)));
        let server = survey.serving.get(member).context("it does not serve")?;
        let login = login.map(|(username, password)| format!("{username}:{password}"));
        let attempt = async {
            let session = self.session_with(server, login.as_deref()).await?;
            Ok(match deed {
                Deed::Read => session.get_data(&path).await.map(drop),
                Deed::Write => session.set_data(&path, b"changed", None).await.map(drop),
                Deed::Admin => session.set_acl(&path, &Acls::anyone_all(), None).await.map(drop),
            }?)
        };
        Ok(client::unless_refused(attempt.await)?.is_some())
    }
}

impl Tenanted for Ring {
    async fn make(&self, part: &str) -> Result<()> {
        let session = self.session().await?;
        let replication = "{'class': 'NetworkTopologyStrategy', 'dc1': 2}";
        session.query_unpaged(format!("CREATE KEYSPACE {part} WITH replication = {replication}"), ()).await?;
        Ok(session.query_unpaged(format!("CREATE TABLE {part}.data (id int PRIMARY KEY)"), ()).await.map(drop)?)
    }

    /// The protocol has no session without a login, so none is an empty one.
    async fn can(&self, member: &str, login: Pair<'_>, deed: Deed, part: &str) -> Result<bool> {
        let (username, password) = login.unwrap_or_default();
        let statement = match deed {
            Deed::Read => format!("SELECT id FROM {part}.data"),
            Deed::Write => format!("INSERT INTO {part}.data (id) VALUES (1)"),
            Deed::Admin => format!("ALTER TABLE {part}.data WITH comment = ''"),
        };
        let attempt = async {
            let session =
                self.session_as(member, &Login { username: username.into(), password: password.into() }).await?;
            anyhow::Ok(session.query_unpaged(statement, ()).await?)
        };
        let Err(error) = attempt.await else { return Ok(true) };
        let told = format!("{:?}", error.chain().collect::<Vec<_>>());
        if ["AuthenticationError", "Unauthorized"].iter().any(|refusal| told.contains(refusal)) {
            Ok(false)
        } else {
            Err(error)
        }
    }
}

impl<P: Product> Tenanted for Search<P> {
    fn resource(part: &str) -> String {
        format!("{part}-*")
    }

    async fn make(&self, part: &str) -> Result<()> {
        self.api().await?.put(&format!("{part}-data/_doc/1"), json!({"key": 1})).await
    }

    async fn can(&self, member: &str, login: Pair<'_>, deed: Deed, part: &str) -> Result<bool> {
        let (method, path, body) = match deed {
            Deed::Read => (Method::POST, "_search", json!({})),
            Deed::Write => (Method::PUT, "_doc/2", json!({"key": 2})),
            Deed::Admin => (Method::PUT, "_settings", json!({"refresh_interval": "2s"})),
        };
        let server = self.server(member).await?.as_user(login);
        let (status, answer) = server.send(method, &format!("{part}-data/{path}"), Some(&body)).await?;
        ensure!(
            status.is_success() || [StatusCode::UNAUTHORIZED, StatusCode::FORBIDDEN].contains(&status),
            "{status}: {answer}"
        );
        Ok(status.is_success())
    }
}
