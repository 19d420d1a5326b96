//! Everything that a change must pass, quickest first.

use std::process::Command;

use anyhow::{Context, Result};

use crate::lab::{Payload, tools};
use crate::process::{self, Run};
use crate::{cargo, e2e};

const LINTS: &str = "clippy --workspace --all-targets -- -D warnings";
const TESTS: &str = "test --workspace --exclude rackwright-e2e";

/// It needs no root and no lab. The slice of the exploration and the property tests are left to [`run`].
pub fn run_quick() -> Result<()> {
    step("fmt --all --check")?;
    step(LINTS)?;
    step(&format!("{TESTS} --tests -- --skip conforms --skip any_"))
}

pub fn run() -> Result<()> {
    tools::check_prerequisites()?;
    step("fmt --all --check")?;
    check_dependencies()?;
    process::both(Payload::download, || {
        step("check --workspace")?;
        step(LINTS)?;
        step(TESTS)
    })?;
    lint_chart()?;
    lint_workflows()?;
    eprintln!("==> cargo xtask e2e short_");
    e2e::run(&["short_".to_owned()], e2e::DEFAULT_JOBS, false)
}

fn step(arguments: &str) -> Result<()> {
    eprintln!("==> cargo {arguments}");
    cargo::command().args(arguments.split(' ')).run().with_context(|| format!("`cargo {arguments}` failed"))
}

/// Advisories are left out: their database needs the internet, and changes without any commit of ours.
fn check_dependencies() -> Result<()> {
    eprintln!("==> cargo deny");
    Command::new(tools::cargo_deny()?)
        .current_dir(cargo::workspace())
        .args(["--locked", "check", "licenses", "bans", "sources"])
        .run()
        .context("a dependency breaks a rule of deny.toml")
}

fn lint_chart() -> Result<()> {
    eprintln!("==> helm lint");
    Command::new(tools::fetch()?.join("bin/helm"))
        .current_dir(cargo::workspace())
        .env("KUBECONFIG", "/dev/null")
        .args(["lint", "--strict", "deploy/helm/rackwright", "--set=image.repository=registry.example.com/rackwright"])
        .arg("--set=monitoring.podMonitors=true,monitoring.alerts=true,monitoring.dashboards=true")
        .run()
        .context("the chart has faults")
}

fn lint_workflows() -> Result<()> {
    eprintln!("==> actionlint");
    Command::new(tools::actionlint()?)
        .current_dir(cargo::workspace())
        .arg(".github/workflows/release.yaml")
        .run()
        .context("the workflow has faults")
}
