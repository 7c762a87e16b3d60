//! `ROCM_DEBUG_AGENT_OPTIONS`.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, ValueEnum};
use nix::unistd::{getgid, getuid};

/// Scripts look for its first words, which are those of AMD's agent.
const HELP: &str = "ROCdebug-agent usage, in ROCM_DEBUG_AGENT_OPTIONS (this agent is Wavebreak's):
{options}";

#[derive(Debug, Parser)]
#[command(name = "ROCM_DEBUG_AGENT_OPTIONS", no_binary_name = true, help_template = HELP)]
#[command(args_override_self = true, infer_long_args = true)]
pub struct Options {
    /// Print every wave on the GPU, not only those that failed
    #[arg(short, long)]
    pub all: bool,
    /// Stop a wave just after a bad access, where the GPU can; kernels run slower
    #[arg(short, long)]
    pub precise_memory: bool,
    /// The same for an arithmetic exception
    #[arg(short = 'e', long)]
    pub precise_alu_exceptions: bool,
    /// With a report, save the loaded code objects in this folder [default: the current one]
    #[arg(short, long, value_name = "DIR", num_args = 0..=1, default_missing_value = ".")]
    save_code_objects: Option<PathBuf>,
    /// Read each code object as it is loaded, and with -s save it then
    #[arg(short = 'c', long)]
    pub load_all_code_objects: bool,
    /// Read no code object before a report; the program must keep those that it loads from memory
    #[arg(short = 'z', long)]
    pub lazy: bool,
    /// Write to this file instead of standard error
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write the findings as JSON; %p is the process id and %r its MPI or Slurm rank
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// Leave SIGQUIT alone
    #[arg(short, long)]
    pub disable_linux_signals: bool,
    /// What to say besides reports
    #[arg(short, long, value_name = "LEVEL", default_value = "warning")]
    pub log_level: Level,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Level {
    None,
    Error,
    Warning,
    Info,
    Verbose,
}

impl Options {
    /// Words are parted by white space, and nothing quotes it.
    pub fn from_text(text: &OsStr) -> Result<Self, clap::Error> {
        let words = text.as_bytes().split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        let options = Self::try_parse_from(words.map(OsStr::from_bytes))?;
        if options.load_all_code_objects && options.lazy {
            let message = r#""--load-all-code-objects" and "--lazy" are mutually exclusive"#;
            return Err(Self::command().error(ErrorKind::ArgumentConflict, message));
        }
        Ok(options)
    }

    pub fn code_folder(&self) -> Option<PathBuf> {
        self.save_code_objects.as_deref().map(expand)
    }

    pub fn output(&self) -> Option<PathBuf> {
        self.output.as_deref().map(expand)
    }
}

/// Replaces the tokens of a core file's pattern. Any other `%` stays.
fn expand(pattern: &Path) -> PathBuf {
    let (mut rest, mut path) = (pattern.as_os_str().as_bytes(), Vec::new());
    while let Some((&first, after)) = rest.split_first() {
        match after.first().filter(|_| first == b'%').and_then(|&letter| token(letter)) {
            Some(text) => (_, rest) = (path.extend(text.into_vec()), &after[1..]),
            None => (_, rest) = (path.push(first), after),
        }
    }
    OsString::from_vec(path).into()
}

fn token(letter: u8) -> Option<OsString> {
    let line_of = |path| Some(OsStr::from_bytes(std::fs::read(path).ok()?.trim_ascii_end()).into());
    Some(match letter {
        b'p' => std::process::id().to_string().into(),
        b'h' => line_of("/proc/sys/kernel/hostname")?,
        b't' => UNIX_EPOCH.elapsed().ok()?.as_secs().to_string().into(),
        b'e' => line_of("/proc/self/comm")?,
        b'u' => getuid().to_string().into(),
        b'g' => getgid().to_string().into(),
        b'%' => "%".into(),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Options {
        Options::from_text(text.as_ref()).unwrap()
    }

    #[test]
    fn options_are_spelled_in_all_the_ways_that_getopt_takes() {
        for text in ["-s dir -a", "-asdir", "--save-code-objects=dir\t--all\r\n", "--sa dir -a -a"]
        {
            let options = parse(text);
            assert!(options.all && options.code_folder() == Some("dir".into()), "{text}");
        }
        assert_eq!(parse("-s -p").code_folder(), Some(".".into()));
        assert_eq!(parse("-l none --log-level=info").log_level, Level::Info);
    }

    #[test]
    fn only_known_tokens_are_replaced() {
        let expected = format!("a{}-%p-%x-{}%", std::process::id(), getuid());
        assert_eq!(parse("-o a%p-%%p-%x-%u%").output(), Some(expected.into()));
    }
}
