//! Linking a release build so that the functions that usually run lie together.
//!
//! The kernel maps an executable 64 KiB at a time. The launcher and the operator each run a small part of the
//! code, but in the compiler's order either would touch most of those windows.

pub mod record;

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::Result;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use crate::cargo;
use crate::process::Run;

/// The [`key`] of each function that usually runs, in the order in which they are placed.
const FUNCTIONS: &str = "functions.txt";
const RECORDER: &str = "recorder.c";

fn own_file(name: &str) -> PathBuf {
    cargo::workspace().join("crates/xtask/src/link").join(name)
}

fn digest(bytes: impl AsRef<[u8]>) -> String {
    format!("{:.8}", format!("{:x}", Sha256::digest(bytes)))
}

/// A function's path and type arguments, which outlast the edits and updates that change its symbol.
fn path_of(symbol: &str) -> String {
    format!("{:#}", rustc_demangle::demangle(symbol.split('.').next().unwrap_or(symbol)))
}

/// The paths themselves would take megabytes.
fn key(symbol: &str) -> String {
    digest(path_of(symbol))
}

/// Sets Cargo up to call [`run`] as its linker, and gives the compiler's flags for that. It needs LLD, which is Rust's
/// linker for amd64 only.
pub fn flags(cargo: &mut Command) -> Result<Vec<String>> {
    cargo.env("RACKWRIGHT_XTASK", env::current_exe()?);
    // Cargo links again only if a flag has changed.
    let order = digest(fs::read(own_file(FUNCTIONS))?);
    Ok(vec![format!("-Clinker={}", own_file("linker.sh").display()), format!("--cfg=order_{order}")])
}

/// Takes the place of `cc`.
pub fn run(arguments: &[OsString]) -> Result<()> {
    let objects = arguments.iter().filter(|argument| argument.to_string_lossy().ends_with(".rcgu.o"));
    let listing = Command::new("nm").args(["--defined-only", "--portability"]).args(objects).read()?;
    let functions = listing.lines().filter_map(|line| match line.split(' ').collect::<Vec<_>>()[..] {
        [symbol, "t" | "T", ..] => Some(symbol),
        _ => None,
    });
    let order = if arguments.contains(&own_file(RECORDER).into_os_string()) {
        ["before_rust"].into_iter().chain(functions).chain(["after_rust"]).collect()
    } else {
        in_order(functions, &fs::read_to_string(own_file(FUNCTIONS))?)
    };
    let mut file = NamedTempFile::new()?;
    file.write_all(order.join("\n").as_bytes())?;
    Command::new("cc").args(arguments).arg(format!("-Wl,--symbol-ordering-file={}", file.path().display())).run()
}

/// Those that are listed. The linker puts the rest after them.
fn in_order<'a>(symbols: impl Iterator<Item = &'a str>, keys: &str) -> Vec<&'a str> {
    let places: HashMap<&str, usize> = keys.split_whitespace().zip(0..).collect();
    let mut placed = Vec::from_iter(symbols.filter_map(|symbol| Some((places.get(key(symbol).as_str())?, symbol))));
    placed.sort_unstable();
    placed.into_iter().map(|(_, symbol)| symbol).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_keeps_its_place_in_another_build() {
        let keys = ["_RNvCs1_5shelf4last", "_RINvCs1_5shelf4sortmE"].map(key).join("\n");
        let (listed, other_type, last) =
            ("_RINvCs9Z_5shelf4sortmE", "_RINvCs9Z_5shelf4sortyE", "_RNvCs9Z_5shelf4last.llvm.12");
        assert_eq!(in_order([listed, other_type, last].into_iter(), &keys), [last, listed]);
    }
}
