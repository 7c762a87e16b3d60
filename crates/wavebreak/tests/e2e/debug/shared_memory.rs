//! The compilers do not say where variables lie in LDS, so we work it out. Here random kernels give
//! each variable its own value, and the debugger must show that value or admit to doubt.

use std::fmt::Write;

use anyhow::{Result, ensure};
use wavebreak_testbed::{Program, Stack};

use super::transcript::Debuggee;

const KERNELS: usize = 8;
const VARIABLES: usize = 4;

/// Variable `n` of each kernel gets `n + 1` in its last element.
fn source(random: &mut fastrand::Rng) -> Result<(String, Vec<String>)> {
    let mut text = String::from("#include <hip/hip_runtime.h>\n");
    let mut elements = Vec::new();
    for kernel in 0..KERNELS {
        writeln!(text, "__global__ void kernel{kernel}(int *out, int one) {{")?;
        let mut sum = String::from("0");
        for number in 0..VARIABLES {
            let ty = ["short", "int", "double", "long"][random.usize(..4)];
            let name = format!("{}{number}", ["a", "zz", "middle"][random.usize(..3)]);
            let count = [1, 2, 3, 5, 17, 33, 64][random.usize(..7)];
            // The optimiser splits an array whose indices are all constant.
            let index = format!("{}{}", count - 1, if random.bool() { " * one" } else { "" });
            writeln!(text, "__shared__ {ty} {name}[{count}];")?;
            writeln!(text, "if (threadIdx.x == 0) {name}[{index}] = one + {number};")?;
            write!(sum, " + {name}[{index}]")?;
            elements.push(format!("{name}[{}]", count - 1));
        }
        writeln!(
            text,
            "__syncthreads();\nout[threadIdx.x] = {sum};\n__syncthreads();\nout[0] += {sum};"
        )?;
        writeln!(text, "out[1] = one; // END{}\n}}", char::from(b'A' + kernel as u8))?;
    }
    text += "int main() {\nint *out;\nif (hipMalloc(&out, 64)) return 1;\n";
    (0..KERNELS).try_for_each(|kernel| writeln!(text, "kernel{kernel}<<<1, 2>>>(out, 1);"))?;
    Ok((text + "return hipDeviceSynchronize();\n}\n", elements))
}

#[test]
fn variables_in_lds_are_right_or_admit_doubt() -> Result<()> {
    let (text, elements) = source(&mut fastrand::Rng::with_seed(1))?;
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("layouts.hip");
    std::fs::write(&path, text)?;
    let mut commands: Vec<_> =
        (b'A'..).take(KERNELS).map(|n| format!("break @END{}", char::from(n))).collect();
    for (kernel, elements) in elements.chunks(VARIABLES).enumerate() {
        commands.push(if kernel == 0 { "run" } else { "continue" }.into());
        commands.extend(elements.iter().map(|element| format!("print {element}")));
    }
    for (stack, optimization) in
        Stack::ROCM.into_iter().flat_map(|stack| [(stack, "-O0"), (stack, "-O2")])
    {
        let program = Program::new(&path).flags(&["-g", optimization]);
        let answers = Debuggee::new(stack, "gfx90a", &program, "")?
            .answers(&Vec::from_iter(commands.iter().map(String::as_str)))?;
        for stop in answers[KERNELS..].chunks(1 + VARIABLES) {
            for (number, answer) in stop[1..].iter().enumerate() {
                let is_doubted =
                    answer.contains("<unavailable: ") || answer.ends_with("<optimized out>");
                let is_right = answer.ends_with(&format!(" = {}", number + 1));
                ensure!(
                    is_right || is_doubted && optimization != "-O0",
                    "{stack:?} {optimization}: {stop:#?}"
                );
            }
        }
    }
    Ok(())
}
