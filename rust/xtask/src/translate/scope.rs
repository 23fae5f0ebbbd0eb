//! What is known inside one function: its variables, their types, and which have been assigned.

use super::lookup::Lookup;
use super::source::{Definition, Module, last, parent};
use super::types::{Shape, Solver, Type};
use anyhow::{Error, Result, ensure};
use std::collections::BTreeSet;
use syn::spanned::Spanned;
use syn::{Ident, Pat};

pub struct Variable {
    rust: Ident,
    pub name: String,
    pub ty: Type,
    mutable: bool,
}

pub struct Scope<'s, 'a> {
    pub lookup: &'s mut Lookup<'a>,
    pub module: &'s Module,
    pub solver: Solver,
    /// The function's result type.
    pub result: Type,
    pub variables: Vec<Variable>,
    /// How many of the variables stand outside the innermost block that is used as a value. An
    /// assignment to one of them would be lost when that block ends.
    pub frozen: usize,
    /// Indices into `variables`.
    pub assigned: BTreeSet<usize>,
}

/// A constructor's name in EasyCrypt, the types that it takes, and the type that it makes.
pub type Constructor = (String, Vec<Type>, Type);

impl<'s, 'a> Scope<'s, 'a> {
    /// Runs both passes of `translate`.
    pub fn translate(
        lookup: &'s mut Lookup<'a>,
        module: &'s Module,
        result: &Type,
        translate: impl Fn(&mut Self) -> Result<String>,
    ) -> Result<String> {
        let (solver, result, assigned) = (Solver::default(), result.clone(), BTreeSet::new());
        let mut scope =
            Scope { lookup, module, solver, result, variables: vec![], frozen: 0, assigned };
        scope.nested(&translate)?;
        scope.solver.start_second_pass();
        translate(&mut scope)
    }

    /// Runs `inner`, and forgets the variables that it binds.
    pub fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.variables.len();
        let outcome = inner(self);
        self.variables.truncate(depth);
        self.assigned.retain(|&index| index < depth);
        outcome
    }

    pub fn reject(&self, node: &impl Spanned, what: &str) -> Error {
        self.module.reject(node, what)
    }

    pub fn unify(&mut self, node: &impl Spanned, a: &Type, b: &Type) -> Result<()> {
        ensure!(self.solver.unify(a, b), self.reject(node, "this mixture of types"));
        Ok(())
    }

    /// The index of the variable that an expression names, if it names one.
    pub fn variable(&self, expression: &syn::Expr) -> Option<usize> {
        let syn::Expr::Path(path) = expression else { return None };
        self.variables.iter().rposition(|variable| path.path.is_ident(&variable.rust))
    }

    /// Binds a name, `_`, or a tuple of those, and returns it as EasyCrypt writes it.
    pub fn bind(&mut self, pattern: &Pat, ty: &Type) -> Result<String> {
        let Pat::Tuple(tuple) = pattern else { return self.bind_one(pattern, ty) };
        ensure!(tuple.elems.len() > 1, self.reject(pattern, "this pattern"));
        let types: Vec<_> = tuple.elems.iter().map(|_| self.solver.unknown()).collect();
        self.unify(pattern, ty, &Type::Compound(Shape::Tuple, types.clone()))?;
        let names = tuple.elems.iter().zip(&types).map(|(part, ty)| self.bind_one(part, ty));
        Ok(format!("({})", names.collect::<Result<Vec<_>>>()?.join(", ")))
    }

    pub fn bind_one(&mut self, pattern: &Pat, ty: &Type) -> Result<String> {
        match pattern {
            Pat::Wild(_) => Ok("_".to_owned()),
            Pat::Ident(name) if name.by_ref.is_none() && name.subpat.is_none() => {
                self.bind_name(&name.ident, name.mutability.is_some(), ty)
            }
            _ => Err(self.reject(pattern, "this pattern")),
        }
    }

    pub fn bind_name(&mut self, rust: &Ident, mutable: bool, ty: &Type) -> Result<String> {
        // In a pattern, a name such as `None` or a constant's tests a value and binds nothing.
        let path = self.lookup.source.resolve(self.module, &rust.clone().into())?;
        let constant =
            matches!(self.lookup.source.items.get(&path), Some((_, Definition::Constant(_))));
        let lower_case = rust.to_string().starts_with(|first: char| first.is_ascii_lowercase());
        ensure!(lower_case && !constant, self.reject(rust, "this pattern"));
        // A loop or branch hands on a `mut` variable by its name, which must still mean it.
        let hides = self.variables.iter().any(|outer| outer.mutable && outer.rust == *rust);
        ensure!(!hides, self.reject(rust, "shadowing a `mut` variable"));
        let name = self.lookup.source.variable_name(&rust.to_string());
        self.variables.push(Variable {
            rust: rust.clone(),
            name: name.clone(),
            ty: ty.clone(),
            mutable,
        });
        Ok(name)
    }

    /// The variant of `Option`, `Result` or an enum of the crate that `path` names, if any.
    pub fn constructor(&mut self, path: &syn::Path) -> Result<Option<Constructor>> {
        let source = self.lookup.source;
        let full = source.resolve(self.module, path)?;
        if let Some((module, Definition::Enum(item))) = source.items.get(parent(&full))
            && let Some(variant) = item.variants.iter().find(|variant| variant.ident == last(&full))
        {
            let made = self.lookup.use_item(parent(&full))?.result;
            let name = format!("{}_{}", source.name(parent(&full)), variant.ident);
            return Ok(Some((name, self.lookup.variant_types(module, variant)?, made)));
        }
        let Some(name) = path.get_ident().filter(|name| !source.defines(self.module, name)) else {
            return Ok(None);
        };
        let (value, error) = (self.solver.unknown(), self.solver.unknown());
        let (option, result) = (Type::option(&value), Type::result(&value, &error));
        let (parts, made) = match name.to_string().as_str() {
            "None" => (vec![], option),
            "Some" => (vec![value], option),
            "Ok" => (vec![value], result),
            "Err" => (vec![error], result),
            _ => return Ok(None),
        };
        Ok(Some((name.to_string(), parts, made)))
    }
}

/// `text` on new lines, one level further in.
pub fn indent(text: &str) -> String {
    format!("\n{text}").replace('\n', "\n  ")
}
