//! Our resource while it is being made, with what the user is to be told.

use rackwright_core::api::Version;
use rackwright_core::internal::{API_GROUP, API_VERSION};
use serde_json::{Value, json};

use crate::layer::{Layer, Product};
use crate::reader::Field;
use crate::{Engines, Supplied};

pub struct Draft<'a> {
    pub name: &'a str,
    pub namespace: &'a str,
    pub supplied: &'a Supplied,
    pub spec: Layer<'a>,
    pub notes: Vec<String>,
    pub needs: Vec<String>,
}

impl<'a> Draft<'a> {
    pub fn new(
        product: Product,
        engines: &'a dyn Engines,
        name: &'a str,
        namespace: &'a str,
        supplied: &'a Supplied,
    ) -> Self {
        let spec = Layer::new(product, engines, name);
        Self { name, namespace, supplied, spec, notes: Vec::new(), needs: Vec::new() }
    }

    pub fn note(&mut self, text: impl Into<String>) {
        add_once(&mut self.notes, text.into());
    }

    pub fn need(&mut self, text: impl Into<String>) {
        add_once(&mut self.needs, text.into());
    }

    pub fn join_at(&mut self, service: &str, namespace: &str, port: u64) {
        self.spec.push("bootstrap.join.addresses", format!("{service}.{namespace}.svc:{port}"));
    }

    /// Sets what is one field here, and one for each datacenter there.
    pub fn agree(&mut self, keys: &str, value: impl Into<Value>, field: &Field) {
        let (value, earlier) = (value.into(), self.spec.get(keys));
        if earlier.is_null() {
            self.spec.set(keys, value);
        } else if !value.is_null() && *earlier != value {
            field.leave(format!("spec.{keys} is for the whole cluster, and follows an earlier datacenter"));
        }
    }

    /// Sets the version. `can_join` says whether members of the second version can join a cluster of the first.
    pub fn version(&mut self, field: &Field, old: Option<Version>, can_join: fn(Version, Version) -> bool) {
        let earlier = self.spec.get("version").as_str().and_then(|text| text.parse().ok());
        let Some(ours) = earlier.or(self.supplied.version).or(old) else {
            field.leave("does not say which version of the database runs");
            return self
                .need("The resource does not say which version runs. Give it, in full, with --database-version.");
        };
        self.spec.set("version", ours.to_string());
        if let Some(flaw) = self.spec.flaw("version", ours.to_string().into()) {
            let remedy = match self.supplied.version {
                Some(_) => "Give another with --database-version",
                None => "Upgrade the old cluster first, and import it again",
            };
            self.need(format!("{flaw}. {remedy}."));
        }
        if let Some(old) = old.filter(|old| *old != ours) {
            field.leave(format!("is {old}, and the members run {ours}"));
            if !can_join(old, ours) {
                self.need(format!("Members of {ours} cannot join a cluster that runs {old}. Upgrade that first."));
            }
        }
    }

    /// The command that makes a Secret from keys of another. Each pair is the new key, then the old one.
    pub fn copy_command(&self, new: &str, old: &str, keys: &[(&str, &str)]) -> String {
        let kubectl = format!("kubectl -n {}", self.namespace);
        let copies = keys.iter().map(|(new_key, old_key)| {
            let template = format!("{{{{index .data \"{old_key}\" | base64decode}}}}");
            format!(" \\\n  --from-file={new_key}=<({kubectl} get secret {old} -o go-template='{template}')")
        });
        format!("{kubectl} create secret generic {new}{}", copies.collect::<String>())
    }

    /// Names the administrator's Secret, and says how to make it unless the user has one.
    pub fn need_credentials(&mut self, how: impl FnOnce(&Self, &str) -> String) -> String {
        let supplied = self.supplied.credentials_secret.as_deref();
        self.need_secret("credentials.secretName", supplied, "--credentials-secret", "administrator", how)
    }

    pub fn need_peer_certificate(&mut self, how: impl FnOnce(&Self, &str) -> String) -> String {
        let supplied = self.supplied.peer_tls_secret.as_deref();
        self.need_secret("tls.peer.secretName", supplied, "--peer-tls-secret", "peer-tls", how)
    }

    pub fn need_client_certificate(&mut self, how: impl FnOnce(&Self, &str) -> String) -> String {
        let supplied = self.supplied.client_tls_secret.as_deref();
        self.need_secret("tls.client.secretName", supplied, "--client-tls-secret", "client-tls", how)
    }

    fn need_secret(
        &mut self,
        keys: &str,
        supplied: Option<&str>,
        flag: &str,
        suffix: &str,
        how: impl FnOnce(&Self, &str) -> String,
    ) -> String {
        let name = supplied.map_or_else(|| format!("{}-{suffix}", self.name), str::to_owned);
        if supplied.is_none() {
            self.need(format!("Make the Secret {name}, and confirm it with {flag} {name}. {}", how(self, &name)));
        }
        self.spec.set(keys, name.as_str());
        name
    }

    pub fn manifest(mut self) -> Value {
        for (keys, supplied) in [
            ("credentials.secretName", &self.supplied.credentials_secret),
            ("tls.peer.secretName", &self.supplied.peer_tls_secret),
            ("tls.client.secretName", &self.supplied.client_tls_secret),
        ] {
            self.spec.set(keys, supplied.as_deref());
        }
        json!({
            "apiVersion": format!("{API_GROUP}/{API_VERSION}"),
            "kind": self.spec.product.kind,
            "metadata": {"name": self.name, "namespace": self.namespace},
            "spec": self.spec.into_value(),
        })
    }
}

fn add_once(lines: &mut Vec<String>, line: String) {
    if !lines.contains(&line) {
        lines.push(line);
    }
}

pub fn version_in(field: &Field) -> Option<Version> {
    field.parse("must be a full version, with three numbers", |value| value.as_str()?.parse().ok())
}

/// The version that an image's tag begins with, as in `4.1.5-jammy`.
pub fn version_in_tag(tag: &str) -> Option<Version> {
    tag.split(['-', '@']).next()?.parse().ok()
}
