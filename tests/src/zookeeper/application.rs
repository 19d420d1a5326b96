//! The writer's client, which opens a new session when it loses one.

use std::time::Duration;

use anyhow::Result;
use zookeeper_client::Client;

use super::client;
use crate::wait::{REACTION, eventually};
use crate::writer::{Application, Key};

pub struct Reconnecting {
    session: Client,
    endpoint: String,
    credentials: Option<String>,
}

impl Reconnecting {
    pub async fn connect(endpoint: String, credentials: Option<String>) -> Result<Self> {
        // A Service's routes follow its pods' readiness with a delay.
        let connect = async || client::connect(&endpoint, credentials.as_deref()).await;
        let session = eventually("the client Service answers", REACTION, connect).await?;
        client::prepare(&session).await?;
        Ok(Self { session, endpoint, credentials })
    }
}

impl Application for Reconnecting {
    const INTERVAL: Duration = Duration::from_millis(100);
    /// An election, a session that timed out on a dead address, and room for a busy machine.
    const LONGEST_PAUSE: Duration = Duration::from_secs(30);

    async fn write(&mut self) -> Result<Key> {
        if self.session.state().is_terminated() {
            self.session = client::connect(&self.endpoint, self.credentials.as_deref()).await?;
        }
        client::write(&self.session).await
    }
}
