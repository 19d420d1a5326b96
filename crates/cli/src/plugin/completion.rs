//! Shell completion. For `kubectl rackwright <TAB>`, kubectl runs a program named `kubectl_complete-rackwright`
//! with the words so far, so a link of that name to the plugin is all that it takes.

use std::env;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::{Arg, ArgMatches, Command, CommandFactory, FromArgMatches};

use super::connection::{Flags, Session};
use super::{Cli, clusters, operation};
use crate::terminal;

/// The last line tells the shell whether to offer files as well.
const WITH_FILES: &str = ":0";
const WITHOUT_FILES: &str = ":4";

const PATIENCE: Duration = Duration::from_secs(3);

pub fn script(shell: clap_complete::Shell) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "kubectl-rackwright", &mut script);
    terminal::print(&String::from_utf8(script)?).map(|()| ExitCode::SUCCESS)
}

pub fn is_asked() -> bool {
    crate::program().starts_with("kubectl_complete-")
}

pub async fn answer() -> Result<ExitCode> {
    let mut words: Vec<String> = env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    let typed = if words.len() > 1 { words.pop().unwrap_or_default() } else { String::new() };
    let mut root = Cli::command().ignore_errors(true);
    root.build();
    let matches = root.clone().try_get_matches_from(&words).unwrap_or_default();
    let verb = matches.subcommand().and_then(|(name, given)| Some((root.find_subcommand(name)?, given)));
    let command = verb.map_or(&root, |(command, _)| command);

    let open_flag = command.get_arguments().find(|flag| words.last().is_some_and(|last| awaits_value(flag, last)));
    let choices = match (open_flag, verb) {
        (Some(flag), _) => possible_values(flag),
        _ if typed.starts_with('-') => {
            command.get_arguments().filter_map(|flag| Some(format!("--{}", flag.get_long()?))).collect()
        }
        (None, None) => root.get_subcommands().map(|verb| verb.get_name().to_owned()).collect(),
        // A cluster that does not answer offers nothing, and must not hang the shell.
        (None, Some((verb, given))) => {
            tokio::time::timeout(PATIENCE, operands(verb, given)).await.ok().and_then(Result::ok).unwrap_or_default()
        }
    };
    let wants_file = open_flag.is_some_and(|flag| flag.get_value_names().is_some_and(|names| names == ["FILE"]));
    let fitting = choices.iter().map(String::as_str).filter(|choice| choice.starts_with(&typed));
    let lines = fitting.chain([if wants_file { WITH_FILES } else { WITHOUT_FILES }]);
    terminal::print(&lines.map(|line| terminal::printable(line) + "\n").collect::<String>())?;
    Ok(ExitCode::SUCCESS)
}

fn awaits_value(flag: &Arg, word: &str) -> bool {
    let spellings =
        [flag.get_long().map(|long| format!("--{long}")), flag.get_short().map(|short| format!("-{short}"))];
    flag.get_num_args().is_some_and(|count| count.min_values() > 0)
        && spellings.iter().flatten().any(|name| name == word)
}

fn possible_values(argument: &Arg) -> Vec<String> {
    argument.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect()
}

/// The choices for the verb's next operand.
async fn operands(verb: &Command, given: &ArgMatches) -> Result<Vec<String>> {
    let is_open = |operand: &&Arg| operand.get_id() == "members" || !given.contains_id(operand.get_id().as_str());
    let Some(operand) = verb.get_positionals().find(is_open) else { return Ok(Vec::new()) };
    let open = async || Session::open(&Flags::from_arg_matches(given)?).await;
    let cluster =
        async || clusters::named(&open().await?, given.get_one::<String>("name").map_or("", |name| name)).await;
    Ok(match operand.get_id().as_str() {
        "name" => {
            let session = open().await?;
            let (all, _) = clusters::all(&session, Some(&session.namespace)).await?;
            let is_unique = |name: &String| all.iter().filter(|other| other.names.cluster == *name).count() == 1;
            let name = |cluster: &clusters::Cluster| Some(cluster.names.cluster.clone()).filter(is_unique);
            all.iter().map(|cluster| name(cluster).unwrap_or_else(|| cluster.short_name())).collect()
        }
        "members" => cluster().await?.members().map(str::to_owned).collect(),
        "check" => Vec::from_iter(cluster().await?.status.and_then(|status| Some(status.waiting?.check))),
        "operation" => operation::unfinished(&open().await?).await?.iter().map(operation::Operation::name).collect(),
        _ => possible_values(operand),
    })
}
