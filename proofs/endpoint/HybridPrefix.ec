(* Theorem 8: the hybrid suite uses a C0 only under the N that its content gives. *)
require import AllCore List.
from Jasmin require import JWord.
require import Prelude Spec GuardStatements.

(* The hybrid suite answers a query with C0 only after it has compared the two prefixes. *)
lemma answer_follows_check params keys fresh packet reply :
  endpoint_reply_with_cookie0 params keys endpoint_Suite_Hybrid fresh packet = Ok reply =>
  exists secrets,
    open_cookie0 keys packet.`packet_Packet_prefix packet.`packet_Packet_key_source = Ok secrets
    /\ hybrid_schedule_exchange_prefix secrets = packet.`packet_Packet_prefix.
proof.
rewrite /endpoint_reply_with_cookie0 /open_cookie /=; case (open_cookie0 _ _ _) => //= secrets.
case (hybrid_schedule_exchange_prefix secrets = packet.`packet_Packet_prefix) => //= same _.
by exists secrets.
qed.

(* Apart from a challenge, such a query has no other way to a reply. *)
lemma hybrid_prefix_is_checked : theorem_hybrid_prefix_is_checked.
proof.
move=> params keys inputs datagram packet reply /= classified source suite + unchallenged.
rewrite /endpoint_respond; case _: (endpoint_respond_or_drop _ _ _ _) => //= ? + ->>.
rewrite /endpoint_respond_or_drop classified /= source /= /endpoint_reply_in_exchange suite /=.
case (!endpoint_serves _ _ /\ _) => //=; case (endpoint_serves _ _) => //=.
rewrite /endpoint_reply_in_suite /= source /=.
case _: inputs.`endpoint_Inputs_challenge => /= [_|challenge given].
+ exact answer_follows_check.
case (endpoint_may_be_challenged _ _) => /= [same|]; last exact answer_follows_check.
by have // : is_challenge inputs packet reply by exists challenge; rewrite given same.
qed.
