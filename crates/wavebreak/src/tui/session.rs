//! The console's side: it passes text on, and answers the screen while it waits for a line.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender};

use anyhow::Result;
use wavebreak_debugger::Error;

use super::messages::{Request, Update};
use super::scene::{self, Scene};
use crate::debug::{Arrangement, Console, FrontEnd, LineEditor, complete};
use crate::picture::{HeatMap, Palette};
use crate::progress::{Gauge, Work};

pub struct Session {
    pub updates: SyncSender<Update>,
    pub asked: Receiver<Request>,
}

impl Session {
    /// Gives the screen something to show while the first commands run.
    pub fn begin(&self, console: &mut Console) {
        self.tell(Update::Opened(console.debugger.interrupter()));
        self.tell(Update::Scene(Scene::of(console).into()));
    }

    /// If the screen is gone, the next attempt to read a line ends the session.
    fn tell(&self, update: Update) {
        let _ = self.updates.send(update);
    }
}

impl Gauge for SyncSender<Update> {
    fn show(&mut self, work: &Work) {
        let _ = self.send(Update::Progress(Some(work.to_string())));
    }

    fn hide(&mut self) {
        let _ = self.send(Update::Progress(None));
    }
}

impl FrontEnd for Session {
    fn write(&self, text: &str, _: bool) -> io::Result<()> {
        self.updates.send(Update::Said(text.into())).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn write_error(&self, text: &str) {
        self.tell(Update::Failed(text.into()));
    }

    fn gauge(&self) -> io::Result<Option<Box<dyn Gauge>>> {
        Ok(Some(Box::new(self.updates.clone())))
    }

    fn on_resume(&self, _: &Console) {
        self.tell(Update::Resumed);
    }

    fn editor(&self) -> Option<&dyn LineEditor> {
        Some(self)
    }

    fn arrange(&self, arrangement: Arrangement) -> bool {
        self.tell(Update::Arranged(arrangement));
        true
    }

    fn show_picture(&self, map: &Arc<HeatMap>, _: Palette) -> bool {
        self.tell(Update::Picture(map.clone()));
        true
    }
}

impl LineEditor for Session {
    fn read_line(&self, console: &mut Console, prompt: &str) -> Result<Option<String>> {
        self.tell(Update::Scene(Scene::of(console).into()));
        self.tell(Update::Ready(prompt.into()));
        while let Ok(request) = self.asked.recv() {
            // A Ctrl-C from before this request is not meant for it.
            console.debugger.interrupter().take();
            match request {
                Request::Line(line) => return Ok(Some(line)),
                Request::EndOfInput => break,
                Request::Cancel => return Err(Error::Cancelled.into()),
                Request::Complete(text) => {
                    let completions = complete(console, &text);
                    self.tell(Update::Completed(text, completions));
                }
                Request::Select(commands) => {
                    let result = commands.iter().try_for_each(|line| console.capture(line).1);
                    console.report(result);
                    self.tell(Update::Selected(Scene::of(console).into()));
                }
                Request::Instructions => {
                    self.tell(Update::Instructions(scene::instructions(&mut console.debugger)));
                }
                Request::Numbers { expression, threads } => {
                    let numbers = |thread| {
                        let numbers = console.debugger.lane_numbers(thread, &expression);
                        (thread, numbers.map_err(|error| error.to_string()))
                    };
                    self.tell(Update::Numbers(threads.into_iter().map(numbers).collect()));
                }
            }
        }
        Ok(None)
    }
}
