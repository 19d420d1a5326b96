//! What the authentication provider in `java/` needs to check passwords, and to hold users to their paths.

use std::collections::BTreeSet;
use std::fmt::Write;

use rackwright_core::api::Level;
use rackwright_core::engine::{Chore, PRIVATE_DIRECTORY, Start};
use rackwright_core::stored::Note;
use rackwright_core::view::Cluster;

use crate::reconfigure::{self, Change, Command, META_ROOT};
use crate::{ZooKeeper, logins, spec};

pub const PROVIDER: &str = "zookeeper-logins.jar";
const SCHEMES_KEY: &str = "enforce.auth.schemes";
/// Stands for the paths that have been made.
const MADE: Note<String> = Note::new("userPaths");

pub fn logins_path() -> String {
    format!("{PRIVATE_DIRECTORY}/logins")
}

/// Lines of fields with tabs between them. No name or path has a control character.
pub fn logins_file(start: &Start) -> Result<String, String> {
    let mut text = String::new();
    for login in
        [start.secrets.operator()?, start.credentials.clone()].into_iter().chain(start.secrets.former_administrator())
    {
        let _ = writeln!(text, "super\t{}", logins::digest(&login));
    }
    for login in start.secrets.logins() {
        let _ = writeln!(text, "user\t{}", logins::digest(&login.credentials));
        for grant in &login.access {
            let _ = writeln!(text, "access\t{}\t{:?}\t{}", login.user, grant.level, grant.resource);
        }
    }
    Ok(text)
}

pub fn properties(start: &Start) -> [String; 2] {
    [
        format!("-Drackwright.logins={}", logins_path()),
        format!("-Drackwright.requiresLogin={}", spec::requires_login(start)),
    ]
}

/// For `zoo.cfg`. A certificate is no login unless `config` adds its scheme: its authority may sign for a whole company.
pub fn settings(start: &Start) -> Vec<(&'static str, String)> {
    let mut settings = vec![
        ("authProvider.rackwrightPasswords", "io.rackwright.zookeeper.Passwords".to_owned()),
        ("authProvider.rackwrightChecked", "io.rackwright.zookeeper.Checked".to_owned()),
    ];
    if spec::requires_login(start) {
        let given = start.settings.config.get(SCHEMES_KEY).and_then(|schemes| schemes.as_str());
        let schemes = Vec::from_iter(["rackwright"].into_iter().chain(given));
        settings.extend([("enforce.auth.enabled", "true".to_owned()), (SCHEMES_KEY, schemes.join(","))]);
    }
    settings
}

pub fn path_flaw(path: &str) -> Option<&'static str> {
    let is_name = |name: &str| !["", ".", ".."].contains(&name);
    let is_path = path == "/" || path.strip_prefix('/').is_some_and(|rest| rest.split('/').all(is_name));
    // ZooKeeper takes nothing from the private use area on.
    if !is_path || path.contains(|letter: char| letter.is_control() || letter >= '\u{e000}') {
        Some("must be a znode's path, such as /apps/orders, with no slash at its end")
    } else if path.contains('*') {
        Some("is no pattern: a path covers all that is under it")
    } else {
        is_reserved(path).then_some("belongs to ZooKeeper or to the operator")
    }
}

fn is_reserved(path: &str) -> bool {
    ["/zookeeper", META_ROOT]
        .iter()
        .any(|root| path.strip_prefix(root).is_some_and(|rest| rest.is_empty() || rest.starts_with('/')))
}

/// A user can make its own znode, and not those above it. The paths come with the note to make, unless it is there.
fn unmade(cluster: &Cluster<ZooKeeper>) -> Option<(BTreeSet<String>, String)> {
    let bundle = cluster.secrets()?;
    let grants = bundle.logins().into_iter().flat_map(|login| login.access).filter(|grant| grant.level > Level::Read);
    let paths: BTreeSet<String> = grants.map(|grant| grant.resource).filter(|path| path != "/").collect();
    let digest = (!paths.is_empty()).then(|| bundle.digest_of(&paths))?;
    (MADE.text(&cluster.roster.notes) != Some(&digest)).then_some((paths, digest))
}

pub fn have_their_paths(cluster: &Cluster<ZooKeeper>) -> bool {
    unmade(cluster).is_none()
}

pub fn make_paths(cluster: &Cluster<ZooKeeper>) -> Option<Chore<Command>> {
    let (paths, digest) = unmade(cluster)?;
    Some(Chore::DoAndNote(reconfigure::command(cluster, Change::Make { paths })?, MADE.set(&digest)))
}
