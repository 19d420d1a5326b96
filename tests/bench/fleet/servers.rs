//! Stands in for the launchers and the databases, behind the same TLS.
//!
//! A call that is new is passed on to the original member. Its reply then serves every copy, with that copy's
//! addresses and pod.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use futures::stream;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Bytes, Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use rackwright_e2e::{cassandra, http, search, tls, zookeeper};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::interval;

use super::original::Original;

const REPORT_PORT: u16 = 7980;
const HEARTBEAT: Duration = Duration::from_secs(15);

type Reply = UnsyncBoxBody<Bytes, Infallible>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub cluster: usize,
    pub member: usize,
}

impl Place {
    pub fn address(self) -> Ipv4Addr {
        Ipv4Addr::from_bits(0x7f01_0001 + ((self.cluster as u32) << 8) + self.member as u32)
    }

    fn at(address: IpAddr) -> Result<Self> {
        let IpAddr::V4(address) = address else { bail!("{address} is not a stand-in's") };
        let offset = address.to_bits().checked_sub(0x7f01_0001).context("it is not a stand-in's")? as usize;
        Ok(Self { cluster: offset >> 8, member: offset & 0xff })
    }
}

pub struct Servers {
    originals: Arc<Vec<Original>>,
    learning: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By the original's address and port, and the request.
    replies: HashMap<(SocketAddr, String), Arc<String>>,
    pod_uids: HashMap<Place, String>,
    /// The clusters whose databases take calls and never answer.
    hung: HashSet<usize>,
}

impl Servers {
    pub async fn start(originals: Arc<Vec<Original>>) -> Result<Arc<Self>> {
        let servers = Arc::new(Self { originals, learning: true.into(), state: Mutex::default() });
        for port in [REPORT_PORT, zookeeper::CLIENT_PORT, cassandra::JOLOKIA_PORT, search::HTTP_PORT] {
            let listener = TcpListener::bind((Ipv4Addr::UNSPECIFIED, tls::tunnel(port))).await?;
            let servers = servers.clone();
            tokio::spawn(async move {
                while let Ok((caller, _)) = listener.accept().await {
                    tokio::spawn(servers.clone().serve(caller, port));
                }
            });
        }
        Ok(servers)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("nothing panics with it")
    }

    pub fn seat(&self, place: Place, pod_uid: String) {
        self.state().pod_uids.insert(place, pod_uid);
    }

    pub fn hang(&self, cluster: usize) {
        self.state().hung.insert(cluster);
    }

    pub fn answer_again(&self) {
        self.state().hung.clear();
    }

    pub fn stop_learning(&self) {
        self.learning.store(false, Ordering::Relaxed);
    }

    fn original(&self, place: Place) -> &Original {
        &self.originals[place.cluster % self.originals.len()]
    }

    async fn serve(self: Arc<Self>, caller: TcpStream, port: u16) -> Result<()> {
        caller.set_nodelay(true)?;
        let place = Place::at(caller.local_addr()?.ip())?;
        let mut caller = self.original(place).acceptor.accept(caller).await?;
        if port != REPORT_PORT && self.state().hung.contains(&place.cluster) {
            tokio::io::copy(&mut caller, &mut tokio::io::sink()).await?;
        } else if port == zookeeper::CLIENT_PORT {
            let mut word = [0; 4];
            caller.read_exact(&mut word).await?;
            let pass_on = async |server| four_letters(server, word).await;
            let reply = self.reply(place, port, str::from_utf8(&word)?.to_owned(), pass_on).await?;
            caller.write_all(reply.as_bytes()).await?;
            caller.shutdown().await?;
        } else {
            let service = service_fn(|request| self.answer_or_beat(place, port, request));
            http1::Builder::new().serve_connection(TokioIo::new(caller), service).await?;
        }
        Ok(())
    }

    /// A stand-in never has news.
    async fn answer_or_beat(&self, place: Place, port: u16, request: Request<Incoming>) -> Result<Response<Reply>> {
        if request.uri().path().starts_with("/watch/") {
            let beats = stream::unfold(interval(HEARTBEAT), async |mut ticks| {
                ticks.tick().await;
                Some((Ok(Frame::data(Bytes::from_static(b"."))), ticks))
            });
            return Ok(Response::new(StreamBody::new(beats).boxed_unsync()));
        }
        Ok(self.answer(place, port, request).await?.map(BodyExt::boxed_unsync))
    }

    async fn answer(&self, place: Place, port: u16, request: Request<Incoming>) -> Result<Response<String>> {
        let (head, body) = request.into_parts();
        let body = body.collect().await?.to_bytes();
        let call = format!("{} {} {}", head.method, head.uri, str::from_utf8(&body)?);
        let pass_on = async move |server| {
            let request = http::client([]).build()?.request(head.method, format!("http://{server}{}", head.uri));
            Ok(request.headers(head.headers).body(body).send().await?.error_for_status()?.text().await?)
        };
        let mut reply = String::clone(&*self.reply(place, port, call, pass_on).await?);
        for (member, real) in self.original(place).members.iter().enumerate() {
            let address = Place { member, ..place }.address();
            reply = reply.replace(&format!("\"{}\"", real.address), &format!("\"{address}\""));
        }
        let real = &self.original(place).members[place.member];
        Ok(Response::new(reply.replace(&real.uid, self.state().pod_uids.get(&place).context("it has no pod")?)))
    }

    async fn reply<Passed: Future<Output = Result<String>>>(
        &self,
        place: Place,
        port: u16,
        call: String,
        pass_on: impl FnOnce(SocketAddr) -> Passed,
    ) -> Result<Arc<String>> {
        let original = self.original(place);
        let key = (SocketAddr::new(original.members[place.member].address, tls::tunnel(port)), call);
        if let Some(known) = self.state().replies.get(&key) {
            return Ok(known.clone());
        }
        ensure!(self.learning.load(Ordering::Relaxed), "no original was asked {}", key.1);
        let reply = Arc::new(pass_on(original.caller.relay(key.0.to_string()).await?).await?);
        self.state().replies.insert(key, reply.clone());
        Ok(reply)
    }
}

async fn four_letters(server: SocketAddr, word: [u8; 4]) -> Result<String> {
    let (mut server, mut reply) = (TcpStream::connect(server).await?, String::new());
    server.write_all(&word).await?;
    server.read_to_string(&mut reply).await?;
    Ok(reply)
}
