//! The last release, built from git, so that a test can upgrade from it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::operator::{self, AGENTS, OperatorImage};
use crate::cache::{self, Recipe};
use crate::process::Run;
use crate::source_copy::SourceCopy;

/// What users run. Move it with each release.
const COMMIT: &str = "2cffe0a9f60362ae56d8f109fd226c92e4842f03";

pub struct Released {
    /// A development build.
    pub operator: OperatorImage,
    /// That commit's `deploy` folder, with its chart and CRDs.
    pub deploy: PathBuf,
}

impl Released {
    /// Builds it unless the cache has it.
    pub fn fetch() -> Result<Self> {
        let root = cache::root()?;
        let entry = root.join(format!("released-{COMMIT}"));
        if !entry.exists() {
            cache::make(&root, &entry, |out, _| build(out)).context("failed to build the released operator")?;
        }
        let agents = Recipe { script: &fs::read_to_string(entry.join("agents.sh"))?, ..AGENTS };
        let operator = OperatorImage::tagged_with(&entry.join("rackwright"), &agents)?;
        Ok(Self { operator, deploy: entry.join("deploy") })
    }
}

fn build(out: &Path) -> Result<()> {
    eprintln!("Building the released operator, commit {COMMIT:.7}");
    let source = SourceCopy::of_commit("released", COMMIT)?;
    let executable = operator::executable(source.cargo())?;
    // The chart has its CRDs by a link that leads out of `deploy`.
    Command::new("cp")
        .current_dir(source.folder())
        .args(["--recursive", "--dereference", "deploy", "crates/xtask/src/image/agents.sh"])
        .args([&executable, out])
        .read()
        .map(drop)
}
