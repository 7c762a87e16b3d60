//! Lane operations against the host's own arithmetic, on every vector path that this CPU has.

mod accuracy;
mod paths;
mod transfers;

/// Bits for a dword or a double, half of them from the edges of the integer and float ranges.
fn interesting(random: &mut fastrand::Rng) -> u64 {
    const EDGES: [u32; 16] = [
        0,
        1,
        31,
        32,
        0x7bff,
        0x7c00,
        0xffff,
        0x000f_ffff,
        0x007f_ffff,
        0x0080_0000,
        0x3f80_0000,
        0x3ff0_0000,
        0x7f7f_ffff,
        0x7f80_0000,
        0x7ff0_0000,
        0x7fff_ffff,
    ];
    let mut dword = || {
        let edge = EDGES[random.usize(..EDGES.len())] | u32::from(random.bool()) << 31;
        u64::from(if random.bool() { edge } else { random.u32(..) })
    };
    dword() << 32 | dword()
}

/// Empty, full, a prefix, or anything.
fn any_mask(random: &mut fastrand::Rng, lanes: usize) -> u64 {
    let masks = [0, u64::MAX, u64::MAX, u64::MAX >> random.u32(..64), random.u64(..)];
    masks[random.usize(..masks.len())] & u64::MAX >> (64 - lanes)
}
