require import AllCore IntDiv List.
from Jasmin require import JModel_x86.
require import Prelude Spec Statements Slots.

(* ---- The workspace, whose layout and numbers come from rust/params/src/workspace.rs --------- *)

(* A lane's record gives the byte at an offset of a slot, and a workspace has one for each lane. *)
type record = int -> int -> W8.t.
type workspace = int -> record.

op [opaque smt_opaque] read (r : record) (slot at len : int) : W8.t list =
  mkseq (fun i => r slot (at + i)) len.

(* The slot starts with these bytes. *)
op starts_with (r : record) (slot : int) (bytes : W8.t list) : bool =
  read r slot 0 (size bytes) = bytes.

(* `long` is the size of a long slot. A datagram of `len` bytes ends its slot. *)
op datagram_in (long : int) (r : record) (len : int) : W8.t list = read r PACKET (long - len) len.

op capacity (long slot : int) : int =
  if slot < LONG_SLOTS then long
  else if slot < LONG_SLOTS + MEDIUM_SLOTS then MEDIUM_SLOT else SHORT_SLOT.

op slot_offset (long slot : int) : int =
  long * min slot LONG_SLOTS + MEDIUM_SLOT * max 0 (min (slot - LONG_SLOTS) MEDIUM_SLOTS)
  + SHORT_SLOT * max 0 (slot - LONG_SLOTS - MEDIUM_SLOTS).

op workspace_bytes (long : int) : int =
  LANES * slot_offset long SLOTS + NOTES_BYTES + STAGING_BYTES.

(* The workspace that memory holds at the address `work`. *)
op workspace_at (long : int) (mem : global_mem_t) (work : int) : workspace = fun lane slot at =>
  if 0 <= lane < LANES /\ 0 <= slot < SLOTS /\ 0 <= at < capacity long slot
  then mem.[work + lane * slot_offset long SLOTS + slot_offset long slot + at] else W8.zero.

(* ---- The server's keys ---------------------------------------------------------------------- *)

op ring_key (ring : CookieKeys) (place : int) : CookieKey option =
  if place < WINDOW then nth None ring.`CookieKeys_slots place
  else if place = WINDOW then ring.`CookieKeys_next else Some ring.`CookieKeys_current.

(* Each key of the ring is in the place that its index byte names. The lane of that number has the
   index byte, and `derive` of the key in the slot `table`. *)
op holds_ring (w : workspace) (table : int) (ring : CookieKeys) (derive : W8.t list -> W8.t list) =
  size ring.`CookieKeys_slots = WINDOW /\ forall place, 0 <= place <= CURRENT =>
  match ring_key ring place with
  | None => w place RING_INDEX 1 = W8.zero
  | Some key =>
    (place < WINDOW => W8.to_uint key.`CookieKey_index %% WINDOW = place)
    /\ w place RING_INDEX 0 = key.`CookieKey_index /\ w place RING_INDEX 1 = W8.one
    /\ read (w place) table 0 KEY_BYTES = derive key.`CookieKey_secret
  end.

op [opaque smt_opaque] holds_cookie_keys (w : workspace) (keys : endpoint_Keys) : bool =
  let plain = endpoint_cookie_keys keys endpoint_Suite_Plain in
  let hybrid = endpoint_cookie_keys keys endpoint_Suite_Hybrid in
  holds_ring w PLAIN_SECRETS plain idfun /\ holds_ring w PLAIN_KEYS plain hash
  /\ holds_ring w HYBRID_SECRETS hybrid idfun /\ holds_ring w HYBRID_KEYS hybrid hash
  /\ holds_ring w OPENING_KEYS hybrid
       (fun s => hash (s ++ labels_label labels_HYBRID_OPENING_COOKIE)).

op has_flag (flags : W32.t) (flag : int) : bool = flags `&` W32.of_int flag <> W32.zero.

op describe_server (flags : W32.t) (params : Params) (keys : endpoint_Keys) : bool =
  has_flag flags SERVES_PLAIN = endpoint_serves keys endpoint_Suite_Plain
  /\ has_flag flags SERVES_HYBRID = endpoint_serves keys endpoint_Suite_Hybrid
  /\ has_flag flags CONFIRMATION = params.`Params_confirmation
  /\ has_flag flags NEEDS_PSK = (keys.`endpoint_Keys_clients <> psk_Clients_Anyone)
  /\ has_flag flags NAMED_KEYS = (exists psks, keys.`endpoint_Keys_clients = psk_Clients_Named psks).

(* The record has the first pre-shared key with this id. If there is none, it has another id. *)
op holds_psk (r : record) (psks : W8.t list list) (id : W8.t list) : bool =
  match psk_find_psk psks id with
  | Some place => read r PSK 0 KEY_BYTES = nth witness psks place /\ read r PSK_ID 0 16 = id
  | None => read r PSK_ID 0 16 <> id
  end.

(* ---- An exchange ---------------------------------------------------------------------------- *)

op exchange_steps = [STEP_PLAIN_OPEN; STEP_BLOCK; STEP_PIECE; STEP_FINISH; STEP_HYBRID_OPEN;
                     STEP_REOPEN; STEP_OFFER; STEP_DEPOSIT; STEP_COMBINE].

op is_step_of (step : int) (kind : packet_Kind) : bool =
  match kind with
  | packet_Kind_Open => step = STEP_PLAIN_OPEN \/ step = STEP_HYBRID_OPEN
  | packet_Kind_Block _ _ => step = STEP_BLOCK
  | packet_Kind_Piece _ => step = STEP_PIECE
  | packet_Kind_Finish => step = STEP_FINISH
  | packet_Kind_Reopen => step = STEP_REOPEN
  | packet_Kind_Offer => step = STEP_OFFER
  | packet_Kind_Deposit => step = STEP_DEPOSIT
  | packet_Kind_Combine => step = STEP_COMBINE
  | packet_Kind_Request ticket =>
    step = match ticket with
           | session_TicketKind_Plain => STEP_PLAIN_TICKET
           | session_TicketKind_Hybrid => STEP_HYBRID_TICKET
           | session_TicketKind_Cookie => STEP_TICKET
           end
  | packet_Kind_Chunk => false
  end.

(* The packet in a datagram, if there is one and it is for this step. *)
op packet_for (params : Params) (step : int) (datagram : W8.t list) : packet_Packet option =
  match packet_classify params datagram with
  | Ok packet => if is_step_of step packet.`packet_Packet_kind then Some packet else None
  | Err _ => None
  end.

(* For query 0, the caller has found a served identity of the step's suite, has decapsulated into
   KEM_KEY, and has looked up the pre-shared key. *)
op has_decapsulated (params : Params) (keys : endpoint_Keys) (step : int) (packet : packet_Packet)
    (r : record) : bool =
  let (source, kem_key) = (packet.`packet_Packet_key_source, read r KEM_KEY 0 KEY_BYTES) in
  let suite = if step = STEP_PLAIN_OPEN then endpoint_Suite_Plain else endpoint_Suite_Hybrid in
  endpoint_suite_of keys packet = suite /\ endpoint_serves keys suite
  /\ Ok kem_key = (if step = STEP_PLAIN_OPEN
                   then decapsulate_query params keys.`endpoint_Keys_plain source
                   else hybrid_server_decapsulate_query params keys.`endpoint_Keys_hybrid source)
  /\ match keys.`endpoint_Keys_clients with
     | psk_Clients_Anyone => true
     | psk_Clients_Shared psk => read r PSK 0 KEY_BYTES = psk
     | psk_Clients_Named psks =>
       holds_psk r psks (psk_mask kem_key (take 16 packet.`packet_Packet_prefix))
     end.

