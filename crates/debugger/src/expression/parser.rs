//! Parses C expressions, and gdb's `@`.

use wavebreak_symbols::types::Type;

use super::lexer::{Token, tokens};
use super::{ExpressionError, Result, primitive};

const MAX_NESTING: usize = 64;

#[derive(Debug)]
pub(super) enum Syntax {
    Literal(Type, u64),
    Name(String),
    Unary(&'static str, Box<Syntax>),
    Binary(&'static str, Box<[Syntax; 2]>),
    Conditional(Box<[Syntax; 3]>),
    Index(Box<[Syntax; 2]>),
    /// Either `.` or `->`: as in gdb, both work on a structure and on a pointer to one.
    Member(Box<Syntax>, String),
    Call(Box<Syntax>, Vec<Syntax>),
    Cast(TypeName, Box<Syntax>),
    SizeOfType(TypeName),
}

#[derive(Debug)]
pub(super) struct TypeName {
    pub name: String,
    pub pointers: usize,
}

/// The binary operators, from the loosest to the tightest.
const LEVELS: [&[&str]; 11] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["@"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// Words in a type's name that make no difference to us.
const IGNORED_WORDS: [&str; 6] = ["const", "volatile", "struct", "class", "union", "enum"];

/// Checks an expression whose names cannot be looked up yet.
pub(crate) fn check_syntax(text: &str) -> Result<()> {
    parse(text, &|_| false).map(drop)
}

pub(super) fn parse(text: &str, is_type: &dyn Fn(&str) -> bool) -> Result<Syntax> {
    let mut parser = Parser { tokens: &tokens(text)?, is_type, nesting: 0 };
    let syntax = parser.expression()?;
    if parser.tokens.is_empty() { Ok(syntax) } else { Err(parser.error()) }
}

#[derive(Clone, Copy)]
struct Parser<'a> {
    tokens: &'a [(Token<'a>, &'a str)],
    is_type: &'a dyn Fn(&str) -> bool,
    nesting: usize,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Option<&'a Token<'a>> {
        self.tokens.first().map(|(token, _)| token)
    }

    fn advance(&mut self) {
        self.tokens = &self.tokens[1..];
    }

    fn error(&self) -> ExpressionError {
        match self.tokens.first() {
            Some((Token::Punctuation("="), _)) => ExpressionError::Assignment,
            next => ExpressionError::Syntax(next.map_or("", |(_, rest)| rest).into()),
        }
    }

    fn eat_any(&mut self, signs: &[&str]) -> Option<&'static str> {
        let Token::Punctuation(sign) = self.peek()? else { return None };
        signs.contains(sign).then(|| self.advance()).and(Some(sign))
    }

    fn eat(&mut self, sign: &str) -> bool {
        self.eat_any(&[sign]).is_some()
    }

    fn expect(&mut self, sign: &str) -> Result<()> {
        if self.eat(sign) { Ok(()) } else { Err(self.error()) }
    }

    fn word(&mut self, accepts: impl Fn(&str) -> bool) -> Option<&'a str> {
        let Token::Word(word) = self.peek()? else { return None };
        accepts(word).then(|| self.advance()).and(Some(word))
    }

    fn nested(&mut self, parse: fn(&mut Self) -> Result<Syntax>) -> Result<Syntax> {
        if self.nesting == MAX_NESTING {
            return Err(ExpressionError::TooComplex);
        }
        self.nesting += 1;
        let syntax = parse(self);
        self.nesting -= 1;
        syntax
    }

    fn expression(&mut self) -> Result<Syntax> {
        let condition = self.binary(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let if_true = self.nested(Self::expression)?;
        self.expect(":")?;
        Ok(Syntax::Conditional([condition, if_true, self.nested(Self::expression)?].into()))
    }

    /// Takes the operators of `loosest` and of all tighter levels.
    fn binary(&mut self, loosest: usize) -> Result<Syntax> {
        let mut left = self.unary()?;
        while let Some((level, sign)) =
            (loosest..LEVELS.len()).find_map(|level| Some((level, self.eat_any(LEVELS[level])?)))
        {
            left = Syntax::Binary(sign, [left, self.binary(level + 1)?].into());
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Syntax> {
        if let Some(sign) = self.eat_any(&["-", "+", "!", "~", "*", "&"]) {
            return Ok(Syntax::Unary(sign, self.nested(Self::unary)?.into()));
        }
        if self.word(|word| word == "sizeof").is_some() {
            return Ok(match self.parenthesized_type() {
                Some(name) => Syntax::SizeOfType(name),
                None => Syntax::Unary("sizeof", self.nested(Self::unary)?.into()),
            });
        }
        match self.parenthesized_type() {
            Some(name) => Ok(Syntax::Cast(name, self.nested(Self::unary)?.into())),
            None => self.postfix(),
        }
    }

    /// Takes `(TYPE)` if that is what comes next.
    fn parenthesized_type(&mut self) -> Option<TypeName> {
        let mut ahead = *self;
        ahead.eat("(").then_some(())?;
        let skip_ignored =
            |parser: &mut Self| while parser.word(|w| IGNORED_WORDS.contains(&w)).is_some() {};
        skip_ignored(&mut ahead);
        let keywords: Vec<_> = std::iter::from_fn(|| ahead.word(primitive::is_keyword)).collect();
        let name = if keywords.is_empty() { ahead.qualified_name()? } else { keywords.join(" ") };
        let mut pointers = 0;
        while {
            skip_ignored(&mut ahead);
            ahead.eat("*")
        } {
            pointers += 1;
        }
        ahead.eat(")").then_some(())?;
        let can_only_be_cast = pointers > 0
            || matches!(
                ahead.peek(),
                Some(Token::Word(_) | Token::Literal(..) | Token::Punctuation("!" | "~"))
            );
        (!keywords.is_empty() || can_only_be_cast || (self.is_type)(&name)).then_some(())?;
        *self = ahead;
        Some(TypeName { name, pointers })
    }

    fn qualified_name(&mut self) -> Option<String> {
        let mut name = String::from(self.eat_any(&["::"]).unwrap_or_default());
        loop {
            name += self.word(|_| true)?;
            let Some(separator) = self.eat_any(&["::"]) else { return Some(name) };
            name += separator;
        }
    }

    fn postfix(&mut self) -> Result<Syntax> {
        let mut value = self.primary()?;
        while let Some(sign) = self.eat_any(&["[", "(", ".", "->"]) {
            value = match sign {
                "[" => {
                    let index = self.nested(Self::expression)?;
                    self.expect("]")?;
                    Syntax::Index([value, index].into())
                }
                "(" => Syntax::Call(value.into(), self.arguments()?),
                _ => {
                    let name = self.word(|_| true).ok_or_else(|| self.error())?;
                    Syntax::Member(value.into(), name.into())
                }
            };
        }
        Ok(value)
    }

    fn arguments(&mut self) -> Result<Vec<Syntax>> {
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() {
                self.expect(",")?;
            }
            arguments.push(self.nested(Self::expression)?);
        }
        Ok(arguments)
    }

    fn primary(&mut self) -> Result<Syntax> {
        if let Some(Token::Literal(ty, value)) = self.peek() {
            self.advance();
            return Ok(Syntax::Literal(ty.clone(), *value));
        }
        if self.eat("(") {
            let inner = self.nested(Self::expression)?;
            return self.expect(")").map(|()| inner);
        }
        self.qualified_name().map(Syntax::Name).ok_or_else(|| self.error())
    }
}
