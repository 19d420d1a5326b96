//! Development commands: a real Kubernetes lab, container images, the demo and the test suite.

mod bench;
mod cache;
mod cargo;
mod demo;
mod e2e;
mod explore;
mod host;
mod image;
mod lab;
mod link;
mod package;
mod process;
mod source_copy;
mod suite;
mod verify;
mod watch;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::os::unix::process::CommandExt;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use rustix::fs::Mode;

use crate::lab::{Lab, Lifetime, Payload};

/// Rackwright's development commands.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Create, grow and restart a cluster in the lab
    Demo {
        #[arg(value_enum, default_value = "zookeeper")]
        engine: demo::Engine,
    },
    /// Check format and lints, then run the unit, scenario and short lab tests
    Test {
        /// Only the format, the lints, and the unit and scenario tests, which need no root and no lab
        #[arg(long)]
        quick: bool,
    },
    /// Run the lab tests in a lab of their own
    E2e {
        /// Run only the tests whose names contain any of these
        filters: Vec<String>,
        /// How many tests run at once
        #[arg(long, default_value_t = e2e::DEFAULT_JOBS)]
        jobs: NonZeroUsize,
        /// Use the running lab that RACKWRIGHT_LAB names, and leave it up
        #[arg(long)]
        reuse: bool,
    },
    /// Search the simulator's histories for a broken promise
    Explore(explore::Options),
    /// Measure a release build against its targets
    Bench {
        /// [default: all]
        #[arg(value_enum)]
        parts: Vec<bench::Part>,
    },
    /// Note which functions usually run, for release builds to place together
    RecordFunctions,
    /// Manage the three-node Kubernetes that RACKWRIGHT_LAB names
    #[command(subcommand)]
    Lab(LabTask),
    /// Build the operator's image, the chart, the one-file manifest and the plugin
    Package(package::Options),
    /// Try a release as its users get it
    Verify {
        /// [default: all]
        #[arg(value_enum)]
        parts: Vec<verify::Part>,
    },
    /// Serve volume claims; the lab starts this inside itself
    #[command(hide = true)]
    Provisioner,
    /// Link a release build; the compiler calls this
    #[command(hide = true)]
    Link { arguments: Vec<OsString> },
}

#[derive(Subcommand)]
enum LabTask {
    /// Start the lab
    Up,
    /// Build the operator, load it and the database images, and install the chart and the plugin
    Install,
    /// Run a command inside the lab, with kubectl, its plugin and helm at hand
    Run {
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<OsString>,
    },
    /// End the lab and delete its state
    Down,
}

fn main() -> ExitCode {
    match run(Task::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(_) if process::interrupted() => {
            eprintln!("Interrupted");
            ExitCode::from(130)
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(task: Task) -> Result<()> {
    // The lab's users must be able to read what is written for them.
    rustix::process::umask(Mode::from_raw_mode(0o022));
    if !matches!(task, Task::Provisioner) {
        process::unwind_on_signals()?;
    }
    match task {
        Task::Demo { engine } => demo::run(engine),
        Task::Test { quick: true } => suite::run_quick(),
        Task::Test { quick: false } => suite::run(),
        Task::E2e { filters, jobs, reuse } => e2e::run(&filters, jobs, reuse),
        Task::Explore(options) => explore::run(&options),
        Task::Bench { parts } => bench::run(&parts),
        Task::RecordFunctions => link::record::run(),
        Task::Lab(task) => run_lab(task),
        Task::Package(options) => package::run(&options),
        Task::Verify { parts } => verify::run(&parts),
        Task::Provisioner => lab::provisioner::run(),
        Task::Link { arguments } => link::run(&arguments),
    }
}

fn run_lab(task: LabTask) -> Result<()> {
    let lab = Lab::from_env()?;
    match task {
        LabTask::Up => lab.up(Lifetime::UntilDown).map(lab::Teardown::cancel),
        LabTask::Install => {
            lab.ensure_up()?;
            lab.install(&Payload::build()?)
        }
        LabTask::Run { command } => Err(lab.command_from_here()?.args(command).exec()).context("failed to run nsenter"),
        LabTask::Down => lab.down(),
    }
}
