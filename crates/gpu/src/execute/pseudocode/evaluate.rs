//! Runs pseudocode. All variables, registers among them, are runs of bits in one memory.

use anyhow::{Context, Result, bail, ensure};
use rustc_hash::FxHashMap;

use super::functions;
use super::manual::Manual;
use super::syntax::{Expression, Statement};
use super::value::{Kind, Value};

#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// In bits.
    pub offset: usize,
    pub kind: Kind,
    /// For an array, the bits from one index to the next; then the same for its elements.
    pub strides: [usize; 2],
}

enum Flow {
    Next,
    Break,
    Return(Value),
}

pub struct Evaluator {
    manual: &'static Manual,
    pub memory: Vec<u32>,
    pub variables: FxHashMap<&'static str, Place>,
    /// Those that take the kind of whatever is assigned to them.
    untyped: FxHashMap<&'static str, Place>,
    lambdas: FxHashMap<&'static str, (&'static [&'static str], &'static [Statement])>,
}

impl Evaluator {
    pub fn new(manual: &'static Manual) -> Self {
        let (variables, untyped, lambdas) = Default::default();
        Self { manual, memory: Vec::new(), variables, untyped, lambdas }
    }

    /// A new variable that starts with these dwords.
    pub fn declare(&mut self, name: &'static str, kind: Kind, dwords: &[u32]) -> Place {
        let place = self.allocate(kind, 32 * dwords.len());
        self.memory[place.offset / 32..][..dwords.len()].copy_from_slice(dwords);
        self.variables.insert(name, place);
        place
    }

    fn allocate(&mut self, kind: Kind, bits: usize) -> Place {
        let offset = 32 * self.memory.len();
        self.memory.resize(self.memory.len() + bits.div_ceil(32).max(4), 0);
        Place { offset, kind, strides: [0; 2] }
    }

    /// Its own variables are gone afterwards.
    pub fn run(&mut self, statements: &'static [Statement]) -> Result<()> {
        let end = 32 * self.memory.len();
        self.block(statements)?;
        self.variables.retain(|_, place| place.offset < end);
        self.untyped.clear();
        self.memory.truncate(end / 32);
        Ok(())
    }

    pub fn read(&self, place: Place) -> Result<Value> {
        let (first, shift) = (place.offset / 32, place.offset % 32);
        let dwords = (shift + place.kind.width() as usize).div_ceil(32);
        let dwords = self.memory.get(first..first + dwords).context("it reads out of range")?;
        let bits = dwords.iter().rev().fold(0, |bits, &dword| bits << 32 | i128::from(dword));
        Ok(Value::new(place.kind, bits >> shift))
    }

    pub fn write(&mut self, place: Place, value: Value) {
        let (shift, bits) = (place.offset % 32, value.cast(place.kind).bits as u128);
        let mask = !u128::MAX.unbounded_shl(place.kind.width()) << shift;
        for (dword, at) in self.memory[place.offset / 32..].iter_mut().zip([0, 32, 64, 96]) {
            *dword = *dword & !(mask >> at) as u32 | ((bits << shift & mask) >> at) as u32;
        }
    }

    fn set(&mut self, name: &'static str, value: Value) {
        let place =
            self.untyped.get(name).copied().unwrap_or_else(|| self.allocate(value.kind, 128));
        self.write(Place { kind: Kind::Signed(128), ..place }, value);
        self.untyped.insert(name, Place { kind: value.kind, ..place });
    }

    fn block(&mut self, statements: &'static [Statement]) -> Result<Flow> {
        for statement in statements {
            match self.statement(statement)? {
                Flow::Next => {}
                flow => return Ok(flow),
            }
        }
        Ok(Flow::Next)
    }

