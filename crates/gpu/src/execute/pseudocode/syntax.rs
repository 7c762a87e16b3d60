//! The language of AMD's pseudocode, from text to a tree.

use anyhow::{Context, Result, bail, ensure};

use super::value::{Kind, Value};

type Name = &'static str;

pub enum Expression {
    Constant(Value),
    Variable(Name),
    /// `.u32`, or a field of a register.
    Member(Box<Expression>, Name),
    /// The base, and one index or the highest and lowest bits.
    Part(Box<Expression>, Vec<Expression>),
    Cast(Kind, Box<Expression>),
    /// Operators are calls too: by their symbols, with `?` for a choice and `{` for joining bits.
    Call(Name, Vec<Expression>),
}

pub enum Statement {
    /// With the number of elements, if it is an array.
    Declare(Name, Kind, Option<usize>),
    Define(Name, Vec<Name>, Vec<Statement>),
    Assign(Vec<Expression>, Expression),
    If(Expression, Vec<Statement>, Vec<Statement>),
    For(Name, [Expression; 2], Vec<Statement>),
    Break,
    Return(Expression),
}

/// The loosest first.
const OPERATORS: [&[Name]; 11] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!=", "<>"],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
    &["**"],
];

pub fn parse(text: &'static str) -> Result<Vec<Statement>> {
    let lines = text.lines().map(|line| line.split("//").next().unwrap_or(line));
    let mut parser = Parser(lines.flat_map(tokens).collect());
    parser.0.reverse();
    let statements = parser.statements()?;
    ensure!(parser.0.is_empty(), "cannot read past {:?}", parser.peek());
    Ok(statements)
}

fn tokens(mut rest: &'static str) -> impl Iterator<Item = Name> {
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let first = rest.chars().next()?;
        let is_in_word =
            |it: char| it.is_alphanumeric() || it == '_' || first.is_numeric() && ".'".contains(it);
        let mut symbols = OPERATORS.iter().copied().flatten().chain(&["+=", "-=", "+:"]);
        let length = match rest.find(|it| !is_in_word(it)).unwrap_or(rest.len()) {
            0 if symbols.any(|symbol| symbol.len() == 2 && rest.starts_with(symbol)) => 2,
            0 => first.len_utf8(),
            length => length,
        };
        let token;
        (token, rest) = rest.split_at(length);
        Some(token)
    })
}

/// Holds the tokens that are left, with the next one last.
struct Parser(Vec<Name>);

impl Parser {
    fn peek(&self) -> Name {
        self.0.last().unwrap_or(&"")
    }

    fn next(&mut self) -> Result<Name> {
        self.0.pop().context("it ends too soon")
    }

    fn takes(&mut self, token: &str) -> bool {
        self.0.pop_if(|next| *next == token).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        ensure!(self.takes(token), "{:?} stands where {token:?} should", self.peek());
        Ok(())
    }

    fn before(&mut self, token: &str) -> Result<Expression> {
        let expression = self.expression()?;
        self.expect(token).and(Ok(expression))
    }

    fn list(&mut self, end: &str) -> Result<Vec<Expression>> {
        let mut items = Vec::new();
        while !self.takes(end) {
            items.push(self.expression()?);
            self.takes(",");
        }
        Ok(items)
    }

    fn statements(&mut self) -> Result<Vec<Statement>> {
        let mut statements = Vec::new();
        while !["", ")", "elsif", "else", "endif", "endfor"].contains(&self.peek()) {
            if !self.takes(";") {
                statements.push(self.statement()?);
            }
        }
        Ok(statements)
    }

