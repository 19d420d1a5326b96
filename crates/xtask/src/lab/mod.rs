//! A real three-node Kubernetes in private user, network, mount and PID namespaces, with no route out.

mod init;
mod install;
pub mod provisioner;
mod resizer;
pub mod tools;

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::fs::{chown, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use self::init::Init;

pub use self::init::Lifetime;
pub use self::install::Payload;
use crate::image::catalog;
use crate::process::Run;
use crate::{cache, host};

const NODES: u32 = 3;

/// A lab by name, whether or not it is up.
pub struct Lab {
    pub name: String,
    /// Holds what is known of the lab from outside, and `state`, the only part that the lab can write.
    folder: PathBuf,
}

impl Lab {
    pub fn from_env() -> Result<Self> {
        Self::named(&env::var_os("RACKWRIGHT_LAB").unwrap_or_else(|| "default".into()).to_string_lossy())
    }

    pub fn named(name: &str) -> Result<Self> {
        // The name becomes part of socket paths, which are limited to 108 bytes.
        ensure!(
            (1..=24).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)),
            "RACKWRIGHT_LAB must be 1 to 24 letters, digits, dashes or underscores, not {name:?}"
        );
        Ok(Self { name: name.to_owned(), folder: labs()?.join(name) })
    }

    /// Starts the lab unless it is up already.
    pub fn up(&self, lifetime: Lifetime) -> Result<Teardown<'_>> {
        let ip_version = &env::var("RACKWRIGHT_LAB_IP").unwrap_or("4".to_owned());
        ensure!(["4", "6"].contains(&ip_version.as_str()), "RACKWRIGHT_LAB_IP must be 4 or 6, not {ip_version:?}");
        let tools = tools::fetch()?;
        let sandbox = catalog::busybox()?;

        let _lock = lock_labs()?;
        remove_dead_labs()?;
        if self.is_up() {
            eprintln!("Lab `{}` is already up", self.name);
            return Ok(Teardown(None));
        }
        eprintln!("Starting lab `{}`", self.name);
        let start = || {
            fs::create_dir_all(self.state())?;
            chown(self.state(), Some(init::ROOT_ID), Some(init::ROOT_ID))?;
            symlink(tools, self.folder.join("tools"))?;
            fs::copy("/proc/self/exe", self.folder.join("xtask"))?;
            fs::write(self.folder.join("inside.sh"), include_str!("inside.sh"))?;
            Init::start(&self.folder, lifetime)?;
            self.command("bash")?.arg(self.folder.join("inside.sh")).args([&NODES.to_string(), ip_version]).read()?;
            self.load(&[&sandbox])?;
            anyhow::Ok(fs::write(self.folder.join("up"), "")?)
        };
        if let Err(error) = start() {
            self.remove()?;
            return Err(error.context("failed to start the lab"));
        }
        eprintln!("Lab `{}` is up, with nodes in zone-1 to zone-{NODES}", self.name);
        Ok(Teardown(Some(self)))
    }

    pub fn down(&self) -> Result<()> {
        let _lock = lock_labs()?;
        self.remove()?;
        eprintln!("Lab `{}` is down", self.name);
        Ok(())
    }

    fn remove(&self) -> Result<()> {
        Init::find(&self.folder).map(Init::end).transpose()?;
        match fs::remove_dir_all(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.with_context(|| format!("failed to delete {}", self.folder.display())),
        }
    }

    fn is_up(&self) -> bool {
        self.folder.join("up").exists() && Init::find(&self.folder).is_some()
    }

    pub fn ensure_up(&self) -> Result<()> {
        ensure!(self.is_up(), self.not_up());
        Ok(())
    }

    fn not_up(&self) -> String {
        format!("lab `{}` is not up; start it with `{} lab up`", self.name, self.xtask())
    }

    /// How a user runs xtask on this lab.
    pub fn xtask(&self) -> String {
        match self.name.as_str() {
            "default" => "cargo xtask".to_owned(),
            name => format!("RACKWRIGHT_LAB={name} cargo xtask"),
        }
    }

    fn state(&self) -> PathBuf {
        self.folder.join("state")
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.state().join("kubeconfig")
    }

    /// A command that runs inside the lab, as its root.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Result<Command> {
        let mut command = self.enter(&self.state())?;
        command.arg(program);
        Ok(command)
    }

    pub fn kubectl(&self, arguments: &[&str]) -> Result<Command> {
        let mut kubectl = self.command("kubectl")?;
        kubectl.args(arguments);
        Ok(kubectl)
    }

    /// Awaits a program and its arguments, to run in the current folder if the lab can reach that.
    pub fn command_from_here(&self) -> Result<Command> {
        self.ensure_up()?;
        let here = env::current_dir().ok().filter(|here| host::lab_can_enter(here));
        let mut command = self.enter(&here.unwrap_or_else(|| self.state()))?;
        command.envs(["TERM", "NO_COLOR"].into_iter().filter_map(|name| Some((name, env::var_os(name)?))));
        Ok(command)
    }

    fn enter(&self, working_folder: &Path) -> Result<Command> {
        let init = Init::find(&self.folder).with_context(|| self.not_up())?;
        let mut command = Command::new("nsenter");
        command
            .arg(format!("--target={}", init.pid))
            .args(["--user", "--net", "--mount", "--pid", "--uts", "--ipc", "env", "--chdir"])
            .arg(working_folder)
            .env_clear()
            .env("PATH", format!("{0}/bin:{0}/tools/bin:{1}", self.folder.display(), host::SYSTEM_PATH))
            .envs([("HOME", self.state()), ("LAB_STATE", self.state()), ("KUBECONFIG", self.kubeconfig())]);
        Ok(command)
    }

    /// Copies a file or folder to where the lab can read it, which the checkout may not be. Links are followed.
    pub fn share(&self, source: &Path) -> Result<Shared> {
        let folder = tempfile::tempdir_in(&self.folder)?;
        let path = folder.path().join(source.file_name().context("only a named file can be shared")?);
        Command::new("cp").args(["--recursive", "--dereference"]).args([source, &path]).read()?;
        Command::new("chmod").args(["--recursive", "a+rX"]).arg(folder.path()).read()?;
        Ok(Shared { path, _folder: folder })
    }
}

/// A copy inside a lab, deleted when this is dropped.
pub struct Shared {
    pub path: PathBuf,
    _folder: TempDir,
}

/// When dropped, ends the lab that `up` started. A lab that was already up is left alone.
#[must_use]
pub struct Teardown<'a>(Option<&'a Lab>);

impl Teardown<'_> {
    pub fn cancel(mut self) {
        self.0 = None;
    }
}

impl Drop for Teardown<'_> {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.0.map(Lab::down) {
            eprintln!("error: {error:#}");
        }
    }
}

fn labs() -> Result<PathBuf> {
    let labs = cache::root()?.join("labs");
    fs::create_dir_all(&labs)?;
    Ok(labs)
}

/// Held while any lab starts or ends, so that to its holder a lab that is not up is dead.
fn lock_labs() -> Result<File> {
    let folder = File::open(labs()?)?;
    folder.lock().context("failed to lock the labs' folder")?;
    Ok(folder)
}

/// Clears away labs that were killed, or whose start was.
fn remove_dead_labs() -> Result<()> {
    for entry in fs::read_dir(labs()?)? {
        let entry = entry?;
        if let Ok(lab) = Lab::named(&entry.file_name().to_string_lossy())
            && lab.state().exists()
            && !lab.is_up()
        {
            lab.remove()?;
        }
    }
    Ok(())
}
