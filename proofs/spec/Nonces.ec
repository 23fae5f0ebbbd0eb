(* Theorem 3: the nonce domains. *)
require import AllCore IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec Statements Sizes.

(* A left inverse of `position_bytes`. *)
op read_numbers (index domain : int) : Position * Direction =
  (if domain < 64 then Position_Open
   else if domain < 96 then Position_Block (index %/ 2) (domain - 64)
   else if domain = 96 then Position_Piece (index %/ 2)
   else Position_Finish,
   if index %% 2 = 0 then Direction_Query else Direction_Reply).

op read (bytes : W8.t list) : Position * Direction =
  read_numbers (W8.to_uint (nth witness bytes 0)) (W8.to_uint (nth witness bytes 1)).

lemma read_position_bytes params position direction :
  valid params => occurs params position =>
  read (position_bytes position direction) = (position, direction).
proof.
move=> /valid_counts [_ [_ [_ counts]]]; rewrite /occurs /position_exists /position_bytes /read.
move: (block_rows params) (block_columns params) (pieces params) counts => r l q counts.
case: position => [|i j|p|] /=; 1,4: by case: direction.
+ by case: direction => /= h; rewrite !W8.to_uint_small /= /read_numbers /#.
by case: direction => /= h; rewrite W8.to_uint_small /= /read_numbers /#.
qed.

lemma nonces_differ : theorem_nonces_differ.
proof.
move=> params hv; apply/negP => -[a b da db [ha [hb [differ same]]]].
by move: differ; rewrite -(read_position_bytes params a da) // same (read_position_bytes params).
qed.

lemma nonces_collide : theorem_nonces_collide.
proof.
move=> params hr hc hp [] h.
+ exists (Position_Block 0 0) (Position_Block 128 0) Direction_Query Direction_Query.
  by rewrite /occurs /position_exists /position_bytes /= /#.
exists (Position_Block 0 32) (Position_Piece 0) Direction_Query Direction_Query.
by rewrite /occurs /position_exists /position_bytes /= /#.
qed.
