//! Where each shard's copies are.

/// One shard of one index.
#[derive(Clone, Debug, Default, Hash)]
pub struct Shard {
    pub index: String,
    pub number: u32,
    /// Its index has as many replicas as there are nodes for.
    pub auto_expands: bool,
    /// The major version that made its index.
    pub made_by: Option<u32>,
    pub copies: Vec<ShardCopy>,
}

#[derive(Clone, Debug, Hash)]
pub struct ShardCopy {
    pub primary: bool,
    pub place: Place,
    /// It is not started, and its index is not new.
    pub lost: bool,
}

/// Nodes are named.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Unassigned,
    Initializing(String),
    Started(String),
    Relocating { from: String, to: String },
}

impl ShardCopy {
    /// The node that serves it.
    pub fn holder(&self) -> Option<&str> {
        match &self.place {
            Place::Started(node) | Place::Relocating { from: node, .. } => Some(node),
            Place::Unassigned | Place::Initializing(_) => None,
        }
    }

    pub fn is_in_motion_on(&self, name: &str) -> bool {
        match &self.place {
            Place::Initializing(node) => node == name,
            Place::Relocating { from, to } => from == name || to == name,
            Place::Unassigned | Place::Started(_) => false,
        }
    }
}

impl Shard {
    pub fn holders(&self) -> impl Iterator<Item = &str> {
        self.copies.iter().filter_map(ShardCopy::holder)
    }

    /// It has had data, and no node serves it.
    pub fn is_red(&self) -> bool {
        self.holders().next().is_none() && self.copies.iter().any(|copy| copy.lost)
    }

    pub fn is_only_on(&self, name: &str) -> bool {
        self.sole_holder() == Some(name)
    }

    pub fn sole_holder(&self) -> Option<&str> {
        let mut holders = self.holders();
        holders.next().filter(|_| holders.next().is_none())
    }

    /// Its copy on this node, unless the others are all that the index will want without it.
    pub fn needed_on<'a>(&self, name: &str, mut staying: impl Iterator<Item = &'a str> + Clone) -> Option<&ShardCopy> {
        let has_copy = |node: &str| self.holders().any(|holder| holder == node);
        let spare = self.auto_expands && staying.clone().next().is_some() && staying.all(has_copy);
        self.copies.iter().find(|copy| copy.holder() == Some(name)).filter(|_| !spare)
    }
}

/// A few of these shards' indices, for a message.
pub fn indices<'a>(shards: impl Iterator<Item = &'a Shard>) -> Option<String> {
    const SHOWN: usize = 5;
    let mut names: Vec<&str> = shards.map(|shard| shard.index.as_str()).collect();
    names.dedup();
    let more = if names.len() > SHOWN { " and others" } else { "" };
    names.truncate(SHOWN);
    (!names.is_empty()).then(|| format!("{}{more}", names.join(", ")))
}
