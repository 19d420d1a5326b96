//! The search kinds' own fields, and their node pools.

use std::collections::BTreeSet;

use rackwright_core::api::{DNS_LABEL, GroupSpec, OBJECT_NAME, Refusal, Rule, Spec};
use rackwright_core::engine::{Accounts, GroupList, Layout};
use rackwright_core::stored::{SecretData, UserSecret};
use rackwright_core::view::{Cluster, Group, Member, Settings, Topology};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::product::SECURITY_PREFIX;
use crate::{Product, Search, outside, users};

pub const POOLS: GroupList = GroupList { field: "nodePools", noun: "node pool", default: "nodes" };
/// What the keys of `secureSettings` begin with in the bundle.
pub const SECURE_PREFIX: &str = "secure.";
const VOTING_ONLY: &str = "voting_only";
/// The turn of the hottest data tier in a rollout.
pub const HOT: u8 = 3;

/// The fields that these engines add to the spec.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SearchSpec {
    /// The pools; those with managers fill first. Default: one, `nodes`, with all roles and the top-level `replicas`.
    #[serde(default)]
    #[schemars(length(max = 16), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub node_pools: Vec<NodePool>,
    /// Installed at each start. A change restarts the members.
    #[serde(default)]
    #[schemars(length(max = 64))]
    pub plugins: Vec<Plugin>,
    /// Secrets whose keys go into the keystore. A change of what they hold restarts the members.
    #[serde(default)]
    #[schemars(length(max = 16))]
    pub secure_settings: Vec<SecretReference>,
    /// Users and roles, in the product's own files.
    pub security_config: Option<SecretReference>,
}

/// One pool of nodes.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct NodePool {
    /// Part of each pod's name. A rename is an addition and a removal.
    #[schemars(length(max = 40), pattern(DNS_LABEL))]
    pub name: String,
    /// Default: all. An empty list only coordinates. They cannot change once the pool has members.
    #[schemars(length(max = 16))]
    pub roles: Option<Vec<String>>,
    /// Its size, racks and settings.
    #[serde(flatten)]
    pub group: GroupSpec,
}

/// One plugin, by its name or its URL.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Plugin {
    /// One that the product's own tool knows, such as repository-s3.
    #[schemars(length(max = 256), pattern("^[A-Za-z0-9][-A-Za-z0-9_.:]*$"))]
    pub name: Option<String>,
    /// Where to fetch the plugin's zip, in place of `name`.
    #[schemars(length(max = 2048), pattern(r"^https?://\S+$"))]
    pub url: Option<String>,
    /// The zip's SHA-256, which `url` needs.
    #[schemars(pattern("^[0-9a-fA-F]{64}$"))]
    pub sha256: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SecretReference {
    /// A Secret in the cluster's namespace.
    #[schemars(length(max = 253), pattern(OBJECT_NAME))]
    pub secret_name: String,
}

/// The fields that these engines add to status.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct SearchStatus {
    /// Recorded once the founders have formed the cluster.
    #[serde(rename = "clusterUUID")]
    pub cluster_uuid: Option<String>,
}

/// A pool's roles, from its own settings.
#[derive(Clone, Copy)]
pub struct Roles<'a>(&'a Value);

impl<'a> Roles<'a> {
    pub fn of(own: &'a Value) -> Self {
        Self(&own["roles"])
    }

    /// `None` is the product's default, which is all of them.
    pub fn listed(self) -> Option<Vec<&'a str>> {
        Some(self.0.as_str()?.split_whitespace().collect())
    }

    fn names(self, role: &str) -> bool {
        self.listed().is_some_and(|roles| roles.contains(&role))
    }

    /// The turn of its hottest data role, if it has any.
    pub fn tier<P: Product>(self) -> Option<u8> {
        let named = P::DIALECT.data_roles.iter().filter(|(role, _)| self.names(role));
        if self.listed().is_none() { Some(HOT) } else { named.map(|(_, tier)| *tier).max() }
    }
}

pub fn tier_of<P: Product>(cluster: &Cluster<Search<P>>, member: &Member) -> Option<u8> {
    Roles::of(&cluster.rack_of(member).plan().settings.own).tier::<P>()
}

pub fn holds_data<P: Product>(cluster: &Cluster<Search<P>>, member: &Member) -> bool {
    tier_of(cluster, member).is_some()
}

/// The names of the members and the outsiders that hold shards.
pub fn data_nodes<'c, P: Product>(cluster: &'c Cluster<Search<P>>) -> impl Iterator<Item = &'c str> {
    let members = cluster.permitted().filter(|member| holds_data(cluster, member)).map(|member| member.name);
    members.chain(outside::data_nodes(&cluster.roster))
}

impl<P: Product> Layout<Self> for Search<P> {
    fn groups(&self, spec: &Spec<Search<P>>) -> Result<Vec<Group>, Refusal> {
        let pools = &spec.own.node_pools;
        let mut groups =
            POOLS.groups(spec.shared.replicas, pools.iter().map(|pool| (pool.name.as_str(), &pool.group)))?;
        for (at, group) in groups.iter_mut().enumerate() {
            let listed = pools.get(at).and_then(|pool| pool.roles.as_ref());
            let listed: Option<BTreeSet<&str>> = listed.map(|roles| roles.iter().map(String::as_str).collect());
            let manages = |role: &&str| [P::DIALECT.manager, VOTING_ONLY].contains(role);
            group.voters = listed.as_ref().is_none_or(|roles| roles.contains(P::DIALECT.manager));
            group.internal = group.voters && listed.as_ref().is_some_and(|roles| roles.iter().all(manages));
            // As text, because an empty list would hash as no list.
            group.own =
                json!({"roles": listed.map(|roles| Vec::from_iter(roles).join(" ")), "plugins": spec.own.plugins});
        }
        // Founders that can only vote would elect nobody.
        groups.sort_by_key(|group| Roles::of(&group.own).names(VOTING_ONLY));
        Ok(groups)
    }

