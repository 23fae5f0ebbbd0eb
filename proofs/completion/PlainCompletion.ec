(* Theorem 7 for the plain suite. *)
require import AllCore IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec Statements CompletionStatements.
require import Bytes Lengths Exchange ReplyLengths Framing Agreement Serving.

(* Phase 3 gives the client the Z that the server has sealed in CZ. *)
lemma finish_completes params server number prefix secrets public_key secret_key :
  let held = endpoint_cookie_keys server.`honest_Server_keys endpoint_Suite_Plain in
  let connection = connected held prefix secrets in
  let syndrome = encode params public_key (error_vector params secrets.`Secrets_seed) in
  valid params => is_connected server.`honest_Server_keys endpoint_Suite_Plain prefix secrets =>
  will_answer server number => seed_is_valid params secrets.`Secrets_seed =>
  mceliece_is_correct params public_key secret_key =>
  exists reply session,
    honest_ask params server number (query3 connection syndrome) = Some reply
    /\ accept_reply3 params connection secret_key syndrome reply = Ok session
    /\ open_session_cookie held session.`Session_prefix session.`Session_cookie =
      Ok session.`Session_key.
proof.
move=> /= hv ^hc [_ [[current _] _]] ^hw [_ hf] hseed correct.
have /= /(_ hv correct hseed) :=
  client_decapsulates params public_key secret_key secrets.`Secrets_seed.
pose e := error_vector _ _; have := encode_is_syndrome params public_key e hv.
move: (encode _ _ _) => syndrome [hs padded]; have /= /(_ hs) := finalise_parts params e syndrome.
pose sent := finalise _ _ _; move=> [hk [hct starts]] recovered.
pose fresh := (draws server number).`Randomness_prefix; pose held := endpoint_cookie_keys _ _.
pose cookie := seal_session_cookie held fresh sent.`Encapsulation_key.
have hz : size cookie = 49 by rewrite /cookie /seal_session_cookie size_cookie_seal hk.
exists (seal_reply (cookie ++ sent.`Encapsulation_ciphertext) fresh Position_Finish
  secrets.`Secrets_packet_key)
  {| Session_key = sent.`Encapsulation_key; Session_cookie = cookie; Session_prefix = fresh |}.
split; last split; last exact (session_cookie_opens _ fresh _ current hk).
+ rewrite /query3 papers_query papers_reply.
  apply (query_is_answered params server number endpoint_Suite_Plain _ _ _ _ _ hv hc hw);
    1,2: by cbv delta.
  - by rewrite hs.
  by rewrite /answer_to /packet_papers_kind /= /answer_query3 padded.
rewrite /accept_reply3 /connected /= reply_opens //=; first by rewrite size_cat hz hct.
by rewrite size_cat subrange_suffix ?hz // starts /= recovered /= subrange_prefix ?hz.
qed.

(* The four phases complete in turn. *)
lemma plain_completes : theorem_plain_completes.
proof.
move=> params server client public_key secret_key sent /= hv ^ready [current [_ drawn]].
move=> [own hr] [_ correct] held absent encapsulated served.
have [hk hct] := encapsulation_sizes _ _ _ _ hv encapsulated; have some := upload_queries_gt0 _ hv.
have [hn [he [hseed unchallenged]]] := drawn 0 _.
+ by move: (honest_upload_queries params) some; clear; smt().
pose key := psk_packet_key client.`honest_Client_psk sent.`Encapsulation_key.
pose secrets := {| Secrets_packet_key = key; Secrets_seed = (draws server 0).`Randomness_seed |}.
pose prefix := (draws server 0).`Randomness_prefix.
have serves : endpoint_serves server.`honest_Server_keys endpoint_Suite_Plain.
+ by have [+ _] := held; rewrite /endpoint_serves /=; case: (_.`endpoint_Keys_plain).
have hs : sound (endpoint_cookie_keys server.`honest_Server_keys endpoint_Suite_Plain) prefix
  secrets.
+ have [_ h] := suite_holds_current _ endpoint_Suite_Plain current.
  by rewrite /sound h /secrets /= size_packet_key.
have hc : is_connected server.`honest_Server_keys endpoint_Suite_Plain prefix secrets by done.
rewrite /honest_plain encapsulated /= {1}/honest_ask /query0 /psk_opening /= concatE.
have /= := query0_is_answered params server.`honest_Server_keys
  (nth witness server.`honest_Server_inputs 0) endpoint_Suite_Plain client.`honest_Client_psk
  sent.`Encapsulation_key (hash public_key) sent.`Encapsulation_ciphertext (nseq 512 W8.zero)
  client.`honest_Client_prefix.
move=> /(_ hv (size_hash _) hct _ hr served serves unchallenged _ _); last move=> ->.
+ by rewrite size_nseq.
+ by rewrite identity_is_absent.
+ by apply (query_decapsulates _ _ _ secret_key) => //;
    [exact size_hash | exact (correct _ _ encapsulated)].
rewrite /= /accept_reply0 reply_opens //=; first by rewrite size_cookie0.
have /= /(_ hv hc ready) := suite_uploads params server endpoint_Suite_Plain prefix secrets
  client.`honest_Client_key_pair.`KeyPair_public_key 1 (honest_upload_queries params + 2).
move=> -> /=; first by move: (honest_upload_queries params); clear; smt().
have hm := ready_will_answer _ _ _ (1 + honest_upload_queries params) ready _.
+ by move: (honest_upload_queries params) some; clear; smt().
have /= [reply session [-> /= [-> opens]]] := finish_completes _ _ _ _ _ _ _ hv hc hm hseed own.
by exists session.
qed.
