//! What the other waves and lanes do while one is stopped or stepped.

use anyhow::Result;
use wavebreak_testbed::TestGpu;

use super::super::transcript::{EXITED, SETUPS, is_on_software_gpu, matches};
use super::{VARIED, case, case_on};

#[test]
fn the_mates_of_a_stopped_wave_wait_at_the_barrier() -> Result<()> {
    let cases = [("first", "0"), ("middle", "7"), ("last", "0"), ("last", "3")];
    for (setup, (name, seed)) in SETUPS.into_iter().flat_map(|setup| cases.map(|it| (setup, it))) {
        let mut debuggee = case_on(setup, name)?;
        if is_on_software_gpu() {
            debuggee.options.splice(..0, ["--seed".into(), seed.into()]);
        } else if seed != "0" {
            continue;
        }
        let answers =
            debuggee.answers(&["break @LATE", "run", "thread apply all bt", "continue"])?;
        let waiting = debuggee.expand("…__syncthreads () at …gather (…running.hip:@BARRIER")?;
        let waves: Vec<_> = answers[2].split("\n\n").filter(|it| it.contains("AMDGPU")).collect();
        let mates = waves.iter().filter(|wave| matches(&waiting, wave.trim_end())).count();
        let count = 256 / TestGpu::lanes(setup.1);
        assert_eq!((waves.len(), mates), (count, count - 1), "{setup:?} {name}: {}", answers[2]);
        let end = "Continuing.\nout[0] is 256\n[Inferior 1 (process …) exited normally]";
        assert!(matches(end, &answers[3]), "{}", answers[3]);
    }
    Ok(())
}

/// The first work-item of each wave, as they report their hits.
fn order_of_hits(options: &[&str]) -> Result<[String; 4]> {
    let mut debuggee = case("first")?;
    debuggee.options.splice(..0, options.iter().map(|option| option.to_string()));
    let visit = ["output id", "continue"];
    let answers =
        debuggee.answers(&[["break @FILL", "run"], visit, visit, visit, visit].concat())?;
    assert!(matches(EXITED, &answers[9]), "{answers:?}");
    Ok([2, 4, 6, 8].map(|at| answers[at].clone()))
}

#[test]
fn each_wave_reports_its_own_hit_in_the_order_of_the_grid() -> Result<()> {
    assert_eq!(order_of_hits(&[])?, ["0", "64", "128", "192"]);
    Ok(())
}

#[test]
fn a_seed_fixes_another_order_of_hits_on_the_software_gpu() -> Result<()> {
    let mut shuffled = order_of_hits(&["--seed", "5"])?;
    assert_eq!(shuffled, order_of_hits(&["--seed", "5"])?);
    shuffled.sort();
    assert_eq!(shuffled, ["0", "128", "192", "64"]);
    Ok(())
}

#[test]
fn scheduler_locking_holds_the_other_waves() -> Result<()> {
    let held = "…The wave waits at a barrier for others that scheduler-locking holds.\n…";
    case("first")?.check(&[
        ("show scheduler-locking", "Mode for locking scheduler during execution is \"off\"."),
        ("set scheduler-locking maybe", "Valid arguments are off, on, step."),
        ("tbreak gather", "…"),
        ("run", "…"),
        ("set scheduler-locking on", ""),
        ("break @FILL if id >= 64", "…"),
        ("continue", held),
        ("set scheduler-locking step", ""),
        ("next", held),
        ("continue", "…[64,0,0])]\n\n…hit Breakpoint 2, …"),
        ("delete", ""),
        ("continue", EXITED),
    ])?;
    case("launches")?.check(&[
        ("break tock", "…"),
        ("run", "…"),
        ("set scheduler-locking on", ""),
        // The next launch is in the queue, and does not start.
        ("continue", "Continuing.\n[AMDGPU Wave … exited]\nCommand aborted, thread exited."),
        ("set scheduler-locking off", ""),
        ("continue", "…hit Breakpoint 1, …"),
        ("print out[200]", "$1 = 1"),
    ])
}

#[test]
fn an_inactive_lane_says_where_it_left_off_on_the_software_gpu() -> Result<()> {
    let left = |function, line| format!("…It left off in {function} at …running.hip:@{line}.\n…");
    let absent = "value is unavailable: this lane did not make this call";
    for setup in VARIED {
        case_on(setup, "diverge")?.check(&[
            ("break @LOW", "…"),
            ("break @HIGH", "…"),
            ("break @CLAMPED", "…"),
            ("break @ROUND if round == 3", "…"),
            // These compilers run the `else` first.
            ("run", "…hit Breakpoint 1, with lanes [1-3 5-7], …"),
            ("lane 9", &left("clamp", "CLAMP")),
            ("continue", "…hit Breakpoint 2, with lanes [9-11 13-15], …"),
            ("lane 2", &left("clamp", "LOW")),
            ("print clamped", "$1 = 102"),
            ("continue", "…hit Breakpoint 3, …"),
            ("lane 4", &left("diverge", "OUTER")),
            // Its stack still holds what an earlier call left there.
            ("print value", absent),
            ("up", "…"),
            ("print value", "$2 = 12"),
            ("continue", "…hit Breakpoint 4, with lanes [4-15], …"),
            ("lane 1", &left("diverge", "ROUNDS")),
            ("lane 3", &left("diverge", "ROUNDS")),
        ])?;
    }
    Ok(())
}
