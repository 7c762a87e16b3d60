//! What the screen's thread and the console's say to each other.

use std::sync::Arc;

use ratatui::crossterm::event::Event;
use wavebreak_debugger::Interrupter;
use wavebreak_debugger::data::InstructionInfo;

use super::scene::Scene;
use crate::debug::{Arrangement, Completions};
use crate::picture::HeatMap;

/// To the screen.
pub enum Update {
    Terminal(Event),
    Interrupted,
    Suspended,
    Opened(Interrupter),
    Closed,
    /// The console's text, with its marks.
    Said(String),
    Failed(String),
    /// By the program, or a shell command.
    Printed(String),
    Resumed,
    /// Long work in words, or none once it is over.
    Progress(Option<String>),
    Scene(Box<Scene>),
    /// The scene after a [`Request::Select`].
    Selected(Box<Scene>),
    /// The console waits for a line, with this prompt.
    Ready(String),
    Arranged(Arrangement),
    Picture(Arc<HeatMap>),
    /// For the text before the cursor.
    Completed(String, Completions),
    Instructions(Result<Vec<InstructionInfo>, String>),
    /// Of the expression that colours the lanes, for each thread that was asked about.
    Numbers(Vec<(u32, LaneNumbers)>),
}

pub type LaneNumbers = Result<Vec<Option<f64>>, String>;

/// To the console, which acts on them when it waits for a line.
pub enum Request {
    Line(String),
    EndOfInput,
    Cancel,
    Complete(String),
    /// Commands that choose a thread, lane or frame. Only the next scene shows what they did.
    Select(Vec<String>),
    Instructions,
    Numbers {
        expression: String,
        threads: Vec<u32>,
    },
}
