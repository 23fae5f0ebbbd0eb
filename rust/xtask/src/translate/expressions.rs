//! Expressions, none of which has an effect. The text of each is a name or is in brackets, so
//! that the two languages' rules of precedence never meet.

use super::scope::{Scope, indent};
use super::source::Definition;
use super::statements::Role;
use super::types::{Shape, Type};
use anyhow::{Result, ensure};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, Lit, Member, UnOp};

/// An expression in EasyCrypt, and its type.
type Term = (String, Type);

impl Scope<'_, '_> {
    pub fn typed(&mut self, expression: &Expr, expected: &Type) -> Result<String> {
        let (text, ty) = self.expression(expression)?;
        self.unify(expression, &ty, expected)?;
        Ok(text)
    }

    pub fn expression(&mut self, expression: &Expr) -> Result<Term> {
        if let Some(index) = self.variable(expression) {
            return Ok((self.variables[index].name.clone(), self.variables[index].ty.clone()));
        }
        match expression {
            Expr::Paren(inner) => self.expression(&inner.expr),
            Expr::Reference(to) if to.mutability.is_none() => self.expression(&to.expr),
            Expr::Unary(of) if matches!(of.op, UnOp::Deref(_)) => self.expression(&of.expr),
            Expr::Unary(of) if matches!(of.op, UnOp::Not(_)) => {
                let (operand, ty) = self.expression(&of.expr)?;
                self.by_type(of, ty, |ty| match ty {
                    Type::Bool => Some(format!("(!{operand})")),
                    Type::Word(bits) => Some(format!("(W{bits}.invw {operand})")),
                    _ => None,
                })
            }
            Expr::Lit(literal) => self.literal(&literal.lit),
            Expr::Binary(operation) => self.binary(operation),
            Expr::Cast(cast) => {
                let (integer, from) = self.integer(&cast.expr)?;
                let ty = self.lookup.read_type(self.module, &cast.ty)?;
                let narrows = (self.solver.value(&from), &ty) == (Type::Word(128), &Type::Usize);
                ensure!(!narrows, self.reject(cast, "a cast of `u128` to `usize`"));
                self.by_type(cast, ty, |ty| from_integer(&integer, ty))
            }
            Expr::Path(_) => self.call(expression, std::iter::empty()),
            Expr::Call(call) => self.call(&call.func, call.args.iter()),
            Expr::MethodCall(call) => self.method(call),
            Expr::Field(access) => {
                let (record, ty) = self.expression(&access.base)?;
                let (field, ty) = self.field(&ty, &access.member)?;
                Ok((format!("{record}.`{field}"), ty))
            }
            Expr::Struct(record) if record.rest.is_none() && record.qself.is_none() => {
                let path = self.lookup.source.resolve(self.module, &record.path)?;
                let (ty, mut text) = (Type::Named(path), String::new());
                for value in &record.fields {
                    let (field, ty) = self.field(&ty, &value.member)?;
                    text += &format!(" {field} = {};", self.typed(&value.expr, &ty)?);
                }
                Ok((format!("{{|{text} |}}"), ty))
            }
            Expr::Tuple(tuple) if tuple.elems.is_empty() => Ok(("tt".to_owned(), Type::Unit)),
            Expr::Tuple(tuple) if tuple.elems.len() > 1 => {
                let parts = tuple.elems.iter().map(|part| self.expression(part));
                let (parts, types): (Vec<_>, _) = parts.collect::<Result<_>>()?;
                Ok((format!("({})", parts.join(", ")), Type::Compound(Shape::Tuple, types)))
            }
            Expr::Array(array) => {
                let ty = self.solver.unknown();
                let parts = array.elems.iter().map(|part| self.typed(part, &ty));
                Ok((
                    format!("[{}]", parts.collect::<Result<Vec<_>>>()?.join("; ")),
                    Type::list(&ty),
                ))
            }
            Expr::Repeat(array) => {
                let (element, ty) = self.expression(&array.expr)?;
                let len = self.typed(&array.len, &Type::Usize)?;
                Ok((format!("(nseq {len} {element})"), Type::list(&ty)))
            }
            Expr::Macro(call) if call.mac.path.is_ident("vec") => {
                let tokens = call.mac.tokens.clone();
                let array = proc_macro2::Group::new(proc_macro2::Delimiter::Bracket, tokens);
                let array = syn::parse2(proc_macro2::TokenTree::from(array).into());
                self.expression(&array.map_err(|_| self.reject(call, "this use of `vec!`"))?)
            }
            Expr::Index(access) => {
                let element = self.solver.unknown();
                let list = self.typed(&access.expr, &Type::list(&element))?;
                if let Expr::Range(_) = &*access.index {
                    let (start, end) = self.range(&access.index)?;
                    let (start, end) =
                        (self.typed(start, &Type::Usize)?, self.typed(end, &Type::Usize)?);
                    return Ok((format!("(subrange {list} {start} {end})"), Type::list(&element)));
                }
                Ok((
                    format!("(nth witness {list} {})", self.typed(&access.index, &Type::Usize)?),
                    element,
                ))
            }
            Expr::If(_) | Expr::Match(_) => {
                let outer = std::mem::replace(&mut self.frozen, self.variables.len());
                let ty = self.solver.unknown();
                let text = self.branches(expression, Role::Value, &ty)?;
                self.frozen = outer;
                Ok((format!("({})", indent(&text)), ty))
            }
            Expr::Try(_) | Expr::Return(_) => Err(self.reject(expression, "leaving from here")),
            _ => Err(self.reject(expression, "this expression")),
        }
    }

