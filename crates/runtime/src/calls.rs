//! A database command runs apart from its cluster's passes, because some take hours.

use std::sync::Arc;
use std::time::Duration;

use rackwright_core::view::Performed;
use tokio::sync::{Notify, oneshot};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

/// Most commands end within this, and so within the pass that sends them.
const PATIENCE: Duration = Duration::from_millis(500);

type Reply = Result<Performed, String>;

/// The only way to a command's result. Dropping it ends the operator's side of the command.
pub enum Call {
    Ended(Reply),
    Open { reply: oneshot::Receiver<Reply>, _task: AbortOnDropHandle<()> },
}

impl Call {
    /// `wake` is told when the command ends.
    pub async fn send(command: impl Future<Output = Reply> + Send + 'static, wake: Arc<Notify>) -> Self {
        let (sender, mut reply) = oneshot::channel();
        let task = AbortOnDropHandle::new(tokio::spawn(async move {
            // It fails only if the call has been dropped.
            let _ = sender.send(command.await);
            wake.notify_one();
        }));
        match timeout(PATIENCE, &mut reply).await {
            Ok(result) => Self::Ended(result.unwrap_or_else(|_| panicked())),
            Err(_) => Self::Open { reply, _task: task },
        }
    }

    pub fn reply(&mut self) -> Option<Reply> {
        match self {
            Self::Ended(result) => Some(result.clone()),
            Self::Open { reply, .. } => match reply.try_recv() {
                Ok(result) => Some(result),
                Err(oneshot::error::TryRecvError::Empty) => None,
                Err(oneshot::error::TryRecvError::Closed) => Some(panicked()),
            },
        }
    }
}

fn panicked() -> Reply {
    Err("the command panicked; this is a bug".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_long_command_wakes_its_cluster_with_its_result() {
        let (wake, (finish, finished)) = (Arc::new(Notify::new()), oneshot::channel());
        let mut call = Call::send(async { finished.await.unwrap() }, wake.clone()).await;
        assert_eq!(call.reply(), None);
        finish.send(Ok(Performed::Done)).unwrap();
        wake.notified().await;
        assert_eq!(call.reply(), Some(Ok(Performed::Done)));
    }

    #[tokio::test]
    async fn a_call_that_is_dropped_ends_its_command() {
        let (mut finish, finished) = oneshot::channel();
        drop(Call::send(async { finished.await.unwrap() }, Arc::default()).await);
        finish.closed().await;
        assert!(finish.send(Ok(Performed::Done)).is_err());
    }
}
