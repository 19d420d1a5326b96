//! What `/proc` says of a process.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result};

const CLOCK_TICK: Duration = Duration::from_millis(10);

pub struct Process(pub u32);

impl Process {
    pub fn resident_mib(&self) -> Result<f64> {
        self.mib("VmRSS:")
    }

    pub fn peak_mib(&self) -> Result<f64> {
        self.mib("VmHWM:")
    }

    /// The rest of what is resident is its executable.
    pub fn heap_mib(&self) -> Result<f64> {
        self.mib("RssAnon:")
    }

    fn mib(&self, field: &str) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0))?;
        let kib =
            status.lines().find_map(|line| line.strip_prefix(field)?.strip_suffix("kB")).context("it has ended")?;
        Ok(kib.trim().parse::<f64>()? / 1024.0)
    }

    /// In user space and in the kernel.
    fn cpu_time(&self) -> Result<Duration> {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.0))?;
        Ok(CLOCK_TICK * stat.split(' ').skip(13).take(2).map(str::parse::<u32>).sum::<Result<u32, _>>()?)
    }

    /// Its share of a core over the coming time.
    pub async fn cpu_percent(&self, time: Duration) -> Result<f64> {
        let spent = self.cpu_time()?;
        tokio::time::sleep(time).await;
        Ok(100.0 * (self.cpu_time()? - spent).div_duration_f64(time))
    }
}
