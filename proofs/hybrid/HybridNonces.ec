(* Theorem 6: the nonce domains of both suites. *)
require import AllCore IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec Statements HybridStatements Sizes.

(* A left inverse of both suites' `position_bytes`, with no step for phase 3. *)
op step_of_numbers (index domain : int) : hybrid_step_Step option * Direction =
  (if domain = 0 then Some hybrid_step_Step_Open
   else if domain = 1 then Some hybrid_step_Step_Reopen
   else if domain = 2 then Some hybrid_step_Step_Offer
   else if domain = 3 then Some hybrid_step_Step_Deposit
   else if domain < 96 then Some (hybrid_step_Step_Block (index %/ 2) (domain - 64))
   else if domain = 96 then Some (hybrid_step_Step_Piece (index %/ 2))
   else if domain = 254 then Some hybrid_step_Step_Combine
   else None,
   if index %% 2 = 0 then Direction_Query else Direction_Reply).

op read_step (bytes : W8.t list) : hybrid_step_Step option * Direction =
  step_of_numbers (W8.to_uint (nth witness bytes 0)) (W8.to_uint (nth witness bytes 1)).

op shared_step (position : Position) : hybrid_step_Step option =
  with position = Position_Open => Some hybrid_step_Step_Open
  with position = Position_Block i j => Some (hybrid_step_Step_Block i j)
  with position = Position_Piece p => Some (hybrid_step_Step_Piece p)
  with position = Position_Finish => None.

lemma read_plain_bytes params position direction :
  valid params => occurs params position =>
  read_step (position_bytes position direction) = (shared_step position, direction).
proof.
move=> /valid_counts [_ [_ [_ counts]]]; rewrite /occurs /position_exists /position_bytes.
rewrite /read_step.
move: (block_rows params) (block_columns params) (pieces params) counts => r l q counts.
case: position => [|i j|p|] /=; 1,4: by case: direction.
+ by case: direction => /= h; rewrite !W8.to_uint_small /#.
by case: direction => /= h; rewrite W8.to_uint_small /#.
qed.

lemma read_step_bytes params step direction :
  valid params => step_occurs params step =>
  read_step (hybrid_step_position_bytes step direction) = (Some step, direction).
proof.
move=> hv; rewrite /step_occurs /shared_position /hybrid_step_position_bytes.
case: step => [| |i j|p| | |] /=; 3,4: by move=> h; rewrite (read_plain_bytes params).
+ by rewrite (read_plain_bytes params).
+ by case: direction; cbv delta.
+ by case: direction; cbv delta.
+ by case: direction; cbv delta.
by case: direction; cbv delta.
qed.

lemma hybrid_nonces_differ : theorem_hybrid_nonces_differ.
proof.
move=> params a b da db hv ha hb same.
by have := read_step_bytes params a da hv ha; rewrite same (read_step_bytes params) // => -[-> ->].
qed.

lemma suites_nonces_differ : theorem_suites_nonces_differ.
proof.
move=> params step position ds dp hv hs hp same.
have := read_step_bytes params step ds hv hs; rewrite same (read_plain_bytes params) //=.
by move=> [+ ->]; clear; case: position => [|i j|p|] //= <-.
qed.
