(* What the arithmetic of jasmin/src/avx2/poly1305.jinc does to one of its four lanes. *)
require import AllCore IntDiv List.
from Jasmin require import JModel_x86.
require import SymmetricStatements SymmetricBasics Poly1305Spec Poly1305Limbs.

(* ---- Instructions --------------------------------------------------------------------------- *)

(* Lanes are counted modulo 4, so that these rules need no premise. *)
op [opaque] lane64 (j : int) (v : W256.t) : W64.t = v \bits64 (j %% 4).

lemma lane64_add j a b : lane64 j (VPADD_4u64 a b) = lane64 j a + lane64 j b.
proof. by rewrite /lane64 /VPADD_4u64 W4u64.map2bE 1:/#. qed.

lemma lane64_sub j a b : lane64 j (VPSUB_4u64 a b) = lane64 j a - lane64 j b.
proof. by rewrite /lane64 /VPSUB_4u64 W4u64.map2bE 1:/#. qed.

lemma lane64_and j a b : lane64 j (a `&` b) = lane64 j a `&` lane64 j b.
proof. by rewrite /lane64 W4u64.andb64E. qed.

lemma lane64_mul j a b : lane64 j (VPMULU_256 a b) = mulu64 (lane64 j a) (lane64 j b).
proof. by rewrite /lane64 /VPMULU_256 W4u64.map2bE 1:/#. qed.

lemma lane64_shl j a n :
  0 <= n < 64 => lane64 j (VPSLL_4u64 a (W128.of_int n)) = lane64 j a `<<<` n.
proof.
move=> hn; rewrite /lane64 /VPSLL_4u64 W4u64.mapbE 1:/#; beta.
by rewrite W128.to_uint_small 1:/= 1:/# uint_small 1:/#.
qed.

lemma lane64_shr j a n :
  0 <= n < 64 => lane64 j (VPSRL_4u64 a (W128.of_int n)) = lane64 j a `>>>` n.
proof.
move=> hn; rewrite /lane64 /VPSRL_4u64 W4u64.mapbE 1:/#; beta.
by rewrite W128.to_uint_small 1:/= 1:/# uint_small 1:/#.
qed.

lemma lane64_shlv j a b : lane64 j (VPSLLV_4u64 a b) = lane64 j a `<<<` W64.to_uint (lane64 j b).
proof. by rewrite /lane64 /VPSLLV_4u64; zeta; rewrite W4u64.map2bE 1:/#. qed.

lemma lane64_broadcast j w : lane64 j (VPBROADCAST_4u64 w) = w.
proof.
rewrite /lane64; have : 0 <= j %% 4 < 4 by smt().
by move: (j %% 4); apply all_range; rewrite /VPBROADCAST_4u64 -iotaredE.
qed.

lemma lane64_zero j : lane64 j W256.zero = W64.zero.
proof. by rewrite /lane64 W4u64.get_zero. qed.

hint simplify lane64_add, lane64_sub, lane64_and, lane64_mul, lane64_shl, lane64_shr, lane64_shlv,
  lane64_broadcast, lane64_zero.

abbrev limb_mask = VPBROADCAST_4u64 (W64.of_int 67108863).

lemma and_limb x : W64.of_int x `&` W64.of_int 67108863 = W64.of_int (x %% two26).
proof. by have /= -> := W64.and_mod 26 (W64.of_int x) _; rewrite // W64.of_uintK modz_dvd. qed.

lemma shr_small x n : fits x => 0 <= n => W64.of_int x `>>>` n = W64.of_int (x %/ 2 ^ n).
proof. by move=> hx hn; rewrite W64.shrDP // pmod_small. qed.

lemma mul_small x y :
  0 <= x < two32 => 0 <= y < two32 => mulu64 (W64.of_int x) (W64.of_int y) = W64.of_int (x * y).
proof.
move=> hx hy; rewrite /mulu64 /zeroextu64 /truncateu32 !uint_small 1,2:/#.
by rewrite !W32.to_uint_small.
qed.

