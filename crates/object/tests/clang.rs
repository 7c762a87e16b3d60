//! Reading what clang 22 writes.

use std::fs;
use std::path::Path;

use anyhow::Result;
use tempfile::TempDir;
use wavebreak_object::{CodeObject, Error, TargetId, bundles, needed_libraries, targets};
use wavebreak_testbed::{Run, checkout, tool};

const TWO_GPUS: &str = "--offload-arch=gfx90a:xnack- --offload-arch=gfx1030";
const BARE: &str = "--offload-device-only --no-gpu-bundle-output";

fn clang(folder: &Path, options: &str, variables: &[(&str, &str)]) -> Result<()> {
    let mut command = tool("clang-22")?;
    command.current_dir(folder).envs(variables.iter().copied()).args(options.split_whitespace());
    command.run()?.success().map(drop)
}

fn compile(options: &str, variables: &[(&str, &str)]) -> Result<Vec<u8>> {
    let folder = TempDir::new()?;
    fs::copy(checkout().join("tests/programs/kernels/small.hip"), folder.path().join("in.hip"))?;
    let options = format!("-nogpuinc -nogpulib -O2 -fPIC -c in.hip -o out {options}");
    clang(folder.path(), &options, variables)?;
    Ok(fs::read(folder.path().join("out"))?)
}

fn target_names(file: &[u8]) -> Result<Vec<String>> {
    Ok(targets(file)?.iter().map(TargetId::to_string).collect())
}

/// Reads all that there is to read, and gives the names of the kernels.
fn kernel_names(file: &[u8]) -> Result<Vec<String>, Error> {
    let mut names = Vec::new();
    for bundle in bundles(file)? {
        bundle.targets()?;
        for (_, bytes) in bundle.contents()?.entries() {
            let object = CodeObject::parse(bytes)?;
            object.metadata()?;
            names.extend(object.kernels()?.into_iter().map(|kernel| kernel.name));
        }
    }
    Ok(names)
}

#[test]
fn code_objects_of_each_version() -> Result<()> {
    for version in 4..=6 {
        let id = "gfx906:sramecc+:xnack-";
        let options = format!("{BARE} --offload-arch={id} -mcode-object-version={version}");
        let file = compile(&options, &[])?;
        let object = CodeObject::parse(&file)?;
        assert_eq!((object.version(), object.target_id().to_string()), (version, id.into()));

        let (kernels, metadata) = (object.kernels()?, object.metadata()?);
        let ([kernel], [metadata]) = (&kernels[..], &metadata[..]) else { panic!("{kernels:?}") };
        assert_eq!((&*kernel.name, &*metadata.symbol), ("_Z7collatzPis", "_Z7collatzPis.kd"));
        assert_eq!(u64::from(kernel.descriptor.kernarg_size), metadata.kernarg_size);
        let arguments = metadata.arguments.iter().map(|a| (a.offset, a.size, a.kind.as_str()));
        assert!(arguments.take(2).eq([(0, 8, "global_buffer"), (8, 2, "by_value")]));

        let entry = kernel.descriptor_address.wrapping_add_signed(kernel.descriptor.entry_offset);
        let at_entry = object.symbols()?.into_iter().find(|symbol| symbol.address == entry);
        assert_eq!(at_entry.map(|symbol| symbol.name.into_owned()), Some(kernel.name.clone()));
    }
    Ok(())
}

#[test]
fn every_processor_has_its_name() -> Result<()> {
    let help = tool("llvm-mc-22")?.args(["-triple=amdgcn", "-mcpu=help"]).run()?.stderr;
    let lines = help.lines().filter(|line| line.contains("processor."));
    let names: Vec<_> = lines.filter_map(|line| line.split_whitespace().next()).collect();
    assert!(names.contains(&"gfx1201"), "{help}");
    let output = tempfile::NamedTempFile::new()?;
    for name in names.into_iter().filter(|name| name.starts_with("gfx")) {
        let mut assembler = tool("llvm-mc-22")?;
        assembler.args(["-triple=amdgcn-amd-amdhsa", "-filetype=obj", "-mcpu", name, "-o"]);
        assembler.arg(output.path()).run()?.success()?;
        assert_eq!(target_names(&fs::read(output.path())?)?, [name]);
    }
    Ok(())
}

#[test]
fn bundles_plain_compressed_and_damaged() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    for (options, version) in [
        ("--offload-device-only", "3"),
        ("--offload-device-only --offload-compress", "2"),
        ("--offload-device-only --offload-compress", "3"),
        ("--offload-compress", "3"),
    ] {
        let variables = [("COMPRESSED_BUNDLE_FORMAT_VERSION", version)];
        let file = compile(&format!("{TWO_GPUS} {options}"), &variables)?;
        assert_eq!(target_names(&file)?, ["gfx1030", "gfx90a:xnack-"]);
        assert_eq!(kernel_names(&file)?, ["_Z7collatzPis"; 2]);
        for length in (0..file.len()).step_by(37) {
            assert!(kernel_names(&file[..length]).is_err(), "{options}, cut to {length} bytes");
        }
        let mut refused = 0;
        for _ in 0..1000 {
            let mut damaged = file.clone();
            for _ in 0..8 {
                damaged[random.usize(..file.len())] = [0, 0xff, random.u8(..)][random.usize(..3)];
            }
            refused += usize::from(kernel_names(&damaged).is_err());
        }
        assert!(refused > 0, "{options}");
    }
    Ok(())
}

#[test]
fn first_compressed_format() -> Result<()> {
    let plain = compile(&format!("{TWO_GPUS} --offload-device-only"), &[])?;
    // No compiler at hand writes it: version 1, zlib, the plain size and a hash.
    let mut wrapped =
        [b"CCOB\x01\0\0\0", &(plain.len() as u32).to_le_bytes()[..], &[0; 8]].concat();
    let mut encoder = flate2::read::ZlibEncoder::new(&plain[..], flate2::Compression::fast());
    std::io::copy(&mut encoder, &mut wrapped)?;
    let two = [&wrapped[..], &[0; 100], &wrapped].concat();
    assert_eq!(target_names(&two)?, ["gfx1030", "gfx90a:xnack-"]);
    assert_eq!(kernel_names(&two)?.len(), 4);
    Ok(())
}

#[test]
fn libraries_of_a_program() -> Result<()> {
    let folder = tempfile::Builder::new().prefix("with space é").tempdir()?;
    let folder = folder.path();
    fs::write(folder.join("gpu.o"), compile(TWO_GPUS, &[])?)?;
    fs::write(folder.join("main.c"), "int main(void) { return 0; }")?;
    let link = "-Wl,--no-as-needed,--allow-shlib-undefined,-rpath,$ORIGIN -L.";
    clang(folder, "-shared gpu.o -o libinner.so", &[])?;
    clang(folder, &format!("-shared {link} -linner -o libouter.so"), &[])?;
    clang(folder, &format!("main.c {link} -louter -o program"), &[])?;
    fs::create_dir(folder.join("bin"))?;
    std::os::unix::fs::symlink("../program", folder.join("bin/link"))?;

    assert!(targets(&fs::read(folder.join("program"))?)?.is_empty());
    let mut found = Vec::new();
    for library in needed_libraries(&folder.join("bin/link"))? {
        found.extend(target_names(&fs::read(library)?)?);
    }
    assert_eq!(found, ["gfx1030", "gfx90a:xnack-"]);
    assert!(needed_libraries(&folder.join("main.c"))?.is_empty());
    Ok(())
}
