//! The tracer of a job that no debugger traces. It relays calls, and lets all else pass.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};

use super::Relay;
use crate::Bell;
use crate::ptrace::{self, Status, Tid};

type Errand = Box<dyn FnOnce() + Send>;

/// Dropping it kills whatever it still traces.
pub struct Follower {
    /// None only while it is dropped.
    errands: Option<Sender<Errand>>,
    bell: Arc<Bell>,
}

impl Follower {
    /// For a process that is waiting to become the program.
    pub(crate) fn seize(pid: Tid, relay: Relay) -> io::Result<Self> {
        let (bell, (errands, inbox), (answer, seized)) =
            (Arc::new(Bell::new()?), channel(), channel());
        let own_bell = bell.clone();
        std::thread::Builder::new().name("follower".into()).spawn(move || {
            let _ = answer.send(ptrace::seize_new(pid, true));
            follow(relay, &inbox, &own_bell);
        })?;
        let follower = Self { errands: Some(errands), bell };
        seized.recv().map_err(io::Error::other)?.map(|()| follower)
    }

    /// Runs `errand` on the tracer's thread. No thread that has stopped goes on until it returns.
    pub fn carry(&self, errand: Errand) {
        self.errands.iter().zip([errand]).for_each(|(errands, errand)| _ = errands.send(errand));
        self.bell.ring();
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        self.errands = None;
        self.bell.ring();
    }
}

fn follow(mut relay: Relay, errands: &Receiver<Errand>, bell: &Arc<Bell>) {
    bell.listen();
    loop {
        relay.answer_calls();
        match errands.try_recv() {
            Ok(errand) => errand(),
            Err(TryRecvError::Disconnected) => return,
            Err(TryRecvError::Empty) => match ptrace::poll() {
                Some((tid, status)) if relay.claim(tid, status, bell) => {}
                // Ctrl-Z stops us too, so it may come here after the `fg` that has cancelled it.
                Some((tid, Status::Signal(libc::SIGTSTP)))
                    if ptrace::is_pending(tid, libc::SIGCONT) =>
                {
                    ptrace::let_pass(tid, Status::Signal(0))
                }
                Some((tid, status)) => ptrace::let_pass(tid, status),
                None => bell.wait(None),
            },
        }
    }
}