(* What ML-KEM and X25519 are given, if a costly query is authentic: a subject, and the query's
   body. The subject is nothing in query 0, CA's content in Reopen, and in the other three the
   short-term ML-KEM seed and X25519 scalar. *)
op question (keys : endpoint_Keys) (packet : packet_Packet) (r : record)
    : (W8.t list * W8.t list) option =
  let (prefix, source) = (packet.`packet_Packet_prefix, packet.`packet_Packet_key_source) in
  let ring = endpoint_cookie_keys keys endpoint_Suite_Hybrid in
  let under = fun key subject =>
    omap (fun body => (subject, body)) (ok_value (packet_open_query packet key)) in
  if packet.`packet_Packet_kind = packet_Kind_Open then
    obind (fun key => under key [])
      (psk_server_packet_key keys.`endpoint_Keys_clients (read r KEM_KEY 0 KEY_BYTES) prefix)
  else if !endpoint_serves keys endpoint_Suite_Hybrid then None
  else if packet.`packet_Packet_kind = packet_Kind_Reopen then
    obind (fun (content : _ * _) => under content.`1 (content.`1 ++ content.`2))
      (ok_value (hybrid_cookie_open_opening_cookie ring prefix source))
  else
    obind (fun secrets =>
      let (seed, scalar) = hybrid_schedule_short_term_secrets secrets.`Secrets_seed in
      if hybrid_schedule_exchange_prefix secrets <> prefix then None
      else under secrets.`Secrets_packet_key (seed ++ scalar))
      (ok_value (open_cookie0 ring prefix source)).

(* The hybrid identity with this hash is held, and has this property. *)
op with_identity (keys : endpoint_Keys) (id : W8.t list) (p : hybrid_identity_Identity -> bool) =
  exists place, hybrid_server_find_identity keys.`endpoint_Keys_hybrid id = Ok place
    /\ p (nth witness keys.`endpoint_Keys_hybrid place).

