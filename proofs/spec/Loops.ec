(* Reasoning about the translated `for` loops, and about the lists that they fill. *)
require import AllCore Bool IntDiv List.
require import Prelude.

(* -------------------------------------------------------------------- *)
lemma for_range_empty a b (s : 'a) body : b <= a => for_range a b s body = s.
proof. by move=> h; rewrite /for_range range_geq. qed.

lemma for_range_first a b (s : 'a) body :
  a < b => for_range a b s body = for_range (a + 1) b (body a s) body.
proof. by move=> h; rewrite /for_range range_ltn. qed.

lemma for_range_last a b (s : 'a) body :
  a <= b => for_range a (b + 1) s body = body b (for_range a b s body).
proof. by move=> h; rewrite /for_range rangeSr // foldl_rcons. qed.

(* `inv i s`: s may be the state before iteration i. *)
lemma for_range_inv (inv : int -> 'a -> bool) a b s body :
  a <= b => inv a s =>
  (forall i s, a <= i < b => inv i s => inv (i + 1) (body i s)) =>
  inv b (for_range a b s body).
proof.
move=> hab h0 step.
suff: forall n, 0 <= n => a + n <= b => inv (a + n) (for_range a (a + n) s body).
+ by move/(_ (b - a)) => /#.
elim => [|n hn ih hb]; first by rewrite for_range_empty.
by rewrite addzA for_range_last 1:/# step /#.
qed.

(* `state i` is the state before iteration i. *)
lemma for_range_states (state : int -> 'a) a b s body :
  a <= b => s = state a =>
  (forall i, a <= i < b => body i (state i) = state (i + 1)) =>
  for_range a b s body = state b.
proof.
move=> hab h0 step; apply (for_range_inv (fun i s => s = state i)) => //.
by move=> i ? hi /= ->; apply step.
qed.

lemma for_range_keeps (inv : 'a -> bool) a b s body :
  inv s => (forall i s, a <= i < b => inv s => inv (body i s)) => inv (for_range a b s body).
proof.
move=> h0 step; case (a <= b) => h; first exact (for_range_inv (fun _ => inv)).
by rewrite for_range_empty 1:/#.
qed.

(* -------------------------------------------------------------------- *)
lemma put_mkseq (f : int -> 'a) n i x :
  put (mkseq f n) i x = mkseq (fun k => if k = i then x else f k) n.
proof.
case (0 <= i < n) => hi; last first.
+ by rewrite put_out 1:size_mkseq 1:/#; apply eq_in_mkseq => /#.
apply (eq_from_nth witness); rewrite size_put !size_mkseq // => k hk.
by rewrite nth_put 1:size_mkseq 1:/# !nth_mkseq /#.
qed.

lemma put_same (s : 'a list) i : put s i (nth witness s i) = s.
proof.
case (0 <= i < size s) => hi; last by rewrite put_out.
by apply (eq_from_nth witness); rewrite size_put // => k hk; rewrite nth_put /#.
qed.

lemma put_twice (s : 'a list) i x y : put (put s i x) i y = put s i y.
proof.
case (0 <= i < size s) => hi; last by rewrite !put_out ?size_put.
by apply (eq_from_nth witness); rewrite !size_put // => k hk; rewrite !nth_put ?size_put /#.
qed.

lemma size_subrange (s : 'a list) a b : 0 <= a <= b => b <= size s => size (subrange s a b) = b - a.
proof. by move=> ha hb; rewrite size_take 1:/# size_drop /#. qed.

lemma nth_subrange x (s : 'a list) a b i :
  0 <= a => 0 <= i < b - a => nth x (subrange s a b) i = nth x s (a + i).
proof. by move=> ha hi; rewrite nth_take 1,2:/# nth_drop /#. qed.

lemma subrangeE (s : 'a list) a b :
  0 <= a <= b => b <= size s => subrange s a b = mkseq (fun i => nth witness s (a + i)) (b - a).
proof.
move=> ha hb; apply (eq_from_nth witness); rewrite size_subrange //.
+ by rewrite size_mkseq /#.
by move=> i hi; rewrite nth_subrange 1,2:/# nth_mkseq.
qed.

(* Chunks of one length, end to end. *)
lemma size_chunks (f : int -> 'a list) len n :
  0 <= n => (forall i, 0 <= i < n => size (f i) = len) => size (flatten (mkseq f n)) = len * n.
proof.
move=> hn h; rewrite (size_flatten_ctt len) ?size_mkseq 2:/#.
by move=> x /mkseqP [i [/h <- ->]].
qed.

lemma nth_chunks x (f : int -> 'a list) len n i k :
  (forall i, 0 <= i < n => size (f i) = len) => 0 <= i < n => 0 <= k < len =>
  nth x (flatten (mkseq f n)) (len * i + k) = nth x (f i) k.
proof.
move=> h hi hk; have -> : n = i + 1 + (n - i - 1) by ring.
rewrite mkseq_add 1,2:/# mkseqS 1:/# flatten_cat flatten_rcons -catA nth_cat.
by rewrite (size_chunks f len) 1,2:/# ifF 1:/# nth_cat h // ifT /#.
qed.

(* -------------------------------------------------------------------- *)
(* A loop whose iteration i sets element i, to f i. *)
lemma for_range_fill (f : int -> 'a) n (s0 : 'a list) body :
  size s0 = max 0 n =>
  (forall i s, 0 <= i < n => size s = n => nth witness s i = nth witness s0 i =>
     body i s = put s i (f i)) =>
  for_range 0 n s0 body = mkseq f n.
proof.
move=> hs step; case (0 <= n) => hn; last first.
+ by rewrite for_range_empty 1:/# mkseq0_le 1:/# -size_eq0 /#.
rewrite (for_range_states (fun i => mkseq (fun k =>
  if k < i then f k else nth witness s0 k) n)) //=.
+ by rewrite -{1}(mkseq_nth witness s0) (_ : size s0 = n) 1:/#; apply eq_in_mkseq => /#.
+ move=> i hi; rewrite step // ?size_mkseq 1:/# ?nth_mkseq // put_mkseq.
  by apply eq_in_mkseq => /#.
by apply eq_in_mkseq => /#.
qed.

lemma for_range_append (f : int -> 'a list) n s :
  for_range 0 n s (fun i s => s ++ f i) = s ++ flatten (mkseq f n).
proof.
elim/natind: n => [n hn|n hn ih];
  first by rewrite for_range_empty // mkseq0_le // flatten_nil cats0.
by rewrite for_range_last //= ih mkseqS // flatten_rcons catA.
qed.

lemma for_range_all (f : int -> bool) a b s body :
  (forall i s, body i s = (s /\ f i)) =>
  for_range a b s body = (s /\ forall i, a <= i < b => f i).
proof.
move=> step; case (a <= b) => h; last by rewrite for_range_empty /#.
by apply (for_range_states (fun b => s /\ forall i, a <= i < b => f i)) => //= /#.
qed.

(* -------------------------------------------------------------------- *)
(* The sum over F2 of f 0, ..., f (n - 1). *)
op [opaque] xor_sum (f : int -> bool) (n : int) : bool = odd (count f (range 0 n)).

lemma xor_sumE f n : xor_sum f n = odd (count f (range 0 n)).
proof. by rewrite /xor_sum. qed.

lemma xor_sum0 f n : n <= 0 => xor_sum f n = false.
proof. by move=> h; rewrite xor_sumE range_geq //= odd0. qed.

lemma xor_sumS f n : 0 <= n => xor_sum f (n + 1) = xor_sum f n ^^ f n.
proof.
move=> h; rewrite !xor_sumE rangeSr // -cats1 count_cat /= /b2i.
by case (f n) => _ /=; rewrite ?oddS ?xor_true ?xor_false.
qed.

lemma eq_xor_sum f g n : (forall k, 0 <= k < n => f k = g k) => xor_sum f n = xor_sum g n.
proof. by move=> h; rewrite !xor_sumE; congr; apply eq_in_count => k /mem_range /h ->. qed.

lemma xor_sum_false f n : (forall k, 0 <= k < n => !f k) => xor_sum f n = false.
proof. by move=> h; rewrite xor_sumE count_pred0_eq_in ?odd0 // => k /mem_range /h. qed.

lemma xor_sum_add f m n :
  0 <= m => 0 <= n => xor_sum f (m + n) = xor_sum f m ^^ xor_sum (fun k => f (m + k)) n.
proof.
move=> hm; elim: n => [|n hn ih]; first by rewrite (xor_sum0 _ 0) // xor_false.
by rewrite addzA !xor_sumS 1:/# // ih xorA.
qed.

lemma xor_sum_trim f m n :
  0 <= m <= n => (forall k, m <= k < n => !f k) => xor_sum f n = xor_sum f m.
proof.
move=> hm h; have -> : n = m + (n - m) by ring.
by rewrite xor_sum_add 1,2:/# (xor_sum_false _ (n - m)) 1:/# xor_false.
qed.

lemma xor_sum_chunks f len n :
  0 <= len => 0 <= n =>
  xor_sum f (n * len) = xor_sum (fun j => xor_sum (fun k => f (j * len + k)) len) n.
proof.
move=> hl; elim: n => [|n hn ih]; first by rewrite !xor_sum0.
by rewrite xor_sumS // -ih mulzDl /= xor_sum_add 1:/#.
qed.

lemma xor_sum_xor f g n : xor_sum (fun k => f k ^^ g k) n = xor_sum f n ^^ xor_sum g n.
proof.
elim/natind: n => [n hn|n hn ih]; first by rewrite !xor_sum0.
by rewrite !xor_sumS // ih /(^^) /#.
qed.

(* A loop that adds f 0, ..., f (n - 1) to element u. *)
lemma for_range_xor f n u s :
  0 <= u < size s =>
  for_range 0 n s (fun k s => put s u (nth witness s u ^^ f k))
  = put s u (nth witness s u ^^ xor_sum f n).
proof.
move=> hu; elim/natind: n => [n hn|n hn ih].
+ by rewrite for_range_empty // xor_sum0 // xor_false put_same.
by rewrite for_range_last //= ih nth_put //= put_twice xor_sumS // xorA.
qed.
