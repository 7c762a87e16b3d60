//! The past is what the present was, or else the debugger says that it cannot show it.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use wavebreak_testbed::{Program, Stack, Workload};

use super::{SETUPS, Session, built_with, case, number_after, with_options};
use crate::debug::transcript::{Debuggee, EXITED};

const GROUPS: u64 = 12;
/// `clrun` launches its kernel three times, and clears the output in between.
const WAVES_AT_LEAST: u64 = 3 * GROUPS;
const STOPS: u64 = 6;
const JOURNEYS: usize = 10;
/// Holds all that those work-groups write, but for some of a transposed matrix.
const OUTPUT_BYTES: u64 = 1 << 20;

#[derive(PartialEq)]
struct State {
    waves: String,
    output: Vec<u8>,
}

struct Explorer<'a> {
    session: Session,
    output: u64,
    dump: &'a Path,
    random: fastrand::Rng,
    first_pass: BTreeMap<u64, State>,
}

impl Explorer<'_> {
    /// Gives the tick that the commands lead to.
    fn go(&mut self, lines: &str) -> Result<u64> {
        let answer = self.session.ask(&format!("{lines}\ninfo record"))?;
        ensure!(!answer.contains("cannot be replayed"), "after `{lines}`: {answer}");
        number_after(&answer, ", at tick ")
    }

    fn waves(&mut self) -> Result<Vec<u32>> {
        let table = self.session.ask("info threads")?;
        let rows = table.lines().filter(|row| row.contains("AMDGPU Wave"));
        Ok(rows.filter_map(|row| row[1..].split_whitespace().next()?.parse().ok()).collect())
    }

    /// Which waves exist, all the registers, LDS and stack of three, and the kernel's output.
    fn state(&mut self, tick: u64) -> Result<State> {
        let (numbers, mut waves) = (self.waves()?, String::new());
        let chosen = [0, tick as usize % numbers.len().max(1), numbers.len().wrapping_sub(1)];
        let look = |number: &u32| {
            format!(
                "thread {number}\nlane 3\necho <<\ninfo registers\nx/1100xw local#0\n\
                 x/32xw private_lane#0\necho >>\n"
            )
        };
        let looks: String =
            chosen.iter().filter_map(|index| numbers.get(*index)).map(look).collect();
        let (file, start) = (self.dump.display(), self.output);
        let dump = format!("dump binary memory {file} {start} {}", start + OUTPUT_BYTES);
        let answer = self.session.ask(&(looks + &dump))?.replace("[past] ", "");
        waves.extend(answer.split("<<").skip(1).filter_map(|part| part.split(">>").next()));
        ensure!(numbers.is_empty() || waves.contains("\nv1 "), "no registers in {answer}");
        let output = fs::read(self.dump).with_context(|| answer.clone())?;
        fs::remove_file(self.dump)?;
        Ok(State { waves: format!("{numbers:?}{waves}"), output })
    }

    fn note(&mut self, lines: &str) -> Result<()> {
        let tick = self.go(lines)?;
        let state = self.state(tick)?;
        self.first_pass.insert(tick, state);
        Ok(())
    }

    fn any_wave(&mut self) -> Result<String> {
        let waves = self.waves()?;
        Ok(self.random.choice(waves).map_or(String::new(), |wave| format!("thread {wave}\n")))
    }

    /// Runs on by whole waves and by instructions, changing the order of waves and some memory.
    fn run_on(&mut self) -> Result<()> {
        for stop in 0..STOPS {
            let passed = self.random.u64(..WAVES_AT_LEAST / STOPS - 1);
            self.note(&format!("ignore 1 {passed}\ncontinue"))?;
            let (wave, count) = (self.any_wave()?, self.random.u32(1..200));
            let edit = match stop % 3 {
                0 => format!("set var *(int *) {} = {count}\n", self.output + 4 * u64::from(count)),
                _ => String::new(),
            };
            self.note(&format!("disable 1\n{wave}{edit}stepi {count}\nenable 1"))?;
        }
        Ok(())
    }

    /// Wanders by some steps, goes to a moment of the first pass, and compares.
    fn revisit(&mut self) -> Result<()> {
        let (wave, count) = (self.any_wave()?, self.random.u32(1..40));
        let motions = ["reverse-stepi", "reverse-next", "reverse-step", "reverse-nexti"];
        let motion = motions[self.random.usize(..motions.len())];
        let mut way = format!("{wave}{motion} {}", if motion.ends_with('i') { count } else { 2 });
        if self.random.bool() {
            way += &format!("\nreverse-continue\nstepi {}", count / 8);
        }
        self.go(&way)?;
        let tick = *self.random.choice(self.first_pass.keys()).context("no stops")?;
        ensure!(self.go(&format!("goto {tick}"))? == tick, "tick {tick} was not reached");
        let (state, expected) = (self.state(tick)?, &self.first_pass[&tick]);
        let mut lines = state.waves.lines().zip(expected.waves.lines());
        let difference = lines.find(|(own, other)| own != other);
        ensure!(state == *expected, "tick {tick} differs, after `{way}`: {difference:?}");
        Ok(())
    }
}

