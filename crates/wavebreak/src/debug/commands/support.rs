//! Commands about the debugger itself.

use anyhow::Result;

use super::{
    Command, Complete, TOPICS, find_word, optional_number, pattern, required, subcommands_of,
};
use crate::debug::completion;
use crate::debug::console::Console;

pub const COMMANDS: &[Command] = &[
    Command::new("help", help, "List the commands, or explain one.")
        .aliases(&["h"])
        .usage("[COMMAND]")
        .completing(Complete::Command),
    Command::new("apropos", apropos, "List the commands whose name or help has some text.")
        .usage("REGEX"),
    Command::new("complete", complete, "List the ways in which a command line could go on.")
        .usage("TEXT")
        .untrimmed(),
    Command::new("info", |console, _| help(console, "info"), "Show things about the program.")
        .aliases(&["i", "inf"]),
    Command::new("show version", version, "Show the debugger's version."),
    Command::new("quit", quit, "End the program and leave the debugger.")
        .aliases(&["q", "exit"])
        .usage("[STATUS]"),
];

fn summary(console: &mut Console, name: &str, help: &str) {
    console.say(format_args!("  {name:23} {}", help.lines().next().unwrap_or_default()));
}

fn overview(console: &mut Console) {
    let mut last_topic = "";
    for (topic, commands) in TOPICS.iter() {
        if std::mem::replace(&mut last_topic, topic) != *topic {
            console.say(topic);
        }
        let is_setting = |name: &str| name.starts_with("set ") || name.starts_with("show ");
        for command in commands.iter().filter(|command| !is_setting(command.name)) {
            summary(console, command.name, command.help);
        }
    }
    for (name, definition) in console.definitions.clone() {
        summary(console, &name, &definition.help.join("\n"));
    }
    console.say("\"help COMMAND\" says more, and \"help set\" lists the settings.");
    console.say("Any unique abbreviation of a command will do.");
}

pub(super) fn help(console: &mut Console, mut words: &str) -> Result<()> {
    if let Some(own) = console.definitions.get(words) {
        let lines = if own.help.is_empty() { &own.body } else { &own.help };
        console.say(lines.join("\n"));
        return Ok(());
    }
    let mut chosen: Option<&Command> = None;
    while !words.is_empty() {
        let (command, rest) = find_word(chosen.map_or("", |parent| parent.name), words)?;
        (chosen, words) = (Some(command), rest);
    }
    let Some(command) = chosen else {
        overview(console);
        return Ok(());
    };
    console.say(format!("{} {}", command.name, command.usage).trim_end());
    if !command.aliases.is_empty() {
        console.say(format_args!("Also: {}", command.aliases.join(", ")));
    }
    console.say(command.help);
    let mut subcommands: Vec<_> = subcommands_of(command.name).collect();
    subcommands.sort_by_key(|subcommand| subcommand.name);
    subcommands.iter().for_each(|subcommand| summary(console, subcommand.name, subcommand.help));
    Ok(())
}

fn apropos(console: &mut Console, text: &str) -> Result<()> {
    let wanted = pattern(&format!("(?i){}", required(text, "the text to look for")?))?;
    let all = TOPICS.iter().flat_map(|(_, commands)| *commands);
    let mut found: Vec<_> =
        all.filter(|found| wanted.is_match(found.name) || wanted.is_match(found.help)).collect();
    found.sort_by_key(|command| command.name);
    if found.is_empty() {
        console.say(format_args!("No command mentions '{text}'."));
    }
    found.iter().for_each(|command| summary(console, command.name, command.help));
    Ok(())
}

fn complete(console: &mut Console, line: &str) -> Result<()> {
    let found = completion::complete(console, line);
    for word in found.words {
        console.say(format_args!("{}{word}", &line[..found.start]));
    }
    Ok(())
}

fn version(console: &mut Console, _: &str) -> Result<()> {
    console.say(concat!("Wavebreak ", env!("CARGO_PKG_VERSION")));
    Ok(())
}

fn quit(console: &mut Console, status: &str) -> Result<()> {
    console.exit_code = Some(optional_number(status)?.unwrap_or(0));
    Ok(())
}
