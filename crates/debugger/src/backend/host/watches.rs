//! Watching host memory with the processor's four debug registers.

use std::io::IoSliceMut;

use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;

use super::ptrace::{self, Tid};
use super::tracees::{Tracee, Tracees};
use crate::backend::{Access, Memory, Report, Touch, Watched};

const REGISTERS: usize = 4;
const STATUS: usize = 6;
const CONTROL: usize = 7;

/// What one register watches: up to eight bytes, aligned to their size.
#[derive(Clone, PartialEq)]
pub(super) struct Slot {
    address: u64,
    size: u64,
    watched: Watched,
}

/// One more than there are registers, at most.
fn slots_for(watched: &Watched) -> Vec<Slot> {
    let slot = |address: u64| {
        let fits =
            |size: &u64| address.is_multiple_of(*size) && *size <= watched.range.end - address;
        Some(Slot { address, size: [8, 4, 2, 1].into_iter().find(fits)?, watched: watched.clone() })
    };
    let slots =
        std::iter::successors(slot(watched.range.start), |last| slot(last.address + last.size));
    slots.take(REGISTERS + 1).collect()
}

/// False for device memory, which the host's own instructions cannot touch.
fn is_reachable(tid: Tid, address: u64) -> bool {
    let there = [RemoteIoVec { base: address as usize, len: 1 }];
    process_vm_readv(Pid::from_raw(tid), &mut [IoSliceMut::new(&mut [0])], &there).is_ok()
}

impl Tracee {
    /// For a thread that is stopped.
    pub fn arm(&mut self, slots: &[Slot]) {
        let slots = if self.is_followed && self.call.is_none() { slots } else { &[] };
        if self.slots == slots {
            return;
        }
        ptrace::set_debug_register(self.tid, CONTROL, 0);
        let mut control = 0;
        for (number, slot) in slots.iter().enumerate() {
            let access = if slot.watched.reads { 0b11 } else { 0b01 };
            let length = if slot.size == 8 { 0b10 } else { slot.size - 1 };
            ptrace::set_debug_register(self.tid, number, slot.address);
            control |= 1 << (2 * number) | (length << 2 | access) << (16 + 4 * number);
        }
        ptrace::set_debug_register(self.tid, CONTROL, control);
        self.slots = slots.into();
    }
}

impl Tracees {
    /// Shares out the registers anew if what is watched has changed. Threads take them up as they go on.
    pub fn assign_watches(&mut self) {
        let watched = self.breakpoints.as_ref().map_or(&[][..], |all| all.watched());
        let Some(tid) =
            self.threads.values().find(|thread| thread.is_followed).map(|thread| thread.tid)
        else {
            return;
        };
        let is_hosts =
            |one: &&Watched| one.memory == Memory::Global && is_reachable(tid, one.range.start);
        let watched: Vec<_> = watched.iter().filter(is_hosts).cloned().collect();
        if watched == self.watched {
            return;
        }
        self.stop(|thread| thread.is_followed);
        self.slots.clear();
        for one in &watched {
            let slots = slots_for(one);
            if self.slots.len() + slots.len() <= REGISTERS {
                self.slots.extend(slots);
            } else if !self.watched.contains(one) {
                self.report(Report::Notice(format!(
                    "warning: watchpoint {} sees only the GPU's accesses; the host's processor can watch \
                     four aligned words in all.",
                    one.number
                )));
            }
        }
        self.watched = watched;
    }

    /// For a thread that has just had a debug trap.
    pub fn check_watches(&mut self, tid: Tid) -> Option<()> {
        let (thread, breakpoints) = (
            self.threads.get(&tid).filter(|thread| !thread.slots.is_empty())?,
            self.breakpoints.as_ref()?,
        );
        let status = ptrace::debug_register(tid, STATUS);
        let fired = thread.slots.iter().enumerate().filter(|(number, _)| status >> number & 1 != 0);
        let mut fired: Vec<_> = fired.map(|(_, slot)| slot.watched.clone()).collect();
        fired.dedup();
        fired.first()?;
        for watched in fired {
            let access = if watched.reads { Access::Unknown } else { Access::Write };
            breakpoints.touched(Touch {
                watched,
                by: Some((thread.key, thread.registers.pc())),
                lanes: 1,
                access,
            });
        }
        self.report_and_hold(tid, Report::Watched);
        Some(())
    }
}
