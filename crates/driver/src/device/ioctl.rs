//! From a system call to the function that serves it, and back.

use std::io;
use std::time::Instant;

use bytemuck::Pod;
use nix::errno::Errno;
use wavebreak_gpu::{LDS_APERTURE, PRIVATE_APERTURE, clock};
use wavebreak_kfd::process::{
    Apertures, ClockCounters, GetApertures, RuntimeEnable, SetTrapHandler, TileConfig,
    VendorDebugTrap, Version, XnackMode,
};
use wavebreak_kfd::{Command, Request, drm, event, memory, queue};

use super::events::BRIEF_HOLD;
use super::model::{FIRST_ADDRESS, LAST_ADDRESS, gpu_id};
use super::{Device, probe};
use crate::intercept::Call;
use crate::remote::Remote;
use crate::{FileSizeLimit, Problem};

/// The first on which ROCr offers its virtual memory calls.
pub const KFD_VERSION: Version = Version { major: 1, minor: 15 };
const VENDOR_DEBUG_VERSION: [u32; 2] = [10, 3];
const APERTURE_SIZE: u64 = 1 << 32;
/// Those of every GPU.
pub const APERTURES: Apertures = Apertures {
    lds_base: LDS_APERTURE,
    lds_limit: LDS_APERTURE + APERTURE_SIZE - 1,
    scratch_base: PRIVATE_APERTURE,
    scratch_limit: PRIVATE_APERTURE + APERTURE_SIZE - 1,
    gpuvm_base: FIRST_ADDRESS,
    gpuvm_limit: LAST_ADDRESS,
    gpu_id: 0,
    pad: 0,
};

/// Why an ioctl fails.
pub enum Refusal {
    /// A failure that a correct program can meet, and its user need not hear of.
    Plain(Errno),
    /// It must wait for a debugger. It is held for a moment, and the runtime then asks again.
    NotYet,
    Invalid(&'static str),
    BadPointer,
    Unsupported,
    FileSize(FileSizeLimit),
    NoMemory(io::Error),
}

/// The caller's memory could not be read or written.
impl From<Errno> for Refusal {
    fn from(_: Errno) -> Self {
        Self::BadPointer
    }
}

pub fn ensure(condition: bool, otherwise: &'static str) -> Result<(), Refusal> {
    if condition { Ok(()) } else { Err(Refusal::Invalid(otherwise)) }
}

/// An ioctl's arguments, still in the caller's memory.
#[derive(Clone, Copy)]
pub struct Arguments {
    pub request: Request,
    pub caller: Remote,
    address: u64,
}

impl Arguments {
    /// Copies the arguments in and out around `serve`. As in the kernel, what the caller's version
    /// of the structure lacks reads as zero.
    pub fn with<T: Pod>(
        self,
        serve: impl FnOnce(&mut T) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        let mut value = T::zeroed();
        let size = self.request.size().min(size_of::<T>());
        if self.request.has_input() {
            self.caller.read(self.address, &mut bytemuck::bytes_of_mut(&mut value)[..size])?;
        }
        serve(&mut value)?;
        if self.request.has_output() {
            self.caller.write(self.address, &bytemuck::bytes_of(&value)[..size])?;
        }
        Ok(())
    }

