//! Stops and other events.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use wavebreak_debugger::data::{Event, Focus, Signal, Stop, StopReason};

use super::frames::{frame, source_line, switch, with_source_line};
use super::hits::{condition_errors, hits, watchpoint_ended};
use super::{new_breakpoint, recorded};

pub fn event(event: &Event) -> String {
    match event {
        Event::Stopped(stopped) => stop(stopped).join("\n"),
        Event::ThreadEnded { target_id } => {
            format!("[{target_id} exited]\nCommand aborted, thread exited.")
        }
        Event::Exited { pid, status, ran_kernels: true } => exit(*pid, *status),
        Event::Exited { pid, status, ran_kernels: false } => {
            format!("{}\nwarning: no kernel of the program ran on the GPU", exit(*pid, *status))
        }
        Event::BreakpointResolved(breakpoint) => new_breakpoint(breakpoint),
        Event::WatchpointEnded(number) => watchpoint_ended(*number),
        Event::Printed(text) => String::from_utf8_lossy(text).into(),
        Event::Notice(text) => text.clone(),
        Event::Woken => String::new(),
    }
}

fn stop(Stop { reason, focus, switched }: &Stop) -> Vec<String> {
    let name = |focus: &Focus| format!("Thread {} \"{}\"", focus.thread, focus.name);
    let who = focus.as_ref().filter(|focus| !focus.is_only_thread).map_or("Program".into(), name);
    let switch = focus.as_ref().filter(|_| *switched).map(switch);
    let place = focus.as_ref().map(|focus| with_source_line(frame(&focus.frame), &focus.frame));
    let lines = match reason {
        StopReason::Breakpoint(all) => {
            let text = hits(
                all,
                focus.as_ref(),
                focus.as_ref().filter(|it| !it.is_only_thread).map(|_| who.as_str()),
                &place.unwrap_or_default(),
            );
            condition_errors(all).map(Some).chain([switch, Some(text)]).collect()
        }
        StopReason::Held => {
            vec![
                Some("The wave waits at a barrier for others that scheduler-locking holds.".into()),
                place,
            ]
        }
        StopReason::StartOfHistory => {
            vec![Some("\nNo more reverse-execution history.".into()), switch, place]
        }
        StopReason::StartOfWave => vec![Some("The wave begins here.".into()), place],
        StopReason::Stepped { changed_frame } => {
            let frame = focus.as_ref().filter(|_| !changed_frame).map(|focus| &focus.frame);
            let line = frame.and_then(|frame| match source_line(frame)? {
                line if frame.is_at_line_start => Some(line),
                line => Some(format!("{:#018x}\t{line}", frame.pc)),
            });
            vec![switch, line.or(place)]
        }
        StopReason::Finished { returned } => {
            vec![
                place,
                returned.as_ref().map(|value| format!("Value returned is {}", recorded(value))),
            ]
        }
        StopReason::Signal { signal, cause } => vec![
            Some(format!("\n{who} received signal {}, {}.", signal.name, signal.description)),
            cause.as_ref().map(|cause| format!("Cause: {cause}.")),
            switch,
            place,
        ],
    };
    lines.into_iter().flatten().collect()
}

fn exit(pid: u32, status: ExitStatus) -> String {
    match (status.signal(), status.code().unwrap_or(0)) {
        (Some(signal), _) => {
            let Signal { name, description, .. } = Signal::numbered(signal);
            format!(
                "\nProgram terminated with signal {name}, {description}.\nThe program no longer exists."
            )
        }
        (None, 0) => format!("[Inferior 1 (process {pid}) exited normally]"),
        (None, code) => format!("[Inferior 1 (process {pid}) exited with code 0{code:o}]"),
    }
}
