panels:
  - title: Requests
    unit: ops
    queries:
      "{{pod}}": rate(packets_received{SELECTED}[$__rate_interval])
  - title: Mean latency
    unit: ms
    queries:
      "{{pod}}": avg_latency{SELECTED}
  - title: Outstanding requests
    queries:
      "{{pod}}": outstanding_requests{SELECTED}
  - title: Connections
    queries:
      "{{pod}}": num_alive_connections{SELECTED}
  - title: Znodes
    queries:
      "{{pod}}": znode_count{SELECTED}
      "{{pod}} ephemeral": ephemerals_count{SELECTED}
  - title: Watches
    queries:
      "{{pod}}": watch_count{SELECTED}
  - title: Data size
    unit: bytes
    queries:
      "{{pod}}": approximate_data_size{SELECTED}
  - title: Time in fsync, each second
    unit: ms
    queries:
      "{{pod}}": rate(fsynctime_sum{SELECTED}[$__rate_interval])
  - title: Elections
    queries:
      "{{pod}}": increase(looking_count{SELECTED}[$__rate_interval])
  - title: Heap
    unit: bytes
    queries:
      "{{pod}}": jvm_memory_bytes_used{SELECTED, area="heap"}
  - title: Share of time in garbage collection
    unit: percentunit
    queries:
      "{{pod}}": sum by (pod) (rate(jvm_gc_collection_seconds_sum{SELECTED}[$__rate_interval]))
  - title: Open files
    queries:
      "{{pod}}": open_file_descriptor_count{SELECTED}
