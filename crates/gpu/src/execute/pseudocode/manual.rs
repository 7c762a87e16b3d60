//! The pseudocode of AMD's manuals, as tinygrad's package holds it. It is not ours to keep.

use std::sync::OnceLock;

use anyhow::{Result, anyhow};
use rustc_hash::FxHashMap;
use wavebreak_isa::{Family, Target};

use super::syntax::{Statement, parse};

/// The text, and its statements once they are asked for.
type Entry = (&'static str, OnceLock<Result<Vec<Statement>>>);

pub struct Manual(FxHashMap<String, Entry>);

impl Manual {
    /// There is one for CDNA 4, RDNA 3.5 and RDNA 4. The nearest that has an instruction counts.
    pub fn load(target: Target) -> Result<&'static Self> {
        let nearest_last = match target.family() {
            Family::Gfx9 => ["rdna4", "rdna3", "cdna"],
            Family::Gfx10 => ["rdna4", "cdna", "rdna3"],
            Family::Gfx11 => ["cdna", "rdna4", "rdna3"],
            Family::Gfx12 => ["cdna", "rdna3", "rdna4"],
        };
        let mut entries = FxHashMap::default();
        for folder in nearest_last {
            let path = wavebreak_testbed::amd_pseudocode()?.join(folder).join("str_pcode.py");
            // A line is `  VOP1Op.V_NOT_B32_E32: 'D0.u32 = ~S0.u32',`.
            for line in std::fs::read_to_string(path)?.lines() {
                let Some((name, text)) =
                    line.split_once("Op.").and_then(|it| it.1.split_once(": "))
                else {
                    continue;
                };
                let name = name.trim_end_matches("_E32").trim_end_matches("_E64").to_lowercase();
                let text = text[1..text.len() - 2].replace("\\n", "\n").replace("\\'", "'");
                // CDNA's tell the two zeros apart with `==`, so RDNA's are taken for these.
                if folder == "cdna" && text.contains("== -0.0") {
                    continue;
                }
                entries.insert(name, (&*text.leak(), OnceLock::new()));
            }
        }
        Ok(Box::leak(Box::new(Self(entries))))
    }

    /// RDNA 2 has no pseudocode of its own, and RDNA 3 has renamed some of its instructions.
    pub fn later_name(&self, name: &str) -> String {
        const RENAMED: [(&str, &str); 10] = [
            ("v_dual_", "v_"),
            ("n1_", "_not0_"),
            ("n2_", "_not1_"),
            ("_legacy_", "_dx9_zero_"),
            ("csub", "csub_u32"),
            ("fmin_x2", "min_f64"),
            ("fmax_x2", "max_f64"),
            ("fmin", "min_f32"),
            ("fmax", "max_f32"),
            ("fcmpswap", "cmpswap_f32"),
        ];
        let renamed =
            RENAMED.iter().find(|(old, _)| name.contains(old) && !self.0.contains_key(name));
        renamed.map_or(name.into(), |(old, new)| name.replace(old, new))
    }

    pub fn text(&self, name: &str) -> Option<&'static str> {
        Some(self.0.get(name)?.0)
    }

    pub fn code(&'static self, name: &str) -> Option<Result<&'static [Statement]>> {
        let (text, parsed) = self.0.get(name)?;
        Some(parsed.get_or_init(|| parse(text)).as_deref().map_err(|error| anyhow!("{error}")))
    }
}
