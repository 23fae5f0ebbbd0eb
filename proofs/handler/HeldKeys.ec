(* The handler's premise about the cookie keys can be met for every server. *)
require import AllCore IntDiv List.
from Jasmin require import JModel_x86.
require import Prelude Spec Slots HandlerStatements Loops Lengths.
require ReplyLengths.

lemma labelled_ring name context held :
  size held.`CookieKeys_slots = 8 =>
  size (labels_labelled_keys name context held).`CookieKeys_slots = 8
  /\ forall place, 0 <= place => ring_key (labels_labelled_keys name context held) place
     = omap (labels_labelled_key name context) (ring_key held place).
proof.
move=> sized; rewrite /labels_labelled_keys /ring_key /WINDOW /=.
rewrite (for_range_fill (fun i => labels_labelled_slot name context (nth None
  held.`CookieKeys_slots i))) //.
+ by move=> i s hi _ /= ->; rewrite (nth_change_dfl None) // sized.
rewrite size_mkseq /= /labels_labelled_slot => place low.
case (place < 8) => high; first by rewrite nth_mkseq //=; case (nth None _ _).
by case (place = 8) => //; case (held.`CookieKeys_next).
qed.

(* A label keeps each key's place and index byte. *)
op is_like (held other : CookieKeys) : bool =
  is_ring other /\ forall place, 0 <= place =>
  omap CookieKey_index (ring_key other place) = omap CookieKey_index (ring_key held place).

lemma labelled_is_like name context held other :
  is_like held other => is_like held (labels_labelled_keys name context other).
proof.
move=> [[sized each] same]; have [still labelled] := labelled_ring name context other sized.
split => [|place low]; last by rewrite labelled // -same //; case (ring_key other place).
split => // place key ^ [low _] /each; rewrite labelled //.
case (ring_key other place) => //= old /(_ old) /= [_ placed] <-.
by rewrite /labels_labelled_key /= ReplyLengths.size_labelled_hash.
qed.

lemma keys_can_be_held : theorem_keys_can_be_held.
proof.
move=> keys sound; rewrite /holds_cookie_keys /=.
pose held := keys.`endpoint_Keys_cookie_keys.
pose plain := endpoint_cookie_keys keys endpoint_Suite_Plain.
pose hybrid := endpoint_cookie_keys keys endpoint_Suite_Hybrid.
have plain_like : is_like held plain.
+ rewrite /plain /endpoint_cookie_keys /psk_cookie_keys /=.
  by case (keys.`endpoint_Keys_clients) => /= *; (try apply labelled_is_like); split.
have hybrid_like : is_like held hybrid.
+ by have := labelled_is_like labels_HYBRID_COOKIE_KEY [] _ _ plain_like; rewrite /hybrid /plain
    /endpoint_cookie_keys /hybrid_cookie_cookie_keys.
move: plain hybrid plain_like hybrid_like => plain hybrid plain_like hybrid_like.
pose opening := fun s => hash (s ++ labels_label labels_HYBRID_OPENING_COOKIE).
pose secret := fun other place => (oget (ring_key other place)).`CookieKey_secret.
pose w := fun place slot => nth W8.zero (
  if slot = RING_INDEX then
    oapp (fun index => [index; W8.one]) [] (omap CookieKey_index (ring_key held place))
  else if slot = PLAIN_SECRETS then secret plain place
  else if slot = HYBRID_SECRETS then secret hybrid place
  else if slot = PLAIN_KEYS then hash (secret plain place)
  else if slot = HYBRID_KEYS then hash (secret hybrid place) else opening (secret hybrid place)).
have holds : forall table other derive, is_like held other =>
  (forall s, size s = 32 => size (derive s) = 32) =>
  (forall place, w place table = nth W8.zero (derive (secret other place))) =>
  holds_ring w table other derive.
+ move=> table other derive [[sized each] same] keeps_size entry; split => // place ^ [low _] /each.
  rewrite /read entry /w /secret /= -same //; case (ring_key other place) => //= key /(_ key) /=.
  by move=> [/keeps_size long placed]; split; [exact placed | rewrite -{1}long mkseq_nth].
exists w; split; first exact holds.
split; first by apply holds => // s _; exact size_hash.
split; first exact holds.
by split; apply holds => // s _; exact size_hash.
qed.
