# What the Prometheus agent serves. Those of tables are an option: there can be thousands, which slow a scrape.
lowercaseOutputName: true
includeObjectNames:
  - org.apache.cassandra.metrics:type=ClientRequest,scope=Read,*
  - org.apache.cassandra.metrics:type=ClientRequest,scope=Write,*
  - org.apache.cassandra.metrics:type=Storage,*
  - org.apache.cassandra.metrics:type=Compaction,name=PendingTasks
  - org.apache.cassandra.metrics:type=Compaction,name=BytesCompacted
  - org.apache.cassandra.metrics:type=Client,name=connectedNativeClients
  - org.apache.cassandra.metrics:type=ThreadPools,name=PendingTasks,*
  - org.apache.cassandra.metrics:type=DroppedMessage,name=Dropped,scope=MUTATION_REQ
  - org.apache.cassandra.metrics:type=DroppedMessage,name=Dropped,scope=READ_REQ
rules:
  - pattern: 'org.apache.cassandra.metrics<type=ClientRequest, scope=(\w+), name=Latency><>(50|99)thPercentile'
    name: cassandra_client_request_latency_seconds
    labels: {operation: $1, quantile: 0.$2}
    valueFactor: 0.000001
    type: GAUGE
  - pattern: 'org.apache.cassandra.metrics<type=ClientRequest, scope=(\w+), name=Latency><>Count'
    name: cassandra_client_requests_total
    labels: {operation: $1}
    type: COUNTER
  - pattern: 'org.apache.cassandra.metrics<type=ClientRequest, scope=(\w+), name=(Timeouts|Unavailables|Failures)><>Count'
    name: cassandra_client_request_$2_total
    labels: {operation: $1}
    type: COUNTER
  - pattern: 'org.apache.cassandra.metrics<type=ThreadPools, path=\w+, scope=([^,]+), name=PendingTasks><>Value'
    name: cassandra_thread_pool_pending_tasks
    labels: {pool: $1}
    type: GAUGE
  - pattern: 'org.apache.cassandra.metrics<type=DroppedMessage, scope=(\w+), name=Dropped><>Count'
    name: cassandra_dropped_messages_total
    labels: {verb: $1}
    type: COUNTER
  - pattern: 'org.apache.cassandra.metrics<type=(Storage|Compaction|Client), name=(\w+)><>(?:Count|Value)'
    name: cassandra_$1_$2
