//! Unwinding x86-64 frames by `.eh_frame` and `.debug_frame`.

use std::borrow::Cow;
use std::ops::Range;

use gimli::{
    BaseAddresses, CfaRule, DebugFrame, EhFrame, EhFrameHdr, EndianSlice, EvaluationResult,
    FrameDescriptionEntry, LittleEndian, RegisterRule, UnwindContext, UnwindExpression,
    UnwindSection,
};
use object::{Object, ObjectSection};

use crate::dwarf::Image;
use crate::location::Register;

type Reader<'a> = EndianSlice<'a, LittleEndian>;

const STACK_POINTER: u16 = 7;
const RETURN_ADDRESS: u16 = 16;
/// `rbx`, `rbp` and `r12` to `r15`, which a function that has no rule for them has left alone.
const CALLEE_SAVED: [u16; 6] = [3, 6, 12, 13, 14, 15];
const MAX_EXPRESSION_STEPS: u32 = 1000;

/// The frame that is being unwound.
pub trait HostFrame {
    fn word_in(&self, register: Register) -> Option<u64>;
    fn word_at(&self, address: u64) -> Option<u64>;
}

pub struct HostCaller {
    /// The stack pointer before the call, which also names the callee's frame.
    pub frame_address: u64,
    /// The general registers by their DWARF numbers, and then the address to return to.
    pub registers: [Option<u64>; RETURN_ADDRESS as usize + 1],
    /// Whether the table says that there is no caller.
    pub is_missing: bool,
    /// Whether it made no call, but was interrupted by a signal.
    pub is_interrupted: bool,
}

struct Section {
    address: u64,
    holder: Image,
    range: Range<usize>,
}

impl Section {
    fn find(image: &Image, name: &str) -> Option<Self> {
        let file = object::File::parse(image.bytes()).ok()?;
        let section = file.section_by_name(name)?;
        let (holder, start, length) = match section.uncompressed_data().ok()? {
            Cow::Borrowed(bytes) => (image.clone(), section.file_range()?.0 as usize, bytes.len()),
            Cow::Owned(bytes) => {
                let length = bytes.len();
                (Image::new(bytes), 0, length)
            }
        };
        Some(Self { address: section.address(), holder, range: start..start + length })
    }

    fn bytes(&self) -> &[u8] {
        &self.holder.bytes()[self.range.clone()]
    }
}

pub(crate) struct CallFrames {
    eh_frame: Option<Section>,
    search_table: Option<Section>,
    debug_frame: Option<Section>,
    bases: BaseAddresses,
}

impl CallFrames {
    pub fn new(image: &Image, debug_file: &Image) -> Self {
        let (eh_frame, search_table) =
            (Section::find(image, ".eh_frame"), Section::find(image, ".eh_frame_hdr"));
        let address =
            |section: &Option<Section>| section.as_ref().map_or(0, |section| section.address);
        let bases = BaseAddresses::default()
            .set_eh_frame(address(&eh_frame))
            .set_eh_frame_hdr(address(&search_table));
        Self {
            eh_frame,
            search_table,
            debug_frame: Section::find(debug_file, ".debug_frame"),
            bases,
        }
    }

    fn in_eh_frame(
        &self,
        address: u64,
    ) -> Option<(EhFrame<Reader<'_>>, FrameDescriptionEntry<Reader<'_>>)> {
        let section = EhFrame::new(self.eh_frame.as_ref()?.bytes(), LittleEndian);
        let header = self.search_table.as_ref().and_then(|table| {
            EhFrameHdr::new(table.bytes(), LittleEndian).parse(&self.bases, 8).ok()
        });
        let entry = match header.as_ref().and_then(|header| header.table()) {
            Some(table) => {
                table.fde_for_address(&section, &self.bases, address, EhFrame::cie_from_offset)
            }
            None => section.fde_for_address(&self.bases, address, EhFrame::cie_from_offset),
        };
        Some((section, entry.ok()?))
    }

    pub fn is_signal_frame(&self, address: u64) -> bool {
        self.in_eh_frame(address).is_some_and(|(_, entry)| entry.is_signal_trampoline())
    }

    pub fn unwind(&self, address: u64, frame: &dyn HostFrame) -> Option<HostCaller> {
        if let Some((section, entry)) = self.in_eh_frame(address) {
            return self.apply(&section, &entry, address, frame);
        }
        let section = DebugFrame::new(self.debug_frame.as_ref()?.bytes(), LittleEndian);
        let entry =
            section.fde_for_address(&self.bases, address, DebugFrame::cie_from_offset).ok()?;
        self.apply(&section, &entry, address, frame)
    }

    fn apply<'a>(
        &self,
        section: &impl UnwindSection<Reader<'a>>,
        entry: &FrameDescriptionEntry<Reader<'a>>,
        address: u64,
        frame: &dyn HostFrame,
    ) -> Option<HostCaller> {
        let mut context = UnwindContext::new();
        let row =
            entry.unwind_info_for_address(section, &self.bases, &mut context, address).ok()?;
        let compute = |expression: UnwindExpression<usize>, start| {
            evaluate(expression.get(section).ok()?.evaluation(entry.cie().encoding()), start, frame)
        };
        let frame_address = match *row.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => {
                frame.word_in(Register(register.0))?.wrapping_add_signed(offset)
            }
            CfaRule::Expression(expression) => compute(expression, None)?,
        };
        let value = |number: u16| match row.register(gimli::Register(number)) {
            None if number == STACK_POINTER => Some(frame_address),
            None if !CALLEE_SAVED.contains(&number) => None,
            None | Some(RegisterRule::SameValue) => frame.word_in(Register(number)),
            Some(RegisterRule::Offset(offset)) => {
                frame.word_at(frame_address.wrapping_add_signed(offset))
            }
            Some(RegisterRule::ValOffset(offset)) => {
                Some(frame_address.wrapping_add_signed(offset))
            }
            Some(RegisterRule::Register(other)) => frame.word_in(Register(other.0)),
            Some(RegisterRule::Expression(place)) => {
                frame.word_at(compute(place, Some(frame_address))?)
            }
            Some(RegisterRule::ValExpression(value)) => compute(value, Some(frame_address)),
            Some(_) => None,
        };
        Some(HostCaller {
            frame_address,
            registers: std::array::from_fn(|number| value(number as u16)),
            is_missing: matches!(
                row.register(gimli::Register(RETURN_ADDRESS)),
                None | Some(RegisterRule::Undefined)
            ),
            is_interrupted: entry.is_signal_trampoline(),
        })
    }
}

fn evaluate(
    mut evaluation: gimli::Evaluation<Reader>,
    start: Option<u64>,
    frame: &dyn HostFrame,
) -> Option<u64> {
    evaluation.set_max_iterations(MAX_EXPRESSION_STEPS);
    start.into_iter().for_each(|start| evaluation.set_initial_value(start));
    let mut state = evaluation.evaluate();
    loop {
        state = match state.ok()? {
            EvaluationResult::RequiresMemory { address, size: 8, .. } => {
                evaluation.resume_with_memory(gimli::Value::Generic(frame.word_at(address)?))
            }
            EvaluationResult::RequiresRegister { register, .. } => evaluation
                .resume_with_register(gimli::Value::Generic(frame.word_in(Register(register.0))?)),
            EvaluationResult::Complete => return evaluation.value_result()?.to_u64(u64::MAX).ok(),
            _ => return None,
        };
    }
}
