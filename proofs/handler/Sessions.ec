(* Closed forms of spec/src/session/server.rs, in terms of what a ticket holds. *)
require import AllCore IntDiv List.
from Jasmin require import JModel_x86.
require import Prelude Spec Slots HandlerStatements RequestStatements Records.
require import Loops Bytes Lengths Framing.
require ReplyLengths.

(* ---- Labels --------------------------------------------------------------------------------- *)

lemma lowest_byte_first value len :
  0 < len =>
  little_endian value len = W8.of_int (value %% 256) :: little_endian (value %/ 256) (len - 1).
proof.
move=> h; rewrite /little_endian {1}(: len = 1 + (len - 1)) 1:/# mkseq_add 1,2:/# mkseq1 /=.
split; first by rewrite -W8.of_int_mod.
apply eq_in_mkseq => i [hi _] /=; rewrite addzC Ring.IntID.exprS // divz_mulp //.
exact StdOrder.IntOrder.expr_gt0.
qed.

lemma no_bytes_left value : little_endian value 0 = [].
proof. exact mkseq0. qed.

lemma session_labels :
  little_endian 2261903657991219063042344212599401101982458733 32 = labels_label labels_SESSION_NAME
  /\ little_endian 43569404537604796860177737282656316368441088589194093 32
     = labels_label labels_SESSION_REQUEST
  /\ little_endian 693206154847369690804876960670875751207954309997 32
     = labels_label labels_SESSION_REPLY
  /\ little_endian 2506521428898713312381449291039089322248921965 32
     = labels_label labels_SESSION_STEP.
proof.
by do! split; do 32! (rewrite lowest_byte_first; first done; simplify); rewrite no_bytes_left;
  cbv labels_label labels_SESSION_NAME labels_SESSION_REQUEST labels_SESSION_REPLY
    labels_SESSION_STEP concat resize; rewrite -mkseq_nseq /mkseq -iotaredE.
qed.

lemma fit_number n value len : n = len => fit n (little_endian value len) = little_endian value len.
proof. by move=> ->; rewrite /fit /little_endian; apply eq_in_mkseq => i hi; rewrite nth_mkseq. qed.

(* ---- Tickets -------------------------------------------------------------------------------- *)

lemma size_cookie_content held context n cookie content :
  cookie_open held context n cookie = Ok content => size content = size cookie - 17.
proof.
have under : forall found, open_under found context n (subrange cookie 0 (size cookie - 1))
  = Some content => cookie <> [] => size content = size cookie - 17.
+ rewrite /open_under => -[|key] //= /size_secretbox_open -> some.
  by rewrite size_subrange; smt(size_ge0 size_eq0).
rewrite /cookie_open /=; case (cookie = []) => //= some; move: (_ /\ find_next _ _ = None) => [] /=.
+ done.
rewrite /or_else; case _: (open_under (rotation_find _ _) _ _ _) => /= [_|? + ->>].
+ by case _: (open_under _ _ _ _) => //= ? + ->> => /under ->.
by move=> /under ->.
qed.

lemma key_at_take bytes : 32 <= size bytes => key_at bytes 0 = take 32 bytes.
proof. by move=> h; rewrite -{1}(cat_take_drop 32 bytes) key_at_start // size_take /#. qed.

lemma found_psk_has_id psks id place :
  psk_find_psk psks id = Some place => psk_psk_id (nth witness psks place) = id.
proof.
rewrite /psk_find_psk; beta zeta.
apply (for_range_keeps (fun found => found = Some place =>
  psk_psk_id (nth witness psks place) = id)).
+ done.
by move=> i found _ /=; move: psk_psk_id => /#.
qed.

op holder_from (content : W8.t list) (client : int) : session_server_Holder =
  {| session_server_Holder_key = take 32 content; session_server_Holder_client = client;
     session_server_Holder_stamp = if drop 48 content = [] then None else Some (drop 48 content) |}.

