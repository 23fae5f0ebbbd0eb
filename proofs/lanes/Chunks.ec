(* A chunk's list of lanes, which is a number in base 32. *)
require import AllCore IntDiv List.
from Jasmin require import JModel_x86.
require import Records Masks.

op [opaque smt_opaque] listed (list : W64.t) (row : int) : int = to_uint (list `>>>` 5 * row) %% 32.

(* The lanes of these rows. *)
op [opaque smt_opaque] lanes_of (list : W64.t) (rows : W32.t) : W32.t =
  W32.init (fun l => exists k, rows.[k] /\ listed list k = l).

lemma listedE (list : W64.t) k : to_uint (list `>>>` 5 * k) %% 32 = listed list k.
proof. by rewrite /listed. qed.

lemma listed_range list k : 0 <= listed list k < 32.
proof. by rewrite /listed /#. qed.

lemma lanes_ofE list rows l : (lanes_of list rows).[l] = exists k, rows.[k] /\ listed list k = l.
proof. by rewrite /lanes_of W32.initE /=; smt(listed_range). qed.

lemma list0 (list : W64.t) : list `>>>` 0 = list.
proof. by apply W64.wordP => l h /=; rewrite h. qed.

lemma list_next (list : W64.t) k :
  0 <= k => list `>>>` 5 * k `>>` W8.of_int 5 = list `>>>` 5 * (k + 1).
proof.
move=> h; rewrite W64.shr_shrw //; apply W64.wordP => i hi /=.
by have := W64.get_out list (i + 5 * (k + 1)); smt().
qed.

lemma lanes_of_none list : lanes_of list W32.zero = W32.zero.
proof. by apply same_lanes => l; rewrite lanes_ofE. qed.

lemma lanes_of_next list (rows : W32.t) k :
  rows.[k] => lanes_of list (before rows (k + 1))
  = lanes_of list (before rows k) `|` lane_alone (listed list k).
proof.
move=> on; apply same_lanes => l; rewrite W32.orwE lane_aloneE !lanes_ofE.
by have := listed_range list k; smt(beforeE).
qed.

lemma lanes_of_those list rows p :
  lanes_of list (those rows (fun k => p (listed list k))) = those (lanes_of list rows) p.
proof. by apply same_lanes => l; rewrite thoseE !lanes_ofE /= /#. qed.

lemma rows_mask count : 0 <= count < 32 => lane_alone count - W32.one = lanes_below count.
proof.
move=> h; have -> : lane_alone count = W32.one `<<<` count.
+ by apply same_lanes => k; rewrite W32.shlwE one_bit lane_aloneE /#.
rewrite W32.shlMP 1:/# W32.of_intS'; apply same_lanes => k.
by have := W32.masklsbE count k; rewrite lez_maxr 1:/# lanes_belowE /= => -> /#.
qed.

(* The list has `count` rows, which hold the lanes of the mask from `low` up to `high`. *)
op [opaque smt_opaque] lists (list : W64.t) (count : int) (lanes : W32.t) (low high : int) : bool =
  to_uint list < 32 ^ count
  /\ forall l, (lanes_of list (lanes_below count)).[l] = (lanes.[l] /\ low <= l < high).

lemma lists_lanes list count lanes low high l :
  lists list count lanes low high =>
  (lanes_of list (lanes_below count)).[l] = (lanes.[l] /\ low <= l < high).
proof. by rewrite /lists => -[_ ->]. qed.

lemma lists_none lanes l : lists W64.zero 0 lanes l l.
proof. by rewrite /lists /= => k; rewrite lanes_ofE /= /#. qed.

lemma lists_idle list count (lanes : W32.t) low l :
  !lanes.[l] => lists list count lanes low l => lists list count lanes low (l + 1).
proof. by rewrite /lists /#. qed.

lemma lists_more list count (lanes : W32.t) low l :
  lanes.[l] => low <= l => 0 <= count < 8 => lists list count lanes low l =>
  lists (list * W64.of_int 32 + W64.of_int l) (count + 1) lanes low (l + 1).
proof.
rewrite /lists => ^ on /lane_range hl ? hc [small old]; pose more := _ + W64.of_int l.
have /= ? := StdOrder.IntOrder.ler_weexpn2l 32 _ count 7 _; 1,2: smt().
have value : to_uint more = to_uint list * 32 + l.
+ rewrite /more -{1}(W64.to_uintK list) W64.of_intM' W64.of_intD' W64.to_uint_small //=.
  by smt(W64.to_uint_cmp).
split => [|k]; first by rewrite value Ring.IntID.exprS /#.
have head : listed more 0 = l by rewrite -listedE /= list0 value /#.
have tail : forall j, 0 <= j => listed more (j + 1) = listed list j.
+ move=> j hj; rewrite -!listedE !W64.to_uint_shr 1,2:/# (: 5 * (j + 1) = 5 + 5 * j) 1:/#.
  by rewrite Ring.IntID.exprD_nneg // 1:/# divz_mul //= value
    (: (to_uint list * 32 + l) %/ 32 = to_uint list) /#.
have := old k; rewrite !lanes_ofE /= => same; apply eq_iff; split => [[j [hj <<-]]|[hk ?]].
+ by case (j = 0) => [/#|?]; have := tail (j - 1); smt().
case (k = l) => ?; first by exists 0 => /#.
by have [j ?] : exists j, (0 <= j < 32 /\ j < count) /\ listed list j = k;
  [smt() | exists (j + 1) => /#].
qed.
