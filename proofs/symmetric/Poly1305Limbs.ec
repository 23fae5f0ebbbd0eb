(* Poly1305's arithmetic on five integer limbs, of which limb i counts 2^(26 i). *)
require import AllCore IntDiv List StdOrder.
require import Poly1305Spec.
import IntOrder.

abbrev two26 = 67108864.
abbrev two32 = 4294967296.
abbrev two64 = 18446744073709551616.
abbrev two130 = 1361129467683753853853498429727072845824.

type limbs = int * int * int * int * int.

op limbs_value (x : limbs) : int =
  x.`1 + two26 * (x.`2 + two26 * (x.`3 + two26 * (x.`4 + two26 * x.`5))).

(* Bounds on the first limb, the three in the middle, and the last. *)
op limbs_below (x : limbs) (a b c : int) : bool =
  0 <= x.`1 < a /\ 0 <= x.`2 < b /\ 0 <= x.`3 < b /\ 0 <= x.`4 < b /\ 0 <= x.`5 < c.

(* The bounds at each stage of a step. *)
op is_key (x : limbs) = limbs_below x two26 two26 (2 ^ 20).
op is_block (x : limbs) = limbs_below x two26 (2 ^ 50) two26.
op is_product (x : limbs) = limbs_below x (2 ^ 59) (2 ^ 59) (5 * 2 ^ 52).
op is_sum (x : limbs) = limbs_below x (2 ^ 60) (2 ^ 60) (2 ^ 55).
op is_reduced (x : limbs) = limbs_below x two32 two26 two26.

(* ---- Splitting and adding ------------------------------------------------------------------- *)
op limbs_of (low high top : int) : limbs =
  (low %% two26, low %/ two26, high * 4096 %% two26, high %/ 16384, top).

lemma limbs_of_value low high top :
  limbs_value (limbs_of low high top) = low + two64 * high + 2 ^ 104 * top.
proof.
rewrite /limbs_value /limbs_of /=; have /= <- := mulz_modl 4096 high 16384 _ => //.
by rewrite !modzE; ring.
qed.

lemma limbs_of_block low high top :
  0 <= low < two64 => 0 <= high < two64 => 0 <= top < two26 => is_block (limbs_of low high top).
proof. by rewrite /is_block /limbs_below /limbs_of /= /#. qed.

op limbs_add (x y : limbs) : limbs =
  (x.`1 + y.`1, x.`2 + y.`2, x.`3 + y.`3, x.`4 + y.`4, x.`5 + y.`5).

lemma limbs_add_value x y : limbs_value (limbs_add x y) = limbs_value x + limbs_value y.
proof. by rewrite /limbs_value /limbs_add /=; ring. qed.

lemma limbs_add_sum x y : is_product x => is_block y => is_sum (limbs_add x y).
proof. by rewrite /is_product /is_block /is_sum /limbs_below /limbs_add /= /#. qed.

lemma block_is_sum x : is_block x => is_sum x.
proof. by rewrite /is_block /is_sum /limbs_below /= /#. qed.

lemma product_is_sum x : is_product x => is_sum x.
proof. by rewrite /is_product /is_sum /limbs_below /= /#. qed.

(* ---- Carrying ------------------------------------------------------------------------------- *)
op limbs_carry (x : limbs) : limbs =
  let b = x.`2 + x.`1 %/ two26 in
  let c = x.`3 + b %/ two26 in
  let d = x.`4 + c %/ two26 in
  (x.`1 %% two26, b %% two26, c %% two26, d %% two26, x.`5 + d %/ two26).

lemma limbs_carry_value x : limbs_value (limbs_carry x) = limbs_value x.
proof. by rewrite /limbs_value /limbs_carry /= !modzE; ring. qed.

lemma limbs_carry_below x : is_sum x => limbs_below (limbs_carry x) two26 two26 (5 * 2 ^ 53).
proof. by rewrite /is_sum /limbs_below /limbs_carry /= /#. qed.

lemma limbs_carry_key x : is_sum x => limbs_value x < 2 ^ 124 => is_key (limbs_carry x).
proof.
move/limbs_carry_below; rewrite -limbs_carry_value; move: (limbs_carry x) => y.
by rewrite /is_key /limbs_below /limbs_value /= /#.
qed.

op limbs_reduce (x : limbs) : limbs =
  let h = limbs_carry x in (h.`1 + 5 * (h.`5 %/ two26), h.`2, h.`3, h.`4, h.`5 %% two26).

lemma limbs_reduce_value x :
  limbs_value (limbs_reduce x) %% prime1305 = limbs_value x %% prime1305.
proof.
rewrite -(limbs_carry_value x) /limbs_reduce; move: (limbs_carry x) => h.
by rewrite -(modzMDr (h.`5 %/ two26)); do 2!congr; rewrite /limbs_value /= modzE; ring.
qed.

lemma limbs_reduce_reduced x : is_sum x => is_reduced (limbs_reduce x).
proof.
move/limbs_carry_below; rewrite /limbs_reduce; move: (limbs_carry x) => h.
by rewrite /is_reduced /limbs_below /= /#.
qed.

(* ---- Multiplying ---------------------------------------------------------------------------- *)
op limbs_five (r : limbs) : limbs = (5 * r.`1, 5 * r.`2, 5 * r.`3, 5 * r.`4, 5 * r.`5).

op limbs_multiply (h r : limbs) : limbs =
  (h.`1 * r.`1 + 5 * (h.`2 * r.`5 + h.`3 * r.`4 + h.`4 * r.`3 + h.`5 * r.`2),
   h.`1 * r.`2 + h.`2 * r.`1 + 5 * (h.`3 * r.`5 + h.`4 * r.`4 + h.`5 * r.`3),
   h.`1 * r.`3 + h.`2 * r.`2 + h.`3 * r.`1 + 5 * (h.`4 * r.`5 + h.`5 * r.`4),
   h.`1 * r.`4 + h.`2 * r.`3 + h.`3 * r.`2 + h.`4 * r.`1 + 5 * (h.`5 * r.`5),
   h.`1 * r.`5 + h.`2 * r.`4 + h.`3 * r.`3 + h.`4 * r.`2 + h.`5 * r.`1).

lemma limbs_multiply_value h r :
  limbs_value (limbs_multiply h r) %% prime1305 = limbs_value h * limbs_value r %% prime1305.
proof.
rewrite -(modzMDr (h.`2 * r.`5 + h.`3 * r.`4 + h.`4 * r.`3 + h.`5 * r.`2
  + two26 * (h.`3 * r.`5 + h.`4 * r.`4 + h.`5 * r.`3
  + two26 * (h.`4 * r.`5 + h.`5 * r.`4 + two26 * (h.`5 * r.`5))))).
by do 2!congr; rewrite /limbs_value /limbs_multiply /=; ring.
qed.

(* A limb of h times each limb of r. *)
lemma row_below (bound x : int) r :
  0 <= x < bound => is_key r =>
  limbs_below (x * r.`1, x * r.`2, x * r.`3, x * r.`4, x * r.`5)
    (bound * two26) (bound * two26) (bound * 2 ^ 20).
proof.
move=> hx; have one : forall (y b : int), 0 <= y < b => 0 <= x * y < bound * b.
+ by move=> y b hy; rewrite mulr_ge0 3:ltr_pmul /#.
by move=> [/one ? [/one ? [/one ? [/one ? /one ?]]]]; rewrite /limbs_below /=; do !(split => //).
qed.

lemma limbs_multiply_product h r : is_reduced h => is_key r => is_product (limbs_multiply h r).
proof.
move=> [h1 [h2 [h3 [h4 h5]]]] key; move: (row_below _ _ r h1 key) (row_below _ _ r h2 key).
move: (row_below _ _ r h3 key) (row_below _ _ r h4 key) (row_below _ _ r h5 key).
by clear; rewrite /is_product /limbs_below /limbs_multiply /= /#.
qed.

(* One step of Horner's rule. *)
lemma step_value x y low high top :
  is_product x => is_key y => 0 <= low < two64 => 0 <= high < two64 => 0 <= top < two26 =>
  let s = limbs_add x (limbs_of low high top) in
  let product = limbs_multiply (limbs_reduce s) y in
  is_sum s /\ is_reduced (limbs_reduce s) /\ is_product product
  /\ limbs_value product %% prime1305
     = (limbs_value x %% prime1305 + (low + two64 * high + 2 ^ 104 * top)) * limbs_value y
       %% prime1305.
proof.
move=> hx hy hl hh ht s; have sum := limbs_add_sum _ _ hx (limbs_of_block _ _ _ hl hh ht).
have reduced := limbs_reduce_reduced s sum; zeta.
rewrite reduced (limbs_multiply_product _ y reduced hy) limbs_multiply_value -modzMml.
by rewrite limbs_reduce_value /s sum limbs_add_value limbs_of_value -modzDml modzMml.
qed.

(* ---- The least residue ---------------------------------------------------------------------- *)
op limbs_excess (h : limbs) : int =
  (((((5 + h.`1) %/ two26 + h.`2) %/ two26 + h.`3) %/ two26 + h.`4) %/ two26 + h.`5) %/ two26.