(* The first thing that `session_server_open` does. *)
op ticket_holder (held : session_server_Keys) (packet : packet_Packet) =
  match packet.`packet_Packet_kind with
  | packet_Kind_Request kind =>
    match kind with
    | session_TicketKind_Cookie => session_server_open_ticket held packet.`packet_Packet_key_source
    | _ => session_server_open_first_ticket held kind packet.`packet_Packet_key_source
    end
  | _ => Err DropReason_Malformed
  end.

op holder_named (keys : endpoint_Keys) (content : W8.t list) : session_server_Holder option =
  omap (holder_from content)
    (psk_find_psk (endpoint_session_keys keys).`session_server_Keys_psks (subrange content 32 48)).

lemma later_holder keys packet :
  packet.`packet_Packet_kind = packet_Kind_Request session_TicketKind_Cookie =>
  size packet.`packet_Packet_key_source = 103 =>
  ok_value (ticket_holder (endpoint_session_keys keys) packet)
  = obind (holder_named keys) (ticket_content keys packet)
  /\ forall content, ticket_content keys packet = Some content => 48 <= size content.
proof.
move=> kind sized; rewrite /ticket_holder /ticket_content kind /= /session_server_open_ticket /=.
rewrite {1}/endpoint_session_keys /=.
case _: (cookie_open _ _ _ _) => //= content /size_cookie_content.
rewrite size_subrange ?sized //= => long; split; last by move=> ? <-; rewrite long.
rewrite /holder_named; case (psk_find_psk _ _) => //= client.
rewrite /holder_from /= key_at_take ?long //= -size_eq0 size_drop // long /max /=.
by rewrite /subrange take_oversize // size_drop // long.
qed.

(* What the two kinds of first ticket have in common. *)
op first_content (held : CookieKeys) (position ticket : W8.t list) : W8.t list option =
  let prefix = prefix_at ticket 49 in
  obind (fun key => omap (fun id => key ++ id) (secretbox_open (subrange ticket 71 103)
      (join_nonce prefix packet_COOKIE_POSITION) (session_name_key key)))
    (ok_value (cookie_open held [] (join_nonce prefix position) (subrange ticket 0 49))).

op ticket_suite (kind : session_TicketKind) : endpoint_Suite =
  if kind = session_TicketKind_Hybrid then endpoint_Suite_Hybrid else endpoint_Suite_Plain.

op ticket_domain (kind : session_TicketKind) : int =
  if kind = session_TicketKind_Hybrid then 254 else 255.

lemma session_cookie_content held n cookie :
  size cookie = 49 =>
  ok_value (match cookie_open held [] n cookie with
            | Ok content => Ok (key_at content 0) | Err error => Err error end)
  = ok_value (cookie_open held [] n cookie).
proof.
move=> sized; case _: (cookie_open _ _ _ _) => /= [key /size_cookie_content|//].
by rewrite sized /= => /key_at_whole ->.
qed.

lemma first_contentE keys packet kind :
  packet.`packet_Packet_kind = packet_Kind_Request kind => kind <> session_TicketKind_Cookie =>
  size packet.`packet_Packet_key_source = 103 =>
  ticket_content keys packet
  = first_content (endpoint_cookie_keys keys (ticket_suite kind))
      [W8.of_int 255; W8.of_int (ticket_domain kind)] packet.`packet_Packet_key_source.
proof.
move=> its + sized; rewrite /ticket_content its /first_content /ticket_suite /ticket_domain.
have hs : size (subrange packet.`packet_Packet_key_source 0 49) = 49
  by rewrite size_subrange ?sized.
clear its; case: kind => /=; last done.
+ by rewrite /open_session_cookie hs /= (session_cookie_content _ _ _ hs) /nonce /position_bytes.
rewrite /hybrid_cookie_open_session_cookie hs /= (session_cookie_content _ _ _ hs).
by rewrite /packet_nonce /packet_position_bytes /packet_row /packet_added_row.
qed.

