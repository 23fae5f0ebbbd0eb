//! Types, and inferring them by unification.
//!
//! Every equation that the translator states is one that rustc states too, so a type that they
//! determine is the type that rustc finds. Where they determine none, rustc would fall back on
//! `i32`, and the translator rejects.

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// An unknown, by its number in a [`Solver`].
    Unknown(usize),
    Unit,
    Bool,
    Usize,
    /// An unsigned integer of so many bits.
    Word(u32),
    /// A struct or enum of the crate, by its path.
    Named(String),
    /// A `list`, `option`, `result` or tuple of these types.
    Compound(Shape, Vec<Type>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// A vector, array or slice.
    List,
    Option,
    Result,
    Tuple,
}

impl Type {
    pub fn list(element: &Type) -> Type {
        Type::Compound(Shape::List, vec![element.clone()])
    }

    pub fn option(value: &Type) -> Type {
        Type::Compound(Shape::Option, vec![value.clone()])
    }

    pub fn result(value: &Type, error: &Type) -> Type {
        Type::Compound(Shape::Result, vec![value.clone(), error.clone()])
    }

    /// The type that a name such as `u8` stands for.
    pub fn primitive(name: &str) -> Option<Type> {
        match name {
            "bool" => Some(Type::Bool),
            "usize" => Some(Type::Usize),
            "u8" | "u16" | "u32" | "u64" | "u128" => name[1..].parse().ok().map(Type::Word),
            _ => None,
        }
    }
}

/// The unknowns of one function. A function is translated twice: the first pass solves them, and
/// the second meets them again in the same order, knowing their values.
#[derive(Default)]
pub struct Solver {
    values: Vec<Option<Type>>,
    next: usize,
    pub second_pass: bool,
}

impl Solver {
    pub fn start_second_pass(&mut self) {
        (self.next, self.second_pass) = (0, true);
    }

    pub fn unknown(&mut self) -> Type {
        self.next += 1;
        self.values.resize(self.values.len().max(self.next), None);
        Type::Unknown(self.next - 1)
    }

    /// `ty`, as far as its outermost layer is known.
    pub fn value(&self, ty: &Type) -> Type {
        match ty {
            Type::Unknown(number) => match &self.values[*number] {
                Some(value) => self.value(value),
                None => ty.clone(),
            },
            _ => ty.clone(),
        }
    }

    /// Makes two types equal, if they can be.
    pub fn unify(&mut self, a: &Type, b: &Type) -> bool {
        match (self.value(a), self.value(b)) {
            (a, b) if a == b => true,
            (Type::Unknown(number), other) | (other, Type::Unknown(number)) => {
                self.values[number] = Some(other);
                true
            }
            (Type::Compound(shape, a), Type::Compound(other, b)) => {
                shape == other
                    && a.len() == b.len()
                    && a.iter().zip(&b).all(|(a, b)| self.unify(a, b))
            }
            _ => false,
        }
    }
}
