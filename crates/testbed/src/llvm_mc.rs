//! LLVM's assembler and disassembler, asked about many instructions at once.

use std::io::{Seek, Write};
use std::process::Stdio;

use anyhow::{Result, ensure};

/// An instruction on every target, sent after each question to tell the answers apart.
const SEPARATOR: &str = "s_nop 0x7777";
const SEPARATOR_BYTES: &str = "[0x77 0x77 0x80 0xbf]";

/// The instructions that LLVM reads in each run of bytes, up to the first that it refuses.
pub fn disassemble(target: &str, lanes: usize, encodings: &[Vec<u8>]) -> Result<Vec<Vec<String>>> {
    let questions: Vec<_> =
        encodings.iter().map(|bytes| format!("{bytes:?}\n{SEPARATOR_BYTES}\n")).collect();
    ask("--disassemble", target, lanes, &questions)
}

/// The bytes of each instruction, or none where LLVM refuses it.
pub fn assemble(target: &str, lanes: usize, instructions: &[&str]) -> Result<Vec<Option<Vec<u8>>>> {
    let questions: Vec<_> =
        instructions.iter().map(|text| format!("{text}\n{SEPARATOR}\n")).collect();
    let encoding = |answer: &Vec<String>| {
        let bytes = answer.first()?.split_once("encoding: [0x")?.1.strip_suffix(']')?;
        bytes.split(",0x").map(|byte| u8::from_str_radix(byte, 16).ok()).collect()
    };
    Ok(ask("--show-encoding", target, lanes, &questions)?.iter().map(encoding).collect())
}

fn ask(mode: &str, target: &str, lanes: usize, questions: &[String]) -> Result<Vec<Vec<String>>> {
    let mut input = tempfile::tempfile()?;
    input.write_all(questions.concat().as_bytes())?;
    input.rewind()?;
    // The exit status is 1 as soon as one question is refused.
    let output = crate::tool("llvm-mc-22")?
        .args([mode, "-triple=amdgcn-amd-amdhsa"])
        .args([format!("-mcpu={target}"), format!("-mattr=+wavefrontsize{lanes}")])
        .env("LLVM_DISABLE_SYMBOLIZATION", "1")
        .stdin(input)
        .stderr(Stdio::null())
        .output()?;

    // It crashes on a few senseless encodings, which count as refused.
    if output.status.code().is_none() {
        if questions.len() <= 1 {
            return Ok(vec![Vec::new(); questions.len()]);
        }
        let (first, second) = questions.split_at(questions.len() / 2);
        return Ok([ask(mode, target, lanes, first)?, ask(mode, target, lanes, second)?].concat());
    }

    let (mut answers, mut answer) = (Vec::new(), Vec::new());
    for line in String::from_utf8_lossy(&output.stdout).lines().map(str::trim) {
        if line.starts_with(SEPARATOR) {
            answers.push(std::mem::take(&mut answer));
        } else if !line.is_empty() {
            answer.push(line.to_owned());
        }
    }
    ensure!(answers.len() == questions.len(), "llvm-mc-22 stopped early ({})", output.status);
    Ok(answers)
}
