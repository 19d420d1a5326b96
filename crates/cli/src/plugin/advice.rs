//! What the manual says to do about a check.

use regex_lite::Regex;

const MANUAL: &str = include_str!("../../../../docs/troubleshooting.md");

/// The last cell of the check's row, with its links spelled out.
pub fn on(check: &str) -> Option<String> {
    let start = format!("| `{check}` |");
    let row = MANUAL.lines().find(|line| line.starts_with(&start))?;
    let advice = row.trim_end_matches('|').rsplit('|').next()?.trim();
    let link = Regex::new(r"\[[^\]]*\]\(([^)]*)\)").expect("a constant");
    Some(link.replace_all(advice, "docs/$1").replace("docs/#", "docs/troubleshooting.md#"))
}
