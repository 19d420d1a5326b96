//! The operator's image: one static executable, and the Java agents that it hands to database pods.

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::slice;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::architecture::Architecture;
use super::catalog::MAVEN;
use super::{Image, Layer};
use crate::cache::{self, Recipe};
use crate::cargo;
use crate::process::Run;
use crate::source_copy::SourceCopy;

pub const LAB_REPOSITORY: &str = "lab.local/rackwright";

const POD_TEMPLATE: &str = "crates/core/src/render/pod.rs";
const ENVIRONMENT: &str = "env: Some(vec![";

/// The lines that write an engine's Java source into a recipe's folder. So a change of it makes a new cache entry.
macro_rules! source {
    ($engine:literal, $class:literal) => {
        concat!(
            concat!("mkdir -p ", $engine, "\ncat >", $engine, "/", $class, ".java <<'END'\n"),
            include_str!(concat!(
                "../../../../engines/",
                $engine,
                "/java/io/rackwright/",
                $engine,
                "/",
                $class,
                ".java"
            )),
            "END\n",
        )
    };
}

const AGENTS_SCRIPT: &str = concat!(
    source!("cassandra", "FirstRole"),
    source!("cassandra", "Importer"),
    source!("zookeeper", "Access"),
    source!("zookeeper", "Checked"),
    source!("zookeeper", "Gate"),
    source!("zookeeper", "Logins"),
    source!("zookeeper", "Passwords"),
    source!("zookeeper", "Restore"),
    include_str!("agents.sh"),
);

pub(super) const AGENTS: Recipe =
    Recipe { name: "agents", script: AGENTS_SCRIPT, version: "1", needs: &[MAVEN, ("javac", "default-jdk-headless")] };

pub struct OperatorImage {
    pub image: Image,
    _layer_folder: TempDir,
}

impl OperatorImage {
    /// A development build, tagged by content so that installing a changed one replaces the pod.
    pub fn for_lab() -> Result<Self> {
        Self::around(&executable(cargo::command())?)
    }

    /// A development build of a source that renders pods differently, as a later release may.
    pub fn next_for_lab() -> Result<Self> {
        let copy = SourceCopy::new("next")?;
        let variable = r#"EnvVar { name: "NEXT_RELEASE".into(), value: Some("1".into()), value_from: None },"#;
        copy.replace(POD_TEMPLATE, ENVIRONMENT, &format!("{ENVIRONMENT}{variable}"))?;
        Self::around(&executable(copy.cargo())?)
    }

    /// For the lab, with any build of the working tree.
    pub fn around(built: &Path) -> Result<Self> {
        Self::tagged_with(built, &AGENTS)
    }

    pub(super) fn tagged_with(built: &Path, agents: &Recipe) -> Result<Self> {
        let mut operator = Self::of(Architecture::HOST, built, &[agents.fetch(&cache::root()?)?])?;
        operator.image.reference = format!("{LAB_REPOSITORY}:{}", operator.lab_tag());
        Ok(operator)
    }

    pub fn lab_tag(&self) -> String {
        format!("sha-{:.12}", self.image.id())
    }

    /// The etcd example, tagged by content too.
    pub fn etcd_for_lab() -> Result<Self> {
        let mut operator = Self::of(Architecture::HOST, &etcd_executable()?, &[])?;
        operator.image.reference = format!("{LAB_REPOSITORY}-etcd:{}", operator.lab_tag());
        Ok(operator)
    }

    /// `base` has the cache entries of the layers under the executable.
    fn of(architecture: Architecture, built: &Path, base: &[PathBuf]) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let stripped = folder.path().join("rackwright");
        let strip = if architecture == Architecture::HOST {
            "strip".to_owned()
        } else {
            format!("{}-linux-gnu-strip", architecture.machine())
        };
        Command::new(strip).arg("-o").arg(&stripped).arg(built).read().context("strip, of binutils, is needed")?;
        let segments = Command::new("readelf").arg("--program-headers").arg(&stripped).read()?;
        ensure!(!segments.contains("INTERP"), "the operator was linked dynamically, and would not start in its image");

        let executable = File::open(stripped)?;
        let mut layer = tar::Builder::new(Vec::new());
        super::append(&mut layer, "rackwright", 0o755, executable.metadata()?.len(), executable)?;
        let layer = layer.into_inner()?;
        let path = folder.path().join("layer.tar");
        fs::write(&path, &layer)?;

        let top = Layer { path, sha256: format!("{:x}", Sha256::digest(layer)) };
        let image = Image {
            reference: String::new(),
            architecture,
            config: json!({"Entrypoint": ["/rackwright"], "User": "65532:65532"}),
            layers: base.iter().map(|entry| Layer::read(entry)).chain([Ok(top)]).collect::<Result<_>>()?,
        };
        Ok(Self { image, _layer_folder: folder })
    }
}

/// A development build.
pub fn executable(cargo: Command) -> Result<PathBuf> {
    cargo::static_executable(cargo, "dev", "rackwright", "rackwright", &[])
}

pub fn etcd_executable() -> Result<PathBuf> {
    cargo::static_executable(cargo::command(), "dev", "rackwright-etcd", "rackwright-etcd", &[])
}

/// Writes a release build to `output`.
pub fn release(reference: &str, architectures: &[Architecture], output: &Path) -> Result<()> {
    // The lab's cache and installing packages both take root. Maven keeps the downloads anyway.
    Command::new("mvn").arg("--version").read().context("Maven is needed, to fetch the image's Java agents")?;
    Command::new("javac")
        .arg("--version")
        .read()
        .context("a JDK of version 17 or later is needed, to build the rest")?;
    let scratch = tempfile::tempdir()?;
    let agents = Recipe { needs: &[], ..AGENTS }.fetch(scratch.path())?;

    let mut operators = Vec::new();
    for architecture in architectures {
        let mut operator =
            OperatorImage::of(*architecture, &architecture.build("rackwright")?, slice::from_ref(&agents))?;
        operator.image.reference = reference.to_owned();
        operators.push(operator);
    }
    let images = Vec::from_iter(operators.iter().map(|operator| &operator.image));
    let write = || super::write_archive(&images, BufWriter::new(File::create(output)?));
    write().with_context(|| format!("failed to write {}", output.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_release_has_a_place_for_its_change() {
        let source = fs::read_to_string(cargo::workspace().join(POD_TEMPLATE)).unwrap();
        assert_eq!(source.matches(ENVIRONMENT).count(), 1);
    }
}