fn explore(workload: &Workload, seed: u64) -> Result<()> {
    let host = Program::new("bench/workloads/clrun.c").flags(&["-O2"]);
    let target = ["gfx90a", "gfx1100", "gfx900"][seed as usize % 3];
    let mut debuggee = Debuggee::new(Stack::B, target, &host, &workload.source.to_string_lossy())?;
    debuggee.options.push(GROUPS.to_string());
    let order = format!("--seed={}", seed % 4);
    let options = if seed % 5 == 4 { &[&*order][..] } else { &[&order, "--keep-optimized"] };
    let mut session = Session::new(&with_options(debuggee, options))?;
    let output = number_after(&session.ask("break workload\nrun\nprint/x out@entry")?, "$1 = ")?;

    let folder = tempfile::tempdir()?;
    let (dump, random) = (&folder.path().join("output"), fastrand::Rng::with_seed(seed));
    let mut explorer = Explorer { session, output, dump, random, first_pass: BTreeMap::new() };
    explorer.run_on()?;
    let outputs: Vec<_> = explorer.first_pass.values().map(|state| &state.output).collect();
    ensure!(outputs.windows(2).any(|pair| pair[0] != pair[1]), "the output never changed");
    (0..JOURNEYS).try_for_each(|_| explorer.revisit())?;
    let end = explorer.session.ask("delete\ncontinue")?;
    ensure!(end.contains("exited normally"), "{end}");
    explorer.session.end()
}

fn explore_half(first: usize) -> Result<()> {
    let workloads = Workload::all()?;
    let mut half = (0..).zip(&workloads).skip(first).step_by(2);
    half.try_for_each(|(seed, workload)| explore(workload, seed).context(workload.name.clone()))
}

#[test]
fn half_of_the_workloads_are_as_they_were_at_random_moments() -> Result<()> {
    explore_half(0)
}

#[test]
fn the_other_workloads_are_too() -> Result<()> {
    explore_half(1)
}

#[test]
fn clocks_printf_atomics_and_the_hosts_answers_repeat_and_have_no_effect_twice() -> Result<()> {
    for (setup, optimization) in [(SETUPS[0], "-O0"), (SETUPS[1], "-O0"), (SETUPS[0], "-O2")] {
        let look = ["print *box@entry", "print times@entry[0]@4", "info registers"];
        let round = |motion| [&[motion][..], &look].concat();
        let commands = [
            vec!["break history.hip:@ROUND"],
            ["run", "continue", "continue", "reverse-continue", "reverse-continue"]
                .map(round)
                .concat(),
            ["continue", "continue"].map(round).concat(),
            vec!["continue"],
        ];
        let answers = built_with(setup, optimization, "outside")?.answers(&commands.concat())?;
        let stops: Vec<_> = answers[1..].chunks(1 + look.len()).collect();
        for (stop, round) in stops.iter().zip([1, 2, 3, 2, 1, 2, 3]) {
            ensure!(stop[0].contains("hit Breakpoint 1"), "{answers:#?}");
            let mailbox = format!("asked = {round}, answered = {round}, answer = {round}00");
            ensure!(stop[1].contains(&mailbox), "{answers:#?}");
            let values = |stop: &[String]| -> Vec<String> {
                let unnumbered = |text: &String| text.split_once(' ').unwrap_or_default().1.into();
                stop[1..].iter().map(unnumbered).collect()
            };
            ensure!(
                values(stop) == values(stops[round - 1]),
                "round {round} differs: {answers:#?}"
            );
        }
        let all = answers.concat();
        for line in ["round 1 has 100", "round 2 has 300", "round 3 has 600", "asked 3, seen 600"] {
            ensure!(all.matches(line).count() == 1, "{line:?} should come once in {all}");
        }
    }
    Ok(())
}

