use std::collections::BTreeSet;

use wavebreak_isa::{Family, Target, WaveSize, decode, opcodes};
use wavebreak_lanes::Simd;

use super::{Context, lower};
use crate::wave::layout::Layout;

/// Parts of the names of the instructions that are refused.
#[rustfmt::skip]
const UNIMPLEMENTED: &[&str] = &[
    // Images as only graphics uses them: with many samples, no conversion, and so on.
    "image_gather4h", "image_get_lod", "image_msaa_", "image_bvh", "_pck",
    // GDS, of which no runtime gives a kernel any.
    "ds_ordered_count",
    // For trap handlers, which we stand in for.
    "s_rfe_", "s_endpgm_saved", "s_sethalt", "s_setkill", "s_sendmsghalt", "s_get_barrier_state",
    // Control flow that no compiler makes.
    "s_setvskip", "_fork", "s_cbranch_join", "s_subvector_",
    // For modes that a compute queue does not launch: named barriers and growing register files.
    "s_barrier_init", "s_barrier_join", "s_barrier_leave", "s_alloc_vgpr",
    // Graphics and ray tracing.
    "_ps_done", "s_wait_event", "_gs_reg_", "ds_bvh_", "v_screen_", "_ordered_add_",
    // Illegal by definition, and the first half of a scaled product without the second.
    "s_code_end", "v_illegal", "v_mfma_ld_scale_",
];

pub fn is_unimplemented(name: &str) -> bool {
    let compares_or_offsets = name.split('_').any(|part| matches!(part, "c" | "o"));
    name.starts_with("image_") && compares_or_offsets
        || UNIMPLEMENTED.iter().any(|part| name.contains(part))
}

#[test]
fn every_opcode_lowers_or_is_known_not_to() {
    let mut random = fastrand::Rng::with_seed(1);
    for target in Target::DISTINCT {
        let first_accumulator = target.has_agprs().then_some(256);
        let vectors = 256 + first_accumulator.unwrap_or(0);
        let mut missing: BTreeSet<_> = opcodes(target).map(|(name, _)| name).collect();
        for (name, plain) in opcodes(target) {
            // An atomic needs a mask of components that fits its operands.
            let components = u128::from(name.starts_with("image_atomic")) * 0b11;
            let place = if target.family() == Family::Gfx12 { 22 } else { 8 };
            let plain = u128::from(plain) | components << place;
            for _ in 0..200 {
                let mut bits = plain | random.u128(..) & random.u128(..) & !0xffff_0000;
                // The sources that announce DPP, SDWA and a literal, the messages and the barrier.
                let codes = [0xe9, 0xf9, 0xfa, 0xff, 1, 131, 0xc1, 0xffff];
                if let Some(code) = codes.get(random.usize(..16)) {
                    let at = [0, 32][random.usize(..2)];
                    bits = bits & !(0xffff << at) | plain & 0xffff << at | code << at;
                } else if random.bool() {
                    bits = bits & !0xfe00 | plain;
                }
                let wave_size = [target.default_wave_size(), WaveSize::W64][random.usize(..2)];
                let Ok(found) = decode(target, wave_size, &bits.to_le_bytes()) else { continue };
                let layout = Layout { target, wave_size, vectors, first_accumulator };
                let mode = random.u32(..) & if random.bool() { 0x3f0 } else { u32::MAX };
                if lower(&Context { layout, mode, simd: Simd::PORTABLE }, &found, 0).is_ok() {
                    missing.remove(found.dual.map_or(found.name, |second| second.name));
                }
            }
        }
        missing.retain(|name| !is_unimplemented(name));
        assert!(missing.is_empty(), "{target} refuses {missing:?}");
    }
}
