//! `rackwright import`, as a user runs it. `UPDATE_EXPECT=1` stores what it prints for the files in `import/`.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use expect_test::expect_file;
use rackwright_core::api::Refusal;
use rackwright_import::{Engines, Supplied};
use serde_json::{Value, json};

/// Each file, with the flags that supply what it asks for.
const SAMPLES: [(&str, &[&str]); 8] = [
    ("cass-operator", &[]),
    ("casskop", &["--credentials-secret=root"]),
    ("eck", &["--credentials-secret=root", "--peer-tls-secret=peers"]),
    ("k8ssandra", &["--peer-tls-secret=peers", "--client-tls-secret=clients"]),
    ("opensearch", &["--peer-tls-secret=peers"]),
    ("opensearch-own-certificates", &[]),
    ("pravega", &[]),
    ("pravega-list", &["--database-version=3.9.5"]),
];
/// Every password in the files.
const PASSWORD: &str = "hunter2";

#[derive(Debug, PartialEq)]
struct Printed {
    code: i32,
    out: String,
    err: String,
}

impl Printed {
    fn manifest(&self) -> Value {
        serde_saphyr::from_str(&self.out).unwrap_or_else(|_| panic!("{self:?}"))
    }

    #[track_caller]
    fn assert(&self, code: i32, says: &str) {
        assert!(self.code == code && self.err.contains(says), "expected {code} and {says:?}: {self:#?}");
        assert!(!self.err.contains(PASSWORD), "{}", self.err);
    }
}

fn run(executable: &str, arguments: &[&str], input: &str) -> Printed {
    let mut command = Command::new(executable);
    command.args(arguments).env("KUBECONFIG", "/no/such/file");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Printed { code: output.status.code().unwrap(), out, err }
}

fn import(input: &str, flags: &[&str]) -> Printed {
    run(env!("CARGO_BIN_EXE_rackwright"), &[&["import", "-"], flags].concat(), input)
}

fn path(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/import").join(file)
}

fn sample(name: &str) -> String {
    fs::read_to_string(path(&format!("{name}.yaml"))).unwrap()
}

fn documents(name: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(&sample(name)).unwrap()
}

/// A sample's first document, with a JSON merge patch over its spec.
fn edited(name: &str, patch: Value) -> String {
    let mut document = documents(name).remove(0);
    json_patch::merge(&mut document["spec"], &patch);
    document.to_string()
}

#[test]
fn each_sample_prints_what_is_stored() {
    for (name, flags) in SAMPLES {
        let printed = import(&sample(name), &[]);
        expect_file![path(&format!("{name}.stdout"))].assert_eq(&printed.out);
        expect_file![path(&format!("{name}.stderr"))].assert_eq(&printed.err);
        printed.assert(i32::from(!flags.is_empty()), flags.first().map_or("", |flag| flag.split('=').next().unwrap()));
    }
}

#[test]
fn with_what_it_asks_for_each_result_passes_plan() {
    for (name, flags) in SAMPLES {
        let printed = import(&sample(name), flags);
        printed.assert(0, "From ");
        let plan = run(env!("CARGO_BIN_EXE_rackwright"), &["plan", "-"], &printed.out);
        assert_eq!(plan.code, 0, "{name}: {plan:?}");
        assert!(plan.out.contains("the cluster at") && !plan.out.contains("waits for"), "{name}: {}", plan.out);
    }
}

#[test]
fn the_plugin_prints_the_same_with_no_kubeconfig() {
    let (input, flags) = (sample("opensearch-own-certificates"), ["-n", "books", "-o", "json"]);
    let printed = run(env!("CARGO_BIN_EXE_kubectl-rackwright"), &[&["import", "-"], &flags[..]].concat(), &input);
    assert_eq!(printed, import(&input, &flags));
    assert_eq!(printed.manifest()["spec"]["bootstrap"]["join"]["addresses"], json!(["audit-http.books.svc:9201"]));
}

