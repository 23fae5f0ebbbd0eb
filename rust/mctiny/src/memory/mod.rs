//! Keeping secrets where they can be erased, and erasing them.
//!
//! A secret's type wipes the place where it is dropped. It cannot wipe the places that it was moved
//! from, the compiler's spills, the registers, or the scratch of the KEM crates. The server and the
//! client erase their stack and registers by themselves. The rest concerns the whole process, so a
//! program that uses this library asks for it:
//!
//! ```
//! #[global_allocator]
//! static ALLOCATOR: mctiny::memory::ErasingAllocator = mctiny::memory::ErasingAllocator;
//!
//! fn main() -> mctiny::Result<()> {
//!     mctiny::memory::protect()
//! }
//! ```

mod heap;
mod pages;
mod registers;
mod spares;
mod stack;

pub use heap::ErasingAllocator;
#[cfg(feature = "tunnel")]
pub(crate) use pages::expect_traffic;
pub(crate) use pages::{
    expect_to_lock, lock_stack, require_room_to_lock, sparing_the_heap, unlocked,
};
pub use pages::{protect, swap_warning};
pub(crate) use spares::briefly;
pub use stack::erased_after;
