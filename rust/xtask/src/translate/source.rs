//! The crate's items, what a path in a module refers to, and each item's name in EasyCrypt.

use anyhow::{Context, Error, Result, anyhow, ensure};
use proc_macro2::{TokenStream, TokenTree};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use syn::spanned::Spanned;
use syn::{ImplItem, Item, UseTree};

/// Attributes that leave an item's meaning alone, as `cfg` and `path` would not.
const ATTRIBUTES: &[&str] = &["allow", "derive", "doc", "forbid", "no_std"];

/// Every lower-case name that the translator emits by itself, then names that EasyCrypt has taken.
/// One missing from the second group is a syntax or type error in the output.
const RESERVED: &str = "b2i div_ceil for_range min nseq nth ok_or ok_value or_else put rcons \
    resize size subrange tt witness \
    end field find glob iota progress res split";

/// The modules of the extension. Their items go by their whole paths, so that they neither take a
/// name from the paper's protocol nor change one.
const QUALIFIED: &[&str] = &[
    "download", "endpoint", "export", "honest", "hybrid", "labels", "mlkem", "packet", "psk",
    "puzzle", "record", "session", "sha3", "slh_dsa", "tunnel", "x25519",
];

pub enum Definition {
    Constant(syn::ItemConst),
    Alias(syn::ItemType),
    Struct(syn::ItemStruct),
    Enum(syn::ItemEnum),
    Function(syn::Signature, syn::Block),
}

impl Definition {
    pub fn name(&self) -> &syn::Ident {
        match self {
            Definition::Constant(item) => &item.ident,
            Definition::Alias(item) => &item.ident,
            Definition::Struct(item) => &item.ident,
            Definition::Enum(item) => &item.ident,
            Definition::Function(head, _) => &head.ident,
        }
    }
}

/// Where something is written.
#[derive(Clone)]
pub struct Module {
    /// Such as `kem::`, and empty for the root.
    prefix: String,
    pub file: PathBuf,
}

impl Module {
    pub fn reject(&self, node: &impl Spanned, what: &str) -> Error {
        let (file, line) = (self.file.display(), node.span().start().line);
        anyhow!("{file}:{line}: {what} is outside the translator's subset (see proofs/README.md)")
    }
}

#[derive(Default)]
pub struct Source {
    /// By path from the crate's root, such as `params::Params::rows`.
    pub items: BTreeMap<String, (Module, Definition)>,
    /// From the path that a `use` or `mod` creates to the path that it stands for.
    imports: BTreeMap<String, String>,
}

impl Source {
    pub fn read(folder: &Path) -> Result<Source> {
        let mut source = Source::default();
        source
            .read_module(folder, Module { prefix: String::new(), file: folder.join("lib.rs") })?;
        Ok(source)
    }

    fn read_module(&mut self, folder: &Path, module: Module) -> Result<()> {
        let name = module.file.display();
        let text =
            fs::read_to_string(&module.file).with_context(|| format!("cannot read {name}"))?;
        let file = syn::parse_file(&text)
            .map_err(|error| anyhow!("{name}:{}: {error}", error.span().start().line))?;
        check_attributes(&module, text.parse().map_err(|error| anyhow!("{name}: {error}"))?)?;
        for item in file.items {
            match item {
                Item::Const(item) => self.add(&module, Definition::Constant(item)),
                Item::Type(item) => self.add(&module, Definition::Alias(item)),
                Item::Struct(item) => self.add(&module, Definition::Struct(item)),
                Item::Enum(item) => self.add(&module, Definition::Enum(item)),
                Item::Fn(item) => self.add(&module, Definition::Function(item.sig, *item.block)),
                // With no trait of the crate's own, and no `impl` of one, operators and methods
                // mean what the standard library says, and `==` is structural.
                Item::Impl(item) if item.trait_.is_none() => self.add_methods(&module, item),
                Item::Use(item) => self.import(&module, &item.tree, Vec::new()),
                Item::Mod(item) if item.content.is_none() => {
                    let path = format!("{}{}", module.prefix, item.ident);
                    let file = folder.join(path.replace("::", "/")).with_extension("rs");
                    self.read_module(folder, Module { prefix: format!("{path}::"), file })
                }
                Item::ExternCrate(item) if item.ident == "alloc" && item.rename.is_none() => Ok(()),
                other => Err(module.reject(&other, "this kind of item")),
            }?;
        }
        Ok(())
    }

    fn add(&mut self, module: &Module, definition: Definition) -> Result<()> {
        let name = definition.name().clone();
        // Rust keeps types and values apart, and this table does not.
        ensure!(!self.defines(module, &name), module.reject(&name, "a second item of one name"));
        self.items.insert(format!("{}{name}", module.prefix), (module.clone(), definition));
        Ok(())
    }

