//! Threads, their stacks, and the source that those lead to.

use anyhow::{Context as _, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use wavebreak_debugger::data::{BacktraceEnd, Focus, FrameInfo, StackGroup, View};
use wavebreak_report::counted;

use super::Context;
use crate::dap::session::Phase;
use crate::debug::render;

/// More waves than this with one backtrace are listed as one.
const MAX_LISTED_ALIKE: usize = 4;
/// How many frames are sent at once.
const MAX_FRAMES: usize = 10_000;

fn name(focus: &Focus, others: usize) -> String {
    let Some(lane) = &focus.lane else {
        return format!("{} (host thread {})", focus.name, focus.thread);
    };
    let position = focus.target_id.rsplit(' ').next().unwrap_or_default();
    let line =
        focus.frame.place.as_ref().map_or(String::new(), |place| format!(", line {}", place.line));
    let others = match others {
        0 => String::new(),
        _ => format!(" + {}", counted(others as u64, "more wave")),
    };
    format!(
        "{} {position} lane {}{line} (thread {}){others}",
        focus.name, lane.number, focus.thread
    )
}

/// The threads to list, each with how many more it stands for. The selected one stands for itself.
fn representatives(group: &StackGroup, selected: Option<u32>) -> Vec<(u32, usize)> {
    if !group.is_waves || group.threads.len() <= MAX_LISTED_ALIKE {
        return group.threads.iter().map(|thread| (*thread, 0)).collect();
    }
    let (own, rest): (Vec<u32>, Vec<u32>) =
        group.threads.iter().partition(|it| Some(**it) == selected);
    own.into_iter().map(|thread| (thread, 0)).chain([(rest[0], rest.len() - 1)]).collect()
}

pub fn list(Context { console, session, .. }: &mut Context) -> Result<Value> {
    let debugger = &console.debugger;
    if session.phase != Phase::Running {
        let (mut groups, selected) =
            (debugger.stack_groups()?, debugger.view().map(|view| view.thread));
        groups.sort_by_key(|group| !group.is_waves);
        let describe = |(number, others)| {
            Ok(
                json!({"id": number, "name": render::finished(&name(&debugger.thread(number)?, others), false)}),
            )
        };
        let listed = groups.iter().flat_map(|group| representatives(group, selected));
        session.threads = listed.map(describe).collect::<Result<_>>()?;
    }
    // An editor needs a thread to pause.
    if session.threads.is_empty() && session.phase != Phase::Ended {
        let program = console.program.path.file_name().unwrap_or_default().to_string_lossy();
        session.threads.push(json!({"id": 1, "name": program}));
    }
    Ok(json!({"threads": session.threads}))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StackPart {
    thread_id: u32,
    #[serde(default)]
    start_frame: u32,
    /// Zero stands for all.
    #[serde(default)]
    levels: usize,
}

pub fn stack(Context { console, session, .. }: &mut Context, asked: StackPart) -> Result<Value> {
    let (thread, start) = (asked.thread_id, asked.start_frame as usize);
    let count = if asked.levels == 0 { MAX_FRAMES } else { asked.levels.min(MAX_FRAMES) };
    let view = View { thread, level: 0, lane: None };
    let trace = console.debugger.visit(view, |debugger| debugger.backtrace(start + count))?;
    // A stop inside a function of the language's own selects its caller, and editors follow this hint.
    let first_shown = session.halted_in.filter(|it| it.thread == thread).map_or(0, |it| it.level);
    let describe = |frame: &FrameInfo| {
        let mut source = frame.place.as_ref().and_then(|place| session.source(place));
        if let Some(source) = source.as_mut().filter(|_| frame.level < first_shown) {
            source["presentationHint"] = "deemphasize".into();
        }
        let line =
            frame.place.as_ref().filter(|_| source.is_some()).map(|place| session.line(place.line));
        let mut name = frame.function.clone().unwrap_or_else(|| format!("{:#x}", frame.pc));
        if let (Some(place), None) = (&frame.place, &source) {
            name += &format!(" at {}:{}", place.file, place.line);
        }
        json!({
            "id": session.frames.add(View { level: frame.level, ..view }),
            "name": render::finished(&name, false),
            "presentationHint": source.is_none().then_some("subtle"),
            "source": source,
            "line": line.unwrap_or(0),
            "column": line.map_or(0, |_| session.editor.first_column()),
            "instructionPointerReference": format!("{:#x}", frame.pc),
        })
    };
    let frames: Vec<_> = trace.frames.iter().skip(start).map(describe).collect();
    // A total that is too large makes the editor ask for more.
    let total = trace.frames.len() + if trace.end == BacktraceEnd::Limit { count } else { 0 };
    Ok(json!({"stackFrames": frames, "totalFrames": total}))
}

pub fn exception(context: &mut Context) -> Result<Value> {
    let exception = context.session.halt.as_ref().and_then(|halt| halt.exception.as_ref());
    Ok(exception.context("The program has not stopped for a signal or a finding.")?.info())
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Source {
    pub path: Option<String>,
    pub source_reference: usize,
}

#[derive(Deserialize)]
pub struct WantedSource {
    source: Option<Source>,
    #[serde(flatten)]
    direct: Source,
}

pub fn source(context: &mut Context, asked: WantedSource) -> Result<Value> {
    let reference =
        asked.source.map_or(0, |it| it.source_reference).max(asked.direct.source_reference);
    let (_, lines) = context
        .session
        .kept_source(reference)
        .context("The debugger has no copy of that source.")?;
    Ok(json!({"content": lines.join("\n") + "\n", "mimeType": "text/x-c"}))
}