/// After the pause an interval is due, and at some of these distances it ends just at the stop.
#[test]
fn the_stop_in_the_present_is_met_again_wherever_the_last_interval_ended() -> Result<()> {
    let mut dialogue = vec![("break history.hip:@COUNT".to_owned(), "…"), ("run".into(), "…")];
    let mut k = 0;
    for distance in (100..1000).step_by(50) {
        k += distance;
        let stop = "…hit Breakpoint 1…";
        dialogue.push((format!("condition 1 k == {k}"), "…"));
        let there_and_back =
            [("shell sleep 0.01", ""), ("continue", stop), ("reverse-stepi 3", "…")];
        dialogue.extend(there_and_back.map(|(line, answer)| (line.into(), answer)));
        dialogue.push(("continue".into(), stop));
    }
    case("count")?.check(&Vec::from_iter(dialogue.iter().map(|(line, answer)| (&**line, *answer))))
}

#[test]
fn edits_are_part_of_the_history() -> Result<()> {
    case("tiles")?.check(&[
        ("tbreak history.hip:@TAKE if blockIdx.x == 1 && me == 0", "…"),
        ("run", "…@TAKE\t…"),
        ("set var tile[255] = 7", ""),
        ("next", "@STORE\t…"),
        (
            "origin tile[255]",
            "tile[255] was last written by the debugger.\nOld value = 765\nNew value = 7\n…",
        ),
        ("set var $s90 = 12345", ""),
        ("stepi", "…"),
        ("reverse-next 2", "@STORE\t…\n@TAKE\t…"),
        ("reverse-stepi", "…"),
        ("print tile[255]", "$1 = 765"),
        ("advance history.hip:@STORE", "…@STORE\t…"),
        ("print theirs", "$2 = 7"),
        ("print $s90 == 12345", "$3 = false"),
        ("stepi", "…"),
        ("print $s90", "$4 = 12345"),
        ("continue", EXITED),
    ])
}

/// Writes device memory where the debugger cannot know of it: through the file behind it.
fn write_unseen(pid: u64, address: u64, value: i32) -> Result<()> {
    let hex = |text: &str| u64::from_str_radix(text, 16);
    for line in fs::read_to_string(format!("/proc/{pid}/maps"))?.lines() {
        let fields: Vec<_> = line.split([' ', '-']).filter(|field| !field.is_empty()).collect();
        if (hex(fields[0])?..hex(fields[1])?).contains(&address) {
            let offset =
                hex(line.split(' ').nth(2).unwrap_or_default())? + address - hex(fields[0])?;
            let is_memory = |path: &Path| {
                fs::read_link(path)
                    .is_ok_and(|name| name.to_string_lossy().contains("wavebreak-gpu"))
            };
            let mut files = fs::read_dir(format!("/proc/{pid}/fd"))?.flatten().map(|it| it.path());
            let path = files.find(|path| is_memory(path)).context("no file for GPU memory")?;
            let file = fs::File::options().write(true).open(path)?;
            return Ok(file.write_all_at(&value.to_le_bytes(), offset)?);
        }
    }
    anyhow::bail!("{address:#x} is not mapped")
}

#[test]
fn a_past_that_cannot_be_repeated_is_not_shown() -> Result<()> {
    let mut session = Session::new(&case("three")?)?;
    let answer = session.ask("tbreak third\nrun\nprint/x &other[6]\ninfo threads 1")?;
    write_unseen(number_after(&answer, "(LWP ")?, number_after(&answer, "$1 = ")?, 9)?;
    let answer = session.ask("origin other[6]\nprint other[6]")?;
    let refusal =
        "The history cannot be replayed that far: the replay did not repeat what was recorded.";
    ensure!(answer.contains(refusal), "{answer}");
    ensure!(answer.contains("$2 = 9") && !answer.contains("[past]"), "{answer}");
    let answer = session.ask("next\nreverse-next\nprint other[6]\ncontinue")?;
    ensure!(answer.contains("[past] (wavebreak) $3 = 9") && answer.contains("exited"), "{answer}");
    session.end()
}
