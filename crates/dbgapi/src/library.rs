//! The attached processes, and finding the one that a handle belongs to.

use std::sync::Arc;

use wavebreak_hardware::{self as hardware, Numbering};

use crate::Result;
use crate::abi::{ClientProcessId, Out, ProcessId, Status, WaveId};
use crate::process::Attached;

#[derive(Default)]
pub struct Library {
    processes: Vec<Attached>,
    numbering: Arc<Numbering>,
}

impl Library {
    pub fn attach(&mut self, client: ClientProcessId, id: Out<ProcessId>) -> Result {
        Status::ErrorInvalidArgument.unless(client.0 != 0 && !id.is_null())?;
        Status::ErrorAlreadyAttached
            .unless(self.processes.iter().all(|known| known.client != client))?;
        let process = Attached::new(client, self.numbering.clone())?;
        id.set(process.id);
        self.processes.push(process);
        Ok(())
    }

    pub fn detach(&mut self, id: ProcessId) -> Result {
        let index = self.processes.iter().position(|process| process.id == id);
        self.processes.remove(index.ok_or(Status::ErrorInvalidProcessId)?).detach()
    }

    pub fn detach_all(self) -> Result {
        let results: Vec<_> = self.processes.into_iter().map(Attached::detach).collect();
        results.into_iter().collect()
    }

    pub fn owner(
        &mut self,
        invalid: Status,
        owns: impl Fn(&Attached) -> bool,
    ) -> Result<&mut Attached> {
        self.processes.iter_mut().find(|process| owns(process)).ok_or(invalid)
    }

    /// The first process in which `look` finds something, and what it finds.
    pub fn find<'a, T>(
        &'a self,
        look: impl Fn(&'a Attached) -> Option<T>,
    ) -> Option<(&'a Attached, T)> {
        self.processes.iter().find_map(|process| Some((process, look(process)?)))
    }

    pub fn process(&mut self, id: ProcessId) -> Result<&mut Attached> {
        self.owner(Status::ErrorInvalidProcessId, |process| process.id == id)
    }

    /// That one process, or all of them for the null handle.
    pub fn chosen(&mut self, id: ProcessId) -> Result<&mut [Attached]> {
        if id.0 == 0 { Ok(&mut self.processes) } else { self.process(id).map(std::slice::from_mut) }
    }

    pub fn wave(&mut self, id: WaveId) -> Result<(&mut Attached, hardware::WaveId)> {
        let id = hardware::WaveId(id.0);
        Ok((self.owner(Status::ErrorInvalidWaveId, |process| process.gpu.wave(id).is_ok())?, id))
    }
}
