(* A square-free g and its square define the same binary code.

   The power sums of a binary word under g^2 are zero at even places if those under g are zero. Then
   the derivative of any polynomial that annihilates them does so too. One of least degree thus has
   no derivative, so it is a square, and it divides g. It must be a constant. *)
require import AllCore Bool IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec FieldStatements WordSums FieldRing FieldInverses PowerSums Polynomials.

op weighted (f : Field) (w : W16.t -> W16.t) (c : int -> W16.t) (n : int) (x : W16.t) : W16.t =
  multiply f (w x) (polynomial f c n x).

lemma weightedE f w points c n k :
  0 <= k =>
  power_sum f (weighted f w c n) points k
  = sum_below (fun i => multiply f (c i) (power_sum f w points (i + k))) n.
proof. by move=> hk; rewrite (combined_sums f w points c (fun i => i)) // /#. qed.

(* The first `len` power sums are zero. *)
op vanish (f : Field) (w : W16.t -> W16.t) (points : W16.t list) (len : int) : bool =
  forall k, 0 <= k < len => power_sum f w points k = W16.zero.

lemma multiple_vanishes f w points len c n k :
  vanish f w points len => 0 <= k => n + k <= len =>
  power_sum f (weighted f w c n) points k = W16.zero.
proof.
move=> zeros hk short; rewrite weightedE //.
by apply below_zero => i hi /=; rewrite zeros 1:/# mulr0.
qed.

(* The recurrence g carries t zeros on, as far as the 2t sums reach. *)
lemma zeros_extend f w points g t c degree :
  g t = W16.one => 0 <= degree <= t =>
  vanish f (weighted f w g (t + 1)) points t => vanish f (weighted f w c (degree + 1)) points t =>
  vanish f (weighted f w c (degree + 1)) points (2 * t - degree).
proof.
move=> monic hd by_g by_c; rewrite (_ : 2 * t - degree = t + (t - degree)) 1:/#.
suff: forall j, 0 <= j => j <= t - degree => vanish f (weighted f w c (degree + 1)) points (t + j).
+ by apply => /#.
elim => [//|j j0 ih hj k hk]; have {ih} ih := ih _; first smt().
case (k = t + j) => [->|?]; last by apply ih => /#.
have := multiple_vanishes f _ points t c (degree + 1) j by_g j0 _; first smt().
rewrite (eq_power_sum f _ (weighted f (weighted f w c (degree + 1)) g (t + 1))).
+ by move=> x _; apply mulAC.
rewrite weightedE // belowS 1:/# below_zero /=; first by move=> i hi; rewrite ih 1:/# mulr0.
by rewrite monic mul1r 1:element_power_sum.
qed.

op derivative (c : int -> W16.t) (i : int) : W16.t = if i %% 2 = 0 then c (i + 1) else W16.zero.

lemma derivative_vanishes f w points t c n :
  0 <= n <= t => (forall k, 0 <= k < 2 * t => k %% 2 = 0 => power_sum f w points k = W16.zero) =>
  vanish f (weighted f w c (n + 1)) points t => vanish f (weighted f w (derivative c) n) points t.
proof.
move=> hn even by_c k hk; rewrite weightedE 1:/# /derivative; case (k %% 2 = 0) => parity.
+ apply below_zero => i hi /=; case (i %% 2 = 0) => ?; last exact mul0r.
  by rewrite even 1,2:/# mulr0.
rewrite -{2}(by_c (k - 1)) 1:/# weightedE 1:/# below_first 1:/# /= (even (k - 1)) 1,2:/# mulr0 /=.
apply eq_below => i hi /=; rewrite (_ : i + 1 + (k - 1) = i + k) 1:/#.
by case (i %% 2 = 0) => // ?; rewrite even 1,2:/# !mulr0.
qed.

lemma remainder_vanishes f w points g t c degree q r :
  g t = W16.one => 0 <= degree <= t =>
  vanish f (weighted f w g (t + 1)) points t => vanish f (weighted f w c (degree + 1)) points t =>
  (forall x, polynomial f g (t + 1) x
     = multiply f (polynomial f q (t + 1 - degree) x) (polynomial f c (degree + 1) x)
       +^ polynomial f r degree x) =>
  vanish f (weighted f w r degree) points t.
proof.
move=> monic hd by_g /(zeros_extend f w points g t c degree monic hd by_g) by_c divides k hk.
have := multiple_vanishes f _ points _ q (t + 1 - degree) k by_c _ _; 1,2: smt().
have := by_g k hk; pose product := power_sum f (weighted f (weighted _ _ _ _) _ _) _ _.
suff -> : power_sum f (weighted f w g (t + 1)) points k
  = product +^ power_sum f (weighted f w r degree) points k by move=> + zero; rewrite zero.
rewrite /product /power_sum over_xor; apply eq_over => x _ /=.
by rewrite -mulDl /weighted divides mulDr mulA (mulAC f (w x)).
qed.

lemma square_vanishes f w points g t :
  is_field f => 0 <= t => (forall i, is_element f (g i)) => g t = W16.one =>
  (forall h d e, 0 < e => 2 * e <= t => exists x, polynomial f g (t + 1) x
     <> multiply f (polynomial f h (t + 1 - 2 * e) x) (square f (polynomial f d (e + 1) x))) =>
  (forall k, 0 <= k < 2 * t => k %% 2 = 0 => power_sum f w points k = W16.zero) =>
  vanish f (weighted f w g (t + 1)) points t => vanish f w points (2 * t).
proof.
move=> hf ht hg monic square_free even by_g; case (vanish f w points (2 * t)) => // nonzero.
suff: forall n, 0 <= n => n <= t + 1 => forall c, (forall i, is_element f (c i)) =>
  vanish f (weighted f w c n) points t => forall i, 0 <= i < n => c i = W16.zero.
+ by move=> /(_ (t + 1) _ _ g hg by_g t _); rewrite ?monic ?one_neq0 /#.
elim => [/#|n n0 ih hn c hc by_c]; have {ih} ih := ih _; first smt().
case (c n = W16.zero) => top.
+ suff: vanish f (weighted f w c n) points t by move/(ih c hc) => /#.
  move=> k /by_c <-; apply eq_power_sum => x _.
  by rewrite /weighted polynomial_trim.
suff: false by done.
case (n = 0) => [->>|positive].
+ apply nonzero => k hk; have := zeros_extend f w points g t c 0 monic _ by_g by_c k _; 1,2: smt().
  rewrite weightedE 1:/# below1 /=.
  by have := mul_neq0 f (c 0) _ hf (hc 0) (element_power_sum f w points k) top => /#.
have [q r [hr]] := polynomial_division f c n (t + 1 - n) g hf n0 (hc n) top _ hg; first smt().
rewrite (_ : n + (t + 1 - n) = t + 1) 1:/# => divides.
have no_rest := ih r hr (remainder_vanishes f w points g t c n q r monic _ by_g by_c divides).
+ smt().
have flat := ih (derivative c) _ (derivative_vanishes f w points t c n _ even by_c); 2: smt().
+ by move=> i; rewrite /derivative; case (i %% 2 = 0) => // _; apply hc.
have [e [he ->>]] : exists e, 0 < e /\ n = 2 * e.
+ exists (n %/ 2); have := flat (n - 1).
  by move: top n0 positive; rewrite /derivative; clear; smt().
have [x] := square_free q (fun i => square_root f (c (2 * i))) e he _; first smt().
rewrite divides (polynomial_zero f r) // -polynomial_square // 1:/# => i hi.
by have := flat (2 * i); move: hi; rewrite /derivative; clear; smt().
qed.
