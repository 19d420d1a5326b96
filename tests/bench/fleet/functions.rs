//! Which functions the operator and the launchers run, for `cargo xtask record-functions`.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result};
use rackwright_e2e::command;
use rackwright_e2e::lab::{self, Lab};
use rackwright_e2e::namespace::Namespace;
use tokio::process::Command;

use super::operator::Installed;
use super::process::Process;
use super::real::Real;

/// In the build that records, a function begins with this until it has run.
const BREAKPOINT: u8 = 0xcc;

/// One operator founds a cluster of each engine and brings it to rest, and another finds them so.
pub async fn record() -> Result<()> {
    let mut nm = Command::new("nm");
    let symbols = command::run(nm.args(["--portability", &lab::setting("RACKWRIGHT_OPERATOR")?]), "").await?;
    let lab = Lab::connect().await?;
    let installed = Installed::take_over(&lab).await?;
    let founder = installed.start(false).await?;
    let real = Box::pin(Real::create(&Namespace::create(lab, "originals").await?)).await?;
    real.await_rest().await?;
    tell("operator", &founder.process, &symbols)?;
    founder.stop().await?;

    let operator = installed.start(false).await?;
    operator.await_checked(real.members().len()).await?;
    real.await_rest().await?;
    tell("operator", &operator.process, &symbols)?;
    real.launchers().await?.iter().try_for_each(|(_, launcher)| tell("launcher", launcher, &symbols))
}

fn tell(role: &str, Process(pid): &Process, symbols: &str) -> Result<()> {
    let maps = fs::read_to_string(format!("/proc/{pid}/maps"))?;
    let first = maps.lines().find(|line| line.contains("rackwright")).context("the executable is not mapped")?;
    let base = u64::from_str_radix(first.split('-').next().unwrap_or_default(), 16)?;
    let memory = File::open(format!("/proc/{pid}/mem"))?;
    for line in symbols.lines().filter(|line| line.starts_with("_R")) {
        if let [symbol, "t" | "T", address, ..] = line.split(' ').collect::<Vec<_>>()[..] {
            let mut byte = [0];
            memory.read_exact_at(&mut byte, base + u64::from_str_radix(address, 16)?)?;
            if byte != [BREAKPOINT] {
                println!("{role} ran {symbol}");
            }
        }
    }
    Ok(())
}
