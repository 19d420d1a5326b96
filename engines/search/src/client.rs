//! Calls to one node's REST API, as the operator.

use std::iter;
use std::net::SocketAddr;
use std::time::Duration;

use rackwright_core::api::Endpoint;
use rackwright_core::stored::{Credentials, SecretData};
use rackwright_tunnel::http::{self, Method, Reply, StatusCode, Url};
use rackwright_tunnel::{Bridge, Relay};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Product;

#[derive(Clone)]
pub struct Client {
    http: http::Client,
    login: Option<Credentials>,
    deadline: Duration,
}

pub struct Server {
    client: Client,
    root: Url,
    _bridge: Option<Bridge>,
}

impl Client {
    /// `deadline` is for each call.
    pub fn new<P: Product>(secrets: &SecretData, deadline: Duration) -> Result<Self, String> {
        let login = P::DIALECT.password_login.then(|| secrets.operator()).transpose()?;
        Ok(Self { http: http::client(secrets)?, login, deadline })
    }

    pub fn at(&self, address: SocketAddr) -> Server {
        Server {
            client: self.clone(),
            root: format!("https://{address}/").parse().expect("an address makes a URL"),
            _bridge: None,
        }
    }
}

impl Server {
    /// Whichever outsider answers at this address, with their administrator's login.
    pub async fn outside(
        relay: &Relay,
        address: &Endpoint,
        secrets: &SecretData,
        deadline: Duration,
    ) -> Result<Self, String> {
        let bridge = relay.bridge(address).await?;
        let root = format!("http://{}/", bridge.address).parse().expect("an address makes a URL");
        let mut server = Self {
            client: Client { http: http::bridged_client()?, login: None, deadline },
            root,
            _bridge: Some(bridge),
        };
        // With no login first, so that no password is sent in the clear to a port that expects TLS.
        http::send(server.client.http.get(server.url("_nodes/_local/process")).timeout(deadline)).await.map_err(
            |_| format!("{address} does not answer in HTTP; if it needs TLS, set spec.bootstrap.join.caSecretName"),
        )?;
        server.client.login = secrets.outside_login();
        Ok(server)
    }

    #[cfg(test)]
    pub fn plaintext(address: SocketAddr) -> Self {
        let _ = rackwright_core::stored::cryptography().install_default();
        let http = http::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Self {
            client: Client { http, login: None, deadline: Duration::MAX },
            _bridge: None,
            root: format!("http://{address}/").parse().unwrap(),
        }
    }

    /// For a path and a query of our own.
    pub fn url(&self, path: &str) -> Url {
        self.root.join(path).expect("our paths are well formed")
    }

    /// For segments that may hold any text.
    pub fn url_of(&self, segments: &[&str]) -> Url {
        let mut url = self.root.clone();
        url.path_segments_mut().expect("it has a host").clear().extend(segments);
        url
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, String> {
        parse(&self.send(Method::GET, self.url(path), None, &[]).await?)
    }

    /// The reply's body, if its status is a success or one of `tolerated`.
    pub async fn send(
        &self,
        method: Method,
        url: Url,
        body: Option<&Value>,
        tolerated: &[StatusCode],
    ) -> Result<Vec<u8>, String> {
        let mut request = self.client.http.request(method, url).timeout(self.client.deadline);
        if let Some(login) = &self.client.login {
            request = request.basic_auth(&login.username, Some(&login.password));
        }
        if let Some(body) = body {
            request = request.json(body);
        }
        let Reply { status, body: bytes } = http::send(request).await?;
        match status {
            status if status.is_success() || tolerated.contains(&status) => Ok(bytes),
            status => Err(format!("{status}: {:.500}", cause(&parse(&bytes).unwrap_or_default()))),
        }
    }
}

pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    serde_json::from_slice(bytes).map_err(|error| format!("unexpected reply: {error}"))
}

/// The server and the security plugin each have their own places for it.
fn cause(reply: &Value) -> String {
    let chain = iter::successors(reply["error"].get("caused_by"), |error| error.get("caused_by"));
    let innermost = chain.last().map_or(&Value::Null, |error| &error["reason"]);
    let causes = [
        &reply["error"],
        &reply["error"]["reason"],
        innermost,
        &reply["message"],
        &reply["reason"],
        &reply["invalid_keys"]["keys"],
    ];
    causes.into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join(": ")
}
