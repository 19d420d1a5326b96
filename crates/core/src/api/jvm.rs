//! JVM sizing and settings, for engines that run on one.

use serde_json::Value;

use super::layer::Layer;
use super::quantity::Quantity;
use super::refusal::Refusal;
use super::spec::Resources;

const MIB: u128 = 1 << 20;
const LEAST_HEAP_MIB: u128 = 32;

/// Just past this the JVM's pointers double in size, and the heap holds less.
const LARGEST_DEFAULT_HEAP: u128 = 31 << 30;
const G1: &str = "G1";
const COLLECTORS: [&str; 7] = [G1, "Parallel", "Serial", "Z", "Shenandoah", "ConcMarkSweep", "Epsilon"];
/// By their beginnings. Those that take a share of the memory would lose to ours in silence.
const HEAP_OPTIONS: [&str; 8] = [
    "-Xmx",
    "-Xms",
    "-XX:MaxHeapSize",
    "-XX:MinHeapSize",
    "-XX:InitialHeapSize",
    "-XX:MaxRAM",
    "-XX:MinRAM",
    "-XX:InitialRAM",
];

/// The heap in MiB: `heap`, else a share of the memory limit, else of the request.
pub(crate) fn heap_mib(heap: Option<&Quantity>, resources: &Resources, percent: u8) -> u64 {
    let memory = resources.limits.get("memory").or(resources.requests.get("memory"));
    let share = memory.map_or(0, Quantity::units).saturating_mul(percent.into()) / 100;
    let bytes = heap.map_or(share.min(LARGEST_DEFAULT_HEAP), Quantity::units);
    u64::try_from((bytes / MIB).max(LEAST_HEAP_MIB)).unwrap_or(u64::MAX)
}

/// The heap flags, then the user's options.
///
/// The JVM refuses two collectors. So the last that the user names takes the place of the others, and of G1.
pub fn options(heap_mib: u64, user_options: &[String]) -> Vec<String> {
    let own = [format!("-Xms{heap_mib}m"), format!("-Xmx{heap_mib}m"), "-XX:+ExitOnOutOfMemoryError".to_owned()];
    let without_g1 = (!leaves_g1(user_options)).then(|| "-XX:-UseG1GC".to_owned());
    let chosen = chosen_collector(user_options);
    let kept = user_options.iter().filter(|option| collector(option).is_none_or(|named| Some(named) == chosen));
    own.into_iter().chain(without_g1).chain(kept.cloned()).collect()
}

/// Whether these options name no collector other than G1.
pub fn leaves_g1(user_options: &[String]) -> bool {
    chosen_collector(user_options).is_none_or(|chosen| chosen == G1)
}

fn chosen_collector(options: &[String]) -> Option<&str> {
    options.iter().rev().find_map(|option| collector(option))
}

fn collector(option: &str) -> Option<&str> {
    option.strip_prefix("-XX:+Use")?.strip_suffix("GC").filter(|name| COLLECTORS.contains(name))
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
        } else if HEAP_OPTIONS.iter().any(|flag| option.starts_with(flag)) {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_default_heap_has_a_ceiling() {
        let quantity = |text| Quantity::parse(text).unwrap();
        let limit = |text| Resources { limits: [("memory".into(), quantity(text))].into(), ..Resources::default() };
        assert_eq!(heap_mib(None, &limit("8Gi"), 50), 4096);
        assert_eq!(heap_mib(None, &limit("64Gi"), 50), 31 << 10);
        assert_eq!(heap_mib(Some(&quantity("48Gi")), &limit("64Gi"), 50), 48 << 10);
    }

    #[test]
    fn the_last_collector_is_the_only_one() {
        let given = |line: &str| options(64, &Vec::from_iter(line.split(' ').map(String::from)))[3..].join(" ");
        assert_eq!(given("-XX:+UseZGC -Da -XX:+UseParallelGC"), "-XX:-UseG1GC -Da -XX:+UseParallelGC");
        assert_eq!(given("-XX:+UseZGC -XX:+UseG1GC"), "-XX:+UseG1GC");
        assert_eq!(given("-XX:+UseMaximumCompactionOnSystemGC"), "-XX:+UseMaximumCompactionOnSystemGC");
    }
}
