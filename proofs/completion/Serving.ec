(* The way of an honest query through `respond`, as far as the step that answers it. *)
require import AllCore IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec Statements CompletionStatements.
require import Loops Bytes Sizes Lengths Exchange Framing Upload Agreement.
require EndpointStatements Table.

(* The kinds of packet that an exchange with these parameters has. *)
op is_exchanged (params : Params) (kind : packet_Kind) : bool =
  match kind with
  | packet_Kind_Block i j => occurs params (Position_Block i j)
  | packet_Kind_Piece p => occurs params (Position_Piece p)
  | packet_Kind_Request _ => false
  | packet_Kind_Chunk => false
  | packet_Kind_Tunnel => false
  | _ => true
  end.

(* The bytes of each of those kinds parse as that kind. *)
lemma parse_query_bytes params kind :
  valid params => is_exchanged params kind =>
  packet_parse_kind params (packet_position_bytes kind Direction_Query) Direction_Query = Some kind.
proof.
move=> hv h; apply Table.parse_kind_complete => //.
by move: h; clear; rewrite /is_exchanged /EndpointStatements.kind_occurs; case: kind.
qed.

(* A query of any kind: `box | key source | nonce`. *)
op sealed_query kind body source prefix key =
  let n = packet_nonce prefix kind Direction_Query in secretbox_seal body n key ++ source ++ n.

(* The server cuts a query of the right lengths into its parts, and opens it with its key. *)
lemma query_is_classified params kind body source prefix key :
  valid params => is_exchanged params kind => size prefix = 22 =>
  size source = packet_source_bytes params (packet_row kind).`packet_Row_source =>
  16 + size body + size source + 24 = packet_query_bytes params kind =>
  exists packet, packet_classify params (sealed_query kind body source prefix key) = Ok packet
    /\ packet.`packet_Packet_kind = kind /\ packet.`packet_Packet_key_source = source
    /\ packet.`packet_Packet_prefix = prefix /\ packet_open_query packet key = Ok body.
proof.
move=> hv hk hp hs hl.
have longest : packet_longest_query_bytes params kind = packet_query_bytes params kind.
+ move: hk; clear; rewrite /packet_longest_query_bytes /is_exchanged /packet_row.
  by rewrite /packet_papers_row /packet_added_row; case: kind.
rewrite /packet_classify /sealed_query /= split_nonce_end //= parse_query_bytes //= longest -hl -hs.
rewrite !size_cat size_kinds_nonce size_secretbox_seal.
have -> /= : (16 + size body + size source + 24 = 6 + (16 + size body + size source + 24)) = false.
+ by clear; smt().
have -> : 16 + size body + size source - size source = 16 + size body by ring.
rewrite (subrange_middle _ _ _ (16 + size body)); 1,2: by rewrite size_secretbox_seal.
rewrite -catA subrange_prefix; first by rewrite size_secretbox_seal.
exists {| packet_Packet_kind = kind; packet_Packet_length = 16 + size body + size source + 24;
  packet_Packet_sealed = secretbox_seal body (packet_nonce prefix kind Direction_Query) key;
  packet_Packet_key_source = source; packet_Packet_prefix = prefix |}.
by rewrite /packet_open_query /= secretbox_opens.
qed.

(* Without a challenge, a packet of a suite that is served goes to the step for its key source. *)
lemma respond_in_suite params keys inputs datagram packet suite :
  packet_classify params datagram = Ok packet =>
  let (drawn, held) = (inputs.`endpoint_Inputs_randomness, endpoint_cookie_keys keys suite) in
  let source = (packet_row packet.`packet_Packet_kind).`packet_Row_source in
  is_exchanged params packet.`packet_Packet_kind =>
  endpoint_suite_of keys packet = suite => endpoint_serves keys suite =>
  inputs.`endpoint_Inputs_challenge = None =>
  endpoint_respond params keys inputs datagram = ok_value (
    if source = packet_KeySource_Identity then endpoint_reply_to_query0 params keys suite drawn
      packet
    else if source = packet_KeySource_OpeningCookie
    then hybrid_server_reply_to_reopen keys.`endpoint_Keys_hybrid held drawn.`Randomness_seed packet
    else endpoint_reply_with_cookie0 params held suite drawn.`Randomness_prefix packet).
proof.
move=> /= classified hk its served unchallenged;
  rewrite /endpoint_respond /endpoint_respond_or_drop classified /=.
have some : (!endpoint_serves keys endpoint_Suite_Plain
  /\ !endpoint_serves keys endpoint_Suite_Hybrid) = false.
