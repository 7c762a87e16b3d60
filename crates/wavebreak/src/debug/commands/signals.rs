//! Signals.

use anyhow::{Result, anyhow, bail, ensure};
use wavebreak_debugger::data::{Handling, Signal};

use super::{Command, optional};
use crate::debug::console::Console;

pub const COMMANDS: &[Command] = &[
    Command::new("info signals", list, "Show what is done when a host thread is sent a signal.")
        .aliases(&["handle"])
        .usage("[SIGNAL]"),
    Command::new(
        "handle",
        handle,
        "Choose what is done when a host thread is sent a signal.\n\
         The actions are stop, print and pass, and nostop, noprint and nopass.\n\
         \"all\" means every signal but SIGINT and SIGTRAP.",
    )
    .usage("SIGNAL... [ACTION]..."),
    Command::new(
        "signal",
        continue_with,
        "Continue, and give the selected host thread this signal.\n\
         \"signal 0\" drops the one that a thread or wave stopped for.",
    )
    .usage("SIGNAL"),
];

fn named(word: &str) -> Result<Signal> {
    let found =
        Signal::all().find(|signal| signal.name == word || word.parse() == Ok(signal.number));
    found.ok_or_else(|| anyhow!("Unknown signal \"{word}\".  Try \"info signals\"."))
}

fn show_table(console: &mut Console, signals: Vec<Signal>) {
    console.say("Signal        Stop\tPrint\tPass to program\tDescription");
    for signal @ Signal { name, description, .. } in signals {
        let Handling { stops, prints, passes } = console.debugger.host_rules().handling(signal);
        let [stops, prints, passes] =
            [stops, prints, passes].map(|is_so| if is_so { "Yes" } else { "No" });
        console.say(format_args!("{name:14}{stops}\t{prints}\t{passes}\t\t{description}"));
    }
}

fn list(console: &mut Console, word: &str) -> Result<()> {
    let chosen = optional(word).map(named).transpose()?;
    show_table(
        console,
        Signal::all().filter(|signal| chosen.is_none_or(|chosen| chosen == *signal)).collect(),
    );
    Ok(())
}

fn handle(console: &mut Console, text: &str) -> Result<()> {
    let (mut signals, mut actions) = (Vec::new(), Vec::<fn(&mut Handling)>::new());
    for word in text.split_whitespace() {
        match word {
            // A stop is always announced.
            "stop" => actions.push(|handling| (handling.stops, handling.prints) = (true, true)),
            "noprint" => {
                actions.push(|handling| (handling.stops, handling.prints) = (false, false))
            }
            "nostop" => actions.push(|handling| handling.stops = false),
            "print" => actions.push(|handling| handling.prints = true),
            "pass" | "noignore" => actions.push(|handling| handling.passes = true),
            "nopass" | "ignore" => actions.push(|handling| handling.passes = false),
            "all" => signals.extend(Signal::all().filter(|signal| !signal.is_the_debuggers())),
            _ if word.starts_with(char::is_lowercase) => {
                bail!("Unrecognized flag word: \"{word}\".")
            }
            _ => signals.push(named(word)?),
        }
    }
    ensure!(!signals.is_empty(), "Argument required (signals to handle).");
    console.debugger.change_host_rules(|rules| {
        for signal in &signals {
            let mut handling = rules.handling(*signal);
            actions.iter().for_each(|action| action(&mut handling));
            rules.set_handling(*signal, handling);
        }
    });
    show_table(console, signals);
    Ok(())
}

fn continue_with(console: &mut Console, word: &str) -> Result<()> {
    ensure!(!word.is_empty(), "Argument required (signal number).");
    let signal = (word != "0").then(|| named(word)).transpose()?;
    console.debugger.continue_with(signal)?;
    console.say(signal.map_or("Continuing with no signal.".into(), |signal| {
        format!("Continuing with signal {}.", signal.name)
    }));
    console.follow();
    Ok(())
}
