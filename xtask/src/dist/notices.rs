//! The licences of others' code that is compiled into what is shipped.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;
use wavebreak_testbed::{Run, checkout, install_file};

use super::{packages, rust_folder};

const INTRODUCTION: &str = "\
Wavebreak's binary and libraries hold code from Rust's standard library, whose
notices are in RUST-NOTICES.html, and from the crates below. The licence files
of those follow the list.
";
const FILE_NAMES: [&str; 6] = ["copying", "copyright", "licence", "license", "notice", "unlicense"];

pub(super) fn write(folder: &Path) -> Result<()> {
    let standard = rust_folder()?.join("share/doc/rust/COPYRIGHT-library.html");
    install_file(&standard, &folder.join("RUST-NOTICES.html"))?;

    let metadata = cargo("metadata --format-version=1 --filter-platform=x86_64-unknown-linux-gnu")?;
    let metadata: Value = serde_json::from_str(&metadata)?;
    let linked = linked_crates()?;
    let mut notices = format!("{INTRODUCTION}\n");
    let mut holders = BTreeMap::<String, Vec<String>>::new();
    for package in metadata["packages"].as_array().context("Cargo lists no packages")? {
        let field = |name: &str| {
            package[name].as_str().with_context(|| format!("{} has no {name}", package["id"]))
        };
        let name = format!("{} v{}", field("name")?, field("version")?);
        if !linked.contains(&name) {
            continue;
        }
        writeln!(notices, "{name}: {}", field("license")?)?;
        let texts = licence_files(Path::new(field("manifest_path")?).with_file_name("").as_path())?;
        if texts.is_empty() {
            let authors = package["authors"].as_array().into_iter().flatten();
            let authors = Vec::from_iter(authors.filter_map(Value::as_str)).join(", ");
            writeln!(notices, "    It has no licence file, and names these authors: {authors}")?;
        }
        for text in texts {
            holders.entry(text).or_default().push(name.clone());
        }
    }
    for (text, names) in holders {
        write!(notices, "\n{}\n{}\n\n{text}\n", "=".repeat(79), names.join("\n"))?;
    }
    Ok(fs::write(folder.join("THIRD-PARTY-NOTICES"), notices)?)
}

/// Each is `NAME vVERSION`. The workspace's own crates have their folder after that.
fn linked_crates() -> Result<BTreeSet<String>> {
    let roots = packages().join(" --package=");
    let tree =
        cargo(&format!("tree --edges=normal,no-proc-macro --prefix=none --package={roots}"))?;
    Ok(tree.lines().map(|line| line.trim_end_matches(" (*)").into()).collect())
}

fn licence_files(folder: &Path) -> Result<BTreeSet<String>> {
    let mut texts = BTreeSet::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if FILE_NAMES.iter().any(|start| name.starts_with(start)) && entry.path().is_file() {
            let text = String::from_utf8_lossy(&fs::read(entry.path())?).replace('\r', "");
            texts.insert(text.trim_matches('\n').into());
        }
    }
    Ok(texts)
}

fn cargo(arguments: &str) -> Result<String> {
    let mut cargo = Command::new(env!("CARGO"));
    Ok(cargo.args(arguments.split(' ')).current_dir(checkout()).run()?.success()?.stdout)
}
