(* The spec's `multiply` makes a commutative ring, whatever the modulus. It ignores the high bits of
   its factors, so most laws hold of all words. *)
require import AllCore Bool IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec Loops FieldStatements WordSums.

lemma element0 f : is_element f W16.zero.
proof. by []. qed.

lemma element1 f : 0 < f.`Field_degree => is_element f W16.one.
proof. by move=> hm k; rewrite W16.nth_one /#. qed.

lemma element_xor f a b : is_element f a => is_element f b => is_element f (a +^ b).
proof. by move=> ha hb k hk /=; rewrite ha // hb. qed.

lemma element_over f (term : 'a -> W16.t) s :
  (forall x, is_element f (term x)) => is_element f (sum_over term s).
proof.
by move=> h; apply (over_keeps (is_element f)) => [|a b|x _]; [|apply element_xor|apply h].
qed.

lemma bit_element_of f a k :
  0 <= f.`Field_degree => (element_of f a).[k] = (k < f.`Field_degree /\ a.[k]).
proof. by move=> hm; rewrite /element_of /= W16.of_int_powm1 //; smt(W16.get_out). qed.

lemma element_element_of f a : 0 <= f.`Field_degree => is_element f (element_of f a).
proof. by move=> hm k; rewrite bit_element_of /#. qed.

lemma element_of_id f a : 0 <= f.`Field_degree => is_element f a => element_of f a = a.
proof. by move=> hm ha; apply W16.wordP => k _; rewrite bit_element_of /#. qed.

lemma additive_element_of f : additive (element_of f).
proof. by move=> a b; apply W16.andwDl. qed.

lemma times_zE f a :
  times_z f a = element_of f ((a `<<<` 1)
    +^ if a.[f.`Field_degree - 1] then W16.of_int (W32.to_uint f.`Field_modulus) else W16.zero).
proof. by rewrite /times_z tested_bit. qed.

lemma additive_times_z f : additive (times_z f).
proof.
move=> a b; rewrite !times_zE -additive_element_of xor_middle W16.shlw_xor W16.xorwE.
by do 2! congr; case a.[_]; case b.[_].
qed.

(* -------------------------------------------------------------------- *)
(* The sum of `image i` over the bits i of b below n. *)
op combination (image : int -> W16.t) (n : int) (b : W16.t) : W16.t =
  sum_below (fun i => if b.[i] then image i else W16.zero) n.

lemma additive_combination image n : additive (combination image n).
proof.
by move=> a b; rewrite /combination below_xor; apply eq_below => i _ /=; case a.[i]; case b.[i].
qed.

lemma eq_combination p q n b :
  (forall i, 0 <= i < n => p i = q i) => combination p n b = combination q n b.
proof. by move=> h; apply eq_below => i /h /= ->. qed.

lemma combination_additive h image n b :
  additive h => h (combination image n b) = combination (fun i => h (image i)) n b.
proof.
move=> adds; rewrite /combination (below_additive h) //; apply eq_below => i _ /=.
by case b.[i] => // _; apply additive0.
qed.

(* a z^i. *)
op shifts (f : Field) (a : W16.t) (i : int) : W16.t = iter i (times_z f) a.

lemma multiplyE f a b :
  multiply f a b = combination (shifts f (element_of f a)) f.`Field_degree b.
proof.
rewrite /multiply /=; case (0 <= f.`Field_degree) => hm; last first.
+ by rewrite for_range_empty 1:/# /combination below0 /#.
rewrite (for_range_states (fun i =>
  (combination (shifts f (element_of f a)) i b, shifts f (element_of f a) i))) //=.
+ by rewrite /combination below0 // /shifts iter0.
move=> i [hi _]; rewrite tested_bit /combination belowS //= /shifts iterS //=.
by case b.[i].
qed.

lemma element_multiply f a b : is_element f (multiply f a b).
proof.
rewrite multiplyE; apply (over_keeps (is_element f)) => [//|x y|i /mem_range hi /=].
+ exact element_xor.
case b.[i] => // _; rewrite /shifts; case (i = 0) => [->|ne].
+ by rewrite iter0 // element_element_of /#.
by rewrite (_ : i = i - 1 + 1) // iterS 1:/# times_zE element_element_of /#.
qed.

lemma bit_shifts1 f i k :
  0 <= i < f.`Field_degree => (shifts f W16.one i).[k] = (k = i /\ k < 16).
proof.
move=> [hi]; rewrite /shifts; elim: i hi k => [|i hi ih] k hm.
+ by rewrite iter0 // W16.nth_one /#.
by rewrite iterS // times_zE bit_element_of 1:/# ih 1:/# ifF 1:/# /= ih /#.
qed.

(* An element is the sum of the powers of z that its bits name. *)
lemma combination_of_bits f a :
  0 <= f.`Field_degree => combination (shifts f W16.one) f.`Field_degree a = element_of f a.
proof.
move=> hm; apply W16.wordP => k hk; rewrite bit_element_of // /combination.
suff: forall n, 0 <= n => n <= f.`Field_degree =>
  (sum_below (fun i => if a.[i] then shifts f W16.one i else W16.zero) n).[k] = (k < n /\ a.[k]).
+ by apply.
elim => [|n hn ih] hb; first by rewrite below0 //= /#.
by rewrite belowS //= ih 1:/# /(^^); case a.[n] => /=; rewrite ?bit_shifts1 /#.
qed.

(* An additive map that commutes with z commutes with every polynomial in z. *)
lemma commutes f h a n b :
  additive h => (forall x, h (times_z f x) = times_z f (h x)) =>
  h (combination (shifts f a) n b) = combination (shifts f (h a)) n b.
proof.
move=> adds turns; rewrite (combination_additive h) //; apply eq_combination => i [hi _] /=.
by rewrite /shifts; elim: i hi => [|i hi ih]; rewrite ?(iter0 0) // !iterS // turns ih.
qed.

lemma polynomials_commute f a n b c :
  combination (shifts f (combination (shifts f a) n b)) n c
  = combination (shifts f (combination (shifts f a) n c)) n b.
proof.
apply (commutes f (fun x => combination (shifts f x) n c)) => [x y|x] /=.
+ rewrite /combination below_xor; apply eq_below => i _ /=.
  by rewrite /shifts (additive_iter _ i (additive_times_z f)); case c.[i].
by rewrite (commutes f (times_z f)) ?additive_times_z.
qed.

(* -------------------------------------------------------------------- *)
lemma no_degree f a b : f.`Field_degree <= 0 => multiply f a b = W16.zero.
proof. by rewrite multiplyE; apply below0. qed.

lemma mulC f a b : multiply f a b = multiply f b a.
proof.
case (f.`Field_degree <= 0) => hm; first by rewrite !no_degree.
by rewrite !multiplyE -!combination_of_bits 1,2:/# polynomials_commute.
qed.

lemma mulAC f a b c : multiply f (multiply f a b) c = multiply f (multiply f a c) b.
proof.
case (f.`Field_degree <= 0) => hm; first by rewrite !no_degree.
rewrite (multiplyE f _ c) (multiplyE f (multiply f a c)).
by rewrite !element_of_id ?element_multiply 1,2:/# !multiplyE polynomials_commute.
qed.

lemma mulA f a b c : multiply f a (multiply f b c) = multiply f (multiply f a b) c.
proof. by rewrite mulC mulAC (mulC f b). qed.

lemma mulCA f a b c : multiply f a (multiply f b c) = multiply f b (multiply f a c).
proof. by rewrite !mulA (mulC f a). qed.

lemma mulACA f a b c d :
  multiply f (multiply f a b) (multiply f c d) = multiply f (multiply f a c) (multiply f b d).
proof. by rewrite !mulA (mulAC f a). qed.

lemma mulDr f a b c : multiply f a (b +^ c) = multiply f a b +^ multiply f a c.
proof. by rewrite !multiplyE additive_combination. qed.

lemma mulDl f a b c : multiply f (a +^ b) c = multiply f a c +^ multiply f b c.
proof. by rewrite !(mulC f _ c) mulDr. qed.

lemma mulr0 f a : multiply f a W16.zero = W16.zero.
proof. exact (additive0 (multiply f a) (mulDr f a)). qed.

lemma mul0r f a : multiply f W16.zero a = W16.zero.
proof. by rewrite mulC mulr0. qed.

lemma mul1r f a : is_element f a => multiply f W16.one a = a.
proof.
move=> ha; case (f.`Field_degree <= 0) => hm.
+ by rewrite no_degree //; apply W16.wordP => k hk; rewrite ha /#.
by rewrite multiplyE element_of_id ?element1 1,2:/# combination_of_bits 1:/# element_of_id /#.
qed.

lemma mulr1 f a : is_element f a => multiply f a W16.one = a.
proof. by rewrite mulC; apply mul1r. qed.

lemma elements_form_ring : theorem_elements_form_ring.
proof. by move=> f a b c; rewrite element_multiply mulA mulDl /= {1}mulC /=; apply mulr1. qed.

lemma mul_over f a (term : 'a -> W16.t) s :
  multiply f a (sum_over term s) = sum_over (fun x => multiply f a (term x)) s.
proof. exact (over_additive (multiply f a) _ _ (mulDr f a)). qed.

lemma mul_below f a term n :
  multiply f a (sum_below term n) = sum_below (fun i => multiply f a (term i)) n.
proof. exact mul_over. qed.

(* -------------------------------------------------------------------- *)
lemma power0 f x : power f x 0 = W16.one.
proof. by rewrite /power iter0. qed.

lemma powerS f x k : 0 <= k => power f x (k + 1) = multiply f (power f x k) x.
proof. by move=> hk; rewrite /power iterS. qed.

lemma mul_powerD f a x j k :
  0 <= j => 0 <= k =>
  multiply f a (power f x (j + k)) = multiply f (multiply f a (power f x j)) (power f x k).
proof.
move=> hj; elim: k => [|k hk ih]; first by rewrite power0 mulr1 ?element_multiply.
by rewrite addzA !powerS 1:/# // !mulA ih.
qed.

op square (f : Field) (a : W16.t) : W16.t = multiply f a a.

lemma additive_square f : additive (square f).
proof.
move=> a b; rewrite /square mulDl !mulDr (mulC f b a).
by rewrite W16.xorwA -(W16.xorwA _ _ (multiply f a b)).
qed.

lemma square_mul f a b : square f (multiply f a b) = multiply f (square f a) (square f b).
proof. exact mulACA. qed.

lemma square_term f a x k :
  0 <= k => square f (multiply f a (power f x k)) = multiply f (square f a) (power f x (2 * k)).
proof.
by move=> hk; rewrite (_ : 2 * k = k + k) 1:/# mul_powerD // square_mul {2}/square mulA.
qed.
