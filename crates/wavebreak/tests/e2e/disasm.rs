//! `wavebreak disasm`, against `llvm-objdump` and on bad input.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;
use wavebreak_testbed::{Finished, Program, Run, Stack, checkout, tool};

use crate::kernels::ordinary;
use crate::support::{WAVEBREAK, wavebreak};

fn disasm(options: &[&str], file: &Path) -> Result<Finished> {
    wavebreak(Stack::C)?.arg("disasm").args(options).arg(file).run()
}

fn compile_small(folder: &TempDir, options: &str) -> Result<PathBuf> {
    let output = folder.path().join("petit noyau é");
    let mut clang = tool("clang-22")?;
    clang.args(["-nogpuinc", "-nogpulib", "-O2", "-c"]).args(options.split(' '));
    clang.arg(checkout().join("tests/programs/kernels/small.hip")).arg("-o").arg(&output);
    clang.run()?.success()?;
    Ok(output)
}

/// The dwords and text at each address, with branch targets as addresses.
type Listing = BTreeMap<u64, (String, String)>;

fn our_listing(text: &str) -> Result<Listing> {
    let mut listing = Listing::new();
    for function in text.split("\n\n").skip(1) {
        let (mut labels, mut label, mut lines) = (HashMap::new(), None, Vec::new());
        for line in function.lines().skip(1) {
            let Some((address, rest)) = line.split_once(":  ") else {
                label = line.strip_suffix(':');
                continue;
            };
            let address = u64::from_str_radix(address.trim(), 16)?;
            labels.extend(label.take().map(|label| (label, address)));
            lines.push((address, rest.split_once("  ").context("no text")?));
        }
        for (address, (dwords, text)) in lines {
            let text = match text.split_once(".L") {
                Some((start, label)) => format!("{start}{:#x}", labels[&*format!(".L{label}")]),
                None => text.into(),
            };
            listing.insert(address, (dwords.into(), text.trim().into()));
        }
    }
    Ok(listing)
}

fn llvm_listing(code_object: &Path, lanes: u32) -> Result<Listing> {
    let mut objdump = tool("llvm-objdump-22")?;
    objdump.args(["-d", &format!("--mattr=+wavefrontsize{lanes}")]).arg(code_object);
    let (mut listing, mut function) = (Listing::new(), 0);
    for line in objdump.run()?.success()?.stdout.lines() {
        if let Some((address, _)) = line.split_once(" <").filter(|_| line.ends_with(">:")) {
            function = u64::from_str_radix(address, 16)?;
        }
        let Some((text, comment)) = line.split_once("// ") else { continue };
        let (address, rest) = comment.split_once(": ").context("no address")?;
        let (dwords, text) = match rest.split_once(" <") {
            Some((dwords, target)) => {
                let offset = target.trim_end_matches('>').split_once("+0x").map_or("0", |t| t.1);
                let (start, _) = text.trim().rsplit_once(' ').context("no distance")?;
                (dwords, format!("{start} {:#x}", function + u64::from_str_radix(offset, 16)?))
            }
            None => (rest, text.trim().into()),
        };
        listing.insert(u64::from_str_radix(address, 16)?, (dwords.to_lowercase(), text));
    }
    Ok(listing)
}

fn assert_matches_llvm(ours: &str, code_object: &Path, lanes: u32) -> Result<()> {
    let (ours, mut theirs) = (our_listing(ours)?, llvm_listing(code_object, lanes)?);
    assert!(!ours.is_empty());
    for (address, line) in ours {
        assert_eq!(Some(line), theirs.remove(&address), "at {address:#x}");
    }
    // LLVM also prints the padding between functions.
    theirs.retain(|_, (_, text)| !matches!(text.as_str(), "s_nop 0" | "s_code_end"));
    assert_eq!(theirs, Listing::new());
    Ok(())
}

#[test]
fn programs_read_as_llvm_reads_them() -> Result<()> {
    for (stack, target, level) in crate::kernels::SAMPLE {
        let (folder, program) = (TempDir::new()?, ordinary(stack, target, level)?);
        let copy = folder.path().join("program");
        fs::copy(&program, &copy)?;
        tool("llvm-objdump-22")?.arg("--offloading").arg(&copy).run()?.success()?;
        let extracted = fs::read_dir(&folder)?.flatten().map(|entry| entry.path());
        let code_object = { extracted }.find(|path| path.to_string_lossy().ends_with(target));
        let lanes = if target.starts_with("gfx9") { 64 } else { 32 };
        let ours = disasm(&[], &program)?.success()?.stdout;
        assert_matches_llvm(&ours, &code_object.context("LLVM extracted nothing")?, lanes)?;
    }
    Ok(())
}

