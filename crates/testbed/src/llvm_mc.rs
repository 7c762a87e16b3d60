//! LLVM's disassembler, asked about many encodings at once.

use std::fmt::Write as _;
use std::io::{Seek, Write};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};

/// An instruction on every target, sent after each encoding to tell the answers apart.
const SEPARATOR: (&str, &str) = ("[0x77,0x77,0x80,0xbf]", "s_nop 0x7777");

/// The instructions that `llvm-mc` reads in each encoding, up to the first that it refuses.
pub fn disassemble(target: &str, lanes: usize, encodings: &[Vec<u8>]) -> Result<Vec<Vec<String>>> {
    let mut text = String::new();
    for encoding in encodings {
        text.push('[');
        for byte in encoding {
            write!(text, "{byte} ")?;
        }
        writeln!(text, "]\n{}", SEPARATOR.0)?;
    }
    let mut input = tempfile::tempfile()?;
    input.write_all(text.as_bytes())?;
    input.rewind()?;

    // The exit status says nothing: it is 1 as soon as one encoding is refused.
    let output = crate::tool("llvm-mc-22")?
        .args(["--disassemble", "--no-warn", "-triple=amdgcn-amd-amdhsa"])
        .args([format!("-mcpu={target}"), format!("-mattr=+wavefrontsize{lanes}")])
        .env("LLVM_DISABLE_SYMBOLIZATION", "1")
        .stdin(input)
        .stderr(Stdio::null())
        .output()
        .context("cannot run llvm-mc-22")?;

    // It crashes on a few senseless encodings, which count as refused.
    if output.status.code().is_none() {
        if encodings.len() <= 1 {
            return Ok(vec![Vec::new(); encodings.len()]);
        }
        let (first, second) = encodings.split_at(encodings.len() / 2);
        return Ok(
            [disassemble(target, lanes, first)?, disassemble(target, lanes, second)?].concat()
        );
    }

    let (mut answers, mut answer) = (Vec::new(), Vec::new());
    for line in String::from_utf8_lossy(&output.stdout).lines().map(str::trim) {
        if line == SEPARATOR.1 {
            answers.push(std::mem::take(&mut answer));
        } else {
            answer.push(line.to_owned());
        }
    }
    ensure!(
        answers.len() == encodings.len(),
        "llvm-mc-22 gave {} answers for {} encodings ({})",
        answers.len(),
        encodings.len(),
        output.status
    );
    Ok(answers)
}
