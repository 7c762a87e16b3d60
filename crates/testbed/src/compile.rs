//! Compiling test programs, once for each source, stack and set of flags.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::install::{ROCM_57, ROCM_63, Recipe};
use crate::{Run, Stack, TestGpu, folders};

const DEFAULT_TARGET: &str = "gfx90a";
/// GPU code compares the unsigned `threadIdx` with `int` everywhere.
const WARNINGS: [&str; 4] = ["-Wall", "-Wextra", "-Werror", "-Wno-sign-compare"];

/// A source file and how to compile it. Warnings are errors.
///
/// - `.hip` gives a program.
/// - `.c` gives a program, linked with the stack's OpenCL and HSA libraries if it uses them.
/// - `.cpp` gives a program, from clang on stack C and from g++ on the others.
/// - `.cl` gives a code object for one target.
#[derive(Clone)]
pub struct Program {
    source: PathBuf,
    targets: Vec<String>,
    flags: Vec<String>,
}

impl Program {
    /// A relative `source` starts from the top of the checkout.
    pub fn new(source: impl AsRef<Path>) -> Self {
        Self { source: folders::checkout().join(source), targets: Vec::new(), flags: Vec::new() }
    }

    /// The sample program that `cargo xtask demo` debugs.
    pub fn demo() -> Self {
        Self::new("examples/smooth.hip").flags(&["-g", "-O0"])
    }

    /// Adds a GPU to compile for. With none, it is gfx90a.
    pub fn target(mut self, target: &str) -> Self {
        self.targets.push(target.into());
        self
    }

    /// Adds compiler flags, such as `-g` and `-O0`.
    pub fn flags(mut self, flags: &[&str]) -> Self {
        self.flags.extend(flags.iter().map(|&flag| flag.into()));
        self
    }

    /// Links it with the librocm-dbgapi that is in a folder of `prefix`.
    pub fn with_dbgapi(self, prefix: &Path, folder: &str) -> Result<Self> {
        let (include, lib) = (prefix.join("include"), prefix.join(folder));
        // A changed header must not find the old program in the cache.
        let mut header = DefaultHasher::new();
        header.write(&fs::read(include.join("amd-dbgapi/amd-dbgapi.h"))?);
        Ok(self.flags(&[
            &format!("-I{}", include.display()),
            &format!("-Wl,-rpath,{}", lib.display()),
            &format!("-L{}", lib.display()),
            "-Wl,--no-as-needed,-lrocm-dbgapi,--as-needed",
            &format!("-DHEADER_HASH={}", header.finish()),
        ]))
    }

    pub fn source(&self) -> &Path {
        &self.source
    }

    /// The number of the one line that ends in the comment `// MARKER`.
    pub fn line(&self, marker: &str) -> Result<usize> {
        let is_python = self.source.extension().is_some_and(|extension| extension == "py");
        let comment = format!("{} {marker}", if is_python { "#" } else { "//" });
        let text = fs::read_to_string(&self.source)?;
        let marked =
            (1..).zip(text.lines()).filter(|(_, line)| line.trim_end().ends_with(&comment));
        match marked.collect::<Vec<_>>()[..] {
            [(number, _)] => Ok(number),
            ref lines => {
                bail!("{} lines of {} end in {comment}", lines.len(), self.source.display())
            }
        }
    }

    /// Compiles the source unless that was done before, and gives the result's path.
    pub fn build(&self, stack: Stack) -> Result<PathBuf> {
        let mut compiler = self.compiler(stack)?;
        let mut sources = BTreeMap::new();
        read_with_headers(&self.source, &mut sources)?;
        let recipes: Vec<_> = stack.recipes().iter().map(|recipe| recipe.text()).collect();
        let mut hasher = DefaultHasher::new();
        (recipes, sources, compiler.get_program(), Vec::from_iter(compiler.get_args()))
            .hash(&mut hasher);

        let folder = folders::target_folder()?.join(format!("testbed/{:016x}", hasher.finish()));
        let output = folder.join(self.source.file_stem().context("the source has no name")?);
        let _lock = folders::lock(&folder)?;
        if !output.exists() {
            fs::create_dir_all(&folder)?;
            let unfinished = output.with_added_extension("part");
            compiler
                .current_dir(folders::checkout())
                .arg("-o")
                .arg(&unfinished)
                .run()?
                .success()?;
            fs::rename(unfinished, &output)?;
        }
        Ok(output)
    }

