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
    RECIPE.fetch(&cache::root()?)
}

pub fn cargo_deny() -> Result<PathBuf> {
    Ok(from_conda(&CARGO_DENY)?.join("cargo-deny"))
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
