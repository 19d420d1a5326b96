//! The kubectl plugin.

fn main() -> std::process::ExitCode {
    rackwright_cli::plugin(&rackwright::ENGINES)
}
