(* Theorem 7 for the hybrid suite: Offer, Deposit and Combine, and the whole run. *)
require import AllCore IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec Statements CompletionStatements.
require import Bytes Lengths Exchange ReplyLengths Framing Agreement Serving HybridOpening.

(* CW has its length. *)
lemma size_deposit_cookie keys prefix packet_key fresh key :
  size fresh = 22 => size key = 32 =>
  size (hybrid_cookie_seal_deposit_cookie keys prefix packet_key fresh key) = 71.
proof.
by move=> hf hk; rewrite /hybrid_cookie_seal_deposit_cookie
  /= concatE size_cat size_cookie_seal hf hk.
qed.

(* CW gives back W. *)
lemma deposit_cookie_opens keys prefix secrets fresh key :
  sound keys prefix secrets => size fresh = 22 => size key = 32 =>
  hybrid_cookie_open_deposit_cookie keys prefix secrets.`Secrets_packet_key
    (hybrid_cookie_seal_deposit_cookie keys prefix secrets.`Secrets_packet_key fresh key) = Ok key.
proof.
move=> [held _] hf hk; rewrite /hybrid_cookie_open_deposit_cookie size_deposit_cookie 1,2://.
rewrite /hybrid_cookie_seal_deposit_cookie /= !concatE.
rewrite subrange_suffix ?size_cookie_seal ?hf ?hk 1,2://.
pose sealed := cookie_seal _ _ _ _; have /= -> := prefix_at_middle [] fresh sealed hf.
by rewrite /sealed cookie_opens //= key_at_whole.
qed.

(* The hybrid suite's CZ gives back Z. *)
lemma hybrid_session_cookie_opens keys prefix secrets fresh key :
  sound keys prefix secrets => size key = 32 =>
  hybrid_cookie_open_session_cookie keys fresh (hybrid_cookie_seal_session_cookie keys fresh key) =
    Ok key.
proof.
move=> [held _] hk; rewrite /hybrid_cookie_open_session_cookie /hybrid_cookie_seal_session_cookie.
by rewrite size_cookie_seal hk /= cookie_opens //= key_at_whole.
qed.

(* Offer and Deposit are answered and accepted, and the client's W is the one in its CW. *)
lemma deposit_completes params server prefix secrets random :
  let held = endpoint_cookie_keys server.`honest_Server_keys endpoint_Suite_Hybrid in
  let (connection, fresh) = (connected held prefix secrets, (draws server 3).`Randomness_prefix) in
  valid params => is_connected server.`honest_Server_keys endpoint_Suite_Hybrid prefix secrets =>
  mlkem_is_correct (hybrid_schedule_short_term_secrets secrets.`Secrets_seed).`1 random =>
  will_answer server 2 => will_answer server 3 =>
  exists offer deposit reply,
    honest_ask params server 2 (hybrid_client_query_offer connection) = Some offer
    /\ hybrid_client_accept_offer params connection random offer = Ok deposit
    /\ honest_ask params server 3 (hybrid_client_query_deposit connection deposit) = Some reply
    /\ hybrid_client_accept_deposit params connection reply
       = Some (connection, hybrid_cookie_seal_deposit_cookie held prefix secrets.`Secrets_packet_key
                             fresh deposit.`hybrid_client_Deposit_key)
    /\ size deposit.`hybrid_client_Deposit_key = 32.
