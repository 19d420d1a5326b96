//! Which member gets which parts of a backup.
//!
//! A cluster of the same shape takes the same tokens, so each member has just the rows of its part. Any other streams
//! all parts to whoever has their ranges now.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rackwright_core::api::Refusal;
use rackwright_core::stored::{Manifest, Shares};
use rackwright_core::view::Cluster;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::PartFacts;
use crate::keyspaces::Replication;
use crate::spec::datacenter_of;
use crate::{Cassandra, config};

/// How the backup's ring goes into the new one.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Mapping {
    pub has_same_tokens: bool,
    /// The new name of each datacenter.
    datacenters: BTreeMap<String, String>,
    /// By new datacenter.
    members: BTreeMap<String, usize>,
}

/// A member of either ring.
struct Node {
    name: String,
    datacenter: String,
    rack: String,
    tokens: usize,
    bytes: u64,
}

pub fn deal(cluster: &Cluster<Cassandra>, manifest: &Manifest) -> Result<Shares, Refusal> {
    if cluster.topology.spec.shared.version.line() < manifest.version.line() {
        return Err(Refusal::new("spec.version", format!("is too old for a backup of {}", manifest.version)));
    }
    let old = manifest.parts.iter().map(|part| {
        let PartFacts { datacenter, tokens } = PartFacts::deserialize(&part.facts).unwrap_or_default();
        Node { name: part.member.clone(), datacenter, rack: part.rack.clone(), tokens, bytes: part.bytes }
    });
    let new = cluster.members.iter().filter(|member| member.wanted).map(|member| {
        let (rack, datacenter) = (cluster.rack_of(member).plan(), datacenter_of(cluster, member).to_owned());
        let tokens = config::num_tokens(&rack.settings.config).parse().unwrap_or_default();
        Node { name: member.name.to_owned(), datacenter, rack: rack.name.clone(), tokens, bytes: 0 }
    });
    let (parts, mapping) = share_out(&Vec::from_iter(old), &Vec::from_iter(new));
    Ok(Shares { parts, own: json!(mapping) })
}

fn share_out(old: &[Node], new: &[Node]) -> (BTreeMap<String, Vec<usize>>, Mapping) {
    let datacenters = pair_datacenters(old, new);
    let members = names_of_datacenters(new).into_iter().map(|name| (name.to_owned(), racks(new, name).concat().len()));
    let twins = twins(old, new, &datacenters);
    let mapping = Mapping { has_same_tokens: twins.is_some(), datacenters, members: members.collect() };
    (twins.unwrap_or_else(|| by_size(old, new)), mapping)
}

fn names_of_datacenters(ring: &[Node]) -> Vec<&str> {
    let mut names = Vec::from_iter(ring.iter().map(|node| node.datacenter.as_str()));
    names.sort_unstable();
    names.dedup();
    names
}

/// By name, then by the order of the names. Those that are left over go into the first.
fn pair_datacenters(old: &[Node], new: &[Node]) -> BTreeMap<String, String> {
    let (before, now) = (names_of_datacenters(old), names_of_datacenters(new));
    let mut unpaired = now.iter().filter(|name| !before.contains(name));
    let pairs = before.iter().filter_map(|name| {
        let partner = now.iter().find(|it| *it == name).or_else(|| unpaired.next()).or(now.first())?;
        Some(((*name).to_owned(), (*partner).to_owned()))
    });
    pairs.collect()
}

/// The places of each rack's nodes, from the smallest rack up.
fn racks(ring: &[Node], datacenter: &str) -> Vec<Vec<usize>> {
    let mut racks = BTreeMap::<_, Vec<usize>>::new();
    for (at, node) in ring.iter().enumerate().filter(|(_, node)| node.datacenter == datacenter) {
        racks.entry(&node.rack).or_default().push(at);
    }
    let mut racks = Vec::from_iter(racks.into_values());
    racks.sort_by_key(Vec::len);
    racks
}

/// Replicas are chosen by token and by rack, so both must match.
fn twins(old: &[Node], new: &[Node], datacenters: &BTreeMap<String, String>) -> Option<BTreeMap<String, Vec<usize>>> {
    let mut twins = BTreeMap::new();
    for (from, to) in datacenters {
        let (before, now) = (racks(old, from), racks(new, to));
        before.iter().map(Vec::len).eq(now.iter().map(Vec::len)).then_some(())?;
        for (part, member) in before.concat().into_iter().zip(now.concat()) {
            (old[part].tokens == new[member].tokens).then_some(())?;
            twins.insert(new[member].name.clone(), vec![part]);
        }
    }
    (twins.len() == old.len() && twins.len() == new.len()).then_some(twins)
}

