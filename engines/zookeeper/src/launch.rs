//! A member's files and command line.

use std::collections::BTreeMap;

use rackwright_core::api::jvm;
use rackwright_core::engine::{LAUNCHER_DIRECTORY, Launch, Start, Tunnel};
use rackwright_core::stored::{MemberState, Part};

use crate::membership::{self, Server};
use crate::{CLIENT_PORT, backup, config, users};

/// A peer's address changes with each restart, so the JVM must not cache it for long.
const DNS_CACHE: &str = "networkaddress.cache.ttl=1\nnetworkaddress.cache.negative.ttl=0\n";

/// A follower calls a new leader five times, by default within 400 ms. A leader that is short of CPU listens later
/// than that, and then waits out `initLimit` for the follower that has given up.
const LEADER_PATIENCE: &str = "-Dzookeeper.leaderConnectDelayDuringRetryMs=750";

/// Voters can turn to a better candidate just after one has counted their votes. By default that one goes on waiting
/// for them for all of `initLimit`, and holds up each server that follows it.
const LEADER_DOUBT: &str = "-Dzookeeper.leader.maxTimeToWaitForEpoch=100";

/// The connections of probes and observations would otherwise fill the log.
const LOGGING: &str = r#"<configuration>
  <appender name="console" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%d{ISO8601} %-5p [%t] %c{0} - %m%n</pattern></encoder>
  </appender>
  <logger name="org.apache.zookeeper.server.NIOServerCnxn" level="WARN"/>
  <logger name="org.apache.zookeeper.server.NettyServerCnxn" level="WARN"/>
  <logger name="org.apache.zookeeper.server.NettyServerCnxnFactory" level="WARN"/>
  <root level="${zookeeper.log.level:-INFO}"><appender-ref ref="console"/></root>
</configuration>
"#;

/// All on the volume: ZooKeeper rewrites its configuration, and a log without its snapshots is of no use.
#[derive(Clone, Hash)]
pub struct Paths {
    pub conf: String,
    pub zoo_cfg: String,
    pub data: String,
    pub my_id: String,
    pub log: String,
    /// Lets an empty server vote, once.
    pub initialize: String,
}

impl Paths {
    pub fn under(directory: &str) -> Self {
        Self {
            conf: format!("{directory}/conf"),
            zoo_cfg: format!("{directory}/conf/zoo.cfg"),
            data: format!("{directory}/data"),
            my_id: format!("{directory}/data/myid"),
            log: format!("{directory}/log"),
            initialize: format!("{directory}/log/initialize"),
        }
    }
}

pub fn launch(start: &Start) -> Result<Launch, String> {
    let paths = Paths::under(start.directory);
    let bin = start
        .container
        .folder_of("zkServer.sh")
        .ok_or("the image has no zkServer.sh on its PATH; is it ZooKeeper's?")?;
    let (dns_cache, logging) = (format!("{}/java.security", paths.conf), format!("{}/logback.xml", paths.conf));
    let mut files = BTreeMap::from([
        (paths.my_id.clone(), format!("{}\n", start.seat.id)),
        (dns_cache.clone(), DNS_CACHE.to_owned()),
        (logging.clone(), LOGGING.to_owned()),
    ]);
    let dynamic_file = committed_membership(start, &paths).unwrap_or_else(|| {
        let file = format!("{}/zoo.cfg.dynamic", paths.conf);
        files.insert(file.clone(), first_membership(start));
        file
    });
    files.insert(paths.zoo_cfg.clone(), config::zoo_cfg(start, &paths.data, &paths.log, &dynamic_file));
    if start.founds() || start.part() == Some(Part::Vote) {
        files.insert(paths.initialize.clone(), String::new());
    }
    let mut arguments = vec![
        format!("-Djava.security.properties={dns_cache}"),
        format!("-Dlogback.configurationFile={logging}"),
        LEADER_PATIENCE.to_owned(),
        LEADER_DOUBT.to_owned(),
    ];
    arguments.extend(jvm::options(start.settings.heap_mib, &start.settings.jvm_options));
    arguments.extend(users::properties(start));
    arguments.extend(["-cp".to_owned(), format!("{bin}/../lib/*:{LAUNCHER_DIRECTORY}/{}", users::PROVIDER)]);
    let setup = Vec::from_iter(backup::restore::setup(start, &paths, &arguments));
    arguments.extend(["org.apache.zookeeper.server.quorum.QuorumPeerMain".to_owned(), paths.zoo_cfg]);
    let tunnels = vec![Tunnel { port: CLIENT_PORT, tls: false }];
    let mut live_files = start.pem_stores()?;
    live_files.insert(users::logins_path(), users::logins_file(start)?);
    Ok(Launch { files, live_files, setup, tunnels, program: "java".to_owned(), arguments, ..Launch::default() })
}

pub fn dynamic_file_of(zoo_cfg: &str) -> Option<&str> {
    zoo_cfg.lines().find_map(|line| line.strip_prefix("dynamicConfigFile="))
}

/// The file that the server last wrote, whose name carries its version. It is newer than any roster, but a
/// server that is not in it cannot start on it, as with a joiner that is restarted before it is added.
fn committed_membership(start: &Start, paths: &Paths) -> Option<String> {
    let zoo_cfg = start.container.read(&paths.zoo_cfg)?;
    let file = dynamic_file_of(&zoo_cfg).filter(|file| !file.ends_with(".dynamic"))?;
    let servers = membership::parse_servers(&start.container.read(file)?)?;
    servers.contains_key(&start.seat.id).then(|| file.to_owned())
}

/// Enough to find the leader. A joiner lists itself as an observer, so that it can be part of no rival quorum.
fn first_membership(start: &Start) -> String {
    let joined = start.roster.seats.iter().filter(|seat| seat.state.is_joined());
    let mut servers: BTreeMap<u32, Server> = joined.map(|seat| (seat.id, Server::of(seat))).collect();
    servers.extend(start.roster.outsiders().iter().filter_map(Server::outside));
    // A recovery counts on a leaver that may be out already if its data is needed. Unlike its part, that still holds
    // when its server starts a second time.
    let part = start.roster.rescue.as_ref().and_then(|rescue| rescue.parts.get(&start.stamp.volume));
    let is_counted_on = start.seat.state == MemberState::Leaving && part == Some(&Part::Follow);
    if matches!(start.seat.state, MemberState::Joining | MemberState::Leaving) && !is_counted_on {
        servers.insert(start.seat.id, Server { voter: false, ..Server::of(start.seat) });
    }
    membership::to_lines(&servers)
}
