//! Reads what real compilers write.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSection};
use wavebreak_isa::Target;
use wavebreak_symbols::amdgpu::{Code, FrameState, WaveRegister, return_location};
use wavebreak_symbols::types::TypeKind;
use wavebreak_symbols::{Module, Symbol};
use wavebreak_testbed::{Program, Run, Stack, tool};

/// The debugger's own tests build some of these too, so the flags are theirs.
const BUILDS: [(Stack, Target, &[&str]); 8] = [
    (Stack::A, Target::Gfx900, &["-O0"]),
    (Stack::B, Target::Gfx90a, &["-O0"]),
    (Stack::B, Target::Gfx90a, &["-O2"]),
    (Stack::C, Target::Gfx1100, &["-O0"]),
    (Stack::C, Target::Gfx1100, &["-O2"]),
    (Stack::B, Target::Gfx1030, &["-O0"]),
    (Stack::C, Target::Gfx942, &["-O0"]),
    (Stack::C, Target::Gfx1201, &["-O0"]),
];

/// The host program, and its code object.
fn build((stack, target, flags): (Stack, Target, &[&str])) -> Result<(PathBuf, Vec<u8>)> {
    let program = Program::new("tests/programs/debug/cases.hip").target(target.name());
    let path = program.flags(&["-g", "-std=c++17"]).flags(flags).build(stack)?;
    let file = fs::read(&path)?;
    let contents = wavebreak_object::bundles(&file)?.first().context("no bundle")?.contents()?;
    let (_, code) = contents.entries().next().context("no code object")?;
    Ok((path, code.to_vec()))
}

fn functions(module: &Module) -> impl Iterator<Item = &Symbol> {
    module.symbols().iter().filter(|symbol| symbol.is_function)
}

#[test]
fn lines_and_inlined_frames_agree_with_llvm() -> Result<()> {
    for setup in BUILDS {
        let (host, gpu) = build(setup)?;
        for bytes in [fs::read(host)?, gpu] {
            let file = tempfile::NamedTempFile::new()?;
            fs::write(&file, &bytes)?;
            let module = Module::parse(bytes)?;
            let addresses = functions(&module).flat_map(|symbol| symbol.range.clone().step_by(28));
            let addresses: Vec<_> =
                addresses.filter(|at| module.function_at(*at).is_some()).collect();
            ensure!(addresses.len() > 20, "too few functions have debug information");
            let mut llvm = tool("llvm-symbolizer-22")?;
            llvm.args(["--functions=none", "--obj"]).arg(file.path());
            let expected =
                llvm.args(addresses.iter().map(|at| format!("{at:#x}"))).run()?.success()?;
            for (address, expected) in addresses.iter().zip(expected.stdout.split("\n\n")) {
                let expected: Vec<_> =
                    expected.lines().filter_map(|place| place.rsplit(':').nth(1)).collect();
                let frames = module.describe(*address).into_iter();
                let lines: Vec<_> =
                    frames.map(|f| f.position.map_or(0, |at| at.line).to_string()).collect();
                assert_eq!(lines, expected, "at {address:#x} of {setup:?}");
            }
        }
    }
    Ok(())
}

/// Has every register and all of its stack.
struct Zeros;

impl FrameState for Zeros {
    fn dword(&self, _: WaveRegister, _: usize) -> Option<u32> {
        Some(0)
    }

    fn private_dword(&self, _: u32, _: usize) -> Option<u32> {
        Some(0)
    }

    fn is_active(&self, _: usize) -> bool {
        true
    }
}

#[test]
fn every_instruction_knows_where_its_caller_is() -> Result<()> {
    for setup in BUILDS {
        let code = Code::new(Arc::new(Module::parse(build(setup)?.1)?), setup.1);
        let mut checked = 0;
        for function in functions(code.module()).filter(|f| code.kernel_at(f.range.start).is_none())
        {
            let next =
                |at: &u64| Some(code.flow(*at)?.1).filter(|next| function.range.contains(next));
            // The library's largest functions would take long, and are no different.
            for address in std::iter::successors(Some(function.range.start), next).take(600) {
                // Only code that cannot be reached has no rules.
                let Some(rules) = code.caller_rules(address) else { continue };
                let pointers = [32, 33].map(|n| rules.dword(&Zeros, WaveRegister::Scalar(n), 0));
                ensure!(
                    rules.return_address(&Zeros).is_some() && !pointers.contains(&None),
                    "lost at {address:#x} in {} of {setup:?}",
                    function.name
                );
                checked += 1;
            }
        }
        ensure!(checked > 20, "only {checked} instructions in {setup:?}");
    }
    Ok(())
}

/// Asks for all that there is, and counts the variables.
fn explore(module: Module, target: Target) -> usize {
    let code = Code::new(Arc::new(module), target);
    let (module, mut count) = (code.module(), 0);
    module.statements_from(&|_| true, 50);
    module.functions_named("scaled");
    module.global("bias", None);
    for function in functions(module) {
        let frames = module.describe(function.range.start.midpoint(function.range.end));
        for scope in frames.into_iter().filter_map(|frame| frame.scope) {
            module.after_prologue(&scope.owner());
            return_location(&scope.return_type());
            for variable in scope.owner().variables() {
                if let TypeKind::Record(record) = variable.ty.kind() {
                    record.members();
                }
                count +=
                    usize::from(!variable.ty.to_string().is_empty() && variable.ty.alignment() > 0);
            }
        }
    }
    count
}

#[test]
fn damaged_dwarf_counts_as_absent() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(7);
    let (_, bytes) = build(BUILDS[4])?;
    let file = object::File::parse(&*bytes)?;
    let sections = file
        .sections()
        .filter(|section| section.name().is_ok_and(|name| name.starts_with(".debug")));
    let sections: Vec<_> =
        sections.filter_map(|section| section.file_range()).filter(|(_, size)| *size > 0).collect();
    let symbols = Module::parse(bytes.clone())?.symbols().len();
    let mut variables = 0;
    for _ in 0..100 {
        let mut damaged = bytes.clone();
        let (start, size) = sections[random.usize(..sections.len())];
        for _ in 0..random.usize(1..40) {
            damaged[random.u64(start..start + size) as usize] = random.u8(..);
        }
        let module = Module::parse(damaged)?;
        assert_eq!(module.symbols().len(), symbols);
        variables += explore(module, Target::Gfx1100);
    }
    ensure!(variables > 100, "slight damage should leave most variables");
    Ok(())
}