/// Each part is needed, since a write may have reached just one replica.
fn by_size(old: &[Node], new: &[Node]) -> BTreeMap<String, Vec<usize>> {
    let (mut parts, mut shares) = (Vec::from_iter(old.iter().enumerate()), vec![(0, Vec::new()); new.len()]);
    parts.sort_by_key(|(_, part)| Reverse(part.bytes));
    for (at, part) in parts {
        if let Some((bytes, share)) = shares.iter_mut().min_by_key(|(bytes, share)| (*bytes, share.len())) {
            *bytes += part.bytes;
            share.push(at);
        }
    }
    let shares = new.iter().zip(shares).map(|(member, (_, share))| (member.name.clone(), share));
    shares.filter(|(_, share)| !share.is_empty()).collect()
}

impl Mapping {
    /// With more copies than members, no quorum could be had.
    pub fn fit(&self, replication: &Replication) -> Replication {
        let at_most = |copies: usize, members: usize| if self.has_same_tokens { copies } else { copies.min(members) };
        let factors = match replication {
            Replication::Simple(copies) => return Replication::Simple(at_most(*copies, self.members.values().sum())),
            Replication::ByDatacenter(factors) => factors,
        };
        let mut fitted = BTreeMap::<String, usize>::new();
        // SSTables can outlast the datacenter that their keyspace is set to be in, and they must go somewhere.
        let is_nowhere = factors.keys().all(|name| !self.datacenters.contains_key(name));
        let first = self.members.keys().next().filter(|_| is_nowhere);
        for (name, copies) in factors {
            let Some(name) = self.datacenters.get(name).or(first) else { continue };
            let present = fitted.entry(name.clone()).or_default();
            *present = at_most(*copies, self.members[name]).max(*present);
        }
        Replication::ByDatacenter(fitted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each node as its datacenter, its rack and its number of tokens.
    fn ring(nodes: &str) -> Vec<Node> {
        let node = |(at, text): (usize, &str)| Node {
            name: at.to_string(),
            datacenter: text[..1].to_owned(),
            rack: text[1..2].to_owned(),
            tokens: text[2..].parse().unwrap(),
            bytes: 10 + at as u64,
        };
        nodes.split(' ').enumerate().map(node).collect()
    }

    #[test]
    fn only_the_same_shape_keeps_its_tokens_and_every_part_goes_to_one_member() {
        for (old, new, has_same_tokens) in [
            ("Aa4 Ab4 Ac4", "Xx4 Xy4 Xz4", true),
            ("Aa4 Aa4 Ab4 Ba1", "Bb1 Xx4 Xy4 Xy4", true),
            ("Aa4 Ab4 Ac4", "Aa4 Aa4 Aa4", false),
            ("Aa4 Ab4 Ac4", "Aa4 Ab4 Ac8", false),
            ("Aa4 Ab4 Ac4", "Aa4", false),
            ("Aa4 Ab4 Ac4", "Aa4 Ab4 Ac4 Aa4", false),
            ("Aa4 Ba4", "Aa4", false),
            ("Aa4", "Aa4 Ba4", false),
        ] {
            let (shares, mapping) = share_out(&ring(old), &ring(new));
            let mut dealt = Vec::from_iter(shares.values().flatten().copied());
            dealt.sort_unstable();
            assert_eq!(
                (mapping.has_same_tokens, dealt),
                (has_same_tokens, Vec::from_iter(0..ring(old).len())),
                "{old} into {new}"
            );
        }
        let (shares, _) = share_out(&ring("Aa4 Aa4 Ab4"), &ring("Xx4 Xy4 Xy4"));
        assert_eq!(Vec::from_iter(shares.into_values().flatten()), [2, 0, 1]);
    }

    #[test]
    fn replication_follows_the_new_names_and_sizes() {
        let (_, mapping) = share_out(&ring("Aa4 Aa4 Aa4 Ba4 Ca4"), &ring("Ba4 Ba4 Xa4"));
        for (before, after) in
            [("A=3, B=1", "X=1, B=1"), ("B=1, C=3", "B=2"), ("gone=1, A=1", "X=1"), ("gone=3", "B=2")]
        {
            let parse = |factors| Replication::parse(&format!("NetworkTopologyStrategy {{{factors}}}")).unwrap();
            assert_eq!(mapping.fit(&parse(before)), parse(after));
        }
        assert_eq!(mapping.fit(&Replication::Simple(5)), Replication::Simple(3));
    }
}
