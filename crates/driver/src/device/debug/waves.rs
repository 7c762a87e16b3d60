//! What a debugger asks of all the waves of a process.

use nix::errno::Errno;
use wavebreak_gpu::{AddressWatch, TrapSettings};
use wavebreak_isa::{Family, Target};
use wavebreak_kfd::debug::{
    ClearAddressWatch, SetAddressWatch, SetFlags, SetLaunchMode, SetLaunchOverride, Traps,
};
use wavebreak_kfd::topology::{capability, debug_property};

use crate::device::Device;

/// What Linux offers a debugger on a GPU, less the arithmetic exceptions, which we never raise.
pub struct Support {
    /// The lowest and the highest bit of an address that a watch's mask applies to.
    watch_bits: [u32; 2],
    traps: Traps,
    can_replace_traps: bool,
    flags: u32,
}

impl Support {
    pub fn of(target: Target) -> Self {
        let family = target.family();
        let is_per_process = target.has_unified_registers() || family >= Family::Gfx11;
        let mut traps = Traps::DBG_ADDRESS_WATCH;
        traps.set(Traps::DBG_MEMORY_VIOLATION, is_per_process);
        traps.set(
            Traps::TRAP_ON_WAVE_START | Traps::TRAP_ON_WAVE_END,
            target.is_gfx94() || target >= Target::Gfx1150,
        );
        let (watch_bits, flags) = match family {
            Family::Gfx9 if target.is_gfx94() => ([7, 30], SetFlags::SINGLE_MEMORY_OPERATION),
            Family::Gfx9 if is_per_process => ([6, 29], SetFlags::SINGLE_MEMORY_OPERATION),
            Family::Gfx9 => ([6, 29], 0),
            Family::Gfx10 | Family::Gfx11 => ([7, 29], 0),
            Family::Gfx12 => ([7, 29], SetFlags::SINGLE_ALU_OPERATION),
        };
        Self { watch_bits, traps, can_replace_traps: is_per_process, flags }
    }

    pub fn capabilities(&self) -> u64 {
        let if_offered = |flag, bit| if self.flags & flag != 0 { bit } else { 0 };
        let watches = u64::from(SetAddressWatch::COUNT.ilog2());
        // Without DEBUG_FIRMWARE the runtime does not say where its list of code objects is.
        capability::DEBUG_FIRMWARE
            | capability::TRAP_DEBUG
            | capability::LAUNCH_OVERRIDE
            | capability::LAUNCH_MODE
            | capability::WATCH_POINTS
            | watches << capability::WATCH_POINTS_LOG2_MASK.trailing_zeros()
            | if_offered(SetFlags::SINGLE_MEMORY_OPERATION, capability::PRECISE_MEMORY)
            | if_offered(SetFlags::SINGLE_ALU_OPERATION, capability::PRECISE_ALU)
    }

    pub fn properties(&self) -> u64 {
        let [low, high] = self.watch_bits.map(u64::from);
        low | high << debug_property::WATCH_HIGH_BIT_MASK.trailing_zeros()
            | debug_property::DISPATCH_INFO_ALWAYS_VALID
    }
}

impl Device {
    fn support(&self) -> Support {
        Support::of(self.machine.gpu.target())
    }

    fn change_waves(&self, change: impl FnMut(&mut TrapSettings)) {
        self.process.space().change_trap_settings(change);
    }

    pub(super) fn set_launch_traps(&self, request: &mut SetLaunchOverride) -> nix::Result<()> {
        let Support { traps, can_replace_traps, .. } = self.support();
        let SetLaunchOverride { mode, enabled, requested, .. } = *request;
        request.requested = traps;
        match mode {
            SetLaunchOverride::OR => {}
            // A kernel enables no trap of its own, so there is nothing to replace.
            SetLaunchOverride::REPLACE if can_replace_traps => {}
            _ => return Err(if can_replace_traps { Errno::EPERM } else { Errno::EINVAL }),
        }
        if !traps.contains(requested) {
            return Err(Errno::EACCES);
        }
        self.change_waves(|settings| {
            request.enabled = settings.launch_traps;
            settings.launch_traps = (settings.launch_traps - requested) | (enabled & requested);
        });
        Ok(())
    }

    pub(super) fn set_launch_mode(&self, request: SetLaunchMode) -> nix::Result<()> {
        let modes = [SetLaunchMode::NORMAL, SetLaunchMode::HALT, SetLaunchMode::SINGLE_STEP];
        if !modes.contains(&request.mode) {
            return Err(Errno::EINVAL);
        }
        self.change_waves(|settings| settings.launch_mode = request.mode);
        Ok(())
    }

    pub(super) fn set_watch(&self, request: &mut SetAddressWatch) -> nix::Result<()> {
        let gpu = self.debugged_gpu(request.gpu_id)?;
        let [low, high] = self.support().watch_bits;
        let mask = (u64::from(request.mask) | u64::MAX << (high + 1)) & u64::MAX << low;
        let watch = AddressWatch { address: request.address, mask, mode: request.mode & 3 };
        self.process.space().change_trap_settings_of(gpu, |settings| {
            let id = settings.watches.iter().position(Option::is_none).ok_or(Errno::ENOMEM)?;
            (settings.watches[id], request.id) = (Some(watch), id as u32);
            Ok(())
        })
    }

    pub(super) fn clear_watch(&self, request: ClearAddressWatch) -> nix::Result<()> {
        let gpu = self.debugged_gpu(request.gpu_id)?;
        let cleared = self.process.space().change_trap_settings_of(gpu, |settings| {
            settings.watches.get_mut(request.id as usize)?.take()
        });
        cleared.map(drop).ok_or(Errno::EINVAL)
    }

    /// They change nothing, since every exception of the software GPU is precise.
    pub(super) fn set_flags(&self, request: &mut SetFlags) -> nix::Result<()> {
        let mut debugging = self.queues.debugging();
        let flags = &mut debugging.session.as_mut().ok_or(Errno::EINVAL)?.flags;
        let wanted = std::mem::replace(&mut request.flags, *flags);
        let known = SetFlags::SINGLE_MEMORY_OPERATION | SetFlags::SINGLE_ALU_OPERATION;
        if wanted & known & !self.support().flags != 0 {
            return Err(Errno::EACCES);
        }
        *flags = wanted;
        Ok(())
    }

    /// Undoes all that a debugger has asked for, when it or the runtime goes.
    pub(super) fn withdraw_wishes(&mut self) {
        self.change_waves(|settings| {
            let TrapSettings { handler, is_debugged, .. } = *settings;
            *settings = TrapSettings { handler, is_debugged, ..TrapSettings::default() };
        });
        self.queues.debugging().session.iter_mut().for_each(|session| session.flags = 0);
        self.queues.resume_all();
    }
}
