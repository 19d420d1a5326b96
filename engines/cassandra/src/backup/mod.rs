//! A backup has each member's SSTables of the users' keyspaces. With them go the schema and the roles as CQL, so that
//! nothing in it is tied to a host ID, or to the name of a cluster, a datacenter or a rack.

mod deal;
mod load;
mod roles;
mod schema;
mod take;

use std::io;
use std::path::Path;

use rackwright_core::api::Refusal;
use rackwright_core::engine::{Backups, Site, Taken, Work};
use rackwright_core::stored::{Manifest, Shares};
use rackwright_core::view::Cluster;
use serde::{Deserialize, Serialize};

pub use self::load::initial_token;
use crate::Cassandra;

/// In each part, beside the folder of its SSTables.
const CONTENTS_FILE: &str = "contents.json";
const SSTABLES: &str = "data";

/// What a part holds other than SSTables. This is a stored format.
#[derive(Serialize, Deserialize)]
struct Contents {
    tokens: Vec<String>,
    schema: schema::Schema,
    roles: roles::Rows,
}

/// What the manifest says of a part. This is a stored format.
#[derive(Default, Serialize, Deserialize)]
struct PartFacts {
    datacenter: String,
    tokens: usize,
}

impl Backups<Self> for Cassandra {
    fn take<'a>(&self, site: &'a Site<'a>, _backup: &'a str) -> Work<'a, Taken> {
        Box::pin(take::take(site))
    }

    fn release(&self, directory: &Path) -> io::Result<()> {
        take::release(directory)
    }

    fn deal(&self, cluster: &Cluster<Self>, manifest: &Manifest) -> Result<Shares, Refusal> {
        deal::deal(cluster, manifest)
    }

    fn prepare<'a>(&self, site: &'a Site<'a>) -> Work<'a, ()> {
        Box::pin(load::prepare(site))
    }

    fn load<'a>(&self, site: &'a Site<'a>) -> Work<'a, ()> {
        Box::pin(load::load(site))
    }
}
