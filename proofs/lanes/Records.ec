(* Reading and changing the records of a workspace. Every primitive is an instance of `set`, and
   the rules here let the simplifier read through it. *)
require import AllCore IntDiv List.
from Jasmin require import JModel_x86.
require import Prelude Spec Lengths Slots HandlerStatements.

(* The bytes, cut or padded to this length. *)
op [opaque smt_opaque] fit (len : int) (bytes : W8.t list) : W8.t list =
  mkseq (nth W8.zero bytes) len.

(* In each of the lanes, `len` bytes of a slot become `value` of the old workspace and the lane. *)
op [opaque smt_opaque] set (lanes : W32.t) (slot at len : int)
    (value : workspace -> int -> W8.t list) (w : workspace) : workspace = fun l s i =>
  if lanes.[l] /\ s = slot /\ at <= i < at + len then nth W8.zero (value w l) (i - at) else w l s i.

(* Those of the lanes that have a property. *)
op [opaque smt_opaque] those (lanes : W32.t) (p : int -> bool) : W32.t =
  W32.init (fun l => lanes.[l] /\ p l).

op lanes_below (count : int) : W32.t = those W32.onew (fun l => l < count).
op lane_alone (lane : int) : W32.t = those W32.onew (fun l => l = lane).

(* The last lane up to l that is no follower. *)
op [opaque smt_opaque] leader (followers : W32.t) (l : int) : int =
  iteri l (fun k last => if followers.[k + 1] then last else k + 1) 0.

(* A number as `len` bytes, the lowest first. *)
op little_endian (value len : int) : W8.t list = mkseq (fun i => W8.of_int (value %/ 256 ^ i)) len.

