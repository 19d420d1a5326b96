  - pattern: 'org.apache.cassandra.metrics<type=Table, keyspace=(\w+), scope=(\w+), name=(Read|Write)Latency><>(50|99)thPercentile'
    name: cassandra_table_latency_seconds
    labels: {keyspace: $1, table: $2, operation: $3, quantile: 0.$4}
    valueFactor: 0.000001
    type: GAUGE
  - pattern: 'org.apache.cassandra.metrics<type=Table, keyspace=(\w+), scope=(\w+), name=(Read|Write)Latency><>Count'
    name: cassandra_table_requests_total
    labels: {keyspace: $1, table: $2, operation: $3}
    type: COUNTER
  - pattern: 'org.apache.cassandra.metrics<type=Table, keyspace=(\w+), scope=(\w+), name=(\w+)><>(?:Count|Value)'
    name: cassandra_table_$3
    labels: {keyspace: $1, table: $2}
    type: GAUGE
