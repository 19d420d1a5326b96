//! A node's statistics as Prometheus reads them. The launcher serves these, so no plugin is needed.

use std::fmt::Write;

use rackwright_core::stored::SecretData;
use serde_json::{Value, json};

use crate::{Product, observe};

const OF_THE_NODE: &str =
    "_nodes/_local/stats/jvm,process,fs,http,thread_pool,breaker,indices/docs,store,indexing,search,merge,segments";

/// Each with its place in the reply. A star stands for any key, which becomes the label `name`.
const NODE_SERIES: [(&str, &str); 24] = [
    ("documents", "indices/docs/count"),
    ("store_bytes", "indices/store/size_in_bytes"),
    ("segments", "indices/segments/count"),
    ("indexed_total", "indices/indexing/index_total"),
    ("indexing_failures_total", "indices/indexing/index_failed"),
    ("indexing_seconds_total", "indices/indexing/index_time_in_millis"),
    ("queries_total", "indices/search/query_total"),
    ("query_seconds_total", "indices/search/query_time_in_millis"),
    ("fetches_total", "indices/search/fetch_total"),
    ("fetch_seconds_total", "indices/search/fetch_time_in_millis"),
    ("merge_seconds_total", "indices/merges/total_time_in_millis"),
    ("heap_used_bytes", "jvm/mem/heap_used_in_bytes"),
    ("heap_max_bytes", "jvm/mem/heap_max_in_bytes"),
    ("collections_total", "jvm/gc/collectors/*/collection_count"),
    ("collection_seconds_total", "jvm/gc/collectors/*/collection_time_in_millis"),
    ("cpu_seconds_total", "process/cpu/total_in_millis"),
    ("open_files", "process/open_file_descriptors"),
    ("volume_bytes", "fs/total/total_in_bytes"),
    ("volume_available_bytes", "fs/total/available_in_bytes"),
    ("http_connections", "http/current_open"),
    ("thread_pool_active", "thread_pool/*/active"),
    ("thread_pool_queued", "thread_pool/*/queue"),
    ("thread_pool_rejected_total", "thread_pool/*/rejected"),
    ("breaker_trips_total", "breakers/*/tripped"),
];
const CLUSTER_SERIES: [(&str, &str); 7] = [
    ("cluster_status", "status/*"),
    ("cluster_nodes", "number_of_nodes"),
    ("cluster_active_shards", "active_shards"),
    ("cluster_relocating_shards", "relocating_shards"),
    ("cluster_initializing_shards", "initializing_shards"),
    ("cluster_unassigned_shards", "unassigned_shards"),
    ("cluster_pending_tasks", "number_of_pending_tasks"),
];

/// A node that has no manager still tells of itself.
pub async fn page<P: Product>(secrets: &SecretData) -> Result<String, String> {
    let server = observe::here::<P>(secrets)?;
    let (stats, health) = futures::join!(server.get::<Value>(OF_THE_NODE), server.get("_cluster/health?local=true"));
    let stats = stats?;
    let node = stats["nodes"].as_object().and_then(|nodes| nodes.values().next()).ok_or("the reply has no node")?;
    Ok(write(&NODE_SERIES, node) + &health.map(of_cluster).unwrap_or_default())
}

fn of_cluster(mut health: Value) -> String {
    let Some(status) = health["status"].as_str() else { return String::new() };
    let colours = ["green", "yellow", "red"].map(|colour| (colour.to_owned(), json!(u8::from(colour == status))));
    health["status"] = Value::from_iter(colours);
    write(&CLUSTER_SERIES, &health)
}

fn write(series: &[(&str, &str)], reply: &Value) -> String {
    let mut page = String::new();
    for (name, path) in series {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        let scale = if path.ends_with("_in_millis") { 1000.0 } else { 1.0 };
        let (outer, inner) = path.split_once("/*").map_or((*path, None), |(outer, inner)| (outer, Some(inner)));
        let found = reply.pointer(&format!("/{outer}"));
        let samples = match inner.zip(found.and_then(Value::as_object)) {
            Some((inner, all)) => {
                all.iter().map(|(key, it)| (format!("{{name={}}}", json!(key)), it.pointer(inner))).collect()
            }
            None => vec![(String::new(), found)],
        };
        writeln!(page, "# TYPE search_{name} {kind}").expect("a String takes every write");
        page.extend(
            samples
                .iter()
                .filter_map(|(label, value)| Some(format!("search_{name}{label} {}\n", (*value)?.as_f64()? / scale))),
        );
    }
    page
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_in_seconds_and_what_the_reply_lacks_has_no_series() {
        let node = json!({"jvm": {"gc": {"collectors": {"G1 \"young\"": {"collection_time_in_millis": 1500}}}}});
        let page = write(&NODE_SERIES, &node) + &of_cluster(json!({"status": "yellow", "number_of_nodes": 3}));
        let samples = Vec::from_iter(page.lines().filter(|line| !line.starts_with('#') && !line.ends_with(" 0")));
        assert_eq!(
            samples,
            [
                r#"search_collection_seconds_total{name="G1 \"young\""} 1.5"#,
                r#"search_cluster_status{name="yellow"} 1"#,
                "search_cluster_nodes 3"
            ]
        );
    }
}
