//! Commands about the debugger itself.

use anyhow::{Result, bail};

use super::{Command, TOPICS, find_word, optional_number, subcommands_of};
use crate::debug::console::Console;

pub const COMMANDS: &[Command] = &[
    Command::new("help", help, "List the commands, or explain one.")
        .aliases(&["h"])
        .usage("[COMMAND]"),
    Command::new("info", |console, _| help(console, "info"), "Show things about the program.")
        .aliases(&["i"]),
    Command::new("set", |console, _| help(console, "set"), "Change a setting."),
    Command::new("set trace-commands", trace_commands, "Print each command before it runs.")
        .usage("on|off"),
    Command::new("echo", echo, "Print text, in which \\n ends a line.").usage("TEXT"),
    Command::new("quit", quit, "End the program and leave the debugger.")
        .aliases(&["q", "exit"])
        .usage("[STATUS]"),
];

fn help(console: &mut Console, mut words: &str) -> Result<()> {
    let summary = |console: &mut Console, command: &Command| {
        console.say(format_args!(
            "  {:20}{}",
            command.name,
            command.help.lines().next().unwrap_or_default()
        ));
    };
    let mut chosen: Option<&Command> = None;
    while !words.is_empty() {
        let (command, rest) = find_word(chosen.map_or("", |parent| parent.name), words)?;
        (chosen, words) = (Some(command), rest);
    }
    let Some(command) = chosen else {
        for (topic, commands) in TOPICS {
            console.say(topic);
            commands.iter().for_each(|command| summary(console, command));
        }
        console.say("\"help COMMAND\" says more. Any unique abbreviation of a command will do.");
        return Ok(());
    };
    console.say(format!("{} {}", command.name, command.usage).trim_end());
    if !command.aliases.is_empty() {
        console.say(format_args!("Also: {}", command.aliases.join(", ")));
    }
    console.say(command.help);
    subcommands_of(command.name).for_each(|subcommand| summary(console, subcommand));
    Ok(())
}

fn trace_commands(console: &mut Console, setting: &str) -> Result<()> {
    console.traces_commands = match setting {
        "" | "on" => true,
        "off" => false,
        _ => bail!("\"on\" or \"off\" expected."),
    };
    Ok(())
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

fn quit(console: &mut Console, status: &str) -> Result<()> {
    console.exit_code = Some(optional_number(status)?.unwrap_or(0));
    Ok(())
}
