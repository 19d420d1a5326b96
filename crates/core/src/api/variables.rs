//! `${NAME}` in a setting, which the launcher fills in from the pod's environment. Any other text stays as it is.

use std::collections::BTreeSet;

use serde_json::Value;

/// Every pod has these.
const BUILT_IN: [&str; 4] = ["HOSTNAME", "RACKWRIGHT_POD_IP", "RACKWRIGHT_POD_NAME", "RACKWRIGHT_POD_UID"];
pub(crate) const OPENING: &str = "${";

/// `declared` has the names that the pod's template sets. What `read` gives is not searched again.
pub(crate) fn fill_in(
    value: &mut Value,
    declared: &BTreeSet<String>,
    read: &impl Fn(&str) -> Result<String, String>,
) -> Result<(), String> {
    match value {
        Value::Array(items) => items.iter_mut().try_for_each(|item| fill_in(item, declared, read)),
        Value::Object(fields) => fields.values_mut().try_for_each(|field| fill_in(field, declared, read)),
        Value::String(text) => {
            let mut pieces = text.split(OPENING);
            let mut filled = pieces.next().unwrap_or_default().to_owned();
            for piece in pieces {
                match piece.split_once('}').filter(|(name, _)| BUILT_IN.contains(name) || declared.contains(*name)) {
                    Some((name, rest)) => filled.extend([&read(name)?, rest]),
                    None => filled.extend([OPENING, piece]),
                }
            }
            *text = filled;
            Ok(())
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_variables_of_the_pod_are_filled_in() {
        let mut value = json!({"a": ["${HOSTNAME}-${ZONE}", 1], "b": "${HOME} $ZONE ${ ${${ZONE}} ${ZONE"});
        fill_in(&mut value, &["ZONE".to_owned()].into(), &|name| Ok(name.to_lowercase())).unwrap();
        assert_eq!(value, json!({"a": ["hostname-zone", 1], "b": "${HOME} $ZONE ${ ${zone} ${ZONE"}));
    }
}
