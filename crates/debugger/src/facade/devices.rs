//! GPUs, their queues and dispatches, and the code that is loaded.

use rustc_hash::FxHashSet;
use wavebreak_symbols::SourceFrame;
use wavebreak_symbols::amdgpu::space;
use wavebreak_symbols::location::AddressSpace;

use super::Debugger;
use crate::backend::devices::{Agent, Dispatch, Queue};
use crate::data::{AddressSpaceInfo, Call, DispatchInfo, Library, Listed};
use crate::images::{Loaded, Role};

/// DWARF's number for the space that we treat as the default one.
const GENERIC: u8 = 1;

impl Debugger {
    pub fn agents(&self) -> Vec<Listed<Agent>> {
        let agents = self.run.as_ref().map_or(Vec::new(), |_| self.backend.agents());
        let current = self.current_dispatch().map(|dispatch| dispatch.agent);
        let list = |item: Agent| Listed { is_current: current == Some(item.number), item };
        agents.into_iter().map(list).collect()
    }

    pub fn queues(&self) -> Vec<Listed<Queue>> {
        let queues = self.run.as_ref().map_or(Vec::new(), |_| self.backend.queues());
        let current = self.selected_wave().map(|wave| wave.queue);
        let list = |item: Queue| Listed { is_current: current == Some(item.number), item };
        queues.into_iter().map(list).collect()
    }

    pub fn dispatches(&self) -> Vec<Listed<DispatchInfo>> {
        let current = self.selected_wave().map(|wave| wave.dispatch);
        let list = |dispatch: Dispatch| {
            let kernel = self.images.at(dispatch.process, dispatch.entry).and_then(|code| {
                code.image.module.symbol_at(dispatch.entry.wrapping_sub(code.load_bias))
            });
            Listed {
                is_current: current == Some(dispatch.number),
                item: DispatchInfo { kernel: kernel.map(|symbol| symbol.demangled()), dispatch },
            }
        };
        self.backend.dispatches().into_iter().map(list).collect()
    }

    /// That of the selected wave.
    pub(super) fn current_dispatch(&self) -> Option<Dispatch> {
        let number = self.selected_wave()?.dispatch;
        self.backend.dispatches().into_iter().find(|dispatch| dispatch.number == number)
    }

    /// The host's calls that led to a launch, innermost first.
    pub fn launch_stack(&self, dispatch: &Dispatch) -> Vec<Call> {
        let calls = |&pc: &u64| {
            // A call is the instruction before its return address.
            let inside = pc.wrapping_sub(1);
            let code = self.code_at(inside);
            let unknown = || vec![SourceFrame { function: None, position: None, scope: None }];
            let frames = code.map_or_else(unknown, |code| code.describe(inside));
            frames.into_iter().map(move |at| self.call_at(&at, pc, code.map(|code| code.name)))
        };
        // It starts within our own probe and the runtime, which say nothing about the program.
        let is_systems =
            |pc: &u64| self.code_at(*pc).is_none_or(|code| code.image.role == Role::SystemLibrary);
        let stack = &dispatch.launched_by;
        let own = stack.iter().position(|pc| !is_systems(pc)).unwrap_or(0);
        let mut calls: Vec<_> = stack[own..].iter().flat_map(calls).collect();
        let main = calls.iter().position(|call| call.function.as_deref() == Some("main"));
        calls.truncate(main.map_or(usize::MAX, |level| level + 1));
        calls
    }

    /// The host's libraries, then the code objects.
    pub fn libraries(&self) -> Vec<Library> {
        let mut loaded: Vec<_> = self.images.all_loaded().collect();
        loaded.retain(|loaded| loaded.image.role != crate::images::Role::Program);
        // A child of a fork has the same libraries in the same places.
        let mut seen = FxHashSet::default();
        loaded.retain(|loaded| seen.insert((&loaded.name, loaded.load_bias)));
        loaded.sort_by_key(|loaded| !loaded.image.is_host());
        let describe = |loaded: &Loaded| {
            let module = &loaded.image.module;
            let code = module.sections().into_iter().find(|(name, _)| name == ".text");
            let code = code.map_or_else(|| module.extent(), |(_, addresses)| addresses);
            let [start, end] = [code.start, code.end].map(|at| at.wrapping_add(loaded.load_bias));
            let has_debug_info = module.has_debug_info();
            Library { name: loaded.name.clone(), addresses: start..end, has_debug_info }
        };
        loaded.into_iter().map(describe).collect()
    }

    /// Those of the GPU.
    pub fn address_spaces(&self) -> Vec<AddressSpaceInfo> {
        let wide =
            |name, dwarf_number| AddressSpaceInfo { name, dwarf_number, address_size: 64, null: 0 };
        let narrow = |space: AddressSpace| AddressSpaceInfo {
            name: space::name(space).unwrap_or_default(),
            dwarf_number: space.0,
            address_size: 32,
            null: u32::MAX.into(),
        };
        let narrow = [space::LOCAL, space::PRIVATE_LANE, space::PRIVATE_WAVE].map(narrow);
        let wide = [wide("global", AddressSpace::DEFAULT.0), wide("generic", GENERIC)];
        wide.into_iter().chain(narrow).collect()
    }
}
