(* Closed forms of the functions of spec/src/kem/polynomial.rs and goppa.rs. *)
require import AllCore Bool IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec Loops Bytes FieldStatements WordSums FieldRing FieldInverses PowerSums.

lemma for_range_push (h : int -> 'a) n : for_range 0 n [] (fun i s => rcons s (h i)) = mkseq h n.
proof.
elim/natind: n => [n hn|n hn ih]; first by rewrite for_range_empty // mkseq0_le.
by rewrite for_range_last //= ih mkseqS.
qed.

(* A polynomial's coefficients, with zeros on both sides. *)
abbrev coefficients (p : W16.t list) : int -> W16.t = nth W16.zero p.

lemma all_coefficients f p : all (is_element f) p <=> forall i, is_element f (coefficients p i).
proof.
rewrite -(all_nthP _ _ W16.zero); split => [h i|h i _]; last exact h.
by case (0 <= i < size p) => [/h //|out]; rewrite nth_out.
qed.

lemma coefficientE p i : 0 <= i => kem_polynomial_coefficient p i = coefficients p i.
proof.
move=> hi; rewrite /kem_polynomial_coefficient.
by case (i < size p) => h; [apply nth_change_dfl | rewrite nth_out /#].
qed.

lemma coefficients_trim p i : coefficients (Spec.trim p) i = coefficients p i.
proof.
rewrite /Spec.trim /=; pose len := for_range _ _ _ _.
have [hl zeros] : 0 <= len <= size p /\ forall i, len <= i < size p => coefficients p i = W16.zero.
+ apply (for_range_inv (fun n len =>
    0 <= len <= n /\ forall i, len <= i < n => coefficients p i = W16.zero)) => /=.
  + exact size_ge0.
  + smt().
  by move=> n l hn; rewrite (nth_change_dfl W16.zero witness) /#.
rewrite /subrange drop0 /=; case (i < len) => low; first by rewrite nth_take /#.
by rewrite nth_out 1:size_take 1,2:/#; smt(nth_out).
qed.

lemma coefficients_add_multiple f a factor shift b i :
  0 <= shift =>
  coefficients (add_multiple f a factor shift b) i
  = coefficients a i +^ multiply f (coefficients b (i - shift)) factor.
proof.
move=> hs; rewrite /add_multiple /= coefficients_trim; have hb := size_ge0 b.
pose start := if size a < _ then _ else a; pose added := for_range _ _ _ _.
suff: shift + size b <= size added /\ coefficients added i = coefficients a i
  +^ multiply f (if i - shift < size b then coefficients b (i - shift) else W16.zero) factor.
+ by case (i - shift < size b) => [//|out [_ ->]]; rewrite (nth_out _ b) /#.
apply (for_range_inv (fun n s => shift + size b <= size s /\ coefficients s i = coefficients a i
  +^ multiply f (if i - shift < n then coefficients b (i - shift) else W16.zero) factor)) => //=.
+ rewrite (_ : (if i - shift < 0 then _ else _) = W16.zero) 2:mul0r /=; first smt(nth_out).
  rewrite /start; case (size a < shift + size b) => [short|/#].
  rewrite /resize take_oversize 1:/# size_cat size_nseq nth_cat nth_nseq_if; smt(nth_out).
move=> n s hn [long ih]; rewrite size_put long nth_put 1:/# /=.
case (shift + n = i) => [same|?]; last by rewrite ih /#.
rewrite !(nth_change_dfl W16.zero witness) 1,2:/# same ih (_ : i - shift = n) 1:/# /= mul0r /#.
qed.

lemma evaluateE f p x :
  all (is_element f) p =>
  evaluate f p x = locator f (fun j => coefficients p (size p - 1 - j)) (size p - 1) x.
proof.
move=> /all_coefficients elements; rewrite /evaluate /=.
apply (for_range_states (fun i => locator f (fun j => coefficients p (size p - 1 - j)) (i - 1) x)).
+ exact size_ge0.
+ by rewrite /= locator_nothing.
move=> i hi /=; rewrite (locatorS f _ i) 1:/# /= mulr1 1:elements.
by rewrite (nth_change_dfl W16.zero witness) /#.
qed.

(* -------------------------------------------------------------------- *)
(* 1 / g(x), and its square. *)
op scale (c : Code) (x : W16.t) : W16.t =
  invert c.`Code_field (evaluate c.`Code_field c.`Code_polynomial x).
op weight (c : Code) (x : W16.t) : W16.t = square c.`Code_field (scale c x).

(* The elements of the support at which a word has ones. *)
op points_of (params : Params) (c : Code) (word : W8.t list) : W16.t list =
  map (nth witness c.`Code_support) (filter (bit word) (range 0 params.`Params_n)).

lemma power_sum_of_word params c word w k :
  power_sum c.`Code_field w (points_of params c word) k
  = sum_below (fun i => let x = nth witness c.`Code_support i in
      if bit word i then multiply c.`Code_field (w x) (power c.`Code_field x k) else W16.zero)
    params.`Params_n.
proof. by rewrite /power_sum /points_of over_map over_filter. qed.

lemma power_sumsE params c word :
  0 <= params.`Params_n => 0 <= params.`Params_t =>
  power_sums params c word
  = mkseq (power_sum c.`Code_field (weight c) (points_of params c word)) (2 * params.`Params_t).
proof.
move=> hn ht; rewrite /power_sums /=; pose f := c.`Code_field; pose len := 2 * params.`Params_t.
pose term := fun i k => let x = nth witness c.`Code_support i in
  multiply f (weight c x) (power f x k).
pose sums := fun n k => sum_below (fun i => if bit word i then term i k else W16.zero) n.
rewrite (for_range_states (fun n => mkseq (sums n) len)) //=; first last.
+ move=> i [hi _]; case (bit word i) => set; last first.
  + by apply eq_in_mkseq => k _; rewrite /sums belowS //= set.
  rewrite (for_range_states (fun j =>
    (mkseq (fun k => if k < j then sums i k +^ term i k else sums i k) len, term i j))) /=.
  + smt().
  + by rewrite {2}/term /= power0 mulr1 1:element_multiply; split => //; apply eq_in_mkseq => /#.
  + move=> j hj; rewrite nth_mkseq //= put_mkseq; split; first by apply eq_in_mkseq => /#.
    by rewrite /term /= powerS 1:/# mulA.
  by apply eq_in_mkseq => k [_ /= ->]; rewrite /sums belowS //= set.
+ by apply eq_in_mkseq => k _; rewrite power_sum_of_word.
by rewrite -mkseq_nseq; apply eq_in_mkseq => k _; rewrite /sums below0.
qed.

(* The n bits that say where in the support a polynomial vanishes. *)
op roots_of (params : Params) (c : Code) (p : W16.t list) : W8.t list =
  pack (mkseq (fun i =>
    evaluate c.`Code_field p (nth witness c.`Code_support i) = W16.zero) params.`Params_n).

lemma decodeE params c word :
  0 <= params.`Params_n =>
  decode params c word
  = let sums = power_sums params c word in
    let e = roots_of params c (shortest_recurrence c.`Code_field sums) in
    if count (bit e) (range 0 params.`Params_n) = params.`Params_t /\ power_sums params c e = sums
    then Some e else None.
proof.
move=> hn; rewrite /decode /roots_of /=; move: (shortest_recurrence _ _) => p.
pose root := fun i => evaluate c.`Code_field p (nth witness c.`Code_support i) = W16.zero.
rewrite (for_range_states (fun j =>
  (mkseq (fun i => i < j /\ root i) params.`Params_n, count root (range 0 j)))) //=.
+ by rewrite range_geq //= -mkseq_nseq; apply eq_in_mkseq => /#.
+ move=> j hj; rewrite put_mkseq nth_mkseq //= rangeSr 1:/# -cats1 count_cat /=.
  by split => //; apply eq_in_mkseq => /#.
rewrite (eq_in_mkseq _ root) 1:/# (eq_in_count (bit _) root) // => i /mem_range hi.
by rewrite bit_packed /#.
qed.

lemma parity_check_matrixE params c :
  0 <= params.`Params_n => 0 <= params.`Params_t => 0 < c.`Code_field.`Field_degree =>
  parity_check_matrix params c
  = flatten (mkseq (fun i => mkseq (fun k => pack (mkseq (fun j =>
      let x = nth witness c.`Code_support j in
      (multiply c.`Code_field (scale c x) (power c.`Code_field x i)).[k])
    params.`Params_n)) params.`Params_m) params.`Params_t).
proof.
move=> hn ht hm; rewrite /parity_check_matrix /= (for_range_push (column_scale c)).
pose f := c.`Code_field.
pose entry := fun i j => let x = nth witness c.`Code_support j in
  multiply f (scale c x) (power f x i).
pose block := fun i =>
  mkseq (fun k => pack (mkseq (fun j => (entry i j).[k]) params.`Params_n)) params.`Params_m.
rewrite (for_range_states (fun i =>
  (mkseq (entry i) params.`Params_n, flatten (mkseq block i)))) //=.
+ rewrite mkseq0 flatten_nil /=; apply eq_in_mkseq => j _.
  by rewrite /entry /= power0 mulr1 // element_invert.
move=> i [hi _]; split.
+ apply for_range_fill => [|j s hj _ /= ->]; first exact size_mkseq.
  by rewrite nth_mkseq // /entry /= powerS // mulA.
rewrite mkseqS // flatten_rcons; move: (flatten _) => above; rewrite /block /=.
elim/natind: params.`Params_m => [m m0|m m0 ih].
+ by rewrite for_range_empty // (mkseq0_le _ m) // cats0.
rewrite for_range_last //= ih mkseqS // rcons_cat /=; do 3! congr.
by apply for_range_fill => [|j s hj _ _ /=]; rewrite ?size_nseq // tested_bit nth_mkseq.
qed.
