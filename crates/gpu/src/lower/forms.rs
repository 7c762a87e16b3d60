//! Which lane operation each vector ALU mnemonic stands for.

use wavebreak_lanes::Operation::{self, *};

use super::operands::Type::{self, *};
use super::operands::split_type;

/// An input of the operation that the instruction does not name as a source.
#[derive(Clone, Copy, Debug)]
pub enum Implied {
    /// The destination's old value.
    Accumulator,
    Vcc,
    Constant(u32),
}

/// How an instruction maps onto lane operations. 16-bit sources are widened before these run.
#[derive(Clone, Copy, Debug)]
pub struct Form {
    pub operation: Operation,
    /// Runs on the first operation's value and on the sources that it left over.
    pub then: Option<Operation>,
    pub sources: [Type; 3],
    pub implied: [Option<Implied>; 2],
    pub swaps_sources: bool,
    pub result: Type,
    /// What replaces the operation under the clamp modifier, for 32-bit integers.
    pub saturating: Option<Operation>,
    /// On gfx9, a 16-bit result zeroes the other half of its register unless this is set.
    pub keeps_other_half: bool,
    /// The operation sees denormal sources whatever MODE says.
    pub sees_denormals: bool,
    /// It rounds to nearest whatever MODE says.
    pub ignores_rounding: bool,
}

impl Form {
    pub const fn new(operation: Operation, ty: Type) -> Self {
        Self {
            operation,
            then: None,
            sources: [ty; 3],
            implied: [None; 2],
            swaps_sources: false,
            result: ty,
            saturating: None,
            keeps_other_half: false,
            sees_denormals: false,
            ignores_rounding: false,
        }
    }

    fn taking(mut self, index: usize, ty: Type) -> Self {
        self.sources[index] = ty;
        self
    }

    fn giving(self, result: Type) -> Self {
        Self { result, ..self }
    }

    fn then(self, operation: Operation) -> Self {
        Self { then: Some(operation), ..self }
    }

    fn with(mut self, implied: Implied) -> Self {
        self.implied[usize::from(self.implied[0].is_some())] = Some(implied);
        self
    }

    fn swapped(self) -> Self {
        Self { swaps_sources: true, ..self }
    }

    fn saturating(self, operation: Operation) -> Self {
        Self { saturating: Some(operation), ..self }
    }

    pub fn keeping(self) -> Self {
        Self { keeps_other_half: true, ..self }
    }

    fn seeing_denormals(self) -> Self {
        Self { sees_denormals: true, ..self }
    }

    /// For a mnemonic without its `v_`, `v_dual_` or `v_pk_`.
    pub fn find(name: &str) -> Option<Self> {
        irregular(name).or_else(|| match split_type(name)? {
            (stem, F64) => double(stem),
            (stem, ty @ (F16 | F32)) => float(stem, ty),
            (stem, ty @ (U16 | I16 | U32 | I32)) => integer(stem, ty),
            _ => None,
        })
    }
}

