(* The invariant of Berlekamp-Massey on the power sums of t points, for any scaling of its steps. *)
require import AllCore Bool IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec FieldStatements WordSums FieldRing FieldInverses PowerSums.

(* c has at most this order, and as a recurrence of that order it generates the first k sums. *)
op generates (f : Field) (t : int) (sums c : int -> W16.t) (order k : int) : bool =
  (forall i, order < i <= t => c i = W16.zero)
  /\ forall j, order <= j < k => discrepancy f sums c t j = W16.zero.

(* The state before step k. Once the current recurrence has been right t times it stays right, so
   the earlier one no longer matters, and may lose coefficients beyond t. *)
op massey_holds (f : Field) (t : int) (sums : int -> W16.t) (k : int) (s : massey) : bool =
  0 <= s.`order <= min k t
  /\ is_element f (s.`current 0) /\ s.`current 0 <> W16.zero
  /\ generates f t sums s.`current s.`order k
  /\ is_element f s.`missed /\ s.`missed <> W16.zero
  /\ (k - s.`order < t =>
      s.`earlier 0 = W16.zero /\ generates f t sums s.`earlier (k + 1 - s.`order) k
      /\ (0 < s.`order => discrepancy f sums s.`earlier t k = s.`missed)).

lemma element_discrepancy f sums c order k : is_element f (discrepancy f sums c order k).
proof. by apply element_over => i; apply element_multiply. qed.

lemma discrepancy_padded f sums c order t k :
  0 <= order <= t => (forall i, order < i <= t => c i = W16.zero) =>
  discrepancy f sums c t k = discrepancy f sums c order k.
