//! Verifying SLH-DSA-SHAKE-128s (FIPS 205) while the signature streams in, without a heap.
//!
//! A signature is a row of 16-byte words, in the order in which a verifier needs them. So each word
//! is hashed into the way up to the public key as soon as it is whole, and none is kept.

use mctiny_kernels::shake_public;

/// The standard's n.
const WORD_BYTES: usize = 16;
/// The standard's k and a.
const FORS_TREES: usize = 14;
const FORS_HEIGHT: usize = 12;
/// The standard's d and h'.
const LAYERS: usize = 7;
const LAYER_HEIGHT: usize = 9;
/// A WOTS+ chain signs one digit of four bits: two for each byte of a word, and three of a checksum.
const LAST_DIGIT: u32 = 15;
const MESSAGE_DIGITS: usize = 2 * WORD_BYTES;
const CHAINS: usize = MESSAGE_DIGITS + 3;

/// The parts of a message's digest.
const INDICES_BYTES: usize = (FORS_TREES * FORS_HEIGHT).div_ceil(8);
const TREE_BITS: usize = (LAYERS - 1) * LAYER_HEIGHT;
const TREE_BYTES: usize = TREE_BITS.div_ceil(8);
const LEAF_BYTES: usize = LAYER_HEIGHT.div_ceil(8);

const FORS_WORDS: usize = FORS_TREES * (1 + FORS_HEIGHT);
const LAYER_WORDS: usize = CHAINS + LAYER_HEIGHT;

/// The length of a public key: its seed, and then its root.
pub const PUBLIC_KEY_BYTES: usize = 2 * WORD_BYTES;
/// The length of a signature.
pub const SIGNATURE_BYTES: usize = (1 + FORS_WORDS + LAYERS * LAYER_WORDS) * WORD_BYTES;

/// A signer's public key.
pub type PublicKey = [u8; PUBLIC_KEY_BYTES];
type Word = [u8; WORD_BYTES];

/// The types of the standard's addresses.
#[derive(Clone, Copy)]
enum Purpose {
    WotsHash = 0,
    WotsKey = 1,
    Tree = 2,
    ForsTree = 3,
    ForsRoots = 4,
}

/// The check of one signature of a message, which `M` holds or borrows.
pub struct Verifier<M> {
    /// It is read once, when the signature's first word is whole.
    pub(crate) message: M,
    /// What stands before the message when it is hashed.
    prefix: &'static [u8],
    /// The signature's bytes so far. It stops at one more than a signature has.
    received: usize,
    word: Word,
    path: Path,
}

impl<M: AsRef<[u8]>> Verifier<M> {
    /// For a signature with the empty context (`slh_verify`).
    pub fn new(public_key: &PublicKey, message: M) -> Verifier<M> {
        Verifier { prefix: &[0, 0], ..Verifier::internal(public_key, message) }
    }

    /// For a message that begins with its context already (`slh_verify_internal`).
    pub fn internal(public_key: &PublicKey, message: M) -> Verifier<M> {
        let path = Path {
            public_key: *public_key,
            indices: [0; _],
            layer: 0,
            tree: 0,
            leaf: 0,
            node: [0; _],
            ends: [[0; _]; _],
        };
        Verifier { message, prefix: &[], received: 0, word: [0; _], path }
    }

    /// Takes the signature's next bytes, of any number.
    pub fn feed(&mut self, mut piece: &[u8]) {
        while !piece.is_empty() && self.received < SIGNATURE_BYTES {
            let (number, filled) = (self.received / WORD_BYTES, self.received % WORD_BYTES);
            let (taken, rest) = piece.split_at(piece.len().min(WORD_BYTES - filled));
            self.word[filled..][..taken.len()].copy_from_slice(taken);
            (self.received, piece) = (self.received + taken.len(), rest);
            match number {
                _ if filled + taken.len() < WORD_BYTES => {}
                0 => self.path.start(&self.word, self.prefix, self.message.as_ref()),
                1..=FORS_WORDS => self.path.take_fors_word(number - 1, &self.word),
                _ => self.path.take_layer_word(number - 1 - FORS_WORDS, &self.word),
            }
        }
        if !piece.is_empty() {
            self.received = SIGNATURE_BYTES + 1;
        }
    }

    /// Whether the bytes so far are a valid signature, no less and no more.
    pub fn is_valid(&self) -> bool {
        self.received == SIGNATURE_BYTES && self.path.node == self.path.public_key[WORD_BYTES..]
    }
}

/// How far the way from the message to the public key's root has come.
struct Path {
    public_key: PublicKey,
    /// The digest's choice of a leaf in each FORS tree.
    indices: [u8; INDICES_BYTES],
    layer: u32,
    /// The tree in that layer, and the leaf in that tree.
    tree: u64,
    leaf: u32,
    /// The highest node that is known. A layer's chains sign it.
    node: Word,
    /// The roots of the FORS trees, or the ends of a layer's chains.
    ends: [Word; CHAINS],
}

