//! What the planner makes of a spec and of a stored record, where a later release must do the same.

use rackwright_core::api::Names;
use rackwright_core::internal::{
    Answers, Condition, ConfigMap, Failure, Installation, Kind, Meta, Objects, Plan, Record, Resource, Secret,
    Snapshot, Write, plan, render_record,
};
use rackwright_core::stored::{Credentials, SecretData};
use rackwright_zookeeper::{Facts, ZooKeeper};
use serde_json::{Value, json};

const STORED_RECORD: &str = include_str!("formats/record-1.json");

fn plan_on(snapshot: &Snapshot) -> Plan<ZooKeeper> {
    plan(snapshot, &Answers { launchers: Default::default(), facts: Facts::default() })
}

fn snapshot(spec: Value, record: Option<&str>) -> Snapshot {
    let mut objects = Objects::default();
    let admin = Credentials { username: "super".into(), password: "secret".into() };
    let meta = Meta { applied: Some(String::new()), ..Meta::default() };
    objects.secrets.insert("coord-zk-admin".into(), Secret { meta, data: admin.into() });
    objects.config_maps.extend(
        record.map(|text| ("coord-zk-record".into(), ConfigMap { meta: Meta::default(), record: Record::parse(text) })),
    );
    Snapshot {
        now: "2027-01-01T00:00:00Z".parse().unwrap(),
        installation: Installation {
            launcher_image: "operator".into(),
            namespace: "operators".into(),
            repository: None,
            cluster_domain: "cluster.local".into(),
            platform_assigns_user: false,
        },
        resource: Resource {
            name: "coord".into(),
            namespace: "ns".into(),
            generation: 1,
            spec: spec.into(),
            ..Resource::default()
        },
        objects,
        failures: Default::default(),
        calls: Default::default(),
        remembers_from: Default::default(),
        memo: Default::default(),
    }
}

/// Every object that the planner applies, by kind and name. Each but the record fails, so that it goes on to the next.
fn applied(mut snapshot: Snapshot) -> impl Fn(Kind, &str) -> Value {
    let mut objects = Vec::new();
    while let Some(step) = plan_on(&snapshot).step {
        let key = step.write.key();
        let object = match step.write {
            Write::Apply { object, .. } => object,
            Write::Store { record, .. } => {
                render_record(&Names::new::<ZooKeeper>("coord", "ns"), &record, "cluster.local")
            }
            Write::Issue { terms, .. } => {
                let keys = [
                    "ca.crt",
                    "ca.key",
                    "member.crt",
                    "member.key",
                    "operator.crt",
                    "operator.key",
                    "operator-password",
                ];
                let mut data = SecretData::from(keys.map(|key| (key, "issued")));
                data.set("terms.json", json!(terms).to_string());
                snapshot.objects.secrets.insert("coord-zk-ca".into(), Secret { meta: Meta::default(), data });
                continue;
            }
            _ => panic!("{key}"),
        };
        if object.kind == Kind::ConfigMap {
            let record = Record::parse(object.body["data"]["record.json"].as_str().unwrap());
            snapshot.objects.config_maps.insert(object.name.clone(), ConfigMap { meta: Meta::default(), record });
        } else {
            let retry_at = "2028-01-01T00:00:00Z".parse().unwrap();
            snapshot.failures.insert(key, Failure { message: String::new(), attempts: 1, retry_at });
        }
        objects.push(object);
    }
    move |kind, name| {
        Value::clone(&objects.iter().rfind(|object| object.kind == kind && object.name == name).expect(name).body)
    }
}

fn launch_settings(set: &Value) -> Value {
    serde_json::from_str(set["spec"]["template"]["metadata"]["annotations"]["rackwright.io/launch"].as_str().unwrap())
        .unwrap()
}

#[test]
fn narrower_levels_win_and_merge_by_key() {
    let level = |name: &str| {
        json!({
            "config": {"winner": name, format!("from.{name}"): 1},
            "jvmOptions": [format!("-D{name}")],
            "podTemplate": {"spec": {"containers": [{"name": "zookeeper", "env": [{"name": "WINNER", "value": name}]}]}},
        })
    };
    let with = |mut base: Value, more: Value| {
        base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        base
    };
    let rack = with(
        level("rack"),
        json!({"name": "a", "zone": "z1", "storage": {"size": "2Gi"}, "resources": {"limits": {"memory": "3Gi"}}}),
    );
    let own_rack = with(level("groupRack"), json!({"name": "a", "nodeSelector": {"disk": "ssd"}}));
    let observers =
        with(level("group"), json!({"replicas": 1, "racks": [own_rack], "storage": {"storageClassName": "fast"}}));
    let top =
        json!({"version": "3.9.5", "replicas": 1, "storage": {"size": "1Gi"}, "racks": [rack], "observers": observers});
    let set = applied(snapshot(with(level("cluster"), top), None))(Kind::StatefulSet, "coord-zk-obs-a");

    let launch = launch_settings(&set);
    assert_eq!(
        launch["config"],
        json!({"winner": "groupRack", "from.cluster": 1, "from.rack": 1, "from.group": 1, "from.groupRack": 1})
    );
    assert_eq!(launch["jvmOptions"], json!(["-Dcluster", "-Drack", "-Dgroup", "-DgroupRack"]));
    assert_eq!(launch["heapMib"], 1536);
    let pod = &set["spec"]["template"]["spec"];
    assert_eq!(pod["nodeSelector"], json!({"disk": "ssd", "topology.kubernetes.io/zone": "z1"}));
    assert_eq!(pod["containers"][0]["image"], "docker.io/library/zookeeper:3.9.5");
    let environment = pod["containers"][0]["env"].as_array().unwrap();
    assert_eq!((environment.len(), &environment[3]), (4, &json!({"name": "WINNER", "value": "groupRack"})));
    let claim = &set["spec"]["volumeClaimTemplates"][0]["spec"];
    assert_eq!(
        (&claim["storageClassName"], &claim["resources"]["requests"]["storage"]),
        (&json!("fast"), &json!("2Gi"))
    );
}

