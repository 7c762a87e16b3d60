//! Starting the program: its arguments, environment and folder, and the children that it forks.

use std::collections::BTreeMap;
use std::env;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use wavebreak_debugger::data::{BreakpointRequest, FollowFork};

use super::{Command, Complete, optional};
use crate::debug::console::Console;
use crate::debug::render;

pub const COMMANDS: &[Command] = &[
    Command::new(
        "run",
        run,
        "Start the program, from the beginning if it is running.\n\
         A shell reads the arguments, so they may hold quotes, wildcards and < and >.\n\
         Without any, the last ones are used again.",
    )
    .aliases(&["r"])
    .usage("[ARGUMENTS]"),
    Command::new("start", start, "Run the program to the beginning of main.").usage("[ARGUMENTS]"),
    Command::new("set args", set_arguments, "Set the arguments for the next run.")
        .usage("[ARGUMENTS]"),
    Command::new("show args", show_arguments, "Show the arguments for the next run."),
    Command::new("set environment", set_variable, "Set an environment variable for the next run.")
        .usage("NAME [=] VALUE"),
    Command::new("show environment", show_variables, "Show the environment for the next run.")
        .usage("[NAME]"),
    Command::new(
        "unset",
        |_, _| bail!("\"unset\" must be followed by \"environment\"."),
        "Undo a setting.",
    ),
    Command::new("unset environment", unset_variable, "Remove one environment variable, or all.")
        .usage("[NAME]"),
    Command::new("set cwd", set_folder, "Set the folder in which the program starts.")
        .usage("[FOLDER]")
        .completing(Complete::File),
    Command::new(
        "set follow-fork-mode",
        set_follow_fork,
        "Choose whose host threads are debugged after a fork.\n\
         The GPU work of every process is debugged in any case.",
    )
    .usage("parent|child|both")
    .completing(Complete::Words(&["parent", "child", "both"])),
    Command::new(
        "show follow-fork-mode",
        show_follow_fork,
        "Show whose host threads are debugged after a fork.",
    ),
    Command::new(
        "set debug-file-directory",
        set_debug_folders,
        "Set where separate debug files are looked for.",
    )
    .usage("FOLDER[:FOLDER]..."),
    Command::new(
        "show debug-file-directory",
        show_debug_folders,
        "Show where separate debug files are looked for.",
    ),
];

const FORK_MODES: [(&str, FollowFork); 3] =
    [("parent", FollowFork::Parent), ("child", FollowFork::Child), ("both", FollowFork::Both)];

fn arguments(console: &mut Console) -> String {
    let given = console.program.arguments.iter().map(|word| word.display().to_string());
    console
        .debugger
        .invocation()
        .arguments
        .clone()
        .unwrap_or_else(|| given.collect::<Vec<_>>().join(" "))
}

fn run(console: &mut Console, text: &str) -> Result<()> {
    if !text.is_empty() {
        set_arguments(console, text)?;
    }
    if console.debugger.core().is_some() {
        ensure!(console.program.path.is_file(), "No executable file specified.");
        console.debugger.set_backend((console.live_backend)(&console.program)?);
    }
    let line = format!(
        "Starting program: {} {}",
        console.program.path.clone().display(),
        arguments(console)
    );
    console.say(line.trim_end());
    console.debugger.start()?;
    console.follow();
    Ok(())
}

fn start(console: &mut Console, text: &str) -> Result<()> {
    let request =
        BreakpointRequest { place: Some("main".into()), is_temporary: true, ..Default::default() };
    let breakpoint = console.debugger.add_breakpoint(&request)?;
    if breakpoint.locations.is_empty() {
        console.debugger.delete_breakpoint(breakpoint.number)?;
        bail!("The program has no symbol \"main\".  Use \"run\".");
    }
    console.say(render::new_breakpoint(&breakpoint));
    run(console, text)
}

fn set_arguments(console: &mut Console, text: &str) -> Result<()> {
    console.debugger.invocation().arguments = Some(text.into());
    Ok(())
}

fn show_arguments(console: &mut Console, _: &str) -> Result<()> {
    let text = arguments(console);
    console.say(format_args!(
        "Argument list to give program being debugged when it is started is \"{text}\"."
    ));
    Ok(())
}

fn environment(console: &mut Console) -> BTreeMap<String, String> {
    let inherited = env::vars_os()
        .map(|(name, value)| (name.display().to_string(), Some(value.display().to_string())));
    let all: BTreeMap<_, _> =
        inherited.chain(console.debugger.invocation().environment.clone()).collect();
    all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

fn set_variable(console: &mut Console, text: &str) -> Result<()> {
    let (name, rest) = text.split_at(text.find(['=', ' ', '\t']).unwrap_or(text.len()));
    ensure!(!name.is_empty(), "Argument required (environment variable and value).");
    let value = rest.trim_start().strip_prefix('=').unwrap_or(rest).trim_start();
    console.debugger.invocation().environment.insert(name.into(), Some(value.into()));
    Ok(())
}

fn show_variables(console: &mut Console, name: &str) -> Result<()> {
    let all = environment(console);
    match optional(name).map(|name| all.get(name)) {
        Some(Some(value)) => console.say(format_args!("{name} = {value}")),
        Some(None) => console.say(format_args!("Environment variable \"{name}\" not defined.")),
        None => all.iter().for_each(|(name, value)| console.say(format_args!("{name}={value}"))),
    }
    Ok(())
}

fn unset_variable(console: &mut Console, name: &str) -> Result<()> {
    let names = optional(name)
        .map_or_else(|| environment(console).into_keys().collect(), |name| vec![name.into()]);
    console.debugger.invocation().environment.extend(names.into_iter().map(|name| (name, None)));
    Ok(())
}

fn set_folder(console: &mut Console, folder: &str) -> Result<()> {
    ensure!(folder.is_empty() || Path::new(folder).is_dir(), "{folder}: No such directory.");
    console.debugger.invocation().folder = optional(folder).map(Into::into);
    Ok(())
}

fn set_follow_fork(console: &mut Console, word: &str) -> Result<()> {
    let Some((_, mode)) =
        FORK_MODES.into_iter().find(|(name, _)| !word.is_empty() && name.starts_with(word))
    else {
        bail!("\"parent\", \"child\" or \"both\" expected.");
    };
    console.debugger.change_host_rules(|rules| rules.follow_fork = mode);
    Ok(())
}

fn show_follow_fork(console: &mut Console, _: &str) -> Result<()> {
    let current = console.debugger.host_rules().follow_fork;
    let name: String =
        FORK_MODES.into_iter().filter(|(_, mode)| *mode == current).map(|(name, _)| name).collect();
    console
        .say(format_args!("Debugger response to a program call of fork or vfork is \"{name}\"."));
    Ok(())
}

fn set_debug_folders(console: &mut Console, list: &str) -> Result<()> {
    console.debugger.set_debug_folders(env::split_paths(list).collect());
    Ok(())
}

fn show_debug_folders(console: &mut Console, _: &str) -> Result<()> {
    let list = env::join_paths(console.debugger.debug_folders())?;
    console.say(format_args!(
        "The directory where separate debug symbols are searched for is \"{}\".",
        list.display()
    ));
    Ok(())
}
