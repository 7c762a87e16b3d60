//! What only the hardware back end does, and what it refuses. The other modules' tests run on it too.

use anyhow::Result;
use wavebreak_testbed::{Program, Run, Running, Stack, TestGpu};

use super::transcript::{Debuggee, EXITED, SETUPS, shell};
use crate::support::{WAVEBREAK, has_in_order, says, signal, wavebreak};

/// The machine's own, if the tests are run on it.
fn gpu() -> TestGpu {
    match TestGpu::chosen() {
        TestGpu::Software => TestGpu::VirtualDriver,
        chosen => chosen,
    }
}

fn running((stack, target): (Stack, &str), name: &str) -> Result<Debuggee> {
    let program = Program::new("tests/programs/debug/running.hip").target(target);
    let debuggee = Debuggee::new(stack, target, &program.flags(&["-g", "-std=c++17", "-O0"]), name);
    Ok(debuggee?.on(gpu()))
}

/// A debugger that has attached to a kernel which spins until `*flag` is set. It is the program's
/// parent, since many systems let a user trace nothing else. `$PROGRAM` is the process's id.
fn attached(setup: (Stack, &str)) -> Result<(Debuggee, Running)> {
    const SCRIPT: &str = r#""$1" </dev/null & read line
        export PROGRAM=$!; echo "debugger $$, program $PROGRAM."
        exec "$0" debug -p $PROGRAM 2>&1"#;
    let program =
        Program::new("tests/programs/debug/waiting.hip").target(setup.1).flags(&["-g", "-O0"]);
    let debuggee = Debuggee::new(setup.0, setup.1, &program, "")?;
    let mut session =
        shell(setup.0, setup.1, gpu())?.args([SCRIPT, WAVEBREAK, &debuggee.options[2]]).start()?;
    session.wait_for("spinning")?;
    session.send("\n")?;
    session.wait_for("(wavebreak) ")?;
    Ok((debuggee, session))
}

/// The number that follows `word` in the output.
fn id_after(session: &Running, word: &str) -> Result<i32> {
    let output = session.output();
    let rest = output.split_once(word).map_or("", |(_, rest)| rest);
    Ok(rest.split([',', '.']).next().unwrap_or_default().parse()?)
}

#[test]
fn a_running_kernel_is_attached_to_and_survives_a_detach() -> Result<()> {
    for setup in [SETUPS[2], SETUPS[5]] {
        let (debuggee, mut session) = attached(setup)?;
        let pid = id_after(&session, "program ")?;
        session.send(&debuggee.expand(&format!(
            "break @SPIN\ncontinue\nbt\nprint blockDim.x\ndetach\ninfo threads\n\
             attach {pid}\ncontinue\nattach {pid}\ndelete\nset var *flag = 1\ncontinue\n"
        ))?)?;
        let hit = "\"spin\" hit Breakpoint 1, with lane 0, spin (flag=0x";
        let texts = [
            &format!("waiting, process {pid}\n")[..],
            "(AMDGPU Lane ",
            hit,
            "#0  spin (flag=0x",
            "$1 = 1\n",
            &format!("[Inferior 1 (process {pid}) detached]\n"),
            "No threads.",
            hit,
            "A program is being debugged already.",
            &format!("[Inferior 1 (process {pid}) exited normally]"),
        ];
        has_in_order(&session.finish()?.success()?.stdout, &texts)?;
    }
    Ok(())
}

#[test]
fn a_debugger_that_quits_or_is_terminated_leaves_no_breakpoint_behind() -> Result<()> {
    for is_terminated in [false, true] {
        let (debuggee, mut session) = attached(SETUPS[5])?;
        let [debugger, program] = ["debugger ", "program "].map(|word| id_after(&session, word));
        // The host and the kernel each have a breakpoint ahead of them.
        session.send(
            &debuggee.expand("break @SPIN\ncontinue\nbreak puts\nset var *flag = 1\nprint 7\n")?,
        )?;
        session.wait_for("$1 = 7")?;
        match is_terminated {
            true => signal(debugger?, libc::SIGTERM),
            false => session.send("quit\n")?,
        }
        let program = program?;
        session.wait_until("the program's end", || {
            session.processes().iter().all(|(pid, _)| pid.as_raw() != program)
        })?;
        let done = session.finish()?;
        has_in_order(&done.stdout, &["$1 = 7", "spun\n"])?;
        assert_eq!(done.stdout.contains(" detached]"), !is_terminated, "{done}");
    }
    Ok(())
}

