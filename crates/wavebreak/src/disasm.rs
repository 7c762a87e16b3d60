//! `wavebreak disasm`: the GPU code in a file, as assembly.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use wavebreak_isa::{Instruction, Operand, Target, WaveSize, decode, sreg};
use wavebreak_object::{CodeObject, MappedFile, Symbol, TargetId, bundles};

use wavebreak_report::printable;

#[derive(clap::Args)]
pub struct Arguments {
    /// Show only the code for this GPU, such as gfx90a
    #[arg(long, value_name = "TARGET")]
    gpu: Option<Target>,
    /// A program, library, offload bundle or code object
    file: PathBuf,
}

pub fn main(arguments: Arguments) -> Result<ExitCode> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let result = print_file(&arguments, &mut out).and_then(|()| Ok(out.flush()?));
    match result {
        Err(error) if !is_closed_pipe(&error) => {
            Err(error.context(format!("{:?}", arguments.file)))
        }
        _ => Ok(ExitCode::SUCCESS),
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

fn print_file(arguments: &Arguments, out: &mut impl Write) -> Result<()> {
    let file = MappedFile::open(&arguments.file)?;
    let is_wanted = |id: &TargetId| {
        arguments.gpu.map_or(id.target().is_ok(), |wanted| wanted.runs(&id.processor))
    };
    let (mut has_printed, mut left_out) = (false, BTreeSet::new());
    for bundle in bundles(&file)? {
        let (wanted, others): (Vec<_>, Vec<_>) = bundle.targets()?.into_iter().partition(is_wanted);
        left_out.extend(others.iter().map(TargetId::to_string));
        if wanted.is_empty() {
            continue;
        }
        for (id, bytes) in bundle.contents()?.entries().filter(|(id, _)| is_wanted(id)) {
            if std::mem::replace(&mut has_printed, true) {
                writeln!(out)?;
            }
            let object = CodeObject::parse(bytes).with_context(|| format!("the code for {id}"))?;
            print_object(&object, out)?;
        }
    }

    ensure!(has_printed || !left_out.is_empty(), "it holds no GPU code");
    let left_out = Vec::from_iter(left_out).join(", ");
    let known = Target::ALL.map(Target::name).join(", ");
    match (has_printed, arguments.gpu) {
        (false, Some(wanted)) => bail!("it holds no code for {wanted}, only for {left_out}"),
        (false, None) => bail!("it holds code only for {left_out}; the known GPUs are {known}"),
        (true, None) if !left_out.is_empty() => {
            out.flush()?;
            crate::notify(format_args!(
                "left out the code for {left_out}; the known GPUs are {known}"
            ));
        }
        _ => {}
    }
    Ok(())
}

fn print_object(object: &CodeObject, out: &mut impl Write) -> Result<()> {
    let target = object.target_id().target()?;
    let kernels: HashMap<_, _> = (object.kernels()?.into_iter())
        .map(|kernel| (kernel.name, kernel.descriptor.wave_size(target)))
        .collect();
    let of_all_kernels = (kernels.values().next().copied())
        .filter(|&first| kernels.values().all(|&size| size == first));

    writeln!(out, "; {}, code object version {}", object.target_id(), object.version())?;
    for function in object.symbols()?.iter().filter(|symbol| symbol.is_function) {
        let of_kernel = kernels.get(&*function.name).copied();
        let wave_size =
            of_kernel.or(of_all_kernels).unwrap_or_else(|| wave_size_in_use(target, function));
        let kind = if of_kernel.is_some() { "kernel" } else { "function" };
        writeln!(out, "\n{}:  ; {kind}, wave{}", source_name(function), wave_size.lanes())?;
        print_function(target, wave_size, function, out)?;
    }
    Ok(())
}

/// Only kernels record their wave size. A function shows a wide one by using all of EXEC or VCC.
fn wave_size_in_use(target: Target, function: &Symbol) -> WaveSize {
    let is_wide_mask = |operand| {
        matches!(operand, Some(Operand::Scalar { first: sreg::EXEC | sreg::VCC, count: 2 }))
    };
    let usual = target.default_wave_size();
    let is_wide = lines(target, usual, function).filter_map(|line| line.instruction).any(|found| {
        found.name.ends_with("saveexec_b64") || found.src.into_iter().any(is_wide_mask)
    });
    if is_wide { WaveSize::W64 } else { usual }
}

fn source_name(function: &Symbol) -> String {
    let name = function.name.to_string();
    let symbol =
        wavebreak_symbols::Symbol { name, range: 0..0, is_function: true, is_indirect: false };
    printable(&symbol.demangled())
}

struct Line<'a> {
    address: u64,
    bytes: &'a [u8],
    /// None for bytes that are not an instruction.
    instruction: Option<Instruction>,
}

impl Line<'_> {
    fn branch_target(&self) -> Option<u64> {
        self.instruction.as_ref()?.branch_target(self.address)
    }
}

fn lines<'a>(
    target: Target,
    wave_size: WaveSize,
    function: &Symbol<'a>,
) -> impl Iterator<Item = Line<'a>> {
    let (mut next, mut rest) = (function.address, function.bytes);
    std::iter::from_fn(move || {
        let instruction = decode(target, wave_size, rest).ok();
        let size = instruction.as_ref().map_or(rest.len().min(4), |found| found.size.into());
        let (address, bytes) = (next, rest.split_off(..size)?);
        next = next.wrapping_add(size as u64);
        (size > 0).then_some(Line { address, bytes, instruction })
    })
}

fn print_function(
    target: Target,
    wave_size: WaveSize,
    function: &Symbol,
    out: &mut impl Write,
) -> io::Result<()> {
    let lines: Vec<_> = lines(target, wave_size, function).collect();
    let targets: BTreeSet<_> = lines.iter().filter_map(Line::branch_target).collect();
    let labelled = lines.iter().map(|line| line.address).filter(|at| targets.contains(at));
    let labels: HashMap<u64, usize> = labelled.zip(1..).collect();

    for line in &lines {
        if let Some(label) = labels.get(&line.address) {
            writeln!(out, ".L{label}:")?;
        }
        write!(out, "{:8x}: ", line.address)?;
        let (dwords, odd_bytes) = line.bytes.as_chunks();
        for dword in dwords {
            write!(out, " {:08x}", u32::from_le_bytes(*dword))?;
        }
        out.write_all(&[b' '; 29][9 * dwords.len()..])?;
        match (&line.instruction, line.branch_target(), dwords) {
            (Some(instruction), Some(target), _) => {
                let text = instruction.to_string();
                // The distance is always the last operand.
                let text = text.trim_end_matches(|last: char| last.is_ascii_digit());
                match labels.get(&target) {
                    Some(label) => writeln!(out, "{text}.L{label}"),
                    None => writeln!(out, "{text}{target:#x}"),
                }
            }
            (Some(instruction), None, _) => writeln!(out, "{instruction}"),
            (None, _, [dword]) => writeln!(out, ".long {:#010x}", u32::from_le_bytes(*dword)),
            (None, ..) => {
                writeln!(out, ".byte {}", format!("{odd_bytes:?}").trim_matches(['[', ']']))
            }
        }?;
    }
    Ok(())
}
