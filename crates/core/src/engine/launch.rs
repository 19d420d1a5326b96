//! What the launcher gives an engine to start a server, and what it gets back.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::stored::launch_settings::LaunchSettings;
use crate::stored::life::MemberState;
use crate::stored::recovery::Part;
use crate::stored::roster::{Roster, Seat, Stamp};
use crate::stored::secrets::{CLIENT, Credentials, PEER, SecretData, Side};

/// Where the launcher answers the kubelet's probe, and nothing else.
pub const LAUNCHER_PORT: u16 = 7979;
/// Where it answers the operator, on loopback and through a tunnel.
pub const REPORT_PORT: u16 = 7980;
/// Where it relays the operator's calls to outsiders, in the same way.
pub const RELAY_PORT: u16 = 7981;
/// Where the volume of `storage.log` is mounted.
pub const LOG_DIRECTORY: &str = "/var/lib/rackwright-log";
/// Where an init container fills the copies of the image's folders, each under its number.
pub const COPIES_DIRECTORY: &str = "/run/rackwright-copies";
/// The folder that the init container copies the launcher to.
pub const LAUNCHER_DIRECTORY: &str = "/opt/rackwright";
/// The folder with a file for each key of the bundle.
pub const BUNDLE_DIRECTORY: &str = "/etc/rackwright-secrets";
/// A folder in memory that is empty at each start, for files that hold secrets.
pub const PRIVATE_DIRECTORY: &str = "/run/rackwright";
/// The folder with the roster and the launch settings.
pub const MOUNTED_DIRECTORY: &str = "/etc/rackwright";
/// The file there with the launch settings.
pub const SETTINGS_FILE: &str = "launch.json";
/// The folder on a volume that holds the stamp and the server's files.
pub const CURRENT_FOLDER: &str = "current";
/// The folder beside it that a restore fetches into.
pub const SHARES_FOLDER: &str = "restore";

/// The folder of each part that a restore gives this member, from its server's [directory](Start::directory).
pub fn share_folders(roster: &Roster, member: &str, directory: &Path) -> Vec<PathBuf> {
    let Some(source) = roster.source() else { return Vec::new() };
    let root = directory.with_file_name(SHARES_FOLDER).join(&source.fetch);
    source.shares.parts.get(member).into_iter().flatten().map(|part| root.join(part.to_string())).collect()
}

/// All that is known in a pod when its server is to start.
pub struct Start<'a> {
    /// This member.
    pub seat: &'a Seat,
    /// Its volume.
    pub stamp: &'a Stamp,
    /// The other members, and the engine's notes. It may be a minute old.
    pub roster: &'a Roster,
    /// The user's settings.
    pub settings: &'a LaunchSettings,
    /// The administrator.
    pub credentials: &'a Credentials,
    /// The bundle.
    pub secrets: &'a SecretData,
    /// The pod's IP address.
    pub address: &'a str,
    /// The folder on the volume that is the server's to fill.
    pub directory: &'a str,
    /// The image and the volume.
    pub container: &'a dyn Container,
}

impl Start<'_> {
    /// Whether this is the one start on which an empty server may help to form a cluster.
    pub fn founds(&self) -> bool {
        self.seat.state == MemberState::Founding && !self.stamp.used && self.shares().is_empty()
    }

    /// Its [share](share_folders) of the backup that is being restored. Every file there has been checked.
    pub fn shares(&self) -> Vec<PathBuf> {
        share_folders(self.roster, &self.seat.name, Path::new(self.directory))
    }

    /// What this member has yet to do in a [recovery](crate::engine::Recovery). With [`Part::Wait`] only the private
    /// files are written and the setup is done, and no server starts.
    pub fn part(&self) -> Option<Part> {
        self.roster.part_of(self.stamp).map(|(_, part)| part)
    }

    /// Live files with each side's [key store](Side::key_store) and [trust store](Side::trust_store).
    pub fn pem_stores(&self) -> Result<BTreeMap<String, String>, String> {
        let mut files = BTreeMap::new();
        for side in [PEER, CLIENT] {
            let (key, chain) = (self.secrets.require(side.pair.key)?, self.secrets.require(side.pair.certificate)?);
            files.insert(side.key_store(), [key, chain].concat());
            files.insert(side.trust_store(), self.secrets.require(side.trusted)?.to_owned());
        }
        Ok(files)
    }
}

