require import AllCore IntDiv List.
from Jasmin require import JModel_x86.
require import Prelude Spec Statements Slots HandlerStatements.

(* ---- A session's request -------------------------------------------------------------------- *)

(* A request takes five calls. The first three are the spec's `session_server_open`: they open the
   ticket, derive the keys from it and the pre-shared key that the caller has looked up, and open
   the box. The last two are `session_server_reply`, for which the caller supplies a stamp and the
   application's answer.

   The first two calls ignore their length, so that requests of different lengths can share them.
   Their promises are about the lane's datagram of each length that a request may have. *)

op is_request_length (len : int) : bool =
  session_OVERHEAD_BYTES <= len <= session_MAX_DATAGRAM_BYTES.

(* What a request's ticket holds, if it opens: K, the id of the pre-shared key and the stamp. A
   first ticket holds only Z and the id. *)
op ticket_content (keys : endpoint_Keys) (packet : packet_Packet) : W8.t list option =
  let (kind, ticket) = (packet.`packet_Packet_kind, packet.`packet_Packet_key_source) in
  let plain = endpoint_cookie_keys keys endpoint_Suite_Plain in
  let hybrid = endpoint_cookie_keys keys endpoint_Suite_Hybrid in
  let first = fun (open_cz : W8.t list -> W8.t list -> (W8.t list, CookieError) result) =>
    let prefix = prefix_at ticket SESSION_COOKIE_BYTES in
    let name = subrange ticket (SESSION_COOKIE_BYTES + PREFIX_BYTES) session_TICKET_BYTES in
    obind (fun key => omap (fun id => key ++ id)
        (secretbox_open name (join_nonce prefix packet_COOKIE_POSITION) (session_name_key key)))
      (ok_value (open_cz prefix (subrange ticket 0 SESSION_COOKIE_BYTES))) in
  if kind = packet_Kind_Request session_TicketKind_Cookie then
    ok_value (cookie_open plain [] (join_nonce (prefix_at ticket 0) packet_COOKIE_POSITION)
      (subrange ticket PREFIX_BYTES session_TICKET_BYTES))
  else if kind = packet_Kind_Request session_TicketKind_Plain then first (open_session_cookie plain)
  else if kind = packet_Kind_Request session_TicketKind_Hybrid
  then first (hybrid_cookie_open_session_cookie hybrid) else None.

op leaves (c : turn) (slot : int) : bool = c.`turn_after slot = c.`turn_before slot.

(* A ticket's step passes exactly if the datagram is a request for that step whose ticket opens, and
   CONTENT then starts with what the ticket holds. If it does not open, the spec is silent too. *)
op opens_ticket (params : Params) (long : int) (keys : endpoint_Keys) (c : turn) : bool =
  c.`turn_step \in [STEP_PLAIN_TICKET; STEP_HYBRID_TICKET; STEP_TICKET] =>
  leaves c PACKET /\ forall len, is_request_length len =>
  let datagram = datagram_in long c.`turn_before len in
  match packet_for params c.`turn_step datagram with
  | None => !c.`turn_passed
  | Some packet =>
    match ticket_content keys packet with
    | None => !c.`turn_passed /\ forall inputs, endpoint_respond params keys inputs datagram = None
    | Some content => c.`turn_passed /\ starts_with c.`turn_after CONTENT content
    end
  end.

(* The key of a request's box, if a pre-shared key has the id in its ticket's content. *)
op request_key (psks : W8.t list list) (packet : packet_Packet) (content : W8.t list) =
  omap (fun client =>
      session_request_key (take 32 content) (nth witness psks client)
        packet.`packet_Packet_key_source)
    (psk_find_psk psks (subrange content 32 48)).

(* The record has that key, and the key of the request's replies. *)
op holds_request_keys (r : record) (packet : packet_Packet) (key : W8.t list) : bool =
  read r PACKET_KEY 0 KEY_BYTES = key
  /\ read r REPLY_KEY 0 KEY_BYTES = session_reply_key key packet.`packet_Packet_prefix.

(* Given that content and the pre-shared key with its id, STEP_REQUEST_KEYS passes exactly if there
   is such a key, and the record then has the request's keys. If there is none, the spec does not
   open the request, and is silent. *)
op derives_keys (params : Params) (long : int) (keys : endpoint_Keys) (c : turn) : bool =
  c.`turn_step = STEP_REQUEST_KEYS =>
  leaves c PACKET /\ leaves c CONTENT /\ forall len packet content,
  let held = endpoint_session_keys keys in
  let psks = held.`session_server_Keys_psks in
  let datagram = datagram_in long c.`turn_before len in
  is_request_length len => packet_classify params datagram = Ok packet =>
  ticket_content keys packet = Some content => starts_with c.`turn_before CONTENT content =>
  holds_psk c.`turn_before psks (subrange content 32 48) =>
  match request_key psks packet content with
  | None => !c.`turn_passed /\ ok_value (session_server_open held packet) = None
            /\ forall inputs, endpoint_respond params keys inputs datagram = None
  | Some key => c.`turn_passed /\ holds_request_keys c.`turn_after packet key
  end.

(* Every part of an authentic request but its reply key follows from the packet, the ticket's
   content and the body. *)
op is_told_by (psks : W8.t list list) (packet : packet_Packet) (content body : W8.t list)
    (request : session_server_Request) : bool =
  let (holder, room) =
    (request.`session_server_Request_holder, request.`session_server_Request_room) in
  let (id, stamp) = (subrange content 32 48, drop 48 content) in
  holder.`session_server_Holder_key = take 32 content
  /\ psk_find_psk psks id = Some holder.`session_server_Holder_client
  /\ psk_psk_id (nth witness psks holder.`session_server_Holder_client) = id
  /\ holder.`session_server_Holder_stamp = (if stamp = [] then None else Some stamp)
  /\ request.`session_server_Request_prefix = packet.`packet_Packet_prefix
  /\ session_server_decode body room = Ok request.`session_server_Request_message.

(* STEP_REQUEST passes no length that a request cannot have. Given the request's keys, it passes
   exactly if the spec opens the request. REPLY_KEY then has the key of its replies, and PACKET
   starts with its body. *)
op opens_request (params : Params) (long : int) (keys : endpoint_Keys) (c : turn) : bool =
  c.`turn_step = STEP_REQUEST =>
  leaves c CONTENT /\ leaves c REPLY_KEY /\ (c.`turn_passed => is_request_length c.`turn_length)
  /\ forall packet content key,
  let held = endpoint_session_keys keys in
  let psks = held.`session_server_Keys_psks in
  let body_bytes = c.`turn_length - TAG_BYTES - session_TICKET_BYTES - NONCE_BYTES in
  packet_classify params (datagram_in long c.`turn_before c.`turn_length) = Ok packet =>
  ticket_content keys packet = Some content => request_key psks packet content = Some key =>
  holds_request_keys c.`turn_before packet key =>
  match session_server_open held packet with
  | Err _ => !c.`turn_passed
  | Ok request => c.`turn_passed
    /\ read c.`turn_after REPLY_KEY 0 KEY_BYTES = request.`session_server_Request_reply_key
    /\ request.`session_server_Request_room = c.`turn_length - session_OVERHEAD_BYTES
    /\ is_told_by psks packet content (read c.`turn_after PACKET 0 body_bytes) request
  end.

(* Given a request's reply key, and a new stamp after the id in CONTENT, STEP_NEXT_TICKET seals the
   spec's next ticket for the prefix in FRESH. *)
op seals_ticket (keys : endpoint_Keys) (c : turn) : bool =
  forall (request : session_server_Request) stamp,
  let held = endpoint_session_keys keys in
  let client = request.`session_server_Request_holder.`session_server_Holder_client in
  c.`turn_step = STEP_NEXT_TICKET =>
  read c.`turn_before REPLY_KEY 0 KEY_BYTES = request.`session_server_Request_reply_key =>
  read c.`turn_before CONTENT 32 32
    = psk_psk_id (nth witness held.`session_server_Keys_psks client) ++ stamp =>
  c.`turn_passed /\ leaves c PACKET /\ leaves c REPLY_KEY
  /\ read c.`turn_after RENEWED 0 session_TICKET_BYTES
     = session_server_seal_ticket held request stamp (read c.`turn_before FRESH 0 PREFIX_BYTES).

(* Given that ticket, the grant's terms and the encoded answer, STEP_ANSWER seals the spec's reply.
   The sizes are those of Rust's types, and the room is at most that of the longest request. *)
op seals_answer (long : int) (keys : endpoint_Keys) (c : turn) : bool =
  forall (request : session_server_Request) (grant : session_server_Grant)
    (randomness : session_server_Randomness) answer,
  let held = endpoint_session_keys keys in
  let (stamp, room) = (grant.`session_server_Grant_stamp, request.`session_server_Request_room) in
  let prefix = randomness.`session_server_Randomness_cookie_prefix in
  let terms = take session_PROCESS_BYTES stamp ++ [grant.`session_server_Grant_life] in
  let around = TAG_BYTES + session_ECHO_BYTES + NONCE_BYTES in
  c.`turn_step = STEP_ANSWER =>
  size stamp = session_STAMP_BYTES => size prefix = PREFIX_BYTES =>
  room <= session_MAX_DATAGRAM_BYTES - session_OVERHEAD_BYTES =>
  read c.`turn_before TEXT 0 c.`turn_length
    = session_server_seal_ticket held request stamp prefix ++ terms
      ++ session_server_encode answer room =>
  read c.`turn_before REPLY_KEY 0 KEY_BYTES = request.`session_server_Request_reply_key =>
  read c.`turn_before ECHO 0 session_ECHO_BYTES
    = take session_ECHO_BYTES request.`session_server_Request_prefix =>
  read c.`turn_before FRESH 0 PREFIX_BYTES = randomness.`session_server_Randomness_reply_prefix =>
  c.`turn_passed /\ datagram_in long c.`turn_after (c.`turn_length + around)
                    = session_server_reply held request grant randomness answer.

op serves_requests (params : Params) (long : int) (keys : endpoint_Keys) (c : turn) : bool =
  opens_ticket params long keys c /\ derives_keys params long keys c
  /\ opens_request params long keys c /\ seals_ticket keys c /\ seals_answer long keys c.

(* ---- One call ------------------------------------------------------------------------------- *)

(* All that is promised of one call. The keys stay, and only lanes that were given pass. Of each of
   those, the promises above hold, whatever the other lanes have in them. STEP_REQUEST is called
   once for each length, so it leaves the lanes that wait for another call as they are. *)
op handles (params : Params) (long : int) (keys : endpoint_Keys) (lanes : W32.t)
    (step length : int) (flags : W32.t) (before after : workspace) (passed : W32.t) : bool =
  (holds_cookie_keys before keys => holds_cookie_keys after keys)
  /\ (forall lane, passed.[lane] => lanes.[lane])
  /\ (step = STEP_REQUEST => forall lane, !lanes.[lane] => after lane = before lane)
  /\ forall lane, lanes.[lane] =>
     let c = {| turn_step = step; turn_length = length; turn_flags = flags;
                turn_before = before lane; turn_after = after lane; turn_passed = passed.[lane] |} in
     responds params long keys c /\ asks params long keys c /\ names params long c
     /\ serves_requests params long keys c.