proof. by move=> ho zeros; apply below_trim => [/#|i hi /=]; rewrite zeros 1:/# mul0r. qed.

lemma discrepancy_combined f sums a b c u v t k :
  (forall i, 0 <= i <= t => c i = multiply f u (a i) +^ multiply f v (b i)) =>
  discrepancy f sums c t k
  = multiply f u (discrepancy f sums a t k) +^ multiply f v (discrepancy f sums b t k).
proof.
move=> h; rewrite /discrepancy !mul_below below_xor; apply eq_below => i hi /=.
by rewrite h 1:/# mulDl !mulA.
qed.

lemma discrepancy_shifted f sums b c t k :
  0 <= t => b 0 = W16.zero => (forall i, 0 <= i < t => b (i + 1) = c i) => c t = W16.zero =>
  discrepancy f sums b t k = discrepancy f sums c t (k - 1).
proof.
move=> ht b0 shifted top; rewrite /discrepancy below_first // belowS //= b0 top !mul0r /=.
by apply eq_below => i hi /=; rewrite shifted /#.
qed.

lemma generates_shifted f t sums b c order k :
  0 <= order < t => b 0 = W16.zero => (forall i, 0 <= i < t => b (i + 1) = c i) =>
  generates f t sums c order k =>
  generates f t sums b (order + 1) (k + 1)
  /\ discrepancy f sums b t (k + 1) = discrepancy f sums c t k.
proof.
move=> ho b0 shifted [zeros obeys].
have moved : forall j, discrepancy f sums b t j = discrepancy f sums c t (j - 1).
+ by move=> j; apply discrepancy_shifted => // /#.
rewrite moved /=; split => [i hi|j hj]; last by rewrite moved obeys /#.
by rewrite -(zeros (i - 1)) 1:/# -shifted 1:/#.
qed.

(* -------------------------------------------------------------------- *)
lemma massey_start f t sums s :
  is_field f => 0 <= t => massey_starts t s => massey_holds f t sums 0 s.
proof.
move=> /field_one one ht [order0 [missed1 start]]; have := one_neq0.
by rewrite /massey_holds /generates order0 missed1; have [-> _] /= := start 0 _; smt().
qed.

(* A miss comes too early to need an order above t. *)
lemma miss_is_early f t points sums k s :
  is_field f => are_power_sums f t points sums => k < 2 * t => massey_holds f t sums k s =>
  discrepancy f sums s.`current t k <> W16.zero => k - s.`order < t.
proof.
move=> hf hs hk @/massey_holds @/generates [#] o0 ho _ _ zeros obeys _ _ _; apply absurd => late /=.
rewrite (discrepancy_padded _ _ _ s.`order) 1:/# //.
apply (recurrence_persists f t points) => //; 1,2: smt().
by move=> j hj; rewrite -(discrepancy_padded _ _ _ _ t) 1:/# // obeys /#.
qed.

lemma massey_step f t points sums k s next :
  is_field f => are_power_sums f t points sums => k < 2 * t =>
  massey_holds f t sums k s => massey_steps f t sums k s next => massey_holds f t sums (k + 1) next.
proof.
move=> hf hs hk holds; have := miss_is_early f t points sums k s hf hs hk holds.
have := element_discrepancy f sums s.`current t k; rewrite /massey_steps /=.
pose d := discrepancy f sums s.`current t k; pose grows := d <> W16.zero /\ 2 * s.`order <= k.
move=> hd early [#] [u v] [#] hu u0 cancels combined new_order new_missed b0 shifted.
have @/massey_holds [#] o0 ho hc c0 current_ok hb missed0 earlier_ok := holds; clear holds hs.
have [lead next_ok] :
  next.`current 0 = multiply f u (s.`current 0)
  /\ generates f t sums next.`current next.`order (k + 1).
+ have [zeros obeys] := current_ok; case (d = W16.zero) => [hit|miss].
  + have idle : forall x, multiply f v x = W16.zero.
    + move=> x; rewrite -(mulK f (multiply f v x) s.`missed) ?element_multiply //.
      by rewrite (mulAC f v) -cancels hit mulr0 !mul0r.
    rewrite combined 1:/# idle new_order /grows hit /=; split => [i hi|j hj].
    + by rewrite combined 1:/# idle zeros // mulr0.
    rewrite (discrepancy_combined f sums _ _ _ u v t j combined) idle.
    by case (j = k) => [->|?]; [rewrite -/d hit mulr0 | rewrite obeys 1:/# mulr0].
  have [e0 [[earlier_zeros earlier_obeys] earlier_missed]] := earlier_ok (early miss).
  have longer : next.`order = max s.`order (k + 1 - s.`order) by move: new_order miss; clear; smt().
  rewrite combined 1:/# e0 mulr0 /=; split => [i hi|j hj].
  + by rewrite combined 1:/# zeros 1:/# earlier_zeros 1:/# !mulr0.
  rewrite (discrepancy_combined f sums _ _ _ u v t j combined); case (j = k) => [same|?].
  + by rewrite same earlier_missed 1:/# -cancels xor_self.
  by rewrite obeys 1:/# earlier_obeys 1:/# !mulr0.
rewrite /massey_holds next_ok lead element_multiply mul_neq0 //= b0 new_order new_missed /=.
move: shifted; case grows => [[miss small]|_] /= shifted.
+ rewrite hd miss /=; split => [|room].
  + by have := early miss; move: o0 ho small; clear; smt().
  have [] := generates_shifted f t sums next.`earlier s.`current s.`order k _ b0 shifted current_ok.
  + smt().
  by rewrite (_ : k + 2 - (k + 1 - s.`order) = s.`order + 1) 1:/# => -> ->.
rewrite hb missed0 /=; split => [/#|room]; have [#] _ generated missed := earlier_ok _; first smt().
have [] := generates_shifted f t sums next.`earlier s.`earlier _ k _ b0 shifted generated.
+ smt().
by rewrite (_ : k + 2 - s.`order = k + 1 - s.`order + 1) 1:/# => -> ->.
qed.

(* At the end, the recurrence locates the points, read at its own order or at any up to t. *)
lemma massey_end f t points sums s n x :
  is_field f => are_power_sums f t points sums => massey_holds f t sums (2 * t) s =>
  s.`order <= n <= t => is_element f x => (locator f s.`current n x = W16.zero <=> x \in points).
proof.
move=> hf hs @/massey_holds @/generates [#] o0 _ hc c0 zeros obeys _ _ _ hn hx.
apply (recurrence_locates f t points sums) => //; [smt() | by exists 0 => /# | move=> k hk].
by rewrite -(discrepancy_padded _ _ _ _ t) 1,2:/# obeys /#.
qed.

lemma massey_locates : theorem_massey_locates.
proof.
move=> f t points sums states x hf hs starts steps hx; have ht : 0 <= t by have [<- _] := hs.
have holds : forall k, 0 <= k => k <= 2 * t => massey_holds f t sums k (states k).
+ elim => [_|k k0 ih hk]; first exact massey_start.
  by apply (massey_step f t points sums k (states k)); rewrite ?ih ?steps // /#.
have final := holds (2 * t) _ _ => //; first smt().
by apply (massey_end f t points sums) => //; have [/# _] := final.
qed.
