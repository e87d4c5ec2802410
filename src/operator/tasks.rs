//! The tasks that must run for as long as the operator does.

use std::io;

use tokio::{
    runtime,
    sync::{oneshot, watch},
    task::JoinHandle,
};

/// Knows the name of the first to end, whether it returned or panicked.
#[derive(Clone, Debug, Default)]
pub struct Tasks(watch::Sender<Option<String>>);

/// Reports its task's end by being dropped, which a panic does too.
struct EndGuard {
    name: String,
    ended: watch::Sender<Option<String>>,
}

impl Drop for EndGuard {
    fn drop(&mut self) {
        self.ended
            .send_modify(|first| _ = first.get_or_insert_with(|| self.name.clone()));
    }
}

impl Tasks {
    pub fn spawn(&self, name: &str, task: impl Future + Send + 'static) -> JoinHandle<()> {
        let guard = EndGuard {
            name: name.into(),
            ended: self.0.clone(),
        };
        tokio::spawn(async move {
            let _guard = guard;
            task.await;
        })
    }

    /// For a task that must answer at once, however busy the others are. One thread also needs less CPU than several
    /// that hand its work around.
    pub fn spawn_on_own_thread(
        &self,
        name: &str,
        task: impl Future + Send + 'static,
    ) -> io::Result<JoinHandle<()>> {
        let (is_running, end) = oneshot::channel::<()>();
        let run = move || -> io::Result<()> {
            let runtime = runtime::Builder::new_current_thread()
                .enable_all()
                .build()?;
            runtime.block_on(task);
            drop(is_running);
            // A connection to the API server that the task opened is driven here, and others may be using it.
            runtime.block_on(std::future::pending())
        };
        std::thread::Builder::new().name(name.into()).spawn(run)?;
        Ok(self.spawn(name, end))
    }

    pub fn ended(&self) -> Option<String> {
        self.0.borrow().clone()
    }

    pub async fn first_end(&self) -> String {
        let mut ended = self.0.subscribe();
        let first = ended.wait_for(Option::is_some).await;
        first.ok().and_then(|name| name.clone()).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_task_that_returns_or_panics_is_named() {
        for panics in [false, true] {
            let tasks = Tasks::default();
            tasks.spawn("the healthy one", std::future::pending::<()>());
            assert_eq!(tasks.ended(), None);
            tasks.spawn("the other", async move { assert!(!panics) });
            assert_eq!(tasks.first_end().await, "the other");
        }
    }

    #[tokio::test]
    async fn so_is_one_on_its_own_thread_which_runs_while_the_others_are_blocked() {
        for panics in [false, true] {
            let (tasks, (tell, told)) = (Tasks::default(), std::sync::mpsc::channel());
            let task = async move {
                tell.send(()).unwrap();
                assert!(!panics);
            };
            tasks.spawn_on_own_thread("the gate", task).unwrap();
            told.recv().unwrap();
            assert_eq!(tasks.first_end().await, "the gate");
        }
    }
}
