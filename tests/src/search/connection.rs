//! Reaching the servers with nothing but the connection Secret.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use reqwest::{Certificate, ClientBuilder};

use super::HTTP_PORT;
use super::api::Api;
use crate::cluster::Cluster;
use crate::{http, pod};

const CONNECT: Duration = Duration::from_secs(10);
/// Longer than the server's own limit for most calls, so that its reason is the one shown.
pub(super) const DEADLINE: Duration = Duration::from_secs(45);

pub(super) struct Connection {
    secret: BTreeMap<String, String>,
    members_domain: String,
    /// Connections are kept, because a handshake for every look would starve the servers. Each is to one address, so
    /// none outlives its pod.
    servers: RefCell<BTreeMap<(String, IpAddr), Api>>,
}

impl Connection {
    pub async fn read(cluster: &Cluster) -> Result<Self> {
        let secret = cluster.namespace.secret(&format!("{}-connection", cluster.prefix)).await?;
        for key in ["host", "port", "uri", "ca.crt", "username", "password"] {
            ensure!(secret.contains_key(key), "the connection Secret has no {key}");
        }
        let members_domain = format!("{}-members.{}.svc.cluster.local", cluster.prefix, cluster.namespace.name);
        Ok(Self { secret, members_domain, servers: RefCell::default() })
    }

    pub fn service(&self) -> Result<Api> {
        self.api(self.builder()?, self.secret["uri"].trim_end_matches('/').into())
    }

    /// By the name in the pod's certificate, but without DNS, which lags behind a new pod.
    pub fn server(&self, pod: &Pod) -> Result<Api> {
        let host = format!("{}.{}", pod.name_any(), self.members_domain);
        let address = pod::address(pod).with_context(|| format!("{} has no address", pod.name_any()))?;
        if let Some(api) = self.servers.borrow().get(&(host.clone(), address)) {
            return Ok(api.clone());
        }
        let builder = self.builder()?.resolve(&host, SocketAddr::new(address, HTTP_PORT));
        let api = self.api(builder, format!("https://{host}:{HTTP_PORT}"))?;
        self.servers.borrow_mut().insert((host, address), api.clone());
        Ok(api)
    }

    fn builder(&self) -> Result<ClientBuilder> {
        let authorities = Certificate::from_pem_bundle(self.secret["ca.crt"].as_bytes())?;
        Ok(http::client(authorities).https_only(true).connect_timeout(CONNECT).timeout(DEADLINE))
    }

    fn api(&self, builder: ClientBuilder, uri: String) -> Result<Api> {
        let login = Some((self.secret["username"].clone(), self.secret["password"].clone()));
        Ok(Api { http: builder.build()?, uri, login })
    }
}
