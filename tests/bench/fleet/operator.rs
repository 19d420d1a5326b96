//! The release build as a process in the lab, with the chart's arguments and roles, so that it can be measured exactly.

use std::fs;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rackwright_e2e::lab::{self, Lab, OPERATOR_NAME, OPERATOR_NAMESPACE};
use rackwright_e2e::wait::{REACTION, eventually};
use rackwright_e2e::{command, http};
use serde_json::{Value, json};
use tokio::process::{Child, Command};

use super::process::Process;

/// The lab's API server logs this account's reads as well as its writes.
const AUDITED: &str = "audited";
pub const ADDRESS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 8080);

pub struct Installed {
    lab: Lab,
    arguments: Vec<String>,
}

pub struct Operator {
    lab: Lab,
    child: Child,
    pub process: Process,
    started: Instant,
}

async fn kubectl(lab: &Lab, arguments: &str) -> Result<String> {
    command::run(lab.kubectl(OPERATOR_NAMESPACE).args(arguments.split(' ')), "").await
}

impl Installed {
    /// Stops the chart's own replicas.
    pub async fn take_over(lab: &Lab) -> Result<Self> {
        let account = format!("--serviceaccount={OPERATOR_NAMESPACE}:{AUDITED}");
        for step in [
            format!("scale deployment/{OPERATOR_NAME} --replicas=0"),
            "wait --for=delete pods --all".to_owned(),
            format!("create serviceaccount {AUDITED}"),
            format!("create clusterrolebinding {AUDITED} --clusterrole={OPERATOR_NAME} {account}"),
            format!("create rolebinding {AUDITED} --role={OPERATOR_NAME}-lease {account}"),
        ] {
            kubectl(lab, &step).await?;
        }
        let arguments =
            kubectl(lab, &format!("get deployment/{OPERATOR_NAME} -ojsonpath={{..containers[0].args}}")).await?;
        Ok(Self { lab: lab.clone(), arguments: serde_json::from_str(&arguments)? })
    }

    pub async fn start(&self, audited: bool) -> Result<Operator> {
        let account = if audited { AUDITED } else { OPERATOR_NAME };
        let token = kubectl(&self.lab, &format!("create token {account} --duration=3h")).await?;
        let mut config: Value = kubectl(&self.lab, "config view --raw --output=json").await?.parse()?;
        config["users"][0]["user"] = json!({"token": token.trim()});
        config["contexts"][0]["context"]["namespace"] = json!(OPERATOR_NAMESPACE);
        let kubeconfig = self.lab.state.join("operator-kubeconfig");
        fs::write(&kubeconfig, config.to_string())?;
        let log = fs::File::options().create(true).append(true).open(self.lab.state.join("log/operator.log"))?;
        let mut operator = Command::new(lab::setting("RACKWRIGHT_OPERATOR")?);
        operator.args(&self.arguments).arg(format!("--health-address={ADDRESS}")).env("KUBECONFIG", kubeconfig);
        let child = operator.stderr(log).kill_on_drop(true).spawn()?;
        let process = Process(child.id().context("the operator has ended")?);
        Ok(Operator { lab: self.lab.clone(), child, process, started: Instant::now() })
    }
}

impl Operator {
    /// It gives the Lease up, so that the next need not wait.
    pub async fn stop(mut self) -> Result<()> {
        command::run(Command::new("kill").arg(self.process.0.to_string()), "").await?;
        ensure!(self.child.wait().await?.success(), "the operator failed");
        Ok(())
    }

    /// How long after its start it had finished a pass over each of this many clusters.
    pub async fn await_checked(&self, clusters: usize) -> Result<Duration> {
        let client = http::client([]).build()?;
        eventually("every cluster has been checked", REACTION * 4, async || {
            let page = client.get(format!("http://{ADDRESS}/metrics")).send().await?.text().await?;
            let checked = page.lines().filter(|line| line.starts_with("rackwright_passes_total{")).count();
            ensure!(checked == clusters, "{checked} have");
            Ok(self.started.elapsed())
        })
        .await
    }

    /// The verb of every request that an audited operator has ever made, but for its Lease, the CRDs' guard and its watches.
    pub fn requests(&self) -> Result<Vec<String>> {
        let log = fs::read_to_string(self.lab.state.join("log/audit.log"))?;
        let user = format!("\"username\":\"system:serviceaccount:{OPERATOR_NAMESPACE}:{AUDITED}\"");
        let lines = log.split_inclusive('\n').filter(|line| line.ends_with('\n') && line.contains(&user));
        let entries = lines.map(str::parse).collect::<Result<Vec<Value>, _>>()?;
        ensure!(!entries.is_empty(), "the audit log does not have the operator's requests");
        let own = ["leases", "validatingadmissionpolicies", "validatingadmissionpolicybindings"];
        let is_own = |entry: &Value| own.iter().any(|kind| entry["objectRef"]["resource"] == *kind);
        let others = entries.iter().filter(|entry| !is_own(entry) && entry["verb"] != "watch");
        Ok(others.filter_map(|entry| Some(entry["verb"].as_str()?.to_owned())).collect())
    }
}
