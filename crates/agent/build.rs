fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,librocm-debug-agent.so.2");
    // The runtime unloads its tools, though signal and exit handlers still point into this one.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
}
