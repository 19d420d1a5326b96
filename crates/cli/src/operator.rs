//! The operator's command: the controller, the in-pod launcher and the offline planner.

use std::fs;
use std::io::{self, Write};
use std::net::{IpAddr, SocketAddr};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, Parser, Subcommand, ValueEnum};
use rackwright_core::internal::{backup_crd, operation_crd};
use rackwright_runtime::launcher::{self, Identity};
use rackwright_runtime::{Controller, Options};
use serde_json::json;
use tokio::runtime::Builder;
use tracing_subscriber::EnvFilter;

use crate::engines::{self, Registered};
use crate::{backups, import, plan};

/// One Kubernetes operator that runs databases rack by rack.
#[derive(Parser)]
#[command(name = "rackwright", version)]
enum Command {
    /// Runs the controller.
    Run(RunArguments),
    /// Prints the engines' CustomResourceDefinitions, and those of ClusterOperation and ClusterBackup.
    Crds(Choice),
    /// Prints the RBAC rules that the controller needs, as the `rules` of a role or of the chart.
    Rbac(Choice),
    /// Prints the steps that a manifest would cause. It needs no cluster.
    ///
    /// Exits with 0 if the manifest is accepted, 1 if it is refused or invalid, and 2 if it cannot be read.
    Plan(plan::Arguments),
    /// Turns another operator's resource into one that joins its cluster. It needs no cluster.
    ///
    /// Exits with 0 if the result is accepted, 1 if it is refused or something must be done first, and 2 if the file
    /// cannot be read.
    Import(import::Standalone),
    /// Lists or checks the backups in a store. It needs no cluster.
    ///
    /// Exits with 0 if all that it has read is whole, 1 if any is damaged, and 2 if the store cannot be read.
    Backups(backups::Arguments),
    #[command(flatten)]
    InPod(InPod),
}

#[derive(Subcommand)]
enum InPod {
    /// Copies this executable into a database's pod.
    #[command(hide = true)]
    InstallLauncher { agents: Vec<String> },
    /// Copies folders of the database's image, for a start that changes them.
    #[command(hide = true)]
    CopyFolders { folders: Vec<String> },
    /// Starts a database server once it has a permit.
    #[command(hide = true)]
    Launch {
        engine: String,
        #[arg(long, env = "RACKWRIGHT_POD_NAME")]
        pod_name: String,
        #[arg(long, env = "RACKWRIGHT_POD_UID")]
        pod_uid: String,
        #[arg(long, env = "RACKWRIGHT_POD_IP")]
        pod_ip: IpAddr,
    },
}

#[derive(Args)]
struct Choice {
    /// Only these engines [default: all]
    #[arg(long, value_delimiter = ',')]
    engines: Vec<String>,
}

#[derive(Args)]
struct RunArguments {
    /// The operator's own image, from which database pods copy the launcher
    #[arg(long, value_name = "IMAGE")]
    launcher_image: String,
    #[command(flatten)]
    choice: Choice,
    /// Watches only these namespaces [default: all]
    #[arg(long, value_delimiter = ',')]
    namespaces: Vec<String>,
    /// Takes an engine's images from a mirror; may be repeated
    #[arg(long, value_name = "ENGINE=REPOSITORY", value_parser = engine_and_repository)]
    image_repository: Vec<(String, String)>,
    /// The DNS domain of Services [default: this pod's own, else cluster.local]
    #[arg(long)]
    cluster_domain: Option<String>,
    /// Gives database pods no user or group id, for a platform that assigns them, such as OpenShift
    #[arg(long)]
    platform_assigns_user: bool,
    /// Applies an admission policy that keeps the CRDs, and so the clusters, from being deleted
    #[arg(long)]
    guard_crds: bool,
    /// Where /healthz, /readyz and /metrics are served
    #[arg(long, default_value = "[::]:8080")]
    health_address: SocketAddr,
    /// Names this process in events
    #[arg(long, env = "POD_NAME", default_value = "rackwright")]
    instance: String,
    /// Acts only while it holds this Lease, in its own namespace; needed with several replicas
    #[arg(long, value_name = "NAME")]
    lease: Option<String>,
    /// RUST_LOG sets the level
    #[arg(long, value_enum, default_value = "json")]
    log_format: LogFormat,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Json,
    Text,
}

fn engine_and_repository(text: &str) -> Result<(String, String), String> {
    let (engine, repository) = text.split_once('=').ok_or("must be ENGINE=REPOSITORY")?;
    Ok((engine.to_owned(), repository.to_owned()))
}

