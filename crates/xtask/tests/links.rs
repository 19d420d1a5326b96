//! Every link in the manual leads to a file, and to a heading in it.

use std::fs;
use std::path::Path;

use regex_lite::Regex;

const PAGES: [&str; 3] = ["*.md", "docs/**/*.md", "engines/*/README.md"];

/// As GitHub makes them.
fn anchors(page: &str) -> Vec<String> {
    let is_kept = |letter: &char| letter.is_alphanumeric() || " -_".contains(*letter);
    let headings = page.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches(['#', ' ']));
    headings.map(|text| String::from_iter(text.to_lowercase().chars().filter(is_kept)).replace(' ', "-")).collect()
}

fn leads_somewhere(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.to_owned() } else { page.parent().unwrap().join(file) };
    target.exists()
        && (anchor.is_empty() || anchors(&fs::read_to_string(target).unwrap()).iter().any(|it| it == anchor))
}

#[test]
fn no_link_is_broken() {
    let (link, mut seen, mut broken) = (Regex::new(r"\]\(([^):\s]+)\)").unwrap(), 0, Vec::new());
    for pattern in PAGES {
        for page in glob::glob(&format!("{}/../../{pattern}", env!("CARGO_MANIFEST_DIR"))).unwrap().flatten() {
            for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
                seen += 1;
                if !leads_somewhere(&page, &found[1]) {
                    broken.push(format!("{}: {}", page.display(), &found[1]));
                }
            }
        }
    }
    assert!(seen > 100 && broken.is_empty(), "of {seen} links: {broken:#?}");
}