    /// The bounds of `start..end`.
    pub fn range<'e>(&self, range: &'e Expr) -> Result<(&'e Expr, &'e Expr)> {
        if let Expr::Range(range) = range
            && let (Some(start), syn::RangeLimits::HalfOpen(_), Some(end)) =
                (&range.start, range.limits, &range.end)
        {
            return Ok((start, end));
        }
        Err(self.reject(range, "a range other than `start..end`"))
    }

    /// Text that depends on a type, which the first pass may not know yet.
    fn by_type(
        &self,
        node: &impl Spanned,
        ty: Type,
        text: impl Fn(&Type) -> Option<String>,
    ) -> Result<Term> {
        let text = match self.solver.value(&ty) {
            Type::Unknown(_) if !self.solver.second_pass => String::new(),
            Type::Unknown(_) => return Err(self.reject(node, "an integer of no stated type")),
            known => {
                text(&known).ok_or_else(|| self.reject(node, "this operation on this type"))?
            }
        };
        Ok((text, ty))
    }

    fn literal(&mut self, literal: &Lit) -> Result<Term> {
        let number = match literal {
            Lit::Bool(truth) => return Ok((truth.value.to_string(), Type::Bool)),
            Lit::ByteStr(text) => {
                let bytes: Vec<_> =
                    text.value().iter().map(|byte| format!("(W8.of_int {byte})")).collect();
                return Ok((format!("[{}]", bytes.join("; ")), Type::list(&Type::Word(8))));
            }
            Lit::Int(number) => number,
            _ => return Err(self.reject(literal, "this literal")),
        };
        let ty = match number.suffix() {
            "" => self.solver.unknown(),
            suffix => Type::primitive(suffix).ok_or_else(|| self.reject(literal, "this type"))?,
        };
        self.by_type(literal, ty, |ty| from_integer(number.base10_digits(), ty))
    }

    /// The value of a number of any type, or of a `bool`, as an `int`, and the type that it had.
    fn integer(&mut self, expression: &Expr) -> Result<Term> {
        if let Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) = expression {
            return Ok((number.base10_digits().to_owned(), self.solver.unknown()));
        }
        let (value, ty) = self.expression(expression)?;
        self.by_type(expression, ty, |ty| match ty {
            Type::Usize => Some(value.clone()),
            Type::Bool => Some(format!("(b2i {value})")),
            Type::Word(bits) => Some(format!("(W{bits}.to_uint {value})")),
            _ => None,
        })
    }

    pub fn binary(&mut self, operation: &syn::ExprBinary) -> Result<Term> {
        use {BinOp::*, Type::*};
        let (a, ty) = self.expression(&operation.left)?;
        let b = match operation.op {
            Shl(_) | Shr(_) => self.integer(&operation.right)?.0,
            _ => self.typed(&operation.right, &ty)?,
        };
        let (text, ty) = self.by_type(operation, ty, |ty| {
            Some(match (operation.op, ty) {
                (Eq(_), _) => format!("({a} = {b})"),
                (Ne(_), _) => format!("({a} <> {b})"),
                (And(_) | BitAnd(_), Bool) => format!("({a} /\\ {b})"),
                (Or(_) | BitOr(_), Bool) => format!("({a} \\/ {b})"),
                (BitXor(_), Bool) => format!("({a} ^^ {b})"),
                (Add(_), Usize) => format!("({a} + {b})"),
                (Sub(_), Usize) => format!("({a} - {b})"),
                (Mul(_), Usize) => format!("({a} * {b})"),
                (Div(_), Usize) => format!("({a} %/ {b})"),
                (Rem(_), Usize) => format!("({a} %% {b})"),
                // Any other left shift of a `usize` can lose bits without a panic.
                (Shl(_), Usize) if a == "1" => format!("(2 ^ {b})"),
                (Lt(_), Usize) => format!("({a} < {b})"),
                (Le(_), Usize) => format!("({a} <= {b})"),
                (Gt(_), Usize) => format!("({b} < {a})"),
                (Ge(_), Usize) => format!("({b} <= {a})"),
                (Add(_), Word(bits)) => format!("(W{bits}.(+) {a} {b})"),
                (Sub(_), Word(bits)) => format!("(W{bits}.(+) {a} (W{bits}.([-]) {b}))"),
                (BitAnd(_), Word(bits)) => format!("(W{bits}.andw {a} {b})"),
                (BitOr(_), Word(bits)) => format!("(W{bits}.orw {a} {b})"),
                (BitXor(_), Word(bits)) => format!("(W{bits}.(+^) {a} {b})"),
                (Shl(_), Word(bits)) => format!("(W{bits}.(`<<<`) {a} {b})"),
                (Shr(_), Word(bits)) => format!("(W{bits}.(`>>>`) {a} {b})"),
                (Lt(_), Word(bits)) => format!("(W{bits}.(\\ult) {a} {b})"),
                (Ge(_), Word(bits)) => format!("(W{bits}.(\\ule) {b} {a})"),
                _ => return None,
            })
        })?;
        let compares = matches!(operation.op, Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_));
        Ok((text, if compares { Bool } else { ty }))
    }

    /// A constructor, constant or function, with all of its arguments.
    fn call<'e>(
        &mut self,
        callee: &Expr,
        arguments: impl Iterator<Item = &'e Expr>,
    ) -> Result<Term> {
        let source = self.lookup.source;
        let path = match callee {
            Expr::Path(path) if path.qself.is_none() && self.variable(callee).is_none() => {
                &path.path
            }
            _ => return Err(self.reject(callee, "calling this")),
        };
        let item = source.resolve(self.module, path)?;
        let (name, types, result) = match (self.constructor(path)?, source.items.get(&item)) {
            (Some(constructor), _) => constructor,
            (_, Some((_, Definition::Constant(_) | Definition::Function(..)))) => {
                let signature = self.lookup.use_item(&item)?;
                (source.name(&item), signature.arguments, signature.result)
            }
            _ if path.segments.iter().map(|step| &step.ident).eq(["Vec", "new"])
                && !source.defines(self.module, &path.segments[0].ident) =>
            {
                ("[]".to_owned(), vec![], Type::list(&self.solver.unknown()))
            }
            _ => return Err(self.reject(callee, "this name")),
        };
        Ok((self.apply(callee, &name, arguments, &types)?, result))
    }

    pub fn apply<'e>(
        &mut self,
        node: &impl Spanned,
        name: &str,
        arguments: impl Iterator<Item = &'e Expr>,
        types: &[Type],
    ) -> Result<String> {
        let arguments: Vec<_> = arguments.collect();
        ensure!(arguments.len() == types.len(), self.reject(node, "a function used as a value"));
        let mut text = name.to_owned();
        for (argument, ty) in arguments.into_iter().zip(types) {
            text += &format!(" {}", self.typed(argument, ty)?);
        }
        Ok(if text.contains(' ') { format!("({text})") } else { text })
    }

    fn method(&mut self, call: &syn::ExprMethodCall) -> Result<Term> {
        let (this, ty) = self.expression(&call.receiver)?;
        let (ty, method) = (self.solver.value(&ty), call.method.to_string());
        let (name, types, result) = match (method.as_str(), &ty) {
            (_, Type::Named(owner))
                if self.lookup.source.items.contains_key(&format!("{owner}::{method}")) =>
            {
                let path = format!("{owner}::{method}");
                let signature = self.lookup.use_item(&path)?;
                (
                    self.lookup.source.name(&path),
                    signature.arguments[1..].to_vec(),
                    signature.result,
                )
            }
            ("to_vec", Type::Compound(Shape::List, _)) => return Ok((this, ty)),
            ("len", Type::Compound(Shape::List, _)) => ("size".to_owned(), vec![], Type::Usize),
            ("is_empty", Type::Compound(Shape::List, _)) => {
                return Ok((format!("({this} = [])"), Type::Bool));
            }
            ("is_none", Type::Compound(Shape::Option, _)) => {
                return Ok((format!("({this} = None)"), Type::Bool));
            }
            ("is_some", Type::Compound(Shape::Option, _)) => {
                return Ok((format!("({this} <> None)"), Type::Bool));
            }
            ("or", Type::Compound(Shape::Option, _)) => {
                ("or_else".to_owned(), vec![ty.clone()], ty)
            }
            ("ok_or", Type::Compound(Shape::Option, value)) => {
                let error = self.solver.unknown();
                ("ok_or".to_owned(), vec![error.clone()], Type::result(&value[0], &error))
            }
            ("ok", Type::Compound(Shape::Result, parts)) => {
                ("ok_value".to_owned(), vec![], Type::option(&parts[0]))
            }
            ("div_ceil" | "min", Type::Usize) => (method.clone(), vec![Type::Usize], ty),
            ("wrapping_add", Type::Word(bits)) => (format!("W{bits}.(+)"), vec![ty.clone()], ty),
            ("rotate_left", Type::Word(bits)) if call.args.len() == 1 => {
                return Ok((
                    format!("(W{bits}.rol {this} {})", self.integer(&call.args[0])?.0),
                    ty,
                ));
            }
            ("to_le_bytes", Type::Word(bits @ 16..)) => {
                (format!("W{}u8.to_list", bits / 8), vec![], Type::list(&Type::Word(8)))
            }
            _ => return Err(self.reject(&call.method, "this method")),
        };
        Ok((self.apply(call, &format!("{name} {this}"), call.args.iter(), &types)?, result))
    }

    /// A field's name in EasyCrypt, and its type.
    fn field(&mut self, record: &Type, member: &Member) -> Result<Term> {
        if let (Type::Named(path), Member::Named(wanted)) = (self.solver.value(record), member)
            && let Some((name, ty)) =
                self.lookup.fields(&path)?.into_iter().find(|(name, _)| wanted == name)
        {
            self.lookup.use_item(&path)?;
            return Ok((format!("{}_{name}", self.lookup.source.name(&path)), ty));
        }
        Err(self.reject(member, "this field"))
    }
}

/// An `int` as a number of type `ty`. A word keeps the low bits, as `as` does.
fn from_integer(integer: &str, ty: &Type) -> Option<String> {
    match ty {
        Type::Usize => Some(integer.to_owned()),
        Type::Word(bits) => Some(format!("(W{bits}.of_int {integer})")),
        _ => None,
    }
}
