//! A host thread's registers, by their DWARF numbers.

use std::mem::transmute;

use libc::{user_fpregs_struct, user_regs_struct};
use wavebreak_corefile::notes::{FloatRegisters, GeneralRegisters, HostThread};
use wavebreak_symbols::location::Register;

use super::ptrace::{self, Tid};
use crate::architecture::HOST_STACK_POINTER;
use crate::registers::{PC, UPPER_HALF};

const FIRST_XMM: u16 = 17;
const FIRST_X87: u16 = 33;
const MXCSR: Register = Register(64);

/// What the kernel leaves in `rax` of a system call that it may start again.
pub(super) const RESTART_UNLESS_HANDLED: i64 = -512;
pub(super) const RESTART_ALWAYS: i64 = -513;
const RESTART_WITH_BLOCK: i64 = -516;

#[derive(Clone, Copy)]
pub(in crate::backend) struct Registers {
    pub general: user_regs_struct,
    float: user_fpregs_struct,
    /// False for a thread that is stuck in the kernel, which tells only where its stack and code are.
    is_whole: bool,
}

impl Registers {
    pub fn unknown() -> Self {
        // SAFETY: both hold only numbers.
        let (general, float) = unsafe { std::mem::zeroed() };
        Self { general, float, is_whole: false }
    }

    pub fn read(tid: Tid) -> Self {
        ptrace::registers(tid).map_or(Self::unknown(), |(general, float)| Self {
            general,
            float,
            is_whole: true,
        })
    }

    pub fn of_blocked_thread(tid: Tid) -> Self {
        let mut registers = Self::unknown();
        let text = std::fs::read_to_string(format!("/proc/{tid}/syscall")).unwrap_or_default();
        let mut words = text.split_whitespace().rev();
        let mut next = || u64::from_str_radix(words.next()?.strip_prefix("0x")?, 16).ok();
        (registers.general.rip, registers.general.rsp) = (next().unwrap_or(0), next().unwrap_or(0));
        registers
    }

    pub fn from_core(thread: &HostThread) -> Self {
        let given = (thread.general, thread.float.unwrap_or([0; _]));
        // SAFETY: both hold only numbers.
        let (general, float) = unsafe {
            (
                transmute::<GeneralRegisters, user_regs_struct>(given.0),
                transmute::<FloatRegisters, user_fpregs_struct>(given.1),
            )
        };
        Self { general, float, is_whole: thread.float.is_some() }
    }

    pub fn for_core(&self) -> (GeneralRegisters, Option<FloatRegisters>) {
        // SAFETY: neither has gaps between its numbers.
        unsafe {
            (
                transmute::<user_regs_struct, GeneralRegisters>(self.general),
                self.is_whole.then(|| transmute::<user_fpregs_struct, FloatRegisters>(self.float)),
            )
        }
    }

    pub fn store(&self, tid: Tid) -> bool {
        self.is_whole && ptrace::set_registers(tid, &self.general, &self.float)
    }

    pub fn pc(&self) -> u64 {
        self.general.rip
    }

    /// Whether the thread goes back into a system call when it resumes.
    pub fn is_in_system_call(&self) -> bool {
        self.general.orig_rax as i64 >= 0
            && (RESTART_WITH_BLOCK..=RESTART_UNLESS_HANDLED).contains(&(self.general.rax as i64))
    }

    pub fn get(mut self, register: Register) -> Option<u64> {
        if !self.is_whole && register != PC && register != HOST_STACK_POINTER {
            return None;
        }
        let dwords = self
            .dwords(register)
            .map(|dwords| dwords.iter().rfold(0, |all, &dword| all << 32 | u64::from(dword)));
        dwords.or_else(|| self.word(register).copied())
    }

    pub fn set(&mut self, register: Register, value: u64) -> Option<()> {
        if register == PC {
            // Or the kernel would step back over a system call that the thread is no longer in.
            self.general.orig_rax = u64::MAX;
        }
        match self.dwords(register) {
            Some(dwords) => dwords
                .iter_mut()
                .zip([value, value >> 32])
                .for_each(|(dword, bits)| *dword = bits as u32),
            None => *self.word(register)? = value,
        }
        Some(())
    }

    /// Empties the x87 stack and clears the direction flag, as a function expects on entry.
    pub fn prepare_for_call(&mut self) {
        const DIRECTION_FLAG: u64 = 1 << 10;
        self.general.eflags &= !DIRECTION_FLAG;
        (self.float.swd, self.float.ftw) = (0, 0);
    }

    fn dwords(&mut self, register: Register) -> Option<&mut [u32]> {
        let (number, half) = match register.0.checked_sub(UPPER_HALF) {
            Some(number) => (number, 2),
            None => (register.0, 0),
        };
        let (bank, index) = match number {
            _ if register == MXCSR => return Some(std::slice::from_mut(&mut self.float.mxcsr)),
            FIRST_XMM..FIRST_X87 => (&mut self.float.xmm_space[..], number - FIRST_XMM),
            FIRST_X87.. => (&mut self.float.st_space[..], number - FIRST_X87),
            _ => return None,
        };
        bank.get_mut(usize::from(index) * 4 + half..)?.get_mut(..2)
    }

    fn word(&mut self, register: Register) -> Option<&mut u64> {
        let general = &mut self.general;
        Some(match register.0 {
            0 => &mut general.rax,
            1 => &mut general.rdx,
            2 => &mut general.rcx,
            3 => &mut general.rbx,
            4 => &mut general.rsi,
            5 => &mut general.rdi,
            6 => &mut general.rbp,
            7 => &mut general.rsp,
            8 => &mut general.r8,
            9 => &mut general.r9,
            10 => &mut general.r10,
            11 => &mut general.r11,
            12 => &mut general.r12,
            13 => &mut general.r13,
            14 => &mut general.r14,
            15 => &mut general.r15,
            16 => &mut general.rip,
            49 => &mut general.eflags,
            50 => &mut general.es,
            51 => &mut general.cs,
            52 => &mut general.ss,
            53 => &mut general.ds,
            54 => &mut general.fs,
            55 => &mut general.gs,
            58 => &mut general.fs_base,
            59 => &mut general.gs_base,
            _ => return None,
        })
    }
}
