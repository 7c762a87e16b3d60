//! Call stacks, each kept once and named by a number.

use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stack(u32);

/// An instruction, and the calls that led to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Site {
    pub pc: u64,
    pub stack: Stack,
}

/// Branching recursion has ever more stacks. Past this many, calls go unrecorded.
const MAX_STACKS: usize = 1 << 20;

pub struct Calls {
    /// For each stack, its innermost return address and the rest of it.
    frames: Vec<Site>,
    numbers: FxHashMap<Site, Stack>,
}

impl Default for Calls {
    fn default() -> Self {
        Self { frames: vec![Site::default()], numbers: FxHashMap::default() }
    }
}

impl Calls {
    pub fn call(&mut self, stack: Stack, returns_to: u64) -> Stack {
        let frame = Site { pc: returns_to, stack };
        if self.frames.len() >= MAX_STACKS {
            return self.numbers.get(&frame).copied().unwrap_or(stack);
        }
        *self.numbers.entry(frame).or_insert_with(|| {
            self.frames.push(frame);
            Stack(self.frames.len() as u32 - 1)
        })
    }

    pub fn jump(&self, stack: Stack, target: u64) -> Stack {
        let frame = self.frames[stack.0 as usize];
        if frame.pc == target { frame.stack } else { stack }
    }

    /// Innermost first.
    pub fn pcs(&self, site: Site) -> Vec<u64> {
        let caller = |site: &Site| (site.stack.0 != 0).then(|| self.frames[site.stack.0 as usize]);
        std::iter::successors(Some(site), caller).map(|site| site.pc).collect()
    }
}
