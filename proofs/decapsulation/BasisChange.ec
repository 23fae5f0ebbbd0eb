(* Scaling and dividing by u^2 + u take a polynomial to the basis X. The transposed steps take the
   sums of the X_k to power sums. *)
require import AllCore Bool IntDiv List StdOrder.
from Jasmin require import JUtils JWord.
require import Prelude Spec FieldStatements WordSums FieldRing FieldInverses Polynomials.
require import PositionBits Monomials TransformLevels AdditiveFft.

(* Which quarter of its run of 4 * 2^b terms k is in, from 0 to 3. *)
op quarter (b k : int) : int = b2i (has_bit k b) + 2 * b2i (has_bit k (b + 1)).

(* Adds quarter q + d of each run to its quarter q. *)
op add_quarter (b q d : int) (a : int -> W16.t) (k : int) : W16.t =
  a k +^ if quarter b k = q then a (k + d * 2 ^ b) else W16.zero.

op divided_runs (b : int) (a : int -> W16.t) = add_quarter b 1 1 (add_quarter b 2 1 a).

op multiplied_runs (b : int) (a : int -> W16.t) = add_quarter b 3 (-1) (add_quarter b 2 (-1) a).

op scaled_terms (m j : int) (a : int -> W16.t) (k : int) : W16.t =
  multiply (new m) (power (new m) (level_scale m j) (k %/ 2 ^ j)) (a k).

op basis_level (m j : int) (a : int -> W16.t) =
  foldr divided_runs (scaled_terms m j a) (range j (m - 6)).

op sums_level (m j : int) (a : int -> W16.t) =
  scaled_terms m j (foldl (fun a b => multiplied_runs b a) a (range j (m - 6))).

op in_basis (m : int) (a : int -> W16.t) = foldl (fun a j => basis_level m j a) a (range 0 (m - 5)).

op as_power_sums (m : int) (a : int -> W16.t) = foldr (sums_level m) a (range 0 (m - 5)).

op agree_below (n : int) (a b : int -> W16.t) : bool = forall k, 0 <= k < n => a k = b k.

(* -------------------------------------------------------------------- *)
lemma quarter_move n b k d :
  0 <= b => b + 2 <= n => 0 <= k < 2 ^ n => d = 1 \/ d = -1 => 0 <= quarter b k + d < 4 =>
  0 <= k + d * 2 ^ b < 2 ^ n /\ quarter b (k + d * 2 ^ b) = quarter b k + d
  /\ forall i, i <> b => i <> b + 1 => has_bit (k + d * 2 ^ b) i = has_bit k i.
proof.
move=> hb hn hk hd hq.
have -> : k + d * 2 ^ b = with_bit (with_bit k b (!has_bit k b)) (b + 1) (2 <= quarter b k + d).
+ rewrite {1}/with_bit has_with_bit // exprS // /with_bit; move: (2 ^ b) => e; clear hk.
  by case: hd hq => -> /#.
split; first by rewrite !with_bit_range // /#.
by clear hk; split => [|i]; rewrite 1?{1}/quarter !has_with_bit /#.
qed.

lemma quarter_transposes f n b q :
  0 <= b => b + 2 <= n => 0 <= q < 3 =>
  are_transposes f (2 ^ n) (add_quarter b q 1) (add_quarter b (q + 1) (-1)).
proof.
move=> hb hn hq a c; rewrite /inner /add_quarter.
rewrite (eq_below _ (fun k => multiply f (a k) (c k)
  +^ if quarter b k = q then multiply f (a (k + 2 ^ b)) (c k) else W16.zero)) => [k _ /=|].
+ by rewrite mulDl; case (quarter b k = q); rewrite ?mul0r.
rewrite -below_xor (below_matched (fun k => quarter b k = q) (fun k => quarter b k = q + 1)
  (fun k => k + 2 ^ b) (fun k => k - 2 ^ b) (fun k => multiply f (a (k + 2 ^ b)) (c k))
  (fun k => multiply f (a k) (c (k - 2 ^ b)))) => [k hk /= on|k hk /= on|].
