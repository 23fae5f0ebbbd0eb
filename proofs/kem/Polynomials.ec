(* Polynomials over the field, as functions: division with a remainder, and square roots. *)
require import AllCore Bool IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec FieldStatements WordSums FieldRing FieldInverses PowerSums DecoderForms.

(* The polynomial with the coefficients `c 0` to `c (n - 1)`, at x. *)
op polynomial (f : Field) (c : int -> W16.t) (n : int) (x : W16.t) : W16.t =
  sum_below (fun i => multiply f (c i) (power f x i)) n.

lemma polynomialS f c n x :
  0 <= n => polynomial f c (n + 1) x = polynomial f c n x +^ multiply f (c n) (power f x n).
proof. exact belowS. qed.

lemma polynomial_zero f c n x :
  (forall i, 0 <= i < n => c i = W16.zero) => polynomial f c n x = W16.zero.
proof. by move=> zeros; apply below_zero => i /zeros /= ->; apply mul0r. qed.

lemma polynomial_trim f c n x :
  0 <= n => c n = W16.zero => polynomial f c (n + 1) x = polynomial f c n x.
proof. by move=> hn top; rewrite polynomialS // top mul0r. qed.

lemma polynomial_xor f a b n x :
  polynomial f (fun i => a i +^ b i) n x = polynomial f a n x +^ polynomial f b n x.
proof. by rewrite /polynomial below_xor; apply eq_below => i _ /=; apply mulDl. qed.

lemma polynomial_shifted f a c shift n x :
  0 <= shift => 0 <= n =>
  polynomial f (fun i => if shift <= i then multiply f a (c (i - shift)) else W16.zero)
    (shift + n) x
  = multiply f (multiply f a (power f x shift)) (polynomial f c n x).
proof.
move=> hs hn; rewrite /polynomial below_add // below_zero /=; first smt(mul0r).
rewrite mul_below; apply eq_below => i [hi _] /=; rewrite ifT 1:/# (_ : shift + i - shift = i) 1:/#.
by rewrite mul_powerD // mulA (mulAC f a).
qed.

lemma evaluate_polynomial f p x :
  all (is_element f) p => evaluate f p x = polynomial f (coefficients p) (size p) x.
proof. by move=> elements; rewrite evaluateE // /polynomial -below_reversed. qed.

lemma polynomial_as_list f c n :
  0 <= n =>
  exists p, all (is_element f) p /\ size p = n /\ forall x, evaluate f p x = polynomial f c n x.
proof.
move=> hn; pose p := mkseq (fun i => multiply f (c i) W16.one) n.
have elements : all (is_element f) p.
+ by apply List.allP => y /mkseqP [i [_ ->]]; apply element_multiply.
have sized : size p = n by rewrite size_mkseq /#.
exists p; rewrite elements sized /= => x; rewrite evaluate_polynomial // sized.
by apply eq_below => i hi /=; rewrite nth_mkseq //= mulAC mulr1 1:element_multiply.
qed.

lemma polynomial_division f c degree n g :
  is_field f => 0 <= degree => is_element f (c degree) => c degree <> W16.zero =>
  0 <= n => (forall i, is_element f (g i)) =>
  exists q r, (forall i, is_element f (r i)) /\ forall x,
    polynomial f g (degree + n) x
    = multiply f (polynomial f q n x) (polynomial f c (degree + 1) x) +^ polynomial f r degree x.
proof.
move=> hf hd element nonzero hn; elim: n hn g => [|n hn ih] g elements.
+ by exists g g; split => // x; rewrite (polynomial_zero f g 0) 1:/# mul0r.
pose a := multiply f (g (degree + n)) (invert f (c degree)).
pose multiple := fun i => if n <= i then multiply f a (c (i - n)) else W16.zero.
have [q r [hr divides]] := ih (fun i => g i +^ multiple i) _.
+ move=> i /=; apply element_xor; first exact elements.
  by rewrite /multiple; case (n <= i); rewrite ?element_multiply.
exists (fun i => if i = n then a else q i) r; split => // x.
have := divides x; rewrite -(polynomial_trim f _ (degree + n)) 1:/#.
+ by rewrite /= /multiple ifT 1:/# (_ : degree + n - n = degree) 1:/# mulVK ?elements.
rewrite polynomial_xor {2}(_ : degree + n + 1 = n + (degree + 1)) 1:/# polynomial_shifted // 1:/#.
rewrite (polynomialS f _ n) //= mulDl addzA.
have -> : polynomial f (fun i => if i = n then a else q i) n x = polynomial f q n x.
+ by apply eq_below => /#.
move: (multiply f (multiply f a _) _) => top sum.
by rewrite -W16.xorwA (W16.xorwC top) W16.xorwA -sum -W16.xorwA.
qed.

(* A polynomial with only even powers is a square. *)
lemma polynomial_square f c e x :
  is_field f => (forall i, is_element f (c i)) => 0 <= e =>
  (forall i, 0 <= i < e => c (2 * i + 1) = W16.zero) =>
  polynomial f c (2 * e + 1) x
  = square f (polynomial f (fun i => square_root f (c (2 * i))) (e + 1) x).
proof.
move=> hf elements; elim: e => [_|e he ih even].
+ by rewrite /polynomial /= !below1 /= square_term // square_rootK ?elements.
rewrite polynomialS 1:/# (polynomialS f _ (e + 1)) 1:/# additive_square -ih 1:/# /=.
rewrite square_term 1:/# square_rootK ?elements //; congr.
by rewrite (_ : 2 * (e + 1) = 2 * e + 1 + 1) 1:/# polynomial_trim 1:/# // even /#.
qed.
