//! Builds this crate a second time, as the shared library that it embeds. Stable Cargo cannot
//! depend on a built artifact.

use std::env;
use std::path::Path;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-check-cfg=cfg(shared_library)");
    let variable = |name| env::var_os(name).expect("Cargo sets this for build scripts");
    let mut rustc = Command::new(variable("RUSTC"));
    rustc
        .args(["src/lib.rs", "--crate-name=wavebreak_probe", "--crate-type=cdylib"])
        .args(["--edition=2024", "--cfg=shared_library"])
        .args(["-Copt-level=2", "-Clto", "-Cpanic=abort", "-Cstrip=symbols"])
        // Host stacks are unwound through the hooks.
        .arg("-Cforce-unwind-tables")
        // Runtimes unload their tools, though threads may still be inside a hook.
        .arg("-Clink-arg=-Wl,-z,defs,-z,nodelete")
        .arg("--target")
        .arg(variable("TARGET"))
        .arg("-o")
        .arg(Path::new(&variable("OUT_DIR")).join("probe.so"));
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    // These choose the C library and hide the builder's paths. Others, such as those for
    // coverage, would need a run-time library.
    let is_wanted = |flag: &&str| flag.starts_with("-Clink-arg=") || flag.starts_with("--remap-");
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    rustc.args(flags.split('\x1f').filter(is_wanted));
    assert!(rustc.status().expect("rustc runs").success(), "the probe did not build");
}
