//! The main thread: answers requests, follows the program, and tells the editor what became of it.

use std::cell::{Cell, RefCell};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use serde_json::{Value, json};
use wavebreak_debugger::data::{Event, StopReason};
use wavebreak_debugger::{Debugger, Error};

use super::inbox::{DISCONNECT, Inbox};
use super::progress::ProgressEvents;
use super::requests::{self, Context, NotStopped, Sequel};
use super::session::{Phase, Session};
use super::stops::Halt;
use super::streams::Redirection;
use super::wire::{Outbox, Request};
use crate::debug::{Console, FrontEnd, render};
use crate::progress::Gauge;

/// A command that prints more is answered, and the rest follows as events.
const MAX_ANSWER_BYTES: usize = 1 << 20;

/// The console calls back while it follows the program, so no cell is borrowed across a call that may.
pub struct Adapter {
    inbox: Arc<Inbox>,
    outbox: Outbox,
    redirection: Redirection,
    session: RefCell<Session>,
    /// The command of the debug console that has yet to be answered, with what it has printed.
    typed: RefCell<Option<(Request, String)>>,
    /// The editor shows where a step ends, so the console need not.
    hides_steps: Cell<bool>,
    announced_process: Cell<Option<u32>>,
    exit_status: Cell<Option<ExitStatus>>,
}

impl Adapter {
    pub fn new(inbox: Arc<Inbox>, outbox: Outbox, redirection: Redirection) -> Self {
        let (session, typed, hides_steps, announced_process, exit_status) = Default::default();
        Self {
            inbox,
            outbox,
            redirection,
            session,
            typed,
            hides_steps,
            announced_process,
            exit_status,
        }
    }

    pub fn serve(self: Rc<Self>) {
        let mut console: Option<Console> = None;
        while let Some(request) = self.inbox.next() {
            match (request.command.as_str(), &mut console) {
                (DISCONNECT, _) => {
                    console
                        .take()
                        .into_iter()
                        .for_each(|console| requests::disconnect(console, &request));
                    self.redirection.drain();
                    return self.outbox.respond(&request, Value::Null);
                }
                ("initialize", None) => {
                    self.answer(
                        &request,
                        requests::initialize(&mut self.session.borrow_mut(), &request),
                    );
                }
                ("launch" | "attach", None) => console = self.clone().open(&request),
                (_, None) => self.outbox.refuse(&request, "Send \"launch\" or \"attach\" first."),
                (_, Some(console)) => self.carry_out(console, &request),
            }
        }
    }

    fn open(self: Rc<Self>, request: &Request) -> Option<Console> {
        let opened = requests::open(request, self.clone(), &self.session);
        self.redirection.drain();
        let mut console =
            opened.map_err(|error| self.outbox.refuse(request, format_args!("{error:#}"))).ok()?;
        self.inbox.set_interrupter(console.debugger.interrupter());
        self.inbox.finish_work();
        console.run_ahead();
        self.outbox.respond(request, Value::Null);
        if console.debugger.require_software_gpu("Going back").is_err() {
            self.outbox.event("capabilities", json!({"capabilities": {"supportsStepBack": false}}));
        }
        self.outbox.event("initialized", Value::Null);
        Some(console)
    }

    fn answer(&self, request: &Request, result: Result<Value>) {
        match result {
            Ok(body) => self.outbox.respond(request, body),
            Err(error) if matches!(error.downcast_ref(), Some(Error::Cancelled)) => {
                self.outbox.refuse_as_cancelled(request);
            }
            Err(error) if error.is::<NotStopped>() => {
                self.outbox.refuse_as(request, "notStopped", &error.to_string());
            }
            Err(error) => self.outbox.refuse(request, render::finished(&error.to_string(), false)),
        }
    }

    /// Answers a request, unless it is a command that has yet to run.
    fn handle(&self, console: &mut Console, request: &Request) -> Option<Sequel> {
        let mut context =
            Context { console, session: &mut self.session.borrow_mut(), sequel: None };
        let result = requests::handle(&mut context, request);
        if !matches!(context.sequel, Some(Sequel::Command(_))) {
            self.answer(request, result);
        }
        context.sequel
    }