    /// For a query whose answer does not depend on the arguments.
    pub fn fill<T: Pod>(self, fill: impl FnOnce(&mut T)) -> Result<(), Refusal> {
        self.with(|value| {
            fill(value);
            Ok(())
        })
    }
}

impl Device {
    pub fn ioctl(&mut self, call: Call) {
        let request = Request(call.arguments[1] as u32);
        let arguments = Arguments { request, caller: call.memory(), address: call.arguments[2] };
        let command = Command::from_number(request.number());
        let command = command.filter(|_| request.kind() == Request::KFD_TYPE);
        let of_render_node = drm::Command::from_number(request.number())
            .filter(|_| request.kind() == Request::DRM_TYPE);
        let result = match command {
            _ if probe::REQUESTS.contains(&request.0) => self.serve_probe(request.0, arguments),
            // A child inherits the descriptor, but not the GPU.
            _ if !self.process.has_thread(call.thread) => Err(Refusal::Plain(Errno::EBADF)),
            Some(Command::WaitEvents) => {
                match self.events.prepare_wait(&call, self.process.has_debugger()) {
                    Ok(wait) => {
                        // A new wait is likely to be for work that has just been queued.
                        if !self.events.take_is_repeat(call.thread) {
                            self.machine.gpu.wake();
                        }
                        return self.events.wait(call, wait);
                    }
                    Err(refusal) => Err(refusal),
                }
            }
            Some(command) => self.serve(command, arguments, &call),
            None if let Some(command) = of_render_node => {
                self.serve_render_node(command, arguments, &call)
            }
            None => Err(Refusal::Unsupported),
        };
        if let Err(Refusal::NotYet) = result {
            return self.held_calls.push((call, Instant::now() + BRIEF_HOLD));
        }
        let name = command
            .map(Command::name)
            .or(of_render_node.map(drm::Command::name))
            .unwrap_or("unknown");
        // A thread that was killed in the call has lost its memory, which is no fault of its own.
        if result.is_ok() || call.is_waiting() {
            call.finish(result.map_err(|refusal| self.report(refusal, request, name)));
        }
    }

    fn serve(
        &mut self,
        command: Command,
        arguments: Arguments,
        call: &Call,
    ) -> Result<(), Refusal> {
        let caller = arguments.caller;
        match command {
            Command::GetVersion => arguments.fill(|version| *version = KFD_VERSION),
            Command::GetClockCounters => arguments.fill(|counters: &mut ClockCounters| {
                let now = clock::nanoseconds();
                (counters.gpu, counters.cpu, counters.system) = (now, now, now);
                counters.system_frequency = 1_000_000_000;
            }),
            Command::GetProcessApertures => {
                arguments.with(|request| self.apertures(request, caller))
            }
            Command::GetTileConfig => arguments.fill(|config: &mut TileConfig| {
                (config.tile_configs, config.macro_tile_configs) = (0, 0);
            }),
            Command::SetXnackMode => arguments.with(|mode: &mut XnackMode| {
                if mode.enabled > 0 {
                    return Err(Refusal::Plain(Errno::EPERM));
                }
                mode.enabled = 0;
                Ok(())
            }),
            // The topology offers no SVM, but runtimes still ask after a memory fault.
            Command::Svm => Err(Refusal::Plain(Errno::EPERM)),
            // These set up hardware that the software GPU does without.
            Command::AcquireVm
            | Command::SetMemoryPolicy
            | Command::SetScratchBackingVa
            | Command::SetCuMask => Ok(()),
            // Every queue can use all the resources, and runtimes count from the first anyway.
            Command::AllocateQueueSync => Ok(()),
            Command::SetTrapHandler => arguments.with(|request: &mut SetTrapHandler| {
                let gpu = self.machine.model.gpu_with_id(request.gpu_id)?;
                self.set_trap_handler(gpu, request.code_address);
                Ok(())
            }),
            Command::RuntimeEnable => arguments.with(|request: &mut RuntimeEnable| {
                let has = |mode| request.mode & mode != 0;
                let r_debug = has(RuntimeEnable::MODE_ENABLE).then_some(request.r_debug);
                self.announce_runtime(r_debug, has(RuntimeEnable::MODE_TTMP_SETUP))
            }),
            Command::VendorDebugTrap => arguments.with(|request| self.vendor_debug_trap(request)),

            Command::AllocateMemory => {
                let unbilled = self.process.activity().allocations.overhead();
                arguments.with(|request| self.memory.allocate(request, caller, unbilled))
            }
            Command::FreeMemory => {
                self.machine.exports.lock().sweep();
                arguments.with(|request: &mut memory::Free| self.memory.free(request.handle))
            }
            Command::MapMemory | Command::UnmapMemory => arguments.with(|request| {
                self.memory.set_mapped(request, caller, command == Command::MapMemory)
            }),
            Command::AvailableMemory => arguments.with(|request: &mut memory::Available| {
                let gpu = self.machine.model.gpu_with_id(request.gpu_id)?;
                let unbilled = self.process.activity().allocations.overhead();
                request.bytes = self.memory.vram[usize::from(gpu)].left(unbilled);
                Ok(())
            }),

            Command::ExportDmaBuf => arguments.with(|request| self.export_dma_buf(request, call)),
            Command::DmaBufInfo => arguments.with(|info| self.describe_dma_buf(info, call)),
            Command::ImportDmaBuf => arguments.with(|request| self.import_dma_buf(request, call)),
            Command::ExportByName => arguments.with(|request| self.export_by_name(request)),
            Command::ImportByName => arguments.with(|request| self.import_by_name(request)),

            Command::CreateQueue => arguments.with(|request| self.queues.create(request)),
            Command::UpdateQueue => arguments.with(|request| self.queues.update(request)),
            Command::DestroyQueue => {
                arguments.with(|request: &mut queue::Destroy| self.queues.destroy(request.id))
            }

            Command::CreateEvent => arguments.with(|request: &mut event::Create| {
                if request.page_offset != 0 {
                    self.events.set_page(self.memory.place(request.page_offset)?)?;
                }
                self.events.create(request)
            }),
            Command::DestroyEvent => {
                arguments.with(|event: &mut event::Id| self.events.destroy(event.id))
            }
            Command::SetEvent => arguments.with(|event: &mut event::Id| self.events.set(event.id)),
            Command::ResetEvent => {
                arguments.with(|event: &mut event::Id| self.events.reset(event.id))
            }
            Command::WaitEvents | Command::DebugTrap => unreachable!("these keep their calls"),
            _ => Err(Refusal::Unsupported),
        }
    }

