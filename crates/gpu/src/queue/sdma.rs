//! The SDMA packet processor: the copy engine between host and device memory.
//!
//! Packets are 32-bit words, laid out as in ROCr's `sdma_registers.h`.

use wavebreak_isa::{Family, Target};

use super::{Condition, QueueActivity, QueueError, Ring, signal};
use crate::{DmaCopy, Extent, Fault, MemoryFault, Poll, Queue, Signalling, Standing, clock};

const NOP: u8 = 0;
const COPY: u8 = 1;
const FENCE: u8 = 5;
const TRAP: u8 = 6;
const POLL: u8 = 8;
const ATOMIC: u8 = 10;
const FILL: u8 = 11;
const TIMESTAMP: u8 = 13;
const CACHE_CONTROL: u8 = 17;

const COPY_LINEAR: u8 = 0;
const COPY_RECTANGLE: u8 = 4;
const ATOMIC_ADD_64: u32 = 47;
const FILL_WORDS: u32 = 2;
const COUNT_MASK: u32 = (1 << 30) - 1;

/// Each side of a rectangle copy has five words: its address, origin, row pitch and slice pitch.
const SOURCE: usize = 1;
const DESTINATION: usize = 6;

const LONGEST_PACKET: usize = 13;
type Words = [u32; LONGEST_PACKET];

pub struct SdmaQueue {
    ring: Ring,
    rectangles: RectangleFormat,
    /// How many bytes of packets are done.
    position: u64,
    failed: bool,
    signalling: Signalling,
}

impl SdmaQueue {
    pub fn new(ring: Ring, target: Target) -> Self {
        let rectangles = match target.family() {
            Family::Gfx12 => RectangleFormat { xy: 16, z: 14, row_pitch: 16, slice_pitch: 32 },
            _ => RectangleFormat { xy: 14, z: 11, row_pitch: 19, slice_pitch: 28 },
        };
        Self { ring, rectangles, position: 0, failed: false, signalling: Signalling::default() }
    }

    fn word(&self, index: usize) -> Result<u32, MemoryFault> {
        self.ring.space.load_u32(self.ring.address_of(self.position + 4 * index as u64))
    }

    /// The packet at the head, and how many words it has.
    fn head(&self) -> Result<Option<(Words, usize)>, QueueError> {
        let written = self.ring.owner.doorbell().unwrap_or(0);
        let available = written.saturating_sub(self.position) / 4;
        if available == 0 {
            return Ok(None);
        }
        let header = self.word(0)?;
        let length = length(header)
            .filter(|&length| length as u64 <= available)
            .ok_or(QueueError::SdmaPacket(header))?;
        let mut words = [header; LONGEST_PACKET];
        for (index, word) in words.iter_mut().enumerate().take(length).skip(1) {
            *word = self.word(index)?;
        }
        Ok(Some((words, length)))
    }

    fn head_activity(&self) -> Result<QueueActivity, QueueError> {
        Ok(match self.head()? {
            None => QueueActivity::Empty,
            Some((words, _)) if words[0] as u8 == POLL => {
                QueueActivity::unless(self.unmet_conditions(&words)?, true)
            }
            Some(_) => QueueActivity::Ready,
        })
    }

    fn advance(&mut self) -> Result<Poll, QueueError> {
        let Some((words, length)) = self.head()? else { return Ok(Poll::Idle) };
        let copy = self.copy_in(&words);
        if let Some(copy) = copy {
            self.carry_out(copy, words[3])?;
        } else if !self.execute(&words)? {
            return Ok(Poll::Idle);
        }
        let handle = signal::holding(pair(&words, 1));
        match words[0] as u8 {
            POLL if words[0] >> 31 != 0 => self.signalling.note_wait([handle, 0, 0, 0, 0]),
            FENCE | ATOMIC => self.signalling.note_completion(handle),
            _ => {}
        }
        self.position += 4 * length as u64;
        self.ring.space.store_u64(self.ring.read_pointer_address, self.position)?;
        Ok(copy.map_or(Poll::Progress, Poll::Copied))
    }

    /// Returns false if the packet has to wait.
    fn execute(&self, words: &Words) -> Result<bool, QueueError> {
        let space = &self.ring.space;
        let [header, ..] = *words;
        match header.to_le_bytes() {
            [NOP | CACHE_CONTROL, ..] => {}
            [FENCE, ..] => space.store_u32(pair(words, 1), words[3])?,
            [TRAP, ..] => self.ring.owner.set_event(words[1] & 0xfff_ffff),
            [POLL, ..] => return Ok(self.unmet_conditions(words)?.is_empty()),
            [ATOMIC, ..] if header >> 25 == ATOMIC_ADD_64 => {
                space.fetch_add_u64(pair(words, 1), pair(words, 3))?;
            }
            [TIMESTAMP, ..] => space.store_u64(pair(words, 1), clock::nanoseconds())?,
            _ => return Err(QueueError::SdmaPacket(header)),
        }
        Ok(true)
    }

    fn unmet_conditions(&self, words: &Words) -> Result<Vec<Condition>, QueueError> {
        // Without bit 31 the packet polls a register, which runtimes do to flush a cache.
        let function = if words[0] >> 31 == 0 { 0 } else { words[0] >> 28 & 7 };
        let unmet = self.ring.poll(function, pair(words, 1), words[4], words[3])?;
        unmet.ok_or(QueueError::SdmaPacket(words[0]))
    }

