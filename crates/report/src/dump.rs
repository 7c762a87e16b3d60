//! All the state of one wave, with what repeats folded.

use std::fmt::{self, Display, Formatter};

use crate::{Disassembly, printable};

const REGISTERS_PER_LINE: usize = 4;
const RUNS_PER_LINE: usize = 6;
const LDS_BYTES_PER_LINE: usize = 32;
/// Any two values have a stride, so a run needs more.
const SHORTEST_STRIDE_RUN: usize = 4;

#[derive(Default)]
pub struct WaveDump {
    pub number: u64,
    pub pc: u64,
    /// None if the GPU did not record which dispatch the wave belongs to.
    pub launch: Option<WaveLaunch>,
    /// Why it stopped, as AMD's debug agent names reasons, such as `MEMORY_VIOLATION`.
    pub reason: Option<String>,
    /// EXEC, STATUS and the like: a name, a value and its size in bytes.
    pub system_registers: Vec<(String, u64, usize)>,
    pub scalar_registers: Vec<(String, u32)>,
    /// A value for each lane.
    pub vector_registers: Vec<(String, Vec<u32>)>,
    /// Empty for all but one wave of a work-group, as they share it.
    pub lds: Vec<u8>,
    pub disassembly: Option<Disassembly>,
}

pub struct WaveLaunch {
    pub kernel: Option<String>,
    pub entry: u64,
    pub arguments: u64,
    pub workgroup: [u32; 3],
    pub index_in_group: u32,
}

impl Display for WaveDump {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.write_heading(f)?;
        let system = self.system_registers.iter();
        table(f, "system", system.map(|(name, value, size)| (name, *value, *size)))?;
        let scalars = self.scalar_registers.iter();
        table(f, "scalar", scalars.map(|(name, value)| (name, u64::from(*value), 4)))?;
        writeln!(f, "\nvector registers:")?;
        for same in self.vector_registers.chunk_by(|a, b| a.1 == b.1) {
            let mut name = match same {
                [(first, _), .., (last, _)] => format!("{first}-{last}:"),
                _ => format!("{}:", same[0].0),
            };
            for line in lane_runs(&same[0].1).chunks(RUNS_PER_LINE) {
                writeln!(f, "{:>11} {}", std::mem::take(&mut name), line.join("  "))?;
            }
        }
        self.write_lds(f)?;
        self.disassembly.iter().try_for_each(|disassembly| write!(f, "\n{disassembly}"))
    }
}

impl WaveDump {
    /// Scripts that were written for AMD's debug agent parse this.
    fn write_heading(&self, f: &mut Formatter) -> fmt::Result {
        let state =
            self.reason.as_ref().map_or("running".into(), |it| format!("stopped, reason: {it}"));
        write!(f, "{:-<56}\nwave_{}: pc={:#x} (kernel_code_entry=", "", self.number, self.pc)?;
        let Some(launch) = &self.launch else { return writeln!(f, "not available) ({state})") };
        let WaveLaunch { kernel, entry, arguments, workgroup: [x, y, z], index_in_group } = launch;
        let kernel = kernel.as_ref().map_or(String::new(), |it| format!(" <{}>", printable(it)));
        writeln!(f, "{entry:#x}{kernel}, kernargs={arguments:#x}) ({state})")?;
        writeln!(f, "work-group ({x}, {y}, {z}), wave {index_in_group}")
    }

    fn write_lds(&self, f: &mut Formatter) -> fmt::Result {
        if !self.lds.is_empty() {
            writeln!(f, "\nLocal memory content:")?;
        }
        let rows: Vec<_> = self.lds.chunks(LDS_BYTES_PER_LINE).collect();
        let mut address = 0;
        for same in rows.chunk_by(|a, b| a == b) {
            write!(f, "    {address:#06x}:")?;
            for word in same[0].chunks(4) {
                write!(f, " ")?;
                word.iter().rev().try_for_each(|byte| write!(f, "{byte:02x}"))?;
            }
            address += same.len() * LDS_BYTES_PER_LINE;
            match same.len() {
                1 => writeln!(f)?,
                _ => writeln!(f, "  (repeats up to {address:#06x})")?,
            }
        }
        Ok(())
    }
}

fn table<'a>(
    f: &mut Formatter,
    title: &str,
    registers: impl Iterator<Item = (&'a String, u64, usize)>,
) -> fmt::Result {
    let cell = |(name, value, size)| format!("{name:>10}: {value:0digits$x}", digits = 2 * size);
    writeln!(f, "\n{title} registers:")?;
    let cells: Vec<_> = registers.map(cell).collect();
    cells.chunks(REGISTERS_PER_LINE).try_for_each(|line| writeln!(f, "{}", line.join(" ")))
}

/// `[LANE] VALUE`, `[FIRST-LAST] VALUE`, or `[FIRST-LAST] VALUE step STRIDE`.
fn lane_runs(lanes: &[u32]) -> Vec<String> {
    let (mut runs, mut first) = (Vec::new(), 0);
    while let Some(value) = lanes.get(first) {
        let mut steps = lanes[first..].windows(2).map(|pair| pair[1].wrapping_sub(pair[0]) as i32);
        let stride = steps.next();
        let length = 2 + steps.take_while(|&step| Some(step) == stride).count();
        let last = first + length - 1;
        let (run, length) = match stride {
            Some(0) => (format!("[{first}-{last}] {value:08x}"), length),
            Some(stride) if length >= SHORTEST_STRIDE_RUN => {
                (format!("[{first}-{last}] {value:08x} step {stride:+}"), length)
            }
            _ => (format!("[{first}] {value:08x}"), 1),
        };
        runs.push(run);
        first += length;
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_lanes_and_strides_fold_and_the_rest_stay() {
        assert_eq!(lane_runs(&[7; 64]), ["[0-63] 00000007"]);
        assert_eq!(
            lane_runs(&[9, 4, 0, u32::MAX - 3, u32::MAX - 7, 5, 5, 1]),
            ["[0] 00000009", "[1-4] 00000004 step -4", "[5-6] 00000005", "[7] 00000001"]
        );
    }
}
