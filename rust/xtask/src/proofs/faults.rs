//! Planted faults. Each changes a copy of one source file, and must break the lemma that it names,
//! which shows that the proofs are about the sources and that a failure is noticed.

use super::Tree;
use super::library::Library;
use super::session::{self, Purpose};
use super::theory::needed_by;
use crate::files::files_under;
use anyhow::{Context, Result, bail, ensure};
use mctiny_reference::workspace_root;
use std::fs;

/// The folders that the generators read.
const SOURCES: [&str; 3] = ["spec/src", "jasmin/src", "jasmin/asm"];

pub struct Fault {
    pub name: &'static str,
    /// From the workspace's root.
    pub file: &'static str,
    /// Text that occurs once in the file, and what replaces it.
    pub change: (&'static str, &'static str),
    /// The theory, and the lemma in it that must fail. The proofs before that are assumed.
    pub breaks: (&'static str, &'static str),
}

pub const ALL: &[Fault] = &[
    Fault {
        name: "a piece drops the last block column",
        file: "spec/src/partial.rs",
        change: ("0..params.block_columns()", "0..params.block_columns() - 1"),
        breaks: ("Partial", "assemble_pieceE"),
    },
    Fault {
        name: "no block covers the ragged last columns",
        file: "spec/src/params.rs",
        change: ("self.columns().div_ceil(self.x)", "self.columns() / self.x"),
        breaks: ("Splitting", "row_in_blocks"),
    },
    Fault {
        name: "a valid seed may repeat a position",
        file: "spec/src/seed.rs",
        change: ("for earlier in 0..later", "for earlier in 1..later"),
        breaks: ("Seed", "keystream_is_validE"),
    },
    Fault {
        name: "phases 0 and 3 share a nonce",
        file: "spec/src/nonce.rs",
        change: ("[(254 + parity) as u8, 255]", "[parity as u8, 0]"),
        breaks: ("Nonces", "read_position_bytes"),
    },
    Fault {
        name: "a reply has its nonce twice",
        file: "spec/src/server.rs",
        change: ("packet_key), &nonce)", "packet_key), &concat(&nonce, &nonce))"),
        breaks: ("Amplification", "size_seal_reply"),
    },
    Fault {
        name: "Offer and Deposit share a nonce",
        file: "spec/src/packet.rs",
        change: ("([0, 3], [1, 3],", "([0, 2], [1, 2],"),
        breaks: ("Table", "read_kind_bytes"),
    },
    Fault {
        name: "Combine has the nonce of phase 3",
        file: "spec/src/packet.rs",
        change: ("[254, 254], [255, 254]", "[254, 255], [255, 255]"),
        breaks: ("Table", "read_kind_bytes"),
    },
    Fault {
        name: "a request has the position of a chunk query",
        file: "spec/src/packet.rs",
        change: ("Hybrid => [0, 5]", "Hybrid => [0, 8]"),
        breaks: ("Table", "read_kind_bytes"),
    },
    Fault {
        name: "a tunnel's packet has the position of a challenge",
        file: "spec/src/packet.rs",
        change: ("[0, 10], [1, 10]", "[0, 9], [1, 9]"),
        breaks: ("Table", "read_kind_bytes"),
    },
    Fault {
        name: "a tunnel's nonce lacks the counter",
        file: "spec/src/tunnel.rs",
        change: ("concat(id, &integer_bytes(counter,", "concat(id, &integer_bytes(0,"),
        breaks: ("Tunnels", "tunnel_nonceE"),
    },
    Fault {
        name: "a session's ticket has the position of its reply",
        file: "spec/src/packet.rs",
        change: ("= [1, 7];", "= [1, 6];"),
        breaks: ("Table", "cookie_nonce_differs"),
    },
    Fault {
        name: "an Offer query is a byte shorter than its reply",
        file: "spec/src/packet.rs",
        change: ("KEY_BYTES - COOKIE0_BYTES;", "KEY_BYTES - COOKIE0_BYTES - 1;"),
        breaks: ("Table", "table_lengths"),
    },
    Fault {
        name: "a chunk is a byte longer than its query has room for",
        file: "spec/src/download.rs",
        change: ("packet.length - CHUNK_REPLY_BYTES", "packet.length + 1 - CHUNK_REPLY_BYTES"),
        breaks: ("ReplyLengths", "size_chunk_reply"),
    },
    Fault {
        name: "a session's reply ignores the room",
        file: "spec/src/session/server.rs",
        change: ("message.len() <= room", "message.len() <= 0xffff"),
        breaks: ("ReplyLengths", "size_encode"),
    },
    Fault {
        name: "the whole server seals CZ under N, and the paper's under M",
        file: "spec/src/endpoint.rs",
        change: ("ring, &secrets, fresh, &body)", "ring, &secrets, prefix, &body)"),
        breaks: ("PapersServer", "same_in_exchange"),
    },
    Fault {
        name: "another process's ticket gets the application's answer",
        file: "spec/src/endpoint.rs",
        change: ("&Answer::Elsewhere", "&inputs.answer"),
        breaks: ("Delivery", "request_ignores_answer"),
    },
    Fault {
        name: "the hybrid suite takes a C0 under any N",
        file: "spec/src/endpoint.rs",
        change: ("exchange_prefix(&secrets) != *prefix", "*prefix != *prefix"),
        breaks: ("HybridPrefix", "answer_follows_check"),
    },
    Fault {
        name: "the server never answers a piece",
        file: "spec/src/endpoint.rs",
        change: (
            "Kind::Piece(p) => answer_query2(params, ring, &secrets, prefix, p, &body),",
            "Kind::Piece(_) => Err(DropReason::Malformed),",
        ),
        breaks: ("Serving", "query_is_answered"),
    },
    Fault {
        name: "the server's transcript has X2 in the place of H(K)",
        file: "spec/src/hybrid/server.rs",
        change: ("mceliece_key_hash: key_at(body, end),", "mceliece_key_hash: client_key,"),
        breaks: ("HybridCompletion", "combine_completes"),
    },
    Fault {
        name: "Berlekamp-Massey lengthens its recurrence too late",
        file: "spec/src/kem/goppa.rs",
        change: ("2 * order <= k", "2 * order < k"),
        breaks: ("Decoding", "shortest_recurrence_locates"),
    },
    Fault {
        name: "the translation and the compiled spec differ",
        file: "spec/src/bytes.rs",
        change: ("first[i] ^ second[i]", "first[i] | second[i]"),
        breaks: ("Vectors", "vector_xor"),
    },
    Fault {
        name: "the AVX2 running sums shift by the wrong amount",
        file: "jasmin/src/avx2/error.jinc",
        change: ("#VPSLLDQ_256(sums, 2 << i)", "#VPSLLDQ_256(sums, 4 << i)"),
        breaks: ("VectorPlaces", "running_sums"),
    },
    Fault {
        name: "the AVX2 block product loads at the wrong offset",
        file: "jasmin/src/avx2/product.jinc",
        change: ("ROW_BYTES + 32 * i]", "ROW_BYTES + 31 * i]"),
        breaks: ("BlockProduct", "one_row"),
    },
    Fault {
        name: "the AVX2 piece drops the last block column",
        file: "jasmin/src/avx2/product.jinc",
        change: ("0 to BLOCK_COLUMNS {", "0 to BLOCK_COLUMNS - 1 {"),
        breaks: ("PieceAssembly", "avx2_sum"),
    },
    Fault {
        name: "one AVX2 build is compiled for a shorter code",
        file: "jasmin/asm/mctiny348864_544_16_10_avx2.jazz",
        change: ("N = 3488;", "N = 3487;"),
        breaks: ("EncryptionTheorems", "mctiny348864_544_16_10_avx2_seed_is_valid"),
    },
    Fault {
        name: "the AVX2 Keccak shifts one bit too far",
        file: "jasmin/src/avx2/shake256.jinc",
        change: (">>4u64 (64 - bits)", ">>4u64 (65 - bits)"),
        breaks: ("Shake256Avx2", "rotate_correct"),
    },
    Fault {
        name: "the AVX2 tag comparison reads the first lane's tag",
        file: "jasmin/src/avx2/tags.jinc",
        change: ("b[:u128 lane]", "b[:u128 0]"),
        breaks: ("SymmetricTags", "avx2_compare_tags"),
    },
    Fault {
        name: "a dropped carry in Poly1305",
        file: "jasmin/src/common/poly1305.jinc",
        change: ("_, h[2] += 0 + carry;", "_, h[2] += 0;"),
        breaks: ("Poly1305Scalar", "multiply_correct"),
    },
    Fault {
        name: "a dropped carry in the AVX2 Poly1305",
        file: "jasmin/src/avx2/poly1305.jinc",
        change: ("t[i + 1] +4u64= carry;", "if (i != 2) { t[i + 1] +4u64= carry; }"),
        breaks: ("Poly1305Vectors", "limbs_carry_correct"),
    },
    Fault {
        name: "a box is opened without comparing its tag",
        file: "jasmin/src/common/secretbox.jinc",
        change: ("compare_tags(computed, tags)", "compare_tags(tags, tags)"),
        breaks: ("BoxScalar", "scalar_open_lanes"),
    },
    Fault {
        name: "the handler skips the check of a query's tag",
        file: "jasmin/src/handler/queries.jinc",
        change: ("  return opened;", "  opened = either(opened, lanes);\n  return opened;"),
        breaks: ("Queries", "open_query_ok"),
    },
    Fault {
        name: "a reply's nonce has the direction of a query",
        file: "jasmin/src/handler/queries.jinc",
        change: ("PREFIX_BYTES, 1, 1, 0)", "PREFIX_BYTES, 1, 0, 0)"),
        breaks: ("Queries", "set_reply_nonce_ok"),
    },
    Fault {
        name: "a new cookie is sealed under an old key",
        file: "jasmin/src/handler/cookies.jinc",
        change: ("stack u64 place = CURRENT;", "stack u64 place = 0;"),
        breaks: ("Cookies", "use_suite_ok"),
    },
    Fault {
        name: "a lane takes its neighbour's C0 if only their N is the same",
        file: "jasmin/src/handler/blocks.jinc",
        change: ("TAIL_COOKIE0, COOKIE0_BYTES + PREFIX_BYTES)", "TAIL_NONCE, PREFIX_BYTES)"),
        breaks: ("Blocks", "prepare_blocks_ok"),
    },
    Fault {
        name: "a C0 is handed back on the word of its index byte",
        file: "jasmin/src/handler/exchange.jinc",
        change: ("indexed, KEY, 0, HASHED,", "indexed, KEY, 0, KEY,"),
        breaks: ("Cookie0", "renew_cookie0_ok"),
    },
    Fault {
        name: "a block cookie is sealed under H(s) alone",
        file: "jasmin/src/handler/blocks.jinc",
        change: ("SET_PARTIAL_BYTES, DERIVED)", "SET_PARTIAL_BYTES, HASHED)"),
        breaks: ("Blocks", "answer_blocks_ok"),
    },
    Fault {
        name: "the last piece adds its filler rows",
        file: "jasmin/src/lanes/encryption.jinc",
        change: ("rows = SET_LAST_PIECE_ROWS;", "rows = V;"),
        breaks: ("EncryptionLanes", "assemble_record"),
    },
    Fault {
        name: "the decapsulator has a wrong bit in a twiddle constant",
        file: "jasmin/src/decapsulation/factors12.jinc",
        change: ("u_3, from position 0\n  0x33", "u_3, from position 0\n  0x32"),
        breaks: ("Factors12", "factors12_fit"),
    },
    Fault {
        name: "the decapsulator's Beneš network has twice the stride between words",
        file: "jasmin/src/decapsulation/network.jinc",
        change: ("words >>= 5;", "words >>= 4;"),
        breaks: ("Network", "swap_lanes_correct"),
    },
    Fault {
        name: "the decapsulator's discrepancy mask has only the highest bit",
        file: "jasmin/src/decapsulation/recurrence.jinc",
        change: ("nonzero |= bit;", "nonzero = bit;"),
        breaks: ("RecurrenceSteps", "take_discrepancy_correct"),
    },
    Fault {
        name: "the decapsulator compares only half of the sums",
        file: "jasmin/src/decapsulation/decode.jinc",
        change: ("lanes_below(GAP * 2 * T)", "lanes_below(GAP * T)"),
        breaks: ("DecoderVerdict", "sums_difference_correct"),
    },
    Fault {
        name: "query 0's ciphertext is taken from one byte too early",
        file: "jasmin/src/decapsulation/query.jinc",
        change: ("QUERY_NONCE_BYTES = 24;", "QUERY_NONCE_BYTES = 25;"),
        breaks: ("LaneDecapsulation", "fetch_ciphertext_correct"),
    },
    Fault {
        name: "query 0's key is left in another slot",
        file: "jasmin/src/decapsulation/query.jinc",
        change: ("(KEM_KEY - LONG_SLOTS", "(SHARED - LONG_SLOTS"),
        breaks: ("LaneDecapsulation", "deliver_key_correct"),
    },
];

