//! Backups in a folder. The lab's tests use a bucket.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use rackwright_core::engine::{LocalFile, Setback, Taken};
use rackwright_core::stored::{Expiry, Manifest, Seat};
use rackwright_store::{Folder, Store};
use serde_json::json;
use tempfile::TempDir;

const FOLDER: &str = "orders/shop.1";
const MEMBERS: [&str; 2] = ["a-0", "b-0"];

struct Bench {
    store: Store,
    root: TempDir,
}

fn id(number: u8) -> String {
    format!("20270101-0000{number:02}")
}

fn files_in(folder: &Path) -> BTreeMap<String, PathBuf> {
    let all = glob::glob(&format!("{}/**/*", folder.display())).unwrap().flatten().filter(|path| path.is_file());
    all.map(|path| (path.strip_prefix(folder).unwrap().display().to_string(), path)).collect()
}

fn contents_of(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    files_in(folder).into_iter().map(|(name, path)| (name, fs::read(path).unwrap())).collect()
}

fn flip(path: &Path) {
    let mut bytes = fs::read(path).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(path, bytes).unwrap();
}

impl Bench {
    fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        ["store", "volume"].iter().for_each(|name| fs::create_dir(root.path().join(name)).unwrap());
        Self { store: Store::in_directory(root.path().join("store")).unwrap(), root }
    }

    fn folder(&self) -> Folder<'_> {
        Folder { store: &self.store, path: FOLDER }
    }

    fn stored(&self, under: &str) -> Vec<PathBuf> {
        files_in(&self.root.path().join("store").join(FOLDER).join(under)).into_values().collect()
    }

    /// As a new file, also where the name has been used.
    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> BTreeMap<String, Vec<u8>> {
        let (fresh, volume) = (self.root.path().join("fresh"), self.root.path().join("volume"));
        fs::write(&fresh, bytes).unwrap();
        fs::rename(fresh, volume.join(name)).unwrap();
        contents_of(&volume)
    }

    async fn send(&self, number: u8, base: Option<u8>, member: &str, schema: &str) {
        let seat = json!({"name": member, "id": 1, "group": "g", "rack": "a", "host": "h", "state": "Joined", "voter": true, "volume": "v"});
        let local =
            |(path, source): (String, PathBuf)| LocalFile { path, length: source.metadata().unwrap().len(), source };
        let files = files_in(&self.root.path().join("volume")).into_iter().map(local).collect();
        let (taken, seat) =
            (Taken { files, schema: schema.into(), ..Taken::default() }, serde_json::from_value::<Seat>(seat).unwrap());
        self.folder().send(&id(number), base.map(id).as_deref(), &seat, taken, &|_, _| ()).await.unwrap();
    }

    async fn seal(&self, number: u8) -> Result<Manifest, Setback> {
        let header = json!({
            "id": id(number), "kind": "Any", "cluster": "orders", "namespace": "shop", "version": "1.2.3",
            "startTime": "2027-01-01T00:00:00Z", "spec": {}, "parts": [],
        });
        self.folder().seal(serde_json::from_value(header).unwrap(), &MEMBERS.map(String::from).into(), &|_, _| ()).await
    }

    async fn back_up(&self, number: u8, base: Option<u8>) -> Manifest {
        for member in MEMBERS {
            self.send(number, base, member, "").await;
        }
        self.seal(number).await.unwrap()
    }

    async fn restore(&self, number: u8) -> Result<BTreeMap<String, Vec<u8>>, String> {
        let to = self.root.path().join(format!("restored-{number}"));
        self.folder().fetch(&id(number), &[(0, to.clone())], &|_, _| ()).await.map(|()| contents_of(&to))
    }

    async fn sweep(&self, up_to: u8, last: Option<u32>) -> Result<Vec<String>, String> {
        self.folder().sweep(&Expiry { up_to: id(up_to), last, ..Expiry::default() }).await.map(Vec::from_iter)
    }
}

#[tokio::test]
async fn a_name_that_is_used_again_spoils_nothing_and_only_what_is_new_is_sent() {
    let bench = Bench::new();
    bench.write("empty", "");
    bench.write("large", Vec::from_iter((0..9 << 20).map(|at| (at % 251) as u8)));
    let first = bench.write("nb-1-Data.db", "before");
    bench.back_up(1, None).await;
    let second = bench.write("nb-1-Data.db", "after!");
    assert_eq!(bench.back_up(2, Some(1)).await.parts[0].sent, 6);
    assert!(bench.restore(1).await.unwrap() == first);
    assert_eq!(bench.sweep(2, Some(1)).await.unwrap(), [id(2)]);
    assert!(bench.restore(2).await.unwrap() == second);
    assert_eq!(bench.stored("chunks/a-0").len(), 3);
}

