//! `rackwright plan`.

mod changes;
pub(crate) mod manifests;
pub(crate) mod outcome;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use jiff::Timestamp;
use rackwright_core::api::Refusal;
use rackwright_simulator::preview::{Error, Manifest};

use self::manifests::Found;
use self::outcome::Outcome;
use crate::{Registered, terminal};

#[derive(Args)]
pub struct Arguments {
    /// The manifest that is running now, taken to be healthy [default: nothing]
    #[arg(long, value_name = "OLD.yaml")]
    from: Option<PathBuf>,
    /// The manifest to plan for, or - for standard input
    #[arg(value_name = "NEW.yaml")]
    manifest: PathBuf,
    #[arg(short, long, value_enum, default_value = "text")]
    output: Format,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
}

pub fn run(engines: &[Registered], arguments: &Arguments) -> Result<ExitCode> {
    let read = |path| manifests::read(engines, path, "default");
    let old = arguments.from.as_deref().map(read).transpose()?.unwrap_or(Ok(Vec::new()));
    let outcome = match (old, read(&arguments.manifest)?) {
        (Ok(old), Ok(new)) => plan(&old, &new)?,
        (Err(refusal), _) => Outcome::refused(vec![of_old_manifest(refusal)]),
        (_, Err(refusal)) => Outcome::refused(vec![refusal]),
    };
    conclude(&outcome, arguments.output)
}

pub(crate) fn conclude(outcome: &Outcome, format: Format) -> Result<ExitCode> {
    terminal::print(&match format {
        Format::Text => outcome.to_string(),
        Format::Json => serde_json::to_string_pretty(outcome)? + "\n",
    })?;
    Ok(if outcome.accepted { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn plan(old: &[Found], new: &[Found]) -> Result<Outcome> {
    let mut outcome = Outcome::refused(Vec::new());
    for wanted in new {
        let origin = old.iter().find(|running| running.is_same_cluster(wanted));
        if origin.is_none() && !old.is_empty() {
            outcome.warnings.push(format!(
                "{} is not in the old manifest under that name and namespace, so it is a new cluster",
                wanted.manifest.name
            ));
        }
        preview(&mut outcome, origin.map(|origin| &origin.manifest), wanted, new.len() > 1)?;
    }
    Ok(outcome)
}

/// Adds one cluster's plan to the outcome.
pub(crate) fn preview(
    outcome: &mut Outcome,
    origin: Option<&Manifest>,
    wanted: &Found,
    among_others: bool,
) -> Result<()> {
    let name = &wanted.manifest.name;
    let mut refusals = match (wanted.engine.preview)(origin, &wanted.manifest, Timestamp::now()) {
        Ok(preview) => outcome.add(preview),
        Err(Error::Origin(refusals)) => refusals.into_iter().map(of_old_manifest).collect(),
        Err(Error::Violation(violation)) => {
            bail!("the plan for {name} is unsafe, which is a bug in the planner: {violation}")
        }
    };
    if among_others {
        refusals.iter_mut().for_each(|refusal| refusal.message += &format!(" (cluster {name})"));
    }
    if let Some(origin) = origin {
        let root = if among_others { format!("{name}: spec") } else { "spec".to_owned() };
        outcome.changes.extend(changes::between(&root, &origin.spec, &wanted.manifest.spec));
    }
    outcome.refusals.extend(refusals);
    outcome.accepted = outcome.refusals.is_empty();
    Ok(())
}

fn of_old_manifest(refusal: Refusal) -> Refusal {
    Refusal { message: format!("{} (in the old manifest)", refusal.message), ..refusal }
}
