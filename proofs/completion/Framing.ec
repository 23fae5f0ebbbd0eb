(* What one side seals, the other opens: nonces, queries, replies and cookies. *)
require import AllCore IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec Statements Loops Bytes Sizes Lengths Exchange.
require Table ReplyLengths.

(* Copying the first bytes of a string one by one gives its first part. *)
lemma copy_start (a b : 'a list) n : size a = n => mkseq (nth witness (a ++ b)) n = a.
proof.
by move=> <-; rewrite -{3}(mkseq_nth witness a); apply eq_in_mkseq => i [_ hi]; rewrite nth_cat hi.
qed.

(* The key at the start of a string is its first 32 bytes. *)
lemma key_at_start a b : size a = 32 => key_at (a ++ b) 0 = a.
proof. by move=> h; rewrite key_atE /=; apply (copy_start a b). qed.

(* A key is the key at its own start. *)
lemma key_at_whole a : size a = 32 => key_at a 0 = a.
proof. by move=> h; rewrite -{1}(cats0 a) key_at_start. qed.

(* A key that starts after the first part of a string lies in the second. *)
lemma key_at_skip a b n : size a = n => key_at (a ++ b) n = key_at b 0.
proof. by move=> <-; rewrite !key_atE; apply eq_in_mkseq => i hi /=; rewrite nth_cat /#. qed.

(* A range cuts the middle part out of three. *)
lemma subrange_middle (a b c : 'a list) m n :
  m = size a => n = size a + size b => subrange (a ++ b ++ c) m n = b.
proof. by move=> -> ->; rewrite /subrange -catA drop_size_cat // take_size_cat /#. qed.

(* -------------------------------------------------------------------- *)
(* The last two bytes of a nonce can be set in place. *)
lemma put_suffix (prefix : 'a list) a b x y :
  size prefix = 22 => put (put (prefix ++ [a; b]) 22 x) 23 y = prefix ++ [x; y].
proof.
move=> h; apply (eq_from_nth witness); rewrite !size_put !size_cat //= h => i hi.
by rewrite !nth_put ?size_put ?size_cat ?h // !nth_cat h /#.
qed.

(* A nonce is its prefix and its two bytes. *)
lemma join_nonceE prefix a b : size prefix = 22 => join_nonce prefix [a; b] = prefix ++ [a; b].
proof.
move=> h; rewrite /join_nonce /= -(put_suffix prefix W8.zero W8.zero a b h); do 2! congr.
rewrite (for_range_states (fun i =>
  mkseq (fun k => if k < i then nth witness prefix k else W8.zero) 24)) //=.
+ by rewrite -mkseq_nseq; apply eq_in_mkseq => /#.
+ by move=> i hi; rewrite put_mkseq; apply eq_in_mkseq => /#.
apply (eq_from_nth witness); rewrite size_mkseq ?size_cat ?h // => i hi.
by rewrite nth_mkseq 1:/# nth_cat h /#.
qed.

(* The prefix that starts after the first part of a string is its second part. *)
lemma prefix_at_middle a prefix b :
  size prefix = 22 => prefix_at (a ++ prefix ++ b) (size a) = prefix.
proof.
move=> h; rewrite /prefix_at /= (for_range_fill (nth witness (prefix ++ b))) ?size_nseq //=.
+ by move=> i s hi _ _; rewrite -catA (nth_cat _ a) ifF 1:/#; do 2! congr; ring.
exact copy_start.
qed.

(* The position bytes of every kind of packet are a pair. *)
lemma two_bytes kind direction : exists a b, packet_position_bytes kind direction = [a; b].
proof.
have := ReplyLengths.size_position_bytes kind direction.
by case: (packet_position_bytes _ _) => [|a [|b [|c s]]] //=; smt(size_ge0).
qed.

(* A nonce has its length. *)
lemma size_kinds_nonce prefix kind direction : size (packet_nonce prefix kind direction) = 24.
proof. exact size_join_nonce. qed.

(* A datagram that ends with a nonce gives back that nonce's two parts. *)
lemma split_nonce_end start prefix kind direction :
  size prefix = 22 =>
  split_nonce (start ++ packet_nonce prefix kind direction)
  = Some (prefix, packet_position_bytes kind direction).
proof.
move=> h; rewrite /split_nonce /= size_cat size_kinds_nonce ifF; first smt(size_ge0).
rewrite /packet_nonce; have [a b ->] := two_bytes kind direction.
by rewrite join_nonceE //= catA prefix_at_middle //= !(nth_cat _ (start ++ prefix)) size_cat h /#.
qed.

(* The paper's positions have the same bytes in the table. *)
lemma papers_position_bytes position direction :
  packet_position_bytes (packet_papers_kind position) direction = position_bytes position direction.
proof.
by rewrite /packet_position_bytes /packet_row /packet_papers_kind /packet_papers_row;
  case: position; case: direction.
qed.

(* So they have the same nonces. *)
lemma papers_nonce prefix position direction :
  nonce prefix position direction = packet_nonce prefix (packet_papers_kind position) direction.
proof. by rewrite /packet_nonce papers_position_bytes. qed.

(* They have the same replies too. *)
lemma papers_reply answer prefix position key :
  seal_reply answer prefix position key
  = packet_seal_reply answer prefix (packet_papers_kind position) key.
proof. by rewrite /seal_reply /packet_seal_reply papers_nonce. qed.

(* The plain client opens a reply of the right length. *)
lemma reply_opens params key position answer fresh :
  valid params => occurs params position => size fresh = 22 =>
  16 + size answer + 24 = reply_bytes params position =>
  open_reply params key position (seal_reply answer fresh position key) = Some (fresh, answer).
proof.
move=> hv ho hf hs; rewrite /open_reply /seal_reply /parse_nonce /= concatE papers_nonce.
rewrite split_nonce_end //= papers_position_bytes Table.parse_position_complete //=.
rewrite -hs papers_nonce size_cat size_kinds_nonce size_secretbox_seal /=.
by rewrite subrange_prefix ?size_secretbox_seal // secretbox_opens.
qed.

(* So does the hybrid client. *)
lemma hybrid_reply_opens params key kind answer fresh :
  size fresh = 22 => 16 + size answer + 24 = packet_reply_bytes params kind =>
  hybrid_client_open_reply params key kind (packet_seal_reply answer fresh kind key)
  = Some (fresh, answer).
proof.
move=> hf hs; rewrite /hybrid_client_open_reply /packet_seal_reply /= concatE split_nonce_end //=.
rewrite -hs size_cat size_kinds_nonce size_secretbox_seal /=.
by rewrite subrange_prefix ?size_secretbox_seal // secretbox_opens.
qed.

(* -------------------------------------------------------------------- *)
(* The client's connection, while the server's current cookie key stays the same. *)
op connected (keys : CookieKeys) (prefix : W8.t list) (secrets : Secrets) : Connection = {|
  Connection_packet_key = secrets.`Secrets_packet_key;
  Connection_prefix = prefix;
  Connection_cookie = seal_cookie0 keys prefix secrets |}.

(* The ring holds its current key, and N, S and E have their lengths. *)
op sound (keys : CookieKeys) (prefix : W8.t list) (secrets : Secrets) : bool =
  rotation_find keys keys.`CookieKeys_current.`CookieKey_index = Some keys.`CookieKeys_current
  /\ size prefix = 22 /\ size secrets.`Secrets_packet_key = 32 /\ size secrets.`Secrets_seed = 32.

(* C0 has its length. *)
lemma size_cookie0 keys prefix secrets :
  sound keys prefix secrets => size (seal_cookie0 keys prefix secrets) = 81.
proof.
by move=> [_ [_ [hk hs]]]; rewrite /seal_cookie0 /= size_cookie_seal concatE size_cat hk hs.
qed.

(* C0 gives back S and E. *)
lemma cookie0_opens keys prefix secrets :
  sound keys prefix secrets =>
  open_cookie0 keys prefix (seal_cookie0 keys prefix secrets) = Ok secrets.
proof.
move=> ^h [held [_ [hk hs]]];
  rewrite /open_cookie0 size_cookie0 //= /seal_cookie0 /= cookie_opens //=.
by rewrite concatE key_at_start // key_at_skip // key_at_whole //; clear; case: secrets.
qed.

(* CZ gives back Z. *)
lemma session_cookie_opens keys prefix key :
  rotation_find keys keys.`CookieKeys_current.`CookieKey_index = Some keys.`CookieKeys_current =>
  size key = 32 => open_session_cookie keys prefix (seal_session_cookie keys prefix key) = Ok key.
proof.
move=> held hk; rewrite /open_session_cookie /seal_session_cookie size_cookie_seal hk /=.
by rewrite cookie_opens //= key_at_whole.
qed.
