(* The parities of a vector's words, which is how the AVX2 block product holds several rows. *)
require import AllCore Bool IntDiv List.
from Jasmin require import JModel_x86.
require import Loops MachineWords VectorWords.

op [opaque] parity32 (w : W32.t) (bits : int) : bool = xor_sum (fun k => w.[k]) bits.

abbrev [-printing] odd_word (w : W256.t) (j : int) = parity32 (w \bits32 j) 32.

lemma parity32_xor a b bits : parity32 (a `^` b) bits = parity32 a bits ^^ parity32 b bits.
proof. by rewrite /parity32 -xor_sum_xor; apply eq_xor_sum. qed.

lemma parity256_words w :
  parity256 w = odd_word w 0 ^^ odd_word w 1 ^^ odd_word w 2 ^^ odd_word w 3 ^^ odd_word w 4
    ^^ odd_word w 5 ^^ odd_word w 6 ^^ odd_word w 7.
proof.
have next : forall j, 0 <= j < 8 =>
  xor_sum (fun k => w.[k]) (32 * j + 32) = xor_sum (fun k => w.[k]) (32 * j) ^^ odd_word w j.
+ move=> j hj; rewrite xor_sum_add 1,2:/# /parity32; congr; apply eq_xor_sum => k hk /=.
  by rewrite bits32iE // mulzC.
rewrite /parity256 (next 7) // (next 6) // (next 5) // (next 4) // (next 3) // (next 2) //.
by rewrite (next 1) // (next 0) // xor_sum0 //= /#.
qed.

(* ---- Folding two vectors into one ----------------------------------------------------------- *)

op two_of (w : W256.t) (j : int) : bool =
  odd_word w j ^^ odd_word w (j + 2) ^^ odd_word w (j + 4) ^^ odd_word w (j + 6).

op four_of (w : W256.t) (j : int) : bool = odd_word w j ^^ odd_word w (j + 4).

lemma fold_words a b :
  let w = VPUNPCKL_8u32 a b `^` VPUNPCKH_8u32 a b in
  two_of w 0 = parity256 a /\ two_of w 1 = parity256 b.
proof.
by rewrite !parity256_words /two_of low_words high_words /= !parity32_xor; split; smt().
qed.

lemma fold_pairs a b j :
  0 <= j < 4 =>
  four_of (VPUNPCKL_4u64 a b `^` VPUNPCKH_4u64 a b) j = if j < 2 then two_of a j else two_of b (j - 2).
proof.
move=> hj; have : j \in iotared 0 4 by rewrite iotaredE mem_iota /#.
clear hj; move: j; apply/List.allP.
by rewrite /four_of /two_of low_pairs high_pairs /= !parity32_xor; do! split; smt().
qed.

lemma fold_halves a b j :
  0 <= j < 8 =>
  odd_word (VPERM2I128 a b (W8.of_int 32) `^` VPERM2I128 a b (W8.of_int 49)) j
  = if j < 4 then four_of a j else four_of b (j - 4).
proof.
move=> hj; have : j \in iotared 0 8 by rewrite iotaredE mem_iota /#.
by clear hj; move: j; apply/List.allP; rewrite /four_of low_halves high_halves /= !parity32_xor.
qed.

(* ---- Folding each word into one bit --------------------------------------------------------- *)

lemma fold_bits (w : W256.t) half j :
  0 < half < 32 => 0 <= j < 8 =>
  parity32 ((w `^` VPSRL_8u32 w (W128.of_int half)) \bits32 j) half = parity32 (w \bits32 j) (2 * half).
proof.
move=> h hj; rewrite W8u32.xorb32E word_right // 1:/# /parity32 xor_sum_fold 1:/#.
by apply eq_xor_sum => k hk /=; congr => /#.
qed.

(* Each word keeps its lowest bit alone, moved up by the word's place. *)
lemma placed_bit (w places : W256.t) j k :
  (forall j, 0 <= j < 8 => places \bits32 j = W32.of_int j) => 0 <= j < 8 => 0 <= k < 8 =>
  (VPSLLV_8u32 (VPSRL_8u32 (VPSLL_8u32 w (W128.of_int 31)) (W128.of_int 31)) places).[32 * j + k]
  = (k = j /\ parity32 (w \bits32 j) 1).
proof.
move=> placed hj hk; rewrite mulzC -bits32iE 1:/# /VPSLLV_8u32; zeta.
rewrite W8u32.map2bE //; beta; rewrite placed // W32.to_uint_small 1:/= 1:/# word_right //.
rewrite word_left // /parity32 (xor_sumS _ 0) // xor_sum0 //=.
by clear placed; case (k = j) => [->|] /=; smt().
qed.

lemma sum_of_words (w : W256.t) k :
  let half = VEXTRACTI128 w W8.one `^` truncateu128 w in
  let pair = VPEXTR_64 half W8.zero `^` VPEXTR_64 half W8.one in
  0 <= k < 8 =>
  (truncateu8 (pair `^` (pair `>>` W8.of_int 32))).[k]
  = w.[32 * 0 + k] ^^ w.[32 * 1 + k] ^^ w.[32 * 2 + k] ^^ w.[32 * 3 + k] ^^ w.[32 * 4 + k]
    ^^ w.[32 * 5 + k] ^^ w.[32 * 6 + k] ^^ w.[32 * 7 + k].
proof.
zeta => hk; rewrite low_byte // W64.shr_shrw // low_half high_half /VPEXTR_64 /=.
rewrite !bits64iE 1..8:/# /= !(addzC k) (: 0 <= k < 64) 1:/# /=.
by move: (w.[k]) (w.[32 + k]) (w.[64 + k]) (w.[96 + k]) (w.[128 + k]) (w.[160 + k]) (w.[192 + k])
  (w.[224 + k]); clear; smt().
qed.