    fn compiler(&self, stack: Stack) -> Result<Command> {
        let mut targets: Vec<_> = self.targets.iter().map(String::as_str).collect();
        if targets.is_empty() {
            targets.push(DEFAULT_TARGET);
        }
        let language = self.source.extension().and_then(OsStr::to_str);
        if let Some(card) = TestGpu::card() {
            return Ok(self.machines_compiler(&card, targets[0]));
        }
        let (mut command, libraries) = match (language, stack, &targets[..]) {
            (Some("c"), ..) => (c_compiler(stack)?, c_libraries(stack)),
            (Some("cpp"), Stack::C, _) => (stack.command("clang++-22")?, &[][..]),
            (Some("cpp"), ..) => (stack.command("g++")?, &[][..]),
            (Some("hip"), Stack::A | Stack::B | Stack::C, _) => {
                (hip_compiler(stack, &targets)?, hip_libraries(stack))
            }
            (Some("cl"), Stack::A | Stack::B | Stack::C, [target]) => {
                (opencl_compiler(stack, target)?, &[][..])
            }
            _ => {
                bail!("cannot compile {} for {targets:?} on stack {stack:?}", self.source.display())
            }
        };
        if stack == Stack::C && language != Some("cl") {
            let folder = ROCM_63.folder()?.join("lib");
            command.arg("-L").arg(&folder).args(["-Xlinker", "-rpath", "-Xlinker"]).arg(folder);
        }
        command.args(WARNINGS).args(&self.flags).arg(&self.source).args(libraries);
        Ok(command)
    }

    /// Its warnings are no errors, as nobody has tried that compiler.
    fn machines_compiler(&self, card: &str, written_for: &str) -> Command {
        let language = self.source.extension().and_then(OsStr::to_str);
        let mut command = Command::new(match language {
            Some("hip") => "hipcc",
            Some("cpp") => "c++",
            _ => "cc",
        });
        command.args(&self.flags).arg(&self.source);
        if language == Some("hip") {
            command.arg(format!("--offload-arch={card}"));
            let version = Command::new("hipcc").arg("--version").output();
            if version
                .is_ok_and(|it| String::from_utf8_lossy(&it.stdout).contains("clang version 17."))
            {
                // Without the software GPU's repair, its unoptimised code is wrong.
                command.args(["-mllvm", "-optimize-regalloc"]);
            }
            if TestGpu::lanes(written_for) != TestGpu::lanes(card) {
                // HIP's headers refuse waves that are wider than the GPU's usual ones.
                command.args(["-mwavefrontsize64", "-w", "-D__AMDGCN_WAVEFRONT_SIZE=32"]);
            }
        } else if fs::read_to_string(&self.source).is_ok_and(|text| text.contains("<CL/")) {
            let rocm = PathBuf::from(std::env::var_os("ROCM_PATH").unwrap_or("/opt/rocm".into()));
            command.arg("-I").arg(rocm.join("include")).arg("-L").arg(rocm.join("lib"));
            command.arg("-lOpenCL");
        }
        command.args(["-pthread", "-lm"]);
        command
    }
}

fn c_compiler(stack: Stack) -> Result<Command> {
    let mut command = stack.command("gcc")?;
    command.args(["-pthread", "-Wl,--as-needed"]);
    if stack == Stack::C {
        command.arg("-isystem").arg(ROCM_63.folder()?.join("include"));
    }
    Ok(command)
}

