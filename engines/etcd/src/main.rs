//! An operator that runs etcd alone.

use std::process::ExitCode;

fn main() -> ExitCode {
    rackwright_cli::main(&[rackwright_cli::register::<rackwright_etcd::Raft>()])
}
