(* Theorem 6: no reply of the whole server is longer than its datagram. In an exchange, a reply is
   no longer than its row says. A session's and a download's are cut to the query's length. *)
require import AllCore IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec Statements EndpointStatements.
require import Loops Bytes Sizes Lengths Amplification Table.

(* All that is known of a value that an abstract function returns, once it is cut to a range. *)
lemma size_cut (s : 'a list) a b : a <= b => size (subrange s a b) <= b - a.
proof. by move=> h; rewrite /subrange size_take /#. qed.

lemma size_labelled_hash name parts : size (labels_labelled_hash name parts) = 32.
proof. by rewrite /labels_labelled_hash /= size_hash. qed.

lemma size_prefix_at bytes start : size (prefix_at bytes start) = 22.
proof.
rewrite /prefix_at /=.
apply (for_range_keeps (fun (s : W8.t list) => size s = 22)); first by rewrite /= size_nseq.
by move=> i s _ /=; rewrite size_put.
qed.

lemma size_packet_reply answer prefix kind key :
  size (packet_seal_reply answer prefix kind key) = size answer + 40.
proof.
by rewrite /packet_seal_reply /= concatE size_cat size_secretbox_seal size_join_nonce /#.
qed.

(* ---- Query 0, and Reopen ---- *)
lemma size_packet_keys clients kem_key :
  size kem_key = 32 => all (fun key => size key = 32) (psk_packet_keys clients kem_key).
proof.
move=> h; rewrite /psk_packet_keys /psk_named_packet_keys /psk_packet_key.
case: clients => //= [secret|secrets]; first exact size_labelled_hash.
apply (for_range_keeps (all (fun (key : W8.t list) => size key = 32))) => //= i keys _.
by rewrite -cats1 all_cat /= size_labelled_hash.
qed.

lemma first_that_opens_mem packet candidates key :
  endpoint_first_that_opens packet candidates = Ok key => key \in candidates.
proof.
rewrite /endpoint_first_that_opens /= => /ok_orP.
apply (for_range_keeps (fun found => found = Some key => key \in candidates)) => //= i found hi ih.
by case (found = None /\ _) => //= <-; apply mem_nth.
qed.

lemma size_reply_to_open identities keys fresh source key body reply :
  hybrid_server_reply_to_open identities keys fresh source key body = Ok reply => size reply = 121.
proof.
rewrite /hybrid_server_reply_to_open /=; case (hybrid_server_find_identity _ _) => //= i <-.
rewrite size_packet_reply /hybrid_cookie_seal_opening_cookie /= size_cookie_seal concatE size_cat.
by rewrite size_labelled_hash size_key_at.
qed.

lemma size_reply_to_query0 params keys suite randomness packet reply :
  size randomness.`Randomness_seed = 32 =>
  endpoint_reply_to_query0 params keys suite randomness packet = Ok reply => size reply = 121.
proof.
move=> hseed; rewrite /endpoint_reply_to_query0; case: suite => /=; last first.
+ case (hybrid_server_decapsulate_query _ _ _) => //= kem_key.
  case (endpoint_first_that_opens _ _) => //= key; case (packet_open_query _ _) => //= body.
  exact size_reply_to_open.
case _: (decapsulate_query _ _ _) => //= kem_key /decapsulate_query_size.
move=> /(size_packet_keys keys.`endpoint_Keys_clients) /List.allP /= sized.
case _: (endpoint_first_that_opens _ _) => //= key /first_that_opens_mem /sized hk.
case (packet_open_query _ _) => //= <-.
by rewrite size_packet_reply /answer_query0 size_seal_cookie0.
qed.

lemma size_reply_to_reopen identities keys randomness packet reply :
  size randomness.`Randomness_seed = 32 =>
  hybrid_server_reply_to_reopen identities keys randomness packet = Ok reply => size reply = 121.
proof.
move=> hseed; rewrite /hybrid_server_reply_to_reopen.
case (hybrid_cookie_open_opening_cookie _ _ _) => //= -[key name] /=.
case (packet_open_query _ _) => //= body; case (hybrid_server_find_identity _ _) => //= i <-.
by rewrite size_packet_reply size_seal_cookie0 // /well_sized /= size_labelled_hash.
qed.

(* ---- The queries with C0 ---- *)
lemma size_answer_offer secrets : size (hybrid_server_answer_offer secrets) <= 1184.
proof.
rewrite /hybrid_server_answer_offer; case (hybrid_schedule_short_term_secrets _) => seed scalar /=.
exact (size_cut _ 0 1184).
qed.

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

lemma size_reply_with_cookie0 params keys fresh packet reply :
  valid params => size fresh = 22 => has_syndrome params packet =>
  endpoint_reply_with_cookie0 params keys fresh packet = Ok reply =>
  size reply <= packet_reply_bytes params packet.`packet_Packet_kind.
proof.
move=> hv hfresh; rewrite /has_syndrome /endpoint_reply_with_cookie0 /= => hq.
case _: (open_cookie _ _ _) => //= secrets /open_cookie_sizes hs.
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

lemma size_reply_in_exchange params keys randomness packet reply :
  valid params => size randomness.`Randomness_seed = 32 =>
  size randomness.`Randomness_prefix = 22 => has_syndrome params packet =>
  endpoint_reply_in_exchange params keys randomness packet = Ok reply =>
  size reply <= packet_reply_bytes params packet.`packet_Packet_kind.
proof.
move=> hv hseed hfresh hq; rewrite /endpoint_reply_in_exchange /=.
case (!endpoint_serves _ _ /\ _) => //=; case (endpoint_serves _ _) => //=.
have := size_reply_with_cookie0 params
  (endpoint_cookie_keys keys (endpoint_suite_of keys packet)) _ packet reply hv hfresh hq.
rewrite /packet_row /packet_papers_row /packet_added_row.
case: packet.`packet_Packet_kind => //= _.
+ by move=> /(size_reply_to_query0 _ _ _ _ _ _ hseed) ->.
by move=> /(size_reply_to_reopen _ _ _ _ _ hseed) ->.
qed.

(* ---- Sessions and downloads ---- *)
lemma size_header kind len : size (session_header kind len) = 3.
proof. by rewrite /session_header concatE size_cat integer_bytesE size_mkseq. qed.

lemma size_encode answer room : 0 <= room => size (session_server_encode answer room) <= 3 + room.
proof.
move=> h; rewrite /session_server_encode; case: answer => /= [message| | |len]; last 3 first.
+ by rewrite size_header /#.
+ by rewrite size_header /#.
+ by rewrite size_header /#.
case (size message <= room) => fits; last by rewrite size_header /#.
by rewrite concatE size_cat size_header /#.
qed.

lemma size_session_reply keys request stamp randomness answer :
  size stamp = 16 => size randomness.`session_server_Randomness_cookie_prefix = 22 =>
  size request.`session_server_Request_prefix = 22 => 0 <= request.`session_server_Request_room =>
  size (session_server_reply keys request stamp randomness answer)
  <= session_OVERHEAD_BYTES + request.`session_server_Request_room.
proof.
move=> hs hc hp /(size_encode answer); rewrite /session_server_reply /=.
rewrite 2!concatE 2!size_cat size_secretbox_seal size_join_nonce hp.
rewrite 2!concatE 2!size_cat size_cookie_seal 2!concatE 2!size_cat hs hc.
rewrite /session_psk_id size_subrange ?size_labelled_hash //.
by move: (size (session_server_encode _ _)); clear => /#.
qed.

lemma size_reply_to_request keys inputs packet reply :
  inputs_are_sized inputs => size packet.`packet_Packet_prefix = 22 =>
  session_OVERHEAD_BYTES <= packet.`packet_Packet_length =>
  endpoint_reply_to_request keys inputs packet = Ok reply =>
  size reply <= packet.`packet_Packet_length.
proof.
move=> [_ [_ [hc hs]]] hp hl; rewrite /endpoint_reply_to_request /=.
case _: (session_server_open _ _) => //= request opened.
have [hr hroom] : request.`session_server_Request_prefix = packet.`packet_Packet_prefix
  /\ request.`session_server_Request_room = packet.`packet_Packet_length - session_OVERHEAD_BYTES.
+ move: opened; rewrite /session_server_open /=; case: packet.`packet_Packet_kind => //= -[] /=;
    [case (session_server_open_first_ticket _ _ _) | case (session_server_open_first_ticket _ _ _)
     | case (session_server_open_cookie _ _)] => //= holder;
    by case (ok_or _ _) => //= body; case (session_server_decode _ _) => //= message <-.
have -> : packet.`packet_Packet_length
  = session_OVERHEAD_BYTES + request.`session_server_Request_room by rewrite hroom; ring.
by case: inputs.`endpoint_Inputs_admission => //= <-; apply size_session_reply => //;
  rewrite ?hr ?hroom // subz_ge0.
qed.

lemma size_chunk_reply public_keys packet reply :
  packet_CHUNK_QUERY_BYTES <= packet.`packet_Packet_length =>
  download_reply public_keys packet = Ok reply => size reply <= packet.`packet_Packet_length.
proof.
move=> hl; rewrite /download_reply /=; case (download_find_key _ _) => //= i.
move: (nth witness public_keys i) (W64.to_uint _) => key offset.
case (size key <= offset) => //= h <-.
rewrite !concatE !size_cat size_join_nonce /download_number !integer_bytesE !size_mkseq.
pose bound := min _ _; have := size_cut key offset bound.
by move: (size (subrange _ _ _)) => /#.
qed.

(* ---- The whole server ---- *)
lemma parts_have_syndrome params kind datagram :
  valid params => has_form params kind datagram => has_syndrome params (parts params kind datagram).
proof.
move=> /syndrome_bytes_ge0 hc; rewrite /has_form /has_syndrome /parts /= => -[+ _] ->>.
have [-> [-> _]] := papers_lengths params Position_Finish.
rewrite /query_bytes /query_body_bytes /packet_source_bytes /packet_row /packet_papers_row /=.
by move: (syndrome_bytes params) hc => c hc h; rewrite size_subrange /#.
qed.

lemma endpoint_no_amplification : theorem_endpoint_no_amplification.
proof.
move=> params keys inputs datagram reply hv ^hi [hseed [hfresh _]]; rewrite /endpoint_respond.
case _: (endpoint_respond_or_drop _ _ _ _) => //= ? + ->>; rewrite /endpoint_respond_or_drop.
case _: (packet_classify _ _) => //= packet /classify_sound [kind [_ [hf hp]]].
have hq := parts_have_syndrome _ _ _ hv hf; rewrite -hp in hq.
have [hk [hl hr]] : packet.`packet_Packet_kind = kind
  /\ packet.`packet_Packet_length = size datagram
  /\ size packet.`packet_Packet_prefix = 22 by rewrite hp /parts /= size_prefix_at.
move: hf; rewrite /has_form /= => -[[shortest _] _].
have exchange : endpoint_reply_in_exchange params keys inputs.`endpoint_Inputs_randomness packet
  = Ok reply => size reply <= size datagram.
+ move=> /(size_reply_in_exchange _ _ _ _ _ hv hseed hfresh hq); rewrite hk => h.
  have [_ fits] := table_lengths params kind hv.
  by apply (lez_trans _ _ _ h (lez_trans _ _ _ fits _)).
move: shortest exchange; rewrite hk -hl /packet_row /packet_papers_row /packet_added_row.
clear hk hp; case: kind => //= [ticket|] shortest _.
+ exact size_reply_to_request.
exact size_chunk_reply.
qed.
