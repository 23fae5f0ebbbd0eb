//! What each phase computes: from the opened query to the body of its reply (Figure 1 of the
//! paper).

use super::group::{Group, Lane, split_cookie, start_cookie};
use super::reason::DropReason;
use super::scratch::{PieceScratch, Scratch};
use crate::cookie_keys::{KeyRing, LiveKey, RING_KEYS};
use crate::nonce::{Direction, SEED_NONCE};
use crate::packet::Position;
use mctiny_kernels::secrecy::declassify;
use mctiny_kernels::{Hash, Kernels, Open, Seal, Stream};
use mctiny_params::{COOKIE0_BYTES, Kind, Params, SESSION_COOKIE_BYTES, Suite};

impl Group<'_> {
    /// Answers query 0 as its identity's suite does.
    pub fn answer_open(&mut self) {
        self.answer_hybrid_open();
        self.answer_query0(Suite::Plain);
    }

    /// For the queries of `suite`: draws a valid seed E, and replies with C0. In the hybrid suite, N
    /// follows from S and E.
    pub fn answer_query0(&mut self, suite: Suite) {
        let Group { kernels, random, lanes, current, .. } = self;
        for lane in lanes.iter_mut().filter(|lane| lane.suite == suite) {
            loop {
                random.seed(&mut kernels.boxes, lane.place, &mut lane.scratch.seed);
                kernels.boxes.stream([seed_stream(lane)]);
                if kernels.encryption.seed_is_valid(&lane.scratch.seed_stream) {
                    break;
                }
            }
            if suite == Suite::Hybrid {
                fill_cookie0(lane.scratch);
                kernels.hasher.hash([lane.hash_secrets()]);
                lane.reply_prefix = lane.hashed_prefix();
            }
        }
        let lanes = lanes.iter_mut().filter(|lane| lane.suite == suite);
        kernels.boxes.seal(lanes.map(|lane| seal_cookie0(lane, current)));
    }

    /// Multiplies the block by its slice of e, and replies with C0 and the block cookie.
    pub fn answer_query1(&mut self) {
        let (params, current) = (self.params, self.current);
        self.expand_seeds();
        let start =
            |lane: &Lane| params.kem.rows() + usize::from(lane.packet.position.column) * params.x;
        self.once_per(
            |lane| (lane.exchange, start(lane)),
            |kernels, lanes| {
                for lane in lanes {
                    let (start, scratch) = (start(lane), &mut *lane.scratch);
                    let (stream, slice) = (&scratch.seed_stream, &mut scratch.slice);
                    kernels.encryption.error_slice(stream, start, params.x, slice);
                }
            },
            |from, to| to.scratch.slice.copy_from_slice(&from.scratch.slice),
        );
        for Lane { scratch, .. } in &mut self.lanes {
            let block = &scratch.query_body[..params.block_bytes()];
            self.kernels.encryption.block_product(block, &scratch.slice, &mut scratch.partial);
        }
        // A client can send two blocks for one position, and so have two cookies sealed under
        // one nonce. Their key H(s, S) keeps the damage to that client.
        self.once_per(
            |lane| lane.exchange,
            |kernels, lanes| {
                kernels.hasher.hash(lanes.into_iter().map(|lane| Hash {
                    parts: [current.secret(lane.suite).expose(), lane.scratch.packet_key.expose()],
                    digest: lane.scratch.block_key.expose_mut(),
                }))
            },
            |from, to| *to.scratch.block_key.expose_mut() = *from.scratch.block_key.expose(),
        );
        self.kernels.boxes.seal(self.lanes.iter_mut().map(|lane| {
            let cookie =
                &mut lane.scratch.reply_body[COOKIE0_BYTES..][..params.block_cookie_bytes()];
            Seal {
                key: lane.scratch.block_key.expose(),
                nonce: lane.packet.position.nonce(lane.packet.prefix, Direction::Reply),
                plaintext: &lane.scratch.partial,
                sealed: start_cookie(cookie, current),
            }
        }));
        self.refresh_cookie0();
    }

    /// Opens the block cookies, adds them to e's identity part, and replies with C0 and the piece.
    pub fn answer_query2(&mut self, piece_scratch: &mut PieceScratch) {
        let (params, ring) = (self.params, self.keys.ring);
        self.expand_seeds();
        self.each(|lane, kernels| {
            let index = lane.packet.position.row;
            open_block_cookies(params, ring, kernels, lane, index.into(), piece_scratch)?;
            let piece = &mut lane.scratch.reply_body[COOKIE0_BYTES..][..params.piece_bytes()];
            let (stream, partials) = (&lane.scratch.seed_stream, &piece_scratch.partials);
            kernels.encryption.assemble_piece(stream, index.into(), partials, piece);
            Ok(())
        });
        piece_scratch.wipe();
        self.refresh_cookie0();
    }

    /// Derives the session key Z, and replies with CZ and the ciphertext (c, C).
    pub fn answer_query3(&mut self) {
        self.finalise();
        self.seal_session_cookie();
    }

    /// From the syndrome that starts the query's body: (c, C) after the room for CZ, and its key.
    pub fn finalise(&mut self) {
        let kem = self.params.kem;
        self.expand_seeds();
        self.each(|lane, kernels| {
            let scratch = &mut *lane.scratch;
            let syndrome = &mut scratch.query_body[..kem.syndrome_bytes()];
            // The client chose c, and the KEM's security does not rest on hiding a ciphertext.
            declassify(syndrome);
            if !kem.rows().is_multiple_of(8) && syndrome[kem.rows() / 8] >> (kem.rows() % 8) != 0 {
                return Err(DropReason::BadSyndrome);
            }
            let ciphertext =
                &mut scratch.reply_body[SESSION_COOKIE_BYTES..][..kem.ciphertext_bytes()];
            let (echo, confirmation) = ciphertext.split_at_mut(syndrome.len());
            echo.copy_from_slice(syndrome);
            let session_key = scratch.session_key.expose_mut();
            kernels.encryption.finalise(&scratch.seed_stream, syndrome, confirmation, session_key);
            Ok(())
        });
    }

    /// Starts each reply's body with CZ.
    pub fn seal_session_cookie(&mut self) {
        let current = self.current;
        self.kernels.boxes.seal(self.lanes.iter_mut().map(|lane| Seal {
            key: current.hashed(lane.suite).expose(),
            nonce: lane.packet.position.nonce(&lane.reply_prefix, Direction::Reply),
            plaintext: lane.scratch.session_key.expose(),
            sealed: start_cookie(&mut lane.scratch.reply_body[..SESSION_COOKIE_BYTES], current),
        }));
    }

    fn expand_seeds(&mut self) {
        self.once_per(
            |lane| lane.exchange,
            |kernels, lanes| kernels.boxes.stream(lanes.into_iter().map(seed_stream)),
            |from, to| to.scratch.seed_stream.copy_from_slice(&from.scratch.seed_stream),
        );
    }

    /// Starts each reply's body with C0 under the current key. C0 has no randomness of its own,
    /// so one that is under the current key already is copied: sealing would give the same bytes.
    pub fn refresh_cookie0(&mut self) {
        let current = self.current;
        self.kernels.boxes.seal(self.lanes.iter_mut().filter_map(|lane| {
            let cookie0 = lane.key_source;
            if split_cookie(cookie0).1 != current.index_byte {
                return Some(seal_cookie0(lane, current));
            }
            lane.scratch.reply_body[..COOKIE0_BYTES].copy_from_slice(cookie0);
            None
        }));
    }
}

