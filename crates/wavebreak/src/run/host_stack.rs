//! Where in the program a call into the runtime was made.

use std::fs;
use std::path::Path;

use wavebreak_object::MappedFile;
use wavebreak_symbols::{Module, SourceFrame};

/// How the files that a call passes through are named. The probe is an in-memory file.
const RUNTIME_FILES: [&str; 6] =
    ["memfd:", "libhsa-runtime", "libamdhip", "libamdocl", "libOpenCL", "libc.so"];
/// The compiler makes a function of this name for each kernel, to launch it.
const LAUNCH_STUB: &str = "__device_stub__";

/// A line of `/proc/PID/maps` that names a file.
struct Mapping<'a> {
    start: u64,
    end: u64,
    path: &'a Path,
}

impl<'a> Mapping<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (start, end) = line.split_once(' ')?.0.split_once('-')?;
        let [start, end] = [start, end].map(|text| u64::from_str_radix(text, 16).ok());
        Some(Self { start: start?, end: end?, path: Path::new(&line[line.find('/')?..]) })
    }

    fn is_runtime(&self) -> bool {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        RUNTIME_FILES.iter().any(|prefix| name.starts_with(prefix))
    }
}

/// The innermost frame of a stack of return addresses that is the program's own.
pub fn caller(pid: i32, stack: &[u64]) -> Option<SourceFrame> {
    let maps = fs::read(format!("/proc/{pid}/maps")).ok()?;
    let maps = String::from_utf8_lossy(&maps);
    let mappings: Vec<_> = maps.lines().filter_map(Mapping::parse).collect();
    let frames_at = |address: u64| {
        let mapping = mappings.iter().find(|found| (found.start..found.end).contains(&address))?;
        let first =
            mappings.iter().find(|first| first.path == mapping.path && !first.is_runtime())?;
        let module = Module::parse(MappedFile::open(mapping.path).ok()?).ok()?;
        let in_file = (address - first.start).wrapping_add(module.extent().start);
        Some(module.describe(in_file))
    };
    // The call is the instruction before its return address.
    stack.iter().filter_map(|address| frames_at(address - 1)).flatten().find(|frame| {
        let in_header = frame.position.as_ref().is_some_and(|at| is_hip_header(&at.file.path));
        !in_header && !frame.function.as_ref().is_some_and(|name| name.contains(LAUNCH_STUB))
    })
}

fn is_hip_header(path: &Path) -> bool {
    path.ancestors().any(|folder| folder.ends_with("include/hip"))
}
