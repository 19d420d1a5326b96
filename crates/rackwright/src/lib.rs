//! The engines of the two commands, `rackwright` and `kubectl rackwright`. Nothing else names one.

use rackwright_cli::{Registered, register};
use rackwright_search::{Elasticsearch, Nodes, OpenSearch};

/// ZooKeeper, Cassandra, OpenSearch and Elasticsearch.
pub static ENGINES: [Registered; 4] = [
    register::<rackwright_zookeeper::Ensemble>(),
    register::<rackwright_cassandra::Ring>(),
    register::<Nodes<OpenSearch>>(),
    register::<Nodes<Elasticsearch>>(),
];
