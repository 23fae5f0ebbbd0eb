(* The kernels' view of a keystream: each word keeps its place, and one that is rejected becomes
   NOWHERE. This file relates that view to the spec's list of positions. *)
require import AllCore Bool IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec Loops Bytes Seed.

abbrev [-printing] NOWHERE = 65535.

(* Word i is one of the keystream's, and is below n. *)
op [opaque] inside (p : Params) (ks : W8.t list) (i : int) : bool =
  i < 2 * p.`Params_t /\ candidate p ks i < p.`Params_n.

(* How many words before word i are. *)
op [opaque] seen (p : Params) (ks : W8.t list) (i : int) : int = count (inside p ks) (range 0 i).

(* The bit of e that word i sets. *)
op [opaque] place (p : Params) (ks : W8.t list) (i : int) : int =
  if inside p ks i /\ seen p ks i < p.`Params_t then candidate p ks i else NOWHERE.

(* The bits that the words before word i set. *)
op [opaque] chosen (p : Params) (ks : W8.t list) (i : int) : int list =
  filter (predC1 NOWHERE) (mkseq (place p ks) i).

(* The bit of a slice that word i sets. *)
op [opaque] place_in (p : Params) (ks : W8.t list) (start bits i : int) : int =
  if start <= place p ks i < start + bits then place p ks i - start else NOWHERE.

(* Some word before word i sets bit k of the slice. *)
op [opaque] hit (p : Params) (ks : W8.t list) (start bits i k : int) : bool =
  k \in mkseq (place_in p ks start bits) i.

(* How many words before word i have the place of word k. *)
op [opaque] repeats (p : Params) (ks : W8.t list) (i k : int) : int =
  count (pred1 (place p ks k)) (mkseq (place p ks) i).

op repeated (p : Params) (ks : W8.t list) (k : int) : bool =
  place p ks k <> NOWHERE /\ 1 < repeats p ks (2 * p.`Params_t) k.

lemma insideE p ks i : inside p ks i = (i < 2 * p.`Params_t /\ candidate p ks i < p.`Params_n).
proof. by rewrite /inside. qed.

lemma placeE p ks i :
  place p ks i = if inside p ks i /\ seen p ks i < p.`Params_t then candidate p ks i else NOWHERE.
proof. by rewrite /place. qed.

lemma place_inE p ks start bits i :
  place_in p ks start bits i
  = if start <= place p ks i < start + bits then place p ks i - start else NOWHERE.
proof. by rewrite /place_in. qed.

lemma seen0 p ks : seen p ks 0 = 0.
proof. by rewrite /seen range_geq. qed.

lemma seenS p ks i : 0 <= i => seen p ks (i + 1) = seen p ks i + b2i (inside p ks i).
proof. by move=> h; rewrite /seen rangeSr // -cats1 count_cat. qed.

lemma seen_cmp p ks i : 0 <= i => 0 <= seen p ks i <= i.
proof. by elim: i => [|i hi ih]; rewrite ?seen0 ?seenS // /#. qed.

lemma seen_end p ks i : 0 <= 2 * p.`Params_t <= i => seen p ks i = seen p ks (2 * p.`Params_t).
proof.
move=> h; rewrite /seen (range_cat (2 * p.`Params_t)) 1,2:/# count_cat.
by rewrite (count_pred0_eq_in _ (range _ i)) // => k /mem_range; rewrite insideE /#.
qed.

lemma place_cmp p ks i : 0 <= place p ks i < p.`Params_n \/ place p ks i = NOWHERE.
proof. by rewrite placeE insideE; have [+ _] := candidate_cmp p ks i; smt(). qed.

lemma place_end p ks i : 2 * p.`Params_t <= i => place p ks i = NOWHERE.
proof. by rewrite placeE insideE /#. qed.

lemma chosen0 p ks : chosen p ks 0 = [].
proof. by rewrite /chosen mkseq0. qed.

lemma chosenS p ks i :
  0 <= i =>
  chosen p ks (i + 1) = if place p ks i <> NOWHERE then rcons (chosen p ks i) (place p ks i) else
    chosen p ks i.
proof. by move=> h; rewrite /chosen mkseqS // filter_rcons. qed.

lemma mem_chosenS p ks i k :
  0 <= i => (k \in chosen p ks (i + 1)) = (k \in chosen p ks i \/ k <> NOWHERE /\ k = place p ks i).
proof. by move=> h; rewrite chosenS //; case (place p ks i <> NOWHERE); rewrite ?mem_rcons /#. qed.

lemma uniq_chosenS p ks i :
  0 <= i => uniq (chosen p ks (i + 1)) = (uniq (chosen p ks i) /\ !(place p ks i \in chosen p ks
    i)).
