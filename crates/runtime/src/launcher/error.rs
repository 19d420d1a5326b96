//! Why a launcher ends.

use std::io;

/// Why no server runs.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file, a socket or a process has failed it.
    #[error("failed to {0}")]
    Io(String, #[source] io::Error),
    /// A mounted file cannot be read.
    #[error("failed to read {0}")]
    Parse(String, #[source] serde_json::Error),
    /// A file that the spec names cannot be had.
    #[error("failed to download the file with the SHA-256 {0}")]
    Download(String, #[source] reqwest::Error),
    /// The engine has refused.
    #[error("failed to prepare the server: {0}")]
    Engine(String),
}

impl Error {
    pub(super) fn with_causes(&self) -> String {
        let causes = std::iter::successors(Some(self as &dyn std::error::Error), |error| error.source());
        Vec::from_iter(causes.map(ToString::to_string)).join(": ")
    }
}

pub fn failed_to(what: impl Into<String>) -> impl FnOnce(io::Error) -> Error {
    |error| Error::Io(what.into(), error)
}
