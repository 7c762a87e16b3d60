//! The environment variables by which AMD's runtimes are told what we need of them.

use std::env;
use std::ffi::OsString;
use std::process::Command;

use crate::{Program, Purpose};

/// No such file exists: the driver answers the open.
pub const PROBE_PATH: &str = "/dev/wavebreak/probe.so";

/// The bytes of a library that the program loads from us rather than from a file.
pub fn served_library(path: &std::path::Path) -> Option<&'static [u8]> {
    (path == PROBE_PATH).then_some(wavebreak_probe::LIBRARY)
}

/// At -O0 a plain `inline` function is undefined without `-fgnu89-inline`, and a kernel keeps a
/// hidden argument that makes the runtime take it for one that enqueues kernels, and crash. The
/// quick register allocator of clang 17 corrupts the lanes that skip a branch.
const OPENCL_UNOPTIMIZED: &str = "-g -O0 -Wf,-fgnu89-inline -Wf,-Xclang \
    -Wf,-default-function-attr -Wf,-Xclang -Wf,amdgpu-no-completion-action \
    -Wf,-mllvm -Wf,-optimize-regalloc";

/// What lets the checkers see more.
const CHECKING_DEFAULTS: [(&str, &str); 3] = [
    // 64 MiB that the GPU cannot reach, on either side of each block that the driver is asked for.
    ("HSA_SVM_GUARD_PAGES", "16384"),
    // Streams that share a queue are ordered by accident.
    ("GPU_MAX_HW_QUEUES", "32"),
    // LLVM's OpenMP runtime would round small blocks up, and keep them when they are freed.
    ("LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD", "0"),
];

impl Program {
    /// Adds to its environment, where the user has not set the same variable.
    pub fn prepare_for_checking(&mut self) {
        let unset = CHECKING_DEFAULTS.into_iter().filter(|(name, _)| env::var_os(name).is_none());
        self.environment.splice(..0, unset.map(|(name, value)| (name.into(), Some(value.into()))));
    }
}

/// Each variable that adds to the options of run-time builds, with what gives line information alone.
const BUILD_OPTIONS: [(&str, &str); 2] = [
    ("AMD_OCL_BUILD_OPTIONS_APPEND", "-Wf,-gline-tables-only"),
    ("HIPRTC_COMPILE_OPTIONS_APPEND", "-gline-tables-only"),
];

pub fn ask_for_debug_information(command: &mut Command, purpose: Purpose) {
    let options = match purpose {
        Purpose::Run | Purpose::Check => BUILD_OPTIONS.map(|(_, lines_only)| lines_only),
        Purpose::Debug { keep_optimized: true } => ["-g", "-g"],
        // A plain -O0 would lose to the program's own -O3, which comes later.
        Purpose::Debug { keep_optimized: false } => [OPENCL_UNOPTIMIZED, "-g -Xclang -O0"],
    };
    for ((variable, lines_only), words) in BUILD_OPTIONS.into_iter().zip(options) {
        // What an outer `wavebreak run` has put first would take the variables away again.
        let own = users_value(command, variable);
        let rest =
            own.as_ref().and_then(|own| Some(own.to_str()?.strip_prefix(lines_only)?.into()));
        command.env(variable, with_words_first(words, rest.or(own)));
    }
}

pub fn prepare_for_virtual_driver(command: &mut Command) {
    // Rings, signals and kernel arguments then lie in memory that we share with the program.
    command.env("HSA_USERPTR_FOR_PAGED_MEM", "0");
    // It is meant for a real card, and would make the runtime load code for the wrong GPU.
    command.env_remove("HSA_OVERRIDE_GFX_VERSION");
    prepend(command, "HSA_TOOLS_LIB", PROBE_PATH);
    // The last layer is the one nearest to the program.
    let mut layers = users_value(command, "OPENCL_LAYERS").unwrap_or_default();
    layers.push(if layers.is_empty() { "" } else { ":" });
    layers.push(PROBE_PATH);
    command.env("OPENCL_LAYERS", layers);
}

fn users_value(command: &Command, variable: &str) -> Option<OsString> {
    let changed = command.get_envs().find(|(name, _)| *name == variable);
    changed.map_or_else(|| env::var_os(variable), |(_, value)| value.map(Into::into))
}

fn prepend(command: &mut Command, variable: &str, words: &str) {
    let value = with_words_first(words, users_value(command, variable));
    command.env(variable, value);
}

/// Keeps what the user has set, after our words.
pub fn with_words_first(words: &str, own: Option<OsString>) -> OsString {
    let mut value = OsString::from(words);
    if let Some(own) = own.filter(|own| !own.is_empty()) {
        value.push(" ");
        value.push(own);
    }
    value
}
