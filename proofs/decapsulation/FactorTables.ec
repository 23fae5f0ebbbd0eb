(* What the table FACTORS must hold, and a test for it that the prover runs on lists of bits. *)
require import AllCore Bool IntDiv List StdOrder.
from Jasmin require import JUtils JWord.
require import Prelude Spec FieldStatements WordSums FieldRing FieldInverses FieldModuli.
require import PositionBits Monomials TransformLevels.
import IntOrder.

op table_entry (m : int) (table : int -> W256.t) (row l : int) : W16.t =
  W16.init (fun i => i < m /\ (table (row * m + i)).[l]).

(* The rows that have u_j. *)
op level_row (m j : int) : int =
  if j < m - 8 then 2 ^ (m - 8) - 2 ^ (m - 8 - j) else 2 ^ (m - 8) - 1 + (j - (m - 8)).
op level_blocks (m j : int) : int = if j < m - 8 then 2 ^ (m - 9 - j) else 1.

op is_table (m : int) (table : int -> W256.t) : bool =
  has_basis m /\ forall j l, 0 <= j < m - 5 => 0 <= l < 256 =>
  (forall block, 0 <= block < level_blocks m j =>
     table_entry m table (level_row m j + block) l
     = level_u m j (with_bit (l + 2 ^ (9 + j) * block) (level_bit m j) false))
  /\ table_entry m table (2 ^ (m - 8) + 2 + j) l
     = W16.one +^ power (new m) (level_scale m j) (l %/ 2 ^ (13 - m + j)).

(* ---- The test ------------------------------------------------------------------------------- *)

