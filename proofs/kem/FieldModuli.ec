(* Each of the spec's moduli passes `field_test`. The prover runs the test on lists of bits, on
   which it is much faster than on words. *)
require import AllCore Bool IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec FieldStatements WordSums FieldRing FieldInverses.
require Evaluation.

op word_of (s : bool list) : W16.t = W16.init (nth false s).

op bits_of (n : int) : bool list = map (Evaluation.digit n) (range 0 16).

op add_bits (a b : bool list) : bool list =
  with a = [] => b
  with a = x :: rest => (if x then !head false b else head false b) :: add_bits rest (behead b).

op shift_bits (m : int) (modulus s : bool list) : bool list =
  take m (add_bits (if nth false s (m - 1) then modulus else []) (false :: s)).

op combine (images : bool list list) (s : bool list) : bool list =
  with images = [] => []
  with images = image :: rest =>
    add_bits (if head false s then image else []) (combine rest (behead s)).

(* x, step x, step (step x), and so on, as many as `count` has items. *)
op orbit (step : 'a -> 'a) (x : 'a) (count : int list) : 'a list =
  with count = [] => []
  with count = _ :: rest => x :: orbit step (step x) rest.

op same_bits (a b : bool list) : bool = all [!] (add_bits a b).

op passes_test (m : int) (modulus : bool list) (back : bool list list) : bool =
  let basis = orbit (shift_bits m modulus) [true] (range 0 m) in
  let squares = orbit (fun s => shift_bits m modulus (shift_bits m modulus s)) [true] (range 0 m) in
  let z = shift_bits m modulus [true] in
  size back = m
  /\ same_bits (foldr (fun _ s => combine squares s) z (range 0 m)) z
  /\ all (fun i => same_bits (combine back (add_bits (nth [] squares i) (nth [] basis i)))
                             (nth [] basis i)) (range 1 m).

(* -------------------------------------------------------------------- *)
lemma bit_word_of s k : (word_of s).[k] = (0 <= k < 16 /\ nth false s k).
proof. by rewrite /word_of W16.initE /#. qed.

lemma word_of_nil : word_of [] = W16.zero.
proof. by apply W16.wordP => k hk; rewrite bit_word_of. qed.

lemma word_of_one : word_of [true] = W16.one.
proof. by apply W16.wordP => k hk; rewrite bit_word_of W16.nth_one /#. qed.

lemma word_of_bits n : word_of (bits_of n) = W16.of_int n.
proof.
apply W16.wordP => k hk; rewrite bit_word_of /bits_of (nth_map 0) 1:size_range // nth_range //.
by rewrite W16.of_intwE hk -(Evaluation.digit_mod n 16).
qed.

lemma nth_add_bits a b k : nth false (add_bits a b) k = nth false a k ^^ nth false b k.
proof. by elim: a b k => [|x a ih] [|y b] k /=; rewrite ?ih /(^^) /#. qed.

lemma word_of_add a b : word_of (add_bits a b) = word_of a +^ word_of b.
proof. by apply W16.wordP => k hk; rewrite W16.xorwE !bit_word_of hk nth_add_bits. qed.

lemma word_of_same a b : same_bits a b => word_of a = word_of b.
proof.
move=> /List.allP same; rewrite -xor_eq0 -word_of_add; apply W16.wordP => k hk.
by rewrite bit_word_of /=; smt(mem_nth nth_out).
qed.

lemma word_of_shift f s :
  0 < f.`Field_degree <= 16 =>
  word_of (shift_bits f.`Field_degree (bits_of (W32.to_uint f.`Field_modulus)) s)
  = times_z f (word_of s).
proof.
move=> hm; rewrite times_zE -word_of_bits; move: (bits_of _) => modulus.
apply W16.wordP => k hk; rewrite bit_element_of 1:/# /shift_bits !bit_word_of.
case (k < f.`Field_degree) => low; last by rewrite nth_out 1:size_take /#.
rewrite nth_take 1,2:/# nth_add_bits (_ : 0 <= f.`Field_degree - 1 < 16) 1:/# hk /=.
by case (nth false s (f.`Field_degree - 1)) => _ /=; rewrite !bit_word_of /(^^) /#.
qed.

lemma word_of_combine images s :
  size images <= 16 =>
  word_of (combine images s)
  = combination (fun i => word_of (nth [] images i)) (size images) (word_of s).
proof.
move=> short; rewrite /combination.
rewrite (eq_below _ (fun i => if nth false s i then word_of (nth [] images i) else W16.zero)).
+ by move=> i hi /=; rewrite bit_word_of /#.
clear short; elim: images s => [|image rest ih] s /=; first by rewrite below0 // word_of_nil.
rewrite word_of_add ih addzC below_first 1:size_ge0 /= nth0_head; congr; first smt(word_of_nil).
by apply eq_below => i hi /=; rewrite nth_behead /#.
qed.

lemma size_orbit step (x : 'a) count : size (orbit step x count) = size count.
proof. by elim: count x => //= count ih x; rewrite ih. qed.

lemma word_of_orbit h step s count i :
  (forall s, word_of (step s) = h (word_of s)) => 0 <= i < size count =>
  word_of (nth [] (orbit step s count) i) = iter i h (word_of s).
proof.
move=> steps; elim: count s i => [/#|x count ih] s i /= hi.
by case (i = 0) => [->|ne]; [rewrite iter0 | rewrite ih 1:/# steps iter_turns (iter_last i) 1:/#].
qed.

lemma test_is_sound f back :
  0 < f.`Field_degree <= 16 =>
  passes_test f.`Field_degree (bits_of (W32.to_uint f.`Field_modulus)) back => is_field f.
proof.
move=> hm; rewrite /passes_test /=.
pose m := f.`Field_degree; pose modulus := bits_of _.
pose squares := orbit (fun s => shift_bits m modulus (shift_bits m modulus s)) _ _.
move=> [#] sized /word_of_same returns /List.allP undoes.
have count : size (range 0 m) = m by rewrite size_range /#.
have squared : forall i, 0 <= i < m => word_of (nth [] squares i) = square f (shifts f W16.one i).
+ move=> i hi; rewrite square_shifts 1,2:/# -word_of_one.
  by apply word_of_orbit => [s /=|]; rewrite ?word_of_shift ?count.
apply (field_test f (combination (fun i => word_of (nth [] back i)) m)); first smt().
+ rewrite -word_of_one -word_of_shift // -{2}returns -/m -{1}count.
  elim: (range 0 m) => [|x rest ih] /=; first by rewrite iter0.
  rewrite addzC iterS 1:size_ge0 word_of_combine size_orbit count 1:/# -ih.
  rewrite (eq_combination _ (fun i => square f (shifts f W16.one i))) 1://.
  apply (additive_on_basis f (square f)); first smt().
  + exact additive_square.
  elim/natind: (size rest) => [n hn|n hn _]; last by rewrite iterS // element_multiply.
  by rewrite iter0 // word_of_shift // times_zE element_element_of /#.
+ exact additive_combination.
move=> i hi; have /= /word_of_same := undoes i _; first by rewrite mem_range /#.
rewrite word_of_combine 1:/# sized word_of_add squared 1:/#.
by rewrite (word_of_orbit (times_z f)) ?word_of_one 2:/# // => s; apply word_of_shift.
qed.

(* -------------------------------------------------------------------- *)
(* For each m from 2 on, the values of a map `back` at 1, z, z^2 and so on. Gaussian elimination
   finds them, and the test checks them. *)
op backs : int list list = [
  [2; 0];
  [0; 4; 6];
  [6; 10; 8; 0];
  [0; 8; 10; 20; 14];
  [58; 38; 36; 20; 32; 0];
  [0; 20; 22; 114; 18; 64; 122];
  [188; 42; 40; 134; 44; 0; 142; 222];
  [0; 78; 76; 426; 72; 34; 418; 256; 88];
  [236; 134; 132; 782; 128; 962; 774; 0; 144; 662];
  [0; 72; 74; 478; 78; 862; 470; 512; 94; 1844; 894];
  [72; 3088; 3090; 520; 3094; 3458; 512; 272; 3078; 0; 3490; 1444];
  [0; 5376; 5378; 898; 5382; 5276; 906; 280; 5398; 3324; 5308; 4110; 970];
  [5106; 518; 516; 15878; 512; 4710; 15886; 276; 528; 0; 4678; 10312; 15950; 8792];
  [0; 276; 278; 1064; 274; 4986; 1056; 28002; 258; 1850; 4954; 25696; 1120; 16384; 28130];
  [1842; 29368; 29370; 32406; 29374; 30898; 32414; 36026; 29358; 64036; 30866; 0; 32478; 58964;
   35898; 22674]
].

import Evaluation.

lemma moduli_pass :
  all (fun m => passes_test m (bits_of (W32.to_uint (nth witness MODULI m)))
                            (map bits_of (nth [] backs (m - 2)))) (range 2 17).
proof. by cbv passes_test same_bits shift_bits bits_of digit backs MODULI. qed.

lemma moduli_give_fields : theorem_moduli_give_fields.
proof.
move=> m hm; apply (test_is_sound _ (map bits_of (nth [] backs (m - 2)))); first smt().
by move: moduli_pass => /List.allP /(_ m _); [rewrite mem_range /# | rewrite /new].
qed.
