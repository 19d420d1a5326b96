//! Following an operation to its end, and calling it off.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{ArgAction, Args};
use kube::api::{Patch, PatchParams};
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::connection::{Session, denial, limit};
use super::operation::{self, Operation};
use super::{clusters, print_json};
use crate::plan::Format;
use crate::terminal::{self, BAD, GOOD, hang, labelled};

pub const INTERVAL: Duration = Duration::from_secs(1);

/// A running operator reports on an operation well within this.
const UNSEEN_AFTER: Duration = Duration::from_secs(15);

#[derive(Args)]
pub struct Following {
    /// Follows it until it ends
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, default_value = "true")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub wait: bool,
    /// How long to follow it; 0 is no limit
    #[arg(long, value_name = "TIME", default_value = "0", value_parser = limit)]
    pub timeout: Duration,
}

pub async fn to_its_end(
    session: &Session,
    mut operation: Operation,
    timeout: Duration,
    format: Format,
) -> Result<ExitCode> {
    let (api, name) = (operation::api(session), operation.name());
    let way_out = format!("it goes on until `kubectl rackwright cancel {name} {}`", session.flags);
    eprint!("{}", hang("", &format!("Ctrl-C only stops following; {way_out}.")));
    let mut log = Log::new(format);
    loop {
        log.progress(&operation)?;
        if operation.has_ended() {
            return conclude(&operation, format);
        }
        ensure!(log.start.elapsed() < timeout, "{name} has not ended within {timeout:?}; {way_out}");
        sleep(INTERVAL).await;
        match session.find(api.get(&name)).await {
            Ok(found) => {
                operation = Operation(found.with_context(|| format!("{name} was deleted before it was seen to end"))?)
            }
            Err(error) if denial(&error).is_some() => return Err(error),
            Err(error) => log.say("", format!("{error:#}; trying again"))?,
        }
    }
}

fn conclude(operation: &Operation, format: Format) -> Result<ExitCode> {
    let (phase, message) = (operation.phase().unwrap_or_default(), operation.message());
    let (style, code) = if phase == "Succeeded" { (GOOD, ExitCode::SUCCESS) } else { (BAD, ExitCode::FAILURE) };
    match format {
        Format::Json => print_json(&operation.to_json())?,
        Format::Text => terminal::print(&labelled(style, phase, message))?,
    }
    Ok(code)
}

pub async fn cancel(session: &Session, name: &str, format: Format) -> Result<ExitCode> {
    let name = name.strip_prefix("rwop/").unwrap_or(name);
    ensure!(clusters::is_name(name), "{name:?} is not an operation's name");
    let api = operation::api(session);
    let mut operation = Operation(session.call(api.get(name)).await?);
    let text = if operation.has_ended() {
        format!("rwop/{name} has ended already: {}", operation.phase().unwrap_or_default())
    } else {
        let patch = Patch::Merge(json!({"spec": {"cancel": true}}));
        operation = Operation(session.call(api.patch(name, &PatchParams::default(), &patch)).await?);
        format!("rwop/{name} is cancelled. A step that has begun is carried through.")
    };
    match format {
        Format::Json => print_json(&operation.to_json())?,
        Format::Text => terminal::print(&hang("", &text))?,
    }
    Ok(ExitCode::SUCCESS)
}

/// One line for each thing that changes.
pub struct Log {
    pub start: Instant,
    /// The last line about each member, and under no name about the whole.
    said: BTreeMap<String, String>,
    format: Format,
}

impl Log {
    pub fn new(format: Format) -> Self {
        Self { start: Instant::now(), said: BTreeMap::new(), format }
    }

    /// For what has no status yet.
    pub fn note_silence(&mut self) -> Result<()> {
        if self.start.elapsed() <= UNSEEN_AFTER {
            return Ok(());
        }
        self.say("", "the operator has not reported on it; see whether it runs".to_owned())
    }

    fn progress(&mut self, operation: &Operation) -> Result<()> {
        for [name, state, message] in operation.members().filter(|[_, state, _]| *state != "Pending") {
            let detail = if message.is_empty() { String::new() } else { format!(": {message}") };
            self.say(name, format!("{name} {}{detail}", state.to_lowercase()))?;
        }
        let is_told = |message: &str| operation.members().any(|[_, state, own]| state != "Pending" && own == message);
        match operation.message() {
            _ if operation.phase().is_none() => self.note_silence(),
            message if message.is_empty() || operation.has_ended() || is_told(message) => Ok(()),
            message => self.say("", message.to_owned()),
        }
    }

    pub fn say(&mut self, subject: &str, line: String) -> Result<()> {
        if self.said.insert(subject.to_owned(), line.clone()).as_ref() == Some(&line) {
            return Ok(());
        }
        let seconds = self.start.elapsed().as_secs();
        let text = hang(&format!("{:>4}:{:02}   ", seconds / 60, seconds % 60), &line);
        match self.format {
            Format::Text => terminal::print(&text)?,
            Format::Json => eprint!("{text}"),
        }
        Ok(())
    }
}
