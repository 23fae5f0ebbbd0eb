(* Every secret key that parses gives distinct points, because a Benes network only swaps. *)
require import AllCore Bool IntDiv List StdOrder.
from Jasmin require import JUtils JWord.
require import Prelude Spec Statements Loops Sizes FieldStatements DecodingStatements.
require import WordSums FieldRing DecoderForms.
import IntOrder.

(* A list of the numbers below q, each once. *)
op is_permutation (q : int) (items : int list) : bool =
  size items = q
  /\ (forall i, 0 <= i < q => 0 <= nth witness items i < q)
  /\ forall i j, 0 <= i < q => 0 <= j < q => nth witness items i = nth witness items j => i = j.

lemma swap_permutes q items a b :
  0 <= a < q => 0 <= b < q => is_permutation q items =>
  is_permutation q (put (put items a (nth witness items b)) b (nth witness items a)).
proof.
move=> ha hb [sized [bounded distinct]]; rewrite /is_permutation !size_put sized /=.
by split => [i hi|i j hi hj]; rewrite !nth_put ?size_put ?sized // /#.
qed.

lemma swap_is_inside gap runs index :
  0 < gap => 0 <= index < gap * runs =>
  0 <= 2 * gap * (index %/ gap) + index %% gap < 2 * (gap * runs) - gap.
proof.
move=> hg hi; have low : 0 <= index %/ gap by rewrite divz_ge0 /#.
have high : index %/ gap < runs by rewrite ltz_divLR /#.
have := modz_cmp index gap hg; have := mulr_ge0 gap (index %/ gap) _ low; first smt().
have := ler_wpmul2l gap _ (index %/ gap + 1) runs _; 1,2: smt().
by rewrite mulzDr (mulzA 2) /=; move: (gap * (index %/ gap)) (gap * runs) (index %% gap) => /#.
qed.

lemma network_permutes m control_bits :
  0 < m => is_permutation (2 ^ m) (permutation m control_bits).
proof.
move=> hm; rewrite /permutation /= (for_range_push (fun i => i)).
have whole : 2 ^ m = 2 * 2 ^ (m - 1) by rewrite -exprS /#.
have half : 0 < 2 ^ (m - 1) by apply expr_gt0.
apply (for_range_keeps (is_permutation (2 ^ m))) => [|layer items hl /=].
+ rewrite -whole; split; first by rewrite size_mkseq /#.
  by split => [i hi|i j hi hj]; rewrite !nth_mkseq.
pose level := min _ _; move=> permutes.
apply (for_range_keeps (is_permutation (2 ^ m))) => [|index before hi /= h]; first exact permutes.
case (bit _ _) => /=; last exact h.
have gap := expr_gt0 level 2 _; first done.
have runs : 2 ^ (m - 1) = 2 ^ level * 2 ^ (m - 1 - level) by rewrite -exprD_nneg /#.
have := swap_is_inside (2 ^ level) (2 ^ (m - 1 - level)) index gap; rewrite -runs -whole => /(_ hi).
move: (2 * 2 ^ level * _ + _) => low inside.
by apply swap_permutes => //; move: inside gap; clear => /#.
qed.

(* -------------------------------------------------------------------- *)
lemma bit_reversed m word k :
  0 <= m <= 16 => (reversed_bits m word).[k] = (0 <= k < m /\ word.[m - 1 - k]).
proof.
move=> hm; rewrite /reversed_bits /=; pose reversed := for_range _ _ _ _.
suff: reversed.[k] = (m - m <= k < m /\ word.[m - 1 - k]) by done.
apply (for_range_inv (fun i (w : W16.t) => w.[k] = (m - i <= k < m /\ word.[m - 1 - k]))) => /=.
+ smt().
+ smt().
by move=> i w hi ->; rewrite W16.nth_one /#.
qed.

lemma reversal_is_injective m a b :
  0 <= m <= 16 => 0 <= a < 2 ^ m => 0 <= b < 2 ^ m =>
  reversed_bits m (W16.of_int a) = reversed_bits m (W16.of_int b) => a = b.
proof.
move=> hm ha hb same; have small : 2 ^ m <= 2 ^ 16 by apply ler_weexpn2l.
have low : forall x, 0 <= x < 2 ^ m => x = W16.to_uint (element_of (new m) (W16.of_int x)).
+ move=> x hx; rewrite /element_of /new /= W16.to_uint_and_mod 1:/#.
  by rewrite W16.to_uint_small ?pmod_small //; move: (2 ^ m) small hx => /#.
rewrite (low a) // (low b) //; congr; apply W16.wordP => k hk.
have := bit_reversed m (W16.of_int a) (m - 1 - k) hm; rewrite same bit_reversed //.
by rewrite !bit_element_of /new /= /#.
qed.

lemma codeE params g ordering :
  code params g ordering = {|
    Code_field = new params.`Params_m; Code_polynomial = g;
    Code_support = mkseq (fun i =>
      reversed_bits params.`Params_m (W16.of_int (nth witness ordering i))) params.`Params_n |}.
proof. by rewrite /code /=; apply for_range_push. qed.

lemma keys_give_codes : theorem_keys_give_codes.
proof.
move=> params bytes key /valid_code [hm [ht [hr [hn _]]]]; rewrite /parse /=.
case (size bytes = _) => //= <-; rewrite /code_of codeE /is_code /=.
have := network_permutes params.`Params_m; move: (subrange _ (_ + _) (size bytes - _)) => network.
move=> /(_ network _); first smt().
move: (permutation _ _) (subrange _ _ _) => ordering words [_ [bounded distinct]].
rewrite (for_range_push (element_at (new params.`Params_m) words)) size_rcons nth_rcons !size_mkseq.
rewrite !ler_maxr 1,2:/# /=; split; last split.
+ apply map_inj_in_uniq; last exact iota_uniq.
  move=> i j /mem_iota /= hi /mem_iota /= hj same; apply distinct; 1,2: smt().
  by apply (reversal_is_injective params.`Params_m) => // /#.
+ by apply List.allP => x /mkseqP [i [_ ->]] k /=; rewrite bit_reversed /new /#.
apply List.allP => x; rewrite mem_rcons => -[->|/mkseqP [i [_ ->]]].
+ by apply element1 => /#.
by apply element_element_of => /#.
qed.