#[tokio::test]
async fn a_backup_that_lacks_a_part_or_mixes_schemas_never_exists_and_is_collected() {
    let bench = Bench::new();
    bench.write("rows", "some");
    bench.send(1, None, "a-0", "one").await;
    assert_eq!(bench.seal(1).await, Err(Setback::Final("the store lacks the part of b-0".into())));
    bench.send(1, None, "b-0", "other").await;
    assert!(matches!(bench.seal(1).await, Err(Setback::Final(why)) if why.contains("schema")));
    assert!(bench.store.choose("orders", None, None).await.is_err_and(|why| why.contains("has no backup")));
    fs::write(bench.stored("chunks")[0].with_file_name("torn#1"), "so").unwrap();
    // A sweep that comes late leaves a later backup's files alone.
    bench.send(2, None, "a-0", "").await;
    bench.sweep(1, None).await.unwrap();
    let left = [bench.stored("chunks"), bench.stored("parts")].concat();
    assert!(left.len() == 2 && left.iter().all(|path| path.to_string_lossy().contains(&id(2))), "{left:?}");
}

#[tokio::test]
async fn a_sweep_goes_on_where_one_was_cut_off_and_stops_at_a_manifest_that_it_cannot_read() {
    let bench = Bench::new();
    for number in 1..=3 {
        bench.write("rows", [number]);
        bench.back_up(number, None).await;
    }
    fs::remove_file(&bench.stored("manifests")[0]).unwrap();
    flip(&bench.stored("manifests")[0]);
    assert!(bench.sweep(3, Some(1)).await.unwrap_err().contains(&format!("manifests/{}.json", id(2))));
    assert_eq!(bench.stored("chunks").len(), 6);
    flip(&bench.stored("manifests")[0]);
    assert_eq!((bench.sweep(3, None).await.unwrap(), bench.stored("chunks").len()), (vec![id(2), id(3)], 4));
    // One that has lost a part does not count as the last.
    fs::remove_file(bench.stored(&format!("parts/{}", id(3))).remove(0)).unwrap();
    assert_eq!(bench.sweep(3, Some(1)).await.unwrap(), [id(2), id(3)]);
    let latest = bench.store.choose("orders", None, None).await.unwrap();
    assert!(bench.store.read(&latest).await.unwrap().unwrap_err().contains("lacks the part of a-0"));
}

#[tokio::test]
async fn damage_anywhere_is_named_and_a_restore_goes_on_from_what_it_has() {
    let bench = Bench::new();
    bench.write("first", "one");
    let files = bench.write("second", "two");
    let manifest = bench.back_up(1, None).await;
    for object in [bench.stored("chunks/a-0"), bench.stored(&format!("parts/{}/a-0", id(1)))].concat() {
        let name = object.file_name().unwrap().to_string_lossy();
        flip(&object);
        let found = bench.folder().verify(&manifest, &|_, _| ()).await.unwrap();
        assert!(found.len() == 1 && found[0].contains(&*name), "{found:?}");
        assert_eq!(bench.restore(1).await, Err(found[0].clone()));
        flip(&object);
        fs::remove_dir_all(bench.root.path().join("restored-1")).ok();
    }
    assert_eq!(bench.restore(1).await, Ok(files.clone()));
    fs::write(bench.root.path().join("restored-1/first"), "on").unwrap();
    bench
        .stored("chunks/a-0")
        .iter()
        .filter(|it| fs::read(it).unwrap() == b"two")
        .for_each(|it| fs::remove_file(it).unwrap());
    assert_eq!(bench.restore(1).await, Ok(files));
    // The next backup sends again what the store has lost.
    assert_eq!(bench.back_up(2, Some(1)).await.parts[0].sent, 3);
}

#[tokio::test]
async fn namesakes_in_two_namespaces_are_not_mistaken_for_each_other() {
    let bench = Bench::new();
    bench.back_up(1, None).await;
    let other = bench.root.path().join("store/orders/staging.2/manifests");
    fs::create_dir_all(&other).unwrap();
    fs::write(other.join(format!("{}.json", id(2))), "").unwrap();
    assert!(bench.store.choose("orders", None, None).await.is_err_and(|why| why.contains("(shop, staging)")));
    assert_eq!(bench.store.choose("orders", Some("shop"), None).await.unwrap().id, id(1));
    assert_eq!(bench.store.choose("orders", None, Some(&id(1))).await.unwrap().namespace, "shop");
}
