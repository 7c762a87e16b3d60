//! `librocm-debug-agent.so.2`: a tool that ROCr loads into a program, to explain its GPU crashes.
//!
//! This file holds the entry points. The `agent` attaches to its own process's GPUs with a
//! `wavebreak_debugger::explain::Witness`, and its `worker` thread sleeps until the driver or a
//! `SIGQUIT` has news. It also runs the probe's hooks, to know of allocations and launches.

mod agent;
mod options;
mod output;
mod worker;

use std::error::Error;
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::{env, process};

use wavebreak_probe::ApiTables;

use self::agent::Agent;
use self::options::Options;

/// Outlives the runtime, which a program may shut down and start again.
static AGENT: OnceLock<Agent> = OnceLock::new();

/// ROCr takes a library that has this for a tool, even if only `LD_PRELOAD` has named it.
#[unsafe(export_name = "HSA_AMD_TOOL_PRIORITY")]
pub static PRIORITY: u32 = 0;

/// Called by ROCr once it has opened the driver.
///
/// # Safety
/// `tables` must be ROCr's, and no other thread may be using them.
#[unsafe(export_name = "OnLoad")]
pub unsafe extern "C" fn on_load(tables: &ApiTables) -> bool {
    guarded(|| {
        let agent = AGENT.get_or_init(configure);
        let is_watching = agent.is_in_own_process() && agent.start();
        if is_watching {
            let listener = |request| with_agent(|agent| agent.serve(request));
            // SAFETY: the caller vouches for the tables.
            unsafe { wavebreak_probe::start(tables, agent.ring(), Some(listener)) };
        }
        is_watching
    })
}

/// Called by ROCr as it shuts down.
#[unsafe(export_name = "OnUnload")]
pub extern "C" fn on_unload() {
    with_agent(Agent::stop);
}

extern "C" fn at_exit() {
    with_agent(Agent::conclude);
}

/// A forked child has none of the agent's threads, and perhaps its locks.
fn with_agent(act: impl FnOnce(&'static Agent)) -> bool {
    guarded(|| AGENT.get().filter(|agent| agent.is_in_own_process()).map(act).is_some())
}

/// Keeps a panic from the runtime's frames.
fn guarded(act: impl FnOnce() -> bool) -> bool {
    catch_unwind(AssertUnwindSafe(act)).unwrap_or(false)
}

/// As with AMD's agent, a program does not start with options that cannot be followed.
fn configure() -> Agent {
    let text = env::var_os("ROCM_DEBUG_AGENT_OPTIONS").unwrap_or_default();
    let agent = match Options::from_text(&text).map(Agent::new) {
        Ok(Ok(agent)) => agent,
        Ok(Err(error)) => abort_with(&format!("wavebreak: {}\n", with_causes(&error))),
        Err(usage) => abort_with(&wavebreak_report::printable(&usage.to_string())),
    };
    // SAFETY: the library is never unloaded.
    unsafe { libc::atexit(at_exit) };
    agent
}

fn abort_with(text: &str) -> ! {
    let _ = io::stderr().write_all(text.as_bytes());
    process::abort()
}

fn with_causes(error: &dyn Error) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    Vec::from_iter(chain.map(ToString::to_string)).join(": ")
}
