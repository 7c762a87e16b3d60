//! Feeds damaged input to the parsers, and random code to the software GPU.
//!
//! No input may make a [`Subject`] panic or hang. A test tries seeded changes to each one's specimens,
//! and `cargo xtask fuzz` has libFuzzer look further.

mod code_objects;
mod cores;
mod dwarf;
mod editors;
mod machine_code;

use std::sync::LazyLock;
use std::{env, fs};

use anyhow::{Context, Result};

pub struct Subject {
    pub name: &'static str,
    /// Good inputs, to start from.
    pub specimens: fn() -> Result<Vec<Vec<u8>>>,
    /// Says whether the input was accepted.
    pub try_input: fn(&[u8]) -> bool,
}

pub const SUBJECTS: [Subject; 9] = [
    machine_code::DECODING,
    machine_code::RUNNING,
    code_objects::OBJECTS,
    code_objects::BUNDLES,
    dwarf::MODULES,
    dwarf::LOCATIONS,
    cores::FILES,
    cores::EXPRESSIONS,
    editors::MESSAGES,
];

/// libFuzzer takes the whole command line, so the subject is the one that the folder is named after.
static CHOSEN: LazyLock<&Subject> = LazyLock::new(|| {
    let folder = env::current_dir().unwrap_or_default();
    let subject = SUBJECTS.iter().find(|subject| folder.ends_with(subject.name));
    subject.expect("the working folder has a subject's name")
});

fn lay_out_specimens() -> Result<()> {
    for (number, specimen) in (CHOSEN.specimens)()?.into_iter().enumerate() {
        fs::write(format!("corpus/specimen-{number}"), specimen).context("there is no corpus")?;
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(
    init: lay_out_specimens().expect("the specimens can be made"),
    |input: &[u8]| {
        (CHOSEN.try_input)(input);
    }
);

#[cfg(test)]
mod tests {
    use super::*;

    fn damage(specimens: &[Vec<u8>], random: &mut fastrand::Rng) -> Vec<u8> {
        let [input, other] = [(); 2].map(|()| &specimens[random.usize(..specimens.len())]);
        let mut input = input.clone();
        for _ in 0..random.usize(1..4) {
            let (at, from) = (random.usize(..input.len()), random.usize(..other.len()));
            match random.u8(..8) {
                0 => input.truncate(at + 1),
                1 => drop(input.splice(at..at, other[from..].iter().copied().take(12))),
                2 | 3 => input[at] = other[from],
                4 => input[at] = [0, 0x7f, 0x80, 0xff][random.usize(..4)],
                _ => input[at] ^= 1 << random.u8(..8),
            }
        }
        input
    }

    #[test]
    fn each_subject_accepts_its_specimens_and_survives_their_damage() -> Result<()> {
        for Subject { name, specimens, try_input } in SUBJECTS {
            let (specimens, mut random) = (specimens()?, fastrand::Rng::with_seed(10));
            for specimen in &specimens {
                assert!(try_input(specimen), "{name}: {:.80}", specimen.escape_ascii().to_string());
            }
            let largest = specimens.iter().map(Vec::len).max().unwrap_or(0);
            let rounds = if largest > 1000 || name == "cores" { 100 } else { 2000 };
            let accepted = (0..rounds).filter(|_| try_input(&damage(&specimens, &mut random)));
            assert!((1..rounds).contains(&accepted.count()), "{name} takes all or nothing");
        }
        Ok(())
    }
}
