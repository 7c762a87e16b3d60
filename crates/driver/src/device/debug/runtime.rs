//! What the runtime tells the driver for a debugger's sake, and how it waits for that debugger.

use nix::errno::Errno;
use wavebreak_kfd::Exceptions;
use wavebreak_kfd::debug::RuntimeInfo;

use super::Source;
use crate::device::Device;
use crate::device::ioctl::Refusal;

/// The version of `r_debug` from which ROCr's trap handler marks a wave's `STATUS`.
const MARKING_VERSION: u32 = 10;
/// More than any of ROCr's trap handlers has.
const HANDLER_BYTES: u64 = 8 << 10;
/// `s_trap 2` before gfx11 and from it on, and the low half of a branch back to it.
const ABORT_INSTRUCTIONS: [u32; 2] = [0xbf92_0002, 0xbf90_0002];
const BRANCH_BACK: u16 = -2i16 as u16;

/// A runtime that starts or ends under a debugger waits until the debugger lets it go on.
#[derive(Default)]
pub struct RuntimeWait {
    /// The runtime's next call is its last one again.
    is_waiting: bool,
    pub(super) releases: u32,
}

impl Device {
    /// `r_debug` is none when the runtime ends.
    pub(in crate::device) fn announce_runtime(
        &mut self,
        r_debug: Option<u64>,
        ttmp_setup: bool,
    ) -> Result<(), Refusal> {
        if !self.runtime_wait.is_waiting {
            match r_debug {
                Some(r_debug) => self.start_runtime(r_debug, ttmp_setup).map_err(Refusal::Plain)?,
                None => {
                    self.withdraw_wishes();
                    self.process.set_runtime(RuntimeInfo::default());
                }
            }
            self.queues.debugging().raise(Source::Process, Exceptions::PROCESS_RUNTIME);
        }
        let is_debugged = self.debugger().is_some();
        let RuntimeWait { is_waiting, releases } = &mut self.runtime_wait;
        *is_waiting = is_debugged && *releases == 0;
        *releases = releases.saturating_sub(is_debugged.into());
        if *is_waiting { Err(Refusal::NotYet) } else { Ok(()) }
    }

    fn start_runtime(&self, r_debug: u64, ttmp_setup: bool) -> nix::Result<()> {
        if self.process.runtime().state != RuntimeInfo::DISABLED {
            return Err(Errno::EBUSY);
        }
        if !self.process.queues().is_empty() {
            return Err(Errno::EEXIST);
        }
        let (state, ttmp_setup) = (RuntimeInfo::ENABLED, ttmp_setup.into());
        self.process.set_runtime(RuntimeInfo { r_debug, state, ttmp_setup });
        let version: u32 = self.process.read_host(r_debug).unwrap_or(0);
        self.process.space().change_trap_settings(|settings| {
            settings.handler.marks_status = version >= MARKING_VERSION;
        });
        Ok(())
    }

    /// The handler is never run, but a stopped wave's PC is left at its loop of `s_trap 2`.
    pub(in crate::device) fn set_trap_handler(&self, gpu: u8, handler: u64) {
        let space = self.process.space();
        let words = (handler..handler.saturating_add(HANDLER_BYTES)).step_by(4);
        let mut pairs = words.map_while(|at| Some((at, space.read_pod::<[u32; 2]>(at).ok()?)));
        let parking = pairs.find(|(_, [first, second])| {
            ABORT_INSTRUCTIONS.contains(first) && *second as u16 == BRANCH_BACK
        });
        space.change_trap_settings_of(gpu, |settings| {
            settings.handler.parking_address = parking.map_or(handler, |(address, _)| address);
        });
    }
}
