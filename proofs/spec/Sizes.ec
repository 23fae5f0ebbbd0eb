(* What validity says about the parameters and the sizes that follow from them. *)
require import AllCore IntDiv List StdOrder.
from Jasmin require import JUtils.
require import Prelude Spec Statements.
import IntOrder.

lemma div_ceil_le a b c : 0 < b => div_ceil a b <= c <=> a <= c * b.
proof. by move=> hb; rewrite /div_ceil -ltzS ltz_divLR // mulzDl /#. qed.

lemma div_ceil_covers a b : 0 < b => a <= div_ceil a b * b.
proof. by move=> hb; rewrite -div_ceil_le. qed.

lemma div_ceil_gt0 a b : 0 < a => 0 < b => 0 < div_ceil a b.
proof. by move=> ha hb; rewrite ltzNge div_ceil_le // /#. qed.

lemma div_lt_ceil i a b : 0 < b => i < a => i %/ b < div_ceil a b.
proof.
by move=> hb hi; rewrite ltz_divLR //; apply (ltr_le_trans a) => //; apply div_ceil_covers.
qed.

lemma passes c (e : ParamsError) rest : (if c then Err e else rest) = Ok tt => !c /\ rest = Ok tt.
proof. by case c. qed.

lemma goes_on (step rest : (unit, ParamsError) result) :
  match step with Err e => Err e | Ok _ => rest end = Ok tt => step = Ok tt /\ rest = Ok tt.
proof. by case step => // -[]. qed.

lemma validate_phase_ok params position :
  validate_phase params position = Ok tt =>
  reply_bytes params position <= query_bytes params position <= 65507.
proof. by rewrite /validate_phase !lezNgt => /passes [-> /passes [-> _]]. qed.

lemma valid_rules params :
  valid params =>
     (2 <= params.`Params_m <= 16 /\ 2 <= params.`Params_t
      /\ rows params < params.`Params_n <= 2 ^ params.`Params_m)
  /\ (0 < params.`Params_x /\ params.`Params_x %% 8 = 0 /\ 0 < params.`Params_y
    /\ 0 < params.`Params_v)
  /\ (block_rows params <= 128 /\ block_columns params <= 32)
  /\ forall position, validate_phase params position = Ok tt.
proof.
rewrite /valid /validate /rows /= => -[+ signs].
move=> /passes [code /passes [cut /passes [_ /passes [hr /passes [hc]]]]].
move=> /goes_on [h0 /goes_on [h1 /goes_on [h2 h3]]]; split; last first.
+ split; first by move: signs cut; clear; smt().
  split; first by rewrite !lezNgt hr hc.
  by case => [|i j|p|]; [exact h0 | exact h1 | exact h2 | exact h3].
by move: (2 ^ params.`Params_m) (params.`Params_m * _) code; clear => /#.
qed.

lemma valid_code params :
  valid params =>
  2 <= params.`Params_m <= 16 /\ 2 <= params.`Params_t
  /\ 0 < rows params < params.`Params_n /\ params.`Params_n <= 2 ^ params.`Params_m <= 65536.
proof.
move=> /valid_rules [[hm [ht hn]] _].
have : 0 < rows params by apply mulr_gt0 => /#.
have : 2 ^ params.`Params_m <= 2 ^ 16 by apply ler_weexpn2l => /#.
by rewrite pow2_16 /#.
qed.

lemma valid_block params :
  valid params =>
  0 < params.`Params_x /\ params.`Params_x %% 8 = 0 /\ 0 < params.`Params_y /\ 0 < params.`Params_v.
proof. by move=> /valid_rules [_ [+ _]]. qed.

lemma valid_counts params :
  valid params =>
  0 < columns params /\ 0 < piece_bits params /\ 0 < partial_bytes params
  /\ 0 < block_rows params <= 128 /\ 0 < block_columns params <= 32
  /\ 0 < pieces params <= block_rows params.
proof.
move=> ^/valid_code [_ [_ [hr _]]] ^/valid_block [hx [_ [hy hv]]] /valid_rules [_ [_ [[-> ->] _]]].
have hc : 0 < columns params by smt().
have hb : 0 < block_rows params by apply div_ceil_gt0 => /#.
rewrite hc hb /piece_bits mulr_gt0 // /partial_bytes /block_columns /pieces !div_ceil_gt0 //= 1:/#.
by rewrite div_ceil_le //; apply ler_pemulr => /#.
qed.

lemma valid_lengths params position :
  valid params => reply_bytes params position <= query_bytes params position <= 65507.
proof. by move=> /valid_rules [_ [_ [_ h]]]; apply/validate_phase_ok/h. qed.

lemma sets_are_valid : theorem_sets_are_valid.
proof. by cbv delta. qed.