#[test]
fn a_program_that_we_started_outlives_us_after_a_detach() -> Result<()> {
    let debuggee = running(SETUPS[2], "launches")?;
    // The pipe keeps the shell waiting for the program.
    const SCRIPT: &str = r#""$0" debug --gpu hardware --batch -ex 'break tick' -ex run \
        -ex 'watch -l out[200]' -ex 'break printf' -ex detach -ex 'print out' "$1" launches 2>&1 | cat"#;
    let mut command = shell(debuggee.stack, SETUPS[2].1, gpu())?;
    let done = command.args([SCRIPT, WAVEBREAK, &debuggee.options[2]]).run()?.success()?;
    has_in_order(&done.stdout, &["hit Breakpoint 1, ", ") detached]\n"])?;
    has_in_order(&done.stdout, &["Breakpoint 3 ", "out[0] is 300\n"])
}

#[test]
fn a_fault_reaches_the_runtime_after_a_detach() -> Result<()> {
    let debuggee = running(SETUPS[2], "trap")?;
    const SCRIPT: &str =
        r#""$0" debug --gpu hardware --batch -ex run -ex detach "$1" trap 2>&1 | cat"#;
    let mut command = shell(debuggee.stack, SETUPS[2].1, gpu())?;
    let done = command.args([SCRIPT, WAVEBREAK, &debuggee.options[2]]).run()?;
    has_in_order(&done.stdout, &["received signal SIGABRT", "HSA_STATUS_ERROR_EXCEPTION"])?;
    assert!(!done.stdout.contains("out[0] is"), "{done}");
    Ok(())
}

#[test]
fn an_inactive_lane_is_in_doubt_in_a_call() -> Result<()> {
    running(SETUPS[0], "diverge")?.check(&[
        ("break @LOW", "…"),
        ("run", "…hit Breakpoint 1, with lanes [1-3 5-7], …"),
        ("lane 4", "warning: Current lane is inactive.\n[Switching to …"),
        (
            "print value",
            "value is unavailable: this lane is inactive, and may not have made this call",
        ),
        ("up", "…"),
        ("print value", "$1 = 12"),
    ])
}

#[test]
fn a_command_that_needs_emulation_says_so() -> Result<()> {
    let needs = "… the software GPU…";
    running(SETUPS[0], "loops")?.check(&[
        ("break loops launch 2", "Counting launches needs the software GPU."),
        ("catch finding", needs),
        ("catch nan", needs),
        ("tbreak loops", "Temporary breakpoint 1 …"),
        ("run", "…hit Temporary breakpoint 1, …"),
        ("rwatch -l out[3]", "Watching a kernel's reads of global memory needs the software GPU."),
        ("reverse-next", needs),
        ("origin id", needs),
        ("attach 4194305", "A program is being debugged already. …"),
        ("continue", EXITED),
        ("detach", "The program is not being run."),
        ("attach soon", "Illegal process-id: soon."),
        ("attach 4194305", "Cannot attach to process 4194305: there is no such process."),
    ])
}

#[test]
fn a_program_on_the_software_gpu_cannot_be_detached() -> Result<()> {
    running(SETUPS[0], "loops")?.on(TestGpu::Software).check(&[
        ("tbreak loops", "…"),
        ("run", "…"),
        ("detach", "The program cannot outlive the software GPU. Detaching needs --gpu hardware."),
        ("continue", EXITED),
    ])
}

#[test]
fn options_of_the_software_gpu_are_refused_and_a_missing_card_is_explained() -> Result<()> {
    let debug = |options: &[&str]| wavebreak(Stack::B)?.arg("debug").args(options).run();
    let done = debug(&["--gpu", "hardware", "--seed", "1", "true"])?.exited_with(125)?;
    says(&done, &["--seed and --threads need the software GPU"])?;
    // Whatever doctor finds here, it is the reason that is given.
    let doctor = wavebreak(Stack::B)?.arg("doctor").run()?.stdout;
    let done = debug(&["--gpu", "hardware", "--batch", "true"])?;
    match doctor.contains("it can be debugged") {
        true => done.success().map(drop),
        false => {
            let section = doctor.split("\n\n").find(|it| it.starts_with("Kernel driver"));
            let texts = ["no GPU that can be debugged", section.unwrap_or("no section"), "GPU"];
            says(&done.exited_with(125)?, &texts)
        }
    }
}
