(* Where the transforms keep each value, while they unfold a series and while they trade halves. *)
require import AllCore Bool IntDiv List StdOrder.
from Jasmin require import JUtils JWord.
require import Prelude Spec FieldStatements WordSums.
require import PositionBits TransformLevels AdditiveFft.
import IntOrder.

(* A series, by lanes. *)
op by_lanes (m : int) (a : int -> W16.t) (l : int) : W16.t =
  if l %% 2 ^ (13 - m) = 0 then a (l %/ 2 ^ (13 - m)) else W16.zero.

(* Of two halves of 2^h values: the place from which `unfold` fills p, and the two places, for x
   false and true, that it fills from p. *)
op unfolded_from (b h p : int) : int = with_bit (p %% 2 ^ h) b (has_bit p h).
op unfolded_to (b h : int) (x : bool) (p : int) : int = with_bit (with_bit p b x) h (has_bit p b).

(* p with bits b and h exchanged. *)
op exchanged (b h p : int) : int = unfolded_to b h (has_bit p h) p.

lemma mod_power_range p h : 0 <= p %% 2 ^ h < 2 ^ h.
proof. by rewrite modz_ge0 ?ltz_pmod; smt(gt0_pow2). qed.

lemma in_wider h p : 0 <= h => 0 <= p < 2 ^ h => 0 <= p < 2 ^ (h + 1).
proof. by move=> hh; rewrite exprS // /#. qed.

lemma top_bit_apart h p :
  0 <= h => 0 <= p < 2 ^ (h + 1) => with_bit (p %% 2 ^ h) h (has_bit p h) = p.
proof.
move=> hh hp; have := mod_next_bit p h hh; rewrite pmod_small // /with_bit has_bit_mod //=.
by case (has_bit p h) => _ <-.
qed.

lemma from_range b h p : 0 <= b < h => 0 <= unfolded_from b h p < 2 ^ h.
proof. by move=> hb; apply with_bit_range => //; apply mod_power_range. qed.

lemma to_range b h x p : 0 <= b < h => 0 <= p < 2 ^ (h + 1) =>
  0 <= unfolded_to b h x p < 2 ^ (h + 1).
