//! Putting the operator and the database images into a lab.

use std::fs;
use std::io::{BufWriter, Write};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::thread;

use anyhow::{Context, Result};

use super::{Lab, NODES, tools};
use crate::cargo;
use crate::image::operator::{LAB_REPOSITORY, OperatorImage};
use crate::image::{self, Image, catalog};
use crate::process::{self, Run};

const NAMESPACE: &str = "--namespace=rackwright-system";
const RESTRICTED_NAMESPACE: &str = "
apiVersion: v1
kind: Namespace
metadata:
  name: rackwright-system
  labels: {pod-security.kubernetes.io/enforce: restricted}
";

const PLUGIN: &str = "kubectl-rackwright";

/// The images that `install` loads, and the plugin.
pub struct Payload {
    operator: OperatorImage,
    databases: Vec<Image>,
    plugin: PathBuf,
}

impl Payload {
    pub fn build() -> Result<Self> {
        Self::with(OperatorImage::for_lab)
    }

    pub fn with(operator: impl FnOnce() -> Result<OperatorImage>) -> Result<Self> {
        Self::of(Self::download, operator)
    }

    /// With no other database, and no object storage.
    pub fn only(engine: &str) -> Result<Self> {
        Self::of(|| Ok(vec![tools::fetch().and_then(|_| catalog::newest(engine))?]), OperatorImage::for_lab)
    }

    fn of(
        databases: impl FnOnce() -> Result<Vec<Image>> + Send,
        operator: impl FnOnce() -> Result<OperatorImage>,
    ) -> Result<Self> {
        tools::check_prerequisites()?;
        let (databases, operator) = process::both(databases, operator)?;
        let plugin = cargo::executable("build", &["--package", "rackwright", "--bin", PLUGIN], PLUGIN)?;
        Ok(Self { operator, databases, plugin })
    }

    /// Fills the cache with all that a lab needs, and returns the database images.
    pub fn download() -> Result<Vec<Image>> {
        tools::fetch()?;
        tools::object_storage()?;
        catalog::busybox()?;
        catalog::databases()
    }
}

impl Lab {
    /// Installs the operator from its chart, or brings it up to date, and waits until it is ready.
    pub fn install(&self, payload: &Payload) -> Result<()> {
        self.load(&payload.databases.iter().chain([&payload.operator.image]).collect::<Vec<_>>())?;

        self.put_on_path(&payload.plugin).context("failed to install the plugin")?;

        eprintln!("Installing the operator");
        let chart = self.share(&cargo::workspace().join("deploy/helm/rackwright"))?;
        self.kubectl(&["apply", "--server-side", "--filename=-"])?
            .feed(|stdin| Ok(stdin.write_all(RESTRICTED_NAMESPACE.as_bytes())?))
            .context("failed to create the operator's namespace")?;
        let mut helm = self.command("helm")?;
        helm.args(["upgrade", "--install", "rackwright"])
            .arg(&chart.path)
            .args([NAMESPACE, "--force-conflicts"])
            .arg(format!("--set=image.repository={LAB_REPOSITORY},image.tag={}", payload.operator.lab_tag()));
        for database in catalog::DATABASES {
            helm.arg(format!("--set=imageRepositories.{}={}", database.engine, database.repository()));
        }
        helm.read().context("failed to install the chart")?;

        self.await_operator()
    }

    pub fn await_operator(&self) -> Result<()> {
        self.kubectl(&["rollout", "status", "deployment/rackwright", NAMESPACE, "--timeout=2m"])?
            .read()
            .inspect_err(|_| self.show_operator_log())
            .context("the operator did not become ready")?;
        eprintln!("The operator is ready");
        Ok(())
    }

    fn put_on_path(&self, plugin: &Path) -> Result<()> {
        let folder = self.folder.join("bin");
        fs::create_dir_all(&folder)?;
        // A rename, because a program that is running cannot be written over.
        fs::rename(&self.share(plugin)?.path, folder.join(PLUGIN))?;
        let completer = folder.join("kubectl_complete-rackwright");
        if !completer.exists() {
            symlink(PLUGIN, completer)?;
        }
        Ok(())
    }

    /// Helps to explain a failure, so it does not fail itself.
    pub fn show_operator_log(&self) {
        if process::interrupted() {
            return;
        }
        eprintln!("The operator's pods, and the ends of their logs:");
        for arguments in
            [["get", "pods", "--output=wide"], ["logs", "--selector=app.kubernetes.io/name=rackwright", "--tail=100"]]
        {
            if let Err(error) = self.kubectl(&arguments).and_then(|mut kubectl| kubectl.arg(NAMESPACE).run()) {
                eprintln!("{error:#}");
            }
        }
    }

    /// Gives every node those of the images that it has not been given yet.
    pub fn load(&self, images: &[&Image]) -> Result<()> {
        let loaded = self.folder.join("images");
        fs::create_dir_all(&loaded)?;
        let receipt = |image: &Image| loaded.join(image.reference.replace('/', "_"));
        let is_new = |image: &&Image| fs::read_to_string(receipt(image)).ok() != Some(image.id());
        let new: Vec<_> = images.iter().copied().filter(is_new).collect();
        if new.is_empty() {
            return Ok(());
        }
        eprintln!("Loading {}", new.iter().map(|image| image.reference.as_str()).collect::<Vec<_>>().join(", "));
        self.import(|archive| image::write_archive(&new, BufWriter::with_capacity(1 << 20, archive)))?;
        new.iter().try_for_each(|image| Ok(fs::write(receipt(image), image.id())?))
    }

    /// Gives every node the images in the archive that `write` writes.
    pub fn import(&self, write: impl Fn(&mut dyn Write) -> Result<()> + Sync) -> Result<()> {
        let on = |node: u32| {
            self.command("ctr")?
                .arg(format!("--address=/run/node-{node}/containerd.sock"))
                .args(["--namespace=k8s.io", "images", "import", "-"])
                .feed(&write)
                .with_context(|| format!("failed to load images on node-{node}"))
        };
        thread::scope(|scope| {
            let imports: Vec<_> = (1..=NODES).map(|node| scope.spawn(move || on(node))).collect();
            imports.into_iter().try_for_each(|import| import.join().expect("an import panicked").map(drop))
        })
    }
}
