//! A core that is yet to be written. A back end gives the host's half, and adds the GPU's.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use wavebreak_corefile::live::Process;
use wavebreak_corefile::notes::own::{self, Extras};
use wavebreak_corefile::notes::{CoreState, Notes};
use wavebreak_corefile::{Destination, Segment, WriteError};
use wavebreak_gpu::Home;
use wavebreak_symbols::Module;
use wavebreak_symbols::lanes::lanes_of;

use crate::backend::devices::{Agent, Dispatch, Queue};
use crate::backend::{BuiltSource, Contents, LoadedCode, Thread, Wave};
use crate::data::Signal;
use crate::error::{Error, Result};

/// Gives how much it could read.
type Reader = Box<dyn Fn(u64, &mut [u8]) -> io::Result<usize>>;

pub struct Dump {
    notes: Notes,
    segments: Vec<Segment>,
    read: Reader,
}

/// What a core says to look at first.
pub struct Highlight<'a> {
    pub thread: &'a dyn Thread,
    pub lane: usize,
    pub signal: Option<Signal>,
    pub cause: Option<String>,
}

pub(super) fn identity(wave: &Wave) -> own::Wave {
    own::Wave { dispatch: wave.dispatch, group: wave.group, index_in_group: wave.index_in_group }
}

impl<'a> Highlight<'a> {
    /// With the first of `lanes`.
    pub(in crate::backend) fn of_wave(
        thread: &'a dyn Thread,
        lanes: u64,
        fault: Option<crate::backend::Fault>,
    ) -> Self {
        let (signal, cause) = fault.map(|fault| (fault.signal, fault.cause)).unzip();
        Self { thread, lane: lanes_of(lanes).next().unwrap_or(0), signal, cause }
    }
}

impl Dump {
    pub(in crate::backend) fn new(notes: Notes, segments: Vec<Segment>, read: Reader) -> Self {
        Self { notes, segments, read }
    }

    fn extras(&mut self) -> &mut Extras {
        self.notes.extras.get_or_insert_default()
    }

    /// The waves must be in their queues' save areas.
    pub(in crate::backend) fn add_gpu(
        &mut self,
        state: CoreState,
        agents: Vec<Agent>,
        queues: Vec<Queue>,
        dispatches: Vec<Dispatch>,
    ) {
        self.notes.gpu = Some(state);
        let extras = self.extras();
        extras.device_names = agents.into_iter().map(|it| (it.gpu_id, it.device_name)).collect();
        extras.queue_numbers = queues.iter().map(|queue| (queue.queue_id, queue.number)).collect();
        let note =
            |Dispatch { number, queue, packet_index, waiting_groups, launched_by, .. }| {
                own::Dispatch { number, queue, packet_index, waiting_groups, launched_by }
            };
        extras.dispatches = dispatches.into_iter().map(note).collect();
    }

    /// `built_source` is as [`crate::backend::Backend::built_source`].
    pub(in crate::backend) fn add_code(
        &mut self,
        code: Vec<LoadedCode>,
        built_source: impl Fn(&Path, Option<[u8; 16]>) -> Option<BuiltSource>,
    ) {
        let (mut objects, mut sources) = (Vec::new(), BTreeMap::new());
        for LoadedCode { name, contents, load_bias } in code {
            let Contents::Gpu(bytes) = contents else { continue };
            objects.push(own::CodeObject { uri: name, load_bias, bytes: bytes.to_vec() });
            for file in Module::parse(bytes).iter().flat_map(Module::source_files) {
                let key = (file.path.clone(), file.md5);
                sources.entry(key).or_insert_with(|| built_source(&file.path, file.md5));
            }
        }
        let note = |((path, md5), built): ((std::path::PathBuf, _), Option<BuiltSource>)| {
            let BuiltSource { text, original } = built?;
            let original = original.map(Into::into);
            Some(own::Source { path: path.into(), md5, text: text.to_vec(), original })
        };
        let extras = self.extras();
        (extras.code_objects, extras.sources) =
            (objects, sources.into_iter().filter_map(note).collect());
    }

