//! Backups of format 1, as real servers in the lab have written them. Every later release must restore these files, so
//! they never change. The lab's tests give them to real servers too.

use std::fs;
use std::path::Path;

use rackwright_core::stored::Manifest;
use rackwright_store::{Folder, Listed, Store};

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored");

async fn open(root: &Path, cluster: &str) -> (Store, Listed, Manifest) {
    let store = Store::in_directory(root.to_owned()).unwrap();
    let listed = store.choose(cluster, None, None).await.unwrap();
    let manifest = store.read(&listed).await.unwrap().unwrap();
    (store, listed, manifest)
}

#[tokio::test]
async fn the_files_come_back() {
    for (cluster, pattern) in [("coord", "log/version-2/log.*"), ("orders", "data/shop/greetings-*/*-Data.db")] {
        let ((store, listed, manifest), volume) = (open(STORED.as_ref(), cluster).await, tempfile::tempdir().unwrap());
        let folder = Folder { store: &store, path: &listed.folder };
        folder.fetch(&manifest.id, &[(0, volume.path().to_owned())], &|_, _| ()).await.unwrap();
        let file = glob::glob(&format!("{}/{pattern}", volume.path().display())).unwrap().next().unwrap().unwrap();
        assert!(String::from_utf8_lossy(&fs::read(file).unwrap()).contains("hello"), "{cluster}");
    }
}

#[tokio::test]
async fn damage_to_a_search_snapshot_is_named() {
    let copy = tempfile::tempdir().unwrap();
    let files = Vec::from_iter(glob::glob(&format!("{STORED}/logs/**/*")).unwrap().flatten().filter(|it| it.is_file()));
    let copied = |file: &Path| copy.path().join(file.strip_prefix(STORED).unwrap());
    for file in &files {
        fs::create_dir_all(copied(file).parent().unwrap()).unwrap();
        fs::copy(file, copied(file)).unwrap();
    }
    let (store, listed, manifest) = open(copy.path(), "logs").await;
    let verify = async || Folder { store: &store, path: &listed.folder }.verify(&manifest, &|_, _| ()).await.unwrap();
    assert_eq!(verify().await, [""; 0]);
    let name = |file: &Path| file.file_name().unwrap().to_string_lossy().into_owned();
    let is_read = |file: &&Path| ["__", "snap-", "meta-"].iter().any(|it| name(file).starts_with(it));
    let blobs = Vec::from_iter(files.iter().map(AsRef::as_ref).filter(is_read));
    assert!(blobs.len() > 5);
    for blob in blobs {
        let mut bytes = fs::read(blob).unwrap();
        bytes[20] ^= 1;
        fs::write(copied(blob), bytes).unwrap();
        let found = verify().await;
        assert!(found.len() == 1 && found[0].contains(&name(blob)), "{blob:?}: {found:?}");
        fs::copy(blob, copied(blob)).unwrap();
    }
}
