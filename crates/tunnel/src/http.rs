//! HTTP calls to a database.

use std::time::Duration;

use rackwright_core::stored::SecretData;
pub use reqwest::{Client, Method, RequestBuilder, StatusCode, Url};
use serde::de::DeserializeOwned;

use crate::settings;

const CONNECT_DEADLINE: Duration = Duration::from_secs(3);
/// A call that takes hours has no deadline. Keep-alives tell whether its pod is still there.
const KEEP_ALIVE: Duration = Duration::from_secs(30);
const LONGEST_REPLY: usize = 64 << 20;

/// A whole reply.
pub struct Reply {
    /// Its status, which may be a failure.
    pub status: StatusCode,
    /// Its body.
    pub body: Vec<u8>,
}

/// A client for `https` URLs whose host is a tunnel's entrance. Each request needs a deadline from its caller.
pub fn client(bundle: &SecretData) -> Result<Client, String> {
    let tls = settings::client(bundle, Some(settings::authority(bundle)?))?;
    // A database must not be able to send the operator, or its password, anywhere else.
    let builder =
        Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).tls_backend_preconfigured(tls);
    builder.connect_timeout(CONNECT_DEADLINE).tcp_keepalive(KEEP_ALIVE).build().map_err(describe)
}

/// A client for `http` URLs whose host is a [`Bridge`](crate::Bridge).
pub fn bridged_client() -> Result<Client, String> {
    let builder = Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
    builder.tls_backend_preconfigured(settings::anonymous_client()).build().map_err(describe)
}

/// Fails if there is no reply, or if it is over 64 MiB.
pub async fn send(request: RequestBuilder) -> Result<Reply, String> {
    let (mut reply, mut body) = (request.send().await.map_err(describe)?, Vec::new());
    while let Some(chunk) = reply.chunk().await.map_err(describe)? {
        if body.len() + chunk.len() > LONGEST_REPLY {
            return Err("the reply is too long".to_owned());
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Reply { status: reply.status(), body })
}

/// A pod's address changes, and a message that changes is a status write.
fn describe(error: reqwest::Error) -> String {
    error.without_url().to_string()
}

impl Reply {
    /// The body of a success. Any other status is an error, with the beginning of the body.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, String> {
        if !self.status.is_success() {
            return Err(format!("{}: {:.300}", self.status, String::from_utf8_lossy(&self.body)));
        }
        serde_json::from_slice(&self.body).map_err(|error| format!("unexpected reply: {error}"))
    }
}