#[test]
fn functions_have_source_names_and_their_own_wave_size() -> Result<()> {
    let folder = TempDir::new()?;
    for (option, lanes) in [("-mno-wavefrontsize64", 32), ("-mwavefrontsize64", 64)] {
        let options = "--offload-device-only --no-gpu-bundle-output --offload-arch=gfx1100";
        let file = compile_small(&folder, &format!("{options} {option}"))?;
        let text = disasm(&[], &file)?.success()?.stdout;
        assert!(text.contains(&format!("\ncollatz(int*, short):  ; kernel, wave{lanes}\n")));
        assert!(text.contains(&format!("\nsteps(int):  ; function, wave{lanes}\n")), "{text}");
        assert_matches_llvm(&text, &file, lanes)?;

        // With no kernel to go by, the function's own code tells.
        let mut objcopy = tool("llvm-objcopy-22")?;
        objcopy.args([
            "--remove-section=.dynsym",
            "--allow-broken-links",
            "-N",
            "_Z7collatzPis.kd",
        ]);
        objcopy.arg(&file).run()?.success()?;
        let text = disasm(&[], &file)?.success()?.stdout;
        assert!(!text.contains("; kernel"), "{text}");
        assert!(text.contains(&format!("\nsteps(int):  ; function, wave{lanes}\n")), "{text}");
    }
    Ok(())
}

#[test]
fn targets_are_chosen_or_named() -> Result<()> {
    let folder = TempDir::new()?;
    let file = compile_small(&folder, "--offload-compress --offload-arch=gfx803,gfx906,gfx90a")?;
    let headings = |done: &Finished| -> Vec<_> {
        done.stdout
            .lines()
            .filter_map(|line| Some(line.strip_prefix("; ")?[..6].to_owned()))
            .collect()
    };
    let all = disasm(&[], &file)?.success()?;
    assert_eq!(headings(&all), ["gfx906", "gfx90a"]);
    assert!(all.stderr.contains("left out the code for gfx803"), "{all}");
    let one = disasm(&["--gpu", "gfx90a"], &file)?.success()?;
    assert_eq!((headings(&one), &*one.stderr), (vec!["gfx90a".into()], ""));
    let none = disasm(&["--gpu", "gfx900"], &file)?.exited_with(125)?;
    assert!(none.stderr.contains("no code for gfx900, only for gfx803, gfx906, gfx90a"), "{none}");

    let generic = compile_small(&folder, "--offload-arch=gfx11-generic")?;
    assert_eq!(headings(&disasm(&["--gpu", "gfx1151"], &generic)?.success()?), ["gfx11-"]);

    let unknown = disasm(&[], &compile_small(&folder, "--offload-arch=gfx803")?)?;
    assert!(unknown.exited_with(125)?.stderr.contains("holds code only for gfx803"));
    Ok(())
}

#[test]
fn bad_files_are_refused_with_the_reason() -> Result<()> {
    let folder = TempDir::new()?;
    let code_object =
        fs::read(Program::new("bench/workloads/saxpy.cl").flags(&["-w"]).build(Stack::C)?)?;
    let bundle = fs::read(compile_small(&folder, "--offload-device-only --offload-arch=gfx90a")?)?;
    let path = folder.path().join("input");
    for (bytes, reason) in [
        (&b""[..], "not an ELF file or an offload bundle"),
        (b"#!/bin/sh\n", "not an ELF file or an offload bundle"),
        (&code_object[..30], "truncated"),
        (&code_object[..code_object.len() - 100], "truncated"),
        (&bundle[..bundle.len() - 100], "truncated"),
        (&fs::read("/bin/true")?, "holds no GPU code"),
    ] {
        fs::write(&path, bytes)?;
        let done = disasm(&[], &path)?.exited_with(125)?;
        assert!(done.stderr.contains(reason) && done.stdout.is_empty(), "{done}");
    }
    for (path, reason) in
        [(folder.path(), "not a regular file"), (&path.with_extension("x"), "No such")]
    {
        assert!(disasm(&[], path)?.exited_with(125)?.stderr.contains(reason));
    }
    Ok(())
}

#[test]
fn a_closed_pipe_ends_it_quietly() -> Result<()> {
    let (stack, target, level) = crate::kernels::SAMPLE[0];
    let script = r#"set -o pipefail; "$0" disasm "$1" | head -n 1"#;
    let mut shell = Stack::C.command("bash")?;
    shell.args(["-c", script, WAVEBREAK]).arg(ordinary(stack, target, level)?);
    let done = shell.run()?.success()?;
    assert_eq!((done.stdout.lines().count(), &*done.stderr), (1, ""));
    Ok(())
}