#[test]
fn what_cannot_be_joined_as_it_is_says_what_to_do_first() {
    let yaml = |settings: Value| json!({"config": {"cassandra-yaml": settings}});
    let transport = |tls: Value| json!({"security": {"tls": {"transport": tls}}});
    for (name, patch, says) in [
        ("pravega", json!({"image": {"tag": "3.5.9"}}), "Upgrade the old ensemble to ZooKeeper 3.6"),
        ("pravega", json!({"image": {"tag": "3.7.1"}}), "--database-version"),
        ("pravega", json!({"config": {"additionalConfig": {"sslQuorum": "true"}}}), "--peer-tls-secret"),
        ("cass-operator", json!({"serverVersion": "4.0.13"}), "Upgrade the old cluster first"),
        ("cass-operator", json!({"serverType": "dse", "serverVersion": "6.8.4"}), "cannot join DSE"),
        ("cass-operator", json!({"stopped": true}), "Start it"),
        ("cass-operator", json!({"configSecret": "settings"}), "in place of configSecret"),
        ("cass-operator", yaml(json!({"partitioner": "RandomPartitioner"})), "Murmur3Partitioner"),
        ("cass-operator", yaml(json!({"storage_port": 7001})), "storage_port to 7000"),
        ("casskop", json!({"cassandraImage": "cassandra:4.1"}), "--database-version"),
        ("eck", json!({"nodeSets": [{"name": "members", "count": 3}]}), "Rename the old node set"),
        ("opensearch", json!({"general": {"serviceName": "catalog-os"}}), "Change the old general.serviceName"),
        ("eck", json!({"version": "7.17.9"}), "Upgrade the old cluster first"),
        ("eck", json!({"version": "8.19.4"}), "Let that upgrade finish"),
        ("eck", json!({"auth": {"roles": [{"secretName": "more"}]}}), "Merge the Secrets logs-realm, more"),
        ("eck", json!({"secureSettings": [{"secretName": "s", "entries": [{"key": "k", "path": "a.b"}]}]}), "=a.b=<("),
        (
            "opensearch",
            json!({"general": {"keystore": [{"secret": {"name": "s"}, "keyMappings": {"k": "a.b"}}]}}),
            "=a.b=<(",
        ),
        ("opensearch", json!({"general": {"pluginsList": ["https://me:hunter2@example.com/a.zip"]}}), "url and sha256"),
        ("opensearch", json!({"general": {"serviceName": "other"}}), "expose service other --name catalog"),
        ("opensearch", json!({"security": {"config": null}}), "get secret catalog-admin-password"),
        ("opensearch", transport(json!({"perNode": true})), "perNode to false"),
        ("opensearch", transport(Value::Null), "by a snapshot"),
    ] {
        import(&edited(name, patch), &[]).assert(1, says);
    }
}

#[test]
fn a_version_that_is_given_must_be_able_to_join() {
    let older = edited("pravega", json!({"image": {"tag": "3.7.1"}}));
    import(&older, &["--database-version=3.9.5"]).assert(0, "is 3.7.1, and the members run 3.9.5");
    import(&older, &["--database-version=3.7.1"]).assert(1, "Give another with --database-version");
    import(&sample("cass-operator"), &["--database-version=5.0.4"]).assert(1, "cannot join a cluster that runs 4.1.7");
    import(&sample("opensearch-own-certificates"), &["--database-version=3.2.1"]).assert(1, "cannot join");
}

#[test]
fn a_result_that_plan_refuses_is_printed_with_the_refusal() {
    let printed = import(&edited("pravega", json!({"pod": {"resources": {"limits": {"memory": "1Gi"}}}})), &[]);
    printed.assert(1, "The result is refused:\n");
    printed.assert(1, "spec.heap: 1536Mi leaves nothing");
    assert_eq!(printed.manifest()["spec"]["heap"], "1536Mi");
}

#[test]
fn no_new_datacenter_has_the_name_of_an_old_one() {
    let old = json!({"topology": {"dc": [{"name": "a"}, {"name": "a-rw"}]}});
    let manifest = import(&edited("casskop", old), &[]).manifest();
    let names = Vec::from_iter(manifest["spec"]["datacenters"].as_array().unwrap().iter().map(|it| &it["name"]));
    assert_eq!(names, ["a-rw-rw", "a-rw-rw-rw"]);
}

#[test]
fn rings_of_one_name_in_two_namespaces_stay_apart() {
    let printed = import(&sample("cass-operator").replace("west, namespace: shop", "west, namespace: test"), &[]);
    printed.assert(0, "If the two are one");
    assert_eq!(printed.out.matches("kind: CassandraCluster").count(), 2);
}

#[test]
fn bad_input_is_named_and_prints_no_manifest() {
    let ours = include_str!("../../../deploy/examples/cassandra.yaml");
    for (input, code, says) in [
        (edited("pravega", json!({"replicas": "three"})), 1, "spec.replicas: must be a whole number"),
        (edited("pravega", json!({"image": {"tag": 3.9}})), 1, "spec.image.tag: must be text"),
        (edited("pravega", json!({"pod": [PASSWORD]})), 1, "spec.pod: must be a map"),
        (edited("casskop", json!({"dataCapacity": "50 GB"})), 1, "spec.dataCapacity: must be a quantity"),
        (edited("cass-operator", json!({"size": null})), 1, "spec.size: is required (CassandraDatacenter east)"),
        (edited("casskop", json!({"serverType": "Cassandra"})), 1, "spec.serverType: must be cassandra, dse or hcd"),
        (edited("eck", json!({"nodeSets": []})), 1, "spec.nodeSets: is required"),
        (
            edited("eck", json!({"secureSettings": [{"secretName": "a; reboot"}]})),
            1,
            "secretName: must be a Kubernetes",
        ),
        (sample("eck").replace("name: logs,", "name: $(reboot),"), 1, "metadata.name: "),
        (sample("eck").replace("co/v1", "co/v1alpha1"), 1, "apiVersion: must be elasticsearch.k8s.elastic.co/v1"),
        (format!("{0}---\n{0}", sample("eck")), 1, "Elasticsearch shop/logs is in the file twice"),
        (ours.to_owned(), 1, "the file has none of these"),
        (String::new(), 1, "the file has none of these"),
        (" ".repeat((1 << 20) + 1), 1, "limit of 1 MiB"),
        (format!("a: {{password: {PASSWORD}, b: [}}"), 2, "line 1"),
    ] {
        let printed = import(&input, &[]);
        printed.assert(code, says);
        assert_eq!(printed.out, "");
    }
}

