//! GROMACS as its packagers built it, on a box of 216 water molecules.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use wavebreak_testbed::{Run, Stack, gromacs};

use crate::support::wavebreak;

const TOPOLOGY: &str = "#include \"oplsaa.ff/forcefield.itp\"\n#include \"oplsaa.ff/spce.itp\"\n\
                        [ system ]\nwater\n[ molecules ]\n";
const PARAMETERS: &str = "integrator=md\nnsteps=0\ncutoff-scheme=Verlet\ncoulombtype=PME\n\
                          rcoulomb=0.7\nrvdw=0.7\nnstcalcenergy=1\nnstenergy=1\nnstlog=1\n";
const SIMULATE: &str = "mdrun -s md.tpr -pme cpu -ntmpi 1 -ntomp 1";

struct Water(TempDir);

impl Water {
    fn prepare() -> Result<Self> {
        let water = Self(TempDir::new()?);
        fs::write(water.0.path().join("topol.top"), TOPOLOGY)?;
        fs::write(water.0.path().join("md.mdp"), PARAMETERS)?;
        water.on_cpu("solvate -cs spc216.gro -box 1.86206 -o water.gro -p topol.top")?;
        water.on_cpu("grompp -f md.mdp -c water.gro -p topol.top -o md.tpr")?;
        Ok(water)
    }

    /// Runs `gmx` as the last argument of a command, and gives the output.
    fn under(&self, command: &mut Command, arguments: &str) -> Result<String> {
        // Its own OpenCL loader looks only among its own files.
        command.env("OCL_ICD_VENDORS", "/etc/OpenCL/vendors");
        command.arg("env").arg("--chdir").arg(self.0.path()).arg(gromacs()?).arg("-quiet");
        Ok(command.args(arguments.split(' ')).run()?.success()?.stdout)
    }

    fn on_cpu(&self, arguments: &str) -> Result<String> {
        self.under(&mut Stack::B.command("env")?, arguments)
    }

    fn log(&self, name: &str) -> Result<String> {
        Ok(fs::read_to_string(self.0.path().join(name))?)
    }
}

/// The first in a log's tables, whose columns are 15 characters wide.
fn potential(log: &str) -> Result<f64> {
    let mut lines = log.lines().skip_while(|line| !line.contains("      Potential "));
    let end = lines.next().and_then(|names| names.find("Potential")).context("no energies")? + 9;
    Ok(lines.next().context("no values")?[end - 15..end].trim().parse()?)
}

#[test]
fn the_gpu_finds_the_potential_that_the_cpu_does() -> Result<()> {
    let water = Water::prepare()?;
    water.on_cpu(&format!("{SIMULATE} -nb cpu -g cpu.log"))?;
    water.under(wavebreak(Stack::B)?.arg("run"), &format!("{SIMULATE} -nb gpu -g gpu.log"))?;
    let log = water.log("gpu.log")?;
    ensure!(log.contains("1 GPU selected for this run"), "{log}");
    let (cpu, gpu) = (potential(&water.log("cpu.log")?)?, potential(&log)?);
    ensure!(
        cpu < -9000.0 && ((gpu - cpu) / cpu).abs() < 1e-4,
        "{gpu} on the GPU, {cpu} on the CPU"
    );
    Ok(())
}

#[test]
fn the_checkers_find_nothing() -> Result<()> {
    // It would exit with 66 for a finding, and with 125 if it had checked nothing.
    let arguments = format!("{SIMULATE} -nb gpu -nsteps 2");
    Water::prepare()?.under(wavebreak(Stack::B)?.arg("check"), &arguments).map(drop)
}

#[test]
fn the_force_kernel_stops_shows_its_distances_and_steps() -> Result<()> {
    const STOPS: usize = 6;
    let stop = [
        r#"printf "active %lu\n", $exec"#,
        r#"lane apply all -active -q printf "lane %d %.9g %.9g %.9g %.9g\n", $_lane, r2, rv.x, rv.y, rv.z"#,
        "next",
        r#"printf "stepped %.9g %.9g\n", r2, inv_r"#,
        "continue",
    ];
    let script = [
        &["break nbnxm_ocl_kernel.clh:447", "run"],
        &stop.repeat(STOPS)[..],
        &["delete", "continue"],
    ];
    let mut debugger = wavebreak(Stack::B)?;
    debugger
        .args(["debug", "--batch"])
        .args(script.concat().into_iter().flat_map(|line| ["-ex", line]));
    let output = Water::prepare()?.under(&mut debugger, &format!("{SIMULATE} -nb gpu"))?;

    let (mut unseen, mut steps) = (0u64, 0);
    for line in output.lines() {
        let numbers = || line.split(' ').skip(1).map(str::parse).collect::<Result<Vec<f64>, _>>();
        match (line.split_once(' '), numbers().as_deref()) {
            (Some(("active", mask)), _) => unseen = mask.parse()?,
            (Some(("lane", _)), Ok(&[lane, r2, x, y, z])) => {
                let squared = x * x + y * y + z * z;
                ensure!(r2 > 0.0 && (r2 - squared).abs() < 1e-6, "{line}");
                unseen ^= 1 << lane as u32;
            }
            (Some(("stepped", _)), Ok(&[r2, inv_r])) => {
                ensure!(
                    unseen == 0 && (inv_r * r2.sqrt() - 1.0).abs() < 1e-5,
                    "{line} in {output}"
                );
                steps += 1;
            }
            _ => {}
        }
    }
    ensure!(steps == STOPS && output.matches("\n448\t").count() == STOPS, "{output}");
    ensure!(output.contains("exited normally"), "{output}");
    Ok(())
}
