//! Correct programs run through AMD's own runtimes. Each case checks its own results.

use anyhow::Result;
use wavebreak_testbed::{Program, Run, Stack, checkout};

use super::{NO_KERNEL, all_ok, clrun, hiprtc, program, run, runtime, says, shell};
use crate::support::{WAVEBREAK, wavebreak};

const CASES: [&str; 9] = [
    "vector-add",
    "copies",
    "host-memory",
    "rectangles",
    "streams",
    "scratch",
    "lds",
    "atomics",
    "heap",
];

#[test]
fn hip_runs_on_every_stack_for_an_ordinary_user() -> Result<()> {
    for stack in Stack::ROCM {
        let mut command = stack.unprivileged_command(WAVEBREAK)?;
        let done = command.arg("run").arg(runtime(stack)?).args(CASES).run()?.success()?;
        assert_eq!((done.stdout, done.stderr), (all_ok(&CASES), String::new()), "{stack:?}");
    }
    Ok(())
}

/// Under the debugger the host cannot map VRAM, so the runtimes move data in other ways.
#[test]
fn hip_runs_on_every_stack_with_a_small_bar() -> Result<()> {
    let cases = ["copies", "host-memory", "rectangles", "heap"];
    for stack in Stack::ROCM {
        let mut command = wavebreak(stack)?;
        command.args(["debug", "--batch", "-ex", "run"]).arg(runtime(stack)?).args(cases);
        let done = command.run()?.success()?;
        assert!(done.stdout.contains(&all_ok(&cases)), "{done}");
    }
    Ok(())
}

#[test]
fn the_newest_target_is_chosen_and_the_others_run_too() -> Result<()> {
    let program = program("runtime.hip").target("gfx900").target("gfx1100").build(Stack::B)?;
    let done = run(Stack::B, &program)?.args(CASES).run()?.success()?;
    assert_eq!(done.stdout, all_ok(&CASES));
    says(&done, &["using a software gfx1100; --gpu can choose gfx900 instead"])?;
    let mut command = run(Stack::B, &program)?;
    let done = command.env("WAVEBREAK_GPU", "gfx900").args(CASES).run()?.success()?;
    assert_eq!((done.stdout, done.stderr), (all_ok(&CASES), String::new()));
    Ok(())
}

#[test]
fn a_librarys_code_chooses_the_target() -> Result<()> {
    let library = program("library.hip").target("gfx906").flags(&["-shared", "-fPIC"]);
    let library = library.build(Stack::B)?;
    let done = run(Stack::B, "rocminfo")?.env("LD_PRELOAD", library).run()?.success()?;
    assert!(done.stdout.contains("amdgcn-amd-amdhsa--gfx906"), "{done}");
    Ok(())
}

#[test]
fn threads_share_queues_whose_rings_wrap() -> Result<()> {
    let done = run(Stack::B, runtime(Stack::B)?)?.arg("threads").run()?.success()?;
    assert_eq!(done.stdout, "threads ok\n");
    Ok(())
}

#[test]
fn kernels_print() -> Result<()> {
    for stack in Stack::ROCM {
        let done = run(stack, runtime(stack)?)?.arg("print").run()?.success()?;
        let mut lines: Vec<_> = done.stdout.lines().collect();
        lines.sort_unstable();
        let greeting = |group| format!("work-item 70 of group {group}: hello 1.50");
        assert_eq!(lines, ["print ok".into(), greeting(0), greeting(1), greeting(2)], "{done}");
    }
    Ok(())
}

#[test]
fn hiprtc_builds_and_runs_a_kernel() -> Result<()> {
    for stack in Stack::ROCM {
        let done = run(stack, hiprtc(stack)?)?.run()?.success()?;
        assert_eq!((&*done.stdout, &*done.stderr), ("hiprtc ok\n", ""), "{stack:?}");
    }
    Ok(())
}

