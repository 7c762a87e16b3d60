//! Man pages and shell completions.

use std::fs;
use std::process::Command;

use anyhow::Result;
use regex_lite::Regex;
use wavebreak_testbed::Run;

use crate::support::{WAVEBREAK, says};

fn printed(arguments: &[&str]) -> Result<String> {
    Ok(Command::new(WAVEBREAK).args(arguments).run()?.success()?.stdout)
}

#[test]
fn each_subcommand_has_a_page_with_its_options() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let pages = folder.path().join("man é/man1");
    Command::new(WAVEBREAK).arg("man-pages").arg(&pages).run()?.success()?;
    let page = |name: &str| fs::read_to_string(pages.join(name)).map(|it| it.replace("\\-", "-"));
    let top = page("wavebreak.1")?;
    assert!(!top.contains("vector path"), "it tells of this machine: {top}");

    let (help, option) = (printed(&["--help"])?, Regex::new("--[a-z-]+")?);
    let listed = Regex::new("(?m)^  ([a-z][a-z-]+) ")?;
    let names = Vec::from_iter(listed.captures_iter(&help).map(|it| it[1].to_owned()));
    assert!(names.contains(&"debug".into()), "{help}");
    for name in names.iter().filter(|name| *name != "help") {
        assert!(top.contains(&format!("wavebreak-{name}(1)")), "{top}");
        let text = page(&format!("wavebreak-{name}.1"))?;
        for option in option.find_iter(&printed(&[name, "--help"])?) {
            assert!(text.contains(option.as_str()), "{name} lacks {option:?}");
        }
    }
    Ok(())
}

#[test]
fn bash_completes_subcommands_options_and_targets() -> Result<()> {
    let script = r#"source <("$0" completions bash)
        COMP_WORDS=(wavebreak "$@") COMP_CWORD=$#
        _wavebreak wavebreak "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[@]}""#;
    for (line, expected) in [
        ("doc", "doctor"),
        ("check --supp", "--suppress"),
        ("check --only ra", "race"),
        ("debug --gpu gfx95", "gfx950"),
        ("run --gpu h", "hardware"),
        ("disasm --gpu h", ""),
    ] {
        let mut bash = Command::new("bash");
        let finished = bash.args(["-c", script, WAVEBREAK]).args(line.split(' ')).run()?;
        assert_eq!(finished.stdout.trim(), expected, "{finished}");
    }
    for shell in ["fish", "zsh"] {
        assert!(printed(&["completions", shell])?.contains("gfx950"));
    }
    Ok(())
}

#[test]
fn a_place_that_cannot_be_written_is_an_error() -> Result<()> {
    let pages = Command::new(WAVEBREAK).args(["man-pages", "/dev/null/man1"]).run()?;
    says(&pages.exited_with(125)?, &["cannot create \"/dev/null/man1\""])?;
    let script = r#""$0" completions bash > /dev/full"#;
    let completions = Command::new("sh").args(["-c", script, WAVEBREAK]).run()?;
    says(&completions.exited_with(125)?, &["cannot write the script: No space left"])
}