fn integer(stem: &str, ty: Type) -> Option<Form> {
    let form = |operation| Form::new(operation, ty);
    let by_sign = |unsigned, signed| if ty.is_signed() { signed } else { unsigned };
    let (min, max) = (by_sign(MinUnsigned, MinSigned), by_sign(MaxUnsigned, MaxSigned));
    let shift =
        |operation| if ty.bits() == 16 { form(operation).taking(0, U4) } else { form(operation) };
    let sum = |operation, saturating| Form {
        keeps_other_half: ty == I16,
        ..form(operation).saturating(saturating)
    };
    let wide = if ty.is_signed() { I64 } else { U64 };
    let sub = sum(Sub, by_sign(SubSaturating, SubSaturatingSigned));
    Some(match stem {
        "mov" | "accvgpr_mov" | "accvgpr_read" | "accvgpr_write" => form(Move),
        "not" => form(Not),
        "and" => form(And),
        "or" => form(Or),
        "xor" => form(Xor),
        "xnor" => form(Xnor),
        "or3" => form(Or3),
        "xor3" => form(Xor3),
        "and_or" => form(AndOr),
        "lshl_or" => form(ShiftOr),
        "cndmask" => form(Select).taking(2, Mask),
        "lshlrev" => shift(ShiftLeft),
        "lshrrev" => shift(ShiftRight),
        "ashrrev" => shift(ShiftRightSigned),
        "bfe" => form(by_sign(Field, FieldSigned)),
        "bfi" => form(SelectBits),
        "bfm" => form(FieldMask),
        "bfrev" => form(ReverseBits),
        "alignbit" => form(AlignBits),
        "alignbyte" => form(AlignBytes),
        "perm" => form(PermuteBytes),
        "bcnt_u32" => form(CountOnesAdd),
        "ffbl" | "ctz_i32" => form(TrailingZeros),
        "ffbh" | "clz_i32" | "cls" => form(by_sign(LeadingZeros, LeadingSignBits)),
        "add" | "add_nc" => sum(Add, by_sign(AddSaturating, AddSaturatingSigned)),
        "sub" | "sub_nc" => sub,
        "subrev" | "subrev_nc" => sub.swapped(),
        "add_co" => form(AddCarry).saturating(AddSaturating),
        "sub_co" => form(SubBorrow).saturating(SubSaturating),
        "subrev_co" => form(SubBorrow).saturating(SubSaturating).swapped(),
        "addc_co" | "add_co_ci" => form(AddWithCarry).taking(2, Mask),
        "subb_co" | "sub_co_ci" => form(SubWithBorrow).taking(2, Mask),
        "subbrev_co" | "subrev_co_ci" => form(SubWithBorrow).taking(2, Mask).swapped(),
        "add3" => form(Add3),
        "xad" => form(XorAdd),
        "lshl_add" => form(ShiftAdd),
        "add_lshl" => form(AddShift),
        "mul_lo" => form(Mul),
        "mul_hi" => form(by_sign(MulHigh, MulHighSigned)),
        "mad" => form(MulAdd).keeping(),
        "mad_legacy" => form(MulAdd),
        "mad_u32" => form(MulAdd).taking(2, U32).giving(U32),
        "mad_i32" => form(MulAdd).taking(2, I32).giving(I32),
        "mad_u64" | "mad_i64" | "mad_co_u64" | "mad_co_i64" => {
            form(by_sign(MulAdd64, MulAdd64Signed)).taking(2, wide).giving(wide)
        }
        "min" => form(min),
        "max" => form(max),
        "min3" => form(min).then(min).keeping(),
        "max3" => form(max).then(max).keeping(),
        "minmax" => form(min).then(max),
        "maxmin" => form(max).then(min),
        "med3" => form(by_sign(MedianUnsigned, MedianSigned)).keeping(),
        _ => return None,
    })
}

/// Halves are computed as floats. That rounds twice, which is harmless for all but a fused sum.
fn float(stem: &str, ty: Type) -> Option<Form> {
    let form = |operation| Form::new(operation, ty);
    let by_width = |single, half| if ty == F16 { half } else { single };
    let fma = form(by_width(FmaF32, FmaToOddF32));
    let mad = if ty == F16 { form(MulF32).then(AddF32) } else { form(MadF32) };
    let exponent = if ty == F16 { I16 } else { I32 };
    Some(match stem {
        "add" => form(AddF32),
        "sub" => form(SubF32),
        "subrev" => form(SubF32).swapped(),
        "mul" => form(MulF32),
        "mul_legacy" | "mul_dx9_zero" => form(MulLegacyF32),
        "fma" => fma.keeping(),
        "fma_legacy" if ty == F32 => form(FmaLegacyF32),
        "fma_legacy" | "fmamk" | "fmaak" => fma,
        "fmac" => fma.with(Implied::Accumulator),
        "fma_dx9_zero" => form(FmaLegacyF32),
        "fmac_legacy" | "fmac_dx9_zero" => form(FmaLegacyF32).with(Implied::Accumulator),
        "mad" => mad.keeping(),
        "mad_legacy" if ty == F32 => form(MulLegacyF32).then(AddF32),
        "mad_legacy" | "madmk" | "madak" => mad,
        "mac" => mad.with(Implied::Accumulator),
        "min" => form(MinF32),
        "max" => form(MaxF32),
        "min3" => form(MinF32).then(MinF32).keeping(),
        "max3" => form(MaxF32).then(MaxF32).keeping(),
        "minmax" => form(MinF32).then(MaxF32),
        "maxmin" => form(MaxF32).then(MinF32),
        "med3" => form(MedianF32).keeping(),
        "min_num" => form(MinNumberF32),
        "max_num" => form(MaxNumberF32),
        "min3_num" => form(MinNumberF32).then(MinNumberF32),
        "max3_num" => form(MaxNumberF32).then(MaxNumberF32),
        "minmax_num" => form(MinNumberF32).then(MaxNumberF32),
        "maxmin_num" => form(MaxNumberF32).then(MinNumberF32),
        "med3_num" => form(MedianNumberF32),
        "minimum" => form(MinimumF32),
        "maximum" => form(MaximumF32),
        "minimum3" => form(MinimumF32).then(MinimumF32),
        "maximum3" => form(MaximumF32).then(MaximumF32),
        "minimummaximum" => form(MinimumF32).then(MaximumF32),
        "maximumminimum" => form(MaximumF32).then(MinimumF32),
        "floor" => form(FloorF32),
        "ceil" => form(CeilF32),
        "trunc" => form(TruncF32),
        "rndne" => form(RoundF32),
        "fract" => form(FractF32).with(Implied::Constant(if ty == F16 {
            0x3f7f_e000
        } else {
            0x3f7f_ffff
        })),
        "ldexp" => form(LdexpF32).taking(1, exponent),
        "frexp_mant" => form(MantissaF32),
        "frexp_exp_i32" | "frexp_exp_i16" => form(ExponentF32).giving(exponent),
        "rcp" | "rcp_iflag" => form(ReciprocalF32),
        "rsq" => form(ReciprocalSqrtF32),
        "sqrt" => form(SqrtF32),
        "exp" | "exp_legacy" => form(Exp2F32),
        "log" | "log_legacy" => form(Log2F32),
        "sin" => form(SinTurnsF32),
        "cos" => form(CosTurnsF32),
        "div_scale" => form(DivScaleF32),
        "div_fmas" => form(DivFmaF32).with(Implied::Vcc).seeing_denormals(),
        "div_fixup" => form(DivFixupF32).keeping(),
        "div_fixup_legacy" => form(DivFixupF32),
        "cubeid" => form(CubeFaceF32),
        "cubesc" => form(CubeSF32),
        "cubetc" => form(CubeTF32),
        "cubema" => form(CubeAxisF32),
        _ => return None,
    })
}

