(* What a change to one slot's bytes in memory does to the workspace, and the flag ASKING. *)
require import AllCore IntDiv List.
from Jasmin require import JModel_x86.
require import Prelude Spec Slots HandlerStatements Records Query0Statements.
require Evaluation.

lemma slots_in_order long a b :
  0 <= long => 0 <= a < b => 0 <= slot_offset long a
  /\ slot_offset long a + capacity long a <= slot_offset long b.
proof.
rewrite /slot_offset /capacity => *.
by have [|[|]] : a = 0 \/ a = 1 \/ 2 <= a; have [|] : b = 1 \/ 2 <= b; smt().
qed.

(* The slot of the first lane gets these bytes, if the rest of the workspace's memory stays. *)
lemma slot_written long start (mem mem' : global_mem_t) slot at bytes :
  let address = start + slot_offset long slot + at in
  0 <= long => 0 <= slot < SLOTS => 0 <= at => at + size bytes <= capacity long slot =>
  (forall a, start <= a < start + workspace_bytes long =>
     mem'.[a] = if address <= a < address + size bytes then nth W8.zero bytes (a - address)
                else mem.[a]) =>
  workspace_at long mem' start
  = set (lane_alone 0) slot at (size bytes) (fun _ _ => bytes) (workspace_at long mem start).
proof.
move=> /= hl hs ha room stored; apply fun_ext2 => l s; apply fun_ext => i.
rewrite /set /workspace_at lane_aloneE /=.
case (0 <= l < 32 /\ 0 <= s < 29 /\ 0 <= i < capacity long s) => [inside|/#].
have := slots_in_order long s slot hl; have := slots_in_order long slot s hl.
have := slots_in_order long s 29 hl _; first smt().
have := slots_in_order long slot 29 hl _; first smt().
move: stored; rewrite /workspace_bytes; move: (slot_offset long 29) => whole stored ? ? ? ?.
have : (l = 0 => l * whole = 0) /\ (0 < l => whole <= l * whole) /\ l * whole <= 31 * whole.
+ by have : 0 <= whole; [|move: inside; clear]; smt().
by move: (l * whole) => skipped ?; rewrite stored /#.
qed.

lemma filled c slot at bytes mem :
  0 <= c.`caller_long => 0 <= slot < SLOTS => 0 <= at =>
  at + size bytes <= capacity c.`caller_long slot =>
  workspace_of c (fill c slot at bytes mem)
  = set (lane_alone 0) slot at (size bytes) (fun _ _ => bytes) (workspace_of c mem).
proof. by move=> *; apply slot_written => // a _; rewrite /fill get_storesE. qed.

lemma asking_flags (flags : W32.t) :
  has_flag (flags `|` W32.of_int ASKING) ASKING
  /\ forall flag, flag \in [SERVES_PLAIN; SERVES_HYBRID; CONFIRMATION; NEEDS_PSK; NAMED_KEYS] =>
     has_flag (flags `|` W32.of_int ASKING) flag = has_flag flags flag.
proof.
have bit : forall i, 0 <= i < 32 => (W32.of_int 32).[i] = (i = 5).
+ move=> i hi; have -> : W32.of_int 32 = W32.one `<<<` 5 by rewrite W32.shlMP.
  by rewrite W32.shlwE W32.nth_one /#.
rewrite /has_flag; split => [|flag among].
+ by apply/negP => /(congr1 (fun (x : W32.t) => x.[5])) /=; rewrite bit.
have other : !(W32.of_int flag).[5].
+ by rewrite W32.get_to_uint /=; move: among => /= [|[|[|[|]]]] ->.
by congr; congr; apply W32.wordP => i hi /=; rewrite bit /#.
qed.

lemma asking_describes flags params keys :
  describe_server flags params keys => describe_server (flags `|` W32.of_int ASKING) params keys.
proof. by have [_ same] := asking_flags flags; rewrite /describe_server !same. qed.
