//! What an engine may look up in the real container.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::{env, fs};

use rackwright_core::engine::Container;

const BCRYPT_COST: u32 = 10;

pub struct ThisContainer;

impl Container for ThisContainer {
    fn read(&self, path: &str) -> Option<String> {
        fs::read_to_string(path).ok()
    }

    fn find(&self, folder: &str, prefix: &str) -> Option<String> {
        let mut names = fs::read_dir(folder).ok()?.flatten().filter_map(|entry| entry.file_name().into_string().ok());
        names.find(|name| name.starts_with(prefix)).map(|name| format!("{folder}/{name}"))
    }

    fn folder_of(&self, program: &str) -> Option<String> {
        let folder = env::split_paths(&env::var_os("PATH")?).find(|folder| folder.join(program).is_file())?;
        folder.into_os_string().into_string().ok()
    }

    fn variable(&self, name: &str) -> Option<String> {
        env::var(name).ok()
    }

    fn bcrypt(&self, password: &str) -> Result<String, String> {
        // One salt for the life of the pod, so that a live file changes only with its passwords.
        static SALT: LazyLock<[u8; 16]> = LazyLock::new(rand::random);
        // The files are made again for each new roster, and each hash holds the probe up.
        static HASHES: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
        let mut hashes = HASHES.lock().unwrap_or_else(PoisonError::into_inner);
        if !hashes.contains_key(password) {
            let hash = bcrypt::hash_with_salt(password, BCRYPT_COST, *SALT).map_err(|error| error.to_string())?;
            hashes.insert(password.to_owned(), hash.format_for_version(bcrypt::Version::TwoA));
        }
        Ok(hashes[password].clone())
    }
}