fn double(stem: &str) -> Option<Form> {
    let form = |operation| Form::new(operation, F64);
    Some(match stem {
        "add" => form(AddF64),
        "mul" => form(MulF64),
        "fma" => form(FmaF64),
        "fmac" => form(FmaF64).with(Implied::Accumulator),
        "min" => form(MinF64),
        "max" => form(MaxF64),
        "min_num" => form(MinNumberF64),
        "max_num" => form(MaxNumberF64),
        "minimum" => form(MinimumF64),
        "maximum" => form(MaximumF64),
        "floor" => form(FloorF64),
        "ceil" => form(CeilF64),
        "trunc" => form(TruncF64),
        "rndne" => form(RoundF64),
        "fract" => form(FractF64),
        "ldexp" => form(LdexpF64).taking(1, I32),
        "frexp_mant" => form(MantissaF64),
        "frexp_exp_i32" => form(ExponentF64).giving(I32),
        "rcp" => form(ReciprocalF64),
        "rsq" => form(ReciprocalSqrtF64),
        "sqrt" => form(SqrtF64),
        "trig_preop" => form(TwoOverPiF64).taking(1, U32),
        "div_scale" => form(DivScaleF64),
        "div_fmas" => form(DivFmaF64).with(Implied::Vcc).seeing_denormals(),
        "div_fixup" => form(DivFixupF64),
        _ => return None,
    })
}

