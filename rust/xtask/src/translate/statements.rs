//! Blocks, branches, loops and assignments.
//!
//! An assignment becomes a `let` that shadows its variable. A loop or branch that is a statement
//! becomes a `let` of the tuple of all outer variables that it assigns.

use super::scope::{Scope, indent};
use super::types::{Shape, Type};
use anyhow::{Result, ensure};
use syn::{Expr, Pat, Stmt};

/// What a block is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Its value is the function's, so `?` and `return` just skip the rest of it.
    Result,
    /// Its value is used by an expression.
    Value,
    /// It is run for its assignments.
    Effect,
}

/// Stands for the tuple of assigned variables, until the end of the statement shows what they are.
const STATE: &str = "§";

impl Scope<'_, '_> {
    pub fn block(&mut self, block: &syn::Block, role: Role, ty: &Type) -> Result<String> {
        self.nested(|scope| scope.statements(block, &block.stmts, role, ty))
    }

    fn statements(
        &mut self,
        block: &syn::Block,
        all: &[Stmt],
        role: Role,
        ty: &Type,
    ) -> Result<String> {
        let (first, rest) = match all {
            [] if role == Role::Effect => return Ok(STATE.to_owned()),
            [] => return Err(self.reject(block, "a block that does not end in a value")),
            [Stmt::Expr(last, None)] if role != Role::Effect => {
                return self.branches(last, role, ty);
            }
            [first, rest @ ..] => (first, rest),
        };
        // The text that comes before the rest of the block, and the text that comes after.
        let (before, after) = match first {
            Stmt::Local(local) => {
                let value = local.init.as_ref().filter(|init| init.diverge.is_none());
                let value = value.ok_or_else(|| self.reject(local, "this form of `let`"))?;
                self.binding(Some(&local.pat), &value.expr, role)?
            }
            Stmt::Expr(value @ Expr::Try(_), _) => self.binding(None, value, role)?,
            Stmt::Expr(statement, _) => match early_return(statement) {
                Some((condition, value)) if role == Role::Result => {
                    let condition = self.typed(condition, &Type::Bool)?;
                    (format!("if {condition} then {} else", self.typed(value, ty)?), "")
                }
                _ => (self.effect(statement)?, ""),
            },
            _ => return Err(self.reject(first, "this statement")),
        };
        Ok(format!("{before}\n{}{after}", self.statements(block, rest, role, ty)?))
    }

    /// `let pattern = value;`, `let pattern = value?;` or `value?;`.
    fn binding(
        &mut self,
        pattern: Option<&Pat>,
        value: &Expr,
        role: Role,
    ) -> Result<(String, &'static str)> {
        let ty = self.solver.unknown();
        let bind = |scope: &mut Self| {
            pattern.map_or(Ok("_".to_owned()), |pattern| scope.bind(pattern, &ty))
        };
        let (Expr::Try(attempt), Role::Result) = (value, role) else {
            let value = self.typed(value, &ty)?;
            return Ok((format!("let {} = {value} in", bind(self)?), ""));
        };
        let (wrapped, failure, success) = match &self.result {
            Type::Compound(Shape::Result, parts) => {
                (Type::result(&ty, &parts[1]), "Err error'' => Err error''", "Ok")
            }
            _ => (Type::option(&ty), "None => None", "Some"),
        };
        let value = self.typed(&attempt.expr, &wrapped)?;
        let success = match bind(self)? {
            tuple if tuple.starts_with('(') => {
                format!("{success} tuple'' => let {tuple} = tuple'' in")
            }
            name => format!("{success} {name} =>"),
        };
        Ok((format!("match {value} with {failure} | {success}"), " end"))
    }

    /// An `if`, a `match` or a block, whose role passes to its branches, or one of those branches.
    pub fn branches(&mut self, expression: &Expr, role: Role, ty: &Type) -> Result<String> {
        match expression {
            Expr::Block(inner) if inner.label.is_none() => self.block(&inner.block, role, ty),
            Expr::If(branch) => {
                let condition = self.typed(&branch.cond, &Type::Bool)?;
                let yes = self.block(&branch.then_branch, role, ty)?;
                let no = match &branch.else_branch {
                    Some((_, no)) => self.branches(no, role, ty)?,
                    None if role == Role::Effect => STATE.to_owned(),
                    None => return Err(self.reject(branch, "a value of `if` without `else`")),
                };
                Ok(format!("if {condition} then ({})\nelse ({})", indent(&yes), indent(&no)))
            }
            Expr::Match(choice) => {
                let (subject, subject_type) = self.expression(&choice.expr)?;
                let mut text = format!("match {subject} with");
                for arm in &choice.arms {
                    text += &self.nested(|scope| {
                        let pattern = scope.arm(&arm.pat, &subject_type)?;
                        Ok(format!(
                            "\n| {pattern} =>{}",
                            indent(&scope.branches(&arm.body, role, ty)?)
                        ))
                    })?;
                }
                Ok(text + "\nend")
            }
            _ if role == Role::Effect => Ok(format!("{}\n{STATE}", self.effect(expression)?)),
            _ => self.typed(expression, ty),
        }
    }

    /// `_`, or a constructor with a name or `_` for each of its parts.
    fn arm(&mut self, pattern: &Pat, ty: &Type) -> Result<String> {
        let (path, parts) = match pattern {
            Pat::Wild(_) => return Ok("_".to_owned()),
            Pat::Ident(name) if name.subpat.is_none() => (name.ident.clone().into(), vec![]),
            Pat::Path(variant) => (variant.path.clone(), vec![]),
            Pat::TupleStruct(variant) => (variant.path.clone(), variant.elems.iter().collect()),
            _ => return Err(self.reject(pattern, "this pattern")),
        };
        let constructor = self.constructor(&path)?;
        let (mut text, types, made) =
            constructor.ok_or_else(|| self.reject(pattern, "this pattern"))?;
        self.unify(pattern, ty, &made)?;
        for (part, ty) in parts.into_iter().zip(&types) {
            text += &format!(" {}", self.bind_one(part, ty)?);
        }
        Ok(text)
    }

