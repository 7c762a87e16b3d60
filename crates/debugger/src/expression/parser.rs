//! Parses C++ expressions, and what gdb and ROCgdb add to them.

use wavebreak_symbols::types::PointerKind;

use super::lexer::{Token, tokens};
use super::syntax::{Modifier, Syntax, TypeName};
use super::{ExpressionError, Result, primitive};

pub(super) const MAX_NESTING: usize = 64;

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

const ASSIGNMENTS: [&str; 11] = ["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="];
const CASTS: [&str; 3] = ["static_cast", "const_cast", "reinterpret_cast"];

/// Checks an expression whose names cannot be looked up yet.
pub(crate) fn check_syntax(text: &str) -> Result<()> {
    parse(text, &|_| false).map(drop)
}

pub(super) fn parse(text: &str, names_type: &dyn Fn(&str) -> bool) -> Result<Syntax> {
    let mut parser = Parser { tokens: &tokens(text)?, names_type, nesting: 0 };
    let syntax = parser.sequence()?;
    if parser.tokens.is_empty() { Ok(syntax) } else { Err(parser.error()) }
}

/// None if the text is not the name of a type.
pub(super) fn parse_type(text: &str, names_type: &dyn Fn(&str) -> bool) -> Option<TypeName> {
    let mut parser = Parser { tokens: &tokens(text).ok()?, names_type, nesting: 0 };
    parser.type_name().filter(|name| parser.tokens.is_empty() && parser.is_type(name))
}

#[derive(Clone, Copy)]
pub(super) struct Parser<'a> {
    pub tokens: &'a [(Token<'a>, &'a str)],
    pub names_type: &'a dyn Fn(&str) -> bool,
    pub nesting: usize,
}

impl<'a> Parser<'a> {
    pub fn peek(&self) -> Option<&'a Token<'a>> {
        self.tokens.first().map(|(token, _)| token)
    }

    pub fn advance(&mut self) {
        self.tokens = &self.tokens[1..];
    }

    fn error(&self) -> ExpressionError {
        ExpressionError::Syntax(self.tokens.first().map_or("", |(_, rest)| rest).into())
    }

