(* Theorem 1, through the server's answers: cookies carry the partial syndromes to phase 2, and
   phase 3 is Encap. *)
require import AllCore Bool IntDiv List StdOrder.
from Jasmin require import JUtils JWord.
require import Prelude Spec Statements Loops Bytes Seed Partial Sizes Lengths Splitting.
import IntOrder.

(* -------------------------------------------------------------------- *)
lemma subrange_prefix (a b : 'a list) n : n = size a => subrange (a ++ b) 0 n = a.
proof. by move=> ->; rewrite /subrange drop0 /= take_size_cat. qed.

lemma subrange_suffix (a b : 'a list) m n :
  m = size a => n = size a + size b => subrange (a ++ b) m n = b.
proof. by move=> -> ->; rewrite /subrange drop_size_cat // take_oversize /#. qed.

lemma subrange_chunk (f : int -> 'a list) len n i :
  0 <= len => (forall i, 0 <= i < n => size (f i) = len) => 0 <= i < n =>
  subrange (flatten (mkseq f n)) (i * len) ((i + 1) * len) = f i.
proof.
move=> hl h hi; have -> : n = i + 1 + (n - i - 1) by ring.
rewrite mkseq_add 1,2:/# mkseqS 1:/# flatten_cat flatten_rcons -catA /subrange.
rewrite drop_size_cat; first by rewrite (size_chunks f len) 1,2:/# mulzC.
by rewrite take_size_cat // h //; ring.
qed.

lemma xorK a b : xor (xor a b) b = a.
proof.
apply (eq_from_nth witness); rewrite !size_xor // => i hi.
by rewrite xorE size_xor nth_mkseq //= xorE nth_mkseq //= -W8.xorwA.
qed.

lemma secretbox_opens plaintext n key :
  secretbox_open (secretbox_seal plaintext n key) n key = Some plaintext.
proof.
rewrite /secretbox_open size_secretbox_seal ifF; first by rewrite -lezNgt ler_addl size_ge0.
rewrite /secretbox_seal /= concatE subrange_prefix ?size_poly1305 //.
by rewrite !(subrange_suffix (poly1305 _ _)) ?size_poly1305 ?size_xor //= xorK.
qed.

lemma cookie_opens keys key context n content :
  rotation_find keys key.`CookieKey_index = Some key =>
  cookie_open keys context n (cookie_seal key context n content) = Ok content.
proof.
move=> held; rewrite /cookie_open /cookie_seal !concatE /= -size_eq0 size_cat /= ifF.
+ by rewrite gtr_eqF // ltzS size_ge0.
by rewrite nth_cat /= held /= subrange_prefix // {1}/open_under /= secretbox_opens.
qed.

lemma server_returns_piece : theorem_server_returns_piece.
proof.
move=> params key keys secrets prefix p /= hv held.
have [_ [_ [hy hvv]]] := valid_block _ hv; have [_ [_ [hb [_ [[hl _] _]]]]] := valid_counts _ hv.
pose l := block_columns params; pose i k := p * params.`Params_v + k %/ l.
pose partial k := if i k < block_rows params
  then partial_syndrome params secrets.`Secrets_seed (block params key (i k) (k %% l)) (k %% l)
  else nseq (partial_bytes params) W8.zero.
rewrite /answer_query2 /=.
rewrite (for_range_states (fun k => (flatten (mkseq partial k), None))) /=; last by rewrite concatE.
+ by apply mulr_ge0; apply ltzW.
+ by rewrite mkseq0 flatten_nil.
move=> k hk; rewrite mkseqS; first by case hk.
rewrite flatten_rcons.
case (p * params.`Params_v + k %/ block_columns params < block_rows params) => hi /=;
  last by rewrite /partial /i /l /= hi.
have len : 0 <= block_cookie_bytes params by apply addr_ge0 => //; apply ltzW.
rewrite /over_piece /answer_query1 /= subrange_chunk //=.
+ move=> k' _; case (_ < block_rows params) => /=; last by rewrite size_nseq ler_maxr.
  rewrite concatE drop_size_cat // /seal_block_cookie size_cookie_seal /partial_syndrome /=.
  by rewrite size_block_product 1:ltzW.
by rewrite hi /= concatE drop_size_cat // /open_block_cookie /seal_block_cookie cookie_opens //=
  /partial /i /l /= hi.
qed.

(* -------------------------------------------------------------------- *)
(* Random bytes whose first 16-bit words are these positions. *)
op spelled (positions : int list) (len : int) : W8.t list =
  mkseq (fun i => W64.of_int (nth 0 positions (i %/ 2)) \bits8 (i %% 2)) len.

lemma integer_at_spelled positions len word :
  0 <= word < len %/ 2 => 0 <= nth 0 positions word < 65536 =>
  W64.to_uint (integer_at (spelled positions len) (2 * word) 2) = nth 0 positions word.
proof.
move=> hw hp; suff ->: integer_at (spelled positions len) (2 * word) 2
  = W64.of_int (nth 0 positions word).
+ by rewrite W64.to_uint_small /= 1:/#.
apply W8u8.wordP => i hi; rewrite integer_at_byte //; case (i < 2) => h.
+ by rewrite nth_mkseq 1:/# /=; congr => /#.
rewrite W8u8.of_int_bits8_div // pdiv_small //.
have : 2 ^ 16 <= 2 ^ (8 * i) by apply ler_weexpn2l => /#.
by rewrite pow2_16 /#.
qed.

lemma positions_of_spelled params positions len :
  valid params => size positions = params.`Params_t => 2 * params.`Params_t <= len =>
  (forall k, k \in positions => 0 <= k < params.`Params_n) =>
  error_positions params (spelled positions len) = positions.
proof.
move=> /valid_code [_ [ht [_ hn]]] hs hl hp.
rewrite error_positionsE 1:/# {2}/spelled size_mkseq /in_range.
have -> : max 0 len %/ 2 = size positions + (len %/ 2 - size positions) by smt().
rewrite mkseq_add 1,2:/# filter_cat (eq_in_mkseq _ (nth 0 positions)).
+ move=> word hw; have := hp _ (mem_nth 0 _ _ hw); rewrite /candidate.
  by move: (2 ^ params.`Params_m) hn => q hn h; rewrite integer_at_spelled 1,2:/# pmod_small /#.
by rewrite mkseq_nth (eq_in_filter_predT _ positions) 1:/# take_size_cat.
qed.

lemma fixed_weight_reaches params stream :
  valid params => keystream_is_valid params stream =>
  exists random, fixed_weight params random = Some (keystream_error_vector params stream).
proof.
move=> hv /keystream_is_validE [hs hu]; have [_ [ht _]] := valid_code _ hv.
have enough : 2 * params.`Params_t <= fixed_weight_bytes params.
+ rewrite /fixed_weight_bytes /= ler_pmul2l //.
  by apply (for_range_keeps (fun words => params.`Params_t <= words)) => //= k words _;
    case (params.`Params_n < _) => /#.
exists (spelled (error_positions params stream) (fixed_weight_bytes params)).
have same := positions_of_spelled _ _ _ hv hs enough (error_positions_cmp params stream).
rewrite /fixed_weight keystream_is_validE !keystream_error_vectorE same hs hu /spelled size_mkseq.
by rewrite ler_maxr 1:/#.
qed.

lemma server_encapsulates : theorem_server_encapsulates.
proof.
move=> params key keys secrets prefix /= hv hkey hseed.
have [random sampled] := fixed_weight_reaches _ (keystream params secrets.`Secrets_seed) hv hseed.
pose e := error_vector params secrets.`Secrets_seed.
exists random (finalise params e (encode params key e)).
rewrite /encapsulate hkey sampled /e /error_vector /= splitting // /answer_query3 /= ifF //=.
have [hc _] := valid_counts _ hv; have [_ [_ [hr _]]] := valid_code _ hv.
by apply padding_is_zeroE => k hk; rewrite encodeE 1:/# bit_packed 1:/# ltzNge hk.
qed.
