//! The backups of all the clusters that have had one name.

use std::collections::{BTreeMap, BTreeSet};

use rackwright_core::stored::Manifest;

use crate::folder::{Flaw, Folder};
use crate::store::Store;

/// What has a manifest.
pub struct Listed {
    pub id: String,
    pub namespace: String,
    pub folder: String,
}

impl Store {
    /// Oldest first.
    pub async fn catalog(&self, cluster: &str) -> Result<Vec<Listed>, String> {
        let mut all = Vec::new();
        for name in self.folders_in(cluster).await? {
            let (path, namespace) = (format!("{cluster}/{name}"), name.split('.').next().unwrap_or_default());
            let ids = Folder { store: self, path: &path }.ids().await?;
            all.extend(ids.into_iter().map(|id| Listed { id, namespace: namespace.to_owned(), folder: path.clone() }));
        }
        all.sort_by(|one, other| one.id.cmp(&other.id));
        Ok(all)
    }

    /// Without an id, the newest. A copy for testing often has the name of the real cluster, so none is guessed at.
    pub async fn choose(&self, cluster: &str, namespace: Option<&str>, id: Option<&str>) -> Result<Listed, String> {
        let mut found = self.catalog(cluster).await?;
        found.retain(|it| namespace.is_none_or(|name| it.namespace == name) && id.is_none_or(|id| it.id == id));
        let namespaces = Vec::from_iter(BTreeSet::from_iter(found.iter().map(|it| it.namespace.as_str())));
        if namespaces.len() > 1 {
            let all = namespaces.join(", ");
            return Err(format!(
                "{self} has backups of {cluster} from several namespaces ({all}); give `namespace` too"
            ));
        }
        let (which, place) =
            (id.map(|id| format!(" {id}")), namespace.map(|name| format!(" from the namespace {name}")));
        found.pop().ok_or_else(|| {
            format!(
                "{self} has no backup{} of a cluster named {cluster}{}",
                which.unwrap_or_default(),
                place.unwrap_or_default()
            )
        })
    }

    /// Its manifest, or else why it is no backup. The outer error is that the store does not say.
    pub async fn read(&self, listed: &Listed) -> Result<Result<Manifest, String>, String> {
        let folder = Folder { store: self, path: &listed.folder };
        let manifest = match folder.manifest(&listed.id).await {
            Ok(manifest) => manifest,
            Err(Flaw::Damage(damage)) => return Ok(Err(damage)),
            Err(Flaw::Unreachable(message)) => return Err(message),
        };
        let parts: BTreeMap<String, u64> = self.list(&folder.key(&format!("parts/{}", listed.id))).await?;
        let lacking = Folder::lacking(&manifest, |name| parts.contains_key(&name[listed.id.len() + 1..]));
        let flaw = lacking.map(|part| format!("backup {} lacks the part of {}", listed.id, part.member));
        Ok(flaw.map_or(Ok(manifest), Err))
    }
}
