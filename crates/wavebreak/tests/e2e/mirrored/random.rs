//! Writes random kernels, whose every step C and OpenCL C define alike.

use fastrand::Rng;

/// In a form, `$` and a type's letter stand for a smaller expression of that type.
struct Type {
    letter: char,
    name: &'static str,
    /// Makes a value of the input `#`.
    from_word: &'static str,
    /// Makes an output of the value `#`.
    to_word: &'static str,
    forms: &'static [&'static str],
}

#[rustfmt::skip]
const TYPES: [Type; 7] = [
    Type { letter: 'u', name: "uint", from_word: "#", to_word: "#", forms: &[
        "$u + $u", "$u - $u", "$u * $u", "$u * $u + $u", "$u & $u", "$u | $u", "$u ^ ~$u", "$u << ($u & 31)",
        "$u >> ($u & 31)", "(int)$u >> ($u & 31)", "$u >> 5 & 1023", "($u & 0xffffff) * ($u >> 8)", "$u / ($u | 1)",
        "$u % 1000", "(int)$u % (int)($u >> 9 | 1)", "__builtin_popcount($u)", "__builtin_clz($u | 1)",
        "__builtin_ctz($u | 1u << 31)", "__builtin_bswap32($u)", "least($u, $u)", "$b ? $u : $u", "$b", "$w", "$w >> 32",
        "$s", "(short)$s", "(signed char)$u", "(int)bounded($f)", "float_bits($f)", "half_bits($h)", "table[$u % 7]",
        "in[$u % LANES][$u % WORDS]", "called($u, $w, $f)", "64", "0x12345678",
    ] },
    Type { letter: 'w', name: "ulong", from_word: "join(#, # * 0x9e3779b9)", to_word: "# ^ # >> 32", forms: &[
        "$w + $w", "$w - $w", "$w * $w", "(ulong)$u * $u + $w", "(long)(int)$u * (int)$u", "$w & ~$w", "$w ^ $w",
        "$w << ($u & 63)", "$w >> ($u & 63)", "(long)$w >> ($u & 63)", "$w / 1000003", "__builtin_popcountl($w)",
        "$b ? $w : $w", "join($u, $u)", "(int)$u", "double_bits($d)", "(long)bounded($d)", "0x123456789abcdef",
    ] },
    Type { letter: 's', name: "ushort", from_word: "#", to_word: "#", forms: &[
        "$s + $s", "$s - $s", "(uint)$s * $s", "$s >> ($s & 15)", "(short)$s >> ($s & 15)", "$s << ($s & 15)",
        "least($s + $s, 65535)", "$b ? $s : $s", "$u", "$u >> 16",
    ] },
    Type { letter: 'h', name: "half", from_word: "TO_HALF(#)", to_word: "half_bits(#)", forms: &[
        "$h + $h", "$h - $h", "$h * $h", "-$h", "$b ? $h : $h", "opaque($f)", "(short)$s", "0.5f",
    ] },
    Type { letter: 'f', name: "float", from_word: "TO_FLOAT(#)", to_word: "float_bits(#)", forms: &[
        "$f + $f", "$f - $f", "$f * $f", "$f / $f", "__builtin_fmaf($f, $f, $f)", "-$f", "__builtin_fabsf($f)",
        "__builtin_floorf($f)", "__builtin_rintf($f)", "__builtin_ldexpf($f, (signed char)$u)", "$b ? $f : $f", "$u",
        "(int)$u", "(uchar)$u", "$w", "$h", "$d", "-2", "0.3f",
    ] },
    Type { letter: 'd', name: "double", from_word: "TO_FLOAT(#) / 3.0", to_word: "double_bits(#) % 0xfffffffb", forms: &[
        "$d + $d", "$d - $d", "$d * $d", "$d / $d", "__builtin_fma($d, $d, $d)", "__builtin_ceil($d)",
        "__builtin_trunc($d)", "$b ? $d : $d", "(int)$u", "$w", "$f", "0.1",
    ] },
    Type { letter: 'b', name: "_Bool", from_word: "# & 1", to_word: "#", forms: &[
        "$u < $u", "(int)$u >= (int)$u", "($u & 3) == 1", "$w > $w", "(long)$w <= (long)$w", "(short)$s < (short)$s",
        "$h > $h", "$f < $f", "!($f >= $f)", "$d <= $d", "$d != $d", "$b && $b", "$b || $b", "$b != $b",
    ] },
];