#[test]
fn opencl_runs_for_an_ordinary_user() -> Result<()> {
    let kernel = checkout().join("bench/workloads/saxpy.cl");
    let checksum = |line: &str| line.split_whitespace().last().map(str::parse::<f64>);
    let reference = Program::new("bench/workloads/clrun.c").flags(&["-O2"]);
    let mut command = Stack::Pocl.command(reference.build(Stack::Pocl)?)?;
    let expected = checksum(&command.arg(&kernel).arg("64").run()?.success()?.stdout).unwrap()?;
    let mut command = Stack::B.unprivileged_command(WAVEBREAK)?;
    let done = command.arg("run").arg(clrun()?).arg(kernel).arg("64").run()?.success()?;
    assert!((checksum(&done.stdout).unwrap()? / expected - 1.0).abs() < 1e-6, "{done}");
    assert_eq!(done.stderr, "");
    Ok(())
}

#[test]
fn rocminfo_and_clinfo_list_the_gpu() -> Result<()> {
    let cases = [
        (Stack::A, "rocminfo", "gfx906"),
        (Stack::B, "rocminfo", "gfx1100"),
        (Stack::B, "clinfo", "gfx900"),
    ];
    for (stack, tool, target) in cases {
        let mut command = stack.unprivileged_command(WAVEBREAK)?;
        let done = command.args(["run", "--gpu", target, tool]).run()?.success()?;
        let names_it = |line: &str| line.contains("Name") && line.contains(target);
        assert!(done.stdout.lines().any(names_it), "{done}");
        assert_eq!(done.stderr, NO_KERNEL);
    }
    Ok(())
}

#[test]
fn the_runtimes_own_kernels_do_not_count() -> Result<()> {
    for stack in Stack::ROCM {
        let done = run(stack, runtime(stack)?)?.arg("memset-only").run()?.success()?;
        assert_eq!(done.stderr, NO_KERNEL, "{stack:?}");
    }
    Ok(())
}

#[test]
fn children_use_the_gpu_after_fork_and_exec() -> Result<()> {
    for stack in Stack::ROCM {
        let done = run(stack, runtime(stack)?)?.arg("children").run()?.success()?;
        assert_eq!(done.stdout, all_ok(&["vector-add", "lds", "children"]), "{done}");
    }
    Ok(())
}

#[test]
fn one_process_runs_while_anothers_kernel_does_not_end() -> Result<()> {
    let script = r#""$0" hang | { read line; "$0" vector-add scratch lds; echo finished; }"#;
    for stack in Stack::ROCM {
        let running = shell(stack, script)?.arg(runtime(stack)?).start()?;
        running.wait_for("vector-add ok\nscratch ok\nlds ok\nfinished")?;
    }
    Ok(())
}

#[test]
fn the_runtime_can_be_shut_down_and_started_again() -> Result<()> {
    for stack in Stack::ROCM {
        let done = run(stack, program("hsa.c").build(stack)?)?.arg("restart").run()?.success()?;
        assert_eq!((&*done.stdout, &*done.stderr), ("restart ok\n", NO_KERNEL));
    }
    Ok(())
}

#[test]
fn the_users_own_tool_library_is_still_loaded() -> Result<()> {
    let tool = program("tool.c").flags(&["-shared", "-fPIC"]).build(Stack::B)?;
    let mut command = run(Stack::B, runtime(Stack::B)?)?;
    let done = command.env("HSA_TOOLS_LIB", tool).arg("wild-pointer").run()?;
    says(&done, &["the user's tool is loaded", "67108764-byte allocation"])
}

#[test]
fn every_schedule_gives_the_same_results() -> Result<()> {
    let cases = ["streams", "lds", "atomics", "heap"];
    for option in ["--threads=1", "--threads=5", "--seed=3"] {
        let mut command = wavebreak(Stack::A)?;
        let done = command.args(["run", option]).arg(runtime(Stack::A)?).args(cases).run()?;
        assert_eq!(done.success()?.stdout, all_ok(&cases), "{option}");
    }
    Ok(())
}
