//! The JVM's options and environment. `tests/jvm-options.txt` holds them against those of Cassandra's own start script.

use std::collections::BTreeMap;

use rackwright_core::api::jvm;
use rackwright_core::engine::Start;

pub const UNREAD_VARIABLES: &[&str] = &[
    "CASSANDRA_BROADCAST_",
    "CASSANDRA_CLUSTER_NAME",
    "CASSANDRA_DC",
    "CASSANDRA_ENDPOINT_SNITCH",
    "CASSANDRA_LISTEN_ADDRESS",
    "CASSANDRA_NUM_TOKENS",
    "CASSANDRA_RACK",
    "CASSANDRA_RPC_ADDRESS",
    "CASSANDRA_SEEDS",
    "HEAP_NEWSIZE",
    "JVM_EXTRA_OPTS",
    "JVM_OPTS",
    "LOCAL_JMX",
    "MAX_DIRECT_MEMORY_SIZE",
    "MAX_HEAP_SIZE",
];

pub const LIBRARIES: &str = "/opt/cassandra/lib";

/// The JDK's internals that Cassandra uses.
const EXPORTS: &str = "java.base/jdk.internal.misc java.base/jdk.internal.ref java.base/sun.nio.ch java.sql/java.sql \
    java.management.rmi/com.sun.jmx.remote.internal.rmi java.management/com.sun.jmx.remote.security \
    java.rmi/sun.rmi.registry java.rmi/sun.rmi.server java.base/java.lang.ref java.base/jdk.internal.util";
const OPENS: &str = "java.base/java.io java.base/java.lang java.base/java.lang.module java.base/java.lang.reflect \
    java.base/java.math java.base/java.nio java.base/java.util java.base/java.util.concurrent \
    java.base/java.util.concurrent.atomic java.base/jdk.internal.loader java.base/jdk.internal.math \
    java.base/jdk.internal.module java.base/jdk.internal.ref java.base/jdk.internal.reflect \
    java.base/jdk.internal.util.jar java.base/sun.nio.ch jdk.management/com.sun.management.internal";

const OPTIONS: [&str; 12] = [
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
    "-ea",
    "-da:net.openhft...",
    "-XX:+AlwaysPreTouch",
    "-Xlog:gc:file=/tmp/gc.log:utctime,level,tags:filecount=4,filesize=8m",
];

/// With little memory the JVM would choose the serial collector.
const G1_OPTIONS: [&str; 6] = [
    "-XX:+UseG1GC",
    "-XX:+ParallelRefProcEnabled",
    "-XX:MaxTenuringThreshold=1",
    "-XX:G1RSetUpdatingPauseTimePercent=5",
    "-XX:MaxGCPauseMillis=300",
    "-XX:InitiatingHeapOccupancyPercent=70",
];
const LARGE_HEAP_MIB: u64 = 4096;

/// The user's come last, and so win.
pub fn options(start: &Start) -> Vec<String> {
    let (heap, own) = (start.settings.heap_mib, &start.settings.jvm_options);
    let mut options: Vec<String> = OPTIONS.map(str::to_owned).into();
    options.extend(EXPORTS.split_whitespace().map(|package| format!("--add-exports={package}=ALL-UNNAMED")));
    options.extend(OPENS.split_whitespace().map(|package| format!("--add-opens={package}=ALL-UNNAMED")));
    // By default it may take as much as the heap, and the two then fill the memory limit.
    options.push(format!("-XX:MaxDirectMemorySize={}m", heap / 2));
    options.extend(jemalloc(start).map(|path| format!("-Dcassandra.libjemalloc={path}")));
    if jvm::leaves_g1(own) {
        options.extend(G1_OPTIONS.map(str::to_owned));
        // Memtables take the heap in arrays of 1 MiB. In a region of under 4 MiB each would take a whole one.
        options.push(format!("-XX:G1HeapRegionSize={}m", if heap < LARGE_HEAP_MIB { 4 } else { 16 }));
    }
    options.extend(jvm::options(heap, own));
    options
}

/// The C library's arenas otherwise grow with the host's cores. What the pod sets itself wins.
pub fn environment(start: &Start) -> BTreeMap<String, String> {
    let ours = [("MALLOC_ARENA_MAX", Some("4".to_owned())), ("LD_PRELOAD", jemalloc(start))];
    let unset = ours.into_iter().filter(|(name, _)| start.container.variable(name).is_none());
    unset.filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
}

fn jemalloc(start: &Start) -> Option<String> {
    start
        .container
        .find("/usr/local/lib", "libjemalloc.so")
        .filter(|_| start.container.variable("LD_PRELOAD").is_none())
}

/// The folder of the machine's architecture has 5.0's native cryptography.
pub fn class_path(conf: &str) -> String {
    format!("{conf}:{LIBRARIES}/*:{LIBRARIES}/{}/*", std::env::consts::ARCH)
}
