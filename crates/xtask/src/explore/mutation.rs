//! Shows that the exploration can fail. A copy of the source gets a switch at each guard, so that one build serves all.

use anyhow::{Result, ensure};

use super::guards::{GUARDS, Guard};
use crate::process::Run;
use crate::source_copy::SourceCopy;

const SWITCH: &str = "RACKWRIGHT_WITHOUT_GUARD";

pub fn run() -> Result<()> {
    let copy = SourceCopy::new("without-guards")?;
    GUARDS.iter().try_for_each(|guard| copy.replace(guard.file, guard.code, &switched(guard)))?;
    let suites = super::build(copy.cargo())?;

    let mut missed = Vec::new();
    for guard in GUARDS {
        let mut command = super::conformance(&suites[guard.engine]);
        command.env(SWITCH, guard.name).env("RACKWRIGHT_EXPLORE_ONLY", guard.search);
        command.env("RACKWRIGHT_EXPLORE_HISTORIES", super::HISTORIES.to_string());
        let printed = command.read().unwrap_or_else(|failure| failure.to_string());
        match printed.lines().find_map(|line| line.strip_prefix("# ").filter(|it| it.contains(guard.violation))) {
            Some(violation) => println!("without {} ({}): {violation}", guard.name, guard.engine),
            None => {
                println!("without {}, no violation says `{}`:\n{printed}", guard.name, guard.violation);
                missed.push(guard.name);
            }
        }
    }
    ensure!(missed.is_empty(), "the exploration passes without {}", missed.join(", "));
    println!("The exploration fails without each of the {} guards, as it should.", GUARDS.len());
    Ok(())
}

fn switched(guard: &Guard) -> String {
    let is_off = format!("std::env::var({SWITCH:?}).is_ok_and(|name| name == {:?})", guard.name);
    guard.switched.replace("OFF", &is_off).replace("CODE", guard.code)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::cargo;

    #[test]
    fn every_guard_is_where_the_list_says() {
        for guard in GUARDS {
            let text = fs::read_to_string(cargo::workspace().join(guard.file)).unwrap();
            assert_eq!(text.matches(guard.code).count(), 1, "{}", guard.name);
        }
    }
}
