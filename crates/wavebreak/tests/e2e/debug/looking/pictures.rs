//! `plot`, whose files are read back by NumPy and Pillow.

use anyhow::{Result, ensure};
use wavebreak_testbed::{Program, Run, python_with_numpy};

use crate::debug::transcript::{Debuggee, SETUPS};

pub fn program() -> Program {
    Program::new("tests/programs/debug/pictures.hip").target(SETUPS[4].1).flags(&["-g", "-O0"])
}

pub fn debuggee(argument: &str) -> Result<Debuggee> {
    Debuggee::new(SETUPS[4].0, SETUPS[4].1, &program(), argument)
}

const TO_THE_BRANCH: [(&str, &str); 2] = [("break @TAKEN if id == 0", "…"), ("run", "…")];

/// Elements count up from 0 to 94, and a bar stands for an eighth of that.
const MATRIX: &str =
    "matrix: float[6][16], 0 to 94, 1 NaN at [1][2], 1 +inf at [2][5], 1 -inf at [5][15]
0 ▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▂▂▂▂▂▂▂▂▂▂▂▂▂▂▂▂
1 ▂▂▂▂▂▂▂▂NNNN▂▂▂▂▂▂▂▂▂▂▂▂▂▂▂▂▂▂▂▂▃▃▃▃▃▃▃▃▃▃▃▃▃▃▃▃▃▃▃▃▃▃▃▃▃▃▃▃▃▃▃▃
2 ▃▃▃▃▃▃▃▃▃▃▃▃▃▃▃▃▄▄▄▄++++▄…
5 …█----
  0 ▁▂▃▄▅▆▇█ 94  N NaN  + +inf  - -inf";

#[test]
fn arrays_are_drawn_as_text_with_their_marks() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let core = folder.path().join("core").display().to_string();
    let (save, draw) = (format!("gcore {core}"), ("plot matrix, 6, 8 * 2", MATRIX));
    let dialogue = [
        draw,
        (
            "plot -range 0 1 *matrix@3",
            "*matrix@3: float[3], 0 to 2\n0 ▁▁▁▁████████\n  0 ▁▂▃▄▅▆▇█ 1",
        ),
        ("plot tile", "tile: short[2][3][16], -95 to 0\n0 █…\n5 …▁\n  -95 ▁▂▃▄▅▆▇█ 0"),
        (
            "plot large, 300, 500",
            "…1 NaN at [246][456]\n  0 ▁…\n238 …N…N NaN  each dot: the mean of 14 by 7",
        ),
        (
            "plot large, 150000",
            "…1 NaN at [123456]\n…\n122880 ▇▇▇▇N▇…each dot: the mean of 128 elements",
        ),
        ("plot matrix + 18, 1", "matrix + 18: float[1], 1 NaN at [0]\n0 NNNN\n…"),
        ("plot matrix", "Its length is not known; …"),
        ("plot id", "A value of type int is not an array, a std::vector or a pointer."),
        ("plot (void *) matrix, 2", "A value of type void is not a number."),
        ("plot tile, 97", "The array has only 96 elements."),
        ("plot matrix, 0", "The array must have at least one element, and at most 1 GiB."),
        ("plot matrix, 1L << 40, 1L << 40", "The array must have …"),
        ("plot matrix, -1", "Invalid length -1."),
        ("plot (float *) 16, 4", "Cannot access memory at address 0x10"),
        ("plot -range 1 nan tile", "A range must rise, and be finite."),
        ("plot -o tile.gif tile", "…must end in .png or .npy."),
        ("layout asm", "That needs \"wavebreak debug --tui\"."),
        (&save, "Saved …"),
        ("break pictures.hip:@DONE", "…"),
        ("continue", "…"),
        ("plot host", "host: double[150000], 0 to 299, 1 NaN at [123456]\n…"),
        draw,
    ];
    debuggee("")?.check(&[&TO_THE_BRANCH[..], &dialogue].concat())?;
    let options = ["--core".into(), core].into();
    let saved = Debuggee::with_options(SETUPS[4].0, options, program());
    saved.on(wavebreak_testbed::TestGpu::Software).check(&[("", "…"), draw])
}

#[test]
fn files_hold_what_numpy_and_pillow_expect() -> Result<()> {
    let folder = tempfile::tempdir()?;
    // A file's name, the array, what Python makes of the file `a`, and what that must be.
    let cases = [
        (
            "a b.npy",
            "matrix, 6, 16",
            "a.dtype, a.shape, a[1, 1:4], a[2, 5], a[5, 14:]",
            "float32 (6, 16) [17. nan 19.] inf [ 94. -inf]",
        ),
        (
            "tile.npy",
            "tile",
            "a.dtype, a.shape, (a.ravel() == -numpy.arange(96)).all()",
            "int16 (2, 3, 16) True",
        ),
        (
            "large.npy",
            "large, 150000",
            "a.dtype, a.shape, a[-1], a[123456]",
            "float64 (150000,) 299.0 nan",
        ),
        ("bytes.npy", "(unsigned char *) (matrix + 1), 4", "a.dtype, a", "uint8 [  0   0 128  63]"),
        ("truth.npy", "(bool *) matrix, 2", "a.dtype, a", "bool [False False]"),
        ("half.npy", "(half *) (matrix + 2), 2", "a.dtype, a", "float16 [0. 2.]"),
        ("brain.npy", "(bfloat16 *) (matrix + 3), 2", "a.dtype, a", "float32 [0. 3.]"),
        (
            "matrix.PNG",
            "matrix, 6, 16",
            "a.shape, *a[::32, ::32][[0, 1, 2, 5, 5], [0, 2, 5, 14, 15]].tolist()",
            "(192, 512, 3) [68, 1, 84] [255, 0, 0] [255, 255, 255] [253, 231, 37] [255, 135, 255]",
        ),
        (
            "large.png",
            "large, 150000",
            "a.shape, numpy.flatnonzero(a[0, :, 0] == 255)",
            "(32, 4055, 3) [3336]",
        ),
    ];
    let path = |name: &str| folder.path().join(name).display().to_string();
    let commands = cases.map(|(name, array, ..)| format!("plot -o \"{}\" {array}", path(name)));
    let saves = commands.iter().map(|command| (command.as_str(), "…\nSaved …"));
    debuggee("")?.check(&TO_THE_BRANCH.into_iter().chain(saves).collect::<Vec<_>>())?;

    let statements = cases.map(|(name, _, facts, _)| {
        let read = if name.ends_with("npy") { "numpy.load" } else { "PIL.Image.open" };
        format!("; a = numpy.asarray({read}({:?})); print({facts})", path(name))
    });
    let script = format!("import numpy, PIL.Image{}", statements.concat());
    let read = python_with_numpy()?.args(["-c", &script]).run()?.success()?;
    ensure!(read.stdout.lines().eq(cases.map(|(.., expected)| expected)), "{read}");
    Ok(())
}
