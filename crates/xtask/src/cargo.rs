//! Running Cargo on the workspace.

use std::env;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::process::Run;

pub fn workspace() -> PathBuf {
    let xtask = env::var_os("CARGO_MANIFEST_DIR").map_or_else(|| env!("CARGO_MANIFEST_DIR").into(), PathBuf::from);
    xtask.ancestors().nth(2).expect("xtask is in crates/xtask").to_owned()
}

pub fn command() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(workspace());
    // `cargo run` sets these for xtask. Build scripts that watch them would be run again, and their dependents rebuilt.
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
            cargo.env_remove(name);
        }
    }
    cargo
}

/// Only this mangling tells one instance of a generic function from another, which [`crate::link`] needs.
pub fn for_release() -> Command {
    let mut cargo = command();
    cargo.env("CARGO_BUILD_RUSTFLAGS", "-Csymbol-mangling-version=v0");
    cargo
}

/// Runs a subcommand that builds the target `name`, and returns that target's executable.
pub fn executable(subcommand: &str, arguments: &[&str], name: &str) -> Result<PathBuf> {
    executable_by(command(), subcommand, arguments, name)
}

/// One that needs no library at run time.
pub fn static_executable(
    cargo: Command,
    profile: &str,
    package: &str,
    name: &str,
    more_flags: &[String],
) -> Result<PathBuf> {
    // `cargo rustc` gives the flags to the last crate only, so the dependencies are shared with other builds.
    let target = ["--package", package, "--bin", name, "--profile", profile];
    // The kernel maps a file 64 KiB at a time, and twice that where its segments are not aligned so.
    let flags = ["--", "-Ctarget-feature=+crt-static", "-Clink-arg=-Wl,-z,max-page-size=65536"];
    let arguments = target.into_iter().chain(flags).chain(more_flags.iter().map(String::as_str));
    executable_by(cargo, "rustc", &Vec::from_iter(arguments), name)
}

pub fn executable_by(mut cargo: Command, subcommand: &str, arguments: &[&str], name: &str) -> Result<PathBuf> {
    let (cargo, stdout) =
        cargo.args([subcommand, "--message-format=json-render-diagnostics"]).args(arguments).stream()?;
    let mut executable = None;
    for line in BufReader::new(stdout).lines() {
        // Procedural macros may print lines of their own.
        if let Ok(message) = serde_json::from_str::<Value>(&line?)
            && message["target"]["name"] == name
            && let Some(path) = message["executable"].as_str()
        {
            executable = Some(path.into());
        }
    }
    cargo.wait().with_context(|| format!("failed to build `{name}`"))?;
    executable.with_context(|| format!("Cargo built no executable named `{name}`"))
}
