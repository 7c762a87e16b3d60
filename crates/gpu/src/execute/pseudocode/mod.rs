//! Each ALU instruction and atomic agrees with the pseudocode of AMD's manuals.

mod evaluate;
mod exceptions;
mod functions;
mod inputs;
mod manual;
mod syntax;
mod trial;
mod value;

use anyhow::{Context, Result, ensure};
use wavebreak_isa::{Encoding, Family, Instruction, Target, WaveSize, decode, opcodes};

use self::manual::Manual;
use self::trial::{Trial, VECTORS};
use super::tests::dispatch;
use crate::lower::tests::is_unimplemented;
use crate::wave::layout::Layout;

/// The targets of the manuals get this many waves of inputs for each opcode, and the others one.
const WAVES: usize = 4;

/// Each opcode of the ALUs, and each atomic on one place in LDS or global memory.
fn instructions(target: Target, wave_size: WaveSize) -> impl Iterator<Item = Instruction> {
    use Encoding::*;
    let returns = [1 << 16, 1 << 16, 1 << 14, 1 << 52][target.family() as usize];
    opcodes(target).filter_map(move |(name, mut bits)| {
        let is_atomic =
            name.starts_with("global_atomic") || name.starts_with("ds_") && name.contains("_rtn_");
        bits |= if name.starts_with("global") { returns } else { 0 };
        let found = decode(target, wave_size, &u128::from(bits).to_le_bytes()).ok()?;
        let is_alu = matches!(
            found.encoding,
            Sop1 | Sop2 | Sopk | Sopc | Vop1 | Vop2 | Vopc | Vop3 | Vop3p | Vopd
        );
        (is_alu || is_atomic).then(|| found.dual.clone().map_or(found, |second| *second))
    })
}

fn check(target: Target) -> Result<()> {
    let (manual, mut dispatch) = (Manual::load(target)?, dispatch(target));
    let mut random = fastrand::Rng::with_seed(target as u64);
    // One of the targets that have both sizes of wave tries the other.
    if target == Target::Gfx1151 {
        dispatch.launch.descriptor.properties = 0;
    }
    let layout =
        Layout { vectors: VECTORS as u16, ..Layout::new(target, &dispatch.launch.descriptor) };
    let is_in_manual = matches!(target, Target::Gfx950 | Target::Gfx1151 | Target::Gfx1201);
    let waves = if is_in_manual { WAVES } else { 1 };
    let (mut agreed, mut faults) = (0, Vec::new());
    for instruction in instructions(target, layout.wave_size) {
        let name = instruction.name;
        let Some(allowance) =
            exceptions::allowance(name, target).filter(|_| !is_unimplemented(name))
        else {
            continue;
        };
        let run = || {
            let name = manual.later_name(name);
            let (text, code) =
                manual.text(&name).zip(manual.code(&name)).context("it has no pseudocode")?;
            let mut trial = Trial {
                manual,
                text,
                code: code?,
                dispatch: &dispatch,
                layout,
                instruction,
                allowance,
            };
            trial.run(
                waves * if trial.is_scalar() { 32 } else { 64 / layout.wave_size.lanes() },
                &mut random,
            )
        };
        match run() {
            Ok(()) => agreed += 1,
            Err(error) => faults.push(format!("{name}: {error}")),
        }
    }
    ensure!(
        faults.is_empty(),
        "{} agree on {target}, and not these:\n{}",
        agreed,
        faults.join("\n")
    );
    ensure!(
        agreed > if target.family() == Family::Gfx9 { 900 } else { 800 },
        "only {agreed} were compared"
    );
    println!("{agreed} opcodes agree on {target}");
    Ok(())
}

macro_rules! tests {
    ($($name:ident: $target:ident),*) => {$(
        #[test]
        fn $name() -> Result<()> {
            check(Target::$target)
        }
    )*};
}

tests! {
    gfx900: Gfx900, gfx906: Gfx906, gfx908: Gfx908, gfx90a: Gfx90a, gfx942: Gfx942, gfx950: Gfx950,
    gfx1030: Gfx1030, gfx1100: Gfx1100, gfx1151: Gfx1151, gfx1201: Gfx1201
}
