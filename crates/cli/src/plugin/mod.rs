//! `kubectl rackwright`. It knows the kinds from the API server, and a cluster from the status that they all share.

mod backup;
mod backups;
mod clusters;
mod completion;
mod connection;
mod credentials;
mod drawing;
mod follow;
mod kinds;
mod operation;
mod pause;
mod plan;
mod request;
mod status;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Parser, Subcommand};
use serde_json::Value;

use self::connection::Session;
use self::follow::Following;
use self::request::{Handling, Members, Request};
use crate::backups::Question;
use crate::plan::Format;
use crate::{Registered, import, terminal};

/// Shows what Rackwright's clusters are doing, and asks things of them.
#[derive(Parser)]
#[command(name = "kubectl-rackwright", bin_name = "kubectl rackwright", version)]
struct Cli {
    #[command(subcommand)]
    verb: Verb,
    /// How results are printed
    #[arg(short, long, global = true, value_enum, default_value = "text", display_order = 50)]
    output: Format,
    #[command(flatten)]
    connection: connection::Flags,
}

#[derive(Subcommand)]
enum Verb {
    /// Shows a cluster's members, what it is doing and what it waits for
    Status(status::Arguments),
    /// Previews a manifest against the live cluster, and changes nothing
    Plan {
        /// The manifest, or - for standard input
        #[arg(short, long, value_name = "FILE")]
        filename: PathBuf,
    },
    /// Turns another operator's resource into one that joins its cluster, and needs no cluster
    Import(import::Arguments),
    /// Prints how to connect, with the administrator's password
    Credentials(Named),
    /// Stops the operator acting on a cluster
    Pause(Named),
    /// Lets the operator act on a cluster again
    Resume(Named),
    /// Restarts members, as a rollout does
    Restart {
        #[command(flatten)]
        cluster: Named,
        #[command(flatten)]
        members: Members,
        #[command(flatten)]
        handling: Handling,
    },
    /// Deletes members' volumes, and refills new ones from their peers
    Replace {
        #[command(flatten)]
        cluster: Named,
        /// Pod names
        #[arg(required = true, value_name = "MEMBER")]
        members: Vec<String>,
        #[command(flatten)]
        handling: Handling,
    },
    /// Lets the next step skip one check, once
    Unlock {
        #[command(flatten)]
        cluster: Named,
        /// The check, as status names it
        check: String,
        #[command(flatten)]
        handling: Handling,
    },
    /// Carries on from the members that still have data, and gives up what only the others had
    Recover {
        #[command(flatten)]
        cluster: Named,
        #[command(flatten)]
        handling: Handling,
    },
    /// Retires the members of the cluster that this one has joined
    TakeOver {
        #[command(flatten)]
        cluster: Named,
        #[command(flatten)]
        handling: Handling,
    },
    /// Runs one of an engine's own tasks, such as a repair
    Run {
        #[command(flatten)]
        cluster: Named,
        /// The task, as the engine's page names it
        task: String,
        #[command(flatten)]
        members: Members,
        /// One of the task's parameters; may be repeated
        #[arg(short, long = "parameter", value_name = "KEY=VALUE", value_parser = request::parameter)]
        parameters: Vec<(String, String)>,
        #[command(flatten)]
        handling: Handling,
    },
    /// Takes a backup, and follows it
    Backup {
        #[command(flatten)]
        cluster: Named,
        #[command(flatten)]
        following: Following,
    },
    /// Lists the backups in a cluster's store, or checks one
    Backups {
        #[command(flatten)]
        cluster: Named,
        #[command(flatten)]
        question: Question,
    },
    /// Cancels an operation
    Cancel {
        /// The ClusterOperation's name
        operation: String,
    },
    /// Prints a completion script for the command `kubectl-rackwright`
    Completion { shell: clap_complete::Shell },
}

#[derive(Args)]
struct Named {
    /// The cluster: NAME, or KIND/NAME such as rwzk/coord
    name: String,
}

pub fn main(engines: &[Registered]) -> ExitCode {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let outcome = runtime.map_err(anyhow::Error::from).and_then(|runtime| {
        runtime.block_on(async {
            if completion::is_asked() { completion::answer().await } else { run(engines, Cli::parse()).await }
        })
    });
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {}", terminal::printable(&format!("{error:#}")));
        ExitCode::from(2)
    })
}

async fn run(engines: &[Registered], Cli { verb, output, connection }: Cli) -> Result<ExitCode> {
    let open = async || Session::open(&connection).await;
    let (cluster, request, handling) = match verb {
        Verb::Completion { shell } => return completion::script(shell),
        Verb::Import(arguments) => return import::run(engines, &arguments, connection.namespace.as_deref(), output),
        Verb::Status(arguments) => return status::run(&open().await?, &arguments, output).await,
        Verb::Plan { filename } => return plan::run(engines, &open().await?, &filename, output).await,
        Verb::Credentials(cluster) => return credentials::run(&open().await?, &cluster.name, output).await,
        Verb::Pause(cluster) => return pause::set(&open().await?, &cluster.name, true, output).await,
        Verb::Resume(cluster) => return pause::set(&open().await?, &cluster.name, false, output).await,
        Verb::Backup { cluster, following } => {
            return backup::run(&open().await?, &cluster.name, &following, output).await;
        }
        Verb::Backups { cluster, question } => {
            return backups::run(&open().await?, &cluster.name, &question, output).await;
        }
        Verb::Cancel { operation } => return follow::cancel(&open().await?, &operation, output).await,
        Verb::Restart { cluster, members, handling } => (cluster, Request::restart(members), handling),
        Verb::Replace { cluster, members, handling } => (cluster, Request::replace(members), handling),
        Verb::Unlock { cluster, check, handling } => (cluster, Request::unlock(check), handling),
        Verb::TakeOver { cluster, handling } => (cluster, Request::take_over(), handling),
        Verb::Recover { cluster, handling } => {
            let request = Request::recover(&cluster.name);
            (cluster, request, handling)
        }
        Verb::Run { cluster, task, members, parameters, handling } => {
            (cluster, Request { kind: task, members, parameters: parameters.into_iter().collect() }, handling)
        }
    };
    request::submit(&open().await?, &cluster.name, &request, &handling, output).await
}

fn print_json(value: &Value) -> Result<()> {
    terminal::print(&format!("{value:#}\n"))
}
