//! Where the pseudocode cannot be followed to the letter, and why. `*` stands for any text.

use wavebreak_isa::Target;

use self::Floats::*;

/// The floats that an instruction is given.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Floats {
    #[default]
    Any,
    NoDenormals,
    Finite,
    /// Between a sixteenth and 32 in size.
    Moderate,
}

/// How far a comparison is eased. Any NaN may always stand for another.
#[derive(Clone, Copy, Default)]
pub struct Allowance {
    pub floats: Floats,
    /// In the last place.
    pub units: u64,
    pub distance: f64,
}

const fn within(floats: Floats, units: u64, distance: f64) -> Option<Allowance> {
    Some(Allowance { floats, units, distance })
}

const fn only(floats: Floats) -> Option<Allowance> {
    within(floats, 0, 0.0)
}

const LEAST_NORMAL: f64 = f32::MIN_POSITIVE as f64;

/// The first row that names an instruction applies. With no allowance, it is not compared.
#[rustfmt::skip]
const EXCEPTIONS: &[(&str, Option<Allowance>, &str)] = &[
    ("s_*pc_b64 s_call_* s_?etreg_* s_sendmsg_* s_barrier_* s_sleep_* s_set_gpr_* s_waitcnt_* s_version v_nop v_pipeflush v_clrexcp",
        None, "they compute nothing"),
    ("v_*mfma* v_*wmma*", None, "the pseudocode gives only the formula, and no layout"),
    ("v_accvgpr_* v_exp_legacy_f32 v_log_legacy_f32 v_cvt_off_f32_i4 v_mac_f32 v_mad_f32 v_mad??_f32 v_mad_legacy_f32 *fcmpswap_x2", None, "there is no pseudocode, or it lacks its table"),
    ("ds_condxchg32_* ds_wrxchg2* ds_storexchg_2addr*", None, "they reach two places, and the evaluator has one for each lane"),
    ("v_div_scale_* v_div_fmas_*", None, "as printed, these do not give correct quotients"),
    ("v_trig_preop_f64", None, "it needs a number of 1,201 bits"),
    ("v_cvt_sr_bf8_f32 v_cvt_sr_fp8_f32", None, "the pseudocode drops the carry and rounds to nearest, where the prose truncates"),
    ("v_cvt_scalef32_f16_*", None, "the pseudocode clears the half that compilers count on being kept"),
    ("v_div_fixup_*", only(Finite), "a quotient that is a NaN has overflowed, which the pseudocode tests on the wrong source"),
    ("v_cvt_scalef32_*_fp4_* v_cvt_scalef32_*_fp6_* v_cvt_scalef32_*_bf6_*", only(Finite), "nothing says what a NaN becomes"),
    ("ds_m??_rtn_f* global_atomic_m??_f* global_atomic_fm*", only(Moderate), "the pseudocode leaves NaNs and zeros to the prose"),
    ("v_pack_b32_f16", only(Finite), "we quiet a signalling NaN"),
    ("v_mullit_f32", only(Moderate), "the prose has zero times anything be plus zero"),
    ("v_frexp_*", only(Moderate), "the pseudocode's `exponent` is not defined for zero and denormals"),
    ("v_ldexp_*", only(Moderate), "the pseudocode's power of two overflows by itself"),
    ("?_rndne_*", within(Moderate, 0, LEAST_NORMAL), "the pseudocode's sum rounds, and loses the sign of zero"),
    ("v_cvt_rpi_* v_cvt_nearest_*", only(Moderate), "the pseudocode's sum rounds"),
    ("v_mad_mix*", only(Moderate), "the prose flushes denormals"),
    ("v_dot2*_f32_f16", only(NoDenormals), "gfx90a flushes denormals"),
    ("v_fract_*", within(Any, 1, 0.0), "the pseudocode can give 1, which the prose rules out"),
    ("v_*rcp_* v_*rsq_* v_*sqrt_* v_*exp_f* v_*log_f*", within(NoDenormals, 1, LEAST_NORMAL), "the prose allows one unit, and flushes denormals"),
    ("v_sin_f32 v_cos_f32", within(Moderate, 0, 2e-5), "the pseudocode rounds the angle"),
    ("v_sin_f16 v_cos_f16", within(Moderate, 0, 0.15), "the pseudocode rounds the angle"),
    ("v_*dot2*_f32_bf16", within(Moderate, 0, 3e-4), "the manuals differ in the order of the sum"),
    ("v_dot2_f16_f16", within(Moderate, 0, 2.0), "the pseudocode rounds after each step, and we only at the end"),
    ("v_dot2_bf16_bf16", within(Moderate, 0, 17.0), "the pseudocode rounds after each step, and we only at the end"),
];

pub fn allowance(name: &str, target: Target) -> Option<Allowance> {
    // No manual at hand has pseudocode for its formats.
    if target == Target::Gfx942 && (name.contains("fp8") || name.contains("bf8")) {
        return None;
    }
    let fits = |pattern| wildmatch::WildMatch::new(pattern).matches(name);
    let row = EXCEPTIONS.iter().find(|(patterns, ..)| patterns.split(' ').any(fits));
    row.map_or(Some(Allowance::default()), |row| row.1)
}
