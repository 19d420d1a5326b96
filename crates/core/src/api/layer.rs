//! The places in a spec that tune members: its top, a group, and a rack of either.

use std::collections::BTreeMap;

use serde_json::Value;

use super::refusal::Refusal;
use super::spec::Tuning;

/// One such place.
#[derive(Clone, Copy, Debug)]
pub struct Layer<'a> {
    /// Where it is, such as `spec.racks[0]`.
    pub field: &'a str,
    /// What it sets.
    pub tuning: &'a Tuning,
    pub(crate) dotted: bool,
}

/// Nested maps as names with dots. A setting that is spelled both ways comes twice.
pub fn dotted<'a>(entries: impl IntoIterator<Item = (&'a String, &'a Value)>) -> Vec<(String, Value)> {
    let flat = entries.into_iter().flat_map(|(key, value)| match value {
        Value::Object(inner) => dotted(inner).into_iter().map(|(rest, it)| (format!("{key}.{rest}"), it)).collect(),
        _ => vec![(key.clone(), value.clone())],
    });
    flat.collect()
}

impl Layer<'_> {
    /// Its `config`, as the engine gets it.
    pub(crate) fn config(&self) -> Vec<(String, Value)> {
        if self.dotted { dotted(&self.tuning.config) } else { self.tuning.config.clone().into_iter().collect() }
    }

    /// Refuses each key of its `config` for which `problem` gives one.
    pub fn check_config(&self, problem: impl Fn(&str, &Value) -> Option<&'static str>) -> Vec<Refusal> {
        let (config, mut seen) = (self.config(), BTreeMap::new());
        let refusals = config.iter().filter_map(|(key, value)| {
            let is_twice = seen.insert(key, value).is_some_and(|other| other != value);
            let twice = is_twice.then_some("is given twice, with dots and as a map; spell it one way");
            Some(Refusal::new(format!("{}.config.{key}", self.field), problem(key, value).or(twice)?))
        });
        refusals.collect()
    }

    /// Refuses each of its `jvmOptions` for which `problem` gives one.
    pub fn check_jvm_options<Text: Into<String>>(&self, problem: impl Fn(&str) -> Option<Text>) -> Vec<Refusal> {
        let refusal = |(at, option)| Some(Refusal::new(format!("{}.jvmOptions[{at}]", self.field), problem(option)?));
        self.tuning.jvm_options.iter().map(String::as_str).enumerate().filter_map(refusal).collect()
    }
}

/// A setting's value as a server reads it, so that `true` and `"true"` are alike.
pub fn setting_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Whether a server reads the two alike.
pub fn is_same_setting(one: &Value, other: &Value) -> bool {
    setting_text(one) == setting_text(other)
}
