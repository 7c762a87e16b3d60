//! A copy of what the panes show, taken whenever the console waits.

use wavebreak_debugger::Debugger;
use wavebreak_debugger::backend::devices::Dispatch;
use wavebreak_debugger::data::{
    BreakpointInfo, CodePlace, Extent, Focus, FrameInfo, InstructionInfo, LaneVariable, SourceText,
    WaveRow,
};

use crate::debug::Console;

const MAX_FRAMES: usize = 1000;
/// How many instructions are shown of code that is in no known function.
const STRAY_INSTRUCTIONS: usize = 100;

#[derive(Default)]
pub struct Scene {
    pub has_colour: bool,
    pub has_process: bool,
    pub is_core: bool,
    pub is_in_past: bool,
    pub focus: Option<Focus>,
    pub frames: Vec<FrameInfo>,
    pub variables: Vec<LaneVariable>,
    /// Why there are none.
    pub variables_error: Option<String>,
    pub source: Option<SourceText>,
    pub source_error: Option<String>,
    pub waves: Vec<WaveRow>,
    /// Where each inactive lane of the selected wave left off, if that is known.
    pub left_off: Vec<(usize, CodePlace)>,
    /// That of the selected wave, or else the newest.
    pub dispatch: Option<Dispatch>,
    pub breakpoints: Vec<BreakpointInfo>,
}

fn split<T>(result: Result<T, wavebreak_debugger::Error>) -> (Option<T>, Option<String>) {
    let error = result.as_ref().err().map(ToString::to_string);
    (result.ok(), error)
}

impl Scene {
    pub fn of(console: &mut Console) -> Self {
        let debugger = &mut console.debugger;
        debugger.interrupter().take();
        let view = debugger.view();
        let mut focus = view.and_then(|view| debugger.thread(view.thread).ok());
        let frames = |limit| debugger.backtrace(limit).map_or(Vec::new(), |stack| stack.frames);
        let level = view.map_or(0, |view| view.level);
        if let Some(focus) = focus.as_mut().filter(|_| level > 0)
            && let Some(frame) = frames(level + 1).pop()
        {
            focus.frame = frame;
        }
        let (variables, variables_error) = split(debugger.variables_across_lanes());
        let (source, source_error) = split(debugger.listed_source());
        let lanes = debugger.lanes().unwrap_or_default().into_iter();
        let dispatches = debugger.dispatches().into_iter();
        Self {
            has_colour: console.settings.has_colour,
            has_process: debugger.pid().is_some(),
            is_core: debugger.core().is_some(),
            is_in_past: debugger.is_in_past(),
            frames: frames(MAX_FRAMES),
            variables: variables.unwrap_or_default(),
            variables_error: variables_error.filter(|_| focus.is_some()),
            focus,
            source,
            source_error,
            waves: debugger.waves(),
            left_off: lanes.filter_map(|lane| Some((lane.number, lane.left_off?))).collect(),
            dispatch: dispatches.max_by_key(|row| row.is_current).map(|row| row.item.dispatch),
            breakpoints: debugger.breakpoints(),
        }
    }

    /// The selected wave's row among the waves.
    pub fn wave_index(&self) -> Option<usize> {
        let thread = self.focus.as_ref()?.thread;
        self.waves.iter().position(|wave| wave.thread == thread)
    }

    pub fn wave(&self) -> Option<&WaveRow> {
        Some(&self.waves[self.wave_index()?])
    }

    pub fn lane(&self) -> usize {
        self.focus.as_ref().and_then(|focus| focus.lane.as_ref()).map_or(0, |lane| lane.number)
    }

    pub fn frame(&self) -> Option<&FrameInfo> {
        Some(&self.focus.as_ref()?.frame)
    }

    /// Whether the selected frame has source that can be shown, or `list` has shown some since.
    pub fn has_source(&self) -> bool {
        let Some(source) = &self.source else { return self.focus.is_none() };
        source.is_listed || self.frame().is_none_or(|frame| frame.place.is_some())
    }
}

/// Those of the selected frame's function.
pub fn instructions(debugger: &mut Debugger) -> Result<Vec<InstructionInfo>, String> {
    let whole = debugger.disassemble(Extent::SelectedFunction).map(|code| code.instructions);
    let stray = |_| {
        let pc = debugger.frame_details()?.frame.pc;
        Ok(debugger.instructions_around(pc, 0, STRAY_INSTRUCTIONS)?.into_iter().flatten().collect())
    };
    whole.or_else(stray).map_err(|error: wavebreak_debugger::Error| error.to_string())
}
