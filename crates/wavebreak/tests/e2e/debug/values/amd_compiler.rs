//! DWARF and call frame information from the back end of AMD's own compiler.
//!
//! AMD publishes that back end as a library, but without its clang. So upstream clang emits the IR,
//! and its debug expressions are rewritten to the form that AMD's clang gives them.

use std::collections::HashMap;
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use anyhow::Result;
use wavebreak_testbed::{Program, Run, Stack, amd_llvm, tool};

use crate::debug::transcript::{Debuggee, EXITED};
use crate::debug::variables::{ARGUMENTS, LOCALS};

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}

/// Says of each variable that it is a value of some type at an address in some space.
fn as_amd_would_emit(ir: &str) -> String {
    let (mut types, mut spaces) = (HashMap::new(), HashMap::new());
    let rewrite = |line: &str| {
        let first_word = line.split_whitespace().next().unwrap_or_default().to_owned();
        if let Some(ty) = between(line, " = alloca ", ", align") {
            types.insert(first_word.clone(), ty.to_owned());
        }
        if let (Some(space), Some((_, id))) =
            (between(line, " addrspace(", ")"), line.split_once("!dbg "))
            && line.starts_with('@')
        {
            spaces.insert(id.to_owned(), format!("ptr addrspace({space})"));
        }
        let (pointer, ty) =
            match between(line, "#dbg_declare(", ",").and_then(|v| v.rsplit_once(' ')) {
                Some((pointer, value)) => {
                    (Some(pointer), types.get(value).map_or("i8", String::as_str))
                }
                None => (spaces.get(&first_word).map(String::as_str), "i8"),
            };
        match (pointer, between(line, "!DIExpression(", ")")) {
            (Some(pointer), Some(old)) => line.replace(
                &format!("!DIExpression({old})"),
                &format!("!DIExpression(DIOpArg(0, {pointer}), DIOpDeref({ty}))"),
            ),
            _ => line.to_owned(),
        }
    };
    (ir.lines().map(rewrite).collect::<Vec<_>>().join("\n"))
        .replace("Debian clang version", "AMD clang version")
        .replace("dwarfAddressSpace", "addressSpace")
        // Newer than the fork.
        .replace(" nocreateundeforpoison", "")
}

/// One case of `cases.hip`.
fn case(target: &str, level: &str, name: &str) -> Result<Debuggee> {
    let source = Program::new("tests/programs/debug/cases.hip").target(target);
    let source = source.flags(&["-std=c++17", "-Wno-unused-command-line-argument"]);
    let emitting = ["-g", &format!("-{level}"), "-Xclang", "-disable-llvm-passes", "-emit-llvm"];
    let upstream =
        source.clone().flags(&emitting).flags(&["-S", "--offload-device-only"]).build(Stack::C)?;
    let ir = as_amd_would_emit(&fs::read_to_string(&upstream)?);

    let scratch = tempfile::tempdir_in(upstream.with_file_name(""))?;
    let [text, object, linked, bundle] =
        ["ir", "object", "linked", "bundle"].map(|n| scratch.path().join(n));
    fs::write(&text, &ir)?;
    let mut compiler =
        Stack::C.command(Program::new("tests/programs/values/amd_llc.c").build(Stack::C)?)?;
    compiler
        .arg(amd_llvm()?)
        .args([&format!("default<{level}>"), target])
        .args([&text, &object])
        .run()?
        .success()?;
    tool("ld.lld-22")?.args(["-shared", "-o"]).args([&linked, &object]).run()?.success()?;
    tool("clang-offload-bundler-22")?
        .arg(format!("--targets=host-x86_64-unknown-linux-gnu,hipv4-amdgcn-amd-amdhsa--{target}"))
        .args(["--type=o", "--bundle-align=4096", "--input=/dev/null", "--input"])
        .arg(&linked)
        .arg("--output")
        .arg(&bundle)
        .run()?
        .success()?;
    // Named for its contents, so that the host program is built only when they change.
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(fs::read(&bundle)?);
    let kept = upstream.with_extension(format!("{hash:x}"));
    fs::rename(&bundle, &kept)?;
    let embedding = ["--offload-host-only", "-Xclang", "-fcuda-include-gpubinary", "-Xclang"];
    Debuggee::new(
        Stack::C,
        target,
        &source.flags(&embedding).flags(&[&kept.to_string_lossy()]),
        name,
    )
}

const TARGETS: [&str; 2] = ["gfx90a", "gfx1100"];

#[test]
fn variables_are_the_same_as_with_upstream_clang() -> Result<()> {
    for target in TARGETS {
        case(target, "O0", "variables")?.check(&[
            ("break cases.hip:@VARIABLES if id == 235", "Breakpoint 1 …"),
            ("run", "…hit Breakpoint 1…"),
            ("info locals", LOCALS),
            ("print *to_private + *to_shared + bias + spare[local]", "$1 = 1475"),
            ("print weights", "$2 = {0.5, 0.25, 0.125}"),
            ("info args", ARGUMENTS),
            ("continue", EXITED),
        ])?;
    }
    Ok(())
}

#[test]
fn callers_are_found_at_every_step() -> Result<()> {
    for target in TARGETS {
        let frames = "#0 …factorial (n=…\n#1  0x… in factorial (n=2) at …:@RECURSE\n#2  0x… in factorial (n=3) at …\n\
                      #3  0x… in factorial (n=4) at …\n#4  0x… in calls (out=0x…) at …:@CALLS";
        let mut dialogue = vec![
            ("break @BASE if threadIdx.x == 7", "Breakpoint 1 …"),
            ("run", "…with lane 7, factorial (n=1) at …"),
            ("bt", frames),
            ("print calls::id", "$1 = 7"),
            ("lane 5", "…"),
            ("info args", "n = <unavailable: …>"),
            ("lane 7", "…"),
            ("delete", ""),
        ];
        // Through the epilogue, in which the record is out of date, and on into the caller.
        let outermost = "#… in calls (out=0x…) at …:@CALLS";
        dialogue.extend([("stepi", "…"), ("bt -1", outermost)].repeat(120));
        dialogue.push(("continue", EXITED));
        case(target, "O0", "calls")?.check(&dialogue)?;
    }
    Ok(())
}

#[test]
fn optimized_code_has_values_in_registers() -> Result<()> {
    case("gfx90a", "O2", "inlining")?.check(&[
        ("break outlined if value == 3", "Breakpoint 1 at …, line @OUTLINED."),
        ("run", "…with lane 3, outlined (value=3, …"),
        ("set var value = 20", ""),
        ("lane 4", "…outlined (value=4, …"),
        ("lane 3", "…outlined (value=20, …"),
        ("bt", "#0  outlined (…\n#1  0x… in inlining (out…=0x…) at …:@INLINING"),
        ("finish", "…Value returned is $1 = 43"),
        ("continue", EXITED),
    ])
}
