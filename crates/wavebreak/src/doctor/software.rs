//! The installed runtimes and compilers.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use wavebreak_driver::Program;
use wavebreak_object::MappedFile;

use super::Check;
use super::devices::Refusal;

/// The starts of the versions, in the libraries' file names, that the test suite runs on.
const TESTED_HSA: [&str; 3] = ["1.5.", "1.13.", "1.14."];
const TESTED_HIP: [&str; 3] = ["5.2.", "5.7.", "6.3."];

const INSTALL_HIP: &str = "sudo apt-get install hipcc libamdhip64-dev (Debian, Ubuntu)";
const OPENCL_VENDORS: &str = "/etc/OpenCL/vendors";
/// A target is named, as hipcc would otherwise start the runtime to look for one.
const COMPILERS: [(&str, &[&str]); 3] =
    [("hipcc", &["--offload-arch=gfx90a"]), ("amdclang++", &[]), ("clang++", &[])];

struct Library {
    path: PathBuf,
    version: String,
}

/// In each list, the first is the one that a program would usually load.
pub struct Runtimes {
    hsa: Vec<Library>,
    hip: Vec<Library>,
}

impl Runtimes {
    pub fn find() -> Self {
        let folders = library_folders();
        Self { hsa: find(&folders, "libhsa-runtime64.so."), hip: find(&folders, "libamdhip64.so.") }
    }

    /// Why no installed runtime can drive a GPU. Each holds the names of the targets that it knows.
    pub fn refusal(&self, target: &str) -> Option<Refusal> {
        let knows = |library: &Library| {
            let file = MappedFile::open(&library.path);
            file.is_ok_and(|file| file.windows(target.len()).any(|name| name == target.as_bytes()))
        };
        let Some(usual) = self.hsa.first() else {
            return Some(("no runtime is installed".into(), INSTALL_HIP.into()));
        };
        let cure = match self.hsa.iter().position(knows) {
            Some(0) => return None,
            Some(other) => {
                let folder = self.hsa[other].path.parent()?.display();
                format!("use the one that does: export LD_LIBRARY_PATH={folder}")
            }
            None => format!("install a ROCm that is new enough for {target}"),
        };
        Some((format!("the HSA runtime {} does not know {target}", usual.version), cure))
    }
}

fn rocm_folders() -> impl Iterator<Item = PathBuf> {
    let named = ["ROCM_PATH", "CONDA_PREFIX"].into_iter().filter_map(env::var_os);
    named.map(PathBuf::from).chain(["/opt/rocm".into()])
}

/// In the dynamic linker's order, then where ROCm is installed without the linker's knowing.
fn library_folders() -> Vec<PathBuf> {
    let mut folders =
        Vec::from_iter(env::split_paths(&env::var_os("LD_LIBRARY_PATH").unwrap_or_default()));
    let cache = output(Command::new("/sbin/ldconfig").arg("-p"));
    let paths = cache.lines().filter_map(|line| Path::new(line.split_once(" => ")?.1).parent());
    for folder in paths.map(PathBuf::from).chain(rocm_folders().map(|rocm| rocm.join("lib"))) {
        if !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    folders
}

/// The version is the rest of the name of the file that the links lead to.
fn find(folders: &[PathBuf], prefix: &str) -> Vec<Library> {
    let version = |path: &Path| Some(path.file_name()?.to_str()?.strip_prefix(prefix)?.to_owned());
    let mut found = Vec::<Library>::new();
    let files = folders.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
    for path in files.filter(|path| version(path).is_some()).flat_map(fs::canonicalize) {
        if !found.iter().any(|known| known.path == path) {
            found.extend(version(&path).map(|version| Library { path, version }));
        }
    }
    found
}

fn output(command: &mut Command) -> String {
    let output = command.stdin(Stdio::null()).output();
    output.map_or(String::new(), |output| String::from_utf8_lossy(&output.stdout).into())
}

pub fn checks(runtimes: &Runtimes) -> Vec<Check> {
    let mut checks = Vec::new();
    if runtimes.hsa.is_empty() {
        let text =
            "no ROCm runtime (libhsa-runtime64) is installed, and every GPU program needs one";
        checks.push(Check::problem(text, INSTALL_HIP));
    } else if runtimes.hip.is_empty() {
        checks.push(Check::note("no HIP runtime is installed").then(INSTALL_HIP));
    }
    checks.extend(runtimes.hsa.iter().map(|library| library.check("HSA runtime", &TESTED_HSA)));
    checks.extend(runtimes.hip.iter().map(|library| library.check("HIP runtime", &TESTED_HIP)));
    checks.push(opencl());
    let compilers: Vec<_> =
        COMPILERS.iter().filter_map(|&(name, flags)| compiler(name, flags)).collect();
    if compilers.is_empty() {
        checks.push(Check::note("no HIP compiler is installed").then(INSTALL_HIP));
    }
    checks.extend(compilers);
    if let Some(version) = env::var_os("HSA_OVERRIDE_GFX_VERSION") {
        checks.push(Check::note(format!(
            "HSA_OVERRIDE_GFX_VERSION makes the runtime take every real GPU for version {}",
            version.display()
        )));
    }
    checks
}

impl Library {
    fn check(&self, name: &str, tested: &[&str]) -> Check {
        let text = format!("{name} {}, at {}", self.version, self.path.display());
        if tested.iter().any(|start| self.version.starts_with(start)) {
            return Check::fine(text);
        }
        let tested = Vec::from_iter(tested.iter().map(|start| start.trim_end_matches('.')));
        Check::note(format!("{text}: not tested with Wavebreak, as {} are", tested.join(", ")))
    }
}

fn opencl() -> Check {
    let vendors = env::var_os("OCL_ICD_VENDORS").unwrap_or_else(|| OPENCL_VENDORS.into());
    let mut files = fs::read_dir(vendors).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_amds = |path: &PathBuf| {
        path.is_file() && fs::read_to_string(path).is_ok_and(|text| text.contains("libamdocl"))
    };
    match files.find(is_amds) {
        Some(path) => Check::fine(format!("AMD's OpenCL driver, registered in {}", path.display())),
        None => Check::note("AMD's OpenCL driver is not installed; only OpenCL programs need it")
            .then("sudo apt-get install rocm-opencl-icd (Debian 13)"),
    }
}

fn compiler(name: &str, flags: &[&str]) -> Option<Check> {
    let mut places =
        [name.into()].into_iter().chain(rocm_folders().map(|at| at.join("bin").join(name)));
    let program =
        places.find_map(|place: PathBuf| Program::find(place.as_os_str(), Vec::new()).ok())?;
    let banner = output(Command::new(&program.path).args(flags).arg("--version"));
    let versions = Vec::from_iter(banner.lines().filter(|line| line.contains(" version")).take(2));
    let path = program.path.display();
    Some(match versions[..] {
        [] => Check::note(format!("the compiler {path} does not say its version")),
        _ => Check::fine(format!("the compiler {path}: {}", versions.join("; "))),
    })
}