    /// What a sound copy or fill packet asks for.
    fn copy_in(&self, words: &Words) -> Option<DmaCopy> {
        let linear =
            |address: usize, bytes: u32| Extent::linear(pair(words, address), bytes.into());
        let (dst, src) = match words[0].to_le_bytes() {
            [COPY, COPY_LINEAR, ..] => {
                let bytes = (words[1] & COUNT_MASK) + 1;
                (linear(5, bytes), Some(linear(3, bytes)))
            }
            [COPY, COPY_RECTANGLE, ..] if self.rectangles.is_sound(words) => (
                self.rectangles.extent(words, DESTINATION),
                Some(self.rectangles.extent(words, SOURCE)),
            ),
            [FILL, ..] if words[0] >> 30 == FILL_WORDS => {
                (linear(1, (words[4] & COUNT_MASK & !3) + 4), None)
            }
            _ => return None,
        };
        Some(DmaCopy { space: self.ring.space.id(), dst, src })
    }

    fn carry_out(&self, DmaCopy { dst, src, .. }: DmaCopy, fill: u32) -> Result<(), MemoryFault> {
        let space = &self.ring.space;
        match src {
            Some(src) => dst
                .rows()
                .zip(src.rows())
                .try_for_each(|(to, from)| space.copy(to, from, dst.row_bytes)),
            None => space.fill(dst.start, fill, dst.row_bytes),
        }
    }
}

/// How many words the packet with this header has.
fn length(header: u32) -> Option<usize> {
    Some(match header.to_le_bytes() {
        [NOP, ..] => 1 + (header >> 16 & 0x3fff) as usize,
        [COPY, COPY_LINEAR, ..] => 7,
        [COPY, COPY_RECTANGLE, ..] => 13,
        [FENCE, ..] => 4,
        [TRAP, ..] => 2,
        [POLL, ..] => 6,
        [ATOMIC, ..] => 8,
        [FILL | CACHE_CONTROL, ..] => 5,
        [TIMESTAMP, ..] => 3,
        _ => return None,
    })
}

fn pair(words: &Words, low: usize) -> u64 {
    u64::from(words[low]) | u64::from(words[low + 1]) << 32
}

/// How many bits each field of a rectangle copy has.
#[derive(Clone, Copy)]
struct RectangleFormat {
    xy: u32,
    z: u32,
    row_pitch: u32,
    slice_pitch: u32,
}

fn low_bits(word: u32, count: u32) -> u64 {
    u64::from(word) & ((1 << count) - 1)
}

impl RectangleFormat {
    fn extent(self, words: &Words, side: usize) -> Extent {
        let element_size = 1 << (words[0] >> 29);
        let [columns, rows, slices] = self.coordinates(words[11], words[12]).map(|last| last + 1);
        let [x, y, z] = self.coordinates(words[side + 2], words[side + 3]);
        let pitches = self.pitches(words, side).map(|pitch| pitch * element_size);
        let start =
            pair(words, side).wrapping_add(x * element_size + y * pitches[0] + z * pitches[1]);
        Extent { start, row_bytes: columns * element_size, counts: [rows, slices], pitches }
    }

    fn coordinates(self, xy: u32, z: u32) -> [u64; 3] {
        [low_bits(xy, self.xy), low_bits(xy >> 16, self.xy), low_bits(z, self.z)]
    }

    /// From row to row and from slice to slice, in elements.
    fn pitches(self, words: &Words, side: usize) -> [u64; 2] {
        let row = words[side + 3] >> (32 - self.row_pitch);
        [row.into(), low_bits(words[side + 4], self.slice_pitch)].map(|pitch| pitch + 1)
    }

    /// Rows that overlap could keep us copying the same few bytes for hours.
    fn is_sound(self, words: &Words) -> bool {
        let [last_x, last_y, last_z] = self.coordinates(words[11], words[12]);
        let [row_pitch, slice_pitch] = self.pitches(words, DESTINATION);
        words[0] >> 29 <= 4
            && (last_y == 0 || row_pitch > last_x)
            && (last_z == 0 || slice_pitch > last_y * row_pitch + last_x)
    }
}

impl Queue for SdmaQueue {
    fn poll(&mut self) -> Poll {
        if self.ring.stopped(self.failed).is_some() {
            return Poll::Idle;
        }
        self.advance().unwrap_or_else(|error| {
            self.failed = true;
            self.ring.owner.failed(error);
            Poll::Idle
        })
    }

    fn space(&self) -> &std::sync::Arc<crate::AddressSpace> {
        &self.ring.space
    }

    fn activity(&mut self) -> QueueActivity {
        let stopped = self.ring.stopped(self.failed);
        stopped.or_else(|| self.head_activity().ok()).unwrap_or(QueueActivity::Failed)
    }

    fn standing(&self) -> Option<Standing> {
        let submitted = self.ring.owner.doorbell().unwrap_or(0);
        let Self { position: head, signalling, .. } = *self;
        Some(Standing { space: self.ring.space.id(), head, submitted, signalling })
    }

    fn dispatch_ended(&mut self, _: Result<(), &Fault>) {}
}