lemma first_holder_named keys key id :
  size key = 32 => size id = 16 =>
  holder_named keys (key ++ id)
  = omap (fun client => {| session_server_Holder_key = key; session_server_Holder_client = client;
                           session_server_Holder_stamp = None |})
      (psk_find_psk (endpoint_session_keys keys).`session_server_Keys_psks id).
proof.
move=> hkey hid; rewrite /holder_named /subrange (drop_size_cat 32) 1:// take_oversize 1:hid 1://.
congr; apply fun_ext => client; rewrite /holder_from (take_size_cat 32) 1:// drop_oversize 2://.
by rewrite size_cat hkey hid.
qed.

lemma first_holder keys packet kind :
  packet.`packet_Packet_kind = packet_Kind_Request kind => kind <> session_TicketKind_Cookie =>
  size packet.`packet_Packet_key_source = 103 =>
  ok_value (ticket_holder (endpoint_session_keys keys) packet)
  = obind (holder_named keys) (ticket_content keys packet)
  /\ forall content, ticket_content keys packet = Some content => 48 <= size content.
proof.
move=> its + sized; rewrite /ticket_holder /ticket_content its.
have [plain hybrid] :
  endpoint_cookie_keys keys endpoint_Suite_Plain
  = (endpoint_session_keys keys).`session_server_Keys_cookie_keys
  /\ endpoint_cookie_keys keys endpoint_Suite_Hybrid
  = hybrid_cookie_cookie_keys (endpoint_session_keys keys).`session_server_Keys_cookie_keys.
+ by rewrite /endpoint_session_keys /endpoint_cookie_keys.
rewrite plain hybrid /session_server_open_first_ticket; clear its plain hybrid.
have hs : size (subrange packet.`packet_Packet_key_source 0 49) = 49
  by rewrite size_subrange ?sized.
