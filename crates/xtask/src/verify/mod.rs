//! Tries a release as its users get it, from outside the checkout.

mod architectures;
mod installation;
mod source;

use anyhow::Result;
use clap::ValueEnum;

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Part {
    /// Install, upgrade and uninstall the packaged chart in a new lab
    Chart,
    /// The same for the one-file manifest
    Manifest,
    /// Package for amd64 and arm64, and run each image's `plan` and each plugin under QEMU
    Architectures,
    /// `cargo install --git` the last commit
    Install,
    /// Build the engine of docs/design/writing-an-engine.md on the last commit, and run its tests
    Guide,
}

pub fn run(chosen: &[Part]) -> Result<()> {
    for part in if chosen.is_empty() { Part::value_variants() } else { chosen } {
        match part {
            Part::Chart => installation::chart()?,
            Part::Manifest => installation::manifest()?,
            Part::Architectures => architectures::run()?,
            Part::Install => source::install()?,
            Part::Guide => source::guide()?,
        }
        eprintln!("{part:?} holds");
    }
    Ok(())
}
