(* Theorem 1: the joined pieces are (I | T) e. *)
require import AllCore Bool IntDiv List StdOrder.
from Jasmin require import JUtils JWord.
require import Prelude Spec Statements Loops Bytes Partial Sizes.
import IntOrder.

lemma encode_is_product : theorem_encode_is_product.
proof.
move=> params key e r /valid_counts [hc _] [r0 hr].
by rewrite encodeE 1:/# bit_packed // hr /syndrome_bit xor_sumE.
qed.

(* One entry of T times its bit of e. *)
op term (params : Params) (key seed : W8.t list) (row c : int) : bool =
  key_bit params key row c /\ bit (error_vector params seed) (rows params + c).

lemma bit_partial_syndrome params key seed i j a :
  0 <= a < params.`Params_y =>
  bit (partial_syndrome params seed (block params key i j) j) a
  = xor_sum (fun k => term params key seed (i * params.`Params_y + a) (j * params.`Params_x + k))
      params.`Params_x.
proof.
move=> [a0 ay]; rewrite /partial_syndrome /= bit_block_product // ay /=.
apply eq_xor_sum => k [k0 kx] /=; rewrite bit_block //.
by rewrite /error_slice /keystream_error_slice bit_bit_slice // kx /term /error_vector addzA.
qed.

lemma bit_over_piece params p len f d j k :
  (forall i j, size (f i j) = len) =>
  0 <= d < params.`Params_v => 0 <= j < block_columns params => 0 <= k < 8 * len =>
  p * params.`Params_v + d < block_rows params =>
  bit (over_piece params p len f) (8 * len * (d * block_columns params + j) + k)
  = bit (f (p * params.`Params_v + d) j) k.
proof.
rewrite /over_piece /=; move: params.`Params_v (block_columns params) => v l hf hd hj hk hi.
have [quotient remainder] : (d * l + j) %/ l = d /\ (d * l + j) %% l = j.
+ by rewrite divzMDl 1:/# modzMDl pdiv_small // pmod_small.
rewrite bit_chunks //=; last by rewrite quotient remainder hi.
+ by move=> i _; rewrite (fun_if List.size) hf size_nseq /#.
by rewrite -(divz_ge0 _ l) 1:/# -ltz_divLR 1:/# quotient.
qed.

(* The block columns cover T's columns, and past those T is 0. *)
lemma row_in_blocks params key seed row :
  valid params =>
  xor_sum (fun j => xor_sum (fun k =>
  term params key seed row (j * params.`Params_x + k)) params.`Params_x)
    (block_columns params)
  = xor_sum (term params key seed row) (columns params).
proof.
move=> ^/valid_block [hx _] /valid_counts [hc [_ [_ [_ [hl _]]]]].
rewrite -(xor_sum_chunks (term params key seed row)) 1,2:/#; apply xor_sum_trim.
+ by rewrite /block_columns div_ceil_covers //= ltzW.
by move=> c [+ _]; rewrite /term /key_bit lezNgt => ->.
qed.

lemma bit_piece params key seed p u :
  valid params => 0 <= u < piece_bits params => p * piece_bits params + u < rows params =>
  bit (piece params key seed p) u
  = syndrome_bit params key (error_vector params seed) (columns params) (p * piece_bits params + u).
proof.
move=> hv [u0 hu] hrow; have [_ [_ [hy _]]] := valid_block _ hv.
rewrite /piece bit_assemble_piece // hu /piece_bit /= hrow /syndrome_bit /=; congr.
have hi := div_lt_ceil _ _ _ hy hrow; rewrite /block_rows hi /=.
have index : (p * piece_bits params + u) %/ params.`Params_y
  = p * params.`Params_v + u %/ params.`Params_y.
+ by rewrite /piece_bits -mulzA divzMDl 1:gtr_eqF.
have ha := modz_cmp u _ hy.
rewrite -(row_in_blocks params key seed (p * piece_bits params + u)) //.
apply eq_xor_sum => j hj /=; rewrite bit_over_piece //=.
+ by move=> ??; rewrite /partial_syndrome /= size_block_product 1:ltzW.
+ by rewrite divz_ge0 // ltz_divLR.
+ by move: (u %% params.`Params_y) ha; rewrite /partial_bytes /div_ceil /#.
+ by rewrite -index.
rewrite bit_partial_syndrome //; apply eq_xor_sum => k _ /=; congr.
by rewrite {3}(divz_eq u params.`Params_y) /piece_bits; ring.
qed.

lemma splitting : theorem_splitting.
proof.
move=> params key seed hv; have [hc [hp _]] := valid_counts _ hv.
have [_ [_ [hy hvv]]] := valid_block _ hv.
rewrite /joined join_piecesE encodeE 1:ltzW //; congr; apply eq_in_mkseq => row [r0 hr] /=.
rewrite nth_mkseq; last by rewrite bit_piece // -?divz_eq // modz_cmp.
rewrite divz_ge0 // r0 /= /piece_bits mulzC divz_mul 1:ltzW //.
by apply div_lt_ceil => //; apply div_lt_ceil.
qed.
