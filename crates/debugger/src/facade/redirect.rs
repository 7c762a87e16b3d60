//! Making a host thread go on from another place than where it stopped.

use wavebreak_symbols::location::Register;
use wavebreak_symbols::types::{PointerKind, Type, TypeKind};

use super::Debugger;
use super::execution::Activity;
use crate::architecture::{HOST_PRESERVED_REGISTERS, host_result_register};
use crate::backend::ThreadKey;
use crate::data::{Focus, Motion};
use crate::error::{Error, Result};
use crate::expression::{ExpressionError, Scalar};
use crate::frame::Frame;
use crate::registers::PC;
use crate::stepping::Plan;

impl Debugger {
    /// Continues from a place in the innermost function, or from any `*ADDRESS`, which it gives.
    pub fn jump(&mut self, place: &str) -> Result<u64> {
        let key = self.movable_thread()?;
        let address = match place.strip_prefix('*') {
            Some(expression) => self.address_of(expression)?.offset,
            None => self.address_in_function(place)?,
        };
        self.move_thread(key, &[(PC, address)])?;
        self.proceed(Motion::Continue)?;
        // Unlike the breakpoint that a thread has stopped at, one that it jumps to counts.
        let backend = self.backend.clone();
        let mut halted = backend.halt();
        if let Some(halt) = self.breakpoint_halt(&mut *halted, key, |_| true) {
            self.run_mut()?.activity = Activity::Stopped;
            self.stop(&mut *halted, halt, None);
        }
        Ok(address)
    }

    fn address_in_function(&mut self, place: &str) -> Result<u64> {
        let target = self.target_of(Some(place))?;
        self.with_thread(|thread, _| {
            let frame = Frame::of(thread, &self.images);
            let code = frame.code.ok_or(Error::OutsideKnownCode)?;
            let function = |address| code.image.module.symbol_at(address);
            let mut spots = target.resolve(&code.image, &self.sources);
            spots.retain(|spot| function(spot.address) == function(frame.address()));
            match spots.as_slice() {
                [only] => Ok(only.address.wrapping_add(code.load_bias)),
                _ => Err(Error::UnreasonableJump(place.into())),
            }
        })
    }

    /// Discards the selected frame and those inside it, as if it had returned.
    pub fn force_return(&mut self, value: Option<&str>) -> Result<Focus> {
        let key = self.movable_thread()?;
        let (mut registers, result) =
            self.with_stack(&*self.backend.halt(), |mut stack, lane| {
                let frame = stack.nth(self.run()?.threads.level).ok_or(Error::NoStack)?;
                if frame.is_inlined() {
                    return Err(Error::ReturnFromInlined);
                }
                let caller = stack.next().filter(|caller| !caller.machine.is_interrupted());
                let caller = caller.ok_or(Error::NoCaller)?;
                let saved =
                    |register| Some((register, caller.machine.register_in_lane(register, 0)?));
                let registers: Option<Vec<_>> =
                    HOST_PRESERVED_REGISTERS.into_iter().map(saved).collect();
                let mut registers = registers.ok_or(Error::NoCaller)?;
                registers.push((PC, caller.machine.pc));
                Ok((registers, Plan::finish(lane, &frame, &caller)?.result))
            })?;
        if let Some(text) = value {
            registers
                .push(self.result_in_register(text, &result.ok_or(Error::UnreturnableValue)?)?);
        }
        self.move_thread(key, &registers)?;
        self.focus()
    }

    fn result_in_register(&mut self, text: &str, ty: &Type) -> Result<(Register, u64)> {
        let is_reference =
            matches!(ty.kind(), TypeKind::Pointer(pointer) if pointer.kind != PointerKind::Pointer);
        let fits = |size: &u64| *size <= 8 && !is_reference;
        let (scalar, size) =
            Scalar::of(ty).zip(ty.size().filter(fits)).ok_or(Error::UnreturnableValue)?;
        let mut word = [0; 8];
        word[..size as usize].copy_from_slice(self.evaluate_as(text, ty)?.bytes(0, size)?);
        Ok((host_result_register(scalar.is_float()), u64::from_le_bytes(word)))
    }

    fn movable_thread(&self) -> Result<ThreadKey> {
        self.require_present()?;
        let key = self.live_run()?.threads.selected.ok_or(Error::NoThread)?;
        if key.is_host() { Ok(key) } else { Err(Error::MovesWave) }
    }

    fn move_thread(&mut self, key: ThreadKey, registers: &[(Register, u64)]) -> Result<()> {
        let backend = self.backend.clone();
        let mut halted = backend.halt();
        if !registers.iter().all(|&(register, value)| halted.set_register(key, register, 0, value))
        {
            return Err(ExpressionError::NotAssignable.into());
        }
        halted.pass_breakpoint(key);
        self.run_mut()?.threads.stop_in(Some((key, 0)), 0);
        Ok(())
    }
}
