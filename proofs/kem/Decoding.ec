(* The spec's Berlekamp-Massey keeps the invariant, so its decoder finds every error of weight t. *)
require import AllCore Bool IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec Statements Loops Bytes Sizes FieldStatements DecodingStatements.
require import WordSums FieldRing FieldInverses PowerSums Massey DecoderForms.
require FieldModuli.

(* The variables of `shortest_recurrence`, as a state. *)
op state_of (s : W16.t list * int * W16.t list * W16.t * int) : massey = {|
  current = coefficients s.`1; order = s.`2;
  earlier = fun i => coefficients s.`3 (i - s.`5); missed = s.`4 |}.

lemma shortest_recurrence_locates f t points sequence x :
  is_field f => size sequence = 2 * t => are_power_sums f t points (nth witness sequence) =>
  is_element f x => (evaluate f (shortest_recurrence f sequence) x = W16.zero <=> x \in points).
proof.
move=> hf sized hs hx; have ht : 0 <= t by smt(size_ge0).
have one := field_one f hf; rewrite /shortest_recurrence /= sized.
pose final := for_range 0 (2 * t) _ _; pose sums := nth witness sequence.
pose inv := fun k (s : W16.t list * int * W16.t list * W16.t * int) =>
  massey_holds f t sums k (state_of s) /\ 0 < s.`5 /\ forall i, is_element f (coefficients s.`1 i).
have : inv (2 * t) final; last first.
+ case: final => connection order ? ? ? @/inv /= [holds [_ elements]].
  have [[o0 short] _] := holds; rewrite /state_of /= in o0; rewrite /state_of /= in short.
  rewrite -(massey_end f t points sums _ order x hf hs holds _ hx) /state_of /= 1:/#.
  rewrite (for_range_push (fun i => kem_polynomial_coefficient connection (order - i))) evaluateE.
  + by apply List.allP => y /mkseqP [i [hi ->]] /=; rewrite coefficientE 1:/# elements.
  rewrite size_mkseq (_ : max 0 (order + 1) - 1 = order) 1:/# /locator -eq_iff; congr.
  by apply eq_below => i hi /=; rewrite nth_mkseq 1:/# /= coefficientE /#.
apply (for_range_inv inv) => [/#||k [connection order before missed age] [_ hk]]; rewrite /inv /=.
+ split; last by move=> i; case (i = 0).
  by apply massey_start => //; rewrite /massey_starts /state_of /= /#.
move=> [holds [aged elements]].
have [#] o0 short zeros hb b0 : 0 <= order <= min k t
  /\ (forall i, order < i <= t => coefficients connection i = W16.zero)
  /\ is_element f missed /\ missed <> W16.zero.
+ by have @/massey_holds @/generates @/state_of /= [#] -> -> _ _ zeros _ -> -> _ := holds.
have -> : for_range 0 (order + 1) W16.zero (fun i d =>
    d +^ multiply f (kem_polynomial_coefficient connection i) (nth witness sequence (k - i)))
  = discrepancy f sums (coefficients connection) t k.
+ rewrite (discrepancy_padded _ _ _ order) 1:/# //.
  apply (for_range_states (sum_below (fun i =>
    multiply f (coefficients connection i) (sums (k - i))))) => [/#||i [hi _] /=].
  + by rewrite below0.
  by rewrite belowS // coefficientE.
have := element_discrepancy f sums (coefficients connection) t k.
pose d := discrepancy _ _ _ _ _; pose v := multiply f d _; move=> hd.
have corrected : forall i, coefficients (add_multiple f connection v age before) i
  = multiply f W16.one (coefficients connection i) +^ multiply f v (coefficients before (i - age)).
+ by move=> i; rewrite coefficients_add_multiple 1:/# mul1r 1:elements (mulC f v).
have cancels : multiply f W16.one d = multiply f v missed by rewrite mul1r // mulVK.
have still : forall i, is_element f (coefficients (add_multiple f connection v age before) i).
+ by move=> i; rewrite corrected element_xor element_multiply.
case (d <> W16.zero /\ 2 * order <= k) => grows /=; (split; last by smt());
  apply (massey_step f t points sums k _ _ hf hs hk holds);
  rewrite /massey_steps /state_of /= -/d grows /=.
+ split; last by rewrite nth_out.
  by exists W16.one v; rewrite one one_neq0 cancels /= => i _; apply corrected.
split; last by rewrite nth_out /#.
by exists W16.one v; rewrite one one_neq0 cancels /= => i _; apply corrected.
qed.

(* -------------------------------------------------------------------- *)
lemma code_field params c : valid params => is_code params c => is_field c.`Code_field.
proof.
by move=> /valid_code [hm _] @/is_code /= [-> _]; apply FieldModuli.moduli_give_fields.
qed.

lemma points_in_support params c word x :
  is_code params c => x \in points_of params c word => x \in c.`Code_support.
proof.
move=> @/is_code /= [_ [sized _]] /mapP [i [/mem_filter [_ /mem_range hi] ->]].
by apply mem_nth; rewrite sized.
qed.

lemma element_evaluate f p x : all (is_element f) p => is_element f (evaluate f p x).
proof. by move=> elements; rewrite evaluateE // element_locator. qed.

lemma error_gives_power_sums params c e :
  valid params => is_code params c => has_no_root c => is_error params e =>
  are_power_sums c.`Code_field params.`Params_t (points_of params c e)
    (nth witness (power_sums params c e)).
proof.
move=> hv hc no_root [_ [_ heavy]]; have hf := code_field params c hv hc.
have [_ [ht [hr _]]] := valid_code params hv; have inside := points_in_support params c e.
have @/is_code /= [#] _ sized distinct /List.allP elements _ _ hg := hc.
split; first by rewrite size_map size_filter.
split.
+ apply map_inj_in_uniq; last exact/filter_uniq/range_uniq.
  move=> i j /mem_filter [_ /mem_range hi] /mem_filter [_ /mem_range hj] same.
  by rewrite -(index_uniq witness i c.`Code_support) ?sized // same index_uniq ?sized.
split; first by apply List.allP => x /(inside x hc) /elements.
exists (weight c); split => [x /(inside x hc) /no_root nonzero|k hk].
+ have [hm _] := hf; have := invert_neq0 _ _ hf (element_evaluate _ _ x hg) nonzero.
  by move=> invertible; rewrite element_multiply /= mul_neq0 ?element_invert.
by rewrite power_sumsE 1,2:/# nth_mkseq.
qed.

(* The roots of the shortest recurrence of an error's power sums are that error. *)
lemma roots_are_error params c e :
  valid params => is_code params c => has_no_root c => is_error params e =>
  roots_of params c (shortest_recurrence c.`Code_field (power_sums params c e)) = e.
proof.
move=> hv hc no_root he; have hs := error_gives_power_sums params c e hv hc no_root he.
have hf := code_field params c hv hc; have [_ [ht [hr _]]] := valid_code params hv.
have @/is_code /= [#] _ sized distinct /List.allP elements _ _ _ := hc.
have [long [/padding_is_zeroE padded _]] := he.
apply eq_from_bit => [|i [hi _]]; first by rewrite size_packed 1:/# long.
rewrite bit_packed //=; case (i < params.`Params_n) => /= [low|high]; last by rewrite padded /#.
rewrite (shortest_recurrence_locates _ _ _ _ _ hf _ hs).
+ by rewrite power_sumsE 1,2:/# size_mkseq /#.
+ by apply/elements/mem_nth; rewrite sized.
rewrite eq_iff; split => [/mapP [j [/mem_filter [set /mem_range hj] same]]|set].
+ by rewrite -(index_uniq witness i c.`Code_support) ?sized // same index_uniq ?sized.
by apply mapP; exists i; rewrite mem_filter mem_range.
qed.

lemma decoding : theorem_decoding.
proof.
move=> params c word e hv hc no_root; have [_ [_ [hr _]]] := valid_code params hv.
rewrite decodeE 1:/# /=; split => [|[he <-]]; last first.
+ by rewrite roots_are_error //; have [_ [_ ->]] := he.
case _: (_ /\ _) => //= -[heavy same] <-; rewrite /is_error heavy same /= size_packed 1:/#.
by split => //; apply padding_is_zeroE => k hk; rewrite bit_packed /#.
qed.

lemma error_is_unique : theorem_error_is_unique.
proof.
move=> params c e1 e2 hv hc no_root h1 h2 same.
by rewrite -(roots_are_error params c e1) // same roots_are_error.
qed.
