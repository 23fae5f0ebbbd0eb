(* Theorem 6: no reply of the whole server is longer than its datagram. In an exchange, a reply is
   no longer than its row says. A session's and a download's are cut to the query's length. *)
require import AllCore IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec Statements EndpointStatements.
require import Loops Bytes Sizes Lengths Amplification Table.

(* All that is known of a value that an abstract function returns, once it is cut to a range. *)
lemma size_cut (s : 'a list) a b : a <= b => size (subrange s a b) <= b - a.
proof. by move=> h; rewrite /subrange size_take /#. qed.

(* A labelled hash has 32 bytes. *)
lemma size_labelled_hash name parts : size (labels_labelled_hash name parts) = 32.
proof. by rewrite /labels_labelled_hash /= size_hash. qed.

(* A prefix has 22 bytes. *)
lemma size_prefix_at bytes start : size (prefix_at bytes start) = 22.
proof.
rewrite /prefix_at /=.
apply (for_range_keeps (fun (s : W8.t list) => size s = 22)); first by rewrite /= size_nseq.
by move=> i s _ /=; rewrite size_put.
qed.

(* Every kind of packet has two position bytes. *)
lemma size_position_bytes kind direction : size (packet_position_bytes kind direction) = 2.
proof. by case: kind => [|i j|p| | | | | |[]| |]; case: direction; cbv delta. qed.

(* A reply in an exchange adds a tag and a nonce to its answer. *)
lemma size_packet_reply answer prefix kind key :
  size (packet_seal_reply answer prefix kind key) = size answer + 40.
proof.
by rewrite /packet_seal_reply /= concatE size_cat size_secretbox_seal size_join_nonce /#.
qed.

(* ---- Query 0, and Reopen ---- *)
(* The key of query 0 has 32 bytes, with or without a pre-shared key. *)
lemma size_packet_key psk key : size key = 32 => size (psk_packet_key psk key) = 32.
proof. by rewrite /psk_packet_key; case: psk => //= *; apply size_labelled_hash. qed.

(* So has the key that the server takes for it, whoever is served. *)
lemma size_server_packet_key clients kem_key prefix key :
  size kem_key = 32 => psk_server_packet_key clients kem_key prefix = Some key => size key = 32.
proof.
move=> h; rewrite /psk_server_packet_key /psk_named_packet_key.
case: clients => /= [<-|secret <-|secrets]; 1,2: exact size_packet_key.
by case (psk_find_psk _ _) => //= place <-; apply size_packet_key.
qed.

(* The reply to Open has 121 bytes. *)
lemma size_reply_to_open identities keys fresh source key body reply :
  hybrid_server_reply_to_open identities keys fresh source key body = Ok reply => size reply = 121.
proof.
rewrite /hybrid_server_reply_to_open /=; case (hybrid_server_find_identity _ _) => //= i <-.
rewrite size_packet_reply /hybrid_cookie_seal_opening_cookie /= size_cookie_seal concatE size_cat.
by rewrite size_labelled_hash size_key_at.
qed.

(* So has the reply to query 0, in either suite. *)
lemma size_reply_to_query0 params keys suite randomness packet reply :
  size randomness.`Randomness_seed = 32 =>
  endpoint_reply_to_query0 params keys suite randomness packet = Ok reply => size reply = 121.
proof.
move=> hseed; rewrite /endpoint_reply_to_query0; case: suite => /=; last first.
+ case (hybrid_server_decapsulate_query _ _ _) => //= kem_key.
  case (ok_or _ _) => //= key; case (packet_open_query _ _) => //= body.
  exact size_reply_to_open.
case _: (decapsulate_query _ _ _) => //= kem_key /decapsulate_query_size sized.
case _: (ok_or _ _) => //= key /ok_orP /(size_server_packet_key _ _ _ _ sized) hk.
case (packet_open_query _ _) => //= <-.
by rewrite size_packet_reply /answer_query0 size_seal_cookie0.
qed.

(* So has the reply to Reopen. *)
lemma size_reply_to_reopen identities keys seed packet reply :
  size seed = 32 =>
  hybrid_server_reply_to_reopen identities keys seed packet = Ok reply => size reply = 121.
proof.
move=> hseed; rewrite /hybrid_server_reply_to_reopen.
case (hybrid_cookie_open_opening_cookie _ _ _) => //= -[key name] /=.
case (packet_open_query _ _) => //= body; case (hybrid_server_find_identity _ _) => //= i <-.
by rewrite size_packet_reply size_seal_cookie0 // /well_sized /= size_labelled_hash.
qed.

(* ---- The queries with C0 ---- *)
(* The answer to Offer is no longer than an ML-KEM key. *)
lemma size_answer_offer secrets : size (hybrid_server_answer_offer secrets) <= 1184.
proof.
rewrite /hybrid_server_answer_offer; case (hybrid_schedule_short_term_secrets _) => seed scalar /=.
exact (size_cut _ 0 1184).
qed.

(* The answer to Deposit is C0 and CW. *)
lemma size_answer_deposit keys secrets prefix fresh body :
  well_sized secrets => size fresh = 22 =>
  size (hybrid_server_answer_deposit keys secrets prefix fresh body) = 152.
proof.
move=> hs hfresh; rewrite /hybrid_server_answer_deposit.
case (hybrid_schedule_short_term_secrets _) => seed scalar /=.
rewrite concatE size_cat size_seal_cookie0 //.
rewrite /hybrid_cookie_seal_deposit_cookie /= concatE size_cat size_cookie_seal.
by rewrite size_labelled_hash hfresh.
qed.

(* The answer to Combine is no longer than CZ, a ciphertext and Y. *)
lemma size_answer_combine params keys secrets prefix fresh body answer :
  0 <= syndrome_bytes params =>
  hybrid_server_answer_combine params keys secrets prefix fresh body = Ok answer =>
  size answer <= ciphertext_bytes params + 81.
proof.
move=> hc; rewrite /hybrid_server_answer_combine /=.
case (padding_is_zero _ _) => //=; case (hybrid_cookie_open_deposit_cookie _ _ _ _) => //= w.
case (hybrid_schedule_short_term_secrets _) => seed scalar /= <-.
rewrite concatE size_cat /hybrid_cookie_seal_session_cookie size_cookie_seal.
rewrite /hybrid_schedule_session_key size_labelled_hash concatE size_cat /ciphertext_bytes.
have [_ ->] := size_finalise params (error_vector params secrets.`Secrets_seed)
  (subrange body 0 (syndrome_bytes params)).
have := size_cut (x25519_public_key scalar) 0 32; have := size_cut body 0 _ hc.
move: (size (subrange body _ _)) (size (subrange _ 0 32)) => c y.
by move: (syndrome_bytes params); clear => /#.
qed.

(* Reply 3 repeats the query's body, so its length depends on that of the box. *)
op has_syndrome (params : Params) (packet : packet_Packet) : bool =
  packet.`packet_Packet_kind = packet_Kind_Finish =>
  size packet.`packet_Packet_sealed = 16 + syndrome_bytes params.

(* The reply to a query with C0 is within its row's length. *)
lemma size_reply_with_cookie0 params keys suite fresh packet reply :
  valid params => size fresh = 22 => has_syndrome params packet =>
  endpoint_reply_with_cookie0 params keys suite fresh packet = Ok reply =>
  size reply <= packet_reply_bytes params packet.`packet_Packet_kind.
proof.
move=> hv hfresh; rewrite /has_syndrome /endpoint_reply_with_cookie0 /= => hq.
case _: (open_cookie _ _ _) => //= secrets /open_cookie_sizes hs.
case (suite = endpoint_Suite_Hybrid /\ _) => //=.
case _: (packet_open_query _ _) => //= body.
rewrite {1}/packet_open_query /= => /ok_orP /size_secretbox_open hb.
rewrite /packet_reply_bytes /reply_bytes /=.
case: packet.`packet_Packet_kind hq => //= [i j|p|hq| | |].
+ by move=> <-; rewrite size_packet_reply size_answer1 //; clear; smt().
+ case _: (answer_query2 _ _ _ _ _ _) => //= answer /(size_answer2 _ _ _ _ _ _ _ hv hs) h <-.
  by rewrite size_packet_reply h; clear; smt().
+ case _: (answer_query3 _ _ _ _ _) => //= answer h <-.
  by rewrite size_packet_reply (size_answer3 _ _ _ _ _ _ _ h) 1:hb 1:hq; clear; smt().
+ by move=> <-; rewrite size_packet_reply; have := size_answer_offer secrets; move: (size _) => /#.
+ by move=> <-; rewrite size_packet_reply size_answer_deposit.
case _: (hybrid_server_answer_combine _ _ _ _ _ _) => //= answer + <-.
move=> /(size_answer_combine _ _ _ _ _ _ _ (syndrome_bytes_ge0 _ hv)).
by rewrite size_packet_reply; clear; smt().
qed.

(* So is the reply of either suite to any query of an exchange. *)
lemma size_reply_in_suite params keys suite randomness packet reply :
  valid params => size randomness.`Randomness_seed = 32 =>
  size randomness.`Randomness_prefix = 22 => has_syndrome params packet =>
  endpoint_reply_in_suite params keys suite randomness packet = Ok reply =>
  size reply <= packet_reply_bytes params packet.`packet_Packet_kind.
proof.
move=> hv hseed hfresh hq; rewrite /endpoint_reply_in_suite /=.
have := size_reply_with_cookie0 params (endpoint_cookie_keys keys suite) suite _ packet reply
  hv hfresh hq.
rewrite /packet_row /packet_papers_row /packet_added_row.
case: packet.`packet_Packet_kind => //= _.
+ by move=> /(size_reply_to_query0 _ _ _ _ _ _ hseed) ->.
by move=> /(size_reply_to_reopen _ _ _ _ _ hseed) ->.
qed.

(* ---- Challenges ---- *)
(* A challenge has at most 44 bytes. *)
lemma size_challenge_reply challenge packet : size (puzzle_challenge_reply challenge packet) <= 44.
proof.
rewrite /puzzle_challenge_reply /= !concatE !size_cat size_join_nonce size_position_bytes /=.
by have := size_cut challenge.`puzzle_Challenge_salt 0 16; move: (size (subrange _ _ _)) => /#.
qed.

(* A query that can get one has room for it. *)
lemma challenge_fits params keys packet :
  valid params => endpoint_may_be_challenged keys packet =>
  44 <= packet_reply_bytes params packet.`packet_Packet_kind.
proof.
move=> /syndrome_bytes_ge0; rewrite /endpoint_may_be_challenged /puzzle_is_costly takes_solutionE.
rewrite /is_hybrid_step /packet_row /packet_papers_row /packet_added_row /packet_reply_bytes.
rewrite /reply_bytes /ciphertext_bytes; move: (syndrome_bytes params) => c hc.
by case: packet.`packet_Packet_kind => //= /#.
qed.

(* So in an exchange, neither a challenge nor a reply is longer than the row says. *)
lemma size_reply_in_exchange params keys inputs packet reply :
  valid params => inputs_are_sized inputs => has_syndrome params packet =>
  endpoint_reply_in_exchange params keys inputs packet = Ok reply =>
  size reply <= packet_reply_bytes params packet.`packet_Packet_kind.
proof.
move=> hv [hseed [hfresh _]] hq; rewrite /endpoint_reply_in_exchange /=.
case (!endpoint_serves _ _ /\ _) => //=; case (endpoint_serves _ _) => //=.
have answered := size_reply_in_suite params keys (endpoint_suite_of keys packet) _ packet reply
  hv hseed hfresh hq.
case: inputs.`endpoint_Inputs_challenge => /= [|challenge]; first exact answered.
case (endpoint_may_be_challenged keys packet) => /= [costly <-|_]; last exact answered.
exact (lez_trans _ _ _ (size_challenge_reply _ _) (challenge_fits _ _ _ hv costly)).
qed.

(* ---- Sessions and downloads ---- *)
(* A message's header has 3 bytes. *)
lemma size_header kind len : size (session_header kind len) = 3.
proof. by rewrite /session_header concatE size_cat integer_bytesE size_mkseq. qed.

(* Whatever the answer is, what follows its header fits the room. *)
lemma size_encode answer room : 0 <= room => size (session_server_encode answer room) <= 3 + room.
proof.
move=> h; rewrite /session_server_encode.
case: answer => /= [message| | |len| |]; 2..6: by rewrite size_header /#.
case (size message <= room) => fits; last by rewrite size_header /#.
by rewrite concatE size_cat size_header /#.
qed.

(* A ticket has its length. *)
lemma size_ticket keys request stamp prefix :
  size stamp = 16 => size prefix = 22 =>
  size (session_server_seal_ticket keys request stamp prefix) = session_TICKET_BYTES.
proof.
move=> hs hp; rewrite /session_server_seal_ticket /= concatE size_cat size_cookie_seal.
rewrite 2!concatE 2!size_cat hs hp /session_next_key size_labelled_hash.
by rewrite /psk_psk_id size_subrange ?size_labelled_hash.
qed.

(* So a session's reply fits the room that its request left. *)
lemma size_session_reply keys inputs request answer :
  inputs_are_sized inputs => 0 <= request.`session_server_Request_room =>
  size (endpoint_reply_with keys inputs request answer)
  <= session_OVERHEAD_BYTES + request.`session_server_Request_room.
proof.
move=> [_ [_ [hc hs]]] /(size_encode answer); rewrite /endpoint_reply_with /session_server_reply /=.
rewrite 2!concatE 2!size_cat size_secretbox_seal size_join_nonce.
rewrite 3!concatE 3!size_cat (size_ticket _ _ _ _ hs hc) (size_subrange _ 0 8) ?hs 1,2:// /=.
have := size_cut request.`session_server_Request_prefix 0 13.
by move: (size (session_server_encode _ _)) (size (subrange _ _ _)); clear => /#.
qed.

(* A kept reply is sent again only if it fits there too. *)
lemma size_kept request kept :
  session_server_fits request kept =>
  size kept <= session_OVERHEAD_BYTES + request.`session_server_Request_room.
proof. by rewrite /session_server_fits lezNgt; case (_ < size kept). qed.

(* The room is what the request has beyond the shortest one. *)
lemma room_of_request keys packet request :
  session_server_open keys packet = Ok request =>
  request.`session_server_Request_room = packet.`packet_Packet_length - session_OVERHEAD_BYTES.
proof.
rewrite /session_server_open /=; case: packet.`packet_Packet_kind => //= -[] /=;
  [case (session_server_open_first_ticket _ _ _) | case (session_server_open_first_ticket _ _ _)
   | case (session_server_open_ticket _ _)] => //= holder;
  by case (ok_or _ _) => //= body; case (session_server_decode _ _) => //= message <-.
qed.

(* So no reply to a request is longer than it. *)
lemma size_reply_to_request keys inputs packet reply :
  inputs_are_sized inputs => session_OVERHEAD_BYTES <= packet.`packet_Packet_length =>
  endpoint_reply_to_request keys inputs packet = Ok reply =>
  size reply <= packet.`packet_Packet_length.
proof.
move=> hi hl; rewrite /endpoint_reply_to_request /=.
case _: (session_server_open _ _) => //= request /room_of_request hroom.
have -> : packet.`packet_Packet_length
  = session_OVERHEAD_BYTES + request.`session_server_Request_room by rewrite hroom; ring.
have sealed : forall answer,
  endpoint_reply_with (endpoint_session_keys keys) inputs request answer = reply =>
  size reply <= session_OVERHEAD_BYTES + request.`session_server_Request_room.
+ by move=> answer <-; apply (size_session_reply _ _ _ _ hi); rewrite hroom subz_ge0.
case (_ = None) => /=; first by move/sealed.
case (session_server_is_own _ _) => /=; last by move/sealed.
case: inputs.`endpoint_Inputs_admission => /= [/sealed //|//|kept|/sealed //|/sealed //].
by case (session_server_fits request kept) => /= [/size_kept h <-|_ /sealed].
qed.

(* A chunk is cut to the length of its query. *)
lemma size_chunk_reply public_keys records packet reply :
  packet_CHUNK_QUERY_BYTES <= packet.`packet_Packet_length =>
  download_reply public_keys records packet = Ok reply =>
  size reply <= packet.`packet_Packet_length.
proof.
move=> hl; rewrite /download_reply /=; case (download_find _ _ _) => //= key.
move: (W64.to_uint _) => offset.
case (size key <= offset) => //= h <-.
rewrite !concatE !size_cat size_join_nonce /download_number !integer_bytesE !size_mkseq.
pose bound := min _ _; have := size_cut key offset bound.
by move: (size (subrange _ _ _)) => /#.
qed.

(* ---- The whole server ---- *)
(* The box of a query 3 of the right length holds a syndrome. *)
lemma parts_have_syndrome params kind datagram :
  valid params => has_form params kind datagram => has_syndrome params (parts params kind datagram).
proof.
move=> /syndrome_bytes_ge0 hc; rewrite /has_form /has_syndrome /parts /= => -[+ _] ->>.
rewrite /has_length /leading /is_hybrid_step /=.
have [-> [-> _]] := papers_lengths params Position_Finish.
rewrite /query_bytes /query_body_bytes /packet_source_bytes /packet_row /packet_papers_row /=.
by move: (syndrome_bytes params) hc => c hc h; rewrite size_subrange /#.
qed.

(* Each row leads to one of those three bounds, and a leading solution only lengthens the query. *)
lemma endpoint_no_amplification : theorem_endpoint_no_amplification.
proof.
move=> params keys inputs datagram reply hv hi; rewrite /endpoint_respond.
case _: (endpoint_respond_or_drop _ _ _ _) => //= ? + ->>; rewrite /endpoint_respond_or_drop.
case _: (packet_classify _ _) => //= packet /classify_sound [kind [_ [hf hp]]].
have hq := parts_have_syndrome _ _ _ hv hf; rewrite -hp in hq.
have [hk [shortest hl]] : packet.`packet_Packet_kind = kind
  /\ packet_query_bytes params kind <= packet.`packet_Packet_length <= size datagram.
+ move: hf; rewrite /has_form /= has_lengthE hp /parts /= => -[[-> _] _] /=.
  by rewrite /leading; case (_ /\ _); clear; smt().
move=> answered; apply (lez_trans _ _ _ _ hl).
have exchange : endpoint_reply_in_exchange params keys inputs packet = Ok reply =>
  size reply <= packet.`packet_Packet_length.
+ move=> /(size_reply_in_exchange _ _ _ _ _ hv hi hq); rewrite hk => h.
  have [_ fits] := table_lengths params kind hv.
  by apply (lez_trans _ _ _ h (lez_trans _ _ _ fits _)).
move: shortest exchange answered; rewrite hk /packet_row /packet_papers_row /packet_added_row.
clear hk hp hf; case: kind => //= [ticket|] shortest _.
+ exact size_reply_to_request.
exact size_chunk_reply.
qed.
