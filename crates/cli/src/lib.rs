//! The commands that any set of engines gets. An operator's whole `main` is one call to [`main`].

mod backups;
mod engines;
mod import;
mod operator;
mod plan;
mod plugin;
mod terminal;

use std::env;
use std::path::Path;
use std::process::ExitCode;

pub use self::engines::{Registered, register};

/// Runs the controller, the in-pod launcher, `plan`, `import`, `backups`, `crds` or `rbac`, as the process's arguments say.
///
/// Under a name that begins with `kubectl`, the executable is the [`plugin`] instead.
pub fn main(engines: &[Registered]) -> ExitCode {
    if program().starts_with("kubectl") { plugin(engines) } else { operator::main(engines) }
}

/// Runs the kubectl plugin. It serves clusters of every kind that is installed, but plans only for these engines.
pub fn plugin(engines: &[Registered]) -> ExitCode {
    plugin::main(engines)
}

fn program() -> String {
    let path = env::args_os().next().unwrap_or_default();
    Path::new(&path).file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
