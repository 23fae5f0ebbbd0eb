(* The lengths of what the symmetric primitives and the boxes return. *)
require import AllCore IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec Loops Bytes.

lemma size_hash message : size (hash message) = 32.
proof. by rewrite /hash size_key_at. qed.

lemma size_salsa20_block key n counter : size (salsa20_block key n counter) = 64.
proof.
rewrite /salsa20_block; beta zeta.
apply (for_range_inv (fun i (s : W8.t list) => size s = 4 * i) 0 16) => //= i s _ h.
by rewrite size_cat h /#.
qed.

lemma xsalsa20E key n len :
  xsalsa20 key n len
  = take len (flatten (mkseq
      (fun counter => salsa20_block (hsalsa20 key (subrange n 0 16)) (subrange n 16 24) (W64.of_int
        counter))
      (div_ceil len 64))).
proof. by rewrite /xsalsa20 /= -(cat0s (flatten _)) -for_range_append {1}/subrange drop0. qed.

lemma size_xsalsa20 key n len : 0 <= len => size (xsalsa20 key n len) = len.
proof.
move=> h; rewrite xsalsa20E size_take // (size_chunks _ 64) /div_ceil 1,3:/#.
by move=> i _; apply size_salsa20_block.
qed.

lemma size_poly1305 key message : size (poly1305 key message) = 16.
proof. by rewrite /poly1305; beta zeta; rewrite W16u8.size_to_list. qed.

lemma size_join_nonce prefix suffix : size (join_nonce prefix suffix) = 24.
proof.
rewrite /join_nonce /= !size_put.
apply (for_range_keeps (fun (s : W8.t list) => size s = 24)); first by rewrite /= size_nseq.
by move=> i s _ /=; rewrite size_put.
qed.

lemma size_nonce prefix position direction : size (nonce prefix position direction) = 24.
proof. exact size_join_nonce. qed.

lemma size_secretbox_seal plaintext n key :
  size (secretbox_seal plaintext n key) = 16 + size plaintext.
proof. by rewrite /secretbox_seal /= concatE size_cat size_poly1305 size_xor. qed.

lemma size_secretbox_open sealed n key plaintext :
  secretbox_open sealed n key = Some plaintext => size plaintext = size sealed - 16.
proof.
rewrite /secretbox_open /=; case (size sealed < 16) => //= h.
by case (subrange sealed 0 16 = _) => //= <-; rewrite size_xor size_subrange /#.
qed.

lemma size_cookie_seal key context n content :
  size (cookie_seal key context n content) = 17 + size content.
proof. by rewrite /cookie_seal concatE size_cat size_secretbox_seal /#. qed.

lemma size_finalise params e syndrome :
  size (finalise params e syndrome).`Encapsulation_key = 32
  /\ size (finalise params e syndrome).`Encapsulation_ciphertext
     = size syndrome + if params.`Params_confirmation then 32 else 0.
proof.
rewrite /finalise /= size_hash /=.
by case params.`Params_confirmation => //; rewrite concatE size_cat size_hash.
qed.
