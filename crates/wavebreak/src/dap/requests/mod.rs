//! The table of requests. Each file here turns one group of them into calls of the facade.

mod breakpoints;
mod launching;
mod machine;
mod prompt;
mod running;
mod threads;
mod variables;

use anyhow::{Result, anyhow, bail};
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::breakpoints::{Breakpoints, changed_breakpoints};
pub use self::launching::{disconnect, initialize, open};
pub use self::variables::Tree;
use super::session::{Phase, Session};
use super::wire::{Request, drop_nulls};
use crate::debug::Console;

pub struct Context<'a> {
    pub console: &'a mut Console,
    pub session: &'a mut Session,
    pub sequel: Option<Sequel>,
}

/// What a handler leaves for the adapter to do.
pub enum Sequel {
    Start,
    /// The program has been set going.
    Follow,
    /// Lines of the debug console, whose text is the answer.
    Command(Vec<String>),
    /// Another thread or lane has been selected.
    Selected,
    /// Values may have changed.
    Changed,
}

#[derive(Debug, thiserror::Error)]
#[error("The program is running. Pause it first.")]
pub struct NotStopped;

/// Some editors send null for what they leave out.
fn arguments<T: DeserializeOwned>(request: &Request) -> Result<T> {
    let mut given = request.arguments.clone();
    drop_nulls(&mut given);
    serde_json::from_value(given)
        .map_err(|error| anyhow!("Bad arguments for \"{}\": {error}.", request.command))
}

pub fn handle(context: &mut Context, request: &Request) -> Result<Value> {
    match request.command.as_str() {
        "setBreakpoints" => breakpoints::set_lines(context, arguments(request)?),
        "setFunctionBreakpoints" => breakpoints::set_functions(context, arguments(request)?),
        "setInstructionBreakpoints" => breakpoints::set_instructions(context, arguments(request)?),
        "setDataBreakpoints" => breakpoints::set_data(context, arguments(request)?),
        "setExceptionBreakpoints" => breakpoints::set_exceptions(context, arguments(request)?),
        "threads" => threads::list(context),
        "source" => threads::source(context, arguments(request)?),
        "pause" => running::pause(context),
        _ if context.session.phase == Phase::Running => bail!(NotStopped),

        "configurationDone" => launching::finish_configuration(context),
        "continue" | "next" | "stepIn" | "stepOut" | "stepBack" | "reverseContinue" => {
            running::resume(context, &request.command, arguments(request)?)
        }
        "stackTrace" => threads::stack(context, arguments(request)?),
        "exceptionInfo" => threads::exception(context),
        "scopes" => variables::scopes(context, arguments(request)?),
        "variables" => variables::list(context, arguments(request)?),
        "setVariable" => variables::set(context, arguments(request)?),
        "setExpression" => variables::set_expression(context, arguments(request)?),
        "dataBreakpointInfo" => breakpoints::describe_data(context, arguments(request)?),
        "evaluate" if request.arguments["context"] == "repl" => {
            prompt::run(context, arguments(request)?)
        }
        "evaluate" => variables::evaluate(context, arguments(request)?),
        "completions" => prompt::complete(context, arguments(request)?),
        "readMemory" => machine::read(context, arguments(request)?),
        "writeMemory" => machine::write(context, arguments(request)?),
        "disassemble" => machine::disassemble(context, arguments(request)?),
        "initialize" | "launch" | "attach" => bail!("This session has its program already."),
        other => bail!("The request \"{other}\" is not supported."),
    }
}
