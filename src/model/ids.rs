//! Small ids for nodes, templates, states and names.

use std::ops::{Index, IndexMut};

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident $(of $item:ty)?) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u32);

        impl $name {
            /// The id at this position. The stated limits keep every position within 32 bits.
            #[inline]
            pub fn new(index: usize) -> Self {
                Self(u32::try_from(index).expect("limits keep ids within 32 bits"))
            }

            /// The position.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        $(
            impl Index<$name> for Vec<$item> {
                type Output = $item;

                #[inline]
                fn index(&self, id: $name) -> &$item {
                    &self[id.index()]
                }
            }

            impl IndexMut<$name> for Vec<$item> {
                fn index_mut(&mut self, id: $name) -> &mut $item {
                    &mut self[id.index()]
                }
            }
        )?
    };
}

id! {
    /// A node of a network.
    NodeId
}
id! {
    /// A template of a model.
    TemplateId of super::Template
}
id! {
    /// A state of one template.
    StateId of super::State
}
id! {
    /// The name of an output or a bin. Equal names are one symbol throughout a model.
    Symbol
}

/// The names behind a model's [`Symbol`]s.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Symbols(IndexSet<Box<str>, FxBuildHasher>);

impl Symbols {
    /// The symbol for `name`, made if it is new.
    pub fn intern(&mut self, name: &str) -> Symbol {
        self.find(name).unwrap_or_else(|| Symbol::new(self.0.insert_full(name.into()).0))
    }

    /// The symbol for `name`, if there is one.
    pub fn find(&self, name: &str) -> Option<Symbol> {
        self.0.get_index_of(name).map(Symbol::new)
    }

    /// Every name, in the order of the symbols.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.iter().map(|name| &**name)
    }
}

impl Index<Symbol> for Symbols {
    type Output = str;

    fn index(&self, symbol: Symbol) -> &str {
        &self.0[symbol.index()]
    }
}
