//! Joins the guide's blocks of Rust into one file.

use std::path::Path;
use std::{env, fs, io};

const GUIDE: &str = include_str!("../../docs/design/writing-an-engine.md");

fn main() -> io::Result<()> {
    let code: String = GUIDE.split("```").filter_map(|block| block.strip_prefix("rust\n")).collect();
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("Cargo sets it")).join("main.rs"), code)
}
