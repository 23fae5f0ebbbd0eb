//! Bytes that wait their turn, and are erased as they leave.

use mctiny_kernels::secrecy::wipe;
use std::collections::VecDeque;

#[derive(Default)]
pub struct Queue(VecDeque<u8>);

impl Queue {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.0.extend(bytes);
    }

    /// The oldest bytes. There is at least one, unless the queue is empty.
    pub fn front(&self) -> &[u8] {
        self.0.as_slices().0
    }

    /// All of them. They are moved only if they are not in one piece.
    pub fn all(&mut self) -> &[u8] {
        if !self.0.as_slices().1.is_empty() {
            // Moving them in place would leave copies where they were.
            self.0 = self.0.clone();
        }
        self.0.make_contiguous()
    }

    /// Drops so many bytes of the [front](Queue::front).
    pub fn pop(&mut self, count: usize) {
        wipe(&mut self.0.as_mut_slices().0[..count]);
        self.0.drain(..count);
    }

    /// Gives back all the memory that its bytes do not need.
    pub fn shrink(&mut self) {
        self.0.shrink_to_fit();
    }

    #[cfg(test)]
    pub fn capacity(&self) -> usize {
        self.0.capacity()
    }
}
