(* Power sums of distinct points, and the recurrences that they obey. Vandermonde's argument and the
   bound on roots both take out one point at a time, so neither needs division of polynomials. *)
require import AllCore Bool IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec FieldStatements WordSums FieldRing FieldInverses.

lemma eq_power_sum f v w points k :
  (forall x, x \in points => v x = w x) => power_sum f v points k = power_sum f w points k.
proof. by move=> h; apply eq_over => x /h /= ->. qed.

lemma power_sum_zero f w points k :
  (forall x, x \in points => w x = W16.zero) => power_sum f w points k = W16.zero.
proof. by move=> h; apply over_zero => x /h /= ->; apply mul0r. qed.

lemma element_power_sum f w points k : is_element f (power_sum f w points k).
proof. by apply element_over => x; apply element_multiply. qed.

(* A combination of power sums is a power sum, with the weights multiplied by a polynomial. *)
lemma combined_sums f w points c (exponent : int -> int) n k :
  0 <= k => (forall i, 0 <= i < n => 0 <= exponent i) =>
  sum_below (fun i => multiply f (c i) (power_sum f w points (exponent i + k))) n
  = power_sum f (fun x => multiply f (w x)
      (sum_below (fun i => multiply f (c i) (power f x (exponent i))) n)) points k.
proof.
move=> hk positive; rewrite (eq_below _ (fun i => sum_over (fun x =>
  multiply f (c i) (multiply f (w x) (power f x (exponent i + k)))) points)).
+ by move=> i _ /=; rewrite /power_sum mul_over.
rewrite /sum_below over_exchange; apply eq_over => x _ /=.
rewrite mulAC mul_over; apply eq_over => i /mem_range /positive hi /=.
by rewrite (mulCA f _ (c i)) (mulAC f (w x)) mul_powerD // mulAC.
qed.

(* If as many power sums as there are points are zero, so are the weights. *)
lemma vandermonde f points w :
  is_field f => uniq points => all (is_element f) points => (forall x, is_element f (w x)) =>
  (forall k, 0 <= k < size points => power_sum f w points k = W16.zero) =>
  forall x, x \in points => w x = W16.zero.
proof.
move=> hf; elim: points w => //= a rest ih w [fresh distinct] [ha elements] hw vanish.
have others : forall x, x \in rest => w x = W16.zero.
+ move=> x hx; have /= := ih (fun y => multiply f (w y) (y +^ a)) distinct elements _ _ x hx.
  + by move=> y; apply element_multiply.
  + move=> k hk; have : power_sum f w (a :: rest) (k + 1)
      +^ multiply f a (power_sum f w (a :: rest) k) = W16.zero by rewrite !vanish 1,2:/# mulr0.
    rewrite /power_sum mul_over over_xor over_cons /= powerS 1:/# (mulC f a) mulA xor_self /= => <-.
    apply eq_over => y _ /=.
    by rewrite powerS 1:/# mulAC mulDr mulA (mulC f a).
  have : is_element f (x +^ a) by apply element_xor => //; move/List.allP: elements; apply.
  by have := mul_neq0 f (w x) (x +^ a) hf (hw x); rewrite xor_eq0 /#.
