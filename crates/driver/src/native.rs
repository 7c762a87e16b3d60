//! A program and all its descendants, running on the kernel's own driver.

use std::io;
use std::process::ExitStatus;
use std::sync::Arc;
use std::thread::JoinHandle;

use parking_lot::Mutex;

use crate::launch::{self, Driver, KeeperLine};
use crate::{LaunchError, Program, Purpose};

type OnEnd = Box<dyn FnOnce(ExitStatus) + Send>;

/// None of its system calls come to us. Dropping it kills it.
pub struct NativeJob {
    pid: i32,
    keeper_line: KeeperLine,
    on_end: Arc<Mutex<Option<OnEnd>>>,
    /// None once the job has been released.
    waiter: Option<JoinHandle<()>>,
}

impl NativeJob {
    /// `attach` gets the process's id before the program runs. `on_end` gets the program's status,
    /// when its last descendant has ended.
    pub fn launch(
        program: &Program,
        purpose: Purpose,
        attach: impl FnOnce(i32) -> io::Result<()> + Send,
        on_end: impl FnOnce(ExitStatus) + Send + 'static,
    ) -> Result<Self, LaunchError> {
        let started = launch::start_traced(program, (purpose, Driver::Kernel), attach)?;
        let on_end = Arc::new(Mutex::new(Some(Box::new(on_end) as OnEnd)));
        let (keeper, own_on_end) = (started.keeper, on_end.clone());
        let keeper_line = keeper.line()?;
        let wait = move || {
            let status = std::iter::from_fn(|| keeper.receive()).last().unwrap_or_default();
            own_on_end.lock().take().into_iter().for_each(|on_end| on_end(status));
        };
        let waiter = Some(std::thread::Builder::new().name("job".into()).spawn(wait)?);
        Ok(Self { pid: started.pid.as_raw(), keeper_line, on_end, waiter })
    }

    pub fn pid(&self) -> i32 {
        self.pid
    }

    /// Leaves it to run on, even when we are gone. Nobody hears of its end.
    pub fn release(mut self) {
        (*self.on_end.lock(), self.waiter) = (None, None);
        self.keeper_line.release();
    }
}

impl Drop for NativeJob {
    fn drop(&mut self) {
        if let Some(waiter) = self.waiter.take() {
            self.keeper_line.kill_all();
            let _ = waiter.join();
        }
    }
}
