(* A closed form of the spec's `answer_query2`, whatever stands for the rows past the matrix. *)
require import AllCore IntDiv List StdOrder.
from Jasmin require import JWord.
require import Prelude Spec Statements Loops Bytes Sizes Partial.
import IntOrder.

lemma grid_place d j rows width :
  0 <= d < rows => 0 <= j < width =>
  0 <= d * width + j < rows * width /\ (d * width + j) %/ width = d.
proof.
move=> hd hj; have quotient : (d * width + j) %/ width = d by rewrite divzMDl 1:/# pdiv_small.
by rewrite -(divz_ge0 _ width) 1:/# -ltz_divLR 1:/# quotient.
qed.

lemma grid_cell k rows width :
  0 < width => 0 <= k < rows * width =>
  0 <= k %/ width < rows /\ 0 <= k %% width < width /\ k %/ width * width + k %% width = k.
proof. by move=> h hk; rewrite divz_ge0 // ltz_divLR // modz_ge0 1:/# ltz_pmod // -divz_eq. qed.

(* Assembly reads only the partial syndromes of the block rows that exist. *)
lemma filler_is_ignored params e p (f g : int -> W8.t list) :
  let (v, l) = (params.`Params_v, block_columns params) in
  valid params =>
  (forall k, size (f k) = partial_bytes params) => (forall k, size (g k) = partial_bytes params) =>
  (forall k, p * v + k %/ l < block_rows params => f k = g k) =>
  assemble_piece params e p (flatten (mkseq f (v * l)))
  = assemble_piece params e p (flatten (mkseq g (v * l))).
proof.
move=> /= /valid_block [_ [_ [hy hv]]] hf hg same; rewrite !assemble_pieceE; congr.
apply eq_in_mkseq => u; rewrite /piece_bit /piece_bits /= => /(grid_cell _ _ _ hy) [hd [hr _]].
congr; rewrite mulrA divzMDl 1:gtr_eqF //; apply/eq_iff/andb_id2l => real.
apply eq_xor_sum => j hj /=; have [hk quotient] := grid_place _ _ _ _ hd hj.
have within : 0 <= u %% params.`Params_y < 8 * partial_bytes params.
+ by move: (u %% _) hr; rewrite /partial_bytes /div_ceil; clear; smt().
rewrite !bit_chunks //; 1,2: by move=> k _; rewrite ?hf ?hg.
by rewrite same // quotient.
qed.

(* The content of the cookie in row d and column j of a query for piece p. *)
op cookie_in_piece params keys prefix key (p : int) cookies (d j : int) : W8.t list option =
  let (k, len) = (d * block_columns params + j, block_cookie_bytes params) in
  ok_value (open_block_cookie keys prefix key (Position_Block (p * params.`Params_v + d) j)
    (subrange cookies (k * len) ((k + 1) * len))).

lemma answer_query2E params keys secrets prefix p cookies rows (g : int -> W8.t list) :
  let (v, l) = (params.`Params_v, block_columns params) in
  let opened = cookie_in_piece params keys prefix secrets.`Secrets_packet_key p cookies in
  valid params => rows = min v (block_rows params - p * v) =>
  (forall k, size (g k) = partial_bytes params) =>
  (forall d j, 0 <= d < rows => 0 <= j < l => opened d j <> None =>
     opened d j = Some (g (d * l + j))) =>
  ok_value (answer_query2 params keys secrets prefix p cookies)
  = if forall d j, 0 <= d < rows => 0 <= j < l => opened d j <> None
    then Some (seal_cookie0 keys prefix secrets ++ assemble_piece params
                 (error_vector params secrets.`Secrets_seed) p (flatten (mkseq g (v * l))))
    else None.
proof.
move=> /= hvalid hrows hg; have [_ [_ [_ hv]]] := valid_block _ hvalid.
have [_ [_ [hb [_ [[hl _] _]]]]] := valid_counts _ hvalid.
pose opened := cookie_in_piece params keys prefix secrets.`Secrets_packet_key p cookies.
pose v := params.`Params_v; pose l := block_columns params; move=> contents.
pose real k := p * v + k %/ l < block_rows params.
pose f k := if real k then g k else nseq (partial_bytes params) W8.zero.
pose opens k := real k => opened (k %/ l) (k %% l) <> None.
have /= <- := filler_is_ignored params (error_vector params secrets.`Secrets_seed) p f g hvalid _
  hg _.
+ by move=> k; rewrite /f; case (real k) => _; rewrite ?hg // size_nseq; move: hb; clear; smt().
+ by move=> k; rewrite /f /real => ->.
have rowsE : forall d, (0 <= d < rows) = (0 <= d < v /\ p * v + d < block_rows params).
+ by move: hrows; rewrite -/v; move: (p * v); clear; smt().
have -> : (forall d j, 0 <= d < rows => 0 <= j < l => opened d j <> None)
  = (forall k, 0 <= k < v * l => opens k).
+ apply eq_iff; split=> [all_open k /(grid_cell _ _ _ hl) [hd [hj _]] its|all_open d j].
  + by apply (all_open _ _ _ hj); rewrite (rowsE (k %/ l)); split.
  rewrite rowsE => -[hd its] hj; have [/all_open + quotient] := grid_place _ _ _ _ hd hj.
  by rewrite /opens /real quotient its modzMDl pmod_small.
rewrite /answer_query2 /= -/v -/l; pose state := for_range _ _ _ _.
suff: (state.`2 = None) = (forall k, 0 <= k < v * l => opens k)
  /\ (state.`2 = None => state.`1 = flatten (mkseq f (v * l))).
+ by case: state => partials [|error] /= => [[<- ->]|<-]; rewrite ?concatE.
apply (for_range_inv (fun n (state : W8.t list * CookieError option) =>
  (state.`2 = None) = (forall k, 0 <= k < n => opens k)
  /\ (state.`2 = None => state.`1 = flatten (mkseq f n)))); clear state.
+ by apply mulr_ge0; apply ltzW.
+ by rewrite /= mkseq0 flatten_nil; move: opens; clear; smt().
move=> n [partials failure] hn /= [verdict joined].
have -> : (forall k, 0 <= k < n + 1 => opens k) = (failure = None /\ opens n).
+ by rewrite verdict; move: (opens) hn; clear; smt().
rewrite mkseqS; first by case: hn.
rewrite flatten_rcons {2}/f /opens -/(real n); case (real n) => its /=; last by move=> /joined ->.
have [hd [hj whole]] := grid_cell _ _ _ hl hn; have := contents (n %/ l) _ _ hj.
+ by rewrite (rowsE (n %/ l)); split.
rewrite /opened /cookie_in_piece /= -/l -/v whole.
case (open_block_cookie _ _ _ _ _) => /= [partial -> /joined -> //|error].
by rewrite /or_else; case: (failure).
qed.
