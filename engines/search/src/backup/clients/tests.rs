//! No server in the lab has a client for object storage. These names are those in the products' source.

use rackwright_core::engine::{Container, Launch};
use rackwright_core::stored::{Credentials, Roster, Stamp};

use super::*;
use crate::{Elasticsearch, OpenSearch};

struct OnEks;

impl Container for OnEks {
    fn read(&self, path: &str) -> Option<String> {
        (path == WEB_IDENTITY).then(String::new)
    }

    fn find(&self, _: &str, _: &str) -> Option<String> {
        None
    }

    fn folder_of(&self, _: &str) -> Option<String> {
        None
    }

    fn bcrypt(&self, _: &str) -> Result<String, String> {
        Ok(String::new())
    }
}

/// The launch, the settings of the store, and the setup as text.
fn launch<P: Product>(store: Value, keys: &[(&str, &str)]) -> (Launch, Value, String) {
    let mut secrets = SecretData::default();
    for side in [rackwright_core::stored::PEER, rackwright_core::stored::CLIENT] {
        [side.pair.key, side.pair.certificate, side.trusted, "operator-password"]
            .iter()
            .for_each(|key| secrets.set(*key, "x"));
    }
    keys.iter().for_each(|(key, value)| secrets.set(*key, *value));
    let seat = json!({"name": "a-0", "id": 1, "group": "g", "rack": "a", "host": "h", "state": "Joined", "voter": true, "volume": "v"});
    let settings = json!({
        "version": P::UPGRADE[1], "heapMib": 1, "peerTls": "Only", "clientTls": "Required", "config": {"path.repo": "/own"},
        "jvmOptions": [], "own": {"plugins": []}, "store": store,
    });
    let start = Start {
        seat: &serde_json::from_value(seat).unwrap(),
        stamp: &Stamp::default(),
        roster: &Roster::default(),
        settings: &serde_json::from_value(settings).unwrap(),
        credentials: &Credentials { username: "admin".into(), password: "x".into() },
        secrets: &secrets,
        address: "10.0.0.1",
        directory: "/data",
        container: &OnEks,
    };
    let (launch, mut own) = (crate::launch::launch::<P>(&start).unwrap(), super::settings::<P>(&start));
    own.retain(|_, value| !value.is_null());
    let setup = format!("{:?}", launch.setup).replace(['"', ','], "");
    (launch, json!(own), setup)
}

#[test]
fn keys_reach_the_keystore_through_files_and_only_opensearch_needs_a_plugin() {
    let store = json!({"url": "s3://b", "endpoint": "https://s3.example.com", "region": "eu", "secretName": "keys"});
    let keys = [("backup-keys.AWS_ACCESS_KEY_ID", "id"), ("backup-keys.AWS_SECRET_ACCESS_KEY", "sesame\n")];
    let (launched, settings, setup) = launch::<OpenSearch>(store.clone(), &keys);
    let expected = json!({
        "s3.client.rackwright.endpoint": "https://s3.example.com",
        "s3.client.rackwright.path_style_access": true,
        "s3.client.rackwright.region": "eu",
    });
    assert_eq!(settings, expected);
    let file = key_file("s3.client.rackwright.secret_key");
    assert_eq!(launched.live_files[&file], "sesame");
    assert!(
        setup.contains(&format!("s3.client.rackwright.secret_key {file}")) && setup.contains("--batch repository-s3")
    );
    assert!(!setup.contains("sesame") && !setup.contains("session_token") && !setup.contains("keytool"), "{setup}");
    assert!(!launch::<Elasticsearch>(store, &keys).2.contains("--batch"));
}

#[test]
fn a_workload_identity_an_authority_and_a_claim_each_have_their_setup() {
    let (_, settings, setup) = launch::<OpenSearch>(json!({"url": "s3://b"}), &[]);
    assert_eq!(settings["s3.client.rackwright.identity_token_file"], WEB_IDENTITY_LINK);
    assert!(setup.contains(WEB_IDENTITY) && !setup.contains("keystore"), "{setup}");

    let two = "-----BEGIN CERTIFICATE-----\nx\n-----END CERTIFICATE-----\n".repeat(2);
    let (launched, _, setup) = launch::<Elasticsearch>(json!({"url": "gs://b"}), &[("backup-trust.ca.crt", &two)]);
    assert_eq!(setup.matches("-importcert").count(), 2);
    assert!(launched.files.values().any(|text| text.contains("-Djavax.net.ssl.trustStore=")));

    assert_eq!(launch::<OpenSearch>(json!({"claimName": "c"}), &[]).1, json!({"path.repo": ["/mnt/backup", "/own"]}));
}
