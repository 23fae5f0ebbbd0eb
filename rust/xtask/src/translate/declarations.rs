//! Items. Each is declared once, after everything that it uses.

use super::scope::{Scope, indent};
use super::source::{Definition, Module, Source, parent};
use super::statements::Role;
use super::types::{Shape, Type};
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use syn::{Fields, FnArg, GenericArgument, PathArguments, ReceiverKind, ReturnType};

/// The types of a function's arguments and result. A constant has no arguments.
#[derive(Clone)]
pub struct Signature {
    pub arguments: Vec<Type>,
    pub result: Type,
}

pub struct Theory<'a> {
    pub source: &'a Source,
    left_abstract: &'a [&'a str],
    /// `None` while an item is being translated.
    declared: BTreeMap<String, Option<Signature>>,
    pub text: String,
}

impl<'a> Theory<'a> {
    pub fn new(source: &'a Source, left_abstract: &'a [&'a str]) -> Self {
        Theory { source, left_abstract, declared: BTreeMap::new(), text: String::new() }
    }

    /// Adds the item at `path` to the text, unless it is there.
    pub fn declare(&mut self, path: &str) -> Result<Signature> {
        let item = self.source.items.get(path);
        let (module, definition) = item.with_context(|| format!("the spec has no {path}"))?;
        if let Some(known) = self.declared.get(path) {
            return known.clone().ok_or_else(|| module.reject(definition.name(), "recursion"));
        }
        self.declared.insert(path.to_owned(), None);
        let name = self.source.name(path);
        let is_abstract = self.left_abstract.contains(&path);
        let mut signature = Signature { arguments: vec![], result: Type::Named(path.to_owned()) };
        let text = match definition {
            Definition::Alias(alias) => {
                signature.result = self.read_type(module, &alias.ty)?;
                format!("type {name} = {}", self.print(&signature.result))
            }
            Definition::Struct(_) if is_abstract => format!("type {name}"),
            Definition::Struct(_) => {
                let fields = self.fields(path)?;
                let field =
                    |(field, ty): &(_, _)| format!("  {name}_{field} : {};\n", self.print(ty));
                format!("type {name} = {{\n{}}}", fields.iter().map(field).collect::<String>())
            }
            Definition::Enum(item) => {
                let mut text = format!("type {name} = [\n");
                for variant in &item.variants {
                    let parts = self.variant_types(module, variant)?;
                    let parts: Vec<_> = parts.iter().map(|ty| self.print(ty)).collect();
                    let of = if parts.is_empty() { "" } else { " of " };
                    text += &format!("  | {name}_{}{of}{}\n", variant.ident, parts.join(" & "));
                }
                text + "]"
            }
            Definition::Constant(item) => {
                signature.result = self.read_type(module, &item.ty)?;
                let value = Scope::translate(self, module, &signature.result, |scope| {
                    scope.typed(&item.expr, &signature.result)
                })?;
                // An abbreviation is replaced as it is read, so proofs see sizes as numbers.
                let kind =
                    if signature.result == Type::Usize { "abbrev [-printing]" } else { "op" };
                format!("{kind} {name} : {} = {value}", self.print(&signature.result))
            }
            Definition::Function(head, body) => {
                signature = self.signature(module, path, head)?;
                let body = (!is_abstract).then_some(body);
                let rest = self.function(module, head, &signature, body)?;
                // Only speed is at stake: the prover opens a loop when a proof asks it to.
                let tags = if rest.contains("for_range ") { "[opaque smt_opaque] " } else { "" };
                format!("op {tags}{name}{rest}")
            }
        };
        self.text += &format!("\n(* {path} *)\n{text}.\n");
        self.declared.insert(path.to_owned(), Some(signature.clone()));
        Ok(signature)
    }

    fn signature(
        &mut self,
        module: &Module,
        path: &str,
        head: &syn::Signature,
    ) -> Result<Signature> {
        let plain = head.generics.params.is_empty() && head.asyncness.is_none();
        ensure!(plain, module.reject(head, "a generic or async function"));
        let ReturnType::Type(_, result) = &head.output else {
            return Err(module.reject(head, "a function without a result"));
        };
        let arguments = head.inputs.iter().map(|argument| match argument {
            FnArg::Typed(argument) => self.read_type(module, &argument.ty),
            FnArg::Receiver(this) if matches!(this.kind, ReceiverKind::Reference(_, _, None)) => {
                Ok(self.declare(parent(path))?.result)
            }
            FnArg::Receiver(this) => Err(module.reject(this, "a receiver other than `&self`")),
        });
        let arguments = arguments.collect::<Result<_>>()?;
        Ok(Signature { arguments, result: self.read_type(module, result)? })
    }

    /// What follows an operator's name.
    fn function(
        &mut self,
        module: &Module,
        head: &syn::Signature,
        signature: &Signature,
        body: Option<&syn::Block>,
    ) -> Result<String> {
        let types: Vec<_> = signature.arguments.iter().map(|ty| self.print(ty)).collect();
        let result = self.print(&signature.result);
        let Some(body) = body else {
            return Ok(format!(" : {}", [types, vec![result]].concat().join(" -> ")));
        };
        Scope::translate(self, module, &signature.result, |scope| {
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

    /// The fields of the struct at `path`, or none if it is no struct.
    pub fn fields(&mut self, path: &str) -> Result<Vec<(String, Type)>> {
        let Some((module, Definition::Struct(item))) = self.source.items.get(path) else {
            return Ok(vec![]);
        };
        let field = |field: &syn::Field| {
            let name =
                field.ident.as_ref().ok_or_else(|| module.reject(field, "a tuple struct"))?;
            Ok((name.to_string(), self.read_type(module, &field.ty)?))
        };
        item.fields.iter().map(field).collect()
    }

    pub fn variant_types(&mut self, module: &Module, variant: &syn::Variant) -> Result<Vec<Type>> {
        let named = matches!(variant.fields, Fields::Named(_));
        ensure!(!named, module.reject(variant, "a variant with named fields"));
        variant.fields.iter().map(|field| self.read_type(module, &field.ty)).collect()
    }

    /// A shared reference is its value. An array is a list, and its length is forgotten.
    pub fn read_type(&mut self, module: &Module, ty: &syn::Type) -> Result<Type> {
        let unknown = || module.reject(ty, "this type");
        let path = match ty {
            syn::Type::Reference(to) if to.mutability.is_none() => {
                return self.read_type(module, &to.elem);
            }
            syn::Type::Array(of) => return Ok(Type::list(&self.read_type(module, &of.elem)?)),
            syn::Type::Slice(of) => return Ok(Type::list(&self.read_type(module, &of.elem)?)),
            syn::Type::Tuple(of) if of.elems.is_empty() => return Ok(Type::Unit),
            syn::Type::Tuple(of) if of.elems.len() > 1 => {
                let parts = of.elems.iter().map(|part| self.read_type(module, part));
                return Ok(Type::Compound(Shape::Tuple, parts.collect::<Result<_>>()?));
            }
            syn::Type::Path(ty) if ty.qself.is_none() => &ty.path,
            _ => return Err(unknown()),
        };
        let item = self.source.resolve(module, path)?;
        if self.source.items.contains_key(&item) {
            return Ok(self.declare(&item)?.result);
        }
        let first = &path.segments[0];
        ensure!(path.segments.len() == 1 && !self.source.defines(module, &first.ident), unknown());
        let (shape, parts) = match (first.ident.to_string().as_str(), &first.arguments) {
            (name, PathArguments::None) => return Type::primitive(name).ok_or_else(unknown),
            ("Vec", PathArguments::AngleBracketed(parts)) => (Shape::List, parts),
            ("Option", PathArguments::AngleBracketed(parts)) => (Shape::Option, parts),
            ("Result", PathArguments::AngleBracketed(parts)) => (Shape::Result, parts),
            _ => return Err(unknown()),
        };
        let parts = parts.args.iter().map(|part| match part {
            GenericArgument::Type(part) => self.read_type(module, part),
            _ => Err(unknown()),
        });
        Ok(Type::Compound(shape, parts.collect::<Result<_>>()?))
    }

    fn print(&self, ty: &Type) -> String {
        match ty {
            Type::Unknown(_) => "_".to_owned(),
            Type::Unit => "unit".to_owned(),
            Type::Bool => "bool".to_owned(),
            Type::Usize => "int".to_owned(),
            Type::Word(bits) => format!("W{bits}.t"),
            Type::Named(path) => self.source.name(path),
            Type::Compound(shape, parts) => {
                let parts: Vec<_> = parts.iter().map(|part| self.print(part)).collect();
                match shape {
                    Shape::List => format!("{} list", parts[0]),
                    Shape::Option => format!("{} option", parts[0]),
                    Shape::Result => format!("({}) result", parts.join(", ")),
                    Shape::Tuple => format!("({})", parts.join(" * ")),
                }
            }
        }
    }
}
