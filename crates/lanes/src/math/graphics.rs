//! Operations made for images: cube maps, and sums and averages over packed pixels.

pub struct CubePoint {
    pub face: f32,
    pub s: f32,
    pub t: f32,
    pub major: f32,
}

#[inline(always)]
pub fn cube(x: f32, y: f32, z: f32) -> CubePoint {
    let signed_by = |axis: f32, value: f32| if axis < 0.0 { -value } else { value };
    let face = |first: f32, axis: f32| if axis < 0.0 { first + 1.0 } else { first };
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        CubePoint { face: face(4.0, z), s: signed_by(z, x), t: -y, major: z }
    } else if y.abs() >= x.abs() {
        CubePoint { face: face(2.0, y), s: x, t: signed_by(y, z), major: y }
    } else {
        CubePoint { face: face(0.0, x), s: signed_by(x, -z), t: -y, major: x }
    }
}

/// The sum of absolute differences. With `masked`, zero elements of `b` are left out.
#[inline(always)]
pub fn differences<const BITS: u32>(a: u32, b: u32, masked: bool) -> u32 {
    let mut sum = 0;
    for index in 0..32 / BITS {
        let [a, b] = [a, b].map(|packed| packed >> (index * BITS) & ((1 << BITS) - 1));
        sum += if masked && b == 0 { 0 } else { a.abs_diff(b) };
    }
    sum
}

/// A byte's average rounds up where that byte of `round` is odd.
#[inline(always)]
pub fn byte_averages(a: u32, b: u32, round: u32) -> u32 {
    let differing = a ^ b;
    (a & b) + (differing >> 1 & 0x7f7f_7f7f) + (differing & round & 0x0101_0101)
}