have hn : size (subrange packet.`packet_Packet_key_source 71 103) = 32.
+ by rewrite size_subrange ?sized.
case: kind => /=; 3: (by []); rewrite /open_session_cookie /hybrid_cookie_open_session_cookie hs /=;
  (case (cookie_open _ _ _ _) => /= [opened|//]); have hkey := size_key_at opened 0;
  (case _: (secretbox_open _ _ _) => /= [//|id /size_secretbox_open]); rewrite hn /= => hid;
  (split; last by move=> ? <-; rewrite size_cat hkey hid);
  by rewrite (first_holder_named _ _ _ hkey hid); case (psk_find_psk _ _) => /=.
qed.

lemma ticket_holderE keys packet kind :
  packet.`packet_Packet_kind = packet_Kind_Request kind =>
  size packet.`packet_Packet_key_source = 103 =>
  ok_value (ticket_holder (endpoint_session_keys keys) packet)
  = obind (holder_named keys) (ticket_content keys packet)
  /\ forall content, ticket_content keys packet = Some content => 48 <= size content.
proof.
case (kind = session_TicketKind_Cookie) => [->|first_kind its]; first exact later_holder.
exact (first_holder _ _ kind).
qed.

lemma content_is_requests keys packet :
  ticket_content keys packet <> None =>
  exists kind, packet.`packet_Packet_kind = packet_Kind_Request kind.
proof.
by rewrite /ticket_content; case: packet.`packet_Packet_kind => // kind _; exists kind.
qed.

(* ---- Requests ------------------------------------------------------------------------------- *)

(* The rest of `session_server_open`. *)
op request_under (packet : packet_Packet) (holder : session_server_Holder) (key : W8.t list) =
  let (prefix, room) = (packet.`packet_Packet_prefix, packet.`packet_Packet_length - 168) in
  obind (fun body => omap (fun message =>
      {| session_server_Request_holder = holder; session_server_Request_prefix = prefix;
         session_server_Request_reply_key = session_reply_key key prefix;
         session_server_Request_message = message; session_server_Request_room = room |})
      (ok_value (session_server_decode body room)))
    (secretbox_open packet.`packet_Packet_sealed
      (packet_nonce prefix packet.`packet_Packet_kind Direction_Query) key).

lemma session_openE held packet :
  ok_value (session_server_open held packet)
  = obind (fun holder => request_under packet holder
      (session_request_key holder.`session_server_Holder_key
        (nth witness held.`session_server_Keys_psks holder.`session_server_Holder_client)
        packet.`packet_Packet_key_source))
      (ok_value (ticket_holder held packet)).
proof.
rewrite /session_server_open -/(ticket_holder held packet); case (ticket_holder _ _) => //= holder.
rewrite /request_under /packet_open_query /=; case (secretbox_open _ _ _) => //= body.
by case (session_server_decode _ _).
qed.

lemma silent_unless_opened params keys inputs datagram packet kind :
  packet_classify params datagram = Ok packet =>
  packet.`packet_Packet_kind = packet_Kind_Request kind =>
  ok_value (session_server_open (endpoint_session_keys keys) packet) = None =>
  endpoint_respond params keys inputs datagram = None.
proof.
move=> classified its; rewrite /endpoint_respond /endpoint_respond_or_drop classified /= its.
rewrite /packet_row /packet_added_row /= /endpoint_reply_to_request /=.
by case (session_server_open _ _).
qed.

lemma silent_without_content params keys inputs datagram packet kind :
  packet_classify params datagram = Ok packet =>
  packet.`packet_Packet_kind = packet_Kind_Request kind =>
  size packet.`packet_Packet_key_source = 103 => ticket_content keys packet = None =>
  endpoint_respond params keys inputs datagram = None.
proof.
move=> classified its sized none; apply (silent_unless_opened _ _ _ _ _ _ classified its).
by rewrite session_openE; have [-> _] := ticket_holderE keys packet kind its sized; rewrite none.
qed.

lemma announced_length body :
  W64.to_uint (integer_at body 1 2)
  = W8.to_uint (nth witness body 1) + 256 * W8.to_uint (nth witness body 2).
proof.
have /= low := W8.to_uint_cmp (nth witness body 1).
have /= high := W8.to_uint_cmp (nth witness body 2).
pose n := _ + 256 * _; have small : 0 <= n < 65536 by smt().
have uint : W64.to_uint (W64.of_int n) = n by rewrite W64.to_uint_small //= /#.
rewrite -uint; congr; apply W8u8.wordP => i hi; rewrite integer_at_byte // W8u8.bits8_div 1:/# uint.
have : i = 0 \/ i = 1 \/ i = 2 \/ i = 3 \/ i = 4 \/ i = 5 \/ i = 6 \/ i = 7 by smt().
by clear hi uint => -[|[|[|[|[|[|[|]]]]]]] -> /=; apply W8.to_uint_eq; rewrite W8.of_uintK /= /#.
qed.

(* The body that starts PACKET is a message that fits the room, or a keep-alive. *)
op starts_with_header (r : record) (room : int) : bool =
  let length = W8.to_uint (r PACKET 1) + 256 * W8.to_uint (r PACKET 2) in
  W8.to_uint (r PACKET 0) = 0 /\ length <= room \/ W8.to_uint (r PACKET 0) = 1 /\ length = 0.

lemma decodes_with_header r len room :
  3 <= len =>
  (ok_value (session_server_decode (read r PACKET 0 len) room) <> None) = starts_with_header r room.
proof.
move=> h; rewrite /session_server_decode /starts_with_header announced_length !nth_read 1..3:/# /=.
rewrite (W8.to_uint_eq _ W8.zero) (W8.to_uint_eq _ W8.one) /=.
by move: (_ /\ _ <= room) (to_uint (r PACKET 0) = 1 /\ _) => [] [] /=.
qed.

lemma size_encoded answer room : size (session_server_encode answer room) <= 3 + max 0 room.
proof.
case (0 <= room) => h; first by have := ReplyLengths.size_encode answer room h; smt().
rewrite /session_server_encode.
case: answer => /= [message| | |len| |]; 2..6: by rewrite ReplyLengths.size_header /#.
by rewrite ifF 2:ReplyLengths.size_header; smt(size_ge0).
qed.
