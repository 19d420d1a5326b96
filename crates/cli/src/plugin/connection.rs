//! kubectl's usual flags, and the calls to the API server that they lead to.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use clap::{ArgAction, Args};
use jiff::SignedDuration;
use kube::config::{AuthInfo, KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};

#[derive(Args)]
#[command(next_help_heading = "Connection")]
pub struct Flags {
    /// The namespace [default: the context's]
    #[arg(short, long, global = true)]
    pub namespace: Option<String>,
    /// The kubeconfig file [default: $KUBECONFIG, or ~/.kube/config]
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context
    #[arg(long, global = true)]
    context: Option<String>,
    /// The kubeconfig's cluster
    #[arg(long, global = true)]
    cluster: Option<String>,
    /// The kubeconfig's user
    #[arg(long, global = true)]
    user: Option<String>,
    /// The API server's address, in place of the kubeconfig's
    #[arg(short, long, global = true, value_name = "URL")]
    server: Option<String>,
    /// A bearer token, in place of the kubeconfig's user
    #[arg(long, global = true)]
    token: Option<String>,
    /// Does not check the API server's certificate
    #[arg(long, global = true, value_name = "BOOL", action = ArgAction::Set)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    insecure_skip_tls_verify: Option<bool>,
    /// A user to impersonate
    #[arg(long = "as", global = true, value_name = "USER")]
    as_user: Option<String>,
    /// A group to impersonate; may be repeated
    #[arg(long, global = true, value_name = "GROUP")]
    as_group: Vec<String>,
    /// How long one call may take; 0 is no limit [default: 30s]
    #[arg(long, global = true, value_name = "TIME", value_parser = limit)]
    request_timeout: Option<Duration>,
}

/// A time limit as kubectl spells it.
pub fn limit(text: &str) -> Result<Duration, String> {
    let parsed = text.parse().map(Duration::from_secs).ok();
    match parsed.or_else(|| text.parse::<SignedDuration>().ok()?.try_into().ok()) {
        Some(Duration::ZERO) => Ok(Duration::MAX),
        Some(limit) => Ok(limit),
        None => Err("must be a length of time, such as 30s or 1h30m".to_owned()),
    }
}

pub struct Session {
    pub client: Client,
    pub namespace: String,
    /// The namespace is a flag's, and not the context's.
    pub namespace_given: bool,
    /// What a suggested kubectl command needs to reach the same place.
    pub flags: String,
    server: String,
    deadline: Duration,
}

/// The API server understood, and said no. Asking again will not help.
#[derive(Debug)]
pub struct Denied {
    pub code: u16,
    message: String,
}

impl std::fmt::Display for Denied {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Denied {}

pub fn denial(error: &anyhow::Error) -> Option<u16> {
    error.downcast_ref::<Denied>().map(|denied| denied.code)
}

impl Session {
    pub async fn open(flags: &Flags) -> Result<Self> {
        // It fails only if there is a provider already.
        let _ = rackwright_core::stored::cryptography().install_default();
        let mut config = configuration(flags).await.context("cannot use the kubeconfig")?;
        if let Some(server) = &flags.server {
            config.cluster_url = server.parse().context("--server")?;
        }
        if let Some(token) = &flags.token {
            config.auth_info = AuthInfo { token: Some(token.clone().into()), ..AuthInfo::default() };
        }
        if flags.as_user.is_some() || !flags.as_group.is_empty() {
            config.auth_info.impersonate.clone_from(&flags.as_user);
            config.auth_info.impersonate_groups = Some(flags.as_group.clone());
        }
        config.accept_invalid_certs = flags.insecure_skip_tls_verify.unwrap_or(config.accept_invalid_certs);
        // A create that is sent again would be a second operation.
        config.default_retry = false;
        let namespace = flags.namespace.clone().unwrap_or(config.default_namespace.clone());
        let context = flags.context.as_ref().map(|context| format!(" --context {context}"));
        Ok(Self {
            flags: format!("-n {namespace}{}", context.unwrap_or_default()),
            namespace,
            namespace_given: flags.namespace.is_some(),
            server: config.cluster_url.to_string(),
            deadline: flags.request_timeout.unwrap_or(Duration::from_secs(30)),
            client: Client::try_from(config).context("cannot use the kubeconfig")?,
        })
    }

    pub async fn call<T>(&self, request: impl Future<Output = kube::Result<T>>) -> Result<T> {
        match tokio::time::timeout(self.deadline, request).await {
            Ok(Ok(answer)) => Ok(answer),
            Ok(Err(kube::Error::Api(status))) if status.code < 500 && status.code != 429 => {
                Err(Denied { code: status.code, message: status.message }.into())
            }
            Ok(Err(error)) => {
                let error = anyhow::Error::from(error);
                Err(anyhow!("the call to {} failed: {}", self.server, error.root_cause()))
            }
            Err(_) => Err(anyhow!("{} did not answer within {:?}", self.server, self.deadline)),
        }
    }

    /// As [`call`](Self::call), where the object or its whole kind may not exist.
    pub async fn find<T>(&self, request: impl Future<Output = kube::Result<T>>) -> Result<Option<T>> {
        match self.call(request).await {
            Err(error) if denial(&error) == Some(404) => Ok(None),
            answer => answer.map(Some),
        }
    }
}

async fn configuration(flags: &Flags) -> Result<Config> {
    let options =
        KubeConfigOptions { context: flags.context.clone(), cluster: flags.cluster.clone(), user: flags.user.clone() };
    let chosen = options.context.is_some() || options.cluster.is_some() || options.user.is_some();
    let file = match flags.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from) {
        Ok(file) => file,
        // A pod has no kubeconfig. One that was named and is broken must not lead to another cluster.
        Err(error) if chosen || flags.kubeconfig.is_some() || std::env::var_os("KUBECONFIG").is_some() => {
            return Err(error.into());
        }
        Err(error) => return Ok(Config::incluster().map_err(|_| error)?),
    };
    Ok(Config::from_custom_kubeconfig(file, &options).await?)
}
