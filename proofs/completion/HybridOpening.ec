(* Open and Reopen: both sides reach one S, and the client holds its C0. *)
require import AllCore IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec Statements CompletionStatements.
require import Bytes Lengths Exchange ReplyLengths Framing Agreement Serving.

(* The client's connection after Open: S1, A and CA. *)
op opened (keys : CookieKeys) (prefix key name : W8.t list) : Connection = {|
  Connection_packet_key = key;
  Connection_prefix = prefix;
  Connection_cookie = hybrid_cookie_seal_opening_cookie keys prefix key name |}.

(* CA has its length. *)
lemma size_opening_cookie keys prefix key name :
  size key = 32 => size name = 32 =>
    size (hybrid_cookie_seal_opening_cookie keys prefix key name) = 81.
proof.
by move=> hk hn; rewrite /hybrid_cookie_seal_opening_cookie
  /= size_cookie_seal concatE size_cat hk hn.
qed.

(* CA gives back S1 and the identity's hash. *)
lemma opening_cookie_opens keys prefix key name :
  holds_current keys => size key = 32 => size name = 32 =>
  hybrid_cookie_open_opening_cookie keys prefix
    (hybrid_cookie_seal_opening_cookie keys prefix key name)
  = Ok (key, name).
proof.
move=> [_ held] hk hn; rewrite /hybrid_cookie_open_opening_cookie size_opening_cookie 1,2://.
rewrite /hybrid_cookie_seal_opening_cookie /= cookie_opens 1:// /=.
by rewrite concatE key_at_start // key_at_skip // key_at_whole.
qed.

(* A server that holds a hybrid identity serves that suite. *)
lemma serves_hybrid keys identity :
  is_held hybrid_identity_Identity_public_key_hash keys.`endpoint_Keys_hybrid identity =>
  endpoint_serves keys endpoint_Suite_Hybrid.
proof. by move=> [+ _]; rewrite /endpoint_serves /=; case: keys.`endpoint_Keys_hybrid. qed.

(* Open is answered, and accepted under the S1 that is in its CA. *)
lemma open_completes params server identity mceliece psk sent random scalar prefix :
  let (keys, public) = (server.`honest_Server_keys, public_part identity mceliece) in
  let (name, opening) = (identity.`hybrid_identity_Identity_public_key_hash,
    psk_opening psk sent) in
  let query = hybrid_client_query_open public opening scalar
    (psk_opening_prefix psk sent.`Encapsulation_key prefix) in
  valid params => mceliece_is_correct params mceliece identity.`hybrid_identity_Identity_mceliece =>
  x25519_is_correct identity.`hybrid_identity_Identity_x25519 scalar =>
  is_held hybrid_identity_Identity_public_key_hash keys.`endpoint_Keys_hybrid identity =>
  size name = 32 => size prefix = 22 => will_answer server 0 =>
  encapsulate params mceliece random = Ok sent =>
  is_served keys.`endpoint_Keys_clients psk =>
  exists reply key, size key = 32 /\ honest_ask params server 0 query = Some reply
    /\ hybrid_client_accept_open params public opening scalar reply
       = Some (opened (endpoint_cookie_keys keys endpoint_Suite_Hybrid)
                (draws server 0).`Randomness_prefix key name).
proof.
move=> /= hv [_ correct] [_ [hx commutes]] held hn hp [unchallenged hf] encapsulated served.
have [_ hct] := encapsulation_sizes _ _ _ _ hv encapsulated.
have [k [same found]] := identity_is_found _ _ held.
have padded : resize (x25519_public_key scalar) 512 W8.zero =
  x25519_public_key scalar ++ nseq 480 W8.zero.
+ by rewrite /resize take_oversize hx.
rewrite /hybrid_client_query_open /hybrid_client_accept_open /public_part /psk_opening /= concatE.
rewrite padded -commutes; pose key := hybrid_schedule_opening_key _ _ _ _.
have hk : size key = 32 by rewrite /key /hybrid_schedule_opening_key size_labelled_hash.
pose fresh := (draws server 0).`Randomness_prefix; pose keys := endpoint_cookie_keys _ _.
exists (packet_seal_reply (hybrid_cookie_seal_opening_cookie keys fresh key
  identity.`hybrid_identity_Identity_public_key_hash) fresh packet_Kind_Open key) key.
