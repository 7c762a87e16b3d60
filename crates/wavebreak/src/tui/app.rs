//! The state of the screen, and the loop that keeps it drawn.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::layout::Rect;
use wavebreak_debugger::Interrupter;
use wavebreak_debugger::spelling::without_marks;

use super::editor::Editor;
use super::messages::{Request, Update};
use super::panes::{self, Pane, Scrollback};
use super::scene::Scene;
use super::streams::ProgramInput;
use super::terminal::Canvas;
use crate::debug::{Arrangement, BLOCK_PROMPT, CodeLayout};
use crate::picture::{HeatMap, Palette};

/// Updates that come within this time of one another share a frame.
const FRAME: Duration = Duration::from_millis(8);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    /// The console waits for a line.
    Ready,
    Busy,
    Running,
}

/// What lies over the upper panes until the next key.
pub enum Cover {
    Help,
    Picture(Arc<HeatMap>),
}

pub struct App {
    requests: Sender<Request>,
    interrupter: Option<Interrupter>,
    pub program_input: Option<ProgramInput>,
    /// Lines that were typed ahead. None ends the input.
    pub waiting: VecDeque<Option<String>>,
    /// Commands for what the user has chosen in a pane. They wait while others are under way.
    pub selection: Vec<String>,
    is_selecting: bool,
    pub activity: Activity,
    pub progress: Option<String>,
    pub prompt: String,
    pub scene: Scene,
    pub palette: Palette,
    pub layout: CodeLayout,
    pub focus: Pane,
    /// Whether the pane that has the focus fills the screen.
    pub is_zoomed: bool,
    pub cover: Option<Cover>,
    pub needs_repaint: bool,
    /// Where the inside of each pane was last drawn.
    pub areas: Vec<(Pane, Rect)>,
    pub source: panes::Source,
    pub instructions: panes::Instructions,
    pub locals: panes::Locals,
    pub backtrace: panes::Backtrace,
    pub grid: panes::Grid,
    pub commands: Scrollback,
    pub output: Scrollback,
    pub editor: Editor,
}

impl App {
    pub fn new(requests: Sender<Request>, program_input: Option<ProgramInput>) -> Self {
        Self {
            requests,
            interrupter: None,
            program_input,
            waiting: VecDeque::new(),
            selection: Vec::new(),
            is_selecting: false,
            activity: Activity::Busy,
            progress: None,
            prompt: String::new(),
            scene: Scene::default(),
            palette: Palette::None,
            layout: CodeLayout::Source,
            focus: Pane::Commands,
            is_zoomed: false,
            cover: None,
            needs_repaint: true,
            areas: Vec::new(),
            source: Default::default(),
            instructions: Default::default(),
            locals: Default::default(),
            backtrace: Default::default(),
            grid: Default::default(),
            commands: Scrollback::default(),
            output: Scrollback::default(),
            editor: Editor::new(),
        }
    }

    pub fn run(mut self, canvas: Canvas, inbox: Receiver<Update>) -> io::Result<()> {
        let mut terminal = Terminal::new(CrosstermBackend::new(canvas.clone()))?;
        loop {
            if std::mem::take(&mut self.needs_repaint) {
                terminal.resize(terminal.size()?.into())?;
            }
            terminal.draw(|frame| self.draw(frame))?;
            self.dispatch();
            let mut next = inbox.recv().ok();
            let due = Instant::now() + FRAME;
            while let Some(update) = next {
                match update {
                    Update::Closed => return Ok(()),
                    Update::Suspended => {
                        canvas.suspend()?;
                        self.needs_repaint = true;
                    }
                    update => self.accept(update),
                }
                let left = due.checked_duration_since(Instant::now());
                next = left.and_then(|left| inbox.recv_timeout(left).ok());
            }
        }
    }

    fn accept(&mut self, update: Update) {
        match update {
            Update::Terminal(event) => self.on_event(event),
            Update::Interrupted => {
                self.waiting.clear();
                self.editor.take();
                if self.activity == Activity::Ready && self.prompt == BLOCK_PROMPT {
                    self.activity = Activity::Busy;
                    self.ask(Request::Cancel);
                }
            }
            Update::Opened(interrupter) => self.interrupter = Some(interrupter),
            Update::Suspended | Update::Closed => {}
            Update::Said(text) => self.commands.add(&text, false),
            Update::Failed(text) => self.commands.add(&text, true),
            Update::Printed(text) => self.output.add(&without_marks(&text), false),
            Update::Resumed => self.activity = Activity::Running,
            Update::Progress(text) => self.progress = text,
            Update::Scene(scene) => self.show(*scene),
            Update::Selected(scene) => {
                self.is_selecting = false;
                if self.selection.is_empty() {
                    self.show(*scene);
                }
            }
            Update::Ready(prompt) => (self.activity, self.prompt) = (Activity::Ready, prompt),
            Update::Arranged(Arrangement::Layout(layout)) => self.layout = layout,
            Update::Arranged(Arrangement::Colouring(expression)) => self.grid.colour_by(expression),
            Update::Picture(map) => self.cover = Some(Cover::Picture(map)),
            Update::Completed(text, completions) => {
                let choices = self.editor.complete(&text, completions);
                if !choices.is_empty() {
                    self.commands.add_line(&choices.join("  "));
                }
            }
            Update::Instructions(found) => self.instructions.accept(found),
            Update::Numbers(numbers) => self.grid.accept(numbers),
        }
    }

    fn show(&mut self, scene: Scene) {
        self.palette = Palette::of_terminal(scene.has_colour);
        self.source.follow(&self.scene, &scene);
        self.instructions.forget();
        self.grid.forget();
        self.scene = scene;
    }

    /// Gives the console its next line, or else asks it for what the panes in sight lack.
    fn dispatch(&mut self) {
        if self.activity != Activity::Ready || self.is_selecting {
            return;
        }
        if !self.selection.is_empty() {
            let commands = std::mem::take(&mut self.selection);
            self.is_selecting = true;
            return self.ask(Request::Select(commands));
        }
        if let Some(line) = self.waiting.pop_front() {
            self.commands.add_line(&format!(
                "{}{}",
                self.prompt,
                line.as_deref().unwrap_or_default()
            ));
            (self.activity, self.cover) = (Activity::Busy, None);
            return self.ask(line.map_or(Request::EndOfInput, Request::Line));
        }
        let is_shown = |wanted| self.areas.iter().any(|(pane, _)| *pane == wanted);
        let code = is_shown(Pane::Instructions).then(|| self.instructions.wish());
        let numbers = is_shown(Pane::Grid).then(|| self.grid.wish(&self.scene));
        [code, numbers].into_iter().flatten().flatten().for_each(|request| self.ask(request));
    }

    pub fn interrupt(&self) {
        self.interrupter.iter().for_each(Interrupter::interrupt);
    }

    /// If the console is gone, so will the screen be in a moment.
    pub fn ask(&self, request: Request) {
        let _ = self.requests.send(request);
    }
}

impl Drop for App {
    /// The console must not be left following a program that nobody can see.
    fn drop(&mut self) {
        self.interrupt();
    }
}
