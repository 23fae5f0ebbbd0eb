(* What is proved about the spec. `make proofs` fails unless EasyCrypt accepts a lemma NAME as a
   proof of each `theorem_NAME`. Names not defined here are those of spec/src, translated as
   README.md describes. *)
require import AllCore Bool IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec.

(* Parameters are valid if the spec's `validate` accepts them. (A usize is never negative.) *)
op valid (params : Params) : bool =
  validate params = Ok tt
  /\ 0 <= params.`Params_x /\ 0 <= params.`Params_y /\ 0 <= params.`Params_v.

(* Every built-in set is valid, so no theorem below is vacuous. *)
op theorem_sets_are_valid = built_in_sets <> [] /\ all valid built_in_sets.

(* ---- 1. Splitting is right ------------------------------------------------------------------ *)

(* `f i j` for each block (i, j) of piece p in order, with `len` zeros for one past the last row. *)
op over_piece (params : Params) (p len : int) (f : int -> int -> W8.t list) : W8.t list =
  let (v, l) = (params.`Params_v, block_columns params) in
  flatten (mkseq (fun k =>
    let i = p * v + k %/ l in
    if i < block_rows params then f i (k %% l) else nseq len W8.zero) (v * l)).

(* Piece p, assembled from the products of its blocks of a public key with a seed's slices. *)
op piece (params : Params) (key seed : W8.t list) (p : int) : W8.t list =
  assemble_piece params (error_vector params seed) p
    (over_piece params p (partial_bytes params)
      (fun i j => partial_syndrome params seed (block params key i j) j)).

op joined (params : Params) (key seed : W8.t list) : W8.t list =
  join_pieces params (mkseq (piece params key seed) (pieces params)).

(* Bit r of the KEM's Encode is row r of (I | T) times e, over F2. *)
op theorem_encode_is_product = forall params key e r,
  valid params => 0 <= r < rows params =>
  bit (encode params key e) r = bit e r ^^ odd (count
    (fun c => key_bit params key r c /\ bit e (rows params + c)) (range 0 (columns params))).

(* The pieces, joined, are (I | T) e, whether or not blocks and pieces divide T evenly. *)
op theorem_splitting = forall params key seed,
  valid params => joined params key seed = encode params key (error_vector params seed).

(* Given back the block cookies of its phase 1 answers, a server that holds its current cookie key
   answers phase 2 with C0 and that piece. *)
op theorem_server_returns_piece = forall params key keys secrets prefix p,
  let (current, c0) = (keys.`CookieKeys_current, seal_cookie0 keys prefix secrets) in
  valid params => rotation_find keys current.`CookieKey_index = Some current =>
  answer_query2 params keys secrets prefix p
    (over_piece params p (block_cookie_bytes params) (fun i j =>
      drop (size c0) (answer_query1 params keys secrets prefix i j (block params key i j))))
  = Ok (c0 ++ piece params key secrets.`Secrets_seed p).

(* The server answers the joined pieces with the ciphertext of Classic McEliece's Encap, and a
   cookie of its key, for random bytes from which Encap samples the seed's e. *)
op theorem_server_encapsulates = forall params key keys secrets prefix,
  let seed = secrets.`Secrets_seed in
  valid params => is_public_key params key => seed_is_valid params seed =>
  exists random kem,
    fixed_weight params random = Some (error_vector params seed)
    /\ encapsulate params key random = Ok kem
    /\ answer_query3 params keys secrets prefix (joined params key seed)
       = Ok (seal_session_cookie keys prefix kem.`Encapsulation_key
             ++ kem.`Encapsulation_ciphertext).

(* ---- 2. A valid seed ------------------------------------------------------------------------ *)

(* A seed's e has n bits, and its weight is t exactly if the seed is valid. *)
op theorem_weight = forall params seed,
  let (n, e) = (params.`Params_n, error_vector params seed) in
  valid params =>
  size e = div_ceil n 8 /\ padding_is_zero e n
  /\ (seed_is_valid params seed <=> count (bit e) (range 0 n) = params.`Params_t).

(* Every slice that a seed gives is a slice of that one e, padded with zeros. *)
op theorem_slices = forall params seed start len k,
  let slice = error_slice params seed start len in
  0 <= len => 0 <= k =>
  size slice = div_ceil len 8
  /\ bit slice k = (k < len /\ bit (error_vector params seed) (start + k)).

(* ---- 3. Nonce domains, and no amplification ------------------------------------------------- *)

(* The positions of an exchange. (A usize is never negative.) *)
op occurs (params : Params) (position : Position) : bool =
  position_exists params position /\ match position with
  | Position_Block i j => 0 <= i /\ 0 <= j
  | Position_Piece p => 0 <= p
  | _ => true
  end.

(* Two packets of an exchange, in another phase, position or direction, with the same two bytes. *)
op collide (params : Params) : bool = exists a b (da db : Direction),
  occurs params a /\ occurs params b /\ (a, da) <> (b, db)
  /\ position_bytes a da = position_bytes b db.

(* With valid parameters, there are none. *)
op theorem_nonces_differ = forall params, valid params => !collide params.

(* From 129 block rows or 33 block columns on, there are. *)
op theorem_nonces_collide = forall params,
  0 < block_rows params => 0 < block_columns params => 0 < pieces params =>
  129 <= block_rows params \/ 33 <= block_columns params => collide params.

(* Whatever the datagram and the keys, the server's reply is no longer than the datagram. (The
   length of the seed is that of its Rust type.) *)
op theorem_no_amplification = forall params keys randomness datagram reply,
  valid params => size randomness.`Randomness_seed = KEY_BYTES =>
  respond params keys randomness datagram = Some reply => size reply <= size datagram.
