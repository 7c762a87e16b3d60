//! Report files: their names, and merging them.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};
use wavebreak_testbed::{Finished, Run, Stack};

use super::{DEBUG, program, read_json};
use crate::support::{WAVEBREAK, says, wavebreak};

fn within(folder: &Path, arguments: &[&str]) -> Result<Command> {
    let mut command = wavebreak(Stack::A)?;
    command.current_dir(folder).args(arguments);
    Ok(command)
}

#[test]
fn each_mpi_rank_writes_a_report_and_equal_findings_fold() -> Result<()> {
    let folder = tempfile::tempdir()?;
    // Rank 1 succeeds, rank 2 traps and the others write astray. None ends the others by failing.
    let script = r#"case $OMPI_COMM_WORLD_RANK in 1) k=add;; 2) k=trap;; *) k=unmapped;; esac
        "$0" run --report "$1/rank-%r.json" "$2" $k "$3"; true"#;
    let mut mpirun = Stack::Mpi.command("mpirun")?;
    mpirun.args(["--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "4"]);
    mpirun.args(["--mca", "plm", "isolated", "--mca", "oob_tcp_if_include", "lo"]);
    mpirun.args(["sh", "-c", script, WAVEBREAK]).arg(folder.path());
    for name in ["with_hsa.c", "kernels.cl"] {
        mpirun.arg(program(name).flags(DEBUG).build(Stack::A)?);
    }
    mpirun.run()?.success()?;

    let mut merge = within(folder.path(), &["merge", "--report", "all.json"])?;
    let done = merge.args((0..4).map(|rank| format!("rank-{rank}.json"))).run()?.success()?;
    says(&done, &["2 findings in 4 reports", "648 work-items in 12 waves, ranks 0 3", "rank 2"])?;
    let all = read_json(&folder.path().join("all.json"))?;
    let summary = |found: &Value| json!([found["kind"], found["count"], found["ranks"]]);
    assert_eq!(
        json!([summary(&all["findings"][0]), summary(&all["findings"][1]), all["dispatches"]]),
        json!([["memory-fault", 648, [0, 3]], ["trap", 128, [2]], 4])
    );
    Ok(())
}

#[test]
fn a_name_takes_the_process_id_and_the_rank_and_ranks_never_share_one() -> Result<()> {
    let folder = tempfile::tempdir()?;
    for (pattern, name) in [("é %p-%r-%%.json", "é PID-7-%.json"), ("plain.json", "plain.7.json")]
    {
        let mut command = within(folder.path(), &["run", "--seed=5", "--report", pattern, "true"])?;
        let running = command.env("SLURM_PROCID", "7").start()?;
        let name = name.replace("PID", &running.pid().to_string());
        running.finish()?.success()?;
        assert_eq!(read_json(&folder.path().join(name))?["seed"], 5);
    }
    Ok(())
}

#[test]
fn a_report_replaces_the_file_in_one_step_or_is_refused_before_the_run() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (file, link) = (folder.path().join("file"), folder.path().join("link"));
    fs::write(&file, "old")?;
    symlink("file", &link)?;
    let old = fs::File::open(&file)?;
    within(folder.path(), &["run", "--report=link", "true"])?.run()?.success()?;
    assert!(link.is_symlink() && old.metadata()?.len() == 3 && old.metadata()?.nlink() == 0);
    assert_eq!(read_json(&file)?["complete"], true);

    let run = |path| within(folder.path(), &["run", "--report", path, "echo", "ran"])?.run();
    let piped = run("/dev/stdout")?.success()?.stdout;
    assert_eq!(serde_json::from_str::<Value>(piped.trim_start_matches("ran"))?["version"], 1);
    for (path, cause) in [("no/such.json", "No such file"), ("50%.json", "followed by p, r or %")] {
        let done = run(path)?.exited_with(125)?;
        assert_eq!(done.stdout, "");
        says(&done, &["cannot write", path, cause])?;
    }
    Ok(())
}

#[test]
fn merge_reads_reports_as_people_save_them_and_names_what_is_none() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let merge = |text: &str| -> Result<Finished> {
        fs::write(folder.path().join("in.json"), text)?;
        within(folder.path(), &["merge", "in.json", "in.json"])?.run()
    };
    let report = r#"{"version": 1, "gpu": "gfx900", "seed": 0, "dispatches": 1, "complete": true,
        "findings": [{"kind": "new-kind", "message": "\u001b[2J", "count": 2, "depth": 9}]}"#;
    let done = merge(&format!("\u{feff}{}\r\n\r\n", report.replace('\n', "\r\n")))?.success()?;
    let finding = &serde_json::from_str::<Value>(&done.stdout)?["findings"][0];
    assert_eq!(
        json!([finding["kind"], finding["count"], finding["depth"]]),
        json!(["new-kind", 4, 9])
    );
    says(&done, &["GPU new kind: \\033[2J"])?;
    for (text, cause) in [
        (&report[..50], "not a report: EOF"),
        (r#"{"version": 2}"#, "version 2"),
        (r#"{"version": 1}"#, "missing field `gpu`"),
    ] {
        says(&merge(text)?.exited_with(125)?, &["cannot read \"in.json\"", cause])?;
    }
    Ok(())
}
