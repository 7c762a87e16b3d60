//! Source text and symbols.

use anyhow::{Result, bail};
use wavebreak_debugger::data::{LineInfo, SourceInfo, Storage, SymbolEntry, SymbolPlace};

use super::{Command, Complete, optional, path, pattern, required, split_at_comma};
use crate::debug::console::Console;
use crate::debug::render::{self, Style};

pub const COMMANDS: &[Command] = &[
    Command::new(
        "list",
        list,
        "Print source lines: around a place, between two, before the last listing (-), or else after it.\n\
         A place is FUNCTION, LINE, FILE:LINE, FILE:FUNCTION or *ADDRESS.",
    )
    .aliases(&["l"])
    .usage("[PLACE | [FIRST],[LAST] | -]")
    .completing(Complete::Place)
    .continuing(),
    Command::new(
        "directory",
        directory,
        "Look for source files in these folders first. Without any, forget them all.",
    )
    .aliases(&["dir"])
    .usage("[FOLDER[:FOLDER]...]")
    .completing(Complete::File),
    Command::new("show directories", directories, "Show where source files are looked for."),
    Command::new(
        "set substitute-path",
        substitute,
        "Look under TO for the source files that were compiled under FROM.",
    )
    .usage("FROM TO")
    .completing(Complete::File),
    Command::new("show substitute-path", substitutions, "List the rules of \"set substitute-path\"."),
    Command::new("info source", source, "Describe the current source file."),
    Command::new("info line", line, "Say where the code for a line, by default this one, lies.")
        .usage("[PLACE]")
        .completing(Complete::Place),
    Command::new("info symbol", symbol, "Name the function or variable at an address.")
        .usage("ADDRESS")
        .completing(Complete::Expression),
    Command::new("info address", address, "Say where a function or variable lies.")
        .usage("NAME")
        .completing(Complete::Expression),
    Command::new(
        "info functions",
        |console, filter| symbols(console, filter, true),
        "List functions by name.",
    )
    .usage("[REGEX]"),
    Command::new(
        "info variables",
        |console, filter| symbols(console, filter, false),
        "List global and static variables by name.",
    )
    .usage("[REGEX]"),
];

fn list(console: &mut Console, arguments: &str) -> Result<()> {
    let debugger = &mut console.debugger;
    let lines = match (arguments, split_at_comma(arguments)) {
        ("" | "+", _) => debugger.list_next(),
        ("-", _) => debugger.list_previous(),
        (_, Some((first, last))) => debugger.list_between(optional(first), optional(last)),
        (place, None) => debugger.list_around(place),
    };
    for (number, text) in lines? {
        console.say(format_args!("{number}\t{text}"));
    }
    Ok(())
}

fn directory(console: &mut Console, folders: &str) -> Result<()> {
    let mut search = console.debugger.source_search();
    let mut added: Vec<_> = folders.split(':').filter_map(optional).map(path).collect();
    for missing in added.iter().filter(|folder| !folder.is_dir()) {
        console.say(format_args!("warning: {} is not a folder.", missing.display()));
    }
    search.folders.retain(|old| !added.is_empty() && !added.contains(old));
    added.append(&mut search.folders);
    search.folders = added;
    console.debugger.set_source_search(search);
    directories(console, "")
}

fn directories(console: &mut Console, _: &str) -> Result<()> {
    let folders = console.debugger.source_search().folders;
    let list: String = folders.iter().map(|folder| format!("{}:", folder.display())).collect();
    console.say(format_args!("Source directories searched: {list}$cdir:$cwd"));
    Ok(())
}

fn substitute(console: &mut Console, arguments: &str) -> Result<()> {
    let [from, to] = super::words(arguments)[..] else { bail!("Give two folders, FROM and TO.") };
    let (mut search, from) = (console.debugger.source_search(), path(from));
    search.substitutions.retain(|(old, _)| *old != from);
    search.substitutions.push((from, path(to)));
    console.debugger.set_source_search(search);
    Ok(())
}

fn substitutions(console: &mut Console, _: &str) -> Result<()> {
    console.say("List of all source path substitution rules:");
    for (from, to) in console.debugger.source_search().substitutions {
        console.say(format_args!("  `{}' -> `{}'.", from.display(), to.display()));
    }
    Ok(())
}

fn source(console: &mut Console, _: &str) -> Result<()> {
    let SourceInfo { name, path, lines } = console.debugger.source_info()?;
    console.say(format_args!("Current source file is {}", Style::File.paint(name)));
    console.say(match lines {
        Ok(count) => format!("Located in {}\nContains {count} lines.", path.display()),
        Err(reason) => reason,
    });
    Ok(())
}

fn line(console: &mut Console, place: &str) -> Result<()> {
    for LineInfo { file, line, start, end } in console.debugger.line_info(optional(place))? {
        let (file, start, end) =
            (Style::File.paint(file), render::label(&start), render::label(&end));
        console.say(format_args!(
            "Line {line} of \"{file}\" starts at address {start} and ends at {end}."
        ));
    }
    Ok(())
}

fn symbol(console: &mut Console, expression: &str) -> Result<()> {
    let address = console.debugger.address_of(required(expression, "address")?)?;
    console.say(match console.debugger.symbol_place(address) {
        Some(SymbolPlace { name, offset, section, file }) => {
            let offset = if offset == 0 { String::new() } else { format!(" + {offset}") };
            let section = section.map_or(String::new(), |name| format!(" in section {name}"));
            format!("{name}{offset}{section} of {file}")
        }
        None => format!("No symbol matches {expression}."),
    });
    Ok(())
}

fn address(console: &mut Console, name: &str) -> Result<()> {
    let place = match console.debugger.storage_of(required(name, "a name")?)? {
        Storage::Function(address) => format!("a function at address {address}"),
        Storage::Static(address) => format!("static storage at address {address}"),
        Storage::Local(address) => format!("a variable at address {address} in this frame"),
        Storage::NotInMemory => "not in memory here".into(),
    };
    console.say(format_args!("Symbol \"{name}\" is {place}."));
    Ok(())
}

fn symbols(console: &mut Console, filter: &str, are_functions: bool) -> Result<()> {
    let wanted = pattern(filter)?;
    let found = console.debugger.find_symbols(are_functions, &|name| wanted.is_match(name))?;
    let kind = if are_functions { "functions" } else { "variables" };
    console.say(match filter {
        "" => format!("All defined {kind}:"),
        _ => format!("All {kind} matching regular expression \"{filter}\":"),
    });
    let file = |entry: &SymbolEntry| entry.declared_at.as_ref().map(|(file, _)| file.clone());
    for group in found.chunk_by(|a, b| file(a) == file(b)) {
        console.say(match file(&group[0]) {
            Some(file) => format!("\nFile {}:", Style::File.paint(file)),
            None if are_functions => "\nNon-debugging symbols:".into(),
            None => String::new(),
        });
        for SymbolEntry { declaration, address, declared_at, .. } in group {
            console.say(match declared_at {
                Some((_, line)) => format!("{line}:\t{declaration};"),
                None => format!("{address:#018x}  {declaration}"),
            });
        }
    }
    Ok(())
}
