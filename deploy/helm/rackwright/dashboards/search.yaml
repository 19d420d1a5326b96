panels:
  - title: Health
    queries:
      "{{rackwright_io_cluster}} {{name}}": max by (rackwright_io_cluster, name) (search_cluster_status{SELECTED})
  - title: Shards
    queries:
      "{{rackwright_io_cluster}} active": max by (rackwright_io_cluster) (search_cluster_active_shards{SELECTED})
      "{{rackwright_io_cluster}} relocating": max by (rackwright_io_cluster) (search_cluster_relocating_shards{SELECTED})
      "{{rackwright_io_cluster}} initializing": max by (rackwright_io_cluster) (search_cluster_initializing_shards{SELECTED})
      "{{rackwright_io_cluster}} unassigned": max by (rackwright_io_cluster) (search_cluster_unassigned_shards{SELECTED})
  - title: Documents
    queries:
      "{{pod}}": search_documents{SELECTED}
  - title: Indexing
    unit: ops
    queries:
      "{{pod}}": rate(search_indexed_total{SELECTED}[$__rate_interval])
  - title: Queries
    unit: ops
    queries:
      "{{pod}}": rate(search_queries_total{SELECTED}[$__rate_interval])
  - title: Time at work, each second
    unit: s
    queries:
      "{{pod}} indexing": rate(search_indexing_seconds_total{SELECTED}[$__rate_interval])
      "{{pod}} queries": rate(search_query_seconds_total{SELECTED}[$__rate_interval])
      "{{pod}} merges": rate(search_merge_seconds_total{SELECTED}[$__rate_interval])
  - title: Queued tasks
    queries:
      "{{name}}": sum by (name) (search_thread_pool_queued{SELECTED})
  - title: Refused work
    unit: ops
    queries:
      "{{pod}} rejected": sum by (pod) (rate(search_thread_pool_rejected_total{SELECTED}[$__rate_interval]))
      "{{pod}} breakers": sum by (pod) (rate(search_breaker_trips_total{SELECTED}[$__rate_interval]))
  - title: Volume in use
    unit: percentunit
    queries:
      "{{pod}}": 1 - search_volume_available_bytes{SELECTED} / search_volume_bytes{SELECTED}
  - title: Heap in use
    unit: percentunit
    queries:
      "{{pod}}": search_heap_used_bytes{SELECTED} / search_heap_max_bytes{SELECTED}
  - title: Share of time in garbage collection
    unit: percentunit
    queries:
      "{{pod}}": sum by (pod) (rate(search_collection_seconds_total{SELECTED}[$__rate_interval]))
  - title: CPU cores
    queries:
      "{{pod}}": rate(search_cpu_seconds_total{SELECTED}[$__rate_interval])
