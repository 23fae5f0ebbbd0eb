require import AllCore IntDiv List.
from Jasmin require import JModel_x86.
require import Prelude Spec Statements Slots HandlerStatements.

op serves_requests (params : Params) (long : int) (keys : endpoint_Keys) (c : turn) : bool.

(* All that is promised of one call. The keys stay, and only lanes that were given pass. Of each of
   those, the promises above hold, whatever the other lanes have in them. *)
op handles (params : Params) (long : int) (keys : endpoint_Keys) (lanes : W32.t)
    (step length : int) (flags : W32.t) (before after : workspace) (passed : W32.t) : bool =
  (holds_cookie_keys before keys => holds_cookie_keys after keys)
  /\ (forall lane, passed.[lane] => lanes.[lane])
  /\ forall lane, lanes.[lane] =>
     let c = {| turn_step = step; turn_length = length; turn_flags = flags;
                turn_before = before lane; turn_after = after lane; turn_passed = passed.[lane] |} in
     responds params long keys c /\ asks params long keys c /\ names params long c
     /\ serves_requests params long keys c.
