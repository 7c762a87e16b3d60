//! Scripts, settings, help and completion.

use anyhow::Result;

use super::case;

#[test]
fn blocks_nest_and_commands_of_ones_own_take_arguments() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("my commands.gdb");
    let script = "\u{feff}define evens\r\n  set $n = $arg0\r\n  while $n < $arg1\r\n    if $n % 2\r\n      \
                  echo .\r\n    else\r\n      output \\\r\n$n\r\n    end\r\n    set $n++\r\n  end\r\nend\r\n\r\n\
                  document evens\r\nPrints even numbers.\r\nend";
    std::fs::write(&path, script)?;
    let endless = folder.path().join("endless");
    std::fs::write(&endless, format!("source {}", endless.display()))?;
    case("")?.check(&[
        (&format!("source {}", path.display()), ""),
        ("evens 3 9", ".4.6.8"),
        ("help evens", "Prints even numbers."),
        ("define count\noutput $argc\nend\ncount a 'b c'", "2"),
        ("define print\nend", "Command \"print\" is built in."),
        ("define again\nagain\nend\nagain", "Commands are nested more than 200 deep."),
        (&format!("source {}", endless.display()), "…endless:1: Error in sourced command file:\nCommands are nested more than 200 deep."),
        ("set $n = 0\nwhile 1\nif ++$n == 2\nloop_continue\nend\nif $n == 4\nloop_break\nend\noutput $n\nend", "13"),
        ("loop_break", "This command works only within \"while\"."),
        ("eval \"output %d%d\", $n, 2", "42"),
        ("source /missing", "/missing: No such file or directory…"),
        ("shell echo $((6 * 7)); exit 3", "42"),
        ("print $_shell_exitcode", "$1 = 3"),
        ("!echo bang", "bang"),
        ("pipe output 0x10 | tr 6 7", "17"),
    ])
}

#[test]
fn the_settings_of_gdb_scripts_are_taken_and_shown_truthfully() -> Result<()> {
    case("")?.check(&[
        ("set pagination off\nset confirm off\nset width 0\nset height unlimited", ""),
        ("set breakpoint pending on\nset amdgpu precise-memory on", ""),
        ("set pagination on", "warning: This has no effect. Output is never paged."),
        ("show pagination", "State of pagination is off."),
        ("set confirm maybe", "\"on\" or \"off\" expected."),
        ("set print nothing", "Undefined set print command: \"nothing\".  Try \"help set print\"."),
        ("set args ./input [1]\nshow args", "…\"./input [1]\"."),
        ("set width = 3", "No symbol \"width\" in current context."),
        ("set listsize 3", ""),
        ("show listsize", "Number of source lines to list by default is 3."),
        ("set breakpoint pending off", ""),
        ("break nowhere", "…nowhere…"),
        ("info breakpoints", "No breakpoints or watchpoints."),
        // There is no terminal.
        ("set style enabled on\nshow style enabled", "CLI output styling is disabled."),
    ])
}

#[test]
fn gdbs_short_forms_find_their_commands() -> Result<()> {
    let forms = [
        ("b", "break"),
        ("br", "break"),
        ("tb", "tbreak"),
        ("r", "run"),
        ("c", "continue"),
        ("cont", "continue"),
        ("n", "next"),
        ("s", "step"),
        ("si", "stepi"),
        ("ni", "nexti"),
        ("fin", "finish"),
        ("u", "until"),
        ("p", "print"),
        ("pt", "ptype"),
        ("l", "list"),
        ("bt", "backtrace"),
        ("f", "frame"),
        ("t", "thread"),
        ("t a", "thread apply"),
        ("d", "delete"),
        ("dis", "disable"),
        ("disp", "display"),
        ("disas", "disassemble"),
        ("wa", "watch"),
        ("cond", "condition"),
        ("i r", "info registers"),
        ("i lo", "info locals"),
        ("i b", "info breakpoints"),
        ("i th", "info threads"),
        ("i sh", "info sharedlibrary"),
        ("i f", "info frame"),
        ("i s", "info stack"),
        ("set var", "set variable"),
        ("q", "quit"),
    ];
    let forms = forms.map(|(short, long)| (format!("help {short}"), format!("{long}…")));
    let mut dialogue: Vec<_> = forms.iter().map(|(help, name)| (&**help, &**name)).collect();
    dialogue.extend([
        ("info l", "Ambiguous info command \"l\": lanes, line, locals."),
        ("apropos FOLDED", "  print-lanes …"),
        ("help", "…\nRunning\n…  info dispatches …"),
    ]);
    case("")?.check(&dialogue)
}

#[test]
fn commands_places_and_expressions_are_completed() -> Result<()> {
    case("variables")?.check(&[
        ("complete disas", "disassemble"),
        ("complete info la", "info lanes"),
        ("complete set print pretty ", "set print pretty off\nset print pretty on"),
        ("complete break factor", "break factorial"),
        ("complete list cases.h", "list cases.hip"),
        ("complete break cases.hip:neighb", "break cases.hip:neighbour"),
        ("complete source /dev/nul", "source /dev/null"),
        ("break @VARIABLES", "…"),
        ("run", "…"),
        (
            "complete print 1 + to_",
            "print 1 + to_global\nprint 1 + to_private\nprint 1 + to_shared",
        ),
        ("complete print tagged.", "print tagged.tag\nprint tagged.x\nprint tagged.y"),
        ("complete p/x (&settings)->ra", "p/x (&settings)->ratio"),
        ("complete print blockI", "print blockIdx"),
        ("complete print blockIdx.y", "print blockIdx.y"),
        ("complete print $tra", "print $trapsts"),
        ("complete break 5 if weig", "break 5 if weights"),
        ("complete lane apply all -q print matr", "lane apply all -q print matrix"),
        ("complete print nothing.", ""),
    ])
}

#[test]
fn output_and_memory_are_written_to_files() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let [log, memory] = ["the log", "memory"].map(|name| folder.path().join(name));
    case("variables")?.check(&[
        ("break @VARIABLES\nrun", "…"),
        (&format!("set logging file {}\nset logging on\nprint 1\nprint nothing\nset logging redirect on\nprint 2\nset logging enabled off", log.display()), "$1 = 1\nNo symbol …context."),
        (&format!("dump binary memory {} &tile[1] &tile[3]", memory.display()), ""),
        (&format!("dump memory {} 16 32", memory.display()), "Cannot access memory at address 0x10"),
        ("shell exit 4\nprint $_shell_exitcode", "$3 = 4"),
    ])?;
    let logged = std::fs::read_to_string(log)?;
    assert_eq!(logged, "$1 = 1\nNo symbol \"nothing\" in current context.\n$2 = 2\n");
    assert_eq!(std::fs::read(memory)?, [2, 0, 0, 0, 4, 0, 0, 0]);
    Ok(())
}
