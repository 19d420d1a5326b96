//! The frame around every test: a namespace, a deadline, a search for leaks and forbidden connections, a report on
//! failure, and cleaning up.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures::FutureExt;
use tokio::sync::RwLock;
use tokio::time::timeout;

use crate::faults::{api_server, lingering, node, operator, partition};
use crate::lab::Lab;
use crate::namespace::Namespace;
use crate::{diagnostics, leaks, policies};

const DEADLINE: Duration = Duration::from_secs(55 * 60);

static LAB_IN_USE: RwLock<()> = RwLock::const_new(());

/// Proof that no other test is running. Faults that affect the whole lab ask for it.
pub struct Alone {
    pub(crate) lab: Lab,
}

/// Runs a test beside others, in a new namespace whose name contains `label`.
pub async fn test(label: &str, body: impl AsyncFnOnce(&Namespace) -> Result<()>) -> Result<()> {
    let lab = Lab::connect().await?;
    let _shared = LAB_IN_USE.read().await;
    let namespace = Namespace::create(lab, label).await?;
    let outcome = attempt(&namespace, body(&namespace)).await;
    first_failure([outcome, clean_up(&namespace).await])
}

/// Runs a test with the lab to itself, and undoes its lab-wide faults however it ends.
pub async fn test_alone(label: &str, body: impl AsyncFnOnce(&Namespace, &Alone) -> Result<()>) -> Result<()> {
    let lab = Lab::connect().await?;
    let _exclusive = LAB_IN_USE.write().await;
    let alone = Alone { lab: lab.clone() };
    let installed = operator::tag(&alone).await?;
    let namespace = Namespace::create(lab, label).await?;
    let outcome = attempt(&namespace, body(&namespace, &alone)).await;
    first_failure([
        outcome,
        partition::heal(&alone).await,
        api_server::start(&alone).await,
        node::restore_all(&alone).await,
        operator::restore(&alone, &installed).await,
        operator::start(&alone).await,
        clean_up(&namespace).await,
    ])
}

/// Turns a panic or a hang into an error, so that cleaning up still happens.
async fn attempt(namespace: &Namespace, body: impl Future<Output = Result<()>>) -> Result<()> {
    let body = leaks::forbid(namespace, Box::pin(policies::uphold(namespace, Box::pin(body))));
    let outcome = match timeout(DEADLINE, AssertUnwindSafe(Box::pin(body)).catch_unwind()).await {
        Ok(Ok(outcome)) => outcome,
        Ok(Err(_)) => Err(anyhow!("an assertion failed; its message is above the diagnostics")),
        Err(_) => Err(anyhow!("the test took more than {DEADLINE:?}")),
    };
    if let Err(error) = &outcome {
        // Also here, for a log that is cut off before the end of the diagnostics.
        println!("failed: {error:#}");
        diagnostics::print(namespace).await;
    }
    outcome
}

async fn clean_up(namespace: &Namespace) -> Result<()> {
    first_failure([lingering::release(namespace).await, namespace.delete().await]).context("cannot clean up")
}

/// Returns the first error and prints the others.
fn first_failure(outcomes: impl IntoIterator<Item = Result<()>>) -> Result<()> {
    let mut errors = outcomes.into_iter().filter_map(Result::err);
    let first = errors.next();
    errors.for_each(|error| println!("also failed: {error:#}"));
    first.map_or(Ok(()), Err)
}
