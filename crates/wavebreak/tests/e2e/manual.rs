//! The manual: its links lead somewhere, and its tutorial happens as it is told.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;
use wavebreak_testbed::{Run, Stack, checkout, files};

use crate::debug::transcript::matches;
use crate::support::WAVEBREAK;

const PROMPT: &str = "(wavebreak) ";

/// Text and fenced code take turns, and text comes first.
fn parts(page: &str) -> impl Iterator<Item = &str> {
    page.split("\n```")
}

fn prose(page: &Path) -> Result<String> {
    Ok(parts(&fs::read_to_string(page)?).step_by(2).collect())
}

/// As GitHub makes them of headings.
fn anchors(page: &Path) -> Result<Vec<String>> {
    let anchor = |heading: &str| {
        let text = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        text.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    Ok(prose(page)?.lines().filter(|line| line.starts_with('#')).map(anchor).collect())
}

/// The file and the anchor of each link that stays in the checkout.
fn links(page: &Path) -> Result<Vec<(PathBuf, String)>> {
    let text = Regex::new("`[^`]*`")?.replace_all(&prose(page)?, "").into_owned();
    let link = |found: regex_lite::Captures| {
        let (_, [file, anchor]) = found.extract();
        (if file.is_empty() { page.into() } else { page.with_file_name(file) }, anchor.into())
    };
    Ok(Regex::new(r"\]\(([^):#]*)#?([^):]*)\)")?.captures_iter(&text).map(link).collect())
}

#[test]
fn each_link_leads_somewhere_and_the_readme_lists_each_page() -> Result<()> {
    let (readme, pages) = (checkout().join("README.md"), files(Path::new("docs"), &["md"])?);
    let mut faults = Vec::new();
    for page in pages.iter().chain([&readme, &checkout().join("CHANGELOG.md")]) {
        for (file, anchor) in links(page)? {
            if !file.exists() || !anchor.is_empty() && !anchors(&file)?.contains(&anchor) {
                faults.push(format!("{} links to {}#{anchor}", page.display(), file.display()));
            }
        }
    }
    let text = fs::read_to_string(&readme)?;
    for page in &pages {
        let name = page.strip_prefix(checkout())?.display();
        if !text.contains(&format!("]({name}) |")) {
            faults.push(format!("the README's table lacks {name}"));
        }
    }
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

/// What a terminal would show of a shell's command, if the lines after prompts are typed.
fn screen_of(folder: &Path, command: &str, shown: &str) -> Result<String> {
    let typed = Vec::from_iter(shown.lines().filter_map(|line| Some(line.split_once(PROMPT)?.1)));
    let programs = Path::new(WAVEBREAK).parent().context("the binary has no folder")?;
    let script = format!("cd \"$0\" && PATH=\"$1:$PATH\" && exec 2>&1 && {command}");
    let mut shell = Stack::A.command("sh")?;
    let mut running =
        shell.env_remove("WAVEBREAK_GPU").args(["-c", &script]).args([folder, programs]).start()?;
    typed.iter().try_for_each(|line| running.send(&format!("{line}\n")))?;
    let (output, mut typed) = (running.finish()?.stdout, typed.into_iter());
    let echo = |text: &str| match typed.next() {
        Some(line) => format!("{text}{line}\n"),
        None => text.into(),
    };
    Ok(output.split_inclusive(PROMPT).map(echo).collect())
}

#[test]
fn the_tutorial_shows_what_its_commands_print() -> Result<()> {
    let (page, folder) =
        (fs::read_to_string(checkout().join("docs/tutorial.md"))?, tempfile::tempdir()?);
    fs::copy(checkout().join("examples/heat.hip"), folder.path().join("heat.hip"))?;
    let session: String = parts(&page).filter_map(|part| part.strip_prefix("console")).collect();
    let commands = Vec::from_iter(session.split("\n$ ").skip(1));
    ensure!(commands.iter().any(|text| text.contains(PROMPT)), "the debugger is never used");
    // Addresses differ between machines, and the page leaves out whatever it writes as `...`.
    let varying = Regex::new(r"0x[0-9a-f]{4,}| *\.\.\.")?;
    let evened = |text: &str| text.trim_end().replace('\t', "    ");
    for text in commands {
        let (command, shown) = text.split_once('\n').unwrap_or((text, ""));
        let (screen, pattern) =
            (screen_of(folder.path(), command, shown)?, varying.replace_all(shown, "…"));
        ensure!(
            matches(&evened(&pattern), &evened(&screen)),
            "the page shows for `{command}`\n{shown}\n\nbut it printed\n{screen}"
        );
    }
    Ok(())
}