    fn add_methods(&mut self, module: &Module, block: syn::ItemImpl) -> Result<()> {
        for item in block.items {
            let (ImplItem::Fn(method), syn::Type::Path(owner)) = (&item, &*block.self_ty) else {
                return Err(module.reject(&item, "this item of an `impl`"));
            };
            let path = format!("{}::{}", self.resolve(module, &owner.path)?, method.sig.ident);
            let definition = Definition::Function(method.sig.clone(), method.block.clone());
            self.items.insert(path, (module.clone(), definition));
        }
        Ok(())
    }

    fn import(&mut self, module: &Module, tree: &UseTree, mut path: Vec<String>) -> Result<()> {
        match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                self.import(module, &step.tree, path)
            }
            UseTree::Group(group) => {
                group.items.iter().try_for_each(|tree| self.import(module, tree, path.clone()))
            }
            UseTree::Name(name) if name.ident != "self" => {
                path.push(name.ident.to_string());
                if !["alloc::vec", "alloc::vec::Vec"].contains(&&*path.join("::")) {
                    let taken = self.defines(module, &name.ident);
                    ensure!(!taken, module.reject(name, "a second item of one name"));
                    let target = self.follow(module, &path);
                    self.imports.insert(format!("{}{}", module.prefix, name.ident), target);
                }
                Ok(())
            }
            _ => Err(module.reject(tree, "a `use` with `*`, `as` or `self`")),
        }
    }

    /// The path from the crate's root that `path` means in `module`.
    pub fn resolve(&self, module: &Module, path: &syn::Path) -> Result<String> {
        if path.leading_colon.is_some() {
            return Err(module.reject(path, "a path into another crate"));
        }
        let steps: Vec<_> = path.segments.iter().map(|step| step.ident.to_string()).collect();
        Ok(self.follow(module, &steps))
    }

    fn follow(&self, module: &Module, steps: &[String]) -> String {
        let mut path = module.prefix.trim_end_matches("::").to_owned();
        for step in steps {
            path = match step.as_str() {
                "crate" => String::new(),
                "super" => parent(&path).to_owned(),
                _ => format!("{path}::{step}").trim_start_matches("::").to_owned(),
            };
            path = self.imports.get(&path).cloned().unwrap_or(path);
        }
        path
    }

    /// Whether the crate gives this name a meaning, which then hides the standard library's.
    pub fn defines(&self, module: &Module, name: &syn::Ident) -> bool {
        let path = format!("{}{name}", module.prefix);
        self.items.contains_key(&path) || self.imports.contains_key(&path)
    }

    /// An item keeps its name, unless that is taken twice or the item is in a qualified module:
    /// then it is `module_name`.
    pub fn name(&self, path: &str) -> String {
        let name = last(path);
        let shared = self.items.keys().any(|other| other != path && claims(other, name));
        let keeps = claims(path, name) && !shared && !is_reserved(name);
        if keeps { name.to_owned() } else { path.replace("::", "_") }
    }

    /// A variable that could capture another name gets a prime, which no name in Rust has.
    pub fn variable_name(&self, name: &str) -> String {
        let spells = |path: &String| claims(path, name) || path.replace("::", "_") == name;
        let taken = is_reserved(name) || self.items.keys().any(spells);
        if taken { format!("{name}'") } else { name.to_owned() }
    }
}

/// Whether the item at `path` would go by this short name, were it the only one.
fn claims(path: &str, name: &str) -> bool {
    let qualified = path.split_once("::").is_some_and(|(module, _)| QUALIFIED.contains(&module));
    !qualified && last(path) == name
}

fn is_reserved(name: &str) -> bool {
    RESERVED.split_whitespace().any(|reserved| reserved == name)
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once("::").map_or("", |(parent, _)| parent)
}

pub fn last(path: &str) -> &str {
    path.rsplit_once("::").map_or(path, |(_, last)| last)
}

/// Works on tokens, since an attribute can stand on nearly every kind of node.
fn check_attributes(module: &Module, tokens: TokenStream) -> Result<()> {
    let mut after_hash = false;
    for token in tokens {
        match &token {
            TokenTree::Punct(mark) if mark.as_char() == '#' => after_hash = true,
            TokenTree::Group(group) if std::mem::take(&mut after_hash) => {
                let name = group.stream().into_iter().next().map(|name| name.to_string());
                if !name.is_some_and(|name| ATTRIBUTES.contains(&name.as_str())) {
                    return Err(module.reject(&token, "this attribute"));
                }
            }
            TokenTree::Group(group) => check_attributes(module, group.stream())?,
            _ => {}
        }
    }
    Ok(())
}
