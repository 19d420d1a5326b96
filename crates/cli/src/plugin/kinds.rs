//! The kinds of cluster that are installed, whichever operator serves them.

use anyhow::{Context, Result};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResource;
use rackwright_core::api::{Info, Names};
use rackwright_core::internal::{API_GROUP, API_VERSION, BACKUP_KIND, OPERATION_KIND};

use super::connection::Session;

#[derive(Clone)]
pub struct Kind {
    pub name: String,
    pub plural: String,
    pub code: String,
}

impl Kind {
    pub fn of(engine: &Info) -> Self {
        Self { name: engine.kind.to_owned(), plural: engine.plural(), code: engine.code.to_owned() }
    }

    /// A subresource has no short name.
    fn discovered(resource: APIResource) -> Option<Self> {
        let code = resource.short_names?.first()?.strip_prefix("rw")?.to_owned();
        (![OPERATION_KIND, BACKUP_KIND].contains(&resource.kind.as_str())).then_some(Self {
            name: resource.kind,
            plural: resource.name,
            code,
        })
    }

    /// They lack the engine's name, which only labels need.
    pub fn names(&self, cluster: &str, namespace: &str) -> Names {
        let prefix = format!("{cluster}-{}", self.code);
        Names { cluster: cluster.to_owned(), namespace: namespace.to_owned(), engine: "", prefix }
    }

    pub fn answers_to(&self, text: &str) -> bool {
        let text = text.strip_suffix(&format!(".{API_GROUP}")).unwrap_or(text);
        let product = self.name.trim_end_matches("Cluster");
        let spellings = [product, &self.code, &self.name, &self.plural, &format!("rw{}", self.code)];
        spellings.iter().any(|spelling| spelling.eq_ignore_ascii_case(text))
    }
}

/// There is at least one.
pub async fn installed(session: &Session) -> Result<Vec<Kind>> {
    let list = session.find(session.client.list_api_group_resources(&format!("{API_GROUP}/{API_VERSION}"))).await?;
    let mut kinds: Vec<Kind> = list.into_iter().flat_map(|list| list.resources).filter_map(Kind::discovered).collect();
    kinds.sort_by(|one, other| one.name.cmp(&other.name));
    kinds.first().context("Rackwright's CRDs are not installed in this Kubernetes cluster")?;
    Ok(kinds)
}
