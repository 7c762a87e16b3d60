//! The kinds of long work, and how each is put into words.

use std::fmt;
use std::time::Duration;

use wavebreak_driver::Inventory;
use wavebreak_gpu::Gpu;
use wavebreak_report::{counted, one_line};
use wavebreak_symbols::Symbol;

/// Templates make long names, which must not crowd out the counts.
const MAX_NAME_CHARACTERS: usize = 30;

pub struct Work {
    pub title: String,
    count: Option<Count>,
    pub(super) age: Duration,
}

struct Count {
    done: u64,
    total: u64,
    noun: &'static str,
}

impl Work {
    pub(super) fn uncounted(title: &str) -> Self {
        Self { title: title.into(), count: None, age: Duration::ZERO }
    }

    pub(super) fn of_symbols() -> Option<Self> {
        let indexing = wavebreak_symbols::indexing()?;
        let count =
            Count { done: indexing.unit as u64, total: indexing.units as u64, noun: "unit" };
        let count = Some(count).filter(|count| count.total > 1);
        Some(Self { count, ..Self::uncounted("indexing symbols") })
    }

    /// The oldest dispatch that runs. A debugger beneath us may hold its own as long as it likes.
    pub(super) fn of_gpu(gpu: &Gpu, inventory: &Inventory) -> Option<Self> {
        let (dispatch, done) =
            gpu.headway().into_iter().find(|(it, _)| !it.launch.space.is_debugged())?;
        let process = inventory.process(dispatch.launch.space.id())?;
        let kernel = process.program_kernel(dispatch.launch.kernel_object);
        let mut name = kernel.map_or("the runtime's kernel".into(), |name| {
            one_line(&Symbol::function(&name).short_name()).replace('\t', " ")
        });
        if let Some((end, _)) = name.char_indices().nth(MAX_NAME_CHARACTERS) {
            name.replace_range(end.., "...");
        }
        Some(Self {
            count: Some(Count { done, total: dispatch.group_count(), noun: "work-group" }),
            ..Self::uncounted(&format!("{name} (dispatch {})", dispatch.id))
        })
    }

    pub fn percentage(&self) -> Option<u64> {
        let Count { done, total, .. } = self.count.as_ref()?;
        (u128::from(*done) * 100).checked_div((*total).into()).map(|part| part as u64)
    }
}

impl fmt::Display for Work {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.title)?;
        if let Some(Count { done, total, noun }) = &self.count {
            write!(formatter, ": {done} of {}", counted(*total, noun))?;
        }
        match self.age.as_secs() {
            0 => Ok(()),
            seconds => write!(formatter, ", {seconds} s"),
        }
    }
}