proof.
move=> /= hv ^hc [_ [/size_cookie0 hc0 _]] + ^w2 [_ h2] ^w3 [_ h3].
case _: (hybrid_schedule_short_term_secrets _) => seed scalar derived.
rewrite /mlkem_is_correct /= => -[hek [sent [encapsulated [hct correct]]]].
pose ek := (mlkem_key_gen seed).`mlkem_KeyPair_encapsulation_key.
pose key := hybrid_schedule_deposit_key ek sent; pose held := endpoint_cookie_keys _ _.
have hk : size key = 32 by rewrite /key /hybrid_schedule_deposit_key size_labelled_hash.
pose cookie := hybrid_cookie_seal_deposit_cookie held prefix secrets.`Secrets_packet_key
  (draws server 3).`Randomness_prefix key.
have hcw : size cookie = 71 by apply size_deposit_cookie.
exists (packet_seal_reply ek
  (draws server 2).`Randomness_prefix packet_Kind_Offer secrets.`Secrets_packet_key)
  {| hybrid_client_Deposit_ciphertext = sent.`Encapsulation_ciphertext;
    hybrid_client_Deposit_key = key |}
  (packet_seal_reply (seal_cookie0 held prefix secrets ++ cookie)
    (draws server 3).`Randomness_prefix
    packet_Kind_Deposit secrets.`Secrets_packet_key).
rewrite /= hk /=; do! split.
+ rewrite /hybrid_client_query_offer.
  apply (query_is_answered params server 2 _ _ _ _ _ _ hv hc w2); 1,2: by cbv delta.
  - by rewrite size_nseq; cbv delta.
  rewrite /answer_to /hybrid_server_answer_offer derived /= -/ek.
  by rewrite -{1}(cats0 ek) subrange_prefix 1:hek.
+ by rewrite /hybrid_client_accept_offer /connected /= hybrid_reply_opens 1:// 1:hek 1://
    /= encapsulated.
+ rewrite /hybrid_client_query_deposit.
  apply (query_is_answered params server 3 _ _ _ _ _ _ hv hc w3); 1,2: by cbv delta.
  - by rewrite /= hct; cbv delta.
  rewrite /answer_to /hybrid_server_answer_deposit derived /= correct.
  by have -> : {| Encapsulation_ciphertext = sent.`Encapsulation_ciphertext;
                  Encapsulation_key = sent.`Encapsulation_key |} = sent by clear; case: sent.
rewrite /hybrid_client_accept_deposit /connected /= hybrid_reply_opens 1://.
+ by rewrite size_cat hc0 hcw.
by rewrite /= size_cat subrange_prefix ?hc0 1:// subrange_suffix ?hc0.
qed.

(* The server reads the four parts of Combine's body. *)
lemma combine_parts (syndrome key_hash client_key cookie : W8.t list) n :
  let body = syndrome ++ (key_hash ++ client_key) ++ cookie in
  size syndrome = n => size key_hash = 32 => size client_key = 32 =>
  subrange body 0 n = syndrome /\ key_at body n = key_hash /\ key_at body (n + 32) = client_key
  /\ subrange body (n + 64) (size body) = cookie.
proof.
move=> /= hs hh hx; do! split.
+ by rewrite -catA subrange_prefix ?hs.
+ by rewrite -!catA key_at_skip // key_at_start.
+ by rewrite catA -(catA _ client_key) key_at_skip 1:size_cat 1:hs 1:hh // key_at_start.
by rewrite subrange_suffix // !size_cat hs hh hx.
qed.

(* Combine gives the client the Z that the server has sealed in CZ. *)
lemma combine_completes params server number prefix secrets pair scalar deposit fresh :
  let held = endpoint_cookie_keys server.`honest_Server_keys endpoint_Suite_Hybrid in
  let (connection, key) = (connected held prefix secrets, deposit.`hybrid_client_Deposit_key) in
  let syndrome = encode params pair.`KeyPair_public_key
    (error_vector params secrets.`Secrets_seed) in
  valid params => is_connected server.`honest_Server_keys endpoint_Suite_Hybrid prefix secrets =>
  will_answer server number => seed_is_valid params secrets.`Secrets_seed =>
  mceliece_is_correct params pair.`KeyPair_public_key pair.`KeyPair_secret_key =>
  x25519_is_correct (hybrid_schedule_short_term_secrets secrets.`Secrets_seed).`2 scalar =>
  size fresh = 22 => size key = 32 =>
  exists reply session,
    honest_ask params server number (hybrid_client_query_combine connection syndrome
      pair.`KeyPair_public_key scalar
      (hybrid_cookie_seal_deposit_cookie held prefix secrets.`Secrets_packet_key fresh key)) =
        Some reply
    /\ hybrid_client_accept_combine params connection syndrome pair scalar deposit reply =
      Ok session
    /\ hybrid_cookie_open_session_cookie held session.`Session_prefix session.`Session_cookie
       = Ok session.`Session_key.
proof.
move=> /= hv ^hc [_ [hs _]] ^answers [_ hm] hseed correct + hf hw.
case _: (hybrid_schedule_short_term_secrets _) => seed own derived /= [hy [hx commutes]].
have /= /(_ hv correct hseed) := client_decapsulates params pair.`KeyPair_public_key
  pair.`KeyPair_secret_key secrets.`Secrets_seed.