    fn apertures(&self, request: &mut GetApertures, caller: Remote) -> Result<(), Refusal> {
        let gpus = self.machine.model.devices.indices();
        let mut all =
            Vec::from_iter(gpus.map(|gpu| Apertures { gpu_id: gpu_id(gpu), ..APERTURES }));
        if request.nodes > 0 {
            all.truncate(request.nodes as usize);
            caller.write(request.apertures_address, bytemuck::cast_slice(&all))?;
        }
        request.nodes = all.len() as u32;
        Ok(())
    }

    fn vendor_debug_trap(&mut self, request: &mut VendorDebugTrap) -> Result<(), Refusal> {
        match request.operation {
            VendorDebugTrap::GET_VERSION => {
                request.data[..2].copy_from_slice(&VENDOR_DEBUG_VERSION)
            }
            VendorDebugTrap::RUNTIME_ENABLE => {
                let [enable, ttmp_setup, ..] = request.data;
                self.announce_runtime((enable != 0).then_some(request.pointer), ttmp_setup != 0)?;
            }
            _ => return Err(Refusal::Unsupported),
        }
        Ok(())
    }

    /// Tells the user of a refusal, the first time, and returns the error for the program.
    fn report(&mut self, refusal: Refusal, request: Request, name: &'static str) -> Errno {
        let pid = self.process.pid();
        let bad = |errno, reason| (errno, reason, Problem::BadIoctl { pid, name, reason });
        let (errno, reason, problem) = match refusal {
            Refusal::Plain(errno) => return errno,
            Refusal::NotYet => return Errno::EINTR,
            Refusal::Invalid(reason) => bad(Errno::EINVAL, reason),
            Refusal::BadPointer => {
                bad(Errno::EFAULT, "a pointer leads outside the process's memory")
            }
            Refusal::Unsupported => (
                Errno::EINVAL,
                "unsupported",
                Problem::UnsupportedIoctl { pid, name, request: request.0 },
            ),
            Refusal::FileSize(limit) => (Errno::ENOMEM, "file size", Problem::FileSize(limit)),
            Refusal::NoMemory(error) => {
                let action = "allocate GPU memory";
                (Errno::ENOMEM, action, Problem::System { action, cause: error.to_string() })
            }
        };
        if self.reported.insert((request.number(), reason)) {
            self.machine.report(problem);
        }
        errno
    }
}
