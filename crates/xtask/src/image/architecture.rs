//! The architectures that a release is built for.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::process::Run;
use crate::{cargo, link};

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Architecture {
    Amd64,
    Arm64,
}

impl Architecture {
    pub const HOST: Self = if cfg!(target_arch = "aarch64") { Self::Arm64 } else { Self::Amd64 };

    /// As Kubernetes spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Amd64 => "amd64",
            Self::Arm64 => "arm64",
        }
    }

    /// As compilers do.
    pub fn machine(self) -> &'static str {
        match self {
            Self::Amd64 => "x86_64",
            Self::Arm64 => "aarch64",
        }
    }

    /// Names a missing compiler now, rather than after minutes of compiling.
    pub fn prepare(self) -> Result<()> {
        if self == Self::HOST {
            return Ok(());
        }
        let (compiler, host) = (self.compiler(), Self::HOST.name());
        Command::new(&compiler).arg("--version").read().with_context(|| {
            let package = format!("crossbuild-essential-{}", self.name());
            format!("{compiler} is needed, as of Debian's {package}; if all your nodes are {host}, pass --architectures {host}")
        })?;
        Command::new("rustup").args(["target", "add", &self.target()]).read().map(drop)
    }

    /// A release build of one of the operator's executables.
    pub fn build(self, name: &str) -> Result<PathBuf> {
        let mut cargo = cargo::for_release();
        if self != Self::HOST {
            let linker = format!("CARGO_TARGET_{}_LINKER", self.target().to_uppercase().replace('-', "_"));
            cargo.env("CARGO_BUILD_TARGET", self.target()).env(linker, self.compiler());
        }
        let is_ordered = (self, Self::HOST, name) == (Self::Amd64, Self::Amd64, "rackwright");
        let flags = if is_ordered { link::flags(&mut cargo)? } else { Vec::new() };
        cargo::static_executable(cargo, "release", "rackwright", name, &flags)
    }

    fn target(self) -> String {
        format!("{}-unknown-linux-gnu", self.machine())
    }

    fn compiler(self) -> String {
        format!("{}-linux-gnu-gcc", self.machine())
    }
}