pose e := error_vector _ _; have := encode_is_syndrome params pair.`KeyPair_public_key e hv.
move: (encode _ _ _) => syndrome [hsyn padded];
  have /= /(_ hsyn) := finalise_parts params e syndrome.
pose sent := finalise _ _ _; move=> [_ [hct starts]] recovered.
pose last_prefix := (draws server number).`Randomness_prefix; pose held := endpoint_cookie_keys _ _.
pose key := hybrid_schedule_session_key {|
  hybrid_schedule_Transcript_packet_key = secrets.`Secrets_packet_key;
  hybrid_schedule_Transcript_prefix = prefix;
  hybrid_schedule_Transcript_mceliece_key_hash = hash pair.`KeyPair_public_key;
  hybrid_schedule_Transcript_mceliece = sent;
  hybrid_schedule_Transcript_deposit_key = deposit.`hybrid_client_Deposit_key;
  hybrid_schedule_Transcript_client_key = x25519_public_key scalar;
  hybrid_schedule_Transcript_server_key = x25519_public_key own;
  hybrid_schedule_Transcript_shared = x25519_x25519 own (x25519_public_key scalar) |}.
have hk : size key = 32 by rewrite /key /hybrid_schedule_session_key size_labelled_hash.
pose cookie := hybrid_cookie_seal_session_cookie held last_prefix key.
have hz : size cookie = 49
  by rewrite /cookie /hybrid_cookie_seal_session_cookie size_cookie_seal hk.
exists (packet_seal_reply
  (cookie ++ sent.`Encapsulation_ciphertext ++ x25519_public_key own) last_prefix
          packet_Kind_Combine secrets.`Secrets_packet_key)
  {| Session_key = key; Session_cookie = cookie; Session_prefix = last_prefix |}.
split; last split; last exact (hybrid_session_cookie_opens _ _ _ _ _ hs hk).
+ rewrite /hybrid_client_query_combine /= !concatE;
    pose deposited := hybrid_cookie_seal_deposit_cookie _ _ _ _ _.
  apply (query_is_answered params server number _ _ _ _ _ _ hv hc answers); 1,2: by cbv delta.
  - rewrite !size_cat hsyn size_hash hx size_deposit_cookie 1,2://.
    by rewrite /packet_query_bytes /packet_row /packet_added_row /packet_source_bytes /=; ring.
  have /= /(_ hsyn (size_hash _) hx) [p1 [p2 [p3 p4]]] := combine_parts syndrome
    (hash pair.`KeyPair_public_key) (x25519_public_key scalar) deposited (syndrome_bytes params).
  rewrite /answer_to /hybrid_server_answer_combine /= p1 p2 p3 p4 padded /=.
  rewrite (deposit_cookie_opens _ _ _ _ _ hs hf hw) derived /= !concatE catA -/e -/sent -/key.
  by rewrite -{1}(cats0 (x25519_public_key own)) subrange_prefix 1:hy.