    fn crd_rules(&self) -> Vec<Rule> {
        POOLS.crd_rules(&P::INFO)
    }

    /// Machine learning runs outside the heap.
    fn heap_percent(&self, settings: &Settings) -> u8 {
        let roles = Roles::of(&settings.own);
        if roles.names("ml") && roles.tier::<P>().is_none() { 33 } else { 50 }
    }

    /// A plugin is installed into these.
    fn copied_folders(&self, settings: &Settings, uses_bucket: bool) -> Vec<String> {
        let installs = settings.own["plugins"][0].is_object() || (uses_bucket && P::DIALECT.has_store_plugins);
        ["plugins", "bin"].iter().filter(|_| installs).map(|folder| format!("{}/{folder}", P::DIALECT.home)).collect()
    }
}

pub fn check<P: Product>(topology: &Topology<Search<P>>) -> Vec<Refusal> {
    let (own, dialect) = (&topology.spec.own, &P::DIALECT);
    let data_roles = dialect.data_roles.iter().map(|(role, _)| *role);
    let known: BTreeSet<&str> =
        data_roles.chain(dialect.other_roles.iter().copied()).chain([dialect.manager]).collect();
    let mut refusals = Vec::new();
    for (at, pool) in own.node_pools.iter().enumerate() {
        if let Some(role) = pool.roles.iter().flatten().find(|role| !known.contains(role.as_str())) {
            let message = format!("{role:?} is not one of {}", Vec::from_iter(known.clone()).join(", "));
            refusals.push(Refusal::new(format!("spec.nodePools[{at}].roles"), message));
        }
    }
    let staffed = || topology.groups.iter().filter(|group| group.spec.replicas > 0);
    if !staffed().any(|group| group.voters && !Roles::of(&group.own).names(VOTING_ONLY)) {
        refusals.push(Refusal::new("spec.nodePools", format!("no member has the role {}", dialect.manager)));
    }
    let has =
        |role| staffed().map(|group| Roles::of(&group.own)).any(|roles| roles.listed().is_none() || roles.names(role));
    if !(has("data") || (has("data_hot") && has("data_content"))) {
        let or_tiers = if known.contains("data_hot") { "; data_hot and data_content together do too" } else { "" };
        refusals.push(Refusal::new(
            "spec.nodePools",
            format!("no member has the role data, which the system's indices need{or_tiers}"),
        ));
    }
    for (at, Plugin { name, url, sha256 }) in own.plugins.iter().enumerate() {
        if name.is_some() == url.is_some() || url.is_some() != sha256.is_some() {
            refusals.push(Refusal::new(format!("spec.plugins[{at}]"), "give either `name`, or `url` and `sha256`"));
        }
    }
    refusals
}

/// A node that loses the data role does not start while it has shards, and one that loses its vote takes it along.
pub fn check_roles_stay<P: Product>(cluster: &Cluster<Search<P>>, wanted: &Topology<Search<P>>) -> Vec<Refusal> {
    let changed = wanted.groups.iter().filter_map(|group| {
        let member = cluster.permitted().find(|member| cluster.rack_of(member).group == group.name)?;
        let present = Roles::of(&cluster.rack_of(member).plan().settings.own).listed();
        let was = present.as_ref().map_or("the default".to_owned(), |roles| format!("[{}]", roles.join(", ")));
        let field = if group.field == "spec" { "spec.nodePools".to_owned() } else { format!("{}.roles", group.field) };
        let message =
            format!("the roles of {} cannot change from {was}; add a pool of another name instead", group.name);
        (present != Roles::of(&group.own).listed()).then(|| Refusal::new(field, message))
    });
    changed.collect()
}

impl<P: Product> Accounts<Self> for Search<P> {
    fn has_users(&self) -> bool {
        true
    }

    /// They are beside the operator's own password, in the file realm.
    fn has_users_in_files(&self) -> bool {
        P::DIALECT.password_login
    }

    fn roles(&self) -> &'static [&'static str] {
        P::DIALECT.user_roles
    }

    fn resource_flaw(&self, resource: &str) -> Option<&'static str> {
        users::pattern_flaw(resource)
    }

    fn has_logins(&self, cluster: &Cluster<Self>) -> bool {
        P::has_logins(cluster)
    }

    fn secrets(&self, spec: &Spec<Search<P>>) -> Vec<UserSecret> {
        let secure = spec.own.secure_settings.iter().enumerate().map(|(at, reference)| UserSecret {
            field: format!("spec.secureSettings[{at}].secretName"),
            name: reference.secret_name.clone(),
            prefix: SECURE_PREFIX,
            restarts: true,
            sample: &["sample"],
            check: check_setting_names,
        });
        let security = spec.own.security_config.iter().map(|reference| UserSecret {
            field: "spec.securityConfig.secretName".to_owned(),
            name: reference.secret_name.clone(),
            prefix: SECURITY_PREFIX,
            restarts: false,
            sample: &[],
            check: P::check_security_config,
        });
        secure.chain(security).collect()
    }
}

/// The keystore's tool would take a key with a leading dash for an option.
fn check_setting_names(data: &SecretData) -> Result<(), String> {
    let odd = data.0.keys().find(|key| !key.starts_with(|letter: char| letter.is_ascii_alphabetic()));
    odd.map_or(Ok(()), |key| Err(format!("has the key {key}, which is no setting's name")))
}
