//! What the security tests must know of each engine.

use anyhow::{Context, Result, ensure};
use rackwright_e2e::cassandra::client::Login;
use rackwright_e2e::cassandra::{self, Ring};
use rackwright_e2e::database::Database;
use rackwright_e2e::search::{self, Product, Search};
use rackwright_e2e::zookeeper::{self, Ensemble};
use reqwest::{Method, StatusCode};
use scylla::errors::NewSessionError;

pub trait Guarded: Database {
    const CLIENT_PORT: u16;
    /// The ports that the operator calls through a tunnel.
    const TUNNELLED: &[u16];
    /// The ports that must not listen on the pod's address.
    const LOCAL: &[u16];
    /// How a peer's plaintext begins. A server that takes it waits for the rest.
    const PEER_HELLO: &[u8];
    const CLIENT_HELLO: &[u8];

    /// Whether the member takes this login as an administrator's.
    async fn obeys(&self, member: &str, username: &str, password: &str) -> Result<bool>;

    /// A handle with what the connection Secret has now.
    async fn afresh(&self) -> Result<Self>;
}

impl Guarded for Ensemble {
    const CLIENT_PORT: u16 = zookeeper::CLIENT_PORT;
    const TUNNELLED: &[u16] = &[zookeeper::CLIENT_PORT];
    /// The AdminServer's.
    const LOCAL: &[u16] = &[8080];
    const PEER_HELLO: &[u8] = &(-65536_i64).to_be_bytes();
    const CLIENT_HELLO: &[u8] = &[0, 0, 0, 45, 0, 0, 0, 0];

    async fn obeys(&self, member: &str, username: &str, password: &str) -> Result<bool> {
        let survey = self.survey().await?;
        let server = survey.serving.get(member).context("it does not serve")?;
        let login = format!("{username}:{password}");
        let attempt = async { zookeeper::client::is_super_user(&self.session_with(server, Some(&login)).await?).await };
        Ok(zookeeper::client::unless_refused(attempt.await)? == Some(true))
    }

    async fn afresh(&self) -> Result<Self> {
        Ok(Self { cluster: self.cluster.clone() })
    }
}

impl Guarded for Ring {
    const CLIENT_PORT: u16 = cassandra::CQL_PORT;
    const TUNNELLED: &[u16] = &[cassandra::CQL_PORT, cassandra::JOLOKIA_PORT];
    /// Jolokia's, and JMX's own.
    const LOCAL: &[u16] = &[cassandra::JOLOKIA_PORT, 7199];
    const PEER_HELLO: &[u8] = &[0xca, 0x55, 0x2d, 0xfa, 0, 0];
    const CLIENT_HELLO: &[u8] = &[4, 0, 0, 0, 5, 0];

    async fn obeys(&self, member: &str, username: &str, password: &str) -> Result<bool> {
        match self.session_as(member, &Login { username: username.into(), password: password.into() }).await {
            Ok(session) => Ok(session.query_unpaged("SELECT role FROM system_auth.roles", ()).await.map(|_| true)?),
            Err(error) if format!("{:?}", error.downcast_ref::<NewSessionError>()).contains("AuthenticationError") => {
                Ok(false)
            }
            Err(error) => Err(error),
        }
    }

    async fn afresh(&self) -> Result<Self> {
        self.reopen().await
    }
}

impl<P: Product> Guarded for Search<P> {
    const CLIENT_PORT: u16 = search::HTTP_PORT;
    const TUNNELLED: &[u16] = &[search::HTTP_PORT];
    const LOCAL: &[u16] = &[];
    const PEER_HELLO: &[u8] = b"ES\0\0\0\x40";
    const CLIENT_HELLO: &[u8] = b"GET / HT";

    async fn obeys(&self, member: &str, username: &str, password: &str) -> Result<bool> {
        let server = self.server(member).await?.as_user(Some((username, password)));
        let (status, answer) = server.send(Method::GET, "_cluster/settings", None).await?;
        ensure!([StatusCode::OK, StatusCode::UNAUTHORIZED].contains(&status), "{status}: {answer}");
        Ok(status == StatusCode::OK)
    }

    async fn afresh(&self) -> Result<Self> {
        self.reopen().await
    }
}
