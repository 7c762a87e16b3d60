//! Core files, and the expressions that a user types, both through the whole debugger.

use std::cell::RefCell;
use std::fs;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use wavebreak_debugger::backend::{CoreFile, CoreSearch};
use wavebreak_debugger::data::Format;
use wavebreak_debugger::{Debugger, spelling};
use wavebreak_testbed::{Program, Run, Stack, target_folder};

use crate::Subject;

/// Where to change the core, in three bytes, and the two bytes to flip there.
const CHANGE_BYTES: usize = 5;

/// A core is too large to be an input, so an input is a list of changes to one.
pub const FILES: Subject = Subject {
    name: "cores",
    specimens: || {
        let change = |at: u32, bits| [&at.to_le_bytes()[..3], &[bits; 2]].concat();
        Ok([16, 32, 56, 200, 3000, 9000]
            .map(|at| [change(at, 0), change(at + 8, 0)].concat())
            .into())
    },
    try_input: open_changed,
};

pub const EXPRESSIONS: Subject = Subject {
    name: "expressions",
    specimens: || {
        let expressions = [
            "left + centre * -right / 3 % 2 << 1 >> (i > 5 ? 1u : 2l)",
            "tile[slot - 1]@3",
            "*(long *) &signal[count] | ~0x7f & 'a' ^ 017",
            "sizeof(unsigned char[4]) + sizeof tile + (float) 1.5e3",
            "threadIdx.x == 39 && !blockIdx.y || get_global_id(0) >= warpSize",
            "$v0[3] + $s4 + ($exec != 0) + (long) $pc",
            "{int} local#0x10",
            "$own = {1, 2, 3}",
            "\"text\\n\"",
            "smooth::count, &nearest_sample",
        ];
        Ok(expressions.map(Vec::from).into())
    },
    try_input: |input| evaluate(&String::from_utf8_lossy(input)),
};

/// Of the demo, stopped in its kernel.
static CORE: LazyLock<PathBuf> = LazyLock::new(|| save_core().expect("the demo can be debugged"));

fn save_core() -> Result<PathBuf> {
    let (demo, path) = (Program::demo(), target_folder()?.join("testbed/smooth.core"));
    let stop = format!("--ex=break smooth.hip:{} if i == 999", demo.line("STORE")?);
    let mut command = Stack::A.command(target_folder()?.join("debug/wavebreak"))?;
    command.args([
        "debug",
        "--batch",
        &stop,
        "--ex=run",
        &format!("--ex=gcore {}", path.display()),
    ]);
    command.arg(demo.build(Stack::A)?).run()?.success()?;
    Ok(path)
}

/// The host's libraries are not looked for, as reading them would take most of the time.
fn open(path: &Path) -> Option<Debugger> {
    let search = CoreSearch { root: Some(path.into()), ..CoreSearch::default() };
    let core = Arc::new(CoreFile::open(path, None, &search).ok()?);
    let mut debugger = Debugger::new(core.clone());
    debugger.open_core(core);
    Some(debugger)
}

fn open_changed(changes: &[u8]) -> bool {
    static COPY: LazyLock<tempfile::NamedTempFile> = LazyLock::new(|| {
        let copy = tempfile::NamedTempFile::new_in(CORE.with_file_name("")).expect("there is room");
        fs::copy(&*CORE, &copy).map(|_| copy).expect("there is room")
    });
    let flip = || {
        for &[low, middle, high, first, second] in changes.as_chunks::<CHANGE_BYTES>().0 {
            let (at, mut bytes) = (u32::from_le_bytes([low, middle, high, 0]).into(), [0; 2]);
            if COPY.as_file().read_exact_at(&mut bytes, at).is_ok() {
                let flipped = [bytes[0] ^ first, bytes[1] ^ second];
                COPY.as_file().write_all_at(&flipped, at).expect("there is room");
            }
        }
    };
    flip();
    let is_whole = open(COPY.path()).is_some_and(|debugger| {
        let _ = (debugger.threads(), debugger.dispatches(), debugger.lanes());
        debugger.backtrace(20).is_ok() && debugger.locals().is_ok()
    });
    flip();
    is_whole
}

fn evaluate(text: &str) -> bool {
    thread_local! {
        static DEBUGGER: RefCell<Debugger> = RefCell::new(open(&CORE).expect("the core is whole"));
    }
    DEBUGGER.with_borrow_mut(|debugger| {
        let _ = (debugger.type_definition(text), debugger.complete_expression(text));
        let _ = debugger.print_lanes(text, Format::Hexadecimal);
        let value = debugger.value_of(text, Format::Natural);
        value.is_ok_and(|(_, value)| !spelling::plain(&value).is_empty())
    })
}
