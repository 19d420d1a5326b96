//! How a launcher notices that its server has something new to say.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use futures::FutureExt;
use futures::future::BoxFuture;

/// Glances at the server in this pod, every few seconds. When it sees something else, the operator makes a pass.
pub struct Lookout(Box<dyn Fn() -> BoxFuture<'static, u64> + Send + Sync>);

impl Lookout {
    /// `glance` gives what a pass at rest would act on or report, and nothing that a client's traffic changes.
    /// It needs a deadline, and a server that does not answer is a sight too.
    pub fn new<Sight: Hash, Glance>(glance: impl Fn() -> Glance + Send + Sync + 'static) -> Self
    where
        Glance: Future<Output = Sight> + Send + 'static,
    {
        let digest = |sight: Sight| BuildHasherDefault::<DefaultHasher>::default().hash_one(sight);
        Self(Box::new(move || glance().map(digest).boxed()))
    }

    /// A digest of what it sees now.
    pub async fn glance(&self) -> u64 {
        self.0().await
    }
}
