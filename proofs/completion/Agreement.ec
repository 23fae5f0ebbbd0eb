(* What the premises give: the server finds its keys, and both sides agree on McEliece's. *)
require import AllCore IntDiv List StdOrder.
from Jasmin require import JWord.
require import Prelude Spec Statements CompletionStatements.
require import Loops Bytes Partial Sizes Lengths Splitting Exchange ReplyLengths Framing.
import IntOrder.

(* The spec's loop that keeps the first `f i` whose `i` passes a test. *)
op first_found (test : int -> bool) (f : int -> 'a) (n : int) : 'a option =
  for_range 0 n None (fun i found => if found = None /\ test i then Some (f i) else found).

(* It finds nothing if no index passes, and else one that does. *)
lemma first_foundP test (f : int -> 'a) n :
  0 <= n =>
  (first_found test f n = None /\ forall i, 0 <= i < n => !test i)
  \/ exists i, 0 <= i < n /\ test i /\ first_found test f n = Some (f i).
proof.
move=> hn; apply (for_range_inv (fun n found => (found = None /\ forall i, 0 <= i < n => !test i)
  \/ exists i, 0 <= i < n /\ test i /\ found = Some (f i))) => //= /#.
qed.

(* In a list that holds an identity, that loop finds it by its hash. *)
lemma held_is_found (name : 'a -> W8.t list) identities identity :
  is_held name identities identity =>
  exists k, nth witness identities k = identity
    /\ first_found (fun i => name (nth witness identities i) = name identity) (fun i => i)
         (size identities) = Some k.
proof.
move=> [/(nthP witness) there only].
have := first_foundP (fun i => name (nth witness identities i) = name identity) (fun i => i)
  (size identities) (size_ge0 _).
by smt(mem_nth).
qed.

(* The server finds a hybrid identity that it holds. *)
lemma identity_is_found identities identity :
  is_held hybrid_identity_Identity_public_key_hash identities identity =>
  exists k, nth witness identities k = identity
    /\ hybrid_server_find_identity identities identity.`hybrid_identity_Identity_public_key_hash =
      Ok k.
proof.
move=> /held_is_found [k [same]]; rewrite /first_found /= => found.
by exists k; rewrite same /hybrid_server_find_identity /= found.
qed.

(* It finds none for another hash. *)
lemma identity_is_absent identities name :
  !(name \in map hybrid_identity_Identity_public_key_hash identities) =>
  hybrid_server_find_identity identities name = Err DropReason_UnknownIdentity.
proof.
move=> absent; have := first_foundP (fun i =>
  (nth witness identities i).`hybrid_identity_Identity_public_key_hash = name) (fun i => i)
  (size identities) (size_ge0 _).
rewrite /first_found /hybrid_server_find_identity /= => -[[-> //]|[i [hi [same _]]]].
by move: absent; rewrite -same map_f // mem_nth.
qed.

(* The server decapsulates with the plain identity that query 0 names. *)
lemma query_decapsulates params identities name secret_key ciphertext key :
  is_held Identity_public_key_hash identities
    {| Identity_public_key_hash = name; Identity_secret_key = secret_key |} =>
  size name = 32 => decapsulate_explicitly params secret_key ciphertext = Ok (Some key) =>
  decapsulate_query params identities (name ++ ciphertext) = Ok key.
proof.
move=> /held_is_found [k [same]]; rewrite /first_found /= => found hn correct.
rewrite /decapsulate_query /= key_at_start // found /= same /= size_cat subrange_suffix ?hn //.
by rewrite /decapsulate correct.
qed.

(* The same holds for a hybrid identity. *)
lemma open_decapsulates params identities identity ciphertext key :
  let name = identity.`hybrid_identity_Identity_public_key_hash in
  is_held hybrid_identity_Identity_public_key_hash identities identity => size name = 32 =>
  decapsulate_explicitly params identity.`hybrid_identity_Identity_mceliece ciphertext =
    Ok (Some key) =>
  hybrid_server_decapsulate_query params identities (name ++ ciphertext) = Ok key.
proof.
move=> /= /identity_is_found [k [same found]] hn correct.
rewrite /hybrid_server_decapsulate_query /= key_at_start // found /= same.
by apply (query_decapsulates _ _ _ identity.`hybrid_identity_Identity_mceliece).
qed.

(* -------------------------------------------------------------------- *)
(* A label keeps the current key in its slot. *)
lemma label_holds_current name context keys :
  holds_current keys => holds_current (labels_labelled_keys name context keys).
proof.
move=> [hs held]; rewrite /labels_labelled_keys /=.
rewrite (for_range_fill (fun i =>
  labels_labelled_slot name context (nth witness keys.`CookieKeys_slots i))) ?hs //=.
+ by move=> i s _ _ ->.
rewrite /holds_current /= size_mkseq /=; move: held.
rewrite /rotation_find /labels_labelled_key /= nth_mkseq /=; first by rewrite /slot; smt().
case: (nth witness _ _) => //= key; rewrite /labels_labelled_slot /labels_labelled_key /=.
by case (key.`CookieKey_index = _) => //= _ ->.
qed.

(* So each suite's ring holds its current key, whoever is served. *)
lemma suite_holds_current keys suite :
  holds_current keys.`endpoint_Keys_cookie_keys => holds_current (endpoint_cookie_keys keys suite).
proof.
move=> h; have plain : holds_current
  (psk_cookie_keys keys.`endpoint_Keys_clients keys.`endpoint_Keys_cookie_keys).
+ by rewrite /psk_cookie_keys; case: keys.`endpoint_Keys_clients => /= *;
    try apply label_holds_current.
by rewrite /endpoint_cookie_keys; case: suite => /=; [exact plain | exact label_holds_current].
qed.

(* -------------------------------------------------------------------- *)
(* The key of query 0 has 32 bytes, with or without a pre-shared key. *)
lemma size_packet_key psk key : size key = 32 => size (psk_packet_key psk key) = 32.
proof. by rewrite /psk_packet_key; case: psk => //= *; apply size_labelled_hash. qed.

(* Of the keys that the server tries on query 0, it takes the client's. *)
lemma clients_key_is_found params clients psk kem_key query packet body :
  is_served params clients psk kem_key query => packet_classify params query = Ok packet =>
  packet_open_query packet (psk_packet_key psk kem_key) = Ok body =>
  endpoint_first_that_opens packet (psk_packet_keys clients kem_key) =
    Ok (psk_packet_key psk kem_key).
proof.
move=> served classified opens; pose tried := psk_packet_keys _ _; pose own := psk_packet_key _ _.
have [/(nthP witness) [k [hk there]] only] : own \in tried
  /\ forall key other, key \in tried => packet_open_query packet key = Ok other => key = own.
+ move: served; rewrite /tried /own /is_served /psk_packet_keys; clear tried own opens.
  case: clients => /= [->|secret ->|secrets [/mapP [secret [hs ->]] only]] //.
  have -> : psk_named_packet_keys secrets kem_key = map (fun s =>
    psk_packet_key (Some s) kem_key) secrets.
  - rewrite /psk_named_packet_keys /= -{3}(mkseq_nth witness secrets) map_mkseq.
    apply (for_range_states (mkseq _)); [exact size_ge0 | by rewrite mkseq0 |].
    by move=> i [i0 _]; rewrite mkseqS.
  split; first by apply/mapP; exists secret.
  by move=> key other /mapP [s [hin /= ->]] /(only _ _ _ hin classified) ->.
have := first_foundP (fun i => ok_value (packet_open_query packet (nth witness tried i)) <> None)
  (nth witness tried) (size tried) (size_ge0 _).
rewrite /first_found /endpoint_first_that_opens /= => -[[_ /(_ k hk)]|[i [hi [+ ->]]]] /=.
+ by rewrite there opens.
by case _: (packet_open_query _ _) => //= other; apply/only/mem_nth.
qed.

(* -------------------------------------------------------------------- *)
(* A syndrome has its length, and no padding bit set. *)
lemma encode_is_syndrome params key e :
  valid params =>
  size (encode params key e) = syndrome_bytes params
    /\ padding_is_zero (encode params key e) (rows params).
proof.
move=> hv; have [/ltzW hc _] := valid_counts _ hv; have [_ [_ [[/ltzW hr _] _]]] := valid_code _ hv.
rewrite encodeE // size_packed //=; split => //.
by apply padding_is_zeroE => k hk; rewrite bit_packed 1:(ler_trans _ _ _ hr hk) ltzNge hk.
qed.

(* The ciphertext starts with its syndrome, and it and its key have their lengths. *)
lemma finalise_parts params e syndrome :
  let sent = finalise params e syndrome in
  size syndrome = syndrome_bytes params =>
  size sent.`Encapsulation_key = 32 /\ size sent.`Encapsulation_ciphertext = ciphertext_bytes params
  /\ subrange sent.`Encapsulation_ciphertext 0 (syndrome_bytes params) = syndrome.
proof.
move=> /= h; have [-> ->] := size_finalise params e syndrome.
rewrite /finalise /ciphertext_bytes -h /=; case params.`Params_confirmation => /= _.
+ by rewrite concatE subrange_prefix.
by rewrite -{1}(cats0 syndrome) subrange_prefix.
qed.

(* The same lengths hold of any encapsulation. *)
lemma encapsulation_sizes params key random sent :
  valid params => encapsulate params key random = Ok sent =>
  size sent.`Encapsulation_key = 32
    /\ size sent.`Encapsulation_ciphertext = ciphertext_bytes params.
proof.
move=> hv; rewrite /encapsulate; case (is_public_key params key) => //= _.
case (ok_or _ _) => //= e <-; have [hs _] := encode_is_syndrome params key e hv.
by have /= /(_ hs) [-> [-> _]] := finalise_parts params e (encode params key e).
qed.

(* The server makes an encapsulation of the syndrome of its e, so the client gets its key. *)
lemma client_decapsulates params public_key secret_key seed :
  let e = error_vector params seed in
  let sent = finalise params e (encode params public_key e) in
  valid params => mceliece_is_correct params public_key secret_key => seed_is_valid params seed =>
  decapsulate_explicitly params secret_key sent.`Encapsulation_ciphertext =
    Ok (Some sent.`Encapsulation_key).
proof.
move=> /= hv [hkey correct] hseed.
have [random sampled] := fixed_weight_reaches _ (keystream params seed) hv hseed.
by apply (correct random); rewrite /encapsulate hkey sampled.
qed.
