(* What AVX2 instructions do to each of a vector's 256 one-bit lanes. *)
require import AllCore Bool IntDiv List BitEncoding StdOrder.
from Jasmin require import JModel_x86.
require import BArray256 VectorWords Partners.
import BS2Int IntOrder.

(* The vector whose lane p is `f p`. *)
op [opaque smt_opaque] lanes (f : int -> bool) : W256.t = W256.init f.

lemma lanesE f p : 0 <= p < 256 => (lanes f).[p] = f p.
proof. by rewrite /lanes; apply W256.initiE. qed.

lemma lanesP f (x : W256.t) : (forall p, 0 <= p < 256 => x.[p] = f p) => x = lanes f.
proof. by move=> h; apply W256.wordP => p hp; rewrite lanesE // h. qed.

(* Every lane or none, and the lanes whose number has bit b clear. *)
op all_if (c : bool) : W256.t = if c then W256.onew else W256.zero.
op low_mask (b : int) : W256.t = lanes (fun p => !upper b p).

(* A number in each 64-bit word. *)
op [opaque smt_opaque] each_word (n : int) : W256.t = VPBROADCAST_4u64 (W64.of_int n).

(* The results of `lanes_down` and of `trade_lanes`. *)
op rotated (x : W256.t) (count : int) : W256.t = lanes (fun p => x.[(p + count) %% 256]).
op traded (a b : W256.t) (bit : int) : W256.t * W256.t =
  (lanes (fun p => if upper bit p then b.[p - 2 ^ bit] else a.[p]),
   lanes (fun p => if upper bit p then b.[p] else a.[p + 2 ^ bit])).

lemma all_ifE c p : 0 <= p < 256 => (all_if c).[p] = c.
proof. by move=> hp; rewrite /all_if; case c => //=; rewrite hp. qed.

lemma low_maskE b p : 0 <= p < 256 => (low_mask b).[p] = !upper b p.
proof. exact lanesE. qed.

lemma rotatedE x count p : 0 <= p < 256 => (rotated x count).[p] = x.[(p + count) %% 256].
proof. exact lanesE. qed.

lemma traded_low a b bit p :
  0 <= p < 256 => (traded a b bit).`1.[p] = if upper bit p then b.[p - 2 ^ bit] else a.[p].
proof. by move=> hp; rewrite /traded /= lanesE. qed.

lemma traded_high a b bit p :
  0 <= p < 256 => (traded a b bit).`2.[p] = if upper bit p then b.[p] else a.[p + 2 ^ bit].
proof. by move=> hp; rewrite /traded /= lanesE. qed.

lemma every_lane : W256.of_int (-1) = W256.onew.
proof. by rewrite W256.of_intN W256.minus_one. qed.

lemma one_shifted b : 0 <= b => 1 `<<` b = 2 ^ b.
proof. by move=> hb; rewrite /(`<<`) hb. qed.

lemma short_stride b : 0 <= b < 6 => 0 < 2 ^ b <= 32.
proof. by move=> hb; rewrite stride_gt0 /=; apply (ler_weexpn2l 2 _ b 5) => /#. qed.

lemma partner_lane b p : 0 <= b < 8 => 0 <= p < 256 => 0 <= partner b p < 256.
proof. exact (partner_range b 8). qed.

lemma partner_word b p : 0 <= b < 6 => partner b p %/ 64 = p %/ 64.
proof.
move=> hb; have /= := partner_block b 6 (p %/ 64) (p %% 64) hb; rewrite -divz_eq => ->.
by have /= := partner_range b 6 (p %% 64) hb; move: (partner _ _) => /#.
qed.

(* ---- The table of low lanes ----------------------------------------------------------------- *)

lemma low_mask_number b :
  low_mask b
  = W256.of_int (foldr (fun p n => 2 * n + (1 - p %/ 2 ^ b %% 2)) 0 (iotared 0 256)).
proof.
rewrite -(W256.to_uintK (low_mask b)) W256.to_uintE W256.w2bitsE iotaredE /mkseq; congr.
have : forall p, p \in iota_ 0 256 => 0 <= p < 256 by move=> p /mem_iota.
elim: (iota_ 0 256) => [_|p s ih h] /=; first exact bs2int_nil.
rewrite bs2int_cons -ih => [q hq|]; first by apply h; right.
rewrite low_maskE 1:h // upperE addzC; congr => //.
by move: (p %/ _); clear => /#.
qed.

(* ---- Shifts within 64-bit words ------------------------------------------------------------- *)

lemma each_wordE n j : 0 <= j < 4 => each_word n \bits64 j = W64.of_int n.
proof.
move=> hj; rewrite /each_word /VPBROADCAST_4u64 get_pack4 1:size_map 1:size_iota //.
by rewrite (nth_map 0) // size_iota.
qed.

lemma lane_right a n p :
  0 <= n <= 64 => 0 <= p < 256 =>
  (VPSRLV_4u64 a (each_word n)).[p] = (p %% 64 + n < 64 /\ a.[p + n]).
proof.
move=> hn hp; have hj : 0 <= p %/ 64 < 4 by smt().
rewrite W4u64.get_bits64 // /VPSRLV_4u64; zeta; rewrite W4u64.map2bE //; beta.
rewrite each_wordE // W64.to_uint_small 1:/= 1:/# W64.shrwE; case (p %% 64 + n < 64) => h.
+ by rewrite bits64iE /#.
by rewrite W64.get_out /#.
qed.

lemma lane_left a n p :
  0 <= n <= 64 => 0 <= p < 256 => (VPSLLV_4u64 a (each_word n)).[p] = (n <= p %% 64 /\ a.[p - n]).
proof.
move=> hn hp; have hj : 0 <= p %/ 64 < 4 by smt().
rewrite W4u64.get_bits64 // /VPSLLV_4u64; zeta; rewrite W4u64.map2bE //; beta.
rewrite each_wordE // W64.to_uint_small 1:/= 1:/# W64.shlwE; case (n <= p %% 64) => h.
+ by rewrite bits64iE /#.
by rewrite W64.get_out /#.
qed.

lemma fixed_right a n : 0 <= n <= 64 => VPSRL_4u64 a (W128.of_int n) = VPSRLV_4u64 a (each_word n).
proof.
move=> hn; apply W4u64.wordP => j hj; rewrite /VPSRL_4u64 /VPSRLV_4u64; zeta.
by rewrite W4u64.map2bE // W4u64.mapbE //; beta; rewrite each_wordE // W128.to_uint_small //= /#.
qed.

lemma fixed_left a n : 0 <= n <= 64 => VPSLL_4u64 a (W128.of_int n) = VPSLLV_4u64 a (each_word n).
proof.
move=> hn; apply W4u64.wordP => j hj; rewrite /VPSLL_4u64 /VPSLLV_4u64; zeta.
by rewrite W4u64.map2bE // W4u64.mapbE //; beta; rewrite each_wordE // W128.to_uint_small //= /#.
qed.

(* A shift by 2^b brings each lane's partner, from one side or the other. *)
lemma partner_right a b p :
  0 <= b < 6 => 0 <= p < 256 => !upper b p =>
  (VPSRLV_4u64 a (each_word (2 ^ b))).[p] = a.[p + 2 ^ b].
proof.
move=> hb hp low; have := partner_word b p hb; rewrite /partner low /=.
by move: (2 ^ b) (short_stride b hb) => g hg same; rewrite lane_right /#.
qed.

lemma partner_left a b p :
  0 <= b < 6 => 0 <= p < 256 => upper b p =>
  (VPSLLV_4u64 a (each_word (2 ^ b))).[p] = a.[p - 2 ^ b].
proof.
move=> hb hp high; have := partner_word b p hb; rewrite /partner high /=.
by move: (2 ^ b) (short_stride b hb) => g hg same; rewrite lane_left /#.
qed.

(* ---- Moves of whole words ------------------------------------------------------------------- *)

lemma rotated_words x count (y : W256.t) :
  (forall j, 0 <= j < 4 => y \bits64 j = x \bits64 ((j + count) %% 4)) =>
  y = rotated x (64 * count).
proof.
by move=> h; apply lanesP => p hp; rewrite W4u64.get_bits64 // h 1:/# bits64iE 1:/# /=; congr => /#.
qed.

lemma permuted_words x count :
  VPERMQ x (W8.of_int ((58596 `|>>` (2 * (count %% 4))) %% 256)) = rotated x (64 * count).
proof.
apply rotated_words => j hj; rewrite -(modzDmr j count).
have : count %% 4 \in iotared 0 4 by rewrite iotaredE mem_iota /#.
move: (count %% 4); apply/List.allP; have : j \in iotared 0 4 by rewrite iotaredE mem_iota /#.
by clear hj; move: j; apply/List.allP; rewrite /VPERMQ /(`|>>`) /(`<<`) /=.
qed.

lemma rotated_whole x count : count %% 256 = 0 => rotated x count = x.
proof. by move=> h; apply/eq_sym/lanesP => p hp /=; congr => /#. qed.

lemma rotated_parts x count :
  VPSRL_4u64 (rotated x (64 * (count %/ 64))) (W128.of_int (count %% 64))
  `|` VPSLL_4u64 (rotated x (64 * (count %/ 64 + 1))) (W128.of_int (64 - count %% 64))
  = rotated x count.
proof.
apply lanesP => p hp; rewrite fixed_right 1:/# fixed_left 1:/# W256.orwE.
rewrite lane_right 1:/# // lane_left 1:/# //; case (p %% 64 + count %% 64 < 64) => h.
+ by rewrite (_ : !64 - count %% 64 <= p %% 64) 1:/# /= rotatedE 1:/#; congr => /#.
by rewrite (_ : 64 - count %% 64 <= p %% 64) 1:/# /= rotatedE 1:/#; congr => /#.
qed.

(* ---- Trades --------------------------------------------------------------------------------- *)

lemma traded_in_words a b bit :
  0 <= bit < 6 =>
  let delta_0 = (VPSRLV_4u64 a (each_word (2 ^ bit)) `^` b) `&` low_mask bit in
  (a `^` VPSLLV_4u64 delta_0 (each_word (2 ^ bit)), b `^` delta_0) = traded a b bit.
proof.
move=> hb @/traded /=; split; apply lanesP => p hp /=; last first.
+ by rewrite low_maskE //; case (upper bit p) => h; last rewrite partner_right //;
    rewrite /(^^) /#.
have hg := short_stride bit hb; have := partner_lane bit p _ hp; first smt().
rewrite /partner; case (upper bit p) => h inside.
+ rewrite partner_left //= low_maskE // partner_right // upper_sub h //.
  by rewrite -addzA /= /(^^) /#.
rewrite lane_left 1:/# //; case (2 ^ bit <= p %% 64) => //= room.
by rewrite low_maskE 1:/# upper_sub h.
qed.

lemma lanes_of_words f (x : W256.t) :
  (forall k, 0 <= k < 32 => all (fun j => (x \bits32 j).[k] = f (j * 32 + k)) (iotared 0 8)) =>
  x = lanes f.
proof.
move=> h; apply lanesP => p hp; have /List.allP /(_ (p %/ 32) _) := h (p %% 32) _; first smt().
+ by rewrite iotaredE mem_iota /#.
by rewrite /= -divz_eq -W8u32.get_bits32.
qed.

lemma traded_words a b : (VPUNPCKL_4u64 a b, VPUNPCKH_4u64 a b) = traded a b 6.
proof.
rewrite low_pairs high_pairs /traded /=.
by split; apply lanes_of_words => k hk /=; rewrite !upperE !bits32iE //= /#.
qed.

lemma traded_halves a b :
  (VPERM2I128 a b (W8.of_int 32), VPERM2I128 a b (W8.of_int 49)) = traded a b 7.
proof.
rewrite low_halves high_halves /traded /=.
by split; apply lanes_of_words => k hk /=; rewrite !upperE !bits32iE //= /#.
qed.

(* ---- Masks ---------------------------------------------------------------------------------- *)

lemma sign_lanes a p :
  0 <= p < 256 => (VPSRA_8u32 a (W128.of_int 31)).[p] = (a \bits32 (p %/ 32)).[31].
proof.
move=> hp; rewrite W8u32.get_bits32 // /VPSRA_8u32 W8u32.mapbE 1:/#; beta.
by rewrite W32.sarE W32.initiE 1:/#; beta; congr => /= /#.
qed.

lemma low_word (x : W256.t) : truncateu32 x = x \bits32 0.
proof. by rewrite bits32_div. qed.

lemma first_lane_spread (x : W256.t) :
  VPSRA_8u32 (VPSLL_8u32 (VPBROADCAST_8u32 (truncateu32 x)) (W128.of_int 31)) (W128.of_int 31)
  = all_if x.[0].
proof.
apply W256.wordP => p hp; rewrite sign_lanes // word_left 1:/# // word_broadcast 1:/#.
by rewrite all_ifE // low_word.
qed.

lemma blended a b c : BLENDV_32u8 a b (all_if c) = if c then b else a.
proof.
have top : forall j, 0 <= j < 32 => msb (all_if c \bits8 j) = c.
+ move=> j hj; have -> : all_if c \bits8 j = if c then W8.onew else W8.zero.
  + by apply W8.wordP => k hk; rewrite bits8iE // all_ifE 1:/#; case c => //=; rewrite hk.
  by rewrite /msb; case c; rewrite ?W8.to_uint_onew.
by apply W32u8.allP; rewrite /BLENDV_32u8 /BLENDV_16u8 /= !top //; case c.
qed.

lemma zero_test (x : W256.t) :
  let y = x `|` rotated x 128 in
  VPCMPEQ_4u64 (y `|` rotated y 64) W256.zero = all_if (x = W256.zero).
proof.
move=> y; apply W4u64.wordP => j hj; rewrite /VPCMPEQ_4u64 W4u64.map2bE // W4u64.get_zero /wcmp.
pose w := (y `|` rotated y 64) \bits64 j.
have -> : (to_sint w = to_sint W64.zero) = (w = W64.zero).
+ by rewrite !W64.to_sintE /smod W64.to_uint_eq /=; have /= := W64.to_uint_cmp w; smt().
have lane : forall k, 0 <= k < 64 => w.[k] = (x.[k] \/ x.[64 + k] \/ x.[128 + k] \/ x.[192 + k]).
+ move=> k hk; rewrite /w bits64iE // /y /= !rotatedE 1,2:/# /= rotatedE 1:/#.
  have : j = 0 \/ j = 1 \/ j = 2 \/ j = 3 by smt().
  by clear w y; case => [|[|[|]]] -> /= /#.
have -> : (w = W64.zero) = (x = W256.zero).
+ rewrite eq_iff; split => h; last by apply W64.wordP => k hk; rewrite lane // h.
  by apply W256.wordP => p hp; have := lane (p %% 64) _; rewrite ?h /=; clear lane h; smt().
apply W64.wordP => k hk; rewrite bits64iE // all_ifE 1:/#.
by case (x = W256.zero) => _ //; rewrite W64.of_intN W64.minus_one /= hk.
qed.
