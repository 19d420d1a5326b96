//! A tour of the operator: create a cluster, write to it, grow it, restart it, back it up, delete it, restore it, and
//! read back.

mod backups;
mod cassandra;
mod cluster;
mod opensearch;
mod zookeeper;

use std::cell::RefCell;

use anyhow::Result;
use clap::ValueEnum;

use self::cluster::Cluster;
use crate::lab::{Lab, Lifetime, Payload};

const GREETING: &str = "hello-from-three-racks";

#[derive(Clone, Copy, ValueEnum)]
pub enum Engine {
    Zookeeper,
    Cassandra,
    Opensearch,
}

struct Tour {
    engine: &'static str,
    resource: &'static str,
    run: fn(&Cluster) -> Result<()>,
    /// What to give `kubectl exec` for a look at the database.
    look: &'static str,
}

pub fn run(engine: Engine) -> Result<()> {
    let tour = match engine {
        Engine::Zookeeper => zookeeper::TOUR,
        Engine::Cassandra => cassandra::TOUR,
        Engine::Opensearch => opensearch::TOUR,
    };
    let lab = Lab::from_env()?;
    let payload = Payload::only(tour.engine)?;
    let teardown = lab.up(Lifetime::UntilDown)?;
    lab.install(&payload)?;
    let cluster = Cluster { lab: &lab, engine: tour.engine, resource: tour.resource, told: RefCell::default() };
    cluster
        .remove()
        .and_then(|()| backups::make_claim(&lab))
        .and_then(|()| (tour.run)(&cluster))
        .inspect_err(|_| lab.show_operator_log())?;
    teardown.cancel();

    let (xtask, Tour { resource, look, .. }) = (lab.xtask(), tour);
    println!(
        "
The cluster is still running. Look around:
  {xtask} lab run -- kubectl get rackwright,pods --output=wide
  {xtask} lab run -- kubectl describe {resource}
  {xtask} lab run -- kubectl exec -it {look}
  {xtask} lab run -- kubectl logs -n rackwright-system -l app.kubernetes.io/name=rackwright

To follow docs/start.md from here:
  {xtask} lab run -- bash

Tear it all down:
  {xtask} lab down"
    );
    Ok(())
}