(* Nothing differs but these slots of these lanes. *)
op [opaque smt_opaque] changes (lanes : W32.t) (slots : int list) (w w' : workspace) : bool =
  forall l s, !(lanes.[l] /\ s \in slots) => w' l s = w l s.

(* ---- Lanes ---------------------------------------------------------------------------------- *)

lemma lane_range (lanes : W32.t) l : lanes.[l] => 0 <= l < 32.
proof. by case (0 <= l < 32) => // out; rewrite W32.get_out. qed.

lemma thoseE lanes p l : (those lanes p).[l] = (lanes.[l] /\ p l).
proof. by rewrite /those W32.initE /=; have := lane_range lanes l; smt(). qed.

lemma lanes_belowE count l : (lanes_below count).[l] = (0 <= l < 32 /\ l < count).
proof. by rewrite /lanes_below thoseE W32.onewE. qed.

lemma lane_aloneE lane l : (lane_alone lane).[l] = (0 <= l < 32 /\ l = lane).
proof. by rewrite /lane_alone thoseE W32.onewE. qed.

lemma withoutE (a b : W32.t) l : (invw b `&` a).[l] = (a.[l] /\ !b.[l]).
proof.
by rewrite W32.andwE; have := lane_range a l; have := W32.invwE b l; smt().
qed.

lemma no_lanes (lanes : W32.t) : lanes = W32.zero <=> forall l, !lanes.[l].
proof. by split => [-> l|none]; [rewrite W32.zerowE | apply W32.wordP => l _; rewrite none]. qed.

lemma leaderE followers l :
  0 < l => leader followers l = if followers.[l] then leader followers (l - 1) else l.
proof. by move=> h; rewrite /leader {1}(: l = l - 1 + 1) 1:// iteriS 1:/#. qed.

lemma leader0 followers : leader followers 0 = 0.
proof. by rewrite /leader iteri0. qed.

(* What each follower has in common with the lane before it, it has in common with its leader. *)
lemma leader_like (same : int -> 'a) (followers : W32.t) l :
  !followers.[0] => (forall k, followers.[k] => same k = same (k - 1)) => 0 <= l =>
  0 <= leader followers l <= l /\ !followers.[leader followers l]
  /\ same (leader followers l) = same l.
proof.
move=> first_leads like; elim: l => [|l hl ih]; first by rewrite leader0.
by rewrite leaderE 1:/# /=; have := like (l + 1); smt().
qed.

lemma own_leader (followers : W32.t) l : 0 <= l => !followers.[l] => leader followers l = l.
proof.
by move=> h leads; case (l = 0) => [->|?]; [rewrite leader0 | rewrite leaderE 1:/# leads].
qed.

(* ---- Reading -------------------------------------------------------------------------------- *)

lemma size_read r slot at len : 0 <= len => size (read r slot at len) = len.
proof. by rewrite /read size_mkseq /#. qed.

lemma nth_read x r slot at len i : 0 <= i < len => nth x (read r slot at len) i = r slot (at + i).
proof. by move=> h; rewrite /read nth_mkseq. qed.

lemma eq_read (r r' : record) s s' at at' len :
  (forall i, 0 <= i < len => r s (at + i) = r' s' (at' + i)) =>
    read r s at len = read r' s' at' len.
proof. by move=> h; rewrite /read; apply eq_in_mkseq. qed.

lemma read_nothing r slot at : read r slot at 0 = [].
proof. by rewrite /read mkseq0. qed.

lemma read_byte r slot at : read r slot at 1 = [r slot at].
proof. by rewrite /read mkseq1. qed.

lemma read_split n r slot at len :
  0 <= n <= len => read r slot at len = read r slot at n ++ read r slot (at + n) (len - n).
proof.
move=> h; rewrite /read {1}(: len = n + (len - n)) 1:/# mkseq_add 1,2:/#; congr.
by apply eq_mkseq => i /#.
qed.

lemma read_pair r slot at : read r slot at 2 = [r slot at; r slot (at + 1)].
proof. by rewrite (read_split 1) //= !read_byte. qed.

lemma take_read n r slot at len : 0 <= n <= len => take n (read r slot at len) = read r slot at n.
proof. by move=> h; rewrite (read_split n) // take_size_cat // size_read /#. qed.

lemma drop_read n r slot at len :
  0 <= n <= len => drop n (read r slot at len) = read r slot (at + n) (len - n).
proof. by move=> h; rewrite (read_split n) // drop_size_cat // size_read /#. qed.

lemma subrange_read r slot at len a b :
  0 <= a <= b => b <= len => subrange (read r slot at len) a b = read r slot (at + a) (b - a).
proof. by move=> *; rewrite /subrange drop_read 1:/# take_read /#. qed.

lemma size_fit len bytes : 0 <= len => size (fit len bytes) = len.
proof. by rewrite /fit size_mkseq /#. qed.

lemma fit_id len bytes : size bytes = len => fit len bytes = bytes.
proof. by move=> <-; rewrite /fit mkseq_nth. qed.

lemma fit_read r slot at len n : n = len => fit n (read r slot at len) = read r slot at len.
proof. by move=> ->; rewrite /fit /read; apply eq_in_mkseq => i hi; rewrite nth_mkseq. qed.

lemma fit_hash n message : n = 32 => fit n (hash message) = hash message.
proof. by move=> ->; rewrite fit_id // size_hash. qed.

(* ---- Reading what has been set -------------------------------------------------------------- *)

lemma set_idle (lanes : W32.t) slot at len value w l : !lanes.[l] =>
  set lanes slot at len value w l = w l.
proof. by move=> h; rewrite /set h. qed.

lemma byte_elsewhere lanes slot at len value w l s i :
  s <> slot => set lanes slot at len value w l s i = w l s i.
proof. by move=> h; rewrite /set h. qed.

lemma read_elsewhere lanes slot at len value w l s a n :
  s <> slot => read (set lanes slot at len value w l) s a n = read (w l) s a n.
proof. by move=> h; apply eq_read => i _; rewrite /set h. qed.

lemma read_apart lanes slot at len value w l s a n :
  a + n <= at \/ at + len <= a => read (set lanes slot at len value w l) s a n = read (w l) s a n.
proof. by move=> h; apply eq_read => i hi; rewrite /set /#. qed.

lemma read_set (lanes : W32.t) slot at len value w l s a n :
  s = slot => a = at => n = len =>
  read (set lanes slot at len value w l) s a n
  = if lanes.[l] then fit len (value w l) else read (w l) s a n.
proof.
move=> -> -> ->; case (lanes.[l]) => h; last by rewrite set_idle.
by rewrite /read /fit; apply eq_in_mkseq => i hi /=; rewrite /set /#.
qed.

(* The run that is read ends with the run that was set. *)
lemma read_appended (lanes : W32.t) slot at len value w l s a n :
  s = slot => a < at => 0 <= len => a + n = at + len =>
  read (set lanes slot at len value w l) s a n
  = if lanes.[l] then read (w l) s a (at - a) ++ fit len (value w l) else read (w l) s a n.
proof.
move=> -> *; case (lanes.[l]) => h; last by rewrite set_idle.
by rewrite (read_split (at - a)) 1:/# read_apart 1:/# read_set 1..3:/# h.
qed.

(* It starts with that run. *)
lemma read_prepended (lanes : W32.t) slot at len value w l s a n :
  s = slot => a = at => 0 <= len < n =>
  read (set lanes slot at len value w l) s a n
  = if lanes.[l] then fit len (value w l) ++ read (w l) s (a + len) (n - len)
    else read (w l) s a n.
proof.
move=> -> -> *; case (lanes.[l]) => h; last by rewrite set_idle.
by rewrite (read_split len) 1:/# read_set // h /= read_apart.
qed.

(* It lies within that run. *)
lemma read_within (lanes : W32.t) slot at len value w l s a n :
  s = slot => at <= a => 0 <= n < len => a + n <= at + len =>
  read (set lanes slot at len value w l) s a n
  = if lanes.[l] then subrange (fit len (value w l)) (a - at) (a - at + n) else read (w l) s a n.
proof.
move=> -> *; case (lanes.[l]) => h; last by rewrite set_idle.
have := read_set lanes slot at len value w l slot at len; rewrite h /= => <-.
by rewrite subrange_read /#.
qed.

hint simplify thoseE, lanes_belowE, lane_aloneE, read_nothing, fit_read, fit_hash, byte_elsewhere,
  read_elsewhere, read_apart, read_set, read_appended, read_prepended, read_within.

(* ---- What has not changed ------------------------------------------------------------------- *)

lemma changes_none lanes slots w : changes lanes slots w w.
proof. by rewrite /changes. qed.

lemma changes_set (lanes some : W32.t) slots slot at len value w w' :
  slot \in slots => (forall l, some.[l] => lanes.[l]) => changes lanes slots w w' =>
  changes lanes slots w (set some slot at len value w').
proof.
rewrite /changes => among within same l s h; rewrite -same //.
by apply fun_ext => i; rewrite /set /#.
qed.

lemma changes_more (lanes some : W32.t) slots few w w' w'' :
  changes some few w' w'' => all (mem slots) few => (forall l, some.[l] => lanes.[l]) =>
  changes lanes slots w w' => changes lanes slots w w''.
proof. by rewrite /changes List.allP => /#. qed.

lemma kept_byte lanes slots w w' l s i :
  changes lanes slots w w' => !(s \in slots) => w' l s i = w l s i.
proof. by rewrite /changes => /#. qed.

lemma kept lanes slots w w' :
  changes lanes slots w w' => forall l s a n, !(s \in slots) =>
    read (w' l) s a n = read (w l) s a n.
proof. by rewrite /changes => h l s a n out; apply eq_read => i _; rewrite h ?out. qed.

lemma idle (lanes : W32.t) slots w w' :
  changes lanes slots w w' => forall l, !lanes.[l] => w' l = w l.
proof. by rewrite /changes => h l out; apply fun_ext => s /#. qed.

(* The ring's slots come last. *)
lemma ring_kept lanes slots w w' table held derive :
  changes lanes slots w w' => !(RING_INDEX \in slots) => !(table \in slots) =>
  holds_ring w table held derive => holds_ring w' table held derive.
proof.
move=> h index out; rewrite /holds_ring => -[-> each] /= place /each.
by rewrite (kept _ _ _ _ h) // !(kept_byte _ _ _ _ _ _ _ h).
qed.

lemma keys_kept lanes slots w w' keys :
  changes lanes slots w w' => all (fun s => s < RING_INDEX) slots =>
  holds_cookie_keys w keys => holds_cookie_keys w' keys.
proof.
move=> h /List.allP low; rewrite /holds_cookie_keys /= => -[# a b c d e].
have out : forall s, 23 <= s => !(s \in slots) by clear a b c d e h; smt().
by rewrite !(ring_kept _ _ _ _ _ _ _ h) ?out.
qed.

lemma keys_set lanes slot at len value w keys :
  slot < RING_INDEX => holds_cookie_keys (set lanes slot at len value w) keys
    = holds_cookie_keys w keys.
proof.
move=> low; apply eq_iff; split; apply (keys_kept lanes [slot]) => //; rewrite /changes /set.
+ by move=> l s h; apply fun_ext => i /#.
by move=> l s h; apply fun_ext => i /#.
qed.

hint simplify keys_set.
