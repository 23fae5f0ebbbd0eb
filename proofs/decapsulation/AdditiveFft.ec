(* The butterflies evaluate a polynomial in the basis X, and their transposes sum the X_k. *)
require import AllCore Bool IntDiv List StdOrder.
from Jasmin require import JUtils JWord.
require import Prelude Spec FieldStatements WordSums FieldRing FieldInverses.
require import PositionBits Monomials TransformLevels.

(* What the two transforms compute. *)
op basis_values (m : int) (a : int -> W16.t) (p : int) : W16.t =
  sum_below (fun k => multiply (new m) (a k) (basis_at m k p)) (2 ^ (m - 5)).

op basis_sums (m : int) (v : int -> W16.t) (k : int) : W16.t =
  sum_below (fun p => multiply (new m) (v p) (basis_at m k p)) (2 ^ m).

(* A butterfly with the factor u, and its transpose: the higher output, or the lower. *)
op butterfly_output (f : Field) (transposed higher : bool) (u low high : W16.t) : W16.t =
  if transposed then (if higher then high +^ multiply f u (low +^ high) else low +^ high)
  else if higher then high +^ (low +^ multiply f u high) else low +^ multiply f u high.

op after_level (m : int) (transposed : bool) (j : int) (v : int -> W16.t) (p : int) : W16.t =
  butterfly_output (new m) transposed (has_bit p (level_bit m j))
    (level_u m j (with_bit p (level_bit m j) false))
    (v (with_bit p (level_bit m j) false)) (v (with_bit p (level_bit m j) true)).

(* The term from which a position starts. *)
op term_of (m p : int) : int = from_bits (fun j => has_bit p (level_bit m j)) (m - 5).

(* The sum of the first n values that `source` takes to k. *)
op gathered (source : int -> int) (n : int) (v : int -> W16.t) (k : int) : W16.t =
  sum_below (fun p => if source p = k then v p else W16.zero) n.

(* -------------------------------------------------------------------- *)
(* Once the levels from j on are done, term k counts at p with the product of these. *)
op share (m j k p i : int) : W16.t =
  if i < j then (if has_bit k i = has_bit p (level_bit m i) then W16.one else W16.zero)
  else if has_bit k i then level_u m i p else W16.one.

op partial_values (m j : int) (a : int -> W16.t) (p : int) : W16.t =
  sum_below (fun k => multiply (new m) (a k) (product_below (new m) (share m j k p) (m - 5)))
    (2 ^ (m - 5)).

lemma partial_start m a p :
  has_basis m => are_elements (new m) a => partial_values m (m - 5) a p = a (term_of m p).
proof.
move=> hb ha; have hf := basis_field m hb; have [hm _] := hb.
have within : 0 <= term_of m p < 2 ^ (m - 5) by apply from_bits_range => /#.
have bits : forall i, 0 <= i < m - 5 => has_bit (term_of m p) i = has_bit p (level_bit m i).
+ by move=> i hi; rewrite has_from_bits 1:/# hi.
rewrite /partial_values (below_only _ _ (term_of m p)) //=; last first.
+ rewrite product_ones //; last exact/mulr1/ha.
  by move=> i hi; rewrite /share bits /#.
move=> k hk ne; have [i [hi differs]] :
  exists i, 0 <= i < m - 5 /\ has_bit k i <> has_bit (term_of m p) i.
+ by have := eq_from_bits (m - 5) k (term_of m p) _ hk within; smt().
rewrite (product_apart _ i (fun n => if n = i then W16.one else share m (m - 5) k p n)) //.
by rewrite {1}/share -bits // differs ifT 1:/# /= mul0r mulr0.
qed.

lemma partial_step m j a :
  has_basis m => 0 <= j < m - 5 =>
  after_level m false j (partial_values m (j + 1) a) = partial_values m j a.
proof.
move=> hb hj; have hf := basis_field m hb; have [hm _] := hb; apply fun_ext => p.
pose rest := fun k =>
  product_below (new m) (fun i => if i = j then W16.one else share m j k p i) (m - 5).
pose part := fun x => sum_below (fun k =>
  if has_bit k j = x then multiply (new m) (a k) (rest k) else W16.zero) (2 ^ (m - 5)).
