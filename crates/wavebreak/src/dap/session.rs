//! What the adapter remembers between requests.

use std::path::{self, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};
use wavebreak_debugger::Debugger;
use wavebreak_debugger::data::{SourcePlace, View};

use super::handles::Handles;
use super::requests::{Breakpoints, Tree};
use super::stops::Halt;

/// What an editor says of itself in `initialize`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Editor {
    lines_start_at1: Option<bool>,
    columns_start_at1: Option<bool>,
    pub path_format: Option<String>,
    pub supports_invalidated_event: bool,
    pub supports_progress_reporting: bool,
}

impl Editor {
    pub fn first_line(&self) -> u32 {
        self.lines_start_at1.unwrap_or(true).into()
    }

    pub fn first_column(&self) -> usize {
        self.columns_start_at1.unwrap_or(true).into()
    }
}

/// Where the program is, as far as the editor has been told.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Phase {
    /// The editor is still sending its breakpoints.
    #[default]
    Configuring,
    Running,
    Stopped,
    Ended,
}

#[derive(Default)]
pub struct Session {
    pub editor: Editor,
    pub phase: Phase,
    pub stops_on_entry: bool,
    /// The user chose to run without debugging.
    pub ignores_breakpoints: bool,
    pub breakpoints: Breakpoints,
    /// The list that was last sent, which stands while the program runs.
    pub threads: Vec<Value>,
    pub frames: Handles<View>,
    pub tree: Tree,
    /// The frame that the editor last showed.
    pub shown_frame: Option<usize>,
    /// Why the program last stopped, and where.
    pub halt: Option<Halt>,
    pub halted_in: Option<View>,
    /// The sources that are in no file. Each one's reference is its position, from 1.
    kept_sources: Vec<(PathBuf, Arc<[String]>)>,
}

impl Session {
    /// Frames and variables are known by their numbers only until the next stop.
    pub fn forget_stop(&mut self) {
        self.frames.forget();
        self.tree.forget();
        self.shown_frame = None;
    }

    /// Selects the frame that the editor shows, when that changes, so that `up` and `down` last.
    pub fn show_frame(&mut self, debugger: &mut Debugger, id: usize) -> Result<View> {
        let view = self.frames.get(id)?;
        if self.shown_frame.replace(id) != Some(id) {
            debugger.select_thread(view.thread)?;
            debugger.select_frame(view.level)?;
        }
        Ok(view)
    }

    /// None where there is nothing to open.
    pub fn source(&mut self, place: &SourcePlace) -> Option<Value> {
        let name = place.path.file_name().map(|name| name.to_string_lossy());
        let Some(lines) = &place.only_copy else {
            let path = path::absolute(&place.path).ok().filter(|_| place.text.is_ok())?;
            return Some(json!({"name": name, "path": path.to_string_lossy()}));
        };
        let known = self.kept_sources.iter().position(|(_, known)| Arc::ptr_eq(known, lines));
        let index = known.unwrap_or_else(|| {
            self.kept_sources.push((place.path.clone(), lines.clone()));
            self.kept_sources.len() - 1
        });
        Some(json!({"name": name, "sourceReference": index + 1, "origin": "kept by the debugger"}))
    }

    pub fn kept_source(&self, reference: usize) -> Option<&(PathBuf, Arc<[String]>)> {
        self.kept_sources.get(reference.checked_sub(1)?)
    }

    /// As the editor counts.
    pub fn line(&self, line: u32) -> u32 {
        line.saturating_sub(1) + self.editor.first_line()
    }
}
