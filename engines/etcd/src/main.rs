//! An operator that runs etcd alone.

use std::process::ExitCode;

use rackwright_cli::register;

fn main() -> ExitCode {
    rackwright_cli::main(&[register::<rackwright_etcd::Raft>()])
}
