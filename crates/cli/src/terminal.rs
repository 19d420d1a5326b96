//! Text for a terminal: colour, wrapping and columns.

use std::io::{ErrorKind, Write};

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use jiff::Timestamp;
use textwrap::core::display_width;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BUSY: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

const LABEL_WIDTH: usize = 10;

/// Colour is dropped unless a terminal gets it and `NO_COLOR` is unset.
pub fn print(text: &str) -> Result<()> {
    let mut out = anstream::stdout();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        // As after `| head`. The code is the shell's for that signal.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => std::process::exit(141),
        printed => printed.context("failed to print"),
    }
}

/// Status quotes specs and databases, whose text must not steer the terminal.
pub fn printable(text: &str) -> String {
    let escape = |letter: char| match letter.is_control() && letter != '\n' {
        true => letter.escape_default().to_string(),
        false => letter.to_string(),
    };
    text.chars().map(escape).collect()
}

pub fn paint(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", printable(text))
}

fn width() -> usize {
    terminal_size::terminal_size_of(std::io::stdout()).map_or(80, |(width, _)| usize::from(width.0).clamp(40, 120))
}

/// Lines that hang under `lead`. Names and paths are never broken, so that they can be copied.
pub fn hang(lead: &str, text: &str) -> String {
    if text.trim().is_empty() {
        // textwrap would drop the lead too.
        return format!("{}\n", lead.trim_end());
    }
    let indent = " ".repeat(display_width(lead));
    let options = textwrap::Options::new(width())
        .initial_indent(lead)
        .subsequent_indent(&indent)
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(&printable(text), options) + "\n"
}

pub fn labelled(style: Style, label: &str, text: &str) -> String {
    hang(&format!("{style}{label:<LABEL_WIDTH$}{style:#}"), text)
}

/// Aligns cells that are already painted. A row's last cell widens no column.
pub fn table(rows: &[Vec<String>]) -> String {
    let column = |at: usize| rows.iter().filter(|row| row.len() > at + 1).map(|row| display_width(&row[at])).max();
    let widths: Vec<usize> = (0..).map_while(column).collect();
    let line = |row: &Vec<String>| {
        let padded = row.iter().enumerate().map(|(at, cell)| {
            let gap = widths.get(at).map_or(0, |width| (width + 2).saturating_sub(display_width(cell)));
            format!("{cell}{:gap$}", "")
        });
        padded.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

pub fn age(since: Timestamp, now: Timestamp) -> String {
    match now.duration_since(since).as_secs().max(0) {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

pub fn size(bytes: u64) -> String {
    match (bytes.max(1).ilog2() / 10).min(4) {
        0 => format!("{bytes}B"),
        power => {
            format!("{:.1}{}", bytes as f64 / 1024_f64.powi(power as i32), ["Ki", "Mi", "Gi", "Ti"][power as usize - 1])
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colour_takes_no_room_in_a_column() {
        let rows = [vec![paint(BAD, "a"), "x".to_owned()], vec!["bbb".to_owned(), "y".to_owned()]];
        assert_eq!(anstream::adapter::strip_str(&table(&rows)).to_string(), "a    x\nbbb  y\n");
    }

    #[test]
    fn a_lead_without_text_is_still_shown() {
        assert_eq!(hang("Succeeded ", ""), "Succeeded\n");
    }

    #[test]
    fn control_characters_are_shown_and_not_obeyed() {
        assert_eq!(hang("> ", "a\x1b[2Jb\nc"), "> a\\u{1b}[2Jb\n  c\n");
    }
}