    fn carry_out(&self, console: &mut Console, request: &Request) {
        let selected = |debugger: &Debugger| debugger.view().map(|view| (view.thread, view.lane));
        let Some(sequel) = self.handle(console, request) else { return };
        let before = selected(&console.debugger);
        let mut has_moved = matches!(sequel, Sequel::Start | Sequel::Selected);
        self.hides_steps.set(matches!(sequel, Sequel::Follow));
        match sequel {
            Sequel::Start => self.start(console),
            Sequel::Follow => _ = console.follow(),
            Sequel::Command(lines) => {
                self.typed.replace(Some((request.clone(), String::new())));
                let result = console.execute_block(&lines);
                self.finish_command(console, result);
                has_moved = selected(&console.debugger) != before;
            }
            Sequel::Selected | Sequel::Changed => {}
        }
        self.inbox.finish_work();
        console.meter.rest();
        self.redirection.drain();
        self.settle(console, has_moved);
    }

    /// A core, and a process that was attached to, are stopped already.
    fn start(&self, console: &mut Console) {
        let mut session = self.session.borrow_mut();
        session.phase = Phase::Running;
        let stops_on_entry = session.stops_on_entry;
        if console.debugger.pid().is_some() {
            let signal = console.debugger.received_signal();
            let halt = signal.map(|(signal, cause)| Halt::of_signal(signal, cause.as_ref()));
            session.halt = halt.or(Some(Halt::plain("entry")));
            return;
        }
        drop(session);
        let result = console.execute(if stops_on_entry { "start" } else { "run" });
        console.report(result);
        let mut session = self.session.borrow_mut();
        if stops_on_entry && session.halt.as_ref().is_some_and(|halt| halt.reason == "breakpoint") {
            session.halt = Some(Halt::plain("entry"));
        }
    }

    fn finish_command(&self, console: &mut Console, result: Result<()>) {
        match (result, self.typed.take()) {
            (Ok(()), Some((request, text))) => self.answer_command(&request, &text),
            (Err(error), Some((request, text))) => {
                if !text.is_empty() {
                    self.outbox.output("console", &text);
                }
                self.answer(&request, Err(error));
            }
            (result, None) => _ = console.report(result),
        }
    }

    fn answer_command(&self, request: &Request, text: &str) {
        self.outbox.respond(
            request,
            json!({"result": text.trim_end_matches('\n'), "variablesReference": 0}),
        );
    }

    /// What the command prints from now on is sent as it comes.
    fn answer_command_early(&self) {
        self.typed
            .take()
            .into_iter()
            .for_each(|(request, text)| self.answer_command(&request, &text));
    }

    /// Tells the editor where the program now is. Of several stops, it hears only of the last.
    fn settle(&self, console: &mut Console, has_moved: bool) {
        let session = &mut *self.session.borrow_mut();
        self.update_breakpoints(session, &console.debugger);
        match session.phase {
            Phase::Configuring | Phase::Ended => {}
            _ if console.exit_code.is_some() || console.debugger.pid().is_none() => {
                session.phase = Phase::Ended;
                session.threads.clear();
                if let Some(status) = self.exit_status.take() {
                    let code = status.code().or(status.signal().map(|signal| 128 + signal));
                    self.outbox.event("exited", json!({"exitCode": code}));
                }
                self.outbox.event("terminated", Value::Null);
            }
            Phase::Running => {
                let halt = session.halt.clone().unwrap_or(Halt::plain("pause"));
                self.announce_stop(session, &mut console.debugger, &halt);
                session.halted_in = console.debugger.view();
            }
            // The protocol has no other way to make an editor show another thread.
            Phase::Stopped if has_moved => {
                let halt = Halt::described("goto", "Another thread or lane is selected");
                self.announce_stop(session, &mut console.debugger, &halt);
            }
            Phase::Stopped if session.editor.supports_invalidated_event => {
                self.outbox.event("invalidated", json!({"areas": ["variables"]}));
            }
            Phase::Stopped => {}
        }
    }

