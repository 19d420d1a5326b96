//! A member's files and command line. The image's scripts and configuration are not used: they size the JVM
//! by the host's memory, and make a node with no seeds its own.

use std::collections::BTreeMap;

use rackwright_core::api::TlsMode;
use rackwright_core::engine::{LAUNCHER_DIRECTORY, Launch, PRIVATE_DIRECTORY, Setup, Start, Tunnel};
use rackwright_core::stored::MemberState;

use crate::jvm::{self, LIBRARIES};
use crate::spec::{datacenter_in, rack_in};
use crate::{CQL, METRICS, config, identity, jolokia, metrics, roles, seeds};

pub const JOLOKIA_AGENT: &str = "jolokia.jar";
pub const METRICS_AGENT: &str = "jmx-exporter.jar";
pub const FIRST_ROLE_AGENT: &str = "first-role.jar";
pub const IMPORT_AGENT: &str = "importer.jar";
/// Cassandra ignores it once the node has bootstrapped.
pub const REPLACE_FLAG: &str = "-Dcassandra.replace_address_first_boot=";

/// A replacement streams from any replica whatever this says. Without it, it would not start beside a join or a
/// decommission, which in turn cannot end while the replaced node is down.
pub const BESIDE_OTHER_MOVES: &str = "-Dcassandra.consistent.rangemovement=false";

pub fn launch(start: &Start) -> Result<Launch, String> {
    let (directory, own) = (start.directory, &start.settings.own);
    let conf = format!("{directory}/conf");
    let jamm = start
        .container
        .find(LIBRARIES, "jamm-")
        .ok_or(format!("the image has no jamm in {LIBRARIES}; is it Cassandra's?"))?;
    let files = [
        (
            "cassandra-rackdc.properties",
            format!("dc={}\nrack={}\n", datacenter_in(own), rack_in(own, &start.seat.rack)),
        ),
        ("logback.xml", include_str!("files/logback.xml").to_owned()),
        ("metrics.yaml", metrics::agent_settings(own)),
        ("jolokia.xml", jolokia::policy()),
    ];
    let mut files: BTreeMap<String, String> =
        files.into_iter().map(|(name, text)| (format!("{conf}/{name}"), text)).collect();

    let agent_file = format!("{PRIVATE_DIRECTORY}/jolokia.properties");
    files.insert(
        agent_file.clone(),
        jolokia::agent_settings(&start.secrets.operator()?, &format!("{conf}/jolokia.xml")),
    );
    let mut arguments = Vec::from([
        format!("-javaagent:{jamm}"),
        format!("-javaagent:{LAUNCHER_DIRECTORY}/{JOLOKIA_AGENT}=config={agent_file}"),
        format!("-javaagent:{LAUNCHER_DIRECTORY}/{METRICS_AGENT}={}:{conf}/metrics.yaml", METRICS.number),
        format!("-Dcassandra.storagedir={directory}"),
        format!("-Dcassandra.logdir={directory}/logs"),
        format!("-Djava.net.preferIPv4Stack={}", !start.address.contains(':')),
    ]);
    arguments.extend(jvm::options(start));
    arguments.extend(start.roster.restore.as_ref().map(|_| format!("-javaagent:{LAUNCHER_DIRECTORY}/{IMPORT_AGENT}")));
    if let Some(role) = roles::first_role(start)? {
        let file = format!("{PRIVATE_DIRECTORY}/first-role");
        arguments.push(format!("-javaagent:{LAUNCHER_DIRECTORY}/{FIRST_ROLE_AGENT}={file}"));
        // Cassandra must not come to make its stock superuser before the agent has made a role. This is a year.
        arguments.push("-Dcassandra.superuser_setup_delay_ms=31536000000".to_owned());
        files.insert(file, role);
    }
    match (start.seat.state, identity::replaced_address(start.roster, start.seat)) {
        (MemberState::Replacing, None) => return Err("the roster does not say which node this one replaces".to_owned()),
        (_, Some(address)) => arguments.extend([
            format!("{REPLACE_FLAG}{address}"),
            BESIDE_OTHER_MOVES.to_owned(),
            // It would wait for the schema of each other node that is lost.
            format!(
                "-Dcassandra.skip_schema_check_for_endpoints={}",
                identity::replaced_addresses(start.roster).join(",")
            ),
        ]),
        (_, None) => {}
    }
    arguments.extend([
        "-cp".to_owned(),
        jvm::class_path(&conf),
        "org.apache.cassandra.service.CassandraDaemon".to_owned(),
    ]);
    let mut live_files = start.pem_stores()?;
    live_files.insert(format!("{conf}/cassandra.yaml"), config::cassandra_yaml(start)?);
    let tunnels = vec![
        Tunnel { port: jolokia::PORT, tls: false },
        Tunnel { port: CQL.number, tls: start.settings.client_tls == TlsMode::Required },
    ];
    // A start that fails can leave an empty segment, on which every later one would.
    let mut setup = vec![Setup::RemoveEmpty { folder: format!("{directory}/{}", config::COMMIT_LOG) }];
    // Either would stop the server, as it might after a full stop, or with a new load balancer.
    let needed = [seeds::for_launch(start), Vec::from_iter(start.seat.address.as_deref())];
    setup.extend(
        needed
            .iter()
            .filter(|names| !names.is_empty())
            .map(|names| Setup::Resolve { names: names.iter().map(|name| (*name).to_owned()).collect() }),
    );
    let environment = jvm::environment(start);
    Ok(Launch {
        files,
        live_files,
        setup,
        program: "java".to_owned(),
        arguments,
        environment,
        tunnels,
        ..Launch::default()
    })
}
