//! Recording what crosses the lab's network.

use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

/// Dropping it stops it.
pub struct Capture {
    file: NamedTempFile,
    _tcpdump: Child,
}

impl Capture {
    /// Returns once every packet to or from this port is being recorded.
    pub async fn of_port(port: u16) -> Result<Self> {
        let (file, mut command) = (NamedTempFile::new()?, Command::new("tcpdump"));
        command.args([
            "--interface=cni0",
            "--immediate-mode",
            "--packet-buffered",
            "--relinquish-privileges=root",
            "-w-",
        ]);
        command.arg(format!("tcp port {port}")).stdout(file.reopen()?).stderr(Stdio::piped()).kill_on_drop(true);
        let mut tcpdump = command.spawn().context("cannot start tcpdump")?;
        let mut said = String::new();
        BufReader::new(tcpdump.stderr.as_mut().context("no standard error")?).read_line(&mut said).await?;
        ensure!(said.contains("listening on"), "{said}");
        Ok(Self { file, _tcpdump: tcpdump })
    }

    pub fn shows(&self, text: &str) -> Result<bool> {
        Ok(std::fs::read(&self.file)?.windows(text.len()).any(|bytes| bytes == text.as_bytes()))
    }
}