lemma limbs_excessE h : limbs_excess h = (limbs_value h + 5) %/ two130.
proof.
rewrite (_ : two130 = two26 * (two26 * (two26 * (two26 * two26)))) // !divz_mul //.
have step : forall a b, (a + two26 * b) %/ two26 = a %/ two26 + b by smt().
by rewrite /limbs_value addzC addzA step addzA step addzA step addzA step.
qed.

op limbs_freeze (h : limbs) : limbs = (h.`1 + 5 * limbs_excess h, h.`2, h.`3, h.`4, h.`5).

lemma limbs_freeze_value h :
  is_reduced h =>
  is_product (limbs_freeze h)
  /\ limbs_value (limbs_freeze h) %% two128 = limbs_value h %% prime1305 %% two128.
proof.
move=> reduced; have range : 0 <= limbs_value h < two130 + two32.
+ by move: reduced; rewrite /is_reduced /limbs_below /limbs_value /#.
have excess : limbs_excess h = b2i (prime1305 <= limbs_value h) by rewrite limbs_excessE /#.
split; first by move: reduced; rewrite /is_product /limbs_freeze /limbs_below excess /= /#.
have -> : limbs_value (limbs_freeze h) = limbs_value h + 5 * limbs_excess h.
+ by rewrite /limbs_value /limbs_freeze /=; ring.
rewrite excess; move: (limbs_value h) range => v range; clear reduced excess.
case (prime1305 <= v) => ?; last by rewrite b2i0 (pmod_small v prime1305) 1:/#.
by rewrite b2i1 (_ : v %% prime1305 = -4 * two128 + (v + 5)) 1:/# -mulNr modzMDl.
qed.
