//! Requests that wait for the main thread. Those that interrupt it are acted on as they arrive.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufReader};
use std::sync::Arc;
use std::thread;

use parking_lot::{Condvar, Mutex};
use serde_json::Value;
use wavebreak_debugger::Interrupter;

use super::wire::{Outbox, Request, read_requests};

pub const DISCONNECT: &str = "disconnect";

#[derive(Default)]
pub struct Inbox {
    state: Mutex<State>,
    arrival: Condvar,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Request>,
    work: Work,
    interrupter: Option<Interrupter>,
    /// The editor has disconnected or gone, so nothing is worth waiting for.
    is_ending: bool,
    is_closed: bool,
}

/// What the main thread is doing.
#[derive(Default, PartialEq)]
enum Work {
    #[default]
    None,
    Request(i32),
    Following,
}

impl State {
    fn interrupt(&self) {
        self.interrupter.iter().for_each(Interrupter::interrupt);
    }

    fn end(&mut self) {
        self.is_ending = true;
        self.interrupt();
    }

    fn wake_for_waiting(&self) {
        if self.work == Work::Following && !self.waiting.is_empty() {
            self.interrupter.iter().for_each(Interrupter::wake);
        }
    }

    /// An interruption that came too late for the last work is not meant for this.
    fn begin(&mut self, work: Work) {
        self.work = work;
        self.interrupter.iter().for_each(|interrupter| _ = interrupter.take());
        if self.is_ending {
            self.interrupt();
        }
    }
}

impl Inbox {
    pub fn open(input: File, outbox: Outbox) -> io::Result<Arc<Self>> {
        let inbox = Arc::new(Self::default());
        let own = inbox.clone();
        thread::Builder::new().name("requests".into()).spawn(move || {
            // Input that cannot be read has ended.
            let _ = read_requests(BufReader::new(input), |request, fault| match fault {
                Some(fault) => outbox.refuse(&request, fault),
                None => own.accept(request, &outbox),
            });
            let mut state = own.state.lock();
            state.is_closed = true;
            state.end();
            own.arrival.notify_one();
        })?;
        Ok(inbox)
    }

    fn accept(&self, request: Request, outbox: &Outbox) {
        let mut state = self.state.lock();
        match request.command.as_str() {
            "cancel" => {
                let target = &request.arguments["requestId"];
                let queued = state.waiting.iter().position(|waiting| *target == waiting.seq);
                if let Some(unwanted) = queued.and_then(|at| state.waiting.remove(at)) {
                    outbox.refuse_as_cancelled(&unwanted);
                } else if matches!(state.work, Work::Request(seq) if *target == seq) {
                    state.interrupt();
                }
                outbox.respond(&request, Value::Null);
            }
            "pause" if state.work == Work::Following => {
                outbox.respond(&request, Value::Null);
                state.interrupt();
            }
            command => {
                if command == DISCONNECT {
                    state.end();
                }
                state.waiting.push_back(request);
                state.wake_for_waiting();
                self.arrival.notify_one();
            }
        }
    }

    pub fn set_interrupter(&self, interrupter: Interrupter) {
        self.state.lock().interrupter = Some(interrupter);
    }

    /// None at the end of the input.
    pub fn next(&self) -> Option<Request> {
        let mut state = self.state.lock();
        self.arrival.wait_while(&mut state, |state| state.waiting.is_empty() && !state.is_closed);
        let request = state.waiting.pop_front()?;
        state.begin(Work::Request(request.seq));
        Some(request)
    }

    /// One that has arrived, unless it ends the session, for which the program must stop first.
    pub fn next_while_running(&self) -> Option<Request> {
        self.state.lock().waiting.pop_front_if(|request| request.command != DISCONNECT)
    }

    pub fn begin_following(&self) {
        let mut state = self.state.lock();
        state.work = Work::Following;
        state.wake_for_waiting();
    }

    pub fn finish_work(&self) {
        self.state.lock().begin(Work::None);
    }

    pub fn is_ending(&self) -> bool {
        self.state.lock().is_ending
    }
}
