//! The operator.

fn main() -> std::process::ExitCode {
    rackwright_cli::main(&rackwright::ENGINES)
}
