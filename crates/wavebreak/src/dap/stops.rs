//! Why the program stopped, in the protocol's terms.

use serde_json::{Value, json};
use wavebreak_debugger::data::{BreakpointKind, Cause, Hit, Signal, StopReason};
use wavebreak_report::screen;

#[derive(Clone, Default)]
pub struct Halt {
    /// For a breakpoint that the editor set, the kind of its list says more.
    pub reason: &'static str,
    pub description: Option<String>,
    pub breakpoints: Vec<u32>,
    pub exception: Option<Exception>,
}

#[derive(Clone)]
pub struct Exception {
    pub id: String,
    pub message: String,
    /// The whole of a finding, with its other stacks.
    pub report: Option<String>,
}

impl Exception {
    pub fn info(&self) -> Value {
        let details = self
            .report
            .as_ref()
            .map(|report| json!({"message": self.message, "stackTrace": report}));
        json!({"exceptionId": self.id, "description": self.message, "breakMode": "always", "details": details})
    }
}

impl Halt {
    pub fn plain(reason: &'static str) -> Self {
        Self { reason, ..Self::default() }
    }

    pub fn described(reason: &'static str, description: impl Into<String>) -> Self {
        Self { description: Some(description.into()), ..Self::plain(reason) }
    }

    fn exception(id: &str, message: String, report: Option<String>) -> Self {
        let exception = Some(Exception { id: id.into(), message, report });
        Self { exception, ..Self::described("exception", format!("Paused on {id}")) }
    }

    pub fn of_signal(signal: Signal, cause: Option<&String>) -> Self {
        let message = cause.map_or(signal.description.to_string(), |cause| {
            format!("{}: {cause}", signal.description)
        });
        Self::exception(signal.name, message, None)
    }

    pub fn of(reason: &StopReason) -> Self {
        match reason {
            StopReason::Breakpoint(hits) => Self {
                breakpoints: hits.iter().map(|hit| hit.breakpoint.number).collect(),
                ..hits.first().map_or(Self::plain("breakpoint"), Self::of_hit)
            },
            StopReason::Held => Self::described("step", "Waiting at a barrier"),
            StopReason::StartOfHistory => Self::described("step", "At the start of the history"),
            StopReason::StartOfWave => Self::described("step", "At the start of the wave"),
            StopReason::Stepped { .. } | StopReason::Finished { .. } => Self::plain("step"),
            StopReason::Signal { signal, .. } if *signal == Signal::INTERRUPT => {
                Self::plain("pause")
            }
            StopReason::Signal { signal, cause } => Self::of_signal(*signal, cause.as_ref()),
        }
    }

    fn of_hit(hit: &Hit) -> Self {
        match &hit.cause {
            Cause::Reached { .. } if hit.breakpoint.kind == BreakpointKind::Dispatch => {
                Self::described("entry", "At the start of a kernel")
            }
            Cause::Reached { .. } => Self::plain("breakpoint"),
            Cause::Watched { .. } => Self::plain("data breakpoint"),
            Cause::LeftScope => Self::described("data breakpoint", "A watched variable has ended"),
            Cause::Finding(finding) => {
                let report = screen(std::slice::from_ref(finding));
                Self::exception(&finding.kind.0, finding.message.clone(), Some(report))
            }
            Cause::NonFinite { is_nan } => {
                let (id, made) =
                    if *is_nan { ("nan", "a NaN") } else { ("infinity", "an infinity") };
                Self::exception(
                    id,
                    format!("The next instruction makes {made} from finite operands."),
                    None,
                )
            }
        }
    }
}
