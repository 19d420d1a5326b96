//! Running the lab tests.

use std::env;
use std::num::NonZeroUsize;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::image::catalog;
use crate::image::operator::{self, OperatorImage};
use crate::image::released::Released;
use crate::lab::{Lab, Lifetime, Payload, Shared, tools};
use crate::process::{self, Run};
use crate::{cargo, host};

const CHOSEN_DRILLS: &str = "RACKWRIGHT_DRILLS";
/// A test is one large future, which an unoptimized build copies on the stack. A thread's usual 2 MiB do not hold that.
const STACK_BYTES: usize = 64 << 20;
pub const DEFAULT_JOBS: NonZeroUsize = NonZeroUsize::new(2).unwrap();

pub fn run(filters: &[String], jobs: NonZeroUsize, reuse: bool) -> Result<()> {
    let lab = if reuse { Lab::from_env()? } else { Lab::named(&format!("e2e-{}", std::process::id()))? };
    if reuse {
        lab.ensure_up()?;
    }
    tools::check_prerequisites()?;
    // Tests run the Argo CD health check, capture packets, and log in with Python's clients.
    let kazoo = ("/usr/lib/python3/dist-packages/kazoo/client.py", "python3-kazoo");
    let driver = ("/usr/lib/python3/dist-packages/cassandra/cluster.py", "python3-cassandra");
    host::install(&[("curl", "curl"), ("lua5.1", "lua5.1"), ("tcpdump", "tcpdump"), kazoo, driver])?;
    let build = || cargo::executable("test", &["--package", "rackwright-e2e", "--test", "lab", "--no-run"], "lab");
    let (_, tests) = process::both(Payload::download, build)?;
    let listed = Command::new(&tests).arg("--list").args(filters).read().context("failed to list the lab tests")?;
    ensure!(
        listed.lines().any(|line| line.ends_with(": test")),
        "no lab test has `{}` in its name",
        filters.join("` or `")
    );

    let has = |module: &str| listed.lines().any(|line| line.starts_with(module));
    let released = has("operator_upgrade::").then(Released::fetch).transpose()?;
    let prometheus = has("dashboards::").then(tools::prometheus).transpose()?;
    let payload = Payload::build()?;
    let next = has("drill::").then(OperatorImage::next_for_lab).transpose()?;
    let etcd = has("etcd::").then(OperatorImage::etcd_for_lab).transpose()?;
    let _teardown = if reuse { None } else { Some(lab.up(Lifetime::ThisProcess)?) };
    lab.install(&payload)?;
    lab.load(&Vec::from_iter(next.as_ref().map(|next| &next.image)))?;

    let tests = lab.share(&tests)?;
    let plugin = lab.share(&catalog::opensearch_plugin()?)?;
    let deploy = lab.share(&cargo::workspace().join("deploy"))?;
    let backups = lab.share(&cargo::workspace().join("crates/store/tests/stored"))?;
    let mut command = command(&lab, &tests.path)?;
    command.arg(format!("--test-threads={jobs}")).args(filters);
    command.env("OPENSEARCH_PLUGIN_ZIP", &plugin.path).env("RACKWRIGHT_DEPLOY", &deploy.path);
    command.env("RACKWRIGHT_STORED_BACKUPS", &backups.path).env("RUST_MIN_STACK", STACK_BYTES.to_string());
    command.envs(env::var_os(CHOSEN_DRILLS).map(|chosen| (CHOSEN_DRILLS, chosen)));
    command.envs(prometheus.map(|folder| ("PROMETHEUS_TOOLS", folder)));
    command.envs(next.map(|next| ("RACKWRIGHT_NEXT_TAG", next.lab_tag())));
    let _etcd_operator = etcd.map(|etcd| provide_etcd(&lab, &etcd, &mut command)).transpose()?;
    let _released_chart = released.map(|released| provide_released(&lab, &released, &mut command)).transpose()?;
    command.run().inspect_err(|_| lab.show_operator_log()).context("the lab tests failed")
}

/// The test installs that operator itself, as a user would.
fn provide_etcd(lab: &Lab, operator: &OperatorImage, tests: &mut Command) -> Result<Shared> {
    let ([old, new], executable) = (catalog::etcd()?, lab.share(&operator::etcd_executable()?)?);
    lab.load(&[&old, &new, &operator.image])?;
    tests.env("ETCD_OPERATOR", &executable.path).env("ETCD_OPERATOR_IMAGE", &operator.image.reference);
    Ok(executable)
}

/// The test installs it, and upgrades from it.
fn provide_released(lab: &Lab, released: &Released, tests: &mut Command) -> Result<Shared> {
    let deploy = lab.share(&released.deploy)?;
    lab.load(&[&released.operator.image])?;
    tests.env("RACKWRIGHT_RELEASED_DEPLOY", &deploy.path).env("RACKWRIGHT_RELEASED_TAG", released.operator.lab_tag());
    Ok(deploy)
}

/// Runs a program of the harness inside the lab, and tells it what the lab has.
pub fn command(lab: &Lab, program: &Path) -> Result<Command> {
    let mut command = lab.command(program)?;
    command.env("RACKWRIGHT_LAB_KUBECONFIG", lab.kubeconfig()).env("OBJECT_STORAGE_TOOLS", tools::object_storage()?);
    for database in catalog::DATABASES {
        let engine = database.engine.to_uppercase();
        command.env(format!("{engine}_OLD_VERSION"), database.old_version);
        command.env(format!("{engine}_NEW_VERSION"), database.new_version);
    }
    Ok(command)
}
