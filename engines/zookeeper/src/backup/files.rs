//! Which of ZooKeeper's files hold the data up to one write, and how much of each.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rackwright_core::engine::LocalFile;

const SNAPSHOTS: &str = "data/version-2";
const LOGS: &str = "log/version-2";
const OF_THE_SERVER: &str = "version-2";
/// Beside each of those, since the log may have a volume of its own.
const OF_THE_BACKUP: &str = "backup";
/// A snapshot ends in eight bytes of checksum, and then in this.
const SNAPSHOT_END: [u8; 5] = [0, 0, 0, 1, b'/'];
const TRAILER_BYTES: u64 = 13;
const LOG_HEADER_BYTES: u64 = 16;
/// Before each transaction stand eight bytes of checksum and four of length, and after it stands this.
const TRANSACTION_END: u8 = b'B';
/// It follows the session's id and the client's count.
const ZXID_AT: usize = 12;

/// Hard links, so that a purge takes nothing from a backup that is being sent. It has the server's directory.
#[derive(Clone)]
pub struct Links(pub PathBuf);

/// By the zxid in the name: the path in the server's directory, and the length.
pub type Listing = BTreeMap<i64, (String, u64)>;

impl Links {
    /// Those that may be finished. The logs come first, since a purge keeps what its snapshots need.
    pub fn hold_snapshots(&self) -> io::Result<Listing> {
        self.hold(&list(&self.0, LOGS, "log")?)?;
        let snapshots = ended_snapshots(&self.0)?;
        self.hold(&snapshots).map(|()| snapshots)
    }

    /// `None` while the log lacks that write.
    pub fn files_up_to(&self, snapshots: &Listing, zxid: i64) -> io::Result<Option<Vec<LocalFile>>> {
        // If that one came from the leader, the log has a gap after the older ones.
        if ended_snapshots(&self.0)?.last_key_value() != snapshots.last_key_value() {
            return Err(io::Error::other("the server has just written a snapshot"));
        }
        self.hold(&list(&self.0, LOGS, "log")?)?;
        let (since, mut files) = self.choose(snapshots)?;
        let logs = list(&self.0, &LOGS.replacen(OF_THE_SERVER, OF_THE_BACKUP, 1), "log")?;
        let first = logs.range(..=since).next_back().map_or(i64::MIN, |(first, _)| *first);
        for (_, (path, _)) in logs.range(first..).take_while(|(begins, _)| **begins <= zxid) {
            let (length, has_it) = measure_log(&self.held(path), zxid)?;
            files.push(self.file(path, length));
            if has_it {
                return Ok(Some(files));
            }
        }
        Ok(None)
    }

    /// The one that the server would start from. Whether a compressed one is whole shows only as it is loaded, so the
    /// one before it goes along.
    fn choose(&self, snapshots: &Listing) -> io::Result<(i64, Vec<LocalFile>)> {
        let mut files = Vec::new();
        for (index, (zxid, (path, length))) in snapshots.iter().enumerate().rev() {
            if is_compressed(path) || matches_checksum(&self.held(path), *length)? {
                files.push(self.file(path, *length));
                if !is_compressed(path) || files.len() == 2 || index == 0 {
                    return Ok((*zxid, files));
                }
            }
        }
        Err(io::Error::other("the server has no snapshot that is whole"))
    }

    fn hold(&self, files: &Listing) -> io::Result<()> {
        [SNAPSHOTS, LOGS].iter().try_for_each(|folder| fs::create_dir_all(self.held(folder)))?;
        let mut new = files.values().filter(|(path, _)| !self.held(path).exists());
        new.try_for_each(|(path, _)| fs::hard_link(self.0.join(path), self.held(path)))
    }

    fn file(&self, path: &str, length: u64) -> LocalFile {
        LocalFile { path: path.replacen(OF_THE_BACKUP, OF_THE_SERVER, 1), source: self.held(path), length }
    }

    fn held(&self, path: &str) -> PathBuf {
        self.0.join(path.replacen(OF_THE_SERVER, OF_THE_BACKUP, 1))
    }

