//! The repository as Cargo gets it, by a git URL.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::process::Run;
use crate::{cache, cargo};

const GUIDE: &str = include_str!("../../../../docs/design/writing-an-engine.md");
const URL_IN_THE_GUIDE: &str = "https://git.example.com/rackwright";

fn url() -> String {
    format!("file://{}", cargo::workspace().display())
}

/// In a folder that the checkout's settings do not reach.
fn cargo_in(folder: &Path, builds: &Path) -> Command {
    let mut cargo = cargo::command();
    cargo.current_dir(folder).env("CARGO_TARGET_DIR", builds);
    cargo
}

pub fn install() -> Result<()> {
    let root = tempfile::tempdir()?;
    // Cargo takes a checkout of its own for unchanged, so with a kept build it would install an earlier commit's.
    let arguments = ["install", "--locked", "--root=.", "--git", &url(), "rackwright"];
    cargo_in(root.path(), &root.path().join("build")).args(arguments).run()?;
    let example = cargo::workspace().join("deploy/examples/zookeeper.yaml");
    let plan = Command::new(root.path().join("bin/rackwright")).arg("plan").arg(example).read()?;
    ensure!(plan.contains("example-zk-c-0"), "the plan is:\n{plan}");
    let script = Command::new(root.path().join("bin/kubectl-rackwright")).args(["completion", "bash"]).read()?;
    ensure!(script.contains("credentials"), "the plugin printed:\n{script}");
    Ok(())
}

pub fn guide() -> Result<()> {
    let (folder, kept) = (tempfile::tempdir()?, cache::root()?.join("verify"));
    let blocks = |language: &str| -> String {
        GUIDE.split("```").filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
    };
    fs::create_dir(folder.path().join("src"))?;
    fs::write(folder.path().join("Cargo.toml"), blocks("toml").replace(URL_IN_THE_GUIDE, &url()))?;
    fs::write(folder.path().join("src/main.rs"), blocks("rust"))?;
    fs::write(folder.path().join("tiny.yaml"), blocks("yaml"))?;
    let tested = cargo_in(folder.path(), &kept).args(["test", "--release"]).read()?;
    ensure!(tested.contains("test conforms ... ok"), "the conformance suite did not run:\n{tested}");
    for (command, expected) in [("crds", "tinyclusters"), ("rbac", "tinyclusters/status"), ("plan tiny.yaml", "Found")]
    {
        let printed =
            cargo_in(folder.path(), &kept).args(["run", "--release", "--"]).args(command.split(' ')).read()?;
        ensure!(printed.contains(expected), "`{command}` printed:\n{printed}");
    }
    Ok(())
}
