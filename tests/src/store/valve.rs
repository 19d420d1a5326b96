//! A relay that can hold all traffic back, so that a fault strikes at a known point of a transfer.

use std::net::{IpAddr, SocketAddr};

use anyhow::{Context, Result};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::wait::ROLLOUT;

pub struct Valve {
    pub address: SocketAddr,
    /// How many more bytes may pass, either way.
    allowance: watch::Sender<usize>,
    listening: JoinHandle<()>,
}

impl Valve {
    pub(super) async fn before(server: SocketAddr, host: IpAddr) -> Result<Self> {
        let (listener, allowance) = (TcpListener::bind((host, 0)).await?, watch::Sender::new(usize::MAX));
        let (address, shared) = (listener.local_addr()?, allowance.clone());
        let listening = tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let Ok(server) = TcpStream::connect(server).await else { continue };
                let ((requests, to_client), (replies, to_server)) = (client.into_split(), server.into_split());
                tokio::spawn(pass(requests, to_server, shared.clone()));
                tokio::spawn(pass(replies, to_client, shared.clone()));
            }
        });
        Ok(Self { address, allowance, listening })
    }

    pub fn close_after(&self, bytes: usize) {
        self.allowance.send_replace(bytes);
    }

    pub fn open(&self) {
        self.close_after(usize::MAX);
    }

    pub async fn await_closed(&self) -> Result<()> {
        let mut allowance = self.allowance.subscribe();
        tokio::time::timeout(ROLLOUT, allowance.wait_for(|left| *left == 0))
            .await
            .context("too little was transferred")??;
        Ok(())
    }
}

impl Drop for Valve {
    fn drop(&mut self) {
        self.listening.abort();
    }
}

async fn pass(mut from: OwnedReadHalf, mut to: OwnedWriteHalf, allowance: watch::Sender<usize>) -> Result<()> {
    let mut buffer = vec![0; 1 << 16];
    while let count @ 1.. = from.read(&mut buffer).await? {
        allowance.subscribe().wait_for(|left| *left > 0).await?;
        allowance.send_modify(|left| *left = left.saturating_sub(count));
        to.write_all(&buffer[..count]).await?;
    }
    Ok(())
}
