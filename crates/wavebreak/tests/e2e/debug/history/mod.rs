//! Going back in the GPU's history.

mod exactness;
mod limits;
mod motions;
mod nan;
mod origins;

use anyhow::{Context, Result};
use wavebreak_testbed::{Program, Run, Running, Stack};

use super::transcript::Debuggee;

/// The oldest compiler and runtime, and a wave32 GPU on a newer one.
const SETUPS: [(Stack, &str); 2] = [(Stack::A, "gfx90a"), (Stack::B, "gfx1100")];

fn built_with((stack, target): (Stack, &str), optimization: &str, name: &str) -> Result<Debuggee> {
    let program = Program::new("tests/programs/debug/history.hip").target(target);
    Debuggee::new(stack, target, &program.flags(&["-g", "-std=c++17", optimization]), name)
}

fn case(name: &str) -> Result<Debuggee> {
    built_with(SETUPS[0], "-O0", name)
}

fn with_options(mut debuggee: Debuggee, options: &[&str]) -> Debuggee {
    debuggee.options.splice(..0, options.iter().map(|option| option.to_string()));
    debuggee
}

/// For commands that depend on earlier answers.
struct Session {
    running: Running,
    asked: usize,
    heard: usize,
}

impl Session {
    fn new(debuggee: &Debuggee) -> Result<Self> {
        Ok(Self { running: debuggee.command([])?.start()?, asked: 0, heard: 0 })
    }

    /// What some lines of commands print, with their prompts.
    fn ask(&mut self, lines: &str) -> Result<String> {
        self.asked += 1;
        let end = format!("~{}~", self.asked);
        self.running.send(&format!("{lines}\necho {end}\n"))?;
        self.running.wait_for(&end)?;
        let output = self.running.output();
        let (answer, _) = output[self.heard..].split_once(&end).context("the answer is gone")?;
        self.heard += answer.len() + end.len();
        Ok(answer.into())
    }

    fn end(self) -> Result<()> {
        self.running.finish()?.success().map(drop)
    }
}

/// The number that follows a text, in decimal or after `0x`.
fn number_after(answer: &str, text: &str) -> Result<u64> {
    let (_, rest) = answer.split_once(text).with_context(|| format!("no {text:?} in {answer}"))?;
    let word = rest.split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
    Ok(word.strip_prefix("0x").map_or_else(|| word.parse(), |hex| u64::from_str_radix(hex, 16))?)
}
