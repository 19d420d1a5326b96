//! A backup's manifest. It is written last, and the backup exists once it does.
//!
//! This is a stored format. A later release must restore every backup that an earlier one wrote.

use jiff::Timestamp;
use jiff::civil::DateTime;
use regex_lite::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::api::version::Version;
use crate::support::json;

const FORMAT: u32 = 1;
const ID_FORMAT: &str = "%Y%m%d-%H%M%S";
const CHECKSUM: &str = "sha256";
const WITHHELD: &str = "WITHHELD";

/// What a person who has only the store needs to know of one backup.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    /// When it began, as text that sorts by time.
    pub id: String,
    /// The cluster's kind.
    pub kind: String,
    /// Its name.
    pub cluster: String,
    /// Its namespace.
    pub namespace: String,
    /// The newest that any member ran.
    pub version: Version,
    /// It has every write that was acknowledged before then.
    pub start_time: Timestamp,
    /// The cluster's, without what may be secret.
    pub spec: Value,
    /// What each member that took part has stored.
    pub parts: Vec<BackupPart>,
}

/// One member's part of a backup.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BackupPart {
    /// Its pod's name.
    pub member: String,
    /// Its group's.
    pub group: String,
    /// Its rack's.
    pub rack: String,
    /// The hash of its list of files.
    pub sha256: String,
    /// What a restore reads.
    pub bytes: u64,
    /// How much of that was new.
    pub sent: u64,
    /// The engine's own.
    pub facts: Value,
}

impl Manifest {
    /// The id of a backup that begins then.
    pub fn id_at(time: Timestamp) -> String {
        time.strftime(ID_FORMAT).to_string()
    }

    /// Whether a backup could have this id.
    pub fn is_id(text: &str) -> bool {
        DateTime::strptime(ID_FORMAT, text).is_ok()
    }

    /// Of all the parts.
    pub fn bytes(&self) -> u64 {
        self.parts.iter().map(|part| part.bytes).fold(0, u64::saturating_add)
    }

    /// As it is stored: with its format, and with a hash of all the rest.
    pub fn to_text(&self) -> String {
        let mut stored = json::value(self);
        stored["format"] = FORMAT.into();
        stored[CHECKSUM] = checksum(&stored).into();
        format!("{stored:#}\n")
    }

    /// The error completes a sentence that begins with the file's name.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let mut stored: Value = serde_json::from_slice(bytes).map_err(|error| format!("is damaged: {error}"))?;
        if let Some(format) = stored["format"].as_u64().filter(|format| *format != u64::from(FORMAT)) {
            return Err(format!("has format {format}, and this release reads format {FORMAT}"));
        }
        let claimed = stored.as_object_mut().and_then(|fields| fields.remove(CHECKSUM));
        if claimed != Some(checksum(&stored).into()) {
            return Err("is damaged: it does not match its own hash".to_owned());
        }
        serde_json::from_value(stored).map_err(|error| format!("is damaged: {error}"))
    }

    /// Takes a cluster's spec in. More people can read a bucket than a namespace, so any setting, variable or argument
    /// that may be a secret is withheld.
    pub fn set_spec(&mut self, spec: &Value) {
        let secret = Regex::new(r"(?i)pass|pwd|secret|token($|[^s])|credential|key($|[^s])|://[^/]*@|://.*\?");
        self.spec = spec.clone();
        self.spec.as_object_mut().map(|fields| fields.remove("bootstrap"));
        withhold(&mut self.spec, &secret.expect("a constant"));
    }
}

fn checksum(stored: &Value) -> String {
    format!("{:x}", Sha256::digest(json::text(stored)))
}

fn withhold(value: &mut Value, secret: &Regex) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| withhold(item, secret)),
        Value::Object(fields) => fields.iter_mut().for_each(|(name, field)| match name.as_str() {
            "config" | "annotations" | "jvmOptions" | "plugins" => withhold_by_name(field, secret),
            // Their names say little of what they hold.
            "env" | "httpHeaders" => {
                let values = field.as_array_mut().into_iter().flatten().filter_map(|entry| entry.get_mut("value"));
                values.for_each(|value| *value = WITHHELD.into());
            }
            "command" | "args" => *field = Value::from([WITHHELD]),
            _ => withhold(field, secret),
        }),
        // Some fractions read back a little different, which would break the hash.
        Value::Number(number) if number.is_f64() => *value = number.to_string().into(),
        _ => {}
    }
}

fn withhold_by_name(value: &mut Value, secret: &Regex) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| withhold_by_name(item, secret)),
        Value::Object(fields) => fields.iter_mut().for_each(|(name, field)| {
            if secret.is_match(name) { *field = WITHHELD.into() } else { withhold_by_name(field, secret) }
        }),
        Value::String(text) if secret.is_match(text) => *text = WITHHELD.to_owned(),
        other => withhold(other, secret),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn manifest(spec: &Value) -> Manifest {
        let header = json!({
            "id": "20270101-000000", "kind": "Any", "cluster": "a", "namespace": "b", "version": "1.2.3",
            "startTime": "2027-01-01T00:00:00Z", "spec": null, "parts": [],
        });
        let mut manifest: Manifest = serde_json::from_value(header).unwrap();
        manifest.set_spec(spec);
        manifest
    }

    #[test]
    fn no_changed_letter_goes_unseen() {
        let manifest = manifest(&json!({"replicas": 3, "resources": {"limits": {"cpu": 0.1}}}));
        let text = manifest.to_text().into_bytes();
        assert_eq!(Manifest::parse(&text), Ok(manifest));
        for at in 0..text.len() {
            let mut changed = text.clone();
            changed[at] ^= 1;
            assert!(Manifest::parse(&changed).is_err(), "{}", String::from_utf8_lossy(&changed));
        }
    }

    #[test]
    fn what_may_be_secret_is_withheld_and_the_rest_is_kept() {
        let sidecar = json!({"name": "side", "args": ["sesame"], "env": [{"name": "DSN", "value": "sesame"}]});
        let text = manifest(&json!({
            "config": {"num_tokens": 8, "ssl.keyStore.password": "sesame", "ldap": {"url": "ldap://a:sesame@b"}},
            "racks": [{"name": "a", "jvmOptions": ["-Dapi.token=sesame", "-Xss1m"]}],
            "plugins": [{"url": "https://example.com/a.zip?sig=sesame"}],
            "podTemplate": {"spec": {"containers": [sidecar]}},
            "users": [{"name": "app", "secretName": "app-password"}],
        }))
        .to_text();
        assert!(!text.contains("sesame"), "{text}");
        for kept in ["\"num_tokens\": 8", "-Xss1m", "app-password", "DSN"] {
            assert!(text.contains(kept), "{kept} is not in {text}");
        }
    }
}