    pub fn release(&self) -> io::Result<()> {
        [SNAPSHOTS, LOGS]
            .map(|folder| self.held(folder))
            .iter()
            .filter(|held| held.exists())
            .try_for_each(fs::remove_dir_all)
    }
}

fn list(directory: &Path, folder: &str, kind: &str) -> io::Result<Listing> {
    let mut files = Listing::new();
    for entry in fs::read_dir(directory.join(folder))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if let [prefix, zxid] | [prefix, zxid, "gz" | "snappy"] = Vec::from_iter(name.split('.'))[..]
            && let Some(zxid) = i64::from_str_radix(zxid, 16).ok().filter(|_| prefix == kind)
        {
            files.insert(zxid, (format!("{folder}/{name}"), entry.metadata()?.len()));
        }
    }
    Ok(files)
}

fn is_compressed(path: &str) -> bool {
    path.ends_with(".gz") || path.ends_with(".snappy")
}

fn ended_snapshots(directory: &Path) -> io::Result<Listing> {
    let mut snapshots = list(directory, SNAPSHOTS, "snapshot")?;
    snapshots.retain(|_, (path, length)| {
        is_compressed(path) || trailer(&directory.join(path), *length).is_ok_and(|it| it.ends_with(&SNAPSHOT_END))
    });
    Ok(snapshots)
}

fn trailer(snapshot: &Path, length: u64) -> io::Result<[u8; TRAILER_BYTES as usize]> {
    let mut trailer = [0; TRAILER_BYTES as usize];
    File::open(snapshot)?.read_exact_at(&mut trailer, length.saturating_sub(TRAILER_BYTES)).map(|()| trailer)
}

fn matches_checksum(snapshot: &Path, length: u64) -> io::Result<bool> {
    let checksum = adler2::adler32(BufReader::new(File::open(snapshot)?.take(length - TRAILER_BYTES)))?;
    Ok(trailer(snapshot, length)?.starts_with(&u64::from(checksum).to_be_bytes()))
}

/// Its length up to that write, or else up to its padding, and whether it has the write.
fn measure_log(path: &Path, zxid: i64) -> io::Result<(u64, bool)> {
    let (mut log, mut length) = (BufReader::new(File::open(path)?), LOG_HEADER_BYTES);
    if log.read_exact(&mut [0; LOG_HEADER_BYTES as usize]).is_err_and(|error| error.kind() == ErrorKind::UnexpectedEof)
    {
        return Ok((0, false));
    }
    while let Some((checksum, transaction)) = next_transaction(&mut log)? {
        if checksum != u64::from(adler2::adler32_slice(&transaction)) {
            return Err(io::Error::other(format!("{} is damaged", path.file_name().unwrap_or_default().display())));
        }
        length += 8 + 4 + transaction.len() as u64 + 1;
        if transaction.get(ZXID_AT..ZXID_AT + 8) == Some(&zxid.to_be_bytes()) {
            return Ok((length, true));
        }
    }
    Ok((length, false))
}

