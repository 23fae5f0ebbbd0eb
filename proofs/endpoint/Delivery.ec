(* Theorem 8: only a message that is delivered gets the application's answer. *)
require import AllCore List.
from Jasmin require import JWord.
require import Prelude Spec GuardStatements.

(* A request that is not delivered is answered without a look at the application's answer. *)
lemma request_ignores_answer keys inputs packet answer :
  (forall request, session_server_open (endpoint_session_keys keys) packet = Ok request =>
     !endpoint_is_delivered inputs request) =>
  endpoint_reply_to_request keys {| inputs with endpoint_Inputs_answer = answer |} packet
  = endpoint_reply_to_request keys inputs packet.
proof.
rewrite /endpoint_reply_to_request /endpoint_reply_with /endpoint_is_delivered /=.
case (session_server_open _ _) => //= request /(_ request) /=.
case: inputs.`endpoint_Inputs_admission => /=; 2..: by done.
by case (_ = None) => /=; [done | move=> ->].
qed.

(* Exchanges and downloads never read it. *)
lemma answer_needs_delivery : theorem_answer_needs_delivery.
proof.
move=> params keys inputs datagram answer undelivered; rewrite /endpoint_respond_or_drop.
case _: (packet_classify _ _) => /= [packet classified|//].
rewrite request_ignores_answer; last by rewrite /endpoint_reply_in_exchange.
by move=> request opened; apply/negP => h; apply undelivered; exists packet request.
qed.

(* A first ticket has no stamp. *)
lemma first_ticket_has_no_stamp keys kind ticket holder :
  session_server_open_first_ticket keys kind ticket = Ok holder =>
  holder.`session_server_Holder_stamp = None.
proof.
rewrite /session_server_open_first_ticket /=.
case (if kind = session_TicketKind_Hybrid then _ else _) => //= key.
by case (ok_or _ _) => //= name; case (ok_or _ _) => //= client <-.
qed.

(* So a request that has a stamp came with a later ticket. *)
lemma stamp_needs_later_ticket keys packet request :
  session_server_open keys packet = Ok request =>
  packet.`packet_Packet_kind = packet_Kind_Request session_TicketKind_Cookie
  \/ request.`session_server_Request_holder.`session_server_Holder_stamp = None.
proof.
rewrite /session_server_open /=; case: packet.`packet_Packet_kind => //= -[] //=;
  case _: (session_server_open_first_ticket _ _ _) => //= holder /first_ticket_has_no_stamp none;
  by case (ok_or _ _) => //= body; case (session_server_decode _ _) => //= message <-.
qed.

(* Delivery compares that stamp with the process's own. *)
lemma delivery_needs_own_ticket : theorem_delivery_needs_own_ticket.
proof.
move=> keys inputs packet request /= /stamp_needs_later_ticket.
rewrite /endpoint_is_delivered /session_server_is_own /process_of /subrange.
by case: (_.`session_server_Holder_stamp) => //= stamp ->; rewrite !drop0.
qed.