    /// A statement that assigns, as `let ... in`.
    fn effect(&mut self, statement: &Expr) -> Result<String> {
        match statement {
            Expr::Assign(assignment) => {
                let (value, ty) = self.expression(&assignment.right)?;
                self.assign(&assignment.left, value, &ty)
            }
            Expr::Binary(update) => {
                let operator = plain_operator(&update.op);
                let op = operator.ok_or_else(|| self.reject(update, "this statement"))?;
                let (value, ty) = self.binary(&syn::ExprBinary { op, ..update.clone() })?;
                self.assign(&update.left, value, &ty)
            }
            Expr::MethodCall(call) => {
                let element = self.solver.unknown();
                let list = Type::list(&element);
                let (name, types) = match call.method.to_string().as_str() {
                    "push" => ("rcons", vec![list.clone(), element]),
                    "extend_from_slice" => ("(++)", vec![list.clone(), list.clone()]),
                    "resize" => ("resize", vec![list.clone(), Type::Usize, element]),
                    _ => return Err(self.reject(&call.method, "this method")),
                };
                let arguments = [&*call.receiver].into_iter().chain(&call.args);
                let value = self.apply(call, name, arguments, &types)?;
                self.assign(&call.receiver, value, &list)
            }
            Expr::If(_) | Expr::Match(_) | Expr::Block(_) => self.with_state(statement, |scope| {
                scope.branches(statement, Role::Effect, &Type::Unit)
            }),
            Expr::ForLoop(each) => self.with_state(statement, |scope| scope.for_loop(each)),
            _ => Err(self.reject(statement, "this statement")),
        }
    }

    fn for_loop(&mut self, each: &syn::ExprForLoop) -> Result<String> {
        // rustc may take the counter from its uses alone, so its type is inferred, not imposed.
        // That of `for _ in 0..10` has no uses and makes no difference.
        let (start, end) = self.range(&each.expr)?;
        let unused = matches!((&*each.pat, start, end), (Pat::Wild(_), Expr::Lit(_), Expr::Lit(_)));
        let ty = if unused { Type::Usize } else { self.solver.unknown() };
        let (start, end) = (self.typed(start, &ty)?, self.typed(end, &ty)?);
        let counts = matches!(self.solver.value(&ty), Type::Usize | Type::Unknown(_));
        ensure!(counts, self.reject(&each.expr, "a range that is not of `usize`"));
        let counter = self.bind_one(&each.pat, &ty)?;
        let body = indent(&self.block(&each.body, Role::Effect, &Type::Unit)?);
        Ok(format!("for_range {start} {end} {STATE} (fun {counter} {STATE}{STATE}{body})"))
    }

    /// Binds the outer variables that `inner` assigns to the values that it leaves in them.
    fn with_state(
        &mut self,
        statement: &Expr,
        inner: impl FnOnce(&mut Self) -> Result<String>,
    ) -> Result<String> {
        let earlier = std::mem::take(&mut self.assigned);
        let text = self.nested(inner)?;
        let names: Vec<_> =
            self.assigned.iter().map(|&index| &*self.variables[index].name).collect();
        let (state, parameter) = match names[..] {
            [] => return Err(self.reject(statement, "a statement that assigns nothing")),
            [name] => (name.to_owned(), format!("{name} =>")),
            _ => {
                let tuple = format!("({})", names.join(", "));
                (tuple.clone(), format!("tuple'' => let {tuple} = tuple'' in"))
            }
        };
        self.assigned.extend(earlier);
        // A doubled mark is a loop body's parameter.
        let text = text.replace(&STATE.repeat(2), &parameter).replace(STATE, &state);
        Ok(format!("let {state} = {text} in"))
    }

    /// Stores `value` in a variable, or in an element of one.
    fn assign(&mut self, place: &Expr, value: String, ty: &Type) -> Result<String> {
        if let Expr::Index(element) = place {
            let list = self.typed(&element.expr, &Type::list(ty))?;
            let index = self.typed(&element.index, &Type::Usize)?;
            return self.assign(
                &element.expr,
                format!("(put {list} {index} {value})"),
                &Type::list(ty),
            );
        }
        let index = self.variable(place).filter(|&index| index >= self.frozen);
        let index = index.ok_or_else(|| self.reject(place, "assigning to this, or from here,"))?;
        self.assigned.insert(index);
        Ok(format!("let {} = {value} in", self.typed(place, ty)?))
    }
}

/// The parts of `if condition { return value; }`.
fn early_return(statement: &Expr) -> Option<(&Expr, &Expr)> {
    let Expr::If(branch) = statement else { return None };
    match (&branch.then_branch.stmts[..], &branch.else_branch) {
        ([Stmt::Expr(Expr::Return(exit), _)], None) => Some((&branch.cond, exit.expr.as_deref()?)),
        _ => None,
    }
}

/// `^` for `^=`, and so on.
fn plain_operator(operator: &syn::BinOp) -> Option<syn::BinOp> {
    use syn::BinOp::*;
    match operator {
        AddAssign(_) => Some(Add(Default::default())),
        BitAndAssign(_) => Some(BitAnd(Default::default())),
        BitOrAssign(_) => Some(BitOr(Default::default())),
        BitXorAssign(_) => Some(BitXor(Default::default())),
        _ => None,
    }
}
