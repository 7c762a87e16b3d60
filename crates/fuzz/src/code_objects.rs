//! Code objects, and the bundles and programs that hold them.

use std::fs;

use anyhow::Result;
use wavebreak_object::{CodeObject, Error, bundles};
use wavebreak_testbed::{Program, Stack};

use crate::Subject;

pub const OBJECTS: Subject =
    Subject { name: "code-objects", specimens: objects, try_input: |it| read_object(it).is_ok() };

pub const BUNDLES: Subject = Subject {
    name: "bundles",
    specimens: || {
        let forms = ["--offload-device-only", "--offload-device-only --offload-compress", "-c"];
        forms.into_iter().map(demo).collect()
    },
    try_input: |input| read_bundles(input).is_ok(),
};

fn demo(flags: &str) -> Result<Vec<u8>> {
    let flags = Vec::from_iter(flags.split(' '));
    Ok(fs::read(
        Program::new("examples/smooth.hip")
            .flags(&flags)
            .flags(&["-Qunused-arguments"])
            .build(Stack::C)?,
    )?)
}

/// Small ones, with debug information.
pub fn objects() -> Result<Vec<Vec<u8>>> {
    let kernels = Program::new("tests/programs/reports/kernels.cl").target("gfx90a");
    let build = |(stack, level)| Ok(fs::read(kernels.clone().flags(&[level, "-g"]).build(stack)?)?);
    [(Stack::A, "-O0"), (Stack::C, "-O2")].into_iter().map(build).collect()
}

fn read_object(bytes: &[u8]) -> Result<(), Error> {
    let object = CodeObject::parse(bytes)?;
    object.symbols().and(object.kernels()).and(object.metadata()).map(drop)
}

fn read_bundles(file: &[u8]) -> Result<(), Error> {
    for bundle in bundles(file)? {
        bundle.targets()?;
        bundle.contents()?.entries().try_for_each(|(_, object)| read_object(object))?;
    }
    Ok(())
}
