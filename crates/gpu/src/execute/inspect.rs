//! Tells an inspector what a wave is about to do.

use wavebreak_isa::sreg;
use wavebreak_lanes::{ActiveLanes, Direction, Half, ScalarDst, Uniform};

use super::Machine;
use super::address::Area;
use super::cross_lane::write_lanes;
use crate::code::{Inspection, Op, Recording};
use crate::wave::layout::ZEROS;
use crate::{Event, Intent, Segment, Touch, WaveState};

impl Machine<'_> {
    /// Whether the wave must pause here for a report. `number` counts within the instruction.
    #[inline(never)]
    pub(super) fn inspect(&mut self, inspection: &Inspection, number: u8, pc: u64) -> bool {
        if let Some((paused_at, last)) = self.wave.inspected {
            // The instruction starts again after a report, and what was seen of it counts once.
            if paused_at != pc || number >= last {
                self.wave.inspected = None;
            }
            if paused_at == pc && number <= last {
                return false;
            }
        }
        let event = match *inspection {
            Inspection::Access(recording) => return self.inspect_access(recording, pc),
            Inspection::Barrier => Event::Barrier(self.exec()),
            Inspection::Fence => Event::Fence,
            Inspection::StoresDone => Event::StoresDone,
            Inspection::Call { returns_to } => Event::Call { returns_to },
            Inspection::Jump(target) => Event::Jump(self.wave.registers.read(&target)),
            Inspection::End => Event::End,
        };
        self.inspector.as_mut().is_some_and(|inspector| inspector.inspect(pc, event))
    }

    /// Runs a faulted access without the lanes that are to blame, if the inspector wishes.
    #[cold]
    pub(super) fn run_if_excused(&mut self, op: &Op, pc: u64) -> bool {
        let blamed = self.wave.faulting_lanes;
        if !self.inspector.as_mut().is_some_and(|inspector| inspector.excuses(pc, blamed)) {
            return false;
        }
        let place = ScalarDst::pair(match op.accessing_lanes().map(Uniform::halves) {
            Some([Half::Scalar(first), _]) => first,
            _ => sreg::EXEC,
        });
        let exec = self.wave.registers.read(&place.read_back());
        self.wave.registers.write(place, exec & !blamed);
        let (has_run, loaded, dwords) = match op {
            Op::Memory(op) => {
                let loaded = (op.direction == Direction::Load).then_some(op.data);
                (self.load_or_store(op).is_ok(), loaded, op.element.bytes().div_ceil(4) as u16)
            }
            Op::Atomic(op) => (self.atomic(op).is_ok(), op.dst, 1 + u16::from(op.wide)),
            Op::ScalarLoad(op) => {
                self.wave.registers.scalars[usize::from(op.first)..][..usize::from(op.dwords)]
                    .fill(0);
                (true, None, 0)
            }
            _ => (false, None, 0),
        };
        self.wave.registers.write(place, exec);
        if has_run {
            for register in
                loaded.into_iter().flat_map(|first| (0..dwords).map(move |it| first.plus(it)))
            {
                write_lanes(&mut self.wave.registers, register, &[0; 64], blamed);
            }
            self.wave.state = WaveState::Ready;
        }
        has_run
    }

    #[inline(always)]
    fn inspect_access(&mut self, recording: Recording, pc: u64) -> bool {
        let (exec, registers) = (self.lanes_recorded(&recording), &self.wave.registers);
        let (Some(inspector), true) = (&mut self.inspector, exec != 0) else { return false };
        let mut touch = Touch {
            intent: Intent::Load,
            segment: Segment::Global,
            lanes: exec,
            bytes: 0,
            is_scalar: false,
            is_uniform: true,
            base: 0,
            offsets: registers.vector(ZEROS),
            register: ZEROS,
            registers,
            lds: self.lds,
        };
        let address = match recording {
            Recording::Scalar { address, bytes } => {
                (touch.base, touch.bytes) = (address.resolve(registers).0, bytes);
                touch.is_scalar = true;
                return inspector.inspect(pc, Event::Access(&touch));
            }
            Recording::Vector { address, intent, bytes, data } => {
                (touch.intent, touch.bytes, touch.register) = (intent, bytes, data);
                address
            }
        };
        touch.offsets = registers.vector(address.vector);
        touch.is_uniform = address.vector == ZEROS;
        let highs = address.is_wide().then(|| registers.vector(address.vector.plus(1)));

        let (mut waiting, mut has_report) = (exec, false);
        while let Some(first) = ActiveLanes(waiting).next() {
            let (area, is_shared) = address.area(registers, &self.around.layout, first);
            touch.lanes = match highs {
                _ if !is_shared => 1 << first,
                Some(highs) => lanes_holding(highs, highs[first], waiting),
                None => waiting,
            };
            waiting &= !touch.lanes;
            (touch.segment, touch.base) = match area {
                Area::Lds { bias } => (Segment::Lds, bias.into()),
                Area::Global { base, end } => {
                    if end <= u32::MAX.into() {
                        // A buffer's own range check drops these lanes, and programs count on it.
                        let reaches = |lane: &usize| u64::from(touch.offsets[*lane]) >= end;
                        let dropped = ActiveLanes(touch.lanes).filter(reaches);
                        touch.lanes = dropped.fold(touch.lanes, |lanes, lane| lanes ^ 1 << lane);
                    }
                    (Segment::Global, base)
                }
                Area::Interleaved { base, bias, lanes } if is_shared => {
                    let rows = base.wrapping_sub(self.wave.scratch_base) >> lanes.trailing_zeros();
                    (Segment::Private, rows.wrapping_add(bias.into()))
                }
                Area::Interleaved { .. } => continue,
            };
            has_report |= touch.lanes != 0 && inspector.inspect(pc, Event::Access(&touch));
        }
        has_report
    }
}

#[inline(always)]
fn lanes_holding(values: &[u32], wanted: u32, lanes: u64) -> u64 {
    if values.iter().fold(0, |differences, value| differences | value ^ wanted) == 0 {
        return lanes;
    }
    let holding = ActiveLanes(lanes).filter(|&lane| values[lane] == wanted);
    holding.fold(0, |lanes, lane| lanes | 1 << lane)
}