+ by have /= [#] := quarter_move n b k 1 hb hn hk _ _; smt().
+ by have /= [#] := quarter_move n b k (-1) hb hn hk _ _; smt().
rewrite below_xor; apply eq_below => k _ /=; rewrite mulDr.
by case (quarter b k = q + 1); rewrite ?mulr0 /#.
qed.

lemma basis_transposes m : are_transposes (new m) (2 ^ (m - 5)) (in_basis m) (as_power_sums m).
proof.
apply (transposed_foldl _ _ (basis_level m) (sums_level m)) => j /mem_range hj a c.
have /= := transposed_foldr (new m) (2 ^ (m - 5)) divided_runs multiplied_runs (range j (m - 6)) _
  (scaled_terms m j a) c.
+ move=> b /mem_range hb x y; rewrite /divided_runs /multiplied_runs.
  by rewrite (quarter_transposes _ _ b 1) 1..3:/# (quarter_transposes _ _ b 2) 1..3:/#.
rewrite /basis_level /sums_level => ->; apply eq_below => k _ /=.
by rewrite /scaled_terms -mulA mulCA.
qed.

(* -------------------------------------------------------------------- *)
(* Any first terms of the result determine as many of the argument, and the reverse. *)
op is_triangular (m : int) (step : (int -> W16.t) -> int -> W16.t) : bool =
  (forall a, are_elements (new m) a => are_elements (new m) (step a))
  /\ forall n a c, n <= 2 ^ (m - 5) => are_elements (new m) a => are_elements (new m) c =>
     (agree_below n (step a) (step c) <=> agree_below n a c).

lemma triangular_both m g h :
  is_triangular m g => is_triangular m h => is_triangular m (fun a => g (h a)).
proof.
move=> [eg tg] [eh th]; split => [a ha|n a c hn ha hc] /=; first exact/eg/eh.
by rewrite tg ?eh // th.
qed.

lemma triangular_quarter m b q :
  0 <= b < m - 6 => 0 < q < 4 => is_triangular m (add_quarter b q (-1)).
proof.
move=> hb hq; split => [a ha k|n a c hn _ _].
+ by apply element_xor; [apply ha | case (quarter b k = q) => _; [apply ha | apply element0]].
have earlier : forall k, 0 <= k < n => quarter b k = q => 0 <= k + (-1) * 2 ^ b < k.
+ move=> k hk on; have [+ _] := quarter_move (m - 5) b k (-1) _ _ _ _ _; 1..5: smt().
  by move: (2 ^ b) (gt0_pow2 b) => /#.
rewrite /agree_below /add_quarter; move: ((-1) * 2 ^ b) earlier => d earlier; clear hn.
split => same; last by move=> k hk; have := earlier k hk; case (quarter b k = q) => /#.
move=> k [k0]; elim/sintind: k k0 => k k0 ih top; have := same k _; first done.
case (quarter b k = q) => //= on; have e := earlier k _ on; first done.
by rewrite (ih (k + d)) // 1:/# => /xor_eq0; rewrite xor_middle /= xor_eq0.
qed.

lemma triangular_runs m steps :
  (forall b, b \in steps => 0 <= b < m - 6) =>
  is_triangular m (fun a => foldl (fun a b => multiplied_runs b a) a steps).
proof.
elim: steps => [//|b steps ih] each /=.
apply (triangular_both m (fun a => foldl (fun a b => multiplied_runs b a) a steps)
  (multiplied_runs b)); first by apply ih => i hi; apply each; right.
have hb : 0 <= b < m - 6 by apply each.
by apply (triangular_both m (add_quarter b 3 (-1)) (add_quarter b 2 (-1)));
  apply triangular_quarter.
qed.

lemma triangular_level m j : has_basis m => 0 <= j < m - 5 => is_triangular m (sums_level m j).
proof.
move=> hb hj; have hf := basis_field m hb; have [hm scales] := hb.
apply (triangular_both m (scaled_terms m j)
  (fun a => foldl (fun a b => multiplied_runs b a) a (range j (m - 6)))); last first.
+ by apply triangular_runs => b /mem_range /#.
split => [a _ k|n a c _ ha hc]; first exact element_multiply.
split => same k hk; have := same k hk; rewrite /scaled_terms; last by move=> ->.
pose s := power _ _ _; have hs : is_element (new m) s by apply element_power.
have s0 : s <> W16.zero.
+ by apply power_neq0; rewrite ?scales ?element_y ?divz_ge0 ?gt0_pow2 // /#.
move=> e; rewrite -(mulK _ _ _ hf (ha k) hs s0) (mulC _ (a k)) e (mulC _ s).
exact (mulK _ _ _ hf (hc k) hs s0).
qed.

lemma sums_are_triangular m : has_basis m => is_triangular m (as_power_sums m).
proof.
move=> hb; rewrite /as_power_sums.
have : forall j, j \in range 0 (m - 5) => 0 <= j < m - 5 by move=> j /mem_range.
elim: (range 0 (m - 5)) => [//|j steps ih] each /=.
apply (triangular_both m (sums_level m j) (fun a => foldr (sums_level m) a steps)).
+ by apply triangular_level => //; apply each.
by apply ih => i hi; apply each; right.
qed.

(* -------------------------------------------------------------------- *)
(* The quarters hold 1, A, A^2 + A and their product, and then 1, A, A^2 and A^3. *)
lemma multiplied_monomials f n b g h k :
  is_field f => 0 <= b => b + 2 <= n => 0 <= k < 2 ^ n => g (b + 1) = square_plus f (g b) =>
  (forall i, 0 <= i < n => h i = if i = b + 1 then square f (g b) else g i) =>
  multiplied_runs b (monomial f g n) k = monomial f h n k.
proof.
move=> hf hb hn hk next changed.
pose others := fun i => if i = b \/ i = b + 1 \/ !has_bit k i then W16.one else g i.
pose r := product_below f others n; have hr : is_element f r by apply element_product.
have apart : forall e l,
  (forall i, 0 <= i < n => i <> b => i <> b + 1 => e i = g i /\ has_bit l i = has_bit k i) =>
  monomial f e n l = multiply f (if has_bit l b then e b else W16.one)
                       (multiply f (if has_bit l (b + 1) then e (b + 1) else W16.one) r).
+ move=> e l same; clear hk changed next; rewrite /monomial.
  rewrite (product_apart f b (fun i => if i = b \/ !has_bit l i then W16.one else e i)) // 1,2:/#.
  by rewrite (product_apart f (b + 1) others) // 1,2:/# /=; congr; congr => /#.
rewrite (apart h k) 1:/# !changed 1,2:/# (ifF (b = b + 1)) 1:/# /=; clear changed.
rewrite /multiplied_runs /add_quarter (apart g k) //; case (quarter b k < 2) => low.
+ by rewrite (_ : has_bit k (b + 1) = false) 1:/# /= !(ifF (quarter b k = _)) 1,2:/#.
have [#] l0 l1 below bits := quarter_move n b k (-1) hb hn hk _ _; 1,2: smt().
move: (k + (-1) * 2 ^ b) l0 l1 below bits => l l0 l1 below bits.
have high : has_bit k (b + 1) by smt().
rewrite (apart g l) 1:/# high next /square_plus /square /=; case (has_bit k b) => on.
+ have [#] _ _ below2 bits2 := quarter_move n b l (-1) hb hn _ _ _; 1..3: smt().
  move: (l + (-1) * 2 ^ b) below2 bits2 => i below2 bits2; rewrite (apart g i) 1:/#.
  have [#] -> -> -> -> -> -> : quarter b k = 3 /\ quarter b l = 2 /\ !has_bit l b
    /\ has_bit l (b + 1) /\ has_bit i b /\ !has_bit i (b + 1) by smt().
  rewrite /= (mul1r f r) // mul1r ?element_multiply // mulDl mulDr -!mulA.
  by rewrite -(W16.xorwA _ (multiply f (g b) r)) /= -W16.xorwA.
have [#] -> -> -> : quarter b k = 2 /\ has_bit l b /\ !has_bit l (b + 1) by smt().
by rewrite /= (mul1r f r) // !mul1r ?element_multiply // mulDl -W16.xorwA.
qed.

(* At position p, what bit i of a term's number stands for: before level j, and within that level
   while the runs of `b` and above are not divided. *)
op before_level (m p j i : int) : W16.t =
  if i < j then level_u m i p else iter (i - j) (square (new m)) (level_y m j p).

op within_level (m p j b i : int) : W16.t =
  if i < j then level_u m i p
  else if i <= b then iter (i - j) (square (new m)) (level_u m j p)
  else square_plus (new m) (iter (i - j - 1) (square (new m)) (level_u m j p)).

lemma monomial_elements f g n : is_field f => are_elements f (monomial f g n).
proof. by move=> hf k; apply element_product. qed.

lemma runs_of_monomials m p j n :
  has_basis m => 0 <= j => 0 <= n => j + n <= m - 6 =>
  agree_below (2 ^ (m - 5))
    (foldl (fun a b => multiplied_runs b a) (monomial (new m) (before_level m p (j + 1)) (m - 5))
           (range j (j + n)))
    (monomial (new m) (within_level m p j (j + n)) (m - 5)).
proof.
move=> hb hj; have hf := basis_field m hb; elim: n => [_ k _|n hn ih top k hk].
+ rewrite range_geq //=; apply eq_monomial => i _; rewrite /before_level /within_level.
  case (i < j) => low; first by rewrite ifT 1:/#.
  case (i = j) => [->|ne]; first by rewrite ifT 1:/# /= iter0.
  rewrite (ifF (i < j + 1)) 1:/# (ifF (i <= j)) 1:/# level_yS // /square_plus.
  rewrite (additive_iter (square (new m)) (i - (j + 1)) (additive_square _)).
  rewrite (iter_turns (i - (j + 1)) (square (new m))).
  by rewrite (_ : i - (j + 1) = i - j - 1) 1:/#.
rewrite addzA rangeSr 1:/# foldl_rcons /=.
rewrite -(multiplied_monomials _ _ (j + n) (within_level m p j (j + n)) _ _ hf _ _ hk).
+ by move: hj hn; clear; smt().
+ by move: top; clear; smt().
+ by rewrite /within_level; move: (square _) => s /#.
+ move=> i _; rewrite /within_level (ifF (j + n < j)) 1:/# /=; clear ih hk.
  case (i = j + n + 1) => [->|ne]; last by rewrite (_ : (i <= j + n + 1) = (i <= j + n)) 1:/#.
  by rewrite ifF 1:/# /= (_ : j + n + 1 - j = j + n - j + 1) 1:/# iterS 1:/#.
have [_ /(_ (2 ^ (m - 5))) /= same] := triangular_runs m [j + n] _; first smt().
have [/= elements _] := triangular_runs m (range j (j + n)) _; first by move=> b /mem_range /#.
by move: k hk; apply/same; rewrite ?elements ?monomial_elements // ih /#.
qed.

lemma level_of_monomials m p j :
  has_basis m => 0 <= j < m - 5 =>
  agree_below (2 ^ (m - 5)) (sums_level m j (monomial (new m) (before_level m p (j + 1)) (m - 5)))
    (monomial (new m) (before_level m p j) (m - 5)).
proof.
move=> hb hj k hk; have hf := basis_field m hb; have [hm _] := hb.
have := runs_of_monomials m p j (m - 6 - j) hb _ _ _ k hk; 1..3: smt().
rewrite /sums_level /scaled_terms (_ : j + (m - 6 - j) = m - 6) 1:/# => ->.
rewrite (power_as_monomial _ _ (m - 5)) ?element_y // 1..4:/# mul_monomials //.
apply eq_monomial => i hi; rewrite /within_level /before_level /=; case (i < j) => low.
+ by rewrite mul1r ?element_multiply.
by rewrite ifT 1:/# -squares_mul scale_times_u.
qed.

lemma powers_from_basis m p :
  has_basis m =>
  agree_below (2 ^ (m - 5)) (as_power_sums m (fun k => basis_at m k p))
    (power (new m) (point_at m p)).
proof.
move=> hb; have hf := basis_field m hb; have [hm _] := hb.
have down : forall n, 0 <= n => forall j, 0 <= j => j + n = m - 5 =>
  are_elements (new m) (foldr (sums_level m) (fun k => basis_at m k p) (range j (m - 5)))
  /\ agree_below (2 ^ (m - 5)) (foldr (sums_level m) (fun k => basis_at m k p) (range j (m - 5)))
       (monomial (new m) (before_level m p j) (m - 5)).
+ elim => [|n hn ih] j hj top.
  + rewrite range_geq 1:/# /=; split => [k|k _] /=; first exact element_product.
    by apply eq_monomial => i hi; rewrite /before_level ifT 1:/#.
  have [elements agrees] := ih (j + 1) _ _; 1,2: smt().
  have [keeps same] := triangular_level m j hb _; first smt().
  rewrite range_ltn 1:/# /= keeps //= => k hk; rewrite -level_of_monomials // 1:/#.
  by move: k hk; apply/(same (2 ^ (m - 5))); rewrite ?monomial_elements.
move=> k hk; have [_ /(_ k hk)] := down (m - 5) _ 0 _ _; 1..3: smt().
rewrite /as_power_sums => ->; rewrite -level_y0.
have /= -> := power_as_monomial (new m) (level_y m 0 p) (m - 5) 0 k hf _ _ _ hk.
+ by apply element_y => /#.
+ done.
+ smt().
by apply eq_monomial => i hi; rewrite /before_level /= !ifF 1,2:/#.
qed.

(* -------------------------------------------------------------------- *)
lemma basis_keeps_values m a p :
  has_basis m =>
  basis_values m (in_basis m a) p = polynomial (new m) a (2 ^ (m - 5)) (point_at m p).
proof.
move=> hb; have := basis_transposes m a (fun k => basis_at m k p).
by rewrite /inner /basis_values /= => ->; apply eq_below => k hk /=; rewrite powers_from_basis.
qed.

lemma basis_sums_elements m v : are_elements (new m) (basis_sums m v).
proof. by move=> k; apply element_over => p; apply element_multiply. qed.

op position_sums (m : int) (v : int -> W16.t) (k : int) : W16.t =
  sum_below (fun p => multiply (new m) (v p) (power (new m) (point_at m p) k)) (2 ^ m).

lemma sums_become_power_sums m v k :
  has_basis m => 0 <= k < 2 ^ (m - 5) => as_power_sums m (basis_sums m v) k = position_sums m v k.
proof.
move=> hb hk; have hf := basis_field m hb; have [elements _] := sums_are_triangular m hb.
rewrite -(inner_unit (new m) (2 ^ (m - 5)) k (as_power_sums _ _)) //.
+ exact/elements/basis_sums_elements.
rewrite -basis_transposes sums_transpose_values; apply eq_below => p _ /=.
rewrite basis_keeps_values //; congr.
by apply (inner_unit _ _ k (power (new m) (point_at m p))) => //; apply element_power.
qed.

lemma first_sums_agree m n v w :
  has_basis m => n <= 2 ^ (m - 5) =>
  (agree_below n (basis_sums m v) (basis_sums m w)
   <=> agree_below n (position_sums m v) (position_sums m w)).
proof.
move=> hb hn; have [_ <-] // := sums_are_triangular m hb; 1,2: exact basis_sums_elements.
by split => same k hk; have := same k hk; rewrite !sums_become_power_sums // /#.
qed.