(* It is given `us`, which has each u_j at the positions 1, 2, 4 and so on. `cbv` also works under
   a binder, at great cost, so each loop's body is an operator, to be unfolded after the loop. *)

(* a, a z, a z^2 and so on. *)
op multiples (m : int) (modulus a : bool list) : bool list list =
  orbit (shift_bits m modulus) (take m a) (range 0 m).

(* x, x a, x a^2 and so on, given those. This is `orbit`, without a function as an argument. *)
op powers_from (images : bool list list) (x : bool list) (count : int list) : bool list list =
  with count = [] => []
  with count = _ :: rest => x :: powers_from images (combine images x) rest.

op y_bits (m : int) (modulus : bool list) (us : bool list list list) (j b : int) : bool list =
  if j = 0 then map (fun k => k = m - 1 - b) (range 0 m)
  else let u = nth [] (nth [] us (j - 1)) b in add_bits (combine (multiples m modulus u) u) u.

(* The lanes of an affine function, as a number. `bits` counts down to 0. *)
op affine_plane (start : bool) (step : int -> bool) (bits : int list) : int =
  with bits = [] => b2i start
  with bits = b :: rest =>
    let (low, bound) = (affine_plane start step rest, 2 ^ (2 ^ b)) in
    low + bound * if step b then bound - 1 - low else low.

(* Each bit of s for n lanes, where the bound is 2^n. *)
op run_plane (bound : int) (s : bool list) : int =
  with s = [] => 0
  with s = x :: rest => (if x then bound - 1 else 0) + bound * run_plane bound rest.

op row_has (m : int) (words : int list) (row : int) (plane : int -> int) : bool =
  let vectors = take m (drop (row * m) words) in
  0 <= row /\ all (fun i => nth 0 vectors i = plane i) (range 0 m).

op twiddle_plane (start : bool list) (u : bool list list) (bit i : int) : int =
  affine_plane (nth false start i) (fun b => b <> bit
    /\ nth false (nth [] u b) i) (rev (range 0 8)).

op scale_plane (bound : int) (powers : bool list list) (i : int) : int =
  run_plane bound (map (fun x => if i = 0 then !nth false x i else nth false x i) powers).

op product_passes m modulus (us : bool list list list) (images : bool list list) (j b : int)
  : bool =
  let u = nth [] (nth [] us j) b in
  size u <= m /\ same_bits (combine images u) (y_bits m modulus us j b).

op block_passes (m : int) words (u : bool list list) (j block : int) : bool =
  row_has m words (level_row m j + block)
    (twiddle_plane (combine u (bits_of (2 ^ (9 + j) * block))) u (level_bit m j)).

op level_passes (m : int) (modulus : bool list) (us : bool list list list) words (j : int) : bool =
  let scale = y_bits m modulus us j (level_bit m j) in
  let images = multiples m modulus scale in
  size (nth [] us j) = m /\ has (fun k => nth false scale k) (range 0 16)
  /\ all (product_passes m modulus us images j) (range 0 m)
  /\ all (block_passes m words (nth [] us j) j) (range 0 (level_blocks m j))
  /\ row_has m words (2 ^ (m - 8) + 2 + j)
       (scale_plane (2 ^ (2 ^ (13 - m + j)))
          (powers_from images [true] (range 0 (2 ^ (m - 5 - j))))).

op bit_lists (m : int) (numbers : int list) : bool list list =
  map (fun n => take m (bits_of n)) numbers.

op [opaque smt_opaque] table_passes (m : int) (us : int list list) (words : W256.t list) : bool =
  let modulus = bits_of (W32.to_uint (nth witness MODULI m)) in
  let (lists, numbers) = (map (bit_lists m) us, map W256.to_uint words) in
  all (level_passes m modulus lists numbers) (range 0 (m - 5)).

(* ---- It is sound. --------------------------------------------------------------------------- *)

abbrev modulus_of m = bits_of (W32.to_uint (new m).`Field_modulus).

lemma bit_of_number p b : 0 <= b < 16 => (W16.of_int p).[b] = has_bit p b.
proof.
move=> hb; have := has_bit_mod p 16 b _; first done.
by rewrite W16.of_intwE /W16.int_bit has_bitE /=; move: (_ %/ _) => /#.
qed.

lemma word_of_multiples m a b :
  0 < m <= 16 =>
  word_of (combine (multiples m (modulus_of m) a) b) = multiply (new m) (word_of a) (word_of b).
proof.
move=> hm; have degree : (new m).`Field_degree = m by rewrite /new.
have count : size (range 0 m) = m by rewrite size_range /#.
rewrite /multiples word_of_combine size_orbit count 1:/# multiplyE degree.
apply eq_combination => i hi /=; rewrite (word_of_orbit (times_z (new m))) ?count //.
+ by move=> s; rewrite -word_of_shift degree.
rewrite /shifts; congr; apply W16.wordP => k hk; rewrite bit_element_of degree 1:/# !bit_word_of.
by case (k < m) => low; [rewrite nth_take /# | rewrite nth_out 1:size_take /#].
qed.

lemma powers_are_orbit images x count :
  powers_from images x count = orbit (fun s => combine images s) x count.
proof. by elim: count x => //= count ih x; apply ih. qed.

lemma affine_lanes (r step : int -> bool) n :
  0 <= n => (forall b l, 0 <= b < n => 0 <= l < 2 ^ b => r (l + 2 ^ b) = r l ^^ step b) =>
  0 <= affine_plane (r 0) step (rev (range 0 n)) < 2 ^ (2 ^ n)
  /\ forall l, 0 <= l < 2 ^ n => has_bit (affine_plane (r 0) step (rev (range 0 n))) l = r l.
proof.
elim: n => [_|n hn ih steps].
+ rewrite range_geq // rev_nil /=; split => [/#|l hl].
  by rewrite (_ : l = 0) 1:/# has_bitE /= /#.
have [] := ih _; first by move=> b l hb; apply steps => /#.
rewrite rangeSr // rev_rcons /= exprS //; move: (affine_plane _ _ _) => low small bits.
have {steps ih} next := steps n; have count := gt0_pow2 n; split => [|l hl].
+ rewrite (_ : 2 * 2 ^ n = 2 ^ n + 2 ^ n) 1:/# exprD_nneg 1,2:/#; clear next bits count.
  move: (2 ^ (2 ^ n)) small => e small; pose high := if step n then _ else _.
  have := ler_wpmul2l e _ high (e - 1) _; 1,2: smt().
  by have := mulr_ge0 e high _ _; smt().
rewrite has_bit_cat 1:/# //; case (l < 2 ^ n) => front; first by rewrite bits /#.
rewrite {2}(_ : l = l - 2 ^ n + 2 ^ n) 1:/# next 1,2:/# -bits 1:/#.
by case (step n) => _; rewrite ?has_bit_not /(^^) /#.
qed.

lemma affine_lane (r step : int -> bool) n l :
  0 <= n => 0 <= l < 2 ^ n =>
  (forall b l, 0 <= b < n => 0 <= l < 2 ^ b => r (l + 2 ^ b) = r l ^^ step b) =>
  has_bit (affine_plane (r 0) step (rev (range 0 n))) l = r l.
proof. by move=> hn hl /(affine_lanes r step n hn) [_]; apply. qed.

lemma run_lanes n s l : 0 < n => 0 <= l => has_bit (run_plane (2 ^ n) s) l = nth false s (l %/ n).
proof.
move=> hn; elim: s l => [|x s ih] l hl /=; first by rewrite has_bit0.
rewrite has_bit_cat 1:/#; first by have /# := gt0_pow2 n.
case (l < n) => front.
+ rewrite pdiv_small //=; case x => /=; last by rewrite has_bit0.
  by have /= -> := has_bit_not n 0 l _; rewrite ?has_bit0.
have -> : l %/ n = (l - n) %/ n + 1 by rewrite addzC -divzMDl /#.
by rewrite ih 1:/#; have := divz_ge0 (l - n) n hn; move: (_ %/ n) => /#.
qed.

lemma row_entry m words row plane l x :
  row_has m (map W256.to_uint words) row plane => 0 <= l < 256 => is_element (new m) x =>
  (forall i, 0 <= i < m => has_bit (plane i) l = x.[i]) =>
  table_entry m (nth W256.zero words) row l = x.
proof.
rewrite /row_has /= => -[hr /List.allP planes] hl element bits; apply W16.wordP => i hi.
rewrite /table_entry W16.initiE //=; case (i < m) => low /=; last by rewrite element /new /#.
have /= := planes i _; first by rewrite mem_range /#.
rewrite nth_take 1,2:/# nth_drop 1:mulr_ge0 1..3:/# -bits 1:/# => <-; move: (row * m + i) => k.
have -> : nth 0 (map W256.to_uint words) k = W256.to_uint (nth W256.zero words k).
+ by case (0 <= k < size words) => inside; [apply nth_map | rewrite !nth_out ?size_map].
by rewrite W256.get_to_uint has_bitE; move: (_ %/ _); clear planes bits => /#.
qed.

(* The list has u_j at the positions 1, 2, 4 and so on. *)
op lists_u (m j : int) (u : bool list list) : bool =
  size u = m /\ forall b, 0 <= b < m => word_of (nth [] u b) = level_u m j (2 ^ b).

lemma word_of_y m us j b :
  0 < m <= 16 => 0 <= j => 0 <= b < m => (0 < j => lists_u m (j - 1) (nth [] us (j - 1))) =>
  word_of (y_bits m (modulus_of m) us j b) = level_y m j (2 ^ b).
proof.
move=> hm hj hb earlier; rewrite /y_bits; case (j = 0) => [->|ne] /=.
+ apply W16.wordP => k hk; rewrite level_y0 bit_point 1:/# has_bit_power 1:/# bit_word_of.
  case (k < m) => low; last by rewrite nth_out 1:size_map 1:size_range /#.
  by rewrite (nth_map 0) 1:size_range 1:/# nth_range /#.
have [_ listed] := earlier _; first smt().
by rewrite word_of_add word_of_multiples // listed // (level_yS m (j - 1)) 1:/#.
qed.

lemma levels_are_listed m us words j :
  12 <= m <= 13 => (forall j, 0 <= j < m - 5 => level_passes m (modulus_of m) us words j) =>
  0 <= j < m - 5 => level_scale m j <> W16.zero /\ lists_u m j (nth [] us j).
proof.
move=> hm pass [j0]; elim/sintind: j j0 => j j0 ih top.
have hf : is_field (new m) by apply moduli_give_fields => /#.
have ys : forall b, 0 <= b < m => word_of (y_bits m (modulus_of m) us j b) = level_y m j (2 ^ b).
+ by move=> b hb; apply word_of_y => // [/#|j1]; have [] // := ih (j - 1) _ _; clear pass ih; smt().
have := pass j _; first done.
clear ih pass; rewrite /level_passes; zeta => -[sized [/List.hasP [k [/mem_range hk /= on]] []]].
move=> /List.allP products _; have bit : 0 <= level_bit m j < m by clear products ys on; smt().
have nonzero : level_scale m j <> W16.zero.
+ rewrite /level_scale -ys //; apply/negP => /W16.wordP /(_ k hk).
  by rewrite bit_word_of hk on.
split => //; split => // b hb; have := products b _; first exact/mem_range.
rewrite /product_passes /= => -[short /word_of_same].
rewrite word_of_multiples 1:/# !ys // /level_u => <-; clear products ys on.
rewrite (mulC _ (level_y _ _ _)) (mulK _ _ (level_scale m j)) //; last by apply element_y => /#.
by move=> i; rewrite /new /= bit_word_of => high; rewrite nth_out /#.
qed.

lemma twiddle_lanes m j u block i l :
  has_basis m => 0 <= j < m - 5 => lists_u m j u => 0 <= i < m => 0 <= l < 256 =>
  has_bit (twiddle_plane (combine u (bits_of (2 ^ (9 + j) * block))) u (level_bit m j) i) l
  = (level_u m j (with_bit (l + 2 ^ (9 + j) * block) (level_bit m j) false)).[i].
proof.
move=> hb hj [sized listed] hi hl; have [hm _] := hb; rewrite /twiddle_plane.
have linear : is_linear m (level_u m j) by apply linear_u => /#.
have bits : forall s, nth false s i = (word_of s).[i] by move=> s; rewrite bit_word_of /#.
pose r := fun l => (level_u m j (with_bit (l + 2 ^ (9 + j) * block) (level_bit m j) false)).[i].
have -> : nth false (combine u (bits_of (2 ^ (9 + j) * block))) i = r 0.
+ rewrite /r with_bit_id; first by rewrite has_bit_cat 1:/# 1:/= 1:gt0_pow2 // has_bit0 /#.
  rewrite bits /= word_of_combine 1:/# sized word_of_bits linear; congr.
  by apply eq_below => b low /=; rewrite listed // bit_of_number //; move: low hm; clear; smt().
apply (affine_lane r _ 8 l); [done | done |].
move=> b k low hk /=; have {hi} small : 0 <= b < m by move: low hm; clear; smt().
rewrite bits listed // /r !u_flips // (addzAC k).
have off : !has_bit (k + 2 ^ (9 + j) * block) b.
+ clear listed bits linear r; have := ler_weexpn2l 2 _ b (9 + j) _; 1,2: smt().
  by move=> le; rewrite has_bit_cat 1,2:/# ifT 1:/# (has_bit_high b) /#.
move: (k + _) off => p off; have -> : p + 2 ^ b = with_bit p b true by rewrite /with_bit off.
rewrite (linear_with_bit _ _ _ _ _ linear) 1:/# has_with_bit 1:/# off /= (eq_sym b).
case (level_bit m j = b) => [<<-|_] /=; first by rewrite u_at_own_bit // off /= /(^^) /#.
by rewrite -!W16.xorwE; congr; rewrite -!W16.xorwA (W16.xorwC (level_u m j (2 ^ b))).
qed.

lemma table_is_sound m us words table :
  12 <= m <= 13 => table = nth W256.zero words => table_passes m us words => is_table m table.
proof.
move=> hm ->; rewrite /table_passes /= (_ : nth witness MODULI m = (new m).`Field_modulus).
+ by rewrite /new.
move: (map _ us) => lists; pose numbers := map W256.to_uint words; move=> /List.allP each.
have {each} pass : forall j, 0 <= j < m - 5 => level_passes m (modulus_of m) lists numbers j.
+ by move=> j hj; apply/each/mem_range.
have listed : forall j, 0 <= j < m - 5 => level_scale m j <> W16.zero
  /\ lists_u m j (nth [] lists j).
+ by move=> j; apply (levels_are_listed m lists numbers j hm pass).
have hb : has_basis m by split => // j /listed [].
have hf := basis_field m hb; split => // j l hj hl; have := pass j hj; clear pass.
rewrite /level_passes; zeta => -[_ [_ [_ [/List.allP twiddles scales]]]]; split.
+ move=> block /mem_range /twiddles; rewrite /block_passes => row;
    apply (row_entry _ _ _ _ _ _ row hl).
  + exact element_multiply.
  by move=> i hi; have [_ list] := listed j hj;
    exact (twiddle_lanes m j _ block i l hb hj list hi hl).
apply (row_entry _ _ _ _ _ _ scales hl); clear twiddles scales.
+ by apply element_xor; [apply field_one | apply element_power].
have inside : 0 <= l %/ 2 ^ (13 - m + j) < size (range 0 (2 ^ (m - 5 - j))).
+ rewrite size_range /= ler_maxr 1:expr_ge0 // divz_ge0 ?ltz_divLR ?gt0_pow2 //.
  by rewrite -exprD_nneg 1,2:/# (_ : m - 5 - j + (13 - m + j) = 8) 1:/#.
move=> i hi; rewrite /scale_plane powers_are_orbit.
rewrite run_lanes ?gt0_pow2 // 1:/# (nth_map []) 1:size_orbit //; beta.
have -> : forall s, nth false s i = (word_of s).[i] by move=> s; rewrite bit_word_of /#.
rewrite (word_of_orbit (fun y => multiply (new m) y (level_scale m j))) //.
+ move=> s; rewrite word_of_multiples 1:/# word_of_y; 1..3: smt().
  + by move=> j1; have [] // := listed (j - 1) _; smt().
  exact mulC.
by rewrite word_of_one /power W16.xorwE W16.nth_one; case (i = 0).
qed.
