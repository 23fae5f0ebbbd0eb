(* Closed forms of spec/src/seed.rs, and the weight of e. *)
require import AllCore Bool IntDiv List StdOrder.
from Jasmin require import JUtils JWord.
require import Prelude Spec Loops Bytes.

(* A 16-bit word of a keystream, cut to m bits. *)
op candidate (params : Params) (stream : W8.t list) (word : int) : int =
  W64.to_uint (integer_at stream (2 * word) 2) %% 2 ^ params.`Params_m.

(* The candidates below n among the first `words`. *)
op in_range (params : Params) (stream : W8.t list) (words : int) : int list =
  filter (fun value => value < params.`Params_n) (mkseq (candidate params stream) words).

lemma candidate_cmp params stream word :
  0 <= candidate params stream word < 2 ^ params.`Params_m.
proof. by apply modz_cmp; apply IntOrder.expr_gt0. qed.

lemma in_range0 params stream : in_range params stream 0 = [].
proof. by rewrite /in_range mkseq0. qed.

lemma in_rangeS params stream word :
  0 <= word =>
  in_range params stream (word + 1)
  = if candidate params stream word < params.`Params_n
    then rcons (in_range params stream word) (candidate params stream word)
    else in_range params stream word.
proof. by move=> h; rewrite /in_range mkseqS // filter_rcons. qed.

lemma take_rcons_if (s : 'a list) x n :
  0 <= n => take n (rcons s x) = if size (take n s) < n then rcons (take n s) x else take n s.
proof.
move=> hn; rewrite -!cats1 take_cat size_take //; case (n < size s) => //= h.
by rewrite (take_oversize n s) 1:/#; smt(cats0).
qed.

lemma error_positionsE params stream :
  0 <= params.`Params_t =>
  error_positions params stream = take params.`Params_t (in_range params stream (size stream %/ 2)).
proof.
move=> ht; rewrite /error_positions /=.
apply (for_range_states (fun word => take params.`Params_t (in_range params stream word))) => /=.
+ smt(size_ge0).
+ by rewrite in_range0.
move=> word hw; rewrite in_rangeS 1:/#.
by case (candidate params stream word < params.`Params_n); rewrite /candidate => -> //=;
  rewrite take_rcons_if.
qed.

lemma error_positions_cmp params stream k :
  k \in error_positions params stream => 0 <= k < params.`Params_n.
proof.
rewrite /error_positions /=.
apply (for_range_keeps (fun s => k \in s => 0 <= k < params.`Params_n)) => //= word s _.
have [+ _] := candidate_cmp params stream word; rewrite /candidate.
move: (_ %% _)%IntDiv => value; have := mem_rcons s value k; rewrite in_cons /#.
qed.

lemma keystream_is_validE params stream :
  keystream_is_valid params stream
  <=> size (error_positions params stream) = params.`Params_t
    /\ uniq (error_positions params stream).
proof.
rewrite /keystream_is_valid /=; pose s := error_positions params stream.
rewrite (for_range_all (fun j => forall i, 0 <= i < j => nth witness s i <> nth witness s j)) /=.
+ by move=> j b; apply (for_range_all (fun i => nth witness s i <> nth witness s j)).
split => -[hs h]; split => //.
+ apply nth_uniq => i j hi hj ne; case (i < j) => lt; first by apply h => /#.
  by rewrite eq_sym; apply h => /#.
move=> j hj i hi.
by have := index_uniq witness i s; have := index_uniq witness j s; smt().
qed.

lemma keystream_error_vectorE params stream :
  keystream_error_vector params stream
  = pack (mkseq (mem (error_positions params stream)) params.`Params_n).
proof.
rewrite /keystream_error_vector /=; congr; pose s := error_positions params stream.
rewrite (for_range_states (fun i => mkseq (mem (take i s)) params.`Params_n)) ?size_ge0 /=.
+ by rewrite take0 -mkseq_nseq; apply eq_in_mkseq.
+ move=> i hi; rewrite put_mkseq (take_nth witness) //.
  by apply eq_in_mkseq => k _ /=; rewrite mem_rcons /#.
by rewrite take_size.
qed.

lemma size_keystream_error_vector params stream :
  0 <= params.`Params_n => size (keystream_error_vector params stream)
  = div_ceil params.`Params_n 8.
proof. by rewrite keystream_error_vectorE; apply size_packed. qed.

lemma bit_keystream_error_vector params stream k :
  0 <= k => bit (keystream_error_vector params stream) k = (k \in error_positions params stream).
proof. by move=> hk; rewrite keystream_error_vectorE bit_packed //; smt(error_positions_cmp). qed.

lemma size_keystream_error_slice params stream start len :
  0 <= len => size (keystream_error_slice params stream start len) = div_ceil len 8.
proof. by rewrite /keystream_error_slice; apply size_bit_slice. qed.

lemma bit_keystream_error_slice params stream start len k :
  0 <= start => 0 <= k =>
  bit (keystream_error_slice params stream start len) k
  = (k < len /\ start + k \in error_positions params stream).
proof.
by move=> hs hk; rewrite /keystream_error_slice bit_bit_slice // bit_keystream_error_vector /#.
qed.

(* The weight of e is the number of different positions. *)
lemma weight_keystream_error_vector params stream :
  count (bit (keystream_error_vector params stream)) (range 0 params.`Params_n)
  = size (undup (error_positions params stream)).
proof.
rewrite -size_filter.
apply/perm_eq_size/uniq_perm_eq; [exact/filter_uniq/range_uniq | exact undup_uniq |].
move=> k; rewrite mem_filter mem_range mem_undup.
have := error_positions_cmp params stream k.
by case (0 <= k) => [/(bit_keystream_error_vector params stream) ->|] /#.
qed.