const PRELUDE: &str = "
HELPER uint least(uint a, uint b) { return a < b ? a : b; }
HELPER double bounded(double value) { return __builtin_fabs(value) < 1e9 ? value : 1; }
// clang 22 narrows a product with a multiply-add that loses the sign of zero.
HELPER float opaque(volatile float value) { return value; }
HELPER __attribute__((noinline)) uint called(uint a, ulong b, float c) { return a & 1 ? a + (b >> 20) : float_bits(c * 3); }
";

/// Of each type. The first half start the same in all lanes, which gives the scalar unit work.
const VARIABLES: usize = 4;
const STATEMENTS: usize = 24;

struct Writer {
    random: Rng,
    /// How many of each type's variables the statement may use.
    variables: usize,
}

impl Writer {
    fn variable(&mut self, ty: &Type) -> String {
        format!("{}{}", ty.letter, self.random.usize(..self.variables))
    }

    fn expression(&mut self, ty: &Type, depth: u32) -> String {
        if depth == 0 {
            return self.variable(ty);
        }
        let form = ty.forms[self.random.usize(..ty.forms.len())];
        format!("(({})({}))", ty.name, self.fill(form, depth))
    }

    fn fill(&mut self, form: &str, depth: u32) -> String {
        let mut pieces = form.split('$');
        let mut text = String::from_iter(pieces.next());
        for piece in pieces {
            let inner_depth = self.random.u32(..depth);
            text += &match TYPES.iter().find(|ty| piece.starts_with(ty.letter)) {
                Some(ty) => self.expression(ty, inner_depth),
                None => (0..2).map(|_| self.statement(depth - 1)).collect(),
            };
            text += &piece[1..];
        }
        text
    }

    fn statement(&mut self, depth: u32) -> String {
        // `$.` stands for statements.
        const COMPOUND: [&str; 4] = [
            "if ($b) {\n$.} else {\n$.}\n",
            "for (uint left = $u % 4; left > 0; left--) {\n$.if ($b) break;\nu3 += left;\n}\n",
            "switch ($u % 4) {\ncase 0: $.break;\ncase 2: $.}\n",
            "table[$u % 7] = $u;\n",
        ];
        self.variables = if self.random.u32(..3) == 0 { VARIABLES / 2 } else { VARIABLES };
        if depth > 0 && self.random.u32(..4) == 0 {
            let form = COMPOUND[self.random.usize(..COMPOUND.len())];
            return self.fill(form, depth);
        }
        let ty = &TYPES[self.random.usize(..TYPES.len() + 2) % TYPES.len()];
        let (variable, value) = (self.variable(ty), self.expression(ty, 3));
        // Each value reaches the output, even if the variable is written again.
        let word = ty.to_word.replace('#', &variable);
        format!("{variable} = {value};\nout[lane][{}] += {word};\n", self.random.u32(..64))
    }
}

/// Cases for `mirror.h`.
pub fn kernels(seed: u64, count: usize) -> String {
    let mut writer = Writer { random: Rng::with_seed(seed), variables: VARIABLES };
    let mut text = PRELUDE.to_owned();
    for kernel in 0..count {
        text += &format!("CASE(random_{kernel}) {{\nUNUSED uint table[7] = {{1, lane, 3}};\n");
        for (word, ty) in TYPES.iter().enumerate() {
            for number in 0..VARIABLES {
                let row = if number < VARIABLES / 2 { "0" } else { "lane" };
                let input = format!("in[{row}][{}]", word * VARIABLES + number);
                let value = ty.from_word.replace('#', &input);
                text += &format!("UNUSED {} {}{number} = {value};\n", ty.name, ty.letter);
            }
        }
        text.extend((0..STATEMENTS).map(|_| writer.statement(2)));
        text += "}\n";
    }
    text
}
