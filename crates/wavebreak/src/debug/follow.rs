//! Follows the running program, and does what the user wants done at each stop.

use anyhow::Result;
use wavebreak_debugger::data::{Event, Hit, StopReason};

use super::commands::{Displays, show_displays};
use super::console::Console;
use super::render;

#[derive(Default)]
pub struct Following {
    pub displays: Displays,
    /// The breakpoints that caused the last stop.
    pub stopped_at: Vec<u32>,
    /// Their commands, which have yet to run.
    due: Vec<String>,
    pub is_in_commands: bool,
    /// Set once one of those commands has resumed the program, which makes the rest void.
    pub has_resumed: bool,
}

fn is_silent(hit: &Hit) -> bool {
    hit.breakpoint.commands.first().is_some_and(|command| command == "silent")
}

impl Console {
    /// Prints what happens until the program stops. Says whether that was just the end of a step.
    pub fn follow(&mut self) -> bool {
        let mut has_stepped = false;
        self.following.stopped_at.clear();
        let front_end = self.front_end.clone();
        front_end.on_resume(self);
        let is_travelling = self.debugger.is_travelling();
        let task = is_travelling.then(|| self.meter.begin("going through the history"));
        while let Some(event) = self.debugger.next_event() {
            let is_printed = front_end.on_event(self, &event);
            match &event {
                Event::Printed(text) => self.write(&String::from_utf8_lossy(text)),
                Event::Stopped(stop) => {
                    has_stepped = matches!(stop.reason, StopReason::Stepped { .. });
                    let hits = match &stop.reason {
                        StopReason::Breakpoint(hits) => hits.as_slice(),
                        _ => &[],
                    };
                    self.note_hits(hits);
                    if hits.is_empty() || !hits.iter().all(is_silent) {
                        if is_printed {
                            self.say(render::event(&event));
                        }
                        show_displays(self);
                    }
                }
                _ if is_printed => self.say(render::event(&event)),
                _ => {}
            }
        }
        drop(task);
        self.following.has_resumed = self.following.is_in_commands;
        let result = self.run_breakpoint_commands();
        self.report(result);
        has_stepped
    }

    fn note_hits(&mut self, hits: &[Hit]) {
        for hit in hits {
            self.following.stopped_at.push(hit.breakpoint.number);
            let commands = hit.breakpoint.commands.iter().skip(is_silent(hit).into());
            self.following.due.extend(commands.cloned());
        }
    }

    /// Commands that continue to the next stop may do so a million times, so this loops where it
    /// could recurse.
    fn run_breakpoint_commands(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.following.is_in_commands, true) {
            return Ok(());
        }
        let mut result = Ok(());
        while !self.following.due.is_empty() {
            let commands = std::mem::take(&mut self.following.due);
            result = result.and_then(|()| self.execute_block(&commands));
            self.following.has_resumed = false;
        }
        self.following.is_in_commands = false;
        result
    }
}
