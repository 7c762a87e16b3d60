//! Scripts, commands of the user's own, and the shell.

use std::io::Write;
use std::process::{self, Stdio};

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::{Command, Complete, find, flags, nesting, path, required, words};
use crate::debug::console::Console;

/// What `define` and `document` have stored under a name.
#[derive(Clone, Default)]
pub struct Definition {
    pub body: Vec<String>,
    pub help: Vec<String>,
}

pub const COMMANDS: &[Command] = &[
    Command::new("source", source, "Run the commands in a file, up to the first that fails.")
        .usage("FILE")
        .completing(Complete::File),
    Command::new(
        "define",
        define,
        "Define a command of your own, from the lines up to \"end\".\n\
         In them $arg0, $arg1 and so on stand for its arguments, and $argc for their number.",
    )
    .usage("NAME"),
    Command::new("alias", alias, "Give a command, perhaps with its first arguments, another name.")
        .usage("[-a] NAME = COMMAND [ARGUMENTS]"),
    Command::new("document", document, "Give a command of your own its help, up to \"end\".")
        .usage("NAME"),
    Command::new("if", choose, "Run the lines up to \"else\" or \"end\" if a condition holds.")
        .usage("CONDITION")
        .completing(Complete::Expression),
    Command::new("while", repeat, "Run the lines up to \"end\" for as long as a condition holds.")
        .usage("CONDITION")
        .completing(Complete::Expression),
    Command::new("loop_break", |_, _| bail!(LoopExit::Break), "Leave the innermost \"while\"."),
    Command::new(
        "loop_continue",
        |_, _| bail!(LoopExit::Continue),
        "Go on with the next round of the innermost \"while\".",
    ),
    Command::new("eval", evaluate, "Run the command that printf would print.")
        .usage("\"FORMAT\", EXPRESSION...")
        .completing(Complete::Expression),
    Command::new("echo", echo, "Print text, in which \\n ends a line.").usage("TEXT").untrimmed(),
    Command::new("shell", shell, "Run a command of the shell.")
        .aliases(&["!"])
        .usage("COMMAND")
        .completing(Complete::File),
    Command::new("pipe", pipe, "Send a command's output to a command of the shell.")
        .aliases(&["|"])
        .usage("COMMAND | SHELL-COMMAND")
        .completing(Complete::Command),
];

fn source(console: &mut Console, file: &str) -> Result<()> {
    console.execute_file(&path(required(file, "the file to read")?))
}

fn define(console: &mut Console, name: &str) -> Result<()> {
    let body = console.read_block()?;
    check_name(console, name)?;
    console.definitions.entry(name.into()).or_default().body = body;
    Ok(())
}

/// For a new command of the user's.
fn check_name(console: &Console, name: &str) -> Result<()> {
    let is_word = name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    ensure!(is_word, "\"{name}\" is not a valid name for a command.");
    let is_built_in = find(required(name, "a name")?).is_ok_and(|(found, _)| found.name == name);
    ensure!(!is_built_in, "Command \"{name}\" is built in.");
    ensure!(!console.aliases.contains_key(name), "Alias already exists: {name}");
    Ok(())
}

fn alias(console: &mut Console, text: &str) -> Result<()> {
    let parts = flags(text, ["-a"]).1.split_once('=');
    let (name, command) = parts.context("Usage: alias [-a] NAME = COMMAND [ARGUMENTS]")?;
    let (name, command) = (name.trim(), console.without_alias(required(command, "a command")?));
    check_name(console, name)?;
    ensure!(!console.definitions.contains_key(name), "Alias already exists: {name}");
    let is_own =
        words(&command).first().is_some_and(|word| console.definitions.contains_key(*word));
    ensure!(is_own || find(&command).is_ok(), "Invalid command to alias to: {command}");
    console.aliases.insert(name.into(), command);
    Ok(())
}

fn document(console: &mut Console, name: &str) -> Result<()> {
    let help = console.read_block()?;
    let definition = console.definitions.get_mut(name);
    definition.ok_or_else(|| anyhow!("\"{name}\" is not a command of your own."))?.help = help;
    Ok(())
}

