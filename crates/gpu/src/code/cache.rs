//! One worker's lowered blocks, by address.

use rustc_hash::FxHashMap;
use wavebreak_lanes::Simd;

use super::block::{Block, Flavour};
use crate::lower::Context;
use crate::native::{Link, NativeCode};
use crate::wave::layout::{Layout, mode};
use crate::{AddressSpace, Observer, native};

/// Blocks of old code versions are never found again, so everything goes at this size.
const MAX_STEPS: usize = 1 << 20;
const RECENT: usize = 1 << 12;

/// All that a block depends on.
#[derive(Clone, Copy)]
pub(crate) struct CodeKey<'a> {
    pub space: &'a AddressSpace,
    pub version: u32,
    pub layout: &'a Layout,
    pub layout_key: u16,
    pub mode: u32,
    pub flavour: Flavour,
    pub is_inspected: bool,
    pub pc: u64,
}

type PackedKey = (u64, u64);

impl CodeKey<'_> {
    #[inline(always)]
    fn pack(&self) -> PackedKey {
        let indexed = u32::from(self.mode & mode::INDEXED_REGISTERS != 0);
        let mode = self.mode & (mode::IEEE * 2 - 1) | indexed << 13 | (self.flavour as u32) << 14;
        let saturates = u32::from(self.mode & mode::SATURATES_NARROW_FLOATS != 0);
        let mode = mode | saturates << 10 | u32::from(self.is_inspected) << 12;
        (
            self.pc,
            u64::from(self.version) << 32 | u64::from(self.layout_key) << 16 | u64::from(mode),
        )
    }
}

pub(crate) struct CodeCache {
    simd: Simd,
    is_guarded: bool,
    blocks: Vec<Block>,
    numbers: FxHashMap<PackedKey, usize>,
    /// In front of `numbers`, by a few bits of the PC. No real key is all zeros.
    recent: Box<[(PackedKey, usize); RECENT]>,
    /// They are boxed, as compiled code holds their addresses.
    links: FxHashMap<PackedKey, Box<Link>>,
    steps: usize,
}

impl CodeCache {
    pub fn new(simd: Simd) -> Self {
        Self {
            simd,
            is_guarded: false,
            blocks: Vec::new(),
            numbers: FxHashMap::default(),
            recent: Box::new([((0, 0), 0); RECENT]),
            links: FxHashMap::default(),
            steps: 0,
        }
    }

    pub fn clear(&mut self) {
        self.set_guarded(self.is_guarded);
    }

    /// Starts afresh, with code for waves whose memory is guarded by a recorder or is not.
    pub fn set_guarded(&mut self, is_guarded: bool) {
        *self = Self { is_guarded, ..Self::new(self.simd) };
    }

    /// The observer is asked for breakpoints if the block has to be built.
    #[inline(always)]
    pub fn block(&mut self, key: CodeKey, observer: &dyn Observer) -> &Block {
        let packed = key.pack();
        let place = (key.pc / 4) as usize % RECENT;
        if self.recent[place].0 != packed {
            let number = self.find_or_build(&key, packed, observer);
            self.recent[place] = (packed, number);
        }
        let number = self.recent[place].1;
        if self.blocks[number].is_due() && key.flavour == Flavour::Plain {
            self.compile(number, key);
        }
        &self.blocks[number]
    }

    /// None unless it has lately been looked for, and is not to be compiled again.
    #[inline(always)]
    pub fn native(&self, key: CodeKey) -> Option<&NativeCode> {
        let (recent, number) = self.recent[(key.pc / 4) as usize % RECENT];
        self.blocks
            .get(number)
            .filter(|it| recent == key.pack() && it.is_settled())?
            .native
            .as_ref()
    }

    #[cold]
    fn compile(&mut self, number: usize, key: CodeKey) {
        let Self { blocks, links, simd, is_guarded, .. } = self;
        // A jump leaves MODE as it is, since a block ends wherever that changes.
        let mut link_to =
            |pc| Some(&raw const **links.entry(CodeKey { pc, ..key }.pack()).or_default());
        let block = &mut blocks[number];
        block.native =
            native::compile(block, key.pc, *key.layout, *simd, *is_guarded, &mut link_to);
        links.entry(key.pack()).or_default().set(block.native.as_ref().map_or(0, |it| it.body()));
    }

    /// An access of the block has shown a new habit.
    #[cold]
    pub fn outgrow(&mut self, key: CodeKey) {
        let block = self.numbers.get(&key.pack()).map(|&number| &mut self.blocks[number]);
        if block.is_some_and(Block::outgrow_code) {
            // Only the runs that start here are counted.
            self.links.entry(key.pack()).or_default().set(0);
        }
    }

    #[cold]
    fn find_or_build(
        &mut self,
        key: &CodeKey,
        packed: PackedKey,
        observer: &dyn Observer,
    ) -> usize {
        if self.steps > MAX_STEPS {
            self.clear();
        }
        *self.numbers.entry(packed).or_insert_with(|| {
            let context = Context { layout: *key.layout, mode: key.mode, simd: self.simd };
            let block =
                Block::build(key.space, &context, key.pc, key.flavour, key.is_inspected, observer);
            self.steps += block.steps.len();
            self.blocks.push(block);
            self.blocks.len() - 1
        })
    }
}