    fn statement(&mut self, statement: &'static Statement) -> Result<Flow> {
        match statement {
            Statement::Declare(name, kind, count) if !self.variables.contains_key(name) => {
                let width = kind.width() as usize;
                let place = self.allocate(*kind, width * count.unwrap_or(1));
                self.variables
                    .insert(name, Place { strides: [count.map_or(0, |_| width), 0], ..place });
            }
            Statement::Declare(..) => {}
            Statement::Define(name, parameters, body) => {
                self.lambdas.insert(name, (parameters, body));
            }
            Statement::Assign(places, value) => self.assignment(places, value)?,
            Statement::If(condition, then, otherwise) => {
                let holds = self.value(condition)?.bits != 0;
                return self.block(if holds { then } else { otherwise });
            }
            Statement::For(counter, [first, last], body) => {
                for index in self.value(first)?.bits..=self.value(last)?.bits {
                    self.assign_variable(counter, Value::from(index as i32));
                    match self.block(body)? {
                        Flow::Next => {}
                        Flow::Break => break,
                        flow => return Ok(flow),
                    }
                }
            }
            Statement::Break => return Ok(Flow::Break),
            Statement::Return(value) => return Ok(Flow::Return(self.value(value)?)),
        }
        Ok(Flow::Next)
    }

    fn assignment(
        &mut self,
        places: &'static [Expression],
        value: &'static Expression,
    ) -> Result<()> {
        // Only plain copies are wider than a value can be.
        if let (Expression::Member(_, name), [to]) = (value, places)
            && let Some(Kind::Unsigned(width @ 129..)) = Kind::named(name)
        {
            let (from, to) = (self.place(value)?.offset / 32, self.place(to)?.offset / 32);
            self.memory.copy_within(from..from + width as usize / 32, to);
            return Ok(());
        }
        let value = self.value(value)?;
        places.iter().try_for_each(|place| self.assign(place, value))
    }

    fn assign(&mut self, to: &'static Expression, mut value: Value) -> Result<()> {
        match to {
            Expression::Variable(name) => self.assign_variable(name, value),
            Expression::Call("{", parts) => {
                for part in parts.iter().rev() {
                    let place = self.place(part)?;
                    self.write(place, value);
                    value.bits >>= place.kind.width();
                }
            }
            _ => {
                let mut base = to;
                while let Expression::Member(inner, _) | Expression::Part(inner, _) = base {
                    base = inner;
                }
                if let (Expression::Variable(name), Err(_)) = (base, self.place(base)) {
                    self.declare(name, Kind::Unsigned(128), &[]);
                }
                let place = self.place(to)?;
                self.write(place, value);
            }
        }
        Ok(())
    }

    fn assign_variable(&mut self, name: &'static str, value: Value) {
        match self.variables.get(name) {
            Some(&place) => self.write(place, value),
            None => self.set(name, value),
        }
    }

    /// Anything that is not a variable, or part of one, is copied to a place of its own.
    fn place(&mut self, expression: &'static Expression) -> Result<Place> {
        match expression {
            Expression::Variable(name) if functions::constant(name).is_none() => {
                let place = self.variables.get(name).or(self.untyped.get(name));
                place.copied().with_context(|| format!("there is no variable {name}"))
            }
            Expression::Member(base, name) => {
                let Some(kind) = Kind::named(name) else {
                    return self
                        .variables
                        .get(name)
                        .copied()
                        .with_context(|| format!("there is no field {name}"));
                };
                let base = self.place(base)?;
                let is_constant =
                    matches!((base.kind, kind), (Kind::Float(a), Kind::Float(b)) if a != b);
                if is_constant || kind.width() > base.kind.width() {
                    return Ok(self.held(self.read(base)?.cast(kind)));
                }
                Ok(Place { kind, strides: [0; 2], ..base })
            }
            Expression::Part(base, indices) => {
                let (base, high) = (self.place(base)?, self.value(&indices[0])?.bits);
                let low =
                    indices.get(1).map_or(Ok(high), |low| self.value(low).map(|it| it.bits))?;
                ensure!((0..1 << 16).contains(&(low | high)), "[{high} : {low}] is out of range");
                if high < low {
                    let whole = self.read(base)?;
                    return Ok(
                        self.held(Value::new(whole.kind, whole.bits.reverse_bits() >> (127 - low)))
                    );
                }
                Ok(match base.strides {
                    [stride, inner] if stride > 0 && indices.len() == 1 => Place {
                        offset: base.offset + stride * low as usize,
                        strides: [inner, 0],
                        ..base
                    },
                    _ => Place {
                        offset: base.offset + low as usize,
                        kind: Kind::Unsigned((high - low + 1) as u32),
                        strides: [0; 2],
                    },
                })
            }
            other => self.value(other).map(|value| self.held(value)),
        }
    }

