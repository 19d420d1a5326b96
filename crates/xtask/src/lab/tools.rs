//! The programs that make up the lab, and those that check the workspace.

use std::path::PathBuf;

use anyhow::Result;

use crate::cache::{self, Recipe};
use crate::host::{self, Program};

/// What the lab runs from the machine's own folders.
const SYSTEM: &[Program] = &[
    ("conntrack", "conntrack"),
    ("ip", "iproute2"),
    ("nft", "nftables"),
    ("nsenter", "util-linux"),
    ("openssl", "openssl"),
    ("sysctl", "procps"),
];

const RECIPE: Recipe = Recipe {
    name: "kubernetes",
    script: include_str!("tools.sh"),
    version: "1.34",
    needs: &[("mmdebstrap", "mmdebstrap")],
};

const CARGO_DENY: Recipe =
    Recipe { name: "cargo-deny", script: include_str!("cargo-deny.sh"), version: "0.19", needs: &[] };

const OBJECT_STORAGE: Recipe =
    Recipe { name: "object-storage", script: include_str!("object-storage.sh"), version: "4.18", needs: &[] };

const PROMETHEUS: Recipe = Recipe {
    name: "prometheus",
    script: include_str!("prometheus.sh"),
    version: "12",
    needs: &[("mmdebstrap", "mmdebstrap")],
};

const ACTIONLINT: Recipe =
    Recipe { name: "actionlint", script: include_str!("actionlint.sh"), version: "1.7", needs: &[] };

/// Names a missing prerequisite now, rather than after minutes of compiling.
pub fn check_prerequisites() -> Result<()> {
    if !RECIPE.entry(&cache::root()?).exists() {
        host::require_micromamba()?;
    }
    host::install(SYSTEM)
}

/// The folder that holds `bin` and `cni`.
pub fn fetch() -> Result<PathBuf> {
    check_prerequisites()?;
    let version = std::env::var("RACKWRIGHT_KUBERNETES").unwrap_or(RECIPE.version.to_owned());
    Recipe { version: &version, ..RECIPE }.fetch(&cache::root()?)
}

pub fn cargo_deny() -> Result<PathBuf> {
    Ok(from_conda(&CARGO_DENY)?.join("cargo-deny"))
}

pub fn actionlint() -> Result<PathBuf> {
    Ok(from_conda(&ACTIONLINT)?.join("actionlint"))
}

/// The folder that holds `prometheus` and `promtool`.
pub fn prometheus() -> Result<PathBuf> {
    PROMETHEUS.fetch(&cache::root()?)
}

/// The folder that holds `weed` and `rclone`.
pub fn object_storage() -> Result<PathBuf> {
    from_conda(&OBJECT_STORAGE)
}

fn from_conda(recipe: &Recipe) -> Result<PathBuf> {
    let root = cache::root()?;
    if !recipe.entry(&root).exists() {
        host::require_micromamba()?;
    }
    recipe.fetch(&root)
}