+ by move: served; clear; case: suite => ->.
rewrite /endpoint_reply_in_exchange some /= its served unchallenged /= /endpoint_reply_in_suite /=.
by move: hk; clear; case: packet.`packet_Packet_kind;
  rewrite /is_exchanged /packet_row /packet_papers_row /packet_added_row.
qed.

(* -------------------------------------------------------------------- *)
(* Query 0 of either suite opens, and is answered by its suite. *)
lemma query0_is_answered params keys inputs suite psk kem_key name ciphertext body random :
  let prefix = psk_opening_prefix psk kem_key random in
  let (key, source) = (psk_packet_key psk kem_key, name ++ ciphertext) in
  let (drawn, held) = (inputs.`endpoint_Inputs_randomness, endpoint_cookie_keys keys suite) in
  let (fresh, query) = (drawn.`Randomness_prefix,
    seal_query body source prefix Position_Open key) in
  valid params => size name = 32 => size ciphertext = ciphertext_bytes params => size body = 512 =>
  size random = 22 => is_served keys.`endpoint_Keys_clients psk =>
  endpoint_serves keys suite => inputs.`endpoint_Inputs_challenge = None =>
  (suite = endpoint_Suite_Plain)
  = (ok_value (hybrid_server_find_identity keys.`endpoint_Keys_hybrid name) = None) =>
  (if suite = endpoint_Suite_Plain then decapsulate_query params keys.`endpoint_Keys_plain source
   else hybrid_server_decapsulate_query params keys.`endpoint_Keys_hybrid source) = Ok kem_key =>
  endpoint_respond params keys inputs query
  = if suite = endpoint_Suite_Plain
    then Some (seal_reply (seal_cookie0 held fresh
      {| Secrets_packet_key = key;
        Secrets_seed = drawn.`Randomness_seed |}) fresh Position_Open key)
    else ok_value (hybrid_server_reply_to_open keys.`endpoint_Keys_hybrid held fresh source key
      body).
proof.
move=> /= hv hn hc hb hr client served unchallenged named correct.
have := size_opening_prefix psk kem_key _ hr; have := clients_key_is_found _ _ kem_key _ client hr.
move: (psk_opening_prefix _ _ _) => prefix found hp; rewrite /seal_query /= !concatE papers_nonce.
have [] := query_is_classified params packet_Kind_Open body (name ++ ciphertext) prefix
  (psk_packet_key psk kem_key) hv _ hp _ _; first done.
+ by rewrite size_cat hn hc /packet_row /packet_papers_row.
+ by rewrite size_cat hn hc hb.
move=> packet [classified [hkind [hsource [hprefix opens]]]].
have /= := respond_in_suite _ keys inputs _ _ suite classified.
rewrite hkind => /(_ _ _ served unchallenged); [done | | move=> ->].
+ rewrite /endpoint_suite_of /endpoint_has_plain_source hkind hsource /packet_row /packet_papers_row
    /=.
  rewrite key_at_start // -named; move: served; clear; case: suite => -> //=.
rewrite /packet_row /packet_papers_row /= /endpoint_reply_to_query0 /= hsource hprefix papers_reply.
by move: correct; clear served named; case: suite => /= -> /=; rewrite found /= opens.
qed.

(* -------------------------------------------------------------------- *)
(* The server serves this suite, takes this C0 for that suite's, opens it and accepts its N. *)
op is_connected keys suite prefix secrets : bool =
  let held = endpoint_cookie_keys keys suite in
  endpoint_serves keys suite /\ sound held prefix secrets
  /\ (suite = endpoint_Suite_Hybrid => is_not_plain keys (connected held prefix secrets))
  /\ (suite = endpoint_Suite_Hybrid => hybrid_schedule_exchange_prefix secrets = prefix).

(* The query with this number gets no challenge, and the prefix drawn for it has its length. *)
op will_answer (server : honest_Server) (number : int) : bool =
  (nth witness server.`honest_Server_inputs number).`endpoint_Inputs_challenge = None
  /\ size (draws server number).`Randomness_prefix = 22.

(* That holds for every query to a server that is ready. *)
lemma ready_will_answer params server queries number :
  server_is_ready params server queries => 0 <= number < queries => will_answer server number.
proof. by move=> [_ [_ drawn]] /drawn [hp [_ [_ unchallenged]]]; split. qed.

(* The suite has this kind of packet, and its key comes from C0. *)
op follows_cookie0 (suite : endpoint_Suite) (kind : packet_Kind) : bool =
  (packet_row kind).`packet_Row_source = packet_KeySource_Cookie0
  /\ (packet_row kind).`packet_Row_suites \in [packet_Suites_Both;
       if suite = endpoint_Suite_Plain then packet_Suites_Plain else packet_Suites_Hybrid].

(* The answer to the body of such a query. *)
op answer_to params keys secrets prefix fresh (kind : packet_Kind) body =
  match kind with
  | packet_Kind_Block i j => Ok (answer_query1 params keys secrets prefix i j body)
  | packet_Kind_Piece p => answer_query2 params keys secrets prefix p body
  | packet_Kind_Finish => answer_query3 params keys secrets fresh body
  | packet_Kind_Offer => Ok (hybrid_server_answer_offer secrets)
  | packet_Kind_Deposit => Ok (hybrid_server_answer_deposit keys secrets prefix fresh body)
  | packet_Kind_Combine => hybrid_server_answer_combine params keys secrets prefix fresh body
  | _ => Err DropReason_Malformed
  end.

(* The server seals that answer. *)
lemma query_is_answered params server number suite prefix secrets kind body answer :
  let held = endpoint_cookie_keys server.`honest_Server_keys suite in
  let fresh = (draws server number).`Randomness_prefix in
  valid params => is_connected server.`honest_Server_keys suite prefix secrets =>
  will_answer server number => is_exchanged params kind => follows_cookie0 suite kind =>
  16 + size body + 81 + 24 = packet_query_bytes params kind =>
  answer_to params held secrets prefix fresh kind body = Ok answer =>
  honest_ask params server number
    (hybrid_client_query_with_cookie (connected held prefix secrets) kind body)
  = Some (packet_seal_reply answer fresh kind secrets.`Secrets_packet_key).
proof.
rewrite /is_connected /will_answer /honest_ask /draws /=.
move: (server.`honest_Server_keys) (nth _ _ number).
move=> keys inputs hv [served [hs [apart hashed]]] [unchallenged _] hk [source suites] hl answered.
have [_ [hp _]] := hs; have hc := size_cookie0 _ _ _ hs; have opened := cookie0_opens _ _ _ hs.
have [] := query_is_classified params kind body
  (seal_cookie0 (endpoint_cookie_keys keys suite) prefix secrets) prefix secrets.`Secrets_packet_key
  hv hk hp _ _.
+ by rewrite source hc.
+ by rewrite hc.
move=> packet [classified [hkind [hsource [hprefix opens]]]].
have /= := respond_in_suite _ keys inputs _ _ suite classified.
rewrite hkind /sealed_query /hybrid_client_query_with_cookie /connected /= !concatE =>
  /(_ hk _ served unchallenged);
  last move=> ->.
+ rewrite /endpoint_suite_of /endpoint_has_plain_source hkind hsource hprefix /= source /=.
  move: served apart suites opened; clear; rewrite /is_not_plain /connected /endpoint_serves.
  case: suite => /=; first by move=> -> + ->; case => ->.
  by move=> -> [] -> [] ->.
rewrite source /= /endpoint_reply_with_cookie0 /open_cookie /= hsource hprefix opened /=.
rewrite ifF; first by apply/negP => -[/hashed].
by rewrite opens /= hkind; move: answered; rewrite /answer_to => ->.
qed.

(* The plain client's queries are those of the table. *)
lemma papers_query connection position body :
  query_with_cookie connection position body
  = hybrid_client_query_with_cookie connection (packet_papers_kind position) body.
proof. by rewrite /query_with_cookie /seal_query papers_nonce. qed.

(* So phases 1 and 2 complete in either suite. *)
lemma suite_uploads params server suite prefix secrets key start queries :
  let connection = connected
    (endpoint_cookie_keys server.`honest_Server_keys suite) prefix secrets in
  valid params => is_connected server.`honest_Server_keys suite prefix secrets =>
  server_is_ready params server queries => 0 <= start <= queries - honest_upload_queries params =>
  honest_upload params server start connection key
  = Some (connection, encode params key (error_vector params secrets.`Secrets_seed)).
proof.
move=> /= hv ^hc [_ [hs _]] ready range; apply upload_completes => // number hn.
have hw : will_answer server number.
+ apply (ready_will_answer _ _ _ _ ready).
  by move: (honest_upload_queries params) range hn; clear; smt().
exists (draws server number).`Randomness_prefix; split; first by case: hw.
move=> position body answer ho hb answered; rewrite papers_query papers_reply.
apply (query_is_answered params server number suite prefix secrets _ _ _ hv hc hw);
  rewrite ?hb; move: ho answered; clear;
  rewrite /follows_cookie0 /packet_papers_kind /packet_row /packet_papers_row /answer_to;
  by rewrite /is_exchanged; case: position.
qed.

(* There is a query of phase 1. *)
lemma upload_queries_gt0 params : valid params => 0 < honest_upload_queries params.
proof.
move=> /valid_counts [_ [_ [_ [[hr _] [[hl _] [hp _]]]]]].
by apply StdOrder.IntOrder.addr_gt0 => //; apply StdOrder.IntOrder.mulr_gt0.
qed.