impl Fault {
    pub fn is_caught(&self) -> Result<()> {
        let scratch = tempfile::tempdir()?;
        let (root, out) = (scratch.path().to_owned(), scratch.path().join("generated"));
        let tree = Tree { root, custom: None, out };
        self.plant(&tree)?;
        fs::create_dir(&tree.out)?;
        let (name, lemma) = self.breaks;
        tree.generate_for(name)?;
        let theories = tree.theories()?;
        let theory = theories.iter().find(|theory| theory.name() == name);
        let theory = theory.with_context(|| format!("there is no theory {name}"))?;
        let mut lemmas = theory.declared(&["lemma", "equiv", "hoare", "phoare"]);
        lemmas.retain(|(name, _)| name.starts_with(char::is_alphabetic));
        let start = lemmas.iter().find(|(name, _)| *name == lemma);
        let short =
            theory.assuming_up_to(start.with_context(|| format!("{name} has no {lemma}"))?.1)?;
        let others = needed_by(&[name], &theories).into_iter().filter(|it| it.name() != name);
        let library = Library::new(others.chain([&short]));
        let Err(refusal) = session::check(&library, &short, Purpose::Fault)? else {
            bail!("EasyCrypt accepts {name} in spite of the fault");
        };
        let broken = lemmas.iter().take_while(|(_, line)| Some(*line) <= refusal.line).last();
        ensure!(
            broken.is_some_and(|(name, _)| *name == lemma),
            "{lemma} should fail, but: {refusal}"
        );
        Ok(())
    }

    /// Copies the sources to `tree`, with the change.
    pub fn plant(&self, tree: &Tree) -> Result<()> {
        for folder in SOURCES {
            for file in files_under(&workspace_root().join(folder))? {
                let copy = tree.root.join(file.strip_prefix(workspace_root())?);
                fs::create_dir_all(copy.parent().unwrap_or(&tree.root))?;
                fs::copy(file, copy)?;
            }
        }
        let (path, (old, new)) = (tree.root.join(self.file), self.change);
        let text =
            fs::read_to_string(&path).with_context(|| format!("cannot read {}", self.file))?;
        let count = text.matches(old).count();
        ensure!(count == 1, "{} must have {old:?} once, but has it {count} times", self.file);
        Ok(fs::write(path, text.replace(old, new))?)
    }
}