fn irregular(name: &str) -> Option<Form> {
    let word = |operation| Form::new(operation, U32);
    let convert = |operation, from, to| Form::new(operation, from).giving(to);
    let byte_to_float = |byte: u32| {
        convert(Field, U32, F32)
            .with(Implied::Constant(8 * byte))
            .with(Implied::Constant(8))
            .then(SignedToF32)
    };
    let to_word = |ty, least: i32, most: i32| {
        let bounds = [least, most].map(|bound| Implied::Constant(bound as u32));
        convert(F32ToSigned, F16, ty).then(MedianSigned).with(bounds[0]).with(bounds[1])
    };
    Some(match name {
        "lshlrev_b64" => Form::new(ShiftLeft64, U64).taking(0, U32),
        "lshrrev_b64" => Form::new(ShiftRight64, U64).taking(0, U32),
        "ashrrev_i64" => Form::new(ShiftRightSigned64, I64).taking(0, U32),
        "mov_b64" => Form::new(ShiftLeft64, U64).with(Implied::Constant(0)).swapped(),
        "mul_u32_u24" => word(Mul24),
        "mul_i32_i24" => word(Mul24Signed).giving(I32),
        "mul_hi_u32_u24" => word(MulHigh24),
        "mul_hi_i32_i24" => word(MulHigh24Signed),
        "mad_u32_u24" => word(MulAdd24),
        "mad_i32_i24" => word(MulAdd24Signed).giving(I32),
        "sad_u32" => word(DifferenceAdd),
        "sad_u16" => word(WordDifferences),
        "sad_u8" => word(ByteDifferences),
        "sad_hi_u8" => word(ByteDifferencesHigh),
        "msad_u8" => word(ByteDifferencesMasked),
        "lerp_u8" => word(ByteAverages),

        "cvt_f32_i32" => convert(SignedToF32, I32, F32),
        "cvt_f32_u32" => convert(UnsignedToF32, U32, F32),
        "cvt_f64_i32" => convert(SignedToF64, I32, F64),
        "cvt_f64_u32" => convert(UnsignedToF64, U32, F64),
        "cvt_f16_i16" => convert(SignedToF32, I16, F16),
        "cvt_f16_u16" => convert(SignedToF32, U16, F16),
        "cvt_i32_f32" => convert(F32ToSigned, F32, I32),
        "cvt_u32_f32" => convert(F32ToUnsigned, F32, U32),
        "cvt_i32_f64" => convert(F64ToSigned, F64, I32),
        "cvt_u32_f64" => convert(F64ToUnsigned, F64, U32),
        "cvt_i16_f16" => to_word(I16, i16::MIN.into(), i16::MAX.into()),
        "cvt_u16_f16" => to_word(U16, 0, u16::MAX.into()),
        "cvt_flr_i32_f32" | "cvt_floor_i32_f32" => convert(FloorF32, F32, I32).then(F32ToSigned),
        "cvt_rpi_i32_f32" | "cvt_nearest_i32_f32" => convert(F32ToNearestSigned, F32, I32),
        "cvt_f64_f32" => convert(F32ToF64, F32, F64),
        "cvt_f32_f64" => convert(F64ToF32, F64, F32),
        "cvt_f32_f16" => convert(Move, F16, F32),
        "cvt_f32_bf16" => convert(Move, Bf16, F32),
        "cvt_hi_f32_f16" => {
            convert(ShiftRight, U32, F32).with(Implied::Constant(16)).swapped().then(F16ToF32)
        }
        "cvt_f16_f32" => convert(Move, F32, F16),
        "cvt_i32_i16" => convert(Move, I16, I32),
        "cvt_u32_u16" => convert(Move, U16, U32),
        "cvt_f32_ubyte0" => byte_to_float(0),
        "cvt_f32_ubyte1" => byte_to_float(1),
        "cvt_f32_ubyte2" => byte_to_float(2),
        "cvt_f32_ubyte3" => byte_to_float(3),
        "cvt_norm_i16_f16" => convert(F32ToSignedNorm16, F16, I16),
        "cvt_norm_u16_f16" => convert(F32ToUnsignedNorm16, F16, U16),
        "cvt_pk_u8_f32" => word(F32IntoByte).taking(0, F32),
        "cvt_pkaccum_u8_f32" => word(F32IntoByte).taking(0, F32).with(Implied::Accumulator),
        _ => return None,
    })
}

/// What an operation becomes outside IEEE mode, where no NaN signals.
pub fn without_signalling(operation: Operation) -> Operation {
    match operation {
        MinF32 => MinNumberF32,
        MaxF32 => MaxNumberF32,
        MedianF32 => MedianNumberF32,
        MinF64 => MinNumberF64,
        MaxF64 => MaxNumberF64,
        other => other,
    }
}

/// For instructions that convert each of two sources to a half of the result: the form of one.
pub fn packing(name: &str) -> Option<Form> {
    let half = |operation, from| Form::new(operation, from).giving(U16);
    let constant = |value: i32| Implied::Constant(value as u32);
    let saturated =
        |form: Form| form.with(constant(i16::MIN.into())).with(constant(i16::MAX.into()));
    Some(match name {
        "pack_b32_f16" => Form::new(Move, F16),
        "cvt_pk_f16_f32" => Form { ignores_rounding: true, ..Form::new(Move, F32).giving(F16) },
        "cvt_pk_bf16_f32" => Form::new(Move, F32).giving(Bf16),
        "cvt_pkrtz_f16_f32" | "cvt_pk_rtz_f16_f32" => half(F32ToF16TowardZero, F32),
        "cvt_pknorm_i16_f32" | "cvt_pk_norm_i16_f32" => half(F32ToSignedNorm16, F32),
        "cvt_pknorm_u16_f32" | "cvt_pk_norm_u16_f32" => half(F32ToUnsignedNorm16, F32),
        "cvt_pknorm_i16_f16" | "cvt_pk_norm_i16_f16" => half(F32ToSignedNorm16, F16),
        "cvt_pknorm_u16_f16" | "cvt_pk_norm_u16_f16" => half(F32ToUnsignedNorm16, F16),
        "cvt_pk_i16_i32" => saturated(half(MedianSigned, I32)),
        "cvt_pk_u16_u32" => half(MinUnsigned, U32).with(constant(u16::MAX.into())),
        "cvt_pk_i16_f32" => saturated(half(F32ToSigned, F32).then(MedianSigned)),
        "cvt_pk_u16_f32" => {
            half(F32ToUnsigned, F32).then(MinUnsigned).with(constant(u16::MAX.into()))
        }
        _ => return None,
    })
}
