//! What an engine has done in the container before its server starts.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use rackwright_core::engine::{Launch, Setup};
use sha2::{Digest, Sha256};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tracing::info;

use super::copies::copy_missing;
use super::error::{Error, failed_to};
use super::last_words;

const SILENCE: Duration = Duration::from_secs(60);
const LOOKUP_INTERVAL: Duration = Duration::from_secs(2);

/// Gives what the tools that ask have printed.
pub async fn run(launch: &Launch) -> Result<String, Error> {
    let mut printed = String::new();
    for step in &launch.setup {
        match step {
            Setup::CopyMissing { from, to } => {
                copy_missing(Path::new(from), Path::new(to)).map_err(failed_to(format!("copy {from} to {to}")))?;
            }
            Setup::RemoveEmpty { folder } => {
                remove_empty(Path::new(folder)).map_err(failed_to(format!("tidy {folder}")))?
            }
            Setup::Resolve { names } => resolve(names).await,
            Setup::Link { target, path } => {
                let made = fs::create_dir_all(Path::new(path).parent().unwrap_or(Path::new("/")))
                    .and_then(|()| std::os::unix::fs::symlink(target, path));
                made.map_err(failed_to(format!("link {path} to {target}")))?;
            }
            Setup::Download { to, .. } if Path::new(to).exists() => {}
            Setup::Download { url, sha256, to } => download(url, sha256, Path::new(to)).await?,
            Setup::Ask { program, arguments, answer, expected } => {
                info!(program, ?arguments, answer, "preparing the server");
                let said = ask(Command::new(program).args(arguments).envs(&launch.environment), answer).await;
                let said = said.map_err(failed_to(format!("run {program}")))?;
                print!("{said}");
                if !expected.iter().any(|text| said.contains(text)) {
                    return Err(Error::Engine(format!(
                        "{program} {}: {}",
                        arguments.join(" "),
                        last_words::cause(&said)
                    )));
                }
                printed += &said;
            }
            Setup::Run { program, arguments } => {
                info!(program, ?arguments, "preparing the server");
                let mut command = Command::new(program);
                let ended = command.args(arguments).envs(&launch.environment).kill_on_drop(true).status().await;
                let status = ended.map_err(failed_to(format!("run {program}")))?;
                if !status.success() {
                    return Err(Error::Engine(format!("{program} {} ended with {status}", arguments.join(" "))));
                }
            }
        }
    }
    Ok(printed)
}

async fn ask(command: &mut Command, answer: &str) -> std::io::Result<String> {
    let (input, mut keyboard) = std::io::pipe()?;
    writeln!(keyboard, "{answer}")?;
    drop(keyboard);
    let output = command.stdin(input).kill_on_drop(true).output().await?;
    Ok(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

fn remove_empty(folder: &Path) -> std::io::Result<()> {
    let mut files = fs::read_dir(folder).into_iter().flatten().flatten();
    files.try_for_each(|file| {
        if file.metadata()?.is_file() && file.metadata()?.len() == 0 { fs::remove_file(file.path()) } else { Ok(()) }
    })
}

async fn resolve(names: &[String]) {
    loop {
        for name in names {
            if tokio::net::lookup_host((name.as_str(), 0)).await.is_ok() {
                return;
            }
        }
        info!(?names, "waiting until one of these names resolves");
        tokio::time::sleep(LOOKUP_INTERVAL).await;
    }
}

/// The file appears only when it is whole and has the right hash.
async fn download(url: &str, sha256: &str, to: &Path) -> Result<(), Error> {
    info!(file = %to.display(), "downloading");
    // A URL may hold a token.
    let failed = |error: reqwest::Error| Error::Download(sha256.to_owned(), error.without_url());
    let client = reqwest::Client::builder().connect_timeout(SILENCE).read_timeout(SILENCE).build().map_err(failed)?;
    let mut reply = client.get(url).send().await.and_then(reqwest::Response::error_for_status).map_err(failed)?;

    let (partial, unwritten) = (to.with_extension("partial"), || failed_to(format!("write {}", to.display())));
    to.parent().map(fs::create_dir_all).transpose().map_err(unwritten())?;
    let (mut file, mut hash) = (tokio::fs::File::create(&partial).await.map_err(unwritten())?, Sha256::new());
    while let Some(chunk) = reply.chunk().await.map_err(failed)? {
        hash.update(&chunk);
        file.write_all(&chunk).await.map_err(unwritten())?;
    }
    file.sync_all().await.map_err(unwritten())?;
    let found = format!("{:x}", hash.finalize());
    if !found.eq_ignore_ascii_case(sha256) {
        return Err(Error::Engine(format!("a download has the SHA-256 {found}, and the spec says {sha256}")));
    }
    fs::rename(partial, to).map_err(unwritten())
}

#[cfg(test)]
mod tests {
    use axum::routing::get;

    use super::*;

    #[tokio::test]
    async fn a_download_is_kept_only_if_its_hash_is_right() {
        crate::cryptography::install();
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, axum::Router::new().route("/", get(async || "plugin"))).into_future());
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("plugins/a.zip");

        let error = download(&url, &"0".repeat(64), &file).await.unwrap_err();
        assert!(error.to_string().contains("SHA-256") && !file.exists(), "{error}");
        download(&url, &format!("{:X}", Sha256::digest("plugin")), &file).await.unwrap();
        assert_eq!(fs::read_to_string(file).unwrap(), "plugin");
    }
}