(* ---- Limbs ---------------------------------------------------------------------------------- *)
op holds (j : int) (a : BArray160.t) (x : limbs) : bool =
  lane64 j (BArray160.get256d a 0) = W64.of_int x.`1
  /\ lane64 j (BArray160.get256d a 32) = W64.of_int x.`2
  /\ lane64 j (BArray160.get256d a 64) = W64.of_int x.`3
  /\ lane64 j (BArray160.get256d a 96) = W64.of_int x.`4
  /\ lane64 j (BArray160.get256d a 128) = W64.of_int x.`5.

lemma limbs_of_correct j lo hi tp :
  hoare[Avx2.mctiny_symmetric_avx2__limbs_of :
    lane64 j low = W64.of_int lo /\ lane64 j high = W64.of_int hi /\ lane64 j top = W64.of_int tp
    /\ mask = limb_mask /\ fits lo /\ fits hi ==> holds j res (limbs_of lo hi tp)].
proof.
proc; wp; skip => &hr /= [#] hlo hhi htp -> *; rewrite /holds /limbs_of /=.
by rewrite hlo hhi htp W64.shlMP // !and_limb !shr_small.
qed.

lemma limbs_add_correct j x y :
  hoare[Avx2.mctiny_symmetric_avx2__limbs_add :
    holds j a x /\ holds j b y ==> holds j res (limbs_add x y)].
proof.
proc; unroll for ^while; wp; skip => &hr; rewrite /holds /limbs_add /=.
by move=> [#] -> -> -> -> -> -> -> -> -> ->.
qed.

lemma limbs_carry_correct j x :
  hoare[Avx2.mctiny_symmetric_avx2__limbs_carry :
    holds j t x /\ mask = limb_mask /\ is_sum x ==> holds j res (limbs_carry x)].
proof.
proc; unroll for ^while; wp; skip => &hr /= [#] + ->; rewrite /holds /is_sum /limbs_below /=.
move=> [#] -> -> -> -> -> below.
by do 4!(rewrite shr_small 1,2:/# /=); rewrite !and_limb.
qed.

lemma limbs_reduce_correct j x :
  hoare[Avx2.mctiny_symmetric_avx2__limbs_reduce :
    holds j t x /\ mask = limb_mask /\ is_sum x ==> holds j res (limbs_reduce x)].
proof.
proc; inline Avx2.mctiny_symmetric_avx2__times_five; wp; call (limbs_carry_correct j x).
wp; skip => &hr /= [#] -> -> ^ /limbs_carry_below + ->; rewrite /limbs_reduce.
move: (limbs_carry x) => y; rewrite /holds /limbs_below /= => below h [#] -> -> -> -> ->.
by rewrite shr_small 1,2:/# W64.shlMP // and_limb /=; congr; ring.
qed.

op holds_key (j : int) (r0 r1 r2 r3 r4 f1 f2 f3 f4 : W256.t) (y : limbs) : bool =
  lane64 j r0 = W64.of_int y.`1 /\ lane64 j r1 = W64.of_int y.`2 /\ lane64 j r2 = W64.of_int y.`3
  /\ lane64 j r3 = W64.of_int y.`4 /\ lane64 j r4 = W64.of_int y.`5
  /\ lane64 j f1 = W64.of_int (5 * y.`2) /\ lane64 j f2 = W64.of_int (5 * y.`3)
  /\ lane64 j f3 = W64.of_int (5 * y.`4) /\ lane64 j f4 = W64.of_int (5 * y.`5).

lemma limbs_multiply_correct j x y :
  hoare[Avx2.mctiny_symmetric_avx2__limbs_multiply :
    holds j h x /\ holds_key j r0 r1 r2 r3 r4 f1 f2 f3 f4 y /\ is_reduced x /\ is_key y
    ==> holds j res (limbs_multiply x y)].