rewrite /hybrid_client_accept_combine /connected /= hybrid_reply_opens 1://.
+ by rewrite 2!size_cat hz hct hy /packet_reply_bytes /reply_bytes.
rewrite /= (size_cat _ (x25519_public_key own)) hy /= key_at_skip 1:// key_at_whole 1://.
rewrite (subrange_middle _ _ _ 49) 1:hz 1:// 1:size_cat 1:hz 1:// starts /= recovered /= -commutes.
have -> : {| Encapsulation_ciphertext = sent.`Encapsulation_ciphertext;
             Encapsulation_key = sent.`Encapsulation_key |} = sent by case: (sent).
by rewrite -/key -catA subrange_prefix ?hz.
qed.

(* The steps complete in turn. *)
lemma hybrid_completes : theorem_hybrid_completes.
proof.
move=> params server client drawn identity mceliece sent /= hv ^ready [current [_ sizes]] [own hr].
move=> correct [long_term [first_share [short_term second_share]]] held hn encapsulated served.
have some := upload_queries_gt0 _ hv.
have early : forall number, 0 <= number < 4 \/ number = 4 + honest_upload_queries params =>
  0 <= number < honest_upload_queries params + 5.
+ by move: (honest_upload_queries params) some; clear; smt().
have answers : forall number, 0 <= number < 4 \/ number = 4 + honest_upload_queries params =>
  will_answer server number.
+ by move=> number /early; apply (ready_will_answer _ _ _ _ ready).
have ^w0 [_ h0] := answers 0 _; first done.
have w1 := answers 1 _; first done.
have w2 := answers 2 _; first done.
have ^w3 [_ h3] := answers 3 _; first done.
have w4 := answers (4 + honest_upload_queries params) _; first done.
have [_ [he [hseed _]]] := sizes 1 (early 1 _); first done.
have /= [reply0 key [hk [asked0 accepted0]]] :=
  open_completes _ _ _ _ _ _ _ _ _ hv correct first_share held hn hr w0 encapsulated served.
have /= [sent1 reply1 secrets [encapsulated1 [asked1 [accepted1 [hs same]]]]] :=
  reopen_completes _ _ _ _ _ _ hv
    (suite_holds_current _ endpoint_Suite_Hybrid current) long_term held hn h0 hk w1 he.
have opens : honest_open_hybrid params server (public_part identity mceliece) client drawn
  = Some (connected (endpoint_cookie_keys server.`honest_Server_keys endpoint_Suite_Hybrid)
           (hybrid_schedule_exchange_prefix secrets) secrets).
+ rewrite /honest_open_hybrid {1}/public_part /= encapsulated /= asked0 /= accepted0 /=.
  by rewrite /public_part /= encapsulated1 /= asked1 /= accepted1.
move=> /(_ _ opens) apart; rewrite /honest_hybrid opens /=.
have hc : is_connected server.`honest_Server_keys endpoint_Suite_Hybrid
  (hybrid_schedule_exchange_prefix secrets) secrets.
+ by rewrite /is_connected /= (serves_hybrid _ _ held) hs apart.
move: short_term second_share hseed; rewrite -same => short_term second_share hseed.
have /= [offer deposit reply3 [-> /= [-> /= [-> /= [-> /= hw]]]]] :=
  deposit_completes _ _ _ _ _ hv hc short_term w2 w3.
have /= /(_ hv hc ready) -> /= := suite_uploads params server endpoint_Suite_Hybrid
  (hybrid_schedule_exchange_prefix secrets) secrets
  client.`honest_Client_key_pair.`KeyPair_public_key 4 (honest_upload_queries params + 5).
+ by move: (honest_upload_queries params); clear; smt().
have /= [reply session [-> /= [-> recovers]]] :=
  combine_completes _ _ _ _ _ _ _ deposit _ hv hc w4 hseed own second_share h3 hw.
by exists session.
qed.
