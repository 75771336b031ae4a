//! Asks a replica to stop, and sees how it does.

use serde_json::json;
use tokio::time::{Instant, sleep, timeout};

use super::{
    Failure,
    actions::{POLL_INTERVAL, StepView},
    running::RunningLesson,
};
use crate::{
    course::script::{SignalReplica, Step},
    program::describe_exit,
};

impl RunningLesson<'_> {
    /// A closed port is the one sign that the signal has been acted on, so later steps wait for it.
    pub(super) async fn signal(&mut self, step: &Step, signal: &SignalReplica) -> StepView {
        self.server(step).await?;
        self.signalled.insert(signal.replica, Instant::now());
        self.cluster.signal(signal.replica - 1, signal.name)?;
        let replica = &self.cluster.replicas[signal.replica - 1];
        let closed = async {
            while replica.is_listening().await {
                sleep(POLL_INTERVAL).await;
            }
        };
        let is_listening = timeout(self.timeouts(step).reply, closed).await.is_err();
        Ok(json!({ "listening": is_listening }))
    }

    pub(super) async fn await_exit(&mut self, step: &Step, number: usize) -> StepView {
        self.server(step).await?;
        let limit = self.timeouts(step).reply;
        let Ok(status) = timeout(limit, self.cluster.exit_of(number - 1)).await else {
            let seconds = limit.as_secs_f32();
            let why = format!(
                "Waited {seconds} s for replica {number} to exit, and it is still running."
            );
            return Err(Failure::Stuck(why).into());
        };
        let mut view = match status.and_then(|status| status.code()) {
            Some(code) => json!({ "exit": code }),
            None => json!({ "exit": describe_exit(status) }),
        };
        if let Some(signalled) = self.signalled.remove(&number) {
            view["elapsed_ms"] = json!(signalled.elapsed().as_millis());
        }
        Ok(view)
    }
}