#[test]
fn what_outlives_the_resource_has_no_owner_and_no_tracking_label() {
    let objects = applied(snapshot(json!({"version": "3.9.5", "replicas": 1, "storage": {"size": "1Gi"}}), None));
    for metadata in [objects(Kind::ConfigMap, "coord-zk-record"), objects(Kind::Secret, "coord-zk-connection")]
        .map(|object| object["metadata"].clone())
    {
        assert!(metadata["ownerReferences"].is_null() && metadata["labels"]["app.kubernetes.io/instance"].is_null());
        assert_eq!(metadata["labels"]["rackwright.io/cluster"], "coord");
    }
    assert_eq!(objects(Kind::StatefulSet, "coord-zk-default")["metadata"]["ownerReferences"][0]["name"], "coord");
}

/// A change in either would restart every database when the operator is upgraded, or lose its members.
#[test]
fn a_stored_record_opens_whole_and_gives_the_revision_that_its_pods_carry() {
    let stored: Value = serde_json::from_str(STORED_RECORD).unwrap();
    let record = Record::parse(STORED_RECORD).unwrap();
    assert_eq!(serde_json::from_str::<Value>(&record.to_text()).unwrap(), stored);

    let objects = applied(snapshot(Value::clone(record.accepted().1), Some(STORED_RECORD)));
    let set = objects(Kind::StatefulSet, "coord-zk-b");
    assert_eq!(
        set["spec"]["template"]["metadata"]["annotations"]["rackwright.io/revision"],
        "3.8.6/f124e0919789/c3919c5d1f0f/735a6ef0a2b4/Only"
    );
}

#[test]
fn a_record_of_a_later_format_or_a_damaged_one_halts_the_cluster() {
    for (text, cause) in [
        (STORED_RECORD.replace(r#""format": 1"#, r#""format": 2"#), "format 2"),
        (STORED_RECORD[..100].to_owned(), "EOF"),
        (STORED_RECORD.replace(r#""coord-zk-c": {"#, r#""coord-zk-x": {"#), "rack of member"),
        (STORED_RECORD.replace("coord-zk-c-0", "coord-zk-c-00"), "no pod can be named"),
        (STORED_RECORD.replace(r#""size": "1Gi""#, r#""size": "big""#), "spec.storage.size"),
    ] {
        let plan = plan_on(&snapshot(json!({}), Some(&text)));
        assert!(plan.step.is_none() && plan.status.is("Error"));
        let waiting = plan.status.waiting.unwrap();
        assert!(waiting.check == "record-readable" && waiting.message.contains(cause), "{waiting:?}");
    }
}

#[test]
fn a_conditions_times_move_only_with_what_they_describe() {
    let mut snapshot = snapshot(json!({"version": "3.7.0", "replicas": 1, "storage": {"size": "1Gi"}}), None);
    let mut accepted_after = |minute: u8, version: &str| {
        snapshot.now = format!("2027-01-01T00:0{minute}:00Z").parse().unwrap();
        snapshot.resource.spec["version"] = json!(version);
        let mut status = plan_on(&snapshot).status;
        let accepted = status.condition("Accepted").unwrap().clone();
        assert_eq!(status.condition("Foreign").is_some(), minute > 0, "another's condition is kept");
        if minute == 0 {
            status.conditions.push(Condition { kind: "Foreign".into(), ..accepted.clone() });
        }
        snapshot.resource.status = Some(status.into());
        [accepted.last_transition_time, accepted.last_update_time].map(|time| time.as_second() / 60 % 60)
    };
    assert_eq!(accepted_after(0, "3.7.0"), [0, 0]);
    assert_eq!(accepted_after(1, "3.7.0"), [0, 0]);
    assert_eq!(accepted_after(2, "3.6.0"), [0, 2]);
    assert_eq!(accepted_after(3, "3.9.5"), [3, 3]);
}

#[test]
fn a_mesh_is_told_the_protocols_and_leaves_the_tunnels_alone() {
    let own = json!({"metadata": {"annotations": {"traffic.sidecar.istio.io/excludeInboundPorts": "9999"}}});
    let object = applied(snapshot(
        json!({"version": "3.9.5", "replicas": 1, "storage": {"size": "1Gi"}, "podTemplate": own}),
        None,
    ));
    let annotations = &object(Kind::StatefulSet, "coord-zk-default")["spec"]["template"]["metadata"]["annotations"];
    assert_eq!(annotations["traffic.sidecar.istio.io/excludeInboundPorts"], "9999,17980,17981,12181");
    assert_eq!(annotations["config.linkerd.io/skip-inbound-ports"], "17980,17981,12181");
    let service = object(Kind::Service, "coord-zk-members");
    let protocols =
        Value::from_iter(service["spec"]["ports"].as_array().unwrap().iter().map(|port| port["appProtocol"].clone()));
    assert_eq!(protocols, json!(["tcp", "tcp", "tcp", "http"]));
}