(* The record has the results of ML-KEM and X25519 on that question. *)
op holds_results (params : Params) (keys : endpoint_Keys) (step : int) (packet : packet_Packet)
    (r : record) (subject body : W8.t list) : bool =
  let (pair, scalar) = (mlkem_key_gen (take 64 subject), drop 64 subject) in
  let (kem_key, shared) = (read r KEM_KEY 0 KEY_BYTES, read r SHARED 0 KEY_BYTES) in
  (step = STEP_HYBRID_OPEN =>
     with_identity keys (key_at packet.`packet_Packet_key_source 0) (fun identity =>
       shared = x25519_x25519 identity.`hybrid_identity_Identity_x25519 (key_at body 0)))
  /\ (step = STEP_REOPEN =>
     with_identity keys (drop KEY_BYTES subject) (fun identity =>
       let pair = mlkem_key_gen identity.`hybrid_identity_Identity_mlkem in
       kem_key = mlkem_decaps_internal pair.`mlkem_KeyPair_decapsulation_key body))
  /\ (step = STEP_OFFER \/ step = STEP_DEPOSIT =>
     read r TEXT 0 mlkem_ENCAPSULATION_KEY_BYTES = pair.`mlkem_KeyPair_encapsulation_key)
  /\ (step = STEP_DEPOSIT =>
     kem_key = mlkem_decaps_internal pair.`mlkem_KeyPair_decapsulation_key body)
  /\ (step = STEP_COMBINE =>
     read r SERVER_KEY 0 KEY_BYTES = x25519_public_key scalar
     /\ shared = x25519_x25519 scalar (key_at body (syndrome_bytes params + KEY_BYTES))).

(* One call of the handler, as one lane sees it: its record before and after, and its verdict. *)
type turn = { turn_step : int; turn_length : int; turn_flags : W32.t; turn_before : record;
              turn_after : record; turn_passed : bool }.

op packet_of (params : Params) (long : int) (c : turn) : packet_Packet option =
  packet_for params c.`turn_step (datagram_in long c.`turn_before c.`turn_length).

op is_prepared (params : Params) (long : int) (keys : endpoint_Keys) (c : turn) : bool =
  forall packet, packet_of params long c = Some packet =>
  packet.`packet_Packet_kind = packet_Kind_Open =>
  has_decapsulated params keys c.`turn_step packet c.`turn_before.

(* The lane passes exactly if its datagram is for this step and the spec's `respond` replies to it,
   and then it holds that reply. *)
op responds (params : Params) (long : int) (keys : endpoint_Keys) (c : turn) : bool =
  forall (inputs : endpoint_Inputs),
  let randomness = inputs.`endpoint_Inputs_randomness in
  c.`turn_step \in exchange_steps => !has_flag c.`turn_flags ASKING => is_prepared params long keys c =>
  inputs.`endpoint_Inputs_challenge = None =>
  read c.`turn_before FRESH 0 PREFIX_BYTES = randomness.`Randomness_prefix =>
  read c.`turn_before SEED 0 KEY_BYTES = randomness.`Randomness_seed =>
  (forall packet subject body, packet_of params long c = Some packet =>
     question keys packet c.`turn_before = Some (subject, body) =>
     holds_results params keys c.`turn_step packet c.`turn_before subject body) =>
  match packet_of params long c with
  | None => !c.`turn_passed
  | Some packet =>
    let reply = datagram_in long c.`turn_after (packet_reply_bytes params packet.`packet_Packet_kind) in
    endpoint_respond params keys inputs (datagram_in long c.`turn_before c.`turn_length)
    = if c.`turn_passed then Some reply else None
  end.

(* With ASKING, a costly query passes exactly if there is a question, and the lane then holds it. *)
op asks (params : Params) (long : int) (keys : endpoint_Keys) (c : turn) : bool =
  c.`turn_step \in [STEP_PLAIN_OPEN; STEP_HYBRID_OPEN; STEP_REOPEN; STEP_OFFER; STEP_DEPOSIT;
               STEP_COMBINE] =>
  has_flag c.`turn_flags ASKING => is_prepared params long keys c =>
  match obind (fun packet => question keys packet c.`turn_before) (packet_of params long c) with
  | None => !c.`turn_passed
  | Some asked => c.`turn_passed /\ starts_with c.`turn_after CONTENT asked.`1
                  /\ starts_with c.`turn_after PACKET asked.`2
  end.

(* Of a query 0, STEP_NAME_CLIENT gives the id to look up. *)
op names (params : Params) (long : int) (c : turn) : bool =
  c.`turn_step = STEP_NAME_CLIENT =>
  match packet_for params STEP_PLAIN_OPEN (datagram_in long c.`turn_before c.`turn_length) with
  | None => !c.`turn_passed
  | Some packet => c.`turn_passed /\ read c.`turn_after DIGEST 0 16
      = psk_mask (read c.`turn_before KEM_KEY 0 KEY_BYTES) (take 16 packet.`packet_Packet_prefix)
  end.
