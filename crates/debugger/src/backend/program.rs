//! The host's side of a back end: how the program starts, and what only its threads can do.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use wavebreak_driver::{Program, Purpose};
use wavebreak_symbols::location::Register;

use super::{ProcessKey, Report, ThreadKey};
use crate::data::{HostRules, Signal};

/// What the user has changed about how the program starts.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    /// Text for the shell, which replaces the arguments that the program was given.
    pub arguments: Option<String>,
    /// A variable without a value is removed.
    pub environment: BTreeMap<String, Option<String>>,
    pub folder: Option<PathBuf>,
}

impl Invocation {
    /// What to launch, and how many times that calls `exec` to become the program.
    pub(super) fn apply(&self, program: &Program) -> (Program, u32) {
        let changes = self
            .environment
            .iter()
            .map(|(name, value)| (name.into(), value.as_ref().map(Into::into)));
        let path = std::path::absolute(&program.path).unwrap_or_else(|_| program.path.clone());
        let program = Program {
            path,
            environment: changes.collect(),
            folder: self.folder.clone(),
            ..program.clone()
        };
        let Some(text) = &self.arguments else { return (program, 1) };
        let arguments =
            vec!["-c".into(), format!("exec \"$0\" {text}").into(), program.path.clone().into()];
        (Program { name: "sh".into(), path: "/bin/sh".into(), arguments, ..program }, 2)
    }
}

/// What the user is told when the program first builds a kernel.
pub(super) fn building_notice(purpose: Purpose) -> Report {
    let how = match purpose {
        Purpose::Debug { keep_optimized: false } => {
            " and without optimization (see --keep-optimized)"
        }
        _ => "",
    };
    Report::Notice(format!("Building run-time kernels with debug information{how}."))
}

pub trait HostControl {
    fn set_rules(&self, rules: HostRules);
    /// Those that are being debugged.
    fn processes(&self) -> Vec<ProcessKey>;
    /// The signal that a stopped thread is about to receive.
    fn signal_of(&self, key: ThreadKey) -> Option<Signal>;
    fn set_signal(&self, key: ThreadKey, signal: Option<Signal>);
    /// Drops any `SIGINT` that is on its way to the program, since the debugger has had it too.
    fn forget_interrupts(&self);
}

pub struct HostIdentity {
    pub pid: u32,
    pub tid: u32,
    /// Its thread pointer, which is also its `pthread_t`. Zero until the loader has set it.
    pub pointer: u64,
    pub name: String,
}

/// The bytes of a file of code.
#[derive(Clone)]
pub enum Contents {
    Gpu(Arc<[u8]>),
    HostFile(PathBuf),
    /// A host library that has no file.
    HostBytes(Arc<[u8]>),
}

/// A function's arguments, laid out as it expects them.
pub struct Call {
    pub function: u64,
    pub registers: Vec<(Register, u64)>,
    /// Before the return address is pushed.
    pub stack_pointer: u64,
    /// What lies from there upwards.
    pub stack: Vec<u8>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum CallFailure {
    #[error("This thread cannot call a function now.")]
    Impossible,
    #[error("The function's result is too large.")]
    ResultTooLarge,
    #[error("Passing `{0}' by value needs its copy constructor, which is not supported.")]
    NeedsCopy(String),
    #[error("The called function received signal {}, {}. {UNDONE}", .0.name, .0.description)]
    Signal(Signal),
    #[error("The called function hit a breakpoint. {UNDONE}")]
    Breakpoint,
    #[error("The called function was interrupted. {UNDONE}")]
    Interrupted,
    #[error("The thread ended in the called function.")]
    Ended,
}

const UNDONE: &str = "The call was abandoned, and the thread is back where it was.";