pub fn main(all: &[Registered]) -> ExitCode {
    let outcome = match Command::parse() {
        Command::Run(arguments) => run(all, arguments),
        Command::Crds(choice) => choice.among(all).and_then(|chosen| print_crds(&chosen)),
        Command::Rbac(choice) => choice.among(all).and_then(|chosen| print_rules(&chosen)),
        Command::Plan(arguments) => plan::run(all, &arguments),
        Command::Import(arguments) => arguments.run(all),
        Command::Backups(arguments) => look_at_backups(&arguments),
        Command::InPod(command) => in_pod(all, command),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}

impl Choice {
    fn among(&self, all: &[Registered]) -> Result<Vec<Registered>> {
        self.engines.iter().try_for_each(|name| engines::named(all, name).map(drop)).context("--engines")?;
        let is_chosen = |name: &str| self.engines.is_empty() || self.engines.iter().any(|chosen| chosen == name);
        Ok(all.iter().copied().filter(|engine| is_chosen(engine.info.name)).collect())
    }
}

fn run(all: &[Registered], arguments: RunArguments) -> Result<ExitCode> {
    let chosen = arguments.choice.among(all)?;
    for (engine, _) in &arguments.image_repository {
        engines::named(all, engine).context("--image-repository")?;
    }
    start_logging(arguments.log_format);
    let mut namespaces = arguments.namespaces;
    namespaces.sort();
    namespaces.dedup();
    let options = Options {
        namespaces,
        launcher_image: arguments.launcher_image,
        image_repositories: arguments.image_repository.into_iter().collect(),
        cluster_domain: arguments
            .cluster_domain
            .unwrap_or_else(|| cluster_domain(&fs::read_to_string("/etc/resolv.conf").unwrap_or_default())),
        platform_assigns_user: arguments.platform_assigns_user,
        guards_crds: arguments.guard_crds,
        health_address: arguments.health_address,
        instance: arguments.instance,
        lease: arguments.lease,
    };
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "starting");
    Builder::new_multi_thread().enable_all().build()?.block_on(async {
        let mut controller = Controller::new(options).await?;
        chosen.iter().for_each(|engine| (engine.serve)(&mut controller));
        controller.run().await
    })?;
    Ok(ExitCode::SUCCESS)
}

/// The kubelet has each pod search `NAMESPACE.svc.DOMAIN` and then `svc.DOMAIN`.
fn cluster_domain(resolver: &str) -> String {
    let mut searched =
        resolver.lines().filter_map(|line| line.strip_prefix("search")).flat_map(str::split_whitespace).skip(1);
    searched.find_map(|name| name.strip_prefix("svc.")).unwrap_or("cluster.local").trim_end_matches('.').to_owned()
}

fn look_at_backups(arguments: &backups::Arguments) -> Result<ExitCode> {
    Builder::new_current_thread().enable_all().build()?.block_on(backups::run(arguments))
}

fn print_crds(engines: &[Registered]) -> Result<ExitCode> {
    for crd in engines.iter().map(|engine| (engine.crd)()).chain([operation_crd(), backup_crd()]) {
        write!(io::stdout(), "---\n{}", serde_saphyr::to_string(&crd)?).context("failed to print")?;
    }
    Ok(ExitCode::SUCCESS)
}

fn print_rules(engines: &[Registered]) -> Result<ExitCode> {
    let rules = rackwright_runtime::rules(engines.iter().map(|engine| &engine.info));
    write!(io::stdout(), "{}", serde_saphyr::to_string(&json!({"rules": rules}))?).context("failed to print")?;
    Ok(ExitCode::SUCCESS)
}

fn in_pod(all: &[Registered], command: InPod) -> Result<ExitCode> {
    start_logging(LogFormat::Text);
    match command {
        InPod::InstallLauncher { agents } => Ok(launcher::install(&agents).map(|()| ExitCode::SUCCESS)?),
        InPod::CopyFolders { folders } => Ok(launcher::copy_folders(&folders).map(|()| ExitCode::SUCCESS)?),
        InPod::Launch { engine, pod_name, pod_uid, pod_ip } => {
            let launch =
                (engines::named(all, &engine)?.launch)(Identity { name: pod_name, uid: pod_uid, address: pod_ip });
            Ok(Builder::new_current_thread().enable_all().build()?.block_on(launch)?)
        }
    }
}

fn start_logging(format: LogFormat) {
    // The databases' clients would log each session that they open and close. Their failures are logged as ours.
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("info"));
    let quiet = ["zookeeper_client=error", "scylla=off"].map(|directive| directive.parse().expect("a constant"));
    let filter = quiet.into_iter().fold(filter, EnvFilter::add_directive);
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_ansi(false).with_writer(io::stderr);
    match format {
        LogFormat::Json => logs.json().flatten_event(true).with_span_list(false).init(),
        LogFormat::Text => logs.init(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_cluster_domain_is_that_of_the_pod() {
        for (resolver, domain) in [
            ("nameserver 10.0.0.10\nsearch ops.svc.corp.example svc.corp.example corp.example\n", "corp.example"),
            ("search svc.svc.k8s. svc.k8s. k8s.", "k8s"),
            ("search example.com", "cluster.local"),
        ] {
            assert_eq!(super::cluster_domain(resolver), domain);
        }
    }
}
