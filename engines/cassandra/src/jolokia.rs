//! Calls to a node's JMX beans, through the Jolokia agent.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use rackwright_core::stored::{Credentials, SecretData};
use rackwright_core::view::{Access, tunnel_entrance};
use rackwright_tunnel::http;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

pub const PORT: u16 = 8778;

pub const STORAGE_SERVICE: &str = "org.apache.cassandra.db:type=StorageService";
pub const COMPACTION_MANAGER: &str = "org.apache.cassandra.db:type=CompactionManager";
pub const STREAM_MANAGER: &str = "org.apache.cassandra.net:type=StreamManager";
pub const VALIDATIONS: &str =
    "org.apache.cassandra.metrics:type=ThreadPools,path=internal,scope=ValidationExecutor,name=CompletedTasks";
/// A bean, and the one attribute that may be written.
pub const LOGIN_CONSISTENCY: (&str, &str) = ("org.apache.cassandra.auth:type=AuthProperties", "ReadConsistencyLevel");
/// The agent in `java/` has it, while the cluster is being restored.
const IMPORTER: &str = "io.rackwright:type=Importer";
pub const GOSSIPER: &str = "org.apache.cassandra.net:type=Gossiper";
const SNITCH: &str = "org.apache.cassandra.db:type=EndpointSnitchInfo";
const MESSAGING: &str = "org.apache.cassandra.net:type=MessagingService";

/// A bean and one of its operations. An overloaded one needs its signature, and the policy matches that text.
pub struct Operation(&'static str, &'static str);

pub const REPLICATION_OF: Operation = Operation(STORAGE_SERVICE, "getKeyspaceReplicationInfo");
pub const DATACENTER_OF: Operation = Operation(SNITCH, "getDatacenter");
pub const CLEAN_UP: Operation =
    Operation(STORAGE_SERVICE, "forceKeyspaceCleanup(int,java.lang.String,[Ljava.lang.String;)");
pub const REBUILD: Operation =
    Operation(STORAGE_SERVICE, "rebuild(java.lang.String,java.lang.String,java.lang.String,java.lang.String)");
pub const REPAIR: Operation = Operation(STORAGE_SERVICE, "repairAsync");
pub const REPAIR_STATUS: Operation = Operation(STORAGE_SERVICE, "getParentRepairStatus");
pub const RESUME_BOOTSTRAP: Operation = Operation(STORAGE_SERVICE, "resumeBootstrap");
pub const DECOMMISSION: Operation = Operation(STORAGE_SERVICE, "decommission");
pub const REMOVE_NODE: Operation = Operation(STORAGE_SERVICE, "removeNode");
pub const ASSASSINATE: Operation = Operation(GOSSIPER, "assassinateEndpoint");
pub const DRAIN: Operation = Operation(STORAGE_SERVICE, "drain");
pub const STOP_COMPACTION: Operation = Operation(COMPACTION_MANAGER, "stopCompaction");
pub const STOP_REPAIRS: Operation = Operation(STORAGE_SERVICE, "forceTerminateAllRepairSessions");
pub const RELOAD_SEEDS: Operation = Operation(GOSSIPER, "reloadSeeds");

pub const RELOAD_CERTIFICATES: Operation = Operation(MESSAGING, "reloadSslCertificates");
pub const UPGRADE_SSTABLES: Operation =
    Operation(STORAGE_SERVICE, "upgradeSSTables(java.lang.String,boolean,long,int,[Ljava.lang.String;)");
pub const SNAPSHOT: Operation =
    Operation(STORAGE_SERVICE, "takeSnapshot(java.lang.String,java.util.Map,[Ljava.lang.String;)");
pub const CLEAR_SNAPSHOT: Operation = Operation(STORAGE_SERVICE, "clearSnapshot(java.lang.String,[Ljava.lang.String;)");

pub const IMPORT_SSTABLES: Operation = Operation(IMPORTER, "load");
pub const STREAM_SSTABLES: Operation = Operation(STORAGE_SERVICE, "bulkLoad");

const ALLOWED: [Operation; 20] = [
    DATACENTER_OF,
    IMPORT_SSTABLES,
    STREAM_SSTABLES,
    CLEAR_SNAPSHOT,
    STOP_COMPACTION,
    STOP_REPAIRS,
    RELOAD_CERTIFICATES,
    UPGRADE_SSTABLES,
    SNAPSHOT,
    REPLICATION_OF,
    CLEAN_UP,
    REBUILD,
    REPAIR,
    REPAIR_STATUS,
    RESUME_BOOTSTRAP,
    DECOMMISSION,
    REMOVE_NODE,
    ASSASSINATE,
    DRAIN,
    RELOAD_SEEDS,
];

