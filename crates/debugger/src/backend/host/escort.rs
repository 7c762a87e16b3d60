//! Tracing a process only because the GPU driver serves nobody but its tracer.

use std::io;
use std::sync::mpsc::{Sender, channel};
use std::thread::{self, JoinHandle};

use wavebreak_hardware::Carrier;

use super::ptrace::{self, Status, Tid};

type Call = Box<dyn FnOnce() + Send>;

/// Traces the main thread alone, passes its signals on, and lasts as long as the process.
pub struct Escort {
    /// To the thread that is the tracer.
    calls: Sender<Call>,
    follower: JoinHandle<Option<()>>,
}

fn ask<T: Send + 'static>(
    calls: &Sender<Call>,
    call: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let (sender, answer) = channel();
    calls.send(Box::new(move || _ = sender.send(call()))).ok()?;
    answer.recv().ok()
}

impl Escort {
    /// A signal for the main thread waits until `before_signal` has returned.
    pub fn seize(pid: u32, before_signal: impl Fn(i32) + Send + 'static) -> io::Result<Self> {
        let ((calls, incoming), tid) = (channel::<Call>(), pid as Tid);
        thread::Builder::new()
            .name("escort".into())
            .spawn(|| incoming.into_iter().for_each(|call| call()))?;
        ask(&calls, move || ptrace::seize_alone(tid)).ok_or(io::ErrorKind::BrokenPipe)??;
        let own_calls = calls.clone();
        let follow = move || loop {
            ptrace::await_news(tid);
            let status = ask(&own_calls, move || ptrace::wait_for(tid))?;
            match status {
                Status::Gone(_) => return None,
                Status::Signal(signal) => before_signal(signal),
                _ => {}
            }
            ask(&own_calls, move || ptrace::let_pass(tid, status))?;
        };
        Ok(Self { calls, follower: thread::Builder::new().name("follower".into()).spawn(follow)? })
    }

    pub fn has_ended(&self) -> bool {
        self.follower.is_finished()
    }

    /// For [`wavebreak_hardware::Kfd::open_with`].
    pub fn carrier(&self) -> Carrier {
        let calls = self.calls.clone();
        Box::new(move |call| _ = calls.send(call))
    }
}
