//! The conformance suite, with wider bounds than the tests give it.

mod guards;
mod mutation;

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::Value;

use crate::cargo;
use crate::process::Run;

const HISTORIES: u64 = 100_000;

#[derive(Args)]
pub struct Options {
    /// Only the engine in this folder of engines/
    engine: Option<String>,
    /// Only the searches and histories whose lines in the report contain this, such as "Edit Upgrade" or "histories"
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// Search every edit with this many faults, however long that takes
    #[arg(long, value_name = "N")]
    faults: Option<u8>,
    /// With --faults, search only one order of what happens by itself
    #[arg(long, requires = "faults")]
    one_order: bool,
    /// How many random histories each engine gets
    #[arg(long, value_name = "N", default_value_t = HISTORIES)]
    histories: u64,
    /// Another seed gives other histories
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u32,
    /// Play a transcript, and nothing else
    #[arg(long, value_name = "FILE", requires = "engine")]
    replay: Option<PathBuf>,
    /// Remove each safety guard in turn from a copy of the source, and expect a broken promise
    #[arg(long, conflicts_with_all = ["engine", "only", "faults", "histories", "seed", "replay"])]
    guards: bool,
}

pub fn run(options: &Options) -> Result<()> {
    if options.guards {
        return mutation::run();
    }
    let mut suites = build(cargo::command())?;
    if let Some(engine) = &options.engine {
        ensure!(suites.contains_key(engine), "there is no engine `{engine}`, only {:?}", suites.keys());
        suites.retain(|name, _| name == engine);
    }
    let replay = options.replay.as_ref().map(path::absolute).transpose()?;
    let mut failed = Vec::new();
    for (engine, suite) in suites {
        let mut command = conformance(&suite);
        command.env("RACKWRIGHT_EXPLORE_HISTORIES", options.histories.to_string());
        command.env("RACKWRIGHT_EXPLORE_SEED", options.seed.to_string());
        command.env("RACKWRIGHT_EXPLORE_ONE_ORDER", options.one_order.to_string());
        command.envs(options.only.as_ref().map(|text| ("RACKWRIGHT_EXPLORE_ONLY", text)));
        command.envs(options.faults.map(|faults| ("RACKWRIGHT_EXPLORE_FAULTS", faults.to_string())));
        command.envs(replay.as_ref().map(|file| ("RACKWRIGHT_EXPLORE_REPLAY", file)));
        failed.extend(command.run().is_err().then_some(engine));
    }
    ensure!(failed.is_empty(), "the exploration failed for {}", failed.join(", "));
    Ok(())
}

/// Each engine's test executable, by its folder. Building one package alone would build its dependencies anew.
fn build(mut cargo: Command) -> Result<BTreeMap<String, PathBuf>> {
    cargo.args(["test", "--workspace", "--exclude", "rackwright-e2e", "--test", "scenarios", "--no-run"]);
    let (cargo, stdout) = cargo.arg("--message-format=json-render-diagnostics").stream()?;
    let messages = BufReader::new(stdout).lines().filter_map(|line| serde_json::from_str::<Value>(&line.ok()?).ok());
    let suites = messages.filter(|message| message["target"]["name"] == "scenarios").filter_map(|message| {
        let folder = Path::new(message["manifest_path"].as_str()?).parent()?.file_name()?.to_str()?;
        Some((folder.to_owned(), message["executable"].as_str()?.into()))
    });
    let suites = suites.collect();
    cargo.wait().context("failed to build the conformance suites")?;
    Ok(suites)
}

fn conformance(suite: &Path) -> Command {
    let mut command = Command::new(suite);
    command.args(["conforms", "--exact", "--nocapture"]).env("RACKWRIGHT_EXPLORE_WIDE", "true");
    command
}
