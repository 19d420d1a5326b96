//! The one way from the operator into a database's pod, whatever TLS the database itself has.
//!
//! ```text
//!   engine ─> Dialer ═══ TLS, a certificate each way ═══> launcher: serve ─> the server, on loopback
//! ```

mod dial;
pub mod http;
mod relay;
mod serve;
mod settings;

pub use dial::{Bridge, Dialer};
pub use relay::{Relay, Stream, serve_relay};
pub use serve::{serve, serve_plaintext};