    fn announce_stop(&self, session: &mut Session, debugger: &mut Debugger, halt: &Halt) {
        session.phase = Phase::Stopped;
        session.forget_stop();
        // The thread that was stepped may have ended, and an editor shows nothing without one.
        let thread = debugger.view().map(|view| view.thread).or_else(|| select_any(debugger).ok());
        let reason = match halt.reason {
            "breakpoint" => session.breakpoints.reason_for(&halt.breakpoints),
            reason => reason,
        };
        let text = halt.exception.as_ref().map(|exception| &exception.message);
        let hits = Some(&halt.breakpoints).filter(|numbers| !numbers.is_empty());
        let body = json!({
            "reason": reason, "description": halt.description, "text": text, "threadId": thread,
            "allThreadsStopped": true, "hitBreakpointIds": hits,
        });
        self.outbox.event("stopped", body);
    }

    fn update_breakpoints(&self, session: &mut Session, debugger: &Debugger) {
        for change in requests::changed_breakpoints(session, debugger) {
            self.outbox.event("breakpoint", change);
        }
    }
}

/// Selects a wave, or else a host thread.
fn select_any(debugger: &mut Debugger) -> Result<u32> {
    let first = debugger.stack_groups()?.into_iter().min_by_key(|group| !group.is_waves);
    Ok(debugger.select_thread(first.ok_or(anyhow!(Error::NoThread))?.threads[0])?.thread)
}

impl FrontEnd for Adapter {
    fn write(&self, text: &str, _: bool) -> io::Result<()> {
        let text = render::finished(text, false);
        let length = self.typed.borrow_mut().as_mut().map(|(_, answer)| {
            *answer += &text;
            answer.len()
        });
        match length {
            Some(MAX_ANSWER_BYTES..) => self.answer_command_early(),
            Some(_) => {}
            None => self.outbox.output("console", &text),
        }
        Ok(())
    }

    fn write_error(&self, text: &str) {
        self.outbox.output("stderr", &render::finished(text, false));
    }

    fn gauge(&self) -> io::Result<Option<Box<dyn Gauge>>> {
        let is_wanted = self.session.borrow().editor.supports_progress_reporting;
        Ok(is_wanted.then(|| Box::new(ProgressEvents::new(self.outbox.clone())) as _))
    }

    fn on_resume(&self, console: &Console) {
        self.inbox.begin_following();
        self.answer_command_early();
        let (pid, mut session) = (console.debugger.pid(), self.session.borrow_mut());
        if self.announced_process.replace(pid) != pid {
            let method = if console.debugger.is_attached() { "attach" } else { "launch" };
            let name = console.program.path.to_string_lossy();
            self.outbox.event(
                "process",
                json!({"name": name, "systemProcessId": pid, "startMethod": method}),
            );
        }
        session.halt = None;
        // An editor knows that its own requests to go on do so.
        if session.phase == Phase::Stopped {
            session.phase = Phase::Running;
            let thread = console.debugger.view().map_or(1, |view| view.thread);
            self.outbox
                .event("continued", json!({"threadId": thread, "allThreadsContinued": true}));
        }
    }

    fn on_event(&self, console: &mut Console, event: &Event) -> bool {
        if self.inbox.is_ending() {
            console.exit_code = Some(0);
        }
        self.redirection.drain();
        match event {
            Event::Woken => {
                // A run that is not the editor's, such as one of `initCommands`, is left to finish.
                while self.session.borrow().phase == Phase::Running
                    && let Some(request) = self.inbox.next_while_running()
                {
                    self.handle(console, &request);
                }
                return false;
            }
            Event::Stopped(stop) => {
                self.session.borrow_mut().halt = Some(Halt::of(&stop.reason));
                return !(self.hides_steps.get()
                    && matches!(stop.reason, StopReason::Stepped { .. }));
            }
            Event::ThreadEnded { .. } => {
                self.session.borrow_mut().halt =
                    Some(Halt::described("step", "The thread has ended"));
            }
            Event::Exited { status, .. } => self.exit_status.set(Some(*status)),
            Event::BreakpointResolved(_) => {
                self.update_breakpoints(&mut self.session.borrow_mut(), &console.debugger);
            }
            Event::WatchpointEnded(_) | Event::Printed(_) | Event::Notice(_) => {}
        }
        true
    }
}
