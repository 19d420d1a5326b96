//! `zoo.cfg`: the operator's defaults, the user's settings, and the keys that the operator owns.

use std::collections::BTreeMap;

use rackwright_core::api::{Layer, Refusal, is_same_setting, setting_text};
use rackwright_core::engine::Start;
use serde_json::Value;

use crate::four_letter::WORDS;
use crate::{CLIENT_PORT, METRICS_PORT, tls, users};

const WORDS_KEY: &str = "4lw.commands.whitelist";

const DEFAULTS: [(&str, &str); 9] = [
    ("tickTime", "2000"),
    ("initLimit", "10"),
    ("syncLimit", "5"),
    // A follower that has a new leader's old address looks it up again only when this many ticks are over.
    ("connectToLearnerMasterLimit", "2"),
    ("autopurge.purgeInterval", "1"),
    ("autopurge.snapRetainCount", "3"),
    // The AdminServer shows every setting and every session to anyone who asks.
    ("admin.enableServer", "false"),
    ("admin.serverAddress", "127.0.0.1"),
    // A new pod's name does not resolve at once, not even to itself.
    ("quorumListenOnAllIPs", "true"),
];

const FIXED: [(&str, &str); 5] = [
    ("reconfigEnabled", "true"),
    ("standaloneEnabled", "false"),
    // An empty server neither votes nor stands for election until it has synced.
    ("db.autocreate", "false"),
    ("electionPortBindRetry", "0"),
    ("metricsProvider.className", "org.apache.zookeeper.metrics.prometheus.PrometheusMetricsProvider"),
];

const OWNED: [&str; 14] = [
    "clientPort",
    "clientPortAddress",
    "client.portUnification",
    "dataDir",
    "dataLogDir",
    "dynamicConfigFile",
    "electionAlg",
    "metricsProvider.httpPort",
    "oraclePath",
    "peerType",
    "portUnification",
    "sessionRequireClientSASLAuth",
    "skipACL",
    "version",
];
const OWNED_PREFIXES: [&str; 6] =
    ["server.", "group", "weight", "DigestAuthenticationProvider.", "secureClientPort", "ssl"];

pub fn is_owned(key: &str) -> bool {
    OWNED.contains(&key)
        || FIXED.iter().any(|(fixed, _)| *fixed == key)
        || OWNED_PREFIXES.iter().any(|prefix| key.starts_with(prefix))
}

fn is_in_force(key: &str, value: &Value) -> bool {
    let ports = [("clientPort", CLIENT_PORT), ("metricsProvider.httpPort", METRICS_PORT)]
        .map(|(key, port)| (key, Value::from(port)));
    let mut own = FIXED.map(|(key, value)| (key, Value::from(value))).into_iter().chain(ports);
    own.any(|(name, own)| name == key && is_same_setting(&own, value))
}

pub fn check(layer: &Layer) -> Vec<Refusal> {
    // Most settings can also be given as a system property.
    let as_property = |option: &str| {
        let property = option.strip_prefix("-Dzookeeper.")?;
        let (key, value) = property.split_once('=').unwrap_or((property, ""));
        (is_owned(key) && !is_in_force(key, &value.into())).then(|| format!("the operator owns {key}"))
    };
    [layer.check_config(problem), layer.check_jvm_options(as_property)].concat()
}

fn problem(key: &str, value: &Value) -> Option<&'static str> {
    if key.is_empty() || !key.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-".contains(letter)) {
        return Some("a setting's name holds only letters, digits, dots, dashes and underscores");
    }
    if is_owned(key) {
        return (!is_in_force(key, value)).then_some("the operator owns this setting");
    }
    match value {
        Value::Array(_) => Some("must be a single value; write a list as text with commas"),
        // ZooKeeper rewrites its file with no escaping, where a line break would start another setting.
        Value::String(text) if text.contains(char::is_control) => {
            Some("cannot hold a line break or another control character")
        }
        Value::String(text) if text.contains("\\u") => {
            Some("cannot hold \\u, which ZooKeeper would misread in its own file")
        }
        Value::String(text) if text.trim() != text => {
            Some("cannot begin or end with a space, which ZooKeeper would drop")
        }
        _ => None,
    }
}

pub fn zoo_cfg(start: &Start, data: &str, log: &str, dynamic_file: &str) -> String {
    let mut settings: BTreeMap<&str, String> =
        DEFAULTS.iter().map(|(key, value)| (*key, (*value).to_owned())).collect();
    for (key, value) in &start.settings.config {
        settings.insert(key, setting_text(value));
    }
    let words = settings.get(WORDS_KEY).map_or(WORDS.to_owned(), |more| format!("{WORDS},{more}"));
    settings.extend(tls::settings(start));
    settings.extend(users::settings(start));
    settings.extend(FIXED.map(|(key, value)| (key, value.to_owned())));
    settings.extend([
        (WORDS_KEY, words),
        ("dataDir", data.to_owned()),
        ("dataLogDir", log.to_owned()),
        ("dynamicConfigFile", dynamic_file.to_owned()),
        ("metricsProvider.httpPort", METRICS_PORT.to_string()),
    ]);
    settings.iter().map(|(key, value)| format!("{key}={}\n", escape(value))).collect()
}

/// Java reads a properties file as Latin-1, with backslash escapes.
fn escape(value: &str) -> String {
    let unit = |unit: u16| match u8::try_from(unit) {
        Ok(b'\\') => r"\\".to_owned(),
        Ok(plain @ b' '..=b'~') => char::from(plain).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    value.encode_utf16().map(unit).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_outside_ascii_and_backslashes_are_escaped() {
        assert_eq!(escape(r"a\b #c=d: é😀"), r"a\\b #c=d: \u00e9\ud83d\ude00");
    }
}
