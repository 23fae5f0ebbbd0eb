//! The types of the spec's items, read from their heads alone.

use super::source::{Definition, Module, Source, parent};
use super::types::{Shape, Type};
use anyhow::{Context, Result, ensure};
use syn::{Fields, FnArg, GenericArgument, PathArguments, ReceiverKind, ReturnType};

/// The types of a function's arguments and result. A constant has no arguments.
pub struct Signature {
    pub arguments: Vec<Type>,
    pub result: Type,
}

pub struct Lookup<'a> {
    pub source: &'a Source,
    /// The items that were asked for, in order. They must be declared before the item that asked.
    pub used: Vec<String>,
}

impl Lookup<'_> {
    /// Notes that the item at `path` is used, and returns its signature.
    pub fn use_item(&mut self, path: &str) -> Result<Signature> {
        let signature = self.signature(path)?;
        self.used.push(path.to_owned());
        Ok(signature)
    }

    /// The signature of the item at `path`. That of a type has the type as its result.
    pub fn signature(&mut self, path: &str) -> Result<Signature> {
        let item = self.source.items.get(path);
        let (module, definition) = item.with_context(|| format!("the spec has no {path}"))?;
        let result = match definition {
            Definition::Alias(alias) => self.read_type(module, &alias.ty)?,
            Definition::Struct(_) | Definition::Enum(_) => Type::Named(path.to_owned()),
            Definition::Constant(item) => self.read_type(module, &item.ty)?,
            Definition::Function(head, _) => return self.function(module, path, head),
        };
        Ok(Signature { arguments: vec![], result })
    }

    fn function(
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
                Ok(self.use_item(parent(path))?.result)
            }
            FnArg::Receiver(this) => Err(module.reject(this, "a receiver other than `&self`")),
        });
        let arguments = arguments.collect::<Result<_>>()?;
        Ok(Signature { arguments, result: self.read_type(module, result)? })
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
            return Ok(self.use_item(&item)?.result);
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

    pub fn print(&self, ty: &Type) -> String {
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