/// With the default executor, one long call would hold up every other.
pub fn agent_settings(Credentials { username, password }: &Credentials, policy_file: &str) -> String {
    format!(
        "host=127.0.0.1\nport={PORT}\nuser={username}\npassword={password}\npolicyLocation=file://{policy_file}\n\
         executor=cached\nmaxCollectionSize=0\nincludeStackTrace=false\ndiscoveryEnabled=false\n"
    )
}

/// Allows reading these beans, and the operations and the attribute above. The empty `commands` denies all else.
pub fn policy() -> String {
    let bean = |name: &str| {
        let operations = ALLOWED.iter().filter(|operation| operation.0 == name);
        let operations: String =
            operations.map(|operation| format!("<operation>{}</operation>", operation.1)).collect();
        format!("<mbean><name>{name}</name><attribute mode=\"read\">*</attribute>{operations}</mbean>\n")
    };
    let beans =
        [STORAGE_SERVICE, COMPACTION_MANAGER, STREAM_MANAGER, VALIDATIONS, GOSSIPER, MESSAGING, SNITCH, IMPORTER]
            .map(bean)
            .concat();
    let (bean, attribute) = LOGIN_CONSISTENCY;
    let written = format!("<mbean><name>{bean}</name><attribute>{attribute}</attribute></mbean>\n");
    format!("<restrict><http><method>post</method></http><commands/><allow>\n{beans}{written}</allow></restrict>\n")
}

/// The kernel accepts connections for a frozen JVM too. Any answer will do, and this one is a refusal.
pub async fn answers_here() -> io::Result<u8> {
    let mut agent = TcpStream::connect(("127.0.0.1", PORT)).await?;
    agent.write_all(b"HEAD / HTTP/1.0\r\n\r\n").await?;
    agent.read_u8().await
}

pub struct Agent {
    http: http::Client,
    url: String,
    login: Credentials,
}

/// A failure arrives as HTTP 200, with its own status inside.
#[derive(Debug, Deserialize)]
pub struct Reply {
    status: u16,
    #[serde(default)]
    value: Value,
    error: Option<String>,
}

impl Reply {
    pub fn value<T: DeserializeOwned>(&self) -> Result<T, String> {
        match self.status {
            200 => T::deserialize(&self.value).map_err(|error| format!("unexpected reply: {error}")),
            status => Err(self.error.clone().unwrap_or_else(|| format!("status {status}"))),
        }
    }
}

pub fn read(bean: &str, attribute: &str) -> Value {
    json!({"type": "read", "mbean": bean, "attribute": attribute})
}

/// Its reply is the value before.
pub fn write(bean: &str, attribute: &str, value: &str) -> Value {
    json!({"type": "write", "mbean": bean, "attribute": attribute, "value": value})
}

pub fn exec(Operation(bean, operation): Operation, arguments: Value) -> Value {
    json!({"type": "exec", "mbean": bean, "operation": operation, "arguments": arguments})
}

impl Agent {
    pub fn of(access: &Access, member: &str) -> Result<Self, String> {
        Self::at(access.socket(member, PORT)?, &access.secrets)
    }

    pub fn in_this_pod(secrets: &SecretData) -> Result<Self, String> {
        Self::at((Ipv4Addr::LOCALHOST, tunnel_entrance(PORT)).into(), secrets)
    }

    #[cfg(test)]
    pub fn plaintext(address: SocketAddr) -> Self {
        let _ = rackwright_core::stored::cryptography().install_default();
        let http = http::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let login = Credentials { username: String::new(), password: String::new() };
        Self { http, url: format!("http://{address}/jolokia/"), login }
    }

    fn at(entrance: SocketAddr, secrets: &SecretData) -> Result<Self, String> {
        let http = http::client(secrets)?;
        Ok(Self { http, url: format!("https://{entrance}/jolokia/"), login: secrets.operator()? })
    }

    /// One reply for each request, in order.
    pub async fn send(&self, requests: &[Value], deadline: Option<Duration>) -> Result<Vec<Reply>, String> {
        let mut post =
            self.http.post(&self.url).basic_auth(&self.login.username, Some(&self.login.password)).json(requests);
        if let Some(deadline) = deadline {
            post = post.timeout(deadline);
        }
        let replies = http::send(post).await.and_then(|reply| reply.json::<Vec<Reply>>());
        let replies = replies.map_err(|error| format!("Jolokia: {error}"))?;
        (replies.len() == requests.len()).then_some(replies).ok_or_else(|| "Jolokia: replies are missing".to_owned())
    }

    pub async fn call<T: DeserializeOwned>(&self, request: Value, deadline: Option<Duration>) -> Result<T, String> {
        self.send(&[request], deadline).await?[0].value()
    }
}