proof. by move=> hb hp; apply with_bit_range; [smt() | apply with_bit_range => // /#]. qed.

lemma from_bit b h p i :
  0 <= b < h =>
  has_bit (unfolded_from b h p) i = if i = b then has_bit p h else i < h /\ has_bit p i.
proof. by move=> hb; rewrite has_with_bit 1:/# has_bit_mod 1:/#. qed.

lemma to_bit b h x p i :
  0 <= b < h =>
  has_bit (unfolded_to b h x p) i = if i = h then has_bit p b else if i = b then x else has_bit p i.
proof. by move=> hb; rewrite !has_with_bit 1,2:/#. qed.

lemma gathered_fold b h place n v p :
  0 <= b < h => 0 <= p < 2 ^ h => (forall q, 0 <= q < n => 0 <= place q < 2 ^ (h + 1)) =>
  gathered place n v (unfolded_to b h false p) +^ gathered place n v (unfolded_to b h true p)
  = gathered (fun q => unfolded_from b h (place q)) n v p.
proof.
move=> hb hp within; rewrite /gathered below_xor; apply eq_below => q /within /=.
move: (place q) => r hr; clear within.
have hits : forall x, (r = unfolded_to b h x p) = (unfolded_from b h r = p /\ has_bit r b = x).
+ have [h0 h1] : 0 <= h /\ 0 <= h + 1 by move: hb; clear; smt().
  move=> x; rewrite eq_iff; split => [->|[<- <-]].
  + split; last by rewrite to_bit //; move: hb; clear; smt().
    apply (eq_from_bits h _ _ h0 (from_range _ _ _ hb) hp).
    by move=> i hi; rewrite from_bit // !to_bit //; clear hp hr; smt().
  apply (eq_from_bits _ _ _ h1 hr (to_range _ _ _ _ hb (in_wider _ _ h0 (from_range _ _ _ hb)))).
  by move=> i hi; rewrite to_bit // !from_bit //; clear hp hr; smt().
by rewrite !hits; case (unfolded_from b h r = p) => _; case (has_bit r b).
qed.

(* Before bit b is unfolded there are 2^h values, for this h, and position q's is at this place. *)
op folded_bits (m b : int) : int = 8 + max 0 (b - (13 - m)).

op folded_place (m b q : int) : int =
  foldr (fun b => unfolded_from b (folded_bits m b)) q (range b 5).

lemma folded_place5 m q : folded_place m 5 q = q.
proof. by rewrite /folded_place range_geq. qed.

lemma folded_placeS m b q :
  b < 5 => folded_place m b q = unfolded_from b (folded_bits m b) (folded_place m (b + 1) q).
proof. by move=> hb; rewrite /folded_place range_ltn. qed.

lemma folded_range m b q :
  12 <= m <= 13 => 0 <= b <= 5 => 0 <= q < 2 ^ m => 0 <= folded_place m b q < 2 ^ folded_bits m b.
proof.
move=> hm hb hq; case (b = 5) => [->|ne].
+ by rewrite folded_place5 (_ : folded_bits m 5 = m) 1:/#.
by rewrite folded_placeS 1:/# from_range; clear hq; smt().
qed.

lemma folded_within m b q :
  12 <= m <= 13 => 0 <= b < 5 => 0 <= q < 2 ^ m =>
  0 <= folded_place m (b + 1) q < 2 ^ (folded_bits m b + 1).
proof.
move=> hm hb hq; have := folded_range m (b + 1) q hm _ hq; first smt().
have := ler_weexpn2l 2 _ (folded_bits m (b + 1)) (folded_bits m b + 1) _; 1,2: smt().
by move: (2 ^ folded_bits _ _) (2 ^ (_ + 1)) (folded_place _ _ _); clear; smt().
qed.

lemma folded_place0 m q :
  12 <= m <= 13 => 0 <= q < 2 ^ m => folded_place m 0 q = 2 ^ (13 - m) * term_of m q.
proof.
move=> hm hq; have := folded_range m 0 q hm _ hq; first done.
rewrite (_ : folded_bits m 0 = 8) 1:/# => small; apply (eq_from_bits 8) => //; clear hq small.
+ have := from_bits_range (fun j => has_bit q (level_bit m j)) (m - 5) _; first smt().
  rewrite -/(term_of m q); move: (term_of m q).
  by have [] -> /= : m = 12 \/ m = 13; smt().
have bits : forall n, 0 <= n => n <= 5 => forall i, 0 <= i < folded_bits m (5 - n) =>
  has_bit (folded_place m (5 - n) q) i
  = if 5 - n <= i < 5 then 13 - m <= i /\ has_bit q (i + m - 5) else has_bit q i.
+ elim => [_ i _|n hn ih top i hi]; first by rewrite folded_place5 /#.
  rewrite folded_placeS 1:/# from_bit 1:/# (_ : 5 - (n + 1) + 1 = 5 - n) 1:/#.
  case (i = 5 - (n + 1)) => at; last by rewrite ih /#.
  case (13 - m <= i) => real; first by rewrite ih /#.
  rewrite folded_placeS 1:/# from_bit; clear ih; smt().
move=> i hi; have /= -> := bits 5 _ _ i _; 1..3: by clear bits; smt().
have /= -> := has_bit_cat (13 - m) 0 (term_of m q) i _ _; [smt() | by rewrite /= gt0_pow2 |].
by rewrite has_bit0 has_from_bits; clear bits; smt().
qed.

lemma gathered_series m v l :
  12 <= m <= 13 =>
  gathered (folded_place m 0) (2 ^ m) v l = by_lanes m (gathered (term_of m) (2 ^ m) v) l.
proof.
move=> hm; have hits : forall q, 0 <= q < 2 ^ m =>
  (folded_place m 0 q = l) = (l %% 2 ^ (13 - m) = 0 /\ term_of m q = l %/ 2 ^ (13 - m)).
+ move=> q hq; rewrite folded_place0 //; move: (term_of m q); clear hq.
  by have [] -> /= : m = 12 \/ m = 13; smt().
rewrite /by_lanes; case (l %% 2 ^ (13 - m) = 0) => on.
+ by apply eq_below => q hq /=; rewrite hits // on.
by apply below_zero => q hq /=; rewrite hits // on.
qed.

(* -------------------------------------------------------------------- *)
lemma u_same m j p q :
  has_basis m => 0 <= j < m - 5 =>
  (forall i, 0 <= i < m => i < 8 \/ 8 + j <= i => has_bit p i = has_bit q i) =>
  level_u m j p = level_u m j q.
proof.
move=> hb hj same; have [hm _] := hb;
  have linear : is_linear m (level_u m j) by apply linear_u => /#.
rewrite (linear p) (linear q); apply eq_below => i hi /=.
case (i < 8 \/ 8 + j <= i) => own; first by rewrite same.
by rewrite {2 4}(_ : i = level_bit m (i - 8)) 1:/# u_at_earlier_bit // /#.
qed.

lemma exchanged_from b h p :
  0 <= b < h => 0 <= p < 2 ^ (h + 1) =>
  exchanged b h p = with_bit (unfolded_from b h p) h (has_bit p b).
proof.
move=> hb hp; apply (eq_from_bits (h + 1)); [smt() | exact to_range | |].
+ by apply with_bit_range; [smt() | apply in_wider; [smt() | apply from_range]].
by clear hp => i hi; rewrite to_bit // has_with_bit 1:/# from_bit /#.
qed.

lemma lane_with_bit p b x :
  0 <= b < 8 =>
  with_bit p b x %/ 256 = p %/ 256 /\ with_bit p b x %% 256 = with_bit (p %% 256) b x.
proof.
move=> hb; have /= := with_bit_range 8 (p %% 256) b x hb _; first by rewrite /= /#.
have -> : with_bit p b x = p %/ 256 * 256 + with_bit (p %% 256) b x.
+ by rewrite /with_bit (has_bit_mod p 8) //; move: (2 ^ b) => /#.
by move: (with_bit _ _ _) => /#.
qed.

lemma exchanged_twice b h x p :
  0 <= b < h => 0 <= p < 2 ^ (h + 1) =>
  exchanged b h (with_bit (exchanged b h p) h x) = with_bit p b x.
proof.
move=> hb hp; apply (eq_from_bits (h + 1)); first smt().
+ by apply to_range => //; apply with_bit_range; [smt() | apply to_range].
+ by apply with_bit_range => // /#.
by clear hp => i hi; rewrite /exchanged /unfolded_to !has_with_bit /#.
qed.
