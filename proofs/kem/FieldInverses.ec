(* A test that shows a modulus to give a field, and what holds in one. *)
require import AllCore Bool IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec Loops FieldStatements WordSums FieldRing.

lemma iter_last n h (x : 'a) : 0 < n => iter n h x = h (iter (n - 1) h x).
proof. by move=> hn; rewrite -(iterS (n - 1) h x) /#. qed.

lemma iter_turns n h (x : 'a) : iter n h (h x) = h (iter n h x).
proof. by elim/natind: n => [n hn|n hn ih]; [rewrite !iter0 | rewrite !iterS // ih]. qed.

lemma element_shifts f a i :
  0 <= f.`Field_degree => is_element f a => is_element f (shifts f a i).
proof.
move=> hm ha; rewrite /shifts; elim/natind: i => [i hi|i hi _]; first by rewrite iter0.
by rewrite iterS // times_zE element_element_of.
qed.

lemma mul_shifts f a i :
  0 < f.`Field_degree => is_element f a => multiply f (shifts f W16.one i) a = shifts f a i.
proof.
move=> hm ha; rewrite multiplyE element_of_id ?element_shifts ?element1 // 1,2:/#.
rewrite {2}/shifts -(commutes f (iter i (times_z f))).
+ exact/additive_iter/additive_times_z.
+ exact iter_turns.
by rewrite combination_of_bits 1:/# element_of_id 1:/#.
qed.

lemma square_shifts f i :
  0 < f.`Field_degree => 0 <= i =>
  square f (shifts f W16.one i) = iter i (fun a => times_z f (times_z f a)) W16.one.
proof.
move=> hm hi; rewrite /square mul_shifts ?element_shifts ?element1 // 1:/# /shifts.
by elim: i hi => [|i hi ih]; rewrite ?(iter0 0) // !iterS //= (iter_turns i (times_z f)) ih.
qed.

(* An additive map is fixed by its values at the powers of z. *)
lemma additive_on_basis f h a :
  0 <= f.`Field_degree => additive h => is_element f a =>
  h a = combination (fun i => h (shifts f W16.one i)) f.`Field_degree a.
proof.
by move=> hm adds ha; rewrite -(combination_additive h) // combination_of_bits // element_of_id.
qed.

lemma squares_mul f n a b :
  iter n (square f) (multiply f a b) = multiply f (iter n (square f) a) (iter n (square f) b).
proof.
elim/natind: n => [n hn|n hn ih]; first by rewrite !iter0.
by rewrite !iterS // ih square_mul.
qed.

(* If z^q = z, then a^q = a for all a. *)
lemma all_return f a :
  0 < f.`Field_degree => iter f.`Field_degree (square f) (times_z f W16.one) = times_z f W16.one =>
  is_element f a => iter f.`Field_degree (square f) a = a.
proof.
move=> hm returns ha; have one := element1 f hm.
rewrite (additive_on_basis f (iter _ (square f))) // 1:/#.
+ exact/additive_iter/additive_square.
rewrite -{2}(element_of_id f a) // 1:/# -combination_of_bits 1:/#.
apply eq_combination => i [hi _] /=; elim: i hi => [|i hi ih].
+ rewrite /shifts (iter0 0) //; elim/natind: f.`Field_degree => [n hn|n hn ih].
  + by rewrite iter0.
  by rewrite iterS // ih /square mulr1.
have -> : shifts f W16.one (i + 1) = multiply f (shifts f W16.one i) (times_z f W16.one).
+ by rewrite mul_shifts // 1:times_zE ?element_element_of 1:/# /shifts iterSr.
by rewrite squares_mul ih returns.
qed.

(* a^2 times `invert a` is a^q. *)
lemma invertE f a :
  0 < f.`Field_degree =>
  multiply f (square f a) (invert f a) = iter f.`Field_degree (square f) a.
proof.
move=> hm; rewrite /invert /=; pose last_state := for_range _ _ _ _.
suff: multiply f (square f a) last_state.`1 = iter f.`Field_degree (square f) a
  /\ last_state.`2 = iter (f.`Field_degree - 1) (square f) a by case last_state.
apply (for_range_inv (fun i (s : W16.t * W16.t) =>
  multiply f (square f a) s.`1 = iter i (square f) a /\ s.`2 = iter (i - 1) (square f) a)) => /=.
+ smt().
+ by rewrite iter1 iter0 // mulr1 ?element_multiply.
move=> i [inverse p] hi /= [product ->].
by rewrite mulA product iterS 1:/# (iter_last i) 1:/#.
qed.

lemma element_invert f a : 0 < f.`Field_degree => is_element f (invert f a).
proof.
move=> hm; rewrite /invert /=; pose last_state := for_range _ _ _ _.
suff: is_element f last_state.`1 by case last_state.
apply (for_range_keeps (fun (s : W16.t * W16.t) => is_element f s.`1)) => /=.
+ exact element1.
by move=> i [inverse p] _ _ /=; apply element_multiply.
qed.

(* Berlekamp's test. If z^q = z, then a times `invert a` is its own square. If an additive map takes
   each a^2 + a back to a, but for its constant term, then only 0 and 1 are their own squares. *)
lemma field_test f back :
  0 < f.`Field_degree => iter f.`Field_degree (square f) (times_z f W16.one) = times_z f W16.one =>
  additive back =>
  (forall i, 0 < i < f.`Field_degree =>
     back (square f (shifts f W16.one i) +^ shifts f W16.one i) = shifts f W16.one i) =>
  is_field f.
proof.
move=> hm returns adds undoes; split => // a ha nonzero; pose e := multiply f a (invert f a).
have keeps : multiply f a e = a by rewrite mulA (invertE f a) // all_return.
have he : is_element f e by apply element_multiply.
have idempotent : square f e = e by rewrite /square {2}/e mulA (mulC f e) keeps.
have := additive_on_basis f (fun x => back (square f x +^ x) +^ x) e _ _ he; first smt().
+ by move=> x y /=; rewrite additive_square xor_middle adds xor_middle.
rewrite /= idempotent xor_self additive0 //= /combination (below_trim _ 1) 1:/#.
+ by move=> i hi /=; rewrite undoes 1:/# xor_self.
rewrite below1 /= /shifts iter0 // /square mulr1 ?element1 // xor_self additive0 //=.
by case e.[0] => // _ vanishes; move: keeps; rewrite vanishes mulr0 /#.
qed.

(* -------------------------------------------------------------------- *)
lemma field_one f : is_field f => is_element f W16.one.
proof. by move=> [/element1]. qed.

lemma mulK f a b :
  is_field f => is_element f a => is_element f b => b <> W16.zero =>
  multiply f (multiply f a b) (invert f b) = a.
proof. by move=> [_ inverts] ha hb nonzero; rewrite -mulA inverts // mulr1. qed.

lemma mulVK f a b :
  is_field f => is_element f a => is_element f b => b <> W16.zero =>
  multiply f (multiply f a (invert f b)) b = a.
proof. by rewrite mulAC; apply mulK. qed.

lemma mul_neq0 f a b :
  is_field f => is_element f a => is_element f b => a <> W16.zero => b <> W16.zero =>
  multiply f a b <> W16.zero.
proof. by move=> hf ha hb a0 b0; have := mulK f a b hf ha hb b0; smt(mul0r). qed.

lemma invert_neq0 f a : is_field f => is_element f a => a <> W16.zero => invert f a <> W16.zero.
proof. by move=> [_ inverts] ha /(inverts a ha); smt(mulr0 one_neq0). qed.

op square_root (f : Field) (a : W16.t) : W16.t = iter (f.`Field_degree - 1) (square f) a.

lemma square_rootK f a : is_field f => is_element f a => square f (square_root f a) = a.
proof.
move=> hf ha; have [hm _] := hf; rewrite /square_root -(iter_last _ (square f)) // -invertE //.
by case (a = W16.zero) => [->|nonzero]; [rewrite /square !mul0r | apply mulK].
qed.
