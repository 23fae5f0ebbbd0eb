//! Sending a batch's replies, of which each run leaves as one message.

#![allow(unsafe_code)]

use super::{Route, Socket};
use crate::udp::control::{Control, checked, message_of, vector_of};
use crate::udp::offload;
use arrayvec::ArrayVec;
use libc::{iovec, mmsghdr};
use mctiny_core::server::BATCH;
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;

/// The datagrams of one message, which have one length.
type Run<'a> = (&'a Route, &'a [iovec]);

impl Socket {
    /// Sends those of a batch's replies that are not empty, in their order. A reply that fails does not
    /// hold up the others; the last such failure is returned.
    pub fn send<'a>(
        &mut self,
        replies: impl Iterator<Item = (&'a Route, &'a [u8])>,
    ) -> io::Result<()> {
        let mut vectors = ArrayVec::<_, BATCH>::new();
        // The route, length and number of consecutive replies that are alike.
        let mut groups = ArrayVec::<(&Route, usize, usize), BATCH>::new();
        for (route, reply) in replies.filter(|(_, reply)| !reply.is_empty()) {
            vectors.push(vector_of(reply));
            match groups.last_mut() {
                Some((last, length, count)) if *length == reply.len() && *last == route => {
                    *count += 1
                }
                _ => groups.push((route, reply.len(), 1)),
            }
        }
        let (mut runs, mut rest) = (ArrayVec::<Run, BATCH>::new(), &vectors[..]);
        for &(route, length, mut left) in &groups {
            while left > 0 {
                let (count, is_whole) = match left {
                    1 => (1, false),
                    _ => self.segmenter.plan(route.source(), length, left),
                };
                let parts = rest[..count].chunks(if is_whole { count } else { 1 });
                parts.for_each(|part| runs.push((route, part)));
                (rest, left) = (&rest[count..], left - count);
            }
        }
        self.send_all(&runs)
    }

    /// A run that fails has sent nothing, so its datagrams go again singly. Only if those get through
    /// was segmentation at fault.
    fn send_all(&mut self, mut runs: &[Run]) -> io::Result<()> {
        let mut result = Ok(());
        while let [(route, vectors), rest @ ..] = runs {
            match self.send_runs(runs) {
                Ok(sent) => runs = &runs[sent..],
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                Err(cause) if vectors.len() == 1 => (runs, result) = (rest, Err(cause)),
                Err(cause) => {
                    let singles = vectors.chunks(1).map(|vector| (*route, vector));
                    match self.send_all(&ArrayVec::<_, BATCH>::from_iter(singles)) {
                        Ok(()) => self.segmenter.note_failure(route.source(), &cause),
                        failure => result = failure,
                    }
                    runs = rest;
                }
            }
        }
        result
    }

    /// Returns how many were sent, and fails if the first was not.
    fn send_runs(&self, runs: &[Run]) -> io::Result<usize> {
        let (mut controls, mut headers) = ([Control::EMPTY; BATCH], ArrayVec::<_, BATCH>::new());
        for ((route, vectors), control) in runs.iter().zip(&mut controls) {
            let mut header = message_of(vectors);
            route.address(&mut header, control);
            if let [first, _, ..] = vectors {
                offload::segment(&mut header, control, first.iov_len);
            }
            headers.push(mmsghdr { msg_hdr: header, msg_len: 0 });
        }
        // A full queue loses a reply, as a router would. Waiting would stop key rotation too.
        let (fd, flags) = (self.socket.as_raw_fd(), libc::MSG_DONTWAIT);
        // SAFETY: each header points to vectors, replies, a route and control messages of the stated
        // sizes, which outlive the call. The kernel only reads them.
        checked(unsafe { libc::sendmmsg(fd, headers.as_mut_ptr(), headers.len() as _, flags as _) })
    }
}
