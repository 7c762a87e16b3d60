//! Values for an instruction's registers: the edges of its formats, and anything else.

use fastrand::Rng;

use super::exceptions::Floats;
use super::value::{F32, Format, Kind};

pub struct Inputs<'a> {
    pub random: &'a mut Rng,
    /// Those that the mnemonic names, last first.
    kinds: Vec<Kind>,
    floats: Floats,
    /// The second half of the last 64-bit value.
    high: Option<u32>,
    last: u64,
}

impl<'a> Inputs<'a> {
    pub fn new(name: &str, floats: Floats, random: &'a mut Rng) -> Self {
        let mut kinds: Vec<_> = name.rsplit('_').filter_map(Kind::named).collect();
        kinds.retain(|kind| kind.width().is_power_of_two() && kind.width() >= 8);
        kinds.extend([Kind::Float(F32), Kind::Unsigned(32)]);
        Self { random, kinds, floats, high: None, last: 0 }
    }

    /// For the register with that number.
    pub fn dword(&mut self, register: usize) -> u32 {
        if let Some(high) = self.high.take().filter(|_| register % 2 == 1) {
            return high;
        }
        let is_first = self.floats != Floats::Any || self.random.u8(..4) > 0;
        let kind = self.kinds[if is_first { 0 } else { self.random.usize(..self.kinds.len()) }];
        let shifts = (0..32).step_by(kind.width() as usize);
        let bits = shifts.fold(0, |bits, shift| bits | self.allowed_value(kind) << shift);
        self.high = (kind.width() == 64).then_some((bits >> 32) as u32);
        bits as u32
    }

    fn allowed_value(&mut self, kind: Kind) -> u64 {
        loop {
            let bits = self.value(kind);
            let Kind::Float(format) = kind else { return bits };
            let pattern = bits % (1 << (format.width() - 1));
            match self.floats {
                Floats::NoDenormals if (1..1 << format.1).contains(&pattern) => {}
                Floats::Finite if pattern >= format.beyond() => {}
                _ => return bits,
            }
        }
    }

    fn value(&mut self, kind: Kind) -> u64 {
        let all = u64::MAX >> (64 - kind.width());
        let sign = u64::from(self.random.bool()) << (kind.width() - 1);
        self.last = all
            & match (kind, self.random.u8(..8)) {
                (Kind::Float(format), _) if self.floats == Floats::Moderate => {
                    sign | self.moderate(format)
                }
                (_, 0) => self.last ^ sign,
                (_, 1) => self.random.u64(..),
                (Kind::Float(format), 2 | 3) => sign | self.moderate(format),
                (Kind::Float(format), _) => {
                    let (least, one) = (1 << format.1, format.encode(1.0, false));
                    let half_way = format.encode(f64::from(self.random.u8(..)) + 0.5, false);
                    let beyond = format.beyond();
                    let edges = [
                        0,
                        0,
                        1,
                        least - 1,
                        least,
                        one - 1,
                        one,
                        one + 1,
                        half_way,
                        beyond - 1,
                        beyond,
                        beyond + 1,
                        beyond | least >> 1,
                    ];
                    sign | edges[self.random.usize(..edges.len())]
                }
                (_, 2 | 3) => self.random.u64(..70),
                (_, 4) => self.random.u64(..) >> self.random.u32(..64),
                (_, 5) => self.random.u64(..) << self.random.u32(..kind.width()),
                _ => sign.wrapping_add(self.random.u64(..5)).wrapping_sub(2),
            };
        self.last
    }

    fn moderate(&mut self, format: Format) -> u64 {
        format.encode((1.0 + self.random.f64()) * 2f64.powi(self.random.i32(-4..5)), false)
    }
}
