//! The connection to the lab.

use std::fs;
use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use tokio::process::Command;

/// The namespace of the installed operator.
pub const OPERATOR_NAMESPACE: &str = "rackwright-system";
/// The name of the operator's Deployment and of its ServiceAccount.
pub const OPERATOR_NAME: &str = "rackwright";

/// One of the environment variables that the lab gives to tests.
pub fn setting(name: &str) -> Result<String> {
    std::env::var(name).with_context(|| format!("{name} is not set: run these tests with `cargo xtask e2e`"))
}

/// An address of the lab's network, which has one version of IP. Its bridge is the first of node 0, and a node's pods
/// have 10 to 250.
pub fn address(node: u8, host: u8) -> IpAddr {
    static IS_IPV6: LazyLock<bool> =
        LazyLock::new(|| fs::read_to_string("/etc/resolv.conf").is_ok_and(|it| it.contains("::")));
    let text = if *IS_IPV6 { format!("fd00:200::{node}:{host}") } else { format!("10.200.{node}.{host}") };
    text.parse().expect("it is an address")
}

/// Where pods reach the process of the tests, and nothing else does.
pub fn bridge() -> IpAddr {
    address(0, 1)
}

#[derive(Clone)]
pub struct Lab {
    pub client: Client,
    /// The lab's scratch directory.
    pub state: PathBuf,
    kubeconfig: PathBuf,
}

impl Lab {
    /// Never falls back on the default kubeconfig: these tests destroy data.
    pub async fn connect() -> Result<Self> {
        let kubeconfig = PathBuf::from(setting("RACKWRIGHT_LAB_KUBECONFIG")?);
        let state = PathBuf::from(setting("LAB_STATE")?);
        let file = Kubeconfig::read_from(&kubeconfig)?;
        let mut config = Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await?;
        // A refused eviction is a 429, which the client would otherwise retry for minutes.
        config.default_retry = false;
        Ok(Self { client: Client::try_from(config)?, state, kubeconfig })
    }

    pub fn kubectl(&self, namespace: &str) -> Command {
        let mut command = Command::new("kubectl");
        command.arg("--kubeconfig").arg(&self.kubeconfig).args(["--namespace", namespace]);
        command
    }
}
