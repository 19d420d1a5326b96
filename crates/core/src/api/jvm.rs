//! JVM sizing and settings, for engines that run on one.

use serde_json::Value;

use super::layer::Layer;
use super::quantity::Quantity;
use super::refusal::Refusal;
use super::spec::Resources;

const MIB: u128 = 1 << 20;
const LEAST_HEAP_MIB: u128 = 32;

/// The heap in MiB: `heap`, else half of the memory limit, else half of the request.
pub(crate) fn heap_mib(heap: Option<&Quantity>, resources: &Resources) -> u64 {
    let memory = resources.limits.get("memory").or(resources.requests.get("memory"));
    let bytes = heap.map_or(memory.map_or(0, Quantity::units) / 2, Quantity::units);
    u64::try_from((bytes / MIB).max(LEAST_HEAP_MIB)).unwrap_or(u64::MAX)
}

/// The heap flags, then the user's options.
pub fn options(heap_mib: u64, user_options: &[String]) -> Vec<String> {
    let own = [format!("-Xms{heap_mib}m"), format!("-Xmx{heap_mib}m"), "-XX:+ExitOnOutOfMemoryError".to_owned()];
    own.into_iter().chain(user_options.iter().cloned()).collect()
}

pub(crate) fn check_layer(layer: &Layer) -> Vec<Refusal> {
    let mut refusals = Vec::new();
    if let Some(heap) = layer.tuning.heap.as_ref().filter(|heap| heap.units() < LEAST_HEAP_MIB * MIB) {
        let message = format!("{heap} is under {LEAST_HEAP_MIB}Mi; the units are Kubernetes', such as 512Mi or 2Gi");
        refusals.push(Refusal::new(format!("{}.heap", layer.field), message));
    }
    refusals.extend(layer.check_jvm_options(|option| {
        let problem = if !option.starts_with('-') || option.contains(char::is_control) {
            "must be one JVM option, on one line, starting with a dash"
        } else if option.contains(" -X") || option.contains(" -D") {
            "holds several options; give each its own item"
        } else if ["-Xmx", "-Xms", "-XX:MaxHeapSize"].iter().any(|flag| option.starts_with(flag)) {
            "sizes the heap; set `heap` instead"
        } else {
            return None;
        };
        Some(format!("{option:?} {problem}"))
    }));
    refusals
}

/// Why a JVM's YAML reader would not get this value back from its JSON.
pub fn yaml_flaw(value: &Value) -> Option<&'static str> {
    let unsafe_letter =
        |letter: char| letter.is_control() || "\u{2028}\u{2029}\u{feff}\u{fffe}\u{ffff}".contains(letter);
    value
        .to_string()
        .contains(unsafe_letter)
        .then_some("holds a character that the server's YAML reader would reject or change")
}