impl Side {
    /// The key and its chain are in one file, so that a server never reads one of them new and the other old.
    pub fn key_store(&self) -> String {
        format!("{PRIVATE_DIRECTORY}/{}", self.pair.key)
    }

    /// The authorities that a server trusts on this side.
    pub fn trust_store(&self) -> String {
        format!("{PRIVATE_DIRECTORY}/{}", self.trusted)
    }
}

/// What an engine may look up in the container.
pub trait Container {
    /// A text file, by its absolute path.
    fn read(&self, path: &str) -> Option<String>;
    /// The path of a file in a folder, by the beginning of its name.
    fn find(&self, folder: &str, prefix: &str) -> Option<String>;
    /// The folder on `PATH` that holds a program.
    fn folder_of(&self, program: &str) -> Option<String>;

    /// A variable of its environment.
    fn variable(&self, _name: &str) -> Option<String> {
        None
    }
    /// A password's bcrypt hash. That takes long by design, so the simulator stands in for it.
    fn bcrypt(&self, password: &str) -> Result<String, String>;
}

/// How a server is started.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// Text by absolute path, on the volume or in [`PRIVATE_DIRECTORY`]. These are written before every start.
    pub files: BTreeMap<String, String>,
    /// As `files`, and written again under the running server when the roster or the bundle changes them.
    pub live_files: BTreeMap<String, String>,
    /// Done in order, once the files are written.
    pub setup: Vec<Setup>,
    /// No shell reads this.
    pub program: String,
    /// Each reaches the program as it is.
    pub arguments: Vec<String>,
    /// Added to the container's, for the server and for its setup.
    pub environment: BTreeMap<String, String>,
    /// The server's ports that the operator calls.
    pub tunnels: Vec<Tunnel>,
    /// For a server that must keep TLS on loopback: the launcher takes plaintext on this port of the pod's address,
    /// and passes it on with no certificate.
    pub plaintext_port: Option<u16>,
    /// For a server with no metrics of its own: the launcher serves [these](crate::engine::Reports::metrics) on this port.
    pub metrics_port: Option<u16>,
}

/// The launcher lets the operator through to a port on loopback. Each side shows a certificate from the cluster's
/// own authority, whatever `spec.tls` says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tunnel {
    /// The server's.
    pub port: u16,
    /// Whether the server speaks TLS there. It is then shown the operator's certificate.
    pub tls: bool,
}

/// Work in the container, before the server starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Setup {
    /// Copies a folder's files, but for those that are there already. What is mounted in it is kept up to date.
    CopyMissing {
        /// A folder of the image.
        from: String,
        /// One that can be written.
        to: String,
    },
    /// Removes a folder's empty files.
    RemoveEmpty {
        /// It need not exist.
        folder: String,
    },
    /// Waits until a name resolves.
    Resolve {
        /// Any one will do.
        names: Vec<String>,
    },
    /// Makes a symbolic link.
    Link {
        /// What it leads to.
        target: String,
        /// Its own path.
        path: String,
    },
    /// Fetches a file, unless it is there already.
    Download {
        /// It is never logged.
        url: String,
        /// The hash that the file must have.
        sha256: String,
        /// Its path.
        to: String,
    },
    /// Runs a tool that asks before it acts. What it prints tells whether it has succeeded.
    Ask {
        /// No shell reads this.
        program: String,
        /// Each reaches the program as it is.
        arguments: Vec<String>,
        /// The line that it is given.
        answer: &'static str,
        /// It must print one of these.
        expected: &'static [&'static str],
    },
    /// Runs a program, which must succeed. Its arguments are logged.
    Run {
        /// No shell reads this.
        program: String,
        /// Each reaches the program as it is.
        arguments: Vec<String>,
    },
}
