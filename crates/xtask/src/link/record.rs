//! Finding out which functions usually run.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Result, ensure};

use super::{FUNCTIONS, RECORDER, digest, own_file, path_of};
use crate::image::architecture::Architecture;
use crate::process::Run;
use crate::{bench, cargo};

pub fn run() -> Result<()> {
    ensure!(Architecture::HOST == Architecture::Amd64, "functions are recorded on amd64 only");
    let mut cargo = cargo::for_release();
    let mut flags = super::flags(&mut cargo)?;
    flags.extend([format!("-Clink-arg={}", own_file(RECORDER).display()), "-Cstrip=none".to_owned()]);
    let recording = cargo::static_executable(cargo, "release", "rackwright", "rackwright", &flags)?;
    let printed = bench::in_a_new_lab("functions", &recording, |part| part.read())?;

    let of = |role: &str| BTreeSet::from_iter(printed.lines().filter_map(|line| line.strip_prefix(role)).map(path_of));
    let (launcher, operator) = (of("launcher ran "), of("operator ran "));
    ensure!(!launcher.is_empty() && !operator.is_empty(), "nothing was recorded");
    // What both run lies between what either runs alone.
    let paths = launcher.difference(&operator).chain(launcher.intersection(&operator));
    let keys = paths.chain(operator.difference(&launcher)).map(|path| digest(path) + "\n");
    fs::write(own_file(FUNCTIONS), keys.collect::<String>())?;
    eprintln!("The launchers ran {} functions, and the operator {}", launcher.len(), operator.len());
    Ok(())
}