impl Path {
    fn start(&mut self, randomizer: &Word, prefix: &[u8], message: &[u8]) {
        let mut digest = [0; INDICES_BYTES + TREE_BYTES + LEAF_BYTES];
        shake_public(&[randomizer, &self.public_key, prefix, message], &mut digest);
        let (indices, rest) = digest.split_at(INDICES_BYTES);
        let (tree, leaf) = rest.split_at(TREE_BYTES);
        self.indices.copy_from_slice(indices);
        self.tree = bits(tree, 8 * TREE_BYTES - TREE_BITS, TREE_BITS);
        self.leaf = bits(leaf, 8 * LEAF_BYTES - LAYER_HEIGHT, LAYER_HEIGHT) as u32;
    }

    /// Each FORS tree has a leaf's secret, and then a sibling for each height (`fors_pkFromSig`).
    fn take_fors_word(&mut self, number: usize, word: &Word) {
        let (tree, height) = (number / (1 + FORS_HEIGHT), number % (1 + FORS_HEIGHT));
        let chosen = bits(&self.indices, tree * FORS_HEIGHT, FORS_HEIGHT) as u32;
        let leaf = (tree as u32) << FORS_HEIGHT | chosen;
        self.node = match height {
            0 => self.hash(Purpose::ForsTree, [self.leaf, 0, leaf], word),
            _ => self.parent(Purpose::ForsTree, [self.leaf, height as u32, leaf], word),
        };
        self.ends[tree] = self.node;
        if number == FORS_WORDS - 1 {
            let roots = self.ends[..FORS_TREES].as_flattened();
            self.node = self.hash(Purpose::ForsRoots, [self.leaf, 0, 0], roots);
        }
    }

    /// Each layer has a word for each chain, and then a sibling for each height (`xmss_pkFromSig`).
    fn take_layer_word(&mut self, number: usize, word: &Word) {
        let place = number % LAYER_WORDS;
        if place < CHAINS {
            self.ends[place] = (self.digit(place)..LAST_DIGIT).fold(*word, |link, step| {
                self.hash(Purpose::WotsHash, [self.leaf, place as u32, step], &link)
            });
        } else {
            let height = (place - CHAINS + 1) as u32;
            self.node = self.parent(Purpose::Tree, [0, height, self.leaf], word);
        }
        if place == CHAINS - 1 {
            self.node = self.hash(Purpose::WotsKey, [self.leaf, 0, 0], self.ends.as_flattened());
        } else if place == LAYER_WORDS - 1 {
            self.layer += 1;
            self.leaf = (self.tree % (1 << LAYER_HEIGHT)) as u32;
            self.tree >>= LAYER_HEIGHT;
        }
    }

    /// The digit that a chain signs.
    fn digit(&self, chain: usize) -> u32 {
        let of_node = |chain: usize| bits(&self.node, 4 * chain, 4) as u32;
        if chain < MESSAGE_DIGITS {
            return of_node(chain);
        }
        let checksum: u32 = (0..MESSAGE_DIGITS).map(|chain| LAST_DIGIT - of_node(chain)).sum();
        checksum >> (4 * (CHAINS - 1 - chain)) & LAST_DIGIT
    }

    /// The node at `height` above `leaf`, whose children are the known node and its sibling.
    fn parent(&self, purpose: Purpose, [pair, height, leaf]: [u32; 3], sibling: &Word) -> Word {
        let is_left = leaf >> (height - 1) & 1 == 0;
        let children = if is_left { [self.node, *sibling] } else { [*sibling, self.node] };
        self.hash(purpose, [pair, height, leaf >> height], children.as_flattened())
    }

    /// The standard's F, H and T, which differ only in the input's length.
    fn hash(&self, purpose: Purpose, [first, second, third]: [u32; 3], input: &[u8]) -> Word {
        let (high, low) = ((self.tree >> 32) as u32, self.tree as u32);
        let address = [self.layer, 0, high, low, purpose as u32, first, second, third];
        let (address, mut output) = (address.map(u32::to_be_bytes), [0; _]);
        shake_public(&[&self.public_key[..WORD_BYTES], address.as_flattened(), input], &mut output);
        output
    }
}

/// The number in `count` bits from `start` on, with the highest bit first.
fn bits(bytes: &[u8], start: usize, count: usize) -> u64 {
    let bit = |at: usize| u64::from(bytes[at / 8] >> (7 - at % 8) & 1);
    (start..start + count).fold(0, |number, at| number << 1 | bit(at))
}
