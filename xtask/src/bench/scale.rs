//! How each way of using Wavebreak grows with the program: at a great size, and at a tenth of it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;
use wavebreak_testbed::{Library, Program, Run, Stack, target_folder};

use super::editor;
use super::table::{Column, Table};

pub const NAME: &str = "scale";
pub const STACK: Stack = Stack::A;
const LIMIT: Duration = Duration::from_secs(900);

#[derive(Clone, Copy)]
enum Dimension {
    Megabytes,
    Kernels,
    Launches,
    Mebibytes,
}

const SIZES: [(Dimension, u64, &str); 4] = [
    (Dimension::Megabytes, 500, "MB of program"),
    (Dimension::Kernels, 10_000, "kernels"),
    (Dimension::Launches, 100_000, "launches"),
    (Dimension::Mebibytes, 8192, "MiB of buffers"),
];

type Session = fn(&Subject) -> Result<()>;

/// The others are held against the first.
const SESSIONS: [(&str, Session); 11] = [
    ("run", |it| it.expect("run", &[], "")),
    ("crash report", |it| it.expect("run", &["trap"], "#0  last (")),
    ("check", |it| it.expect("check", &[], "")),
    ("break, bt", |it| it.debug(&[&it.stop, "run", "bt", "info locals"], "cell = ")),
    ("by name", |it| it.debug(&["break last", "run", "thread apply all bt"], " main (")),
    ("origin", |it| it.debug(&[&it.stop, "run", "origin cells[200]"], "was last written")),
    ("backwards", |it| it.debug(&[&it.stop, "run", "reverse-continue"], "No more reverse")),
    ("core", |it| it.save_and_open_core()),
    ("dap", |it| it.stop_in_editor()),
    ("dbgapi", |it| it.expect(&format!("run\n{}", it.client.display()), &["trap"], "stopped at")),
    ("disasm", |it| it.has(it.command("disasm")?.arg(&it.program), "last(int*, bool):")),
];

/// One program, at one size.
struct Subject<'a> {
    wavebreak: &'a Path,
    client: &'a Path,
    program: PathBuf,
    arguments: [String; 2],
    stop: String,
}

fn source() -> Program {
    Program::new("bench/workloads/scale.hip").flags(&["-std=c++17", "-g", "-O0"])
}

pub fn run(wavebreak: &Path) -> Result<()> {
    let (built, prefix) = (wavebreak.with_file_name(""), wavebreak.with_file_name("package"));
    Library::Dbgapi.lay_out(&built, &prefix)?;
    let client = Program::new("bench/workloads/first_trap.c").flags(&["-Wno-unused"]);
    let client = &client.with_dbgapi(&prefix, "lib")?.build(STACK)?;
    let table = Table {
        columns: vec![
            Column::new("a tenth, s", 2, |&[small, _, _]: &[f64; 3]| Some(small)),
            Column::new("whole, s", 2, |&[_, large, _]: &[f64; 3]| Some(large)),
            Column::new("growth", 1, |&[small, large, _]: &[f64; 3]| Some(large / small)),
            Column::new("x run", 1, |&[_, large, run]: &[f64; 3]| Some(large / run)),
        ],
    };
    for (dimension, size, unit) in SIZES {
        let subject = |size| Subject::new(wavebreak, client, dimension, size);
        let subjects = [subject(size / 10)?, subject(size)?];
        println!("\n{size} {unit}");
        table.print_heading("");
        let peer = matches!(dimension, Dimension::Megabytes).then_some(("gdb, to main", gdb as _));
        let mut run = None;
        for (name, session) in SESSIONS.into_iter().chain(peer) {
            let [small, large] = subjects.each_ref().map(|subject| {
                let start = Instant::now();
                session(subject).map(|()| start.elapsed().as_secs_f64())
            });
            let (small, large) = (small?, large?);
            table.print_row(name, &[small, large, *run.get_or_insert(large)]);
        }
    }
    println!("\nEach row is a whole session. The goal is a growth of at most 10.");
    Ok(())
}

fn gdb(subject: &Subject) -> Result<()> {
    let mut gdb = STACK.command("gdb")?;
    gdb.args(["--batch", "-ex", "break main", "-ex", "run", "-ex", "bt"]);
    subject.has(gdb.arg(&subject.program), "#0  main (")
}

impl<'a> Subject<'a> {
    fn new(wavebreak: &'a Path, client: &'a Path, dimension: Dimension, size: u64) -> Result<Self> {
        let (program, case, count) = match dimension {
            Dimension::Megabytes => (with_bulk(size * 1_000_000)?, "launches", 1),
            Dimension::Kernels => {
                (source().flags(&[&format!("-DKERNELS={size}")]), "kernels", size)
            }
            Dimension::Launches => (source(), "launches", size),
            Dimension::Mebibytes => (source().flags(&["-O2"]), "mebibytes", size),
        };
        Ok(Self {
            wavebreak,
            client,
            program: program.build(STACK)?,
            arguments: [case.into(), count.to_string()],
            stop: format!("tbreak scale.hip:{}", source().line("LAST")?),
        })
    }

    /// Each line of `words` is an argument.
    fn command(&self, words: &str) -> Result<Command> {
        let mut command = STACK.command(self.wavebreak)?;
        command.args(words.lines());
        Ok(command)
    }

    fn has(&self, command: &mut Command, text: &str) -> Result<()> {
        let finished = command.run_within(LIMIT)?;
        let is_right = match text {
            "" => finished.status.success(),
            _ => finished.stdout.contains(text) || finished.stderr.contains(text),
        };
        ensure!(is_right, "expected {text:?}, but got {finished}");
        Ok(())
    }

    fn expect(&self, words: &str, last_arguments: &[&str], text: &str) -> Result<()> {
        let mut command = self.command(words)?;
        self.has(command.arg(&self.program).args(&self.arguments).args(last_arguments), text)
    }

    fn debug(&self, commands: &[&str], text: &str) -> Result<()> {
        self.expect(&format!("debug\n--batch\n-ex\n{}", commands.join("\n-ex\n")), &[], text)
    }

    fn save_and_open_core(&self) -> Result<()> {
        let core = target_folder()?.join("scale.core");
        self.debug(&[&self.stop, "run", &format!("gcore {}", core.display())], "Saved")?;
        self.has(self.command("debug\n--batch\n-ex\nbt\n--core")?.arg(&core), "last (")?;
        Ok(fs::remove_file(core)?)
    }

    fn stop_in_editor(&self) -> Result<()> {
        let launch = json!({"program": self.program, "args": self.arguments});
        editor::stop_at(&mut self.command("")?, launch, (source().source(), source().line("LAST")?))
    }
}

/// The program, with about so many bytes of debug information before its own.
fn with_bulk(bytes: u64) -> Result<Program> {
    let bulk = Program::new("bench/workloads/bulk.cpp").flags(&["-g", "-O1", "-c"]).build(STACK)?;
    let copy = format!("-Wl,{}", bulk.display());
    let with_copies = |copies: u64| source().flags(&vec![&*copy; copies as usize]);
    let size = |copies| anyhow::Ok(fs::metadata(with_copies(copies).build(STACK)?)?.len());
    Ok(with_copies(bytes / (size(2)? - size(1)?)))
}
