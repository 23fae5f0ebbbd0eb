//! The floors: servers that only return the start of each query, at the length of its reply.
//!
//! They give each message a buffer of 64 KiB and erase nothing, so they show what the kernel costs.

#![allow(unsafe_code)]

use crate::workload::BURST;
use anyhow::{Result, ensure};
use libc::{iovec, mmsghdr};
use mctiny::Kind;
use mctiny::params::DEFAULT;
use mctiny::udp::control::{Control, checked, message_of, vector_into, vector_of};
use mctiny::udp::offload;
use mctiny::udp::runs::{MAX_MESSAGE_BYTES, MAX_RUN, Segments};
use std::net::UdpSocket;
use std::os::fd::AsRawFd;
use std::ptr;

/// The flags that make this program each of them.
pub const BATCHING: &str = "--as-batching-floor";
pub const SEGMENTING: &str = "--as-segmenting-floor";
pub const COALESCING: &str = "--as-coalescing-floor";

type Source = [u8; size_of::<libc::sockaddr_in>()];

/// Becomes one of them, if this program was started as that.
pub fn play_server() -> Result<()> {
    let arguments: Vec<_> = std::env::args().collect();
    let [_, role, _, host, port] = &arguments[..] else { return Ok(()) };
    if ![BATCHING, SEGMENTING, COALESCING].contains(&role.as_str()) {
        return Ok(());
    }
    let socket = UdpSocket::bind((host.as_str(), port.parse()?))?;
    ensure!(role == BATCHING || offload::can_segment(&socket), "this kernel has no UDP_SEGMENT");
    ensure!(role != COALESCING || offload::coalesce(&socket), "this kernel has no UDP_GRO");
    let longest_run = if role == BATCHING { 1 } else { MAX_RUN };
    let (mut buffers, mut replies) = (vec![0; BURST * MAX_MESSAGE_BYTES], Replies::default());
    loop {
        receive(&socket, &mut buffers, &mut replies)?;
        send(&socket, &replies, longest_run)?;
    }
}

#[derive(Default)]
struct Replies {
    sources: Vec<Source>,
    vectors: Vec<iovec>,
}

fn receive(socket: &UdpSocket, buffers: &mut [u8], replies: &mut Replies) -> Result<()> {
    let mut rooms = buffers.chunks_mut(MAX_MESSAGE_BYTES);
    let vectors = [(); BURST].map(|()| [vector_into(rooms.next().unwrap_or_default())]);
    let (mut sources, mut controls) = ([Source::default(); BURST], [Control::EMPTY; BURST]);
    let mut headers = vectors.each_ref().map(|it| mmsghdr { msg_hdr: message_of(it), msg_len: 0 });
    for ((header, source), control) in headers.iter_mut().zip(&mut sources).zip(&mut controls) {
        control.lend_to(&mut header.msg_hdr);
        header.msg_hdr.msg_name = source.as_mut_ptr().cast();
        header.msg_hdr.msg_namelen = source.len() as _;
    }
    let (fd, flags) = (socket.as_raw_fd(), libc::MSG_WAITFORONE);
    // SAFETY: the headers point to buffers of the stated sizes, which outlive the call.
    let count = checked(unsafe {
        libc::recvmmsg(fd, headers.as_mut_ptr(), BURST as _, flags as _, ptr::null_mut())
    })?;
    replies.sources.clear();
    replies.vectors.clear();
    let lengths = Kind::PLAIN.map(|kind| (DEFAULT.query_bytes(kind), DEFAULT.reply_bytes(kind)));
    for (index, buffer) in buffers.chunks(MAX_MESSAGE_BYTES).take(count).enumerate() {
        let step = offload::segment_bytes(&headers[index].msg_hdr, &controls[index]);
        for query in Segments::new(0..headers[index].msg_len as usize, step) {
            if let Some((_, length)) = lengths.iter().find(|it| it.0 == query.len()) {
                replies.sources.push(sources[index]);
                replies.vectors.push(vector_of(&buffer[query][..*length]));
            }
        }
    }
    Ok(())
}

fn send(
    socket: &UdpSocket,
    Replies { sources, vectors }: &Replies,
    longest_run: usize,
) -> Result<()> {
    let (mut controls, mut start) = ([Control::EMPTY; BURST], 0);
    while start < vectors.len() {
        let mut headers = arrayvec::ArrayVec::<_, BURST>::new();
        for control in &mut controls {
            let Some(length) = vectors.get(start).map(|it| it.iov_len) else { break };
            let is_alike =
                |&at: &usize| (sources[at], vectors[at].iov_len) == (sources[start], length);
            let count = (start..vectors.len()).take(longest_run).take_while(is_alike).count();
            let mut header = message_of(&vectors[start..][..count]);
            header.msg_name = sources[start].as_ptr().cast_mut().cast();
            header.msg_namelen = size_of::<Source>() as _;
            if count > 1 {
                offload::segment(&mut header, control, length);
            }
            headers.push(mmsghdr { msg_hdr: header, msg_len: 0 });
            start += count;
        }
        let (fd, count) = (socket.as_raw_fd(), headers.len());
        // SAFETY: as in `receive`.
        let sent = checked(unsafe { libc::sendmmsg(fd, headers.as_mut_ptr(), count as _, 0) })?;
        ensure!(sent == count, "a reply was not sent");
    }
    Ok(())
}
