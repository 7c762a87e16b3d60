//! A record's data members with their offsets, sizes and holes, as gdb's `ptype /o` prints them.

use super::{Record, Type, TypeKind};

const HEADING: &str = "/* offset      |    size */";
/// Records within records are spelled out only so many times, since damaged ones may hold themselves.
const MAX_NESTED: u32 = 200;

impl Type {
    /// None unless it is a complete record, or a pointer to one.
    pub fn layout(&self) -> Option<String> {
        let (record, suffix) = match self.kind() {
            TypeKind::Pointer(pointer) => (pointer.target.kind(), " *"),
            other => (other, ""),
        };
        let TypeKind::Record(record @ Record { size: Some(_), .. }) = record else { return None };
        let mut table = Table { lines: Vec::new(), budget: MAX_NESTED };
        table.lines.push(format!("{HEADING}  type = {}", opening(record)));
        table.members(record, 0, 4);
        table.indented(2, &format!("}}{suffix}"));
        Some(table.lines.join("\n"))
    }
}

fn opening(record: &Record) -> String {
    let name = record.name.as_ref().map_or(String::new(), |name| format!("{name} "));
    format!("{} {name}{{", record.keyword)
}

struct Table {
    lines: Vec<String>,
    budget: u32,
}

impl Table {
    fn indented(&mut self, indent: usize, text: &str) {
        self.lines.push(format!("{}{text}", " ".repeat(HEADING.len() + indent)));
    }

    fn gap(&mut self, bits: u64, kind: &str) {
        for (count, unit) in [(bits % 8, "bit"), (bits / 8, "byte")] {
            if count > 0 {
                self.lines.push(format!("/* XXX {count:2}-{:15}*/", format!("{unit} {kind}")));
            }
        }
    }

    /// `start` is in bits from the start of the outermost record.
    fn members(&mut self, record: &Record, start: u64, indent: usize) {
        let (mut end, members) = (0, record.members());
        for member in members.iter() {
            let Some(offset) = member.bit_offset else { continue };
            let (size, at) = (member.ty.size().unwrap_or(0), start.saturating_add(offset));
            self.gap(offset.saturating_sub(end), "hole");
            end = end.max(offset.saturating_add(member.bit_size.unwrap_or(size.saturating_mul(8))));
            let place = match member.bit_size {
                _ if record.keyword == "union" => String::new(),
                Some(_) => format!("{:6}:{:2}   |", at / 8, at % 8),
                None => format!("{:6}      |", at / 8),
            };
            let head = format!("/* {place:13}  {size:6} */{:indent$}", "");
            let name = member.name.clone().unwrap_or_default();
            match &*member.ty.0 {
                _ if member.is_base => self.lines.push(format!("{head}<{}>;", member.ty)),
                TypeKind::Record(inner) if self.budget > 0 && inner.size.is_some() => {
                    self.budget -= 1;
                    self.lines.push(head + &opening(inner));
                    self.members(inner, at, indent + 4);
                    self.indented(indent, &format!("{};", format!("}} {name}").trim_end()));
                }
                _ => {
                    let width = member.bit_size.map_or(String::new(), |bits| format!(" : {bits}"));
                    self.lines.push(format!("{head}{}{width};", member.ty.declare(name)));
                }
            }
        }
        let size = record.size.unwrap_or(0);
        // A virtual base takes up the end of an object.
        if record.keyword != "union" && members.iter().all(|member| member.bit_offset.is_some()) {
            self.gap(size.saturating_mul(8).saturating_sub(end), "padding");
        }
        self.lines.push(String::new());
        self.indented(indent, &format!("/* total size (bytes): {size:4} */"));
    }
}