fn seed_stream<'a>(lane: &'a mut Lane) -> Stream<'a> {
    let scratch = &mut *lane.scratch;
    Stream { key: scratch.seed.expose(), nonce: SEED_NONCE, output: &mut scratch.seed_stream }
}

fn fill_cookie0(Scratch { cookie, packet_key, seed, .. }: &mut Scratch) {
    let [first, second] = cookie.halves();
    (*first, *second) = (*packet_key.expose(), *seed.expose());
}

/// The job that seals C0 at the start of the reply's body.
fn seal_cookie0<'a>(lane: &'a mut Lane, key: &'a LiveKey) -> Seal<'a> {
    // N is drawn for the reply that first has C0, and comes back in every later query.
    let prefix = match lane.packet.position.kind {
        Kind::Open | Kind::Reopen => &lane.reply_prefix,
        _ => lane.packet.prefix,
    };
    fill_cookie0(lane.scratch);
    let Scratch { cookie, reply_body, .. } = &mut *lane.scratch;
    Seal {
        key: key.hashed(lane.suite).expose(),
        nonce: Position::of(Kind::Open).nonce(prefix, Direction::Reply),
        plaintext: cookie.as_ref(),
        sealed: start_cookie(&mut reply_body[..COOKIE0_BYTES], key),
    }
}

/// Opens the cookies of piece `index` into `scratch.partials`, each under the key that it names.
fn open_block_cookies(
    params: &Params,
    ring: &KeyRing,
    kernels: &mut Kernels,
    lane: &mut Lane,
    index: usize,
    scratch: &mut PieceScratch,
) -> Result<(), DropReason> {
    let body = &mut lane.scratch.query_body[..params.query_body_bytes(Kind::Piece)];
    // Block cookies are sealed boxes and index bytes, which the server gave out itself.
    declassify(body);
    let (first_row, columns) = (index * params.v, params.block_columns());
    // The rest is filler for block rows past the matrix.
    let count = params.v.min(params.block_rows() - first_row) * columns;
    let cookies = body.chunks_exact(params.block_cookie_bytes()).take(count).map(split_cookie);

    let mut named: [Option<&LiveKey>; RING_KEYS] = Default::default();
    let (mut known, mut attempts) = (0, 0);
    for (_, index_byte) in cookies.clone() {
        let keys = ring.named_by(index_byte).inspect(|key| named[key.place] = Some(key)).count();
        if keys == 0 {
            break;
        }
        (known, attempts) = (known + 1, attempts.max(keys));
    }
    let PieceScratch { block_keys, partials, forged } = scratch;
    kernels.hasher.hash(named.iter().zip(&mut *block_keys).filter_map(|(key, derived)| {
        let parts = [&(*key)?.secret(lane.suite).expose()[..], lane.scratch.packet_key.expose()];
        Some(Hash { parts, digest: derived.expose_mut() })
    }));

    let forged = &mut forged[..known];
    forged.fill(true.into());
    for attempt in 0..attempts {
        let jobs =
            cookies.clone().zip(partials.chunks_exact_mut(params.partial_bytes())).zip(&*forged);
        kernels.boxes.open(jobs.enumerate().filter_map(|(at, ((cookie, plaintext), forged))| {
            let key = ring.named_by(cookie.1).nth(attempt).filter(|_| forged.take())?;
            let block = Position::block((first_row + at / columns) as u8, (at % columns) as u8);
            let nonce = block.nonce(lane.packet.prefix, Direction::Reply);
            Some(Open {
                key: block_keys[key.place].expose(),
                nonce,
                sealed: cookie.0,
                plaintext,
                forged,
            })
        }));
    }
    if forged.iter().any(|forged| forged.get()) {
        Err(DropReason::BadBlockCookie)
    } else if known < count {
        Err(DropReason::UnknownCookieKey)
    } else {
        Ok(())
    }
}