#[test]
fn text_stays_text() {
    let values = ["no", "on", "0755", "1e3", "~", "a: b", "x\n---\nkind: Secret", " #", "\u{1b}[2J", "1_000", "12:30"];
    let annotations = Value::from_iter(values.iter().enumerate().map(|(at, value)| (format!("k{at}"), *value)));
    let patch = json!({"pod": {"annotations": annotations}, "odd\nNotes:\u{1b}[2J": 1});
    let printed = import(&edited("pravega", patch), &[]);
    printed.assert(0, r#"  spec["odd\nNotes:\u{1b}[2J"]: has no counterpart"#);
    let carried = &printed.manifest()["spec"]["podTemplate"]["metadata"]["annotations"];
    assert!(annotations.as_object().unwrap().iter().all(|(key, value)| carried[key] == *value), "{carried}");
    // Kubernetes reads YAML 1.1, in which these are numbers unless they are quoted.
    assert!(["0755", "1_000"].iter().all(|text| printed.out.contains(&format!("\"{text}\""))), "{}", printed.out);
}

/// Refusing nothing keeps a thousand imports quick, and leaves the most to be carried over.
struct Lenient;

impl Engines for Lenient {
    fn has(&self, _: &str) -> bool {
        true
    }

    fn refusals(&self, _: &str, _: &str, _: Value) -> Vec<Refusal> {
        Vec::new()
    }
}

/// For each leaf a copy in which it differs, and for each map a copy with one more field, with the path of that.
fn mutations(path: &str, value: &Value) -> Vec<(String, Value)> {
    let with = |key: &dyn Fn(&mut Value) -> &mut Value, (path, inner): (String, Value)| {
        let mut copy = value.clone();
        *key(&mut copy) = inner;
        (path, copy)
    };
    let mut all = Vec::new();
    match value {
        Value::Object(fields) => {
            all.push(with(&|map| &mut map["unknown"], (format!("{path}.unknown"), json!("x"))));
            for (key, field) in fields {
                let path = if key.contains(['.', '/']) { format!("{path}[{key:?}]") } else { format!("{path}.{key}") };
                all.extend(mutations(&path, field).into_iter().map(|inner| with(&|map| &mut map[key], inner)));
            }
        }
        Value::Array(items) => {
            for (at, item) in items.iter().enumerate() {
                let inner = mutations(&format!("{path}[{at}]"), item);
                all.extend(inner.into_iter().map(|inner| with(&|list| &mut list[at], inner)));
            }
        }
        Value::Null => {}
        Value::Bool(flag) => all.push((path.to_owned(), json!(!flag))),
        Value::Number(number) => all.push((path.to_owned(), json!(number.as_i64().unwrap() + 1))),
        // A size or a version stays valid, so that it is not merely an error that shows the change.
        Value::String(text) => all.push((path.to_owned(), json!(format!("1{text}")))),
    }
    all
}

#[test]
fn no_field_is_lost_in_silence() {
    let outcome =
        |document: &Value| rackwright_import::import(std::slice::from_ref(document), &Supplied::default(), &Lenient);
    let mut tried = 0;
    for (name, _) in SAMPLES {
        let first = documents(name).remove(0);
        let document = first.pointer("/items/0").unwrap_or(&first);
        let before = outcome(document);
        let left = &before.as_ref().unwrap().clusters[0].left;
        let is_reported = |path: &str| {
            let rests = left.iter().filter_map(|line| path.strip_prefix(line.split_once(": ")?.0));
            rests.into_iter().any(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        for (path, spec) in mutations("spec", &document["spec"]) {
            let mut changed = document.clone();
            changed["spec"] = spec;
            assert!(
                is_reported(&path) || format!("{:?}", outcome(&changed)) != format!("{before:?}"),
                "{name}: {path}"
            );
            tried += 1;
        }
    }
    assert!(tried > 500, "{tried}");
}
