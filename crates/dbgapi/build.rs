//! Gives the library its name and its symbol versions.

fn main() {
    let versions = concat!(env!("CARGO_MANIFEST_DIR"), "/versions.map");
    println!("cargo::rerun-if-changed={versions}");
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,librocm-dbgapi.so.0");
    println!("cargo::rustc-cdylib-link-arg=-Wl,--version-script={versions}");
}
