//! The packaged files, each way of installing them in a lab that has never seen the operator.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::cargo;
use crate::image::architecture::Architecture;
use crate::image::catalog;
use crate::lab::{Lab, Lifetime};
use crate::package::{self, CHART, IMAGE, MANIFEST, Options, PLUGIN};
use crate::process::Run;

const CRD: &str = "crd/zookeeperclusters.rackwright.io";

/// A lab with the packaged image, and the other files in its reach.
struct Site<'a> {
    lab: &'a Lab,
    files: &'a Path,
}

pub fn chart() -> Result<()> {
    in_a_new_lab(|site| {
        let values = "engines={zookeeper},namespaces={default},imageRepositories.zookeeper=lab.local/zookeeper";
        let install = format!("helm upgrade --install rackwright {CHART} -n rackwright-system --set {values}");
        site.run(&format!("{install} --create-namespace"))?;
        site.runs_a_cluster("")?;
        let cluster_wide = site.run("kubectl get clusterroles,clusterrolebindings,crds -o name")?;
        let ours: Vec<&str> = cluster_wide.lines().filter(|name| name.contains("rackwright")).collect();
        let crds = ["clusterbackups", "clusteroperations", "zookeeperclusters"];
        let crds = crds.map(|plural| format!("customresourcedefinition.apiextensions.k8s.io/{plural}.rackwright.io"));
        ensure!(ours == crds, "it made {ours:?}");

        // As an older release's, the CRD lacks a field.
        let properties = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties";
        site.run(&format!(r#"kubectl patch {CRD} --type=json -p [{{"op":"remove","path":"{properties}/heap"}}]"#))?;
        site.run(&format!("{install} --force-conflicts"))?;
        let heap =
            site.run(&format!("kubectl get {CRD} -o jsonpath={{..properties.spec.properties.heap.description}}"))?;
        ensure!(!heap.is_empty(), "the upgrade left the CRD as it was");
        site.keeps_the_cluster_through(|| site.run("helm uninstall rackwright -n rackwright-system --wait").map(drop))
    })
}

pub fn manifest() -> Result<()> {
    in_a_new_lab(|site| {
        site.run(&format!("kubectl apply --server-side -f {MANIFEST}"))?;
        site.runs_a_cluster("  image: lab.local/zookeeper:3.9.6\n")?;
        site.keeps_the_cluster_through(|| {
            let refused = site.run(&format!("kubectl delete -f {MANIFEST}")).is_err();
            ensure!(refused, "the CRDs could be deleted");
            Ok(())
        })
    })
}

fn in_a_new_lab(test: impl FnOnce(&Site) -> Result<()>) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let output = folder.path().join("package");
    package::run(&Options {
        repository: "lab.local/packaged".to_owned(),
        output: output.clone(),
        architectures: vec![Architecture::HOST],
        downloads: None,
    })?;
    let zookeeper = catalog::newest("zookeeper")?;

    let lab = Lab::named(&format!("verify-{}", std::process::id()))?;
    let _teardown = lab.up(Lifetime::ThisProcess)?;
    lab.load(&[&zookeeper])?;
    lab.import(|archive| Ok(io::copy(&mut File::open(output.join(IMAGE))?, archive).map(drop)?))?;
    let files = lab.share(&output)?;
    test(&Site { lab: &lab, files: &files.path }).inspect_err(|_| lab.show_operator_log())
}

impl Site<'_> {
    /// `line` is split at its spaces.
    fn run(&self, line: &str) -> Result<String> {
        eprintln!("$ {line}");
        self.lab.command("env")?.arg("--chdir").arg(self.files).args(line.split(' ')).read()
    }

    fn runs_a_cluster(&self, more_spec: &str) -> Result<()> {
        self.lab.await_operator()?;
        let example = fs::read_to_string(cargo::workspace().join("deploy/examples/zookeeper.yaml"))? + more_spec;
        self.lab.kubectl(&["apply", "--filename=-"])?.feed(|stdin| Ok(stdin.write_all(example.as_bytes())?))?;
        self.run("kubectl wait --for=condition=Ready rwzk/example --timeout=5m")?;
        let status = self.run(&format!("./{PLUGIN} status example"))?;
        ensure!(status.contains("3/3 ready"), "the plugin says:\n{status}");
        Ok(())
    }

    fn keeps_the_cluster_through(&self, uninstall: impl FnOnce() -> Result<()>) -> Result<()> {
        let columns = "custom-columns=UID:.metadata.uid,DELETED:.metadata.deletionTimestamp";
        let get = |what: &str| self.run(&format!("kubectl get {what} -o {columns}"));
        let objects = || anyhow::Ok(get(CRD)? + &get("rwzk,statefulsets,pods,pvc")?);
        let before = objects()?;
        uninstall()?;
        self.run("kubectl wait --for=delete pods --all -n rackwright-system --timeout=1m")?;
        let after = objects()?;
        ensure!(after == before, "uninstalling turned\n{before}into\n{after}");
        Ok(())
    }
}
