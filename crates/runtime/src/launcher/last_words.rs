//! Passes the server's output on, and tells Kubernetes why it has ended, for the cluster's status to quote.

use std::collections::VecDeque;
use std::fs;
use std::io::{self, BufRead, BufReader, PipeReader, Write};

use regex_lite::Regex;
use tracing::warn;

/// The kubelet copies this into the container's status.
const TERMINATION_LOG: &str = "/dev/termination-log";
/// An error from further back is not what ended the server. A stack trace can take a hundred.
const LINES_KEPT: usize = 300;
const LINES_QUOTED: usize = 3;
const LONGEST_QUOTE: usize = 400;

/// Ends when the output does, with what best says why.
pub fn relay(output: PipeReader) -> String {
    let mut lines = VecDeque::new();
    for mut line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
        line.push(b'\n');
        // The server must not wait on a log that has gone.
        let _ = io::stdout().write_all(&line);
        line.truncate(4 * LONGEST_QUOTE);
        if lines.len() == LINES_KEPT {
            lines.pop_front();
        }
        lines.push_back(line);
    }
    cause(&Vec::from_iter(lines.iter().map(|line| String::from_utf8_lossy(line))).concat())
}

/// The innermost cause of the last exception, without the time before it. Else the last lines.
pub fn cause(output: &str) -> String {
    let exception = Regex::new(r"(?m)\b\w+(Exception|Error)(:|\[|$).*").expect("a constant");
    let lines =
        Vec::from_iter(output.lines().filter(|line| !line.is_empty() && !line.starts_with(char::is_whitespace)));
    let thrown = lines.iter().rev().find_map(|line| exception.find(line));
    let last = || lines[lines.len().saturating_sub(LINES_QUOTED)..].join(" ");
    thrown.map_or_else(last, |found| found.as_str().to_owned())
}

pub fn leave(words: &str) {
    if let Err(error) = fs::write(TERMINATION_LOG, &words[..words.floor_char_boundary(LONGEST_QUOTE)]) {
        warn!(%error, "failed to write {TERMINATION_LOG}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_root_cause_is_quoted_and_not_what_follows_from_it() {
        let trace = "12:00:01 ERROR Unable to load database on disk\n\
                     java.lang.RuntimeException: Unable to run quorum server\n\
                     \tat some.IOException:12\n\
                     Caused by: java.io.IOException: No space left on device\n\
                     \tat java.io.FileOutputStream.write(Native Method)\n\
                     12:00:02 ERROR Exiting JVM with code 1\n";
        assert_eq!(cause(trace), "IOException: No space left on device");
        assert_eq!(
            cause("one\nUnrecognized option\n\nError: no JVM\nExiting\n"),
            "Unrecognized option Error: no JVM Exiting"
        );
        assert_eq!(cause(""), "");
    }
}
