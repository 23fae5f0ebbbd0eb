(* What the AVX2 instructions of the kernels do to each lane. *)
require import AllCore Bool IntDiv List.
from Jasmin require import JModel_x86.
require import MachineWords.
require export VectorWords.

(* A comparison's result. *)
abbrev flag (b : bool) : W16.t = W16.of_int (- b2i b).

op [opaque] splat (value : int) : W256.t = VPBROADCAST_16u16 (W16.of_int value).

lemma flagE b : flag b = if b then W16.onew else W16.zero.
proof. by case b => _ //; rewrite b2i1 W16.of_intN W16.minus_one. qed.

lemma all_ones : W16.of_int 65535 = W16.onew.
proof. by rewrite W16.oneE. qed.

lemma flag_and a b : flag a `&` flag b = flag (a /\ b).
proof. by rewrite !flagE; case a; case b. qed.

lemma flag_not b : invw (flag b) = flag (!b).
proof. by rewrite !flagE -W16.xorw1; case b => _; [rewrite W16.xorwK | rewrite W16.xor0w]. qed.

lemma or_flag value b : W16.of_int value `|` flag b = W16.of_int (if b then 65535 else value).
proof. by rewrite flagE; case b => _ //; rewrite all_ones. qed.

lemma flag_or a b : flag a `|` flag b = flag (a \/ b).
proof. by rewrite !flagE; case a; case b. qed.

lemma broadcast_lane w j : 0 <= j < 16 => VPBROADCAST_16u16 w \bits16 j = w.
proof.
by move=> hj; rewrite /VPBROADCAST_16u16 get_pack16 1:size_map 1:size_iota // (nth_map 0) //
  size_iota.
qed.

lemma splat_lane value j : 0 <= j < 16 => splat value \bits16 j = W16.of_int value.
proof. by move=> hj; rewrite /splat broadcast_lane. qed.

lemma splatE value : VPBROADCAST_16u16 (truncateu16 (VMOV_64 (W64.of_int value))) = splat value.
proof.
rewrite /splat; congr; have := W8u16.bits16_div (VMOV_64 (W64.of_int value)) 0 _ => //=.
by rewrite /truncateu16 => <-; rewrite /VMOV_64 bits16_W2u64 /= W4u16.of_int_bits16_div.
qed.

lemma add_lane a b j : 0 <= j < 16 => VPADD_16u16 a b \bits16 j = (a \bits16 j) + (b \bits16 j).
proof. by move=> hj; rewrite /VPADD_16u16 W16u16.map2bE. qed.

lemma sub_lane a b j : 0 <= j < 16 => VPSUB_16u16 a b \bits16 j = (a \bits16 j) - (b \bits16 j).
proof. by move=> hj; rewrite /VPSUB_16u16 W16u16.map2bE. qed.

lemma greater_lane (p q : int) a b j :
  0 <= j < 16 => a \bits16 j = W16.of_int p => b \bits16 j = W16.of_int q =>
  -32768 <= p < 32768 => -32768 <= q < 32768 => VPCMPGT_16u16 a b \bits16 j = flag (q < p).
proof.
move=> hj ha hb hp hq; rewrite /VPCMPGT_16u16 W16u16.map2bE // ha hb /wcmp.
by rewrite !W16.to_sintK_small /= 1,2:/#; case (q < p).
qed.

lemma equal_lane (p q : int) a b j :
  0 <= j < 16 => a \bits16 j = W16.of_int p => b \bits16 j = W16.of_int q =>
  0 <= p < 65536 => 0 <= q < 65536 => VPCMPEQ_16u16 a b \bits16 j = flag (p = q).
proof.
move=> hj ha hb hp hq; rewrite /VPCMPEQ_16u16 W16u16.map2bE // ha hb /wcmp.
rewrite (_ : (to_sint (W16.of_int p) = to_sint (W16.of_int q)) = (p = q)); last by case (p = q).
by rewrite !W16.of_sintK /smod /= /#.
qed.

lemma max_lane (p q : int) a b j :
  0 <= j < 16 => a \bits16 j = W16.of_int p => b \bits16 j = W16.of_int q =>
  0 <= p < 65536 => 0 <= q < 65536 => VPMAXU_16u16 a b \bits16 j = W16.of_int (max p q).
proof.
move=> hj ha hb hp hq; rewrite /VPMAXU_16u16 W16u16.map2bE // ha hb /= !W16.to_uint_small //.
by rewrite /max; case (p < q).
qed.

lemma sign_lane (p : int) a j :
  0 <= j < 16 => a \bits16 j = W16.of_int p => -32768 <= p < 32768 =>
  VPSRA_16u16 a (W128.of_int 15) \bits16 j = flag (p < 0).
proof.
move=> hj ha hp; rewrite /VPSRA_16u16 W16u16.mapbE // ha flagE /=; apply W16.wordP => k hk.
rewrite W16.sarE W16.initiE //= (_ : min 15 (k + 15) = 15) 1:/# W16.of_intwE /int_bit /=.
by case (p < 0) => /= /#.
qed.

(* ---- Moves between lanes -------------------------------------------------------------------- *)

lemma half_lane (w : W256.t) j : w \bits16 j = w \bits128 (j %/ 8) \bits16 (j %% 8).
proof. by rewrite W256_bits128_bits16 /#. qed.

lemma shift_lane w s j :
  0 <= s <= 8 => 0 <= j < 16 =>
  VPSLLDQ_256 w (W8.of_int (2 * s)) \bits16 j = if s <= j %% 8 then w \bits16 (j - s) else W16.zero.
proof.
move=> hs hj; rewrite (half_lane (VPSLLDQ_256 _ _)) /VPSLLDQ_256 W2u128.mapbE 1:/#; beta.
rewrite /VPSLLDQ_128 W8.to_uint_small 1:/= 1:/#; zeta; rewrite (_ : min (2 * s) 16 = 2 * s) 1:/#.
apply W16.wordP => k hk; rewrite bits16iE // W128.shlwE; case (s <= j %% 8) => h.
+ by rewrite bits128iE 1:/# bits16iE // /#.
by rewrite W128.get_out 1:/#.
qed.

lemma last_of_half (w : W128.t) j :
  0 <= j < 8 => VPSHUFD_128 (VPSHUFHW_128 w (W8.of_int 255)) (W8.of_int 255) \bits16 j
    = w \bits16 7.
proof.
move=> hj; have : j \in iotared 0 8 by rewrite iotaredE mem_iota /#.
clear hj; move: j; apply/List.allP.
by rewrite /VPSHUFD_128 /VPSHUFD_128_B /VPSHUFHW_128 /wpshufl_u64 /= !W8.to_uint_shr.
qed.

lemma last_lane w j :
  0 <= j < 16 =>
  VPSHUFD_256 (VPSHUFHW_256 w (W8.of_int 255)) (W8.of_int 255) \bits16 j
    = w \bits16 (j %/ 8 * 8 + 7).
proof.
move=> hj; rewrite (half_lane (VPSHUFD_256 _ _)) /VPSHUFD_256 /VPSHUFHW_256 !W2u128.mapbE 1,2:/#;
  beta.
by rewrite last_of_half 1:/# W256_bits128_bits16 // mulzC.
qed.

lemma raise_lane w j :
  0 <= j < 16 => VPERM2I128 w w (W8.of_int 8) \bits16 j
    = if j < 8 then W16.zero else w \bits16 (j - 8).
proof.
move=> hj; rewrite /VPERM2I128 /= !W8.of_intwE /int_bit /= b2i0 bits16_W2u128 hj /=.
case (j < 8) => h; first by rewrite (_ : j %/ 8 = 0) 1:/# /= W8u16.get_zero.
by rewrite (_ : j %/ 8 = 1) 1:/# /= W256_bits128_bits16 /#.
qed.

lemma high_lane w j : 0 <= j < 16 => VPERM2I128 w w (W8.of_int 17) \bits16 j
  = w \bits16 (8 + j %% 8).
proof.
move=> hj; rewrite /VPERM2I128 /= !W8.of_intwE /int_bit /= b2i1 bits16_W2u128 hj /=.
have: j %/ 8 = 0 \/ j %/ 8 = 1 by smt().
by case => -> /=; rewrite W256_bits128_bits16 /#.
qed.

lemma widen_lane (w : W256.t) half j :
  0 <= j < 8 =>
  VPMOVZX_8u16_8u32 (w \bits128 half) \bits32 j = W32.of_int (to_uint (w \bits16 (8 * half + j))).
proof.
move=> hj; rewrite /VPMOVZX_8u16_8u32 get_pack8 1:// (nth_map W16.zero) 1:// W8u16.nth_to_list.
by rewrite W256_bits128_bits16.
qed.

(* ---- The verdict ---------------------------------------------------------------------------- *)

(* No byte has its top bit set. *)
op [opaque] unflagged (w : W256.t) : bool = forall i, 0 <= i < 32 => !w.[8 * i + 7].

lemma unflagged_or a b : unflagged (a `|` b) = (unflagged a /\ unflagged b).
proof. by rewrite /unflagged /= /#. qed.

lemma unflagged_flags (f : int -> bool) w :
  (forall j, 0 <= j < 16 => w \bits16 j = flag (f j)) => unflagged w = forall j, 0 <= j < 16 =>
    !f j.
proof.
move=> h; have top : forall i, 0 <= i < 32 => w.[8 * i + 7] = f (i %/ 2).
+ move=> i hi; rewrite W16u16.get_bits16 1:/# h 1:/# flagE (_ : (8 * i + 7) %/ 16 = i %/ 2) 1:/#.
  by case (f (i %/ 2)) => //= /#.
rewrite /unflagged eq_iff; split => [none j hj|none i hi]; last by rewrite top // none /#.
by have := none (2 * j) _; rewrite ?top /#.
qed.

lemma movemask_eq0 w : (to_uint (MOVEMASK_32u8 w) = 0) = unflagged w.
proof.
have top : forall i, 0 <= i < 32 => (MOVEMASK_32u8 w).[i] = w.[8 * i + 7].
+ move=> i hi; rewrite /MOVEMASK_32u8; zeta.
  rewrite W32.get_bits2w // (nth_map W8.zero) 1:// W32u8.nth_to_list (mulzC 8) -bits8iE //.
  by rewrite /msb W8.get_to_uint; have /= := W8.to_uint_cmp (w \bits8 i); smt().
rewrite -W32.to_uint0 eq_iff -W32.to_uint_eq W32.wordP /unflagged.
by split => h i hi; have := h i hi; rewrite top //= => ->.
qed.

(* ---- Setting a bit -------------------------------------------------------------------------- *)

(* The first bit of each 32-bit lane of the vector that starts at bit `base`. *)
op [opaque] firsts (base : int) : W256.t =
  W8u32.pack8_t (W8u32.Pack.init (fun j => W32.of_int (base + 32 * j))).

lemma firsts_lane base j : 0 <= j < 8 => firsts base \bits32 j = W32.of_int (base + 32 * j).
proof. by move=> hj; rewrite /firsts W8u32.pack8bE // W8u32.Pack.initiE. qed.

lemma firstsS base : VPADD_8u32 (firsts base) (VPBROADCAST_8u32 (W32.of_int 256))
  = firsts (base + 256).
proof.
apply W8u32.wordP => j hj; rewrite /VPADD_8u32 W8u32.map2bE // word_broadcast // !firsts_lane //=.
by congr => /#.
qed.

lemma vector_bit offset base k :
  0 <= offset < 65536 => 0 <= base < 65536 => 0 <= k < 256 =>
  (VPSLLV_8u32 (VPBROADCAST_8u32 W32.one)
    (VPSUB_8u32 (VPBROADCAST_8u32 (W32.of_int offset)) (firsts base))).[k] = (offset = base + k).
proof.
move=> ho hb hk; have hj : 0 <= k %/ 32 < 8 by smt().
rewrite W8u32.get_bits32 // /VPSLLV_8u32 /VPSUB_8u32; zeta.
by rewrite !W8u32.map2bE // !word_broadcast // firsts_lane //= W32.nth_one W32.of_uintK /= /#.
qed.