    pub fn eat_any(&mut self, signs: &[&str]) -> Option<&'static str> {
        let Token::Punctuation(sign) = self.peek()? else { return None };
        signs.contains(sign).then(|| self.advance()).and(Some(sign))
    }

    pub fn eat(&mut self, sign: &str) -> bool {
        self.eat_any(&[sign]).is_some()
    }

    fn expect(&mut self, sign: &str) -> Result<()> {
        if self.eat(sign) { Ok(()) } else { Err(self.error()) }
    }

    pub fn word(&mut self, accepts: impl Fn(&str) -> bool) -> Option<&'a str> {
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

    fn sequence(&mut self) -> Result<Syntax> {
        let mut left = self.assignment()?;
        while self.eat(",") {
            left = Syntax::Binary(",", [left, self.assignment()?].into());
        }
        Ok(left)
    }

    fn assignment(&mut self) -> Result<Syntax> {
        let left = self.binary(0)?;
        if let Some(sign) = self.eat_any(&ASSIGNMENTS) {
            let operator = sign.strip_suffix('=').filter(|operator| !operator.is_empty());
            return Ok(Syntax::Assignment(operator, [left, self.nested(Self::assignment)?].into()));
        }
        if !self.eat("?") {
            return Ok(left);
        }
        let if_true = self.nested(Self::sequence)?;
        self.expect(":")?;
        Ok(Syntax::Conditional([left, if_true, self.nested(Self::assignment)?].into()))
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

    fn operand(&mut self) -> Result<Box<Syntax>> {
        self.nested(Self::unary).map(Box::new)
    }

    fn unary(&mut self) -> Result<Syntax> {
        if let Some(sign) = self.eat_any(&["-", "+", "!", "~", "*", "&"]) {
            return Ok(Syntax::Unary(sign, self.operand()?));
        }
        if let Some(sign) = self.eat_any(&["++", "--"]) {
            let operands = [*self.operand()?, Syntax::Literal(primitive::int(), 1)];
            return Ok(Syntax::Assignment(Some(&sign[1..]), operands.into()));
        }
        if self.word(|word| word == "sizeof").is_some() {
            return Ok(match self.parenthesized_type() {
                Some(name) => Syntax::SizeOfType(name),
                None => Syntax::Unary("sizeof", self.operand()?),
            });
        }
        if self.word(|word| matches!(word, "alignof" | "_Alignof")).is_some() {
            return self
                .type_between("(", ")")
                .map(Syntax::AlignOfType)
                .ok_or_else(|| self.error());
        }
        if let Some(space) = self.attempt(|ahead| ahead.word(|_| true).filter(|_| ahead.eat("#"))) {
            return Ok(Syntax::InSpace(space.into(), self.operand()?));
        }
        let braced = |ahead: &mut Self| ahead.type_between("{", "}").filter(|t| ahead.is_type(t));
        if let Some(mut name) = self.attempt(braced) {
            name.modifiers.push(Modifier::Pointer(PointerKind::Pointer));
            return Ok(Syntax::Unary("*", Syntax::Reinterpret(name, self.operand()?).into()));
        }
        match self.parenthesized_type() {
            Some(name) => Ok(Syntax::Cast(name, self.operand()?)),
            None => self.postfix(),
        }
    }

    fn postfix(&mut self) -> Result<Syntax> {
        let mut value = self.primary()?;
        let entry =
            |ahead: &mut Self| ahead.eat("@").then(|| ahead.word(|word| word == "entry"))?;
        if let Syntax::Name(name) = &value
            && self.attempt(entry).is_some()
        {
            value = Syntax::AtEntry(name.clone());
        }
        while let Some(sign) = self.eat_any(&["[", "(", ".", "->", "++", "--"]) {
            value = match sign {
                "[" => Syntax::Index([value, self.up_to("]")?].into()),
                "(" => Syntax::Call(value.into(), self.list(")")?),
                "++" | "--" => Syntax::Postfix(&sign[1..], value.into()),
                _ => Syntax::Member(value.into(), self.name()?),
            };
        }
        Ok(value)
    }

    fn name(&mut self) -> Result<String> {
        self.qualified_name().ok_or_else(|| self.error())
    }

    fn up_to(&mut self, close: &str) -> Result<Syntax> {
        let inner = self.nested(Self::sequence)?;
        self.expect(close).map(|()| inner)
    }

    fn list(&mut self, close: &str) -> Result<Vec<Syntax>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(self.nested(Self::assignment)?);
        }
        Ok(items)
    }

    /// Takes `FILE.EXTENSION::`, for which gdb does not insist on quotes.
    fn file_scope(&mut self) -> Option<String> {
        let stem = self.word(|_| true).filter(|_| self.eat("."))?;
        let extension =
            self.word(|word| ["c", "cc", "cpp", "cxx", "cu", "hip", "cl"].contains(&word))?;
        self.eat("::").then(|| format!("{stem}.{extension}"))
    }

    fn primary(&mut self) -> Result<Syntax> {
        if let Some(file) = self.attempt(Self::file_scope) {
            return Ok(Syntax::Within(file, self.name()?));
        }
        if let Some(cast) = self.word(|word| CASTS.contains(&word)) {
            let name = self.type_between("<", ">").ok_or_else(|| self.error())?;
            self.expect("(")?;
            let build = if cast == "reinterpret_cast" { Syntax::Reinterpret } else { Syntax::Cast };
            return Ok(build(name, self.up_to(")")?.into()));
        }
        let token = match self.peek() {
            Some(Token::Punctuation("::") | Token::Word(_)) => {
                return self.name().map(Syntax::Name);
            }
            Some(token @ (Token::Punctuation("(" | "{") | Token::Literal(..))) => token,
            Some(token @ (Token::Text(_) | Token::Quoted(_))) => token,
            _ => return Err(self.error()),
        };
        self.advance();
        match token {
            Token::Literal(ty, value) => Ok(Syntax::Literal(ty.clone(), *value)),
            Token::Text(bytes) => Ok(Syntax::Text([bytes, &[0][..]].concat())),
            Token::Quoted(scope) if self.eat("::") => {
                Ok(Syntax::Within((*scope).into(), self.name()?))
            }
            Token::Quoted(name) => Ok(Syntax::Name((*name).into())),
            Token::Punctuation("{") => self.list("}").map(Syntax::Array),
            _ => self.up_to(")"),
        }
    }
}
