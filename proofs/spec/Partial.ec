(* Closed forms of spec/src/partial.rs, and of the KEM's Encode. *)
require import AllCore Bool IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec Loops Bytes.

lemma blockE params key i j :
  let (x, y) = (params.`Params_x, params.`Params_y) in
  0 < x => 0 <= y =>
  block params key i j
  = pack (mkseq (fun u => key_bit params key (i * y + u %/ x) (j * x + u %% x)) (y * x)).
proof.
rewrite /block /=; move: params.`Params_x params.`Params_y => x y hx hy; congr.
pose upto b := mkseq (fun u => u < b
  /\ key_bit params key (i * y + u %/ x) (j * x + u %% x)) (y * x).
rewrite (for_range_states (fun row => upto (row * x))) //=.
+ by rewrite -mkseq_nseq; apply eq_in_mkseq => u [+ _] /=; rewrite lezNgt => ->.
+ move=> row hr; rewrite (for_range_states (fun k => upto (row * x + k))) //=;
  [exact ltzW | | by rewrite mulzDl].
  move=> k hk; rewrite put_mkseq; apply eq_in_mkseq => u _ /=.
  case (u = row * x + k) => [->|ne]; last by congr => /#.
  by rewrite divzMDl 1:/# modzMDl pdiv_small // pmod_small // /#.
by apply eq_in_mkseq => u [_ /= ->].
qed.

lemma bit_block params key i j row k :
  0 <= row < params.`Params_y => 0 <= k < params.`Params_x =>
  bit (block params key i j) (row * params.`Params_x + k)
  = key_bit params key (i * params.`Params_y + row) (j * params.`Params_x + k).
proof.
move=> hr hk; have /= -> := blockE params key i j; 1,2: smt().
rewrite bit_packed 1:/# /= -ltz_divLR 1:/# divzMDl 1:/# modzMDl pdiv_small // pmod_small //=.
smt().
qed.

(* Row `row` of a block, times a slice of e. *)
op row_product (params : Params) (block slice : W8.t list) (row : int) : bool =
  xor_sum (fun k => bit block (row * params.`Params_x + k) /\ bit slice k) params.`Params_x.

lemma block_productE params block slice :
  block_product params block slice = pack (mkseq (row_product params block slice) params.`Params_y).
proof.
rewrite /block_product /=; congr; apply for_range_fill; rewrite ?size_nseq //= => row s hr hs h.
rewrite (for_range_xor (fun k => bit block (row * params.`Params_x + k) /\ bit slice k)) 1:/#.
by rewrite h nth_nseq.
qed.

lemma size_block_product params block slice :
  0 <= params.`Params_y => size (block_product params block slice) = partial_bytes params.
proof. by rewrite block_productE; apply size_packed. qed.

lemma bit_block_product params block slice row :
  0 <= row =>
  bit (block_product params block slice) row
  = (row < params.`Params_y /\ row_product params block slice row).
proof. by rewrite block_productE; apply bit_packed. qed.

(* Bit `row` of the sum of the partial syndromes of the piece's block row d. *)
op partials_sum (params : Params) (partials : W8.t list) (d row : int) : bool =
  xor_sum (fun j => bit partials (8 * partial_bytes params * (d * block_columns params + j) + row))
    (block_columns params).

op piece_bit (params : Params) (e : W8.t list) (p : int) (partials : W8.t list) (u : int) : bool =
  let row = p * piece_bits params + u in
  (row < rows params /\ bit e row)
  ^^ (row %/ params.`Params_y < block_rows params
      /\ partials_sum params partials (u %/ params.`Params_y) (u %% params.`Params_y)).

lemma assemble_pieceE params e p partials :
  assemble_piece params e p partials
  = pack (mkseq (piece_bit params e p partials) (piece_bits params)).
proof.
rewrite /assemble_piece /=; congr; apply for_range_fill; rewrite ?size_nseq //= => u s hu hs _.
rewrite /piece_bit /=; case ((p * piece_bits params + u) %/ params.`Params_y < block_rows params) =>
  //= _.
rewrite (for_range_xor (fun j => bit partials (8 * partial_bytes params
  * (u %/ params.`Params_y * block_columns params + j) + u %% params.`Params_y))) 1:size_put 1:/#.
by rewrite put_twice nth_put 1:/#.
qed.

lemma size_assemble_piece params e p partials :
  0 <= piece_bits params => size (assemble_piece params e p partials) = piece_bytes params.
proof. by rewrite assemble_pieceE; apply size_packed. qed.

lemma bit_assemble_piece params e p partials u :
  0 <= u =>
  bit (assemble_piece params e p partials) u
  = (u < piece_bits params /\ piece_bit params e p partials u).
proof. by rewrite assemble_pieceE; apply bit_packed. qed.

lemma join_piecesE params all_pieces :
  join_pieces params all_pieces
  = pack (mkseq (fun row => bit (nth witness all_pieces (row %/ piece_bits params))
                                (row %% piece_bits params)) (rows params)).
proof. by rewrite /join_pieces /=; congr; apply for_range_fill; rewrite ?size_nseq. qed.

(* Bit `row` of (I | T) e, as far as the first `width` columns of T. *)
op syndrome_bit (params : Params) (key e : W8.t list) (width row : int) : bool =
  bit e row ^^ xor_sum (fun c => key_bit params key row c /\ bit e (rows params + c)) width.

lemma encodeE params key e :
  0 <= columns params =>
  encode params key e = pack (mkseq (syndrome_bit params key e (columns params)) (rows params)).
proof.
move=> hc; rewrite /encode /=; congr.
apply (for_range_states (fun c => mkseq (syndrome_bit params key e c) (rows params))) => //=.
+ apply for_range_fill; rewrite ?size_nseq //= => row s *.
  by rewrite /syndrome_bit xor_sum0.
move=> c [c0 _]; case (bit e (rows params + c)) => he.
+ apply for_range_fill; rewrite ?size_mkseq //= => row s hr _ ->.
  by rewrite nth_mkseq // /syndrome_bit xor_sumS //= he xorA.
by apply eq_in_mkseq => row _; rewrite /syndrome_bit xor_sumS //= he.
qed.