split; first exact hk.
split; last by rewrite hybrid_reply_opens 1:// 1:size_opening_cookie.
have /= := query0_is_answered params server.`honest_Server_keys
  (nth witness server.`honest_Server_inputs 0) endpoint_Suite_Hybrid psk sent.`Encapsulation_key
  identity.`hybrid_identity_Identity_public_key_hash sent.`Encapsulation_ciphertext
  (x25519_public_key scalar ++ nseq 480 W8.zero) prefix.
move=> /(_ hv hn hct _ hp served (serves_hybrid _ _ held) unchallenged _ _).
+ by rewrite size_cat size_nseq hx.
+ by rewrite found.
+ exact (open_decapsulates _ _ _ _ _ held hn (correct _ _ encapsulated)).
rewrite /honest_ask => ->; rewrite /hybrid_server_reply_to_open /= !key_at_start 1,2:// found /=.
by rewrite same size_cat subrange_suffix ?hn.
qed.

(* Reopen is answered, and accepted under the S that is in its C0 and the N that S and E give. *)
lemma reopen_completes params server identity prefix key random :
  let keys = server.`honest_Server_keys in
  let (held, name) = (endpoint_cookie_keys keys endpoint_Suite_Hybrid,
    identity.`hybrid_identity_Identity_public_key_hash) in
  let (connection, drawn) = (opened held prefix key name, draws server 1) in
  valid params => holds_current held =>
  mlkem_is_correct identity.`hybrid_identity_Identity_mlkem random =>
  is_held hybrid_identity_Identity_public_key_hash keys.`endpoint_Keys_hybrid identity =>
  size name = 32 => size prefix = 22 => size key = 32 =>
  will_answer server 1 => size drawn.`Randomness_seed = 32 =>
  exists sent reply secrets,
    mlkem_encaps (mlkem_key_gen
      identity.`hybrid_identity_Identity_mlkem).`mlkem_KeyPair_encapsulation_key random = Ok sent
    /\ honest_ask params server 1 (hybrid_client_query_reopen connection sent) = Some reply
    /\ hybrid_client_accept_reopen params connection sent reply
       = Some (connected held (hybrid_schedule_exchange_prefix secrets) secrets)
    /\ sound held (hybrid_schedule_exchange_prefix secrets) secrets
    /\ secrets.`Secrets_seed = drawn.`Randomness_seed.
proof.
move=> /= hv current; rewrite /mlkem_is_correct /= => -[_ [sent [encapsulated [hct correct]]]].
move=> held hn hp hk [unchallenged _] he; have [k [same found]] := identity_is_found _ _ held.
pose keys := endpoint_cookie_keys _ _.
pose secrets := {| Secrets_packet_key = hybrid_schedule_packet_key key sent;
                   Secrets_seed = (draws server 1).`Randomness_seed |}.
pose fresh := hybrid_schedule_exchange_prefix secrets.
have hf : size fresh = 22 by apply size_prefix_at.
have hs : sound keys fresh secrets.
+ have [_ h] := current.
  by rewrite /sound h /secrets /hybrid_schedule_packet_key /= size_labelled_hash hf he.
exists sent (packet_seal_reply (seal_cookie0 keys fresh secrets) fresh packet_Kind_Reopen
  (hybrid_schedule_packet_key key sent)) secrets.
rewrite encapsulated hs /=; split; last first.
+ by rewrite /hybrid_client_accept_reopen /opened /= hybrid_reply_opens 1:// 1:size_cookie0.
have hca := size_opening_cookie keys prefix key _ hk hn.
have [] := query_is_classified params packet_Kind_Reopen sent.`Encapsulation_ciphertext
  (hybrid_cookie_seal_opening_cookie keys prefix key
    identity.`hybrid_identity_Identity_public_key_hash)
  prefix key hv _ hp _ _; 1: done; 1,2: by rewrite hca ?hct; cbv delta.
move=> packet [classified [hkind [hsource [hprefix opens]]]].
have /= := respond_in_suite _ server.`honest_Server_keys
  (nth witness server.`honest_Server_inputs 1)
  _ _ endpoint_Suite_Hybrid classified.
rewrite /endpoint_suite_of hkind /is_exchanged /packet_row /packet_added_row
  (serves_hybrid _ _ held) unchallenged /=.
rewrite /honest_ask /hybrid_client_query_reopen /hybrid_client_query_with_cookie /opened
  /sealed_query /=.
rewrite !concatE => ->; rewrite /hybrid_server_reply_to_reopen hsource hprefix.
rewrite (opening_cookie_opens _ _ _ _ current hk hn) /= opens /= found /= same correct.
by have -> : {| Encapsulation_ciphertext = sent.`Encapsulation_ciphertext;
                Encapsulation_key = sent.`Encapsulation_key |} = sent by clear; case: sent.
qed.
