(* What AVX2 instructions do to each of a vector's eight words. *)
require import AllCore IntDiv List.
from Jasmin require import JModel_x86.
require import BArray32.

lemma word_add (a b : W256.t) j : 0 <= j < 8 => VPADD_8u32 a b \bits32 j = (a \bits32 j) + (b \bits32 j).
proof. by move=> hj; rewrite /VPADD_8u32 W8u32.map2bE. qed.

lemma word_broadcast w j : 0 <= j < 8 => VPBROADCAST_8u32 w \bits32 j = w.
proof.
by move=> hj; rewrite /VPBROADCAST_8u32 get_pack8 1:size_map 1:size_iota // (nth_map 0) //
  size_iota.
qed.

lemma low_word32 w : truncateu32 (VMOV_32 w) = w.
proof.
by have := W4u32.bits32_div (VMOV_32 w) 0 _ => //=; rewrite /truncateu32 => <-; rewrite /VMOV_32.
qed.

lemma word_left a n j :
  0 <= j < 8 => 0 <= n < 32 => VPSLL_8u32 a (W128.of_int n) \bits32 j = (a \bits32 j) `<<<` n.
proof.
move=> hj hn; rewrite /VPSLL_8u32 W8u32.mapbE //; beta.
by rewrite W128.to_uint_small 1:/= 1:/# W64.to_uint_small //= /#.
qed.

lemma word_right a n j :
  0 <= j < 8 => 0 <= n < 32 => VPSRL_8u32 a (W128.of_int n) \bits32 j = (a \bits32 j) `>>>` n.
proof.
move=> hj hn; rewrite /VPSRL_8u32 W8u32.mapbE //; beta.
by rewrite W128.to_uint_small 1:/= 1:/# W64.to_uint_small //= /#.
qed.

lemma word_of_vector a j : 0 <= j < 8 => BArray32.get256d a 0 \bits32 j = BArray32.get32 a j.
proof.
move=> hj; apply W4u8.wordP => k hk.
by rewrite W256_bits32_bits8 // BArray32.get256d_byte 1:/# BArray32.get32d_byte.
qed.

(* The table of jasmin/src/avx2/words.jinc. *)
lemma word_place j :
  0 <= j < 8 =>
  BArray32.get256d (BArray32.of_list32 [W32.of_int 0; W32.of_int 1; W32.of_int 2; W32.of_int 3;
    W32.of_int 4; W32.of_int 5; W32.of_int 6; W32.of_int 7]) 0 \bits32 j = W32.of_int j.
proof. by move=> hj; rewrite word_of_vector // BArray32.get32_of_list32 //= /#. qed.

abbrev [-printing] word (a : W256.t) (i : int) = a \bits32 i.

lemma low_words a b : VPUNPCKL_8u32 a b
  = W8u32.pack8 [word a 0; word b 0; word a 1; word b 1; word a 4; word b 4; word a 5; word b 5].
proof. by rewrite /VPUNPCKL_8u32 /VPUNPCKL_4u32 /interleave_gen /get_lo_2u64 /=. qed.

lemma high_words a b : VPUNPCKH_8u32 a b
  = W8u32.pack8 [word a 2; word b 2; word a 3; word b 3; word a 6; word b 6; word a 7; word b 7].
proof. by rewrite /VPUNPCKH_8u32 /VPUNPCKH_4u32 /interleave_gen /get_hi_2u64 /=. qed.

lemma low_pairs a b : VPUNPCKL_4u64 a b
  = W8u32.pack8 [word a 0; word a 1; word b 0; word b 1; word a 4; word a 5; word b 4; word b 5].
proof. by apply W8u32.allP; rewrite /VPUNPCKL_4u64 /VPUNPCKL_2u64 /interleave_gen /get_lo_2u64 /=. qed.

lemma high_pairs a b : VPUNPCKH_4u64 a b
  = W8u32.pack8 [word a 2; word a 3; word b 2; word b 3; word a 6; word a 7; word b 6; word b 7].
proof. by apply W8u32.allP; rewrite /VPUNPCKH_4u64 /VPUNPCKH_2u64 /interleave_gen /get_hi_2u64 /=. qed.

lemma low_halves a b : VPERM2I128 a b (W8.of_int 32)
  = W8u32.pack8 [word a 0; word a 1; word a 2; word a 3; word b 0; word b 1; word b 2; word b 3].
proof. by apply W8u32.allP; rewrite /VPERM2I128 /= !W8.of_intwE /W8.int_bit /b2i /=. qed.

lemma high_halves a b : VPERM2I128 a b (W8.of_int 49)
  = W8u32.pack8 [word a 4; word a 5; word a 6; word a 7; word b 4; word b 5; word b 6; word b 7].
proof. by apply W8u32.allP; rewrite /VPERM2I128 /= !W8.of_intwE /W8.int_bit /b2i /=. qed.
