(* The polynomials y_j, u_j and X_k of docs/decapsulation.md, at the point of each position. *)
require import AllCore Bool IntDiv List StdOrder.
from Jasmin require import JUtils JWord.
require import Prelude Spec FieldStatements WordSums FieldRing FieldInverses FieldModuli Support.
require import PositionBits Monomials.

op point_at (m p : int) : W16.t = reversed_bits m (W16.of_int p).

(* The bit in which the positions that level j pairs differ. *)
op level_bit (m j : int) : int = if j < m - 8 then 8 + j else j - m + 13.

op square_plus (f : Field) (u : W16.t) : W16.t = square f u +^ u.

op [opaque smt_opaque] level_y (m j : int) : int -> W16.t =
  iteri j (fun i (y : int -> W16.t) p =>
    square_plus (new m) (multiply (new m) (y p) (invert (new m) (y (2 ^ level_bit m i)))))
    (point_at m).

op level_scale (m j : int) : W16.t = level_y m j (2 ^ level_bit m j).

op level_u (m j p : int) : W16.t =
  multiply (new m) (level_y m j p) (invert (new m) (level_scale m j)).

(* X_k. *)
op basis_at (m k p : int) : W16.t = monomial (new m) (fun j => level_u m j p) (m - 5) k.

op has_basis (m : int) : bool =
  12 <= m <= 13 /\ forall j, 0 <= j < m - 5 => level_scale m j <> W16.zero.

lemma basis_field m : has_basis m => is_field (new m).
proof. by move=> [hm _]; apply moduli_give_fields => /#. qed.

lemma level_y0 m p : level_y m 0 p = point_at m p.
proof. by rewrite /level_y iteri0. qed.

lemma level_yS m j p : 0 <= j => level_y m (j + 1) p = square_plus (new m) (level_u m j p).
proof. by move=> hj; rewrite /level_u /level_scale /level_y iteriS. qed.

lemma bit_point m p k : 0 <= m <= 16 => (point_at m p).[k] = (0 <= k < m /\ has_bit p (m - 1 - k)).
proof.
move=> hm; rewrite /point_at bit_reversed //; case (0 <= k < m) => //= hk.
have := has_bit_mod p 16 (m - 1 - k) _; first done.
by rewrite W16.of_intwE /W16.int_bit has_bitE /=; move: (_ %/ _) => /#.
qed.

lemma element_y m j p : 0 <= m <= 16 => 0 <= j => is_element (new m) (level_y m j p).
proof.
move=> hm; elim: j => [|j hj _]; first by rewrite level_y0 => k; rewrite bit_point // /new /#.
by rewrite level_yS // element_xor element_multiply.
qed.

lemma linear_point m : 0 <= m <= 16 => is_linear m (point_at m).
proof.
move=> hm p; apply W16.wordP => k hk; rewrite bit_point // /over_bits /=.
suff: forall n, 0 <= n =>
  (sum_below (fun b => if has_bit p b then point_at m (2 ^ b) else W16.zero) n).[k]
  = (k < m /\ m - 1 - k < n /\ has_bit p (m - 1 - k)) by move=> ->; smt().
elim => [|n hn ih]; first by rewrite below0 //= /#.
rewrite belowS //= ih /(^^); case (has_bit p n) => on /=; last smt().
by rewrite bit_point // has_bit_power /#.
qed.

lemma linear_y_u m j : is_linear m (level_y m j) => is_linear m (level_u m j).
proof.
apply (linear_additive (fun y => multiply (new m) y (invert (new m) (level_scale m j)))).
by move=> a b; apply mulDl.
qed.

lemma linear_u m j : 0 <= m <= 16 => 0 <= j => is_linear m (level_u m j).
proof.
move=> hm; elim: j => [|j hj ih]; apply linear_y_u.
+ by rewrite /level_y iteri0 // linear_point.
rewrite (_ : level_y m (j + 1) = fun p => square_plus (new m) (level_u m j p)).
+ by apply fun_ext => p; apply level_yS.
apply (linear_additive (square_plus (new m))) => // a b.
by rewrite /square_plus additive_square xor_middle.
qed.

lemma scale_times_u m j p :
  has_basis m => 0 <= j < m - 5 =>
  multiply (new m) (level_scale m j) (level_u m j p) = level_y m j p.
proof.
move=> hb hj; have hf := basis_field m hb; have [hm scales] := hb.
by rewrite mulC /level_u mulVK ?scales // element_y /#.
qed.

lemma u_at_own_bit m j :
  has_basis m => 0 <= j < m - 5 => level_u m j (2 ^ level_bit m j) = W16.one.
proof.
move=> hb hj; have [_ inverts] := basis_field m hb; have [hm scales] := hb.
by apply inverts; [apply element_y => /# | apply scales].
qed.

lemma u_at_earlier_bit m i j :
  has_basis m => 0 <= i < j => j < m - 5 => level_u m j (2 ^ level_bit m i) = W16.zero.
proof.
move=> hb; elim/natind: j => [/#|j hj ih] hi top; rewrite /level_u level_yS // /square_plus /square.
case (i = j) => [->|ne]; last by rewrite ih 1,2:/# mul0r /= mul0r.
by rewrite u_at_own_bit // 1:/# mulr1 ?field_one ?basis_field //= mul0r.
qed.

lemma u_ignores m i j p x :
  has_basis m => 0 <= i < j => j < m - 5 =>
  level_u m j (with_bit p (level_bit m i) x) = level_u m j p.
proof.
move=> hb hi hj; have [hm _] := hb.
have linear : is_linear m (level_u m j) by apply linear_u => /#.
by rewrite (linear_with_bit _ _ _ _ _ linear) 1:/# u_at_earlier_bit.
qed.

lemma u_flips m j p :
  has_basis m => 0 <= j < m - 5 =>
  level_u m j (with_bit p (level_bit m j) false)
  = level_u m j p +^ if has_bit p (level_bit m j) then W16.one else W16.zero.
proof.
move=> hb hj; have [hm _] := hb.
have linear : is_linear m (level_u m j) by apply linear_u => /#.
rewrite (linear_with_bit _ _ _ _ _ linear) 1:/# u_at_own_bit //.
by case (has_bit p _).
qed.
