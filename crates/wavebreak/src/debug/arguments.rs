//! The options of `wavebreak debug`, some of which are spelt as gdb's are.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{ArgMatches, Args, FromArgMatches};

use crate::options::{GpuOptions, ProgramArguments};

#[derive(Args)]
#[command(mut_arg("command", |program| program.required(false).required_unless_present_any(["core", "pid"])))]
pub struct Arguments {
    #[command(flatten)]
    pub(super) startup: Startups,
    /// Exit after the commands of -ex and -x, with status 1 if the last one failed
    #[arg(long)]
    pub(super) batch: bool,
    /// Fill the terminal with source, waves, lanes and variables
    #[arg(long, conflicts_with = "batch")]
    pub tui: bool,
    /// Look at a core file; PROGRAM is then needed only if it has moved. Twice for ROCr's and Linux's halves
    #[arg(long, short = 'c', value_name = "FILE")]
    pub(super) core: Vec<PathBuf>,
    /// Attach to a process that is running on the machine's own GPU
    #[arg(long, short = 'p', value_name = "PID", conflicts_with_all = ["core", "seed", "threads"])]
    pub(super) pid: Option<u32>,
    /// Build run-time kernels as the program asks, not at -O0
    #[arg(long)]
    pub(super) keep_optimized: bool,
    #[command(flatten)]
    pub(super) recorded: crate::options::SelectionOptions,
    #[command(flatten)]
    pub(super) gpu: GpuOptions,
    #[command(flatten)]
    pub(super) program: ProgramArguments,
}

#[derive(Args)]
struct StartupOptions {
    /// Run a debugger command (also spelt -ex)
    #[arg(long, alias = "eval-command", value_name = "COMMAND", allow_hyphen_values = true)]
    ex: Vec<String>,
    /// Run the debugger commands in a file
    #[arg(short = 'x', long = "command", value_name = "FILE")]
    file: Vec<PathBuf>,
}

pub(super) enum Startup {
    Command(String),
    File(PathBuf),
}

/// `-ex` and `-x` together, in the order in which they were given.
pub(super) struct Startups(pub Vec<Startup>);

impl FromArgMatches for Startups {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let StartupOptions { ex, file } = StartupOptions::from_arg_matches(matches)?;
        let positions = |option| matches.indices_of(option).into_iter().flatten();
        let commands = positions("ex").zip(ex.into_iter().map(Startup::Command));
        let files = positions("file").zip(file.into_iter().map(Startup::File));
        let mut all: Vec<_> = commands.chain(files).collect();
        all.sort_by_key(|(position, _)| *position);
        Ok(Self(all.into_iter().map(|(_, startup)| startup).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}

impl Args for Startups {
    fn augment_args(command: clap::Command) -> clap::Command {
        StartupOptions::augment_args(command)
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        StartupOptions::augment_args_for_update(command)
    }
}

/// gdb takes long options after one dash, and clap does not. This adds the second dash to those of
/// `wavebreak debug`, and leaves the program's own arguments alone.
pub fn accept_gdb_spellings(mut words: Vec<OsString>) -> Vec<OsString> {
    if words.get(1).is_none_or(|subcommand| subcommand != "debug") {
        return words;
    }
    let command = Arguments::augment_args(clap::Command::new("debug"));
    let mut rest = words[2..].iter_mut();
    while let Some(word) = rest.next() {
        let Some(option) = word.to_str().filter(|word| word.starts_with('-') && *word != "--")
        else {
            break;
        };
        let option = option.trim_start_matches('-').to_owned();
        let name = option.split('=').next().unwrap_or_default();
        let is_long = |known: &clap::Arg| {
            known.get_long() == Some(name)
                || known.get_all_aliases().is_some_and(|all| all.contains(&name))
        };
        let is_short =
            |known: &clap::Arg| known.get_short().is_some_and(|short| short.to_string() == name);
        let Some(known) = command.get_arguments().find(|known| is_long(known) || is_short(known))
        else {
            continue;
        };
        if is_long(known) {
            *word = format!("--{option}").into();
        }
        if known.get_action().takes_values() && name == option {
            rest.next();
        }
    }
    words
}
