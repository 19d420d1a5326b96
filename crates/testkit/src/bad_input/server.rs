//! An HTTP server on loopback that says what a test tells it to, always with the status 200.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use rand::Rng;
use rand::rngs::StdRng;
use serde_json::Value;

/// What a [`Server`] answers with.
#[derive(Clone, Debug)]
pub enum Body {
    /// This text.
    Whole(String),
    /// The connection ends before the length that was announced.
    Broken(String),
    /// Bytes, for as long as the caller reads.
    Endless,
}

impl Body {
    /// This reply, unharmed.
    pub fn of(reply: &Value) -> Self {
        Self::Whole(reply.to_string())
    }

    /// The ways in which a reply can fail to arrive, whatever it says.
    pub fn lost(reply: &Value, rng: &mut StdRng) -> Vec<Self> {
        let text = reply.to_string();
        let cuts = (0..8).map(|_| Self::Whole(text[..rng.random_range(1..text.len())].to_owned())).collect();
        let others = [String::new(), "<html>Bad Gateway</html>".to_owned(), "[".repeat(100_000)].map(Self::Whole);
        [cuts, others.to_vec(), vec![Self::Broken(text), Self::Endless]].concat()
    }
}

type Replies = Vec<(&'static str, Body)>;

/// It serves until the test's process ends.
pub struct Server {
    /// Where it listens, on loopback.
    pub address: SocketAddr,
    replies: Arc<Mutex<Replies>>,
}

impl Server {
    /// Listens on a free port.
    pub fn start() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let server = Self { address: listener.local_addr()?, replies: Arc::default() };
        let replies = server.replies.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let replies = replies.lock().expect("nothing panics with it").clone();
                // It fails when a client hangs up, as each must on an endless reply.
                thread::spawn(move || serve(&stream, &replies));
            }
        });
        Ok(server)
    }

    /// A request gets the first of these whose text is in its address or its body.
    pub fn answer(&self, replies: impl IntoIterator<Item = (&'static str, Body)>) {
        *self.replies.lock().expect("nothing panics with it") = replies.into_iter().collect();
    }
}

fn serve(mut stream: &TcpStream, replies: &Replies) -> io::Result<()> {
    let (mut reader, mut request) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut request)? > "\r\n".len() {}
    let length = request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    reader.take(length.unwrap_or(0)).read_to_string(&mut request)?;
    let head = "HTTP/1.1 200 OK\r\nconnection: close\r\n";
    let reply = match replies.iter().find(|(text, _)| request.contains(text)).map(|(_, body)| body) {
        Some(Body::Whole(text)) => format!("{head}content-length: {}\r\n\r\n{text}", text.len()),
        Some(Body::Broken(text)) => format!("{head}content-length: {}\r\n\r\n{text}", text.len() + 1),
        Some(Body::Endless) => {
            stream.write_all(format!("{head}\r\n").as_bytes())?;
            return io::copy(&mut io::repeat(b' '), &mut stream).map(drop);
        }
        None => "HTTP/1.1 404 Not Found\r\nconnection: close\r\n\r\n".to_owned(),
    };
    stream.write_all(reply.as_bytes())
}