proof.
proc; inline *; wp; skip => &hr /= [#] + + reduced key.
have : limbs_below x two32 two32 two32 /\ limbs_below y two32 two32 two32
  /\ limbs_below (5 * y.`1, 5 * y.`2, 5 * y.`3, 5 * y.`4, 5 * y.`5) two32 two32 two32.
+ by move: reduced key; rewrite /is_reduced /is_key /limbs_below /= /#.
rewrite /holds /holds_key /limbs_below /= => [#] 30? [#] -> -> -> -> -> [#] 9!->.
by rewrite !mul_small //= /limbs_multiply /=; do !split; congr; ring.
qed.

(* t stands for the accumulator. *)
op accumulates (j : int) (t : BArray160.t) (value : int) : bool =
  exists x, holds j t x /\ is_product x /\ limbs_value x %% prime1305 = value.

(* The number in a lane of two vectors. *)
op lane128 (j : int) (low high : W256.t) : int =
  W64.to_uint (lane64 j low) + two64 * W64.to_uint (lane64 j high).

lemma uint_fits (w : W64.t) : fits (W64.to_uint w).
proof. by have := W64.to_uint_cmp w. qed.

(* t is a number with the low 128 bits of `value`. *)
op ends_as (j : int) (t : BArray160.t) (value : int) : bool =
  exists x, holds j t x /\ is_product x /\ limbs_value x %% two128 = value %% two128.

lemma limbs_freeze_correct j sum :
  hoare[Avx2.mctiny_symmetric_avx2__limbs_freeze :
    accumulates j t sum /\ mask = limb_mask ==> ends_as j res sum].
proof.
proc; unroll for ^while; rewrite /accumulates; elim* => x.
inline Avx2.mctiny_symmetric_avx2__times_five Avx2.mctiny_symmetric_avx2__four_times.
wp; call (limbs_reduce_correct j x); wp; skip => &hr /= [#] -> /product_is_sum hx <- ->.
rewrite hx -limbs_reduce_value /=; move: (limbs_reduce x) (limbs_reduce_reduced x hx) => y hy h hh.
exists (limbs_freeze y); rewrite limbs_freeze_value //=; move: hy hh.
rewrite /holds /is_reduced /limbs_below /= => below [#] -> -> -> -> -> /=.
do 5!(rewrite shr_small 1,2:/# /=).
by rewrite W64.shlMP //= /limbs_freeze /limbs_excess /=; congr; ring.
qed.

lemma pack_limbs (y : limbs) :
  limbs_below y two26 two26 (5 * 2 ^ 53) =>
  pack2 [W64.of_int (y.`1 + y.`2 * 2 ^ 26 + y.`3 * 2 ^ 52);
         W64.of_int (y.`3 %/ 2 ^ 12 + y.`4 * 2 ^ 14 + y.`5 * 2 ^ 40)]
  = W128.of_int (limbs_value y).
proof.
rewrite /limbs_below /= => below; pose low := _ + y.`3 * _; pose high := _ + y.`5 * _.
have -> : limbs_value y = (y.`4 * 2 ^ 14 + y.`5 * 2 ^ 40) * two64 + low.
+ by rewrite /limbs_value /low /=; ring.
apply W2u64.allP; rewrite /= !W2u64.of_int_bits64_div //= divzMDl //; split.
+ by rewrite -(W64.of_int_mod (_ + low)) /= modzMDl; have /= -> := W64.of_int_mod low.
by rewrite /high /low; congr => /#.
qed.

lemma four_sums_correct j sum s :
  hoare[Avx2.mctiny_symmetric_avx2__four_sums :
    ends_as j t sum /\ lane128 j low high = s /\ mask = limb_mask
    ==> pack2 [lane64 j res.`1; lane64 j res.`2] = W128.of_int (sum + s)].
proof.
proc; rewrite /ends_as; elim* => x.
exlim (W64.to_uint (lane64 j low)), (W64.to_uint (lane64 j high)) => lo hi.
pose u := limbs_add x (limbs_of lo hi 0); wp; call (limbs_carry_correct j u).
call (limbs_add_correct j x (limbs_of lo hi 0)); call (limbs_of_correct j lo hi 0).
wp; skip => &hr /= [#] hlo hhi -> product value <- ->.
have [flo fhi] : fits lo /\ fits hi by rewrite hlo hhi !uint_fits.
have is_sum : is_sum u by apply (limbs_add_sum _ _ product); apply (limbs_of_block _ _ _ flo fhi).
rewrite is_sum {1 2 3}hlo {1 2 3}hhi !uint_fits !W64.to_uintK /set0_256 /= => h -> t -> /= h'.
have below := limbs_carry_below u is_sum; rewrite /holds => [#] -> -> -> -> ->.
rewrite shr_small 1,2:/# !W64.shlMP 1..4:// !W64.of_intD' (pack_limbs _ below).
rewrite limbs_carry_value.
rewrite /u limbs_add_value limbs_of_value W128.to_uint_eq !W128.of_uintK /=.
by rewrite -modzDml value modzDml hlo hhi.
qed.