    /// Keeps where the inactive lanes of a wave left off.
    pub(in crate::backend) fn add_departures(&mut self, thread: &dyn Thread) {
        let Some(wave) = thread.wave() else { return };
        let mut places: BTreeMap<_, u64> = BTreeMap::new();
        for lane in lanes_of(!thread.active_lanes()).take_while(|lane| *lane < wave.used_lanes()) {
            if let Some(place) = thread.left_off(lane) {
                *places.entry((place.pc, place.stack_pointer)).or_default() |= 1 << lane;
            }
        }
        let wave = identity(&wave);
        let note = |((pc, stack_pointer), lanes)| own::Departure { wave, lanes, pc, stack_pointer };
        self.extras().departures.extend(places.into_iter().map(note));
    }

    /// Adds the GPU memory that the program has not mapped at its GPU address.
    pub(in crate::backend) fn add_gpu_memory(&mut self, homes: Vec<Home>) -> io::Result<()> {
        let (mut processes, mut added) = (BTreeMap::new(), BTreeMap::new());
        let own = self.segments.clone();
        for Home { address, size, pid, address_there } in homes {
            let below_end = own.partition_point(|segment| segment.address < address + size);
            if own[..below_end].last().is_some_and(|last| last.address + last.size > address) {
                continue;
            }
            let (process, _) = match processes.entry(pid) {
                std::collections::btree_map::Entry::Occupied(known) => known.into_mut(),
                new => new.or_insert((
                    Process::open(pid as u32)?,
                    File::open(format!("/proc/{pid}/mem"))?,
                )),
            };
            for segment in process.segments(address_there..address_there + size)? {
                let address = segment.address - address_there + address;
                self.segments.push(Segment { address, ..segment });
            }
            added.insert(address, (size, pid, address_there));
        }
        let read_own = std::mem::replace(&mut self.read, Box::new(|_, _| Ok(0)));
        self.read = Box::new(move |address, out| match added.range(..=address).next_back() {
            Some((start, (size, pid, there))) if address - start < *size => {
                Ok(processes[pid].1.read_at(out, there + (address - start)).unwrap_or(0))
            }
            _ => read_own(address, out),
        });
        Ok(())
    }

    /// Stores these instructions, by their addresses, in place of the breakpoints that are there.
    pub(in crate::backend) fn restore(&mut self, originals: BTreeMap<u64, [u8; 4]>) {
        let read = std::mem::replace(&mut self.read, Box::new(|_, _| Ok(0)));
        self.read = Box::new(move |address, out| {
            let length = read(address, out)?;
            for (at, original) in originals.range(address..address + length as u64) {
                out[(at - address) as usize..]
                    .iter_mut()
                    .zip(original)
                    .for_each(|(byte, was)| *byte = *was);
            }
            Ok(length)
        });
    }

    /// Whether it is of the process that a thread is in.
    pub(crate) fn holds(&self, thread: &dyn Thread) -> bool {
        let mut dispatches = self.notes.extras.iter().flat_map(|extras| &extras.dispatches);
        thread.host().is_some_and(|host| host.pid == self.notes.host.pid)
            || thread.wave().is_some_and(|wave| dispatches.any(|it| it.number == wave.dispatch))
    }

    /// Nothing is left at `path`, or changed there, unless this succeeds.
    pub fn write(
        mut self,
        path: &Path,
        highlight: Option<Highlight>,
        is_cancelled: impl Fn() -> bool,
    ) -> Result<()> {
        if let Some(Highlight { thread, lane, signal, cause }) = highlight {
            let (tid, signal) = (thread.host().map(|host| host.tid), signal.map(|it| it.number));
            let wave = thread.wave().as_ref().map(identity);
            self.extras().stop =
                Some(own::Stop { thread: tid, wave, lane: lane as u8, signal, cause });
            // Other debuggers start in the first thread, and take its signal for the process's.
            let threads = &mut self.notes.host.threads;
            threads.sort_by_key(|thread| Some(thread.tid) != tid);
            threads.iter_mut().for_each(|thread| thread.signal = signal.unwrap_or(0));
        }
        let read = |address, out: &mut [u8]| match is_cancelled() {
            true => Err(io::ErrorKind::Interrupted.into()),
            false => (self.read)(address, out),
        };
        let written =
            Destination::create(path).and_then(|file| file.write(&self.notes, self.segments, read));
        written.map_err(|cause| match cause {
            WriteError::System(error) if error.kind() == io::ErrorKind::Interrupted => {
                Error::Cancelled
            }
            cause => Error::UnwritableCore { path: path.into(), cause },
        })
    }
}