have halves : forall x, partial_values m (j + 1) a (with_bit p (level_bit m j) x) = part x.
+ move=> x; apply eq_below => k _ /=.
  rewrite (product_apart _ j (fun i => if i = j then W16.one else share m j k p i)) //.
  + move=> i hi /=; case (i = j) => // ne; rewrite /share has_with_bit 1:/#.
    by case (i < j) => low; [rewrite !(ifT (i < _)) /# | rewrite u_ignores // /#].
  rewrite {1}/share ifT 1:/# has_with_bit 1:/# /=.
  by case (has_bit k j = x) => _; rewrite ?mul0r ?mulr0 // mul1r ?element_product.
have -> : partial_values m j a p = part false +^ multiply (new m) (level_u m j p) (part true).
+ rewrite /part mul_below below_xor; apply eq_below => k _ /=.
  rewrite (product_apart _ j (fun i => if i = j then W16.one else share m j k p i)) // {1}/share /=.
  by case (has_bit k j) => _ /=; [apply mulCA | rewrite mulr0 mul1r ?element_product].
rewrite /after_level /butterfly_output /= !halves u_flips //; case (has_bit p _) => //=.
rewrite mulDl mul1r; last by rewrite W16.xorwC -!W16.xorwA.
by apply element_over => k /=; case (has_bit k j = true) => _;
  [apply element_multiply | apply element0].
qed.

lemma levels_evaluate m a :
  has_basis m => are_elements (new m) a =>
  foldr (after_level m false) (fun p => a (term_of m p)) (range 0 (m - 5)) = basis_values m a.
proof.
move=> hb ha; have [hm _] := hb.
have down : forall n, 0 <= n => n <= m - 5 =>
  foldr (after_level m false) (fun p => a (term_of m p)) (range (m - 5 - n) (m - 5))
  = partial_values m (m - 5 - n) a.
+ elim => [_|n hn ih top]; first by rewrite range_geq //=; apply fun_ext => p;
    rewrite partial_start.
  rewrite range_ltn 1:/# /= -(partial_step m (m - 5 - (n + 1))) // 1:/#.
  by rewrite (_ : m - 5 - (n + 1) + 1 = m - 5 - n) 1:/# ih 1:/#.
have := down (m - 5) _ _; 1,2: smt().
rewrite (_ : m - 5 - (m - 5) = 0) 1:/# => ->; apply fun_ext => p.
by apply eq_below => k _ /=; congr; apply eq_product => i hi; rewrite /share ifF 1:/#.
qed.

(* -------------------------------------------------------------------- *)
lemma level_transposes m j :
  12 <= m <= 13 => 0 <= j < m - 5 =>
  are_transposes (new m) (2 ^ m) (after_level m false j) (after_level m true j).
proof.
move=> hm hj a b; have bit : 0 <= level_bit m j < m by smt().
rewrite /inner (below_pairs m (level_bit m j)) // eq_sym (below_pairs m (level_bit m j)) //.
apply eq_below => p _ /=; case (has_bit p (level_bit m j)) => // off.
rewrite /after_level has_with_bit 1:/# !with_bit_twice 1,2:/# (with_bit_id p _ false) ?off //.
move: (level_u _ _ _) (with_bit _ _ _) => u q; rewrite /butterfly_output /=.
rewrite !mulDl !mulDr !(mulCA _ _ u) !mulA.
by apply W16.wordP => i _ /=; rewrite /(^^); clear; smt().
qed.

lemma inner_gathered f source n count a v :
  (forall p, 0 <= p < n => 0 <= source p < count) =>
  inner f count a (gathered source n v) = inner f n (fun p => a (source p)) v.
proof.
move=> within; rewrite /inner /gathered.
rewrite (eq_below _ (fun k => sum_below (fun p =>
  multiply f (a k) (if source p = k then v p else W16.zero)) n)) => [k _ /=|];
    first exact mul_below.
rewrite below_exchange; apply eq_below => p hp /=.
by rewrite (below_only _ _ (source p)) ?within //= => k _; rewrite eq_sym => ->; apply mulr0.
qed.

lemma element_level m transposed j v :
  are_elements (new m) v => are_elements (new m) (after_level m transposed j v).
proof.
move=> hv p; rewrite /after_level /butterfly_output.
move: (with_bit _ _ false) (with_bit _ _ true) (has_bit _ _) => low high higher.
have sum := element_xor (new m); have product := element_multiply (new m).
by have := hv low; have := hv high; clear hv; case: transposed; case: higher => /=; smt().
qed.

lemma transposed_levels_sum m v k :
  has_basis m => are_elements (new m) v => 0 <= k < 2 ^ (m - 5) =>
  gathered (term_of m) (2 ^ m) (foldl (fun v j => after_level m true j v) v (range 0 (m - 5))) k
  = basis_sums m v k.
proof.
move=> hb hv hk; have hf := basis_field m hb; have [hm _] := hb.
rewrite -(inner_unit (new m) (2 ^ (m - 5)) k (gathered _ _ _)) //.
+ apply element_over => p /=; case (term_of m p = k) => _; last exact element0.
  by elim: (range 0 (m - 5)) v hv => [|j s ih] v hv /=; [apply hv | apply/ih/element_level].
rewrite inner_gathered => [p _|]; first by apply from_bits_range => /#.
have /= <- := transposed_foldr (new m) (2 ^ m) (after_level m false) (after_level m true)
  (range 0 (m - 5)) _ (fun p => unit_at k (term_of m p)) v.
+ by move=> j /mem_range; apply level_transposes.
rewrite (levels_evaluate m (unit_at k)) ?unit_elements //; apply eq_below => p _ /=; rewrite mulC;
  congr.
by apply (inner_unit _ _ k (fun k => basis_at m k p)) => //; apply element_product.
qed.

lemma sums_transpose_values m a v :
  inner (new m) (2 ^ (m - 5)) a (basis_sums m v) = inner (new m) (2 ^ m) v (basis_values m a).
proof.
rewrite /inner (eq_below _ (fun k => sum_below (fun p =>
  multiply (new m) (a k) (multiply (new m) (v p) (basis_at m k p))) (2 ^ m))) => [k _ /=|].
+ exact mul_below.
rewrite below_exchange; apply eq_below => p _ /=; rewrite /basis_values mul_below.
by apply eq_below => k _ /=; apply mulCA.
qed.
