//! One operator, a real API server and controller manager, and thousands of clusters whose pods are stand-ins.
//!
//! One real cluster of each of three engines is made first, and stays. The rest are restored from their records and
//! Secrets, and answer with what their servers said. The lab is of no other use afterwards.

mod copies;
pub mod functions;
mod kubelet;
mod measures;
mod operator;
mod original;
mod process;
mod real;
mod servers;

use std::fs;
use std::sync::Arc;

use anyhow::Result;
use rackwright_e2e::faults::daemon;
use rackwright_e2e::lab::Lab;
use rackwright_e2e::namespace::Namespace;

use self::copies::Fleet;
use self::operator::Installed;
use self::real::Real;
use self::servers::Servers;

/// They would act on the stand-ins' pods and claims, and only take time from what is measured.
const UNWANTED_DAEMONS: [&str; 3] = ["scheduler", "provisioner", "kube-proxy"];
const WANTED_CONTROLLERS: &str = "--controllers=statefulset,disruption,garbagecollector,namespace,serviceaccount,root-ca-cert-publisher,pvc-protection";

pub async fn run() -> Result<()> {
    let lab = Lab::connect().await?;
    let namespace = Namespace::create(lab.clone(), "originals").await?;
    let real = Box::pin(Real::create(&namespace)).await?;
    let installed = Installed::take_over(&lab).await?;
    let operator = installed.start(false).await?;
    let originals = Arc::new(real.originals().await?);
    real.measure_launchers().await?;
    for name in UNWANTED_DAEMONS {
        daemon::kill(&lab, name).await?;
    }
    narrow_controllers(&lab).await?;

    let servers = Servers::start(originals.clone()).await?;
    tokio::spawn(kubelet::run(lab.clone(), originals.clone(), servers.clone()));
    let mut fleet = Fleet::new(lab.clone(), originals);
    fleet.grow_to(10).await?;
    servers.stop_learning();
    operator.stop().await?;
    measures::few(&installed, &fleet).await?;

    grow(&installed, &mut fleet, 300).await?;
    let small = measures::cold_start(&installed, &fleet).await?;
    grow(&installed, &mut fleet, 1000).await?;
    measures::many(&installed, &fleet, &servers, &real).await?;
    servers.answer_again();
    grow(&installed, &mut fleet, 3000).await?;
    measures::growth(&small, &measures::cold_start(&installed, &fleet).await?);
    Ok(())
}

async fn grow(installed: &Installed, fleet: &mut Fleet, size: usize) -> Result<()> {
    let operator = installed.start(false).await?;
    operator.await_checked(fleet.size).await?;
    fleet.grow_to(size).await?;
    println!("restoring {size} clusters took the operator to {:.1} MiB", operator.process.peak_mib()?);
    operator.stop().await
}

async fn narrow_controllers(lab: &Lab) -> Result<()> {
    let script = lab.state.join("daemons/controller-manager");
    daemon::kill(lab, "controller-manager").await?;
    fs::write(
        &script,
        fs::read_to_string(&script)?.replace("</dev/null", &format!("{WANTED_CONTROLLERS} </dev/null")),
    )?;
    daemon::start(lab, "controller-manager").await
}