/// One that a crash has cut short ends the file, as it does for the server.
fn next_transaction(log: &mut impl Read) -> io::Result<Option<(u64, Vec<u8>)>> {
    let (mut head, mut body) = (Vec::new(), Vec::new());
    log.take(12).read_to_end(&mut head)?;
    let Some((checksum, length)) = head.first_chunk().zip(head.last_chunk()) else { return Ok(None) };
    let length = u64::from(u32::from_be_bytes(*length));
    log.take(length + 1).read_to_end(&mut body)?;
    let is_whole = length > 0 && body.pop() == Some(TRANSACTION_END) && body.len() as u64 == length;
    Ok(is_whole.then(|| (u64::from_be_bytes(*checksum), body)))
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Server(tempfile::TempDir);

    impl Server {
        fn with(snapshots: &[i64], logs: &[std::ops::RangeInclusive<i64>]) -> Self {
            let server = Self(tempfile::tempdir().unwrap());
            [SNAPSHOTS, LOGS].iter().for_each(|folder| fs::create_dir_all(server.0.path().join(folder)).unwrap());
            for zxid in snapshots {
                let checksum = u64::from(adler2::adler32_slice(b"znodes")).to_be_bytes();
                server.write(
                    &format!("{SNAPSHOTS}/snapshot.{zxid:x}"),
                    [b"znodes", &checksum[..], &SNAPSHOT_END].concat(),
                );
            }
            for zxids in logs {
                let transactions = zxids.clone().flat_map(|zxid| {
                    let body = [&[0; ZXID_AT][..], &zxid.to_be_bytes()].concat();
                    [&u64::from(adler2::adler32_slice(&body)).to_be_bytes()[..], &[0, 0, 0, 20], &body, b"B"].concat()
                });
                let log = [7; 16].into_iter().chain(transactions).chain([0; 100]).collect();
                server.write(&format!("{LOGS}/log.{:x}", zxids.start()), log);
            }
            server
        }

        fn write(&self, path: &str, bytes: Vec<u8>) {
            fs::write(self.0.path().join(path), bytes).unwrap();
        }

        fn change(&self, path: &str, change: impl FnOnce(&mut Vec<u8>)) {
            let mut bytes = fs::read(self.0.path().join(path)).unwrap();
            change(&mut bytes);
            self.write(path, bytes);
        }

        /// Each snapshot by its name, and each log with the number of its transactions.
        fn backup(&self, zxid: i64, meanwhile: impl FnOnce()) -> String {
            let links = Links(self.0.path().into());
            links.release().unwrap();
            let snapshots = links.hold_snapshots().unwrap();
            meanwhile();
            let describe = |file: &LocalFile| match file.path.rsplit('/').next().unwrap() {
                name if name.starts_with("log") => format!("{name}:{}", (file.length - 16) as f64 / 33.0),
                name => name.to_owned(),
            };
            match links.files_up_to(&snapshots, zxid) {
                Ok(files) => Vec::from_iter(files.iter().flatten().map(describe)).join(" "),
                Err(error) => error.to_string(),
            }
        }
    }

    #[test]
    fn the_log_that_began_before_the_snapshot_is_taken_too() {
        let server = Server::with(&[2, 6], &[1..=3, 4..=7, 8..=12, 13..=14]);
        assert_eq!(server.backup(9, || ()), "snapshot.6 log.4:4 log.8:2");
        assert_eq!(server.backup(15, || ()), "");
        let purge = || fs::remove_file(server.0.path().join(LOGS).join("log.4")).unwrap();
        assert_eq!(server.backup(8, purge), "snapshot.6 log.4:4 log.8:1");
    }

    #[test]
    fn a_snapshot_that_is_unfinished_or_damaged_is_passed_over() {
        let server = Server::with(&[2, 6, 9], &[1..=3, 4..=12]);
        server.change("data/version-2/snapshot.9", |bytes| bytes.truncate(8));
        server.change("data/version-2/snapshot.6", |bytes| bytes[0] ^= 1);
        assert_eq!(server.backup(10, || ()), "snapshot.2 log.1:3 log.4:7");
        let sync = || server.write("data/version-2/snapshot.a.gz", vec![1]);
        assert_eq!(server.backup(11, sync), "the server has just written a snapshot");
        assert_eq!(server.backup(11, || ()), "snapshot.a.gz snapshot.2 log.1:3 log.4:8");
    }

    #[test]
    fn a_torn_end_is_left_out_and_damage_is_named() {
        let server = Server::with(&[0], &[1..=3, 3..=5]);
        server.change("log/version-2/log.1", |bytes| bytes.truncate(16 + 2 * 33 + 20));
        assert_eq!(server.backup(5, || ()), "snapshot.0 log.1:2 log.3:3");
        server.change("log/version-2/log.3", |bytes| bytes[30] ^= 1);
        assert_eq!(server.backup(5, || ()), "log.3 is damaged");
    }
}
