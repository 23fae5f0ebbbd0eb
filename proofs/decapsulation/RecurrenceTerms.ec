(* The states of `find_recurrence`, which is Berlekamp-Massey without inverses. *)
require import AllCore Bool IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec FieldStatements WordSums FieldRing FieldInverses PowerSums Massey.

(* Term n of the product of c and the sums. *)
op product_term (f : Field) (sums c : int -> W16.t) (n : int) : W16.t = discrepancy f sums c n n.

(* The first `width` terms of that product, followed by c. *)
op [opaque smt_opaque] window (f : Field) (width : int) (sums c : int -> W16.t) (n : int) : W16.t =
  if n < width then product_term f sums c n else c (n - width).

op y_power (n i : int) : W16.t = if i = n then W16.one else W16.zero.
op times_y (c : int -> W16.t) (i : int) : W16.t = if i = 0 then W16.zero else c (i - 1).
op combined (f : Field) (u v : W16.t) (a b : int -> W16.t) (i : int) : W16.t =
  multiply f u (a i) +^ multiply f v (b i).

op order_grows (f : Field) (sums : int -> W16.t) (k : int) (s : massey) : bool =
  product_term f sums s.`current k <> W16.zero /\ 2 * s.`order <= k.

op next_state (f : Field) (sums : int -> W16.t) (k : int) (s : massey) : massey =
  let d = product_term f sums s.`current k in
  let grows = order_grows f sums k s in
  {| current = combined f s.`missed d s.`current s.`earlier;
     order = if grows then k + 1 - s.`order else s.`order;
     earlier = times_y (if grows then s.`current else s.`earlier);
     missed = if grows then d else s.`missed |}.

(* The state before step k. *)
op [opaque smt_opaque] state_at (f : Field) (sums : int -> W16.t) (k : int) : massey =
  iteri k (next_state f sums)
    {| current = y_power 0; order = 0; earlier = y_power 1; missed = W16.one |}.

lemma state0 f sums :
  state_at f sums 0 = {| current = y_power 0; order = 0; earlier = y_power 1; missed = W16.one |}.
proof. by rewrite /state_at iteri0. qed.

lemma stateS f sums k : 0 <= k => state_at f sums (k + 1) = next_state f sums k (state_at f sums k).
proof. by move=> hk; rewrite /state_at iteriS. qed.

(* ---- What holds on any sums ----------------------------------------------------------------- *)

op has_degrees (k : int) (s : massey) : bool =
  0 <= s.`order <= k
  /\ (forall i, s.`order < i => s.`current i = W16.zero)
  /\ (forall i, k + 1 - s.`order < i => s.`earlier i = W16.zero)
  /\ (s.`order = 0 => s.`earlier (k + 1) = W16.one).

lemma state_degrees f sums k : 0 <= k => has_degrees k (state_at f sums k).
proof.
elim: k => [|k hk]; first by rewrite state0 /has_degrees /y_power /= /#.
rewrite stateS // /has_degrees /next_state /order_grows /combined /times_y /=.
move: (state_at f sums k) => s; move: (product_term _ _ _ _) => d [#] o0 ok cz ez top.
split; first smt().
split; last smt().
move=> i hi; rewrite cz 1:/# mulr0; case (d = W16.zero) => [->|miss]; first by rewrite mul0r.
by rewrite ez 1:/# mulr0.
qed.

lemma window_early f width sums c n :
  n < width => window f width sums c n = product_term f sums c n.
proof. by rewrite /window => ->. qed.

lemma window_late f width sums c n : width <= n => window f width sums c n = c (n - width).
proof. by rewrite /window lezNgt => ->. qed.

lemma window_combined f width sums u v a b n :
  window f width sums (combined f u v a b) n
  = multiply f u (window f width sums a n) +^ multiply f v (window f width sums b n).
proof. by rewrite /window; case (n < width) => // _; apply discrepancy_combined. qed.

lemma window_shifted f width sums c n :
  0 <= n =>
  window f width sums (times_y c) (n + 1)
  = if n + 1 = width then W16.zero else window f width sums c n.
proof.
move=> hn; rewrite /window; case (n + 1 < width) => h; last by rewrite /times_y /#.
rewrite ifF 1:/# ifT 1:/# /product_term /discrepancy below_first 1:/# /times_y /= mul0r /=.
by apply eq_below => /#.
qed.

lemma window_one f width sums n :
  0 <= n => is_element f (sums n) =>
  window f width sums (y_power 0) n = if n < width then sums n else y_power width n.
proof.
move=> hn element; rewrite /window; case (n < width) => _; last by rewrite /y_power /#.
rewrite /product_term /discrepancy below_first // below_zero /y_power /=; last exact mul1r.
by move=> i hi; rewrite ifF 1:/# mul0r.
qed.

lemma y_power1 : y_power 1 = times_y (y_power 0).
proof. by apply fun_ext => i; rewrite /times_y /y_power /#. qed.

(* The term of the next connection polynomial that a batch has no room for. *)
lemma last_term f sums k :
  0 <= k =>
  (state_at f sums (k + 1)).`current (k + 1)
  = if (state_at f sums k).`order = 0 then product_term f sums (state_at f sums k).`current k
    else W16.zero.
proof.
move=> hk; have @/has_degrees [#] o0 ok cz ez top := state_degrees f sums k hk.
rewrite stateS // /next_state /combined /= cz 1:/# mulr0 /=.
case ((state_at f sums k).`order = 0) => h; first by rewrite top // mulr1 // element_discrepancy.
by rewrite ez 1:/# mulr0.
qed.

(* ---- On power sums -------------------------------------------------------------------------- *)

lemma state_locates f t points sums x :
  is_field f => are_power_sums f t points sums => is_element f x =>
  (locator f (state_at f sums (2 * t)).`current t x = W16.zero <=> x \in points).
proof.
move=> hf given hx; pose padded := fun n => if 0 <= n then sums n else W16.zero.
have ht : 0 <= t by have [<- _] := given.
have hs : are_power_sums f t points padded.
+ move: given => @/are_power_sums [#] -> -> -> [w [weights same]] /=; exists w.
  by split => // k hk; rewrite /padded -same /#.
have holds : forall k, 0 <= k => k <= 2 * t => massey_holds f t padded k (state_at f sums k).
+ elim => [_|k k0 ih hk]; first by apply massey_start => //; rewrite state0.
  have before := ih _; first smt().
  apply (massey_step f t points padded k (state_at f sums k)) => //; first smt().
  have [_ [zeros _]] := state_degrees f sums k k0; rewrite stateS //.
  move: (state_at f sums k) before zeros =>
    s @/massey_holds [#] o0 ho _ _ _ element nonzero _ zeros.
  rewrite /massey_steps /next_state /order_grows /=.
  have -> : discrepancy f padded s.`current t k = product_term f sums s.`current k.
  + rewrite /product_term (discrepancy_padded f padded _ s.`order) 1,2:/#.
    rewrite (discrepancy_padded f sums _ s.`order) 1,2:/#.
    by apply eq_below => i hi /=; rewrite /padded ifT 1:/#.
  move: (product_term _ _ _ _) => d /=; rewrite /times_y /=; split; last by clear; smt().
  by exists s.`missed d; rewrite element nonzero (mulC f d).
have final := holds (2 * t) _ _ => //; first smt().
by apply (massey_end f t points padded) => //; have [/# _] := final.
qed.
