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
(* R has its length, with or without a pre-shared key. *)
lemma size_opening_prefix psk kem_key fresh :
  size fresh = 22 => size (psk_opening_prefix psk kem_key fresh) = 22.
proof. by rewrite /psk_opening_prefix; case: psk => //= *; apply size_prefix_at. qed.

(* The server reads the id of the client's pre-shared key from R. *)
lemma id_is_read secret kem_key fresh :
  size fresh = 22 =>
  psk_mask kem_key (subrange (psk_opening_prefix (Some secret) kem_key fresh) 0 16)
  = psk_psk_id secret.
proof.
move=> hf; rewrite /psk_opening_prefix /= concatE; pose masked := psk_mask _ (psk_psk_id _).
have hm : size masked = 16.
+ by rewrite /masked /psk_mask size_xor /psk_psk_id size_subrange ?size_labelled_hash.
have /= := prefix_at_middle [] (masked ++ subrange fresh 16 22) [] _.
+ by rewrite size_cat hm size_subrange ?hf.
by rewrite cats0 => ->; rewrite subrange_prefix 1:hm 1:// /masked /psk_mask xorK.
qed.

(* So it takes the client's key for query 0, whoever it serves. *)
lemma clients_key_is_found clients psk kem_key fresh :
  is_served clients psk => size fresh = 22 =>
  psk_server_packet_key clients kem_key (psk_opening_prefix psk kem_key fresh)
  = Some (psk_packet_key psk kem_key).
proof.
move=> + hf; rewrite /is_served /psk_server_packet_key.
case: clients => /= [->|secret ->|secrets [secret [-> /held_is_found [k [same]]]]] //.
rewrite /first_found /psk_named_packet_key (id_is_read _ _ _ hf) /psk_find_psk /= => ->.
by rewrite /= same.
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