impl Definition {
    pub fn run(&self, console: &mut Console, arguments: &str) -> Result<()> {
        let arguments = words(arguments);
        let fill_in = |line: &String| {
            let mut parts = line.split("$arg");
            let mut filled = parts.next().unwrap_or_default().to_owned();
            for part in parts {
                let rest = part.trim_start_matches(|c: char| c.is_ascii_digit());
                let given = part[..part.len() - rest.len()].parse().ok();
                filled +=
                    &match (given.and_then(|n: usize| arguments.get(n)), part.strip_prefix('c')) {
                        (Some(argument), _) => format!("{argument}{rest}"),
                        (None, Some(rest)) => format!("{}{rest}", arguments.len()),
                        // A line that is never run may name an argument that was not given.
                        (None, None) => format!("$arg{part}"),
                    };
            }
            filled
        };
        console.execute_block(&self.body.iter().map(fill_in).collect::<Vec<_>>())
    }
}

fn choose(console: &mut Console, condition: &str) -> Result<()> {
    let (lines, mut depth) = (console.read_block()?, 0);
    let is_else = |line: &String| {
        depth += nesting(line);
        depth == 0 && line == "else"
    };
    let mut branches = lines.splitn(2, is_else);
    let holds = console.debugger.holds(required(condition, "a condition")?)?;
    console.execute_block(branches.nth(usize::from(!holds)).unwrap_or_default())
}

/// Ends the commands that are running, as any error does, until a loop takes it.
#[derive(Debug, thiserror::Error)]
#[error("This command works only within \"while\".")]
enum LoopExit {
    Break,
    Continue,
}

fn repeat(console: &mut Console, condition: &str) -> Result<()> {
    let (lines, condition) = (console.read_block()?, required(condition, "a condition")?);
    // A breakpoint's commands end once one of them has set the program going.
    while console.exit_code.is_none()
        && !console.following.has_resumed
        && console.debugger.holds(condition)?
    {
        console.check_interrupt()?;
        if let Err(error) = console.execute_block(&lines)
            && let LoopExit::Break = error.downcast()?
        {
            break;
        }
    }
    Ok(())
}

fn evaluate(console: &mut Console, arguments: &str) -> Result<()> {
    let line = console.debugger.printf(required(arguments, "a format and values")?)?;
    console.execute(&String::from_utf8_lossy(&line))
}

fn echo(console: &mut Console, text: &str) -> Result<()> {
    let mut characters = text.chars();
    let unescaped = std::iter::from_fn(|| match characters.next()? {
        '\\' => characters.next().map(|escaped| match escaped {
            'n' => '\n',
            't' => '\t',
            other => other,
        }),
        plain => Some(plain),
    });
    console.write(&unescaped.collect::<String>());
    Ok(())
}

fn shell(console: &mut Console, command: &str) -> Result<()> {
    run_in_shell(console, command, None)
}

fn pipe(console: &mut Console, text: &str) -> Result<()> {
    let Some((ours, theirs)) = text.split_once('|') else {
        bail!("Missing delimiter before SHELL_COMMAND");
    };
    let (output, result) = console.capture(ours);
    result?;
    run_in_shell(console, theirs, Some(crate::debug::render::finished(&output, false)))
}

fn run_in_shell(console: &mut Console, command: &str, input: Option<String>) -> Result<()> {
    let mut shell = process::Command::new("/bin/sh");
    shell.args(["-c", required(command, "a command for the shell")?]);
    shell.stdin(if input.is_some() { Stdio::piped() } else { Stdio::inherit() });
    let mut child = shell.spawn().context("Cannot start the shell.")?;
    if let Some((mut pipe, input)) = child.stdin.take().zip(input) {
        // A command such as `head` need not read it all.
        let _ = pipe.write_all(input.as_bytes());
    }
    if let Some(code) = child.wait()?.code() {
        console.debugger.assign(&format!("$_shell_exitcode = {code}"))?;
    }
    Ok(())
}
