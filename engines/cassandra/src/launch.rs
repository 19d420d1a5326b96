//! A member's files and command line. The image's scripts and configuration are not used: they size the JVM
//! by the host's memory, and make a node with no seeds its own.

use std::collections::BTreeMap;

use rackwright_core::api::{TlsMode, jvm};
use rackwright_core::engine::{LAUNCHER_DIRECTORY, Launch, PRIVATE_DIRECTORY, Start, Tunnel};
use rackwright_core::stored::MemberState;

use crate::spec::{datacenter_in, rack_in};
use crate::{CQL, METRICS, config, identity, jolokia, roles};

pub const JOLOKIA_AGENT: &str = "jolokia.jar";
pub const METRICS_AGENT: &str = "jmx-exporter.jar";
pub const FIRST_ROLE_AGENT: &str = "first-role.jar";
pub const IMPORT_AGENT: &str = "importer.jar";
/// Cassandra ignores it once the node has bootstrapped.
pub const REPLACE_FLAG: &str = "-Dcassandra.replace_address_first_boot=";

/// A replacement streams from any replica whatever this says. Without it, it would not start beside a join or a
/// decommission, which in turn cannot end while the replaced node is down.
pub const BESIDE_OTHER_MOVES: &str = "-Dcassandra.consistent.rangemovement=false";

const LIBRARIES: &str = "/opt/cassandra/lib";

/// The JDK's internals that Cassandra uses.
const EXPORTS: &str = "java.base/jdk.internal.misc java.base/jdk.internal.ref java.base/sun.nio.ch java.sql/java.sql \
    java.management.rmi/com.sun.jmx.remote.internal.rmi java.management/com.sun.jmx.remote.security \
    java.rmi/sun.rmi.registry java.rmi/sun.rmi.server";
const OPENS: &str = "java.base/java.io java.base/java.lang java.base/java.lang.module java.base/java.lang.reflect \
    java.base/java.math java.base/java.nio java.base/java.util java.base/java.util.concurrent \
    java.base/java.util.concurrent.atomic java.base/jdk.internal.loader java.base/jdk.internal.math \
    java.base/jdk.internal.module java.base/jdk.internal.ref java.base/jdk.internal.reflect \
    java.base/jdk.internal.util.jar java.base/sun.nio.ch jdk.management/com.sun.management.internal";

const OPTIONS: [&str; 8] = [
    "-Dcassandra-foreground=yes",
    // On loopback only, for nodetool.
    "-Dcassandra.jmx.local.port=7199",
    "-Djdk.attach.allowAttachSelf=true",
    "-Dio.netty.tryReflectionSetAccessible=true",
    // Seeds are names, and a pod's address changes with each restart.
    "-Dsun.net.inetaddr.ttl=1",
    // An interrupted bootstrap or rebuild streams everything again. Unset, 5.0 refuses to go on.
    "-Dcassandra.reset_bootstrap_progress=true",
    // By default a node forgets a repair one day after it began, even if it still runs.
    "-Dcassandra.parent_repair_status_expiry_seconds=2592000",
    "-XX:+PerfDisableSharedMem",
];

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
        ("metrics.yaml", include_str!("files/metrics.yaml").to_owned()),
        ("jolokia.xml", jolokia::policy()),
    ];
    let mut files: BTreeMap<String, String> =
        files.into_iter().map(|(name, text)| (format!("{conf}/{name}"), text)).collect();

    let agent_file = format!("{PRIVATE_DIRECTORY}/jolokia.properties");
    files.insert(
        agent_file.clone(),
        jolokia::agent_settings(&start.secrets.operator()?, &format!("{conf}/jolokia.xml")),
    );
    let mut arguments: Vec<String> = OPTIONS.map(str::to_owned).into();
    arguments.extend(EXPORTS.split_whitespace().map(|package| format!("--add-exports={package}=ALL-UNNAMED")));
    arguments.extend(OPENS.split_whitespace().map(|package| format!("--add-opens={package}=ALL-UNNAMED")));
    arguments.extend([
        format!("-javaagent:{jamm}"),
        format!("-javaagent:{LAUNCHER_DIRECTORY}/{JOLOKIA_AGENT}=config={agent_file}"),
        format!("-javaagent:{LAUNCHER_DIRECTORY}/{METRICS_AGENT}={}:{conf}/metrics.yaml", METRICS.number),
        format!("-Dcassandra.storagedir={directory}"),
        format!("-Dcassandra.logdir={directory}/logs"),
        format!("-Djava.net.preferIPv4Stack={}", !start.address.contains(':')),
    ]);
    // With little memory the JVM would choose the serial collector. It refuses to be given two.
    let chooses_collector = |option: &String| option.starts_with("-XX:+Use") && option.ends_with("GC");
    arguments.extend((!start.settings.jvm_options.iter().any(chooses_collector)).then(|| "-XX:+UseG1GC".to_owned()));
    arguments.extend(jvm::options(start.settings.heap_mib, &start.settings.jvm_options));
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
        format!("{conf}:{LIBRARIES}/*"),
        "org.apache.cassandra.service.CassandraDaemon".to_owned(),
    ]);
    let mut live_files = start.pem_stores()?;
    live_files.insert(format!("{conf}/cassandra.yaml"), config::cassandra_yaml(start)?);
    let tunnels = vec![
        Tunnel { port: jolokia::PORT, tls: false },
        Tunnel { port: CQL.number, tls: start.settings.client_tls == TlsMode::Required },
    ];
    Ok(Launch { files, live_files, program: "java".to_owned(), arguments, tunnels, ..Launch::default() })
}
