(* Theorem 6: no reply of either suite is longer than its query. *)
require import AllCore IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec Statements HybridStatements Loops Bytes Sizes Lengths Amplification.

(* All that is known of a value that an abstract function returns, once it is cut to a range. *)
lemma size_start (s : 'a list) len : 0 <= len => size (subrange s 0 len) <= len.
proof. by move=> h; rewrite /subrange size_take /#. qed.

lemma size_labelled_hash name parts : size (labels_labelled_hash name parts) = 32.
proof. by rewrite /labels_labelled_hash /= size_hash. qed.

lemma size_hybrid_reply answer prefix step key :
  size (hybrid_server_seal_reply answer prefix step key) = size answer + 40.
proof.
rewrite /hybrid_server_seal_reply /= concatE size_cat size_secretbox_seal.
by rewrite /hybrid_step_nonce /= !size_put size_nonce /#.
qed.

lemma hybrid_open_cookie_sizes keys query secrets :
  hybrid_server_open_cookie keys query = Ok secrets => well_sized secrets.
proof.
rewrite /hybrid_server_open_cookie /open_cookie0.
case (size query.`hybrid_server_Query_key_source = 81) => [-> | ->] //=.
by case: (cookie_open _ _ _ _) => //= content <-; rewrite /well_sized /= !size_key_at.
qed.

lemma size_answer_open params identities psk keys fresh query reply :
  hybrid_server_answer_open params identities psk keys fresh query = Ok reply => size reply = 121.
proof.
rewrite /hybrid_server_answer_open /=; case (hybrid_server_find_identity _ _) => //= i.
case (decapsulate _ _ _) => /= [key|[]] //; case (hybrid_server_open_query _ _) => //= body <-.
rewrite size_hybrid_reply /hybrid_cookie_seal_opening_cookie /= size_cookie_seal concatE size_cat.
by rewrite size_labelled_hash size_key_at.
qed.

lemma size_answer_reopen identities keys randomness query reply :
  size randomness.`Randomness_seed = 32 =>
  hybrid_server_answer_reopen identities keys randomness query = Ok reply => size reply = 121.
proof.
move=> hseed; rewrite /hybrid_server_answer_reopen.
case (hybrid_cookie_open_opening_cookie _ _ _) => //= -[key name] /=.
case (hybrid_server_open_query _ _) => //= body; case (hybrid_server_find_identity _ _) => //= i <-.
by rewrite size_hybrid_reply size_seal_cookie0 // /well_sized /= size_labelled_hash.
qed.

lemma size_answer_offer keys fresh query reply :
  hybrid_server_answer_offer keys fresh query = Ok reply => size reply <= 1224.
proof.
rewrite /hybrid_server_answer_offer; case (hybrid_server_open_cookie _ _) => //= secrets.
case (hybrid_server_open_query _ _) => //=.
case (hybrid_schedule_short_term_secrets _) => seed scalar /= <-; rewrite size_hybrid_reply.
by have /# := size_start (mlkem_key_gen seed).`mlkem_KeyPair_encapsulation_key 1184.
qed.

lemma size_answer_deposit keys fresh query reply :
  size fresh = 22 => hybrid_server_answer_deposit keys fresh query = Ok reply => size reply = 192.
proof.
move=> hfresh; rewrite /hybrid_server_answer_deposit.
case _: (hybrid_server_open_cookie _ _) => //= secrets /hybrid_open_cookie_sizes hs.
case (hybrid_server_open_query _ _) => //= body.
case (hybrid_schedule_short_term_secrets _) => seed scalar /= <-.
rewrite size_hybrid_reply concatE size_cat size_seal_cookie0 //.
rewrite /hybrid_cookie_seal_deposit_cookie /= concatE size_cat size_cookie_seal.
by rewrite size_labelled_hash hfresh.
qed.

lemma size_answer_combine params keys fresh query reply :
  0 <= syndrome_bytes params =>
  hybrid_server_answer_combine params keys fresh query = Ok reply =>
  size reply <= syndrome_bytes params + 153.
proof.
move=> hc; rewrite /hybrid_server_answer_combine.
case (hybrid_server_open_cookie _ _) => //= secrets.
case (hybrid_server_open_query _ _) => //= body.
case (padding_is_zero _ _) => //=; case (hybrid_cookie_open_deposit_cookie _ _ _ _) => //= w.
case (hybrid_schedule_short_term_secrets _) => seed scalar /= <-.
rewrite size_hybrid_reply concatE size_cat /hybrid_cookie_seal_session_cookie size_cookie_seal.
rewrite /hybrid_schedule_session_key size_labelled_hash concatE size_cat.
have [_ ->] := size_finalise params (error_vector params secrets.`Secrets_seed)
  (subrange body 0 (syndrome_bytes params)).
have := size_start (x25519_public_key scalar) 32; have := size_start body _ hc.
by move: (size (subrange body _ _)) (size (subrange _ 0 32)) => /#.
qed.

(* Each of the suite's own queries has room for the bound above on its reply. *)
lemma hybrid_lengths params :
  0 <= syndrome_bytes params =>
     121 <= hybrid_sizes_query_bytes params hybrid_step_Step_Open
  /\ 121 <= hybrid_sizes_query_bytes params hybrid_step_Step_Reopen
  /\ 1224 <= hybrid_sizes_query_bytes params hybrid_step_Step_Offer
  /\ 192 <= hybrid_sizes_query_bytes params hybrid_step_Step_Deposit
  /\ syndrome_bytes params + 153 <= hybrid_sizes_query_bytes params hybrid_step_Step_Combine.
proof.
rewrite /hybrid_sizes_query_bytes /hybrid_sizes_query_body_bytes /query_body_bytes.
by rewrite /ciphertext_bytes; move: (syndrome_bytes params) => c /= /#.
qed.

lemma papers_bound params keys randomness datagram reply :
  valid params => size randomness.`Randomness_seed = 32 =>
  respond_or_drop params keys randomness datagram = Ok reply => size reply <= size datagram.
proof.
by move=> hv hseed h; apply (no_amplification params keys randomness) => //; rewrite /respond h.
qed.

lemma hybrid_classify_size params datagram query :
  hybrid_server_classify params datagram = Ok query =>
  size datagram = hybrid_sizes_query_bytes params query.`hybrid_server_Query_step.
proof.
rewrite /hybrid_server_classify; case (ok_or _ _) => //= -[prefix step] /=.
by case (size datagram = hybrid_sizes_query_bytes params step) => //= h <-.
qed.

lemma hybrid_bound params keys randomness datagram reply :
  valid params =>
  size randomness.`Randomness_seed = 32 => size randomness.`Randomness_prefix = 22 =>
  suites_respond_hybrid params keys randomness datagram = Ok reply => size reply <= size datagram.
proof.
move=> hv hseed hfresh; rewrite /suites_respond_hybrid /= /hybrid_server_respond_or_drop.
have hc : 0 <= syndrome_bytes params.
+ by have [_ [_ [[+ _] _]]] := valid_code params hv; rewrite /syndrome_bytes /div_ceil;
    move: (rows params) => /#.
have [h0 [h1 [h2 [h3 h4]]]] := hybrid_lengths params hc.
case _: (hybrid_server_classify _ _) => //= query /hybrid_classify_size.
case query.`hybrid_server_Query_step => /= [| |i j|p| | |] hd; 3,4: exact papers_bound.
+ by move=> /size_answer_open ->; rewrite hd.
+ by move=> /(size_answer_reopen _ _ _ _ _ hseed) ->; rewrite hd.
+ by move=> /size_answer_offer h; rewrite hd (lez_trans _ _ _ h).
+ by move=> /(size_answer_deposit _ _ _ _ hfresh) ->; rewrite hd.
by move=> /(size_answer_combine _ _ _ _ _ hc) h; rewrite hd (lez_trans _ _ _ h).
qed.

lemma plain_bound params keys randomness datagram reply :
  valid params => size randomness.`Randomness_seed = 32 =>
  suites_respond_plain params keys randomness datagram = Ok reply => size reply <= size datagram.
proof.
move=> hv hseed; rewrite /suites_respond_plain /=.
case _: (classify params datagram) => //= query /(classify_sizes _ _ _ hv) [hd _].
case (query.`Query_position = Position_Open) => /= hp; last exact papers_bound.
case _: (decapsulate_query _ _ _) => //= key /decapsulate_query_size hk.
case (open_query _ _) => //= <-; rewrite size_seal_reply /answer_query0 size_seal_cookie0.
+ rewrite /well_sized /= hseed /psk_packet_key.
  by case keys.`suites_Keys_psk => //= secret; apply size_labelled_hash.
by have [+ _] := valid_lengths params Position_Open hv; rewrite hd hp.
qed.

lemma suites_no_amplification : theorem_suites_no_amplification.
proof.
move=> params keys randomness datagram reply hv hseed hfresh.
have := plain_bound params keys randomness datagram reply hv hseed.
have := hybrid_bound params keys randomness datagram reply hv hseed hfresh.
rewrite /suites_respond /suites_respond_or_drop.
move: (suites_respond_plain _ _ _ _) (suites_respond_hybrid _ _ _ _) => plain hybrid.
by clear; case: plain; case: hybrid => /= /#.
qed.
