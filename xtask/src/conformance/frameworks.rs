//! Programs in Triton, tinygrad and OpenMP: each must give right results, and stop in its kernel.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use wavebreak_testbed::{Finished, Frameworks, Program, Run, checkout};

use super::Setting;

const PROGRAMS: &str = "tests/programs/frameworks";
const GCC: &str = "gcc -g -O0 -fopenmp -foffload=amdgcn-amdhsa -foffload-options=-march=";
/// Below -O2, clang 19 crashes on a reduction.
const CLANG: &str = "clang-19 -g -O2 -fopenmp -Wl,-rpath,/usr/lib/llvm-19/lib \
    --rocm-device-lib-path=/usr/lib/llvm-17/lib/clang/17/amdgcn/bitcode --offload-arch=";
const LOSS_TOLERANCE: f64 = 1e-5;

struct Suite<'a> {
    setting: &'a Setting,
    system: Frameworks,
}

pub(super) fn run(setting: &Setting) -> Result<()> {
    let suite = Suite { setting, system: Frameworks::install()? };
    let (mut passed, mut failed) = (0, 0);
    let mut note = |name: String, result: Result<()>| match result {
        Ok(()) => (passed += 1, println!("ok      {name}")),
        Err(error) => (failed += 1, println!("FAILED  {name}: {error:#}")),
    };
    for target in ["gfx942", "gfx1100"] {
        note(format!("Triton on {target}"), suite.triton(target));
    }
    for (device, target) in
        [("CL", "gfx90a"), ("HIP", "gfx1100"), ("KFD+AMD", "gfx942"), ("KFD+AMD", "gfx1201")]
    {
        note(format!("tinygrad's {device} on {target}"), suite.tinygrad(device, target));
    }
    for (name, compiler) in [("clang", CLANG), ("GCC", GCC)] {
        for target in ["gfx90a", "gfx1100"] {
            note(format!("OpenMP from {name} on {target}"), suite.openmp(compiler, target));
        }
    }
    println!("{passed} passed, {failed} failed");
    ensure!(failed == 0, "some programs failed");
    Ok(())
}

impl Suite<'_> {
    fn command(&self, program: &Path) -> Result<Command> {
        let mut command = self.system.command(program)?;
        // Their caches would outlive the checkout, or keep code that has no line information.
        command.env("TRITON_HOME", &self.setting.folder).env("CACHELEVEL", "0");
        command.current_dir(checkout().join(PROGRAMS)).env_remove("WAVEBREAK_GPU");
        Ok(command)
    }

    fn wavebreak(&self, words: &[&str]) -> Result<Command> {
        let mut command = self.command(&self.setting.wavebreak())?;
        command.args(words);
        Ok(command)
    }

    /// Stops in a kernel, and then lets the program finish.
    fn debugger(&self, stop: &str) -> Result<Command> {
        let mut command = self.wavebreak(&["debug", "--batch"])?;
        let script = [stop, "run", "thread", "frame", "delete", "continue"];
        command.args(script.into_iter().flat_map(|line| ["-ex", line]));
        Ok(command)
    }

    fn triton(&self, target: &str) -> Result<()> {
        let program = ["--gpu", target, "python3", "product.py"];
        is_right(self.wavebreak(&["run"])?.args(program).run()?)?;
        let place = marked_line("product.py")?;
        let debugged = self.debugger(&format!("break {place}"))?.args(program).run()?;
        is_right(has_stopped_at(&place, debugged)?)
    }

    /// The reference is tinygrad's own back end for the CPU.
    fn tinygrad(&self, device: &str, target: &str) -> Result<()> {
        let mut on_cpu = self.command("python3".as_ref())?;
        let expected =
            losses(on_cpu.arg("perceptron.py").env("DEV", "CPU").env("CC", "clang-19").run()?)?;
        let agrees = |done: Finished| {
            let found = losses(done)?;
            let is_close = |(left, right): (&f64, &f64)| (left - right).abs() < LOSS_TOLERANCE;
            let is_same =
                found.len() == expected.len() && found.iter().zip(&expected).all(is_close);
            ensure!(is_same && found.last() < found.first(), "losses {found:?}, not {expected:?}");
            Ok(())
        };
        let on_gpu = |mut command: Command| {
            command
                .env("DEV", device)
                .env("AMD_AQL", "1")
                .args(["--gpu", target, "python3", "perceptron.py"])
                .run()
        };
        agrees(on_gpu(self.wavebreak(&["run"])?)?)?;
        let place = match device {
            "CL" => "CompileSource:",
            // It calls the compiler's library itself, and asks for no line information.
            "HIP" => "E_",
            // It tells nobody where it has put its code.
            _ => return Ok(()),
        };
        agrees(has_stopped_at(place, on_gpu(self.debugger("catch dispatch")?)?)?)
    }

    /// The target is not named to wavebreak, which must find it in the program.
    fn openmp(&self, compiler: &str, target: &str) -> Result<()> {
        let (program, words) = (self.setting.folder.join("offload"), format!("{compiler}{target}"));
        let (compiler, options) = words.split_once(' ').context("no options")?;
        let mut build = self.command(compiler.as_ref())?;
        build
            .args(options.split_whitespace())
            .args(["offload.c", "-o"])
            .arg(&program)
            .run()?
            .success()?;
        is_right(self.wavebreak(&["run"])?.arg(&program).run()?)?;
        let listing = self.wavebreak(&["disasm"])?.arg(&program).run()?.success()?.stdout;
        ensure!(listing.contains(target) && listing.contains("s_endpgm"), "disasm found no kernel");
        let place = marked_line("offload.c")?;
        let commands = [&*format!("break {place}"), "run", "backtrace", "info locals", "kill"];
        let mut look = self.wavebreak(&["debug", "--batch"])?;
        look.args(commands.iter().flat_map(|command| ["-ex", command]));
        let seen = look.arg(&program).run()?.success()?;
        let is_doubted = seen.stdout.contains("GCC's locations") && !seen.stdout.contains("\n#1 ");
        ensure!(is_doubted == (compiler == "gcc"), "{seen}");
        is_right(has_stopped_at(
            &place,
            self.debugger(&format!("break {place}"))?.arg(&program).run()?,
        )?)
    }
}

fn marked_line(file: &str) -> Result<String> {
    Ok(format!("{file}:{}", Program::new(Path::new(PROGRAMS).join(file)).line("STOP")?))
}

fn is_right(done: Finished) -> Result<()> {
    let done = done.success()?;
    ensure!(done.stdout.lines().any(|line| line == "right"), "{done}");
    Ok(())
}

fn has_stopped_at(place: &str, done: Finished) -> Result<Finished> {
    let mut lines = done.stdout.lines().skip_while(|line| !line.starts_with("[Current thread"));
    let is_on_gpu = lines.next().is_some_and(|thread| thread.contains("AMDGPU"));
    ensure!(is_on_gpu && lines.next().is_some_and(|frame| frame.contains(place)), "{done}");
    Ok(done)
}

fn losses(done: Finished) -> Result<Vec<f64>> {
    let printed = done.success()?.stdout;
    printed
        .lines()
        .filter_map(|line| line.strip_prefix("loss "))
        .map(|it| Ok(it.parse()?))
        .collect()
}
