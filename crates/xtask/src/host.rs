//! What the lab needs of this machine: installed where possible, and otherwise named.

use std::env;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};

use crate::process::Run;

pub const SYSTEM_PATH: &str = "/usr/sbin:/usr/bin:/sbin:/bin";

/// The lab mounts empty file systems over these.
const HIDDEN_IN_THE_LAB: [&str; 4] = ["/run", "/var/lib", "/var/log", "/usr/libexec"];

/// A program or the path of a file, and the Debian package that holds it.
pub type Program = (&'static str, &'static str);

pub fn require_root() -> Result<()> {
    ensure!(
        rustix::process::geteuid().is_root(),
        "the lab needs root to map its user ids; run `sudo -E env \"PATH=$PATH\" cargo xtask ...`"
    );
    Ok(())
}

pub fn require_micromamba() -> Result<()> {
    ensure!(
        is_on(&env::var("PATH").unwrap_or_default(), "micromamba"),
        "the lab fetches Kubernetes with micromamba, which is not on PATH; install it as \
         https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html describes"
    );
    Ok(())
}

/// Installs whichever of these programs the system lacks.
pub fn install(programs: &[Program]) -> Result<()> {
    static APT: Mutex<()> = Mutex::new(());
    let _one_at_a_time = APT.lock().unwrap();

    let missing = programs.iter().filter(|(program, _)| !is_on(SYSTEM_PATH, program));
    let packages: Vec<_> = missing.map(|(_, package)| *package).collect();
    if packages.is_empty() {
        return Ok(());
    }
    let names = packages.join(", ");
    ensure!(
        is_on(SYSTEM_PATH, "apt-get"),
        "the lab needs {names}, and can install packages only on Debian; use a Debian 12 machine or virtual machine"
    );
    eprintln!("Installing {names}");
    let apt = || {
        let mut apt = Command::new("apt-get");
        apt.env("DEBIAN_FRONTEND", "noninteractive").args(["--quiet", "--option=DPkg::Lock::Timeout=300"]);
        apt
    };
    apt().arg("update").read().context("failed to update the package lists")?;
    let mut install = apt();
    install.args(["install", "--yes", "--no-install-recommends"]).args(packages);
    install.read().with_context(|| format!("failed to install {names}"))?;
    Ok(())
}

fn is_on(path: &str, program: &str) -> bool {
    env::split_paths(path).any(|folder| folder.join(program).is_file())
}

/// Whether the lab's users, who are strangers to this machine, can enter a folder given by its canonical path.
pub fn lab_can_enter(folder: &Path) -> bool {
    let open_to_others = |folder: &Path| folder.metadata().is_ok_and(|data| data.permissions().mode() & 0o001 != 0);
    folder.ancestors().all(open_to_others) && !HIDDEN_IN_THE_LAB.iter().any(|hidden| folder.starts_with(hidden))
}
