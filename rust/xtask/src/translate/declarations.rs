//! Items. Each is declared once, after everything that it uses.

use super::lookup::{Lookup, Signature};
use super::scope::{Scope, indent};
use super::source::{Definition, Module, Source};
use super::statements::Role;
use super::types::Type;
use anyhow::{Result, ensure};
use std::collections::BTreeMap;
use syn::FnArg;

pub struct Theory<'a> {
    lookup: Lookup<'a>,
    left_abstract: &'a [&'a str],
    /// `false` while what an item uses is being declared.
    declared: BTreeMap<String, bool>,
    pub text: String,
}

impl<'a> Theory<'a> {
    pub fn new(source: &'a Source, left_abstract: &'a [&'a str]) -> Self {
        let lookup = Lookup { source, used: vec![] };
        Theory { lookup, left_abstract, declared: BTreeMap::new(), text: String::new() }
    }

    /// Adds the item at `path` to the text, unless it is there.
    pub fn declare(&mut self, path: &str) -> Result<()> {
        if self.declared.get(path) == Some(&true) {
            return Ok(());
        }
        let text = self.definition(path)?;
        let (module, definition) = &self.lookup.source.items[path];
        let is_new = self.declared.insert(path.to_owned(), false).is_none();
        ensure!(is_new, module.reject(definition.name(), "recursion"));
        for used in std::mem::take(&mut self.lookup.used) {
            self.declare(&used)?;
        }
        self.text += &format!("\n(* {path} *)\n{text}.\n");
        self.declared.insert(path.to_owned(), true);
        Ok(())
    }

    /// The item at `path`, in EasyCrypt.
    fn definition(&mut self, path: &str) -> Result<String> {
        let signature = self.lookup.signature(path)?;
        let (module, definition) = &self.lookup.source.items[path];
        let name = self.lookup.source.name(path);
        let is_abstract = self.left_abstract.contains(&path);
        Ok(match definition {
            Definition::Alias(_) => {
                format!("type {name} = {}", self.lookup.print(&signature.result))
            }
            Definition::Struct(_) => {
                let fields = self.lookup.fields(path)?;
                let field = |(field, ty): &(_, _)| {
                    format!("  {name}_{field} : {};\n", self.lookup.print(ty))
                };
                format!("type {name} = {{\n{}}}", fields.iter().map(field).collect::<String>())
            }
            Definition::Enum(item) => {
                let mut text = format!("type {name} = [\n");
                for variant in &item.variants {
                    let parts = self.lookup.variant_types(module, variant)?;
                    let parts: Vec<_> = parts.iter().map(|ty| self.lookup.print(ty)).collect();
                    let of = if parts.is_empty() { "" } else { " of " };
                    text += &format!("  | {name}_{}{of}{}\n", variant.ident, parts.join(" & "));
                }
                text + "]"
            }
            Definition::Constant(item) => {
                let value =
                    Scope::translate(&mut self.lookup, module, &signature.result, |scope| {
                        scope.typed(&item.expr, &signature.result)
                    })?;
                // An abbreviation is replaced as it is read, so proofs see sizes as numbers.
                let kind =
                    if signature.result == Type::Usize { "abbrev [-printing]" } else { "op" };
                format!("{kind} {name} : {} = {value}", self.lookup.print(&signature.result))
            }
            Definition::Function(head, body) => {
                let body = (!is_abstract).then_some(body);
                let rest = self.function(module, head, &signature, body)?;
                // Only speed is at stake: the prover opens a loop when a proof asks it to.
                let tags = if rest.contains("for_range ") { "[opaque smt_opaque] " } else { "" };
                format!("op {tags}{name}{rest}")
            }
        })
    }

    /// What follows an operator's name.
    fn function(
        &mut self,
        module: &Module,
        head: &syn::Signature,
        signature: &Signature,
        body: Option<&syn::Block>,
    ) -> Result<String> {
        let types: Vec<_> = signature.arguments.iter().map(|ty| self.lookup.print(ty)).collect();
        let result = self.lookup.print(&signature.result);
        let Some(body) = body else {
            return Ok(format!(" : {}", [types, vec![result]].concat().join(" -> ")));
        };
        Scope::translate(&mut self.lookup, module, &signature.result, |scope| {
            let mut text = String::new();
            for ((argument, ty), printed) in
                head.inputs.iter().zip(&signature.arguments).zip(&types)
            {
                let name = match argument {
                    FnArg::Typed(argument) => scope.bind(&argument.pat, ty)?,
                    FnArg::Receiver(this) => scope.bind_name(&this.self_token.into(), false, ty)?,
                };
                text += &format!(" ({name} : {printed})");
            }
            let body = scope.block(body, Role::Result, &signature.result)?;
            Ok(format!("{text} : {result} ={}", indent(&body)))
        })
    }
}
