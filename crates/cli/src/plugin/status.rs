//! `status`: what to read, and when to show it again.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::clusters::{self, Cluster};
use super::connection::{Session, denial};
use super::operation::{self, Operation};
use super::{drawing, print_json};
use crate::plan::Format;
use crate::terminal::{self, BAD};

const HOME_AND_CLEAR: &[u8] = b"\x1b[H\x1b[J";

#[derive(Args)]
pub struct Arguments {
    /// The cluster: NAME, or KIND/NAME [default: a list of all]
    name: Option<String>,
    /// Lists the clusters of every namespace
    #[arg(short = 'A', long, conflicts_with = "name")]
    all_namespaces: bool,
    /// Keeps showing it as it changes
    #[arg(short, long)]
    watch: bool,
}

/// What could be read, and why the rest could not.
struct Look {
    subject: Subject,
    errors: Vec<String>,
}

enum Subject {
    One(Box<Cluster>, Vec<Operation>),
    All { clusters: Vec<Cluster>, namespace: Option<String> },
}

pub async fn run(session: &Session, arguments: &Arguments, format: Format) -> Result<ExitCode> {
    let mut look = Look::first(session, arguments).await?;
    let redraws = arguments.watch && format == Format::Text && io::stdout().is_terminal();
    let (mut shown, mut lost) = (Value::Null, None);
    loop {
        let news = look.to_json(lost.as_ref());
        match format {
            _ if redraws => redraw(&look.draw(lost.as_ref()))?,
            _ if news == shown => {}
            Format::Json => print_json(&news)?,
            Format::Text if arguments.watch => {
                terminal::print(&format!("--- {:.0}\n{}", Timestamp::now(), look.draw(lost.as_ref())))?;
            }
            Format::Text => terminal::print(&look.draw(None))?,
        }
        if !arguments.watch {
            return Ok(ExitCode::SUCCESS);
        }
        shown = news;
        tokio::time::sleep(Duration::from_secs(if arguments.name.is_some() { 1 } else { 3 })).await;
        match look.again(session).await {
            Ok(next) => (look, lost) = (next, None),
            Err(error) if denial(&error).is_some() => return Err(error),
            Err(error) => lost = Some(format!("this is out of date: {error:#}")),
        }
    }
}

/// What does not fit is left off the bottom, because the top says the most.
fn redraw(text: &str) -> Result<()> {
    let rows = terminal_size::terminal_size().map_or(usize::MAX, |(_, height)| usize::from(height.0).max(3));
    let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
    if lines.len() >= rows {
        lines.truncate(rows - 2);
        lines.push("...\n");
    }
    io::stdout().write_all(HOME_AND_CLEAR)?;
    terminal::print(&lines.concat())
}

impl Look {
    async fn first(session: &Session, arguments: &Arguments) -> Result<Self> {
        match &arguments.name {
            Some(name) => Ok(Self::at_one(session, clusters::named(session, name).await?).await),
            None => Self::at_all(session, (!arguments.all_namespaces).then(|| session.namespace.clone())).await,
        }
    }

    async fn again(&self, session: &Session) -> Result<Self> {
        match &self.subject {
            Subject::One(cluster, _) => Ok(Self::at_one(session, cluster.again(session).await?).await),
            Subject::All { namespace, .. } => Self::at_all(session, namespace.clone()).await,
        }
    }

    async fn at_one(session: &Session, cluster: Cluster) -> Self {
        let (operations, errors) = match operation::unfinished(session).await {
            Ok(all) => (all.into_iter().filter(|operation| operation.is_for(&cluster)).collect(), Vec::new()),
            Err(error) => (Vec::new(), vec![format!("{error:#}")]),
        };
        Self { subject: Subject::One(cluster.into(), operations), errors }
    }

    async fn at_all(session: &Session, namespace: Option<String>) -> Result<Self> {
        let (clusters, errors) = clusters::all(session, namespace.as_deref()).await?;
        Ok(Self { subject: Subject::All { clusters, namespace }, errors })
    }

    fn to_json(&self, lost: Option<&String>) -> Value {
        let mut value = match &self.subject {
            Subject::One(cluster, operations) => {
                let mut value = cluster.to_json();
                value["operations"] = operations.iter().map(Operation::to_json).collect();
                value
            }
            Subject::All { clusters, .. } => json!({"items": Vec::from_iter(clusters.iter().map(Cluster::to_json))}),
        };
        value["errors"] = self.errors.iter().chain(lost).cloned().collect();
        value
    }

    fn draw(&self, lost: Option<&String>) -> String {
        let body = match &self.subject {
            Subject::One(cluster, operations) => drawing::one(cluster, operations, Timestamp::now()),
            Subject::All { clusters, namespace } => drawing::list(clusters, namespace.as_deref(), Timestamp::now()),
        };
        let unread = |error: &String| terminal::labelled(BAD, "Unread", error);
        lost.map(unread).into_iter().chain([body]).chain(self.errors.iter().map(unread)).collect()
    }
}
