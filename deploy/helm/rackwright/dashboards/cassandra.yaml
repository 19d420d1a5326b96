panels:
  - title: Requests
    unit: ops
    queries:
      "{{operation}}": sum by (operation) (rate(cassandra_client_requests_total{SELECTED}[$__rate_interval]))
  - title: Latency, 99th percentile
    unit: s
    queries:
      "{{pod}} {{operation}}": cassandra_client_request_latency_seconds{SELECTED, quantile="0.99"}
  - title: Requests that did not succeed
    unit: ops
    queries:
      "timeouts": sum(rate(cassandra_client_request_timeouts_total{SELECTED}[$__rate_interval]))
      "unavailables": sum(rate(cassandra_client_request_unavailables_total{SELECTED}[$__rate_interval]))
      "failures": sum(rate(cassandra_client_request_failures_total{SELECTED}[$__rate_interval]))
  - title: Data on disk
    unit: bytes
    queries:
      "{{pod}}": cassandra_storage_load{SELECTED}
  - title: Pending compactions
    queries:
      "{{pod}}": cassandra_compaction_pendingtasks{SELECTED}
  - title: Hints being sent
    queries:
      "{{pod}}": cassandra_storage_totalhintsinprogress{SELECTED}
  - title: Pending tasks
    queries:
      "{{pool}}": sum by (pool) (cassandra_thread_pool_pending_tasks{SELECTED})
  - title: Dropped messages
    unit: ops
    queries:
      "{{verb}}": sum by (verb) (rate(cassandra_dropped_messages_total{SELECTED}[$__rate_interval]))
  - title: Clients
    queries:
      "{{pod}}": cassandra_client_connectednativeclients{SELECTED}
  - title: Heap
    unit: bytes
    queries:
      "{{pod}}": jvm_memory_used_bytes{SELECTED, area="heap"}
  - title: Direct memory
    unit: bytes
    queries:
      "{{pod}}": jvm_buffer_pool_used_bytes{SELECTED, pool="direct"}
  - title: Share of time in garbage collection
    unit: percentunit
    queries:
      "{{pod}}": sum by (pod) (rate(jvm_gc_collection_seconds_sum{SELECTED}[$__rate_interval]))
  - title: Busiest tables (needs metrics.byTable)
    unit: ops
    queries:
      "{{keyspace}}.{{table}}": topk(10, sum by (keyspace, table) (rate(cassandra_table_requests_total{SELECTED}[$__rate_interval])))
  - title: Slowest tables (needs metrics.byTable)
    unit: s
    queries:
      "{{keyspace}}.{{table}}": topk(10, max by (keyspace, table) (cassandra_table_latency_seconds{SELECTED, quantile="0.99"}))
  - title: Largest tables (needs metrics.byTable)
    unit: bytes
    queries:
      "{{keyspace}}.{{table}}": topk(10, sum by (keyspace, table) (cassandra_table_livediskspaceused{SELECTED}))
