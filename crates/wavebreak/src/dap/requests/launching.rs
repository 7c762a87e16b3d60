//! The beginning and the end of a session.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use clap::{Args, FromArgMatches};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Context, Sequel, arguments, breakpoints};
use crate::dap::session::{Editor, Phase, Session};
use crate::dap::wire::Request;
use crate::debug::{self, Console, FrontEnd};

pub fn initialize(session: &mut Session, request: &Request) -> Result<Value> {
    let editor: Editor = arguments(request)?;
    ensure!(
        editor.path_format.as_ref().is_none_or(|format| format == "path"),
        "Only the path format \"path\" is supported."
    );
    session.editor = editor;
    Ok(json!({
        "supportsConfigurationDoneRequest": true,
        "supportsFunctionBreakpoints": true,
        "supportsConditionalBreakpoints": true,
        "supportsHitConditionalBreakpoints": true,
        "supportsLogPoints": true,
        "supportsDataBreakpoints": true,
        "supportsInstructionBreakpoints": true,
        "exceptionBreakpointFilters": breakpoints::exception_filters(),
        "supportsExceptionFilterOptions": true,
        "supportsExceptionInfoRequest": true,
        "supportsStepBack": true,
        "supportsSteppingGranularity": true,
        "supportsDelayedStackTraceLoading": true,
        "supportsEvaluateForHovers": true,
        "supportsValueFormattingOptions": true,
        "supportsSetVariable": true,
        "supportsSetExpression": true,
        "supportsCompletionsRequest": true,
        "completionTriggerCharacters": [".", " "],
        "supportsReadMemoryRequest": true,
        "supportsWriteMemoryRequest": true,
        "supportsDisassembleRequest": true,
        "supportsCancelRequest": true,
        "supportTerminateDebuggee": true,
    }))
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Configuration {
    program: Option<String>,
    args: Vec<String>,
    cwd: Option<PathBuf>,
    env: BTreeMap<String, String>,
    gpu: Option<String>,
    keep_optimized: bool,
    /// More options of `wavebreak debug`.
    options: Vec<String>,
    init_commands: Vec<String>,
    stop_on_entry: bool,
    no_debug: bool,
    /// A number, or the text that an editor's picker gives.
    pid: Option<Value>,
    core_file: Option<String>,
}

impl Configuration {
    /// It is read as the command line is, so that both have the same options and limits.
    fn as_arguments(&self) -> Result<debug::Arguments> {
        let pid = self.pid.as_ref().map(|pid| pid.as_str().map_or(pid.to_string(), Into::into));
        let named = [("gpu", &self.gpu), ("pid", &pid), ("core", &self.core_file)];
        let named = named
            .into_iter()
            .filter_map(|(name, value)| Some(format!("--{name}={}", value.as_ref()?)));
        let words = named
            .chain(self.keep_optimized.then(|| "--keep-optimized".into()))
            .chain(self.init_commands.iter().map(|command| format!("--ex={command}")))
            .chain(self.options.iter().cloned())
            .chain(self.program.iter().flat_map(|program| ["--".into(), program.clone()]))
            .chain(self.args.iter().filter(|_| self.program.is_some()).cloned());
        let command = clap::Command::new("debug").no_binary_name(true).disable_help_flag(true);
        let matches = debug::Arguments::augment_args(command).try_get_matches_from(words);
        matches.and_then(|matches| debug::Arguments::from_arg_matches(&matches)).map_err(|error| {
            let text = error.to_string();
            anyhow!(
                "{}",
                text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ")
            )
        })
    }
}

pub fn open(
    request: &Request,
    front_end: Rc<dyn FrontEnd>,
    session: &RefCell<Session>,
) -> Result<Console> {
    let configuration: Configuration = arguments(request)?;
    match (request.command.as_str(), &configuration) {
        (_, Configuration { core_file: Some(_), .. })
        | ("attach", Configuration { pid: Some(_), .. })
        | ("launch", Configuration { program: Some(_), pid: None, .. }) => {}
        ("launch", _) => {
            bail!("\"launch\" needs a \"program\" or a \"coreFile\", and takes no \"pid\".")
        }
        _ => bail!("\"attach\" needs a \"pid\" or a \"coreFile\"."),
    }
    // An editor may start us anywhere, and relative paths of sources and in commands belong there too.
    if let Some(folder) = &configuration.cwd {
        env::set_current_dir(folder)
            .with_context(|| format!("Cannot enter {}", folder.display()))?;
    }
    let mut console = debug::open(configuration.as_arguments()?, front_end)?;
    let variables = configuration.env.into_iter().map(|(name, value)| (name, Some(value)));
    console.debugger.invocation().environment.extend(variables);
    let mut session = session.borrow_mut();
    session.ignores_breakpoints = configuration.no_debug;
    session.stops_on_entry = configuration.stop_on_entry && !configuration.no_debug;
    Ok(console)
}

pub fn finish_configuration(context: &mut Context) -> Result<Value> {
    ensure!(context.session.phase == Phase::Configuring, "The program has been started already.");
    context.sequel = Some(Sequel::Start);
    Ok(Value::Null)
}

/// Unless the editor says otherwise, the program ends if we started it, and else runs on.
pub fn disconnect(mut console: Console, request: &Request) {
    match request.arguments["terminateDebuggee"].as_bool() {
        Some(true) => console.debugger.kill(),
        Some(false) if console.debugger.pid().is_some() && console.debugger.core().is_none() => {
            let result = console.debugger.detach();
            console.report(result.map_err(Into::into));
        }
        _ => {}
    }
}