move=> x [->|/others //]; have := vanish 0 _; first smt(size_ge0).
have := power_sum_zero f w rest 0 others.
by rewrite /power_sum over_cons /= power0 mulr1 1:hw => ->.
qed.

(* -------------------------------------------------------------------- *)
lemma element_locator f c order x : is_element f (locator f c order x).
proof. by apply element_over => i; apply element_multiply. qed.

lemma locator_nothing f c x : locator f c (-1) x = W16.zero.
proof. exact below0. qed.

(* Horner's rule. *)
lemma locatorS f c n x :
  0 <= n => locator f c n x = multiply f (locator f c (n - 1) x) x +^ multiply f (c n) W16.one.
proof.
move=> hn; rewrite /locator belowS //= power0 (mulC f _ x) mul_below; congr.
by apply eq_below => i hi /=; rewrite (mulC f x) -mulA -powerS /#.
qed.

(* The steps of Horner's rule at a are the coefficients of the quotient by x - a. *)
lemma locator_factor f c n a x :
  0 <= n =>
  locator f c n x +^ locator f c n a
  = multiply f (locator f (fun j => locator f c j a) (n - 1) x) (x +^ a).
proof.
elim: n => [|n hn ih].
+ by rewrite !(locatorS f c 0) //= !locator_nothing !mul0r xor_self.
rewrite !(locatorS f c (n + 1)) 1,2:/# /= xor_middle xor_self /=.
rewrite (locatorS f (fun j => locator f c j a)) //= mulr1 1:element_locator mulDl mulAC -ih.
by rewrite mulDl mulDr W16.xorwA -(W16.xorwA _ _ (multiply f (locator f c n a) x)).
qed.

(* A polynomial with more roots than its degree is zero. *)
lemma root_bound f roots c :
  is_field f => uniq roots => all (is_element f) roots =>
  (forall x, x \in roots => locator f c (size roots - 1) x = W16.zero) =>
  forall i, 0 <= i < size roots => multiply f (c i) W16.one = W16.zero.
proof.
move=> hf; elim: roots c => [/#|a rest ih] c /= [fresh distinct] [ha elements] vanish.
have steps : forall j, -1 <= j <= size rest => locator f c j a = W16.zero.
+ move=> j hj; case (j = -1) => [->|?]; first exact locator_nothing.
  case (j = size rest) => [->|?]; first exact vanish.
  rewrite -(mulr1 f (locator f c j a)) 1:element_locator.
  apply (ih (fun j => locator f c j a)) => // [x hx|/#].
  have := locator_factor f c (size rest) a x (size_ge0 rest); rewrite !vanish ?hx // xor_self.
  have : is_element f (x +^ a) by apply element_xor => //; move/List.allP: elements; apply.
  have := mul_neq0 f _ (x +^ a) hf (element_locator f (fun j => locator f c j a) (size rest - 1) x).
  by rewrite xor_eq0 /#.
by move=> i [i0 hi]; have := locatorS f c i a i0; rewrite !steps 1,2:/# mul0r /= => <-.
qed.

(* Zeros after the last coefficient multiply by a power of x. *)
lemma locator_padded f c m n x :
  0 <= m <= n => (forall i, m < i <= n => c i = W16.zero) =>
  locator f c n x = multiply f (power f x (n - m)) (locator f c m x).
proof.
move=> hm zeros; rewrite /locator (below_trim _ (m + 1)) 1:/# 2:mul_below; first smt(mul0r).
by apply eq_below => i hi /=; rewrite (mulC f (power _ _ _)) -mul_powerD /#.
qed.

(* -------------------------------------------------------------------- *)
lemma discrepancy_of_sums f w points sums c order k :
  order <= k => (forall j, 0 <= j <= k => sums j = power_sum f w points j) =>
  discrepancy f sums c order k
  = power_sum f (fun x => multiply f (w x) (locator f c order x)) points (k - order).
proof.
move=> hk hs; rewrite /locator -(combined_sums f w points c (fun i => order - i)) 1,2:/#.
by apply eq_below => i hi /=; rewrite hs /#.
qed.

(* A recurrence that is right t times in a row vanishes at the points. *)
lemma recurrence_vanishes f t points sums c order :
  is_field f => are_power_sums f t points sums => order <= t =>
  (forall k, order <= k < order + t => discrepancy f sums c order k = W16.zero) =>
  forall x, x \in points => locator f c order x = W16.zero.
proof.
move=> hf @/are_power_sums [#] sized distinct elements [w [weights hs]] short obeys x hx.
have /= := vandermonde f points (fun x => multiply f (w x) (locator f c order x))
  hf distinct elements _ _ x hx.
+ by move=> y; apply element_multiply.
+ by move=> k hk; rewrite -(obeys (k + order)) 1:/# (discrepancy_of_sums f w points) /#.
by have := mul_neq0 f (w x) _ hf _ (element_locator f c order x); smt().
qed.

(* So it is right for ever. *)
lemma recurrence_persists f t points sums c order k :
  is_field f => are_power_sums f t points sums => order <= t => order + t <= k < 2 * t =>
  (forall k, order <= k < order + t => discrepancy f sums c order k = W16.zero) =>
  discrepancy f sums c order k = W16.zero.
proof.
move=> hf hs short hk /(recurrence_vanishes f t points sums c order hf hs short) vanishes.
have @/are_power_sums [#] sized _ _ [w [_ hw]] := hs; have := size_ge0 points => ht.
rewrite (discrepancy_of_sums f w points) 1,2:/#; apply power_sum_zero => x /vanishes /= ->.
exact mulr0.
qed.

lemma recurrence_locates : theorem_recurrence_locates.
proof.
move=> f t points sums c order x hf hs short [i [# i0 hi element nonzero]] obeys hx.
have vanishes := recurrence_vanishes f t points sums c order hf hs short _; first smt().
split => [root|/vanishes //]; have [sized [distinct [elements _]]] := hs.
case (x \in points) => // fresh; have := root_bound f (x :: take order points) c hf _ _ _ i _.
+ by move: distinct; rewrite -{1}(cat_take_drop order points) cat_uniq /=; smt(mem_take).
+ by rewrite /= hx /= List.allP => y /mem_take; move/List.allP: elements; apply.
+ by move=> y /=; rewrite size_takel 1:/# => -[-> //|/mem_take /vanishes].
+ by rewrite /= size_takel /#.
by rewrite mulr1.
qed.