    fn held(&mut self, value: Value) -> Place {
        let place = self.allocate(value.kind, 128);
        self.write(place, value);
        place
    }

    fn value(&mut self, expression: &'static Expression) -> Result<Value> {
        match expression {
            Expression::Constant(value) => Ok(*value),
            Expression::Variable(name) if let Some(value) = functions::constant(name) => Ok(value),
            Expression::Cast(kind, inner) => Ok(self.value(inner)?.cast(*kind)),
            Expression::Call(operator @ ("?" | "&&" | "||"), operands) => {
                match (*operator, self.value(&operands[0])?.bits != 0) {
                    ("&&", holds @ false) | ("||", holds @ true) => Ok(holds.into()),
                    ("?", false) => self.value(&operands[2]),
                    _ => self.value(&operands[1]),
                }
            }
            // Each lane has an element of memory to itself.
            Expression::Call(name, _) if name.starts_with("Calc") => {
                self.read(self.variables["laneId"])
            }
            Expression::Call(name, arguments) => {
                let arguments: Vec<_> =
                    arguments.iter().map(|it| self.value(it)).collect::<Result<_>>()?;
                self.call(name, &arguments)
            }
            _ => self.place(expression).and_then(|place| self.read(place)),
        }
    }

    fn call(&mut self, name: &'static str, arguments: &[Value]) -> Result<Value> {
        match (name, arguments) {
            ("{", _) => Ok(arguments.iter().fold(
                Value { kind: Kind::Unsigned(0), bits: 0 },
                |all, part| {
                    let width = part.kind.width();
                    let bits = all.bits << width | part.cast(Kind::Unsigned(width)).bits;
                    Value { kind: Kind::Unsigned(all.kind.width() + width), bits }
                },
            )),
            (_, [a]) if !name.starts_with(char::is_alphabetic) => Ok(a.unary(name)),
            (_, [a, b]) if !name.starts_with(char::is_alphabetic) => a.binary(name, *b),
            _ if let Some(&(parameters, body)) = self.lambdas.get(name) => {
                parameters.iter().zip(arguments).for_each(|(name, value)| self.set(name, *value));
                let Flow::Return(value) = self.block(body)? else {
                    bail!("{name} returns nothing")
                };
                Ok(value)
            }
            ("s_nop", [a]) => Ok(*a),
            _ if let Some(code) = self.manual.code(name) => {
                self.instruction(name, code?, arguments)
            }
            _ => {
                functions::call(name, arguments, self.read(self.variables["ROUND_MODE"])?.bits == 3)
            }
        }
    }

    /// Another instruction, called as a function.
    fn instruction(
        &mut self,
        name: &str,
        code: &'static [Statement],
        arguments: &[Value],
    ) -> Result<Value> {
        let mut callee = Self::new(self.manual);
        for name in ["ROUND_MODE", "IEEE", "INVALID"] {
            callee.declare(
                name,
                Kind::Unsigned(32),
                &[self.read(self.variables[name])?.bits as u32],
            );
        }
        for (name, value) in ["S0", "S1", "S2"].into_iter().zip(arguments) {
            callee.declare(
                name,
                Kind::Unsigned(64),
                &[value.bits as u32, (value.bits >> 32) as u32],
            );
        }
        let kind = name.split('_').find_map(Kind::named).filter(|kind| kind.width() > 8);
        let result = callee.declare("D0", Kind::Unsigned(64), &[]);
        callee.run(code)?;
        callee.read(Place { kind: kind.unwrap_or(Kind::Unsigned(32)), ..result })
    }
}
