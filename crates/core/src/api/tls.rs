//! `spec.tls`. The doc comments are what `kubectl explain` prints.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::patterns::OBJECT_NAME;

/// TLS between the members, and for clients.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct TlsSpec {
    /// Between the members. Default mode: `Required`.
    pub peer: TlsSide,
    /// For clients. Default mode: `Required`. A cluster that was founded with the default `Disabled` keeps that.
    pub client: TlsSide,
    /// Further DNS names and IP addresses for the certificates that the operator issues, such as a load balancer's.
    #[schemars(
        length(max = 64),
        inner(length(max = 253), pattern(r"^(\*\.)?[A-Za-z0-9:]([-A-Za-z0-9.:]*[A-Za-z0-9:])?$"))
    )]
    pub extra_names: Vec<String>,
    /// How long the certificates that the operator issues last. They are renewed halfway. Default: a year.
    #[schemars(range(min = 120, max = 315_360_000))]
    pub lifetime_seconds: Option<u32>,
}

/// TLS on one side.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TlsSide {
    /// `Optional` takes plaintext too. A change restarts the members, and must go through `Optional`.
    pub mode: Option<TlsMode>,
    /// A Secret with `tls.crt`, `tls.key` and `ca.crt`, as cert-manager makes. Default: issued by the operator.
    #[schemars(length(max = 253), pattern(OBJECT_NAME))]
    pub secret_name: Option<String>,
    /// A Secret whose `ca.crt` has further authorities to trust.
    #[serde(rename = "trustedCASecretName")]
    #[schemars(length(max = 253), pattern(OBJECT_NAME))]
    pub trusted_ca_secret_name: Option<String>,
}

/// Whether a port speaks TLS.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum TlsMode {
    /// Plaintext only.
    Disabled,
    /// Both.
    Optional,
    /// TLS only.
    #[default]
    Required,
}

impl TlsMode {
    /// `http` or `https`.
    pub fn scheme(self) -> &'static str {
        if self == Self::Disabled { "http" } else { "https" }
    }
}

/// The modes that a database can run in. The first of each list is the default, except that the clients of a new
/// cluster get `Required` wherever it is listed.
#[derive(Clone, Copy, Debug)]
pub struct Modes {
    /// Between members.
    pub peer: &'static [TlsMode],
    /// For clients.
    pub client: &'static [TlsMode],
}

impl Modes {
    /// Every mode.
    pub const ALL: Self = Self {
        peer: &[TlsMode::Required, TlsMode::Optional, TlsMode::Disabled],
        client: &[TlsMode::Disabled, TlsMode::Optional, TlsMode::Required],
    };
}
