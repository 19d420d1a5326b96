//! Which edits a running cluster refuses.

use rackwright_core::api::Refusal;
use rackwright_core::view::{Cluster, Group, Rack, RackPlan, Topology};

use crate::spec::{cluster_name_in, datacenter_in, joined_in, rack_name};
use crate::{Cassandra, config};

pub fn check(cluster: &Cluster<Cassandra>, wanted: &Topology<Cassandra>) -> Vec<Refusal> {
    let mut refusals = check_removals(cluster, wanted);
    for rack in cluster.racks.iter().filter(|rack| has_started(cluster, rack)) {
        refusals.extend(wanted.rack(rack.id).and_then(|plan| check_fixed(cluster, wanted, rack.plan(), plan)));
    }
    refusals.dedup_by(|later, earlier| later.field == earlier.field);
    refusals.extend(wanted.groups.iter().filter_map(|group| check_shrink(cluster, wanted, group)));
    refusals
}

fn has_started(cluster: &Cluster<Cassandra>, rack: &Rack) -> bool {
    cluster.members_of(rack).any(|member| member.state.is_permitted())
}

fn group_named<'a>(topology: &'a Topology<Cassandra>, name: &str) -> Option<&'a Group> {
    topology.groups.iter().find(|group| group.name == name)
}

/// A node with data does not start once any of these has changed.
fn check_fixed(
    cluster: &Cluster<Cassandra>,
    topology: &Topology<Cassandra>,
    present: &RackPlan,
    wanted: &RackPlan,
) -> Option<Refusal> {
    let group = &group_named(topology, &wanted.group)?.field;
    let fixed = |rack: &RackPlan| {
        [
            cluster_name_in(&rack.settings.own, &cluster.names.cluster).to_owned(),
            datacenter_in(&rack.settings.own).to_owned(),
            rack_name(rack).to_owned(),
            config::num_tokens(&rack.settings.config),
        ]
    };
    let fields = [
        "spec.clusterName".to_owned(),
        format!("{group}.nativeName"),
        format!("{}.nativeName", wanted.fields.rack),
        "spec.config.num_tokens".to_owned(),
    ];
    let (field, (was, _)) =
        fields.into_iter().zip(fixed(present).into_iter().zip(fixed(wanted))).find(|(_, (was, is))| was != is)?;
    Some(Refusal::new(field, format!("cannot change from {was:?} once {} has data; revert this", present.id)))
}

fn check_removals(cluster: &Cluster<Cassandra>, wanted: &Topology<Cassandra>) -> Vec<Refusal> {
    let dropped: Vec<&Rack> =
        cluster.racks.iter().filter(|rack| !rack.dropped && wanted.rack(rack.id).is_none()).collect();
    let (racks, of_datacenters): (Vec<&Rack>, Vec<&Rack>) =
        dropped.into_iter().partition(|rack| group_named(wanted, rack.group).is_some());
    let mut refusals = Vec::new();

    let mut datacenters: Vec<&str> = of_datacenters.iter().map(|rack| rack.group).collect();
    datacenters.dedup();
    if let Some(live) = of_datacenters.iter().find(|rack| has_started(cluster, rack)) {
        let message = format!(
            "datacenter {} still has members; set its replicas to 0, and remove it once they have left",
            live.group
        );
        refusals.push(Refusal::new("spec.datacenters", message));
    } else if datacenters.len() > 1 {
        let message = format!("this removes {}; remove one datacenter in an edit", datacenters.join(" and "));
        refusals.push(Refusal::new("spec.datacenters", message));
    }

    let field = |rack: &Rack| {
        let own_racks = group_named(wanted, rack.group).filter(|group| !group.spec.racks.is_empty());
        format!("{}.racks", own_racks.map_or("spec", |group| &group.field))
    };
    if let Some(live) = racks.iter().find(|rack| has_started(cluster, rack)) {
        let message = format!(
            "rack {} of {} still has members, so it cannot be removed or renamed; pin its replicas to 0, and remove it once they have left",
            live.name, live.group
        );
        refusals.push(Refusal::new(field(live), message));
    } else if let Some(other) = racks.iter().find(|rack| rack.name != racks[0].name) {
        let message = format!("this removes {} and {}; remove one rack in an edit", racks[0].name, other.name);
        refusals.push(Refusal::new(field(other), message));
    }
    refusals
}

fn check_shrink(cluster: &Cluster<Cassandra>, wanted: &Topology<Cassandra>, group: &Group) -> Option<Refusal> {
    let (datacenter, size) = (datacenter_in(&group.own), group.spec.replicas as usize);
    let accepted = group_named(cluster.topology, &group.name)?.spec.replicas as usize;
    if size >= accepted.min(joined_in(cluster, datacenter).count()) {
        return None;
    }
    let field = format!("{}.replicas", group.field);
    let Some(keyspaces) = &cluster.facts.keyspaces else {
        // Any other shrink is taken, and its steps wait until the keyspaces are known.
        let message =
            "no member can be asked which keyspaces replicate to this datacenter, so it cannot go to zero yet";
        return (size == 0).then(|| Refusal::new(field, message));
    };
    let needing = keyspaces.needing_more_than(datacenter, size, wanted.members());
    let message = format!(
        "{} would have fewer members than copies in {datacenter}; lower the replication first",
        needing.join(", ")
    );
    (!needing.is_empty()).then(|| Refusal::new(field, format!("keyspace {message}")))
}
