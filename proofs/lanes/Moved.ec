(* The contract of `move_bytes`, which each back end has in its bytes.jinc. *)
require import AllCore IntDiv List.
from Jasmin require import JModel_x86.

(* A run of `len` bytes at an offset, which is far from overflowing a register. *)
op is_run (offset len : int) : bool = 0 <= offset /\ 0 <= len /\ offset + len <= 4294967296.

op move_requires (work target source len : int) : bool =
  is_run target len /\ is_run source len /\ (target + len <= source \/ source + len <= target)
  /\ 0 <= work /\ work + target + len <= 18446744073709551616
  /\ work + source + len <= 18446744073709551616.

op moved (mem mem' : global_mem_t) (target source len : int) : bool =
  forall a, mem'.[a] = if target <= a < target + len then mem.[source + (a - target)] else mem.[a].
