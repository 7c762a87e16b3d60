//! One line of LLVM's disassembly, taken apart.

pub struct Listing {
    pub text: String,
    pub mnemonic: String,
    pub operands: Vec<String>,
}

impl Listing {
    pub fn parse(line: &str) -> Self {
        // Only the Y half of a dual-issue pair is probed.
        let mut text = line.rsplit(" :: ").next().unwrap_or(line).to_owned();
        while let (Some(start), Some(end)) = (text.find("/*"), text.find("*/")) {
            text.replace_range(start..end + 2, "");
        }
        let (mnemonic, rest) = text.split_once(' ').unwrap_or((&text, ""));
        let operands = rest.split(", ").filter_map(|operand| operand.split_whitespace().next());
        Self { mnemonic: mnemonic.into(), operands: operands.map(Into::into).collect(), text }
    }

    /// The position of the first operand that differs from `other`'s.
    pub fn changed_operand(&self, other: &Self) -> Option<usize> {
        self.operands.iter().zip(&other.operands).position(|(ours, theirs)| ours != theirs)
    }
}

/// How many registers `v[4:7]` or `s3` names.
pub fn register_count(operand: &str) -> u32 {
    let range = || {
        let (first, last) = operand.split_once('[')?.1.strip_suffix(']')?.split_once(':')?;
        Some(last.parse::<u32>().ok()? - first.parse::<u32>().ok()? + 1)
    };
    range().unwrap_or(1)
}
