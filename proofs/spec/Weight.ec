(* Theorem 2: the vector that a seed stands for. *)
require import AllCore IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec Statements Bytes Seed Sizes.

lemma undup_short (s : 'a list) : size s <= size (undup s) => uniq s.
proof. by elim: s => //= x s ih; case (x \in s) => /=; smt(size_undup). qed.

lemma weight : theorem_weight.
proof.
move=> params seed /= /valid_code [_ [ht [hr _]]]; rewrite /error_vector /seed_is_valid.
move: (keystream params seed) => stream; rewrite size_keystream_error_vector 1:/# /=; split.
+ apply padding_is_zeroE => k hk; rewrite bit_keystream_error_vector 1:/#.
  by have /# := error_positions_cmp params stream k.
rewrite keystream_is_validE weight_keystream_error_vector.
have : size (error_positions params stream) <= params.`Params_t.
+ by rewrite error_positionsE 1:/# size_take /#.
move: (error_positions params stream) => s.
by have := undup_short s; have := undup_id s; have := size_undup s; smt().
qed.

lemma slices : theorem_slices.
proof.
move=> params seed start len k /= hl hk; rewrite /error_slice /keystream_error_slice.
by rewrite size_bit_slice // bit_bit_slice.
qed.
