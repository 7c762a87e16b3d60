//! Streams of instructions. An input's first byte chooses the target, and the rest is its code.

use std::os::unix::fs::FileExt;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::Result;
use wavebreak_gpu::queue::QueueActivity;
use wavebreak_gpu::{
    AddressSpace, Buffer, Config, Devices, Fault, Gpu, Interrupts, Launch, Poll, Queue, Rights,
    Schedule, Scratch, Simd,
};
use wavebreak_isa::{Target, decode, opcodes};
use wavebreak_object::KernelDescriptor;

use crate::Subject;

const PAGE: u64 = 4096;
/// Registers start as zeros and small numbers, which makes many of them good addresses.
const DATA: u64 = 0;
const DATA_BYTES: u64 = 4 * PAGE;
/// The code is read-only, and follows the data both for the GPU and for the host.
const CODE: u64 = DATA + DATA_BYTES;
/// Enough for their code to be compiled.
const GROUPS: u32 = 120;
/// Code that has not ended by then is taken for an endless loop, from which the GPU must come back.
const PATIENCE: Duration = Duration::from_millis(20);

pub const DECODING: Subject = Subject { name: "instructions", specimens, try_input: disassemble };

pub const RUNNING: Subject = Subject {
    name: "instruction-streams",
    specimens: || Ok(specimens()?.into_iter().filter(|input| run(input)).collect()),
    try_input: run,
};

fn split(input: &[u8]) -> Option<(usize, &[u8])> {
    input.split_first().map(|(&first, code)| (usize::from(first) % Target::DISTINCT.len(), code))
}

/// A seeded sample of the opcodes, each with its other fields zero.
fn specimens() -> Result<Vec<Vec<u8>>> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut specimens = Vec::new();
    for (number, target) in (0..).zip(Target::DISTINCT) {
        for (_, bits) in opcodes(target).filter(|_| random.u8(..8) == 0) {
            let bytes = u128::from(bits).to_le_bytes();
            if let Ok(instruction) = decode(target, target.default_wave_size(), &bytes) {
                specimens.push([&[number], &bytes[..instruction.size.into()]].concat());
            }
        }
    }
    Ok(specimens)
}

fn disassemble(input: &[u8]) -> bool {
    let Some((number, mut code)) = split(input) else { return false };
    let target = Target::DISTINCT[number];
    while let Ok(instruction) = decode(target, target.default_wave_size(), code) {
        assert!(!instruction.to_string().is_empty());
        code = &code[instruction.size.into()..];
    }
    code.is_empty()
}

struct OneLaunch {
    space: Arc<AddressSpace>,
    launch: Option<Launch>,
    has_succeeded: Sender<bool>,
}

impl Queue for OneLaunch {
    fn poll(&mut self) -> Poll {
        self.launch.take().map_or(Poll::Idle, Poll::Launch)
    }

    fn activity(&mut self) -> QueueActivity {
        QueueActivity::Empty
    }

    fn dispatch_ended(&mut self, outcome: Result<(), &Fault>) {
        let _ = self.has_succeeded.send(outcome.is_ok());
    }

    fn space(&self) -> &Arc<AddressSpace> {
        &self.space
    }
}

struct Unheard;

impl Interrupts for Unheard {
    fn raise(&self, _: u32) {}
}

fn run(input: &[u8]) -> bool {
    static GPUS: LazyLock<Vec<Gpu>> = LazyLock::new(|| {
        let start = |target| {
            let (devices, schedule) = (Devices::default(), Schedule::Ordered { seed: 0 });
            let config =
                Config { target, devices, schedule, simd: Simd::best(), observer: Arc::new(()) };
            Gpu::new(config).expect("a thread can be started")
        };
        Target::DISTINCT.into_iter().map(start).collect()
    });
    let Some((number, code)) = split(input).filter(|(_, code)| code.len() < PAGE as usize / 2)
    else {
        return false;
    };
    try_running(&GPUS[number], code).expect("there is room")
}

/// Says whether it did not fault. It panics if memory that the code may not write has changed.
fn try_running(gpu: &Gpu, code: &[u8]) -> Result<bool> {
    let end = opcodes(gpu.target()).find(|(name, _)| *name == "s_endpgm").map_or(0, |(_, it)| it);
    let mut page = code.to_vec();
    page.resize(code.len().next_multiple_of(4), 0);
    page.extend((end as u32).to_le_bytes().iter().cycle().take(PAGE as usize - page.len()));
    let (file, space) = (tempfile::tempfile()?, AddressSpace::new(0));
    file.write_all_at(&page, CODE)?;
    for (address, bytes, write) in [(CODE, PAGE, false), (DATA, DATA_BYTES, true)] {
        let rights = Rights { write, execute: !write, gpus: 1 };
        space.map(address, Buffer::map_file(&file, address, bytes)?, rights)?;
    }

    let ((has_succeeded, outcome), launch) = (channel(), Some(launch(space.clone())));
    let queue = gpu.add_queue(Box::new(OneLaunch { space, launch, has_succeeded }));
    let has_faulted = outcome.recv_timeout(PATIENCE) == Ok(false);
    gpu.remove_queue(queue);
    // It drops the decoded code, of which ten GPUs would keep more than libFuzzer allows.
    let mut paused = gpu.pause();
    paused.breakpoints_changed();
    paused.resume();
    let mut after = vec![0; page.len()];
    file.read_exact_at(&mut after, CODE)?;
    assert!(after == page, "the code has written to read-only memory");
    Ok(!has_faulted)
}

fn launch(space: Arc<AddressSpace>) -> Launch {
    let mut descriptor = KernelDescriptor::parse(&[0; KernelDescriptor::SIZE]);
    // Many registers, waves of 32 lanes where there are any, and the group's number in a scalar.
    (descriptor.rsrc1, descriptor.properties, descriptor.rsrc2) = (31, 1 << 10, 1 << 7 | 6 << 1);
    Launch {
        space,
        gpu: 0,
        compute_units: Devices::default().compute_units,
        interrupts: Arc::new(Unheard),
        packet_address: 0,
        packet_index: 0,
        packet_slot: 0,
        queue_address: 0,
        kernel_object: CODE,
        descriptor,
        kernarg_address: 0,
        grid: [GROUPS * 64 - 7, 1, 1],
        group_size: [64, 1, 1],
        group_segment_size: 512,
        private_segment_size: 16,
        scratch: Scratch { base: DATA, descriptor: [0; 4], bytes_per_wave: 1024, waves: 8 },
        save_area: Default::default(),
    }
}
