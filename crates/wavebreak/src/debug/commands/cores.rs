//! Core files.

use std::env;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Result, bail};
use wavebreak_debugger::backend::{Backend, CoreFile, CoreSearch};
use wavebreak_debugger::{Debugger, Error};
use wavebreak_driver::Program;

use super::{Command, Complete, optional, path, words};
use crate::debug::console::{Console, MakeBackend};
use crate::debug::{FrontEnd, render};

pub const COMMANDS: &[Command] = &[
    Command::new(
        "generate-core-file",
        generate,
        "Save the host's threads, the GPU's waves and all their memory in a core file.\n\
         It is called core.PID unless you name it.",
    )
    .aliases(&["gcore"])
    .usage("[FILE]")
    .completing(Complete::File),
    Command::new(
        "core-file",
        choose,
        "Look at a core file in place of the running program, or close the one that is open.\n\
         Two files are the host's core and ROCr's core of the GPU.",
    )
    .aliases(&["core"])
    .usage("[FILE [FILE]]")
    .completing(Complete::File),
    Command::new(
        "set sysroot",
        |console, folder| search_anew(console, |search| search.root = optional(folder).map(path)),
        "Set the folder that stands for / of the machine that wrote the core.",
    )
    .usage("[FOLDER]")
    .completing(Complete::File),
    Command::new("show sysroot", show_root, "Show the folder that stands for a core's /."),
    Command::new(
        "set solib-search-path",
        set_folders,
        "Set where else a core's program and libraries are looked for.",
    )
    .usage("[FOLDER[:FOLDER]...]"),
    Command::new(
        "show solib-search-path",
        show_folders,
        "Show where else a core's program and libraries are looked for.",
    ),
];

fn generate(console: &mut Console, name: &str) -> Result<()> {
    let pid = console.debugger.pid().ok_or(Error::NotRunning)?;
    let file = optional(name).map_or_else(|| format!("core.{pid}").into(), path);
    console.debugger.write_core(&file)?;
    console.say(format_args!("Saved corefile {}", file.display()));
    Ok(())
}

fn choose(console: &mut Console, names: &str) -> Result<()> {
    // As in gdb, one name need not be quoted.
    let paths = match optional(names).map(path).filter(|whole| whole.exists()) {
        Some(whole) => vec![whole],
        None => words(names).into_iter().map(path).collect(),
    };
    if !paths.is_empty() {
        let core = read(&paths, &console.core_search)?;
        show(console, core);
        return Ok(());
    }
    if console.debugger.core().is_some() {
        console.debugger.kill();
    }
    console.say("No core file now.");
    Ok(())
}

/// For `--core`. Without `program`, `run` starts the one that the core names.
pub fn start_session(
    paths: &[PathBuf],
    program: Option<Program>,
    live_backend: MakeBackend,
    front_end: Rc<dyn FrontEnd>,
) -> Result<Console> {
    let search =
        CoreSearch { program: program.as_ref().map(|it| it.path.clone()), ..Default::default() };
    let core = read(paths, &search)?;
    let named = || Program {
        path: core.program().into(),
        name: core.program().into(),
        ..Default::default()
    };
    let program = program.unwrap_or_else(named);
    let mut console = Console::new(Debugger::new(core.clone()), program, live_backend, front_end);
    console.core_search = search;
    show(&mut console, core);
    Ok(console)
}

fn read(paths: &[PathBuf], search: &CoreSearch) -> Result<Arc<CoreFile>> {
    match paths {
        [only] => Ok(CoreFile::open(only, None, search)?.into()),
        [first, second] => Ok(CoreFile::open(first, Some(second), search)?.into()),
        _ => bail!("Give one core file, or one each for the host and the GPU."),
    }
}

fn show(console: &mut Console, core: Arc<CoreFile>) {
    let heading = render::core_heading(&core);
    let opened = console.debugger.open_core(core);
    heading.into_iter().chain(render::opened_core(&opened)).for_each(|line| console.say(line));
}

fn search_anew(console: &mut Console, change: impl FnOnce(&mut CoreSearch)) -> Result<()> {
    change(&mut console.core_search);
    if let Some(open) = console.debugger.core().filter(|_| console.debugger.pid().is_some()) {
        let core = read(&open.paths(), &console.core_search)?;
        show(console, core);
    }
    Ok(())
}

fn set_folders(console: &mut Console, list: &str) -> Result<()> {
    let folders = list.split(':').filter_map(optional).map(path).collect();
    search_anew(console, |search| search.folders = folders)
}

fn show_root(console: &mut Console, _: &str) -> Result<()> {
    let root = console.core_search.root.clone().unwrap_or_default();
    console.say(format_args!("The current system root is \"{}\".", root.display()));
    Ok(())
}

fn show_folders(console: &mut Console, _: &str) -> Result<()> {
    let list = env::join_paths(&console.core_search.folders)?;
    console.say(format_args!(
        "The search path for loading non-absolute shared library symbol files is {}.",
        list.display()
    ));
    Ok(())
}
