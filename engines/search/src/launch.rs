//! A member's files and command line. The config folder holds keys, so it is made in memory at each start.

use std::collections::BTreeMap;

use rackwright_core::api::{TlsMode, jvm};
use rackwright_core::engine::{BUNDLE_DIRECTORY, Launch, PRIVATE_DIRECTORY, Setup, Start, Tunnel};
use rackwright_core::stored::{CLIENT, PEER, Part, Side};
use serde::Deserialize;

use crate::backup::clients;
use crate::spec::SECURE_PREFIX;
use crate::{HTTP_PORT, METRICS_PORT, Plugin, Product, TRANSPORT_PORT, config, recovery};

pub fn launch<P: Product>(start: &Start) -> Result<Launch, String> {
    let (name, home, folder) = (P::INFO.name, P::DIALECT.home, config_folder());
    let in_folder = |files: BTreeMap<String, String>| -> BTreeMap<String, String> {
        files.into_iter().map(|(path, text)| (format!("{folder}/{path}"), text)).collect()
    };
    let files = BTreeMap::from([
        (format!("{name}.yml"), config::yaml::<P>(start)),
        // These files are read in the order of their names, and the last option wins.
        ("jvm.options.d/zz-rackwright.options".to_owned(), jvm_options::<P>(start)),
    ]);

    let mut live_files = P::security_files(start)?;
    let managers = start.roster.seats.iter().filter(|seat| seat.voter);
    let outside = start
        .roster
        .outsiders()
        .iter()
        .filter(|outsider| outsider.voter)
        .map(|outsider| format!("{}\n", outsider.address));
    let hosts = managers.map(|seat| format!("{}:{TRANSPORT_PORT}\n", seat.host)).chain(outside).collect();
    live_files.insert("unicast_hosts.txt".to_owned(), hosts);
    for side in [PEER, CLIENT] {
        live_files.insert(chain_file(side), start.secrets.require(side.pair.certificate)?.to_owned());
        for key in [side.pair.key, side.trusted] {
            live_files.insert(key.to_owned(), start.secrets.require(key)?.to_owned());
        }
    }
    let mut setup = vec![Setup::CopyMissing { from: format!("{home}/config"), to: folder.clone() }];
    // A plugin cannot be installed twice, and the server's own start follows in the same container.
    if start.part() != Some(Part::Wait) {
        setup.extend(install_plugins::<P>(start)?);
        setup.extend(fill_keystore::<P>(start));
        setup.extend(clients::setup::<P>(start));
    }
    setup.extend(recovery::setup::<P>(start));
    let keeps_tls = config::keeps_tls_on_loopback::<P>(start);
    Ok(Launch {
        files: in_folder(files),
        live_files: in_folder(live_files).into_iter().chain(clients::files(start)).collect(),
        setup,
        program: format!("{home}/bin/{name}"),
        arguments: Vec::new(),
        environment: [(format!("{}_PATH_CONF", P::DIALECT.variables), folder.clone())].into(),
        tunnels: vec![Tunnel { port: HTTP_PORT, tls: start.settings.client_tls == TlsMode::Required || keeps_tls }],
        plaintext_port: keeps_tls.then_some(HTTP_PORT),
        metrics_port: Some(METRICS_PORT),
    })
}

pub fn config_folder() -> String {
    format!("{PRIVATE_DIRECTORY}/config")
}

pub fn tool_path<P: Product>(name: &str) -> String {
    format!("{}/bin/{}-{name}", P::DIALECT.home, P::INFO.name)
}

/// Files are written in the order of their names. OpenSearch reloads on a new chain alone, so that follows its key.
pub fn chain_file(side: Side) -> String {
    format!("{}-chain", side.pair.key)
}

fn jvm_options<P: Product>(start: &Start) -> String {
    let properties = P::DIALECT.variables.to_lowercase();
    let own = [
        // A peer's address changes with each restart.
        format!("-D{properties}.networkaddress.cache.ttl=1"),
        format!("-D{properties}.networkaddress.cache.negative.ttl=0"),
        format!("-D{properties}.cgroups.hierarchy.override=/"),
        // The image's would put a file as large as the heap on the node's own disk, and 2 GiB of logs beside it.
        "-XX:-HeapDumpOnOutOfMemoryError".to_owned(),
        format!("-XX:HeapDumpPath={}/heap.hprof", start.directory),
        "-Xlog:disable".to_owned(),
        "-Xlog:all=warning:stderr:utctime,level,tags".to_owned(),
        format!(
            "-Xlog:gc*,safepoint:file={}/logs/collections.log:utctime,level,tags:filecount=4,filesize=16m",
            P::DIALECT.home
        ),
    ];
    own.into_iter()
        .chain(clients::jvm_options(start))
        .chain(jvm::options(start.settings.heap_mib, &start.settings.jvm_options))
        .map(|line| line + "\n")
        .collect()
}

fn tool<P: Product>(name: &str, command: [&str; 2], arguments: Vec<String>) -> Option<Setup> {
    let program = tool_path::<P>(name);
    (!arguments.is_empty())
        .then(|| Setup::Run { program, arguments: [command.map(str::to_owned).into(), arguments].concat() })
}

fn install_plugins<P: Product>(start: &Start) -> Result<Vec<Setup>, String> {
    let mut plugins = Vec::<Plugin>::deserialize(&start.settings.own["plugins"]).map_err(|error| error.to_string())?;
    for name in clients::plugins::<P>(start) {
        if !plugins.iter().flat_map(|it| it.name.iter().chain(&it.url)).any(|source| source.contains(&name)) {
            plugins.push(Plugin { name: Some(name), url: None, sha256: None });
        }
    }
    let in_image = |name: &String| {
        start.container.read(&format!("{}/plugins/{name}/plugin-descriptor.properties", P::DIALECT.home)).is_some()
    };
    let (mut setup, mut sources) = (Vec::new(), Vec::new());
    for Plugin { name, url, sha256 } in plugins {
        sources.extend(name.filter(|name| !in_image(name)));
        if let Some((url, sha256)) = url.zip(sha256) {
            let to = format!("{}/plugins/{sha256}.zip", start.directory);
            sources.push(format!("file://{to}"));
            setup.push(Setup::Download { url, sha256, to });
        }
    }
    setup.extend(tool::<P>("plugin", ["install", "--batch"], sources));
    Ok(setup)
}

/// From files, so that no value is on a command line.
fn fill_keystore<P: Product>(start: &Start) -> Option<Setup> {
    let keys = start.secrets.under(SECURE_PREFIX).map(|(key, _)| key);
    let pairs = keys.flat_map(|key| [key.to_owned(), format!("{BUNDLE_DIRECTORY}/{SECURE_PREFIX}{key}")]);
    tool::<P>("keystore", ["add-file", "--force"], pairs.chain(clients::keystore_entries(start)).collect())
}
