(* Theorem 3: a query has its phase's length, and so has its reply, which validity keeps shorter. *)
require import AllCore IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec Statements Loops Bytes Partial Sizes Lengths.

op well_sized (secrets : Secrets) : bool =
  size secrets.`Secrets_packet_key = 32 /\ size secrets.`Secrets_seed = 32.

lemma ok_orP (a : 'a option) (e : 'e) x : ok_or a e = Ok x => a = Some x.
proof. by case a. qed.

lemma classify_sizes params datagram query :
  valid params => classify params datagram = Ok query =>
  size datagram = query_bytes params query.`Query_position
  /\ (query.`Query_position = Position_Finish =>
    size query.`Query_sealed = 16 + syndrome_bytes params).
proof.
move=> /valid_code [_ [_ [hr _]]]; rewrite /classify.
case (ok_or _ _) => //= -[prefix position] /=.
case (size datagram = query_bytes params position) => //= h <- /=; split => // ->>.
by move: h; rewrite /query_bytes /query_body_bytes /syndrome_bytes /div_ceil /= => h;
  rewrite size_subrange /#.
qed.

lemma decapsulate_size params secret_key ciphertext key :
  decapsulate params secret_key ciphertext = Ok key => size key = 32.
proof.
rewrite /decapsulate /decapsulate_explicitly; case (parse params secret_key) => //= parsed.
case (size ciphertext = ciphertext_bytes params) => //= _; case (padding_is_zero _ _) => //=.
case (decode _ _ _) => /= [<-|e]; first exact size_hash.
case (_ = ciphertext) => /= <-; last exact size_hash.
by rewrite /finalise /= size_hash.
qed.

lemma decapsulate_query_size params identities source key :
  decapsulate_query params identities source = Ok key => size key = 32.
proof.
rewrite /decapsulate_query /=; case (ok_or _ _) => //= i.
by case _: (decapsulate _ _ _) => /= [k /decapsulate_size h <-|[]].
qed.

lemma open_cookie_sizes keys prefix cookie secrets :
  open_cookie keys prefix cookie = Ok secrets => well_sized secrets.
proof.
rewrite /open_cookie /open_cookie0; case (size cookie = 81) => [-> | ->] //=.
by case: (cookie_open _ _ _ _) => //= content <-; rewrite /well_sized /= !size_key_at.
qed.

lemma size_seal_cookie0 keys prefix secrets :
  well_sized secrets => size (seal_cookie0 keys prefix secrets) = 81.
proof. by move=> [hk hs]; rewrite /seal_cookie0 /= size_cookie_seal concatE size_cat hk hs. qed.

lemma size_answer1 params keys secrets prefix i j body :
  valid params => well_sized secrets =>
  size (answer_query1 params keys secrets prefix i j body) = 81 + block_cookie_bytes params.
proof.
move=> /valid_block [_ [_ [hy _]]] hs;
  rewrite /answer_query1 /= concatE size_cat size_seal_cookie0 //.
by rewrite /seal_block_cookie size_cookie_seal /partial_syndrome /= size_block_product 1:ltzW.
qed.

lemma size_answer2 params keys secrets prefix p body answer :
  valid params => well_sized secrets =>
  answer_query2 params keys secrets prefix p body = Ok answer =>
  size answer = 81 + piece_bytes params.
proof.
move=> /valid_counts [_ [hp _]] hs; rewrite /answer_query2 /=.
case (for_range _ _ _ _) => partials [|[]] //= <-.
by rewrite concatE size_cat size_seal_cookie0 // size_assemble_piece 1:ltzW.
qed.

lemma size_answer3 params keys secrets prefix body answer :
  size body = syndrome_bytes params =>
  answer_query3 params keys secrets prefix body = Ok answer =>
  size answer = 49 + ciphertext_bytes params.
proof.
move=> hb; rewrite /answer_query3 /=; case (padding_is_zero _ _) => //= <-.
rewrite concatE size_cat /seal_session_cookie size_cookie_seal /ciphertext_bytes.
by have [-> ->] := size_finalise params (error_vector params secrets.`Secrets_seed) body;
  rewrite hb; case params.`Params_confirmation.
qed.

lemma size_seal_reply answer prefix position key :
  size (seal_reply answer prefix position key) = 16 + size answer + 24.
proof. by rewrite /seal_reply /= concatE size_cat size_secretbox_seal size_nonce. qed.

lemma exact_lengths params keys randomness datagram reply :
  valid params => size randomness.`Randomness_seed = 32 =>
  respond_or_drop params keys randomness datagram = Ok reply =>
  exists position, size datagram = query_bytes params position
  /\ size reply = reply_bytes params position.
proof.
move=> hv hseed; rewrite /respond_or_drop /=.
case _: (classify params datagram) => //= query /(classify_sizes _ _ _ hv) [hd hq].
pose opened := match query.`Query_position with Position_Open => _ | _ => open_cookie _ _ _ end.
have : forall secrets, opened = Ok secrets => well_sized secrets.
+ move=> secrets; rewrite /opened; case query.`Query_position => /=; 2..4: exact open_cookie_sizes.
  by case _: (decapsulate_query _ _ _) => //= key /decapsulate_query_size hk <-.
case opened => //= secrets /(_ secrets) /= hs.
case _: (open_query _ _) => //= body;
  rewrite {1}/open_query /= => /ok_orP /size_secretbox_open hb h.
exists query.`Query_position; rewrite hd /reply_bytes /=.
case: query.`Query_position hq h => /= [|i j|p|hq].
+ by move=> <-; rewrite size_seal_reply /answer_query0 size_seal_cookie0.
+ by move=> <-; rewrite size_seal_reply size_answer1.
+ by case _: (answer_query2 _ _ _ _ _ _) => //= answer /(size_answer2 _ _ _ _ _ _ _ hv hs) h <-;
  rewrite size_seal_reply h.
case _: (answer_query3 _ _ _ _ _) => //= answer h <-.
by rewrite size_seal_reply (size_answer3 _ _ _ _ _ _ _ h) 1:hb 1:hq; ring.
qed.

lemma no_amplification : theorem_no_amplification.
proof.
move=> params keys randomness datagram reply hv hseed; rewrite /respond.
case _: (respond_or_drop _ _ _ _) => //= ? /(exact_lengths _ _ _ _ _ hv hseed) [position [-> +]] <-.
by move=> ->; have [] := valid_lengths params position hv.
qed.
