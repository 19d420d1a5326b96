//! Speed and memory, measured on a release build.

mod limits;

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use clap::ValueEnum;

use crate::image::architecture::Architecture;
use crate::image::operator::OperatorImage;
use crate::lab::{Lab, Lifetime, Payload};
use crate::process::Run;
use crate::{cargo, e2e};

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Part {
    /// `rackwright plan` at each limit; needs no lab
    Limits,
    /// One planning pass; needs no lab
    Planning,
    Zookeeper,
    Cassandra,
    Opensearch,
    /// A backup and a restore of 2 GiB, beside rclone
    Backup,
    /// Cassandra's repair cycles, under a client
    Repair,
    /// Up to 3,000 clusters of stand-ins
    Fleet,
}

pub fn run(chosen: &[Part]) -> Result<()> {
    let (mut rows, release) = (Vec::new(), || Architecture::HOST.build("rackwright"));
    for part in if chosen.is_empty() { Part::value_variants() } else { chosen } {
        rows.extend(match part {
            Part::Limits => limits::run(&release()?)?,
            Part::Planning => {
                let arguments = ["--release", "--package", "rackwright", "--example", "planning"];
                rows_of(&mut Command::new(cargo::executable_by(
                    cargo::for_release(),
                    "build",
                    &arguments,
                    "planning",
                )?))?
            }
            _ => in_a_new_lab(&format!("{part:?}").to_lowercase(), &release()?, rows_of)?,
        });
    }
    println!("\n| Measure | Target | Measured | |\n|---|---|---|---|\n{}", rows.join("\n"));
    ensure!(rows.iter().all(|row| row.ends_with("| holds |")), "a target is missed");
    Ok(())
}

/// Installs the operator `release`, and has `run` run the command of one part.
pub fn in_a_new_lab<T>(part: &str, release: &Path, run: impl FnOnce(&mut Command) -> Result<T>) -> Result<T> {
    let bench = cargo::executable("build", &["--package", "rackwright-e2e", "--bin", "bench"], "bench")?;
    let payload = Payload::with(|| OperatorImage::around(release))?;
    let lab = Lab::named(&format!("bench-{}", std::process::id()))?;
    let _teardown = lab.up(Lifetime::ThisProcess)?;
    lab.install(&payload)?;
    let (bench, release) = (lab.share(&bench)?, lab.share(release)?);
    let mut command = e2e::command(&lab, &bench.path)?;
    run(command.arg(part).env("RACKWRIGHT_OPERATOR", &release.path))
}

/// Shows all that a part prints, and keeps the rows of the table.
fn rows_of(part: &mut Command) -> Result<Vec<String>> {
    let (running, output) = part.stream()?;
    let mut rows = Vec::new();
    for line in BufReader::new(output).lines() {
        let line = line?;
        eprintln!("{line}");
        rows.extend(line.starts_with("| ").then_some(line));
    }
    running.wait()?;
    ensure!(!rows.is_empty(), "nothing was measured");
    Ok(rows)
}
