(* Theorem 6: with plain identities alone, anyone served and no challenge, the whole server is the
   paper's. *)
require import AllCore IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec Statements EndpointStatements Loops Sizes Table.

(* The paper's parts of a datagram at this position, which are the table's. *)
op papers_parts (params : Params) (position : Position) (datagram : W8.t list) : Query =
  let packet = parts params (packet_papers_kind position) datagram in
  {| Query_sealed = packet.`packet_Packet_sealed;
     Query_key_source = packet.`packet_Packet_key_source;
     Query_prefix = packet.`packet_Packet_prefix; Query_position = position |}.

(* None of the paper's kinds takes a leading solution. *)
lemma papers_is_no_step position : is_hybrid_step (packet_papers_kind position) = false.
proof. by case: position => [|i j|p|]; cbv is_hybrid_step packet_papers_kind. qed.

(* So a datagram has the form of such a row exactly if it has the paper's length and bytes. *)
lemma papers_form params position datagram :
  has_form params (packet_papers_kind position) datagram
  <=> size datagram = query_bytes params position
      /\ position_bytes position Direction_Query
         = [nth witness datagram (size datagram - 2); nth witness datagram (size datagram - 1)].
proof.
rewrite /has_form /has_length /= papers_is_no_step table_extends_paper /=.
have [-> [-> _]] := papers_lengths params position.
by rewrite eqz_leq andbC.
qed.

(* The table and the paper agree on where the box ends. *)
lemma box_ends params position :
  query_bytes params position - 24
  - packet_source_bytes params (packet_row (packet_papers_kind position)).`packet_Row_source
  = 16 + query_body_bytes params position.
proof.
by case: position => [|i j|p|];
  cbv query_bytes packet_source_bytes packet_papers_kind packet_row packet_papers_row => /#.
qed.

(* The paper's server cuts such a datagram into the same parts. *)
lemma papers_classify params position datagram :
  valid params => occurs params position =>
  has_form params (packet_papers_kind position) datagram =>
  classify params datagram = Ok (papers_parts params position datagram).
proof.
move=> hv ho /papers_form [hl hb]; have [h1 h2] := table_lengths _ (packet_papers_kind position) hv.
have := lez_trans _ _ _ h1 h2; have [-> _] := papers_lengths params position; rewrite -hl => long.
rewrite /classify /parse_nonce /split_nonce /= ltzNge long /= -hb parse_position_complete //=.
by rewrite /papers_parts /parts /leading papers_is_no_step /= hl box_ends.
qed.

(* It drops every other datagram as malformed. *)
lemma papers_malformed params datagram :
  (forall position,
    occurs params position => !has_form params (packet_papers_kind position) datagram) =>
  classify params datagram = Err DropReason_Malformed.
proof.
move=> none; rewrite /classify /parse_nonce /split_nonce /=; case (size datagram < 24) => //= _.
case _: (parse_position _ _ _) => //= position /parse_position_sound [ho hb].
by have := none position ho; rewrite papers_form hb /= => ->.
qed.

(* A datagram has the form of at most one row. *)
lemma added_is_malformed params kind datagram :
  valid params => kind \in packet_ADDED_KINDS => has_form params kind datagram =>
  classify params datagram = Err DropReason_Malformed.
proof.
move=> hv added hf; apply papers_malformed => position; rewrite -papers_kind_occurs => ho.
have hk : kind_occurs params kind by move: added; rewrite /packet_ADDED_KINDS; clear; case: kind.
apply/negP => /(classify_complete _ _ _ hv ho).
rewrite (classify_complete _ _ _ hv hk hf) /parts /=.
by apply/negP => -[same _]; move: added; rewrite same; clear; case: position.
qed.

(* The table gives no other reason for a datagram that it does not classify. *)
lemma classify_fails params datagram reason :
  packet_classify params datagram = Err reason => reason = DropReason_Malformed.
proof.
rewrite /packet_classify; case (split_nonce _) => /= [<- //|[prefix bytes] /=].
by case (packet_parse_kind _ _ _) => /= [<- //|kind]; case (_ \/ _) => //= _ <-.
qed.

(* On the paper's four kinds, the two servers agree. *)
lemma same_in_exchange params keys inputs position datagram :
  keys.`endpoint_Keys_plain <> [] => keys.`endpoint_Keys_hybrid = [] =>
  keys.`endpoint_Keys_clients = psk_Clients_Anyone => inputs.`endpoint_Inputs_challenge = None =>
  classify params datagram = Ok (papers_parts params position datagram) =>
  endpoint_reply_in_exchange params keys inputs
    (parts params (packet_papers_kind position) datagram)
  = respond_or_drop params {| Keys_identities = keys.`endpoint_Keys_plain;
                              Keys_cookie_keys = keys.`endpoint_Keys_cookie_keys |}
      inputs.`endpoint_Inputs_randomness datagram.
proof.
move=> hp hh hc unchallenged classified; rewrite /respond_or_drop classified /papers_parts /=.
have : (parts params (packet_papers_kind position) datagram).`packet_Packet_kind
  = packet_papers_kind position by rewrite /parts.
move: (parts _ _ _) => packet hk; clear classified.
have plain : endpoint_suite_of keys packet = endpoint_Suite_Plain.
+ by rewrite /endpoint_suite_of /endpoint_serves hk /= hp hh; clear;
    case: position => [|i j|p|]; cbv packet_papers_kind packet_row packet_papers_row.
have opens : forall key, packet_open_query packet key = open_query
  {| Query_sealed = packet.`packet_Packet_sealed;
     Query_key_source = packet.`packet_Packet_key_source;
     Query_prefix = packet.`packet_Packet_prefix; Query_position = position |} key.
+ by move=> key; rewrite /packet_open_query /packet_nonce hk table_extends_paper.
have seals : forall answer prefix key,
  packet_seal_reply answer prefix (packet_papers_kind position) key
  = seal_reply answer prefix position key.
+ by move=> answer prefix key; rewrite /packet_seal_reply /packet_nonce table_extends_paper.
rewrite /endpoint_reply_in_exchange plain /endpoint_serves /= hp unchallenged /=.
rewrite /endpoint_reply_in_suite /=.
rewrite /endpoint_reply_to_query0 /endpoint_reply_with_cookie0 /endpoint_cookie_keys hc hk.
rewrite /psk_cookie_keys /psk_server_packet_key /psk_packet_key /packet_row /packet_papers_row /=.
move: opens seals; rewrite /packet_papers_kind; clear; case: position => /= [|i j|p|] opens seals.
+ case (decapsulate_query _ _ _) => //= key; rewrite -opens.
  by case (packet_open_query packet key) => //=; rewrite seals.
+ case (open_cookie _ _ _) => //= secrets; rewrite opens; case (open_query _ _) => //= body.
  by rewrite seals.
+ case (open_cookie _ _ _) => //= secrets; rewrite opens; case (open_query _ _) => //= body.
  by case (answer_query2 _ _ _ _ _ _) => //= answer; rewrite seals.
case (open_cookie _ _ _) => //= secrets; rewrite opens; case (open_query _ _) => //= body.
by case (answer_query3 _ _ _ _ _) => //= answer; rewrite seals.
qed.

(* Both drop the hybrid steps, and whatever has the form of no row. *)
lemma respond_is_papers : theorem_respond_is_papers.
proof.
move=> params keys inputs datagram /= hv hp hh hc none within no_tunnel;
  rewrite /endpoint_respond_or_drop.
case _: (packet_classify _ _) => /= [packet /classify_sound [kind [hk [hf ->]]]|reason failed].
+ case (papers_or_added kind) => [[position ->>]|added].
  + rewrite papers_kind_occurs in hk.
    rewrite -(same_in_exchange _ _ _ position _ hp hh hc none (papers_classify _ _ _ hv hk hf)).
    by rewrite {1}/parts /=; clear; case: position => [|i j|p|];
      cbv packet_papers_kind packet_row packet_papers_row.
  rewrite /respond_or_drop (added_is_malformed _ kind) //=.
  have : !(is_request kind \/ kind = packet_Kind_Chunk).
  + by apply/negP => h; apply within; exists kind.
  have : kind <> packet_Kind_Tunnel by apply/negP => same; apply no_tunnel; rewrite -same.
  rewrite /endpoint_reply_in_exchange /endpoint_suite_of /endpoint_serves /= hp hh.
  by move: added; clear; case: kind => [|i j|p| | | | | |ticket| |];
    cbv packet_ADDED_KINDS parts is_request packet_row packet_added_row.
rewrite (classify_fails _ _ _ failed) /respond_or_drop papers_malformed // => position.
rewrite -papers_kind_occurs => ho; apply/negP => /(classify_complete _ _ _ hv ho).
by rewrite failed.
qed.

(* A request or a chunk query is of an added kind, and its row leads out of the exchange. *)
lemma beyond_the_paper : theorem_beyond_the_paper.
proof.
move=> params papers keys inputs datagram hv [kind [beyond hf]].
have [hk added] : kind_occurs params kind /\ kind \in packet_ADDED_KINDS.
+ by move: beyond; clear; case: kind => [|i j|p| | | | | |[]| |]; cbv delta.
rewrite /respond_or_drop (added_is_malformed _ kind) //=; exists (parts params kind datagram).
rewrite /endpoint_respond_or_drop (classify_complete _ kind) //=.
by move: beyond; clear; case: kind => [|i j|p| | | | | |ticket| |];
  cbv parts is_request packet_row packet_added_row.
qed.

(* A tunnel's packet is of an added kind too, and its row leads to silence. *)
lemma tunnel_gets_silence : theorem_tunnel_gets_silence.
proof.
move=> params papers keys inputs datagram hv hf.
rewrite /respond_or_drop (added_is_malformed _ packet_Kind_Tunnel) //=.
rewrite /endpoint_respond_or_drop (classify_complete _ packet_Kind_Tunnel) //=.
by clear; cbv parts packet_row packet_added_row.
qed.