proof.
move=> h; rewrite chosenS //; case (place p ks i <> NOWHERE) => [_|/= ->];
  first by rewrite rcons_uniq /#.
by rewrite {3}/chosen mem_filter /predC1.
qed.

lemma hit0 p ks start bits k : hit p ks start bits 0 k = false.
proof. by rewrite /hit mkseq0. qed.

lemma hitS p ks start bits i k :
  0 <= i => hit p ks start bits (i + 1) k
    = (hit p ks start bits i k \/ place_in p ks start bits i = k).
proof. by move=> h; rewrite /hit mkseqS // mem_rcons /#. qed.

lemma repeats0 p ks k : repeats p ks 0 k = 0.
proof. by rewrite /repeats mkseq0. qed.

lemma repeatsS p ks i k :
  0 <= i => repeats p ks (i + 1) k = repeats p ks i k + b2i (place p ks i = place p ks k).
proof. by move=> h; rewrite /repeats mkseqS // -cats1 count_cat. qed.

lemma repeats_cmp p ks i k : 0 <= i => 0 <= repeats p ks i k <= i.
proof. by elim: i => [|i hi ih]; rewrite ?repeats0 ?repeatsS // /#. qed.

lemma uniq_chosen p ks : uniq (chosen p ks (2 * p.`Params_t)) <=> forall k, 0 <= k =>
  !repeated p ks k.
proof.
rewrite /chosen /repeated /repeats; pose s := mkseq _ _.
have same : forall a, a <> NOWHERE => count (pred1 a) (filter (predC1 NOWHERE) s)
  = count (pred1 a) s.
+ by move=> a ha; rewrite count_filter; apply eq_count => /#.
split => [hu k _|h].
+ by case (place p ks k = NOWHERE) => //= /same <-; rewrite count_uniq_mem // /#.
apply count_mem_uniq => a; case (a \in filter (predC1 NOWHERE) s) => ha; last first.
+ by rewrite count_pred0_eq_in // => b /#.
have : 0 < count (pred1 a) (filter (predC1 NOWHERE) s) by rewrite -has_count has_pred1.
by move: ha; rewrite mem_filter => -[ha /mkseqP [k [hk hak]]]; rewrite same //; have := h k; smt().
qed.

section.
declare op p : Params.
declare op ks : W8.t list.
declare axiom sizes : 0 <= p.`Params_t /\ p.`Params_n <= 16384 /\ size ks = 4 * p.`Params_t.

lemma chosenE i :
  0 <= i => i <= 2 * p.`Params_t =>
  size (in_range p ks i) = seen p ks i /\ take p.`Params_t (in_range p ks i) = chosen p ks i.
proof.
have [ht [hn _]] := sizes; elim: i => [|i h0 ih hi]; first by rewrite in_range0 seen0 chosen0.
have [hs hc] := ih _; first smt().
rewrite in_rangeS // seenS // chosenS // placeE insideE -hc -hs (_ : i < 2 * p.`Params_t) 1:/# /=.
case (candidate p ks i < p.`Params_n) => //= below.
by rewrite size_rcons take_rcons_if // size_take // b2i1 /#.
qed.

lemma error_positions_chosen :
  error_positions p ks = chosen p ks (2 * p.`Params_t)
  /\ size (error_positions p ks) = min p.`Params_t (seen p ks (2 * p.`Params_t)).
proof.
have [ht [_ hs]] := sizes; rewrite error_positionsE // (_ : size ks %/ 2 = 2 * p.`Params_t) 1:/#.
by have [<- <-] := chosenE (2 * p.`Params_t) _ _; rewrite ?size_take // /#.
qed.

lemma validE :
  keystream_is_valid p ks
  = (p.`Params_t <= seen p ks (2 * p.`Params_t) /\ uniq (chosen p ks (2 * p.`Params_t))).
proof. by rewrite eq_iff keystream_is_validE; have [<- ->] := error_positions_chosen; smt(). qed.

lemma bit_slice_hit start bits k :
  0 <= start => start + bits <= NOWHERE => 0 <= k < NOWHERE =>
  bit (keystream_error_slice p ks start bits) k = hit p ks start bits (2 * p.`Params_t) k.
proof.
move=> h0 h1 hk; rewrite bit_keystream_error_slice 1,2:/#; have [-> _] := error_positions_chosen.
have : 0 <= 2 * p.`Params_t by smt(sizes).
elim: (2 * p.`Params_t) => [|i hi ih]; first by rewrite chosen0 hit0.
by rewrite mem_chosenS // hitS // -ih place_inE /#.
qed.
end section.
