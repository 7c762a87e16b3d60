//! Runs commands in the debugger, and compares what each prints with a pattern.

use std::process::Command;

use anyhow::{Result, ensure};
use wavebreak_testbed::{Program, Run, Stack, TestGpu};

use crate::support::WAVEBREAK;

/// Each compiler, with both wave sizes where it has them, and each instruction set that a runtime knows.
pub const SETUPS: [(Stack, &str); 11] = [
    (Stack::A, "gfx900"),
    (Stack::A, "gfx906"),
    (Stack::B, "gfx90a"),
    (Stack::B, "gfx1100"),
    (Stack::C, "gfx90a"),
    (Stack::C, "gfx1100"),
    (Stack::A, "gfx908"),
    (Stack::B, "gfx1030"),
    (Stack::C, "gfx942"),
    (Stack::C, "gfx1151"),
    (Stack::C, "gfx1201"),
];

pub const EXITED: &str = "Continuing.\n…[Inferior 1 (process …) exited normally]";

pub struct Debuggee {
    pub stack: Stack,
    /// Those of `wavebreak debug`, the program and its arguments.
    pub options: Vec<String>,
    /// Its markers can be written `@MARKER` for their line numbers.
    source: Program,
    gpu: TestGpu,
}

impl Debuggee {
    pub fn new(stack: Stack, target: &str, program: &Program, argument: &str) -> Result<Self> {
        let path = program.build(stack)?.display().to_string();
        let options = ["--gpu", target, &path, argument].map(String::from).into();
        Ok(Self::with_options(stack, options, program.clone()))
    }

    pub fn with_options(stack: Stack, options: Vec<String>, source: Program) -> Self {
        Self { stack, options, source, gpu: TestGpu::chosen() }
    }

    pub fn on(self, gpu: TestGpu) -> Self {
        Self { gpu, ..self }
    }

    /// One case of `cases.hip`.
    pub fn case((stack, target): (Stack, &str), optimization: &str, name: &str) -> Result<Self> {
        let program = Program::new("tests/programs/debug/cases.hip").target(target);
        Self::new(stack, target, &program.flags(&["-g", "-std=c++17", optimization]), name)
    }

    pub fn with_markers_of(self, source: Program) -> Self {
        Self { source, ..self }
    }

    /// The debugger, with its errors in order among its output.
    pub fn command<'a>(&self, options: impl IntoIterator<Item = &'a str>) -> Result<Command> {
        let own = self.options.iter().map(String::as_str);
        let mut words: Vec<_> = options.into_iter().map(|word| word as &str).chain(own).collect();
        let gpu = self.gpu.clone();
        let mut target = "gfx90a";
        if gpu != TestGpu::Software {
            let at = words.iter().position(|word| *word == "--gpu");
            target = at.and_then(|at| words.drain(at..at + 2).next_back()).unwrap_or(target);
            words.splice(..0, ["--gpu", "hardware"]);
        }
        let mut command = shell(self.stack, target, gpu)?;
        command.args(["exec \"$@\" 2>&1", "sh", WAVEBREAK, "debug"]).args(words);
        Ok(command)
    }

    pub fn expand(&self, text: &str) -> Result<String> {
        let mut parts = text.split('@');
        let mut expanded = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            expanded += &match part
                .split_at(part.find(|c: char| !c.is_ascii_uppercase()).unwrap_or(part.len()))
            {
                ("", rest) => format!("@{rest}"),
                (marker, rest) => format!("{}{rest}", self.source.line(marker)?),
            };
        }
        Ok(expanded)
    }

    /// What each command prints, without its last newline.
    pub fn answers(&self, commands: &[&str]) -> Result<Vec<String>> {
        const SEPARATOR: &str = "~~~~";
        let mark = format!("echo {SEPARATOR}");
        let commands = commands.iter().map(|line| self.expand(line)).collect::<Result<Vec<_>>>()?;
        let options = commands.iter().flat_map(|line| ["-ex", line, "-ex", &mark]);
        let done = self.command(options.chain(["--batch"]))?.run()?.success()?;
        let answers = done.stdout.split_terminator(SEPARATOR);
        let answers: Vec<_> = answers.map(|answer| answer.trim_end_matches('\n').into()).collect();
        ensure!(answers.len() == commands.len(), "not one answer for each command: {done}");
        Ok(answers)
    }

    /// Each command must print its pattern, in which `…` stands for any text.
    pub fn check(&self, dialogue: &[(&str, &str)]) -> Result<()> {
        let answers =
            self.answers(&dialogue.iter().map(|(command, _)| *command).collect::<Vec<_>>())?;
        for ((command, pattern), answer) in dialogue.iter().zip(&answers) {
            let (pattern, options) = (self.expand(pattern)?, &self.options);
            ensure!(
                matches(&pattern, answer),
                "`{command}` should print\n{pattern}\nbut printed\n{answer}\n\nwith {options:?} on {:?}, in\n{}",
                self.stack,
                answers.join("\n"),
            );
        }
        Ok(())
    }
}

/// A shell that is yet to be given its script, on a machine that has `gpu`.
pub fn shell(stack: Stack, target: &str, gpu: TestGpu) -> Result<Command> {
    let is_beneath_run = gpu == TestGpu::VirtualDriver;
    let mut command = stack.command(if is_beneath_run { WAVEBREAK } else { "sh" })?;
    if is_beneath_run {
        command.args(["run", "--gpu", target, "--", "sh"]);
    } else if gpu != TestGpu::Software && TestGpu::lanes(target) == 64 {
        // For the kernels that OpenCL builds.
        command.env("GPU_ENABLE_WAVE32_MODE", "0");
    }
    command.arg("-c");
    Ok(command)
}

/// For the part of a test that the hardware back end has no counterpart of.
pub fn is_on_software_gpu() -> bool {
    TestGpu::chosen() == TestGpu::Software
}

/// The pattern for the GPU that the tests run on.
pub fn either<'a>(on_software: &'a str, on_hardware: &'a str) -> &'a str {
    if is_on_software_gpu() { on_software } else { on_hardware }
}

pub fn matches(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('…') else { return pattern == text };
    text.strip_prefix(head).is_some_and(|text| {
        (0..=text.len()).any(|skipped| text.get(skipped..).is_some_and(|tail| matches(rest, tail)))
    })
}
