(* Power sums say what the parity checks do, so the decoder's theorem gives that of Decap. *)
require import AllCore Bool IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec Statements Loops Bytes Sizes Lengths Seed Partial.
require import CompletionStatements FieldStatements DecodingStatements.
require import WordSums FieldRing FieldInverses PowerSums DecoderForms Support Decoding.
require import Polynomials GoppaSquare.

lemma parity_checksE params c word :
  valid params => is_code params c =>
  parity_checks params c word
  = flatten (mkseq (fun i => mkseq (fun k =>
      (power_sum c.`Code_field (scale c) (points_of params c word) i).[k])
    params.`Params_m) params.`Params_t).
proof.
move=> hv /(code_field params c hv) [hm _]; have [_ [ht [hr _]]] := valid_code params hv.
rewrite /parity_checks parity_check_matrixE // 1,2:/# map_flatten map_mkseq; congr.
apply eq_in_mkseq => i _; rewrite /(\o) /= map_mkseq; apply eq_in_mkseq => k _.
rewrite /(\o) /= power_sum_of_word /sum_below bit_over; congr; apply eq_in_count => j /mem_range hj.
by rewrite /= bit_packed 1:/# /=; case (bit word j) => /= /#.
qed.

(* Two words have the same first `len` sums exactly if those of their points together are zero. *)
lemma vanish_cat f w a b len :
  vanish f w (a ++ b) len <=> forall k, 0 <= k < len => power_sum f w a k = power_sum f w b k.
proof. by apply forall_eq_in => k _; rewrite /= /power_sum over_cat xor_eq0. qed.

lemma same_checks params c a b :
  valid params => is_code params c =>
  (parity_checks params c a = parity_checks params c b
   <=> vanish c.`Code_field (scale c) (points_of params c a ++ points_of params c b)
         params.`Params_t).
proof.
move=> hv hc; have [hm _] := valid_code params hv; rewrite !parity_checksE // vanish_cat.
have degree : c.`Code_field.`Field_degree = params.`Params_m.
+ by have @/is_code /= [-> _] := hc; rewrite /new.
split => same; last by congr; apply eq_in_mkseq => i /same /= ->.
move=> i hi; apply W16.wordP => k [k0 _]; case (k < params.`Params_m) => low; last first.
+ by rewrite !element_power_sum /#.
have := congr1 (fun s => nth false s (params.`Params_m * i + k)) _ _ same.
by rewrite /= !(nth_chunks false _ params.`Params_m) //= ?nth_mkseq //; smt(size_mkseq).
qed.

lemma same_sums params c a b :
  valid params =>
  (power_sums params c a = power_sums params c b
   <=> vanish c.`Code_field (weight c) (points_of params c a ++ points_of params c b)
         (2 * params.`Params_t)).
proof.
move=> /valid_code [_ [ht [hr _]]]; rewrite !power_sumsE 1..4:/# vanish_cat.
split => [same k hk|]; last exact eq_in_mkseq.
by have := congr1 (fun s => nth witness s k) _ _ same; rewrite /= !nth_mkseq.
qed.

lemma sums_are_checks : theorem_sums_are_checks.
proof.
move=> params c a b hv hc no_root square_free; rewrite same_sums // same_checks //.
have hf := code_field params c hv hc; have [_ [ht _]] := valid_code params hv.
have @/is_code /= [#] _ _ _ _ sized monic hg := hc.
pose f := c.`Code_field; pose t := params.`Params_t; pose points := _ ++ _.
pose g := coefficients c.`Code_polynomial.
have under_g : forall k,
  power_sum f (scale c) points k = power_sum f (weighted f (weight c) g (t + 1)) points k.
+ move=> k; apply eq_power_sum => x hx.
  have /no_root nonzero : x \in c.`Code_support.
  + by move: hx => /mem_cat [] /(points_in_support _ _ _ _ hc).
  have [hm _] := hf; rewrite /weighted -sized -evaluate_polynomial //.
  by rewrite mulVK // ?element_invert ?element_evaluate.
split => zeros.
+ by move=> k hk; rewrite under_g (multiple_vanishes f _ points (2 * t)) // /#.
apply (square_vanishes f _ points g t) => //; 1: smt().
+ exact/all_coefficients.
+ move=> h d e he small.
  have [hs [#] hs_ok hs_size hs_value] := polynomial_as_list f h (t + 1 - 2 * e) _; first smt().
  have [ds [#] ds_ok ds_size ds_value] := polynomial_as_list f d (e + 1) _; first smt().
  have @/is_square_free /= /(_ hs ds hs_ok ds_ok _ _) := square_free; 1,2: smt().
  by move=> [x [_]]; rewrite hs_value ds_value evaluate_polynomial // sized => ?; exists x.
+ move=> k hk even; rewrite -(mulr0 f W16.zero) -{1 2}(zeros (k %/ 2)) 1:/#.
  rewrite -/(square f _) /power_sum (over_additive (square f)) 1:additive_square.
  by apply eq_over => x _ /=; rewrite square_term 1:/# (_ : 2 * (k %/ 2) = k) 1:/#.
by move=> k hk; rewrite -under_g zeros.
qed.

(* -------------------------------------------------------------------- *)
lemma key_decodes params bytes key word e :
  valid params => is_sound_key params bytes key =>
  (decode params (code_of params key) word = Some e
   <=> is_error params e
       /\ parity_checks params (code_of params key) e
          = parity_checks params (code_of params key) word).
proof.
move=> hv [/(keys_give_codes params bytes key hv) hc [no_root square_free]].
by rewrite decoding // sums_are_checks.
qed.

lemma decapsulate_explicitlyE params bytes key ciphertext syndrome :
  parse params bytes = Ok key => size ciphertext = ciphertext_bytes params =>
  syndrome = take (syndrome_bytes params) ciphertext => padding_is_zero syndrome (rows params) =>
  decapsulate_explicitly params bytes ciphertext
  = Ok (obind (fun e => let sent = finalise params e syndrome in
          if sent.`Encapsulation_ciphertext = ciphertext
          then Some sent.`Encapsulation_key else None)
        (decode params (code_of params key) syndrome)).
proof.
move=> parsed sized -> padded; rewrite /decapsulate_explicitly parsed /= sized /subrange drop0 /=.
by rewrite padded /code_of /=; case (decode _ _ _).
qed.

lemma decapsulation : theorem_decapsulation.
proof.
move=> params bytes key ciphertext /= hv sound sized padded; have [parsed _] := sound.
rewrite /decapsulate (decapsulate_explicitlyE _ _ key _ _ parsed sized _ padded) // parsed /=.
move: (take _ _) => syndrome; split => [e [he [checks confirmed]]|none].
+ by have [_ ->] //= := key_decodes params bytes key syndrome e hv sound; rewrite confirmed.
case _: (decode _ _ _) => [//|e /(key_decodes params bytes key syndrome e hv sound) [he checks]].
by have := none e; rewrite he checks /= => ->.
qed.

lemma fixed_weight_is_error params random e :
  valid params => fixed_weight params random = Some e => is_error params e.
proof.
move=> /valid_code [_ [_ [hr _]]]; rewrite /fixed_weight.
case _: (_ /\ _) => //= -[_ /keystream_is_validE [heavy distinct]] <-.
rewrite /is_error size_keystream_error_vector 1:/# weight_keystream_error_vector undup_id //.
rewrite heavy /=; split => //; apply padding_is_zeroE => k hk.
by rewrite bit_keystream_error_vector; smt(error_positions_cmp).
qed.

lemma mceliece_correctness : theorem_mceliece_correctness.
proof.
move=> params public_key bytes key hv sound [well_formed systematic]; split => // random sent.
have [_ [_ [hr _]]] := valid_code params hv; have [parsed _] := sound.
rewrite /encapsulate well_formed /=; case _: (fixed_weight params random) => //= e.
move=> /(fixed_weight_is_error params random e hv) he <-; pose syndrome := encode _ _ _.
have sized : size syndrome = syndrome_bytes params by rewrite /syndrome encodeE 2:size_packed /#.
rewrite (decapsulate_explicitlyE params bytes key _ syndrome) //.
+ by rewrite /finalise /ciphertext_bytes /=; case params.`Params_confirmation;
    rewrite ?concatE ?size_cat ?size_hash sized.
+ rewrite /finalise -sized /=.
  by case params.`Params_confirmation => _; [rewrite concatE take_size_cat | rewrite take_size].
+ by apply padding_is_zeroE => k hk; rewrite /syndrome encodeE 2:bit_packed /#.
by have [_ ->] := key_decodes params bytes key syndrome e hv sound; rewrite ?he ?systematic.
qed.