    fn statement(&mut self) -> Result<Statement> {
        Ok(match self.next()? {
            "if" => self.conditional()?,
            "break" => Statement::Break,
            "return" => Statement::Return(self.expression()?),
            "for" => {
                let counter = self.next()?;
                self.expect("in")?;
                let (bounds, body) = ([self.before(":")?, self.before("do")?], self.statements()?);
                self.expect("endfor")?;
                Statement::For(counter, bounds, body)
            }
            "declare" => {
                let name = self.next()?;
                self.expect(":")?;
                let kind = Kind::of_cast(self.next()?).context("that is no type")?;
                let count = if self.takes("[") { Some(self.next()?.parse()?) } else { None };
                self.takes("]");
                Statement::Declare(name, kind, count)
            }
            name if self.0.ends_with(&["(", "lambda", "="]) => {
                let head = std::iter::from_fn(|| self.0.pop()).skip(3).take_while(|it| *it != ")");
                let parameters = head.filter(|token| *token != ",").collect();
                self.expect("(")?;
                let body = self.statements()?;
                self.expect(")")?;
                Statement::Define(name, parameters, body)
            }
            first => {
                self.0.push(first);
                self.assignment()?
            }
        })
    }

    fn conditional(&mut self) -> Result<Statement> {
        let (condition, then) = (self.before("then")?, self.statements()?);
        if self.takes("elsif") {
            return Ok(Statement::If(condition, then, vec![self.conditional()?]));
        }
        let otherwise = if self.takes("else") { self.statements()? } else { Vec::new() };
        self.expect("endif").and(Ok(Statement::If(condition, then, otherwise)))
    }

    fn assignment(&mut self) -> Result<Statement> {
        let mut again = Self(self.0.clone());
        let (mut places, mut last) = (Vec::new(), self.expression()?);
        if let operator @ ("+=" | "-=") = self.peek() {
            self.next()?;
            let value =
                Expression::Call(&operator[..1], vec![again.expression()?, self.expression()?]);
            return Ok(Statement::Assign(vec![last], value));
        }
        while self.takes("=") {
            places.push(std::mem::replace(&mut last, self.expression()?));
        }
        Ok(if places.is_empty() {
            Statement::Return(last)
        } else {
            Statement::Assign(places, last)
        })
    }

    fn expression(&mut self) -> Result<Expression> {
        let condition = self.binary(0)?;
        if !self.takes("?") {
            return Ok(condition);
        }
        Ok(Expression::Call("?", vec![condition, self.before(":")?, self.expression()?]))
    }

    fn binary(&mut self, level: usize) -> Result<Expression> {
        let Some(operators) = OPERATORS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        while operators.contains(&self.peek()) {
            left = Expression::Call(self.next()?, vec![left, self.binary(level + 1)?]);
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expression> {
        let mut value = match self.next()? {
            "+" => return self.unary(),
            operator @ ("-" | "!" | "~") => {
                return Ok(Expression::Call(operator, vec![self.unary()?]));
            }
            "(" => self.before(")")?,
            "{" => Expression::Call("{", self.list("}")?),
            cast if let Some(kind) = Kind::of_cast(cast) => {
                self.expect("(")?;
                Expression::Cast(kind, self.before(")")?.into())
            }
            number if number.starts_with(char::is_numeric) => {
                Expression::Constant(Value::parse(number)?)
            }
            symbol if !symbol.starts_with(char::is_alphabetic) => {
                bail!("{symbol:?} starts nothing")
            }
            function if self.takes("(") => Expression::Call(function, self.list(")")?),
            name => Expression::Variable(name),
        };
        loop {
            value = if self.takes(".") {
                Expression::Member(value.into(), self.next()?)
            } else if self.takes("[") {
                Expression::Part(value.into(), self.indices()?)
            } else {
                return Ok(value);
            };
        }
    }

    fn indices(&mut self) -> Result<Vec<Expression>> {
        let mut again = Self(self.0.clone());
        let first = self.expression()?;
        Ok(match self.next()? {
            "]" => vec![first],
            ":" => vec![first, self.before("]")?],
            _ => {
                let end = Expression::Call("+", vec![again.expression()?, self.before("]")?]);
                vec![Expression::Call("-", vec![end, Expression::Constant(Value::from(1))]), first]
            }
        })
    }
}