fn c_libraries(stack: Stack) -> &'static [&'static str] {
    match stack {
        Stack::A | Stack::C | Stack::Mpi => &["-lhsa-runtime64", "-lm"],
        Stack::B => &["-lhsa-runtime64", "-lOpenCL", "-lm"],
        Stack::Pocl => &["-lOpenCL", "-lm"],
    }
}

fn hip_compiler(stack: Stack, targets: &[&str]) -> Result<Command> {
    let mut command = stack.command(if stack == Stack::C { "clang++-22" } else { "hipcc" })?;
    command.args(targets.iter().map(|target| format!("--offload-arch={target}")));
    if stack == Stack::C {
        let rocm = rocm_folder_for_clang()?;
        command.args(["-x", "hip", "-no-hip-rt", &format!("--rocm-path={}", rocm.display())]);
        command.arg("-isystem").arg(rocm.join("include"));
        // HIP 5.7's headers need a macro that clang no longer defines.
        command.args(["-Xarch_host", "-D__AMDGCN_WAVEFRONT_SIZE=64"]);
        for target in targets {
            let lanes = if target.starts_with("gfx9") { 64 } else { 32 };
            command
                .args([format!("-Xarch_{target}"), format!("-D__AMDGCN_WAVEFRONT_SIZE={lanes}")]);
        }
    }
    Ok(command)
}

/// `hipcc` adds the runtime by itself.
fn hip_libraries(stack: Stack) -> &'static [&'static str] {
    if stack == Stack::C { &["-lamdhip64"] } else { &[] }
}

fn opencl_compiler(stack: Stack, target: &str) -> Result<Command> {
    let (clang, device_libraries) = match stack {
        Stack::A => ("clang-15", "/usr/lib/x86_64-linux-gnu/amdgcn/bitcode".into()),
        Stack::B => ("clang-17", "/usr/lib/llvm-17/lib/clang/17/amdgcn/bitcode".into()),
        _ => ("clang-22", ROCM_63.folder()?.join("lib/amdgcn/bitcode")),
    };
    let mut command = stack.command(clang)?;
    command.args(["--target=amdgcn-amd-amdhsa", &format!("-mcpu={target}")]);
    command.arg(format!("--rocm-device-lib-path={}", device_libraries.display()));
    if stack == Stack::C {
        // clang 22 keeps a callable copy of each kernel, then warns if that copy uses local memory.
        command.args(["-mllvm", "-amdgpu-internalize-symbols"]);
    }
    Ok(command)
}

/// Stack B's headers and stack C's device libraries, laid out as clang expects of ROCm.
fn rocm_folder_for_clang() -> Result<PathBuf> {
    let rocm = ROCM_63.folder()?.join("for-clang");
    let _lock = folders::lock(&rocm)?;
    for (name, original) in [
        ("include/hip", ROCM_57.root()?.join("usr/include/hip")),
        ("share/hip", ROCM_57.root()?.join("usr/share/hip")),
        ("amdgcn/bitcode", ROCM_63.folder()?.join("lib/amdgcn/bitcode")),
    ] {
        let link = rocm.join(name);
        if !link.is_symlink() {
            fs::create_dir_all(link.parent().unwrap_or(&rocm))?;
            symlink(original, link)?;
        }
    }
    Ok(rocm)
}

/// Reads a source and the files beside it that it includes, directly or not.
fn read_with_headers(path: &Path, files: &mut BTreeMap<PathBuf, Vec<u8>>) -> Result<()> {
    let path = path.canonicalize().with_context(|| format!("cannot read {}", path.display()))?;
    let bytes = fs::read(&path)?;
    if files.insert(path.clone(), bytes.clone()).is_some() {
        return Ok(());
    }
    for line in String::from_utf8_lossy(&bytes).lines().filter(|line| line.contains("include")) {
        let header = line.split('"').nth(1).map(|name| path.with_file_name(name));
        if let Some(header) = header.filter(|header| header.is_file()) {
            read_with_headers(&header, files)?;
        }
    }
    Ok(())
}
