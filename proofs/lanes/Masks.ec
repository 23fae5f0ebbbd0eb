(* The loops over a mask of lanes. At lane l, a loop has dealt with `before lanes l`, and holds
   `lanes >>> l`. *)
require import AllCore IntDiv List.
from Jasmin require import JModel_x86.
require import Records.

op before (lanes : W32.t) (l : int) : W32.t = those lanes (fun k => k < l).

lemma beforeE lanes l k : (before lanes l).[k] = (lanes.[k] /\ k < l).
proof. by rewrite /before thoseE. qed.

lemma same_lanes (a b : W32.t) : (forall l, a.[l] = b.[l]) => a = b.
proof. by move=> h; apply W32.wordP => l _; apply h. qed.

lemma before0 lanes : before lanes 0 = W32.zero.
proof. by apply same_lanes => l; rewrite beforeE W32.zerowE; smt(lane_range). qed.

lemma before_idle (lanes : W32.t) l : !lanes.[l] => before lanes (l + 1) = before lanes l.
proof. by move=> h; apply same_lanes => k; rewrite !beforeE /#. qed.

lemma rest0 (lanes : W32.t) : lanes `>>>` 0 = lanes.
proof. by apply W32.wordP => l h /=; rewrite h. qed.

lemma rest_next (lanes : W32.t) l : 0 <= l => lanes `>>>` l `>>` W8.one = lanes `>>>` l + 1.
proof.
move=> h; rewrite W32.shr_shrw //; apply W32.wordP => k hk /=.
by have := lane_range lanes (k + (l + 1)); smt().
qed.

lemma rest_first (lanes : W32.t) l : (lanes `>>>` l).[0] = lanes.[l].
proof. by []. qed.

lemma some_lanes (lanes : W32.t) : (W32.zero \ult lanes) = (lanes <> W32.zero).
proof. by rewrite W32.ultE W32.to_uint_eq /=; smt(W32.to_uint_cmp). qed.

lemma rest_more (lanes : W32.t) l : W32.zero \ult lanes `>>>` l => l < 32.
proof. by rewrite some_lanes no_lanes /=; smt(lane_range). qed.

lemma rest_none (lanes : W32.t) l :
  0 <= l => !(W32.zero \ult lanes `>>>` l) => before lanes l = lanes.
proof.
rewrite some_lanes /= no_lanes => hl h; apply same_lanes => k; rewrite beforeE.
by have /= := h (k - l); smt(lane_range).
qed.

(* The variant of every such loop. *)
lemma rest_less (lanes : W32.t) :
  W32.zero \ult lanes => to_uint (lanes `>>` W8.one) < to_uint lanes.
proof. by rewrite W32.ultE W32.shr_shrw // W32.to_uint_shr //= /#. qed.

lemma rest_ends (lanes : W32.t) : to_uint lanes <= 0 => !(W32.zero \ult lanes).
proof. by rewrite W32.ultE /= /#. qed.

lemma one_bit l : W32.one.[l] = (l = 0).
proof. by rewrite W32.nth_one. qed.

lemma even_test (lanes : W32.t) : (TEST_32 lanes W32.one).`5 = !lanes.[0].
proof.
rewrite /TEST_32 /rflags_of_bwop /ZF_of /= no_lanes; apply eq_iff.
by split => [/(_ 0)|h l]; rewrite W32.andwE one_bit /#.
qed.

lemma first_alone : W32.one = lane_alone 0.
proof. by apply same_lanes => l; rewrite one_bit lane_aloneE /#. qed.

lemma next_alone l : 0 <= l => lane_alone l `<<` W8.one = lane_alone (l + 1).
proof. by move=> h; rewrite W32.shl_shlw //; apply same_lanes => k /= /#. qed.

lemma shifted_alone (lane : W64.t) :
  W32.one `<<` truncateu8 (lane `&` W64.of_int 31) = lane_alone (to_uint lane %% 32).
proof.
have /= -> := W64.and_mod 5 lane _ => //.
rewrite /truncateu8 W64.to_uint_small /= 1:/# W32.shl_shlw 1:/#.
by apply same_lanes => k; rewrite W32.shlwE one_bit lane_aloneE /#.
qed.

lemma shifted_below count :
  0 < count <= 32 => W32.of_int 4294967295 `>>` W8.of_int (32 - count) = lanes_below count.
proof.
move=> h; have -> : W32.of_int 4294967295 = W32.onew by rewrite W32.oneE.
by rewrite W32.shr_shrw 1:/#; apply same_lanes => k /= /#.
qed.
